#include "request.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <stdexcept>

#include "buffers.h"
#include "kernelgate/codec/frame.h"

namespace kernelgate::host {
namespace {

[[noreturn]] void refuse(std::string_view what, std::string_view problem) {
  throw std::runtime_error(quote(what) + " " + std::string(problem));
}

const KGValue* optional_field(const KGValue& object, const char* key, KGValueType type) {
  const KGValue* value = kg_find(&object, key);
  if (value == nullptr || value->type == KG_NULL) return nullptr;
  if (value->type != type) refuse(key, "has the wrong type");
  return value;
}

const KGValue& field(const KGValue& object, const char* key, KGValueType type) {
  const KGValue* value = optional_field(object, key, type);
  if (value == nullptr) refuse(key, "is missing");
  return *value;
}

int64_t count_field(const KGValue& object, const char* key, int64_t fallback = 0) {
  const KGValue* value = optional_field(object, key, KG_INTEGER);
  if (value != nullptr && value->integer < 0) refuse(key, "is negative");
  return value != nullptr ? value->integer : fallback;
}

bool flag_field(const KGValue& object, const char* key) {
  const KGValue* value = optional_field(object, key, KG_BOOLEAN);
  return value != nullptr && value->integer != 0;
}

std::span<const KGValue> items_of(const KGValue& object, const char* key, KGValueType item_type,
                                  KGValueType type = KG_LIST) {
  const auto list = items(field(object, key, type));
  for (const KGValue& item : list) {
    if (item.type != item_type) refuse(key, "has an item of the wrong type");
  }
  return list;
}

const KGDTypeInfo* dtype_field(const KGValue& object) {
  const char* name = field(object, "dtype", KG_STRING).string;
  const KGDTypeInfo* dtype = kg_find_dtype(name);
  if (dtype == nullptr) refuse(name, "is no dtype");
  return dtype;
}

/// The bits of a value that a narrow float holds exactly.
uint64_t narrow_bits(double value, int exponent_bits, int mantissa_bits) {
  const int width = exponent_bits + mantissa_bits;
  const int least_exponent = 2 - (1 << (exponent_bits - 1));
  const int sign = std::signbit(value) ? 1 << width : 0;
  const double magnitude = std::fabs(value);
  if (std::isnan(value)) return width == 15 ? 0x7e00 : 0x7f;
  if (std::isinf(value)) return sign | ((1 << exponent_bits) - 1) << mantissa_bits;
  const int exponent =
      magnitude > 0 ? std::max(std::ilogb(magnitude), least_exponent) : least_exponent;
  return sign | (((exponent - least_exponent) << mantissa_bits) +
                 static_cast<int>(std::ldexp(magnitude, mantissa_bits - exponent)));
}

uint32_t float32_bits(double value) { return std::bit_cast<uint32_t>(static_cast<float>(value)); }

/// The element in the low bytes.
uint64_t element_bits(KGDType dtype, const KGValue& scalar) {
  if (dtype == KG_FLOAT16) return narrow_bits(scalar.real, 5, 10);
  if (dtype == KG_FLOAT8_E4M3FN) return narrow_bits(scalar.real, 4, 3);
  if (dtype == KG_FLOAT8_E5M2) return narrow_bits(scalar.real, 5, 2);
  if (dtype == KG_BFLOAT16) return float32_bits(scalar.real) >> 16;
  if (dtype == KG_FLOAT32) return float32_bits(scalar.real);
  if (dtype == KG_FLOAT64) return std::bit_cast<uint64_t>(scalar.real);
  if (dtype != KG_COMPLEX64) return static_cast<uint64_t>(scalar.integer);
  if (scalar.count != 2) refuse("scalar", "is not [re, im]");
  return float32_bits(scalar.items[0].real) | uint64_t{float32_bits(scalar.items[1].real)} << 32;
}

/// The document's values are const only to plug-ins.
KGValue& editable(const KGValue& value) { return const_cast<KGValue&>(value); }

void decode_special_numbers(const KGValue& value) {
  for (const KGValue& item : items(value)) decode_special_numbers(item);
  if (value.type != KG_STRING) return;
  constexpr std::pair<std::string_view, double> kSpecials[] = {
      {"NaN", NAN}, {"Infinity", INFINITY}, {"-Infinity", -INFINITY}, {"-0", -0.0}};
  for (const auto& [text, real] : kSpecials) {
    if (text != value.string) continue;
    editable(value) = {.type = KG_REAL, .key = value.key, .real = real};
    return;
  }
}

/// Replaces {"dtype": D, "scalar": V} with V and its bits.
void decode_element(const KGValue& attribute, Document& document) {
  const KGValue* found = kg_find(&attribute, "scalar");
  if (found == nullptr) return;
  KGValue scalar = *found;
  if (scalar.type == KG_STRING) {
    const std::string_view digits = scalar.string;
    const auto read = [&](auto whole) {
      if (std::from_chars(digits.begin(), digits.end(), whole).ec != std::errc())
        refuse(digits, "is no int64 or uint64");
      return KGValue{.type = KG_INTEGER,
                     .integer = static_cast<int64_t>(whole),
                     .real = static_cast<double>(whole)};
    };
    scalar = digits.starts_with('-') ? read(int64_t{}) : read(uint64_t{});
  }
  const uint64_t bits = element_bits(dtype_field(attribute)->dtype, scalar);
  scalar.element = std::memcpy(document.allocate_element(), &bits, sizeof bits);
  scalar.key = attribute.key;
  editable(attribute) = scalar;
}

size_t define(Request& request, const char* name) {
  request.numbers.emplace(name, request.names.size());
  request.names.push_back(name);
  return request.names.size() - 1;
}

size_t look_up(const Request& request, std::string_view name) {
  const auto found = request.numbers.find(name);
  if (found == request.numbers.end()) refuse(name, "is not defined");
  return found->second;
}

/// Whether the tensor ends with a block, and the blocks on both sides exist.
bool is_spaced(const RequestInput& input, size_t shared_bytes) {
  const size_t end = input.offset + round_up(input.bytes, kAlignment);
  return input.shared && end % kBlockBytes == 0 && input.offset >= kBlockBytes &&
         end + kBlockBytes <= shared_bytes;
}

RequestInput decode_input(const KGValue& object, size_t payload_bytes, const Request& request) {
  RequestInput input{.name = field(object, "name", KG_STRING).string};
  input.value = kg_find(&object, "value");
  if (input.value != nullptr) return input;
  if (const KGValue* as = optional_field(object, "as", KG_STRING)) input.as = as->string;
  input.type.dtype = dtype_field(object);
  for (const KGValue& size : items_of(object, "shape", KG_INTEGER)) {
    input.type.shape.push_back(size.integer);
  }
  const std::optional<size_t> bytes = byte_size(input.type);
  if (!bytes || input.type.shape.size() > KG_MAX_RANK) refuse(input.name, "has a bad shape");
  input.bytes = *bytes;
  input.offset = count_field(object, "offset");
  input.shared = flag_field(object, "shared");
  const auto checked = [&](uint64_t offset) {
    const size_t sent = input.shared ? request.shared_free : payload_bytes;
    if (offset > sent || input.bytes > sent - offset) {
      refuse(input.name, "lies beyond the bytes that were sent");
    }
    return offset;
  };
  checked(input.offset);
  input.spaced = flag_field(object, "spaced") && is_spaced(input, request.shared_free);
  if (optional_field(object, "run_offsets", KG_LIST) == nullptr) return input;
  for (const KGValue& offset : items_of(object, "run_offsets", KG_INTEGER)) {
    input.run_offsets.push_back(checked(offset.integer));
  }
  if (std::ssize(input.run_offsets) - request.warmup != request.runs) {
    refuse("run_offsets", "has not one for each run");
  }
  return input;
}

RequestStep decode_step(const KGValue& object, Request& request) {
  RequestStep step{field(object, "op", KG_STRING).string, &field(object, "attrs", KG_OBJECT)};
  decode_special_numbers(*step.attrs);
  for (const KGValue& attribute : items(*step.attrs)) decode_element(attribute, request.document);
  for (const KGValue& name : items_of(object, "inputs", KG_STRING)) {
    step.inputs.push_back(look_up(request, name.string));
  }
  for (const KGValue& name : items_of(object, "outputs", KG_STRING)) {
    step.outputs.push_back(define(request, name.string));
  }
  return step;
}

void decode_gradient(const KGValue& gradient, Request& request) {
  request.has_gradient = true;
  look_up(request, field(gradient, "of", KG_STRING).string);
  look_up(request, field(gradient, "upstream", KG_STRING).string);
  for (const KGValue& name : items_of(gradient, "wrt", KG_STRING, KG_OBJECT)) {
    look_up(request, name.key);
    define(request, name.string);
  }
}

}  // namespace

std::optional<size_t> byte_size(const TensorType& type) {
  // Strides multiply the other sizes of an empty tensor too, so they must not overflow either.
  int64_t extent = static_cast<int64_t>(type.element_bytes());
  bool empty = false;
  for (const int64_t size : type.shape) {
    empty |= size == 0;
    if (size < 0 || (size != 0 && extent > (int64_t{1} << 61) / size)) return std::nullopt;
    if (size != 0) extent *= size;
  }
  if (empty) return 0;
  if (static_cast<uint64_t>(extent) > codec::kMaxPayloadBytes) return std::nullopt;
  return extent;
}

Request decode_request(std::string_view header, uint64_t payload_bytes) {
  Request request{Document(header)};
  const KGValue& root = request.document.root();
  const std::string_view type = field(root, "type", KG_STRING).string;
  if (type != "run") refuse(type, "is no type of request");
  request.id = field(root, "id", KG_INTEGER).integer;
  request.warmup = count_field(root, "warmup");
  request.runs = count_field(root, "runs", 1);
  if (request.runs == 0) refuse("runs", "is 0");
  if (const KGValue* run = optional_field(root, "also_return", KG_INTEGER)) {
    request.also_return = run->integer;
    editable(*run) = {.key = run->key};  // A kernel must not know which of its runs are judged.
  }
  request.calls = count_field(root, "calls", 1);
  request.watch_ms = count_field(root, "watch_ms");
  request.check_leak = flag_field(root, "check_leak");
  if (const KGValue* shared = optional_field(root, "shared", KG_OBJECT)) {
    request.shared_size = count_field(*shared, "size");
    request.shared_free = count_field(*shared, "free");
    if (request.shared_free > request.shared_size) refuse("free", "is beyond the size");
  }
  for (const KGValue& input : items_of(root, "inputs", KG_OBJECT)) {
    request.inputs.push_back(decode_input(input, payload_bytes, request));
    define(request, request.inputs.back().name);
  }
  for (const KGValue& step : items_of(root, "steps", KG_OBJECT)) {
    request.steps.push_back(decode_step(step, request));
  }
  if (const KGValue* gradient = optional_field(root, "gradient", KG_OBJECT)) {
    decode_gradient(*gradient, request);
  }
  for (const KGValue& name : items_of(root, "outputs", KG_STRING)) {
    request.outputs.push_back(look_up(request, name.string));
  }
  return request;
}

}  // namespace kernelgate::host
