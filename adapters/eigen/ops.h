// What the files of the Eigen plug-in share. Eigen fixes dtype and rank at compile time, and each
// expression is slow to compile, so axes are merged and the further ops take few dtypes.
#pragma once

#include <kernelgate/plugin.h>

#include <complex>
#include <stdexcept>
#include <vector>

namespace kernelgate::eigen {

/// Eigen's assertions are its only way to refuse arguments. They throw Rejected.
[[noreturn]] void assertion_failed(const char* condition);

}  // namespace kernelgate::eigen

#define eigen_assert(condition) \
  ((condition) ? void() : ::kernelgate::eigen::assertion_failed(#condition))
#define EIGEN_USE_THREADS
#include <unsupported/Eigen/CXX11/Tensor>

namespace kernelgate::eigen {

struct Rejected : std::runtime_error {
  using std::runtime_error::runtime_error;
};
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// For what no Eigen expression can state, such as an axis that the tensor lacks.
void require_expressible(bool expressible, const char* what);

using Index = Eigen::Index;
using Shape = std::vector<int64_t>;

/// The product of the sizes from `first` up to `last`.
Index product(const Shape& shape, size_t first = 0, size_t last = SIZE_MAX);

/// A row-major tensor in the host's memory, or in its own.
struct Array {
  KGDType dtype;
  Shape shape;
  void* data;
  std::shared_ptr<void> owned;

  size_t rank() const { return shape.size(); }
  Index size() const { return product(shape); }
  size_t element_bytes() const;
};

Array input(KGCall* call, int index);
Array output(KGCall* call, KGDType dtype, const Shape& shape);
Array temporary(KGDType dtype, const Shape& shape);

Shape integers_attribute(KGCall* call, const char* name);
size_t positive_axis(int64_t axis, size_t rank);
/// Which axes the attribute "axes" names; null names all.
std::vector<bool> axes_attribute(KGCall* call, size_t rank);

const Eigen::ThreadPoolDevice& device();

template <typename T, int Rank>
using Map = Eigen::TensorMap<Eigen::Tensor<T, Rank, Eigen::RowMajor>>;

template <typename T>
Map<T, 1> flat(const Array& array) {
  return {static_cast<T*>(array.data), array.size()};
}

/// [the axes before, the axis, the axes after]
template <typename T>
Map<T, 3> around_axis(const Array& array, size_t axis) {
  return {static_cast<T*>(array.data), product(array.shape, 0, axis), array.shape[axis],
          product(array.shape, axis + 1)};
}

template <typename T>
T element_attribute(KGCall* call, const char* name) {
  T value;
  std::memcpy(static_cast<void*>(&value), kg_attr_element(call, name), sizeof value);
  return value;
}

inline constexpr uint32_t kWideFloats = KG_FLOAT32 | KG_FLOAT64;
inline constexpr uint32_t kFloats = kWideFloats | KG_FLOAT16 | KG_BFLOAT16;
inline constexpr uint32_t kReals = kFloats | KG_INT8 | KG_UINT8 | KG_INT32 | KG_INT64;
inline constexpr uint32_t kNumbers = kReals | KG_COMPLEX64;
inline constexpr uint32_t kAll = kNumbers | KG_BOOL;
inline constexpr uint32_t kCommon = KG_FLOAT32 | KG_INT32;

/// Calls `visitor.operator()<T>()` with the C++ type of `dtype`, which is compiled for `DTypes`.
template <uint32_t DTypes, typename Visitor>
void visit(KGDType dtype, const Visitor& visitor) {
  require_expressible((DTypes & dtype) != 0, "this dtype, for which the plug-in is not compiled");
  const auto offer = [&]<KGDType Candidate, typename T>() {
    if constexpr ((DTypes & Candidate) != 0) {
      if (dtype == Candidate) visitor.template operator()<T>();
    }
  };
  offer.template operator()<KG_BOOL, bool>();
  offer.template operator()<KG_INT8, int8_t>();
  offer.template operator()<KG_UINT8, uint8_t>();
  offer.template operator()<KG_INT32, int32_t>();
  offer.template operator()<KG_INT64, int64_t>();
  offer.template operator()<KG_FLOAT16, Eigen::half>();
  offer.template operator()<KG_BFLOAT16, Eigen::bfloat16>();
  offer.template operator()<KG_FLOAT32, float>();
  offer.template operator()<KG_FLOAT64, double>();
  offer.template operator()<KG_COMPLEX64, std::complex<float>>();
}

/// For ops that only move elements: one type stands for all those of its size.
template <typename Visitor>
void visit_by_size(const Array& array, const Visitor& visitor) {
  const size_t bytes = array.element_bytes();
  if (bytes == 1) visitor.template operator()<uint8_t>();
  if (bytes == 2) visitor.template operator()<uint16_t>();
  if (bytes == 4) visitor.template operator()<float>();
  if (bytes == 8) visitor.template operator()<double>();
}

// In movement.cpp. The further ops move 4-byte elements, and reduce_sum any.
void copy_into(const Array& x, const Array& y);
void shuffle_into(const Array& x, const Shape& permutation, const Array& y);
void reverse_into(const Array& x, const std::vector<bool>& axes, const Array& y);
Shape broadcast_shape(const Shape& a, const Shape& b);
/// `x` itself if it has the shape.
Array broadcast(const Array& x, const Shape& shape);

struct Op {
  const char* name;
  uint32_t dtypes;
  void (*run)(KGCall*);
  const char* composed = nullptr;
};

std::vector<Op> unary_ops();
std::vector<Op> binary_ops();
std::vector<Op> movement_ops();
std::vector<Op> indexing_ops();
std::vector<Op> reduction_ops();
std::vector<Op> contraction_ops();

}  // namespace kernelgate::eigen
