// The rule by which one number is right or wrong.
#pragma once

#include <cmath>
#include <functional>
#include <span>

#include "kernelgate/reference/evaluate.h"

namespace kernelgate {

/// One part of an Estimate.
struct Ball {
  long double value = 0;
  long double radius = 0;
  bool zero_sign_free = false;
  long double spread = 0;  ///< Of use only where the estimate has one.

  bool unjudged() const { return std::isinf(radius); }
};

Ball ball_at(const reference::Estimate& estimate, int64_t part);

bool has_spread(const reference::Estimate& estimate);

/// Gives `estimate` balls of its own, each `change(part, ball)`.
void change_balls(reference::Estimate& estimate, const std::function<Ball(int64_t, Ball)>& change);

/// The same estimate, where exact bits have become balls of radius 0.
reference::Estimate as_balls(reference::Estimate estimate);

bool admits(const Ball& ball, long double actual, DType dtype);

/// Whether any alternative admits this part.
bool admits(std::span<const reference::Estimate> alternatives, int64_t part, long double actual);

/// |actual − value|: 0 for two NaNs or equal infinities, infinite if only one side is finite.
long double distance(const Ball& ball, long double actual);

/// The value of `dtype` that is nearest to the ball's.
long double nearest(const Ball& ball, DType dtype);

/// `count` elements from the flat index `first`, as a vector that shares them.
reference::Estimate flat_slice(const reference::Estimate& estimate, int64_t first, int64_t count);

}  // namespace kernelgate
