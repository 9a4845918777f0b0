#include "kernelgate/spec/tensor_source.h"

#include <algorithm>

#include "elements.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/npy.h"
#include "recipe.h"

namespace kernelgate {
namespace {

void require_valid(const JsonField& field, const Shape& shape) {
  if (shape.size() > kMaxRank) {
    field.fail(format_text("rank {} is over the limit of {}", shape.size(), kMaxRank));
  }
  field.located([&] { element_count(shape); });
}

Shape read_shape(const JsonField& field) {
  Shape shape = field.integers();
  require_valid(field, shape);
  return shape;
}

/// The lengths of the first list at each depth, less a complex element's own.
Shape nesting(const JsonField& data, DType dtype) {
  Shape shape;
  for (const Json* level = &data.json(); level->is_array(); level = level->array().data()) {
    shape.push_back(std::ssize(level->array()));
    if (shape.back() == 0) return shape;
  }
  if (dtype != DType::Complex64) return shape;
  if (shape.empty() || shape.back() != 2) data.fail("a complex element is [re, im]");
  shape.pop_back();
  return shape;
}

void flatten(const Json& level, std::span<const int64_t> shape,
             std::vector<const Json*>& elements) {
  if (shape.empty()) return elements.push_back(&level);
  if (!level.is_array() || std::ssize(level.array()) != shape[0]) {
    throw InputError(format_text("the lists are ragged: expected a list of {}, got {}", shape[0],
                                 level.brief()));
  }
  for (const Json& item : level.array()) flatten(item, shape.subspan(1), elements);
}

Tensor read_literal(const JsonField& field) {
  const DType dtype = field.at("dtype").dtype();
  const JsonField data = field.at("data");
  const Shape written = nesting(data, dtype);
  require_valid(data, written);
  std::vector<const Json*> elements;
  data.located([&] { flatten(data.json(), written, elements); });

  const auto shape_field = field.find("shape");
  const Shape shape = shape_field ? read_shape(*shape_field) : written;
  if (element_count(shape) != std::ssize(elements)) {
    data.fail(format_text("the shape {} has {} elements, but there are {} values",
                          format_shape(shape), element_count(shape), elements.size()));
  }
  if (written.size() > 1 && !elements.empty() && written != shape) {
    data.fail(format_text("the lists are nested as {}, but the shape is {}", format_shape(written),
                          format_shape(shape)));
  }
  Tensor tensor(dtype, shape);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    try {
      store_element(*elements[i], tensor, i);
    } catch (const InputError& error) {
      data.fail(format_text("element {}: {}", format_shape(unravel(i, written)), error.what()));
    }
  }
  return tensor;
}

/// NumPy cannot load the code that it saves float8_e5m2 under, so raw bytes may be that too.
DType stored_dtype(DType in_header, DType stated) {
  return dtype_row(in_header).npy == "V1" && kFloat8s.contains(stated) ? stated : in_header;
}

TensorSource read_file_source(const JsonField& field, const std::filesystem::path& folder) {
  const JsonField name = field.at("npy");
  const std::filesystem::path path = folder / name.string();
  const auto dtype = field.find("dtype");
  TensorType type = name.located([&] { return read_npy_type(path); });
  if (dtype) type.dtype = stored_dtype(type.dtype, dtype->dtype());
  const auto shape = field.find("shape");
  const TensorType stated{dtype ? dtype->dtype() : type.dtype,
                          shape ? read_shape(*shape) : type.shape};
  if (stated != type) {
    name.fail(
        format_text("{} holds {}, not {}", path.string(), format_type(type), format_type(stated)));
  }
  return {type, path};
}

}  // namespace

TensorSource read_tensor_source(const JsonField& field, const std::filesystem::path& folder) {
  const auto has = [&](std::string_view key) { return field.json().find(key) != nullptr; };
  if (int{has("data")} + int{has("npy")} + int{has("generate")} != 1) {
    field.fail(R"(a tensor needs exactly one of "data", "npy" and "generate")");
  }
  if (has("data")) return TensorSource::of(read_literal(field));
  if (has("npy")) return read_file_source(field, folder);
  const TensorType type{field.at("dtype").dtype(), read_shape(field.at("shape"))};
  const JsonField recipe = field.at("generate");
  check_recipe(recipe, type);
  return {type, Recipe{recipe.json()}};
}

Tensor materialize(const TensorSource& source) {
  if (const auto* tensor = std::get_if<Tensor>(&source.content)) return *tensor;
  if (const auto* recipe = std::get_if<Recipe>(&source.content)) {
    return generate(JsonField(recipe->json, "generate"), source.type);
  }
  const auto& path = std::get<std::filesystem::path>(source.content);
  Tensor tensor = read_npy(path);
  if (TensorType{stored_dtype(tensor.dtype(), source.type.dtype), tensor.shape()} != source.type)
    throw InputError(path.string() + ": it changed during the run");
  if (tensor.dtype() == source.type.dtype) return tensor;
  Tensor retyped(source.type);
  std::copy_n(tensor.bytes(), tensor.byte_size(), retyped.bytes());
  return retyped;
}

Json tensor_source_json(const TensorSource& source, const std::filesystem::path& folder) {
  Json json;
  json.set("dtype", dtype_name(source.type.dtype));
  json.set("shape", Json::array_of(source.type.shape));
  if (const auto* tensor = std::get_if<Tensor>(&source.content)) {
    Json::Array data;
    data.reserve(tensor->size());
    for (int64_t i = 0; i < tensor->size(); ++i) {
      data.push_back(element_json(*tensor, i, Digits::Shortest));
    }
    json.set("data", std::move(data));
  } else if (const auto* recipe = std::get_if<Recipe>(&source.content)) {
    json.set("generate", recipe->json);
  } else {
    const auto& path = std::get<std::filesystem::path>(source.content);
    json.set("npy", std::filesystem::proximate(path, folder.empty() ? "." : folder).string());
  }
  return json;
}

}  // namespace kernelgate
