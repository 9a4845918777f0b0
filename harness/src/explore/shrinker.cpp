#include "explore/shrinker.h"

#include <algorithm>

#include "explore/draft.h"

namespace kernelgate {
namespace {

constexpr Seconds kTimeToShrink{30};

void drop_unused_inputs(Case& test_case) {
  std::optional<Gradient>& gradient = test_case.graph.gradient;
  const auto unused = [&](const std::string& name) {
    return std::none_of(test_case.graph.steps.begin(), test_case.graph.steps.end(),
                        [&](const Step& step) {
                          return std::count(step.inputs.begin(), step.inputs.end(), name) > 0;
                        });
  };
  if (gradient) std::erase_if(gradient->wrt, [&](const auto& wrt) { return unused(wrt.first); });
  if (gradient && gradient->wrt.empty()) gradient.reset();
  std::erase_if(test_case.inputs, [&](const Input& input) {
    return unused(input.name) && !(gradient && input.name == gradient->upstream);
  });
}

/// Gives the upstream gradient the type that the result now has.
bool refit_upstream(Case& test_case) {
  if (!test_case.graph.gradient) return true;
  const Gradient& gradient = *test_case.graph.gradient;
  const std::optional<NamedTensors> values = forward_values(test_case);
  if (!values || !values->contains(gradient.of)) return false;
  const TensorType& type = values->at(gradient.of).type();
  const Tensor& old = values->at(gradient.upstream);
  if (old.type() == type || !is_float(type.dtype)) return old.type() == type;
  Tensor upstream(type);
  for (int64_t i = 0; i < upstream.size(); ++i) {
    upstream.set_part(i, old.size() == 0 ? 1 : old.part(i % old.size()));
  }
  for (Input& input : test_case.inputs) {
    if (input.name == gradient.upstream) input.tensor = TensorSource::of(upstream);
  }
  return true;
}

bool refused_alike(const Case& a, const Case& b) {
  const auto first = analyze(a).refusal;
  const auto second = analyze(b).refusal;
  return first && second && first->second.kind == second->second.kind &&
         first->second.argument == second->second.argument;
}

}  // namespace

Shrinker::Shrinker(Case test_case, JudgeOptions options, std::function<bool(const Case&)> fails)
    : current_(std::move(test_case)),
      options_(std::move(options)),
      fails_(std::move(fails)),
      deadline_(deadline_after(kTimeToShrink)) {}

bool Shrinker::exhausted() const { return Clock::now() > deadline_; }

std::optional<Case> Shrinker::completed(Case candidate) const {
  drop_unused_inputs(candidate);
  candidate.expect.clear();
  if (!candidate.expects_values()) {
    return refused_alike(candidate, current_) ? std::optional(candidate) : std::nullopt;
  }
  return refit_upstream(candidate) ? frozen(std::move(candidate), options_) : std::nullopt;
}

bool Shrinker::attempt(const std::function<void(Case&)>& change) {
  if (exhausted()) return false;
  Case changed = current_;
  change(changed);
  std::optional<Case> candidate = completed(std::move(changed));
  if (!candidate || !fails_(*candidate)) return false;
  current_ = std::move(*candidate);
  ++successes_;
  return true;
}

Case Shrinker::run() {
  constexpr int kMostRounds = 12;
  attempt([](Case& /*unchanged*/) {});  // Freezes it.
  for (int round = 0; round < kMostRounds; ++round) {
    const int64_t before = successes_;
    for (const auto simplify :
         {simplify_graph, simplify_shapes, simplify_attributes, simplify_values, simplify_dtypes}) {
      simplify(*this);
    }
    if (successes_ == before) break;
  }
  return current_;
}

}  // namespace kernelgate
