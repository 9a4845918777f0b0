#include "kernels/indexing/gather.h"

#include <atomic>
#include <cstring>

#include "kernels/movement/items.h"
#include "kernels/movement/writer.h"

namespace kernelgate::reference {
namespace {

constexpr int64_t kSmallSlabBytes = int64_t{1} << 18;
constexpr int64_t kBlock = 2048;

/// The loads are independent, so the processor has as many in flight as it can with no prefetching.
template <typename Size>
void gather_short(Writer& writer, const std::byte* source, const int64_t* positions, int64_t count,
                  Size size) {
  for (int64_t first = 0; first < count; first += Writer::kChunk / size) {
    const int64_t last = std::min<int64_t>(count, first + Writer::kChunk / size);
    std::byte* target = writer.next();
#pragma GCC unroll 4
    for (int64_t i = first; i < last; ++i, target += size) {
      std::memcpy(target, source + positions[i] * size, size);
    }
    writer.advance((last - first) * size);
  }
}

void gather_long(Writer& writer, const std::byte* source, const int64_t* positions, int64_t count,
                 int64_t size) {
  // The hardware takes over once it has seen the start of an item.
  const int64_t head = std::min<int64_t>(size, 512);
  const int64_t ahead = 2048 / head;
  for (int64_t i = 0; i < count; ++i) {
    if (i + ahead < count) prefetch(source + positions[i + ahead] * size, head);
    writer.copy(source + positions[i] * size, size);
  }
}

}  // namespace

void gather_items(Tensor& output, const Tensor& x, int64_t outer, const Indices& indices) {
  if (output.size() == 0 || x.size() == 0) return indices.check();
  const int64_t tuples = indices.count();
  const int64_t item_bytes = static_cast<int64_t>(output.byte_size()) / (outer * tuples);
  const int64_t slab_bytes = static_cast<int64_t>(x.byte_size()) / outer;
  // Positions that every slab needs are worked out once.
  const Tensor shared = outer > 1 ? indices.flattened() : Tensor();

  std::atomic<bool> valid = true;
  const auto gather_range = [&](int64_t first, int64_t last) {
    Writer writer(output, first * item_bytes);
    const auto copy = [&](int64_t slab, const int64_t* positions, int64_t count) {
      const std::byte* source = x.bytes() + slab * slab_bytes;
      if (item_bytes > kCacheLine) return gather_long(writer, source, positions, count, item_bytes);
      visit_item_size(item_bytes,
                      [&](auto size) { gather_short(writer, source, positions, count, size); });
    };
    if (outer > 1) {
      return for_each_row(first, last, tuples, [&](int64_t slab, int64_t from, int64_t to) {
        // Reads that cover most of a small slab go quicker if it is fetched in order.
        if (slab_bytes <= std::min(kSmallSlabBytes, tuples * kCacheLine)) {
          prefetch(x.bytes() + slab * slab_bytes, slab_bytes);
        }
        copy(slab, shared.data<int64_t>() + from, to - from);
      });
    }
    int64_t positions[kBlock];
    for (; first < last && valid; first += kBlock) {
      const int64_t count = std::min(kBlock, last - first);
      if (indices.flatten(first, count, positions)) {
        copy(0, positions, count);
      } else {
        valid = false;
      }
    }
  };
  // Even the shortest item costs an index and a scattered read.
  parallel_for(outer * tuples, item_bytes + kCacheLine / 2, gather_range);
  if (!valid) indices.check();
}

}  // namespace kernelgate::reference
