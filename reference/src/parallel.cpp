#include "parallel.h"

#include <omp.h>
#include <sched.h>

#include <exception>

namespace kernelgate::reference {

namespace {

/// Linux may wake a worker on the core of the thread that woke it. OpenMP's threads wait by
/// spinning, so the two would then take turns of milliseconds in every region. The worker steps
/// off that core, and keeps its affinity.
void leave_core(int core) {
  cpu_set_t allowed;
  if (sched_getcpu() != core || sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return;
  if (CPU_COUNT(&allowed) < omp_get_num_threads()) return;
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  if (sched_setaffinity(0, sizeof(others), &others) == 0) {
    sched_setaffinity(0, sizeof(allowed), &allowed);
  }
}

}  // namespace

void run_on_threads(int64_t count, int64_t alignment,
                    const std::function<void(int64_t, int64_t)>& body) {
  const int64_t blocks = (count + alignment - 1) / alignment;
  const int callers_core = sched_getcpu();
  std::exception_ptr failure;
#pragma omp parallel
  {
    const int64_t threads = omp_get_num_threads();
    const int64_t thread = omp_get_thread_num();
    if (thread > 0) leave_core(callers_core);
    const int64_t first = blocks * thread / threads * alignment;
    const int64_t last = std::min(count, blocks * (thread + 1) / threads * alignment);
    try {
      if (first < last) body(first, last);
    } catch (...) {
      // One that left the region would end the process.
#pragma omp critical(kernelgate_failure)
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace kernelgate::reference
