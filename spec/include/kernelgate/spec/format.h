// Text formatting, with std::format's syntax and compile-time checks.
#pragma once

#include <format>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

namespace kernelgate {

std::string vformat_text(std::string_view format, std::format_args arguments);

/// std::format, compiled once: each unit that calls std::format takes about 4 s longer to build.
template <typename... Arguments>
std::string format_text(std::format_string<Arguments...> format, Arguments&&... arguments) {
  return vformat_text(format.get(), std::make_format_args(arguments...));
}

/// The shortest digits that round-trip, with an exponent only below 1e-4 and from 1e16. A bare `{}`
/// would print 100000 as 1e+05.
std::string format_number(double value);

template <std::ranges::input_range Items = std::initializer_list<std::string_view>>
std::string join_text(const Items& items, std::string_view separator = ", ") {
  std::string text;
  std::string_view prefix;
  for (const auto& item : items)
    text += format_text("{}{}", std::exchange(prefix, separator), item);
  return text;
}

}  // namespace kernelgate
