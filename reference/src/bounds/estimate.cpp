#include "bounds/estimate.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "kernelgate/reference/spread.h"

namespace kernelgate::reference {
namespace {

/// Calls `visitor(Part{})` with the type in which a part of `dtype` is stored.
template <typename Visitor>
void visit_part(DType dtype, const Visitor& visitor) {
  visit_dtype(dtype, [&]<typename T>(std::type_identity<T>) {
    if constexpr (std::is_same_v<T, Bool>) {
      visitor(uint8_t{});
    } else if constexpr (std::is_same_v<T, std::complex<float>>) {
      visitor(float{});
    } else {
      visitor(T{});
    }
  });
}

template <typename Part, typename Real>
Part narrowed(Real value) {
  if constexpr (std::is_integral_v<Part>) {
    using Limits = std::numeric_limits<Part>;
    if (std::isnan(value)) return 0;
    return static_cast<Part>(std::clamp<Real>(std::rint(value), Limits::min(), Limits::max()));
  } else {
    return static_cast<Part>(static_cast<double>(value));
  }
}

template <typename Real>
Real moved(Ball<Real> ball, int radii) {
  if (radii == 0 || ball.exact()) return ball.value;
  if (ball.judged()) return ball.value + radii * ball.radius;
  return radii > 0 ? std::numeric_limits<Real>::quiet_NaN() : -kInfinity<Real>;
}

/// `To` is Real, or a Ball of it.
template <typename Real, typename To>
void widen(const Tensor& tensor, int64_t first, int64_t count, To* parts) {
  visit_part(tensor.dtype(), [&]<typename Part>(Part) {
    const Part* source = tensor.data<Part>() + first;
    for (int64_t i = 0; i < count; ++i) parts[i] = static_cast<Real>(source[i]);
  });
}

}  // namespace

template <typename Real>
void load(const Estimate& x, int64_t first, int64_t count, Ball<Real>* parts) {
  throw_if_interrupted();
  if (const auto* tensor = std::get_if<Tensor>(&x.content)) {
    widen<Real>(*tensor, first, count, parts);
    return;
  }
  visit_real(x.type.dtype, [&]<typename Held>(Held) {
    const auto& balls = std::get<Balls<Held>>(x.content);
    for (int64_t i = 0; i < count; ++i) {
      parts[i] = Ball<Real>(balls.value[first + i], balls.radius[first + i]);
    }
  });
  if (!is_inexact(x.type.dtype) || x.overflow == Overflow::Neither) return;
  const Format<Real> format(x.type.dtype);
  for (Ball<Real>& part : std::span(parts, count)) {
    const Real reach = x.overflow == Overflow::Positive ? part.high() : part.size() + part.radius;
    if (!(reach >= format.overflow)) continue;
    const bool sure = part.size() - part.radius > format.max_finite;
    part = sure ? Ball<Real>(std::copysign(kInfinity<Real>, part.value)) : part.unjudged();
  }
}

void load_column(const Estimate& x, int64_t first, int64_t stride, std::span<const int64_t> rows,
                 double* values) {
  const auto copy = [&](const auto* parts) {
    for (const int64_t row : rows) *values++ = static_cast<double>(parts[first + row * stride]);
  };
  if (const auto* tensor = std::get_if<Tensor>(&x.content)) {
    visit_part(tensor->dtype(), [&]<typename Part>(Part) { copy(tensor->data<Part>()); });
  } else {
    visit_real(x.type.dtype,
               [&]<typename Held>(Held) { copy(std::get<Balls<Held>>(x.content).value.get()); });
  }
}

template <typename Real>
void store(Estimate& x, int64_t first, int64_t count, const Ball<Real>* parts) {
  visit_real(x.type.dtype, [&]<typename Held>(Held) {
    const BallWriter<Held> writer(x);
    for (int64_t i = 0; i < count; ++i) {
      writer.set(first + i, Ball<Held>(parts[i].value, parts[i].radius));
    }
  });
}

template void load(const Estimate&, int64_t, int64_t, Ball<double>*);
template void load(const Estimate&, int64_t, int64_t, Ball<long double>*);
template void store(Estimate&, int64_t, int64_t, const Ball<double>*);
template void store(Estimate&, int64_t, int64_t, const Ball<long double>*);

Estimate exactly(Tensor tensor) {
  TensorType type = tensor.type();
  return {std::move(type), std::move(tensor), false, "exact"};
}

std::vector<Estimate> exactly(std::vector<Tensor> tensors) {
  std::vector<Estimate> estimates;
  estimates.reserve(tensors.size());
  for (Tensor& tensor : tensors) estimates.push_back(exactly(std::move(tensor)));
  return estimates;
}

bool has_spread(const Estimate& x) {
  return !is_exact(x) && visit_real(x.type.dtype, [&]<typename Real>(Real) {
    return std::get<Balls<Real>>(x.content).spread != nullptr;
  });
}

bool all_exact(std::span<const Estimate> estimates) {
  return std::all_of(estimates.begin(), estimates.end(), is_exact);
}

std::vector<TensorType> types_of(std::span<const Estimate> estimates) {
  std::vector<TensorType> types;
  types.reserve(estimates.size());
  for (const Estimate& x : estimates) types.push_back(x.type);
  return types;
}

Estimate make_balls(const Context& context, const TensorType& type, std::string reason) {
  return visit_real(type.dtype, [&]<typename Real>(Real) {
    const int64_t parts = part_count(type);
    const auto planes = context.array<Real>(2 * parts);
    return Estimate{.type = type,
                    .content = Balls<Real>{planes, {planes, planes.get() + parts}},
                    .reason = std::move(reason),
                    .noise = {.seed = context.made == nullptr ? 0 : ++*context.made},
                    .overflow = context.fused ? Overflow::Neither : Overflow::BothSigns};
  });
}

Estimate make_spread_balls(const Context& context, const TensorType& type, std::string reason) {
  Estimate x = make_balls(context, type, std::move(reason));
  if (!context.spreads) return x;
  visit_real(type.dtype, [&]<typename Real>(Real) {
    std::get<Balls<Real>>(x.content).spread = context.array<Real>(part_count(type));
  });
  return x;
}

Estimate copy_as_balls(const Context& context, const Estimate& x) {
  Estimate copy = make_balls(context, x.type, x.reason);
  copy.zero_sign_free = x.zero_sign_free;
  const int64_t parts = part_count(x.type);
  visit_real(x.type.dtype, [&]<typename Real>(Real) {
    auto& to = std::get<Balls<Real>>(copy.content);
    if (const auto* from = std::get_if<Balls<Real>>(&x.content)) {
      to.spread = from->spread;
      copy.noise = x.noise;
      std::copy_n(from->value.get(), parts, to.value.get());
      std::copy_n(from->radius.get(), parts, to.radius.get());
    } else {
      widen<Real>(std::get<Tensor>(x.content), 0, parts, to.value.get());
      std::fill_n(to.radius.get(), parts, 0);
    }
  });
  return copy;
}

Tensor rounded(const Context& context, const Estimate& x, int radii) {
  if (const auto* tensor = std::get_if<Tensor>(&x.content)) return *tensor;
  Tensor result = context.tensor(x.type);
  parallel_for(result.part_count(), 32, [&](int64_t first, int64_t last) {
    visit_part(x.type.dtype, [&]<typename Part>(Part) {
      Reader<std::conditional_t<sizeof(Part) == 8, long double, double>> balls(x);
      Part* parts = result.data<Part>();
      for (int64_t i = first; i < last; ++i) parts[i] = narrowed<Part>(moved(balls[i], radii));
    });
  });
  return result;
}

std::vector<Tensor> rounded(const Context& context, std::span<const Estimate> xs, int radii) {
  std::vector<Tensor> tensors;
  tensors.reserve(xs.size());
  for (const Estimate& x : xs) tensors.push_back(rounded(context, x, radii));
  return tensors;
}

Tensor as_float64(const Context& context, const Estimate& x, int radii) {
  Tensor result = context.tensor({DType::Float64, x.type.shape});
  parallel_for(result.size(), 32, [&](int64_t first, int64_t last) {
    visit_real(x.type.dtype, [&]<typename Real>(Real) {
      Reader<Real> balls(x);
      for (int64_t i = first; i < last; ++i) {
        result.data<double>()[i] = static_cast<double>(moved(balls[i], radii));
      }
    });
  });
  return result;
}

bool may_overflow(const Estimate& x) {
  const auto* balls = std::get_if<Balls<double>>(&x.content);
  if (balls == nullptr || !is_inexact(x.type.dtype)) return false;
  const double overflow = Format<double>(x.type.dtype).overflow;
  for (int64_t i = 0, parts = part_count(x.type); i < parts; ++i) {
    const double size = std::abs(balls->value[i]);
    const double reach = size + balls->radius[i];
    if (!(reach >= overflow && reach < kInfinity<double>)) continue;
    // The next step takes no radius that is far beyond the spread.
    if (!balls->spread || size + most_spreads(x.noise) * balls->spread[i] >= overflow * 0.99)
      return true;
  }
  return false;
}

Estimate reshaped(Estimate x, Shape shape) {
  if (auto* tensor = std::get_if<Tensor>(&x.content)) *tensor = tensor->reshaped(shape);
  x.type.shape = std::move(shape);
  return x;
}

Estimate broadcast(const Context& context, const Estimate& x, const Shape& shape) {
  if (x.type.size() == element_count(shape)) return reshaped(x, shape);
  return context.apply("broadcast_to", {x}, {{"shape", Json::array_of(shape)}});
}

Estimate stacked(const Context& context, std::span<const Estimate> parts) {
  return context.apply_all(get_op("concat"), parts, Json::Object{{"axis", 0}}).front();
}

Estimate filled(const Context& context, const TensorType& type, int value) {
  return broadcast(context, exactly(Tensor::of(type.dtype, {}, {1.0L * value})), type.shape);
}

Tensor iota(const Context& context, const Shape& shape, int64_t first) {
  Tensor indices = context.tensor({DType::Int64, shape});
  std::iota(indices.data<int64_t>(), indices.data<int64_t>() + indices.size(), first);
  return indices;
}

Tensor wide_indices(const Context& context, const Estimate& indices) {
  Tensor given = rounded(context, indices);
  if (given.dtype() == DType::Int64) return given;
  Tensor wide = context.tensor({DType::Int64, given.shape()});
  std::copy_n(given.data<int32_t>(), given.size(), wide.data<int64_t>());
  return wide;
}

Tensor doubtful(const Context& context, const Estimate& x) {
  Tensor mask = context.tensor({DType::Bool, x.type.shape});
  std::fill_n(mask.data<Bool>(), mask.size(), Bool::False);
  if (is_exact(x)) return mask;
  visit_real(x.type.dtype, [&]<typename Real>(Real) {
    Reader<Real> balls(x);
    const int parts = parts_per_element(x.type.dtype);
    for (int64_t i = 0; i < mask.size() * parts; ++i) {
      const bool sure = context.values_only ? balls[i].judged() : balls[i].exact();
      if (!sure) mask.data<Bool>()[i / parts] = Bool::True;
    }
  });
  return mask;
}

Tensor non_finite(const Context& context, const Estimate& x) {
  const Tensor high = rounded(context, x, 1);
  return context.run("is_nan", {context.run("sub", {high, high})});
}

Tensor past_range(const Context& context, const Estimate& x, DType dtype) {
  const double overflow = Format<double>(dtype).overflow;
  Tensor mask = context.tensor({DType::Bool, x.type.shape});
  Reader<double> balls(x);
  for (int64_t i = 0; i < mask.size(); ++i) {
    mask.data<Bool>()[i] = balls[i].size() + balls[i].radius >= overflow ? Bool::True : Bool::False;
  }
  return mask;
}

bool any_set(const Tensor& mask) {
  return mask.size() > 0 && std::memchr(mask.bytes(), 1, mask.byte_size()) != nullptr;
}

Estimate unjudged_where(const Context& context, Estimate x, const Tensor& mask) {
  if (context.computing || !any_set(mask)) return x;
  const Tensor whole = rounded(context, broadcast(context, exactly(mask), x.type.shape));
  x = copy_as_balls(context, x);
  visit_real(x.type.dtype, [&]<typename Real>(Real) {
    Real* radius = std::get<Balls<Real>>(x.content).radius.get();
    const int parts = parts_per_element(x.type.dtype);
    for (int64_t i = 0; i < whole.size(); ++i) {
      if (whole.data<Bool>()[i] == Bool::True) {
        std::fill_n(radius + i * parts, parts, kInfinity<Real>);
      }
    }
  });
  return x;
}

Estimate unjudged(const Context& context, Estimate x) {
  return unjudged_where(context, std::move(x), Tensor::of(DType::Bool, {}, {1}));
}

}  // namespace kernelgate::reference
