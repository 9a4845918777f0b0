#include "judge/evidence.h"

namespace kernelgate {

NamedTensors round_inputs(const NamedTensors& inputs, int bits, Rounding rounding) {
  NamedTensors result = inputs;
  for (auto& named : result) {
    Tensor& tensor = named.second;
    const auto round = [&]<typename Bits>(Bits) {
      const int dropped = float_format(tensor.dtype()).precision - bits;
      const Bits half = Bits{1} << (dropped - 1);
      tensor = tensor.copy();
      for (Bits& x : std::span(tensor.data<Bits>(), tensor.size())) {
        if (rounding == Rounding::ToEven) x += half - 1 + (x >> dropped & 1);
        if (rounding == Rounding::AwayFromZero) x += half;
        x = x >> dropped << dropped;
      }
    };
    if (tensor.dtype() == DType::Float64) round(uint64_t{});
    if (tensor.dtype() == DType::Float32 && bits < 24) round(uint32_t{});
  }
  return result;
}

}  // namespace kernelgate
