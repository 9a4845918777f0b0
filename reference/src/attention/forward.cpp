#include <unordered_set>

#include "attention/attention.h"
#include "attention/weights.h"

namespace kernelgate::reference {
namespace {

/// For each column, the range of its running sum over the sum of its sizes: 1 if it has one sign.
std::vector<double> lopsidedness(const Matrix& values) {
  const auto width = static_cast<size_t>(values.columns());
  std::vector<double> sum(width), high(width), low(width), sizes(width);
  for (int64_t row = 0; row < values.rows(); ++row) {
    for (size_t c = 0; c < width; ++c) {
      sum[c] += values[row][c];
      sizes[c] += std::abs(values[row][c]);
      high[c] = std::max(high[c], sum[c]);
      low[c] = std::min(low[c], sum[c]);
    }
  }
  for (size_t c = 0; c < width; ++c) sum[c] = sizes[c] > 0 ? (high[c] - low[c]) / sizes[c] : 0;
  return sum;
}

/// The spreads of one unit's results.
class ForwardErrors {
 public:
  explicit ForwardErrors(const AttentionUnit& unit)
      : call_(unit.call),
        values_(unit.v.values),
        squares_(values_.squares()),
        sizes_(values_.sizes()),
        repeats_(repeats_of_rows(unit.k, unit.v)),
        lopsidedness_(lopsidedness(values_)) {}

  Matrix spreads(const Weights& block, const Matrix& y) const {
    const auto times = [&](const Matrix& weights, const Matrix& values) {
      return matrix_product(weights, values.slice(block.keys.first, block.keys.size()));
    };
    const std::vector<double> totals = count_repeats(block);
    const Matrix second = times(block.variance, squares_);
    const Matrix first = times(block.variance, values_);
    const Matrix magnitude = times(block.p, sizes_);
    const Matrix tilted = times(block.tilt, values_);
    const std::optional<Matrix> lost = underflow(block);
    const Matrix underflowed = lost ? times(*lost, values_) : Matrix(y.rows(), y.columns());

    Matrix spreads(y.rows(), y.columns());
    for (int64_t i = 0; i < y.rows(); ++i) {
      const WeightRow& row = block.rows[i];
      const double tilt = tilt_spread(row);
      // Equal weights and a few values give equal terms, whose roundings agree.
      const double repeats = row.score_spread < 1e-3 ? 1 : 0;
      for (int64_t c = 0; c < y.columns(); ++c) {
        const double size = std::abs(y[i][c]);
        const double independent =
            second[i][c] - 2 * y[i][c] * first[i][c] + size * size * totals[i];
        const double agreeing =
            std::max(std::abs(tilt * tilted[i][c]), std::abs(underflowed[i][c]) / 2);
        const double weighing =
            std::max({independent, agreeing * agreeing, row.shared * size * size});
        const double range = std::max(size, lopsidedness_[c] * magnitude[i][c]);
        const double summing = call_.summing(row.seen, range, magnitude[i][c], repeats);
        spreads[i][c] = std::sqrt(weighing + summing * summing) + call_.format.underflow / 3;
      }
    }
    return spreads;
  }

 private:
  /// Scales each variance by how many keys share its error, and gives each row's total.
  std::vector<double> count_repeats(const Weights& block) const {
    std::vector<double> totals(block.rows.size());
    for (size_t i = 0; i < totals.size(); ++i) {
      const auto seen = static_cast<double>(block.rows[i].seen);
      const double* repeats = repeats_.data() + block.keys.first;
      for (double& variance : block.variance[i])
        totals[i] += variance *= std::min(*repeats++, seen);
    }
    return totals;
  }

  /// The relative error that all of a row's scores may share. It comes from rounding the scale or
  /// the query, or from scores so close together that rounding makes steps of them.
  double tilt_spread(const WeightRow& row) const {
    const Format<double>& f = call_.format;
    const double of_scale =
        f.is_narrow() && call_.scale != 0 ? std::abs(f.nearest(call_.scale) / call_.scale - 1) : 0;
    const double coarseness =
        row.score_spread > 0 ? std::sqrt(row.score_noise) / row.score_spread : 0;
    return std::max({of_scale, 0.6 * call_.operand_u, coarseness * std::min(coarseness, 1.0)});
  }

  /// What the weights lose, if they are held in a dtype whose normal range they leave.
  std::optional<Matrix> underflow(const Weights& block) const {
    const Format<double>& f = call_.format;
    if (f.min_normal <= std::numeric_limits<float>::min()) return std::nullopt;
    Matrix lost(block.p.rows(), block.p.columns());
    std::ranges::transform(block.p.all(), lost.all().begin(), [&](double p) {
      return p >= f.min_normal ? 0 : f.flushes() ? p : p - f.nearest(p);
    });
    return lost;
  }

  const AttentionCall& call_;
  Matrix values_;
  Matrix squares_;
  Matrix sizes_;
  std::vector<double> repeats_;
  std::vector<double> lopsidedness_;
};

void attend(const AttentionUnit& unit, Estimate& results) {
  const AttentionCall& call = unit.call;
  std::optional<ForwardErrors> errors;
  if (call.noisy) errors.emplace(unit);
  unit.for_each_block([&](const Weights& block) {
    const Matrix y =
        matrix_product(block.p, unit.v.values.slice(block.keys.first, block.keys.size()));
    const Matrix spreads = errors ? errors->spreads(block, y) : Matrix(y.rows(), y.columns());
    int64_t next = (unit.index * call.rows + block.first_row) * y.columns();
    for (int64_t i = 0; i < y.rows(); ++i) {
      const WeightRow& row = block.rows[i];
      for (int64_t c = 0; c < y.columns(); ++c) {
        // A hidden key's value still meets a weight of 0 in some kernels.
        const Standing of_values = unit.v.odd_columns[c] ? Standing::Unjudged : Standing::Number;
        call.set(results, next++, std::max(row.standing, of_values), y[i][c], spreads[i][c],
                 row.seen + unit.q.values.columns(), unit.v.reach);
      }
    }
  });
}

/// Up to a count beyond which the judge's limits no longer change.
double distinct_queries(const Estimate& q) {
  constexpr size_t kEnough = 64;
  std::unordered_set<size_t> hashes;
  const int64_t rows = q.type.size() / q.type.shape.back();
  for (int64_t row = 0; row < rows && hashes.size() < kEnough; ++row) {
    hashes.insert(UnitInput(q, row, 1).hash(0));
  }
  return std::max(static_cast<double>(hashes.size()), 1.0);
}

}  // namespace

Estimate attention_result(const Context& context, const TensorType& type, const Estimate& q) {
  Estimate results = make_spread_balls(context, type, "the rounding of scores, weights and sums");
  results.zero_sign_free = true;
  // A first-order spread is as uncertain as one from trial runs.
  results.noise.sampled = true;
  if (context.spreads) results.noise.sources = distinct_queries(q);
  return results;
}

Estimate attention(const Context& context, std::span<const Estimate> inputs, const Json& attrs) {
  const AttentionCall call(context, inputs, attrs);
  TensorType type = inputs[0].type;
  type.shape.back() = inputs[2].type.shape.back();
  Estimate results = attention_result(context, type, inputs[0]);
  if (type.size() == 0) return results;
  parallel_for(call.units, 256 * call.rows * (call.keys + 1), [&](int64_t first, int64_t last) {
    for (int64_t unit = first; unit < last; ++unit) {
      throw_if_interrupted();
      attend({call, unit}, results);
    }
  });
  return results;
}

}  // namespace kernelgate::reference
