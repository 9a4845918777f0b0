// Making, reading and reshaping estimates.
#pragma once

#include <array>
#include <span>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "bounds/context.h"
#include "parallel.h"

namespace kernelgate::reference {

/// How many parts are widened at a time.
inline constexpr int64_t kBlockParts = 256;

/// Calls `visitor(Real{})` with the type in which balls of `dtype` are held.
template <typename Visitor>
decltype(auto) visit_real(DType dtype, Visitor&& visitor) {
  if (needs_long_double(dtype)) return visitor(0.0L);
  return visitor(0.0);
}

/// Calls `body(first, count)` for each block of `size` parts, on all threads.
template <typename Body>
void for_each_block(int64_t size, const Body& body) {
  const auto blocks = [&](int64_t first, int64_t last) {
    for (; first < last; first += kBlockParts) {
      throw_if_interrupted();
      body(first, std::min(kBlockParts, last - first));
    }
  };
  parallel_for(size, 32, blocks, kBlockParts);
}

inline int64_t part_count(const TensorType& type) {
  return type.size() * parts_per_element(type.dtype);
}

Estimate exactly(Tensor tensor);
std::vector<Estimate> exactly(std::vector<Tensor> tensors);
inline bool is_exact(const Estimate& x) { return std::holds_alternative<Tensor>(x.content); }
bool has_spread(const Estimate& x);
bool all_exact(std::span<const Estimate> estimates);
std::vector<TensorType> types_of(std::span<const Estimate> estimates);

/// Uninitialised balls.
Estimate make_balls(const Context& context, const TensorType& type, std::string reason);
/// The same, with a spread too if the context asks for one.
Estimate make_spread_balls(const Context& context, const TensorType& type, std::string reason);
/// Balls with the same meaning, which share no value or radius with `x`.
Estimate copy_as_balls(const Context& context, const Estimate& x);

/// Each value rounded to the dtype, after a move of `radii` times its radius. A move up turns an
/// unjudged value into NaN, since it may be one.
Tensor rounded(const Context& context, const Estimate& x, int radii = 0);
std::vector<Tensor> rounded(const Context& context, std::span<const Estimate> xs, int radii = 0);

/// As rounded(), but to float64, and so with no rounding but that of a float64's own estimate.
Tensor as_float64(const Context& context, const Estimate& x, int radii = 0);
/// Whether any element is past the range of its dtype, or may be.
bool may_overflow(const Estimate& x);

Estimate reshaped(Estimate x, Shape shape);
Estimate broadcast(const Context& context, const Estimate& x, const Shape& shape);
/// `parts`, joined along their first axis.
Estimate stacked(const Context& context, std::span<const Estimate> parts);
Estimate filled(const Context& context, const TensorType& type, int value);
/// int64 `first`, `first + 1`, and so on.
Tensor iota(const Context& context, const Shape& shape, int64_t first = 0);
/// An int32 or int64 tensor as int64.
Tensor wide_indices(const Context& context, const Estimate& indices);

/// bool: the elements with more than one right value. With `values_only`, the unjudged ones.
Tensor doubtful(const Context& context, const Estimate& x);
/// bool: the floats that are infinite or NaN, or may be.
Tensor non_finite(const Context& context, const Estimate& x);
/// bool: the elements that may round to more than the greatest number of the float `dtype`.
Tensor past_range(const Context& context, const Estimate& x, DType dtype);
bool any_set(const Tensor& mask);
/// `x`, unjudged where `mask` (bool, broadcast to it) is set.
Estimate unjudged_where(const Context& context, Estimate x, const Tensor& mask);
Estimate unjudged(const Context& context, Estimate x);

/// Parts as the next op receives them: infinite if sure to overflow, unjudged if they may.
template <typename Real>
void load(const Estimate& x, int64_t first, int64_t count, Ball<Real>* parts);
/// The values of the parts `first + row·stride`, for each of `rows`.
void load_column(const Estimate& x, int64_t first, int64_t stride, std::span<const int64_t> rows,
                 double* values);
template <typename Real>
void store(Estimate& x, int64_t first, int64_t count, const Ball<Real>* parts);

/// Loads a block at a time, so it suits loops that mostly move forward. One for each thread.
template <typename Real>
class Reader {
 public:
  explicit Reader(const Estimate& x) : x_(x), parts_(part_count(x.type)) {}

  Ball<Real> operator[](int64_t part) {
    const int64_t offset = part & (kBlockParts - 1);
    if (part - offset != first_) {
      first_ = part - offset;
      load(x_, first_, std::min(kBlockParts, parts_ - first_), block_.data());
    }
    return block_[offset];
  }

 private:
  const Estimate& x_;
  int64_t parts_;
  int64_t first_ = -1;
  std::array<Ball<Real>, kBlockParts> block_;
};

/// Sets the parts of balls held in `Real`.
template <typename Real>
class BallWriter {
 public:
  explicit BallWriter(Estimate& x)
      : value_(std::get<Balls<Real>>(x.content).value.get()),
        radius_(std::get<Balls<Real>>(x.content).radius.get()),
        spread_(std::get<Balls<Real>>(x.content).spread.get()) {}

  void set(int64_t part, Ball<Real> ball) const {
    value_[part] = ball.value;
    radius_[part] = ball.judged() ? ball.radius : kInfinity<Real>;
  }
  bool has_spread() const { return spread_ != nullptr; }
  void set(int64_t part, Ball<Real> ball, Real spread) const {
    set(part, ball);
    if (has_spread()) spread_[part] = std::isnan(spread) ? kInfinity<Real> : spread;
  }
  /// Unlike a Reader's, this ball is as it was set.
  Ball<Real> get(int64_t part) const { return {value_[part], radius_[part]}; }

 private:
  Real* value_;
  Real* radius_;
  Real* spread_;
};

}  // namespace kernelgate::reference
