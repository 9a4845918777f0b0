#include "judge/fit.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "judge/ball.h"
#include "judge/noise.h"

namespace kernelgate {
namespace {

/// The start of an output shows a pattern as well as all of it does.
constexpr int64_t kMostPieces = 16;

/// Sums of products of the values and the errors, each over its typical error.
struct Moments {
  long double values = 0;
  long double errors = 0;
  long double both = 0;
  int64_t count = 0;
  int64_t changes = 0;  ///< From one value to the next.
  long double previous = 0;

  void add(long double value, long double error, long double typical) {
    const long double weight = 1 / (typical * typical);
    values += value * value * weight;
    errors += error * error * weight;
    both += value * error * weight;
    ++count;
    changes += std::exchange(previous, value) != value ? 1 : 0;
  }

  /// The squares of the errors that the best scale leaves.
  long double get_residual() const { return errors - both * both / values; }

  /// What a scale leaves must be a small part of the error, or no more than honest rounding.
  std::optional<double> scale() const {
    // Any error of one value is a scale, so it takes a few.
    constexpr int64_t kFewestValues = 3;
    const long double left = get_residual();
    const bool explains = left <= 0.04L * errors || (left <= 2 * count && left <= errors / 4);
    if (changes < kFewestValues || !explains) return std::nullopt;
    return static_cast<double>(1 + both / values);
  }
};

/// In a matrix of rank one, the two diagonals of any square have the same product. Random errors
/// agree in its sign half the time.
bool is_separable(const std::vector<double>& errors, int64_t width) {
  constexpr int64_t kFewestSquares = 32;
  int64_t squares = 0;
  int64_t agreeing = 0;
  int64_t negative = 0;
  for (int64_t i = 0; i + width + 1 < std::ssize(errors); ++i) {
    const double one = errors[i] * errors[i + width + 1];
    const double other = errors[i + 1] * errors[i + width];
    if ((i + 1) % width == 0 || one == 0 || other == 0) continue;
    ++squares;
    agreeing += (one > 0) == (other > 0) ? 1 : 0;
    negative += one < 0 ? 1 : 0;
  }
  // Errors that all have one sign agree whatever their cause.
  return squares >= kFewestSquares && 10 * agreeing >= 9 * squares && 5 * negative >= squares;
}

struct SquaredError {
  double value;
  double error;
};

std::optional<double> measure_error_growth(std::vector<SquaredError> samples) {
  constexpr size_t kMinThirdSize = 16;
  constexpr double kMinValueGrowth = 8;
  const size_t third = samples.size() / 3;
  if (third < kMinThirdSize) return std::nullopt;
  std::ranges::sort(samples, {}, &SquaredError::value);
  const auto add_up = [](std::span<const SquaredError> part) {
    return std::ranges::fold_left(part, SquaredError{}, [](SquaredError a, SquaredError b) {
      return SquaredError{a.value + b.value, a.error + b.error};
    });
  };
  const SquaredError small = add_up(std::span(samples).first(third));
  const SquaredError large = add_up(std::span(samples).last(third));
  if (!(large.value > kMinValueGrowth * small.value) || small.error == 0) return std::nullopt;
  return large.error / small.error;
}

}  // namespace

std::optional<Fit> fit_errors(const Expectations& expectations, size_t output,
                              const Tensor& actual) {
  if (!is_float(actual.dtype())) return std::nullopt;
  Moments moments;
  std::vector<SquaredError> samples;
  std::vector<double> plain_errors;  // 0 where honest rounding may have made them.
  for (int64_t index = 0; index < kMostPieces && index * Expectations::kPiece < actual.size();
       ++index) {
    const reference::Estimate estimate = expectations.piece(index)[output][0];
    const Tensor slice = actual.flat_slice(index * Expectations::kPiece, estimate.type.size());
    const std::vector<long double> typical = typical_errors(estimate);
    for (int64_t i = 0; i < slice.size(); ++i) {
      const Ball ball = ball_at(estimate, i);
      const long double error = slice.part(i) - ball.value;
      const bool counts = !ball.unjudged() && ball.value != 0 && std::isfinite(error + typical[i]);
      if (counts) {
        moments.add(ball.value, error, typical[i]);
        samples.emplace_back(ball.value * ball.value, error * error);
      }
      plain_errors.push_back(counts && std::abs(error) > 2 * typical[i] ? static_cast<double>(error)
                                                                        : 0);
    }
  }
  // The scaling is rounded too, and so is its operand.
  constexpr int kMaxScaledResidual = 6;
  if (moments.values == 0 || moments.errors == 0) return std::nullopt;
  return Fit{.scale = moments.scale(),
             .is_only_scaled =
                 moments.scale() && moments.get_residual() <= kMaxScaledResidual * moments.count,
             .separable = actual.rank() > 1 && is_separable(plain_errors, actual.shape().back()),
             .error_growth = measure_error_growth(std::move(samples)),
             .bits = static_cast<double>(std::log2(moments.values / moments.errors) / 2),
             .honest_bits = std::min<double>(std::log2(moments.values / moments.count) / 2,
                                             float_format(actual.dtype()).precision)};
}

}  // namespace kernelgate
