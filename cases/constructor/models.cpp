#include <cmath>

#include "kernelgate/spec/format.h"
#include "kernelgate/spec/op.h"
#include "listed.h"
#include "run/suite.h"
#include "run/text_hash.h"

namespace kernelgate {
namespace {

/// The most that a case of the default run may take, in float32 and forward.
constexpr int64_t kLightProducts = 120'000'000;
constexpr int64_t kLightElements = 900'000;

struct Argument {
  Shape shape;
  double low = -2;
  double high = 2;
  std::optional<DType> dtype;  ///< Left out, it is data.
};

/// Scaled so that the outputs are about as large as the inputs.
Argument weights(Shape shape, int64_t terms) {
  const double reach = std::exp2(-std::round(std::log2(terms) / 2) + 1);
  return {std::move(shape), -reach, reach};
}

/// Writes the calls of one architecture.
class Model {
 public:
  /// Gradients are taken in `trained`.
  Model(std::vector<Case>& cases, std::string name, std::string source, std::vector<DType> dtypes,
        std::optional<DType> trained)
      : cases_(cases),
        name_(std::move(name)),
        source_(std::move(source)),
        dtypes_(std::move(dtypes)),
        trained_(trained) {}

  /// `terms` is the length of the sum behind each output.
  void call(std::string_view op, std::string_view what, const std::vector<Argument>& arguments,
            const Json::Object& attrs = {}, int64_t terms = 1) {
    for (const DType dtype : dtypes_) {
      const bool is_quantized = !is_float(dtype);
      if (is_quantized && terms == 1) continue;
      add(get_op(op), what, arguments, attrs, terms, dtype, false);
      if (dtype == trained_ && get_op(op).differentiable)
        add(get_op(op), what, arguments, attrs, terms, dtype, true);
    }
  }

  void conv(int64_t side, int64_t from, int64_t to, int64_t window, int64_t stride,
            int64_t groups = 1) {
    const int64_t terms = window * window * from / groups;
    const Json pair = Json::Array{window % 2 * (window / 2), window % 2 * (window / 2)};
    call("conv2d",
         format_text("{0}{1}x{1}-stride-{2}-on-{3}x{3}-{4}-to-{5}", groups > 1 ? "depthwise-" : "",
                     window, stride, side, from, to),
         {{{1, side, side, from}}, weights({window, window, from / groups, to}, terms)},
         {{"strides", Json::Array{stride, stride}},
          {"paddings", Json::Array{pair, pair}},
          {"groups", groups}},
         terms);
  }

  /// The weights are stored [to, from], as in a PyTorch linear layer.
  void linear(std::string_view what, Shape rows, int64_t from, int64_t to) {
    rows.push_back(from);
    call("matmul", what, {{rows}, weights({to, from}, from)}, {{"transpose_b", true}}, from);
  }

  void attend(const Shape& heads, int64_t queries, int64_t keys, int64_t size) {
    const auto with = [&](int64_t rows, int64_t columns, bool is_shared = false) {
      Shape shape = heads;
      if (is_shared && heads.size() > 2) shape.back() = 1;
      shape.insert(shape.end(), {rows, columns});
      return shape;
    };
    call("matmul", "scores", {{with(queries, size)}, {with(keys, size, true)}},
         {{"transpose_b", true}}, size);
    call("softmax", "attention", {{with(queries, keys), -8, 8}});
    call("matmul", "weighted-values", {{with(queries, keys), 0, 0.03125}, {with(keys, size, true)}},
         {}, keys);
  }

  /// `q` is [batch, heads, queries, size]. The terms count the judge's work on each score too.
  void attend_fused(std::string_view what, const Shape& q, int64_t key_heads, int64_t keys,
                    const Json::Object& attrs) {
    const Shape cache{q[0], key_heads, keys, q[3]};
    call("attention", what, {{q}, {cache}, {cache}}, attrs, 8 * keys);
  }

  void classify(int64_t side, int64_t channels) {
    call("avg_pool2d", "global", {{{1, side, side, channels}, 0, 2}},
         {{"window", Json::Array{side, side}}});
    call("reduce_mean", "global", {{{1, side, side, channels}, 0, 2}},
         {{"axes", Json::Array{1, 2}}});
    linear("classifier", {1}, channels, 1000);
  }

 private:
  static Input input(const std::string& id, const std::string& name, const Argument& argument,
                     DType data) {
    const DType dtype = argument.dtype.value_or(data);
    const bool is_quantized = !is_float(dtype) && !argument.dtype;
    const Json recipe = Json::Object{{"kind", "uniform"},
                                     {"low", is_quantized ? -128 : argument.low},
                                     {"high", is_quantized ? 128 : argument.high},
                                     {"seed", text_hash(id + name) % 100000}};
    return {name, TensorSource{{dtype, argument.shape}, Recipe{recipe}}};
  }

  void add(const Op& op, std::string_view what, const std::vector<Argument>& arguments,
           const Json::Object& attrs, int64_t terms, DType dtype, bool gradient) {
    Case test_case{.id = format_text("{}/{}{}-{}-{}", op.name, gradient ? "gradient-" : "", name_,
                                     what, dtype_name(dtype)),
                   .source = source_,
                   .tags = {std::string(op.family), std::string(kModelTag)}};
    Step step{.op = std::string(op.name), .attrs = attrs, .outputs = {"y"}};
    if (op.output_count > 1) step.outputs.emplace_back("y1");
    Gradient wanted{"y", "dy", {}};
    int64_t elements = 0;
    for (size_t position = 0; position < arguments.size(); ++position) {
      const std::string name =
          format_text("{}{}", op.input_name(position), op.variadic ? std::to_string(position) : "");
      step.inputs.push_back(name);
      test_case.inputs.push_back(input(test_case.id, name, arguments[position], dtype));
      if (!arguments[position].dtype) wanted.wrt.emplace_back(name, "d" + name);
      // Weights are read once, and not judged.
      elements += element_count(arguments[position].shape) / (position > 0 && !gradient ? 4 : 1);
    }
    test_case.graph.steps = {step};
    const TensorType result = analyze(test_case).steps[0].outputs.at(0);
    if (gradient) {
      test_case.inputs.push_back(input(test_case.id, "dy", {result.shape}, dtype));
      test_case.graph.gradient = wanted;
    }
    // Many libraries have no fast kernel for the narrow dtypes on a CPU.
    const int64_t weight = gradient ? 8 : dtype == DType::Float32 ? 1 : 3;
    if (weight * result.size() * terms > kLightProducts ||
        weight * (elements + result.size()) > kLightElements) {
      test_case.tags.emplace_back(kHeavyTag);
    }
    cases_.push_back(std::move(test_case));
  }

  std::vector<Case>& cases_;
  std::string name_;
  std::string source_;
  std::vector<DType> dtypes_;
  std::optional<DType> trained_;
};

void add_resnet(std::vector<Case>& cases) {
  Model model(cases, "resnet-50", "ResNet-50 v1.5 on one 224 x 224 image",
              {DType::Float32, DType::Float16}, DType::Float32);
  model.conv(224, 3, 64, 7, 2);
  const Json ones = Json::Array{1, 1};
  model.call("max_pool2d", "stem", {{{1, 112, 112, 64}}},
             {{"window", Json::Array{3, 3}},
              {"strides", Json::Array{2, 2}},
              {"paddings", Json::Array{ones, ones}}});
  for (int64_t side = 56, width = 64; side >= 7; side /= 2, width *= 2) {
    const int64_t stride = width == 64 ? 1 : 2;
    const int64_t from = width == 64 ? 64 : 2 * width;
    model.conv(side * stride, from, width, 1, 1);
    model.conv(side * stride, from, 4 * width, 1, stride);
    model.conv(side * stride, width, width, 3, stride);
    model.conv(side, width, width, 3, 1);
    model.conv(side, width, 4 * width, 1, 1);
    model.conv(side, 4 * width, width, 1, 1);
  }
  const Shape block{1, 14, 14, 1024};
  model.call("add", "residual", {{block}, {block}});
  model.call("mul", "batch-norm", {{block}, {{1024}}});
  model.call("relu", "block", {{block}});
  model.call("transpose", "to-channels-first", {{block}}, {{"perm", Json::Array{0, 3, 1, 2}}});
  model.classify(7, 2048);
  model.call("log_softmax", "classes", {{{32, 1000}, -8, 8}});
}

void add_mobilenet(std::vector<Case>& cases) {
  Model model(cases, "mobilenet-v2", "MobileNetV2 on one 224 x 224 image",
              {DType::Float32, DType::Float16, DType::Int8}, std::nullopt);
  struct Stage {
    int64_t expansion, channels, blocks, stride;
  };
  model.conv(224, 3, 32, 3, 2);
  int64_t side = 112;
  int64_t from = 32;
  for (const Stage& stage : {Stage{1, 16, 1, 1},
                             {6, 24, 2, 2},
                             {6, 32, 3, 2},
                             {6, 64, 4, 2},
                             {6, 96, 3, 1},
                             {6, 160, 3, 2},
                             {6, 320, 1, 1}}) {
    for (int64_t block = 0; block < stage.blocks; ++block) {
      const int64_t wide = from * stage.expansion;
      const int64_t stride = block == 0 ? stage.stride : 1;
      if (stage.expansion > 1) model.conv(side, from, wide, 1, 1);
      model.conv(side, wide, wide, 3, stride, wide);
      side /= stride;
      model.conv(side, wide, stage.channels, 1, 1);
      from = stage.channels;
    }
  }
  model.conv(7, 320, 1280, 1, 1);
  model.call("clip", "relu6", {{{1, 14, 14, 384}, -8, 8}}, {{"min", 0}, {"max", 6}});
  model.classify(7, 1280);
}

void add_vit(std::vector<Case>& cases, std::string name, int64_t width) {
  constexpr int64_t kTokens = 197;
  Model model(cases, std::move(name),
              "A vision transformer on 16 x 16 patches of a 224 x 224 image",
              {DType::Float32, DType::Float16, DType::BFloat16}, DType::Float32);
  const Shape tokens{1, kTokens, width};
  model.conv(224, 3, width, 16, 16);
  model.call("concat", "class-token", {{{1, 1, width}}, {{1, kTokens - 1, width}}}, {{"axis", 1}});
  model.call("layer_norm", "tokens", {{tokens}, {{width}, 0.5, 1.5}, {{width}}},
             {{"epsilon", 1e-6}});
  model.linear("qkv", {1, kTokens}, width, 3 * width);
  model.call("transpose", "heads", {{{1, kTokens, 3, width / 64, 64}}},
             {{"perm", Json::Array{2, 0, 3, 1, 4}}});
  model.attend({1, width / 64}, kTokens, kTokens, 64);
  model.attend_fused("fused", {1, width / 64, kTokens, 64}, width / 64, kTokens, {});
  model.linear("projection", {1, kTokens}, width, width);
  model.linear("up", {1, kTokens}, width, 4 * width);
  model.call("gelu", "hidden", {{{1, kTokens, 4 * width}, -4, 4}});
  model.call("gelu_tanh", "hidden", {{{1, kTokens, 4 * width}, -4, 4}});
  model.linear("down", {1, kTokens}, 4 * width, width);
  model.call("add", "bias", {{tokens}, {{width}}});
}

struct Decoder {
  std::string name;
  int64_t width, hidden, heads, key_heads, vocabulary;
  std::vector<DType> dtypes;
};

void add_decoder(std::vector<Case>& cases, const Decoder& decoder, int64_t tokens, int64_t keys) {
  const auto& [name, width, hidden, heads, key_heads, vocabulary, dtypes] = decoder;
  const int64_t size = width / heads;
  Model model(cases, name + (tokens == 1 ? "-decoding" : "-filling"), "A Llama-style decoder",
              dtypes, std::nullopt);
  const Shape stream{1, tokens, width};
  model.call("reduce_mean", "mean-square", {{stream, 0, 4}},
             {{"axes", Json::Array{-1}}, {"keep_dims", true}});
  model.call("mul", "normalise", {{stream}, {{1, tokens, 1}}});
  model.call("rms_norm", "stream", {{stream}, {{width}, 0.5, 1.5}});
  model.linear("query", {1, tokens}, width, width);
  model.linear("key", {1, tokens}, width, key_heads * size);
  model.attend({1, key_heads, heads / key_heads}, tokens, keys, size);
  const Shape queries{1, heads, tokens, size};
  const Argument positions{{tokens}, 0, static_cast<double>(keys), DType::Int64};
  model.call("rope", "query", {{queries}, positions}, {{"base", 500000}});
  model.attend_fused("fused", queries, key_heads, keys, {{"causal", true}});
  model.linear("up", {1, tokens}, width, hidden);
  model.call("silu", "gate", {{{1, tokens, hidden}, -8, 8}});
  model.call("swiglu", "hidden", {{{1, tokens, hidden}, -8, 8}, {{1, tokens, hidden}}});
  model.call("sigmoid", "gate", {{{1, tokens, hidden}, -8, 8}});
  model.linear("down", {1, tokens}, hidden, width);
  // Those of the larger decoders take gigabytes.
  if (vocabulary * width <= 1 << 25) {
    const Argument ids{{1, tokens}, 0, static_cast<double>(vocabulary), DType::Int64};
    model.call("gather", "embedding", {{{vocabulary, width}}, ids});
    if (tokens == 1) model.linear("logits", {1, 1}, width, vocabulary);
  }
  if (tokens > 1) return;
  model.call("concat", "cache", {{{1, key_heads, keys - 1, size}}, {{1, key_heads, 1, size}}},
             {{"axis", 2}});
  const Argument logits{{1, vocabulary}, -12, 12};
  model.call("softmax", "logits", {logits});
  model.call("log_softmax", "logits", {logits});
  model.call("arg_max", "logits", {logits}, {{"axis", -1}});
  model.call("top_k", "logits", {logits}, {{"k", 50}});
}

void add_long_context(std::vector<Case>& cases) {
  constexpr int64_t kKeys = 8192;
  Model model(cases, "long-context", "A few heads of a decoder with a long context",
              {DType::Float32, DType::Float16, DType::BFloat16}, DType::BFloat16);
  const Json::Object causal{{"causal", true}};
  for (const int64_t size : {64, 96, 128, 256}) {
    model.attend_fused(format_text("decoding-size-{}", size), {1, 4, 1, size}, 1, kKeys, causal);
    model.attend_fused(format_text("chunk-size-{}", size), {1, 4, 128, size}, 2, kKeys, causal);
  }
  model.attend_fused("filling-512", {1, 1, 512, 64}, 1, 512, causal);
  model.attend_fused("filling-8192", {1, 1, kKeys, 64}, 1, kKeys, causal);
  model.attend_fused("sliding-and-capped", {1, 2, 16, 256}, 1, kKeys,
                     {{"causal", true}, {"window", 4096}, {"softcap", 50}});
  const Argument far{{1, 64}, 100000, 131072, DType::Int64};
  model.call("rope", "halves", {{{1, 8, 64, 128}}, far}, {{"base", 500000}});
  model.call("rope", "interleaved", {{{1, 8, 64, 256}}, far},
             {{"interleaved", true}, {"rotary_size", 64}});
}

void add_training(std::vector<Case>& cases) {
  constexpr int64_t kVocabulary = 128256;
  Model model(cases, "decoder-training", "A Llama-style decoder with experts, in training",
              {DType::Float32, DType::BFloat16}, DType::Float32);
  for (const int64_t rows : {2, 32}) {
    const Argument logits{{rows, kVocabulary}, -12, 12};
    const std::string what = format_text("{}-tokens", rows);
    model.call("cross_entropy", what, {logits, {{rows}, 0, kVocabulary, DType::Int64}});
    model.call("logsumexp", what, {logits});
  }
  model.call("rms_norm", "stream", {{{1, 128, 4096}}, {{4096}, 0.5, 1.5}});
  model.call("swiglu", "hidden", {{{1, 32, 14336}, -8, 8}, {{1, 32, 14336}}});
  for (const int64_t width : {256, 2048}) {
    const int64_t hidden = 3 * width / 8;
    model.call("grouped_matmul", format_text("experts-{}", width),
               {{{96, width}}, weights({8, width, hidden}, width), {{96}, 0, 8, DType::Int32}}, {},
               width);
  }
}

/// The ops that have their channels first, in the forms that every library has.
void add_unet(std::vector<Case>& cases) {
  Model model(cases, "unet", "A level of a U-Net with 64 channels, on 24×24 pixels",
              {DType::Float32, DType::Float16}, std::nullopt);
  const Argument image{{1, 64, 24, 24}};
  const Argument each{{64}};
  const Json ones = Json::Array{Json::Array{1, 1}, Json::Array{1, 1}};
  const Json twos = Json::Array{2, 2};
  model.call("conv", "3x3", {image, weights({64, 64, 3, 3}, 576), each}, {{"paddings", ones}}, 576);
  model.call("conv_transpose", "up", {image, weights({64, 32, 2, 2}, 64), {{32}}},
             {{"strides", twos}}, 256);
  model.call("max_pool", "down", {image},
             {{"window", Json::Array{3, 3}}, {"strides", twos}, {"paddings", ones}});
  model.call("avg_pool", "down", {image}, {{"window", twos}, {"strides", twos}});
  model.call("batch_norm", "inference", {image, each, each, each, {{64}, 0.25, 4}});
  model.call("group_norm", "32-groups", {image, each, each}, {{"groups", 32}});
  model.call("hard_sigmoid", "gate", {{{1, 64, 1, 1}, -5, 5}}, {{"alpha", 1.0 / 6}});
  model.call("trilu", "causal-mask", {{{2, 37, 37}}}, {{"upper", false}});
  model.call("trilu", "future-mask", {{{2, 37, 37}}}, {{"k", 1}});
  const Json doubled = Json::Array{1, 64, 48, 48};
  model.call("resize", "nearest", {image},
             {{"sizes", doubled}, {"coordinates", "asymmetric"}, {"nearest_mode", "floor"}});
  for (const std::string_view mode : {"linear", "cubic"}) {
    for (const std::string_view coordinates : {"half_pixel", "align_corners"}) {
      model.call(
          "resize", format_text("{}-{}", mode, coordinates.substr(0, coordinates.find('_'))),
          {{{1, 8, 24, 24}}},
          {{"sizes", Json::Array{1, 8, 48, 37}}, {"mode", mode}, {"coordinates", coordinates}});
    }
  }
}

}  // namespace

std::vector<Case> model_cases() {
  using enum DType;
  std::vector<Case> cases;
  add_resnet(cases);
  add_mobilenet(cases);
  add_vit(cases, "vit-tiny", 192);
  add_vit(cases, "vit-base", 768);
  const Decoder small{"decoder-135m", 576, 1536, 9, 3, 49152, {Float32, Float16, BFloat16}};
  const Decoder large{"decoder-8b", 4096, 14336, 32, 8, 128256, {Float16, BFloat16}};
  add_decoder(cases, small, 37, 37);
  add_decoder(cases, small, 1, 301);
  add_decoder(cases, large, 128, 128);
  add_decoder(cases, large, 1, 2049);
  add_long_context(cases);
  add_training(cases);
  add_unet(cases);
  return cases;
}

}  // namespace kernelgate
