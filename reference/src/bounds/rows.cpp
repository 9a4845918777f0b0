#include "bounds/rows.h"

#include <algorithm>

#include "kernelgate/spec/op.h"

namespace kernelgate::reference {
namespace {

/// The other axes, and then `axes`.
std::vector<int64_t> row_order(const std::vector<bool>& axes) {
  std::vector<int64_t> order;
  for (const bool in_row : {false, true}) {
    for (int64_t axis = 0; axis < std::ssize(axes); ++axis) {
      if (axes[axis] == in_row) order.push_back(axis);
    }
  }
  return order;
}

Estimate transposed(const Context& context, const Estimate& x, const std::vector<int64_t>& order) {
  if (std::is_sorted(order.begin(), order.end())) return x;
  return context.inside_rule().apply("transpose", {x}, {{"perm", Json::array_of(order)}});
}

template <typename Real>
void run_rows(const Context& context, const Estimate& rows,
              const std::function<void(const Row<Real>&)>& formula, Estimate& result) {
  const int64_t length = rows.type.shape[1];
  const int64_t width = result.type.shape[1];
  const auto format = context.format<Real>(rows.type.dtype);
  const auto accumulator = context.accumulator<Real>(rows.type.dtype);
  const BallWriter<Real> writer(result);
  parallel_for(rows.type.shape[0], 64 * length, [&](int64_t first, int64_t last) {
    Reader<Real> reader(rows);
    for (int64_t row = first; row < last; ++row) {
      throw_if_interrupted();
      formula({format, accumulator, {reader, row * length, length}, {writer, row * width}});
    }
  });
}

}  // namespace

Span3 span_around(const Shape& shape, int first, int last) {
  const std::span sizes(shape);
  return {element_count(sizes.first(first)), element_count(sizes.subspan(first, last - first)),
          element_count(sizes.subspan(last))};
}

std::vector<bool> only_axis(int64_t axis, int rank) {
  std::vector<bool> axes(rank);
  axes[positive_axis(axis, rank)] = true;
  return axes;
}

Estimate as_rows(const Context& context, const Estimate& x, const std::vector<bool>& axes) {
  Shape shape{1, 1};
  for (size_t axis = 0; axis < axes.size(); ++axis) shape[axes[axis] ? 1 : 0] *= x.type.shape[axis];
  return reshaped(transposed(context, x, row_order(axes)), shape);
}

Estimate from_rows(const Context& context, const Estimate& rows, const Shape& shape,
                   const std::vector<bool>& axes) {
  const std::vector<int64_t> order = row_order(axes);
  Shape reordered(shape.size());
  std::vector<int64_t> back(shape.size());
  for (size_t k = 0; k < order.size(); ++k) {
    reordered[k] = shape[order[k]];
    back[order[k]] = static_cast<int64_t>(k);
  }
  return transposed(context, reshaped(rows, reordered), back);
}

Estimate map_rows(const Context& context, const Estimate& rows, int64_t width, Spread spread,
                  const std::function<void(const Row<double>&)>& in_double,
                  const std::function<void(const Row<long double>&)>& in_long_double) {
  Estimate result = (spread == Spread::Given ? make_spread_balls : make_balls)(
      context, {rows.type.dtype, {rows.type.shape[0], width}}, "derived from its formula");
  if (result.type.size() == 0) return result;
  if (std::holds_alternative<Balls<long double>>(result.content)) {
    run_rows(context, rows, in_long_double, result);
  } else {
    run_rows(context, rows, in_double, result);
  }
  return result;
}

}  // namespace kernelgate::reference
