#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kernelgate/spec/dtype.h"
#include "kernelgate/spec/error.h"
#include "kernelgate/spec/json.h"

namespace kernelgate {

/// A value in a user's document that knows its place, so that every complaint can name it:
/// `cases.json: case "pad/x": inputs.x.shape[0]: expected an integer, got "two"`.
class JsonField {
 public:
  /// `origin` names the document. `value` must outlive the field and those taken from it.
  JsonField(const Json& value, std::string origin) : value_(&value), origin_(std::move(origin)) {}

  const Json& json() const { return *value_; }
  [[noreturn]] void fail(std::string_view cause) const;

  /// Requires an object with no other keys; a stray one gets a "did you mean".
  void allow_keys(std::span<const std::string_view> keys) const;
  void allow_keys(std::initializer_list<std::string_view> keys) const {
    allow_keys(std::span(keys.begin(), keys.size()));
  }
  /// Requires `"format"` to be at least 1 and at most `newest`, and returns it.
  int64_t format(int64_t newest) const;

  JsonField at(std::string_view key) const;
  std::optional<JsonField> find(std::string_view key) const;
  std::vector<JsonField> items() const;
  std::vector<std::pair<std::string, JsonField>> members() const;

  bool boolean() const;
  int64_t integer() const;
  double number() const;
  const std::string& string() const;
  std::vector<std::string> strings() const;
  std::vector<int64_t> integers() const;
  DType dtype() const;
  /// The position of this string among `names`.
  size_t choice(std::string_view what, std::span<const std::string_view> names) const;

  /// Calls `read`, and adds this place to an InputError that it throws.
  template <typename Read>
  decltype(auto) located(Read&& read) const {
    try {
      return read();
    } catch (const InputError& error) {
      fail(error.what());
    }
  }

 private:
  JsonField child(const Json& value, std::string_view separator, std::string_view name) const;

  const Json* value_;
  std::string origin_;
  std::string path_;
};

}  // namespace kernelgate
