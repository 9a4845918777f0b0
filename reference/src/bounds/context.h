// What every bound and gradient rule runs under, and how it calls other ops.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "bounds/ball.h"
#include "kernelgate/reference/evaluate.h"
#include "kernelgate/spec/op.h"

namespace kernelgate::reference {

struct MemoryBudget {
  uint64_t limit = 0;
  std::atomic<uint64_t> used = 0;
};

/// A budget of `limit` bytes, less those of `inputs`. Null where there is no limit.
std::shared_ptr<MemoryBudget> budget_beside(const NamedTensors& inputs, uint64_t limit);

/// The approximations that the user allows in one step.
struct Approximations {
  bool tf32 = false;
  bool narrow_partial_sums = false;
  bool fast_convolution = false;
  bool shader_maths = false;
  bool fp8_accumulate = false;
  bool quantized_activations = false;
};

struct Context {
  Approximations approximations;
  std::shared_ptr<MemoryBudget> budget;  ///< Null: no limit.
  bool computing = false;                ///< Ops round as compute() does, and give no radii.
  bool values_only = false;
  bool flushing = false;     ///< Intermediate results may flush to zero.
  bool narrow = false;       ///< 16-bit floats may be summed in their own dtype.
  int64_t sum_parts = 1;     ///< A matmul is one of this many that a back end may sum as one.
  bool fused = false;        ///< Intermediate results do not overflow.
  bool spreads = false;      ///< Rules give the spread of their own rounding.
  bool tracing = false;      ///< Trial runs carry the errors of inputs. Never inside a rule.
  uint64_t* made = nullptr;  ///< Counts the pass's estimates, to give each a seed of its own.

  Context inside_rule() const {
    Context context = *this;
    context.tracing = false;
    return context;
  }

  /// Uninitialised, and counted against the budget for as long as it lives.
  std::shared_ptr<std::byte> storage(size_t bytes) const;
  Tensor tensor(const TensorType& type) const { return {type, storage(type.byte_size())}; }
  template <typename T>
  std::shared_ptr<T[]> array(int64_t count) const {
    const std::shared_ptr<std::byte> bytes = storage(static_cast<size_t>(count) * sizeof(T));
    return {bytes, reinterpret_cast<T*>(bytes.get())};
  }

  template <typename Real>
  Format<Real> format(DType dtype) const {
    const Format<Real> plain(dtype, flushing, fused);
    return approximations.shader_maths ? plain.in_shader() : plain;
  }
  template <typename Real>
  Format<Real> accumulator(DType dtype) const {
    return format<Real>(element_size(dtype) == 2 && !narrow ? DType::Float32 : dtype);
  }

  /// An op's compute kernel.
  std::vector<Tensor> run_all(std::string_view op, std::span<const Tensor> inputs,
                              const Json& attrs) const;
  Tensor run(std::string_view op, std::initializer_list<Tensor> inputs,
             Json::Object attrs = {}) const;

  /// An op's bound, or its kernel while `computing`. `observed` is the back end's last output.
  std::vector<Estimate> apply_all(const Op& op, std::span<const Estimate> inputs, const Json& attrs,
                                  const Tensor* observed = nullptr) const;
  Estimate apply(std::string_view op, std::initializer_list<Estimate> inputs,
                 Json::Object attrs = {}) const;
};

}  // namespace kernelgate::reference
