#include <charconv>
#include <limits>
#include <set>

#include "json_fields.h"
#include "kernelgate/reports/forms.h"
#include "kernelgate/reports/names.h"
#include "kernelgate/spec/files.h"
#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

template <typename T>
void decode(const JsonField& field, T& value);

struct Reader {
  void required(const char* key, auto& value) const { decode(object.at(key), value); }
  void usual(const char* key, auto& value) const {
    const std::optional<JsonField> member = object.find(key);
    if (member && !member->json().is_null()) decode(*member, value);
  }
  void sparse(const char* key, auto& value) const { usual(key, value); }

  const JsonField& object;
};

/// No integer of a report is negative.
uint64_t read_natural(const JsonField& field, uint64_t most) {
  uint64_t value = 0;
  bool valid = false;
  if (field.json().is_string()) {
    const std::string& text = field.string();
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    valid = error == std::errc() && end == text.data() + text.size();
  } else {
    value = static_cast<uint64_t>(field.integer());
    valid = field.integer() >= 0;
  }
  if (!valid || value > most) {
    field.fail(format_text("expected an integer from 0 to {}, got {}", most, field.json().brief()));
  }
  return value;
}

void validate(const JsonField&, const auto&) {}

void validate(const JsonField& field, const Shard& shard) {
  if (shard.index < 1 || shard.index > shard.count) {
    field.fail(format_text("there is no shard {}/{}", shard.index, shard.count));
  }
}

void validate(const JsonField& field, const MismatchMap& map) {
  if (int64_t{map.rows} * map.columns != std::ssize(map.counts)) {
    field.fail(
        format_text("{} counts for {} by {} cells", map.counts.size(), map.rows, map.columns));
  }
}

template <typename T>
void decode(const JsonField& field, T& value) {
  if constexpr (std::same_as<T, Json>) {
    value = field.json();
  } else if constexpr (std::same_as<T, std::string>) {
    value = field.string();
  } else if constexpr (std::same_as<T, bool>) {
    value = field.boolean();
  } else if constexpr (std::same_as<T, double>) {
    value = field.number();
  } else if constexpr (std::integral<T>) {
    value = static_cast<T>(read_natural(field, std::numeric_limits<T>::max()));
  } else if constexpr (std::same_as<T, DType>) {
    value = field.dtype();
  } else if constexpr (std::is_enum_v<T>) {
    value = read_name<T>(field, "value");
  } else if constexpr (requires { value.has_value(); }) {
    decode(field, value.emplace());
  } else if constexpr (requires { value.begin(); }) {
    const std::vector<JsonField> items = field.items();
    value.resize(items.size());
    for (size_t i = 0; i < items.size(); ++i) decode(items[i], value[i]);
  } else {
    field.located([&] { field.json().object(); });
    const Reader reader{field};
    fields(reader, value);
    validate(field, value);
  }
}

void require_listed_adapters(const JsonField& root, const Report& report) {
  std::set<std::string_view> names;
  for (const AdapterInfo& adapter : report.adapters) {
    if (!names.insert(adapter.name).second) {
      root.at("adapters").fail(format_text("{} is listed twice", Json(adapter.name).brief()));
    }
  }
  const auto require = [&](const char* key, const auto& items) {
    for (size_t i = 0; i < items.size(); ++i) {
      if (names.contains(items[i].adapter)) continue;
      root.at(key).items()[i].fail(
          format_text("adapter {} is not in \"adapters\"", Json(items[i].adapter).brief()));
    }
  };
  require("results", report.results);
  require("sweeps", report.sweeps);
}

}  // namespace

Report read_report(const Json& document, const std::string& origin) {
  const JsonField root(document, origin);
  root.format(kReportFormat);
  if (document.find("results") == nullptr) {
    root.fail("this is not a report: it has no \"results\". --json writes one");
  }
  Report report;
  decode(root, report);
  decode(root.at("results"), report.results);
  require_listed_adapters(root, report);
  return report;
}

Report load_report(const std::filesystem::path& path) {
  Report report = read_report(read_own_json_file(path), path.string());
  if (!report.unfinished.empty()) {
    throw InputError(
        format_text("{}: its run did not finish: {}", path.string(), report.unfinished));
  }
  return report;
}

}  // namespace kernelgate
