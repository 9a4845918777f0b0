#include "run/workers.h"

#include <omp.h>
#include <sched.h>

#include <algorithm>
#include <future>
#include <vector>

namespace kernelgate {

void unbind_main_thread() {
  if (omp_get_proc_bind() == omp_proc_bind_false) return;
  cpu_set_t cores;
  CPU_ZERO(&cores);
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> ids(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, ids.data());
    for (const int id : ids) CPU_SET(id, &cores);
  }
  sched_setaffinity(0, sizeof cores, &cores);
}

void run_workers(int count, const std::function<void(int)>& work) {
  if (count == 1) return work(0);
  const int threads = std::max(1, omp_get_max_threads() / count);
  std::vector<std::future<void>> workers;
  workers.reserve(count);
  for (int worker = 0; worker < count; ++worker) {
    workers.push_back(std::async(std::launch::async, [&work, threads, worker] {
      omp_set_num_threads(threads);
      work(worker);
    }));
  }
  for (std::future<void>& worker : workers) worker.get();
}

}  // namespace kernelgate
