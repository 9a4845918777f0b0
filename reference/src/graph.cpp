// A whole graph, for compute() and for evaluate().

#include <algorithm>

#include "kernelgate/reference/compute.h"
#include "kernelgate/reference/evaluate.h"
#include "kernelgate/spec/format.h"
#include "pass.h"
#include "spread/trials.h"

namespace kernelgate::reference {
namespace {

void check_gradient(const Gradient& gradient, const Pass& pass) {
  const TensorType& result = pass.value(gradient.of).type;
  const TensorType& upstream = pass.value(gradient.upstream).type;
  if (upstream != result) {
    throw OpError(
        upstream.dtype == result.dtype ? ErrorKind::InvalidShape : ErrorKind::InvalidDType,
        "upstream",
        format_text("the upstream gradient is {}, but \"{}\" is {}", format_type(upstream),
                    gradient.of, format_type(result)));
  }
  for (const auto& pair : gradient.wrt) {
    if (!is_float(pass.value(pair.first).type.dtype)) {
      throw OpError(ErrorKind::InvalidDType, "wrt",
                    format_text("\"{}\" is no float, so it has no gradient", pair.first));
    }
  }
}

void add_gradients(const Graph& graph, const Gradient& gradient, Pass& pass) {
  check_gradient(gradient, pass);
  require_gradient(graph, [&](const std::string& name) { return pass.value(name).type.dtype; });
  std::vector<std::string> wrt;
  wrt.reserve(gradient.wrt.size());
  for (const auto& pair : gradient.wrt) wrt.push_back(pair.first);
  std::vector<Estimate> dxs = pass.backward({{gradient.of, {pass.value(gradient.upstream)}}}, wrt);
  for (size_t k = 0; k < dxs.size(); ++k) pass.set(gradient.wrt[k].second, std::move(dxs[k]));
}

struct PassResults {
  std::vector<Estimate> values;
  bool flushed;
  bool overflowed;
};

PassResults run_pass(const Graph& graph, const NamedTensors& inputs,
                     std::span<const std::string> names, Context context, Leniency leniency = {},
                     const NamedTensors* observed = nullptr) {
  uint64_t made = 0;
  context.made = &made;
  Pass pass(graph.steps, context, leniency, observed);
  for (const auto& [name, tensor] : inputs) pass.set(name, exactly(tensor));
  const auto is_wanted = [&](const auto& pair) {
    return std::ranges::count(names, pair.second) > 0;
  };
  if (graph.gradient && std::ranges::any_of(graph.gradient->wrt, is_wanted)) {
    pass.forward_keeping_all();
    add_gradients(graph, *graph.gradient, pass);
  } else {
    pass.forward(names);
  }
  PassResults results{{}, pass.flushed(), pass.overflowed()};
  for (const std::string& name : names) results.values.push_back(concluded(pass.value(name)));
  return results;
}

}  // namespace

NamedTensors compute(const Graph& graph, const NamedTensors& inputs) {
  std::vector<std::string> names;
  for (const Step& step : graph.steps)
    names.insert(names.end(), step.outputs.begin(), step.outputs.end());
  if (graph.gradient) {
    for (const auto& pair : graph.gradient->wrt) names.push_back(pair.second);
  }
  const Context context{.computing = true};
  const std::vector<Estimate> results = run_pass(graph, inputs, names, context).values;
  NamedTensors values = inputs;
  for (size_t k = 0; k < names.size(); ++k) values.emplace(names[k], rounded(context, results[k]));
  return values;
}

std::vector<std::vector<Estimate>> evaluate(const Graph& graph, const NamedTensors& inputs,
                                            std::span<const std::string> outputs,
                                            const EvaluateOptions& options) {
  const bool spreads = options.spreads && !options.values_only;
  const Context strict{.budget = budget_beside(inputs, options.max_memory),
                       .values_only = options.values_only,
                       .spreads = spreads,
                       .tracing = spreads};
  std::vector<std::vector<Estimate>> alternatives(outputs.size());
  const auto add_pass = [&](const Leniency& leniency) {
    const auto keep = [&](std::vector<Estimate> results) {
      for (size_t k = 0; k < results.size(); ++k) alternatives[k].push_back(std::move(results[k]));
    };
    try {
      PassResults unfused = run_pass(graph, inputs, outputs, strict, leniency, options.observed);
      if (unfused.overflowed) {
        Context fused = strict;
        fused.fused = true;
        keep(run_pass(graph, inputs, outputs, fused, leniency, options.observed).values);
      }
      keep(std::move(unfused.values));
      return unfused.flushed;
    } catch (const OpError&) {
      // A flushed input can change a shape, so that a later step no longer fits.
      if (leniency.allowances == nullptr) throw;
      return true;
    }
  };

  add_pass({});
  const Leniency all{&options.allowances, true, true};
  const bool lenient = std::any_of(graph.steps.begin(), graph.steps.end(),
                                   [&](const Step& step) { return all.touches(op_of(step)); });
  if (lenient && add_pass(all)) {
    // Hardware flushes operands and results by separate switches.
    add_pass({&options.allowances, true, false});
    add_pass({&options.allowances, false, true});
  }
  return alternatives;
}

}  // namespace kernelgate::reference
