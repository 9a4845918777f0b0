// The inverse and hyperbolic functions, and the activations that are composites.
#include "body_parts.h"
#include "rules.h"

namespace kernelgate {
namespace {

auto draw_within(double low, double high) {
  return [=](Drawing& drawing) {
    drawing.add(
        {.type = {drawing.dtype(), drawing.subject()}, .usual_low = low, .usual_high = high});
  };
}

/// Gives each of the attributes a value half of the time.
auto draw_with(std::vector<std::string_view> attributes) {
  return [attributes = std::move(attributes)](Drawing& drawing) {
    draw_one_input(drawing);
    for (const std::string_view name : attributes) {
      if (drawing.chance(0.5)) drawing.set(name, drawing.pick<double>({0.125, 0.75, 1.5}));
    }
  };
}

Value ramp(Body& body, long double slope, long double offset) {
  const Value line =
      with_number(body, "add", with_number(body, "mul", body.input(0), slope), offset);
  return body.apply("clip", {line}, {{"min", 0}, {"max", 1}});
}

void hard_sigmoid(Body& body) {
  body.give(ramp(body, body.attribute("alpha").number(), body.attribute("beta").number()));
}

void hard_swish(Body& body) {
  body.give(body.apply("mul", {body.input(0), ramp(body, 1.0L / 6, 0.5)}));
}

void softsign(Body& body) {
  const Value x = body.input(0);
  body.give(body.apply("div", {x, with_number(body, "add", body.apply("abs", {x}), 1)}));
}

void mish(Body& body) {
  const Value x = body.input(0);
  body.give(body.apply("mul", {x, body.apply("tanh", {body.apply("softplus", {x})})}));
}

/// x above zero and `below` elsewhere. Both are 0 at zero, so no rounded result is compared.
Value rectified(Body& body, const Value& below) {
  return body.apply("add", {body.apply("relu", {body.input(0)}), below});
}

Value negative_part(Body& body) { return with_number(body, "minimum", body.input(0), 0); }

void selu(Body& body) {
  const Value below = with_number(body, "mul", body.apply("elu", {negative_part(body)}),
                                  body.attribute("alpha").number());
  body.give(with_number(body, "mul", rectified(body, below), body.attribute("gamma").number()));
}

void celu(Body& body) {
  const double alpha = body.attribute("alpha").number();
  if (!(alpha > 0)) refuse_unspecified(body.call(), "alpha", "one that is not positive");
  const Value curve = body.apply("elu", {with_number(body, "div", body.input(0), alpha)});
  body.give(with_number(body, "mul", curve, alpha));
}

void prelu(Body& body) {
  const Shape& shape = body.call().inputs[0].shape;
  if (broadcast(body.call(), 1, shape, body.input(1).shape) != shape)
    refuse_shape(body.call(), 1, "it does not broadcast to x");
  body.give(rectified(body, body.apply("mul", {negative_part(body), body.input(1)})));
}

void draw_prelu(Drawing& drawing) {
  const Shape shape = drawing.subject();
  drawing.add_data(shape);
  drawing.add_between(drawing.dtype(), drawing.broadcastable(shape), -1, 2);
}

}  // namespace

void add_functions(std::vector<Op>& ops) {
  const auto add = [&](std::string_view name, Accuracy accuracy, std::string_view meaning) -> Op& {
    return ops.emplace_back(unary_op(name, "maths", kFloats, accuracy, meaning));
  };
  add("asin", ulps(4), "The inverse sine.").draw = draw_within(-1, 1);
  add("acos", ulps(4), "The inverse cosine.").draw = draw_within(-1, 1);
  add("atan", ulps(5), "The inverse tangent.");
  add("sinh", ulps(8), "The hyperbolic sine.");
  add("cosh", ulps(8), "The hyperbolic cosine.");
  add("asinh", ulps(8), "The inverse of sinh.");
  add("acosh", ulps(8), "The inverse of cosh, from 0 up.").draw = draw_within(1, 8);
  add("atanh", ulps(8), "The inverse of tanh.").draw = draw_within(-1, 1);

  const auto add_activation = [&](std::string_view name, void (*body)(Body&),
                                  const std::vector<std::pair<std::string_view, double>>& reals,
                                  std::string_view meaning) -> Op& {
    Op& op = add(name, kComposed, meaning);
    std::vector<std::string_view> names;
    for (const auto& [attribute, fallback] : reals) {
      op.attributes.push_back({attribute, AttributeKind::Real, fallback});
      names.push_back(attribute);
    }
    op.family = "activation";
    op.shape_rule = nullptr;
    op.draw = draw_with(std::move(names));
    op.body = body;
    return op;
  };
  add_activation("hard_sigmoid", hard_sigmoid, {{"alpha", 0.2}, {"beta", 0.5}},
                 "alpha·x + beta, held to [0, 1].");
  add_activation("hard_swish", hard_swish, {}, "x times x/6 + 1/2 held to [0, 1].");
  add_activation("softsign", softsign, {}, "x/(1 + abs(x)).");
  add_activation("mish", mish, {}, "x·tanh(softplus(x)).");
  add_activation(
      "selu", selu, {{"alpha", 1.6732632423543772}, {"gamma", 1.0507009873554805}},
      "gamma·x where x > 0, else gamma·alpha·(eˣ − 1). A gamma of 1 gives elu an alpha.");
  add_activation("celu", celu, {{"alpha", 1}}, "alpha·elu(x/alpha), for a positive alpha.");
  Op& leaky = add_activation("prelu", prelu, {},
                             "x where x > 0, else slope·x; slope broadcasts to x. Unspecified for "
                             "a slope that is not finite.");
  leaky.inputs.push_back({"slope"});
  leaky.draw = draw_prelu;
}

}  // namespace kernelgate
