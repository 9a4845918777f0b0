// The 16-bit floats. Every conversion rounds to nearest, ties to even, once.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace kernelgate {

/// Narrows with a sticky last bit, so that a second rounding to 16 bits is as good as a single one.
inline float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  const double back = nearest;
  const uint32_t overshot = std::abs(back) > std::abs(value) ? 1 : 0;
  const uint32_t inexact = back != value ? 1 : 0;
  return std::bit_cast<float>((std::bit_cast<uint32_t>(nearest) - overshot) | inexact);
}

struct Float16 {
  uint16_t bits;

  Float16() = default;
  explicit Float16(double value) : Float16(round_to_odd(value)) {}
  explicit Float16(float value) {
    const auto wide = std::bit_cast<uint32_t>(value);
    const uint32_t magnitude = wide & 0x7fffffffU;
    // Adding 0.5 leaves a subnormal's rounded mantissa in the low bits.
    const uint32_t subnormal =
        std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3f000000U;
    const uint32_t normal = (magnitude - 0x38000000U + 0xfffU + ((magnitude >> 13) & 1)) >> 13;
    const uint32_t finite = magnitude < 0x38800000U ? subnormal : normal;
    const uint32_t special = magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U;
    bits = static_cast<uint16_t>((magnitude >= 0x47800000U ? special : finite) |
                                 ((wide >> 16) & 0x8000U));
  }

  operator float() const {
    const uint32_t magnitude = bits & 0x7fffU;
    const auto subnormal =
        std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F);
    const uint32_t rebiased =
        (magnitude << 13) + (magnitude >= 0x7c00U ? 0x70000000U : 0x38000000U);
    return std::bit_cast<float>((magnitude < 0x400U ? subnormal : rebiased) |
                                ((bits & 0x8000U) << 16));
  }
};

struct BFloat16 {
  uint16_t bits;

  BFloat16() = default;
  explicit BFloat16(double value) : BFloat16(round_to_odd(value)) {}
  explicit BFloat16(float value) {
    const auto wide = std::bit_cast<uint32_t>(value);
    const uint32_t rounded = wide + 0x7fffU + ((wide >> 16) & 1);
    const bool is_nan = (wide & 0x7fffffffU) > 0x7f800000U;
    bits = static_cast<uint16_t>((is_nan ? wide | 0x400000U : rounded) >> 16);
  }

  operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

}  // namespace kernelgate
