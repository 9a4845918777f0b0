#include "explore/draw.h"

#include <algorithm>

#include "explore/draft.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/plan.h"
#include "kernelgate/spec/random.h"

namespace kernelgate {
namespace {

/// A case as far as it is drawn.
struct Chain {
  Case test_case;
  Tensor result;                    ///< The last step's first output.
  std::vector<std::string> leaves;  ///< The inputs that a gradient can be asked for.
  bool differentiable = true;
};

/// The chain with one more step, which takes its result if it has one. Nothing if that is invalid.
std::optional<Chain> extended(Chain chain, const Op& op, DType dtype, uint64_t seed) {
  std::vector<Step>& steps = chain.test_case.graph.steps;
  const bool first = steps.empty();
  Drawing drawing(seed, dtype, first ? std::nullopt : std::optional(chain.result.shape()));
  op.draw(drawing);
  if (!first && drawing.inputs[op.data_input()].type() != chain.result.type()) return std::nullopt;

  const std::string suffix = first ? "" : format_text("_{}", steps.size() + 1);
  Step step{.op = std::string(op.name), .attrs = drawing.attrs};
  for (size_t position = 0; position < drawing.inputs.size(); ++position) {
    if (!first && position == op.data_input()) {
      step.inputs.push_back(steps.back().outputs[0]);
      continue;
    }
    const Tensor& tensor = drawing.inputs[position];
    const std::string& name = step.inputs.emplace_back(format_text(
        "{}{}{}", op.input_name(position), op.variadic ? std::to_string(position) : "", suffix));
    chain.test_case.inputs.push_back({.name = name, .tensor = TensorSource::of(tensor)});
    if (kFloats.contains(tensor.dtype())) chain.leaves.push_back(name);
  }
  for (int output = 0; output < op.output_count; ++output) {
    step.outputs.push_back(format_text("y{}{}", output == 0 ? "" : std::to_string(output), suffix));
  }
  steps.push_back(step);

  if (!is_judgeable(analyze(chain.test_case))) return std::nullopt;
  const std::optional<NamedTensors> values = forward_values(chain.test_case);
  if (!values) return std::nullopt;
  chain.result = values->at(step.outputs[0]);
  chain.differentiable &=
      op.differentiable && kFloats.contains(dtype) && kFloats.contains(chain.result.dtype());
  return chain;
}

Chain first_step(const Domain::Entry& entry, Drawing& choices) {
  constexpr int kMostTries = 100;
  for (int tries = 0; tries < kMostTries; ++tries) {
    const DType dtype = choices.pick(entry.dtypes);
    if (auto chain = extended({}, *entry.op, dtype, choices.bits())) return *chain;
  }
  throw InputError(format_text("no valid call of {} could be drawn", entry.op->name));
}

void add_gradient(Chain& chain, Drawing& choices) {
  Case& test_case = chain.test_case;
  const Tensor upstream = choices.values(chain.result.dtype(), chain.result.shape());
  test_case.inputs.push_back({.name = "dy", .tensor = TensorSource::of(upstream)});
  Gradient gradient{test_case.graph.steps.back().outputs[0], "dy", {}};
  for (const std::string& leaf : chain.leaves) gradient.wrt.emplace_back(leaf, "d" + leaf);
  test_case.graph.gradient = gradient;
}

/// One call, drawn over the op's factors as the shipped cases are: so with patterns of values, rows
/// of special ones, views and long axes. Nothing if the domain lacks what it needs.
std::optional<Case> case_by_factors(const Domain& domain, const Domain::Entry& entry,
                                    Drawing& choices) {
  const DType dtype = choices.pick(entry.dtypes);
  const std::optional<Plan> plan = draw_plan(*entry.op, dtype, choices.bits());
  if (!plan || (plan->traits.gradient && !domain.gradients) ||
      (plan->traits.view == View::Strided && !domain.strided)) {
    return std::nullopt;
  }
  const auto makes_view = [&](const Domain::Entry& each) {
    const DType viewed = plan->inputs[plan->traits.viewed].dtype;
    return each.op->name == plan->view_step.op &&
           std::count(each.dtypes.begin(), each.dtypes.end(), viewed) > 0;
  };
  if (!plan->view_step.op.empty() && std::none_of(domain.ops.begin(), domain.ops.end(), makes_view))
    return std::nullopt;
  Case test_case = planned_case(*plan);
  test_case.tags.clear();
  for (Input& input : test_case.inputs) input.tensor = TensorSource::of(materialize(*input.tensor));
  return test_case;
}

Case chained_case(const Domain& domain, const Domain::Entry& entry, Drawing& choices) {
  Chain chain = first_step(entry, choices);
  for (int64_t more = choices.chance(0.3) ? choices.between(1, 3) : 0; more > 0; --more) {
    const Domain::Entry next = choices.pick(domain.ops);
    const DType dtype = chain.result.dtype();
    if (std::count(next.dtypes.begin(), next.dtypes.end(), dtype) == 0) continue;
    chain = extended(chain, *next.op, dtype, choices.bits()).value_or(chain);
  }
  for (Input& input : chain.test_case.inputs) {
    if (choices.chance(0.12) && domain.strided) input.as = Passing::Strided;
    if (choices.chance(0.04)) input.as = Passing::Constant;
  }
  if (choices.chance(0.35) && domain.gradients && chain.differentiable)
    add_gradient(chain, choices);
  return std::move(chain.test_case);
}

}  // namespace

Domain domain_for(const Hello& hello, const std::vector<std::string>& ops,
                  const std::vector<std::string>& dtypes) {
  for (const std::string& name : ops) get_op(name);
  DTypeSet wanted = dtypes.empty() ? kAllDTypes : DTypeSet{};
  for (const std::string& name : dtypes) wanted.insert(parse_dtype(name));

  Domain domain{{}, hello.features.contains("gradient"), hello.features.contains("strided")};
  for (const Op& op : catalogue()) {
    const auto declared = hello.ops.find(op.name);
    if (declared == hello.ops.end() ||
        (!ops.empty() && std::count(ops.begin(), ops.end(), op.name) == 0))
      continue;
    std::vector<DType> usable = op.dtypes.list();
    std::erase_if(usable, [&](DType dtype) {
      const bool must_be_declared = op.data_input() == 0 || kNewerDTypes.contains(dtype);
      return !wanted.contains(dtype) || (must_be_declared && !declared->second.contains(dtype));
    });
    if (!usable.empty()) domain.ops.push_back({&op, usable});
  }
  if (domain.ops.empty()) {
    throw InputError(format_text("{} declares none of the selected ops and dtypes", hello.name));
  }
  return domain;
}

Case draw_case(const Domain& domain, uint64_t seed, int64_t index) {
  Drawing choices(random_bits(seed, index), DType::Float32);
  const Domain::Entry& entry = domain.ops[index % domain.ops.size()];
  std::optional<Case> test_case;
  if (choices.chance(0.4)) test_case = case_by_factors(domain, entry, choices);
  if (!test_case) test_case = chained_case(domain, entry, choices);
  test_case->id = format_text("{}/seed-{}-draw-{}", entry.op->name, seed, index + 1);
  test_case->source = format_text("kernelgate explore --seed {}", seed);
  return std::move(*test_case);
}

}  // namespace kernelgate
