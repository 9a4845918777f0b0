#include "judge/tolerance.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "judge/assessment.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/op.h"

namespace kernelgate {
namespace {

/// Under an absolute tolerance, results that are all smaller than this are about zero.
constexpr double kAboutZero = 1e-3;
/// More than this is no approximation.
constexpr double kWidestSuggested = 0.25;

/// Calls `visit(output, alternatives, actual)` for each piece of each output, until it says false.
template <typename Visit>
bool all_pieces(const Hearing& hearing, const Visit& visit) {
  const Expectations& expectations = hearing.expectations;
  for (int64_t index = 0; index < expectations.piece_count(); ++index) {
    std::vector<Alternatives> piece = expectations.piece(index);
    for (size_t output = 0; output < piece.size(); ++output) {
      if (piece[output].empty()) continue;
      const Tensor actual =
          hearing.outputs.at(expectations.names()[output])
              .flat_slice(index * Expectations::kPiece, piece[output][0].type.size());
      if (!visit(output, piece[output], actual)) return false;
    }
  }
  return true;
}

/// The greatest error that the rules do not explain, in each form of tolerance.
struct Shortfall {
  double relative = 0;
  double ulps = 0;
  double mixed = 0;  ///< Over 1 + |expected|.
};

/// Nothing, if some error is beyond any tolerance worth the name.
std::optional<Shortfall> shortfall_of(const Hearing& hearing) {
  constexpr double kHonestRatio = 2;
  Shortfall most;
  const bool near =
      all_pieces(hearing, [&](size_t, Alternatives& alternatives, const Tensor& actual) {
        for (reference::Estimate& each : alternatives) each = narrowed(each, kHonestRatio);
        for (int64_t part = 0; part < actual.part_count(); ++part) {
          if (admits(alternatives, part, actual.part(part))) continue;
          const Ball ball = ball_at(alternatives[0], part);
          const long double error = distance(ball, actual.part(part));
          const long double size = std::abs(ball.value);
          if (!is_inexact(actual.dtype()) || !(error / (1 + size) <= kWidestSuggested))
            return false;
          if (error == 0) continue;
          most.relative = std::max(most.relative, static_cast<double>(error / size));
          most.ulps = std::max(most.ulps, static_cast<double>(error / ulp(actual.dtype(), size)));
          most.mixed = std::max(most.mixed, static_cast<double>(error / (1 + size)));
        }
        return true;
      });
  return near && most.mixed > 0 ? std::optional(most) : std::nullopt;
}

/// To two digits.
double rounded_up(double figure) {
  return std::strtod(format_text("{:.1e}", 1.06 * figure).c_str(), nullptr);
}

/// The step of the case's one op that rounds, if that approximates a function.
std::optional<size_t> approximate_step(const Graph& graph) {
  std::optional<size_t> found;
  for (size_t i = 0; i < graph.steps.size(); ++i) {
    const Rule rule = op_of(graph.steps[i]).accuracy.rule;
    if (rule == Rule::Exact) continue;
    if (rule == Rule::Sum || (found && graph.steps[*found].op != graph.steps[i].op)) return {};
    found = i;
  }
  return found;
}

/// An output that would pass with zeros in its place, and the largest of its right values.
struct BlindOutput {
  size_t output;
  long double largest;
};

/// By the radii alone.
std::vector<BlindOutput> outputs_admitting_zeros(const Hearing& hearing) {
  std::vector<BlindOutput> blind;
  for (size_t output = 0; output < hearing.expectations.names().size(); ++output) {
    if (is_inexact(hearing.expectations.type(output).dtype)) blind.push_back({output, 0});
  }
  all_pieces(hearing, [&](size_t output, const Alternatives& alternatives, const Tensor& actual) {
    const auto own = std::find_if(blind.begin(), blind.end(),
                                  [&](const BlindOutput& each) { return each.output == output; });
    for (int64_t part = 0; own != blind.end() && part < actual.part_count(); ++part) {
      const Ball ball = ball_at(alternatives[0], part);
      // A kernel that gets only NaN and the infinities right is no better than zeros.
      if (ball.unjudged() || !std::isfinite(ball.value)) continue;
      if (!admits(alternatives, part, 0) && ball.value != 0) {
        blind.erase(own);
        break;
      }
      own->largest = std::max(own->largest, std::abs(ball.value));
    }
    return !blind.empty();
  });
  std::erase_if(blind, [](const BlindOutput& each) { return each.largest == 0; });
  return blind;
}

/// The outputs, with zeros for the finite numbers of one.
NamedTensors with_zeros(NamedTensors outputs, const std::string& name) {
  Tensor& tensor = outputs.at(name);
  tensor = tensor.copy();
  for (int64_t part = 0; part < tensor.part_count(); ++part) {
    if (std::isfinite(tensor.part(part))) tensor.set_part(part, 0 * tensor.part(part));
  }
  return outputs;
}

bool has_tolerance(const Hearing& hearing) {
  const std::vector<std::string> ops = hearing.test_case.ops();
  const std::vector<OpTolerance>& tolerances = hearing.options.allowances.tolerances;
  return hearing.expectations.by_rules() &&
         std::any_of(tolerances.begin(), tolerances.end(), [&](const OpTolerance& each) {
           return std::count(ops.begin(), ops.end(), each.op) > 0;
         });
}

}  // namespace

std::optional<OpTolerance> admitting_tolerance(const Hearing& hearing) {
  const Case& test_case = hearing.test_case;
  const std::optional<size_t> step = approximate_step(test_case.graph);
  if (!step || !hearing.expectations.by_rules()) return std::nullopt;
  const std::optional<Shortfall> shortfall = shortfall_of(hearing);
  if (!shortfall) return std::nullopt;

  const std::optional<DType> data = analyze(test_case).steps[*step].data;
  OpTolerance tolerance{
      .op = test_case.graph.steps[*step].op,
      .dtypes = {data && is_inexact(*data) ? *data : hearing.expectations.type(0).dtype},
      .reason = "Approximated on purpose."};
  // An error that is small only beside 1, as in a tail, needs an absolute figure.
  constexpr double kFewUlps = 256;
  if (shortfall->relative > std::clamp(8 * shortfall->mixed, 1e-3, kWidestSuggested)) {
    tolerance.abs = tolerance.rel = rounded_up(shortfall->mixed);
  } else if (shortfall->ulps <= kFewUlps) {
    tolerance.ulp = std::ceil(shortfall->ulps);
  } else {
    tolerance.rel = rounded_up(shortfall->relative);
  }

  JudgeOptions widened = hearing.options;
  widened.allowances.tolerances.push_back(tolerance);
  const Expectations expectations(test_case, hearing.inputs, &hearing.outputs, widened);
  Result retrial{.verdict = verdict_of(assess(expectations, hearing.outputs))};
  if (retrial.verdict != Verdict::Pass) return std::nullopt;
  review_tolerated_pass({test_case, hearing.inputs, hearing.outputs, widened, expectations},
                        retrial);
  return retrial.verdict == Verdict::Pass ? std::optional(tolerance) : std::nullopt;
}

void review_tolerated_pass(const Hearing& hearing, Result& result) {
  if (!has_tolerance(hearing)) return;
  const std::vector<BlindOutput> blind = outputs_admitting_zeros(hearing);
  if (blind.empty() && !result.accuracy) return;
  JudgeOptions plain = hearing.options;
  plain.allowances.tolerances.clear();
  const Expectations strict(hearing.test_case, hearing.inputs, &hearing.outputs, plain);
  const std::vector<Assessment> strictly = assess(strict, hearing.outputs);
  for (const Assessment& each : strictly) {
    // Measured against the tolerance, an approximation would look as good as any kernel.
    if (!result.accuracy || each.noise.count == 0) continue;
    const double ratio = std::sqrt(each.noise.squares / static_cast<double>(each.noise.count));
    result.accuracy->noise_ratio = std::max(result.accuracy->noise_ratio, ratio);
  }
  for (const BlindOutput& each : blind) {
    const std::string& name = strict.names()[each.output];
    const bool about_zero = each.largest < kAboutZero;
    if (about_zero && !strictly[each.output].fails()) continue;
    const NamedTensors zeros = with_zeros(hearing.outputs, name);
    if (assess(hearing.expectations, zeros)[each.output].fails() ||
        !assess(strict, zeros)[each.output].fails()) {
      continue;
    }
    result.resolution = std::max(result.resolution.value_or(0), 1.0);
    result.message = format_text(
        "{} ({}): the baseline's tolerance would admit zeros too, as no result is over {:.2g}; {}",
        name, format_type(strict.type(each.output)), static_cast<double>(each.largest),
        about_zero ? "so this shows only that they are about zero"
                   : "narrow it, or use inputs with larger results");
    if (!about_zero) {
      result.verdict = Verdict::Inconclusive;
      result.accuracy.reset();
      return;
    }
    if (blind.size() == strictly.size()) result.expectation = Expectation::Unspecified;
  }
}

}  // namespace kernelgate
