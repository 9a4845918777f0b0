// The one file that includes CLI11, which is slow to compile.
#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdlib>
#include <functional>
#include <map>
#include <new>

#include "cli/byte_size.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/report_files.h"
#include "cli/run_identity.h"
#include "installation.h"
#include "kernelgate/spec/format.h"
#include "process/signals.h"
#include "run/workers.h"

namespace kernelgate {
namespace {

constexpr const char* kFooter = R"(Examples:
  kernelgate run --adapter ./mylib.so --html report.html
  kernelgate run --adapter mylib.py --write-baseline baseline.json
  kernelgate run --adapter mylib.py --baseline baseline.json --junit junit.xml
  kernelgate bench --adapter reference --adapter ./mylib.so
  kernelgate list adapters

Exit status: 0 the gate holds, 1 it does not, 2 nothing could be judged.
`kernelgate COMMAND --help` tells more.)";

constexpr const char* kRunFooter = R"(Examples:
  kernelgate run --adapter ./mylib.so --dtype float32 --html report.html
  kernelgate run my-cases/ --adapter mylib.py --filter '*/empty-*' --save failures/
  kernelgate run --adapter 'exec:ssh board ./kernelgate-host ./mylib.so'
  kernelgate run --adapter ./mylib.so --baseline baseline.json --shard 2/4 --json shard-2.json)";

constexpr const char* kBenchFooter = R"(Examples:
  kernelgate bench --adapter reference --adapter ./mylib.so --html bench.html
  kernelgate bench my-workloads.json --adapter mylib.py --threads 1
  kernelgate bench --adapter new/mylib.so --against old/mylib.so --max-slowdown 1.2)";

constexpr const char* kExploreFooter = R"(Example:
  kernelgate explore --adapter ./mylib.so --op pad --op reduce_sum --seed 7 --count 5000 --out found/)";

constexpr const char* kShrinkFooter = R"(Examples:
  kernelgate shrink my-case.json --adapter ./mylib.so --out found/
  kernelgate shrink --filter 'pad/*' --adapter mylib.py)";

constexpr const char* kSweepFooter = R"(Examples:
  kernelgate sweep --adapter ./mylib.so --op reciprocal --dtype float32 --html sweep.html
  kernelgate sweep --adapter mylib.py --op clip --attrs '{"min": 0, "max": 6}' --dtype float16)";

constexpr const char* kReportFooter = R"(Examples:
  kernelgate report shard-*.json --html report.html --junit junit.xml
  kernelgate report today.json --compare yesterday.json --markdown summary.md)";

/// What a subcommand does, once the command line is parsed.
using Action = std::function<int(const Invocation&)>;
using Actions = std::map<const CLI::App*, Action>;

/// A flag that is repeated for each value, so that it never swallows a path.
CLI::Option* add_repeated(CLI::App& app, const std::string& name, std::vector<std::string>& values,
                          const std::string& type, const std::string& help) {
  return app.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
}

CLI::Option* add_path(CLI::App& app, const std::string& name, std::string& path,
                      const std::string& help) {
  const auto not_empty = [](const std::string& text) {
    return text.empty() ? "the path is empty" : "";
  };
  return app.add_option(name, path, help)->type_name("FILE")->check(not_empty);
}

CLI::Option* add_count(CLI::App& app, const std::string& name, int most,
                       const std::function<void(const int&)>& set, const std::string& help) {
  return app.add_option_function<int>(name, set, help)
      ->type_name("N")
      ->check(CLI::Range(1, most).description(""));
}

void add_seconds(CLI::App& app, const std::string& name, Seconds& limit, const std::string& help) {
  const auto set = [&limit, name](double seconds) {
    if (!(seconds > 0 && seconds <= 1e9)) {
      throw CLI::ValidationError(name, "expected a positive number of seconds");
    }
    limit = Seconds(seconds);
  };
  app.add_option_function<double>(name, set, format_text("{} (default {:g})", help, limit.count()))
      ->type_name("SECONDS");
}

void add_max_memory(CLI::App& app, uint64_t& bytes) {
  const auto set = [&bytes](const std::string& text) { bytes = parse_byte_size(text); };
  app.add_option_function<std::string>(
         "--max-memory", set, "Refuse a case that needs more, such as 512MiB (default 8GiB)")
      ->type_name("SIZE");
}

void add_selection(CLI::App& app, std::vector<std::string>& paths, Selection& selection) {
  app.add_option("PATH", paths, "Case files or folders (default: the shipped cases)")
      ->type_name("");
  app.option_defaults()->group("Selection (repeat a flag for several values)");
  add_repeated(app, "--op", selection.ops, "OP", "Cases in which any step uses the op");
  add_repeated(app, "--dtype", selection.dtypes, "DTYPE", "Cases whose data has this dtype");
  add_repeated(app, "--tag", selection.tags, "TAG", "Cases with the tag; huge and bench need it");
  add_repeated(app, "--filter", selection.filters, "GLOB", "Cases whose id matches");
  add_count(
      app, "--suite-version", INT32_MAX,
      [&selection](int version) { selection.suite_version = version; },
      "Leave out the cases that later suite versions added");
}

void add_adapters(CLI::App& app, AdapterOptions& options) {
  app.option_defaults()->group("Adapters");
  add_repeated(app, "--adapter", options.adapters, "ADAPTER",
               "A built-in name, a .so, .py or .mjs file, or exec:COMMAND")
      ->required();
  add_repeated(app, "--allow", options.allow, "NAME[:OP,...]",
               "Relax a rule of accuracy, as flush-subnormals does");
  SessionOptions& session = options.session;
  add_seconds(app, "--timeout", session.timeout, "The limit for one case");
  add_seconds(app, "--startup-timeout", session.startup_timeout, "The limit for starting");
  add_count(
      app, "--threads", 4096, [&session](int count) { session.threads = count; },
      "The threads that each adapter should use")
      ->envname("KERNELGATE_THREADS");
  add_max_memory(app, session.max_memory);
}

void add_output(CLI::App& app, OutputOptions& options) {
  app.option_defaults()->group("Reports");
  add_path(app, "--json", options.json, "Write the results, for scripts and `report`");
  add_path(app, "--html", options.html, "Write one page that works offline");
  add_path(app, "--junit", options.junit, "Write JUnit XML, for a CI server");
  add_path(app, "--markdown", options.markdown, "Write a summary, for a pull request");
  add_path(app, "--compare", options.compare, "Show what changed since this JSON report");
  app.add_flag("-v,--verbose", options.verbose, "Print every failure, and what is unsupported");
}

void add_run_id(CLI::App& app, const std::string& help) {
  const auto not_empty = [](const std::string& text) { return text.empty() ? "it is empty" : ""; };
  app.add_option("--run-id")->description(help)->type_name("ID")->check(not_empty);
}

void add_shard(CLI::App& app, std::string& shard) {
  app.add_option("--shard", shard, "The Ith of N parts, from 1")->type_name("I/N");
  add_run_id(app, "The same for all shards of a run (default: the CI run's or Slurm array's)");
}

void add_speed_gate(CLI::App& app, RunOptions& options) {
  app.option_defaults()->group("Speed gate");
  CLI::Option* against =
      add_path(app, "--against", options.against, "Time the adapter in turns with this one")
          ->type_name("ADAPTER");
  const auto set_limit = [&options](const std::string& text) {
    char* end = nullptr;
    const double limit = options.max_slowdown = std::strtod(text.c_str(), &end);
    if (*end != '\0' || !(limit >= 1 && limit <= 1e6)) {
      throw CLI::ValidationError("--max-slowdown",
                                 "expected a ratio of 1 or more, such as 1.2 for 20% slower");
    }
  };
  app.add_option_function<std::string>(
         "--max-slowdown", set_limit,
         format_text("Fail what is surely slower by more (default {:g})", options.max_slowdown))
      ->type_name("RATIO")
      ->needs(against);
  app.add_flag("--require-decided", options.require_decided, "Fail what is too noisy to tell, too")
      ->needs(against);
}

void add_run(CLI::App& app, RunOptions& options, Actions& actions) {
  add_selection(app, options.paths, options.selection);
  add_shard(app, options.shard);
  add_adapters(app, options.adapters);

  app.option_defaults()->group("Running");
  if (options.benchmark) {
    add_count(
        app, "--rounds", 100, [&options](int count) { options.rounds = count; },
        "Take turns N times, keeping each least median; with --against, at most N");
  } else {
    add_count(
        app, "-j,--jobs", 1024, [&options](int count) { options.jobs = count; },
        "Run N processes of each adapter at once");
  }
  add_count(
      app, "--repeat", 1'000'000, [&options](int count) { options.repeat = count; },
      options.benchmark ? "Time N runs (default: until stable); with --against, a turn"
                        : "Run, judge and time each case N times");
  app.add_flag("--fail-fast", options.fail_fast, "Stop at the first result that breaks the gate");
  app.add_flag("--no-retry", options.no_retry, "Do not try failures again in a fresh process");
  add_path(app, "--save", options.save, "Write each failure as a case, a request and .npy files")
      ->type_name("DIR");

  if (options.benchmark) add_speed_gate(app, options);
  app.option_defaults()->group("Gate (one file for each adapter)");
  add_repeated(app, "--baseline", options.baselines, "FILE",
               "Judge against this scope and these known failures");
  add_repeated(app, "--write-baseline", options.baselines_to_write, "FILE",
               "Write a baseline that holds, keeping the reasons in it");
  add_output(app, options.output);
  actions[&app] = [&options](const Invocation& call) { return run_command(call, options); };
}

void add_explore(CLI::App& app, ExploreOptions& options, Actions& actions) {
  if (options.draws) {
    add_repeated(app, "--op", options.selection.ops, "OP",
                 "Draw these ops (default: all declared)");
    add_repeated(app, "--dtype", options.selection.dtypes, "DTYPE", "Draw data of these dtypes");
    app.add_option("--seed", options.seed, "The same seed gives the same cases (default 1)")
        ->type_name("N")
        ->check(CLI::Range(int64_t{0}, INT64_MAX).description(""));
    add_count(
        app, "--count", 100'000'000, [&options](int count) { options.count = count; },
        "How many cases to draw (default 1000)");
  } else {
    add_selection(app, options.paths, options.selection);
  }
  add_adapters(app, options.adapters);
  add_output(app, options.output);
  add_path(app, "--out", options.out, "Where shrunk cases go (default " + options.out + ")")
      ->type_name("DIR");
  actions[&app] = [&options](const Invocation& call) { return explore_command(call, options); };
}

void add_sweep(CLI::App& app, SweepOptions& options, Actions& actions) {
  app.add_option("--op", options.op, "A unary elementwise op")->type_name("OP")->required();
  app.add_option("--dtype", options.dtype, "A float of 8, 16 or 32 bits")
      ->type_name("DTYPE")
      ->required();
  const auto set_attrs = [&options](const std::string& text) {
    JsonField(options.attrs, "--attrs").located([&] { options.attrs = parse_json(text).object(); });
  };
  app.add_option_function<std::string>("--attrs", set_attrs, "The op's attributes")
      ->type_name("JSON");
  add_count(
      app, "--every", INT32_MAX, [&options](int count) { options.every = count; },
      "Take every Nth pattern; an odd N varies the low bits too");
  add_shard(app, options.shard);
  add_count(
      app, "-j,--jobs", 1024, [&options](int count) { options.jobs = count; },
      "Run N processes of the adapter (default: up to 4)");
  add_adapters(app, options.adapters);
  add_output(app, options.output);
  actions[&app] = [&options](const Invocation& call) { return sweep_command(call, options); };
}

void add_list(CLI::App& app, ListOptions& options, Actions& actions) {
  app.add_option("WHAT", options.what, "ops, cases, adapters or coverage")
      ->type_name("")
      ->required()
      ->check(CLI::IsMember({"ops", "cases", "adapters", "coverage"}).description(""));
  app.add_flag("--json", options.json, "Print a JSON array of objects");
  add_selection(app, options.paths, options.selection);
  app.footer(
      "Examples:\n  kernelgate list adapters\n  kernelgate list cases --tag upstream --json\n"
      "  kernelgate list coverage --op conv2d");
  actions[&app] = [&options](const Invocation&) { return list_command(options); };
}

/// The flags that were given, by their long names.
Json given_flags(const CLI::App& app) {
  Json flags = Json::Object{};
  for (const CLI::Option* option : app.get_options()) {
    if (option->count() == 0) continue;
    const std::vector<std::string>& values = option->results();
    flags.set(option->get_positional() ? "paths" : option->get_single_name(),
              option->get_expected_max() == 0   ? Json(true)
              : option->get_expected_max() == 1 ? Json(values.back())
                                                : Json::array_of(values));
  }
  return flags;
}

/// As typed, so that they are known even if the command line is refused.
std::vector<std::string> values_of(const CLI::App& command, const std::string& name) {
  const CLI::Option* option = command.get_option_no_throw(name);
  return option != nullptr ? option->results() : std::vector<std::string>();
}

/// Nothing for a command that makes no report.
OutputOptions reports_named(const CLI::App& command) {
  if (command.get_option_no_throw("--html") == nullptr) return {};
  const auto path = [&](const std::string& flag) {
    const std::vector<std::string> values = values_of(command, flag);
    return values.empty() ? "" : values.back();
  };
  return {path("--json"), path("--html"), path("--junit"), path("--markdown")};
}

std::vector<std::string> inputs_named(const CLI::App& command) {
  std::vector<std::string> inputs = command.remaining();
  for (const char* name : {"PATH", "FILE", "--compare", "--baseline", "--write-baseline"}) {
    const std::vector<std::string> values = values_of(command, name);
    inputs.insert(inputs.end(), values.begin(), values.end());
  }
  return inputs;
}

void withdraw_reports_of(const CLI::App& command, const std::string& why) {
  Report unfinished = start_report({.command = command.get_name()});
  unfinished.unfinished = why;
  withdraw_reports(reports_named(command), inputs_named(command), unfinished);
}

int run_parsed(const CLI::App& command, const std::string& program, const Action& action) {
  const std::vector<std::string> adapters = values_of(command, "--adapter");
  for (const std::string& adapter : adapters) {
    if (std::count(adapters.begin(), adapters.end(), adapter) > 1) {
      throw InputError(format_text("--adapter {} is given twice", adapter));
    }
  }
  require_own_report_files(reports_named(command), inputs_named(command));
  withdraw_reports_of(command, "it is still going, or was killed");
  const std::vector<std::string> run_id = values_of(command, "--run-id");
  return action({program, command.get_name(), given_flags(command),
                 run_id.empty() ? default_run_id() : run_id.back()});
}

/// CLI11 would only say that a command is required.
void require_known_command(const CLI::App& app, std::string_view word) {
  std::vector<std::string_view> names;
  for (const CLI::App* command : app.get_subcommands({})) names.emplace_back(command->get_name());
  if (!word.starts_with('-') && std::find(names.begin(), names.end(), word) == names.end()) {
    throw InputError(unknown_name("command", word, names));
  }
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Tells whether a tensor library's kernels are right, and how fast they are.",
               "kernelgate");
  app.set_version_flag("--version", format_text("kernelgate {} (suite version {})",
                                                program_version(), kSuiteVersion));
  app.require_subcommand(1);
  app.get_formatter()->column_width(32);
  // Newer versions of CLI11 would wrap the examples in the middle of a command.
  [](auto& formatter) {
    if constexpr (requires { formatter.enable_footer_formatting(false); }) {
      formatter.enable_footer_formatting(false);
    }
  }(*app.get_formatter());
  Actions actions;

  RunOptions run;
  add_run(*app.add_subcommand("run", "Run cases and judge them")->footer(kRunFooter), run, actions);

  RunOptions bench{.benchmark = true};
  add_run(*app.add_subcommand("bench", "Judge and time cases, one adapter at a time")
               ->footer(kBenchFooter),
          bench, actions);

  ExploreOptions explore{.draws = true};
  add_explore(*app.add_subcommand("explore", "Draw cases, and shrink each failure to a case file")
                   ->footer(kExploreFooter),
              explore, actions);

  ExploreOptions shrink;
  add_explore(*app.add_subcommand("shrink", "Shrink each failing case to a case file")
                   ->footer(kShrinkFooter),
              shrink, actions);

  SweepOptions sweep;
  add_sweep(*app.add_subcommand("sweep", "Put every bit pattern of a float through a unary op")
                 ->footer(kSweepFooter),
            sweep, actions);

  std::vector<std::string> paths;
  OutputOptions output;
  CLI::App* report = app.add_subcommand("report", "Merge JSON reports and render them");
  report->footer(kReportFooter);
  report->add_option("FILE", paths, "JSON reports")->type_name("")->required();
  add_run_id(*report, "Refuse a report that is of another run");
  add_output(*report, output);
  actions[report] = [&](const Invocation& call) { return report_command(call, paths, output); };

  uint64_t max_memory = kDefaultMaxMemory;
  CLI::App* check = app.add_subcommand("check", "Validate case files");
  check->footer("Example:\n  kernelgate check my-cases/");
  check->add_option("PATH", paths, "Case files or folders (default: the shipped cases)")
      ->type_name("");
  add_max_memory(*check, max_memory);
  actions[check] = [&](const Invocation&) { return check_command(paths, max_memory); };

  ListOptions list;
  add_list(*app.add_subcommand("list", "List ops, cases, adapters or the cases' coverage"), list,
           actions);

  app.footer(kFooter);
  if (argc < 2) {
    print(app.help());
    return kExitNotJudged;
  }
  require_known_command(app, argv[1]);
  try {
    app.parse(argc, argv);
    const CLI::App* command = app.get_subcommands().front();
    return run_parsed(*command, argv[0], actions.at(command));
  } catch (const CLI::Success& asked) {
    return app.exit(asked);
  } catch (const std::exception& error) {
    for (const CLI::App* command : app.get_subcommands())
      withdraw_reports_of(*command, error.what());
    if (dynamic_cast<const CLI::ParseError*>(&error) == nullptr) throw;
    throw InputError(format_text("{}\nSee `kernelgate {}--help`.", error.what(),
                                 argv[1][0] == '-' ? "" : argv[1] + std::string(" ")));
  }
}

}  // namespace

int run_command_line(int argc, char** argv) {
  // Past a limit on the size of files, a write fails as on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  unbind_main_thread();
  try {
    return parse_and_run(argc, argv);
  } catch (const Interrupted&) {
    return 128 + caught_signal();
  } catch (const std::bad_alloc&) {
    print_problem("error", "out of memory");
  } catch (const std::exception& error) {
    print_problem("error", error.what());
  }
  return kExitNotJudged;
}

}  // namespace kernelgate
