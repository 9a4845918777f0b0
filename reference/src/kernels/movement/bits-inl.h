// Compiled once for each SIMD target, so it has Highway's toggling guard.
#if defined(KERNELGATE_BITS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELGATE_BITS_INL_H
#undef KERNELGATE_BITS_INL_H
#else
#define KERNELGATE_BITS_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace kernelgate::reference::HWY_NAMESPACE {

/// A bit for each of 64 unsigned lanes: whether it differs from `value`, once masked.
template <typename Lane>
HWY_INLINE uint64_t differing_bits(const Lane* lanes, Lane value, Lane mask = Lane(~Lane{0})) {
  namespace hn = hwy::HWY_NAMESPACE;
  constexpr hn::ScalableTag<Lane> kTag;
  uint64_t equal = 0;
  for (size_t i = 0; i < 64; i += hn::MaxLanes(kTag)) {
    const auto masked = hn::And(hn::LoadU(kTag, lanes + i), hn::Set(kTag, mask));
    uint64_t bits = 0;
    hn::StoreMaskBits(kTag, hn::Eq(masked, hn::Set(kTag, value)),
                      reinterpret_cast<uint8_t*>(&bits));
    equal |= bits << i;
  }
  return ~equal;
}

}  // namespace kernelgate::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
