#include "kernels/narrow_products.h"

#include "blocks.h"
#include "kernels/contraction.h"
#include "kernels/contraction/thin_product.h"
#include "kernels/vectorised.h"
#include "parallel.h"

namespace kernelgate::reference {
namespace {

template <size_t kRow>
void decode_blocks(const uint8_t* __restrict blocks, int64_t count, float* __restrict weights) {
  constexpr BlockFormat kFormat = kBlockFormats[kRow];
  for (int64_t i = 0; i < count; ++i)
    kFormat.decode(blocks + i * kFormat.bytes, weights + i * kFormat.weights);
}

const BlockFormat& format_of(const KernelCall& call) {
  return block_format(call.attrs.at("format").string());
}

void decode_all(const BlockFormat& format, const Tensor& data, Tensor& weights) {
  const BlockDecoder decode = block_decoder(format);
  parallel_for(data.size() / format.bytes, 4 * format.weights, [&](int64_t first, int64_t last) {
    decode(data.data<uint8_t>() + first * format.bytes, last - first,
           weights.data<float>() + first * format.weights);
  });
}

ReadRow decoded_rows(const BlockFormat& format, const Tensor& data) {
  return [&, decode = block_decoder(format)](int64_t row, int64_t first, int64_t count,
                                             float* buffer) {
    decode(data.data<uint8_t>() + row * data.shape()[1] + first / format.weights * format.bytes,
           count / format.weights, buffer);
    return buffer;
  };
}

/// Exact, in float64.
Tensor times_scale(const Tensor& x, const Tensor& scale) {
  const TileShapes shapes = tile_shapes(x.shape(), scale.shape());
  const std::array factors{converted(x, DType::Float64).reshaped(shapes.operand),
                           converted(scale, DType::Float64).reshaped(shapes.scale)};
  return compute("mul", factors)[0].reshaped(x.shape());
}

void multiply_matrices(const Tensor& a, const Tensor& b, bool transpose_b, Tensor& y) {
  if (y.size() == 0) return;
  const TensorType matrix{y.dtype(), {a.shape()[0], y.shape().back()}};
  const Json attrs = Json::Object{{"transpose_a", false}, {"transpose_b", transpose_b}};
  const std::array operands{a, b};
  multiply(matmul_product({operands, attrs, {&matrix, 1}, {}}), y);
}

}  // namespace

BlockDecoder block_decoder(const BlockFormat& format) {
  return [&]<size_t... kRows>(std::index_sequence<kRows...>) {
    const std::array<BlockDecoder, sizeof...(kRows)> decoders{
        vectorised<&decode_blocks<kRows>>()...};
    return decoders[&format - kBlockFormats.data()];
  }(std::make_index_sequence<kBlockFormats.size()>{});
}

TileShapes tile_shapes(const Shape& operand, const Shape& scale) {
  return {{scale[0], operand[0] / scale[0], scale[1], operand[1] / scale[1]},
          {scale[0], 1, scale[1], 1}};
}

Tensor kernels::dequantize_blocks(const KernelCall& call) {
  Tensor weights = call.output();
  decode_all(format_of(call), call.inputs[0], weights);
  return weights;
}

Tensor kernels::quantized_matmul(const KernelCall& call) {
  const Tensor& x = call.inputs[0];
  Tensor y = call.output();
  if (y.size() == 0) return y;
  const int64_t outputs = y.shape().back();
  const Tensor rows = x.reshaped({y.size() / outputs, x.shape().back()});
  if (rows.shape()[0] <= kMostThinRows && x.size() > 0) {
    multiply_by_rows(rows, decoded_rows(format_of(call), call.inputs[1]), y);
    return y;
  }
  Tensor weights(DType::Float32, {outputs, x.shape().back()});
  decode_all(format_of(call), call.inputs[1], weights);
  multiply_matrices(rows, weights, true, y);
  return y;
}

Tensor kernels::scaled_matmul(const KernelCall& call) {
  Tensor y = call.output();
  multiply_matrices(times_scale(call.inputs[0], call.inputs[2]),
                    times_scale(call.inputs[1], call.inputs[3]), false, y);
  return y;
}

}  // namespace kernelgate::reference
