// The judge's path: for each element, the unrounded result and how far a right one may lie from it.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "kernelgate/spec/allowance.h"
#include "kernelgate/spec/graph.h"
#include "kernelgate/spec/tensor.h"

namespace kernelgate::reference {

/// One value and one radius for each part (see Tensor::part).
///  - An infinite radius leaves the part unjudged.
///  - Otherwise a NaN or infinite value admits itself alone.
///  - A finite value admits the numbers within the radius, which includes the output's rounding,
///    and the infinity of its sign if |value| + radius reaches the dtype's overflow threshold.
///  - With radius 0 a zero's sign counts, unless Estimate::zero_sign_free.
/// The radius is the most that rounding can cost, and the spread what it does cost: see spread.h.
template <typename Real>
struct Balls {
  std::shared_ptr<Real[]> value;
  std::shared_ptr<Real[]> radius;
  std::shared_ptr<Real[]> spread;  ///< Null where the radius is tight, as under the ULP rule.
};

/// What is known of a tensor's honest errors as a whole.
struct Noise {
  /// The spread was measured on trial runs of earlier steps, and so is itself uncertain.
  bool sampled = false;
  /// How many independent errors the tensor's are like. One rounded factor of all elements is 1.
  double sources = std::numeric_limits<double>::infinity();
  /// Every element is what is left of terms that cancel to within their own rounding.
  bool cancels = false;
  /// Errors had outgrown the values of an earlier step, so a small value now is no true zero.
  bool swamped = false;
  /// The spread would have admitted all elements being smaller by this much of themselves.
  double shrinkage = 0;

  // For the next step of the graph.
  double offset_share = 0;  ///< Of the spread, how much may move all elements the same way.
  uint64_t seed = 0;
  std::shared_ptr<const std::vector<Tensor>> trials;
};

/// Which results that are past their dtype's range reach the next step as infinities.
enum class Overflow { BothSigns, Positive, Neither };

/// The right answers for one tensor.
struct Estimate {
  TensorType type;
  /// A Tensor where those very bits are required (but any NaN matches any NaN).
  /// Balls are long double for float64 and 64-bit integers, and double for the other dtypes.
  std::variant<Tensor, Balls<double>, Balls<long double>> content;
  bool zero_sign_free = false;
  /// Why the radius is what it is, for a failure's message: "4 ULP", "the inputs sum exactly".
  std::string reason;
  Noise noise;
  Overflow overflow = Overflow::BothSigns;
};

struct EvaluateOptions {
  Allowances allowances;
  /// What the back end gave. Where an op has several right answers (indices among ties), an
  /// observed one that is valid becomes the estimate.
  const NamedTensors* observed = nullptr;
  /// The case has its own tolerance, so only values matter: a discontinuous op then takes its
  /// inputs' values rounded to their dtype, where otherwise it leaves such elements unjudged.
  bool values_only = false;
  /// Past this many bytes, evaluate() throws InputError before it allocates them.
  uint64_t max_memory = std::numeric_limits<uint64_t>::max();
  /// Work out the spreads too, and narrow the radii of intermediate results to suit them.
  bool spreads = true;
};

/// For each of `outputs`, its alternatives: an element is right if any of them admits it. The
/// first is the true result. Allowances add more, and so does an intermediate result that
/// overflows unless the steps are fused. Throws OpError as compute() does.
std::vector<std::vector<Estimate>> evaluate(const Graph& graph, const NamedTensors& inputs,
                                            std::span<const std::string> outputs,
                                            const EvaluateOptions& options = {});

/// For each of `outputs`, an estimate from trial runs alone, for a graph without a gradient that
/// evaluate() leaves unjudged. Its radius is statistical, and misses a rare discrete choice. Takes
/// the `allowances` and `max_memory` of `options`, and throws as evaluate().
std::vector<Estimate> sample(const Graph& graph, const NamedTensors& inputs,
                             std::span<const std::string> outputs, const EvaluateOptions& options);

}  // namespace kernelgate::reference
