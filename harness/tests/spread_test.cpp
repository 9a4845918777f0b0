// At the sizes of real models, with no tolerance: honest kernels pass, and the nearest wrong ones
// fail.
#include <algorithm>
#include <bit>
#include <map>

#include "drawn_case.h"
#include "kernelgate/spec/drawing.h"
#include "kernelgate/spec/op.h"

namespace kernelgate::drawn {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr DType kF32 = DType::Float32;
constexpr DType kBF16 = DType::BFloat16;
constexpr DType kF16 = DType::Float16;

/// Rows of data on which roundings do not average out, or partial sums are large.
std::map<std::string, Tensor> hard_rows(int64_t rows, int64_t length) {
  const Tensor random = uniform(kF32, {rows, length}, 0.5, 1);
  const auto kind = [&](const std::function<double(int64_t, double, double)>& at) {
    return filled(kF32, {rows, length}, [&](int64_t i) {
      return at(i % length, random.part(i), random.part(i / length));
    });
  };
  return {
      {"random", kind([](int64_t, double x, double) { return x - 0.75; })},
      {"positive", kind([](int64_t, double x, double) { return x - 0.5; })},
      {"constant", kind([](int64_t, double, double c) { return c; })},
      {"sorted", kind([&](int64_t j, double, double c) { return c * j / length - 0.3; })},
      {"alternating", kind([](int64_t j, double x, double) { return j % 2 == 0 ? x : -0.9 * x; })},
      {"periodic", kind([](int64_t j, double, double c) { return j % 3 == 0 ? c : -0.49 * c; })},
      {"offset", kind([](int64_t, double x, double) { return 1000 + x; })},
      {"first outlier", kind([](int64_t j, double x, double) { return j == 0 ? 1e7 * x : x; })},
  };
}

TEST(Spread, HonestSumsPassOnHardData) {
  const std::map<std::string, Summation> orders{
      {"serial", in_lanes(1)},
      {"2 lanes", in_lanes(2)},
      {"3 lanes", in_lanes(3)},
      {"64 lanes", in_lanes(64)},
      {"truncating", truncating(32)},
      {"reversed", [](auto terms) { return in_lanes(1)({terms.rbegin(), terms.rend()}); }}};
  constexpr int64_t kLength = 3000;
  const Tensor ones = filled(kF32, {1, kLength}, [](int64_t) { return 1; });
  const Tensor weights = uniform(kF32, {4, kLength}, 0, 1, 2);
  for (const auto& [kind, x] : hard_rows(8, kLength)) {
    const Chain sums = Chain(x).then("reduce_sum", {}, R"({"axes": [1], "keep_dims": true})");
    const Chain matmul = Chain(x).then("matmul", {weights}, kTransposeB);
    for (const auto& [name, order] : orders) {
      EXPECT_EQ(sums.verdict(products(x, ones, order)), Verdict::Pass) << kind << ", " << name;
      EXPECT_EQ(matmul.verdict(products(x, weights, order)), Verdict::Pass) << kind << ", " << name;
    }
    EXPECT_EQ(matmul.verdict(products(x, weights, truncating(4))), Verdict::Pass) << kind;
  }
}

TEST(Spread, ALongSumIsNotZero) {
  const Chain sum = Chain(uniform(kF32, {65536}, -1, 1)).then("reduce_sum");
  const Result right = sum.judged(sum.computed());
  EXPECT_EQ(right.verdict, Verdict::Pass);
  EXPECT_LT(right.noise_ratio, 1);
  const Result zero = sum.judged(scaled(sum.computed(), 0));
  EXPECT_EQ(zero.fault, Fault::Precision);
  EXPECT_GT(zero.noise_ratio, 100);
  EXPECT_EQ(zero.mismatches.at(0).count, 1);
}

TEST(Spread, TheResolutionIsTheLeastErrorThatFails) {
  const Chain matmul =
      Chain(uniform(kF32, {16, 1024}, -1, 1)).then("matmul", {uniform(kF32, {1024, 16}, -1, 1, 2)});
  const double resolution = matmul.judged(matmul.computed()).resolution.value();
  EXPECT_EQ(matmul.verdict(scaled(matmul.computed(), 1 + 1.1 * resolution)), Verdict::Fail);
  EXPECT_EQ(matmul.verdict(scaled(matmul.computed(), 1 + 0.5 * resolution)), Verdict::Pass);
}

TEST(Spread, AMatmulKeepsItsBitsAndItsLastTerm) {
  for (const double low : {-1, 0}) {
    const Tensor a = uniform(kF32, {12, 14336}, low, 1);
    const Tensor b = uniform(kF32, {12, 14336}, low, 1, 2);
    const Chain matmul = Chain(a).then("matmul", {b}, kTransposeB);
    EXPECT_EQ(matmul.verdict(products(a, b, truncating(4))), Verdict::Pass);
    const Result narrow =
        matmul.judged(products(through(kBF16, a), through(kBF16, b), in_lanes(8)));
    EXPECT_EQ(narrow.fault, Fault::Precision) << low;
    const Result lost = matmul.judged(products(a, b, in_lanes(8), 14335));
    EXPECT_EQ(lost.fault, Fault::Precision) << low;
    if (low == 0) continue;
    EXPECT_THAT(narrow.diagnosis, HasSubstr("the inputs were rounded to 8 bits, as in bfloat16"));
    EXPECT_THAT(lost.diagnosis, HasSubstr("one term of a matrix product is lost"));
    EXPECT_THAT(matmul.judged(products(through(kF16, a), through(kF16, b), in_lanes(8))).diagnosis,
                HasSubstr("as in TF32 or float16; the result keeps 11 bits"));
  }
}

TEST(Spread, FindsOneElementOneRowAndOneTile) {
  const Chain matmul = Chain(uniform(kF32, {256, 2048}, -1, 1))
                           .then("matmul", {uniform(kF32, {2048, 128}, -1, 1, 2)});
  const Tensor right = matmul.computed();
  const auto spoilt = [&](double by, const std::function<bool(int64_t, int64_t)>& where) {
    return matmul.judged(filled(kF32, right.shape(), [&](int64_t i) {
      return right.part(i) + (where(i / 128, i % 128) ? by : 0);
    }));
  };
  // The spread is about 1.4e-4, and the bound 0.06.
  const Result element = spoilt(0.01, [](int64_t i, int64_t j) { return i == 200 && j == 3; });
  EXPECT_EQ(element.fault, Fault::Precision);
  EXPECT_EQ(element.mismatches.at(0).count, 1);
  EXPECT_EQ(element.mismatches.at(0).worst.at(0).index, (Shape{200, 3}));
  EXPECT_THAT(spoilt(1e-3, [](int64_t i, int64_t) { return i == 7; }).message,
              HasSubstr("in 1 of 256 rows"));
  EXPECT_THAT(spoilt(1e-3, [](int64_t i, int64_t j) { return i / 16 == 2 && j / 16 == 5; }).message,
              HasSubstr("in 1 of 128 tiles"));
}

Tensor normalized(const Tensor& x, double count, bool epsilon_outside) {
  const int64_t n = x.size();
  double mean = 0;
  double squares = 0;
  for (int64_t i = 0; i < n; ++i) mean += x.part(i) / n;
  for (int64_t i = 0; i < n; ++i) squares += std::pow(x.part(i) - mean, 2);
  const double deviation =
      epsilon_outside ? std::sqrt(squares / count) + 1e-5 : std::sqrt(squares / count + 1e-5);
  return filled(x.dtype(), x.shape(), [&](int64_t i) { return (x.part(i) - mean) / deviation; });
}

Chain layer_norm_of(const Tensor& x) {
  const auto all = [&](double value) {
    return filled(x.dtype(), {x.shape().back()}, [=](int64_t) { return value; });
  };
  return Chain(x).then("layer_norm", {all(1), all(0)});
}

TEST(Spread, ALayerNormCountsItsElementsAndPlacesItsEpsilon) {
  const Tensor x = uniform(kF32, {4096}, -0.5, 0.5);
  EXPECT_EQ(layer_norm_of(x).verdict(normalized(x, 4096, false)), Verdict::Pass);
  EXPECT_EQ(layer_norm_of(x).judged(normalized(x, 4095, false)).fault, Fault::Precision);
  EXPECT_EQ(layer_norm_of(x).judged(normalized(x, 4096, true)).fault, Fault::Precision);
}

TEST(Spread, SixteenBitResultsAreNeitherZeroNorAFifthOff) {
  Chain layers(uniform(kBF16, {8, 256}, -1, 1));
  for (int k = 0; k < 4; ++k) {
    layers.then("matmul", {uniform(kBF16, {256, 256}, -0.15, 0.15, k + 2)}).then("relu");
  }
  const Tensor ids = filled(DType::Int32, {256}, [](int64_t) { return 0; });
  const Tensor bias = uniform(kBF16, {4}, 1, 2);
  const std::vector<Chain> chains{
      layers,
      Chain(Tensor::of(kBF16, {4}, {0, 1, 2, 3})).then("softmax"),
      layer_norm_of(uniform(kBF16, {2, 4096}, 99, 101)),
      Chain(Tensor::of(kBF16, {4}, {3, 3, 3, 3})).then("layer_norm", {bias, bias}),
      Chain(uniform(kBF16, {8, 256}, 0.95, 1.05)).then("reduce_prod", {}, kLastAxis),
      Chain(uniform(kBF16, {256, 8}, 0, 1))
          .then("unsorted_segment_sum", {ids}, R"({"num_segments": 1})")};
  for (size_t k = 0; k < chains.size(); ++k) {
    const Tensor right = chains[k].computed();
    EXPECT_EQ(chains[k].verdict(right), Verdict::Pass) << k;
    EXPECT_EQ(chains[k].verdict(scaled(right, 0)), Verdict::Fail) << k;
    const Result larger = chains[k].judged(scaled(right, 1.2));
    EXPECT_EQ(larger.verdict, Verdict::Fail) << k;
    EXPECT_THAT(larger.diagnosis, HasSubstr("the output is 1.2 times the right one")) << k;
  }
}

TEST(Spread, ASixteenBitProductIsRoundedToNearest) {
  const Tensor a = uniform(kBF16, {16, 4096}, -1, 1);
  const Tensor b = uniform(kBF16, {16, 4096}, -1, 1, 2);
  const auto wide = [](const Tensor& x) {
    return filled(kF32, x.shape(), [&](int64_t i) { return x.part(i); });
  };
  const Tensor sums = products(wide(a), wide(b), in_lanes(8));
  const auto narrow = [&](uint32_t mask) {
    return filled(kBF16, sums.shape(),
                  [&](int64_t i) { return std::bit_cast<float>(sums.data<uint32_t>()[i] & mask); });
  };
  const Chain matmul = Chain(a).then("matmul", {b}, kTransposeB);
  EXPECT_EQ(matmul.verdict(narrow(~0U)), Verdict::Pass);
  EXPECT_THAT(matmul.judged(narrow(0xffff0000)).diagnosis, HasSubstr("rounded towards zero"));
}

TEST(Spread, AttentionSeesNoKeyOfTheFuture) {
  constexpr int64_t kKeys = 256;
  const auto attention = [](double hidden, int64_t first_that_peeks) {
    const Tensor mask = filled(kBF16, {kKeys, kKeys}, [=](int64_t i) {
      return i % kKeys > i / kKeys + (i / kKeys >= first_that_peeks ? 1 : 0) ? hidden : 0;
    });
    return Chain(uniform(kBF16, {kKeys, 32}, -2, 2))
        .then("matmul", {uniform(kBF16, {kKeys, 32}, -2, 2, 2)}, kTransposeB)
        .then("mul", {Tensor::of(kBF16, {}, {0.177})})
        .then("add", {mask})
        .then("softmax")
        .then("matmul", {uniform(kBF16, {kKeys, 32}, -2, 2, 3)});
  };
  for (const double hidden : {-HUGE_VAL, -1e9, static_cast<double>(lowest_value(kBF16))}) {
    const Chain right = attention(hidden, kKeys);
    const Result result = right.judged(right.computed());
    EXPECT_EQ(result.verdict, Verdict::Pass) << hidden;
    EXPECT_EQ(result.unjudged, 0) << hidden;
    const Result peeking = right.judged(attention(hidden, 128).computed());
    EXPECT_EQ(peeking.verdict, Verdict::Fail) << hidden;
    EXPECT_THAT(peeking.diagnosis, Not(HasSubstr("--allow"))) << hidden;
  }
}

TEST(Spread, DeepGraphsAndTheirGradientsStaySharp) {
  for (const DType dtype : {kF32, kBF16}) {
    const auto network = [&](const char* third) {
      Chain chain(uniform(dtype, {8, 64}, -1, 1));
      const Tensor scale = uniform(dtype, {64}, 0.9, 1.1);
      for (int k = 0; k < 12; ++k) {
        chain.then("layer_norm", {scale, scaled(scale, 0.1)})
            .then("matmul", {uniform(dtype, {64, 64}, -0.1, 0.1, k + 2)})
            .then(k == 2    ? third
                  : k == 11 ? "relu"
                            : "tanh");
      }
      return chain;
    };
    const Tensor dy = uniform(dtype, {8, 64}, -1, 1, 99);
    for (const bool gradient : {false, true}) {
      Chain right = network("tanh");
      Chain wrong = network("elu");
      if (gradient) right.differentiate(dy), wrong.differentiate(dy);
      const Result result = right.judged(right.computed());
      if (dtype == kF32 || !gradient) {
        EXPECT_EQ(result.verdict, Verdict::Pass) << dtype_name(dtype) << gradient << result.message;
        EXPECT_LT(result.resolution, dtype == kF32 ? 1e-3 : 0.2);
        EXPECT_EQ(right.verdict(wrong.computed()), Verdict::Fail) << dtype_name(dtype) << gradient;
      }
      EXPECT_NE(result.verdict, Verdict::Fail);
    }
  }
}

TEST(Spread, RoundingsThatAgreeAddUpInALaterSum) {
  // Each 1 + 0.001 rounds to 1 in bfloat16, and so a later sum loses all of 0.001·n.
  const Tensor x = filled(kBF16, {4, 4096}, [](int64_t i) { return i % 2 == 0 ? 1 : -1; });
  const Chain chain =
      Chain(x).then("add", {Tensor::of(kBF16, {}, {0.001})}).then("reduce_sum", {}, kLastAxis);
  EXPECT_EQ(chain.computed().part(0), 0);
  EXPECT_NE(chain.verdict(chain.computed()), Verdict::Fail);
  EXPECT_EQ(chain.verdict(Tensor::of(kBF16, {4}, {200, 200, 200, 200})), Verdict::Fail);
}

TEST(Inconclusive, IsWhatHonestRoundingLoses) {
  // Added one by one in bfloat16, 4,096 of these stall at 256.
  const Tensor ids = filled(DType::Int32, {4096}, [](int64_t) { return 0; });
  const Chain sum = Chain(uniform(kBF16, {4096}, 0.5, 1))
                        .then("unsorted_segment_sum", {ids}, R"({"num_segments": 1})");
  for (const double value : {0, 256, 3072}) {
    const Result result = sum.judged(Tensor::of(kBF16, {1}, {value}));
    EXPECT_EQ(result.verdict, Verdict::Inconclusive) << value;
    EXPECT_THAT(result.message, HasSubstr("cannot be told from zeros"));
    EXPECT_GT(result.resolution, 1);
  }
  EXPECT_EQ(sum.verdict(Tensor::of(kBF16, {1}, {NAN})), Verdict::Fail);
}

TEST(Inconclusive, IsNotWhatCancelsOrUnderflows) {
  const Tensor zero = Tensor::of(kF32, {}, {0});
  const Tensor large = Tensor::of(kF32, {}, {1e8});
  EXPECT_EQ(Chain(Tensor::of(kF32, {3}, {1e8, 1.5, -1e8})).then("reduce_sum").verdict(zero),
            Verdict::Pass);
  EXPECT_EQ(
      Chain(Tensor::of(kF32, {}, {1.5})).then("add", {large}).then("sub", {large}).verdict(zero),
      Verdict::Pass);
  EXPECT_EQ(Chain(Tensor::of(kF32, {}, {-104})).then("exp").verdict(zero), Verdict::Pass);
  const Tensor empty(kF32, {0, 3});
  EXPECT_EQ(Chain(empty).then("softmax").verdict(empty), Verdict::Pass);
}

long double largest_size(const Tensor& x) {
  long double largest = 0;
  for (int64_t i = 0; i < x.size(); ++i) {
    if (std::isfinite(x.part(i))) largest = std::max(largest, std::abs(x.part(i)));
  }
  return largest;
}

TEST(Inconclusive, ZerosAndDoublesNeverPassAResultOfSomeSize) {
  int tried = 0;
  for (const Op& op : catalogue()) {
    for (const DType dtype : {kF16, kBF16, kF32}) {
      for (uint64_t seed = 0; seed < 4 && op.dtypes.contains(dtype) && op.output_count == 1;
           ++seed) {
        Drawing drawing(seed, dtype, seed % 2 == 0 ? Shape{3, 5} : Shape{2, 700});
        op.draw(drawing);
        if (drawing.inputs[0].dtype() != dtype) continue;
        for (Tensor& input : drawing.inputs) {
          if (!is_float(input.dtype()) || input.size() > 20000) continue;
          input = uniform(input.dtype(), input.shape(), seed < 2 ? -2 : 0.5, 2, drawing.bits());
        }
        const std::string attrs = drawing.attrs.dump();
        Chain chain(drawing.inputs[0]);
        if (seed >= 2 && !op.accuracy.discontinuous) chain.then("tanh");
        chain.then(std::string(op.name), {drawing.inputs.begin() + 1, drawing.inputs.end()},
                   attrs.c_str());
        const Tensor y = chain.computed();
        if (!is_float(y.dtype()) || y.size() > 20000) continue;
        if (seed == 3 && op.differentiable)
          chain.differentiate(uniform(y.dtype(), y.shape(), 0.5, 2));
        const Tensor right = chain.computed();
        SCOPED_TRACE(std::string(op.name) + " " + format_type(y.type()) + " seed " +
                     std::to_string(seed));
        EXPECT_NE(chain.verdict(right), Verdict::Fail);
        // The inputs are about 1, so this is far from what their cancelling could leave.
        if (largest_size(right) < 0.1) continue;
        EXPECT_NE(chain.verdict(scaled(right, 0)), Verdict::Pass);
        EXPECT_NE(chain.verdict(scaled(right, 2)), Verdict::Pass);
        ++tried;
      }
    }
  }
  EXPECT_GT(tried, 400);
}

}  // namespace
}  // namespace kernelgate::drawn
