// Resampling, with the coordinates and filters of ONNX's Resize.
#include "kernelgate/spec/resize.h"

#include <algorithm>
#include <cmath>

#include "body_parts.h"
#include "kernelgate/spec/format.h"
#include "rules.h"

namespace kernelgate {
namespace {

/// Output i lies at (i + lead)·step + shift.
struct Sampling {
  int64_t size;
  int64_t count;
  long double scale;
  long double lead = 0;
  long double step = 0;
  long double shift = 0;

  long double at(int64_t i) const { return (i + lead) * step + shift; }
  /// More than float32's rounding moves a coordinate by.
  long double doubt(int64_t i) const { return 0x1p-21L * (std::abs(at(i)) + std::abs(shift)); }
  bool is_identity() const { return count == size && at(0) == 0 && (step == 1 || size == 1); }
  bool is_outside(int64_t i) const { return at(i) < 0 || at(i) > size - 1; }
};

bool crops(const Call& call) {
  return call.attrs.at("coordinates").string() == "tf_crop_and_resize";
}

Sampling sampling_of(const Call& call, int axis) {
  const auto real = [&](std::string_view name, int at) {
    return call.attrs.at(name).array()[at].number();
  };
  const int64_t size = call.inputs[0].shape[axis];
  const int64_t count = call.attrs.at("sizes").array()[axis].integer();
  const long double scale =
      call.attrs.at("scales").is_null() ? 1.0L * count / size : real("scales", axis);
  Sampling sampling{size, count, scale, 0.5, 1 / scale, -0.5};
  const std::string& kind = call.attrs.at("coordinates").string();
  if (kind == "half_pixel_symmetric") sampling.shift += (size - count / scale) / 2;
  if (kind == "pytorch_half_pixel" && count == 1) return {size, count, scale};
  if (kind == "asymmetric") return {size, count, scale, 0, 1 / scale};
  if (kind != "align_corners" && !crops(call)) return sampling;
  const long double last = size - 1;
  const long double from = crops(call) ? real("roi", axis) * last : 0;
  const long double to = crops(call) ? real("roi", axis + call.inputs[0].rank()) * last : last;
  if (count == 1) return {size, count, scale, 0, 0, crops(call) ? (from + to) / 2 : 0};
  return {size, count, scale, 0, (to - from) / (count - 1), from};
}

Types resized_type(const Call& call) {
  const TensorType& x = call.inputs[0];
  Shape sizes = integers_from(call, "sizes", 0, x.rank());
  const auto reals = [&](std::string_view name, size_t count) -> const Json::Array& {
    const Json& list = call.attrs.at(name);
    if (!list.is_array() || list.array().size() != count)
      refuse_attribute(call, name, format_text("expected {} values", count));
    return list.array();
  };
  if (crops(call)) reals("roi", 2 * sizes.size());
  if (!call.attrs.at("scales").is_null()) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      const double scale = reals("scales", sizes.size())[axis].number();
      if (!(scale > 0) || std::abs(scale * static_cast<double>(x.shape[axis]) - sizes[axis]) > 1)
        refuse_attribute(call, "scales", "they must be positive, and give the sizes to within 1");
    }
  }
  if (x.size() == 0 || element_count(sizes) == 0)
    refuse_unspecified(call, "sizes", "an empty axis");
  return {{x.dtype, std::move(sizes)}};
}

/// The coordinate as nearest_mode takes it, so that it only remains to round down, or else up.
std::pair<long double, bool> to_be_rounded(const Call& call, long double coordinate) {
  const std::string& mode = call.attrs.at("nearest_mode").string();
  if (mode == "round_prefer_floor") return {coordinate - 0.5L, true};
  if (mode == "round_prefer_ceil") return {coordinate + 0.5L, false};
  return {coordinate, mode == "ceil"};
}

Value indices_within(Body& body, const Shape& shape, std::vector<long double> places,
                     int64_t size) {
  for (long double& place : places) place = std::clamp<long double>(place, 0, size - 1);
  return body.numbers({DType::Int64, shape}, std::move(places));
}

Value nearest(Body& body, const Value& x, int axis, const Sampling& sampling) {
  std::vector<long double> places(sampling.count);
  for (int64_t i = 0; i < sampling.count; ++i) {
    const auto [coordinate, up] = to_be_rounded(body.call(), sampling.at(i));
    // A tie must stay one, though the step is rounded even here.
    const long double slack = sampling.doubt(i) * 0x1p-38L;
    places[i] = up ? std::ceil(coordinate - slack) : std::floor(coordinate + slack);
  }
  return gathered(body, x, axis, indices_within(body, {sampling.count}, places, sampling.size));
}

/// Keys's kernel of a distance. Its two pieces are 0 where they meet, so their sum needs no test.
Value cubic_weights(Body& body, const Value& distance) {
  const long double a = body.attribute("cubic_a").number();
  const auto piece = [&](int from, std::initializer_list<long double> coefficients) {
    const Value d = body.apply("clip", {distance}, {{"min", from}, {"max", from + 1}});
    Value sum = body.number(d.dtype, *coefficients.begin());
    for (const long double coefficient : std::span(coefficients).subspan(1))
      sum = with_number(body, "add", body.apply("mul", {sum, d}), coefficient);
    return sum;
  };
  return body.apply("add", {piece(0, {a + 2, -a - 3, 0, 1}), piece(1, {a, -5 * a, 8 * a, -4 * a})});
}

/// The coordinates are worked out in the body, since their rounding is most of a kernel's error.
Value interpolated(Body& body, const Value& x, int axis, const Sampling& sampling) {
  const bool cubic = body.attribute("mode").string() == "cubic";
  const bool excludes = body.attribute("exclude_outside").boolean();
  const long double narrowing =
      body.attribute("antialias").boolean() ? std::min(sampling.scale, 1.0L) : 1;
  // With a margin for the taps that a rounded coordinate may reach.
  const long double support = (cubic ? 2 : 1) / narrowing + 0.25L;
  const auto taps = static_cast<int64_t>(2 * support) + 1;
  const Shape table{sampling.count, taps};
  std::vector<long double> places;
  std::vector<long double> inside;
  for (int64_t i = 0; i < sampling.count; ++i) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      places.push_back(std::ceil(sampling.at(i) - support) + tap);
      inside.push_back(places.back() >= 0 && places.back() < sampling.size ? 1 : 0);
    }
  }
  const DType wide = x.dtype == DType::Float64 ? DType::Float64 : DType::Float32;
  Value at = with_number(body, "add", counting(body, {wide, {sampling.count, 1}}), sampling.lead);
  at = with_number(body, "add", with_number(body, "mul", at, sampling.step), sampling.shift);
  Value distance =
      body.apply("abs", {body.apply("sub", {at, body.numbers({wide, table}, places)})});
  if (narrowing < 1) distance = with_number(body, "mul", distance, narrowing);
  Value weights = cubic ? cubic_weights(body, distance)
                        : body.apply("relu", {body.apply("sub", {body.number(wide, 1), distance})});
  if (excludes) weights = body.apply("mul", {weights, body.numbers({wide, table}, inside)});
  if (excludes || narrowing < 1) {
    const Json::Object rows{{"axes", Json::Array{1}}, {"keep_dims", true}};
    weights = body.apply("div", {weights, body.apply("reduce_sum", {weights}, rows)});
  }
  const std::span shape(x.shape);
  const Value lines = body.reshape(
      x, {element_count(shape.first(axis)), sampling.size, element_count(shape.subspan(axis + 1))});
  const Value terms = body.apply(
      "mul", {gathered(body, lines, 1, indices_within(body, table, places, sampling.size)),
              body.reshape(body.cast(weights, x.dtype), {sampling.count, taps, 1})});
  Shape result = x.shape;
  result[axis] = sampling.count;
  return body.reshape(body.apply("reduce_sum", {terms}, {{"axes", Json::Array{2}}}), result);
}

Value extrapolated(Body& body, const Value& y, int axis, const Sampling& sampling) {
  std::vector<long double> outside(sampling.count);
  for (int64_t i = 0; i < sampling.count; ++i) outside[i] = sampling.is_outside(i) ? 1 : 0;
  Shape line(y.rank() - axis, 1);
  line[0] = sampling.count;
  return body.apply("select",
                    {body.numbers({DType::Bool, line}, outside),
                     body.number(y.dtype, body.attribute("extrapolation_value").number()), y});
}

void resize(Body& body) {
  const auto resample = body.attribute("mode").string() == "nearest" ? nearest : interpolated;
  Value y = body.input(0);
  for (int axis = y.rank(); axis-- > 0;) {
    const Sampling sampling = sampling_of(body.call(), axis);
    if (!sampling.is_identity()) y = resample(body, y, axis, sampling);
  }
  for (int axis = 0; crops(body.call()) && axis < y.rank(); ++axis)
    y = extrapolated(body, y, axis, sampling_of(body.call(), axis));
  body.give(body.reshape(y, y.shape));
}

void draw_resize(Drawing& drawing) {
  const auto mode = drawing.pick<std::string_view>({"nearest", "linear", "cubic"});
  const bool smooths = mode != "nearest" && drawing.chance(0.25);
  const int64_t axes = mode == "cubic" || smooths ? 2 : drawing.between(1, 3);
  Shape x{drawing.count(1, 2), drawing.count(1, axes == 3 ? 3 : 17)};
  Shape sizes = x;
  const auto ratio = drawing.pick<double>({2, 0.5, 0, 0});
  for (int64_t axis = 0; axis < axes; ++axis) {
    x.push_back(1 + drawing.count(1, axes == 1 ? 600 : axes == 2 ? 17 : 7));
    const auto scaled = static_cast<int64_t>(ratio * static_cast<double>(x.back()));
    sizes.push_back(ratio > 0 ? scaled : drawing.between(x.back() / 3 + 1, 2 * x.back() + 1));
  }
  drawing.add({{drawing.dtype(), x}, Operand::Role::Finite});
  drawing.set("sizes", Json::array_of(sizes));
  drawing.set("mode", mode);
  drawing.set("coordinates",
              drawing.pick<std::string_view>({"half_pixel", "half_pixel", "align_corners",
                                              "asymmetric", "pytorch_half_pixel"}));
  if (mode == "nearest") {
    drawing.set("nearest_mode", drawing.pick<std::string_view>(
                                    {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
  }
  if (mode == "cubic" && drawing.chance(0.5)) drawing.set("cubic_a", -0.5);
  if (smooths) drawing.set("antialias", true);
  if (smooths || (mode == "cubic" && drawing.chance(0.3))) drawing.set("exclude_outside", true);
}

std::shared_ptr<const Factors> resize_factors() {
  const auto ratio = [](const Call& call) -> Level {
    if (call.inputs[0].rank() == 0) return {};
    const int64_t from = call.inputs[0].shape.back();
    const int64_t to = call.attrs.at("sizes").array().back().integer();
    return {to == 2 * from ? "double" : 2 * to == from ? "half" : to < from ? "down" : "up"};
  };
  return share({.of_call = {size_factor("channels", axis_of(0, 1), Grain::Coarse),
                            rank_factor("rank", 0),
                            {"sizes", ratio}},
                .has_rows = false,
                .crossed = {"dtype=float32 direction mode coordinates"}});
}

}  // namespace

std::vector<bool> undecided_positions(const Call& call, int axis) {
  const Sampling sampling = sampling_of(call, axis);
  const auto is_short = [](long double value) { return std::fmod(value, 0x1p-10L) == 0; };
  const bool exact = is_short(sampling.step) && is_short(sampling.shift) && sampling.size < 8192 &&
                     static_cast<float>(sampling.scale) == sampling.scale;
  std::vector<bool> undecided(sampling.count);
  for (int64_t i = 0; i < sampling.count && !exact; ++i) {
    const long double at = sampling.at(i);
    const auto is_near = [&](long double a, long double b) {
      return std::abs(a - b) < sampling.doubt(i);
    };
    const long double rounded = to_be_rounded(call, at).first;
    const bool picks = call.attrs.at("mode").string() == "nearest";
    undecided[i] = (picks && is_near(rounded, std::round(rounded))) ||
                   (crops(call) && (is_near(at, 0) || is_near(at, sampling.size - 1)));
  }
  return undecided;
}

void add_resize(std::vector<Op>& ops) {
  using Kind = AttributeKind;
  ops.push_back(
      {.name = "resize",
       .family = "resampling",
       .meaning = "x resampled to the sizes, as ONNX's Resize: nearest, linear or cubic. scales, "
                  "one for each axis, default to the ratios of the sizes. coordinates are "
                  "half_pixel, half_pixel_symmetric, pytorch_half_pixel, align_corners, "
                  "asymmetric, or tf_crop_and_resize with a roi. Unspecified where float32's "
                  "rounding of a coordinate could pick another element, and beside an element "
                  "that is not finite unless the mode is nearest.",
       .dtypes = kFloats,
       .inputs = {{"x"}},
       .attributes = {{"sizes", Kind::Integers},
                      {"scales", Kind::Reals, Json()},
                      {"mode", Kind::Choice, "nearest", {"nearest", "linear", "cubic"}},
                      {"coordinates",
                       Kind::Choice,
                       "half_pixel",
                       {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                        "asymmetric", "tf_crop_and_resize"}},
                      {"nearest_mode",
                       Kind::Choice,
                       "round_prefer_floor",
                       {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}},
                      {"cubic_a", Kind::Real, -0.75},
                      {"exclude_outside", Kind::Boolean, false},
                      {"antialias", Kind::Boolean, false},
                      {"roi", Kind::Reals, Json()},
                      {"extrapolation_value", Kind::Real, 0}},
       .accuracy = kComposed,
       .shape_rule = resized_type,
       .draw = draw_resize,
       .body = resize,
       .factors = resize_factors()});
}

}  // namespace kernelgate
