// JSON, read straight into the values that plug-ins see.
#pragma once

#include <kernelgate/plugin.h>

#include <memory>
#include <memory_resource>
#include <span>
#include <string>
#include <string_view>

namespace kernelgate::host {

/// A parsed header, and the memory that its values point into.
class Document {
 public:
  /// Throws std::runtime_error.
  explicit Document(std::string_view text);

  const KGValue& root() const { return *root_; }
  /// Eight bytes that live as long as the values.
  void* allocate_element() { return arena_->allocate(8, 8); }

 private:
  std::unique_ptr<std::pmr::monotonic_buffer_resource> arena_;
  const KGValue* root_;
};

inline std::span<const KGValue> items(const KGValue& value) {
  return {value.items, static_cast<size_t>(value.count)};
}

/// A JSON string. Bytes that are not UTF-8 become U+FFFD.
std::string quote(std::string_view text);

}  // namespace kernelgate::host
