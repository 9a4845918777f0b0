#pragma once

#include "kernelgate/spec/json_field.h"
#include "kernelgate/spec/tensor.h"

namespace kernelgate {

/// Throws InputError unless generate() can follow the recipe.
void check_recipe(const JsonField& recipe, const TensorType& type);

Tensor generate(const JsonField& recipe, const TensorType& type);

}  // namespace kernelgate
