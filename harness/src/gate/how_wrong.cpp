#include "gate/how_wrong.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <vector>

#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

constexpr int64_t kMoreElements = 3;
constexpr int kFarMore = 16;
/// A fault in the tail of a loop spoils up to a vector, or an element for each thread.
constexpr int64_t kWidestTail = 64;

/// At most 1, which is what a NaN, a zero and a huge number all come to.
double relative_error(const Mismatch& mismatch) {
  const double error = mismatch.error / std::abs(std::strtod(mismatch.expected.c_str(), nullptr));
  return error < 1 ? error : 1;
}

int64_t size_of_wrong_outputs(const Result& result) {
  int64_t size = 0;
  for (const OutputMismatches& output : result.mismatches) size += output.type.size();
  return size;
}

bool exceeds(const HowWrong& more, const HowWrong& less, int64_t size) {
  const bool most_are_wrong = more.elements > size / 2;
  if (most_are_wrong ? more.elements / kMoreElements >= less.elements
                     : (more.elements - kWidestTail) / kFarMore >= less.elements) {
    return true;
  }
  // Once the slighter errors are mended, the others become the middle ones.
  const bool as_many = more.elements > less.elements / 2;
  return as_many && less.error && more.error.value_or(1) > kFarMore * *less.error;
}

}  // namespace

HowWrong how_wrong(const Result& result) {
  HowWrong wrong;
  double error = 0;
  for (const OutputMismatches& output : result.mismatches) {
    wrong.elements += output.count;
    std::vector<double> errors(output.worst.size());
    std::transform(output.worst.begin(), output.worst.end(), errors.begin(), relative_error);
    std::sort(errors.begin(), errors.end());
    error = std::max(error, errors.empty() ? 1 : errors[errors.size() / 2]);
  }
  if (error > 0 && kFarMore * error < 1) wrong.error = error;
  return wrong;
}

bool is_much_worse(const Result& result, const HowWrong& recorded) {
  return !result.mismatches.empty() &&
         exceeds(how_wrong(result), recorded, size_of_wrong_outputs(result));
}

std::optional<HowWrong> record_for(const Result& result, std::span<const int64_t> recounts,
                                   const HowWrong* recorded, bool one_output) {
  if (result.mismatches.empty()) return std::nullopt;
  HowWrong now = how_wrong(result);
  // A count that varies is garbage that happens to be right here and there, so it gets more room.
  for (const int64_t count : recounts) {
    if (count == 0) return std::nullopt;
    if (count != now.elements) now = {.elements = std::max({now.elements, count, kWidestTail})};
  }
  const int64_t size = size_of_wrong_outputs(result);
  if (recorded != nullptr && !exceeds(now, *recorded, size) && !exceeds(*recorded, now, size)) {
    return *recorded;
  }
  if (one_output && !exceeds({.elements = size}, now, size)) return std::nullopt;
  return now;
}

std::string in_words(const HowWrong& wrong) {
  return format_text(
      "{} element{} {}", wrong.elements, wrong.elements == 1 ? "" : "s",
      wrong.error ? format_text("off by {:.2g} of the value", *wrong.error) : "plainly wrong");
}

}  // namespace kernelgate
