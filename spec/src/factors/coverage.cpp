#include "kernelgate/spec/coverage.h"

#include <algorithm>
#include <queue>
#include <sstream>
#include <stdexcept>

#include "factors/traits.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/random.h"

namespace kernelgate {
namespace {

bool is_apart(Weight weight) { return weight == Weight::Apart || weight == Weight::Long; }

/// Every library has float32 and the forward pass, so a free choice goes to those. And to the
/// smaller tensors.
double worth_of(const Plan& plan, DType dtype) {
  auto elements = static_cast<double>(plan.result.size());
  for (const TensorType& input : plan.inputs) elements += static_cast<double>(input.size());
  const double cost = elements * (plan.traits.gradient ? 3 : 1) * (dtype == DType::Float64 ? 4 : 1);
  // One element hides most mistakes of position.
  const double telling = plan.result.size() == 1 ? 0.95 : 1;
  return telling * (plan.traits.gradient ? 0.85 : 1) * (dtype == DType::Float32 ? 1.1 : 1) *
         (plan.traits.constant ? 0.95 : 1) / (1 + std::max(cost, 5e3) / 3e5);
}

/// Few libraries have the newer dtypes, so a case in one stands for no combination.
DTypeSet covered_dtypes(const Op& op) {
  const DTypeSet usual = op.dtypes & kUsualDTypes;
  return usual.empty() ? op.dtypes : usual;
}

std::vector<std::string> split_at(std::string_view text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream{std::string(text)};
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

}  // namespace

template <typename Visitor>
void Coverage::for_each_place(const Row& row, const Visitor& visit) const {
  for (const Group& group : groups_) {
    if (row.apart && group.kind != Kind::Further) continue;
    size_t index = 0;
    bool fits = true;
    bool has_apart = false;
    for (const auto& [factor, mask] : group.terms) {
      const int level = row.levels[factor];
      fits = level >= 0 && (mask >> level & 1) != 0;
      if (!fits) break;
      const std::vector<Level>& levels = factors_[factor].levels;
      index = index * levels.size() + level;
      has_apart |= row.apart && is_apart(levels[level].weight);
    }
    if (fits && has_apart == row.apart) visit(group.first + index);
  }
}

Coverage::Coverage(const Op& op) : op_(op) {
  draw_candidates();
  add_pairs_and_triples();
  add_groups_apart();
  for (const std::string& text : factors_of(op).crossed) add_group(text);
  for (const Candidate& candidate : candidates_)
    for_each_place(candidate.row, [&](size_t place) { states_[place] = State::Missing; });
}

void Coverage::draw_candidates() {
  const Factors& factors = factors_of(op_);
  std::vector<DType> dtypes;
  for (const DType dtype : covered_dtypes(op_).list()) {
    const int share = dtype == DType::Float32 ? 5 : factors.common_dtypes.contains(dtype) ? 2 : 1;
    dtypes.insert(dtypes.end(), share, dtype);
  }
  uint64_t stream = 0;
  for (const char c : op_.name) stream = random_bits(stream, c);
  const int64_t count = factors.strength > 2 ? 10000 + 5000 * std::ssize(factors.crossed)
                        : op_.elementwise    ? 2500
                                             : 6000;
  for (int64_t i = 0; i < count; ++i) {
    const DType dtype = dtypes[i % dtypes.size()];
    const uint64_t seed = random_bits(stream, i);
    if (const std::optional<Plan> plan = draw_plan(op_, dtype, seed)) {
      candidates_.push_back(
          {row_of(plan->call(), plan->traits, true), dtype, seed, worth_of(*plan, dtype)});
    }
  }
}

Coverage::Row Coverage::row_of(const Call& call, const Traits& traits, bool learn) {
  Row row;
  for_each_level(call, traits, [&](std::string_view name, const Level& level, bool paired) {
    if (row.levels.size() == factors_.size()) {
      factors_.push_back({std::string(name)});
      paired_.push_back(paired);
    }
    FactorTally& factor = factors_[row.levels.size()];
    const auto known = std::find_if(factor.levels.begin(), factor.levels.end(),
                                    [&](const Level& each) { return each.name == level.name; });
    const bool is_new = known == factor.levels.end();
    const bool applies = !level.name.empty();
    row.levels.push_back(
        static_cast<int16_t>(applies && (learn || !is_new) ? known - factor.levels.begin() : -1));
    row.apart |= applies && is_apart(level.weight);
    if (!applies || !learn || !is_new) return;
    if (factor.levels.size() == 64)
      throw std::logic_error(format_text("{}: {} has over 64 levels", op_.name, name));
    factor.levels.push_back(level);
    factor.cases.push_back(0);
  });
  return row;
}

std::optional<Coverage::Row> Coverage::row_of(const Case& test_case) {
  if (&op_of(test_case.graph.steps.back()) != &op_) return std::nullopt;
  const CaseAnalysis analysis = analyze(test_case);
  const std::optional<Traits> traits = read_traits(test_case, analysis);
  if (!traits || !(analysis.steps.back().newer_dtypes() - covered_dtypes(op_)).empty())
    return std::nullopt;
  return row_of({op_, analysis.steps.back().inputs, analysis.steps.back().attrs}, *traits, false);
}

Coverage::Term Coverage::term(size_t factor, std::initializer_list<Weight> weights) const {
  uint64_t mask = 0;
  const std::vector<Level>& levels = factors_[factor].levels;
  for (size_t level = 0; level < levels.size(); ++level) {
    if (std::count(weights.begin(), weights.end(), levels[level].weight) > 0)
      mask |= uint64_t{1} << level;
  }
  return {factor, mask};
}

void Coverage::add_group(Kind kind, std::vector<Term> terms) {
  size_t count = 1;
  for (const Term& each : terms)
    count *= each.levels == 0 ? 0 : factors_[each.factor].levels.size();
  if (count == 0) return;
  groups_.push_back({kind, std::move(terms), states_.size(), count});
  states_.resize(states_.size() + count);
}

void Coverage::add_group(std::string_view text, std::vector<Term> terms) {
  for (const std::string& word : split_at(text, ' ')) {
    const std::vector<std::string> sides = split_at(word, '=');
    const auto found = std::find_if(factors_.begin(), factors_.end(),
                                    [&](const FactorTally& each) { return each.name == sides[0]; });
    if (found == factors_.end())
      throw std::logic_error(format_text("{} has no factor {}", op_.name, sides[0]));
    const size_t factor = found - factors_.begin();
    Term wanted = term(factor, {Weight::Common});
    if (wanted.levels == 0) wanted = term(factor, {Weight::Rare});
    if (wanted.levels == 0) wanted = term(factor, {Weight::Apart});
    // The patterns of values are few, and the reason to name that factor.
    if (sides[0] == "values") wanted = term(factor, {Weight::Common, Weight::Rare});
    if (sides.size() > 1) {
      const std::vector<std::string> names = split_at(sides[1], '|');
      uint64_t named = 0;
      for (size_t level = 0; level < found->levels.size(); ++level) {
        if (std::count(names.begin(), names.end(), found->levels[level].name) > 0)
          named |= uint64_t{1} << level;
      }
      if (named == 0 && sides[0] == "dtype") continue;  // The op has none of those: any will do.
      wanted.levels = named;
    }
    terms.push_back(wanted);
  }
  add_group(Kind::Further, std::move(terms));
}

void Coverage::add_pairs_and_triples() {
  std::vector<size_t> paired;
  for (size_t factor = 0; factor < factors_.size(); ++factor) {
    if (paired_[factor]) paired.push_back(factor);
  }
  const auto any = [&](size_t i) { return term(paired[i], {Weight::Common, Weight::Rare}); };
  const auto common = [&](size_t i) { return term(paired[i], {Weight::Common}); };
  for (size_t i = 0; i < paired.size(); ++i) {
    for (size_t j = i + 1; j < paired.size(); ++j) {
      add_group(Kind::Pair, {any(i), any(j)});
      for (size_t k = j + 1; k < paired.size() && factors_of(op_).strength > 2; ++k)
        add_group(Kind::Triple, {common(i), common(j), common(k)});
    }
  }
}

void Coverage::add_groups_apart() {
  const bool is_thorough = factors_of(op_).strength > 2;
  for (size_t factor = 0; factor < factors_.size(); ++factor) {
    const Term apart = term(factor, {Weight::Apart, Weight::Long});
    add_group("direction=forward dtype=float32", {apart});
    add_group("direction=gradient", {is_thorough ? apart : term(factor, {Weight::Long})});
    if (is_thorough && factor == 0) add_group("direction=forward dtype", {term(0, {Weight::Long})});
  }
  if (!is_thorough) return;
  add_group("direction=forward special placement");
  add_group("direction=forward special dtype");
  add_group("direction=forward special " + factors_[0].name);
}

void Coverage::count(const Row& row) {
  ++case_count_;
  for (size_t factor = 0; factor < factors_.size(); ++factor) {
    if (row.levels[factor] >= 0) ++factors_[factor].cases[row.levels[factor]];
  }
  for_each_place(row, [&](size_t place) {
    if (states_[place] == State::Missing) states_[place] = State::Covered;
  });
}

void Coverage::add(const Case& test_case) {
  if (const std::optional<Row> row = row_of(test_case)) count(*row);
}

int Coverage::complete(const std::function<bool(const Case&)>& keep) {
  constexpr uint8_t kMostRefusals = 4;
  std::vector<uint8_t> refusals(states_.size());
  const auto gain = [&](const Row& row) {
    int places = 0;
    for_each_place(row, [&](size_t place) {
      places += states_[place] == State::Missing && refusals[place] < kMostRefusals ? 1 : 0;
    });
    return places;
  };
  // A gain only falls, so the best is found without working out the others again.
  std::priority_queue<std::pair<double, size_t>> queue;
  for (size_t i = 0; i < candidates_.size(); ++i)
    queue.emplace(gain(candidates_[i].row) * candidates_[i].worth, i);
  int kept = 0;
  while (!queue.empty() && queue.top().first > 0) {
    const auto [old_score, index] = queue.top();
    queue.pop();
    const Candidate& candidate = candidates_[index];
    if (const double score = gain(candidate.row) * candidate.worth; score < old_score) {
      queue.emplace(score, index);
      continue;
    }
    const Case test_case = planned_case(*draw_plan(op_, candidate.dtype, candidate.seed));
    const std::optional<Row> row = row_of(test_case);
    if (row && gain(*row) > 0 && keep(test_case)) {
      count(*row);
      ++kept;
    } else {
      for_each_place(candidate.row, [&](size_t place) {
        if (refusals[place] < kMostRefusals) ++refusals[place];
      });
    }
  }
  return kept;
}

Coverage::Tally Coverage::tally(Kind kind) const {
  Tally tally;
  for (const Group& group : groups_) {
    for (size_t index = 0; group.kind == kind && index < group.count; ++index) {
      tally.wanted += states_[group.first + index] != State::Unwanted ? 1 : 0;
      tally.covered += states_[group.first + index] == State::Covered ? 1 : 0;
    }
  }
  return tally;
}

std::vector<std::string> Coverage::missing() const {
  std::vector<std::string> texts;
  for (const Group& group : groups_) {
    for (size_t index = 0; index < group.count; ++index) {
      if (states_[group.first + index] != State::Missing) continue;
      std::string text;
      size_t rest = index;
      for (auto each = group.terms.rbegin(); each != group.terms.rend(); ++each) {
        const FactorTally& factor = factors_[each->factor];
        text =
            format_text("{}={}{}{}", factor.name, factor.levels[rest % factor.levels.size()].name,
                        text.empty() ? "" : " ", text);
        rest /= factor.levels.size();
      }
      texts.push_back(std::move(text));
    }
  }
  return texts;
}

}  // namespace kernelgate
