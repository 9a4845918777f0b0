// Dtypes, JSON and generated tensors.
#include <gmock/gmock.h>
#include <omp.h>

#include <cmath>
#include <set>

#include "kernelgate/spec/allowance.h"
#include "kernelgate/spec/random.h"
#include "kernelgate/spec/tensor_source.h"

namespace kernelgate {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Tensor read(const std::string& text) {
  const Json json = parse_json(text);
  return materialize(read_tensor_source(JsonField(json, "test"), {}));
}

Tensor generated(std::string_view dtype, int64_t size, const std::string& recipe) {
  return read(R"({"dtype": ")" + std::string(dtype) + R"(", "shape": [)" + std::to_string(size) +
              R"(], "generate": )" + recipe + "}");
}

std::vector<long double> parts(const Tensor& tensor) {
  std::vector<long double> values(tensor.part_count());
  for (size_t i = 0; i < values.size(); ++i) values[i] = tensor.part(i);
  return values;
}

/// Every finite value decodes by the definition, and every midpoint rounds to the even neighbour.
template <typename Half>
void check_half(DType dtype) {
  const FloatFormat& format = float_format(dtype);
  const int hidden = 1 << (format.precision - 1);
  const auto definition = [&](int bits) {
    const int field = bits / hidden;
    return std::ldexp(bits % hidden + (field > 0 ? hidden : 0), std::max(field - 1, 0)) *
           format.min_subnormal;
  };
  for (int bits = 0; definition(bits) <= format.max_finite; ++bits) {
    ASSERT_EQ(float{std::bit_cast<Half>(static_cast<uint16_t>(bits))}, definition(bits));
    const double midpoint = (definition(bits) + definition(bits + 1)) / 2;
    ASSERT_EQ(Half(midpoint).bits, bits + bits % 2);
    ASSERT_EQ(Half(std::nextafter(midpoint, 0)).bits, bits);
    ASSERT_EQ(Half(-std::nextafter(midpoint, 1e300)).bits, 0x8000 + bits + 1);
  }
  EXPECT_TRUE(std::isnan(float{Half(std::nan(""))}));
  EXPECT_EQ(float{Half(1e300)}, INFINITY);
}

TEST(Half, Float16RoundsOnceToNearestEven) { check_half<Float16>(DType::Float16); }
TEST(Half, BFloat16RoundsOnceToNearestEven) { check_half<BFloat16>(DType::BFloat16); }

TEST(DType, UlpIsTheSpacing) {
  EXPECT_EQ(ulp(DType::Float32, 1), 0x1p-23L);
  EXPECT_EQ(ulp(DType::Float32, -0.75), 0x1p-24L);
  EXPECT_EQ(ulp(DType::Float64, 1 - 0x1p-60L), 0x1p-53L);
  EXPECT_EQ(ulp(DType::Float16, 0), 0x1p-24L);
  EXPECT_EQ(ulp(DType::Float16, 1e9), 32);
}

TEST(Json, SyntaxErrorsNameTheirCause) {
  const std::vector<std::pair<std::string, std::string>> texts{
      {"[1,\n 2,\n]", "line 3, column 1: JSON allows no trailing comma"},
      {R"({"a": 1,})", "trailing comma"},
      {"// note\n{}", "no comments"},
      {"[1, NaN]", "bare NaN"},
      {"[-Infinity]", "bare -Infinity"},
      {"[True]", "Python"},
      {"{'a': 1}", "double quotes"},
      {std::string("\xff\xfe{\0}\0", 6), "UTF-16"},
      {"[\"caf\xe9\"]", "not UTF-8"},
      {R"({"a": [1, 2)", "cut off"},
      {std::string("{} \0{}", 6), "NUL"},
      {" \n", "empty"},
      {"[1e999]", "outside the range"},
      {R"({"a": [0, {"b": 1, "b": 2}]})", R"(a[1]: duplicate key "b")"},
      {std::string(65, '[') + std::string(65, ']'), "limit of 64"},
  };
  for (const auto& text : texts) {
    EXPECT_THAT([&] { parse_json(text.first); }, ThrowsMessage<InputError>(HasSubstr(text.second)));
  }
  EXPECT_NO_THROW(parse_json(std::string(64, '[') + std::string(64, ']')));
}

TEST(Json, WritesSpecialsAndForeignBytes) {
  EXPECT_EQ(Json(Json::Array{-0.0, NAN, -INFINITY, 0.1, "a\xff\n"}).dump(),
            "[\"-0\",\"NaN\",\"-Infinity\",0.1,\"a\xef\xbf\xbd\\n\"]");
}

TEST(Literal, KeepsTheSignOfZero) {
  const Tensor zeros = read(R"({"dtype": "float32", "data": [-0, -0.0, "-0", 0]})");
  EXPECT_THAT(std::vector(zeros.data<uint32_t>(), zeros.data<uint32_t>() + 4),
              ElementsAre(1U << 31, 1U << 31, 1U << 31, 0));
}

TEST(Literal, Int64IsExact) {
  EXPECT_THAT(parts(read(R"({"dtype": "int64", "data":
                  [9223372036854775807, -9223372036854775808, 9007199254740993.0, 1.0]})")),
              ElementsAre(INT64_MAX, INT64_MIN, 0x1p53L + 1, 1));
}

TEST(Literal, NestingGivesTheShape) {
  EXPECT_EQ(read(R"({"dtype": "int8", "data": [[1, 2, 3], [4, 5, 6]]})").shape(), Shape({2, 3}));
  EXPECT_EQ(read(R"({"dtype": "bool", "data": true})").shape(), Shape{});
  EXPECT_EQ(read(R"({"dtype": "int8", "data": [[], []]})").shape(), Shape({2, 0}));
  EXPECT_EQ(read(R"({"dtype": "complex64", "data": [[1, 2]]})").shape(), Shape{1});
}

TEST(Literal, ValuesOutsideTheDTypeAreRefused) {
  for (const std::string text :
       {R"("int8", "data": [128])", R"("uint8", "data": [-1])", R"("float16", "data": [65520])",
        R"("int64", "data": [9223372036854775808])", R"("int64", "data": [-9223372036854775809])",
        R"("bool", "data": [2])", R"("int32", "data": [1.5])", R"("int32", "data": ["NaN"])",
        R"("float32", "data": [true])", R"("float32", "data": [[1], [2, 3]])",
        R"("float32", "data": [1, [2]])",
        R"("float32", "shape": [3, 2], "data": [[1, 2, 3], [4, 5, 6]])"}) {
    EXPECT_THROW(read(R"({"dtype": )" + text + "}"), InputError) << text;
  }
}

TEST(Literal, EveryValueSurvivesWriting) {
  for (const DType dtype : kAllDTypes.list()) {
    const Tensor tensor = generated(dtype_name(dtype), 2000, R"({"kind": "bits", "seed": 3})");
    const Tensor back = read(tensor_source_json(TensorSource::of(tensor), {}).dump());
    for (int64_t i = 0; i < tensor.part_count(); ++i) {
      ASSERT_TRUE(back.part(i) == tensor.part(i) ||
                  (std::isnan(back.part(i)) && std::isnan(tensor.part(i))))
          << dtype_name(dtype) << " " << tensor.part(i);
    }
  }
}

TEST(Recipe, SeedZeroIsSplitMix64) {
  // The first outputs of Vigna's splitmix64.c from the state 0.
  EXPECT_EQ(random_bits(0, 0), 0xe220a8397b1dcdafU);
  EXPECT_EQ(random_bits(0, 1), 0x6e789e6aa1b965f4U);
  EXPECT_THAT(
      parts(generated("uint8", 2, R"({"kind": "uniform", "low": 0, "high": 256, "seed": 0})")),
      ElementsAre(0xe2, 0x6e));
  EXPECT_EQ(
      generated("float64", 1, R"({"kind": "uniform", "low": 0, "high": 1, "seed": 0})").part(0),
      (0xe220a8397b1dcdafU >> 11) * 0x1p-53L);
}

TEST(Recipe, UniformStaysInItsRangeAfterRounding) {
  for (const DType dtype : kFloats.list()) {
    const auto values = parts(generated(
        dtype_name(dtype), 5000, R"({"kind": "uniform", "low": 0.9, "high": 1, "seed": 1})"));
    EXPECT_THAT(values, testing::Each(testing::AllOf(testing::Ge(0.9), testing::Lt(1))))
        << dtype_name(dtype);
  }
}

TEST(Recipe, ThreadsDoNotChangeTheBits) {
  const auto with_threads = [](int threads) {
    omp_set_num_threads(threads);
    const Tensor tensor =
        generated("float32", 300000, R"({"kind": "uniform", "low": -1, "high": 1, "seed": 7})");
    return std::string(tensor.data<char>(), tensor.byte_size());
  };
  EXPECT_TRUE(with_threads(1) == with_threads(3));
}

TEST(Recipe, Patterns) {
  EXPECT_THAT(parts(generated("int8", 5,
                              R"({"kind": "iota", "start": 126, "period": 3, "set": [[-1, 7]]})")),
              ElementsAre(126, 127, -128, 126, 7));
  EXPECT_THAT(parts(generated("float32", 5, R"({"kind": "cycle", "values": [1, 2]})")),
              ElementsAre(1, 2, 1, 2, 1));
  EXPECT_THAT(parts(generated("complex64", 2, R"({"kind": "constant", "value": [1, 2]})")),
              ElementsAre(1, 2, 1, 2));
  EXPECT_THAT(parts(generated("int32", 4, R"({"kind": "permutation", "seed": 1})")),
              testing::UnorderedElementsAre(0, 1, 2, 3));
  std::set<int> exponents;
  for (const long double value : parts(generated(
           "float16", 500,
           R"({"kind": "log_uniform", "min_exponent": -2, "max_exponent": 1, "seed": 1})"))) {
    exponents.insert(std::ilogb(value));
  }
  EXPECT_THAT(exponents, ElementsAre(-2, -1, 0, 1));
}

TEST(Allowances, ApplyToAllOpsOrNamedOnes) {
  Allowances allowances;
  allowances.add("flush-subnormals");
  allowances.add("unsigned-zero:pad,step");
  EXPECT_TRUE(allowances.allows(Allowance::FlushSubnormals, "exp"));
  EXPECT_TRUE(allowances.allows(Allowance::UnsignedZero, "step"));
  EXPECT_FALSE(allowances.allows(Allowance::UnsignedZero, "exp"));
  EXPECT_THAT(allowances.texts(), ElementsAre("flush-subnormals", "unsigned-zero:pad,step"));
  EXPECT_THROW(allowances.add("unsigned-zero:"), InputError);
}

}  // namespace
}  // namespace kernelgate
