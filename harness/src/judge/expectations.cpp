#include "judge/expectations.h"

#include <algorithm>
#include <set>

#include "judge/ball.h"
#include "judge/noise.h"
#include "judge/screen.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/op.h"

namespace kernelgate {
namespace {

using reference::Estimate;

/// The one shape of every value of a large elementwise graph, its single-element inputs apart.
std::optional<Shape> elementwise_shape(const Graph& graph, const NamedTensors& inputs) {
  const auto smaller = [](const auto& a, const auto& b) {
    return a.second.size() < b.second.size();
  };
  const auto largest = std::max_element(inputs.begin(), inputs.end(), smaller);
  if (largest == inputs.end() || largest->second.size() <= Expectations::kPiece)
    return std::nullopt;
  const Shape& shape = largest->second.shape();

  std::set<std::string_view> single;
  for (const auto& [name, tensor] : inputs) {
    if (tensor.shape() == shape) continue;
    if (tensor.size() != 1 || tensor.shape().size() > shape.size()) return std::nullopt;
    single.insert(name);
  }
  const auto is_single = [&](const std::string& name) { return single.contains(name); };
  for (const Step& step : graph.steps) {
    if (!op_of(step).elementwise ||
        std::all_of(step.inputs.begin(), step.inputs.end(), is_single)) {
      return std::nullopt;
    }
  }
  const auto is_summed = [&](const auto& wrt) { return is_single(wrt.first); };
  if (graph.gradient &&
      std::any_of(graph.gradient->wrt.begin(), graph.gradient->wrt.end(), is_summed)) {
    return std::nullopt;
  }
  return shape;
}

/// Whether each of the case's own values is one that an honest back end might give.
std::vector<bool> agreement(const Estimate& estimate, const Tensor& literal) {
  const Estimate honest = narrowed(estimate);
  std::vector<bool> agrees(literal.part_count());
  for (int64_t part = 0; part < literal.part_count(); ++part) {
    agrees[part] = admits(ball_at(honest, part), literal.part(part), literal.dtype());
  }
  return agrees;
}

/// Centres the estimate on the case's own values.
void put_in_literal(Estimate& estimate, const Tensor& literal, const std::vector<bool>& agrees) {
  if (std::holds_alternative<Tensor>(estimate.content)) {
    estimate.content = literal;
    return;
  }
  const DType dtype = literal.dtype();
  change_balls(estimate, [&](int64_t part, const Ball& ball) -> Ball {
    const long double value = literal.part(part);
    if (ball.radius == 0 || ball.unjudged()) return {value, ball.radius};
    if (is_inexact(dtype) && std::isfinite(value)) {
      const long double rounding = ulp(dtype, value) / 2;
      const long double own_error = agrees[part] ? distance(ball, value) : rounding;
      return {
          .value = value, .radius = ball.radius + rounding, .spread = ball.spread + own_error / 3};
    }
    // An overflowed or integer literal is one of several right answers, and no centre for the rest.
    return admits(ball, value, dtype) ? ball : Ball{value, 0};
  });
}

void put_in_tolerance(Estimate& estimate, const Tolerance& tolerance) {
  const DType dtype = estimate.type.dtype;
  const bool unrounded = !std::holds_alternative<Tensor>(estimate.content);
  change_balls(estimate, [&](int64_t /*part*/, const Ball& ball) -> Ball {
    if (ball.unjudged() || !std::isfinite(ball.value)) return ball;
    const long double spacing = ulp(dtype, ball.value);
    const long double radius = tolerance.ulp ? *tolerance.ulp * spacing
                                             : tolerance.abs + tolerance.rel * std::abs(ball.value);
    return {ball.value, unrounded ? std::max(radius, spacing / 2) : radius};
  });
  // No tolerance is a claim about a zero's sign, unless it allows nothing at all.
  estimate.zero_sign_free |= tolerance.rel > 0;
  estimate.reason = tolerance.ulp
                        ? format_text("the case's tolerance, {} ULP", format_number(*tolerance.ulp))
                        : format_text("the case's tolerance, abs {} and rel {}",
                                      format_number(tolerance.abs), format_number(tolerance.rel));
}

bool is_exactly(const Estimate& estimate, const Tensor& tensor) {
  const auto* exact = std::get_if<Tensor>(&estimate.content);
  return exact != nullptr && same_bits(*exact, tensor);
}

/// An allowance can change a length that depends on the data. Keeps the alternatives of one type:
/// the back end's if there are any, else the strict one's. Says whether the strict one went.
bool keep_one_type(Alternatives& alternatives, const Tensor* observed) {
  if (alternatives.size() < 2) return false;
  const TensorType strict = alternatives[0].type;
  TensorType kept = strict;
  for (const Estimate& estimate : alternatives) {
    if (observed != nullptr && observed->type() == estimate.type) kept = estimate.type;
  }
  std::erase_if(alternatives, [&](const Estimate& estimate) { return estimate.type != kept; });
  return kept != strict;
}

const Tensor* find_tensor(const NamedTensors* tensors, const std::string& name) {
  return tensors != nullptr && tensors->contains(name) ? &tensors->at(name) : nullptr;
}

}  // namespace

Expectations::Expectations(const Case& test_case, const NamedTensors& inputs,
                           const NamedTensors* observed, const JudgeOptions& options)
    : case_(test_case), inputs_(inputs), options_(options), names_(test_case.output_names()) {
  for (const auto& [name, source] : test_case.expect) literals_.emplace(name, materialize(source));
  if (const auto shape = elementwise_shape(test_case.graph, inputs); shape && literals_.empty()) {
    for (const Alternatives& sample : evaluate_piece(0, 1))
      types_.push_back({sample[0].type.dtype, *shape});
    return;
  }
  const auto is_tolerated = [](const auto& literal) { return is_inexact(literal.second.dtype()); };
  if (test_case.tolerance && options.allowances.empty() && !literals_.empty() &&
      std::all_of(literals_.begin(), literals_.end(), is_tolerated)) {
    whole_.emplace(names_.size());  // The case says it all, and needs no reference.
  } else {
    whole_ = evaluate(inputs, observed);
  }
  for (size_t output = 0; output < names_.size(); ++output) {
    Alternatives& alternatives = (*whole_)[output];
    const Tensor* own = find_tensor(&literals_, names_[output]);
    const bool open = own == nullptr || alternatives.empty() || is_exactly(alternatives[0], *own);
    if (keep_one_type(alternatives, open ? find_tensor(observed, names_[output]) : nullptr)) {
      literals_.erase(names_[output]);
    }
    const auto literal = literals_.find(names_[output]);
    if (literal != literals_.end() &&
        (alternatives.empty() || literal->second.type() != alternatives[0].type)) {
      alternatives = {{literal->second.type(), literal->second, false, "exact"}};
    }
    types_.push_back(alternatives[0].type);
  }
  settle_ties();
}

std::vector<Alternatives> Expectations::evaluate(const NamedTensors& inputs,
                                                 const NamedTensors* observed) const {
  const reference::EvaluateOptions options{options_.allowances, observed,
                                           case_.tolerance.has_value(), options_.max_memory,
                                           options_.spreads};
  if (!options_.by_sampling) return reference::evaluate(case_.graph, inputs, names_, options);
  std::vector<Alternatives> outputs;
  for (Estimate& estimate : reference::sample(case_.graph, inputs, names_, options)) {
    outputs.push_back({std::move(estimate)});
  }
  return outputs;
}

std::vector<Alternatives> Expectations::evaluate_piece(int64_t first, int64_t count) const {
  NamedTensors slices;
  for (const auto& [name, tensor] : inputs_) {
    slices.emplace(name,
                   tensor.size() == 1 ? tensor.reshaped({}) : tensor.flat_slice(first, count));
  }
  return evaluate(slices, nullptr);
}

/// Where the case and the back end each chose a valid answer among ties, the back end's stands.
void Expectations::settle_ties() {
  for (size_t output = 0; output < names_.size(); ++output) {
    const auto literal = literals_.find(names_[output]);
    if (literal == literals_.end() || !is_integer(literal->second.dtype())) continue;
    const Estimate& observed = whole_.value()[output][0];
    if (std::holds_alternative<Tensor>(observed.content) &&
        !is_exactly(observed, literal->second) &&
        is_exactly(evaluate(inputs_, &literals_)[output][0], literal->second)) {
      literal->second = std::get<Tensor>(observed.content);
    }
  }
}

Expectations Expectations::unrounded() const {
  Expectations copy = *this;
  copy.literals_.clear();
  return copy;
}

int64_t Expectations::piece_count() const {
  int64_t largest = 0;
  for (const TensorType& type : types_) largest = std::max(largest, type.size());
  return (largest + kPiece - 1) / kPiece;
}

void Expectations::put_in_case(size_t output, Alternatives& alternatives, int64_t first,
                               int64_t count) const {
  const bool tolerant = case_.tolerance && is_inexact(types_[output].dtype);
  for (Estimate& estimate : alternatives) {
    if (tolerant) put_in_tolerance(estimate, *case_.tolerance);
  }
  const Tensor* literal = find_tensor(&literals_, names_[output]);
  if (literal == nullptr) return;
  const Tensor values = literal->flat_slice(first, count);
  Estimate& strict = alternatives[0];
  const bool centres_balls = !tolerant && !std::holds_alternative<Tensor>(strict.content);
  const std::vector<bool> agrees =
      centres_balls || alternatives.size() > 1 ? agreement(strict, values) : std::vector<bool>();
  if (tolerant) {
    strict.content = values;
    put_in_tolerance(strict, *case_.tolerance);
  } else {
    put_in_literal(strict, values, agrees);
  }
  // The other alternatives are variants of the reference's value. Where the case wants another
  // value, they do not stand.
  if (std::find(agrees.begin(), agrees.end(), false) == agrees.end()) return;
  for (Estimate& other : std::span(alternatives).subspan(1)) {
    change_balls(other, [&](int64_t part, Ball ball) {
      return agrees[part] ? ball : ball_at(strict, part);
    });
  }
}

std::optional<double> Expectations::clear_piece(int64_t index, const NamedTensors& outputs) const {
  if (!case_.tolerance || literals_.empty()) return std::nullopt;
  double bound_used = 0;
  for (const auto& [name, literal] : literals_) {
    if (literal.size() < (index + 1) * kPiece) return std::nullopt;
    const Screening screening = screen(literal.flat_slice(index * kPiece, kPiece), *case_.tolerance,
                                       outputs.at(name).flat_slice(index * kPiece, kPiece));
    if (!screening.clear) return std::nullopt;
    bound_used = std::max(bound_used, screening.bound_used);
  }
  return bound_used;
}

std::vector<Alternatives> Expectations::piece(int64_t index) const {
  const int64_t first = index * kPiece;
  const auto length = [&](size_t output) {
    return std::min(kPiece, types_[output].size() - first);
  };
  std::vector<Alternatives> pieces =
      whole_ ? std::vector<Alternatives>(names_.size()) : evaluate_piece(first, length(0));
  for (size_t output = 0; output < names_.size(); ++output) {
    if (length(output) <= 0) continue;
    if (whole_) {
      for (const Estimate& estimate : (*whole_)[output]) {
        pieces[output].push_back(flat_slice(estimate, first, length(output)));
      }
    }
    put_in_case(output, pieces[output], first, length(output));
  }
  return pieces;
}

}  // namespace kernelgate
