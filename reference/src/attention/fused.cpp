// Attention's values alone, as a kernel would have them: two products and a softmax for each block
// of queries. The sums are in double, and the weights are rounded to float32 so that the second
// product's terms are exact.
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "attention/attention.h"
#include "attention/call.h"
#include "blocks.h"
#include "kernels/contraction/product.h"
#include "kernels/contraction/thin_product.h"
#include "kernels/maths/float_maths.h"
#include "kernels/vectorised.h"
#include "ops/written_in_ops.h"

namespace kernelgate::reference {
namespace {

constexpr int64_t kMostBlockRows = 96;
constexpr int64_t kMostBlockScores = int64_t{1} << 20;
constexpr int64_t kLanes = 16;

/// Writes the weights of a row, the greatest as 1, and returns their sum.
double weigh(const double* scores, int64_t count, double scale, float* __restrict weights) {
  const auto in_lanes = [count](const auto& visit) {
    int64_t first = 0;
    for (; first + kLanes <= count; first += kLanes) {
#pragma omp simd
      for (int64_t lane = 0; lane < kLanes; ++lane) visit(first + lane, lane);
    }
    for (int64_t lane = 0; first + lane < count; ++lane) visit(first + lane, lane);
  };
  const double factor = scale * std::numbers::log2e;
  std::array<double, kLanes> lanes{};
  lanes.fill(-HUGE_VAL);
  in_lanes(
      [&](int64_t i, int64_t lane) { lanes[lane] = std::max(lanes[lane], scores[i] * factor); });
  const double greatest = std::ranges::max(lanes);
  for (int64_t i = 0; i < count; ++i) {
    const double exponent = float_maths::bounded(scores[i] * factor - greatest, 300.0);
    weights[i] = static_cast<float>(float_maths::power_of_two(exponent).value());
  }
  lanes.fill(0);
  in_lanes([&](int64_t i, int64_t lane) { lanes[lane] += weights[i]; });
  return std::accumulate(lanes.begin(), lanes.end(), 0.0);
}

/// Rows of a tensor whose last axis is theirs.
Tensor rows_from(const Tensor& x, int64_t first, int64_t count) {
  const int64_t width = x.shape().back();
  return Tensor::view({x.dtype(), {count, width}},
                      const_cast<std::byte*>(x.bytes()) + first * width * element_size(x.dtype()));
}

/// `left` times `columns` columns of `right`, from `first` on.
Tensor times_columns(const Tensor& left, const Tensor& right, int64_t first, int64_t columns) {
  const int64_t rows = left.shape()[0];
  const int64_t depth = left.shape()[1];
  Tensor sums(DType::Float64, {rows, columns});
  if (rows <= kMostThinRows && columns == right.shape()[1]) {
    multiply_by_columns(left, rows_of(right), sums);
    return sums;
  }
  const auto from = [](int64_t start) { return [start](int64_t) { return start; }; };
  multiply({.dtype = DType::Float32,
            .batches = 1,
            .rows = rows,
            .depth = depth,
            .columns = columns,
            .left = strided_matrices(left, from(0), depth, 1),
            .right = strided_matrices(right, from(first), right.shape()[1], 1),
            .output_batch_stride = 0,
            .output_row_stride = columns},
           sums);
  return sums;
}

class FusedAttention {
 public:
  FusedAttention(const AttentionCall& call, std::span<const Tensor> inputs, Tensor& y)
      : call_(call),
        q_(inputs[0]),
        k_(inputs[1]),
        v_(inputs[2]),
        y_(y),
        is_thin_(call.rows <= kMostThinRows),
        block_rows_(std::clamp<int64_t>(kMostBlockScores / call.keys, kTileRows, kMostBlockRows)) {
    const Json swapped = Json::Object{{"perm", Json::Array{0, 1, 3, 2}}};
    if (!is_thin_) k_ = compute("transpose", {&k_, 1}, swapped)[0];
  }

  void run() const {
    const int64_t blocks = is_thin_ ? 1 : (call_.rows + block_rows_ - 1) / block_rows_;
    const int64_t rows = is_thin_ ? call_.rows : block_rows_;
    parallel_for(call_.units * blocks, 64 * rows * call_.keys, [&](int64_t first, int64_t last) {
      for (int64_t task = first; task < last; ++task) {
        throw_if_interrupted();
        // From both ends in turn, since a causal block's work grows with its place.
        const int64_t turn = task % blocks;
        const int64_t row = (turn % 2 == 0 ? turn / 2 : blocks - 1 - turn / 2) * rows;
        attend(task / blocks, row, std::min(rows, call_.rows - row));
      }
    });
  }

 private:
  Tensor scores_of(const Tensor& queries, int64_t unit, KeyRange keys) const {
    const int64_t size = queries.shape()[1];
    if (!is_thin_)
      return times_columns(queries, rows_from(k_, unit * size, size), keys.first, keys.size());
    Tensor scores(DType::Float64, {queries.shape()[0], keys.size()});
    multiply_by_rows(queries, rows_of(rows_from(k_, unit * call_.keys + keys.first, keys.size())),
                     scores);
    return scores;
  }

  void attend(int64_t unit, int64_t first, int64_t rows) const {
    KeyRange keys{call_.keys - 1, 1};
    for (int64_t row = first; row < first + rows; ++row) {
      keys = {std::min(keys.first, call_.visible(row).first),
              std::max(keys.last, call_.visible(row).last)};
    }
    const int64_t start = unit * call_.rows + first;
    const Tensor scores = scores_of(rows_from(q_, start, rows), unit, keys);
    Tensor weights(DType::Float32, scores.shape());
    std::fill_n(weights.data<float>(), weights.size(), 0.0F);
    std::vector<double> totals(rows);
    for (int64_t i = 0; i < rows; ++i) {
      const KeyRange seen = call_.visible(first + i);
      const int64_t at = i * keys.size() + seen.first - keys.first;
      totals[i] =
          weigh_(scores.data<double>() + at, seen.size(), call_.scale, weights.data<float>() + at);
    }
    const int64_t width = v_.shape().back();
    Tensor sums = times_columns(weights, rows_from(v_, unit * call_.keys + keys.first, keys.size()),
                                0, width);
    for (int64_t i = 0; i < rows; ++i) {
      for (double& sum : std::span(sums.data<double>() + i * width, width)) sum /= totals[i];
    }
    converter(DType::Float64, y_.dtype())(sums.bytes(), rows_from(y_, start, rows).bytes(),
                                          sums.size());
  }

  const AttentionCall& call_;
  const Tensor& q_;
  Tensor k_;  ///< Unless the call is thin, with each key as a column.
  const Tensor& v_;
  Tensor& y_;
  bool is_thin_;
  int64_t block_rows_;
  decltype(&weigh) weigh_ = vectorised<&weigh>();
};

}  // namespace

Tensor kernels::attention(const KernelCall& call) {
  const auto is_empty = [](const Tensor& x) { return x.size() == 0; };
  if (call.inputs.size() > 3 || !call.attrs.at("softcap").is_null() ||
      call.inputs[0].dtype() == DType::Float64 || std::ranges::any_of(call.inputs, is_empty)) {
    return values_alone<reference::attention>(call);
  }
  const Context context{.computing = true};
  const std::vector<Estimate> inputs = exactly(std::vector(call.inputs.begin(), call.inputs.end()));
  Tensor y = call.output();
  FusedAttention(AttentionCall(context, inputs, call.attrs), call.inputs, y).run();
  return y;
}

}  // namespace kernelgate::reference
