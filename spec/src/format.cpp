#include "kernelgate/spec/format.h"

#include <array>
#include <charconv>
#include <cmath>

namespace kernelgate {

std::string vformat_text(std::string_view format, std::format_args arguments) {
  return std::vformat(format, arguments);
}

std::string format_number(double value) {
  const bool is_fixed = value == 0 || (std::abs(value) >= 1e-4 && std::abs(value) < 1e16);
  const auto notation = is_fixed ? std::chars_format::fixed : std::chars_format::scientific;
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), value, notation).ptr};
}

}  // namespace kernelgate
