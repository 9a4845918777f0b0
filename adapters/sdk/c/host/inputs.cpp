#include "inputs.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace kernelgate::host {
namespace {

/// Within the cache, a copy is cheaper than a checksum. Larger inputs stay where they arrived.
constexpr size_t kMaxCopiedBytes = size_t{4} << 20;

bool is_strided(const Value& value) { return std::string_view(value.as) == "strided"; }

Value value_at(const RequestInput& input, Bytes bytes) {
  Value value = make_value(input.type, bytes);
  value.as = input.as;
  value.is_watched = true;
  return value;
}

/// Copies row-major data to its place, and has `guard` see that it stays so.
void fill(const char* name, Value& value, Bytes source, Guard& guard) {
  if (!is_strided(value)) {
    std::copy(source.begin(), source.end(), value.bytes.begin());
    return guard.watch_copy(name, value.bytes, source);
  }
  const DLTensor view = as_input(name, value).tensor;
  const size_t width = value.type.element_bytes();
  for (size_t i = 0; i < source.size() / width; ++i) {
    std::memcpy(kg_element(&view, static_cast<int64_t>(i)), &source[i * width], width);
  }
  guard.watch_input(name, value.bytes);
}

}  // namespace

Inputs::Inputs(const Request& request, Bytes payload, Pool& pool, SharedMemory& shared)
    : request_(request), payload_(payload), pool_(pool), shared_(shared) {
  for (const RequestInput& input : request.inputs) {
    if (input.run_offsets.empty()) {
      values_.push_back(place(input));
    } else {
      changing_.push_back({values_.size(), {allocate(input), allocate(input)}});
      values_.emplace_back();
    }
  }
  load(0);
}

Bytes Inputs::arrived(const RequestInput& input, size_t offset) const {
  return {(input.shared ? shared_.data() : payload_.data()) + offset, input.bytes};
}

Value Inputs::allocate(const RequestInput& input) {
  Value value = value_at(input, {});
  value.bytes = pool_.take(input.bytes * (is_strided(value) ? 2 : 1));
  guard_.fence_input(input.name, value.bytes);
  if (!is_strided(value)) return value;
  // Column-major with a gap after each element, so that no stride is that of a contiguous tensor.
  std::fill(value.bytes.begin(), value.bytes.end(), kPoison);
  int64_t stride = 2;
  for (size_t axis = 0; axis < value.strides.size(); stride *= value.type.shape[axis++]) {
    value.strides[axis] = stride;
  }
  return value;
}

Value Inputs::place(const RequestInput& input) {
  if (input.value != nullptr) return {.non_tensor = input.value, .is_watched = true};
  Value value = value_at(input, arrived(input, input.offset));
  if (input.spaced && input.bytes > kMaxCopiedBytes && !is_strided(value) && !request_.is_timed()) {
    shared_.isolate(value.bytes);
    guard_.fence_input(input.name, value.bytes);
    guard_.watch_input(input.name, value.bytes);
    return value;
  }
  Value copy = allocate(input);
  fill(input.name, copy, value.bytes, guard_);
  return copy;
}

/// Two runs in one place and then two in the other, so that the last two share theirs.
size_t Inputs::turn_of(int64_t run) const {
  return static_cast<size_t>((request_.warmup + request_.runs - 1 - run) / 2 % 2);
}

void Inputs::load(int64_t run) {
  if (std::exchange(loaded_run_, run) == run) return;
  loaded_guard_ = {};
  for (Changing& changing : changing_) {
    const RequestInput& input = request_.inputs[changing.input];
    Value& value = values_[changing.input] = changing.places[turn_of(run)];
    fill(input.name, value, arrived(input, input.run_offsets[run]), loaded_guard_);
  }
}

void Inputs::check_loaded(std::vector<Fault>& faults) {
  std::exchange(loaded_guard_, {}).check(faults);
}

void Inputs::check(std::vector<Fault>& faults) const {
  loaded_guard_.check(faults);
  guard_.check(faults);
}

}  // namespace kernelgate::host
