// A request's header, decoded and checked, so that running it needs no further checks.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "json.h"

namespace kernelgate::host {

struct TensorType {
  const KGDTypeInfo* dtype = nullptr;
  std::vector<int64_t> shape;

  size_t element_bytes() const { return dtype->dlpack.bits / 8; }
};

/// Empty if a size is negative, or the sizes are absurd.
std::optional<size_t> byte_size(const TensorType& type);

struct RequestInput {
  const char* name = "";
  const char* as = "";
  const KGValue* value = nullptr;  ///< Set where the input is no tensor.
  TensorType type;
  size_t offset = 0;
  size_t bytes = 0;
  bool shared = false;
  bool spaced = false;
  std::vector<size_t> run_offsets;  ///< Empty, or one for each run, warm-ups included.
};

/// Values are numbered: the inputs, then the steps' outputs, then the gradients.
struct RequestStep {
  const char* op = "";
  const KGValue* attrs = nullptr;
  std::vector<size_t> inputs;
  std::vector<size_t> outputs;
};

struct Request {
  Document document;
  int64_t id = 0;
  std::vector<const char*> names;  ///< Of every value.
  std::unordered_map<std::string_view, size_t> numbers;
  std::vector<RequestInput> inputs;
  std::vector<RequestStep> steps;
  std::vector<size_t> outputs;
  bool has_gradient = false;
  bool check_leak = false;
  int64_t warmup = 0;
  int64_t runs = 1;
  int64_t calls = 1;
  std::optional<int64_t> also_return;
  int64_t watch_ms = 0;
  size_t shared_size = 0;
  size_t shared_free = 0;

  /// Then no tensor is used in shared memory, whose small pages would slow the kernel.
  bool is_timed() const { return warmup > 0 || runs > 1 || watch_ms > 0; }
};

/// Throws std::runtime_error, with the cause, unless every name is defined and every tensor lies
/// within the payload or the shared memory.
Request decode_request(std::string_view header, uint64_t payload_bytes);

}  // namespace kernelgate::host
