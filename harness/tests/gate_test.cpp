#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <deque>
#include <limits>

#include "gate/baseline_file.h"
#include "gate/derive.h"
#include "gate/glob_cover.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/random.h"
#include "run/glob.h"
#include "run/verdict.h"

namespace kernelgate {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

AnalyzedCase unary_case(const std::string& id, std::string_view op, std::string_view dtype,
                        std::string_view more = "", std::string_view as = "") {
  const std::string text = format_text(
      R"({{"format": 1, "cases": [{{"id": {}, "inputs": {{"x": {{"dtype": "{}", "data": [1]{}}}}},
          "steps": [{{"op": "{}", "inputs": ["x"], "outputs": ["y"]}}]{}}}]}})",
      Json(id).dump(), dtype, as, op, more);
  return AnalyzedCase(read_cases(parse_json(text), "cases.json").front());
}

Baseline baseline_of(std::string_view members) {
  return read_baseline(parse_json(format_text(R"({{"format": 1, "suite_version": 1{}}})", members)),
                       "baseline.json");
}

Result result_of(const AnalyzedCase& test_case, Verdict verdict) {
  Result result = blank_result(test_case);
  result.verdict = verdict;
  result.message = "message of " + test_case.id;
  if (verdict == Verdict::Fail) result.fault = Fault::Value;
  return result;
}

std::optional<Standing> standing(const Baseline& baseline, const AnalyzedCase& test_case,
                                 Verdict verdict) {
  Result result = result_of(test_case, verdict);
  apply_baseline(baseline, test_case, result);
  return result.standing;
}

/// Cases with their verdicts; one with none was loaded but not run.
struct Outcomes {
  void add(AnalyzedCase test_case, std::optional<Verdict> verdict) {
    const AnalyzedCase& kept = cases.emplace_back(std::move(test_case));
    observations.push_back(
        {&kept, verdict ? &results.emplace_back(result_of(kept, *verdict)) : nullptr});
  }
  /// As read back from its file.
  Baseline derive(const Baseline* old = nullptr) const {
    return read_baseline(parse_json(baseline_text(derive_baseline(observations, {}, old))), "text");
  }

  std::deque<AnalyzedCase> cases;
  std::deque<Result> results;
  std::vector<Observation> observations;
};

TEST(Standing, FollowsTheScope) {
  const Baseline baseline = baseline_of(R"(, "scope": {"ops": ["abs", "sqrt"],
      "excluded_ops": ["neg"], "dtypes": ["float32"], "op_dtypes": {"sqrt": ["float64"]},
      "features": []})");
  EXPECT_EQ(standing(baseline, unary_case("a", "exp", "float32"), Verdict::Crash),
            Standing::Regression);
  EXPECT_EQ(standing(baseline, unary_case("a", "exp", "float32"), Verdict::Unsupported),
            Standing::OutOfScope);
  EXPECT_EQ(standing(baseline, unary_case("a", "abs", "float32"), Verdict::Pass), std::nullopt);
  EXPECT_EQ(standing(baseline, unary_case("a", "abs", "float32"), Verdict::Unsupported),
            Standing::ClaimedUnsupported);
  EXPECT_EQ(standing(baseline, unary_case("a", "sqrt", "float64"), Verdict::Timeout),
            Standing::Regression);
  for (const AnalyzedCase& outside :
       {unary_case("a", "neg", "float32"), unary_case("a", "abs", "float64"),
        unary_case("a", "sqrt", "float32"),
        unary_case("a", "abs", "float32", "", R"(, "as": "strided")")}) {
    EXPECT_EQ(standing(baseline, outside, Verdict::Crash), Standing::OutOfScope);
  }
}

TEST(Standing, AnInvalidDTypeMustBeRejectedOrInexpressible) {
  const Baseline baseline = baseline_of(R"(, "scope": {"dtypes": ["float32"]})");
  const AnalyzedCase invalid =
      unary_case("a", "sqrt", "int32", R"(, "expect_error": {"kind": "invalid_dtype"})");
  EXPECT_EQ(standing(baseline, invalid, Verdict::Unsupported), Standing::OutOfScope);
  EXPECT_EQ(standing(baseline, invalid, Verdict::Crash), Standing::Regression);
}

TEST(Standing, AKnownFailureMustFailInTheKnownWay) {
  const Baseline baseline = baseline_of(R"(, "known_failures": [
      {"case": "value/*", "verdict": "fail", "fault": "value", "reason": "r"},
      {"case": "shape/*", "verdict": "fail", "fault": "shape", "reason": "r"},
      {"case": ["x", "flaky/*"], "verdict": "crash", "flaky": true, "reason": "r"}])");
  const auto of = [&](const std::string& id, Verdict verdict) {
    return standing(baseline, unary_case(id, "abs", "int32"), verdict);
  };
  EXPECT_EQ(of("value/a", Verdict::Fail), Standing::KnownFailure);
  EXPECT_EQ(of("value/a", Verdict::Crash), Standing::Regression);
  EXPECT_EQ(of("value/a", Verdict::Unsupported), Standing::ClaimedUnsupported);
  EXPECT_EQ(of("value/a", Verdict::Pass), Standing::NowPasses);
  EXPECT_EQ(of("shape/a", Verdict::Fail), Standing::Regression);
  EXPECT_EQ(of("flaky/a", Verdict::Pass), Standing::Flaky);
  EXPECT_EQ(of("flaky/a", Verdict::Crash), Standing::Flaky);
  EXPECT_EQ(of("flaky/a", Verdict::Fail), Standing::Regression);
  EXPECT_EQ(
      standing(baseline, unary_case("value/b", "abs", "int32", R"(, "since": 2)"), Verdict::Pass),
      Standing::Advisory);
}

TEST(BaselineFile, NamesThePlaceAndTheCause) {
  const auto refused = [](std::string_view members, const std::string& cause) {
    EXPECT_THAT([&] { baseline_of(members); }, ThrowsMessage<InputError>(HasSubstr(cause)));
  };
  refused(R"(, "known_failure": [])", R"(did you mean "known_failures")");
  refused(R"(, "scope": {"ops": ["padd"]})", "scope.ops[0]");
  refused(R"(, "scope": {"ops": ["pad"], "op_dtypes": {"abs": []}})", "not among scope.ops");
  refused(R"(, "scope": {"features": ["gradients"]})", R"(did you mean "gradient")");
  refused(R"(, "how_wrong": {"a": {"elements": 0}})", "how_wrong.a.elements");
  refused(R"(, "allow": ["flush"])", "allow[0]");
  refused(R"(, "known_failures": [{"case": "a", "verdict": "fail"}])", "reason");
  refused(R"(, "known_failures": [{"case": "a", "verdict": "fail", "reason": " "}])", "reason");
  refused(R"(, "known_failures": [{"case": "a", "verdict": "pass", "reason": "r"}])", "no failure");
  refused(R"(, "known_failures": [{"case": "a", "verdict": "crash", "fault": "value",
                                   "reason": "r"}])",
          "has a fault");
}

TEST(GlobCover, GathersByWordsAndSparesTheOthers) {
  const std::vector<std::string> others{"pad/small-uint8", "abs/small-int8", "pad/int8-fill"};
  EXPECT_THAT(cover_with_globs({"pad/small-int8", "pad/large-int8", "pad/empty-int8", "odd/[a]*"},
                               {&others[0], &others[1], &others[2]}),
              ElementsAre(R"(odd/\[a]\*)", "pad/*-int8"));
  EXPECT_THAT(cover_with_globs({"a/x", "a/y"}, {}), ElementsAre("a/x", "a/y"));
  EXPECT_THAT(cover_with_globs({"a/x", "a/y", "a/z"}, {&others[0]}), ElementsAre("a/*"));
}

TEST(Derive, GivesTheCommonDTypesAndTheExceptions) {
  Outcomes run;
  for (const std::string op : {"abs", "neg", "sqrt", "exp"}) {
    for (const std::string dtype : {"float16", "float32", "float64"}) {
      const bool offered =
          op != "exp" && (dtype == "float32" || (dtype == "float64") == (op != "sqrt"));
      run.add(unary_case(op + dtype, op, dtype), offered ? Verdict::Pass : Verdict::Unsupported);
    }
  }
  const Baseline baseline = run.derive();
  EXPECT_THAT(baseline.scope.ops, testing::Optional(ElementsAre("abs", "neg", "sqrt")));
  EXPECT_THAT(baseline.scope.dtypes.list(), ElementsAre(DType::Float32, DType::Float64));
  ASSERT_EQ(baseline.scope.op_dtypes.size(), 1);
  EXPECT_THAT(baseline.scope.op_dtypes.at("sqrt").list(),
              ElementsAre(DType::Float16, DType::Float32));
  EXPECT_TRUE(baseline.known_failures.empty());
}

TEST(Derive, AFewFailuresShareAnEntryOnlyWithTheirMessage) {
  Outcomes run;
  for (const std::string id : {"abs/a", "abs/b", "abs/c"}) {
    run.add(unary_case(id, "abs", "int32"), Verdict::Crash);
  }
  run.results[2].message = run.results[0].message;
  const std::vector<KnownFailure> entries = run.derive().known_failures;
  ASSERT_EQ(entries.size(), 2);
  EXPECT_THAT(entries[0].cases.globs, ElementsAre("abs/a", "abs/c"));
  EXPECT_EQ(entries[1].reason, "message of abs/b");
}

TEST(Derive, KeepsWhatItKnowsOfCasesThatWereNotRun) {
  const Baseline old = baseline_of(R"(, "scope": {"ops": ["abs", "neg"], "dtypes": ["int32"]},
      "known_failures": [{"case": "abs/*", "verdict": "fail", "reason": "ticket 1"},
                         {"case": "elsewhere/*", "verdict": "crash", "reason": "ticket 2"},
                         {"case": "neg/racy", "verdict": "fail", "flaky": true, "reason": "race"}])");
  Outcomes run;
  run.add(unary_case("abs/fixed", "abs", "int32"), Verdict::Pass);
  run.add(unary_case("abs/still", "abs", "int32"), Verdict::Fail);
  run.add(unary_case("abs/left-out", "abs", "int32"), std::nullopt);
  run.add(unary_case("neg/racy", "neg", "int32"), Verdict::Pass);
  run.add(unary_case("neg/newer", "neg", "int32", R"(, "since": 2)"), std::nullopt);
  const Baseline baseline = run.derive(&old);
  EXPECT_EQ(baseline.suite_version, 1);
  ASSERT_EQ(baseline.known_failures.size(), 3);
  EXPECT_THAT(baseline.known_failures[0].cases.globs, ElementsAre("abs/left-out", "abs/still"));
  EXPECT_EQ(baseline.known_failures[0].reason, "ticket 1");
  EXPECT_THAT(baseline.known_failures[1].cases.globs, ElementsAre("elsewhere/*"));
  EXPECT_TRUE(baseline.known_failures[2].flaky);
}

TEST(Derive, LeavesAnIntermittentFailureToAPerson) {
  Outcomes run;
  for (const std::string id : {"abs/a", "abs/b", "abs/c", "abs/racy"}) {
    run.add(unary_case(id, "abs", "int32"), Verdict::Fail);
  }
  Result& racy = run.results.back();
  racy.isolation = Isolation::Intermittent;
  const Baseline baseline = run.derive();
  apply_baseline(baseline, run.cases.back(), racy);
  EXPECT_EQ(racy.standing, Standing::Regression);
  EXPECT_THAT(list_changes(run.observations, &baseline, baseline),
              ElementsAre(HasSubstr("leaves out 1 intermittent"), "  1 fail (value): abs/racy"));

  const Baseline excused = baseline_of(R"(, "known_failures": [
      {"case": "abs/racy", "verdict": "fail", "flaky": true, "reason": "r"}])");
  apply_baseline(run.derive(&excused), run.cases.back(), racy);
  EXPECT_EQ(racy.standing, Standing::Flaky);
}

/// `count` of `size` elements are off by `error`, where 1 was expected.
Result wrong_values(int64_t count, int64_t size, double error) {
  const Mismatch worst{.expected = "1", .error = error};
  return {.mismatches = {{.type = {DType::Float32, {size}}, .count = count, .worst = {worst}}}};
}

TEST(HowWrong, AdmitsOtherMachinesAndOtherGarbageButNotACollapse) {
  constexpr double kNaN = std::numeric_limits<double>::infinity();  // Its distance.
  const auto worse = [](const Result& was, const Result& is, std::vector<int64_t> recounts = {}) {
    const std::optional<HowWrong> record = record_for(was, recounts, nullptr, true);
    return record && is_much_worse(is, *record);
  };
  EXPECT_TRUE(worse(wrong_values(1, 3, 1), wrong_values(3, 3, 1)));
  EXPECT_TRUE(worse(wrong_values(1, 1'000'000, 1), wrong_values(1000, 1'000'000, 1)));
  EXPECT_TRUE(worse(wrong_values(1000, 1000, 1e-3), wrong_values(990, 1000, 0.9)));
  EXPECT_TRUE(worse(wrong_values(1, 1, 1e-6), wrong_values(1, 1, kNaN)));
  EXPECT_TRUE(worse(wrong_values(1, 1000, 1), wrong_values(1000, 1000, 1), {2, 5}));

  EXPECT_FALSE(worse(wrong_values(1, 1000, 1), wrong_values(63, 1000, 1)));
  EXPECT_FALSE(worse(wrong_values(900, 1000, 1e-5), wrong_values(1000, 1000, 1e-4)));
  EXPECT_FALSE(worse(wrong_values(9, 1000, 1e-5), wrong_values(1, 1000, kNaN)));
  for (const double garbage : {0.3, 1e38, kNaN}) {
    EXPECT_FALSE(worse(wrong_values(1, 1000, 0.2), wrong_values(1, 1000, garbage)));
  }
  EXPECT_FALSE(worse(wrong_values(1, 6, 1), wrong_values(6, 6, 1), {1, 2}));
  EXPECT_FALSE(worse(wrong_values(1, 1000, 1), wrong_values(1000, 1000, 1), {0, 1}));
}

/// Whatever the verdicts, the baseline holds, is the same when written again, and notices any
/// change of a verdict inside its scope.
TEST(Derive, HoldsAndHidesNothing) {
  constexpr std::array kVerdicts{Verdict::Pass, Verdict::Fail, Verdict::Crash, Verdict::Unsupported,
                                 Verdict::Inconclusive};
  std::optional<Baseline> earlier;
  for (uint64_t seed = 0; seed < 12; ++seed) {
    Outcomes run;
    uint64_t counter = 0;
    for (const std::string op : {"abs", "neg", "sign"}) {
      for (const std::string dtype : {"int8", "uint8", "float32"}) {
        const Verdict usual = kVerdicts[random_below(random_bits(seed, counter++), 5)];
        for (const std::string kind : {"small", "large", "small-edge", "[x]*", "a?b"}) {
          const uint64_t draw = random_below(random_bits(seed, counter++), 20);
          run.add(unary_case(format_text("{}/{}-{}", op, kind, dtype), op, dtype),
                  draw < 5 ? kVerdicts[draw] : usual);
        }
      }
    }
    const Baseline baseline = run.derive(earlier ? &*earlier : nullptr);
    EXPECT_EQ(baseline_text(run.derive(&baseline)), baseline_text(baseline)) << "seed " << seed;
    for (const Observation& seen : run.observations) {
      for (const Verdict verdict : kVerdicts) {
        Result result = result_of(*seen.test_case, verdict);
        apply_baseline(baseline, *seen.test_case, result);
        if (result.standing == Standing::OutOfScope) {
          EXPECT_EQ(seen.result->verdict, Verdict::Unsupported);
        } else {
          EXPECT_EQ(breaks_gate(result), verdict != seen.result->verdict)
              << "seed " << seed << ", " << result.case_id;
        }
      }
    }
    earlier = baseline;
  }
}

}  // namespace
}  // namespace kernelgate
