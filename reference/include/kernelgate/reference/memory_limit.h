#pragma once

namespace kernelgate::reference {

/// The most GB/s, read and written, at which `threads` threads copy 64 MiB, with memcpy or with
/// streaming stores. Smaller tensors can beat it from the caches.
double measure_memory_limit(int threads);

}  // namespace kernelgate::reference
