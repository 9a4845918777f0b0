#include "gate/condition.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

/// Holds every int64.
long double exact_number(const Json& json) {
  if (json.is_bool()) return json.boolean() ? 1 : 0;
  return json.is_integer() ? static_cast<long double>(json.integer()) : json.number();
}

bool relates(long double a, Relation relation, long double b) {
  const bool same = a == b || (std::isnan(a) && std::isnan(b));
  switch (relation) {
    case Relation::Equal:
      return same;
    case Relation::Unequal:
      return !same;
    case Relation::Less:
      return a < b;
    case Relation::AtMost:
      return a <= b;
    case Relation::Greater:
      return a > b;
    case Relation::AtLeast:
      break;
  }
  return a >= b;
}

Json axes_from_zero(const Json& axes, int rank) {
  std::vector<int64_t> numbers = axes.integers();
  for (int64_t& axis : numbers) axis += axis < 0 ? rank : 0;
  std::sort(numbers.begin(), numbers.end());
  return Json::array_of(numbers);
}

bool compares(const Clause& clause, const Json& actual, const Json& wanted,
              std::optional<int> rank) {
  const bool equal = clause.relation == Relation::Equal;
  if (wanted.is_null()) return actual.is_null() == equal;
  if (actual.is_null()) return false;
  if (wanted.is_array())
    return (actual == (rank ? axes_from_zero(wanted, *rank) : wanted)) == equal;
  if (actual.is_array()) {
    return std::any_of(actual.array().begin(), actual.array().end(),
                       [&](const Json& item) { return compares(clause, item, wanted, rank); });
  }
  if (wanted.is_string()) return (actual == wanted) == equal;
  if (!actual.is_number() && !actual.is_bool()) return false;
  long double number = exact_number(actual);
  const long double other = exact_number(wanted);
  if (rank && other < 0) number -= *rank;
  if (clause.modulus != 0) number = std::fmod(number, static_cast<long double>(clause.modulus));
  return relates(number, clause.relation, other);
}

std::string value_text(const Json& value) {
  if (value.is_string()) {
    const std::string& word = value.string();
    const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || c == '_'; };
    const bool plain = !word.empty() && is_letter(word[0]) &&
                       std::all_of(word.begin(), word.end(),
                                   [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); });
    return plain ? word : format_text("'{}'", word);
  }
  if (!value.is_array()) return value.dump();
  std::vector<std::string> items(value.array().size());
  std::transform(value.array().begin(), value.array().end(), items.begin(), value_text);
  return format_text("[{}]", join_text(items));
}

bool step_meets(const std::vector<Clause>& clauses, const AnalyzedCase& test_case, size_t step) {
  // The data come last, since they must be made.
  for (const bool of_data : {false, true}) {
    for (const Clause& clause : clauses) {
      if (is_about_data(clause.fact) != of_data) continue;
      const std::optional<FactValue> value = fact_value(test_case, step, clause.fact);
      if (!value || !clause.holds(*value)) return false;
    }
  }
  return true;
}

}  // namespace

std::string_view relation_sign(Relation relation) {
  constexpr std::array<std::string_view, 6> kSigns{"=", "!=", "<", "<=", ">", ">="};
  return kSigns[static_cast<size_t>(relation)];
}

bool Clause::holds(const FactValue& value) const {
  const Json* actual = &value.json;
  if (index) {
    const int64_t size = actual->is_array() ? std::ssize(actual->array()) : 0;
    if (*index < -size || *index >= size) return false;
    actual = &actual->array()[*index < 0 ? *index + size : *index];
  }
  return negated != std::any_of(values.begin(), values.end(), [&](const Json& wanted) {
           return compares(*this, *actual, wanted, value.axes_of_rank);
         });
}

std::string Clause::text() const {
  std::string text = (negated ? "not " : "") + fact;
  if (index) text += format_text("[{}]", *index);
  if (modulus != 0) text += format_text(" % {}", modulus);
  if (values.size() > 1) {
    const std::string list = value_text(values);
    return format_text("{} in ({})", text, list.substr(1, list.size() - 2));
  }
  if (relation == Relation::Equal && values.front() == Json(true)) return text;
  return format_text("{} {} {}", text, relation_sign(relation), value_text(values.front()));
}

bool Condition::holds(const AnalyzedCase& test_case) const {
  for (const std::vector<Clause>& clauses : alternatives) {
    for (size_t step = 0; step < test_case.graph.steps.size(); ++step) {
      if (step_meets(clauses, test_case, step)) return true;
    }
  }
  return false;
}

Condition all_of_clauses(std::vector<Clause> clauses) {
  std::vector<std::string> texts(clauses.size());
  std::transform(clauses.begin(), clauses.end(), texts.begin(),
                 [](const Clause& clause) { return clause.text(); });
  return {join_text(texts, " and "), {std::move(clauses)}};
}

}  // namespace kernelgate
