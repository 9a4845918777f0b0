#include <algorithm>

#include "ops.h"

namespace kernelgate::eigen {
namespace {

template <Index Axis>
using Along = Eigen::IndexList<Eigen::type2index<Axis>>;

/// x as [outer, reduced, inner], and y as [outer, inner].
struct Reduction {
  Array x;
  Array y;
};

Reduction arrange(KGCall* call) {
  Array x = input(call, 0);
  const std::vector<bool> named = axes_attribute(call, x.rank());
  Shape shape;
  Shape kept;
  Shape reduced;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    (named[axis] ? reduced : kept).push_back(static_cast<int64_t>(axis));
    if (!named[axis] || kg_attr_bool(call, "keep_dims")) {
      shape.push_back(named[axis] ? 1 : x.shape[axis]);
    }
  }
  size_t first = reduced.empty() ? x.rank() : static_cast<size_t>(reduced.front());
  if (!reduced.empty() && static_cast<size_t>(reduced.back()) - first >= reduced.size()) {
    // The axes are not neighbours, so they are moved to the end.
    Shape order = kept;
    order.insert(order.end(), reduced.begin(), reduced.end());
    Shape moved;
    for (const int64_t axis : order) moved.push_back(x.shape[axis]);
    const Array shuffled = temporary(x.dtype, moved);
    shuffle_into(x, order, shuffled);
    x = shuffled;
    first = kept.size();
  }
  const size_t last = first + reduced.size();
  x.shape = {product(x.shape, 0, first), product(x.shape, first, last), product(x.shape, last)};
  return {x, output(call, x.dtype, shape)};
}

template <typename T>
Map<T, 2> result(const Reduction& reduction) {
  return {static_cast<T*>(reduction.y.data), reduction.x.shape[0], reduction.x.shape[2]};
}

template <uint32_t DTypes, typename Expression>
void reduce_middle(const Reduction& reduction) {
  visit<DTypes>(reduction.x.dtype, [&]<typename T>() {
    result<T>(reduction).device(device()) =
        Expression()(around_axis<T>(reduction.x, 1), Along<1>());
  });
}

template <uint32_t DTypes, typename Expression>
Op reduce(const char* name, Expression /*stateless*/) {
  return {name, DTypes, [](KGCall* call) { reduce_middle<DTypes, Expression>(arrange(call)); }};
}

constexpr auto kSum = [](const auto& x, auto axis) { return x.sum(axis); };
constexpr auto kMinimum = []<typename Axis>(const auto& x, Axis axis) {
  return x.template minimum<Axis, Eigen::PropagateNaN>(axis);
};
constexpr auto kMaximum = []<typename Axis>(const auto& x, Axis axis) {
  return x.template maximum<Axis, Eigen::PropagateNaN>(axis);
};

/// Eigen has kernels of their own for a whole tensor and for its last axis.
void reduce_sum(KGCall* call) {
  const Reduction reduction = arrange(call);
  const Array& x = reduction.x;
  if (x.dtype != KG_FLOAT32 || x.shape[2] != 1) {
    return reduce_middle<kNumbers, std::remove_const_t<decltype(kSum)>>(reduction);
  }
  if (x.shape[0] == 1) {
    Map<float, 0>(static_cast<float*>(reduction.y.data)).device(device()) = flat<float>(x).sum();
    return;
  }
  const Map<float, 2> rows(static_cast<float*>(x.data), x.shape[0], x.shape[1]);
  flat<float>(reduction.y).device(device()) = rows.sum(Along<1>());
}

template <bool Greatest>
void arg_extreme(KGCall* call) {
  const Array x = input(call, 0);
  const size_t axis = positive_axis(kg_attr_int(call, "axis"), x.rank());
  Shape shape = x.shape;
  shape.erase(shape.begin() + static_cast<ptrdiff_t>(axis));
  const Map<float, 3> from = around_axis<float>(x, axis);
  Map<Index, 2> to(static_cast<Index*>(output(call, KG_INT64, shape).data), from.dimension(0),
                   from.dimension(2));
  to.device(device()) = [&] {
    if constexpr (Greatest)
      return from.argmax(1);
    else
      return from.argmin(1);
  }();
}

void cumsum(KGCall* call) {
  const Array x = input(call, 0);
  const size_t axis = positive_axis(kg_attr_int(call, "axis"), x.rank());
  const bool exclusive = kg_attr_bool(call, "exclusive");
  const auto scan = [&](const Array& from, const Array& to) {
    visit<kCommon>(x.dtype, [&]<typename T>() {
      around_axis<T>(to, axis).device(device()) = around_axis<T>(from, axis).cumsum(1, exclusive);
    });
  };
  const Array y = output(call, x.dtype, x.shape);
  if (!kg_attr_bool(call, "reverse")) return scan(x, y);
  std::vector<bool> axes(x.rank());
  axes[axis] = true;
  const Array scanned = temporary(x.dtype, x.shape);
  reverse_into(x, axes, y);
  scan(y, scanned);
  reverse_into(scanned, axes, y);
}

}  // namespace

std::vector<Op> reduction_ops() {
  return {
      {"reduce_sum", kNumbers, reduce_sum},
      reduce<KG_FLOAT32>("reduce_mean", [](const auto& x, auto axis) { return x.mean(axis); }),
      reduce<kCommon>("reduce_prod", [](const auto& x, auto axis) { return x.prod(axis); }),
      reduce<kCommon>("reduce_min", kMinimum),
      reduce<kCommon>("reduce_max", kMaximum),
      reduce<KG_BOOL>("reduce_any", [](const auto& x, auto axis) { return x.any(axis); }),
      reduce<KG_BOOL>("reduce_all", [](const auto& x, auto axis) { return x.all(axis); }),
      {"arg_min", KG_FLOAT32, arg_extreme<false>},
      {"arg_max", KG_FLOAT32, arg_extreme<true>},
      {"cumsum", kCommon, cumsum},
  };
}

}  // namespace kernelgate::eigen
