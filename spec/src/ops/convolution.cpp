// Convolutions with their channels first, in one to three dimensions, as one conv2d each.
#include "body_parts.h"
#include "slides.h"

namespace kernelgate {
namespace {

enum class Direction { Forward, Transposed };

std::span<const int64_t> filter_window(const Call& call) {
  require_image(call);
  require_rank(call, 1, call.inputs[0].rank(), call.inputs[0].rank());
  return std::span(call.inputs[1].shape).subspan(2);
}

Slides transposed_slides(const Call& call) {
  Slides slides = read_slides(call, filter_window(call));
  const Shape extras = for_each_axis(call, "output_padding", 0, 0);
  for (size_t axis = 0; axis < slides.size(); ++axis) {
    Slide& slide = slides[axis];
    if (extras[axis] >= std::max(slide.stride, slide.dilation)) {
      refuse_attribute(call, "output_padding", "it must be less than the stride or the dilation");
    }
    slide.count = element_count(Shape{slide.size - 1, slide.stride}) + slide.reach() +
                  extras[axis] - slide.before - slide.after;
    if (slide.count < 1) refuse_attribute(call, "paddings", "they leave no output");
  }
  return slides;
}

template <Direction kDirection>
Types convolution_type(const Call& call) {
  const bool forward = kDirection == Direction::Forward;
  const Slides slides =
      forward ? counted_slides(call, filter_window(call)) : transposed_slides(call);
  const Shape& x = call.inputs[0].shape;
  const Shape& filter = call.inputs[1].shape;
  const int64_t groups = integer_from(call, "groups", 1);
  const int64_t of_all_groups = element_count(Shape{filter[1], groups});
  if (filter[0] % groups != 0 || (forward ? of_all_groups : filter[0]) != x[1]) {
    refuse_shape(call, 1, "its channels do not match x and groups");
  }
  const int64_t outputs = forward ? filter[0] : of_all_groups;
  if (x[1] == 0 || outputs == 0) refuse_unspecified(call, "filter", "having no channels");
  if (call.inputs.size() > 2 && call.inputs[2].shape != Shape{outputs}) {
    refuse_shape(call, 2, "it must have one element for each output channel");
  }
  return {{call.inputs[0].dtype, with_counts({x[0], outputs}, slides)}};
}

/// [batch × output depth, height, width, groups, a group's channels × taps in depth]
Value as_images(Body& body, Value x, int64_t groups, const Slides& slides) {
  const auto& [depth, height, width] = std::tie(slides[0], slides[1], slides[2]);
  const int64_t batch = x.shape[0];
  const int64_t channels = x.shape[1];
  x = body.reshape(x, {batch, channels, depth.size, height.size, width.size});
  x = padded(body, x, 2, depth.before, depth.after);
  const Value planes =
      body.apply("add", {counting(body, {DType::Int64, {depth.count, 1}}, 0, depth.stride),
                         counting(body, {DType::Int64, {depth.taps}}, 0, depth.dilation)});
  x = transposed(body, gathered(body, x, 2, planes), {0, 2, 4, 5, 1, 3});
  return body.reshape(
      x, {batch * depth.count, height.size, width.size, groups, channels / groups * depth.taps});
}

/// A kernel may start its sums from the bias, or add that to rounded sums. Only the second shows
/// in 16 bits, and in a wider dtype both are orders of one sum: there the bias is the weight of a
/// channel of ones.
void convolve(Body& body, const Value& x, Value filter, Slides slides) {
  const int64_t groups = body.attribute("groups").integer();
  const int64_t outputs = filter.shape[0];
  const Shape shape = with_counts({x.shape[0], outputs}, slides);
  slides.insert(slides.begin(), 3 - slides.size(), Slide{});
  Value images = as_images(body, x, groups, slides);
  filter = body.reshape(filter, {outputs, images.shape[4], slides[1].taps, slides[2].taps});

  const bool has_bias = body.call().inputs.size() > 2;
  const bool bias_is_term = has_bias && element_size(x.dtype) > 2;
  if (bias_is_term) {
    Value bias = body.reshape(body.input(2), {outputs, 1, 1, 1});
    for (const int axis : {1, 2}) {
      Slide& slide = slides[axis];
      images =
          padded(body, images, axis, std::exchange(slide.before, 0), std::exchange(slide.after, 0));
      bias = padded(body, bias, axis + 1, 0, slide.taps - 1);
    }
    images = padded(body, images, 4, 0, 1, 1);
    filter = body.apply("concat", {filter, bias}, {{"axis", 1}});
  }
  const auto& [height, width] = std::tie(slides[1], slides[2]);
  const Shape& sizes = images.shape;
  Value y = body.apply("conv2d",
                       {body.reshape(images, {sizes[0], sizes[1], sizes[2], sizes[3] * sizes[4]}),
                        transposed(body, filter, {2, 3, 1, 0})},
                       {{"strides", Json::Array{height.stride, width.stride}},
                        {"paddings", Json::Array{Json::Array{height.before, height.after},
                                                 Json::Array{width.before, width.after}}},
                        {"dilations", Json::Array{height.dilation, width.dilation}},
                        {"groups", groups}});
  if (has_bias && !bias_is_term) y = body.apply("add", {y, body.input(2)});
  y = body.reshape(y, {shape[0], slides[0].count * height.count * width.count, outputs});
  body.give(body.reshape(transposed(body, y, {0, 2, 1}), shape));
}

void conv(Body& body) {
  convolve(body, body.input(0), body.input(1),
           counted_slides(body.call(), filter_window(body.call())));
}

/// With `stride` − 1 zeros after each element along the axis.
Value spread_out(Body& body, const Value& x, int axis, int64_t stride) {
  if (stride == 1) return x;
  const std::span<const int64_t> sizes = x.shape;
  Shape shape = join(join(sizes.first(axis + 1), Shape{1}), sizes.subspan(axis + 1));
  const Value runs = padded(body, body.reshape(x, shape), axis + 1, 0, stride - 1);
  shape = x.shape;
  shape[axis] *= stride;
  return body.reshape(runs, shape);
}

void conv_transpose(Body& body) {
  Slides slides = transposed_slides(body.call());
  Value x = body.input(0);
  for (int axis = 2; axis < x.rank(); ++axis) {
    Slide& slide = slides[axis - 2];
    x = spread_out(body, x, axis, slide.stride);
    const int64_t size = slide.count + slide.reach() - 1;
    const int64_t before = slide.reach() - 1 - slide.before;
    x = padded(body, x, axis, before, size - before - x.shape[axis]);
    slide = {.size = size, .taps = slide.taps, .dilation = slide.dilation, .count = slide.count};
  }
  const int64_t groups = body.attribute("groups").integer();
  Shape shape = body.input(1).shape;
  const int64_t taps = element_count(std::span(shape).subspan(2));
  const Value grouped = body.reshape(body.input(1), {groups, shape[0] / groups, shape[1], taps});
  const Value mirrored = body.apply("reverse", {grouped}, {{"axes", Json::Array{3}}});
  std::tie(shape[0], shape[1]) = std::pair(groups * shape[1], shape[0] / groups);
  convolve(body, x, body.reshape(transposed(body, mirrored, {0, 2, 1, 3}), shape), slides);
}

template <Direction kDirection>
void draw_convolution(Drawing& drawing) {
  const int64_t kind = drawing.between(0, 3);  // Dense, dense, grouped or depthwise.
  const int64_t groups = kind < 2 ? 1 : kind == 2 ? drawing.between(2, 3) : drawing.count(2, 64);
  const int64_t inputs = kind == 3 ? 1 : drawing.count(1, 40);
  const int64_t outputs = kind == 3 ? drawing.pick<int64_t>({1, 1, 2}) : drawing.count(1, 40);
  const int64_t batch = drawing.count(1, 4);
  const int64_t most = room_beside(batch * groups * std::max(inputs, outputs), 12000);
  const bool forward = kDirection == Direction::Forward;
  const Slides slides = draw_slides(drawing, forward ? most : most / 4 + 1, forward);

  Shape x{batch, groups * inputs};
  Shape filter = forward ? Shape{groups * outputs, inputs} : Shape{groups * inputs, outputs};
  Json::Array extras;
  for (const Slide& slide : slides) {
    const int64_t cut = slide.before + slide.after - slide.reach();
    x.push_back(forward || cut < 0 ? slide.size : slide.size + cut + 1);
    filter.push_back(slide.taps);
    extras.emplace_back(drawing.between(0, slide.stride - 1));
  }
  drawing.add_data(x);
  drawing.add({{drawing.dtype(), filter}, Operand::Role::Finite});
  if (drawing.chance(0.5)) drawing.add_data({groups * outputs});
  if (groups > 1) drawing.set("groups", groups);
  if (!forward && drawing.chance(0.5)) drawing.set("output_padding", extras);
}

std::shared_ptr<const Factors> convolution_factors() {
  const auto grouping = [](const Call& call) -> Level {
    const int64_t groups = call.attrs.at("groups").integer();
    return {groups == 1 ? "dense" : groups == call.inputs[0].shape[1] ? "depthwise" : "grouped"};
  };
  Factors factors = slide_factors(axes_of(1, 2));
  factors.of_call.push_back({"groups", grouping});
  factors.specials = {Special::NaN};
  factors.crossed = {"dtype=float32 direction dimensions groups"};
  return share(std::move(factors));
}

}  // namespace

void add_convolutions(std::vector<Op>& ops) {
  Op op{.name = "conv",
        .family = "contraction",
        .meaning =
            "The cross-correlation of x [batch, channels, 1 to 3 axes] with a filter "
            "[outputs, channels/groups, window…], plus a bias. A null list is 1, or no "
            "padding, on each axis. Unspecified for a weight that is not finite.",
        .dtypes = kFloats,
        .inputs = {{"x"}, {"filter"}, {.name = "bias", .optional = true}},
        .attributes = {{"strides", AttributeKind::Integers, Json()},
                       {"paddings", AttributeKind::Pairs, Json()},
                       {"dilations", AttributeKind::Integers, Json()},
                       {"groups", AttributeKind::Integer, 1}},
        .accuracy = kSum,
        .shape_rule = convolution_type<Direction::Forward>,
        .draw = draw_convolution<Direction::Forward>,
        .body = conv,
        .factors = convolution_factors()};
  ops.push_back(op);
  op.name = "conv_transpose";
  op.meaning =
      "The transpose of conv, with a filter [channels, outputs/groups, window…]. paddings cut the "
      "output, and output_padding lengthens its end. Unspecified for a weight that is not finite.";
  op.attributes.push_back({"output_padding", AttributeKind::Integers, Json()});
  op.shape_rule = convolution_type<Direction::Transposed>;
  op.draw = draw_convolution<Direction::Transposed>;
  op.body = conv_transpose;
  ops.push_back(op);
}

}  // namespace kernelgate
