#pragma once

#include <cstdint>

namespace kernelgate {

/// The `counter`th number of the stream `seed`: SplitMix64 from a scrambled seed. Stored cases
/// depend on these bits, so they never change.
constexpr uint64_t random_bits(uint64_t seed, uint64_t counter) {
  constexpr auto kMix = [](uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
  };
  return kMix(kMix(seed) + (counter + 1) * 0x9e3779b97f4a7c15U);
}

/// Maps random bits to [0, count).
constexpr uint64_t random_below(uint64_t bits, uint64_t count) {
  return static_cast<uint64_t>((static_cast<__uint128_t>(bits) * count) >> 64);
}

/// Maps random bits to [0, 1).
constexpr double random_fraction(uint64_t bits) {
  return static_cast<double>(static_cast<int64_t>(bits >> 11)) * 0x1p-53;
}

}  // namespace kernelgate
