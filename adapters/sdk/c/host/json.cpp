#include "json.h"

#include <cstring>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>
#include <vector>

namespace kernelgate::host {
namespace {

constexpr size_t kMaxDepth = 128;

/// nlohmann/json's SAX interface. Items wait on a stack until their container closes.
class Builder {
 public:
  explicit Builder(std::pmr::memory_resource& arena) : arena_(arena) { stack_.reserve(32); }

  bool null() { return push({.type = KG_NULL}); }
  bool boolean(bool value) { return push({.type = KG_BOOLEAN, .integer = value}); }
  bool number_integer(int64_t value) {
    return push({.type = KG_INTEGER, .integer = value, .real = static_cast<double>(value)});
  }
  bool number_unsigned(uint64_t value) {
    if (value <= INT64_MAX) return number_integer(static_cast<int64_t>(value));
    return push({.type = KG_REAL, .real = static_cast<double>(value)});
  }
  bool number_float(double value, const std::string& /*text*/) {
    return push({.type = KG_REAL, .real = value});
  }
  bool string(const std::string& text) { return push({.type = KG_STRING, .string = keep(text)}); }
  static bool binary(const nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool key(const std::string& text) {
    key_ = keep(text);
    return true;
  }
  bool start_object(size_t /*count*/) { return open(KG_OBJECT); }
  bool start_array(size_t /*count*/) { return open(KG_LIST); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }
  static bool parse_error(size_t /*at*/, const std::string& /*token*/, const std::exception& why) {
    throw std::runtime_error(why.what());
  }

  /// Moves the values from `first` on off the stack, into the arena.
  const KGValue* pop(size_t first) {
    const size_t bytes = (stack_.size() - first) * sizeof(KGValue);
    auto* kept = static_cast<KGValue*>(arena_.allocate(bytes, alignof(KGValue)));
    std::uninitialized_copy(stack_.data() + first, stack_.data() + stack_.size(), kept);
    stack_.resize(first);
    return kept;
  }

 private:
  const char* keep(const std::string& text) {
    void* kept = arena_.allocate(text.size() + 1, 1);
    return static_cast<const char*>(std::memcpy(kept, text.c_str(), text.size() + 1));
  }
  bool push(KGValue value) {
    value.key = std::exchange(key_, nullptr);
    stack_.push_back(value);
    return true;
  }
  bool open(KGValueType type) {
    if (open_.size() == kMaxDepth) throw std::runtime_error("it is nested too deeply");
    open_.push_back(stack_.size());
    return push({.type = type});
  }
  bool close() {
    const size_t container = open_.back();
    open_.pop_back();
    stack_[container].count = static_cast<int32_t>(stack_.size() - container - 1);
    stack_[container].items = pop(container + 1);
    return true;
  }

  std::pmr::memory_resource& arena_;
  std::vector<KGValue> stack_;
  std::vector<size_t> open_;
  const char* key_ = nullptr;
};

}  // namespace

Document::Document(std::string_view text)
    : arena_(std::make_unique<std::pmr::monotonic_buffer_resource>(8192)) {
  Builder builder(*arena_);
  nlohmann::json::sax_parse(text.begin(), text.end(), &builder);
  root_ = builder.pop(0);
}

std::string quote(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace kernelgate::host
