// The exact and arithmetic elementwise ops and their driver, against their definitions.
#include <cmath>
#include <cstring>

#include "blocks.h"
#include "support.h"

namespace kernelgate::reference {
namespace {

using enum DType;
using Integer = __int128_t;

constexpr DTypeSet kOrdered = kReals | DTypeSet{Bool};
constexpr Tolerance kAnyZero{.signed_zeros = false};

void check_unary(std::string_view op, DTypeSet dtypes, Real (*truth)(Real),
                 std::string_view attrs = "{}", Tolerance tolerance = {}) {
  for (const DType dtype : dtypes.list()) {
    for (const Tensor& x :
         {edge_values(dtype), any_bits(dtype, {1111}, 1), Tensor(dtype, {0, 3})}) {
      const auto expected = [&](int64_t i) {
        const Real value = truth(x.part(i));
        return is_integer(dtype) ? wrapped(dtype, static_cast<Integer>(value)) : value;
      };
      EXPECT_TRUE(matches(run(op, {x}, attrs), expected, tolerance)) << op;
    }
  }
}

/// On every pair of edge values, and on random pairs.
void check_binary(
    std::string_view op, DTypeSet dtypes, const std::function<Real(DType, Real, Real)>& truth,
    Tolerance tolerance = {}, Real (*valid_b)(Real) = [](Real b) { return b; }) {
  for (const DType dtype : dtypes.list()) {
    const Tensor edges = edge_values(dtype);
    const auto check = [&](const Tensor& a, const Tensor& any_b) {
      const Tensor b =
          tabulate(dtype, any_b.shape(), [&](int64_t i) { return valid_b(any_b.part(i)); });
      const Tensor y = run(op, {a, b});
      const auto expected = [&](int64_t i) {
        return truth(dtype, broadcast_element(a, y.shape(), i), broadcast_element(b, y.shape(), i));
      };
      EXPECT_TRUE(matches(y, expected, tolerance)) << op << " of " << dtype_name(dtype);
    };
    check(edges.reshaped({edges.size(), 1}), edges);
    check(any_bits(dtype, {1111}, 2), any_bits(dtype, {1111}, 3));
    if (dtype != Bool) check(uniform(dtype, {333}, 0, 100, 4), uniform(dtype, {333}, 0, 9, 5));
  }
}

template <typename Operator>
Real arithmetic(DType dtype, Real a, Real b) {
  if (is_float(dtype)) return Operator{}(a, b);
  const auto bits = [](Real x) { return static_cast<uint64_t>(static_cast<Integer>(x)); };
  return wrapped(dtype, Operator{}(bits(a), bits(b)));
}

template <typename Operator>
Real comparison(DType /*dtype*/, Real a, Real b) {
  return Operator{}(a, b) ? 1 : 0;
}

Real floored_remainder(DType /*dtype*/, Real a, Real b) {
  const Real rest = std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

TEST(Unary, FollowsTheDefinitions) {
  check_unary(
      "step", kReals, [](Real x) { return std::isnan(x) ? x : (x > 0 ? 1 : 3); },
      R"({"alpha": 3})");
  check_unary(
      "step", kFloats, [](Real x) { return std::isnan(x) ? x : (x > 0 ? 1 : -0.0L); },
      R"({"alpha": "-0"})");
  check_unary("reciprocal", kFloats, [](Real x) { return 1 / x; });
  check_unary("abs", kReals, [](Real x) { return std::abs(x); });
  check_unary("neg", kReals, [](Real x) { return -x; });
  check_unary("sign", kReals,
              [](Real x) { return x == 0 || std::isnan(x) ? x : std::copysign(1.0L, x); });
  check_unary("ceil", kFloats, [](Real x) { return std::ceil(x); });
  check_unary("floor", kFloats, [](Real x) { return std::floor(x); });
  check_unary("round", kFloats, [](Real x) { return std::nearbyint(x); });
  check_unary("relu", kReals, [](Real x) { return std::max(x, 0.0L); }, "{}", kAnyZero);
  check_unary("is_nan", kFloats, [](Real x) { return std::isnan(x) ? 1.0L : 0; });
  check_unary("logical_not", {Bool}, [](Real x) { return 1 - x; });
  check_unary(
      "clip", kReals, [](Real x) { return std::clamp(x, 2.0L, 50.0L); },
      R"({"min": 2, "max": 50})");
  check_unary("square", kFloats | DTypeSet{Int8, UInt8, Int32}, [](Real x) { return x * x; });
  check_unary(
      "leaky_relu", kFloats, [](Real x) { return x > 0 ? x : x * 0.375L; }, R"({"alpha": 0.375})");
  EXPECT_TRUE(equals(run("square", {list(Int64, {0x1p32L + 3})}), {6 * 0x1p32L + 9}));
}

TEST(Binary, ArithmeticRoundsOnceOrWraps) {
  check_binary("add", kReals, arithmetic<std::plus<>>);
  check_binary("sub", kReals, arithmetic<std::minus<>>);
  check_binary("mul", kReals, arithmetic<std::multiplies<>>);
  check_binary("div", kFloats, arithmetic<std::divides<>>);
  check_binary(
      "minimum", kReals, [](DType, Real a, Real b) { return std::isnan(b) ? b : std::min(a, b); },
      kAnyZero);
  check_binary(
      "maximum", kReals, [](DType, Real a, Real b) { return std::isnan(b) ? b : std::max(a, b); },
      kAnyZero);
}

TEST(Binary, DivisionRoundsDown) {
  const auto nonzero = [](Real b) { return b == 0 ? 5 : b; };
  const auto quotient = [](DType dtype, Real a, Real b) -> Real {
    const Real rest = floored_remainder(dtype, a, b);
    if (is_integer(dtype))
      return wrapped(
          dtype, (static_cast<Integer>(a) - static_cast<Integer>(rest)) / static_cast<Integer>(b));
    if (std::isinf(b) && std::isinf(rest)) return -1;
    return std::floor(a / b);
  };
  check_binary("mod", kIntegers, floored_remainder, {}, nonzero);
  check_binary("mod", kFloats, floored_remainder, kAnyZero);
  check_binary("floor_div", kIntegers, quotient, {}, nonzero);
  check_binary("floor_div", kFloats, quotient, {.ulps = 0.501});
  // 0.1 rounds up, so the quotient is just short of 10.
  EXPECT_TRUE(equals(run("floor_div", {list(Float64, {1}), list(Float64, {0.1})}), {9}));
}

TEST(Binary, IntegerPowersWrap) {
  const auto power = [](DType dtype, Real a, Real b) {
    Real product = 1;
    for (int i = 0; i < b; ++i) product = arithmetic<std::multiplies<>>(dtype, product, a);
    return product;
  };
  check_binary("pow", kIntegers, power, {}, [](Real b) { return std::fmod(std::abs(b), 70); });
  EXPECT_TRUE(equals(run("pow", {list(Int64, {-1, 2}), list(Int64, {0x1p63L - 1})}), {-1, 0}));
}

TEST(Binary, RefusesIntegerResultsThatDoNotExist) {
  Tensor b = uniform(Int32, {100'000}, 1, 9, 1);
  EXPECT_EQ(unspecified_argument("mod", {b, b}), "");
  b.set_part(b.size() - 1, 0);
  EXPECT_EQ(unspecified_argument("mod", {b, b}), "b");
  for (const DType dtype : kIntegers.list()) {
    EXPECT_EQ(unspecified_argument("floor_div", {list(dtype, {1}), list(dtype, {0})}), "b");
    EXPECT_EQ(unspecified_argument("floor_div", {list(dtype, {}), list(dtype, {0})}), "");
  }
  EXPECT_EQ(unspecified_argument("pow", {list(Int8, {2}), list(Int8, {-1})}), "b");
}

TEST(Comparison, FollowsIeee) {
  check_binary("equal", kOrdered, comparison<std::equal_to<>>);
  check_binary("not_equal", kOrdered, comparison<std::not_equal_to<>>);
  check_binary("less", kReals, comparison<std::less<>>);
  check_binary("less_equal", kReals, comparison<std::less_equal<>>);
  check_binary("greater", kReals, comparison<std::greater<>>);
  check_binary("greater_equal", kReals, comparison<std::greater_equal<>>);
  check_binary("logical_and", {Bool}, comparison<std::logical_and<>>);
  check_binary("logical_or", {Bool}, comparison<std::logical_or<>>);
  const Tensor a = list(Complex64, {1, 2, 1, 2, 0, -0.0L, NAN, 1});
  const Tensor b = list(Complex64, {1, 2, 1, 3, -0.0L, 0, NAN, 1});
  EXPECT_TRUE(equals(run("equal", {a, b}), {1, 0, 1, 0}));
  EXPECT_TRUE(equals(run("not_equal", {a, b}), {0, 1, 0, 1}));
}

TEST(Select, CopiesBitsOfEveryDType) {
  const Tensor condition = any_bits(Bool, {7, 150}, 1);
  for (const DType dtype : kAllDTypes.list()) {
    const Tensor a = any_bits(dtype, {150}, 2);
    const Tensor b = any_bits(dtype, {7, 1}, 3);
    const Tensor y = run("select", {condition, a, b});
    const size_t size = element_size(dtype);
    for (int64_t i = 0; i < y.size(); ++i) {
      const std::byte* source =
          condition.part(i) != 0 ? a.bytes() + i % 150 * size : b.bytes() + i / 150 * size;
      ASSERT_EQ(std::memcmp(y.bytes() + i * size, source, size), 0)
          << dtype_name(dtype) << " at " << i;
    }
  }
}

TEST(Driver, BroadcastsEveryPattern) {
  const std::vector<std::pair<Shape, Shape>> pairs{
      {{}, {}},
      {{1, 1}, {1}},
      {{5000}, {}},
      {{1}, {3, 0}},
      {{900, 3}, {3}},
      {{900, 3}, {900, 1}},
      {{5, 1024}, {1024}},
      {{5, 1025}, {1025}},
      {{13, 1}, {2500}},
      {{40, 7, 9}, {7, 1}},
      {{3, 1, 1500}, {4, 1}},
      {{2, 1, 3, 1, 2, 1, 3, 1}, {3, 1, 2, 1, 3, 1, 5}}};
  for (const DType dtype : {Int8, Float16, Float32, Int64}) {
    for (const auto& pair : pairs) {
      const Tensor a = uniform(dtype, pair.first, -60, 60, 1);
      const Tensor b = uniform(dtype, pair.second, -60, 60, 2);
      const Tensor y = run("sub", {a, b});
      EXPECT_TRUE(matches(
          y,
          [&](int64_t i) {
            return broadcast_element(a, y.shape(), i) - broadcast_element(b, y.shape(), i);
          },
          kAnyZero));
    }
  }
}

TEST(Driver, StreamsALargeOutputToAnyAlignment) {
  const Tensor x = any_bits(Int32, {kStreamBytes / 4 + 37}, 1);
  Tensor room(Int32, {x.size() + 2});
  const Tensor twice_negated = run("neg", {run("neg", {x})});
  EXPECT_EQ(std::memcmp(twice_negated.bytes(), x.bytes(), x.byte_size()), 0);

  room.set_part(0, 11);
  room.set_part(x.size() + 1, 12);
  const Tensor y = compute("neg", std::vector{x}, Json::Object{},
                           [&](const TensorType&) { return room.flat_slice(1, x.size()); })[0];
  EXPECT_EQ(std::memcmp(y.bytes(), run("neg", {x}).bytes(), x.byte_size()), 0);
  EXPECT_EQ(y.part(x.size() - 1), -x.part(x.size() - 1));
  EXPECT_EQ(room.part(0), 11);
  EXPECT_EQ(room.part(x.size() + 1), 12);
}

std::string cast_to(DType dtype) {
  return R"({"dtype": ")" + std::string(dtype_name(dtype)) + "\"}";
}

/// Floats around both ends of the range of `to`.
Tensor range_ends(DType from, DType to) {
  return tabulate(from, {is_float(from) && is_integer(to) ? 34 : 0}, [&](int64_t i) {
    const Real end = i < 17 ? lowest_value(to) : highest_value(to);
    return end + (i % 17 - 8) * std::max(0.25L, ulp(from, end) / 2);
  });
}

TEST(Cast, ConvertsBetweenEveryPair) {
  for (const DType from : kOrdered.list()) {
    for (const DType to : kOrdered.list()) {
      for (const Tensor& x : {edge_values(from), any_bits(from, {555}, 1), range_ends(from, to)}) {
        const auto expected = [&](int64_t i) -> Real {
          if (to == Bool) return x.part(i) != 0 ? 1 : 0;
          if (is_float(to)) return x.part(i);
          if (!is_float(from)) return wrapped(to, static_cast<Integer>(x.part(i)));
          if (std::isnan(x.part(i))) return 0;
          return std::clamp(std::trunc(x.part(i)), lowest_value(to), highest_value(to));
        };
        EXPECT_TRUE(matches(run("cast", {x}, cast_to(to)), expected))
            << "from " << dtype_name(from);
      }
    }
  }
}

TEST(Cast, RoundsOnceToEven) {
  EXPECT_TRUE(
      equals(run("cast", {list(Float32, {2049, 2051, 65519, 65520, 0x1p-25, 0x1.8p-24, 1, 1})},
                 cast_to(Float16)),
             {2048, 2052, 65504, INFINITY, 0, 0x1p-23, 1, 1}));
  EXPECT_TRUE(
      equals(run("cast", {list(Float64, {257, 257 + 0x1p-40})}, cast_to(BFloat16)), {256, 258}));
  EXPECT_TRUE(
      equals(run("cast", {list(Int64, {257 * 0x1p54L + 1, -257 * 0x1p54L - 1})}, cast_to(BFloat16)),
             {258 * 0x1p54L, -258 * 0x1p54L}));
}

TEST(Quantize, RoundsHalfToEvenAndSaturates) {
  const Tensor x = list(Float32, {1, 3, 5, -1, -3, 1e9, -1e9, INFINITY, -INFINITY});
  const Tensor scale = Tensor::of(Float32, {}, {2});
  EXPECT_TRUE(equals(run("quantize", {x, scale, Tensor::of(Int8, {}, {1})}),
                     {1, 3, 3, 1, -1, 127, -128, 127, -128}));
  EXPECT_TRUE(equals(run("quantize", {x, scale, Tensor::of(UInt8, {}, {1})}),
                     {1, 3, 3, 1, 0, 255, 0, 255, 0}));
}

TEST(Quantize, BothWaysTakeParametersAlongAnAxis) {
  const Shape shape{4, 5, 300};
  const auto channel = [](int64_t i) { return i / 300 % 5; };
  for (const DType dtype : {Float16, BFloat16, Float32}) {
    const Tensor scale = uniform(dtype, {5}, 0.01, 0.2, 1);
    const Tensor x = uniform(dtype, shape, -9, 9, 2);
    const Tensor offset = uniform(Int8, {5}, -20, 20, 3);
    EXPECT_TRUE(matches(run("quantize", {x, scale, offset}, R"({"axis": 1})"), [&](int64_t i) {
      const auto quotient = static_cast<float>(x.part(i) / scale.part(channel(i)));
      return std::clamp(std::nearbyint(quotient) + offset.part(channel(i)), -128.0L, 127.0L);
    }));
    for (const DType stored : {Int8, UInt8, Int32}) {
      const Tensor levels = any_bits(stored, shape, 4);
      const Tensor zero = any_bits(stored, {5}, 5);
      EXPECT_TRUE(
          matches(run("dequantize", {levels, scale, zero}, R"({"axis": -2})"), [&](int64_t i) {
            return (levels.part(i) - zero.part(channel(i))) * scale.part(channel(i));
          }));
    }
  }
}

}  // namespace
}  // namespace kernelgate::reference
