#include "adapter/reply.h"

#include <array>
#include <charconv>

#include "kernelgate/reports/names.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/json_field.h"

namespace kernelgate {
namespace {

constexpr std::array<std::string_view, 4> kReplyTypes{"result", "rejected", "unsupported", "error"};
constexpr size_t kMaxMessageBytes = 2000;
constexpr double kMaxNanoseconds = 1e18;

std::optional<JsonField> find_given(const JsonField& object, std::string_view key) {
  std::optional<JsonField> field = object.find(key);
  return field && !field->json().is_null() ? field : std::nullopt;
}

std::string text_of(const JsonField& object, std::string_view key) {
  const auto field = find_given(object, key);
  if (!field) return "";
  const std::string& text = field->string();
  return text.size() <= kMaxMessageBytes ? text : text.substr(0, kMaxMessageBytes) + "…";
}

OutputPlace read_place(const JsonField& field, const ReplyLimits& limits) {
  OutputPlace place{.name = field.at("name").string(),
                    .type = {field.at("dtype").dtype(), field.at("shape").integers()},
                    .offset = static_cast<uint64_t>(field.at("offset").integer())};
  if (const auto shared = find_given(field, "shared")) place.shared = shared->boolean();
  const uint64_t bytes = field.located([&] { return place.type.byte_size(); });
  const uint64_t room = place.shared ? limits.shared : limits.payload;
  if (place.offset > room || bytes > room - place.offset) {
    field.fail(format_text("claims {}, {} bytes at offset {}, but the {} has {} bytes",
                           format_type(place.type), bytes, static_cast<int64_t>(place.offset),
                           place.shared ? "shared memory" : "payload", room));
  }
  return place;
}

std::vector<OutputPlace> read_places(const JsonField& field, const ReplyLimits& limits) {
  std::vector<OutputPlace> places;
  uint64_t total = 0;
  for (const JsonField& item : field.items()) {
    places.push_back(read_place(item, limits));
    total += places.back().type.byte_size();
    if (total > limits.max_memory) {
      item.fail(format_text("the outputs claim {} bytes, more than --max-memory allows", total));
    }
  }
  return places;
}

std::vector<int64_t> read_times(const JsonField& field) {
  std::vector<int64_t> times;
  for (const Json& item : field.located([&]() -> auto& { return field.json().array(); })) {
    const double time = item.is_number() ? item.number() : -1;
    if (time < 0 || time > kMaxNanoseconds) field.fail(item.brief() + " is no duration");
    times.push_back(static_cast<int64_t>(time));
  }
  return times;
}

/// The N of `call_N_outputs`.
std::optional<int64_t> parse_call_key(std::string_view key) {
  constexpr std::string_view kPrefix = "call_";
  if (!key.starts_with(kPrefix)) return std::nullopt;
  int64_t call = 0;
  const char* end = std::from_chars(key.begin() + kPrefix.size(), key.end(), call).ptr;
  if (call < 2 || std::string_view(end, key.end()) != "_outputs") return std::nullopt;
  return call;
}

}  // namespace

void Reply::copy_outputs() {
  for (auto& [name, output] : outputs) output = output.copy();
  for (auto& [call, tensors] : later_outputs) {
    for (auto& [name, output] : tensors) output = output.copy();
  }
}

ReplyHeader read_reply(const Json& header, int64_t id, const ReplyLimits& limits) {
  const JsonField root(header, "its reply");
  ReplyHeader read;
  Reply& reply = read.reply;
  reply.kind = static_cast<ReplyKind>(root.at("type").choice("reply type", kReplyTypes));
  if (const int64_t given = root.at("id").integer(); given != id) {
    root.fail(format_text("answers request {}, not {}", given, id));
  }
  if (limits.payload > limits.max_memory) {
    root.fail(
        format_text("claims a payload of {} bytes, more than --max-memory allows", limits.payload));
  }
  if (reply.kind == ReplyKind::Result) {
    read.places = read_places(root.at("outputs"), limits);
    if (const auto times = find_given(root, "times_ns")) reply.times_ns = read_times(*times);
    if (const auto also = find_given(root, "also_outputs")) {
      for (OutputPlace& place : read_places(*also, limits)) {
        read.places.emplace_back(std::move(place)).is_also = true;
      }
    }
    for (const auto& [key, field] : root.members()) {
      const std::optional<int64_t> call = parse_call_key(key);
      if (!call) continue;
      reply.later_outputs[*call];  // A call that returned nothing is a fault too.
      for (OutputPlace& place : read_places(field, limits)) {
        read.places.emplace_back(std::move(place)).call = *call;
      }
    }
    if (const auto cpus = find_given(root, "cpus"); cpus && cpus->integer() > 0) {
      reply.cpus = cpus->integer();
    }
  } else {
    reply.message = text_of(root, "message");
    reply.error_kind = text_of(root, "kind");
    reply.argument = text_of(root, "argument");
    if (const auto step = find_given(root, "step")) reply.step = step->integer();
  }
  if (const auto restart = find_given(root, "restart")) reply.restart = restart->boolean();
  if (const auto faults = find_given(root, "faults")) {
    for (const JsonField& item : faults->items()) {
      reply.faults.push_back(
          {read_name<Fault>(item.at("fault"), "fault"), text_of(item, "message")});
    }
  }
  return read;
}

}  // namespace kernelgate
