// The .npy reader must refuse with InputError, or give a tensor of the type in the header.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "kernelgate/spec/error.h"
#include "kernelgate/spec/npy.h"

using namespace kernelgate;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const int file = memfd_create("fuzz.npy", 0);
  static const std::filesystem::path path = "/proc/self/fd/" + std::to_string(file);
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) != static_cast<ssize_t>(size))
    std::abort();
  try {
    const Tensor tensor = read_npy(path);
    if (tensor.type() != read_npy_type(path) || tensor.byte_size() > size) std::abort();
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
