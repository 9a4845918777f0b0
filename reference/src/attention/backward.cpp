// With dP = dy·vᵀ and D = Σ p·dP along a row, the scores have the gradient p·(dP − D).
#include <numeric>

#include "attention/attention.h"
#include "attention/weights.h"
#include "spread/summation.h"

namespace kernelgate::reference {
namespace {

enum Wanted : size_t { kQueries, kKeys, kValues, kMask };

/// Sums, with the variances of their errors and the sums of their terms' sizes.
struct NoisySums {
  NoisySums(int64_t rows, int64_t columns)
      : value(rows, columns), variance(rows, columns), magnitude(rows, columns) {}

  Matrix value;
  Matrix variance;
  Matrix magnitude;
};

/// What a block contributes to a gradient, before that is summed over its rows or its keys.
struct BlockTerms {
  Matrix value;
  Matrix variance;
  Matrix of_mean;  ///< What each moves by, together with its row, when D is one spread off.
};

double squared(double x) { return x * x; }

double squared_norm(std::span<const double> x) {
  return std::inner_product(x.begin(), x.end(), x.begin(), 0.0);
}

/// The variance of a relative error that may be the same in all that a row contributes.
double common_variance(const WeightRow& row) { return row.shared + row.score_noise / 2; }

class UnitGradient {
 public:
  UnitGradient(const AttentionCall& call, int64_t index, const Estimate& dy)
      : call_(call), unit_(call, index), dy_(dy, index, call.rows) {
    if (!call.noisy) return;
    row_repeats_ = repeats_of_rows(unit_.q, dy_);
    key_repeats_ = repeats_of_rows(unit_.k, unit_.v);
    for (int64_t key = 0; key < call.keys; ++key)
      value_norms_.push_back(squared_norm(unit_.v.values[key]));
  }

  void of_queries(Estimate& results) {
    const Matrix& k = unit_.k.values;
    const Matrix squares = k.squares();
    const Matrix sizes = k.sizes();
    const double ceiling = score_ceiling() * std::abs(call_.scale) * unit_.k.reach;
    unit_.for_each_block([&](const Weights& block) {
      const auto times = [&](const Matrix& terms, const Matrix& keys) {
        return matrix_product(terms, keys.slice(block.keys.first, block.keys.size()));
      };
      const BlockTerms terms = through_cap(block, of_scores(block));
      NoisySums sums(terms.value.rows(), k.columns());
      sums.value = times(terms.value, k);
      if (call_.noisy) {
        for (int64_t i = 0; i < terms.value.rows(); ++i) {
          const auto seen = static_cast<double>(block.rows[i].seen);
          const double* repeats = key_repeats_.data() + block.keys.first;
          for (double& variance : terms.variance[i]) variance *= std::min(*repeats++, seen);
        }
        sums.variance = times(terms.variance, squares);
        sums.variance.add(times(terms.of_mean, k).squares());
        sums.magnitude = times(terms.value.sizes(), sizes);
      }
      for (int64_t i = 0; i < sums.value.rows(); ++i) {
        const int64_t row = unit_.index * call_.rows + block.first_row + i;
        set_row(call_, sums, i, results, row, is_judged(block, i), common_variance(block.rows[i]),
                block.rows[i].seen, ceiling);
      }
    });
  }

  void of_keys_or_values(Wanted wanted, Estimate& results) {
    const UnitInput& factor = wanted == kKeys ? unit_.q : dy_;
    NoisySums sums(call_.keys, factor.values.columns());
    unit_.for_each_block([&](const Weights& block) {
      const BlockTerms terms =
          wanted == kKeys ? through_cap(block, of_scores(block)) : of_weights(block);
      const Matrix rows = factor.values.slice(block.first_row, terms.value.rows());
      const auto add = [&](const Matrix& total, const Matrix& left, const Matrix& right) {
        total.slice(block.keys.first, block.keys.size())
            .add(matrix_product(left, right, Transposed::Left));
      };
      note_rows(block);
      add(sums.value, terms.value, rows);
      if (!call_.noisy) return;
      add(sums.variance, variance_across_rows(block, terms), rows.squares());
      add(sums.magnitude, terms.value.sizes(), rows.sizes());
    });
    const double ceiling = static_cast<double>(call_.rows) * factor.reach *
                           (wanted == kKeys ? score_ceiling() * std::abs(call_.scale) : 1);
    for (int64_t key = 0; key < call_.keys; ++key) {
      set_row(call_, sums, key, results, unit_.index * call_.keys + key, judged, common, call_.rows,
              ceiling);
    }
  }

  /// `sums` is one row, as long as the mask.
  void add_to_mask(const NoisySums& sums) {
    const int64_t step = call_.mask_strides[3];
    unit_.for_each_block([&](const Weights& block) {
      const BlockTerms terms = of_scores(block);
      const Matrix variance = call_.noisy ? variance_across_rows(block, terms) : Matrix();
      note_rows(block);
      for (int64_t i = 0; i < terms.value.rows(); ++i) {
        const int64_t start =
            call_.mask_offset(unit_.index, block.first_row + i) + block.keys.first * step;
        // A mask that is one number for a row sums the errors that the row shares.
        const double together = step == 0 ? static_cast<double>(block.rows[i].seen) : 1;
        for (int64_t j = 0; j < block.keys.size(); ++j) {
          sums.value[0][start + j * step] += terms.value[i][j];
          sums.magnitude[0][start + j * step] += std::abs(terms.value[i][j]);
          if (call_.noisy) sums.variance[0][start + j * step] += together * variance[i][j];
        }
      }
    });
  }

  /// The most that the sizes of a row's score gradients add up to.
  double score_ceiling() const {
    return 2 * static_cast<double>(dy_.values.columns()) * dy_.reach * unit_.v.reach;
  }

  static void set_row(const AttentionCall& call, const NoisySums& sums, int64_t i,
                      Estimate& results, int64_t row, bool is_judged, double common, int64_t terms,
                      double ceiling) {
    const int64_t width = sums.value.columns();
    const int64_t sizes = call.inputs[0].type.shape.back() + call.inputs[2].type.shape.back();
    for (int64_t c = 0; c < width; ++c) {
      const double value = sums.value[i][c];
      const double summing = call.summing(terms, std::abs(value), sums.magnitude[i][c], 0);
      const double spread =
          std::sqrt(sums.variance[i][c] + common * value * value + summing * summing);
      call.set(results, row * width + c, is_judged ? Standing::Number : Standing::Unjudged, value,
               spread + call.format.underflow / 3, terms + call.keys + sizes, ceiling);
    }
  }

  bool judged = true;  ///< Whether all the rows so far are.
  double common = 0;   ///< The mean common_variance() of the unit's rows, once all have come.

 private:
  /// Formulas differ in how what is not finite spreads.
  bool is_judged(const Weights& block, int64_t i) const {
    return block.rows[i].standing == Standing::Number && !unit_.v.odd &&
           dy_.of_rows[block.first_row + i] == Standing::Number;
  }

  void note_rows(const Weights& block) {
    for (int64_t i = 0; i < std::ssize(block.rows); ++i) {
      judged &= is_judged(block, i);
      common += common_variance(block.rows[i]) / static_cast<double>(call_.rows);
    }
  }

  BlockTerms of_weights(const Weights& block) const {
    if (!call_.noisy) return {block.p};
    BlockTerms terms{block.p, Matrix(block.p.rows(), block.p.columns())};
    for (int64_t i = 0; i < block.p.rows(); ++i) {
      const std::span own = block.variance[i];
      const double total = std::accumulate(own.begin(), own.end(), 0.0);
      for (size_t j = 0; j < own.size(); ++j) {
        const double p = block.p[i][j];
        terms.variance[i][j] =
            own[j] * squared(1 - p) + p * p * (total - own[j] + block.rows[i].shared);
      }
    }
    return terms;
  }

  BlockTerms of_scores(const Weights& block) const {
    const Matrix dy = dy_.values.slice(block.first_row, block.p.rows());
    const Matrix v = unit_.v.values.slice(block.keys.first, block.keys.size());
    BlockTerms terms = of_weights(block);
    terms.value = matrix_product(dy, v, Transposed::Right);
    const Matrix y = call_.noisy ? matrix_product(block.p, v) : Matrix();
    if (call_.noisy) terms.of_mean = Matrix(dy.rows(), v.rows());
    parallel_for(dy.rows(), 32 * v.rows(), [&](int64_t first, int64_t last) {
      for (int64_t i = first; i < last; ++i) {
        const std::span p = block.p[i];
        const std::span dp = terms.value[i];
        const double mean = std::inner_product(p.begin(), p.end(), dp.begin(), 0.0);
        if (call_.noisy) find_score_errors(block, i, mean, dy[i], y[i], terms);
        for (size_t j = 0; j < p.size(); ++j) dp[j] = p[j] * (dp[j] - mean);
      }
    });
    return terms;
  }

  /// On entry `terms` holds dP, and the variances of the weights.
  void find_score_errors(const Weights& block, int64_t i, double mean, std::span<const double> dy,
                         std::span<const double> y, const BlockTerms& terms) const {
    const double rounding = kRelativeRounding * squared(call_.operand_u);
    const auto size = std::ssize(dy);
    const double of_operands =
        call_.operand_u > call_.format.u ? 2 * rounding / static_cast<double>(size) : 0;
    const double of_product =
        squared_norm(dy) *
        (squared(worst_course(call_.accumulator, size, 0.0, 1.0).spread()) + of_operands);
    const double floor = squared(call_.format.underflow) / 4;
    const WeightRow& row = block.rows[i];
    // A fused kernel takes D from the rounded output, as Σ dy·y.
    double mean_variance = row.shared * mean * mean;
    for (size_t c = 0; c < dy.size(); ++c) mean_variance += 3 * rounding * squared(dy[c] * y[c]);
    double magnitude = 0;
    for (int64_t j = 0; j < block.keys.size(); ++j) {
      const double p = block.p[i][j];
      const double dp = terms.value[i][j];
      const int64_t key = block.keys.first + j;
      const double of_dp = 2 * rounding * dp * dp + of_product * value_norms_[key] + floor;
      const double repeats = std::min(key_repeats_[key], static_cast<double>(row.seen));
      mean_variance += repeats * (block.variance[i][j] * squared(dp - mean) + p * p * of_dp);
      magnitude += p * std::abs(dp);
      double& variance = terms.variance[i][j];
      variance = variance * squared(dp - mean) + p * p * (of_dp + rounding * mean * mean) +
                 std::min(floor, squared(p * (dp - mean)));
    }
    const double spread =
        std::sqrt(mean_variance) + call_.summing(row.seen, std::abs(mean), magnitude, 0);
    for (int64_t j = 0; j < block.keys.size(); ++j) terms.of_mean[i][j] = block.p[i][j] * spread;
  }

  /// From the gradient of the scores to that of the dot products.
  BlockTerms through_cap(const Weights& block, BlockTerms terms) const {
    const double rounding = kRelativeRounding * squared(call_.operand_u);
    const double floor = squared(call_.format.underflow) / 4;
    for (int64_t i = 0; i < terms.value.rows(); ++i) {
      // The slope is 1 − t², of a rounded t of a rounded score.
      const double of_slope = !call_.softcap
                                  ? 0
                                  : 8 * rounding + squared(16 * call_.format.maths_u) +
                                        block.rows[i].score_noise / squared(*call_.softcap);
      for (int64_t j = 0; j < terms.value.columns(); ++j) {
        const double factor = call_.scale * (call_.softcap ? block.slope[i][j] : 1);
        const double scaled = terms.value[i][j] * call_.scale;
        terms.value[i][j] *= factor;
        if (!call_.noisy) continue;
        terms.of_mean[i][j] *= factor;
        terms.variance[i][j] = terms.variance[i][j] * factor * factor +
                               (rounding + of_slope) * scaled * scaled +
                               std::min(floor, scaled * scaled);
      }
    }
    return terms;
  }

  /// For a sum over rows, in which each row's D has an error of its own.
  Matrix variance_across_rows(const Weights& block, const BlockTerms& terms) const {
    if (terms.of_mean.rows() > 0) terms.variance.add(terms.of_mean.squares());
    for (int64_t i = 0; i < terms.variance.rows(); ++i) {
      for (double& variance : terms.variance[i]) variance *= row_repeats_[block.first_row + i];
    }
    return terms.variance;
  }

  const AttentionCall& call_;
  AttentionUnit unit_;
  UnitInput dy_;
  std::vector<double> row_repeats_;
  std::vector<double> key_repeats_;
  std::vector<double> value_norms_;
};

/// Units share a mask that broadcasts, so they take turns.
void mask_gradient(const AttentionCall& call, const Estimate& dy, Estimate& results) {
  const NoisySums sums(1, results.type.size());
  bool judged = true;
  double common = 0;
  double ceiling = 0;
  for (int64_t index = 0; index < call.units; ++index) {
    UnitGradient unit(call, index, dy);
    unit.add_to_mask(sums);
    judged &= unit.judged;
    common = std::max(common, unit.common);
    ceiling = std::max(ceiling, unit.score_ceiling());
  }
  const int64_t terms = call.units * call.rows * call.keys / results.type.size();
  UnitGradient::set_row(call, sums, 0, results, 0, judged, common, terms,
                        ceiling * static_cast<double>(terms));
}

}  // namespace

Estimate attention_gradient(const Context& context, std::span<const Estimate> inputs,
                            const Json& attrs, const Estimate& dy, size_t wanted) {
  AttentionCall call(context, inputs, attrs);
  call.exact &= is_exact(dy);
  Estimate results = attention_result(context, inputs[wanted].type, inputs[0]);
  if (wanted == kMask) {
    mask_gradient(call, dy, results);
    return results;
  }
  parallel_for(call.units, 256 * call.rows * (call.keys + 1), [&](int64_t first, int64_t last) {
    for (int64_t index = first; index < last; ++index) {
      throw_if_interrupted();
      UnitGradient unit(call, index, dy);
      if (wanted == kQueries) {
        unit.of_queries(results);
      } else {
        unit.of_keys_or_values(static_cast<Wanted>(wanted), results);
      }
    }
  });
  return results;
}

}  // namespace kernelgate::reference
