#pragma once

#include <cstdint>
#include <string_view>

#include "kernelgate/spec/random.h"

namespace kernelgate {

/// The same on every platform and in every release.
constexpr uint64_t text_hash(std::string_view text) {
  uint64_t hash = 0;
  for (const char c : text) hash = random_bits(hash, static_cast<unsigned char>(c));
  return hash;
}

}  // namespace kernelgate
