// The centres of the balls against MPFR and plain loops, and their radii against the formulations
// that back ends use, right and wrong.
#include <mpfr.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "support.h"

namespace kernelgate::reference {
namespace {

class Precise {
 public:
  explicit Precise(long double value = 0) {
    mpfr_init2(number, 400);
    mpfr_set_ld(number, value, MPFR_RNDN);
  }
  Precise(const Precise&) = delete;
  Precise& operator=(const Precise&) = delete;
  ~Precise() { mpfr_clear(number); }
  long double get() const { return mpfr_get_ld(number, MPFR_RNDN); }

  mpfr_t number;
};

using Unary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
using Binary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);

long double precisely(Unary function, long double x) {
  Precise y;
  function(y.number, Precise(x).number, MPFR_RNDN);
  return y.get();
}

Numbers awkward_and_ordinary(DType dtype) {
  const FloatFormat& format = float_format(dtype);
  Numbers values{kNan};
  const Tensor ordinary = uniform(dtype, {12}, 0, 9);
  for (const int sign : {1, -1}) {
    for (const long double size : Numbers{0, 1, 2, 3, 0.5, 100, kInf, format.min_subnormal,
                                          format.min_normal, format.max_finite}) {
      values.push_back(sign * size);
    }
    for (int64_t i = 0; i < ordinary.size(); ++i) values.push_back(sign * ordinary.part(i));
  }
  return values;
}

/// The n ULP rule, from its definition. `prescribed` tells a true zero from an underflow.
void expect_ulp_ball(const Op& op, const Estimate& estimate, int64_t i, const Precise& truth,
                     bool prescribed) {
  const DType dtype = estimate.type.dtype;
  const long double value = truth.get();
  if (std::isnan(value) || std::abs(value) > 2 * highest_value(dtype)) {
    ASSERT_TRUE(admits(estimate, i, std::isnan(value) ? value : std::copysign(kInf, value)));
    ASSERT_FALSE(admits(estimate, i, std::copysign(highest_value(dtype), value)));
  } else if (value == 0 && prescribed) {
    ASSERT_TRUE(admits(estimate, i, value));
    ASSERT_EQ(radius_at(estimate, i), 0);
    ASSERT_FALSE(admits(estimate, i, -value));
  } else {
    ASSERT_LE(std::abs(value_at(estimate, i) - value), ulp(dtype, value) / 256);
    // 16-bit data has float32's error, which is far below its own ULP, and a few ULPs more.
    const bool narrow = element_size(dtype) == 2;
    const double ulps =
        narrow ? std::min(op.accuracy.ulps, op.accuracy.narrow_ulps) : op.accuracy.ulps;
    // Just below a power of two, the centre may have rounded up to it.
    ASSERT_GE(radius_at(estimate, i), ulps * ulp(dtype, value));
    ASSERT_LE(radius_at(estimate, i),
              (ulps + (narrow ? 0.01 : 0)) * ulp(dtype, value * (1 + 0x1p-52L)));
  }
}

TEST(UlpRule, UnaryOpsMatchMpfr) {
  const Unary reciprocal = [](mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t mode) {
    return mpfr_ui_div(y, 1, x, mode);
  };
  // MPFR's own differs from IEEE 754's rSqrt at -0.
  const Unary rsqrt = [](mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t mode) {
    mpfr_sqrt(y, x, mode);
    return mpfr_ui_div(y, 1, y, mode);
  };
  const std::pair<const char*, Unary> functions[] = {
      {"reciprocal", reciprocal}, {"rsqrt", rsqrt},  {"square", mpfr_sqr},  {"sqrt", mpfr_sqrt},
      {"sin", mpfr_sin},          {"cos", mpfr_cos}, {"tan", mpfr_tan},     {"exp", mpfr_exp},
      {"expm1", mpfr_expm1},      {"log", mpfr_log}, {"log1p", mpfr_log1p}, {"tanh", mpfr_tanh},
      {"erf", mpfr_erf}};
  for (const auto& [name, function] : functions) {
    for (const DType dtype : kFloats.list()) {
      const Numbers x = awkward_and_ordinary(dtype);
      const Estimate estimate = Program(name, {vector_of(x, dtype)}).estimate();
      for (int64_t i = 0; i < std::ssize(x); ++i) {
        SCOPED_TRACE(testing::Message() << name << " of " << dtype_name(dtype) << " " << x[i]);
        Precise y;
        const bool exact = function(y.number, Precise(x[i]).number, MPFR_RNDN) == 0;
        expect_ulp_ball(get_op(name), estimate, i, y, exact && mpfr_zero_p(y.number));
      }
    }
  }
}

TEST(UlpRule, BinaryOpsMatchMpfrAndBroadcast) {
  const std::pair<const char*, Binary> functions[] = {{"add", mpfr_add},     {"sub", mpfr_sub},
                                                      {"mul", mpfr_mul},     {"div", mpfr_div},
                                                      {"atan2", mpfr_atan2}, {"pow", mpfr_pow}};
  for (const auto& [name, function] : functions) {
    for (const DType dtype : {DType::Float16, DType::Float32, DType::Float64}) {
      const Numbers x = awkward_and_ordinary(dtype);
      const int64_t n = std::ssize(x);
      const Tensor row = vector_of(x, dtype);
      const Estimate estimate = Program(name, {row.reshaped({n, 1}), row}).estimate();
      for (int64_t i = 0; i < n * n && !HasFailure(); ++i) {
        Precise y;
        const bool exact =
            function(y.number, Precise(x[i / n]).number, Precise(x[i % n]).number, MPFR_RNDN) == 0;
        expect_ulp_ball(get_op(name), estimate, i, y, exact && mpfr_zero_p(y.number));
        ASSERT_FALSE(HasFailure()) << name << " of " << x[i / n] << ", " << x[i % n];
      }
    }
  }
}

TEST(Activations, CentresMatchMpfr) {
  const std::pair<const char*, long double (*)(long double)> definitions[] = {
      {"sigmoid", [](long double x) { return 1 / (1 + precisely(mpfr_exp, -x)); }},
      {"softplus", [](long double x) { return precisely(mpfr_log1p, precisely(mpfr_exp, x)); }},
      {"elu", [](long double x) { return x > 0 ? x : precisely(mpfr_expm1, x); }},
      {"gelu", [](long double x) { return x * precisely(mpfr_erfc, -x / sqrtl(2)) / 2; }}};
  const Tensor x = uniform(DType::Float64, {100}, -12, 12);
  for (const auto& [name, definition] : definitions) {
    const Estimate estimate = Program(name, {x}).estimate();
    for (int64_t i = 0; i < x.size(); ++i) {
      EXPECT_LT(std::abs(value_at(estimate, i) / definition(x.part(i)) - 1), 5e-17) << name;
    }
  }
}

Tensor mapped(const Tensor& x, float (*function)(float)) {
  Tensor y(x.type());
  std::transform(x.data<float>(), x.data<float>() + x.size(), y.data<float>(), function);
  return y;
}

struct Formulation {
  const char* op;
  bool right;
  float (*function)(float);
};

TEST(Activations, AdmitStableFormulationsOnly) {
  const Formulation formulations[] = {
      {"sigmoid", true, [](float x) { return 1 / (1 + expf(-x)); }},
      {"sigmoid", true, [](float x) { return 0.5F + 0.5F * tanhf(x / 2); }},
      {"sigmoid", false, [](float x) { return expf(x) / (1 + expf(x)); }},
      {"softplus", true, [](float x) { return x > 20 ? x : log1pf(expf(x)); }},
      {"softplus", true, [](float x) { return fmaxf(x, 0) + logf(1 + expf(-fabsf(x))); }},
      {"softplus", false, [](float x) { return logf(1 + expf(x)); }},
      {"softplus", false, [](float x) { return x > 8 ? x : log1pf(expf(x)); }},
      {"elu", true, [](float x) { return x > 0 ? x : expf(x) - 1; }},
      {"gelu", true, [](float x) { return x / 2 * (1 + erff(x * 0.70710678F)); }},
      {"gelu", true, [](float x) { return x / 2 * erfcf(-x * 0.70710678F); }},
      {"gelu", false,
       [](float x) { return x / 2 * (1 + tanhf(0.79788456F * (x + 0.044715F * x * x * x))); }},
      // An estimate instruction's 14 bits.
      {"reciprocal", false, [](float x) { return (1 + 0x1p-14F) / x; }}};
  const Tensor x = uniform(DType::Float32, {20000}, -100, 100);
  for (const auto& [op, right, function] : formulations) {
    EXPECT_EQ(bool(admits_all(Program(op, {x}).estimate(), mapped(x, function))), right) << op;
  }
}

TEST(Gradients, AdmitFormulasInTermsOfTheOutput) {
  const Formulation formulations[] = {
      {"reciprocal", true, [](float x) { return -(1 / x) * (1 / x); }},
      {"tanh", true, [](float x) { return 1 - tanhf(x) * tanhf(x); }},
      {"tanh", true, [](float x) { return (1 + tanhf(x)) * (1 - tanhf(x)); }},
      {"tanh", false, [](float x) { return 1 - tanhf(x); }},
      {"tan", true, [](float x) { return 1 + tanf(x) * tanf(x); }},
      {"expm1", true, [](float x) { return expm1f(x) + 1; }},
      {"sigmoid", true, [](float x) { return (1 - 1 / (1 + expf(-x))) / (1 + expf(-x)); }},
      {"softplus", true, [](float x) { return expf(x - log1pf(expf(x))); }},
      {"elu", true, [](float x) { return x > 0 ? 1 : expm1f(x) + 1; }},
      {"erf", true, [](float x) { return 1.1283792F * expf(-x * x); }},
      {"erf", false, [](float x) { return 1.128F * expf(-x * x); }},
      {"rsqrt", true, [](float x) { return -0.5F * powf(1 / sqrtf(x), 3); }}};
  const Tensor x = uniform(DType::Float32, {5000}, -20, 20);
  for (const auto& [op, right, function] : formulations) {
    const Estimate dx =
        Program(op, {x}).differentiate(uniform(x.dtype(), x.shape(), 1, 1)).estimate("dx0");
    EXPECT_EQ(bool(admits_all(dx, mapped(x, function))), right) << op;
  }
}

template <typename Real>
std::vector<Real> elements(const Tensor& x) {
  std::vector<Real> values;
  for (int64_t i = 0; i < x.size(); ++i) values.push_back(static_cast<Real>(x.part(i)));
  return values;
}

template <typename Real>
Numbers softmax(const Tensor& tensor, bool shifted, bool logarithm) {
  const std::vector<Real> x = elements<Real>(tensor);
  const Real top = shifted ? *std::max_element(x.begin(), x.end()) : 0;
  Real sum = 0;
  for (const Real value : x) sum += std::exp(value - top);
  Numbers y;
  for (const Real value : x) {
    y.push_back(logarithm ? value - (top + std::log(sum)) : std::exp(value - top) / sum);
  }
  return y;
}

void expect_centres(const Estimate& estimate, const Numbers& expected, double relative_radius) {
  for (int64_t i = 0; i < std::ssize(expected); ++i) {
    ASSERT_NEAR(value_at(estimate, i), expected[i], 1e-11) << i;
    ASSERT_LT(radius_at(estimate, i), relative_radius * (1 + std::abs(expected[i]))) << i;
  }
}

TEST(Softmax, AdmitsTheShiftedFormulaAndNotTheOverflowingOne) {
  const Tensor x = uniform(DType::Float32, {50}, 85, 100);
  for (const bool logarithm : {false, true}) {
    const Estimate y = Program(logarithm ? "log_softmax" : "softmax", {x}).estimate();
    expect_centres(y, softmax<long double>(x, true, logarithm), 3e-5);
    EXPECT_TRUE(admits_all(y, vector_of(softmax<float>(x, true, logarithm))));
    EXPECT_FALSE(admits_all(y, vector_of(softmax<float>(x, false, logarithm))));
  }
}

TEST(Softmax, MaskedEntriesAreExactAndNanFillsItsRow) {
  const Tensor x = Tensor::of(DType::Float32, {2, 3}, {-kInf, kNan, kInf, 1, 2, 3});
  const Estimate y = Program("softmax", {x}, R"({"axis": 0})").estimate();
  EXPECT_TRUE(admits(y, 0, 0) && radius_at(y, 0) == 0);
  EXPECT_TRUE(admits(y, 3, 1));
  EXPECT_FALSE(admits(y, 4, 1));
  EXPECT_FALSE(admits(y, 2, 1));
  EXPECT_FALSE(judged(y, 5));
}

template <typename Real>
Numbers layer_norm(const Tensor& tensor, bool two_passes, int lost_degrees = 0) {
  const std::vector<Real> x = elements<Real>(tensor);
  const auto n = static_cast<Real>(x.size());
  const Real mean = std::accumulate(x.begin(), x.end(), Real{0}) / n;
  Real squares = 0;
  for (const Real value : x)
    squares += two_passes ? (value - mean) * (value - mean) : value * value;
  const Real variance = squares / (n - lost_degrees) - (two_passes ? 0 : mean * mean);
  Numbers y;
  for (const Real value : x) y.push_back((value - mean) / std::sqrt(variance + Real{1e-5}) * 3 + 2);
  return y;
}

TEST(LayerNorm, AdmitsTwoPassesAndNotTheCancellingFormula) {
  const auto estimate = [](const Tensor& x) {
    const auto constant = [&](double value) { return uniform(x.dtype(), x.shape(), value, value); };
    return Program("layer_norm", {x, constant(3), constant(2)}).estimate();
  };
  const Tensor centred = uniform(DType::Float32, {64}, -1, 1);
  expect_centres(estimate(centred), layer_norm<long double>(centred, true), 1e-4);
  EXPECT_TRUE(admits_all(estimate(centred), vector_of(layer_norm<float>(centred, false))));
  EXPECT_FALSE(admits_all(estimate(centred), vector_of(layer_norm<float>(centred, true, 1))));
  const Tensor offset = uniform(DType::Float32, {16}, 4000, 4002);
  EXPECT_TRUE(admits_all(estimate(offset), vector_of(layer_norm<float>(offset, true))));
  EXPECT_FALSE(admits_all(estimate(offset), vector_of(layer_norm<float>(offset, false))));
}

TEST(Contractions, MatmulHasTheSumRuleOfAPlainLoop) {
  constexpr int kDepth = 37;
  const Tensor a = uniform(DType::Float32, {2, kDepth, 3}, -1, 1, 1);
  const Tensor b = uniform(DType::Float32, {kDepth, 5}, -1, 1, 2);
  const Estimate y = Program("matmul", {a, b}, R"({"transpose_a": true})").estimate();
  for (int i = 0; i < 2 * 3 * 5; ++i) {
    long double sum = 0;
    long double magnitude = 0;
    for (int k = 0; k < kDepth; ++k) {
      const long double term =
          a.part((i / 15 * kDepth + k) * 3 + i / 5 % 3) * b.part(k * 5 + i % 5);
      sum += term;
      magnitude += std::abs(term);
    }
    EXPECT_NEAR(value_at(y, i), sum, 1e-14);
    const long double allowed = (powl(1 + 0x1p-24L, kDepth) - 1) * magnitude;
    EXPECT_NEAR(radius_at(y, i), allowed + ulp(a.dtype(), sum) / 2, 1e-12);
  }
}

TEST(Contractions, ConvolutionCountsOnlyTermsInsideTheImage) {
  const Tensor x = Tensor::of(DType::Float32, {1, 1, 3, 1}, {0.1, 0.2, 0.4});
  const auto convolve = [&](long double first_weight) {
    const Tensor filter = Tensor::of(DType::Float32, {1, 3, 1, 1}, {first_weight, 5, 7});
    return Program("conv2d", {x, filter}, R"({"paddings": [[0, 0], [2, 0]]})").estimate();
  };
  const Estimate y = convolve(3);
  expect_centres(
      y,
      {7 * x.part(0), 5 * x.part(0) + 7 * x.part(1), 3 * x.part(0) + 5 * x.part(1) + 7 * x.part(2)},
      1e-6);
  EXPECT_NEAR(radius_at(y, 0), (0.7 + 0.5) * 0x1p-24, 1e-13);

  const Estimate infinite = convolve(kInf);
  EXPECT_FALSE(judged(infinite, 0));
  EXPECT_TRUE(judged(infinite, 2) && admits(infinite, 2, kInf));
}

TEST(ScatterElements, EitherOfTwoUpdatesMayWinInEveryDtype) {
  for (const DType dtype : {DType::Float32, DType::Int8, DType::UInt32, DType::Int64}) {
    const Program scatter("scatter_elements",
                          {vector_of({1, 2, 3}, dtype), vector_of({0, 2, 0}, DType::Int32),
                           vector_of({7, 8, 9}, dtype)});
    EXPECT_TRUE(scatter.admits(0, 7) && scatter.admits(0, 9)) << dtype_name(dtype);
    EXPECT_TRUE(scatter.admits(1, 2) && scatter.admits(2, 8)) << dtype_name(dtype);
    EXPECT_FALSE(scatter.admits(1, 3) || scatter.admits(2, 7)) << dtype_name(dtype);
  }
}

}  // namespace
}  // namespace kernelgate::reference
