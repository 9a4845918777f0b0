#include "kernels/elementwise/broadcast_reader.h"

#include <algorithm>
#include <cstring>

#include "kernels/vectorised.h"

namespace kernelgate::reference {
namespace {

template <typename Word>
void repeat_word(std::byte* block, int64_t count) {
  Word first;
  std::memcpy(&first, block, sizeof first);
  for (int64_t i = 0; i < count; ++i) std::memcpy(block + i * sizeof first, &first, sizeof first);
}

void repeat_first(std::byte* block, int64_t count, int64_t element_size) {
  switch (element_size) {
    case 1:
      return repeat_word<uint8_t>(block, count);
    case 2:
      return repeat_word<uint16_t>(block, count);
    case 4:
      return repeat_word<uint32_t>(block, count);
    default:
      return repeat_word<uint64_t>(block, count);
  }
}

}  // namespace

void BroadcastReader::open(const Tensor& tensor, const Shape& shape, DType dtype) {
  data_ = tensor.bytes();
  stored_size_ = static_cast<int64_t>(element_size(tensor.dtype()));
  block_size_ = static_cast<int64_t>(element_size(dtype));
  convert_ = converter(tensor.dtype(), dtype);
  repeat_first_ = vectorised<&repeat_first>();
  converts_ = tensor.dtype() != dtype;

  rank_ = 0;
  period_ = 1;
  int64_t total = 1;
  int64_t stride = 1;
  for (int back = 1; back <= std::ssize(shape); ++back) {
    const int64_t size = shape[shape.size() - back];
    if (size == 1) continue;
    const bool repeated = back > tensor.rank() || tensor.shape()[tensor.rank() - back] == 1;
    if (rank_ > 0 && repeated == (axes_[rank_ - 1].stride == 0)) {
      axes_[rank_ - 1].size *= size;
    } else {
      axes_[rank_++] = {size, repeated ? 0 : stride};
    }
    total *= size;
    if (!repeated) {
      stride *= size;
      period_ = total;
    }
  }
  if (rank_ == 0) axes_[rank_++] = {1, 1};

  // A scalar or a bias is laid out once, instead of once for each block.
  const int64_t block = kBlockBytes / block_size_;
  holds_period_ = period_ < total && period_ <= block;
  if (holds_period_) gather(0, std::min(total, period_ - 1 + block));
}

const void* BroadcastReader::read(int64_t first, int64_t count) {
  if (holds_period_) return buffer_.data() + (period_ == 1 ? 0 : first % period_) * block_size_;
  if (!converts_ && axes_[0].stride != 0) {
    if (rank_ == 1) return data_ + first * stored_size_;
    Position position;
    const int64_t offset = locate(first, position);
    if (position[0] + count <= axes_[0].size) return data_ + offset * stored_size_;
  }
  gather(first, count);
  return buffer_.data();
}

void BroadcastReader::prefetch(int64_t first, int64_t count) const {
  if (rank_ > 1 || holds_period_) return;
  constexpr int64_t kLine = 64;
  for (int64_t byte = 0; byte < count * stored_size_; byte += kLine) {
    __builtin_prefetch(data_ + first * stored_size_ + byte);
  }
}

int64_t BroadcastReader::locate(int64_t index, Position& position) const {
  int64_t offset = 0;
  for (int axis = 0; axis < rank_; ++axis) {
    position[axis] = index % axes_[axis].size;
    index /= axes_[axis].size;
    offset += position[axis] * axes_[axis].stride;
  }
  return offset;
}

void BroadcastReader::gather(int64_t first, int64_t count) {
  Position position{};
  int64_t offset = locate(first, position);
  for (std::byte* to = buffer_.data(); count > 0;) {
    const int64_t run = std::min(count, axes_[0].size - position[0]);
    const bool repeated = axes_[0].stride == 0;
    convert_(data_ + offset * stored_size_, to, repeated ? 1 : run);
    if (repeated) repeat_first_(to, run, block_size_);
    to += run * block_size_;
    count -= run;

    offset -= position[0] * axes_[0].stride;
    position[0] = 0;
    for (int axis = 1; axis < rank_; ++axis) {
      offset += axes_[axis].stride;
      if (++position[axis] < axes_[axis].size) break;
      offset -= axes_[axis].size * axes_[axis].stride;
      position[axis] = 0;
    }
  }
}

}  // namespace kernelgate::reference
