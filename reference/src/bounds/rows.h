// Formulas over whole rows: the elements that a set of axes spans.
#pragma once

#include <functional>
#include <vector>

#include "bounds/estimate.h"

namespace kernelgate::reference {

/// A tensor seen as [outer, length, inner].
struct Span3 {
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
};

/// Around the axes from `first` up to `last`.
Span3 span_around(const Shape& shape, int first, int last);
std::vector<bool> only_axis(int64_t axis, int rank);

/// [rows, length], where a row runs over `axes`.
Estimate as_rows(const Context& context, const Estimate& x, const std::vector<bool>& axes);
/// Undoes as_rows() for a tensor of `shape`.
Estimate from_rows(const Context& context, const Estimate& rows, const Shape& shape,
                   const std::vector<bool>& axes);

/// A row's operands. They are read a block at a time, so that a long row is never held as balls.
template <typename Real>
struct RowOperands {
  struct Iterator {
    Reader<Real>& reader;
    int64_t part;

    Ball<Real> operator*() const { return reader[part]; }
    void operator++() { ++part; }
    bool operator!=(const Iterator& other) const { return part != other.part; }
  };

  Reader<Real>& reader;
  int64_t first;
  int64_t length;

  Ball<Real> operator[](int64_t i) const { return reader[first + i]; }
  Iterator begin() const { return {reader, first}; }
  Iterator end() const { return {reader, first + length}; }

  std::vector<Real> values() const {
    std::vector<Real> all;
    all.reserve(length);
    for (const Ball<Real> x : *this) all.push_back(x.value);
    return all;
  }
};

template <typename Real>
struct RowResults {
  BallWriter<Real> writer;
  int64_t first;

  void set(int64_t i, Ball<Real> ball) const { writer.set(first + i, ball); }
  bool has_spread() const { return writer.has_spread(); }
  void set(int64_t i, Ball<Real> ball, Real spread) const { writer.set(first + i, ball, spread); }
  Ball<Real> operator[](int64_t i) const { return writer.get(first + i); }
};

template <typename Real>
struct Row {
  const Format<Real>& format;
  const Format<Real>& accumulator;
  RowOperands<Real> x;
  RowResults<Real> y;
};

/// Whether a formula sets a spread with each result.
enum class Spread { Given, FromRadius };

/// Turns each row of `rows` into one of `width` elements.
Estimate map_rows(const Context& context, const Estimate& rows, int64_t width, Spread spread,
                  const std::function<void(const Row<double>&)>& in_double,
                  const std::function<void(const Row<long double>&)>& in_long_double);

/// `formula(row)` over `axes`, for a result of x's own shape.
template <typename Formula>
Estimate map_along(const Context& context, const Estimate& x, const std::vector<bool>& axes,
                   Spread spread, const Formula& formula) {
  const Estimate rows = as_rows(context, x, axes);
  return from_rows(context, map_rows(context, rows, rows.type.shape[1], spread, formula, formula),
                   x.type.shape, axes);
}

}  // namespace kernelgate::reference
