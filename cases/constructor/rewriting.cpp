#include <algorithm>

#include "kernelgate/spec/format.h"
#include "kernelgate/spec/op.h"
#include "listed.h"
#include "run/text_hash.h"

namespace kernelgate {
namespace {

Input spread_input(std::string name, const std::string& id, DType dtype, int low, int high) {
  const Json recipe = Json::Object{{"kind", is_float(dtype) ? "uniform" : "integers"},
                                   {"low", dtype == DType::UInt8 ? 0 : low},
                                   {"high", high},
                                   {"seed", text_hash(id + name) % 100000}};
  return {std::move(name), TensorSource{{dtype, {3, 23}}, Recipe{recipe}}};
}

Step cast_step(std::string from, DType dtype, std::string to) {
  return {"cast", {std::move(from)}, Json::Object{{"dtype", dtype_name(dtype)}}, {std::move(to)}};
}

Case rewriting_case(const Op& op, std::string_view what) {
  return {.id = format_text("{}/{}", op.name, what), .tags = {std::string(op.family), "rewriting"}};
}

/// The first loses what the second could hold, or could see. Floats may keep more: that is fusion.
void add_cast_pairs(std::vector<Case>& cases) {
  using enum DType;
  for (const DType from : {Float16, Float32, Float64, Int32}) {
    for (const DType through : {Bool, Int8, Int32, Int64}) {
      for (const DType to : {from, Bool}) {
        if (through == to || (!is_float(from) && through != Bool)) continue;
        Case test_case =
            rewriting_case(get_op("cast"), format_text("through-{}-to-{}-{}", dtype_name(through),
                                                       dtype_name(to), dtype_name(from)));
        test_case.inputs = {spread_input("x", test_case.id, from, -3, 3)};
        test_case.graph.steps = {cast_step("x", through, "t"), cast_step("t", to, "y")};
        cases.push_back(std::move(test_case));
      }
    }
  }
}

/// Gives the op's step, whose inputs are not yet in the case.
Step bare_step(const Op& op, std::string output) {
  Step step{.op = std::string(op.name), .outputs = {std::move(output)}};
  for (const InputSpec& input : op.inputs) step.inputs.emplace_back(input.name);
  return step;
}

void add_wrapping(std::vector<Case>& cases, const Op& op) {
  for (const DType dtype : {DType::Int8, DType::UInt8}) {
    Case test_case = rewriting_case(op, format_text("wraps-before-a-cast-{}", dtype_name(dtype)));
    test_case.graph.steps = {bare_step(op, "t"), cast_step("t", DType::Float32, "y")};
    const auto top = static_cast<int>(highest_value(dtype));
    for (const std::string& name : test_case.graph.steps[0].inputs) {
      const bool is_exponent = op.name == "pow" && !test_case.inputs.empty();
      test_case.inputs.push_back(is_exponent ? spread_input(name, test_case.id, dtype, 0, 6)
                                             : spread_input(name, test_case.id, dtype, -top, top));
    }
    cases.push_back(std::move(test_case));
  }
}

void add_scalars(std::vector<Case>& cases, const Op& op) {
  const std::pair<std::string_view, long double> kScalars[] = {
      {"0", 0}, {"1", 1}, {"2", 2}, {"minus-1", -1}, {"half", 0.5}};
  for (const size_t position : {0, 1}) {
    for (const auto& [word, value] : kScalars) {
      Case test_case =
          rewriting_case(op, format_text("{}-is-{}-float32", op.input_name(position), word));
      test_case.graph.steps = {bare_step(op, "y")};
      for (const std::string& name : test_case.graph.steps[0].inputs)
        test_case.inputs.push_back(spread_input(name, test_case.id, DType::Float32, -3, 3));
      test_case.inputs[position].tensor = TensorSource::of(Tensor::of(DType::Float32, {}, {value}));
      test_case.inputs[position].as = Passing::Constant;
      cases.push_back(std::move(test_case));
    }
  }
}

}  // namespace

std::vector<Case> rewriting_cases() {
  std::vector<Case> cases;
  add_cast_pairs(cases);
  for (const char* name : {"add", "sub", "mul", "pow", "square", "neg"})
    add_wrapping(cases, get_op(name));
  for (const Op& op : catalogue()) {
    if (op.family == "binary") add_scalars(cases, op);
  }
  return cases;
}

}  // namespace kernelgate
