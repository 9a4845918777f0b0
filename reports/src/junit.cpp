#include <map>

#include "causes.h"
#include "compare_times.h"
#include "console_parts.h"
#include "kernelgate/reports/forms.h"
#include "kernelgate/reports/names.h"
#include "kernelgate/spec/format.h"
#include "summary.h"
#include "sweep_summary.h"
#include "text.h"

namespace kernelgate {
namespace {

/// Fit for an attribute or an element. XML cannot hold control characters, even as references.
std::string xml(std::string_view text) {
  std::string out;
  for (const char c : printable(text)) {
    switch (c) {
      case '&':
        out += "&amp;";
        break;
      case '<':
        out += "&lt;";
        break;
      case '>':
        out += "&gt;";
        break;
      case '"':
        out += "&quot;";
        break;
      default:
        out += c;
    }
  }
  return out;
}

std::string xml_lines(std::string_view text) {
  std::string out;
  for (const std::string_view line : split_lines(text)) out += xml(line) + '\n';
  return out;
}

using Remarks = std::map<std::pair<std::string_view, std::string_view>, std::string>;

/// By adapter and case.
Remarks time_change_remarks(const Report& report) {
  Remarks remarks;
  if (!report.comparison || !report.comparison->timings) return remarks;
  const TimeComparison& timings = *report.comparison->timings;
  for (const std::vector<TimeChange>* changes : {&timings.slower, &timings.faster}) {
    for (const TimeChange& change : *changes) {
      remarks[{change.adapter, change.case_id}] =
          format_text("{} than in {}: {}\n", changes == &timings.slower ? "slower" : "faster",
                      report.comparison->old_name, time_change_in_words(change));
    }
  }
  return remarks;
}

void add_finding_remarks(const Report& report, Remarks& remarks) {
  for (const Finding& finding : report.findings) {
    for (const std::string& id : finding.cases) {
      remarks[{finding.adapter, id}] += format_text("finding: {}\n", finding.group);
    }
  }
}

void add_cause_remarks(const Report& report, Remarks& remarks) {
  for (const CommonCause& cause : report.causes) {
    const std::string remark =
        format_text("one of {} failures with {}\n", grouped(cause.cases.size()), cause.when);
    for (const std::string& id : cause.cases) remarks[{cause.adapter, id}] += remark;
  }
}

std::string sweep_remark(const Report& report, const Sweep& sweep) {
  if (!report.comparison) return "";
  const std::string name = "sweep of " + sweep_name(sweep);
  std::string lines;
  for (const Change& change : report.comparison->changes) {
    if (change.adapter == sweep.adapter && change.case_id == name) lines += console_change(change);
  }
  return lines.empty() ? "" : format_text("Since {}:\n{}", report.comparison->old_name, lines);
}

std::string why_skipped(const Result& result) {
  std::string message = clipped(result.message, 500);
  if (result.reason.empty()) return message;
  return format_text("{} ({}{})", message, reason_label(result), clipped(result.reason, 500));
}

struct Totals {
  uint64_t tests = 0;
  uint64_t failures = 0;
  uint64_t errors = 0;
  uint64_t skipped = 0;
  double seconds = 0;
};

class Suite {
 public:
  explicit Suite(std::string name) : name_(std::move(name)) {}

  void add_property(std::string_view name, std::string_view value) {
    if (value.empty()) return;
    properties_ += format_text("      <property name=\"{}\" value=\"{}\"/>\n", name, xml(value));
  }

  void add(const Result& result, const std::string& remark) {
    std::string body;
    if (breaks_gate(result)) {
      const bool died = result.verdict == Verdict::Crash || result.verdict == Verdict::Timeout;
      std::string_view type = result.fault ? name_of(*result.fault) : name_of(result.verdict);
      if (result.standing && !falls_short(result.verdict)) type = name_of(*result.standing);
      const bool now_passes = result.standing == Standing::NowPasses;
      body = failure(died, type, now_passes ? "a known failure now passes" : result.message,
                     console_result(result));
    } else if (result.verdict != Verdict::Pass) {
      ++totals_.skipped;
      body = format_text("<skipped message=\"{}: {}\"/>",
                         result.standing && falls_short(result.verdict) ? name_of(*result.standing)
                                                                        : name_of(result.verdict),
                         xml(why_skipped(result)));
    } else if (result.speed && result.speed->outcome != SpeedOutcome::Within) {
      ++totals_.skipped;
      body = format_text("<skipped message=\"{}\"/>", xml(speed_in_words(*result.speed)));
    }
    std::string output = result.speed ? speed_in_words(*result.speed) + '\n' : "";
    if (!result.left_out.empty()) output += format_left_out(result) + '\n';
    for (const std::string& run : result.unverified_runs) output += "not verified: " + run + '\n';
    output += remark + result.log;
    if (!output.empty()) body += format_text("<system-out>{}</system-out>", xml_lines(output));
    add_case(join_text(result.ops, "+"), result.case_id,
             result.time ? static_cast<double>(result.time->median) / 1e9 : 0, body);
  }

  void add(const Sweep& sweep, const std::string& remark) {
    const std::string text = console_sweep(sweep, {.verbose = true});
    const SweepStatus status = sweep_status(sweep);
    const bool unfinished = status == SweepStatus::Unfinished;
    std::string body;
    if (status != SweepStatus::Pass) {
      body = failure(unfinished, unfinished ? "unfinished" : "value", sweep_outcome(sweep), text);
    }
    const std::string output = (status == SweepStatus::Pass ? text : "") + remark;
    if (!output.empty()) body += format_text("<system-out>{}</system-out>", xml_lines(output));
    add_case(sweep.op, "sweep of " + sweep_name(sweep), 0, body);
  }

  void add(const GateBreak& broken) {
    add_case("gate", clipped(broken.what, 200), 0,
             failure(true, "gate", broken.what, broken.advice));
  }

  void write(std::string& out, Totals& all) const {
    if (totals_.tests == 0) return;
    out += format_text(
        "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" "
        "time=\"{:.3f}\">\n",
        xml(name_), totals_.tests, totals_.failures, totals_.errors, totals_.skipped,
        totals_.seconds);
    if (!properties_.empty()) out += "    <properties>\n" + properties_ + "    </properties>\n";
    out += cases_;
    out += "  </testsuite>\n";
    all.tests += totals_.tests;
    all.failures += totals_.failures;
    all.errors += totals_.errors;
  }

 private:
  std::string failure(bool is_error, std::string_view type, std::string_view message,
                      std::string_view text) {
    ++(is_error ? totals_.errors : totals_.failures);
    return format_text("<{0} type=\"{1}\" message=\"{2}\">{3}</{0}>",
                       is_error ? "error" : "failure", type, xml(clipped(message, 1000)),
                       xml_lines(text));
  }

  void add_case(std::string_view group, std::string_view name, double seconds,
                std::string_view body) {
    ++totals_.tests;
    totals_.seconds += seconds;
    cases_ += format_text("    <testcase classname=\"{}.{}\" name=\"{}\" time=\"{:.3f}\"",
                          xml(name_), xml(group), xml(name), seconds);
    cases_ += body.empty() ? "/>\n" : format_text(">{}</testcase>\n", body);
  }

  std::string name_;
  std::string properties_;
  std::string cases_;
  Totals totals_;
};

}  // namespace

std::string junit_report(const Report& report) {
  const std::vector<GateBreak> breaks = gate_breaks(report);
  const auto add_breaks = [&](Suite& suite, std::string_view adapter) {
    for (const GateBreak& broken : breaks) {
      if (broken.adapter == adapter && broken.results.empty() && broken.sweep == nullptr)
        suite.add(broken);
    }
  };

  Remarks remarks = time_change_remarks(report);
  add_finding_remarks(report, remarks);
  add_cause_remarks(report, remarks);
  std::string suites;
  Totals totals;
  for (const AdapterInfo& adapter : report.adapters) {
    Suite suite(adapter.name);
    suite.add_property("version", adapter.version);
    suite.add_property("suite_version", std::to_string(report.suite_version));
    suite.add_property("baseline", adapter.baseline);
    suite.add_property("allowances", join_text(allowances_of(report, adapter), " "));
    suite.add_property("tolerances", join_text(tolerances_in_words(adapter)));
    for (const Result& result : report.results) {
      if (result.adapter != adapter.name) continue;
      suite.add(result, remarks[{result.adapter, result.case_id}]);
    }
    for (const Sweep& sweep : report.sweeps) {
      if (sweep.adapter == adapter.name) suite.add(sweep, sweep_remark(report, sweep));
    }
    add_breaks(suite, adapter.name);
    suite.write(suites, totals);
  }
  Suite run("kernelgate");
  add_breaks(run, "");
  run.write(suites, totals);

  return format_text(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<testsuites name=\"kernelgate\" tests=\"{}\" failures=\"{}\" errors=\"{}\" "
      "time=\"{:.3f}\">\n"
      "{}</testsuites>\n",
      totals.tests, totals.failures, totals.errors, report.seconds, suites);
}

}  // namespace kernelgate
