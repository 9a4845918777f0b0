// Ops that move elements to places that the attributes alone decide.

#include <algorithm>

#include "kernelgate/spec/body.h"
#include "kernelgate/spec/format.h"
#include "rules.h"

namespace kernelgate {
namespace {

/// The most that a mode can pad an axis by.
int64_t padding_limit(std::string_view mode, int64_t size) {
  if (mode == "constant") return INT64_MAX;
  return mode == "symmetric" ? size : size - 1;
}

Types pad_type(const Call& call) {
  TensorType type = call.inputs[0];
  const Json::Array& pairs = call.attrs.at("paddings").array();
  if (pairs.size() > type.shape.size()) {
    refuse_attribute(call, "paddings",
                     format_text("{} pairs for rank {}", pairs.size(), type.rank()));
  }
  if (type.rank() == 0) refuse_unspecified(call, "x", "rank 0");
  if (pairs.size() < type.shape.size())
    refuse_unspecified(call, "paddings", "fewer pairs than axes");
  for (int axis = 0; axis < type.rank(); ++axis) {
    const int64_t limit = padding_limit(call.attrs.at("mode").string(), type.shape[axis]);
    for (const Json& amount : pairs[axis].array()) {
      if (amount.integer() < 0) refuse_unspecified(call, "paddings", "negative padding");
      if (amount.integer() > limit) refuse_unspecified(call, "paddings", "a mirror past its limit");
      type.shape[axis] += amount.integer();
    }
  }
  return {type};
}

void draw_pad(Drawing& drawing) {
  const auto mode =
      drawing.pick<std::string_view>({"constant", "constant", "reflect", "symmetric"});
  const Shape shape = drawing.subject(1, kMaxRank, mode == "constant" ? 0 : 1);
  drawing.add_data(shape);
  Json::Array pairs;
  for (const int64_t size : shape) {
    const int64_t most = std::min<int64_t>(padding_limit(mode, size), shape.size() > 3 ? 1 : 9);
    Json::Array pair{0, 0};
    if (drawing.chance(0.7))
      pair = {drawing.size(0, most), drawing.between(0, std::min<int64_t>(most, 3))};
    if (drawing.chance(0.5)) std::swap(pair[0], pair[1]);
    pairs.emplace_back(std::move(pair));
  }
  drawing.set("paddings", std::move(pairs));
  if (mode != "constant") {
    drawing.set("mode", mode);
  } else if (drawing.chance(0.7)) {
    drawing.set("value", drawing.element());
  }
}

Types reshape_type(const Call& call) {
  const TensorType& x = call.inputs[0];
  Shape shape = integers_from(call, "shape", -1);
  if (std::count(shape.begin(), shape.end(), -1) > 1)
    refuse_attribute(call, "shape", "only one size may be -1");
  if (const auto open = std::find(shape.begin(), shape.end(), -1); open != shape.end()) {
    *open = 1;
    if (element_count(shape) == 0) refuse_unspecified(call, "shape", "-1 beside a size of 0");
    *open = x.size() / element_count(shape);
  }
  if (element_count(shape) != x.size()) {
    refuse_attribute(call, "shape", format_text("it does not hold the {} elements of x", x.size()));
  }
  return {{x.dtype, std::move(shape)}};
}

void draw_reshape(Drawing& drawing) {
  const Shape from = drawing.subject();
  drawing.add_data(from);
  Shape to(drawing.between(from.empty() ? 0 : 1, 5), 1);
  for (const int64_t size : from) to[drawing.between(0, std::ssize(to) - 1)] *= size;
  drawing.set("shape", Json::array_of(to));
}

Types transpose_type(const Call& call) {
  const TensorType& x = call.inputs[0];
  Shape shape;
  for (const int64_t axis : integers_from(call, "perm", INT64_MIN, x.rank())) {
    shape.push_back(x.shape[checked_axis(call, "perm", axis)]);
  }
  const std::vector<bool> named = axis_mask(call.attrs.at("perm"), x.rank());
  if (std::count(named.begin(), named.end(), false) > 0)
    refuse_attribute(call, "perm", "it repeats an axis");
  return {{x.dtype, std::move(shape)}};
}

void draw_transpose(Drawing& drawing) {
  const Shape shape = drawing.subject();
  drawing.add_data(shape);
  std::vector<int64_t> perm = drawing.axes(shape, shape.size());
  for (int64_t& axis : perm) axis = positive_axis(axis, static_cast<int>(shape.size()));
  drawing.set("perm", Json::array_of(perm));
}

Level permutation_level(const Call& call) {
  const int rank = call.inputs[0].rank();
  Shape perm = call.attrs.at("perm").integers();
  for (int64_t& axis : perm) axis = positive_axis(axis, rank);
  if (std::is_sorted(perm.begin(), perm.end())) return {"identity"};
  if (perm.back() == rank - 1) return {"last-kept"};
  if (perm.back() == rank - 2 && perm[rank - 2] == rank - 1) return {"last-two-swapped"};
  if (std::is_sorted(perm.rbegin(), perm.rend())) return {"reversed"};
  // As between channels first and channels last.
  const auto moved = std::is_sorted_until(perm.begin(), perm.end());
  return {std::is_sorted(moved, perm.end()) ? "rotated" : "shuffled"};
}

Types concat_type(const Call& call) {
  TensorType type = call.inputs[0];
  const int axis = checked_axis(call);
  for (size_t input = 1; input < call.inputs.size(); ++input) {
    require_rank(call, input, type.rank(), type.rank());
    Shape other = call.inputs[input].shape;
    other[axis] += type.shape[axis];
    type.shape[axis] = other[axis];
    if (other != type.shape) refuse_shape(call, input, "it differs from the first off the axis");
    element_count(type.shape);
  }
  return {type};
}

void draw_concat(Drawing& drawing) {
  Shape shape = drawing.subject(1);
  const int64_t axis = drawing.between(0, std::ssize(shape) - 1);
  drawing.set("axis", drawing.spell_axis(axis, shape));
  // Kernels take their inputs in batches, of up to 128.
  const bool many = element_count(shape) <= 64 && drawing.chance(0.1);
  const int64_t count = many ? drawing.pick<int64_t>({9, 17, 33, 65, 130}) : drawing.between(1, 4);
  const bool alike = many || drawing.chance(0.3);
  const int64_t beside = element_count(shape) / std::max<int64_t>(shape[axis], 1);
  for (int64_t input = 0; input < count; ++input) {
    drawing.add_data(shape);
    if (!alike) shape[axis] = drawing.count(0, room_beside(beside * count));
  }
}

Level concat_axis_level(const Call& call) {
  const int axis = checked_axis(call);
  return {axis == call.inputs[0].rank() - 1 ? "last" : axis == 0 ? "first" : "middle"};
}

Level concat_inputs_level(const Call& call) {
  const int64_t count = std::ssize(call.inputs);
  if (count > 8) return {count > 64 ? "over-64" : "over-8", Weight::Apart, count};
  return {count < 3 ? std::to_string(count) : "3-to-8", Weight::Common, count};
}

Types slice_type(const Call& call) {
  const TensorType& x = call.inputs[0];
  const Shape begin = integers_from(call, "begin", 0, x.rank());
  Shape size = integers_from(call, "size", -1, x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t rest = x.shape[axis] - begin[axis];
    if (rest < 0) refuse_attribute(call, "begin", "it lies past the end of x");
    if (size[axis] > rest) refuse_attribute(call, "size", "it reaches past the end of x");
    if (size[axis] == -1) size[axis] = rest;
  }
  return {{x.dtype, std::move(size)}};
}

void draw_slice(Drawing& drawing) {
  const Shape shape = drawing.subject(1);
  drawing.add_data(shape);
  Shape begin;
  Shape size;
  for (const int64_t whole : shape) {
    size.push_back(drawing.chance(0.4) ? whole : drawing.size(0, whole));
    begin.push_back(drawing.between(0, whole - size.back()));
  }
  drawing.set("begin", Json::array_of(begin));
  drawing.set("size", Json::array_of(size));
}

Types tile_type(const Call& call) {
  const TensorType& x = call.inputs[0];
  Shape shape = integers_from(call, "reps", 0, x.rank());
  for (int axis = 0; axis < x.rank(); ++axis)
    shape[axis] = element_count(Shape{shape[axis], x.shape[axis]});
  return {{x.dtype, std::move(shape)}};
}

void draw_tile(Drawing& drawing) {
  const Shape shape = drawing.subject(1);
  drawing.add_data(shape);
  const auto rank = static_cast<int>(shape.size());
  const int64_t most = std::min<int64_t>(64, room_beside(element_count(shape)) + 1);
  drawing.set("reps", Json::array_of(drawing.shape(rank, rank, 0, most)));
}

Types reverse_type(const Call& call) {
  checked_axes(call);
  return same_type(call);
}

void draw_reverse(Drawing& drawing) {
  const Shape shape = drawing.subject(1);
  drawing.add_data(shape);
  drawing.set("axes", Json::array_of(drawing.axes(shape, drawing.between(0, std::ssize(shape)))));
}

Types broadcast_to_type(const Call& call) {
  Shape shape = integers_from(call, "shape", 0);
  if (broadcast(call, 0, shape, call.inputs[0].shape) != shape) {
    refuse_shape(call, 0, "it does not broadcast to " + format_shape(shape));
  }
  return {{call.inputs[0].dtype, std::move(shape)}};
}

void draw_broadcast_to(Drawing& drawing) {
  Shape shape = drawing.subject(0, kMaxRank - 1);
  drawing.add_data(drawing.broadcastable(shape));
  if (drawing.chance(0.5)) shape.insert(shape.begin(), drawing.size(0, 4));
  drawing.set("shape", Json::array_of(shape));
}

Level touched_level(const std::vector<bool>& touched) {
  const auto count = std::count(touched.begin(), touched.end(), true);
  if (count == 0) return {"none"};
  if (!touched.back()) return {"not-last"};
  return {count == 1 ? "last" : "last-and-more"};
}

/// Which axes of the result differ in size from those of x.
Level resized_level(const Call& call) {
  const Shape& x = call.inputs[0].shape;
  const Shape result = result_shape(call);
  std::vector<bool> resized(result.size(), true);
  for (size_t back = 1; back <= x.size(); ++back)
    resized[result.size() - back] = x[x.size() - back] != result[result.size() - back];
  return touched_level(resized);
}

Level reversed_level(const Call& call) { return touched_level(checked_axes(call)); }

std::shared_ptr<const Factors> movement_factors(const std::vector<Factor>& more) {
  Factors factors = shape_factors();
  factors.of_call.insert(factors.of_call.end(), more.begin(), more.end());
  return share(std::move(factors));
}

}  // namespace

void add_movement_ops(std::vector<Op>& ops) {
  using Kind = AttributeKind;
  std::string_view family = "core";
  const auto add = [&](std::string_view name, std::vector<AttributeSpec> attributes,
                       Types (*shape_rule)(const Call&), void (*draw)(Drawing&),
                       std::string_view meaning) -> Op& {
    return ops.emplace_back(Op{.name = name,
                               .family = family,
                               .meaning = meaning,
                               .dtypes = kAllDTypes,
                               .inputs = {{"x"}},
                               .attributes = std::move(attributes),
                               .shape_rule = shape_rule,
                               .draw = draw});
  };
  const auto resizing = movement_factors({{"resized", resized_level}});
  add("pad",
      {{"paddings", Kind::Pairs},
       {"value", Kind::Element, 0},
       {"mode", Kind::Choice, "constant", {"constant", "reflect", "symmetric"}}},
      pad_type, draw_pad,
      "One [before, after] for each axis. Modes: constant, reflect (at most size − 1), symmetric "
      "(at most size). More pairs than axes, or a pair of another length, is invalid_attribute. "
      "Fewer pairs, negative padding, a mirror past its limit (so reflect on any empty tensor) and "
      "rank 0 are unspecified.")
      .factors = resizing;
  add("clone", {}, same_type, draw_one_input, "A copy.").elementwise = true;
  ops.back().body = [](Body& body) { body.give(body.reshape(body.input(0), body.input(0).shape)); };
  ops.back().factors = elementwise_factors();

  family = "movement";
  add("reshape", {{"shape", Kind::Integers}}, reshape_type, draw_reshape,
      "The same elements in another shape, where one size may be −1.")
      .may_be_view = true;
  add("transpose", {{"perm", Kind::Integers}}, transpose_type, draw_transpose,
      "Axis i of the result is axis perm[i] of x.")
      .may_be_view = true;
  ops.back().factors =
      movement_factors({{"perm", permutation_level},
                        size_factor("second_last_axis", axis_of(0, -2), Grain::Coarse)});
  add("concat", {{"axis", Kind::Integer}}, concat_type, draw_concat,
      "The inputs, joined along the axis.")
      .variadic = true;
  ops.back().factors =
      movement_factors({{"axis", concat_axis_level}, {"input_count", concat_inputs_level}});
  add("slice", {{"begin", Kind::Integers}, {"size", Kind::Integers}}, slice_type, draw_slice,
      "A block of x; a size of −1 reaches the end.")
      .may_be_view = true;
  ops.back().factors = resizing;
  add("tile", {{"reps", Kind::Integers}}, tile_type, draw_tile, "x, repeated along each axis.")
      .may_be_view = true;
  ops.back().factors = resizing;
  add("reverse", {{"axes", Kind::Integers}}, reverse_type, draw_reverse,
      "x, reversed along the axes.")
      .may_be_view = true;
  ops.back().factors = movement_factors({{"axes", reversed_level}});
  add("broadcast_to", {{"shape", Kind::Integers}}, broadcast_to_type, draw_broadcast_to,
      "x, broadcast to the shape.")
      .may_be_view = true;
  ops.back().factors = resizing;
}

}  // namespace kernelgate
