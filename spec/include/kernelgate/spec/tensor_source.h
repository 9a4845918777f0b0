#pragma once

#include <filesystem>
#include <variant>

#include "kernelgate/spec/json.h"
#include "kernelgate/spec/json_field.h"
#include "kernelgate/spec/tensor.h"

namespace kernelgate {

/// The checked value of a `"generate"` key.
struct Recipe {
  Json json;
};

/// A tensor as a case gives it. Files and recipes cost no memory until they are materialised.
struct TensorSource {
  TensorType type;
  std::variant<Tensor, std::filesystem::path, Recipe> content;

  static TensorSource of(const Tensor& tensor) { return {tensor.type(), tensor}; }
};

/// Throws InputError if a file has changed since it was checked.
Tensor materialize(const TensorSource& source);

/// Reads `dtype`, `shape` and one of `data`, `npy` (relative to `folder`) and `generate`.
TensorSource read_tensor_source(const JsonField& field, const std::filesystem::path& folder);
/// A file's path is written relative to `folder`.
Json tensor_source_json(const TensorSource& source, const std::filesystem::path& folder);

}  // namespace kernelgate
