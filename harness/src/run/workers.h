#pragma once

#include <functional>

namespace kernelgate {

/// Under OMP_PROC_BIND, OpenMP ties the main thread to one core as the program loads, and every
/// worker and adapter would inherit that. This gives it all of OpenMP's places back.
void unbind_main_thread();

/// Calls `work(0)` to `work(count - 1)` at once, each on a thread of its own with its share of
/// the OpenMP threads, and waits for all. Then throws the first exception, if there was one.
void run_workers(int count, const std::function<void(int)>& work);

}  // namespace kernelgate
