#include "kernels/reduction/ranking.h"

#include <algorithm>
#include <cstring>

#include "kernels/reduction/candidates.h"
#include "kernels/reduction/reduce.h"
#include "parallel.h"

namespace kernelgate::reference {
namespace {

/// Finds the best `k` of a row, in order. It collects what beats the kth best so far, and prunes.
class RowRanker {
 public:
  RowRanker(const Tensor& x, int64_t k)
      : collector_(candidate_collector(x.dtype())),
        length_(x.shape().back()),
        k_(k),
        storage_(allocate_storage(std::min(length_, 2 * k + kBlock) * sizeof(Candidate))) {}

  const Candidate* rank(const std::byte* row) {
    auto* const first = reinterpret_cast<Candidate*>(storage_.get());
    Candidate* last = first;
    int64_t bar = collector_.first_bar(row, length_, k_);
    for (int64_t done = 0; done < length_;) {
      const int64_t count = std::min(length_ - done, kBlock);
      last = collector_.collect(last, row, done, done + count, bar);
      done += count;
      if (last - first >= 2 * k_) {
        std::nth_element(first, first + k_ - 1, last, kBefore);
        last = first + k_;
        bar = last[-1].key;
      }
    }
    std::sort(first, last, kBefore);
    return first;
  }

 private:
  static constexpr int64_t kBlock = 1024;
  static constexpr auto kBefore = [](const Candidate& a, const Candidate& b) {
    return a.key != b.key ? a.key > b.key : a.index < b.index;
  };

  Collector collector_;
  int64_t length_;
  int64_t k_;
  std::shared_ptr<std::byte> storage_;
};

}  // namespace

void find_extreme_positions(Tensor& output, const Tensor& x, int axis, End end) {
  if (output.size() == 0) return;
  std::vector<bool> reduced(x.rank());
  reduced[axis] = true;
  reduce(output, x, reduced, position_fold(x.dtype(), end));
}

void find_greatest(Tensor& values, Tensor& indices, const Tensor& x) {
  if (values.size() == 0) return;
  const int64_t k = values.shape().back();
  const int64_t element = part_bytes(x);
  const int64_t row_bytes = x.shape().back() * element;
  parallel_for(values.size() / k, row_bytes + 256 * k, [&](int64_t first, int64_t last) {
    RowRanker ranker(x, k);
    for (int64_t row = first; row < last; ++row) {
      const std::byte* source = x.bytes() + row * row_bytes;
      const Candidate* best = ranker.rank(source);
      for (int64_t i = 0; i < k; ++i) {
        indices.data<int64_t>()[row * k + i] = best[i].index;
        std::memcpy(values.bytes() + (row * k + i) * element, source + best[i].index * element,
                    element);
      }
    }
  });
}

}  // namespace kernelgate::reference
