#include "fence.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <utility>

namespace kernelgate::host {
namespace {

/// Null unless AddressSanitizer is in the process, which it may be for the plug-in's sake alone.
template <typename Function>
Function* sanitizer(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

/// The signal handler locks and allocates. That is sound here: it runs in the thread that strayed,
/// which was in a kernel, and so in neither this file nor the allocator.
struct Trap {
  std::mutex mutex;
  std::vector<const Fence*> fences;
  std::optional<Fault> stray_read;
  std::function<void(const Fault&)> report;
  struct sigaction earlier{};

  const Fence* fence_near(const std::byte* address) const {
    const auto nearest = std::min_element(fences.begin(), fences.end(), [&](auto* a, auto* b) {
      return a->distance_to(address) < b->distance_to(address);
    });
    if (nearest == fences.end()) return nullptr;
    const size_t distance = (*nearest)->distance_to(address);
    return distance > 0 && distance <= kGuardBytes ? *nearest : nullptr;
  }

  [[noreturn]] void stop(const Fault& fault) const {
    report(fault);
    _exit(1);
  }
};

/// Never destroyed, since a plug-in's threads outlive main().
Trap& trap() {
  static Trap* const instance = new Trap;
  return *instance;
}

/// Returns whether the access is to be tried again. It is a write if it faults on a readable page.
bool catch_stray_access(std::byte* address) {
  thread_local const std::byte* last_address = nullptr;
  const std::lock_guard lock(trap().mutex);
  std::optional<Fault>& stray_read = trap().stray_read;
  if (const Fence* fence = trap().fence_near(address)) {
    if (std::exchange(last_address, address) == address) {
      trap().stop(fence->describe(address, true));
    }
    if (!stray_read) stray_read = fence->describe(address, false);
    if (mprotect(pages_of({address, 1}).data(), page_bytes(), PROT_READ) == 0) return true;
  }
  if (stray_read) trap().stop(*stray_read);
  return false;
}

void on_segmentation_fault(int signal, siginfo_t* info, void* context) {
  if (info->si_code > 0 && catch_stray_access(static_cast<std::byte*>(info->si_addr))) return;
  const struct sigaction& earlier = trap().earlier;
  if ((earlier.sa_flags & SA_SIGINFO) != 0) return earlier.sa_sigaction(signal, info, context);
  sigaction(signal, &earlier, nullptr);
  raise(signal);
}

/// The line of a sanitizer's report that names the place in the source, in brackets.
std::string summary_of(std::string_view report) {
  constexpr std::string_view kStart = "SUMMARY: ";
  const size_t start = report.find(kStart);
  if (start == std::string_view::npos) return "";
  report.remove_prefix(start + kStart.size());
  return " (" + std::string(report.substr(0, report.find('\n'))) + ")";
}

/// The sanitizer has printed its report, with the kernel's stack, and is about to exit.
void on_sanitizer_report(const char* report) {
  const auto* address = sanitizer<const std::byte*()>("__asan_get_report_address")();
  const bool is_write = sanitizer<int()>("__asan_get_report_access_type")() != 0;
  const size_t bytes = sanitizer<size_t()>("__asan_get_report_access_size")();
  const std::lock_guard lock(trap().mutex);
  // A wide access may start inside the tensor.
  for (size_t i = 0; i < bytes; ++i) {
    if (const Fence* fence = trap().fence_near(address + i)) {
      const Fault fault = fence->describe(address + i, is_write);
      trap().stop({fault.kind, fault.message + summary_of(report)});
    }
  }
}

}  // namespace

Fence::Fence(const char* name, Bytes tensor, std::byte fill)
    : name_(name), tensor_(tensor), fill_(fill) {
  for (const Bytes side : {before(), after()}) std::fill(side.begin(), side.end(), fill);
  forbid(true);
  const std::lock_guard lock(trap().mutex);
  trap().fences.push_back(this);
}

Fence::~Fence() {
  forbid(false);
  const std::lock_guard lock(trap().mutex);
  std::erase(trap().fences, this);
}

Bytes Fence::before() const { return {pages_of(tensor_).data(), tensor_.data()}; }

Bytes Fence::after() const {
  const Bytes pages = pages_of(tensor_);
  return {tensor_.data() + tensor_.size(), pages.data() + pages.size()};
}

void Fence::forbid(bool is_forbidden) const {
  using Marker = void(const void*, size_t);
  static Marker* const poison = sanitizer<Marker>("__asan_poison_memory_region");
  static Marker* const unpoison = sanitizer<Marker>("__asan_unpoison_memory_region");
  if (poison == nullptr) return;
  // With a page of the guard, so that the sanitizer speaks first, and names the line.
  Marker* mark = is_forbidden ? poison : unpoison;
  mark(before().data() - page_bytes(), before().size() + page_bytes());
  mark(after().data(), after().size() + page_bytes());
}

std::optional<Fault> Fence::check() const {
  std::optional<Fault> fault;
  forbid(false);
  for (const Bytes side : {after(), before()}) {
    if (fault || side.empty()) continue;
    if (side[0] == fill_ && std::memcmp(side.data(), side.data() + 1, side.size() - 1) == 0) {
      continue;
    }
    const auto is_changed = [&](std::byte held) { return held != fill_; };
    fault = describe(&*std::find_if(side.begin(), side.end(), is_changed), true);
  }
  forbid(true);
  return fault;
}

size_t Fence::distance_to(const std::byte* address) const {
  const auto at = reinterpret_cast<uintptr_t>(address);
  const auto start = reinterpret_cast<uintptr_t>(tensor_.data());
  if (at < start) return start - at;
  return at < start + tensor_.size() ? 0 : at - start - tensor_.size() + 1;
}

Fault Fence::describe(const std::byte* address, bool is_write) const {
  const size_t distance = distance_to(address);
  const bool is_before = std::less<>()(address, tensor_.data());
  const size_t gap = is_before ? distance : distance - 1;
  std::string message = is_write ? "the call wrote " : "the call read ";
  message += gap == 0 ? "just" : std::to_string(gap) + (gap == 1 ? " byte" : " bytes");
  message.append(is_before ? " before the start of " : " past the end of ").append(name_);
  message.append(", at offset ").append(is_before ? "-" : "");
  message += std::to_string(is_before ? gap : tensor_.size() + gap);
  message.append(" of its ").append(std::to_string(tensor_.size())).append(" bytes");
  return {is_write ? "out_of_bounds_write" : "out_of_bounds_read", message};
}

void trap_stray_accesses(std::function<void(const Fault&)> report) {
  trap().report = std::move(report);
  struct sigaction action{};
  action.sa_sigaction = on_segmentation_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &trap().earlier);
  using Setter = void(void (*)(const char*));
  if (auto* set = sanitizer<Setter>("__asan_set_error_report_callback")) set(on_sanitizer_report);
}

void stop_after_stray_read() {
  const std::lock_guard lock(trap().mutex);
  if (const std::optional<Fault>& stray_read = trap().stray_read) trap().stop(*stray_read);
}

}  // namespace kernelgate::host
