#include "parallel.h"

#include <gtest/gtest.h>

#include <new>
#include <vector>

namespace kernelgate::reference {
namespace {

TEST(Parallel, AlignedRangesCoverEachItemOnce) {
  std::vector<int> visits(1001);
  const auto visit = [&](int64_t first, int64_t last) {
    EXPECT_EQ(first % 16, 0);
    for (int64_t i = first; i < last; ++i) ++visits[i];
  };
  parallel_for(std::ssize(visits), kParallelBytes, visit, 16);
  EXPECT_EQ(visits, std::vector<int>(1001, 1));
}

TEST(Parallel, AnExceptionReachesTheCaller) {
  const auto fail_at_end = [](int64_t, int64_t last) {
    if (last == 100) throw std::bad_alloc();
  };
  EXPECT_THROW(parallel_for(100, kParallelBytes, fail_at_end), std::bad_alloc);
}

}  // namespace
}  // namespace kernelgate::reference
