#include "judge/tally.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "judge/accuracy.h"
#include "judge/screen.h"

namespace kernelgate {
namespace {

using reference::Estimate;

constexpr size_t kWorstKept = 8;
constexpr long double kInfinity = std::numeric_limits<long double>::infinity();

int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

int64_t row_length(const Shape& shape) { return shape.empty() ? 1 : shape.back(); }

MismatchMap empty_map(const Shape& shape) {
  constexpr int64_t kMostRows = 24;
  constexpr int64_t kMostColumns = 48;
  const int64_t height = element_count(shape) / row_length(shape);
  MismatchMap map;
  map.cell_height = divide_up(height, kMostRows);
  map.cell_width = divide_up(row_length(shape), kMostColumns);
  map.rows = static_cast<int>(divide_up(height, map.cell_height));
  map.columns = static_cast<int>(divide_up(row_length(shape), map.cell_width));
  map.counts.resize(static_cast<size_t>(map.rows) * map.columns);
  return map;
}

bool has_filler_bytes(const Tensor& tensor, int64_t element) {
  const size_t width = element_size(tensor.dtype());
  const auto* bytes = tensor.data<uint8_t>() + element * width;
  return width >= 4 && bytes[0] != 0 && bytes[0] != 0xff &&
         std::all_of(bytes, bytes + width, [&](uint8_t byte) { return byte == bytes[0]; });
}

unsigned traits_of(const Ball& ball, long double actual, DType dtype) {
  const long double expected = ball.value;
  const bool subnormal =
      is_inexact(dtype) && expected != 0 && std::abs(expected) < float_format(dtype).min_normal;
  unsigned traits = 0;
  const auto note = [&](Trait trait, bool holds) { traits |= holds ? trait : 0U; };
  note(kZeroSign, expected == 0 && actual == 0);
  // Converting back may saturate or wrap at the top of the range.
  const auto through = [&](long double rounded) {
    return is_integer(dtype) && rounded != expected &&
           (actual == rounded ||
            (rounded > highest_value(dtype) &&
             (actual == highest_value(dtype) || actual == lowest_value(dtype))));
  };
  note(kThroughFloat32, through(static_cast<float>(expected)));
  note(kThroughFloat64, through(static_cast<double>(expected)));
  note(kUnexpectedNaN, std::isnan(actual));
  note(kMissingNaN, std::isnan(expected));
  note(kFiniteExpected, std::isfinite(expected));
  note(kOrdinaryExpected, std::isfinite(expected) && !subnormal);
  note(kNoDistance, !std::isfinite(actual - expected) || actual == expected);
  note(kZeroActual, actual == 0);
  note(kSubnormalActual,
       is_inexact(dtype) && actual != 0 && std::abs(actual) < float_format(dtype).min_normal);
  note(kNeighbour, is_inexact(dtype) && std::abs(actual - expected) < 1.25 * ulp(dtype, expected));
  note(kFallsShort, actual / expected > 0 && actual / expected < 1);
  return traits;
}

bool ranks_before(const Miss& a, const Miss& b) {
  return a.excess != b.excess ? a.excess > b.excess : a.element < b.element;
}

void keep_worst(std::vector<Miss>& worst) {
  std::sort(worst.begin(), worst.end(), ranks_before);
  worst.resize(std::min(worst.size(), kWorstKept));
}

class Comparison {
 public:
  Comparison(std::span<const Estimate> alternatives, const Tensor& actual, const Shape& whole,
             int64_t first)
      : alternatives_(alternatives), actual_(actual), whole_(whole), first_(first) {}

  Tally run() {
    const int64_t block = kScreenBlock / parts_;
    for (int64_t start = 0; start < actual_.size(); start += block) {
      const int64_t count = std::min(block, actual_.size() - start);
      if (plainly_right(start, count)) continue;
      for (int64_t element = start; element < start + count; ++element) examine(element);
    }
    if (tally_.wrong == 0) return std::move(tally_);
    tally_.reason = strict().reason;
    if (is_exact_among_rounded(tally_.worst.front()) &&
        tally_.reason.find("exact") == std::string::npos) {
      tally_.reason += ", but this element is exact";
    }
    for (Miss& miss : tally_.worst) show(miss);
    return std::move(tally_);
  }

 private:
  const Estimate& strict() const { return alternatives_.front(); }

  /// The reason is the whole output's, and would not explain a radius of 0.
  bool is_exact_among_rounded(const Miss& miss) const {
    const Ball own = ball_at(strict(), (miss.element - first_) * parts_);
    if (miss.shown.bound != 0 || !std::isfinite(own.value)) return false;
    for (int64_t part = 0; part < actual_.part_count(); ++part) {
      const Ball ball = ball_at(strict(), part);
      if (ball.radius > 0 && !ball.unjudged()) return true;
    }
    return false;
  }

  bool plainly_right(int64_t start, int64_t count) {
    const Screening screening = screen(strict(), actual_, start * parts_, count * parts_);
    if (!screening.clear) return false;
    tally_.bound_used = std::max(tally_.bound_used, screening.bound_used);
    tally_.ulps = std::max(tally_.ulps, screening.ulps);
    return true;
  }

  void note_ulps(const Ball& ball, long double error) {
    if (error == 0 || !std::isfinite(error) || ball.unjudged() || !is_inexact(dtype_)) return;
    const long double unit = ulp(dtype_, ball.value);
    if (error > tally_.ulps * unit) tally_.ulps = static_cast<double>(error / unit);
  }

  void examine(int64_t element) {
    bool unjudged = false;
    bool waived = false;
    bool wrong = false;
    for (int64_t part = element * parts_; part < (element + 1) * parts_; ++part) {
      const Ball ball = ball_at(strict(), part);
      const long double actual = actual_.part(part);
      const bool strictly = admits(ball, actual, dtype_);
      if (!strictly && admits(alternatives_.subspan(1), part, actual)) {
        ++tally_.relaxed;
        const bool excused = !judges_right(part, actual);
        unjudged |= excused;
        waived |= excused && std::isnan(ball.value);
        if (is_inexact(dtype_) && !has_other_answer(alternatives_, part, actual)) {
          note_ulps(ball, distance(ball, actual));
        }
        continue;
      }
      unjudged |= ball.unjudged();
      const long double error = distance(ball, actual);
      note_ulps(ball, error);
      if (ball.radius > 0 && std::isfinite(error)) {
        tally_.bound_used =
            std::max(tally_.bound_used, static_cast<double>(std::min(error / ball.radius, 1e300L)));
      }
      if (!strictly && !std::exchange(wrong, true)) record(element, ball, actual);
    }
    tally_.unjudged += unjudged && !wrong ? 1 : 0;
    tally_.waived += waived && !wrong ? 1 : 0;
  }

  /// Whether an alternative admits the part other than by admitting anything.
  bool judges_right(int64_t part, long double actual) const {
    return std::any_of(alternatives_.begin(), alternatives_.end(), [&](const Estimate& estimate) {
      const Ball ball = ball_at(estimate, part);
      return !ball.unjudged() && admits(ball, actual, dtype_);
    });
  }

  void record(int64_t element, const Ball& ball, long double actual) {
    const int64_t index = first_ + element;
    if (tally_.wrong++ == 0) {
      tally_.first_wrong = index;
      tally_.map = empty_map(whole_);
    }
    MismatchMap& map = tally_.map;
    const int64_t width = row_length(whole_);
    ++map.counts[index / width / map.cell_height * map.columns + index % width / map.cell_width];

    const unsigned traits =
        traits_of(ball, actual, dtype_) | (has_filler_bytes(actual_, element) ? kFillerBytes : 0U);
    tally_.traits_of_all &= traits;
    tally_.traits_of_any |= traits;

    const long double error = distance(ball, actual);
    tally_.close += error <= std::abs(ball.value) / 4 ? 1 : 0;
    const long double unit = ball.radius > 0      ? ball.radius
                             : is_inexact(dtype_) ? ulp(dtype_, ball.value)
                                                  : 1;
    Miss miss{index, error / unit, {}};
    if (tally_.worst.size() == kWorstKept && !ranks_before(miss, tally_.worst.back())) return;
    miss.shown.error = static_cast<double>(error == 0 ? kInfinity : error);
    miss.shown.bound = static_cast<double>(ball.radius);
    tally_.worst.push_back(std::move(miss));
    keep_worst(tally_.worst);
  }

  void show(Miss& miss) const {
    const int64_t element = miss.element - first_;
    Tensor expected(dtype_, {});
    for (int part = 0; part < parts_; ++part) {
      expected.set_part(part, nearest(ball_at(strict(), element * parts_ + part), dtype_));
    }
    miss.shown.index = unravel(miss.element, whole_);
    miss.shown.expected = format_element(expected, 0);
    miss.shown.actual = format_element(actual_, element);
  }

  std::span<const Estimate> alternatives_;
  const Tensor& actual_;
  const Shape& whole_;
  int64_t first_;
  DType dtype_ = actual_.dtype();
  int parts_ = parts_per_element(dtype_);
  Tally tally_;
};

}  // namespace

void Tally::merge(const Tally& other) {
  unjudged += other.unjudged;
  waived += other.waived;
  relaxed += other.relaxed;
  bound_used = std::max(bound_used, other.bound_used);
  ulps = std::max(ulps, other.ulps);
  if (other.wrong == 0) return;
  if (wrong == 0 || ranks_before(other.worst.front(), worst.front())) reason = other.reason;
  if (wrong == 0) {
    map = other.map;
  } else {
    for (size_t cell = 0; cell < map.counts.size(); ++cell)
      map.counts[cell] += other.map.counts[cell];
  }
  wrong += other.wrong;
  close += other.close;
  worst.insert(worst.end(), other.worst.begin(), other.worst.end());
  keep_worst(worst);
  first_wrong = std::min(first_wrong, other.first_wrong);
  traits_of_all &= other.traits_of_all;
  traits_of_any |= other.traits_of_any;
}

Tally compare(std::span<const Estimate> alternatives, const Tensor& actual, const Shape& whole,
              int64_t first) {
  return Comparison(alternatives, actual, whole, first).run();
}

}  // namespace kernelgate
