#include "process/shared_memory.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstring>

#include "kernelgate/spec/error.h"
#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

// Each growth makes both processes map the file anew and fault its pages in again.
constexpr uint64_t kGrowthStep = uint64_t{64} << 20;

}  // namespace

SharedMemory::SharedMemory() : file_(memfd_create("kernelgate", MFD_CLOEXEC | MFD_ALLOW_SEALING)) {
  if (!file_.is_open()) {
    throw InputError(format_text("cannot create a memory file: {}", std::strerror(errno)));
  }
  // A child that shortened the file would end this process with SIGBUS.
  fcntl(file_.number(), F_ADD_SEALS, F_SEAL_SHRINK);
}

bool SharedMemory::reserve(uint64_t bytes) {
  if (bytes <= size_) return true;
  const uint64_t size = (bytes + kGrowthStep - 1) / kGrowthStep * kGrowthStep;
  if (ftruncate(file_.number(), static_cast<off_t>(size)) != 0) return false;
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file_.number(), 0);
  if (start == MAP_FAILED) return false;
  mapping_.reset(static_cast<std::byte*>(start), [size](std::byte* old) { munmap(old, size); });
  size_ = size;
  return true;
}

std::shared_ptr<std::byte> SharedMemory::at(uint64_t offset) const {
  return {mapping_, mapping_.get() + offset};
}

void SharedMemory::discard_from(uint64_t offset) {
  fallocate(file_.number(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
            static_cast<off_t>(size_ - offset));
}

}  // namespace kernelgate
