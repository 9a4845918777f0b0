#include "text.h"

#include <algorithm>
#include <cmath>

#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

std::string three_digits(double value) {
  return format_text("{:.{}f}", value, value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2);
}

}  // namespace

std::string grouped(uint64_t number) {
  if (number < 1000) return std::to_string(number);
  return format_text("{},{:03}", grouped(number / 1000), number % 1000);
}

std::string counted(uint64_t number, std::string_view one, std::string_view many) {
  return format_text("{} {}", grouped(number), number == 1 ? one : many);
}

std::string format_duration(double nanoseconds) {
  if (nanoseconds < 999.5) return format_text("{:.0f} ns", nanoseconds);
  if (nanoseconds < 999.5e3) return three_digits(nanoseconds / 1e3) + " µs";
  if (nanoseconds < 999.5e6) return three_digits(nanoseconds / 1e6) + " ms";
  return three_digits(nanoseconds / 1e9) + " s";
}

std::string two_digits(double value) {
  if (value < 99.5 || !(value < 1e6)) return format_text("{:.2g}", value);
  const double unit = std::pow(10, std::floor(std::log10(value)) - 1);
  return grouped(static_cast<uint64_t>(std::round(value / unit) * unit));
}

std::string format_ratio(double ratio) {
  return (ratio < 0.1 ? format_text("{:.2g}", ratio) : three_digits(ratio)) + "×";
}

std::string clipped(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  while (bytes > 0 && continues_character(text[bytes])) --bytes;
  return std::string(text.substr(0, bytes)) + "…";
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const size_t end = std::min(text.find('\n'), text.size());
    std::string_view line = text.substr(0, end);
    if (line.ends_with('\r')) line.remove_suffix(1);
    lines.push_back(line);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

size_t width_of(std::string_view text) {
  return text.size() - std::count_if(text.begin(), text.end(), continues_character);
}

std::string aligned(const Table& table, size_t left) {
  std::vector<size_t> widths;
  for (const auto& row : table) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string text;
  for (const auto& row : table) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - width_of(row[i]), ' ');
      line += i < left ? row[i] + padding : padding + row[i];
      line += "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += line + '\n';
  }
  return text;
}

}  // namespace kernelgate
