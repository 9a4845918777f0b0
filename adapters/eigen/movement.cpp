#include <algorithm>
#include <numeric>

#include "ops.h"

namespace kernelgate::eigen {
namespace {

using Sizes = Eigen::DSizes<Index, KG_MAX_RANK>;

/// One expression serves every rank: `values` go to the last axes, and `fill` to those before.
template <typename Widened, typename Values>
Widened widen(const Values& values, const std::remove_cvref_t<decltype(Widened()[0])>& fill) {
  Widened widened;
  const size_t extra = KG_MAX_RANK - values.size();
  for (size_t i = 0; i < KG_MAX_RANK; ++i) widened[i] = i < extra ? fill : values[i - extra];
  return widened;
}

template <typename T>
Map<T, KG_MAX_RANK> widened(const Array& array) {
  return {static_cast<T*>(array.data), widen<Sizes>(array.shape, 1)};
}

void require_one_for_each_axis(size_t count, const Array& x) {
  require_expressible(count == x.rank(), "a list that is longer or shorter than the rank");
}

void tile_into(const Array& x, const Shape& repeats, const Array& y) {
  visit_by_size(x, [&]<typename T>() {
    widened<T>(y).device(device()) = widened<T>(x).broadcast(widen<Sizes>(repeats, 1));
  });
}

void broadcast_into(const Array& x, const Array& y) {
  require_expressible(broadcast_shape(x.shape, y.shape) == y.shape, "shapes that do not broadcast");
  Shape repeats = y.shape;
  for (size_t i = 1; i <= x.rank(); ++i) {
    if (x.shape[x.rank() - i] != 1) repeats[y.rank() - i] = 1;
  }
  tile_into(x, repeats, y);
}

void clone(KGCall* call) {
  const Array x = input(call, 0);
  copy_into(x, output(call, x.dtype, x.shape));
}

void pad(KGCall* call) {
  if (std::strcmp(kg_attr_string(call, "mode"), "constant") != 0) {
    throw Unsupported("Eigen pads with a constant only");
  }
  const Array x = input(call, 0);
  int64_t pairs[KG_MAX_RANK][2];
  require_one_for_each_axis(kg_attr_pairs(call, "paddings", pairs, KG_MAX_RANK), x);
  Shape shape = x.shape;
  std::vector<std::pair<Index, Index>> paddings;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    paddings.emplace_back(pairs[axis][0], pairs[axis][1]);
    shape[axis] += pairs[axis][0] + pairs[axis][1];
  }
  const Array y = output(call, x.dtype, shape);
  using Paddings = Eigen::array<std::pair<Index, Index>, KG_MAX_RANK>;
  visit_by_size(x, [&]<typename T>() {
    widened<T>(y).device(device()) =
        widened<T>(x).pad(widen<Paddings>(paddings, {}), element_attribute<T>(call, "value"));
  });
}

void reshape(KGCall* call) {
  const Array x = input(call, 0);
  Shape shape = integers_attribute(call, "shape");
  const auto open = std::find(shape.begin(), shape.end(), -1);
  if (open != shape.end() && product(shape) != 0) *open = x.size() / -product(shape);
  const Array y = output(call, x.dtype, shape);
  flat<float>(y).device(device()) = widened<float>(x).reshape(Eigen::DSizes<Index, 1>(y.size()));
}

void transpose(KGCall* call) {
  const Array x = input(call, 0);
  Shape permutation = integers_attribute(call, "perm");
  require_one_for_each_axis(permutation.size(), x);
  Shape shape;
  for (int64_t& axis : permutation) {
    axis = static_cast<int64_t>(positive_axis(axis, x.rank()));
    shape.push_back(x.shape[axis]);
  }
  shuffle_into(x, permutation, output(call, x.dtype, shape));
}

void slice(KGCall* call) {
  const Array x = input(call, 0);
  const Shape begin = integers_attribute(call, "begin");
  Shape size = integers_attribute(call, "size");
  require_one_for_each_axis(begin.size(), x);
  require_one_for_each_axis(size.size(), x);
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    if (size[axis] == -1) size[axis] = x.shape[axis] - begin[axis];
  }
  widened<float>(output(call, x.dtype, size)).device(device()) =
      widened<float>(x).slice(widen<Sizes>(begin, 0), widen<Sizes>(size, 1));
}

void tile(KGCall* call) {
  const Array x = input(call, 0);
  const Shape repeats = integers_attribute(call, "reps");
  require_one_for_each_axis(repeats.size(), x);
  Shape shape = x.shape;
  for (size_t axis = 0; axis < x.rank(); ++axis) shape[axis] *= repeats[axis];
  tile_into(x, repeats, output(call, x.dtype, shape));
}

void reverse(KGCall* call) {
  const Array x = input(call, 0);
  reverse_into(x, axes_attribute(call, x.rank()), output(call, x.dtype, x.shape));
}

void broadcast_to(KGCall* call) {
  const Array x = input(call, 0);
  broadcast_into(x, output(call, x.dtype, integers_attribute(call, "shape")));
}

void concat(KGCall* call) {
  Array joined = input(call, 0);
  const size_t axis = positive_axis(kg_attr_int(call, "axis"), joined.rank());
  if (call->input_count == 1) return clone(call);
  for (int i = 1; i < call->input_count; ++i) {
    const Array next = input(call, i);
    require_expressible(next.dtype == joined.dtype && next.rank() == joined.rank(),
                        "operands of two dtypes or ranks");
    Shape shape = joined.shape;
    shape[axis] += next.shape[axis];
    const bool is_last = i + 1 == call->input_count;
    const Array y = is_last ? output(call, next.dtype, shape) : temporary(next.dtype, shape);
    widened<float>(y).device(device()) =
        widened<float>(joined).concatenate(widened<float>(next), KG_MAX_RANK - y.rank() + axis);
    joined = y;
  }
}

}  // namespace

void copy_into(const Array& x, const Array& y) {
  visit_by_size(x, [&]<typename T>() { flat<T>(y).device(device()) = flat<T>(x); });
}

void shuffle_into(const Array& x, const Shape& permutation, const Array& y) {
  const auto extra = static_cast<Index>(KG_MAX_RANK - x.rank());
  Sizes order;
  for (Index i = 0; i < KG_MAX_RANK; ++i) order[i] = i < extra ? i : permutation[i - extra] + extra;
  visit_by_size(
      x, [&]<typename T>() { widened<T>(y).device(device()) = widened<T>(x).shuffle(order); });
}

void reverse_into(const Array& x, const std::vector<bool>& axes, const Array& y) {
  widened<float>(y).device(device()) =
      widened<float>(x).reverse(widen<Eigen::array<bool, KG_MAX_RANK>>(axes, false));
}

Shape broadcast_shape(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast_shape(b, a);
  Shape shape = a;
  for (size_t i = 0; i < b.size(); ++i) {
    int64_t& size = shape[a.size() - b.size() + i];
    require_expressible(size == b[i] || size == 1 || b[i] == 1, "shapes that do not broadcast");
    if (size == 1) size = b[i];
  }
  return shape;
}

Array broadcast(const Array& x, const Shape& shape) {
  if (x.shape == shape) return x;
  Array y = temporary(x.dtype, shape);
  broadcast_into(x, y);
  return y;
}

std::vector<Op> movement_ops() {
  return {{"clone", kAll, clone},
          {"pad", kAll, pad},
          {"transpose", kAll, transpose},
          {"tile", kAll, tile},
          {"broadcast_to", kAll, broadcast_to},
          {"reshape", kCommon, reshape},
          {"slice", kCommon, slice},
          {"reverse", kCommon, reverse},
          {"concat", kCommon, concat}};
}

}  // namespace kernelgate::eigen
