#include "kernelgate/spec/json_field.h"

#include <algorithm>

#include "kernelgate/spec/format.h"

namespace kernelgate {

void JsonField::fail(std::string_view cause) const {
  throw InputError(format_text("{}: {}{}{}", origin_, path_, path_.empty() ? "" : ": ", cause));
}

JsonField JsonField::child(const Json& value, std::string_view separator,
                           std::string_view name) const {
  JsonField field(value, origin_);
  field.path_ = path_;
  field.path_.append(path_.empty() ? "" : separator).append(name);
  return field;
}

void JsonField::allow_keys(std::span<const std::string_view> keys) const {
  located([&] {
    for (const auto& [key, value] : json().object()) {
      if (std::find(keys.begin(), keys.end(), key) == keys.end()) {
        throw InputError(unknown_name("key", key, keys));
      }
    }
  });
}

int64_t JsonField::format(int64_t newest) const {
  const JsonField field = at("format");
  const int64_t version = field.integer();
  if (version < 1) field.fail("formats are numbered from 1");
  if (version > newest) {
    field.fail(format_text("format {} is newer than this kernelgate reads ({}); upgrade kernelgate",
                           version, newest));
  }
  return version;
}

JsonField JsonField::at(std::string_view key) const {
  return child(*located([&] { return &json().at(key); }), ".", key);
}

std::optional<JsonField> JsonField::find(std::string_view key) const {
  const Json* member = json().find(key);
  if (member == nullptr) return std::nullopt;
  return child(*member, ".", key);
}

std::vector<JsonField> JsonField::items() const {
  std::vector<JsonField> fields;
  for (const Json& item : *located([&] { return &json().array(); })) {
    fields.push_back(child(item, "", "[" + std::to_string(fields.size()) + "]"));
  }
  return fields;
}

std::vector<std::pair<std::string, JsonField>> JsonField::members() const {
  std::vector<std::pair<std::string, JsonField>> fields;
  for (const auto& [key, value] : *located([&] { return &json().object(); })) {
    fields.emplace_back(key, child(value, ".", key));
  }
  return fields;
}

bool JsonField::boolean() const {
  return located([&] { return json().boolean(); });
}

int64_t JsonField::integer() const {
  return located([&] { return json().integer(); });
}

double JsonField::number() const {
  return located([&] { return json().number(); });
}

const std::string& JsonField::string() const {
  return *located([&] { return &json().string(); });
}

std::vector<std::string> JsonField::strings() const {
  std::vector<std::string> values;
  for (const JsonField& item : items()) values.push_back(item.string());
  return values;
}

std::vector<int64_t> JsonField::integers() const {
  return located([&] { return json().integers(); });
}

DType JsonField::dtype() const {
  return located([&] { return parse_dtype(json().string()); });
}

size_t JsonField::choice(std::string_view what, std::span<const std::string_view> names) const {
  const auto found = std::find(names.begin(), names.end(), string());
  if (found == names.end()) fail(unknown_name(what, string(), names));
  return found - names.begin();
}

}  // namespace kernelgate
