#include "kernelgate/reports/merge.h"

#include "samples.h"

namespace kernelgate {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

NamedReport shard(int index, int count, const std::string& adapter = "mylib") {
  const std::string number = std::to_string(index);
  Report report = report_of({result_of("pad/" + number, Verdict::Pass, adapter)});
  report.shard = {index, count};
  return {adapter + number + ".json", report};
}

std::string merge_refusal(const std::vector<NamedReport>& parts) {
  return refusal([&] { merge_reports(parts); });
}

TEST(Merge, JoinsShardsOfSeveralAdaptersInAnyOrder) {
  const Report merged = merge_reports({shard(2, 2), shard(1, 1, "other"), shard(1, 2)});
  EXPECT_EQ(merged.results.size(), 3);
  EXPECT_EQ(merged.adapters.size(), 2);
  EXPECT_EQ(merged.shard.count, 1);
  EXPECT_TRUE(gate_holds(merged));
}

TEST(Merge, RefusesMissingAndRepeatedShards) {
  EXPECT_THAT(merge_refusal({shard(1, 3), shard(3, 3)}), HasSubstr("missing shard 2/3"));
  EXPECT_THAT(merge_refusal({shard(1, 2), shard(2, 2, "other")}), HasSubstr("missing shard"));
  EXPECT_THAT(merge_refusal({shard(1, 2'000'000'000)}), HasSubstr("1999999991 more"));
  EXPECT_THAT(merge_refusal({shard(1, 2), shard(2, 2), shard(1, 2)}),
              HasSubstr("repeated shard 1/2"));
  EXPECT_THAT(merge_refusal({shard(1, 1), shard(1, 1)}), HasSubstr("repeated result for pad/1"));
  EXPECT_THAT(merge_refusal({shard(1, 2), shard(2, 3)}), HasSubstr("numbers of shards differ"));
}

TEST(Merge, RefusesPartsThatDisagree) {
  const auto with = [](void (*change)(Report&)) {
    NamedReport second = shard(2, 2);
    change(second.report);
    return merge_refusal({shard(1, 2), second});
  };
  EXPECT_EQ(with([](Report& report) { report.suite_version = 2; }),
            "mixed suite versions: 1 in mylib1.json, but 2 in mylib2.json");
  EXPECT_THAT(with([](Report& report) { report.selection = "x"; }),
              HasSubstr("selections of cases differ"));
  EXPECT_THAT(with([](Report& report) { report.adapters[0].version = "3"; }),
              HasSubstr("mixed versions of mylib"));
}

TEST(Merge, KeepsWhatBreaksTheGateInAnyShard) {
  NamedReport second = shard(2, 2);
  second.report.interrupted = true;
  EXPECT_FALSE(gate_holds(merge_reports({shard(1, 2), second})));
  second.report.interrupted = false;
  second.report.adapters[0].problems = {{ProblemKind::Stopped}};
  EXPECT_FALSE(gate_holds(merge_reports({shard(1, 2), second})));
}

TEST(Merge, ValuesPassedInOneShardCountForAll) {
  NamedReport first = shard(1, 2);
  NamedReport second = shard(2, 2);
  second.report.results[0].verdict = Verdict::Unsupported;
  second.report.adapters[0].problems = {{ProblemKind::NoValuesPassed}};
  EXPECT_TRUE(gate_holds(merge_reports({first, second})));
  first.report.results[0].expectation = Expectation::Error;
  EXPECT_FALSE(gate_holds(merge_reports({first, second})));
}

TEST(Merge, AnAllowanceStaysWithTheAdapterThatHadIt) {
  NamedReport relaxed = shard(1, 1, "other");
  relaxed.report.allowances = {"unsigned-zero"};
  const Report merged = merge_reports({relaxed, shard(1, 1)});
  EXPECT_THAT(merged.allowances, ElementsAre());
  EXPECT_THAT(merged.adapters[0].allowances, ElementsAre("unsigned-zero"));
  EXPECT_THAT(merged.adapters[1].allowances, ElementsAre());
}

TEST(Merge, JoinsTheShardsOfASweepButNotASweepWithItself) {
  const auto part = [](int index, int count, Sweep sweep) {
    NamedReport named = shard(index, count);
    named.report.results.clear();
    sweep.adapter = "mylib";
    named.report.sweeps = {sweep};
    return named;
  };
  const Sweep low{.checked = 10,
                  .failures = 2,
                  .worst = SweepWorst{5, 8},
                  .failing_ranges = {{8, 9, 2}},
                  .exponents = {{false, 0, 10, 2, 5}}};
  const Sweep high{.checked = 20,
                   .failures = 1,
                   .worst = SweepWorst{7, 10},
                   .failing_ranges = {{10, 10, 1}},
                   .exponents = {{false, 0, 5, 1, 7}, {true, 0, 15, 0, 1}}};
  const Sweep sweep = merge_reports({part(2, 2, high), part(1, 2, low)}).sweeps.at(0);
  EXPECT_EQ(sweep.checked, 30);
  EXPECT_EQ(sweep.failures, 3);
  EXPECT_EQ(sweep.worst.value_or(SweepWorst{}).bits, 10);
  EXPECT_THAT(sweep.failing_ranges, ElementsAre(FieldsAre(8, 10, 3)));
  EXPECT_THAT(sweep.exponents,
              ElementsAre(FieldsAre(false, 0, 15, 3, 7), FieldsAre(true, 0, 15, 0, 1)));
  EXPECT_THAT(merge_refusal({part(1, 1, low), part(1, 1, low)}), HasSubstr("repeated sweep"));
}

TEST(Sweep, RangesStayFewAndLoseNoFailure) {
  Sweep total;
  std::vector<uint32_t> failing;
  for (uint32_t i = 0; i < 1000; ++i) {
    const uint32_t bits = i * 2654435761U;  // Distinct, and scattered over all 32 bits.
    failing.push_back(bits);
    add_to_sweep(total, {.failures = 1, .failing_ranges = {{bits, bits, 1}}});
  }
  EXPECT_LE(total.failing_ranges.size(), kMaxFailingRanges);
  EXPECT_GT(total.failing_ranges.size(), 1);
  uint64_t covered = 0;
  for (const FailingRange& range : total.failing_ranges) {
    EXPECT_EQ(range.failures, std::count_if(failing.begin(), failing.end(), [&](uint32_t bits) {
                return range.first <= bits && bits <= range.last;
              }));
    covered += range.failures;
  }
  EXPECT_EQ(covered, 1000);
}

TEST(Compare, NamesEachKindOfChange) {
  using enum Verdict;
  const Report old =
      report_of({result_of("same", Fail), result_of("broke", Pass), result_of("lost", Pass),
                 result_of("fixed", Crash), result_of("other", Fail), result_of("gone", Pass)});
  const Report now = report_of({result_of("same", Fail), result_of("broke", Timeout),
                                result_of("lost", Unsupported), result_of("fixed", Pass),
                                result_of("other", Crash), result_of("new", Pass)});
  std::vector<std::pair<std::string, ChangeKind>> changes;
  for (const Change& change : compare_reports(now, {"old.json", old}).changes)
    changes.emplace_back(change.case_id, change.kind);
  const decltype(changes) expected{{"broke", ChangeKind::Broke}, {"lost", ChangeKind::Broke},
                                   {"fixed", ChangeKind::Fixed}, {"other", ChangeKind::Changed},
                                   {"new", ChangeKind::Added},   {"gone", ChangeKind::Removed}};
  EXPECT_EQ(changes, expected);
}

}  // namespace
}  // namespace kernelgate
