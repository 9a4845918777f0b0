#include "kernelgate/spec/drawing.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "elements.h"
#include "kernelgate/spec/op.h"
#include "kernelgate/spec/random.h"
#include "kernelgate/spec/tensor_source.h"

namespace kernelgate {

Drawing Drawing::of_operands(uint64_t seed, DType dtype, std::optional<Stretch> stretch) {
  Drawing drawing(seed, dtype);
  drawing.makes_values_ = false;
  drawing.stretch_ = stretch;
  return drawing;
}

uint64_t Drawing::bits() { return random_bits(seed_, counter_++); }

int64_t Drawing::between(int64_t low, int64_t high) {
  return low + static_cast<int64_t>(random_below(bits(), high - low + 1));
}

bool Drawing::chance(double probability) { return random_fraction(bits()) < probability; }

int64_t Drawing::size_from(SizeClasses classes, int64_t least, int64_t most) {
  constexpr int64_t kMostBesideSubject = 33;
  if (stretch_) return sizes_drawn_++ == stretch_->which ? stretch_->size : between(1, 2);
  if (least == 0 && chance(0.02)) return 0;
  if (subject_) most = std::min(most, chance(0.7) ? 5 : kMostBesideSubject);
  const auto open = std::count_if(classes.begin(), classes.end(),
                                  [&](const auto& sizes) { return sizes[0] <= most; });
  if (open == 0) return least;
  const std::vector<int64_t>& sizes = classes[between(0, open - 1)];
  const auto fitting = std::upper_bound(sizes.begin(), sizes.end(), most) - sizes.begin();
  return std::max(least, sizes[between(0, fitting - 1)]);
}

int64_t Drawing::size(int64_t least, int64_t most) {
  // In order of their least sizes. They lean toward the neighbours of vectors, warps and tiles.
  static const std::vector<std::vector<int64_t>> kClasses{
      {1},
      {2, 2, 3, 3, 4, 4, 5, 6, 7},
      {8, 8, 24, 40, 56, 72, 120, 136, 200, 264},
      {9, 11, 13, 15, 17, 19, 23, 31, 33, 49, 63, 65, 77, 127, 129, 197, 255, 257, 511},
      {10, 12, 14, 18, 20, 28, 30, 34, 36, 50, 66, 68, 100, 126, 130, 196, 258, 300, 500},
      {16, 16, 32, 32, 48, 64, 64, 80, 96, 112, 144, 160, 192, 320},
      {128, 128, 256, 256, 384, 512},
      {513, 576, 640, 768, 1000, 1023, 1024, 1025, 1280, 1536, 2047, 2048, 2049, 2560, 3000, 4096},
      {4097, 5000, 5120, 8192, 8193, 11008, 12289, 16384, 16385, 32000, 32768, 32769, 50257, 65535,
       65536}};
  const int64_t drawn = size_from(kClasses, least, most);
  return stretch_ && stretch_->ample && drawn < 16 ? 15 + drawn : drawn;
}

int64_t Drawing::count(int64_t least, int64_t most) {
  static const std::vector<std::vector<int64_t>> kClasses{{1},
                                                          {2, 2, 3, 3, 4, 5, 6, 7},
                                                          {2, 3, 4},
                                                          {8, 8, 16, 16, 24, 32, 32, 64, 128, 256},
                                                          {9, 10, 12, 14, 17, 28, 33, 35, 65, 130},
                                                          {513, 1024, 1030, 2049, 4100}};
  return size_from(kClasses, least, chance(0.6) ? std::min<int64_t>(most, 512) : most);
}

Shape Drawing::shape(int min_rank, int max_rank, int64_t least_size, int64_t most_elements) {
  const int usual_rank = std::clamp(4, min_rank, max_rank);
  Shape shape(between(min_rank, chance(0.8) ? usual_rank : max_rank));
  std::vector<int64_t> order = axes(shape, shape.size());
  for (int64_t& axis : order) axis = positive_axis(axis, static_cast<int>(shape.size()));
  if (chance(0.5)) std::sort(order.rbegin(), order.rend());
  for (const int64_t axis : order) {
    const int64_t most = shape.size() > 3 && chance(0.7) ? 4 : most_elements;
    shape[axis] = axis == order[0] ? size(least_size, most_elements)
                                   : count(least_size, std::min(most, most_elements));
    most_elements = room_beside(shape[axis], most_elements);
  }
  return shape;
}

Shape Drawing::split(int64_t size, int min_rank) {
  const int64_t usual_rank = size == 1 ? min_rank : 1;
  Shape shape(chance(0.6) ? usual_rank : usual_rank + (chance(0.7) ? 1 : 2), 1);
  for (int64_t& axis : shape) {
    auto divisor = static_cast<int64_t>(std::sqrt(static_cast<double>(size)));
    while (divisor > 1 && size % divisor != 0) --divisor;
    axis = &axis == &shape.back() ? size : std::max<int64_t>(divisor, 1);
    size /= std::max<int64_t>(axis, 1);
  }
  if (chance(0.4)) std::reverse(shape.begin(), shape.end());
  return shape;
}

std::optional<Shape> Drawing::given_subject(int min_rank, int max_rank, int64_t least_size) const {
  const auto too_small = [&](int64_t size) { return size < least_size; };
  if (subject_ && std::ssize(*subject_) >= min_rank && std::ssize(*subject_) <= max_rank &&
      std::none_of(subject_->begin(), subject_->end(), too_small)) {
    return subject_;
  }
  return std::nullopt;
}

Shape Drawing::subject(int min_rank, int max_rank, int64_t least_size) {
  if (auto given = given_subject(min_rank, max_rank, least_size)) return *given;
  return shape(min_rank, max_rank, least_size);
}

Shape Drawing::broadcastable(Shape shape) {
  if (chance(0.35)) return shape;
  shape.erase(shape.begin(), shape.begin() + (chance(0.5) ? 0 : between(0, std::ssize(shape))));
  for (int64_t& size : shape) size = chance(0.4) ? 1 : size;
  return shape;
}

int64_t Drawing::spell_axis(int64_t axis, const Shape& shape) {
  return chance(0.3) ? axis - std::ssize(shape) : axis;
}

std::vector<int64_t> Drawing::axes(const Shape& shape, size_t count) {
  std::vector<int64_t> axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  for (int64_t i = std::ssize(axes) - 1; i > 0; --i) std::swap(axes[i], axes[between(0, i)]);
  axes.resize(count);
  for (int64_t& axis : axes) axis = spell_axis(axis, shape);
  return axes;
}

long double Drawing::special_value(DType dtype) {
  const long double sign = chance(0.5) ? 1 : -1;
  if (!is_inexact(dtype)) {
    const auto magnitude =
        pick<long double>({0, 1, 0x1p24L + 1, 0x1p32L + 1, 0x1p53L + 1, 0x1p64L});
    return std::clamp(sign * magnitude, lowest_value(dtype), highest_value(dtype));
  }
  const FloatFormat& format = float_format(dtype);
  using Limits = std::numeric_limits<long double>;
  return sign * pick<long double>({0, 0, 1, 0.5, 2.5, Limits::infinity(), Limits::quiet_NaN(),
                                   format.max_finite, format.min_normal, format.min_subnormal,
                                   format.min_normal * 0.75});
}

long double Drawing::wide_value(DType dtype) {
  if (!is_inexact(dtype)) {
    const auto whole = static_cast<int64_t>(bits());
    const int64_t value = whole >> between(64 - 8 * static_cast<int64_t>(element_size(dtype)), 63);
    if (lowest_value(dtype) < 0) return value;
    return static_cast<uint64_t>(value) & static_cast<uint64_t>(highest_value(dtype));
  }
  const FloatFormat& format = float_format(dtype);
  const double mantissa = 1 + random_fraction(bits());
  const double magnitude =
      std::ldexp(mantissa, static_cast<int>(between(format.min_exponent, format.max_exponent - 1)));
  return chance(0.5) ? magnitude : -magnitude;
}

Tensor Drawing::values(DType dtype, Shape shape) {
  if (dtype == DType::Bool) return values_between(dtype, std::move(shape), 0, 1);
  const bool whole = chance(0.35) || !is_inexact(dtype);
  const bool wide = chance(0.25);
  Tensor tensor(dtype, std::move(shape));
  const auto count = static_cast<double>(tensor.part_count() + 1);
  // A long tensor gets few specials, or every sum over it would be NaN.
  const double special_share = chance(0.45) ? std::min(0.3, 3 / count) : 0;
  for (int64_t i = 0; i < tensor.part_count(); ++i) {
    if (chance(special_share)) {
      tensor.set_part(i, special_value(dtype));
    } else if (wide) {
      tensor.set_part(i, wide_value(dtype));
    } else if (whole) {
      tensor.set_part(i, between(lowest_value(dtype) < 0 ? -9 : 0, 9));
    } else {
      tensor.set_part(i, 8 * random_fraction(bits()) - 4);
    }
  }
  return tensor;
}

Tensor Drawing::values_between(DType dtype, Shape shape, long double low, long double high) {
  low = std::max(low, lowest_value(dtype));
  high = std::min(high, highest_value(dtype));
  const long double span = high - low + (is_inexact(dtype) ? 0 : 1);
  const double limit_share = pick<double>({0, 0.1, 0.1, 0.9});
  const long double limit = chance(0.5) ? low : high;
  Tensor tensor(dtype, std::move(shape));
  for (int64_t i = 0; i < tensor.part_count(); ++i) {
    const long double offset = span * random_fraction(bits());
    const long double value = low + (is_inexact(dtype) ? offset : std::floor(offset));
    tensor.set_part(i, chance(limit_share) ? limit : value);
  }
  return tensor;
}

Tensor Drawing::values_for(const Operand& operand) {
  const auto& [dtype, shape] = operand.type;
  if (operand.role == Operand::Role::Between)
    return values_between(dtype, shape, operand.low, operand.high);
  if (operand.role == Operand::Role::Made) {
    Json recipe = operand.recipe;
    recipe.set("seed", between(0, INT32_MAX));
    return materialize({operand.type, Recipe{recipe}});
  }
  if (operand.role == Operand::Role::Coordinates) {
    Tensor tensor(operand.type);
    const int64_t depth = std::ssize(operand.limits);
    for (int64_t axis = 0; axis < depth; ++axis) {
      const Tensor column =
          values_between(dtype, {tensor.size() / depth}, 0, operand.limits[axis] - 1);
      for (int64_t i = 0; i < column.size(); ++i) tensor.set_part(i * depth + axis, column.part(i));
    }
    return tensor;
  }
  Tensor tensor = values(dtype, shape);
  for (int64_t i = 0; i < tensor.part_count(); ++i) {
    const long double value = tensor.part(i);
    const bool allowed = std::isfinite(value) ? value >= operand.low && value <= operand.high
                                              : operand.role == Operand::Role::Data;
    if (!allowed) tensor.set_part(i, i % 2);
    if (operand.zero_share == 0) continue;
    if (dtype == DType::Bool) tensor.set_part(i, 1);
    if (chance(operand.zero_share)) tensor.set_part(i, chance(0.2) ? -0.0L : 0.0L);
  }
  return tensor;
}

void Drawing::add(Operand operand) {
  if (makes_values_) inputs.push_back(values_for(operand));
  operands.push_back(std::move(operand));
}

void Drawing::add_between(DType dtype, Shape shape, long double low, long double high) {
  add({{dtype, std::move(shape)},
       Operand::Role::Between,
       std::max(low, lowest_value(dtype)),
       std::min(high, highest_value(dtype))});
}

DType Drawing::index_dtype() { return chance(0.5) ? DType::Int32 : DType::Int64; }

void Drawing::add_indices(Shape shape, int64_t low, int64_t high) {
  add_between(index_dtype(), std::move(shape), low, high);
}

void Drawing::add_coordinates(Shape list, Shape limits) {
  list.push_back(std::ssize(limits));
  add({.type = {index_dtype(), std::move(list)},
       .role = Operand::Role::Coordinates,
       .limits = std::move(limits)});
}

Json Drawing::element() { return element_json(values(dtype_, {}), 0, Digits::Shortest); }

Json Drawing::element_between(long double low, long double high) {
  return element_json(values_between(dtype_, {}, low, high), 0, Digits::Shortest);
}

}  // namespace kernelgate
