#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <deque>

#include "gate/separation.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/random.h"

namespace kernelgate {
namespace {

AnalyzedCase call_on(std::string_view op, std::string_view x, std::string_view attrs = "{}") {
  const std::string text = format_text(
      R"({{"format": 1, "cases": [{{"id": "a", "inputs": {{"x": {{{}}}}},
          "steps": [{{"op": "{}", "inputs": ["x"], "attrs": {}, "outputs": ["y"]}}]}}]}})",
      x, op, attrs);
  return AnalyzedCase(read_cases(parse_json(text), "cases.json").front());
}

std::string ones_of(std::string_view dtype, const Shape& shape) {
  return format_text(
      R"("dtype": "{}", "shape": {}, "generate": {{"kind": "constant", "value": 1}})", dtype,
      format_shape(shape));
}

void expect_conditions(const AnalyzedCase& test_case, std::initializer_list<std::string_view> met,
                       std::initializer_list<std::string_view> unmet) {
  for (const auto text : met) EXPECT_TRUE(parse_condition(text, {}).holds(test_case)) << text;
  for (const auto text : unmet) EXPECT_FALSE(parse_condition(text, {}).holds(test_case)) << text;
}

TEST(Condition, ReadsAStep) {
  expect_conditions(
      call_on("max_pool2d", ones_of("float32", {1, 9, 8, 24}),
              R"({"window": [3, 2], "paddings": [[0, 0], [0, 1]]})"),
      {"rank>=4", "op == 'max_pool2d' and dtype not in (int8, float16)", "window = [3, 2]",
       "window > 2", "not strides > 1", "paddings > 0", "paddings[1] = [0, 1]", "x.shape[-1]%8=0",
       "output.shape[1] = 7 and x.elements = 1728", "rank = 1 and empty or not gradient",
       "expects = values", "dtype in [\"float32\"]"},
      {"rank > 4", "window != [3, 2]", "window[1] > 2", "x.shape[4] > 0", "not x.shape[4] > 0",
       "x.shape[-1] % 16 = 0", "axis != -1", "not axis = 0", "rank = 4 and empty or gradient"});
}

TEST(Condition, ReadsAnOpsFactors) {
  expect_conditions(call_on("softmax", ones_of("float32", {2, 3, 5, 7}), R"({"axis": 2})"),
                    {"outer = 6 and inner = 7"}, {"inner = 1", "k > 0", "grouping = dense"});
}

TEST(Condition, TakesAxesHoweverTheyAreWritten) {
  const std::string x = ones_of("float32", {2, 3, 5});
  for (const std::string_view attrs : {"{}", R"({"axis": 2})", R"({"axis": -1})"}) {
    expect_conditions(call_on("softmax", x, attrs), {"axis = -1", "axis = 2", "axis_length = 5"},
                      {"axis != -1", "axis < -1", "axis = 0"});
  }
  expect_conditions(call_on("reduce_sum", x, R"({"axes": [-1, 0]})"),
                    {"axes = [0, -1]", "axes != -1", "negative_axis", "axis_length = 10"},
                    {"axes = 1", "axes = [2]"});
  expect_conditions(call_on("reduce_sum", x), {"axes = [0, 1, 2]", "axis_length = 30"},
                    {"negative_axis"});
}

TEST(Condition, ReadsTheData) {
  expect_conditions(call_on("abs", R"("dtype": "float16", "data": ["NaN", 1e-6, "-0", 300])"),
                    {"has_nan and has_subnormal and has_negative_zero", "magnitude = 300"},
                    {"has_infinity", "has_negative"});
  expect_conditions(call_on("abs", R"("dtype": "int32", "data": [-7, 1])"),
                    {"has_negative and magnitude > 6.5"}, {"has_subnormal", "has_zero"});
}

TEST(Condition, RefusesWhatCouldNeverBeMeant) {
  for (const auto& pair : std::initializer_list<std::pair<const char*, const char*>>{
           {"rnak > 4", R"(did you mean "rank")"},
           {"op = sofmax", R"(did you mean "softmax")"},
           {"dtype = flaot32", R"(did you mean "float32")"},
           {"op = pad and mode = reflct", R"(did you mean "reflect")"},
           {"op = add and groups > 1", "unknown fact of add"},
           {"rank > four", "with a number"},
           {"rank", "with a number"},
           {"gradient = 1", "true or false"},
           {"dtype > float16", "is a word"},
           {"rank[0] = 1", "no list"},
           {"axes = [a]", "list of integers"},
           {"rank > 4 && empty", R"(expected "and")"},
           {"rank > 4 and", "at the end"},
           {"(rank > 4)", "brackets"},
           {"rank % 0 = 0", "at least 1"},
           {"op in ()", "at least one"},
           {"op = 'pad", "closing quote"},
           {"", "expected a name"}}) {
    EXPECT_THAT([&] { parse_condition(pair.first, {}); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(pair.second)))
        << pair.first;
  }
}

/// Drawn calls of a few ops, split by `is_chosen`.
template <typename Predicate>
std::vector<std::string> conditions_found(uint64_t seed, const Predicate& is_chosen) {
  uint64_t counter = 0;
  const auto below = [&](int64_t limit) {
    return static_cast<int64_t>(random_below(random_bits(seed, counter++), limit));
  };
  std::deque<AnalyzedCase> cases;
  std::vector<const AnalyzedCase*> chosen;
  std::vector<const AnalyzedCase*> others;
  for (int i = 0; i < 600; ++i) {
    Shape shape(1 + below(5));
    for (int64_t& size : shape) size = 1 + below(4);
    const std::array ops{"softmax", "log_softmax", "cumsum", "arg_max"};
    const std::array dtypes{"float16", "float32", "float64"};
    const char* op = ops[below(4)];
    const std::string x = ones_of(dtypes[below(3)], shape);
    const int64_t axis = below(2 * std::ssize(shape)) - std::ssize(shape);
    const AnalyzedCase& drawn =
        cases.emplace_back(call_on(op, x, format_text(R"({{"axis": {}}})", axis)));
    (is_chosen(drawn, below(100)) ? chosen : others).push_back(&drawn);
  }
  std::vector<std::string> texts;
  for (const Separation& found : separate(chosen, others)) {
    const Condition reread = parse_condition(found.condition.text, {});
    for (const size_t member : found.members) EXPECT_TRUE(reread.holds(*chosen[member]));
    texts.push_back(reread.text);
  }
  return texts;
}

std::vector<std::string> conditions_found_for(uint64_t seed, std::string_view truth) {
  const Condition condition = parse_condition(truth, {});
  return conditions_found(seed,
                          [&](const AnalyzedCase& each, int64_t) { return condition.holds(each); });
}

TEST(Separation, FindsTheConditionThatWasPlanted) {
  for (uint64_t seed = 0; seed < 3; ++seed) {
    for (const std::string truth : {"rank > 4", "op = cumsum", "op = softmax and axis != -1"}) {
      EXPECT_THAT(conditions_found_for(seed, truth), testing::ElementsAre(truth));
    }
    EXPECT_THAT(
        conditions_found_for(seed, "op = cumsum and dtype = float16 or op = arg_max and rank <= 2"),
        testing::UnorderedElementsAre("op = cumsum and dtype = float16",
                                      "op = arg_max and rank <= 2"));
  }
}

TEST(Separation, InventsNoClauseForScatteredCases) {
  for (uint64_t seed = 0; seed < 3; ++seed) {
    const auto scattered = [](const AnalyzedCase& each, int64_t percent) {
      return each.graph.steps[0].op == "cumsum" && percent < 20;
    };
    EXPECT_THAT(conditions_found(seed, scattered), testing::ElementsAre("op = cumsum"));
  }
}

}  // namespace
}  // namespace kernelgate
