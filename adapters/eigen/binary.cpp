#include "ops.h"

namespace kernelgate::eigen {
namespace {

template <uint32_t DTypes, typename Expression>
Op binary(const char* name, Expression /*stateless*/) {
  const auto run = [](KGCall* call) {
    const Shape shape = broadcast_shape(input(call, 0).shape, input(call, 1).shape);
    const Array a = broadcast(input(call, 0), shape);
    const Array b = broadcast(input(call, 1), shape);
    require_expressible(a.dtype == b.dtype, "operands of two dtypes");
    visit<DTypes>(a.dtype, [&]<typename T>() {
      using Result = typename std::invoke_result_t<Expression, Map<T, 1>, Map<T, 1>>::Scalar;
      const Array y = output(call, std::is_same_v<Result, bool> ? KG_BOOL : a.dtype, shape);
      flat<Result>(y).device(device()) = Expression()(flat<T>(a), flat<T>(b));
    });
  };
  return {name, DTypes, run};
}

void select(KGCall* call) {
  const Shape shape = broadcast_shape(input(call, 0).shape,
                                      broadcast_shape(input(call, 1).shape, input(call, 2).shape));
  const Array condition = broadcast(input(call, 0), shape);
  const Array a = broadcast(input(call, 1), shape);
  const Array b = broadcast(input(call, 2), shape);
  require_expressible(a.dtype == b.dtype, "operands of two dtypes");
  const Array y = output(call, a.dtype, shape);
  visit_by_size(a, [&]<typename T>() {
    flat<T>(y).device(device()) = flat<bool>(condition).select(flat<T>(a), flat<T>(b));
  });
}

constexpr auto kPow = []<typename T>(const Map<T, 1>& a, const Map<T, 1>& b) {
  return a.binaryExpr(b, Eigen::internal::scalar_pow_op<T, T>());
};
constexpr auto kMinimum = [](const auto& a, const auto& b) {
  return a.template cwiseMin<Eigen::PropagateNaN>(b);
};
constexpr auto kMaximum = [](const auto& a, const auto& b) {
  return a.template cwiseMax<Eigen::PropagateNaN>(b);
};

}  // namespace

std::vector<Op> binary_ops() {
  return {
      binary<kCommon>("add", [](const auto& a, const auto& b) { return a + b; }),
      binary<kCommon>("sub", [](const auto& a, const auto& b) { return a - b; }),
      binary<kCommon>("mul", [](const auto& a, const auto& b) { return a * b; }),
      binary<KG_FLOAT32>("div", [](const auto& a, const auto& b) { return a / b; }),
      binary<KG_FLOAT32>("pow", kPow),
      binary<kCommon>("minimum", kMinimum),
      binary<kCommon>("maximum", kMaximum),
      // By name, since C++20's reversed candidates make a == b ambiguous here.
      binary<kCommon>("equal", [](const auto& a, const auto& b) { return a.operator==(b); }),
      binary<kCommon>("not_equal", [](const auto& a, const auto& b) { return a.operator!=(b); }),
      binary<kCommon>("less", [](const auto& a, const auto& b) { return a < b; }),
      binary<kCommon>("less_equal", [](const auto& a, const auto& b) { return a <= b; }),
      binary<kCommon>("greater", [](const auto& a, const auto& b) { return a > b; }),
      binary<kCommon>("greater_equal", [](const auto& a, const auto& b) { return a >= b; }),
      binary<KG_BOOL>("logical_and", [](const auto& a, const auto& b) { return a && b; }),
      binary<KG_BOOL>("logical_or", [](const auto& a, const auto& b) { return a || b; }),
      {"select", KG_BOOL, select},
  };
}

}  // namespace kernelgate::eigen
