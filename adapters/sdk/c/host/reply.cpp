#include "reply.h"

#include <algorithm>
#include <thread>

namespace kernelgate::host {
namespace {

/// Builds a JSON object or list out of items that are already JSON.
class Items {
 public:
  Items& add(std::string_view item) {
    if (!text_.empty()) text_ += ',';
    text_ += item;
    return *this;
  }
  Items& add(std::string_view key, std::string_view item) {
    add("\"");
    text_.append(key).append("\":").append(item);
    return *this;
  }
  std::string list() const { return '[' + text_ + ']'; }
  std::string object() const { return '{' + text_ + '}'; }

 private:
  std::string text_;
};

std::string integer_list(const std::vector<int64_t>& integers) {
  Items list;
  for (const int64_t integer : integers) list.add(std::to_string(integer));
  return list.list();
}

std::string describe_op(const KGOp& op, uint32_t abi_minor) {
  // Before version 1.1, all bits set meant the ten dtypes that there were.
  const uint32_t named = abi_minor == 0 ? op.dtypes & KG_USUAL_DTYPES : op.dtypes;
  Items dtypes;
  for (int i = 0; i < KG_DTYPE_COUNT; ++i) {
    if ((named & kg_dtype_info(i)->dtype) != 0) dtypes.add(quote(kg_dtype_info(i)->name));
  }
  Items entry;
  if (op.dtypes != 0) entry.add("dtypes", dtypes.list());
  if (op.composed != nullptr) entry.add("composed", quote(op.composed));
  return entry.object();
}

void add_failure(const Failure& failure, Items& header) {
  if (failure.status == KG_REJECTED) {
    header.add("type", R"("rejected")").add("message", quote(failure.message));
    if (!failure.kind.empty()) header.add("kind", quote(failure.kind));
    if (!failure.argument.empty()) header.add("argument", quote(failure.argument));
    if (failure.step >= 0) header.add("step", std::to_string(failure.step));
    return;
  }
  const std::string subject = failure.argument.empty() ? "" : failure.argument + ": ";
  header.add("type", failure.status == KG_UNSUPPORTED ? R"("unsupported")" : R"("error")");
  header.add("message", quote(subject + failure.message));
}

std::string fault_list(const std::vector<Fault>& faults) {
  Items list;
  for (const Fault& fault : faults) {
    list.add(Items().add("fault", quote(fault.kind)).add("message", quote(fault.message)).object());
  }
  return list.list();
}

/// Where the bytes are in shared memory, after a copy if need be; null if there is no room.
const std::byte* share(Bytes bytes, SharedMemory& shared) {
  if (shared.contains(bytes.data())) return bytes.data();
  std::byte* place = shared.take(bytes.size());
  if (place != nullptr) std::copy(bytes.begin(), bytes.end(), place);
  return place;
}

std::string add_outputs(const Request& request, const std::vector<Value>& values,
                        SharedMemory& shared, std::vector<Bytes>& payload) {
  Items outputs;
  size_t offset = 0;
  for (const Bytes part : payload) offset += part.size();
  for (size_t i = 0; i < values.size(); ++i) {
    const Value& value = values[i];
    Items tensor;
    tensor.add("name", quote(request.names[request.outputs[i]]));
    tensor.add("dtype", quote(value.type.dtype->name)).add("shape", integer_list(value.type.shape));
    if (const std::byte* place = share(value.bytes, shared)) {
      tensor.add("offset", std::to_string(place - shared.data())).add("shared", "true");
    } else {
      tensor.add("offset", std::to_string(offset));
      payload.push_back(value.bytes);
      offset += value.bytes.size();
    }
    outputs.add(tensor.object());
  }
  return outputs.list();
}

}  // namespace

Reply hello(const KGPlugin& plugin, bool has_shared_memory) {
  Items ops;
  for (const KGOp& op : std::span(plugin.ops, plugin.op_count)) {
    ops.add(quote(op.name) + ':' + describe_op(op, plugin.abi_minor));
  }
  Items features;
  features.add(R"("changing_inputs")");
  if ((plugin.features & KG_GRADIENT) != 0) features.add(R"("gradient")");
  if ((plugin.features & KG_PLAIN) != 0) features.add(R"("plain")");
  if ((plugin.features & KG_STRIDED) != 0) features.add(R"("strided")");
  if (plugin.live_count != nullptr) features.add(R"("live_count")");
  if (has_shared_memory) features.add(R"("shared_memory")");
  Items header;
  header.add("type", R"("hello")").add("protocol", "1").add("name", quote(plugin.name));
  header.add("version", quote(plugin.version != nullptr ? plugin.version : ""));
  return {header.add("ops", ops.object()).add("features", features.list()).object()};
}

Reply unavailable(std::string_view message) {
  return {Items().add("type", R"("unavailable")").add("message", quote(message)).object()};
}

Reply reply_to(const Request& request, const Outcome& outcome, SharedMemory& shared) {
  Reply reply;
  Items header;
  header.add("id", std::to_string(request.id));
  if (outcome.failure.status == KG_OK) {
    header.add("type", R"("result")").add("times_ns", integer_list(outcome.times_ns));
    if (!outcome.used_own_clock) {
      static const std::string cpus = std::to_string(std::thread::hardware_concurrency());
      header.add("cpus", cpus);
    }
    header.add("outputs", add_outputs(request, outcome.outputs, shared, reply.payload));
    if (!outcome.also_outputs.empty()) {
      header.add("also_outputs", add_outputs(request, outcome.also_outputs, shared, reply.payload));
    }
    if (outcome.later_call > 0) {
      header.add("call_" + std::to_string(outcome.later_call) + "_outputs",
                 add_outputs(request, outcome.later_outputs, shared, reply.payload));
    }
  } else {
    add_failure(outcome.failure, header);
  }
  if (!outcome.faults.empty()) header.add("faults", fault_list(outcome.faults));
  reply.header = header.object();
  return reply;
}

Reply last_reply(int64_t id, const Fault& fault) {
  Items header;
  header.add("id", std::to_string(id)).add("type", R"("error")");
  header.add("message", quote(fault.message)).add("faults", fault_list({fault}));
  return {header.add("restart", "true").object()};
}

Reply last_rejection(int64_t id, std::string_view message) {
  Items header;
  add_failure({.status = KG_REJECTED, .message = std::string(message)}, header);
  return {header.add("id", std::to_string(id)).add("restart", "true").object()};
}

}  // namespace kernelgate::host
