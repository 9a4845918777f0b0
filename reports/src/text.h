// Words and numbers as every form spells them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kernelgate {

/// `12,345`
std::string grouped(uint64_t number);
/// `1 case`, `1,200 cases`
std::string counted(uint64_t number, std::string_view one, std::string_view many);
/// `4.10 µs`
std::string format_duration(double nanoseconds);
/// `0.0012`, `1.8`, `12,000`, `3.4e+12`
std::string two_digits(double value);
/// `2.50×`
std::string format_ratio(double ratio);

/// At most about `bytes` of `text`, cut between characters and marked with an ellipsis.
std::string clipped(std::string_view text, size_t bytes);
/// Without their endings, and without empty lines at the end.
std::vector<std::string_view> split_lines(std::string_view text);
/// The characters of UTF-8 text.
size_t width_of(std::string_view text);

using Table = std::vector<std::vector<std::string>>;
/// Lines of padded cells: the first `left` columns to the left, the others to the right.
std::string aligned(const Table& table, size_t left);

}  // namespace kernelgate
