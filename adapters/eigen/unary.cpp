#include "ops.h"

namespace kernelgate::eigen {
namespace {

/// `Expression` takes the input, and the call if it needs attributes.
template <uint32_t DTypes, typename Expression>
Op unary(const char* name, Expression /*stateless*/, const char* composed = nullptr) {
  const auto run = [](KGCall* call) {
    const Array x = input(call, 0);
    const Array y = output(call, x.dtype, x.shape);
    visit<DTypes>(x.dtype, [&]<typename T>() {
      if constexpr (std::is_invocable_v<Expression, Map<T, 1>, KGCall*>) {
        flat<T>(y).device(device()) = Expression()(flat<T>(x), call);
      } else {
        flat<T>(y).device(device()) = Expression()(flat<T>(x));
      }
    });
  };
  return {name, DTypes, run, composed};
}

/// Eigen has these functions, though tensors have no method for them.
template <template <typename> typename Functor>
struct Apply {
  template <typename T>
  auto operator()(const Map<T, 1>& x) const {
    return x.unaryExpr(Functor<T>());
  }
};

constexpr auto kStep = []<typename T>(const Map<T, 1>& x, KGCall* call) {
  const auto otherwise = (x.isnan)().select(x, x.constant(element_attribute<T>(call, "alpha")));
  return (x > T(0)).select(x.constant(T(1)), otherwise);
};

constexpr auto kRelu = []<typename T>(const Map<T, 1>& x) {
  return x.template cwiseMax<Eigen::PropagateNaN>(T(0));
};

constexpr auto kClip = []<typename T>(const Map<T, 1>& x, KGCall* call) {
  return x.clip(element_attribute<T>(call, "min"), element_attribute<T>(call, "max"));
};

void is_nan(KGCall* call) {
  const Array x = input(call, 0);
  const Array y = output(call, KG_BOOL, x.shape);
  visit<kWideFloats>(x.dtype,
                     [&]<typename T>() { flat<bool>(y).device(device()) = (flat<T>(x).isnan)(); });
}

void cast(KGCall* call) {
  const Array x = input(call, 0);
  const Array y = output(call, kg_attr_dtype(call, "dtype"), x.shape);
  const auto convert = [&]<typename From, typename To>() {
    flat<To>(y).device(device()) = flat<From>(x).template cast<To>();
  };
  if (x.dtype == y.dtype) return copy_into(x, y);
  if (x.dtype != KG_FLOAT32 && y.dtype != KG_FLOAT32) {
    throw Unsupported("the plug-in is compiled for casts from and to float32 only");
  }
  visit<(kReals | KG_BOOL) & ~KG_FLOAT32>(x.dtype == KG_FLOAT32 ? y.dtype : x.dtype,
                                          [&]<typename T>() {
                                            if (x.dtype == KG_FLOAT32)
                                              return convert.template operator()<float, T>();
                                            convert.template operator()<T, float>();
                                          });
}

}  // namespace

std::vector<Op> unary_ops() {
  namespace internal = Eigen::internal;
  return {
      unary<kReals>("step", kStep, "from select"),
      unary<kFloats>("reciprocal", [](const auto& x) { return x.inverse(); }),
      unary<kCommon>("abs", [](const auto& x) { return x.abs(); }),
      unary<kCommon>("neg", [](const auto& x) { return -x; }),
      unary<kCommon>("sign", [](const auto& x) { return x.sign(); }),
      unary<kCommon>("square", [](const auto& x) { return x.square(); }),
      unary<kCommon>("relu", kRelu, "from cwiseMax"),
      unary<kCommon>("clip", kClip),
      unary<KG_BOOL>("logical_not", Apply<internal::scalar_boolean_not_op>()),
      unary<KG_FLOAT32>("ceil", [](const auto& x) { return x.ceil(); }),
      unary<KG_FLOAT32>("floor", [](const auto& x) { return x.floor(); }),
      unary<KG_FLOAT32>("round", [](const auto& x) { return x.rint(); }),
      unary<kWideFloats>("sqrt", [](const auto& x) { return x.sqrt(); }),
      unary<kWideFloats>("rsqrt", [](const auto& x) { return x.rsqrt(); }),
      unary<kWideFloats>("exp", [](const auto& x) { return x.exp(); }),
      unary<kWideFloats>("log", [](const auto& x) { return x.log(); }),
      unary<KG_FLOAT32>("expm1", [](const auto& x) { return x.expm1(); }),
      unary<KG_FLOAT32>("log1p", [](const auto& x) { return x.log1p(); }),
      unary<KG_FLOAT32>("tanh", [](const auto& x) { return x.tanh(); }),
      unary<KG_FLOAT32>("erf", [](const auto& x) { return x.erf(); }),
      unary<KG_FLOAT32>("sigmoid", [](const auto& x) { return x.sigmoid(); }),
      unary<KG_FLOAT32>("sin", Apply<internal::scalar_sin_op>()),
      unary<KG_FLOAT32>("cos", Apply<internal::scalar_cos_op>()),
      unary<KG_FLOAT32>("tan", Apply<internal::scalar_tan_op>()),
      {"is_nan", kWideFloats, is_nan},
      {"cast", kReals | KG_BOOL, cast},
  };
}

}  // namespace kernelgate::eigen
