#include "bounds/scattered_elements.h"
#include "ops/written_in_ops.h"

namespace kernelgate::reference {
namespace {

Estimate gather_nd_gradient(const Backward& step) {
  return step.apply("scatter_nd", {step.inputs[1], step.dy},
                    {{"shape", Json::array_of(step.shape())}});
}

Estimate scatter_nd_gradient(const Backward& step) {
  return step.apply("gather_nd", {step.dy, step.inputs[0]});
}

}  // namespace

std::vector<OpRecord> indexing_records() {
  return {
      {"where", kernels::where, exact_rule, kNoGradient},
      {"gather", kernels::gather, bounds::gather, gradients::gather},
      {"gather_nd", kernels::gather_nd, bounds::gather_nd, gather_nd_gradient},
      {"scatter_nd", kernels::scatter_nd, bounds::scatter_nd, scatter_nd_gradient},
      {"scatter_elements",
       values_alone<scattered_elements>,
       {with_errors<scattered_elements>, needing_lone_updates},
       scattered_elements_gradient},
      {"one_hot", kernels::one_hot, bounds::one_hot, kNoGradient},
      {"unsorted_segment_sum", kernels::unsorted_segment_sum, bounds::segment_sum,
       gradients::segment_sum},
  };
}

}  // namespace kernelgate::reference
