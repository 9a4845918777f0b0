// The SIMD targets that kernels are compiled for. Include it before any of Highway's headers.
// blocks.cpp shows the whole pattern of a file that is compiled once for each target.
#pragma once

// Each target costs compile time, so x86 keeps AVX-512, AVX2 and the baseline, and Arm keeps NEON.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | (HWY_AVX3 - 1) | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)

#include <hwy/detect_targets.h>

#include <cstdint>

namespace kernelgate::reference {

/// The target that Highway dispatches to: HWY_AVX2, for example.
int64_t simd_target();

}  // namespace kernelgate::reference
