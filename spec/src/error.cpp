#include "kernelgate/spec/error.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>
#include <optional>
#include <vector>

#include "kernelgate/spec/json.h"

namespace kernelgate {
namespace {

constexpr std::array<std::string_view, 5> kKindNames{
    "not_a_tensor", "invalid_dtype", "invalid_shape", "invalid_attribute", "unspecified"};

/// Levenshtein's, blind to case.
size_t edit_distance(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return std::tolower(static_cast<unsigned char>(c)); };
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replace = diagonal + (lower(letter) == lower(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replace, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view error_kind_name(ErrorKind kind) { return kKindNames[static_cast<size_t>(kind)]; }

std::string unknown_name(std::string_view what, std::string_view name,
                         std::span<const std::string_view> known) {
  constexpr size_t kLongestCompared = 100;
  constexpr size_t kMostListed = 16;
  std::string message = "unknown " + std::string(what) + " " + Json(name).brief();
  std::optional<std::string_view> nearest;
  size_t least = std::min<size_t>(name.size() / 2 + 1, 4 + name.size() / 8);
  for (const std::string_view candidate : known) {
    const size_t distance =
        edit_distance(name.substr(0, kLongestCompared), candidate.substr(0, kLongestCompared));
    if (distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  if (nearest) return message + "; did you mean " + Json(*nearest).brief() + "?";
  if (known.size() > kMostListed) return message;
  for (size_t i = 0; i < known.size(); ++i) {
    message += i == 0 ? "; the choices are " : ", ";
    message += known[i];
  }
  return message;
}

}  // namespace kernelgate
