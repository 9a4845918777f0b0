// Checks a call against its catalogue entry.
#include "kernelgate/spec/op.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "elements.h"
#include "kernelgate/spec/format.h"
#include "ops/rules.h"

namespace kernelgate {
namespace {

std::string dtype_names(DTypeSet dtypes) {
  std::string names;
  for (const DType dtype : dtypes.list())
    names.append(names.empty() ? "" : ", ").append(dtype_name(dtype));
  return names;
}

/// Held far enough from 2^63 that a shape rule can add a few.
void check_integer(const Json& value) {
  constexpr int64_t kLimit = int64_t{1} << 56;
  if (value.integer() > kLimit || value.integer() < -kLimit) {
    throw InputError(value.brief() + " is too large: sizes overflow past 2^56");
  }
}

void check_real(const Json& value) {
  if (!std::isfinite(value.number())) throw InputError("expected a finite number");
}

void check_kind(const AttributeSpec& attribute, const Json& value, DType dtype) {
  if (value.is_null() && attribute.fallback && attribute.fallback->is_null()) return;
  switch (attribute.kind) {
    case AttributeKind::Integer:
      return check_integer(value);
    case AttributeKind::Boolean:
      value.boolean();
      return;
    case AttributeKind::Real:
      return check_real(value);
    case AttributeKind::Reals:
      for (const Json& item : value.array()) check_real(item);
      return;
    case AttributeKind::Element:
      element_attribute(value, dtype);
      return;
    case AttributeKind::Integers:
      for (const Json& item : value.array()) check_integer(item);
      return;
    case AttributeKind::Pairs:
      for (const Json& pair : value.array()) {
        if (!pair.is_array() || pair.array().size() != 2) {
          throw InputError("expected [before, after], got " + pair.brief());
        }
        for (const Json& item : pair.array()) check_integer(item);
      }
      return;
    case AttributeKind::Choice:
      if (std::count(attribute.choices.begin(), attribute.choices.end(), value.string()) == 0) {
        throw InputError(unknown_name(attribute.name, value.string(), attribute.choices));
      }
      return;
    case AttributeKind::DType:
      parse_dtype(value.string());
  }
}

/// `1.0` becomes `1`, so that adapters get integers.
Json with_plain_integers(const Json& value) {
  if (value.is_integer()) return value.integer();
  if (!value.is_array()) return value;
  Json::Array items;
  items.reserve(value.array().size());
  for (const Json& item : value.array()) items.push_back(with_plain_integers(item));
  return items;
}

Json resolve(const AttributeSpec& attribute, const Json& value, DType dtype) {
  if (attribute.kind != AttributeKind::Element) return with_plain_integers(value);
  try {
    return element_json(element_attribute(value, dtype), 0, Digits::Exact);
  } catch (const InputError&) {
    return value;
  }
}

void check_inputs(const Call& call) {
  const Op& op = call.op;
  if (!op.takes(call.inputs.size())) {
    refuse(call, ErrorKind::NotATensor, op.input_name(call.inputs.size()),
           format_text("takes {}, not {}", input_count_text(op), call.inputs.size()));
  }
  const DType data = call.inputs[op.data_input()].dtype;
  for (size_t position = 0; position < call.inputs.size(); ++position) {
    const InputSpec& spec = op.inputs[std::min(position, op.inputs.size() - 1)];
    const DTypeSet allowed =
        spec.dtypes.value_or(position == op.data_input() ? op.dtypes : DTypeSet{data});
    if (!allowed.contains(call.inputs[position].dtype)) {
      refuse(call, ErrorKind::InvalidDType, spec.name,
             format_text("the dtype {} is not among {}", dtype_name(call.inputs[position].dtype),
                         dtype_names(allowed)));
    }
    if (call.inputs[position].rank() > kMaxRank) refuse_shape(call, position, "the rank is over 8");
  }
}

}  // namespace

std::string_view rule_name(Rule rule) {
  constexpr std::array<std::string_view, 4> kNames{"exact", "ulp", "sum", "derived"};
  return kNames[static_cast<size_t>(rule)];
}

size_t Op::data_input() const {
  return std::find_if(inputs.begin(), inputs.end(),
                      [](const InputSpec& input) { return !input.dtypes; }) -
         inputs.begin();
}

std::string_view Op::input_name(size_t position) const {
  return inputs[std::min(position, inputs.size() - 1)].name;
}

bool Op::takes(size_t input_count) const {
  const auto optional = std::ranges::count_if(inputs, &InputSpec::optional);
  return input_count + optional >= inputs.size() && (variadic || input_count <= inputs.size());
}

std::string input_count_text(const Op& op) {
  const size_t most = op.inputs.size();
  const size_t least = most - std::ranges::count_if(op.inputs, &InputSpec::optional);
  if (op.variadic) return format_text("at least {} input(s)", least);
  return least == most ? format_text("{} input(s)", most)
                       : format_text("{} to {} inputs", least, most);
}

Json resolve_attributes(const Op& op, const Json& attrs, DType dtype) {
  Json::Object resolved;
  resolved.reserve(op.attributes.size());
  for (const AttributeSpec& attribute : op.attributes) {
    const Json* value = attrs.find(attribute.name);
    if (value == nullptr && attribute.fallback) value = &*attribute.fallback;
    if (value != nullptr) resolved.emplace_back(attribute.name, resolve(attribute, *value, dtype));
  }
  // Left in for infer() to refuse.
  if (attrs.is_object()) {
    for (const Json::Member& member : attrs.object()) {
      const auto same = [&](const Json::Member& other) { return other.first == member.first; };
      if (std::none_of(resolved.begin(), resolved.end(), same)) resolved.push_back(member);
    }
  }
  return resolved;
}

std::vector<TensorType> infer(const Op& op, std::span<const TensorType> inputs, const Json& attrs) {
  const Call call{op, inputs, attrs};
  check_inputs(call);
  for (const AttributeSpec& attribute : op.attributes) {
    try {
      check_kind(attribute, attrs.at(attribute.name), inputs[op.data_input()].dtype);
    } catch (const InputError& error) {
      refuse_attribute(call, attribute.name, error.what());
    }
  }
  if (attrs.is_object() && attrs.object().size() > op.attributes.size()) {
    refuse_attribute(call, attrs.object().back().first, "there is no such attribute");
  }
  std::vector<TensorType> outputs = op.shape_rule ? op.shape_rule(call) : types_from_body(call);
  for (const TensorType& output : outputs) {
    if (output.rank() > kMaxRank) refuse_shape(call, 0, "the result's rank would be over 8");
    element_count(output.shape);
  }
  return outputs;
}

Tensor element_attribute(const Json& value, DType dtype) {
  Tensor tensor(dtype, {});
  store_element(value, tensor, 0);
  return tensor;
}

std::vector<bool> axis_mask(const Json& axes, int rank) {
  std::vector<bool> mask(rank, axes.is_null());
  if (axes.is_null()) return mask;
  for (const Json& axis : axes.array()) mask[positive_axis(axis.integer(), rank)] = true;
  return mask;
}

}  // namespace kernelgate
