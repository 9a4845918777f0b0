// Ops that do not round, less those that only move elements.
#include <algorithm>

#include "bounds/bound.h"
#include "bounds/elementwise.h"

namespace kernelgate::reference {
namespace {

/// The kernel's own bits, for inputs taken at their values.
std::vector<Estimate> exact_values(const Site& site) {
  const Context& context = site.context;
  return exactly(context.run_all(site.op.name, rounded(context, site.inputs), site.attrs));
}

/// The integers `exact`, but where `doubts`, the same result in floats, leaves a choice. A result
/// that may wrap around is then unjudged.
Estimate with_doubts_of(const Context& context, const Estimate& exact, const Estimate& doubts) {
  const DType dtype = exact.type.dtype;
  Estimate y = copy_as_balls(context, exact);
  y.reason = "exact, but for the ties of an earlier step";
  visit_real(dtype, [&]<typename Real>(Real) {
    const BallWriter<Real> out(y);
    Reader<Real> balls(doubts);
    for (int64_t i = 0, size = y.type.size(); i < size; ++i) {
      const Ball<Real> ball = balls[i];
      if (ball.radius < 0.25) continue;
      const bool fits =
          ball.low() > lowest_value(dtype) - 1 && ball.high() < highest_value(dtype) + 1;
      out.set(i, fits ? ball : out.get(i).unjudged());
    }
  });
  return y;
}

Tensor any_along(const Context& context, const Tensor& mask, int64_t axis, bool keep_dims) {
  return context.run("reduce_any", {mask}, {{"axes", Json::Array{axis}}, {"keep_dims", keep_dims}});
}

/// bool: the elements that `dtype`, an integer, cannot hold even when truncated.
Tensor out_of_range(const Context& context, const Estimate& x, DType dtype) {
  Tensor mask = context.tensor({DType::Bool, x.type.shape});
  visit_real(needs_long_double(dtype) ? dtype : x.type.dtype, [&]<typename Real>(Real) {
    const auto below = static_cast<Real>(lowest_value(dtype) - 1);
    const auto above = static_cast<Real>(highest_value(dtype) + 1);
    Reader<Real> balls(x);
    for (int64_t i = 0; i < mask.size(); ++i) {
      const Real value = balls[i].value;
      mask.data<Bool>()[i] = value > below && value < above ? Bool::False : Bool::True;
    }
  });
  return mask;
}

/// Hardware that flushes may do so before it rounds.
Tensor rounds_up_to_normal(const Context& context, const Tensor& x, const Tensor& y) {
  const long double least = float_format(y.dtype()).min_normal;
  Tensor mask = context.tensor({DType::Bool, x.shape()});
  for (int64_t i = 0; i < x.size(); ++i) {
    mask.set_part(i, std::abs(x.part(i)) < least && std::abs(y.part(i)) == least ? 1 : 0);
  }
  return mask;
}

/// bool: the elements for which a stop at float32 changes the result.
Tensor rounds_twice(const Context& context, const Tensor& x, const Tensor& direct) {
  const Tensor halfway = context.run("cast", {x}, {{"dtype", "float32"}});
  const Tensor twice = context.run("cast", {halfway}, {{"dtype", dtype_name(direct.dtype())}});
  return context.run("logical_and", {context.run("not_equal", {direct, twice}),
                                     context.run("equal", {direct, direct})});
}

bool is_finer_than_float32(DType dtype) {
  return element_size(dtype) >= (is_integer(dtype) ? 4 : 8);
}

/// A cast of a rounded result. A fused back end may keep more of it than either dtype holds.
Estimate rounding_cast(const Site& site) {
  const Estimate& x = site.inputs[0];
  const bool through_float32 = is_finer_than_float32(x.type.dtype);
  Estimate y = map<1>(site.context, site.inputs, site.output(), [=](const auto& f, auto ball) {
    if (through_float32 && f.is_narrow())
      return f.round_once(ball.widened(f.maths_u * ball.size()));
    if (!ball.exact() || !ball.finite() || ball.value == 0) return f.round_once(ball);
    return decltype(ball)(std::copysign(f.nearest(ball.value), ball.value));
  });
  y.noise.cancels = x.noise.cancels;
  return explained(std::move(y), "one rounding", site.inputs);
}

/// Whether `chosen` are distinct positions in a row of `x` that hold the values `wanted` do.
bool picks_same_values(const Tensor& x, int64_t row, std::span<const int64_t> chosen,
                       const int64_t* wanted) {
  const int64_t length = x.shape().back();
  for (size_t j = 0; j < chosen.size(); ++j) {
    if (chosen[j] < 0 || chosen[j] >= length) return false;
    if (x.part(row * length + chosen[j]) != x.part(row * length + wanted[j])) return false;
  }
  std::vector<int64_t> sorted(chosen.begin(), chosen.end());
  std::sort(sorted.begin(), sorted.end());
  return std::adjacent_find(sorted.begin(), sorted.end()) == sorted.end();
}

/// The back end's own choice in each row where that is valid.
Tensor adopting(const Tensor& observed, const Tensor& x, const Tensor& indices) {
  Tensor adopted = indices.copy();
  const int64_t k = indices.shape().back();
  for (int64_t first = 0; first < indices.size(); first += k) {
    const std::span chosen(observed.data<int64_t>() + first, k);
    int64_t* const wanted = adopted.data<int64_t>() + first;
    if (!std::equal(chosen.begin(), chosen.end(), wanted) &&
        picks_same_values(x, first / k, chosen, wanted)) {
      std::copy(chosen.begin(), chosen.end(), wanted);
    }
  }
  return adopted;
}

/// bool: the ranks whose value the rank before or after shares.
Tensor tied_ranks(const Context& context, const Tensor& x, const Shape& shape) {
  const int64_t k = shape.back();
  const int64_t ranked = std::min(k + 1, x.shape().back());
  const Tensor values = context.run("top_k", {x}, {{"k", ranked}});
  Tensor mask = context.tensor({DType::Bool, shape});
  for (int64_t i = 0; i < mask.size(); ++i) {
    const int64_t rank = i % k;
    const int64_t at = i / k * ranked + rank;
    const bool tied = (rank > 0 && values.part(at) == values.part(at - 1)) ||
                      (rank + 1 < ranked && values.part(at) == values.part(at + 1));
    mask.data<Bool>()[i] = tied ? Bool::True : Bool::False;
  }
  return mask;
}

}  // namespace

Tensor nan_mask(const Context& context, const Estimate& x) {
  if (!is_float(x.type.dtype)) return doubtful(context, x);
  return context.run("is_nan", {rounded(context, x, 1)});
}

/// In place: GCC loses the index of a variant that is moved in and out, and warns of its members.
static void mask_inexact_input(const Site& site, const Estimate& input, Estimate& output) {
  if (is_exact(input)) return;
  const Tensor mask = doubtful(site.context, input);
  if (site.op.elementwise) {
    output = unjudged_where(site.context, std::move(output), mask);
  } else if (any_set(mask)) {
    output = unjudged(site.context, std::move(output));
  }
}

Estimate needing_exact(const Site& site, const Estimate& input, Estimate output) {
  mask_inexact_input(site, input, output);
  return output;
}

Estimate needing_exact_indices(const Site& site, const Estimate& indices, int leading,
                               bool coordinates, Estimate output) {
  if (is_exact(indices)) return output;
  Tensor mask = doubtful(site.context, indices);
  if (coordinates) mask = any_along(site.context, mask, -1, false);
  Shape shape = mask.shape();
  shape.resize(output.type.rank() - leading, 1);
  return unjudged_where(site.context, std::move(output), mask.reshaped(shape));
}

std::vector<Estimate> integer_rule(const Site& site, const BoundRule& on_floats) {
  if (all_exact(site.inputs) || site.op.accuracy.discontinuous) return exact_rule(site);
  Context context = site.context;
  context.spreads = false;
  std::vector<Estimate> floats(site.inputs.begin(), site.inputs.end());
  for (size_t k = 0; k < floats.size(); ++k) {
    if (site.op.inputs[k].dtypes) continue;
    floats[k] = map<1>(context, {&floats[k], 1}, {DType::Float64, floats[k].type.shape},
                       [](const auto&, auto ball) { return ball; });
  }
  const TensorType output{DType::Float64, site.output().shape};
  const Site twin{context, site.op, floats, site.attrs, {&output, 1}, nullptr};
  return {with_doubts_of(context, exact_values(site).front(), on_floats(twin).front())};
}

std::vector<Estimate> exact_rule(const Site& site) {
  std::vector<Estimate> outputs = exact_values(site);
  for (Estimate& output : outputs) {
    for (const Estimate& input : site.inputs) mask_inexact_input(site, input, output);
  }
  return outputs;
}

/// For an op that only rises, or only falls, with its inputs: the kernel's results at the two ends
/// of the balls enclose all others.
Estimate bounds::monotonic(const Site& site) {
  if (all_exact(site.inputs)) return std::move(exact_rule(site).front());
  const Context& context = site.context;
  std::vector<Tensor> ends;
  for (const int radii : {0, -1, 1}) {
    std::vector<Tensor> inputs;
    for (const Estimate& x : site.inputs) inputs.push_back(as_float64(context, x, radii));
    ends.push_back(context.run_all(site.op.name, inputs, site.attrs).front());
  }
  Estimate y = make_balls(context, site.output(), {});
  for_each_block(y.type.size(), [&](int64_t first, int64_t count) {
    Ball<double> balls[kBlockParts];
    for (int64_t i = 0; i < count; ++i) {
      const auto end = [&](size_t k) { return ends[k].data<double>()[first + i]; };
      balls[i] = spanning(end(0), end(1), end(2));
    }
    store(y, first, count, balls);
  });
  y.zero_sign_free = true;
  y.noise.cancels = site.inputs.size() == 1 && site.inputs[0].noise.cancels;
  y = explained(std::move(y), "exact", site.inputs);
  return is_float(y.type.dtype) ? y : with_doubts_of(context, exact_values(site).front(), y);
}

/// A value that is compared with itself, as in is_nan, gives the same answer however it is rounded.
Estimate bounds::equality(const Site& site) {
  const auto get_values = [](const Estimate& x) {
    return std::visit(
        [](const auto& content) -> const void* {
          if constexpr (requires { content.value; }) return content.value.get();
          return nullptr;
        },
        x.content);
  };
  const Estimate& x = site.inputs[0];
  const bool is_same_value =
      !is_exact(x) && x.type == site.inputs[1].type && get_values(x) == get_values(site.inputs[1]);
  if (!is_same_value) return std::move(exact_rule(site).front());
  Context context = site.context;
  context.values_only = true;
  return unjudged_where(context, exact_values(site).front(), doubtful(context, x));
}

Estimate bounds::sign(const Site& site) {
  return unjudged_where(site.context, exact_rule(site).front(),
                        nan_mask(site.context, site.inputs[0]));
}

Estimate bounds::arg_extremum(const Site& site) {
  const Context& context = site.context;
  const Estimate& x = site.inputs[0];
  Estimate indices = exact_values(site).front();
  Tensor open = nan_mask(context, x);
  if (!is_exact(x)) open = context.run("logical_or", {open, doubtful(context, x)});
  if (!any_set(open)) return indices;
  return unjudged_where(context, std::move(indices),
                        any_along(context, open, site.attrs.at("axis").integer(), false));
}

Estimate bounds::reduce_truth(const Site& site) {
  const Context& context = site.context;
  Estimate y = exact_values(site).front();
  if (is_exact(site.inputs[0])) return y;
  return unjudged_where(
      context, std::move(y),
      context.run("reduce_any", {doubtful(context, site.inputs[0])}, site.attrs.object()));
}

Estimate bounds::one_hot(const Site& site) {
  return needing_exact_indices(site, site.inputs[0], 0, false, exact_values(site).front());
}

Estimate bounds::max_pool(const Site& site) {
  const Context& context = site.context;
  Estimate y = monotonic(site);
  const Tensor nans = nan_mask(context, site.inputs[0]);
  if (!any_set(nans)) return y;
  const Tensor ones = context.run("cast", {nans}, {{"dtype", "float32"}});
  const Tensor pooled = context.run_all(site.op.name, {&ones, 1}, site.attrs).front();
  return unjudged_where(context, std::move(y), context.run("cast", {pooled}, {{"dtype", "bool"}}));
}

Estimate bounds::cast(const Site& site) {
  const Context& context = site.context;
  const Estimate& x = site.inputs[0];
  const DType from = x.type.dtype;
  const DType to = site.output().dtype;
  if (!is_exact(x) && is_float(to)) return rounding_cast(site);
  Estimate y = exact_rule(site).front();
  if (is_integer(to)) return unjudged_where(context, std::move(y), out_of_range(context, x, to));
  if (kFloat8s.contains(to)) y = unjudged_where(context, y, past_range(context, x, to));
  if (context.flushing && is_float(from) && is_float(to)) {
    y = unjudged_where(context, y,
                       rounds_up_to_normal(context, rounded(context, x), rounded(context, y)));
  }
  if (is_float(to) && element_size(to) <= 2 && is_finer_than_float32(from)) {
    return unjudged_where(context, y,
                          rounds_twice(context, rounded(context, x), rounded(context, y)));
  }
  return y;
}

std::vector<Estimate> bounds::top_k(const Site& site) {
  const Context& context = site.context;
  const Estimate& input = site.inputs[0];
  const Tensor x = rounded(context, input);
  const std::vector<Tensor> best = context.run_all(site.op.name, {&x, 1}, site.attrs);
  Estimate values = is_exact(input) ? exactly(best[0]) : monotonic(site);
  // -0 ties with 0.
  values.zero_sign_free = true;
  Estimate indices =
      site.observed != nullptr && site.observed->type() == best[1].type()
          ? exactly(adopting(*site.observed, x, best[1]))
          : unjudged_where(context, exactly(best[1]), tied_ranks(context, x, best[1].shape()));
  indices.reason = "any distinct indices among ties";
  if (!is_exact(input)) {
    indices =
        unjudged_where(context, indices, any_along(context, doubtful(context, input), -1, true));
  }
  const Tensor nan_rows = any_along(context, nan_mask(context, input), -1, true);
  return {unjudged_where(context, values, nan_rows), unjudged_where(context, indices, nan_rows)};
}

}  // namespace kernelgate::reference
