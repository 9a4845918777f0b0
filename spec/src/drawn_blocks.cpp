#include "drawn_blocks.h"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <utility>

#include "kernelgate/spec/random.h"

namespace kernelgate {
namespace {

constexpr double kTrainedDeviation = 0.02;
/// Trained blocks are picked from so many, since fitting one takes far longer than scaling it.
constexpr int64_t kFittedBlocks = 61;

class BlockBits {
 public:
  BlockBits(uint64_t seed, int64_t block) : seed_(random_bits(seed, block)) {}

  uint64_t next() { return random_bits(seed_, count_++); }
  double between(double low, double high) { return low + (high - low) * random_fraction(next()); }
  double sign() { return next() % 2 == 0 ? 1 : -1; }
  /// Nearly normal, with a deviation of 1.
  double bell() {
    double sum = 0;
    for (int term = 0; term < 3; ++term) sum += between(-1, 1);
    return sum;
  }
  void fill(std::span<uint8_t> bytes) {
    for (size_t at = 0; at < bytes.size(); at += sizeof(uint64_t)) {
      const uint64_t word = next();
      std::memcpy(&bytes[at], &word, std::min(sizeof word, bytes.size() - at));
    }
  }

 private:
  uint64_t seed_;
  uint64_t count_ = 0;
};

void put_bits(uint8_t* place, uint16_t bits) { std::memcpy(place, &bits, sizeof bits); }

void put_scales(const BlockFormat& format, uint8_t* block, double scale, double minimum) {
  if (format.minimum_at >= 0) put_bits(block + format.minimum_at, Float16(minimum).bits);
  switch (format.scale) {
    case BlockScale::Float16:
      return put_bits(block + format.scale_at, Float16(scale).bits);
    case BlockScale::BFloat16:
      return put_bits(block + format.scale_at, BFloat16(scale).bits);
    case BlockScale::Exponent:
      block[format.scale_at] = static_cast<uint8_t>(BFloat16(scale).bits >> 7);
  }
}

std::vector<float> decoded(const BlockFormat& format, const uint8_t* block) {
  std::vector<float> weights(format.weights);
  format.decode(block, weights.data());
  return weights;
}

/// What makes random codes weigh about as trained ones do, around 0.
struct UsualScales {
  double scale;
  double minimum;
};

UsualScales usual_scales(const BlockFormat& format) {
  std::vector<uint8_t> block(format.bytes);
  double squares = 0;
  double of_codes = 0;
  double of_minima = 0;
  for (int64_t index = 0; index < kFittedBlocks; ++index) {
    BlockBits(0, index).fill(block);
    put_scales(format, block.data(), 1, 0);
    for (const double weight : decoded(format, block.data())) {
      squares += weight * weight;
      of_codes += weight;
    }
    put_scales(format, block.data(), 0, 1);
    for (const double weight : decoded(format, block.data())) of_minima += weight;
  }
  const auto count = static_cast<double>(kFittedBlocks * format.weights);
  const bool has_minimum = format.minimum_at >= 0;
  const double mean = has_minimum ? of_codes / count : 0;
  const double scale = 1.5 * kTrainedDeviation / std::sqrt(squares / count - mean * mean);
  return {scale, has_minimum ? -scale * of_codes / of_minima : 0};
}

/// Brings a block towards bell-shaped weights, by trying other values of each byte.
void fit_block(const BlockFormat& format, const UsualScales& usual, BlockBits bits,
               uint8_t* block) {
  constexpr int kTriesForEachByte = 24;
  std::vector<double> wanted(format.weights);
  for (double& weight : wanted) weight = kTrainedDeviation * bits.bell();
  const auto misfit = [&] {
    put_scales(format, block, usual.scale, usual.minimum);
    return std::inner_product(wanted.begin(), wanted.end(), decoded(format, block).begin(), 0.0,
                              std::plus(), [](double a, double b) { return (a - b) * (a - b); });
  };
  bits.fill({block, static_cast<size_t>(format.bytes)});
  double least = misfit();
  for (int64_t attempt = 0; attempt < kTriesForEachByte * format.bytes; ++attempt) {
    uint8_t& byte = block[attempt % format.bytes];
    const uint8_t before = std::exchange(byte, static_cast<uint8_t>(bits.next()));
    const double now = misfit();
    if (now > least) byte = before;
    least = std::min(least, now);
  }
}

const std::vector<uint8_t>& fitted_blocks(const BlockFormat& format, const UsualScales& usual) {
  static std::array<std::once_flag, kBlockFormats.size()> made;
  static std::array<std::vector<uint8_t>, kBlockFormats.size()> pools;
  const auto row = &format - kBlockFormats.data();
  std::call_once(made[row], [&] {
    pools[row].resize(kFittedBlocks * format.bytes);
    for (int64_t index = 0; index < kFittedBlocks; ++index)
      fit_block(format, usual, {1, index}, &pools[row][index * format.bytes]);
  });
  return pools[row];
}

void put_extreme_scales(const BlockFormat& format, BlockBits& bits, uint8_t* block) {
  const auto finite = [&](uint16_t least_normal, uint16_t greatest) {
    const uint64_t word = bits.next();
    const std::array<uint64_t, 8> choices{0,
                                          1,
                                          (word >> 8) % least_normal,
                                          least_normal,
                                          greatest,
                                          (word >> 8) % greatest,
                                          (word >> 8) % greatest,
                                          (word >> 8) % greatest};
    return static_cast<uint16_t>(choices[word % choices.size()] | (word >> 63 << 15));
  };
  if (format.minimum_at >= 0) put_bits(block + format.minimum_at, finite(0x400, 0x7bff));
  switch (format.scale) {
    case BlockScale::Float16:
      return put_bits(block + format.scale_at, finite(0x400, 0x7bff));
    case BlockScale::BFloat16:
      return put_bits(block + format.scale_at, finite(0x80, 0x7f7f));
    case BlockScale::Exponent:  // Past 252, the greatest code overflows float32.
      block[format.scale_at] = static_cast<uint8_t>(finite(2, 252));
  }
}

}  // namespace

void draw_blocks(const BlockFormat& format, BlockPattern pattern, uint64_t seed,
                 std::span<uint8_t> bytes) {
  const UsualScales usual = usual_scales(format);
  const bool has_codes = format.weights > 1;
  const bool fitted = pattern == BlockPattern::Trained && has_codes;
  const uint8_t* const pool = fitted ? fitted_blocks(format, usual).data() : nullptr;
  const int64_t count = std::ssize(bytes) / format.bytes;
#pragma omp parallel for if (count > 4096)
  for (int64_t index = 0; index < count; ++index) {
    uint8_t* const block = &bytes[index * format.bytes];
    BlockBits bits(seed, index);
    if (fitted) {
      std::copy_n(pool + bits.next() % kFittedBlocks * format.bytes, format.bytes, block);
    } else if (has_codes) {
      bits.fill({block, static_cast<size_t>(format.bytes)});
    }
    if (pattern == BlockPattern::Extreme) {
      put_extreme_scales(format, bits, block);
    } else if (pattern == BlockPattern::Random) {
      const double scale = bits.sign() * bits.between(0.25, 4);
      const double sign = bits.sign();
      put_scales(format, block, scale * usual.scale, sign * bits.between(0.25, 4) * usual.minimum);
    } else {
      const double factor = has_codes ? bits.between(0.6, 1.4) : bits.bell() / 1.5;
      put_scales(format, block, factor * usual.scale, factor * usual.minimum);
    }
  }
}

}  // namespace kernelgate
