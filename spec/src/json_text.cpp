// Json to and from text: the one place that includes nlohmann/json.

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "json_syntax.h"
#include "kernelgate/spec/error.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/json.h"

namespace kernelgate {
namespace {

/// Takes the parser's events.
class Builder {
 public:
  explicit Builder(std::string_view text) : text_(text) {}

  Json take() { return std::move(values_.back()); }

  bool null() { return add({}); }
  bool boolean(bool value) { return add(value); }
  // Only a literal with a minus sign is reported as signed, so this 0 was written -0.
  bool number_integer(int64_t value) { return add(value == 0 ? Json(-0.0) : Json(value)); }
  bool number_unsigned(uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& literal) {
    // A double would lose the last digits of 9007199254740993.0.
    if (std::abs(value) < 0x1p53) return add(value);
    const auto exactly_as = [&](auto whole) {
      const auto [end, status] =
          std::from_chars(literal.data(), literal.data() + literal.size(), whole);
      const bool only_zeros = literal.find_first_not_of(".0", end - literal.data()) == literal.npos;
      return status == std::errc() && only_zeros ? Json(whole) : Json(value);
    };
    return add(value < 0 ? exactly_as(int64_t{}) : exactly_as(uint64_t{}));
  }
  bool string(const std::string& value) { return add(value); }
  static bool binary(const nlohmann::json::binary_t& /*value*/) { return false; }
  bool key(const std::string& name) {
    keys_.push_back(name);
    return true;
  }
  bool start_object(size_t /*size*/) { return open(true); }
  bool start_array(size_t /*size*/) { return open(false); }

  bool end_array() {
    const auto first = values_.begin() + open_.back().first_value;
    return close(Json::Array(std::move_iterator(first), std::move_iterator(values_.end())));
  }

  bool end_object() {
    refuse_duplicates();
    const Container& container = open_.back();
    Json::Object members;
    members.reserve(keys_.size() - container.first_key);
    for (size_t i = container.first_key, v = container.first_value; i < keys_.size(); ++i, ++v) {
      members.emplace_back(std::move(keys_[i]), std::move(values_[v]));
    }
    return close(std::move(members));
  }

  bool parse_error(size_t position, const std::string& token, const std::exception& error) {
    throw InputError(explain_syntax_error(text_, position, token, error.what()));
  }

 private:
  struct Container {
    bool is_object;
    size_t first_value;
    size_t first_key;
  };

  bool add(Json value) {
    values_.push_back(std::move(value));
    return true;
  }

  bool open(bool is_object) {
    if (open_.size() == kMaxJsonDepth) {
      throw InputError(format_text("nesting is deeper than the limit of {}", kMaxJsonDepth));
    }
    open_.push_back({is_object, values_.size(), keys_.size()});
    return true;
  }

  bool close(Json container) {
    values_.resize(open_.back().first_value);
    keys_.resize(open_.back().first_key);
    open_.pop_back();
    return add(std::move(container));
  }

  void refuse_duplicates() {
    sorted_.assign(keys_.begin() + open_.back().first_key, keys_.end());
    std::sort(sorted_.begin(), sorted_.end());
    const auto twice = std::adjacent_find(sorted_.begin(), sorted_.end());
    if (twice == sorted_.end()) return;
    std::string place;
    for (size_t depth = 1; depth < open_.size(); ++depth) {
      const Container& outer = open_[depth - 1];
      place += outer.is_object ? (depth > 1 ? "." : "") + keys_[open_[depth].first_key - 1]
                               : format_text("[{}]", open_[depth].first_value - outer.first_value);
    }
    throw InputError(format_text("{}{}duplicate key {}", place, place.empty() ? "" : ": ",
                                 Json(*twice).brief()));
  }

  std::string_view text_;
  std::vector<Container> open_;
  std::vector<Json> values_;  ///< The finished items of every open container.
  std::vector<std::string> keys_;
  std::vector<std::string_view> sorted_;
};

void write_string(std::string& out, const std::string& text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::all_of(text.begin(), text.end(), is_plain)) {
    out.append(1, '"').append(text).append(1, '"');
  } else {
    out += nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
}

template <typename Number>
void write_digits(std::string& out, Number value) {
  std::array<char, 32> text{};
  out.append(text.begin(), std::to_chars(text.begin(), text.end(), value).ptr);
}

void write_real(std::string& out, double value) {
  if (std::isnan(value)) {
    out += R"("NaN")";
  } else if (std::isinf(value)) {
    out += value < 0 ? R"("-Infinity")" : R"("Infinity")";
  } else if (value == 0 && std::signbit(value)) {
    out += R"("-0")";
  } else {
    write_digits(out, value);
  }
}

}  // namespace

Json parse_json(std::string_view text) {
  Builder builder(text);
  nlohmann::json::sax_parse(text.begin(), text.end(), &builder);
  // The parser takes a NUL byte for the end, which would drop the rest unseen.
  if (const size_t nul = text.find('\0'); nul != text.npos) {
    throw InputError(explain_syntax_error(text, nul + 1, "", ""));
  }
  return builder.take();
}

void Json::write(std::string& out, int levels, int depth, bool spaced) const {
  const auto is_nested = [](const Json& item) { return item.is_array() || item.is_object(); };
  if (depth < levels && is_array() && std::ranges::none_of(array(), is_nested)) levels = 0;
  const auto write_items = [&](const auto& items, std::string_view brackets,
                               const auto& write_item) {
    const auto start_line = [&](int indent) {
      if (depth < levels && !items.empty()) out.append(1, '\n').append(2 * indent, ' ');
    };
    out += brackets[0];
    for (const auto& item : items) {
      if (&item != items.data()) out += spaced && depth >= levels ? ", " : ",";
      start_line(depth + 1);
      write_item(item);
    }
    start_line(depth);
    out += brackets[1];
  };

  if (is_object()) {
    write_items(object(), "{}", [&](const Member& member) {
      write_string(out, member.first);
      out += spaced ? ": " : ":";
      member.second.write(out, levels, depth + 1, spaced);
    });
  } else if (is_array()) {
    write_items(array(), "[]",
                [&](const Json& item) { item.write(out, levels, depth + 1, spaced); });
  } else if (is_string()) {
    write_string(out, string());
  } else if (holds<int64_t>()) {
    write_digits(out, integer());
  } else if (holds<uint64_t>()) {
    write_digits(out, std::get<uint64_t>(value_));
  } else if (holds<double>()) {
    write_real(out, number());
  } else {
    out += is_null() ? "null" : boolean() ? "true" : "false";
  }
}

void Json::dump_to(std::string& out) const { write(out, 0, 0, false); }

std::string Json::dump() const {
  std::string out;
  dump_to(out);
  return out;
}

std::string Json::pretty(int levels) const {
  std::string out;
  write(out, levels, 0, true);
  return out;
}

std::string Json::brief() const {
  constexpr size_t kLongest = 120;
  std::string text = pretty(0);
  if (text.size() <= kLongest) return text;
  size_t cut = kLongest;
  while ((text[cut] & 0xc0) == 0x80) --cut;  // Not inside a character.
  return text.substr(0, cut) + "…";
}

}  // namespace kernelgate
