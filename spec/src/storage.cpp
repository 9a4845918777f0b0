#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <new>

#include "kernelgate/spec/tensor.h"

namespace kernelgate {
namespace {

constexpr size_t kAlignment = 64;
constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kMostKept = size_t{512} << 20;

std::atomic<int64_t> live_blocks = 0;

/// Large blocks that are no longer in use. A miss frees as much as it then allocates, so keeping
/// them does not raise the peak.
class BlockPool {
 public:
  std::byte* take(size_t bytes) {
    const std::lock_guard lock(mutex_);
    const auto match = std::find_if(blocks_.begin(), blocks_.end(),
                                    [&](const Block& block) { return block.bytes == bytes; });
    if (match != blocks_.end()) {
      std::byte* data = match->data;
      blocks_.erase(match);
      kept_ -= bytes;
      return data;
    }
    trim(kept_ - std::min(kept_, bytes));
    void* data = std::aligned_alloc(kHugePage, bytes);
    if (data == nullptr) throw std::bad_alloc();
    madvise(data, bytes, MADV_HUGEPAGE);
    return static_cast<std::byte*>(data);
  }

  void give_back(std::byte* data, size_t bytes) {
    const std::lock_guard lock(mutex_);
    blocks_.push_back({data, bytes});
    kept_ += bytes;
    trim(kMostKept);
  }

 private:
  struct Block {
    std::byte* data;
    size_t bytes;
  };

  void trim(size_t most) {
    for (; kept_ > most; blocks_.pop_front()) {
      kept_ -= blocks_.front().bytes;
      std::free(blocks_.front().data);
    }
  }

  std::mutex mutex_;
  std::deque<Block> blocks_;
  size_t kept_ = 0;
};

template <typename Release>
std::shared_ptr<std::byte> counted(std::byte* data, Release release) {
  ++live_blocks;
  return {data, [release](std::byte* block) {
            release(block);
            --live_blocks;
          }};
}

}  // namespace

std::shared_ptr<std::byte> allocate_storage(size_t bytes) {
  if (bytes >= kHugePage) {
    // Never destroyed, because a static tensor may outlive it.
    static auto* const pool = new BlockPool;
    const size_t rounded = (bytes + kHugePage - 1) / kHugePage * kHugePage;
    return counted(pool->take(rounded),
                   [rounded](std::byte* data) { pool->give_back(data, rounded); });
  }
  // Aligning by hand is several times quicker than an aligned allocation.
  size_t space = bytes + kAlignment;
  auto* const block = new std::byte[space];
  void* start = block;
  return counted(static_cast<std::byte*>(std::align(kAlignment, bytes, start, space)),
                 [block](std::byte* /*data*/) { delete[] block; });
}

int64_t live_storage_count() { return live_blocks; }

}  // namespace kernelgate
