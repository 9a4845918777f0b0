#include <algorithm>
#include <cctype>
#include <charconv>
#include <set>

#include "gate/condition.h"
#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
         std::string_view("_.+-").find(c) != std::string_view::npos;
}

template <typename Number>
std::optional<Number> whole_text_as(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

class ConditionParser {
 public:
  explicit ConditionParser(std::string_view text) : rest_(text) {}

  std::vector<std::vector<Clause>> alternatives() {
    std::vector<std::vector<Clause>> all;
    do {
      std::vector<Clause>& clauses = all.emplace_back();
      do {
        clauses.push_back(clause());
      } while (take("and"));
    } while (take("or"));
    if (!peek().empty()) expected(R"("and", "or" or the end)");
    return all;
  }

 private:
  /// The next token: a word, a number, or a sign.
  std::string_view peek() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    for (const std::string_view sign : {"==", "!=", "<=", ">="}) {
      if (rest_.starts_with(sign)) return sign;
    }
    const auto length =
        std::find_if_not(rest_.begin(), rest_.end(), is_word_character) - rest_.begin();
    return rest_.substr(0, std::max<size_t>(length, 1));
  }

  bool take(std::string_view token) {
    if (peek() != token) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  [[noreturn]] void expected(std::string_view what) const {
    throw InputError(
        format_text("expected {} at {}", what, rest_.empty() ? "the end" : Json(rest_).brief()));
  }

  void require(std::string_view token) {
    if (!take(token)) expected(Json(token).dump());
  }

  std::string_view word(std::string_view what) {
    const std::string_view token = peek();
    if (token.empty() || !is_word_character(token[0]) || token == "and" || token == "or") {
      expected(what);
    }
    take(token);
    return token;
  }

  int64_t whole_number() {
    const std::optional<int64_t> number = whole_text_as<int64_t>(peek());
    if (!number) expected("a whole number");
    take(peek());
    return *number;
  }

  /// The items up to `close`, where the opening bracket has been taken.
  Json::Array items(std::string_view close, int depth) {
    Json::Array all;
    while (!take(close)) {
      if (!all.empty() && !take(",")) expected(format_text(R"("," or "{}")", close));
      all.push_back(value(depth));
    }
    return all;
  }

  Json value(int depth = 0) {
    constexpr int kDeepestList = 2;
    if (depth < kDeepestList && take("[")) return items("]", depth + 1);
    for (const std::string_view quote : {"'", "\""}) {
      if (peek().starts_with(quote)) {
        rest_.remove_prefix(1);
        const std::string_view quoted = rest_.substr(0, rest_.find(quote));
        rest_.remove_prefix(quoted.size());
        if (rest_.empty()) expected("a closing quote");
        rest_.remove_prefix(1);
        return quoted;
      }
    }
    const std::string_view token = word("a value");
    if (token == "true" || token == "false") return token == "true";
    if (token == "null") return {};
    if (const auto integer = whole_text_as<int64_t>(token)) return *integer;
    if (const auto number = whole_text_as<double>(token)) return *number;
    return token;
  }

  std::optional<Relation> relation() {
    if (take("==")) return Relation::Equal;
    for (const Relation each : {Relation::Equal, Relation::Unequal, Relation::Less,
                                Relation::AtMost, Relation::Greater, Relation::AtLeast}) {
      if (take(relation_sign(each))) return each;
    }
    return std::nullopt;
  }

  Clause clause() {
    Clause clause{.negated = take("not")};
    if (peek() == "(") expected(R"(no brackets, since "and" binds closer than "or",)");
    clause.fact = word(R"(a name such as "op" or "rank")");
    if (take("[")) {
      clause.index = whole_number();
      require("]");
    }
    if (take("%")) {
      clause.modulus = whole_number();
      if (clause.modulus < 1) throw InputError("the number after % must be at least 1");
    }
    const bool not_in = take("not");
    if (not_in || peek() == "in") {
      require("in");
      clause.negated ^= not_in;
      const bool square = take("[");
      if (!square) require("(");
      clause.values = items(square ? "]" : ")", 0);
      if (clause.values.empty()) throw InputError(R"("in" needs at least one value)");
    } else if (const std::optional<Relation> found = relation()) {
      clause.relation = *found;
      clause.values = {value()};
    } else if (peek().empty() || peek() == "and" || peek() == "or") {
      clause.values = {true};
    } else {
      expected("one of =, !=, <, <=, >, >= and in");
    }
    return clause;
  }

  std::string_view rest_;
};

bool is_list_of_integers(const Json& value, bool nested) {
  return value.is_array() &&
         std::all_of(value.array().begin(), value.array().end(), [&](const Json& item) {
           return item.is_integer() || (nested && is_list_of_integers(item, false));
         });
}

/// The ops whose steps the clauses can be about.
std::vector<const Op*> ops_meant(const std::vector<Clause>& clauses, const KnownOps& known) {
  std::vector<const Op*> ops;
  for (const Clause& clause : clauses) {
    for (const Json& value : clause.values) {
      if (clause.fact != "op" || !value.is_string()) continue;
      const Op& op = known.get(value.string());
      if (clause.relation == Relation::Equal && !clause.negated) ops.push_back(&op);
    }
  }
  if (ops.empty()) ops.assign(known.all().begin(), known.all().end());
  return ops;
}

/// Each clause must make sense for one of the ops, at least.
void check_clauses(const std::vector<Clause>& clauses, const KnownOps& known) {
  std::vector<Fact> facts;
  const std::vector<const Op*> ops = ops_meant(clauses, known);
  for (const Op* op : ops) {
    for (Fact& fact : facts_of(*op)) facts.push_back(std::move(fact));
  }
  for (const Clause& clause : clauses) {
    std::optional<std::string> fault;
    const bool fits = std::any_of(facts.begin(), facts.end(), [&](const Fact& fact) {
      if (fact.name != clause.fact) return false;
      fault = misuse_of(clause, fact);
      return !fault;
    });
    if (fits) continue;
    if (fault) throw InputError(*fault);
    std::set<std::string_view> names;
    for (const Fact& fact : facts) names.insert(fact.name);
    const std::string what = ops.size() == 1 ? format_text("fact of {}", ops[0]->name) : "fact";
    throw InputError(unknown_name(what, clause.fact, std::vector(names.begin(), names.end())));
  }
}

}  // namespace

std::optional<std::string> misuse_of(const Clause& clause, const Fact& fact) {
  const auto complaint = [&](std::string_view what) {
    return format_text(R"(in "{}": {} {})", clause.text(), fact.name, what);
  };
  const bool ordered = clause.relation != Relation::Equal && clause.relation != Relation::Unequal;
  const bool numeric = ordered || clause.modulus != 0;
  if (clause.index && fact.kind != FactKind::List) return complaint("is no list");
  for (const Json& value : clause.values) {
    switch (fact.kind) {
      case FactKind::Flag:
        if (numeric || !value.is_bool()) return complaint("is true or false");
        break;
      case FactKind::Word:
        if (numeric || !value.is_string()) return complaint("is a word, for =, != or in");
        if (!fact.words.empty() &&
            std::count(fact.words.begin(), fact.words.end(), value.string()) == 0) {
          return unknown_name(fact.name, value.string(), fact.words);
        }
        break;
      case FactKind::Number:
        if (value.is_number() || (value.is_null() && !numeric)) break;
        return complaint("must be compared with a number");
      case FactKind::List:
        if (value.is_number() || (!numeric && is_list_of_integers(value, fact.name != "axes")))
          break;
        return complaint("must be compared with a number, or by = or != with a list of integers");
    }
  }
  return std::nullopt;
}

Condition parse_condition(std::string_view text, const KnownOps& ops) {
  constexpr size_t kLongestCondition = 4000;
  if (text.size() > kLongestCondition) {
    throw InputError(format_text("a condition has at most {} characters", kLongestCondition));
  }
  Condition condition{std::string(text), ConditionParser(text).alternatives()};
  for (const std::vector<Clause>& clauses : condition.alternatives) check_clauses(clauses, ops);
  return condition;
}

}  // namespace kernelgate
