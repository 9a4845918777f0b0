// Generated tensors. Each part is a function of the seed and its position alone, with no libm,
// so the bits are the same on every platform and for any thread count.
#include "recipe.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>

#include "drawn_blocks.h"
#include "elements.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/random.h"

namespace kernelgate {
namespace {

using Fill = std::function<void(Tensor&)>;

void for_blocks(int64_t count, const std::function<void(int64_t, int64_t)>& body) {
  constexpr int64_t kBlock = 1 << 16;
  if (count <= 2 * kBlock) return body(0, count);
#pragma omp parallel for
  for (int64_t first = 0; first < count; first += kBlock)
    body(first, std::min(count, first + kBlock));
}

/// Part i is `part(i)`, rounded to a float dtype or wrapped to an integer one.
template <typename Part>
Fill fill_parts(Part part) {
  return [part](Tensor& tensor) {
    visit_parts(tensor.dtype(), [&]<typename T>(std::type_identity<T>) {
      using Value = decltype(part(0));
      if constexpr (std::is_integral_v<T> == std::is_integral_v<Value>) {
        for_blocks(tensor.part_count(), [&](int64_t first, int64_t last) {
          T* parts = tensor.data<T>();
          // Unlike the captured one, it cannot alias the output.
          const Part local = part;  // NOLINT(performance-unnecessary-copy-initialization)
          for (int64_t i = first; i < last; ++i) parts[i] = static_cast<T>(local(i));
        });
      }
    });
  };
}

/// Element i is `values[position(i)]`.
template <typename Position>
Fill fill_from(const Tensor& values, Position position) {
  return [values, position](Tensor& tensor) {
    visit_dtype(tensor.dtype(), [&]<typename T>(std::type_identity<T>) {
      for_blocks(tensor.size(), [&](int64_t first, int64_t last) {
        T* elements = tensor.data<T>();
        for (int64_t i = first; i < last; ++i) elements[i] = values.data<T>()[position(i)];
      });
    });
  };
}

Tensor read_elements(const std::vector<JsonField>& fields, DType dtype) {
  Tensor values(dtype, {std::ssize(fields)});
  for (int64_t i = 0; i < values.size(); ++i) {
    fields[i].located([&] { store_element(fields[i].json(), values, i); });
  }
  return values;
}

Tensor read_values(const JsonField& recipe, DType dtype) {
  Tensor values = read_elements(recipe.at("values").items(), dtype);
  if (values.size() == 0) recipe.at("values").fail("there must be at least one");
  return values;
}

uint64_t read_seed(const JsonField& recipe) { return recipe.at("seed").integer(); }

long double read_finite(const JsonField& field) {
  if (!std::isfinite(field.number())) field.fail("expected a finite number");
  return field.json().exact_number();
}

uint64_t wrapped(long double whole) {
  return whole < 0 ? static_cast<uint64_t>(static_cast<int64_t>(whole))
                   : static_cast<uint64_t>(std::min(whole, 0x1p64L - 1));
}

/// The greatest value of a float dtype below `limit`.
double greatest_below(DType dtype, long double limit) {
  const double nearest =
      round_to(dtype, static_cast<double>(std::min(limit, highest_value(dtype))));
  if (nearest < limit) return nearest;
  return static_cast<double>(nearest -
                             ulp(dtype, nearest > 0 ? nearest * (1 - 0x1p-60L) : nearest));
}

struct Range {
  long double low;
  long double high;  ///< Excluded.
  double least;      ///< The extremes that a float dtype holds.
  double greatest;
};

Range read_range(const JsonField& recipe, DType dtype, bool whole) {
  const auto limit = [&](std::string_view key, long double bool_default) {
    if (dtype == DType::Bool && !recipe.find(key)) return bool_default;
    const long double value = read_finite(recipe.at(key));
    return whole ? std::ceil(value) : value;
  };
  Range range{limit("low", 0), limit("high", 2), 0, 0};
  if (!(range.low < range.high)) recipe.fail("low must be less than high, which is excluded");
  const bool fits =
      is_inexact(dtype)
          ? std::isfinite(round_to(dtype, static_cast<double>(range.low))) &&
                range.high <= highest_value(dtype) + ulp(dtype, highest_value(dtype))
          : range.low >= lowest_value(dtype) && range.high <= highest_value(dtype) + 1;
  if (!fits || (whole && is_inexact(dtype) && (range.low < -0x1p63L || range.high > 0x1p63L))) {
    recipe.fail(format_text("low and high are outside the range of {}", dtype_name(dtype)));
  }
  if (!is_inexact(dtype)) return range;
  range.least = round_to(dtype, static_cast<double>(range.low));
  if (range.least < range.low) range.least = -greatest_below(dtype, -range.low);
  range.greatest = greatest_below(dtype, range.high);
  if (range.least > range.greatest) {
    recipe.fail(format_text("{} has no value from low up to high", dtype_name(dtype)));
  }
  return range;
}

/// Whole numbers, in whichever kind of dtype.
template <typename Part>
Fill fill_whole(DType dtype, Part part) {
  if (!is_inexact(dtype)) return fill_parts(part);
  return fill_parts([part](int64_t i) { return static_cast<double>(part(i)); });
}

Fill integers(const JsonField& recipe, DType dtype) {
  recipe.allow_keys({"kind", "set", "fill", "low", "high", "seed"});
  const Range range = read_range(recipe, dtype, true);
  const auto low = wrapped(range.low);
  const auto count = static_cast<uint64_t>(std::min(range.high - range.low, 0x1p64L - 1));
  const auto whole = [=, seed = read_seed(recipe)](int64_t i) {
    return static_cast<int64_t>(low + random_below(random_bits(seed, i), count));
  };
  if (!is_inexact(dtype)) return fill_parts(whole);
  return fill_parts([=](int64_t i) {
    return std::clamp(static_cast<double>(whole(i)), range.least, range.greatest);
  });
}

Fill uniform(const JsonField& recipe, DType dtype) {
  if (!is_inexact(dtype)) return integers(recipe, dtype);
  recipe.allow_keys({"kind", "set", "fill", "low", "high", "seed"});
  const Range range = read_range(recipe, dtype, false);
  const auto low = static_cast<double>(range.low);
  const auto high = static_cast<double>(range.high);
  return fill_parts([=, seed = read_seed(recipe)](int64_t i) {
    const double fraction = random_fraction(random_bits(seed, i));
    return std::clamp(low * (1 - fraction) + high * fraction, range.least, range.greatest);
  });
}

Fill log_uniform(const JsonField& recipe, DType dtype) {
  recipe.allow_keys({"kind", "set", "fill", "min_exponent", "max_exponent", "signed", "seed"});
  if (!is_inexact(dtype)) recipe.fail("log_uniform needs a float or complex dtype");
  const FloatFormat& format = float_format(dtype);
  const int64_t low = recipe.at("min_exponent").integer();
  const int64_t high = recipe.at("max_exponent").integer();
  const int least = format.min_exponent - format.precision + 1;
  if (low > high || low < least || high > format.max_exponent) {
    recipe.fail(format_text("the exponents must be in order, from {} to {} for {}", least,
                            format.max_exponent, dtype_name(dtype)));
  }
  const double most = format.max_finite;
  const auto is_signed = recipe.find("signed");
  const uint64_t sign_mask = !is_signed || is_signed->boolean() ? 1 : 0;
  const uint64_t mantissa_mask = ((uint64_t{1} << (format.precision - 1)) - 1)
                                 << (53 - format.precision);
  return fill_parts([=, seed = read_seed(recipe)](int64_t i) {
    const uint64_t bits = random_bits(seed, 2 * i);
    const auto mantissa = std::bit_cast<double>((bits & sign_mask) << 63 | uint64_t{1023} << 52 |
                                                (bits >> 12 & mantissa_mask));
    const int64_t exponent = low + random_below(random_bits(seed, 2 * i + 1), high - low + 1);
    // In two factors, since a subnormal power of two has no exponent field.
    const auto power = [](int64_t e) { return std::bit_cast<double>((e + 1023) << 52); };
    const double value = mantissa * power(exponent / 2) * power(exponent - exponent / 2);
    return std::clamp(value, -most, most);
  });
}

Fill sparse(const JsonField& recipe, DType dtype) {
  recipe.allow_keys({"kind", "set", "fill", "density", "seed"});
  const double density = recipe.at("density").number();
  if (!(density >= 0 && density <= 1)) recipe.at("density").fail("must be from 0 to 1");
  return fill_whole(dtype, [=, seed = read_seed(recipe)](int64_t i) -> int64_t {
    return random_fraction(random_bits(seed, i)) < density ? 1 : 0;
  });
}

Fill bits(const JsonField& recipe, DType dtype) {
  recipe.allow_keys({"kind", "set", "fill", "seed"});
  const uint64_t mask = dtype == DType::Bool ? 0x0101010101010101U : ~uint64_t{0};
  return [mask, seed = read_seed(recipe)](Tensor& tensor) {
    const auto size = static_cast<int64_t>(tensor.byte_size());
    for_blocks((size + 7) / 8, [&](int64_t first, int64_t last) {
      for (int64_t i = first; i < last; ++i) {
        const uint64_t word = random_bits(seed, i) & mask;
        std::memcpy(tensor.bytes() + 8 * i, &word, std::min<int64_t>(8, size - 8 * i));
      }
    });
  };
}

Fill choice(const JsonField& recipe, DType dtype) {
  recipe.allow_keys({"kind", "set", "fill", "values", "seed"});
  const Tensor values = read_values(recipe, dtype);
  return fill_from(values, [count = values.size(), seed = read_seed(recipe)](int64_t i) {
    return random_below(random_bits(seed, i), count);
  });
}

/// Repeats the first `period` elements through the rest of the tensor.
void repeat(Tensor& tensor, int64_t period) {
  const size_t size = tensor.byte_size();
  for (size_t done = period * element_size(tensor.dtype()); done < size; done *= 2) {
    std::memcpy(tensor.bytes() + done, tensor.bytes(), std::min(done, size - done));
  }
}

Fill repeating(const Tensor& values) {
  return [values](Tensor& tensor) {
    std::copy_n(values.bytes(), std::min(values.byte_size(), tensor.byte_size()), tensor.bytes());
    repeat(tensor, values.size());
  };
}

Fill cycle(const JsonField& recipe, DType dtype) {
  recipe.allow_keys({"kind", "set", "fill", "values"});
  return repeating(read_values(recipe, dtype));
}

Fill constant(const JsonField& recipe, DType dtype) {
  recipe.allow_keys({"kind", "set", "fill", "value"});
  return repeating(read_elements({recipe.at("value")}, dtype));
}

Fill counting(DType dtype, const std::optional<JsonField>& start,
              const std::optional<JsonField>& step) {
  if (is_inexact(dtype)) {
    const auto first = static_cast<double>(start ? read_finite(*start) : 0);
    const auto stride = static_cast<double>(step ? read_finite(*step) : 1);
    const int shift = parts_per_element(dtype) - 1;
    return fill_parts([=](int64_t i) {
      return (i & shift) != 0 ? 0 : first + stride * static_cast<double>(i >> shift);
    });
  }
  const bool is_large = start && read_finite(*start) >= 0x1p63L && dtype == DType::UInt64;
  const uint64_t first = is_large ? wrapped(read_finite(*start)) : start ? start->integer() : 0;
  const uint64_t stride = step ? step->integer() : 1;
  const uint64_t mask = dtype == DType::Bool ? 1 : ~uint64_t{0};
  return fill_parts([=](int64_t i) { return (first + stride * i) & mask; });
}

Fill iota(const JsonField& recipe, DType dtype) {
  recipe.allow_keys({"kind", "set", "fill", "start", "step", "period"});
  const auto period_field = recipe.find("period");
  const int64_t period = period_field ? period_field->integer() : INT64_MAX;
  if (period < 1) recipe.at("period").fail("must be at least 1");
  return
      [period, count = counting(dtype, recipe.find("start"), recipe.find("step"))](Tensor& tensor) {
        Tensor first = tensor.flat_slice(0, std::min(period, tensor.size()));
        count(first);
        repeat(tensor, first.size());
      };
}

Fill permutation(const JsonField& recipe, DType dtype) {
  recipe.allow_keys({"kind", "set", "fill", "seed"});
  return [dtype, seed = read_seed(recipe)](Tensor& tensor) {
    counting(dtype, {}, {})(tensor);
    visit_dtype(dtype, [&]<typename T>(std::type_identity<T>) {
      for (int64_t i = tensor.size() - 1; i > 0; --i) {
        std::swap(tensor.data<T>()[i], tensor.data<T>()[random_below(random_bits(seed, i), i + 1)]);
      }
    });
  };
}

Fill coordinates(const JsonField& recipe, DType dtype) {
  recipe.allow_keys({"kind", "set", "fill", "limits", "seed"});
  if (!is_integer(dtype)) recipe.fail("coordinates need an integer dtype");
  const Shape limits = recipe.at("limits").integers();
  const auto is_valid = [&](int64_t limit) {
    return limit > 0 && limit - 1 <= highest_value(dtype);
  };
  if (limits.empty() || !std::all_of(limits.begin(), limits.end(), is_valid)) {
    recipe.at("limits").fail(
        format_text("expected sizes, from 1, whose positions {} holds", dtype_name(dtype)));
  }
  return fill_parts([limits, seed = read_seed(recipe)](int64_t i) {
    return random_below(random_bits(seed, i), limits[i % limits.size()]);
  });
}

Fill blocks(const JsonField& recipe, DType dtype) {
  recipe.allow_keys({"kind", "set", "fill", "format", "pattern", "seed"});
  if (dtype != DType::UInt8) recipe.fail("blocks need the dtype uint8");
  const BlockFormat& format =
      kBlockFormats[recipe.at("format").choice("format", block_format_names())];
  const auto given = recipe.find("pattern");
  const auto pattern =
      static_cast<BlockPattern>(given ? given->choice("pattern", kBlockPatterns) : 0);
  return [&format, pattern, seed = read_seed(recipe)](Tensor& tensor) {
    std::fill_n(tensor.bytes(), tensor.byte_size(), std::byte{});
    draw_blocks(format, pattern, seed, {tensor.data<uint8_t>(), tensor.byte_size()});
  };
}

/// `count` elements, `step` apart, that are overwritten with one value.
struct Run {
  int64_t first;
  int64_t count;
  int64_t step;
};

/// An entry of "set" or, with a count and a step, of "fill".
Run read_run(const JsonField& entry, bool has_count, int64_t size) {
  const std::vector<JsonField> items = entry.items();
  if (items.size() != (has_count ? 4U : 2U))
    entry.fail(has_count ? "expected [first, count, step, value]" : "expected [index, value]");
  const int64_t index = items[0].integer();
  if (index < -size || index >= size)
    entry.fail(format_text("index {} is outside the {} elements", index, size));
  const Run run{index < 0 ? index + size : index, has_count ? items[1].integer() : 1,
                has_count ? items[2].integer() : 1};
  if (run.count < 1 || run.step < 1) entry.fail("the count and the step must be at least 1");
  if (run.count - 1 > (size - 1 - run.first) / run.step)
    entry.fail(format_text("it runs past the {} elements", size));
  return run;
}

Fill read_recipe(const JsonField& recipe, const TensorType& type) {
  static constexpr std::array<std::string_view, 12> kKinds{
      "uniform",     "integers", "log_uniform", "bits",     "choice",      "sparse",
      "permutation", "iota",     "cycle",       "constant", "coordinates", "blocks"};
  static constexpr std::array kReaders{uniform, integers, log_uniform, bits,
                                       choice,  sparse,   permutation, iota,
                                       cycle,   constant, coordinates, blocks};
  const Fill fill = kReaders[recipe.at("kind").choice("kind", kKinds)](recipe, type.dtype);

  std::vector<Run> runs;
  std::vector<JsonField> fields;
  for (const std::string_view key : {"fill", "set"}) {
    const auto entries = recipe.find(key);
    if (!entries) continue;
    for (const JsonField& entry : entries->items()) {
      runs.push_back(read_run(entry, key == "fill", type.size()));
      fields.push_back(entry.items().back());
    }
  }
  return [fill, runs, values = read_elements(fields, type.dtype)](Tensor& tensor) {
    fill(tensor);
    const size_t width = element_size(tensor.dtype());
    for (size_t i = 0; i < runs.size(); ++i) {
      for (int64_t j = 0; j < runs[i].count; ++j) {
        std::memcpy(tensor.bytes() + (runs[i].first + j * runs[i].step) * width,
                    values.bytes() + i * width, width);
      }
    }
  };
}

}  // namespace

void check_recipe(const JsonField& recipe, const TensorType& type) { read_recipe(recipe, type); }

Tensor generate(const JsonField& recipe, const TensorType& type) {
  Tensor tensor(type);
  read_recipe(recipe, type)(tensor);
  return tensor;
}

}  // namespace kernelgate
