#include "rules.h"

#include <algorithm>

#include "factor_kinds.h"
#include "kernelgate/spec/body.h"
#include "kernelgate/spec/format.h"

namespace kernelgate {

void refuse(const Call& call, ErrorKind kind, std::string_view argument, std::string_view cause) {
  throw OpError(kind, std::string(argument),
                format_text("{}: {}: {}", call.op.name, argument, cause));
}

void refuse_shape(const Call& call, size_t input, std::string_view cause) {
  refuse(call, ErrorKind::InvalidShape, call.op.input_name(input),
         format_text("shape {}: {}", format_shape(call.inputs[input].shape), cause));
}

void refuse_attribute(const Call& call, std::string_view name, std::string_view cause) {
  refuse(call, ErrorKind::InvalidAttribute, name, cause);
}

void refuse_unspecified(const Call& call, std::string_view argument, std::string_view what) {
  refuse(call, ErrorKind::Unspecified, argument, format_text("{} is unspecified", what));
}

void require_rank(const Call& call, size_t input, int least, int most) {
  const int rank = call.inputs[input].rank();
  if (rank >= least && rank <= most) return;
  refuse_shape(call, input,
               format_text("the rank must be {}{}", least == most ? "" : "at least ", least));
}

void require_image(const Call& call) {
  const int rank = call.inputs[0].rank();
  if (rank < 3 || rank > 5) refuse_shape(call, 0, "it must be [batch, channels, 1 to 3 axes]");
}

void require_row_parameters(const Call& call) {
  require_rank(call, 0, 1);
  for (size_t input = 1; input < call.inputs.size(); ++input) {
    if (call.inputs[input].shape != Shape{call.inputs[0].shape.back()}) {
      refuse_shape(call, input, "it must be a vector as long as the last axis of x");
    }
  }
  if (call.attrs.at("epsilon").number() < 0) refuse_attribute(call, "epsilon", "it is negative");
}

int64_t integer_from(const Call& call, std::string_view name, int64_t least) {
  const int64_t value = call.attrs.at(name).integer();
  if (value < least) refuse_attribute(call, name, format_text("{} is less than {}", value, least));
  return value;
}

Shape integers_from(const Call& call, std::string_view name, int64_t least, int count) {
  Shape values = call.attrs.at(name).integers();
  if (count >= 0 && std::ssize(values) != count) {
    refuse_attribute(call, name, format_text("expected {} values, got {}", count, values.size()));
  }
  if (std::any_of(values.begin(), values.end(), [&](int64_t value) { return value < least; })) {
    refuse_attribute(call, name,
                     format_text("{} has a value below {}", format_shape(values), least));
  }
  return values;
}

int checked_axis(const Call& call, std::string_view name, int64_t axis) {
  const int rank = call.inputs[0].rank();
  if (axis < -rank || axis >= rank) {
    refuse_attribute(call, name, format_text("axis {} is out of range for rank {}", axis, rank));
  }
  return positive_axis(axis, rank);
}

int checked_axis(const Call& call) {
  return checked_axis(call, "axis", call.attrs.at("axis").integer());
}

std::vector<bool> checked_axes(const Call& call) {
  const Json& axes = call.attrs.at("axes");
  if (axes.is_null()) return axis_mask(axes, call.inputs[0].rank());
  for (const Json& axis : axes.array()) checked_axis(call, "axes", axis.integer());
  std::vector<bool> mask = axis_mask(axes, call.inputs[0].rank());
  if (std::count(mask.begin(), mask.end(), true) != std::ssize(axes.array())) {
    refuse_unspecified(call, "axes", "a repeated axis");
  }
  return mask;
}

Shape broadcast(const Call& call, size_t input, std::span<const int64_t> a,
                std::span<const int64_t> b) {
  Shape shape(std::max(a.size(), b.size()));
  for (size_t back = 1; back <= shape.size(); ++back) {
    const int64_t left = back <= a.size() ? a[a.size() - back] : 1;
    const int64_t right = back <= b.size() ? b[b.size() - back] : 1;
    if (left != right && left != 1 && right != 1) {
      refuse_shape(call, input, "it does not broadcast with " + format_shape(a));
    }
    shape[shape.size() - back] = left == 1 ? right : left;
  }
  return shape;
}

Shape join(std::span<const int64_t> head, std::span<const int64_t> tail) {
  Shape shape(head.begin(), head.end());
  shape.insert(shape.end(), tail.begin(), tail.end());
  return shape;
}

Types types_from_body(const Call& call) {
  const Expansion expansion = expand(call);
  Types types;
  types.reserve(expansion.outputs.size());
  for (const std::string& name : expansion.outputs) types.push_back(expansion.types.at(name));
  return types;
}

Types same_type(const Call& call) { return {call.inputs[0]}; }

Types broadcast_type(const Call& call) {
  Shape shape = call.inputs[0].shape;
  for (size_t input = 1; input < call.inputs.size(); ++input) {
    shape = broadcast(call, input, shape, call.inputs[input].shape);
  }
  return {{call.inputs.back().dtype, std::move(shape)}};
}

void draw_one_input(Drawing& drawing) { drawing.add_data(drawing.subject()); }

Op unary_op(std::string_view name, std::string_view family, DTypeSet dtypes, Accuracy accuracy,
            std::string_view meaning) {
  return {.name = name,
          .family = family,
          .meaning = meaning,
          .dtypes = dtypes,
          .inputs = {{"x"}},
          .accuracy = accuracy,
          .shape_rule = same_type,
          .draw = draw_one_input,
          .elementwise = true,
          .factors = elementwise_factors()};
}

Operand narrow_terms(DType dtype, Shape shape, int64_t length) {
  constexpr double kTerms = 48;
  const auto count = static_cast<double>(length);
  const bool is_swamped = is_float(dtype) && element_size(dtype) <= 2 && count > 2 * kTerms;
  return {.type = {dtype, std::move(shape)}, .zero_share = is_swamped ? 1 - kTerms / count : 0};
}

}  // namespace kernelgate
