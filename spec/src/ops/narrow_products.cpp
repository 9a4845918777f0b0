// Weights in blocks, and products of float8.

#include "drawn_blocks.h"
#include "kernelgate/spec/format.h"
#include "rules.h"

namespace kernelgate {
namespace {

constexpr DTypeSet kActivations{DType::Float16, DType::BFloat16, DType::Float32};

/// How many weights a row of the input holds.
int64_t row_weights(const Call& call, size_t input) {
  const BlockFormat& format = block_format(call.attrs.at("format").string());
  const int64_t bytes = call.inputs[input].shape.back();
  if (bytes % format.bytes != 0) {
    refuse_shape(call, input,
                 format_text("a row must hold whole blocks of {}, which have {} bytes", format.name,
                             format.bytes));
  }
  return element_count(Shape{bytes / format.bytes, format.weights});
}

Types decoded_type(const Call& call) {
  require_rank(call, 0, 1);
  Shape shape = call.inputs[0].shape;
  shape.back() = row_weights(call, 0);
  return {{DType::Float32, std::move(shape)}};
}

Types quantized_product_type(const Call& call) {
  require_rank(call, 0, 1);
  require_rank(call, 1, 2, 2);
  TensorType type = call.inputs[0];
  if (const int64_t weights = row_weights(call, 1); weights != type.shape.back()) {
    refuse_shape(call, 1,
                 format_text("a row holds {} weights, and one of x has {} elements", weights,
                             type.shape.back()));
  }
  type.shape.back() = call.inputs[1].shape[0];
  return {type};
}

const BlockFormat& draw_format(Drawing& drawing) {
  const BlockFormat& format = block_format(drawing.pick(block_format_names()));
  drawing.set("format", format.name);
  return format;
}

Operand blocks_of(Drawing& drawing, const BlockFormat& format, Shape rows, int64_t blocks,
                  int64_t patterns) {
  rows.push_back(blocks * format.bytes);
  return {.type = {DType::UInt8, std::move(rows)},
          .role = Operand::Role::Made,
          .recipe = Json::Object{{"kind", "blocks"},
                                 {"format", format.name},
                                 {"pattern", kBlockPatterns[drawing.between(0, patterns - 1)]}}};
}

void draw_decoding(Drawing& drawing) {
  const BlockFormat& format = draw_format(drawing);
  const int64_t blocks = drawing.count(1, room_beside(format.weights, 8192));
  const Shape rows = drawing.split(drawing.count(1, room_beside(blocks * format.weights)), 0);
  drawing.add(blocks_of(drawing, format, rows, blocks, 3));
}

void draw_quantized_product(Drawing& drawing) {
  const BlockFormat& format = draw_format(drawing);
  const int64_t blocks = drawing.size(1, room_beside(format.weights, 4096));
  const int64_t depth = blocks * format.weights;
  const int64_t outputs = drawing.count(1, std::min<int64_t>(room_beside(depth, 1 << 17), 600));
  const int64_t rows = drawing.count(1, std::min<int64_t>(room_beside(depth), 130));
  drawing.add(
      {{drawing.dtype(), join(drawing.split(rows, 0), Shape{depth})}, Operand::Role::Finite});
  drawing.add(blocks_of(drawing, format, {outputs}, blocks, 2));
}

std::shared_ptr<const Factors> quantized_product_factors() {
  return share({.of_call = {size_factor("m", axes_of(0, 0, 1), Grain::Coarse),
                            size_factor("n", axis_of(1, 0), Grain::Coarse),
                            size_factor("k", axis_of(0, -1), Grain::LongOnly)},
                .common_dtypes = {DType::Float32},
                .patterns = {Pattern::Full},
                // A kernel for one row, one for a few, and one for tiles.
                .crossed = {"dtype=float32 format m"}});
}

Types scaled_product_type(const Call& call) {
  for (size_t input = 0; input < 4; ++input) require_rank(call, input, 2, 2);
  const Shape& a = call.inputs[0].shape;
  const Shape& b = call.inputs[1].shape;
  if (a[1] != b[0]) refuse_shape(call, 1, "its inner size differs from that of a");
  for (const size_t input : {2, 3}) {
    for (const int axis : {0, 1}) {
      const int64_t tiles = call.inputs[input].shape[axis];
      if (tiles == 0 || call.inputs[input - 2].shape[axis] % tiles != 0)
        refuse_shape(call, input, "its sizes must divide those of its operand");
    }
  }
  const DType dtype = parse_dtype(call.attrs.at("dtype").string());
  if (!kActivations.contains(dtype))
    refuse_attribute(call, "dtype", "it must be float16, bfloat16 or float32");
  return {{dtype, {a[0], b[1]}}};
}

void draw_scaled_product(Drawing& drawing) {
  const int64_t scaling = drawing.between(0, 2);  // By tensor, by row or by block.
  const int64_t tile = scaling == 2 ? drawing.pick<int64_t>({2, 32, 128}) : 1;
  const int64_t k = tile * drawing.size(1, room_beside(tile, 2048));
  const int64_t m = drawing.count(1, std::min<int64_t>(room_beside(k), 130));
  const int64_t n =
      tile * drawing.count(1, room_beside(tile, std::min<int64_t>(room_beside(k), 260)));
  const DType other = drawing.chance(0.7) ? drawing.dtype() : drawing.pick(kFloat8s.list());
  drawing.add({{drawing.dtype(), {m, k}}});
  drawing.add({{other, {k, n}}, Operand::Role::Finite});
  const std::array<Shape, 3> of_a{Shape{1, 1}, {m, 1}, {m, k / tile}};
  const std::array<Shape, 3> of_b{Shape{1, 1}, {1, n}, {k / tile, n / tile}};
  drawing.add_between(DType::Float32, of_a[scaling], 0.0625, 2);
  drawing.add_between(DType::Float32, of_b[scaling], 0.0625, 2);
  drawing.set("dtype", dtype_name(drawing.pick(kActivations.list())));
}

std::shared_ptr<const Factors> scaled_product_factors() {
  const auto scaling = [](const Call& call) -> Level {
    if (call.inputs[2].shape[1] > 1) return {"block"};
    return {call.inputs[2].size() * call.inputs[3].size() == 1 ? "tensor" : "row"};
  };
  return share({.of_call = {size_factor("k", axis_of(0, 1), Grain::Medium),
                            size_factor("m", axis_of(0, 0), Grain::Coarse),
                            size_factor("n", axis_of(1, 1), Grain::Coarse),
                            {"scaling", scaling}},
                .common_dtypes = kFloat8s,
                .patterns = {Pattern::Full, Pattern::Positive},
                .specials = {Special::NaN, Special::Subnormal}});
}

}  // namespace

void add_narrow_products(std::vector<Op>& ops) {
  const AttributeSpec format{"format", AttributeKind::Choice, std::nullopt, block_format_names()};
  ops.push_back(
      {.name = "dequantize_blocks",
       .family = "quantization",
       .meaning = "The float32 weights [rows…, k] of data [rows…, bytes], in a "
                  "[block format](narrow.md#block-formats) of GGUF. Unspecified under a "
                  "scale that is not finite.",
       .dtypes = {DType::UInt8},
       .inputs = {{.name = "data", .packed = true}},
       .attributes = {format},
       .accuracy = {.rule = Rule::Ulp, .ulps = 1, .zero_sign_free = true},
       .shape_rule = decoded_type,
       .draw = draw_decoding,
       .differentiable = false,
       .factors = share({.of_call = {size_factor("rows", axes_of(0, 0, 1), Grain::Coarse)}})});
  ops.push_back({.name = "quantized_matmul",
                 .family = "contraction",
                 .meaning = "x [rows…, k] times the transpose of the weights [n, k] that "
                            "dequantize_blocks gives for data. Unspecified where the result is "
                            "not finite.",
                 .dtypes = kActivations,
                 .inputs = {{"x"}, {.name = "data", .dtypes = {{DType::UInt8}}, .packed = true}},
                 .attributes = {format},
                 .accuracy = kSum,
                 .shape_rule = quantized_product_type,
                 .draw = draw_quantized_product,
                 .differentiable = false,
                 .factors = quantized_product_factors()});
  const DTypeSet scales{DType::Float32};
  ops.push_back({.name = "scaled_matmul",
                 .family = "contraction",
                 .meaning = "a [m, k] times b [k, n], which may be either float8. Each element of "
                            "a float32 scale, of rank 2, multiplies an equal tile of its operand. "
                            "The sums are in float32, and the result in the dtype.",
                 .dtypes = kFloat8s,
                 .inputs = {{"a"}, {"b", kFloat8s}, {"a_scale", scales}, {"b_scale", scales}},
                 .attributes = {{"dtype", AttributeKind::DType, "float32"}},
                 .accuracy = kSum,
                 .shape_rule = scaled_product_type,
                 .draw = draw_scaled_product,
                 .differentiable = false,
                 .factors = scaled_product_factors()});
}

}  // namespace kernelgate
