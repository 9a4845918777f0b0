#include "judge/pieces.h"

#include <exception>

#include "kernelgate/spec/interruption.h"

namespace kernelgate {

void for_each_piece(int64_t count, const std::function<void(int64_t)>& body) {
  constexpr int64_t kFewestForThreads = 8;
  if (count < kFewestForThreads) {
    for (int64_t index = 0; index < count; ++index) body(index);
    return;
  }
  std::exception_ptr failure;
  int64_t failed_index = count;
#pragma omp parallel for schedule(dynamic, 2)
  for (int64_t index = 0; index < count; ++index) {
    try {
      throw_if_interrupted();
      body(index);
    } catch (...) {
#pragma omp critical(kernelgate_piece_failure)
      if (index < failed_index) {
        failed_index = index;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace kernelgate
