#include <set>

#include "cli/commands.h"
#include "cli/output.h"
#include "judge/judge.h"
#include "kernelgate/reference/compute.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/op.h"
#include "run/progress.h"
#include "run/verdict.h"

namespace kernelgate {
namespace {

/// So that `check` stays quick, a large case is evaluated only if rounding might swamp its result.
bool is_evaluated(const AnalyzedCase& test_case) {
  constexpr uint64_t kLarge = uint64_t{64} << 20;
  if (test_case.analysis.memory <= kLarge) return true;
  const auto& steps = test_case.graph.steps;
  const Op& op = op_of(steps[0]);
  const bool is_tight = steps.size() == 1 && !test_case.graph.gradient &&
                        (op.elementwise || op.accuracy.rule == Rule::Exact);
  return test_case.expects_values() && !is_tight && !test_case.has_tag(kHugeTag);
}

std::optional<OpError> refusal_of(const AnalyzedCase& test_case) {
  if (test_case.analysis.refusal) return test_case.analysis.refusal->second;
  try {
    reference::compute(test_case.graph, materialize_inputs(test_case));
  } catch (const OpError& error) {
    return error;
  }
  return std::nullopt;
}

std::optional<std::string> doubt_about_error(const AnalyzedCase& test_case,
                                             const ExpectedError& expected) {
  const std::optional<OpError> refusal = refusal_of(test_case);
  if (!refusal) return "expects an error, but the call is valid";
  if (refusal->kind == expected.kind &&
      (expected.argument.empty() || expected.argument == refusal->argument)) {
    return std::nullopt;
  }
  return format_text("expect_error differs from the reference, which gives {} ({})",
                     error_kind_name(refusal->kind), refusal->what());
}

/// Throws InputError if the reference refuses the case's data.
std::optional<std::string> doubt_about_values(const AnalyzedCase& test_case, uint64_t max_memory) {
  const JudgeOptions options{.max_memory = max_memory};
  const NamedTensors inputs = materialize_inputs(test_case);
  NamedTensors outputs;
  try {
    outputs = reference::compute(test_case.graph, inputs);
  } catch (const OpError&) {
    // The judge words the refusal, but a case with its own values may never ask the reference.
    Case without_literals = test_case;
    without_literals.expect.clear();
    expected_values(without_literals, inputs, options);
  }
  Result result = blank_result(test_case);
  judge_values(test_case, inputs, outputs, options, result);
  apply_left_out(result);
  if (result.verdict == Verdict::Pass) return std::nullopt;
  if (result.verdict == Verdict::Inconclusive) return "it would be inconclusive: " + result.message;
  return "the reference does not give what the case expects: " + result.message;
}

}  // namespace

int check_command(const std::vector<std::string>& paths, uint64_t max_memory) {
  const Suite suite = load_suite(paths);
  if (suite.empty()) throw InputError("the paths hold no cases");
  std::vector<std::string> errors;
  std::vector<std::string> warnings;
  std::set<std::filesystem::path> files;
  size_t large = 0;
  {
    ProgressMeter progress(suite.size());
    for (const AnalyzedCase& test_case : suite) {
      progress.show(test_case.id);
      files.insert(test_case.file);
      try {
        // Whoever asks for a huge case also raises the limit.
        if (!test_case.has_tag(kHugeTag)) {
          require_memory_with_data(test_case, test_case.analysis, max_memory);
        }
        std::optional<std::string> doubt;
        if (!is_evaluated(test_case)) {
          ++large;
        } else if (test_case.expect_error) {
          doubt = doubt_about_error(test_case, *test_case.expect_error);
        } else if (test_case.expects_values()) {
          doubt = doubt_about_values(test_case, max_memory);
        }
        if (doubt)
          warnings.push_back(format_text("{}: case {}: {}", test_case.file.string(),
                                         Json(test_case.id).dump(), *doubt));
      } catch (const InputError& error) {
        errors.emplace_back(error.what());
      }
      progress.advance(1, 0);
    }
  }
  for (const std::string& warning : warnings) print_problem("warning", warning);
  for (const std::string& error : errors) print_problem("error", error);

  const auto counted = [](size_t count, std::string_view noun) {
    return format_text("{} {}{}", count, noun, count == 1 ? "" : "s");
  };
  print(format_text("{} in {}: {}, {}{}\n", counted(suite.size(), "case"),
                    counted(files.size(), "file"), counted(errors.size(), "error"),
                    counted(warnings.size(), "warning"),
                    large > 0 ? format_text(" ({} over 64 MiB not evaluated)", large) : ""));
  return errors.empty() ? kExitHolds : kExitNotJudged;
}

}  // namespace kernelgate
