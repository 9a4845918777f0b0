// Sums and means of floats.

#include <algorithm>
#include <mutex>
#include <numeric>
#include <optional>

#include "bounds/bound.h"
#include "bounds/rows.h"
#include "bounds/sum_rule.h"
#include "kernelgate/spec/format.h"
#include "windows.h"

namespace kernelgate::reference {
namespace {

/// How many neighbouring sums a thread keeps open.
constexpr int64_t kColumns = 1024;

/// `fill(sums)` in the output's Real.
template <typename Fill>
Estimate with_sums(const Site& site, const Fill& fill) {
  Context context = site.context;
  context.narrow |= site.op.accuracy.narrow_accumulator;
  Estimate y = visit_real(site.output().dtype, [&]<typename Real>(Real) {
    Sums<Real> sums(context, site.output());
    if (site.output().size() > 0) fill(sums);
    return sums.finish();
  });
  if (const double ulps = site.op.accuracy.ulps; ulps > 0) {
    y.reason += format_text(", and {:g} ULP to divide", ulps);
  }
  return y;
}

/// The course of the sum, or of a mean's, of the parts `first + row·stride`.
Course<double> course_down(const Format<double>& accumulator, const Estimate& input, int64_t first,
                           int64_t stride, std::span<const int64_t> rows, bool mean,
                           Lanes lanes = Lanes::Any) {
  std::vector<double> terms(rows.size());
  load_column(input, first, stride, rows, terms.data());
  if (!mean) return course_of(accumulator, terms);
  const Course<double> course = mean_course(accumulator, terms, lanes);
  const auto count = static_cast<double>(terms.size());
  return {course.peak * count, course.random * count,
          std::max(course.biased, running_mean_spread(accumulator, terms)) * count};
}

/// Calls `body(x, terms, outer, column)` with empty terms for each run of neighbouring columns.
template <typename Real, typename Body>
void for_each_strip(const Estimate& input, Span3 span, const Body& body) {
  const int64_t strips = (span.inner + kColumns - 1) / kColumns;
  const int64_t bytes = 32 * span.length * std::min(span.inner, kColumns);
  parallel_for(span.outer * strips, bytes, [&](int64_t first, int64_t last) {
    Reader<Real> x(input);
    std::vector<Terms<Real>> terms;
    for (int64_t strip = first; strip < last; ++strip) {
      const int64_t column = strip % strips * kColumns;
      terms.assign(std::min(kColumns, span.inner - column), {});
      body(x, std::span(terms), strip / strips, column);
    }
  });
}

template <typename Real>
void add_row(Reader<Real>& x, int64_t first, std::span<Terms<Real>> terms) {
  for (int64_t j = 0; j < std::ssize(terms); ++j) terms[j].add(x[first + j]);
}

template <typename Real>
Terms<Real> terms_of_run(Reader<Real>& x, int64_t first, int64_t count) {
  Terms<Real> terms;
  for (int64_t i = first; i < first + count; ++i) terms.add(x[i]);
  return terms;
}

Estimate reduce(const Site& site, bool mean) {
  Estimate input = site.inputs[0];
  const std::vector<bool> axes = axis_mask(site.attrs.at("axes"), input.type.rank());
  const auto first = std::find(axes.begin(), axes.end(), true);
  const auto last = std::find(first, axes.end(), false);
  Span3 span = span_around(input.type.shape, first - axes.begin(), last - axes.begin());
  if (std::find(last, axes.end(), true) != axes.end()) {
    input = as_rows(site.context, input, axes);
    span = span_around(input.type.shape, 1, 2);
  } else if (first == axes.end()) {
    std::swap(span.outer, span.inner);
  }
  span.inner *= parts_per_element(input.type.dtype);

  return with_sums(site, [&]<typename Real>(Sums<Real>& sums) {
    const auto k = sums.roundings(span.length - 1);
    std::vector<int64_t> rows;
    std::once_flag listed;
    for_each_strip<Real>(input, span, [&](auto& x, auto terms, int64_t outer, int64_t column) {
      const int64_t start = outer * span.length * span.inner + column;
      if (span.inner == 1) {
        terms[0] = terms_of_run(x, start, span.length);
      } else {
        for (int64_t i = 0; i < span.length; ++i) add_row(x, start + i * span.inner, terms);
      }
      for (int64_t j = 0; j < std::ssize(terms); ++j) {
        const int64_t part = outer * span.inner + column + j;
        const auto course = [&](const auto& accumulator, Lanes lanes = Lanes::Any) {
          std::call_once(listed, [&] {
            rows.resize(span.length);
            std::iota(rows.begin(), rows.end(), 0);
          });
          return course_down(accumulator, input, start + j, span.inner, rows, mean, lanes);
        };
        mean ? sums.set_mean(part, terms[j], k, site.op.accuracy.ulps, course)
             : sums.set_sum(part, terms[j], k, course);
      }
    });
  });
}

/// The rows of each segment, in order.
class Segments {
 public:
  template <typename Id>
  Segments(std::span<const Id> ids, int64_t count) : ends_(count + 1) {
    for (const Id id : ids) {
      if (id >= 0) ++ends_[id + 1];
    }
    std::partial_sum(ends_.begin(), ends_.end(), ends_.begin());
    rows_.resize(ends_.back());
    for (int64_t row = 0; row < std::ssize(ids); ++row) {
      if (ids[row] >= 0) rows_[ends_[ids[row]]++] = row;
    }
  }

  std::span<const int64_t> rows(int64_t segment) const {
    const int64_t first = segment == 0 ? 0 : ends_[segment - 1];
    return std::span(rows_).subspan(first, ends_[segment] - first);
  }

 private:
  std::vector<int64_t> ends_;
  std::vector<int64_t> rows_;
};

/// Sums the rows of `input` into the output's rows that `ids` name, and drops negative ids.
template <typename Real, typename Id>
void sum_segments(const Site& site, const Estimate& input, std::span<const Id> ids,
                  int64_t segments, Sums<Real>& sums) {
  // A large output is summed in a few passes, so that its open sums take less room than it does.
  constexpr int64_t kPassParts = int64_t{1} << 18;
  constexpr int64_t kMaxPasses = 8;
  const int64_t width = part_count(site.output()) / segments;
  const int64_t batch = std::min(segments, std::max(kPassParts / width, segments / kMaxPasses) + 1);
  const auto terms = site.context.array<Terms<Real>>(batch * width);
  const auto counts = site.context.array<int64_t>(batch);
  std::optional<Segments> members;
  std::once_flag listed;
  for (int64_t start = 0; start < segments; start += batch) {
    const int64_t open = std::min(batch, segments - start);
    std::fill_n(terms.get(), open * width, Terms<Real>{});
    std::fill_n(counts.get(), open, 0);
    Reader<Real> x(input);
    for (int64_t row = 0; row < std::ssize(ids); ++row) {
      if (ids[row] < start || ids[row] >= start + open) continue;
      const int64_t slot = ids[row] - start;
      ++counts[slot];
      add_row(x, row * width, std::span(&terms[slot * width], width));
    }
    parallel_for(open, 64 * width, [&](int64_t first, int64_t last) {
      for (int64_t slot = first; slot < last; ++slot) {
        const auto k = sums.roundings(counts[slot] - 1);
        for (int64_t column = 0; column < width; ++column) {
          const int64_t part = slot * width + column;
          sums.set_sum(start * width + part, terms[part], k, [&](const auto& accumulator) {
            std::call_once(listed, [&] { members.emplace(ids, segments); });
            return course_down(accumulator, input, column, width, members->rows(start + slot),
                               false);
          });
        }
      }
    });
  }
}

[[noreturn]] void refuse_index(const Site& site, size_t input, int64_t index, int64_t size) {
  const std::string name(site.op.input_name(input));
  throw OpError(ErrorKind::Unspecified, name,
                format_text("{}: {} holds {}, outside [0, {})", site.op.name, name, index, size));
}

template <typename Id>
Estimate segment_sum_by(const Site& site, const Tensor& tensor) {
  const std::span ids(tensor.data<Id>(), tensor.size());
  const int64_t segments = site.output().shape[0];
  for (const Id id : ids) {
    if (id >= segments) refuse_index(site, 1, id, segments);
  }
  return with_sums(site,
                   [&](auto& sums) { sum_segments(site, site.inputs[0], ids, segments, sums); });
}

}  // namespace

Estimate bounds::cumsum(const Site& site) {
  const Estimate& input = site.inputs[0];
  const int axis = positive_axis(site.attrs.at("axis").integer(), input.type.rank());
  const bool exclusive = site.attrs.at("exclusive").boolean();
  const bool reverse = site.attrs.at("reverse").boolean();
  Span3 span = span_around(input.type.shape, axis, axis + 1);
  span.inner *= parts_per_element(input.type.dtype);

  return with_sums(site, [&]<typename Real>(Sums<Real>& sums) {
    const auto none = sums.roundings(0);
    const Format<double> accumulator(input.type.dtype, site.context.flushing, site.context.fused);
    for_each_strip<Real>(input, span, [&](auto& x, auto terms, int64_t outer, int64_t column) {
      auto k = none;
      std::vector<Prefixes> prefixes(terms.size(), Prefixes(accumulator));
      for (int64_t i = 0; i < span.length; ++i) {
        const int64_t row = outer * span.length + (reverse ? span.length - 1 - i : i);
        const int64_t start = row * span.inner + column;
        const auto before = k;
        if (i > 0) k = sums.one_more(k);
        for (int64_t j = 0; j < std::ssize(terms); ++j) {
          const auto course = [&](const auto&) { return prefixes[j].course(); };
          if (exclusive) sums.set_sum(start + j, terms[j], before, course);
          const Ball<Real> term = x[start + j];
          terms[j].add(term);
          if constexpr (std::is_same_v<Real, double>) prefixes[j].add(term.value);
          if (!exclusive) sums.set_sum(start + j, terms[j], k, course);
        }
      }
    });
  });
}

Estimate bounds::segment_sum(const Site& site) {
  const Tensor ids = rounded(site.context, site.inputs[1]);
  return needing_exact(site, site.inputs[1],
                       ids.dtype() == DType::Int32 ? segment_sum_by<int32_t>(site, ids)
                                                   : segment_sum_by<int64_t>(site, ids));
}

Estimate bounds::scatter_nd(const Site& site) {
  const Tensor indices = wide_indices(site.context, site.inputs[0]);
  const Shape& shape = site.output().shape;
  const int64_t depth = indices.shape().back();
  const int64_t rows = span_around(indices.shape(), 0, indices.rank() - 1).length;
  const auto ids = site.context.array<int64_t>(rows);
  for (int64_t row = 0; row < rows; ++row) {
    ids[row] = 0;
    for (int64_t axis = 0; axis < depth; ++axis) {
      const int64_t index = indices.data<int64_t>()[row * depth + axis];
      if (index < 0 || index >= shape[axis]) refuse_index(site, 0, index, shape[axis]);
      ids[row] = ids[row] * shape[axis] + index;
    }
  }
  const int64_t segments = span_around(shape, 0, depth).length;
  return needing_exact(site, site.inputs[0], with_sums(site, [&](auto& sums) {
                         sum_segments(site, site.inputs[1],
                                      std::span<const int64_t>(ids.get(), rows), segments, sums);
                       }));
}

Estimate bounds::avg_pool(const Site& site) {
  const Estimate& input = site.inputs[0];
  const Shape& shape = input.type.shape;
  const Windows windows(shape, site.output().shape, site.attrs.at("window").integers(), site.attrs);
  const Span3 span{shape[0] * windows.count(), windows.taps(), shape.back()};
  return with_sums(site, [&]<typename Real>(Sums<Real>& sums) {
    for_each_strip<Real>(input, span, [&](auto&, auto terms, int64_t outer, int64_t column) {
      const int64_t image = outer / windows.count() * windows.pixels();
      std::vector<int64_t> rows;
      // Taps lie far apart, so a Reader's blocks would go to waste.
      Ball<Real> pixel[kColumns];
      windows.for_each_tap(outer % windows.count(), [&](int64_t, int64_t source) {
        load(input, (image + source) * span.inner + column, std::ssize(terms), pixel);
        for (size_t j = 0; j < terms.size(); ++j) terms[j].add(pixel[j]);
        rows.push_back(image + source);
      });
      const auto k = sums.roundings(std::ssize(rows) - 1);
      for (int64_t j = 0; j < std::ssize(terms); ++j) {
        sums.set_mean(outer * span.inner + column + j, terms[j], k, site.op.accuracy.ulps,
                      [&](const auto& accumulator, Lanes lanes) {
                        return course_down(accumulator, input, column + j, span.inner, rows, true,
                                           lanes);
                      });
      }
    });
  });
}

Estimate bounds::reduce_sum(const Site& site) { return reduce(site, false); }
Estimate bounds::reduce_mean(const Site& site) { return reduce(site, true); }

}  // namespace kernelgate::reference
