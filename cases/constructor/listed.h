// The constructed cases that come from tables, and not from an op's factors.
#pragma once

#include <vector>

#include "kernelgate/spec/case.h"
#include "run/text_hash.h"

namespace kernelgate {

/// An input whose seed follows from its name and its case's id.
inline Input seeded(const std::string& id, std::string name, TensorType type, Json recipe) {
  recipe.set("seed", text_hash(id + name) % 100000);
  return {std::move(name), TensorSource{std::move(type), Recipe{std::move(recipe)}}};
}

/// Every cast, on the values where a way of rounding shows.
std::vector<Case> conversion_cases();

/// What an optimiser may rewrite wrongly: two casts, integers that wrap before a cast, and an op
/// with a neutral or absorbing scalar. Some cannot tell right from wrong.
std::vector<Case> rewriting_cases();

/// Each op that takes one of the newer dtypes, on its whole range and on ordinary values. Some
/// cannot tell right from wrong.
std::vector<Case> newer_dtype_cases();

/// Each block format: every kind of block, a long row under each kernel, and workloads to time.
std::vector<Case> block_cases();

/// scaled_matmul with the sizes, dtypes and scales that float8 tensor cores take.
std::vector<Case> float8_product_cases();

/// Workloads to time, with the shapes on which models spend their time.
std::vector<Case> workload_cases();

/// The distinct calls of some well-known architectures.
std::vector<Case> model_cases();

}  // namespace kernelgate
