#include "kernelgate/spec/tensor.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "elements.h"
#include "kernelgate/spec/error.h"
#include "kernelgate/spec/format.h"

namespace kernelgate {

static_assert(std::numeric_limits<long double>::digits >= 64, "long double must hold any int64");
static_assert(std::endian::native == std::endian::little, "tensor bytes are little-endian");

int64_t element_count(std::span<const int64_t> shape) {
  constexpr int64_t kMostElements = int64_t{1} << 56;
  // Sizes beside a 0 are held to the limit too, since strides are their products.
  int64_t product = 1;
  bool empty = false;
  for (const int64_t size : shape) {
    if (size < 0) throw InputError("the shape " + format_shape(shape) + " has a negative size");
    empty |= size == 0;
    if (__builtin_mul_overflow(product, std::max<int64_t>(size, 1), &product) ||
        product > kMostElements) {
      throw InputError("the shape " + format_shape(shape) +
                       " is too large: its element count overflows the limit of 2^56");
    }
  }
  return empty ? 0 : product;
}

Shape unravel(int64_t index, std::span<const int64_t> shape) {
  Shape coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    coordinates[axis] = index % shape[axis];
    index /= shape[axis];
  }
  return coordinates;
}

std::string format_shape(std::span<const int64_t> shape) {
  return format_text("[{}]", join_text(shape));
}

std::string format_type(const TensorType& type) {
  return format_text("{} {}", dtype_name(type.dtype), format_shape(type.shape));
}

Tensor::Tensor(TensorType type)
    : type_(std::move(type)), size_(type_.size()), storage_(allocate_storage(byte_size())) {}

Tensor::Tensor(TensorType type, std::shared_ptr<std::byte> storage)
    : type_(std::move(type)), size_(type_.size()), storage_(std::move(storage)) {}

Tensor Tensor::view(TensorType type, void* data) {
  return {std::move(type), {std::shared_ptr<std::byte>(), static_cast<std::byte*>(data)}};
}

Tensor Tensor::of(DType dtype, Shape shape, const std::vector<long double>& parts) {
  Tensor tensor(dtype, std::move(shape));
  if (std::ssize(parts) != tensor.part_count()) {
    throw InputError(format_text("{} values for {}", parts.size(), format_type(tensor.type())));
  }
  for (int64_t i = 0; i < tensor.part_count(); ++i) tensor.set_part(i, parts[i]);
  return tensor;
}

long double Tensor::part(int64_t index) const {
  return visit_parts(
      dtype(), [&]<typename T>(std::type_identity<T>) -> long double { return data<T>()[index]; });
}

void Tensor::set_part(int64_t index, long double value) {
  visit_parts(dtype(), [&]<typename T>(std::type_identity<T>) {
    if constexpr (std::is_integral_v<T>) {
      // A negative value wraps in an unsigned dtype, which a direct conversion leaves undefined.
      data<T>()[index] =
          value < 0 ? static_cast<T>(static_cast<__int128_t>(value)) : static_cast<T>(value);
    } else {
      data<T>()[index] = static_cast<T>(static_cast<double>(value));
    }
  });
}

Tensor Tensor::reshaped(Shape shape) const {
  if (element_count(shape) != size_) {
    throw InputError(format_type(type_) + " cannot take the shape " + format_shape(shape));
  }
  return {TensorType{dtype(), std::move(shape)}, storage_};
}

Tensor Tensor::flat_slice(int64_t first, int64_t count) const {
  return {TensorType{dtype(), {count}}, {storage_, storage_.get() + first * element_size(dtype())}};
}

Tensor Tensor::copy() const {
  Tensor result(type_);
  std::copy_n(bytes(), byte_size(), result.bytes());
  return result;
}

bool same_bits(const Tensor& a, const Tensor& b) {
  return a.type() == b.type() &&
         (a.size() == 0 || std::memcmp(a.bytes(), b.bytes(), a.byte_size()) == 0);
}

std::string format_part(DType dtype, long double value) {
  if (dtype == DType::Bool && (value == 0 || value == 1)) return value == 0 ? "false" : "true";
  if (!is_inexact(dtype)) return Json::whole(value).dump();
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value < 0 ? "-Infinity" : "Infinity";
  return format_number(shortest_decimal(dtype, static_cast<double>(value)));
}

std::string format_element(const Tensor& tensor, int64_t index) {
  const DType dtype = tensor.dtype();
  if (dtype != DType::Complex64) return format_part(dtype, tensor.part(index));
  return format_text("[{}, {}]", format_part(dtype, tensor.part(2 * index)),
                     format_part(dtype, tensor.part(2 * index + 1)));
}

}  // namespace kernelgate
