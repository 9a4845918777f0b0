#include "sweep/measure.h"

#include <algorithm>

#include "judge/ball.h"
#include "judge/diagnosis.h"
#include "judge/expectations.h"
#include "judge/screen.h"

namespace kernelgate {
namespace {

/// Patterns that share a sign and an exponent, few enough for their estimates to stay in the cache.
class Piece {
 public:
  Piece(const Case& test_case, const Allowances& allowances, const Patterns& patterns,
        int64_t first, Tensor x, Tensor y)
      : case_(test_case),
        allowances_(allowances),
        patterns_(patterns),
        first_(first),
        x_(std::move(x)),
        y_(std::move(y)),
        alternatives_(evaluate(allowances)) {}

  /// The input with the largest error is looked for only if that passes `worst_so_far`.
  Sweep measure(double worst_so_far) {
    Screening worst_clear{.ulps = -1};
    int64_t worst_block = 0;
    for (int64_t start = 0; start < y_.size(); start += kScreenBlock) {
      const Screening screening = screen(alternatives_[0], y_, start, block_length(start));
      if (!screening.clear) {
        examine_block(start);
      } else if (screening.ulps > worst_clear.ulps) {
        worst_clear = screening;
        worst_block = start;
      }
    }
    if (worst_clear.ulps > worst_so_far) examine_block(worst_block);

    const uint32_t fields = patterns_.bits(first_) >> patterns_.mantissa_width();
    const int exponent_width = patterns_.width() - 1 - patterns_.mantissa_width();
    sweep_.checked = y_.size();
    sweep_.exponents = {{fields >> exponent_width != 0,
                         static_cast<int>(fields % (1U << exponent_width)), sweep_.checked,
                         sweep_.failures, std::max(worst_finite_, worst_clear.ulps)}};
    if (worst_) sweep_.worst = describe(*worst_);
    if (!failed_.empty()) sweep_.diagnosis = diagnose();
    return std::move(sweep_);
  }

 private:
  Alternatives evaluate(const Allowances& allowances) const {
    return std::move(reference::evaluate(case_.graph, {{"x", x_}}, case_.graph.steps[0].outputs,
                                         {allowances})[0]);
  }

  int64_t block_length(int64_t start) const { return std::min(kScreenBlock, y_.size() - start); }

  void examine_block(int64_t start) {
    for (int64_t i = start; i < start + block_length(start); ++i) {
      const Ball ball = ball_at(alternatives_[0], i);
      const long double actual = y_.part(i);
      const bool strictly = admits(ball, actual, y_.dtype());
      if (!strictly && admits(std::span(alternatives_).subspan(1), i, actual)) continue;
      if (!strictly) note_failure(i);
      sweep_.unjudged += ball.unjudged() ? 1 : 0;
      if (ball.unjudged() || (strictly && std::isinf(actual))) continue;

      const long double unit = is_inexact(y_.dtype()) ? ulp(y_.dtype(), ball.value) : 1;
      const auto error = static_cast<double>(distance(ball, actual) / unit);
      if (std::isfinite(error)) worst_finite_ = std::max(worst_finite_, error);
      if (!worst_ || error > worst_->second) worst_ = {i, error};
    }
  }

  void note_failure(int64_t i) {
    const uint32_t bits = patterns_.bits(first_ + i);
    if (failed_.empty() || failed_.back() != i - 1)
      sweep_.failing_ranges.push_back({bits, bits, 0});
    sweep_.failing_ranges.back().last = bits;
    ++sweep_.failing_ranges.back().failures;
    ++sweep_.failures;
    failed_.push_back(i);
  }

  SweepWorst describe(const std::pair<int64_t, double>& worst) const {
    const int64_t i = worst.first;
    return {worst.second, patterns_.bits(first_ + i), format_element(x_, i),
            format_part(y_.dtype(), nearest(ball_at(alternatives_[0], i), y_.dtype())),
            format_element(y_, i)};
  }

  std::string diagnose() const {
    for (const Allowance allowance : {Allowance::UnsignedZero, Allowance::FlushSubnormals,
                                      Allowance::FastMinMax, Allowance::ShaderMaths}) {
      Allowances relaxed = allowances_;
      relaxed.add(allowance_name(allowance));
      const Alternatives alternatives = evaluate(relaxed);
      if (std::all_of(failed_.begin(), failed_.end(),
                      [&](int64_t i) { return admits(alternatives, i, y_.part(i)); })) {
        return format_diagnosis({.allowance = allowance});
      }
    }
    return {};
  }

  const Case& case_;
  const Allowances& allowances_;
  const Patterns& patterns_;
  int64_t first_;
  Tensor x_;
  Tensor y_;
  Alternatives alternatives_;

  Sweep sweep_;
  std::vector<int64_t> failed_;
  std::optional<std::pair<int64_t, double>> worst_;  ///< Its position, and its error in ULPs.
  double worst_finite_ = 0;
};

}  // namespace

void measure(const Case& test_case, const Allowances& allowances, const Patterns& patterns,
             int64_t first, const Tensor& x, const Tensor& y, Sweep& sweep) {
  for (int64_t start = 0; start < x.size();) {
    const int64_t count = std::min({Expectations::kPiece, x.size() - start,
                                    patterns.end_of_binade(first + start) - first - start});
    Piece piece(test_case, allowances, patterns, first + start, x.flat_slice(start, count),
                y.flat_slice(start, count));
    add_to_sweep(sweep, piece.measure(sweep.worst ? sweep.worst->ulp : -1));
    start += count;
  }
}

}  // namespace kernelgate
