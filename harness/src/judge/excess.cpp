#include "judge/excess.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernelgate/reference/spread.h"
#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

/// The limit for errors of so many sources that their size is sure.
constexpr double kSureLimit = 3;
/// A smaller group says no more than its elements do.
constexpr int64_t kFewestInGroup = 16;
constexpr int64_t kTileSide = 16;

/// The errors of a row may all come from one rounding, as in a peaked softmax.
double group_limit(const NoiseTally& tally) { return tally.noise.sampled ? 8 : 4; }

struct Group {
  int64_t count = 0;
  double squares = 0;
  double capped = 0;  ///< The same, where no one element counts for more than an outlier.

  void add(const Group& other) {
    count += other.count;
    squares += other.squares;
    capped += other.capped;
  }
  double ratio() const { return std::sqrt(squares / static_cast<double>(count)); }
  bool passes(double limit) const { return capped <= limit * limit * static_cast<double>(count); }
};

struct Groups {
  Group whole;
  std::vector<Group> rows;
  std::vector<Group> columns;
  std::vector<Group> tiles;
};

/// The output as a matrix, with its last long axis across.
Groups groups_of(std::span<const float> squares, const TensorType& type, double cap) {
  const auto last =
      std::find_if(type.shape.rbegin(), type.shape.rend(), [](auto n) { return n > 1; });
  const int64_t width = (last == type.shape.rend() ? 1 : *last) * parts_per_element(type.dtype);
  const int64_t height = std::ssize(squares) / width;
  const int64_t area = kTileSide * kTileSide;
  const int64_t tile_height = std::min(height, area / std::min(width, kTileSide));
  const int64_t tile_width = area / tile_height;
  const int64_t across = (width + tile_width - 1) / tile_width;

  Groups groups;
  groups.rows.resize(width >= kFewestInGroup ? height : 0);
  groups.columns.resize(height >= kFewestInGroup ? width : 0);
  groups.tiles.resize((height + tile_height - 1) / tile_height * across);
  for (int64_t row = 0; row < height; ++row) {
    for (int64_t tile = 0; tile < across; ++tile) {
      Group run;
      for (int64_t j = tile * tile_width; j < std::min(width, (tile + 1) * tile_width); ++j) {
        const double square = squares[row * width + j];
        if (square == kNoRatio) continue;
        const Group part{1, square, std::min(square, cap * cap)};
        run.add(part);
        if (!groups.columns.empty()) groups.columns[j].add(part);
      }
      groups.whole.add(run);
      if (!groups.rows.empty()) groups.rows[row].add(run);
      groups.tiles[row / tile_height * across + tile].add(run);
    }
  }
  return groups;
}

struct Failing {
  int64_t count = 0;
  int64_t of = 0;
  double worst = 0;
  std::string_view noun;

  double share() const {
    return count == 0 ? 2 : static_cast<double>(count) / static_cast<double>(of);
  }
};

Failing failing(std::span<const Group> groups, double limit, std::string_view noun) {
  Failing found{.noun = noun};
  for (const Group& group : groups) {
    if (group.count < kFewestInGroup) continue;
    ++found.of;
    if (group.passes(limit)) continue;
    ++found.count;
    found.worst = std::max(found.worst, group.ratio());
  }
  return found;
}

/// The kind of group that pins the errors down most closely.
Failing tightest(const Groups& groups, double limit) {
  return std::min({failing(groups.rows, limit, "row"), failing(groups.columns, limit, "column"),
                   failing(groups.tiles, limit, "tile")},
                  [](const Failing& a, const Failing& b) { return a.share() < b.share(); });
}

}  // namespace

double whole_limit(const NoiseTally& tally) {
  const double sources = std::clamp(static_cast<double>(tally.count), 1.0, tally.noise.sources);
  return std::max(kSureLimit, (tally.noise.sampled ? 8 : 6) * std::pow(sources, -0.375));
}

double resolution_of(const NoiseTally& noise) {
  if (!noise.has_spread || noise.signal == 0) return noise.finest;
  return std::min(noise.finest,
                  whole_limit(noise) * std::sqrt(static_cast<double>(noise.count) / noise.signal));
}

std::optional<Excess> find_excess(const NoiseTally& tally, std::span<const float> squares,
                                  const TensorType& type) {
  if (!tally.has_spread || tally.count == 0) return std::nullopt;
  if (tally.outliers == 0 && tally.largest <= kSureLimit * kSureLimit) return std::nullopt;
  const Groups groups = groups_of(squares, type, reference::most_spreads(tally.noise) + 2);
  const bool wholly = !groups.whole.passes(whole_limit(tally));
  const double limit = wholly ? whole_limit(tally) : group_limit(tally);
  const Failing found = tightest(groups, limit);

  // Errors that are just past the limit throughout put only some groups past it.
  const bool local = !wholly || tightest(groups, kSureLimit / 2).share() < 0.75;
  if (found.count > 0 && local) {
    const std::string where = format_text("in {} of {} {}s", found.count, found.of, found.noun);
    return Excess{found.worst, limit, where, wholly};
  }
  if (wholly) return Excess{groups.whole.ratio(), limit, tally.count > 1 ? "throughout" : "", true};
  if (tally.outliers > 0) return Excess{std::sqrt(tally.largest), std::nullopt, {}};
  return std::nullopt;
}

}  // namespace kernelgate
