#include "bounds/context.h"

#include <algorithm>

#include "composite.h"
#include "kernelgate/reference/compute.h"
#include "kernelgate/spec/format.h"
#include "ops/record.h"
#include "spread/trials.h"

namespace kernelgate::reference {
namespace {

/// A trial gives the dtype in which it is held, whatever the attributes name.
Json trial_attributes(const Op& op, Json attrs) {
  for (const AttributeSpec& attribute : op.attributes) {
    if (attribute.kind != AttributeKind::DType) continue;
    const DType dtype = parse_dtype(attrs.at(attribute.name).string());
    attrs.set(attribute.name, dtype_name(trial_dtype(dtype)));
  }
  return attrs;
}

/// Trials hold a float8 in float32, which an op of float8 alone refuses, though its kernel does
/// not.
std::vector<Estimate> run_trial(const Context& context, const Site& site,
                                std::span<const Estimate> operands) {
  const Json attrs = trial_attributes(site.op, site.attrs);
  if (!(site.op.dtypes & kUsualDTypes).empty()) return context.apply_all(site.op, operands, attrs);
  const TensorType output{trial_dtype(site.output().dtype), site.output().shape};
  const Allocate allocate = [&](const TensorType& type) { return context.tensor(type); };
  return exactly(
      record_of(site.op).kernel.run({rounded(context, operands), attrs, {&output, 1}, allocate}));
}

/// Integer arithmetic is exact, whatever the op's rule says of floats.
bool is_integer_arithmetic(const Site& site) {
  return site.op.accuracy.rule != Rule::Exact && !is_inexact(site.output().dtype) &&
         !is_inexact(site.inputs[site.op.data_input()].type.dtype);
}

std::vector<Estimate> apply_bound(const Bound& bound, const Site& site) {
  const Op& op = site.op;
  const auto rule = [&](const Context& context, std::span<const Estimate> operands) {
    if (context.computing) return run_trial(context, site, operands);
    const Site inner{context, op, operands, site.attrs, site.outputs, site.observed};
    return is_integer_arithmetic(inner) ? integer_rule(inner, bound.rule) : bound.rule(inner);
  };
  if (bound.keeps_estimate || all_exact(site.inputs))
    return rule(site.context.inside_rule(), site.inputs);
  const bool tight = op.elementwise || op.accuracy.rule == Rule::Exact;
  return traced(site.context, site.inputs, tight ? Carrying::Tightly : Carrying::Loosely,
                std::cref(rule));
}

}  // namespace

std::shared_ptr<MemoryBudget> budget_beside(const NamedTensors& inputs, uint64_t limit) {
  if (limit == std::numeric_limits<uint64_t>::max()) return nullptr;
  auto budget = std::make_shared<MemoryBudget>();
  budget->limit = limit;
  for (const auto& input : inputs) budget->used += input.second.byte_size();
  return budget;
}

std::shared_ptr<std::byte> Context::storage(size_t bytes) const {
  if (!budget) return allocate_storage(bytes);
  if (const uint64_t needed = budget->used + bytes; needed > budget->limit) {
    throw InputError(format_text("judging needs at least {} bytes, and --max-memory allows {}",
                                 needed, budget->limit));
  }
  std::shared_ptr<std::byte> block = allocate_storage(bytes);
  std::byte* const start = block.get();
  budget->used += bytes;
  return {start, [block = std::move(block), owner = budget, bytes](std::byte*) mutable {
            block.reset();
            owner->used -= bytes;
          }};
}

std::vector<Tensor> Context::run_all(std::string_view op, std::span<const Tensor> inputs,
                                     const Json& attrs) const {
  return compute(op, inputs, attrs, [this](const TensorType& type) { return tensor(type); });
}

Tensor Context::run(std::string_view op, std::initializer_list<Tensor> inputs,
                    Json::Object attrs) const {
  return std::move(run_all(op, inputs, std::move(attrs)).front());
}

std::vector<Estimate> Context::apply_all(const Op& op, std::span<const Estimate> inputs,
                                         const Json& attrs, const Tensor* observed) const {
  if (computing) {
    const auto allocate = [this](const TensorType& type) { return tensor(type); };
    return exactly(compute(op, rounded(*this, inputs), attrs, allocate));
  }
  const Json resolved = resolved_attributes(op, attrs, inputs);
  const std::vector<TensorType> outputs = infer(op, types_of(inputs), resolved);
  const Site site{*this, op, inputs, resolved, outputs, observed};
  const Bound& bound = record_of(op).bound;
  std::vector<Estimate> results = bound.rule ? apply_bound(bound, site) : evaluate_body(site);
  const bool zero_sign_free =
      op.accuracy.zero_sign_free || std::any_of(inputs.begin(), inputs.end(), [](const auto& x) {
        return x.zero_sign_free && is_inexact(x.type.dtype);
      });
  if (bound.amend != nullptr) bound.amend(site, results);
  for (Estimate& result : results) {
    result.zero_sign_free |= zero_sign_free;
    // Libraries saturate a float8, or give NaN or an infinity.
    const DType dtype = result.type.dtype;
    if (kFloat8s.contains(dtype) && !is_exact(result))
      result = unjudged_where(*this, result, past_range(*this, result, dtype));
  }
  return results;
}

Estimate Context::apply(std::string_view op, std::initializer_list<Estimate> inputs,
                        Json::Object attrs) const {
  return std::move(apply_all(get_op(op), inputs, std::move(attrs)).front());
}

Json resolved_attributes(const Op& op, const Json& attrs, std::span<const Estimate> inputs) {
  // With an input missing any dtype will do, since infer() refuses the call.
  const size_t data = op.data_input();
  return resolve_attributes(op, attrs, data < inputs.size() ? inputs[data].type.dtype : DType{});
}

}  // namespace kernelgate::reference
