#include "contraction_factors.h"

#include <algorithm>

#include "rules.h"

namespace kernelgate {
namespace {

constexpr int64_t kMostMatrixElements = 280000;
constexpr int64_t kMostProducts = 1 << 24;
constexpr DTypeSet kContractedDTypes{DType::Int8, DType::Float16, DType::BFloat16, DType::Float32};

/// The rows or the columns of a matmul's operand, once it is transposed.
Axes matrix_axis(size_t input, bool rows) {
  return [=](const Call& call) {
    const bool transposed = call.attrs.at(input == 0 ? "transpose_a" : "transpose_b").boolean();
    return axis_of(input, rows == transposed ? -1 : -2)(call);
  };
}

Shape batch_axes(const Call& call) {
  Shape shape = result_shape(call);
  shape.resize(shape.size() - 2);
  return shape;
}

Level ranks_level(const Call& call) {
  const int a = call.inputs[0].rank();
  const int b = call.inputs[1].rank();
  if (a != b) return {a > b ? "a-higher" : "b-higher"};
  return a > 4 ? rare("5-or-more") : Level{a == 2 ? "2" : a == 3 ? "3" : "4"};
}

/// Which operands are used for several matrices of the result.
Level shared_level(const Call& call) {
  const auto is_shared = [&](size_t input) {
    return element_count(*axes_of(input, 0, 2)(call)) < element_count(batch_axes(call));
  };
  if (is_shared(0)) return is_shared(1) ? rare("both") : Level{"a"};
  return {is_shared(1) ? "b" : "none"};
}

/// Kernels for large sizes may need the others to fill a tile.
Factor tile_factor(std::vector<Axes> sizes) {
  return {"fills_tile",
          [sizes = std::move(sizes)](const Call& call) -> Level {
            const auto fills = [&](const Axes& axes) { return element_count(*axes(call)) >= 16; };
            return {std::all_of(sizes.begin(), sizes.end(), fills) ? "yes" : "no"};
          },
          false};
}

Shape window_of(const Call& call) {
  if (const Json* window = call.attrs.find("window")) return window->integers();
  return {call.inputs[1].shape[0], call.inputs[1].shape[1]};
}

/// How far the window reaches along an axis.
int64_t extent_of(const Call& call, int axis) {
  const Json* dilations = call.attrs.find("dilations");
  return (window_of(call)[axis] - 1) * (dilations != nullptr ? dilations->integers()[axis] : 1) + 1;
}

Level window_level(const Call& call) {
  const Shape window = window_of(call);
  if (std::max(window[0], window[1]) >= 128) return rare("long");
  if (window[0] != window[1]) {
    if (window[0] == 1) return {"1xn"};
    return rare(window[1] == 1 ? "nx1" : "oblong");
  }
  if (window[0] > 5) return {"over-5x5"};
  const std::string side = std::to_string(window[0]);
  return {side + "x" + side, window[0] == 4 ? Weight::Rare : Weight::Common};
}

Level strides_level(const Call& call) {
  const Shape strides = call.attrs.at("strides").integers();
  if (strides[0] != strides[1]) return {"unequal"};
  return strides[0] > 2 ? rare("over-2") : Level{std::to_string(strides[0])};
}

Level dilations_level(const Call& call) {
  const Shape dilations = call.attrs.at("dilations").integers();
  if (dilations[0] != dilations[1]) return rare("unequal");
  if (dilations[0] > 2) return rare(dilations[0] == 3 ? "3" : "4-or-more");
  return {std::to_string(dilations[0])};
}

Level paddings_level(const Call& call) {
  bool any = false;
  bool uneven = false;
  bool wide = false;
  for (const int axis : {0, 1}) {
    const Shape pair = call.attrs.at("paddings").array()[axis].integers();
    any |= pair[0] + pair[1] > 0;
    uneven |= pair[0] != pair[1];
    wide |= std::max(pair[0], pair[1]) > extent_of(call, axis) / 2;
  }
  if (wide) return rare("over-half");
  return {uneven ? "uneven" : any ? "even" : "none"};
}

/// How the windows meet the end of the image.
Level fit_level(const Call& call) {
  const Shape& x = call.inputs[0].shape;
  if (extent_of(call, 0) > x[1] || extent_of(call, 1) > x[2]) return rare("image-smaller");
  if (extent_of(call, 0) == x[1] && extent_of(call, 1) == x[2]) return rare("whole-image");
  for (const int axis : {0, 1}) {
    const Shape pair = call.attrs.at("paddings").array()[axis].integers();
    const int64_t room = x[axis + 1] + pair[0] + pair[1] - extent_of(call, axis);
    if (room % call.attrs.at("strides").integers()[axis] != 0) return rare("remainder");
  }
  return rare("exact");
}

Level grouping_level(const Call& call) {
  const int64_t groups = call.attrs.at("groups").integer();
  const Shape& filter = call.inputs[1].shape;
  if (groups == 1) return {"dense"};
  if (filter[2] != 1) return {"grouped"};
  return {filter[3] == groups ? "depthwise" : "multiplier"};
}

/// The sizes that every sliding window has.
std::vector<Factor> sliding_factors(std::string window) {
  const auto batch = [](const Call& call) -> Level {
    return {call.inputs[0].shape[0] == 1 ? "no" : "yes"};
  };
  return {
      size_factor("channels", axis_of(0, 3), Grain::Medium),
      {std::move(window), window_level},
      {"strides", strides_level},
      {"paddings", paddings_level},
      size_factor("width", axis_of(0, 2), Grain::Coarse),
      size_factor("height", axis_of(0, 1), Grain::Paired),
      size_factor("batch", axis_of(0, 0), Grain::Paired),
      {"batched", batch},
      {"fit", fit_level},
      size_factor("image", axes_of(0, 1, 1), Grain::LongOnly),
      size_factor("pixels", axes_of(0, 0, 1), Grain::LongOnly),
      size_factor(
          "planes",
          [](const Call& call) { return Shape{call.inputs[0].shape[0], call.inputs[0].shape[3]}; },
          Grain::LongOnly),
      size_factor("taps", window_of, Grain::LongOnly)};
}

Shape draw_window(Drawing& drawing) {
  if (drawing.chance(0.7)) {
    const auto side = drawing.pick<int64_t>({1, 1, 1, 2, 2, 3, 3, 3, 3, 4, 5, 5, 7, 7, 8, 11, 17});
    return {side, side};
  }
  Shape window{drawing.chance(0.7) ? 1 : drawing.between(2, 5), drawing.count(1, 256)};
  if (drawing.chance(0.3)) std::swap(window[0], window[1]);
  return window;
}

/// Both 1, both alike, or unequal.
Shape draw_steps(Drawing& drawing, double chance_of_ones) {
  if (drawing.chance(chance_of_ones)) return {1, 1};
  if (drawing.chance(0.35)) return {drawing.between(1, 3), drawing.between(1, 3)};
  const auto step = drawing.pick<int64_t>({2, 2, 2, 3, 4});
  return {step, step};
}

/// Draws x, with about `most_pixels` at most, and the strides and paddings for a window of
/// `extents`. A window may lie over padding alone only where that is `allowed`.
void draw_sliding(Drawing& drawing, const Shape& extents, int64_t channels, int64_t most_pixels,
                  bool allowed) {
  enum class Padding { None, Even, Same, Any };
  using enum Padding;
  const auto padding = drawing.pick<Padding>({None, None, Even, Even, Same, Any});
  const bool whole_image = drawing.chance(0.06);
  Shape shape{drawing.chance(0.4) ? 1 : drawing.count(0, most_pixels), 0, 0, channels};
  most_pixels = room_beside(shape[0], most_pixels);
  shape[2] = drawing.count(1, most_pixels);
  const int64_t most_rows = room_beside(shape[2], most_pixels);
  shape[1] = shape[2] <= most_rows && drawing.chance(0.3) ? shape[2] : drawing.count(1, most_rows);

  Json::Array paddings;
  for (const int axis : {0, 1}) {
    const int64_t extent = extents[axis];
    const int64_t most = std::min<int64_t>(allowed ? extent + 1 : extent - 1, 9);
    Shape pair{0, 0};
    if (padding == Even) pair = {extent / 2, extent / 2};
    if (padding == Same) pair = {std::max<int64_t>(extent / 2 - 1, 0), extent / 2};
    if (padding == Any) pair = {drawing.between(0, most), drawing.between(0, most)};
    int64_t& size = shape[axis + 1];
    if (whole_image) size = extent;
    if (size + pair[0] + pair[1] < extent) size += extent - pair[0] - pair[1] - 1;
    paddings.push_back(Json::array_of(pair));
  }
  drawing.add_data(shape);
  drawing.set("strides", Json::array_of(draw_steps(drawing, 0.45)));
  drawing.set("paddings", std::move(paddings));
}

}  // namespace

void draw_matmul(Drawing& drawing) {
  Shape sizes{1, 1, 1};
  int64_t largest = 1;
  for (const int64_t axis : drawing.axes(sizes, 3)) {
    const int64_t most = std::min(room_beside(largest, kMostMatrixElements),
                                  room_beside(element_count(sizes), kMostProducts));
    int64_t& size = sizes[positive_axis(axis, 3)];
    size = drawing.chance(0.08) ? 1 : drawing.size(0, most);
    largest = std::max(largest, size);
  }
  const auto [m, k, n] = std::array{sizes[0], sizes[1], sizes[2]};
  Shape batch;
  if (drawing.chance(0.65)) {
    const int64_t most = room_beside(std::max({m * k, k * n, m * n}), kMostMatrixElements);
    batch = drawing.split(drawing.count(0, most), 1);
  }
  const auto add_operand = [&](std::string_view flag, int64_t rows, int64_t columns) {
    if (drawing.chance(0.4)) {
      drawing.set(flag, true);
      std::swap(rows, columns);
    }
    drawing.add_data(
        join(drawing.chance(0.4) ? batch : drawing.broadcastable(batch), Shape{rows, columns}));
  };
  add_operand("transpose_a", m, k);
  add_operand("transpose_b", k, n);
}

std::shared_ptr<const Factors> matmul_factors() {
  using enum Pattern;
  const Axes m = matrix_axis(0, true);
  const Axes k = matrix_axis(0, false);
  const Axes n = matrix_axis(1, false);
  const Axes rows = [m](const Call& call) { return join(batch_axes(call), *m(call)); };
  const std::string usual = "direction=forward dtype=float32 ";
  const std::string linear = "direction=forward transpose_a=false ranks=2 values=ordinary ";
  return share(
      {.of_call = {size_factor("k", k, Grain::Fine),
                   size_factor("m", m, Grain::Fine),
                   size_factor("n", n, Grain::Fine),
                   size_factor("batch", batch_axes, Grain::Coarse),
                   size_factor("rows", rows, Grain::LongOnly),
                   {"ranks", ranks_level},
                   {"shared", shared_level, true, Factor::Fact::Level},
                   bucket_factor(k),
                   tile_factor({m, k, n})},
       .strength = 3,
       .reduces = true,
       .common_dtypes = kContractedDTypes,
       .patterns = {Full, Whole, Positive, Wide},
       .specials = {Special::NaN, Special::Infinity, Special::Zero, Special::Subnormal},
       .crossed = {
           // Decoding has matrix-vector kernels, and others for a few rows.
           linear + "m=1 transpose_b=true dtype=float16|bfloat16|float32 k "
                    "n=odd|multiple-of-8|multiple-of-16|multiple-of-128",
           linear + "m=1|2-to-7 transpose_b dtype k", linear + "n=1 transpose_b dtype k",
           linear + "m=1|2-to-7 transpose_b=true dtype=float16|float32 bucket",
           "direction=forward fills_tile=yes dtype transpose_a transpose_b ranks=2|3",
           "direction=forward dtype=float32 fills_tile=yes k=over-65536",
           "direction=forward dtype=float32|float16 fills_tile=yes m=over-65536",
           "direction=forward dtype=float32|float16 fills_tile=yes n=over-65536",
           "direction=forward dtype=float32 batch=over-65536 ranks=3 shared=none m=1|2-to-7",
           "direction=forward dtype=float32 batch=1|2-to-7 ranks m=1|2-to-7 n=1|2-to-7",
           usual + "transpose_a=false transpose_b=false view shared=none ranks=2|3|4",
           "direction=forward view fills_tile=yes dtype=float16|float32",
           "direction=forward dtype=float32 constant transpose_b ranks"}});
}

void draw_conv2d(Drawing& drawing) {
  const Shape window = draw_window(drawing);
  const int64_t taps = element_count(window);
  const int64_t most = std::min<int64_t>(1100, room_beside(taps));
  int64_t groups = 1;
  int64_t inputs = 1;
  int64_t outputs = 1;
  if (const int64_t kind = drawing.between(0, 5); kind < 3) {
    groups = kind < 2 ? 1 : drawing.pick<int64_t>({2, 2, 3, 4, 8, 32});
    inputs = drawing.size(1, room_beside(groups, most));
    outputs =
        drawing.size(1, std::min(room_beside(groups, 1100), room_beside(taps * inputs * groups)));
  } else if (kind == 3) {
    inputs = drawing.between(2, 8);
    outputs = drawing.chance(0.5) ? inputs : drawing.between(1, 8);
    groups = drawing.count(2, room_beside(inputs * outputs, most));
  } else {
    outputs = kind == 4 ? 1 : drawing.pick<int64_t>({2, 2, 3, 4, 8, 16, 17, 32});
    groups = drawing.size(2, room_beside(outputs, most));
  }
  const Shape filter{window[0], window[1], inputs, groups * outputs};
  const Shape dilations = draw_steps(drawing, 0.7);
  const int64_t most_pixels = std::min(room_beside(groups * std::max(inputs, outputs)),
                                       room_beside(element_count(filter), kMostProducts / 4));
  draw_sliding(drawing, {(window[0] - 1) * dilations[0] + 1, (window[1] - 1) * dilations[1] + 1},
               groups * inputs, most_pixels, true);
  drawing.add({{drawing.dtype(), filter}, Operand::Role::Finite});
  drawing.set("dilations", Json::array_of(dilations));
  drawing.set("groups", groups);
}

std::shared_ptr<const Factors> conv2d_factors() {
  using enum Pattern;
  std::vector<Factor> factors = sliding_factors("filter");
  const Axes multiplier = [](const Call& call) {
    return Shape{call.inputs[1].shape[3] / call.attrs.at("groups").integer()};
  };
  Factor per_group = size_factor("group_outputs", multiplier, Grain::Medium);
  per_group.paired = false;
  factors.insert(factors.end(), {size_factor("output_channels", axis_of(1, 3), Grain::Medium),
                                 size_factor("group_channels", axis_of(1, 2), Grain::Paired),
                                 per_group,
                                 {"grouping", grouping_level, true, Factor::Fact::Level},
                                 {"dilations", dilations_level},
                                 tile_factor({axis_of(1, 2), axis_of(1, 3)})});
  const std::string plain = "dilations=1 values=ordinary ";
  const std::string forward = "direction=forward dtype=float32 ";
  const std::string usual = plain + forward;
  return share(
      {.of_call = std::move(factors),
       .strength = 3,
       .has_rows = false,
       .common_dtypes = kContractedDTypes,
       .patterns = {Full, Whole, Positive, Wide},
       .specials = {Special::NaN, Special::Infinity, Special::Subnormal},
       // Pointwise, depthwise, Winograd and first-layer kernels each need several conditions.
       .crossed = {
           usual + "filter=1x1|3x3|5x5 strides=1|2 grouping paddings",
           usual + "filter=1x1|3x3 strides=1|2 grouping channels",
           usual + "filter=1x1|3x3 strides=1 grouping=dense channels output_channels",
           usual + "filter=3x3 strides=1 grouping=multiplier|grouped group_outputs",
           plain + "filter=1x1|3x3 strides=1|2 grouping dtype direction",
           plain + "filter=3x3 strides=1 paddings=even grouping=dense|depthwise dtype "
                   "channels=multiple-of-16 width=aligned|unaligned direction",
           usual + "filter=1x1|3x3 strides=1|2 grouping constant=last",
           "direction dtype=float32 filter=3x3 grouping dilations=2 strides=1|2",
           forward + "filter=3x3 grouping dilations=2|4-or-more strides=1 paddings=even",
           "direction=forward dtype=float32 filter=long grouping",
           "direction=forward dtype=float32 view=x-transposed|x-rows-sliced grouping",
           "direction=forward dtype=float32 view=x-transposed paddings=none|even|uneven|over-half",
           "direction=forward dtype=float32 fills_tile=yes width=over-65536",
           "direction=forward dtype=float32 fills_tile=yes batch=over-65536",
           "direction=forward dtype=float32 fills_tile=yes output_channels=over-65536",
           "direction=forward dtype=float32 batch=over-65536 grouping=dense|depthwise",
           "direction=forward dtype=float32 width=over-65536 grouping=dense|depthwise",
           "direction=forward dtype=float32 channels=over-65536 grouping=dense|depthwise"}});
}

void draw_pool(Drawing& drawing) {
  const Shape window = draw_window(drawing);
  const int64_t taps = element_count(window);
  const int64_t channels = drawing.size(1, std::min<int64_t>(2100, room_beside(taps)));
  const int64_t most_pixels =
      std::min(room_beside(channels, kDrawnElements / 2), room_beside(channels * taps, 1 << 19));
  draw_sliding(drawing, window, channels, most_pixels, false);
  if (drawing.chance(0.15)) drawing.set("strides", Json::array_of(window));
  drawing.set("window", Json::array_of(window));
}

std::shared_ptr<const Factors> pool_factors(std::vector<Special> specials) {
  using enum Pattern;
  const std::string halving = "direction=forward dtype=float32 window=2x2|3x3 strides=2 ";
  return share(
      {.of_call = sliding_factors("window"),
       .strength = 3,
       .has_rows = false,
       .patterns = {Full, Whole, Negative, Offset, Wide},
       .specials = std::move(specials),
       .crossed = {"dtype=float32 direction window=2x2|3x3 strides=1|2 paddings",
                   "direction=forward values=negative dtype paddings=even|uneven",
                   "direction=forward fit=whole-image paddings=none dtype window=over-5x5",
                   halving + "paddings=none|even fit=exact|remainder width=aligned|unaligned",
                   "direction=forward special paddings"}});
}

}  // namespace kernelgate
