// Ops of one input that work on each element alone.
#include "kernelgate/spec/body.h"
#include "rules.h"

namespace kernelgate {
namespace {

constexpr DTypeSet kCastable = kReals | kFloat8s | DTypeSet{DType::Bool};

Types cast_type(const Call& call) {
  const DType dtype = parse_dtype(call.attrs.at("dtype").string());
  if (!kCastable.contains(dtype)) refuse_attribute(call, "dtype", "there is no cast to complex64");
  return {{dtype, call.inputs[0].shape}};
}

void draw_cast(Drawing& drawing) {
  const DType target = drawing.pick((kCastable & kUsualDTypes).list());
  drawing.set("dtype", dtype_name(target));
  Operand x{{drawing.dtype(), drawing.subject()}, Operand::Role::Finite};
  if (target != DType::Bool) {
    x.low = lowest_value(target);
    x.high = highest_value(target);
  }
  if (!is_integer(target)) x.role = Operand::Role::Data;
  drawing.add(x);
}

void draw_positive(Drawing& drawing) {
  drawing.add({.type = {drawing.dtype(), drawing.subject()}, .usual_low = 0.0625, .usual_high = 8});
}

void draw_step(Drawing& drawing) {
  draw_one_input(drawing);
  if (drawing.chance(0.6)) drawing.set("alpha", drawing.element());
}

void draw_clip(Drawing& drawing) {
  draw_one_input(drawing);
  drawing.set("min", drawing.element_between(-3, 1));
  drawing.set("max", drawing.element_between(1, 5));
}

Types clip_type(const Call& call) {
  const auto limit = [&](std::string_view name) {
    return element_attribute(call.attrs.at(name), call.inputs[0].dtype).part(0);
  };
  if (!(limit("min") <= limit("max")))
    refuse_unspecified(call, "min", "min > max, or a NaN limit,");
  return same_type(call);
}

void draw_leaky_relu(Drawing& drawing) {
  draw_one_input(drawing);
  if (drawing.chance(0.7)) drawing.set("alpha", drawing.element_between(0.0625, 2));
}

/// The body op(x, 0).
auto against_zero(std::string_view op) {
  return [op](Body& body) {
    const Body::Value x = body.input(0);
    body.give(body.apply(op, {x, body.number(x.dtype, 0)}));
  };
}

void differs_from_itself(Body& body) {
  body.give(body.apply("not_equal", {body.input(0), body.input(0)}));
}

}  // namespace

void add_elementwise_ops(std::vector<Op>& ops) {
  std::string_view family = "core";
  const auto add = [&](std::string_view name, DTypeSet dtypes, Accuracy accuracy,
                       std::string_view meaning) -> Op& {
    return ops.emplace_back(unary_op(name, family, dtypes, accuracy, meaning));
  };

  Op& step = add("step", kReals, kExactJump, "1 where x > 0, NaN where x is NaN, else alpha.");
  step.attributes = {{"alpha", AttributeKind::Element, 0}};
  step.draw = draw_step;
  add("reciprocal", kFloats, ulps(4), "1/x; ±0 and ±Infinity give each other.");

  family = "unary";
  add("abs", kReals, kExact, "The magnitude.");
  add("neg", kReals, kExact, "−x.");
  add("sign", kReals, {.zero_sign_free = true, .discontinuous = true},
      "−1, 0 or 1. Unspecified for NaN.");
  add("ceil", kFloats, kExactJump, "Rounds up.");
  add("floor", kFloats, kExactJump, "Rounds down.");
  add("round", kFloats, kExactJump, "Rounds to nearest, half to even.");
  add("relu", kReals, kExactByComparing, "max(x, 0); NaN propagates.").body =
      against_zero("maximum");
  Op& is_nan = add("is_nan", kFloats, kExactJump, "Whether x is NaN, as bool.");
  is_nan.shape_rule = types_from_body;
  is_nan.body = differs_from_itself;
  is_nan.differentiable = false;
  Op& logical_not = add("logical_not", {DType::Bool}, kExact, "Not x.");
  logical_not.body = against_zero("equal");
  logical_not.differentiable = false;
  Op& clip = add("clip", kReals, kExactByComparing,
                 "x held to [min, max]; NaN propagates. Unspecified if min > max.");
  clip.attributes = {{"min", AttributeKind::Element}, {"max", AttributeKind::Element}};
  clip.shape_rule = clip_type;
  clip.draw = draw_clip;
  Op& cast =
      add("cast", kCastable, {.discontinuous = true, .continuous_in_floats = true},
          "x in another dtype; a float to an integer truncates. Unspecified out of range, "
          "and where a stop at float32 on the way to fewer bits would show. Past the range of a "
          "float8, libraries saturate or give NaN or an infinity on purpose, so that is "
          "unspecified too.");
  cast.attributes = {{"dtype", AttributeKind::DType}};
  cast.shape_rule = cast_type;
  cast.draw = draw_cast;

  family = "maths";
  add("square", kReals, ulps(1), "x².");
  Op& leaky_relu = add("leaky_relu", kFloats, ulps(2), "x where x > 0, else alpha·x.");
  leaky_relu.attributes = {{"alpha", AttributeKind::Element, 0.2}};
  leaky_relu.draw = draw_leaky_relu;
  add("sqrt", kFloats, ulps(3), "√x.").draw = draw_positive;
  add("rsqrt", kFloats, ulps(4), "1/√x.").draw = draw_positive;
  add("sin", kFloats, ulps(4), "The sine.");
  add("cos", kFloats, ulps(4), "The cosine.");
  add("tan", kFloats, ulps(5), "The tangent.");
  add("exp", kFloats, ulps(8), "eˣ.");
  // Compilers expand these two into several steps, each rounded to a 16-bit dtype.
  constexpr Accuracy kExpanded{.rule = Rule::Ulp, .ulps = 8, .narrow_ulps = 3};
  add("expm1", kFloats, kExpanded, "eˣ − 1.");
  add("log", kFloats, ulps(8), "The natural logarithm.").draw = draw_positive;
  add("log1p", kFloats, kExpanded, "log(1 + x).").draw = draw_positive;
  add("tanh", kFloats, ulps(8), "The hyperbolic tangent.");
  add("erf", kFloats, ulps(16), "The error function.");

  family = "activation";
  add("sigmoid", kFloats, kDerived, "1/(1 + e⁻ˣ).");
  add("softplus", kFloats, kDerived, "log(1 + eˣ).");
  add("elu", kFloats, kDerived, "x where x > 0, else eˣ − 1.");
  add("gelu", kFloats, kDerived, "x·(1 + erf(x/√2))/2.");
}

}  // namespace kernelgate
