// What a bound is, and those that the records in ops/ name. docs/accuracy.md derives each.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "bounds/estimate.h"
#include "kernel.h"

namespace kernelgate::reference {

/// A call that the catalogue has accepted.
struct Site {
  const Context& context;
  const Op& op;
  std::span<const Estimate> inputs;
  const Json& attrs;                    ///< Resolved.
  std::span<const TensorType> outputs;  ///< From the shape rule.
  const Tensor* observed;               ///< The back end's last output, or null.

  const TensorType& output() const { return outputs.front(); }
};

using BoundRule = std::function<std::vector<Estimate>(const Site&)>;

/// Corrects what follows from a body or a rule, in every dtype, as by leaving unjudged what the op
/// does not specify.
using Amend = void (*)(const Site&, std::vector<Estimate>& results);

struct Bound {
  Bound(std::vector<Estimate> (*rule)(const Site&)) : rule(rule) {}
  Bound(Estimate (*only_output)(const Site&), bool keeps_estimate = false)
      : rule([only_output](const Site& site) { return std::vector{only_output(site)}; }),
        keeps_estimate(keeps_estimate) {}
  Bound(Estimate (*only_output)(const Site&), Amend correction) : Bound(only_output) {
    amend = correction;
  }
  Bound(FromBody /*tag*/, Amend amend = nullptr) : amend(amend) {}

  BoundRule rule;
  Amend amend = nullptr;
  bool keeps_estimate = false;  ///< The result is its input's estimate, spread and trials too.
};

namespace bounds {

using Function = Estimate(const Site&);

Function monotonic, equality, sign, cast, arg_extremum, reduce_truth, one_hot, max_pool;
Function moved, same_elements, select, gather, gather_nd;
Function reduce_sum, reduce_mean, reduce_prod, cumsum, segment_sum, scatter_nd, avg_pool;
Function softmax, log_softmax, layer_norm, matmul, conv2d, quantize, dequantize;
Function dequantize_blocks, quantized_matmul, scaled_matmul;
std::vector<Estimate> top_k(const Site& site);

}  // namespace bounds

Json resolved_attributes(const Op& op, const Json& attrs, std::span<const Estimate> inputs);

/// bool: the elements that are NaN, or may be.
Tensor nan_mask(const Context& context, const Estimate& x);

/// The kernel's own bits. What depends on an input that is not exact is unjudged.
std::vector<Estimate> exact_rule(const Site& site);

/// `output`, unjudged wherever it depends on a doubtful element of an input that carries no radius.
Estimate needing_exact(const Site& site, const Estimate& input, Estimate output);

/// `output`, unjudged at the slices that doubtful `indices` address. They stand after the first
/// `leading` axes of the output, less their last axis if that holds `coordinates`.
Estimate needing_exact_indices(const Site& site, const Estimate& indices, int leading,
                               bool coordinates, Estimate output);

/// Integer arithmetic, which is exact but for the doubts in its inputs. `on_floats` is the op's
/// rule.
std::vector<Estimate> integer_rule(const Site& site, const BoundRule& on_floats);

}  // namespace kernelgate::reference
