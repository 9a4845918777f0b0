#include "pass.h"

#include <algorithm>
#include <optional>

#include "bounds/tolerance.h"
#include "composite.h"
#include "kernelgate/spec/format.h"
#include "ops/record.h"

namespace kernelgate::reference {
namespace {

/// Only a composite has a gradient through an output after its first.
std::vector<Estimate> gradients_of(const Context& context, const Step& step,
                                   std::span<const Estimate> inputs,
                                   std::span<const Estimate> outputs,
                                   std::span<const std::optional<Estimate>> dys,
                                   std::span<const size_t> wanted) {
  const Json attrs = resolved_attributes(op_of(step), step.attrs, inputs);
  const auto& rule = record_of(op_of(step)).gradient.rule;
  if (!rule) return body_gradients(context, op_of(step), inputs, attrs, dys, wanted);
  const std::optional<Estimate>& dy = dys.front();
  std::vector<Estimate> dxs;
  for (const size_t k : wanted) {
    const bool has_terms = dy && dy->type.size() > 0 && inputs[k].type.size() > 0;
    dxs.push_back(has_terms ? rule({context, inputs, outputs, attrs, *dy, k})
                            : filled(context, inputs[k].type, 0));
  }
  return dxs;
}

}  // namespace

const Estimate& Pass::value(std::string_view name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) throw InputError(format_text("the graph has no value \"{}\"", name));
  return found->second;
}

void Pass::forward(std::span<const std::string> wanted) {
  std::map<std::string_view, const Step*> last_reader;
  for (const Step& step : steps_) {
    for (const std::string& name : step.inputs) last_reader[name] = &step;
  }
  for (const std::string& name : wanted) last_reader[name] = nullptr;
  for (const Step& step : steps_) {
    run_forward(step, &step != &steps_.back());
    for (const std::string& name : step.inputs) {
      if (last_reader[name] == &step) values_.erase(name);
    }
  }
}

void Pass::forward_keeping_all() {
  for (const Step& step : steps_) run_forward(step, true);
}

std::vector<Estimate> Pass::backward(Shares shares, std::span<const std::string> wrt) {
  const std::set<std::string_view> varies = varying(wrt);
  for (size_t k = steps_.size(); k-- > 0;) run_backward(steps_[k], varies, shares);
  std::vector<Estimate> gradients;
  for (const std::string& input : wrt) {
    const std::vector<Estimate>& arrived = shares[input];
    gradients.push_back(arrived.empty() ? filled(context_, value(input).type, 0)
                                        : summed(context_, arrived));
    gradients.back().zero_sign_free = true;
  }
  return gradients;
}

void Pass::run_forward(const Step& step, bool carried) {
  const Op& op = op_of(step);
  const Context context = leniency_.context_for(step.op, context_);
  const std::vector<Estimate> inputs = operands(context, step);
  const Widening widening(leniency_.allowances, op, inputs, carried);
  std::vector<Estimate> outputs = context.apply_all(op, inputs, step.attrs, observed(step));
  if (outputs.size() != step.outputs.size()) {
    throw InputError(
        format_text("{} has {} outputs, not {}", step.op, outputs.size(), step.outputs.size()));
  }
  for (size_t k = 0; k < outputs.size(); ++k) {
    set(step.outputs[k],
        leniency_.leaving(context, op, widening.result(context, std::move(outputs[k]))));
  }
}

void Pass::run_backward(const Step& step, const std::set<std::string_view>& varies,
                        Shares& shares) {
  const Context context = leniency_.context_for(step.op, context_);
  std::vector<Estimate> outputs;
  std::vector<std::optional<Estimate>> dys;
  std::optional<Estimate> any_dy;
  for (const std::string& name : step.outputs) {
    outputs.push_back(value(name));
    dys.emplace_back();
    const auto arrived = shares.extract(name);
    if (arrived.empty() || !varies.contains(name)) continue;
    any_dy = dys.back() = entering(context, step, summed(context, arrived.mapped()));
  }
  if (!any_dy) return;

  const std::vector<Estimate> inputs = operands(context, step);
  std::vector<size_t> wanted;
  for (size_t k = 0; k < inputs.size(); ++k) {
    if (varies.contains(step.inputs[k])) wanted.push_back(k);
  }
  const Widening widening(leniency_.allowances, op_of(step), inputs, &step != &steps_.front());
  std::vector<Estimate> dxs = gradients_of(context, step, inputs, outputs, dys, wanted);
  for (size_t k = 0; k < wanted.size(); ++k) {
    Estimate dx = widening.gradient(context, std::move(dxs[k]), *any_dy);
    // Formulas that are equal but for the sign of a zero are all in use.
    dx.zero_sign_free = true;
    shares[step.inputs[wanted[k]]].push_back(
        leniency_.leaving(context, op_of(step), std::move(dx)));
  }
}

std::vector<Estimate> Pass::operands(const Context& context, const Step& step) {
  std::vector<Estimate> inputs;
  inputs.reserve(step.inputs.size());
  for (const std::string& name : step.inputs)
    inputs.push_back(entering(context, step, value(name)));
  return inputs;
}

Estimate Pass::entering(const Context& context, const Step& step, const Estimate& x) {
  overflowed_ = overflowed_ || (!context.computing && !context.fused && may_overflow(x));
  return leniency_.entering(context, step.op, x);
}

const Tensor* Pass::observed(const Step& step) const {
  if (observed_ == nullptr || step.outputs.empty()) return nullptr;
  const auto found = observed_->find(step.outputs.back());
  return found == observed_->end() ? nullptr : &found->second;
}

/// The floats that vary with an input in `wrt`.
std::set<std::string_view> Pass::varying(std::span<const std::string> wrt) const {
  std::set<std::string_view> names(wrt.begin(), wrt.end());
  const auto varies = [&](const std::string& name) { return names.contains(name); };
  for (const Step& step : steps_) {
    if (!op_of(step).differentiable || std::ranges::none_of(step.inputs, varies)) continue;
    for (const std::string& name : step.outputs) {
      if (is_float(value(name).type.dtype)) names.insert(name);
    }
  }
  return names;
}

}  // namespace kernelgate::reference
