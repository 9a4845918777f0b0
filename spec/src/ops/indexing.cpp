// Ops that take or give positions.
#include <algorithm>

#include "rules.h"

namespace kernelgate {
namespace {

using Sizes = std::span<const int64_t>;

Types where_type(const Call& call) {
  if (call.inputs[0].rank() == 0) refuse_unspecified(call, "x", "rank 0");
  return {{DType::Int64, {0, call.inputs[0].rank()}}};
}

void draw_where(Drawing& drawing) {
  drawing.add({.type = {drawing.dtype(), drawing.subject(1)},
               .zero_share = drawing.pick<double>({0, 0.5, 0.5, 0.95})});
}

/// The shape of the slices of `shape` that the coordinates in input `indices` address.
Shape addressed_shape(const Call& call, size_t indices, Sizes shape) {
  require_rank(call, indices, 1);
  const Sizes list = call.inputs[indices].shape;
  if (list.back() == 0) refuse_unspecified(call, "indices", "a last axis of length 0");
  if (list.back() > std::ssize(shape)) {
    refuse_shape(call, indices, "its last axis is longer than the rank of " + format_shape(shape));
  }
  return join(list.first(list.size() - 1), shape.subspan(list.back()));
}

/// Adds coordinates into the leading axes of `shape`. Gives the shape of what they address.
Shape draw_coordinates(Drawing& drawing, const Shape& shape) {
  const int64_t depth = drawing.between(1, std::ssize(shape));
  const Sizes slice = Sizes(shape).subspan(depth);
  const Shape list = drawing.shape(0, std::min(3, kMaxRank - static_cast<int>(slice.size())), 0,
                                   room_beside(element_count(slice) * depth));
  drawing.add_coordinates(list, Shape(shape.begin(), shape.begin() + depth));
  return join(list, slice);
}

/// For an op that moves `count` slices to or from the `range` places that its indices can name.
Factors index_factors(size_t indices, const Axes& slice, const Axes& count, const Axes& range) {
  const auto repeats = [=](const Call& call) -> Level {
    const int64_t moved = element_count(*count(call));
    const int64_t places = element_count(*range(call));
    return {moved > 8 * places ? "many" : moved > places ? "some" : "few"};
  };
  return {.of_call = {size_factor("slice", slice, Grain::Medium),
                      size_factor("index_count", count, Grain::Coarse),
                      size_factor("index_range", range, Grain::Coarse),
                      rank_factor("index_rank", indices),
                      {"repeats", repeats}},
          .specials = {Special::NaN, Special::Infinity}};
}

/// `addressed` is the shape that the coordinates in input `indices` point into.
std::shared_ptr<const Factors> coordinate_factors(size_t indices, const Axes& addressed) {
  const auto depth = [=](const Call& call) { return call.inputs[indices].shape.back(); };
  const auto part = [=](bool leading) -> Axes {
    return [=](const Call& call) {
      const Shape shape = *addressed(call);
      const auto middle = shape.begin() + depth(call);
      return leading ? Shape(shape.begin(), middle) : Shape(middle, shape.end());
    };
  };
  Factors factors = index_factors(indices, part(false), axes_of(indices, 0, 1), part(true));
  factors.of_call.push_back({"index_depth", [=](const Call& call) -> Level {
                               const int64_t size = depth(call);
                               return {size < 4 ? std::to_string(size) : "4-or-more",
                                       Weight::Common, size};
                             }});
  return share(std::move(factors));
}

Types gather_nd_type(const Call& call) {
  return {{call.inputs[0].dtype, addressed_shape(call, 1, call.inputs[0].shape)}};
}

void draw_gather_nd(Drawing& drawing) {
  const Shape shape = drawing.subject(1, kMaxRank, 1);
  drawing.add_data(shape);
  draw_coordinates(drawing, shape);
}

Types scatter_nd_type(const Call& call) {
  Shape shape = integers_from(call, "shape", 0);
  const Shape updates = addressed_shape(call, 0, shape);
  if (call.inputs[1].shape != updates) refuse_shape(call, 1, "expected " + format_shape(updates));
  return {{call.inputs[1].dtype, std::move(shape)}};
}

void draw_scatter_nd(Drawing& drawing) {
  const Shape shape = drawing.shape(1, kMaxRank, 1);
  const Shape updates = draw_coordinates(drawing, shape);
  const int64_t slices = element_count(drawing.operands[0].type.shape);
  drawing.add(narrow_terms(drawing.dtype(), updates, slices));
  drawing.set("shape", Json::array_of(shape));
}

Types segment_sum_type(const Call& call) {
  const Sizes x = call.inputs[0].shape;
  const Sizes ids = call.inputs[1].shape;
  if (ids.size() > x.size() || !std::equal(ids.begin(), ids.end(), x.begin())) {
    refuse_shape(call, 1, "it is not a prefix of " + format_shape(x));
  }
  const Shape segments{integer_from(call, "num_segments", 0)};
  return {{call.inputs[0].dtype, join(segments, x.subspan(ids.size()))}};
}

void draw_segment_sum(Drawing& drawing) {
  const Shape shape = drawing.subject(1);
  const int64_t id_rank = drawing.chance(0.7) ? 1 : drawing.between(1, std::ssize(shape));
  const Shape ids(shape.begin(), shape.begin() + id_rank);
  const int64_t segments =
      drawing.count(1, room_beside(element_count(Sizes(shape).subspan(id_rank))));
  const int64_t lowest = drawing.chance(0.25) ? -drawing.between(1, 3) : 0;
  drawing.add(narrow_terms(drawing.dtype(), shape, element_count(ids) / segments));
  drawing.add_indices(ids, lowest, segments - 1);
  drawing.set("num_segments", segments);
}

std::shared_ptr<const Factors> segment_factors() {
  return share(index_factors(
      1, [](const Call& call) { return axes_of(0, call.inputs[1].shape.size())(call); }, axes_of(1),
      [](const Call& call) { return Shape{call.attrs.at("num_segments").integer()}; }));
}

Types gather_type(const Call& call) {
  const Sizes x = call.inputs[0].shape;
  const int axis = checked_axis(call);
  return {
      {call.inputs[0].dtype, join(join(x.first(axis), call.inputs[1].shape), x.subspan(axis + 1))}};
}

void draw_gather(Drawing& drawing) {
  const Shape shape = drawing.subject(1, kMaxRank - 1, 1);
  const int64_t axis = drawing.between(0, std::ssize(shape) - 1);
  drawing.add_data(shape);
  const Shape list = drawing.shape(0, 2, 0, room_beside(element_count(shape) / shape[axis]));
  drawing.add_indices(list, 0, shape[axis] - 1);
  drawing.set("axis", drawing.spell_axis(axis, shape));
}

std::shared_ptr<const Factors> gather_factors() {
  Factors factors = index_factors(
      1, [](const Call& call) { return axes_of(0, checked_axis(call) + 1)(call); }, axes_of(1),
      [](const Call& call) { return axis_of(0, checked_axis(call))(call); });
  const Axes outer = [](const Call& call) {
    return axes_of(0, 0, call.inputs[0].rank() - checked_axis(call))(call);
  };
  factors.of_call.insert(factors.of_call.end(), {size_factor("outer", outer, Grain::Coarse),
                                                 rank_factor("rank", 0), axis_spelling_factor()});
  return share(std::move(factors));
}

Types one_hot_type(const Call& call) {
  return {{parse_dtype(call.attrs.at("dtype").string()),
           join(call.inputs[0].shape, Shape{integer_from(call, "depth", 0)})}};
}

void draw_one_hot(Drawing& drawing) {
  const int64_t depth = drawing.size(1, 5000);
  drawing.add_between(drawing.dtype(), drawing.shape(0, kMaxRank - 1, 0, room_beside(depth)), 0,
                      depth - 1);
  drawing.set("depth", depth);
  if (drawing.chance(0.6)) drawing.set("dtype", dtype_name(drawing.pick(kUsualDTypes.list())));
}

std::shared_ptr<const Factors> one_hot_factors() {
  const Axes depth = [](const Call& call) { return Shape{call.attrs.at("depth").integer()}; };
  return share({.of_call = {size_factor("depth", depth, Grain::Coarse),
                            size_factor("index_count", axes_of(0), Grain::Coarse),
                            rank_factor("index_rank", 0)}});
}

}  // namespace

void add_indexing_ops(std::vector<Op>& ops) {
  ops.push_back({.name = "where",
                 .family = "core",
                 .meaning = "The int64 coordinates of the non-zero elements, [count, rank], in "
                            "row-major order. −0 is zero and NaN is not; a complex value is "
                            "non-zero if either part is. Rank 0 is unspecified.",
                 .dtypes = kAllDTypes - kFloat8s,
                 .inputs = {{"x"}},
                 .accuracy = kExactJump,
                 .shape_rule = where_type,
                 .draw = draw_where,
                 .differentiable = false,
                 .dynamic_length = true});
  ops.push_back({.name = "gather_nd",
                 .family = "core",
                 .meaning = "The last axis of indices, 1 to rank long, addresses the leading axes "
                            "of x. Negative and out-of-range indices are unspecified.",
                 .dtypes = kAllDTypes,
                 .inputs = {{"x"}, index_input("indices")},
                 .shape_rule = gather_nd_type,
                 .draw = draw_gather_nd,
                 .factors = coordinate_factors(1, axes_of(0))});
  ops.push_back({.name = "unsorted_segment_sum",
                 .family = "core",
                 .meaning = "Sums the slices of x by id into [num_segments, rest…]; the ids' shape "
                            "is a prefix of x's. Empty segments are 0 and negative ids are "
                            "dropped. An id ≥ num_segments is unspecified.",
                 .dtypes = kNumbers,
                 .inputs = {{"x"}, index_input("segment_ids")},
                 .attributes = {{"num_segments", AttributeKind::Integer}},
                 .accuracy = kNarrowSum,
                 .shape_rule = segment_sum_type,
                 .draw = draw_segment_sum,
                 .factors = segment_factors()});
  ops.push_back({.name = "gather",
                 .family = "movement",
                 .meaning = "The slices of x at the indices along the axis. Negative and "
                            "out-of-range indices are unspecified.",
                 .dtypes = kAllDTypes,
                 .inputs = {{"x"}, index_input("indices")},
                 .attributes = {{"axis", AttributeKind::Integer, 0}},
                 .shape_rule = gather_type,
                 .draw = draw_gather,
                 .factors = gather_factors()});
  ops.push_back({.name = "scatter_nd",
                 .family = "movement",
                 .meaning = "Zeros, with the updates added where gather_nd would read them. "
                            "Negative and out-of-range indices are unspecified.",
                 .dtypes = kNumbers,
                 .inputs = {index_input("indices"), {"updates"}},
                 .attributes = {{"shape", AttributeKind::Integers}},
                 .accuracy = kNarrowSum,
                 .shape_rule = scatter_nd_type,
                 .draw = draw_scatter_nd,
                 .factors = coordinate_factors(0, result_shape)});
  ops.push_back({.name = "one_hot",
                 .family = "movement",
                 .meaning = "A new last axis of length depth, 1 at each index and 0 elsewhere. "
                            "Negative and out-of-range indices are unspecified.",
                 .dtypes = kIndices,
                 .inputs = {{"indices"}},
                 .attributes = {{"depth", AttributeKind::Integer},
                                {"dtype", AttributeKind::DType, "float32"}},
                 .shape_rule = one_hot_type,
                 .draw = draw_one_hot,
                 .differentiable = false,
                 .factors = one_hot_factors()});
}

}  // namespace kernelgate
