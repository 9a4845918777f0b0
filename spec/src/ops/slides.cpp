#include "slides.h"

#include <algorithm>

#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

Level steps_level(const Json& steps) {
  if (steps.is_null()) return {"1"};
  const Shape values = steps.integers();
  const auto [least, most] = std::ranges::minmax(values);
  return {most == 1 ? "1" : least == most ? "alike" : "mixed"};
}

Level margins_level(const Call& call) {
  const Json& paddings = call.attrs.at("paddings");
  bool any = false;
  bool even = true;
  for (const Json& pair : paddings.is_null() ? Json::Array{} : paddings.array()) {
    any |= pair != Json(Json::Array{0, 0});
    even &= pair.array()[0] == pair.array()[1];
  }
  return {!any ? "none" : even ? "even" : "uneven"};
}

}  // namespace

int64_t Slide::taps_within(int64_t position, int64_t low, int64_t high) const {
  const auto taps_below = [&](int64_t limit) {
    return std::clamp<int64_t>((limit - start(position) + dilation - 1) / dilation, 0, taps);
  };
  return taps_below(high) - taps_below(low);
}

Shape for_each_axis(const Call& call, std::string_view name, int64_t least, int64_t fallback) {
  const int count = call.inputs[0].rank() - 2;
  return call.attrs.at(name).is_null() ? Shape(count, fallback)
                                       : integers_from(call, name, least, count);
}

Slides read_slides(const Call& call, std::span<const int64_t> window) {
  const Shape strides = for_each_axis(call, "strides", 1, 1);
  const Shape dilations = for_each_axis(call, "dilations", 1, 1);
  const Json& paddings = call.attrs.at("paddings");
  if (!paddings.is_null() && paddings.array().size() != window.size()) {
    refuse_attribute(call, "paddings", format_text("expected {} pairs", window.size()));
  }
  Slides slides;
  for (size_t axis = 0; axis < window.size(); ++axis) {
    const Shape pair = paddings.is_null() ? Shape{0, 0} : paddings.array()[axis].integers();
    if (pair[0] < 0 || pair[1] < 0) refuse_attribute(call, "paddings", "it is negative");
    const int64_t size = call.inputs[0].shape[2 + axis];
    if (size == 0 || window[axis] == 0) refuse_unspecified(call, "x", "an empty image or window");
    slides.push_back({size, window[axis], strides[axis], dilations[axis], pair[0], pair[1]});
  }
  return slides;
}

Slides counted_slides(const Call& call, std::span<const int64_t> window, bool rounds_up) {
  Slides slides = read_slides(call, window);
  for (Slide& slide : slides) {
    const int64_t room = slide.size + slide.before + slide.after - slide.reach();
    if (room < 0) refuse_shape(call, 0, "even padded, it is smaller than the window");
    slide.count = room / slide.stride + 1;
    if (rounds_up && room % slide.stride != 0 && slide.start(slide.count) < slide.size)
      ++slide.count;
  }
  return slides;
}

Shape with_counts(Shape leading, const Slides& slides) {
  for (const Slide& slide : slides) leading.push_back(slide.count);
  return leading;
}

Slides draw_slides(Drawing& drawing, int64_t most_positions, bool pads_freely) {
  Slides slides(drawing.between(1, 3));
  const int64_t most_taps = slides.size() == 1 ? 7 : slides.size() == 2 ? 4 : 3;
  const bool pointwise = drawing.chance(0.15);
  const bool strided = drawing.chance(0.5);
  const bool dilated = drawing.chance(0.35);
  const int64_t margins = drawing.between(0, 2);  // None, even or uneven.
  Json::Array strides, dilations, paddings;
  for (Slide& slide : slides) {
    slide.taps = pointwise ? 1 : drawing.between(1, most_taps);
    slide.stride = strided ? drawing.pick<int64_t>({1, 2, 2, 2, 3}) : 1;
    slide.dilation = dilated ? drawing.pick<int64_t>({1, 2, 2, 3}) : 1;
    const int64_t most = margins == 0 ? 0 : pads_freely ? slide.taps : slide.taps / 2;
    slide.before = drawing.between(0, most);
    slide.after = margins == 1 ? slide.before : drawing.between(0, most);
    strides.emplace_back(slide.stride);
    dilations.emplace_back(slide.dilation);
    paddings.emplace_back(Json::Array{slide.before, slide.after});
  }
  for (auto slide = slides.rbegin(); slide != slides.rend(); ++slide) {
    const int64_t room = room_beside(slide->stride * slide->taps, most_positions);
    const int64_t more = drawing.count(1, room) - 1;
    const int64_t least = std::max(slide->reach() - slide->before - slide->after, slide->dilation);
    slide->size = least + more * slide->stride + drawing.between(0, slide->stride - 1);
    most_positions = room_beside(std::max(slide->size, slide->taps * (more + 1)), most_positions);
  }
  if (strided) drawing.set("strides", strides);
  if (dilated) drawing.set("dilations", dilations);
  if (margins > 0) drawing.set("paddings", paddings);
  return slides;
}

Factors slide_factors(const Axes& window) {
  const auto dimensions = [](const Call& call) -> Level {
    return {std::to_string(call.inputs[0].rank() - 2)};
  };
  const auto taps = [window](const Call& call) -> Level {
    return {element_count(*window(call)) == 1 ? "1" : "more"};
  };
  return {
      .of_call = {size_factor("channels", axis_of(0, 1), Grain::Coarse),
                  size_factor("width", axis_of(0, -1), Grain::Coarse),
                  size_factor("batch", axis_of(0, 0), Grain::LongOnly),
                  {"dimensions", dimensions},
                  {"window", taps},
                  {"strides", [](const Call& c) { return steps_level(c.attrs.at("strides")); }},
                  {"dilations", [](const Call& c) { return steps_level(c.attrs.at("dilations")); }},
                  {"paddings", margins_level}},
      .has_rows = false};
}

}  // namespace kernelgate
