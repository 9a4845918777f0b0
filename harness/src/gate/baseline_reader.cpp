#include "gate/baseline_file.h"

#include <cmath>
#include <limits>

#include "kernelgate/reports/names.h"
#include "kernelgate/spec/files.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/json_field.h"
#include "kernelgate/spec/op.h"

namespace kernelgate {
namespace {

DTypeSet read_dtypes(const JsonField& field) {
  DTypeSet dtypes;
  for (const JsonField& item : field.items()) dtypes.insert(item.dtype());
  return dtypes;
}

std::string checked_op(const JsonField& place, const std::string& name, const KnownOps& ops) {
  place.located([&] { ops.get(name); });
  return name;
}

std::vector<std::string> read_globs(const std::optional<JsonField>& field) {
  if (!field) return {};
  return field->json().is_array() ? field->strings() : std::vector{field->string()};
}

std::string read_reason(const JsonField& entry, std::string_view whose) {
  const JsonField reason = entry.at("reason");
  if (reason.string().find_first_not_of(" \t\r\n") == std::string::npos) {
    reason.fail(format_text("{} needs a reason", whose));
  }
  return reason.string();
}

CaseSet read_case_set(const JsonField& field, const KnownOps& ops) {
  const std::optional<JsonField> ids = field.find("case");
  CaseSet cases{.globs = read_globs(ids), .except = read_globs(field.find("except"))};
  if (const auto when = field.find("when")) {
    const std::string& text = when->string();
    cases.when = when->located([&] { return parse_condition(text, ops); });
    if (ids && cases.globs.empty()) ids->fail("an empty list names no case; leave it out for all");
  } else if (!ids) {
    field.fail(R"(say which cases are meant, with "case", "when" or both)");
  }
  return cases;
}

Limit read_limit(const JsonField& field, const KnownOps& ops) {
  field.allow_keys({"when", "except", "reason"});
  field.at("when");
  return {read_case_set(field, ops), read_reason(field, "a limit")};
}

OpTolerance read_op_tolerance(const JsonField& field, const KnownOps& ops) {
  field.allow_keys({"op", "dtypes", "abs", "rel", "ulp", "reason"});
  OpTolerance tolerance{.op = checked_op(field.at("op"), field.at("op").string(), ops)};
  if (const auto dtypes = field.find("dtypes")) {
    for (const JsonField& item : dtypes->items()) {
      tolerance.dtypes.push_back(item.dtype());
      if (!is_inexact(item.dtype())) item.fail("only a dtype that rounds can have a tolerance");
    }
    if (tolerance.dtypes.empty())
      dtypes->fail("an empty list names no dtype; leave it out for all");
  }
  const auto figure = [&](std::string_view key) {
    const std::optional<JsonField> given = field.find(key);
    const double number = given ? given->number() : 0;
    if (given && !(number >= 0 && std::isfinite(number))) {
      given->fail("expected a finite number, 0 or more");
    }
    return number;
  };
  tolerance.abs = figure("abs");
  tolerance.rel = figure("rel");
  tolerance.ulp = figure("ulp");
  if (tolerance.abs + tolerance.rel + tolerance.ulp == 0) {
    field.fail(R"(a tolerance needs "abs", "rel" or "ulp" above 0)");
  }
  tolerance.reason = read_reason(field, "a tolerance");
  return tolerance;
}

Scope read_scope(const JsonField& field, const KnownOps& known) {
  field.allow_keys({"ops", "excluded_ops", "dtypes", "op_dtypes", "features", "limits"});
  Scope scope;
  if (const auto ops = field.find("ops")) {
    scope.ops.emplace();
    for (const JsonField& item : ops->items())
      scope.ops->insert(checked_op(item, item.string(), known));
  }
  if (const auto excluded = field.find("excluded_ops")) {
    for (const JsonField& item : excluded->items()) {
      scope.excluded_ops.insert(checked_op(item, item.string(), known));
      if (scope.ops && scope.ops->contains(item.string()))
        item.fail("this op is among scope.ops too");
    }
  }
  if (const auto dtypes = field.find("dtypes")) scope.dtypes = read_dtypes(*dtypes);
  if (const auto op_dtypes = field.find("op_dtypes")) {
    for (const auto& [op, dtypes] : op_dtypes->members()) {
      if (!scope.claims(checked_op(dtypes, op, known)))
        dtypes.fail("this op is not among scope.ops");
      scope.op_dtypes[op] = read_dtypes(dtypes);
    }
  }
  if (const auto features = field.find("features")) {
    scope.features.clear();
    for (const JsonField& item : features->items()) {
      scope.features.emplace(kCaseFeatures[item.choice("feature", kCaseFeatures)]);
    }
  }
  if (const auto limits = field.find("limits")) {
    for (const JsonField& item : limits->items()) scope.limits.push_back(read_limit(item, known));
  }
  return scope;
}

KnownFailure read_known_failure(const JsonField& field, const KnownOps& ops) {
  field.allow_keys(
      {"case", "when", "except", "version", "verdict", "fault", "reason", "flaky", "may_pass"});
  KnownFailure entry{.cases = read_case_set(field, ops),
                     .verdict = read_name<Verdict>(field.at("verdict"), "verdict"),
                     .reason = read_reason(field, "a known failure"),
                     .versions = read_globs(field.find("version"))};
  if (entry.verdict == Verdict::Pass) field.at("verdict").fail("a pass is no failure");
  if (field.find("version") && entry.versions.empty()) {
    field.at("version").fail("an empty list names no version; leave it out for all");
  }
  if (const auto fault = field.find("fault")) {
    if (entry.verdict != Verdict::Fail) fault->fail(R"(only the verdict "fail" has a fault)");
    entry.fault = read_name<Fault>(*fault, "fault");
  }
  if (const auto flaky = field.find("flaky")) entry.flaky = flaky->boolean();
  if (const auto may_pass = field.find("may_pass")) entry.may_pass = may_pass->boolean();
  return entry;
}

HowWrong read_how_wrong(const JsonField& field) {
  field.allow_keys({"elements", "error"});
  HowWrong wrong{.elements = field.at("elements").integer()};
  if (wrong.elements < 1) field.at("elements").fail("expected a count of at least 1");
  if (const auto error = field.find("error")) {
    const double share = error->number();
    if (!(share > 0 && share <= 1)) error->fail("expected a relative error above 0, up to 1");
    wrong.error = share;
  }
  return wrong;
}

WrongSteps read_wrong_steps(const JsonField& field) {
  field.allow_keys({"culprit", "in_failing_runs"});
  WrongSteps steps;
  if (const auto names = field.find("culprit")) steps.culprit.insert_range(names->strings());
  if (const auto names = field.find("in_failing_runs"))
    steps.in_failing_runs.insert_range(names->strings());
  return steps;
}

}  // namespace

Baseline read_baseline(const Json& document, const std::string& origin, const KnownOps& ops) {
  const JsonField root(document, origin);
  root.format(kBaselineFormat);
  root.allow_keys({"$schema", "format", "adapter", "suite_version", "scope", "allow", "tolerances",
                   "known_failures", "how_wrong", "wrong_steps"});
  Baseline baseline;
  if (const auto schema = root.find("$schema")) baseline.schema = schema->string();
  if (const auto adapter = root.find("adapter")) baseline.adapter = adapter->string();
  const JsonField version = root.at("suite_version");
  if (version.integer() < 1 || version.integer() > std::numeric_limits<int>::max()) {
    version.fail("suite versions count from 1");
  }
  baseline.suite_version = static_cast<int>(version.integer());
  if (const auto scope = root.find("scope")) baseline.scope = read_scope(*scope, ops);
  if (const auto allow = root.find("allow")) {
    for (const JsonField& item : allow->items()) {
      const std::string& text = item.string();
      item.located([&] {
        baseline.allowances.add(text);
        ops.require_ops_of(baseline.allowances);
      });
    }
  }
  if (const auto tolerances = root.find("tolerances")) {
    for (const JsonField& item : tolerances->items()) {
      baseline.allowances.tolerances.push_back(read_op_tolerance(item, ops));
    }
  }
  if (const auto entries = root.find("known_failures")) {
    for (const JsonField& item : entries->items()) {
      baseline.known_failures.push_back(read_known_failure(item, ops));
    }
  }
  if (const auto records = root.find("how_wrong")) {
    for (const auto& [id, record] : records->members()) {
      baseline.how_wrong.emplace(id, read_how_wrong(record));
    }
  }
  if (const auto records = root.find("wrong_steps")) {
    for (const auto& [id, record] : records->members()) {
      baseline.wrong_steps.emplace(id, read_wrong_steps(record));
    }
  }
  return baseline;
}

Baseline load_baseline(const std::filesystem::path& path, const KnownOps& ops) {
  return read_baseline(read_own_json_file(path), path.string(), ops);
}

}  // namespace kernelgate
