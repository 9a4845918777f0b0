#include "adapter/session.h"

#include <omp.h>

#include <algorithm>
#include <cstdlib>
#include <new>
#include <utility>

#include "kernelgate/spec/format.h"
#include "process/signals.h"

namespace kernelgate {
namespace {

/// Cases below this size travel faster through the pipe.
constexpr uint64_t kShareFromBytes = uint64_t{256} << 10;
/// A spaced input ends with a block of this size, and has an empty one on each side.
constexpr uint64_t kBlockBytes = uint64_t{64} << 10;
/// For what an adapter puts around its outputs.
constexpr uint64_t kFenceRoom = uint64_t{1} << 20;
/// Up to this much shared memory stays paged in between cases.
constexpr uint64_t kKeepSharedBytes = uint64_t{1} << 30;
/// For an adapter to flush profiles and release its device.
constexpr Seconds kTimeToExit{2};

std::string start_message(const AdapterLaunch& launch, const std::string& cause,
                          std::string_view log) {
  std::string message = format_text("adapter {} did not start: {}", launch.argument, cause);
  while (log.ends_with('\n')) log.remove_suffix(1);
  if (!log.empty()) message += format_text("\nIt printed:\n{}", log);
  if (!launch.install.empty()) message += "\nTo install what it needs: " + launch.install;
  return message;
}

Command command_for(const AdapterLaunch& launch, const SessionOptions& options, int shared_file) {
  Command command = launch.command;
  command.environment["KERNELGATE_SHARED_FD"] = std::to_string(shared_file);
  if (options.threads) {
    command.environment["KERNELGATE_THREADS"] = std::to_string(*options.threads);
    command.environment["OMP_NUM_THREADS"] = std::to_string(*options.threads);
  }
  if (options.passive_waiting && std::getenv("OMP_WAIT_POLICY") == nullptr) {
    command.environment["OMP_WAIT_POLICY"] = "passive";
  }
  return command;
}

Tensor tensor_at(TensorType type, std::shared_ptr<std::byte> start) {
  if (reinterpret_cast<uintptr_t>(start.get()) % element_size(type.dtype) == 0) {
    return {std::move(type), std::move(start)};
  }
  Tensor aligned(std::move(type));
  std::copy_n(start.get(), aligned.byte_size(), aligned.bytes());
  return aligned;
}

uint64_t whole_blocks(uint64_t bytes) {
  return (bytes + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
}

/// Whether later cases might suffer from what this one did to the process.
bool spoils_process(const Reply& reply) {
  return reply.restart || reply.kind == ReplyKind::Crash || reply.kind == ReplyKind::Timeout ||
         std::any_of(reply.faults.begin(), reply.faults.end(), [](const ReportedFault& reported) {
           return reported.fault == Fault::OutOfBoundsWrite || reported.fault == Fault::Timing;
         });
}

}  // namespace

AdapterDidNotStart::AdapterDidNotStart(const AdapterLaunch& launch, std::string cause,
                                       const std::string& log)
    : InputError(start_message(launch, cause, log)), cause(std::move(cause)) {}

Session::Session(AdapterLaunch launch, const SessionOptions& options)
    : launch_(std::move(launch)), options_(options) {
  start();
}

void Session::start() {
  std::string cause;
  try {
    connection_.emplace(command_for(launch_, options_, memory_.descriptor()), memory_.descriptor());
    hello_ = read_hello(connection_->receive(deadline_after(options_.startup_timeout)).header);
    connection_->take_log();  // A banner belongs to no case.
    requests_ = 0;
    return;
  } catch (const ProcessEnded& ended) {
    cause = format_text("it {} before its handshake", ended.what());
  } catch (const DeadlinePassed&) {
    cause = format_text("no handshake within {:g} s (see --startup-timeout)",
                        options_.startup_timeout.count());
  } catch (const InputError& error) {
    cause = error.what();
  }
  const std::string log = connection_ ? connection_->take_log() : "";
  connection_.reset();
  throw AdapterDidNotStart(launch_, cause, log);
}

void Session::stop() {
  if (connection_) connection_->close(kTimeToExit);
  connection_.reset();
}

Reply Session::call(const AnalyzedCase& test_case, const NamedTensors& inputs,
                    const Repetition& repetition) {
  if (auto reason = why_unsupported(hello_, test_case)) {
    return {.kind = ReplyKind::Unsupported, .message = std::move(*reason)};
  }
  if (hello_.restart_after && requests_ >= *hello_.restart_after) stop();
  if (!connection_) start();
  const std::optional<SharedLayout> shared = share(test_case, inputs);
  const Request request = encode_request(++requests_, test_case, inputs, repetition, shared);
  // The judge's idle threads would spin for milliseconds, on the cores that the adapter needs.
  omp_pause_resource_all(omp_pause_soft);

  Reply reply{.kind = ReplyKind::Crash};
  try {
    connection_->send(request);
    reply = receive_reply(shared ? shared->size : 0);
  } catch (const ProcessEnded& ended) {
    reply.message = format_text("the adapter {}", ended.what());
  } catch (const DeadlinePassed&) {
    reply.kind = ReplyKind::Timeout;
    reply.message = format_text("no reply within {:g} s", options_.timeout.count());
  } catch (const InputError& error) {
    reply.message = format_text("the adapter broke the protocol: {}", error.what());
  } catch (const std::bad_alloc&) {
    reply.message = "the adapter's reply claims more memory than this machine gives";
  } catch (const Interrupted&) {
    connection_.reset();
    throw;
  }
  const bool discard = spoils_process(reply) || connection_->has_unsent();
  if (discard) connection_->close(Seconds(0));
  reply.log = connection_->take_log();
  reply.first_of_process = requests_ == 1;
  if (discard) connection_.reset();
  return reply;
}

Reply Session::receive_reply(uint64_t shared_bytes) {
  const Clock::time_point deadline = deadline_after(options_.timeout);
  const Message message = connection_->receive(deadline);
  ReplyHeader read = read_reply(message.header, requests_,
                                {message.payload_bytes, shared_bytes, options_.max_memory});
  const std::shared_ptr<std::byte> payload = allocate_storage(message.payload_bytes);
  connection_->receive_payload({payload.get(), message.payload_bytes}, deadline);
  for (OutputPlace& place : read.places) {
    std::shared_ptr<std::byte> start =
        place.shared ? memory_.at(place.offset)
                     : std::shared_ptr<std::byte>(payload, payload.get() + place.offset);
    NamedTensors& outputs = place.is_also    ? read.reply.also_outputs
                            : place.call > 1 ? read.reply.later_outputs[place.call]
                                             : read.reply.outputs;
    outputs[place.name] = tensor_at(std::move(place.type), std::move(start));
  }
  return std::move(read.reply);
}

Tensor Session::allocate_input(TensorType type) {
  const uint64_t offset = reserved_bytes_;
  const uint64_t end = aligned_offset(offset + type.byte_size());
  if (!shares_memory() || !memory_.reserve(end)) return Tensor(std::move(type));
  reserved_bytes_ = end;
  reservations_.push_back({Tensor(std::move(type), memory_.at(offset)), offset});
  return reservations_.back().tensor;
}

std::optional<uint64_t> Session::reserved_offset(const Tensor& tensor) const {
  for (const Reservation& reservation : reservations_) {
    const uintptr_t within = reinterpret_cast<uintptr_t>(tensor.bytes()) -
                             reinterpret_cast<uintptr_t>(reservation.tensor.bytes());
    if (within < reservation.tensor.byte_size() && within == aligned_offset(within)) {
      return reservation.offset + within;
    }
  }
  return std::nullopt;
}

std::optional<SharedLayout> Session::share(const AnalyzedCase& test_case,
                                           const NamedTensors& inputs) {
  if (std::exchange(last_shared_bytes_, 0) > kKeepSharedBytes) {
    memory_.discard_from(reserved_bytes_);
  }
  uint64_t input_bytes = 0;
  for (const auto& [name, tensor] : inputs) input_bytes += tensor.byte_size();
  // The analysis counts the outputs among much else, and room that is not written costs nothing.
  const uint64_t room = std::max(test_case.analysis.memory, input_bytes);
  if (!shares_memory() || room < kShareFromBytes) return std::nullopt;

  SharedLayout layout{.free = reserved_bytes_};
  for (const auto& [name, tensor] : inputs) {
    if (const std::optional<uint64_t> in_place = reserved_offset(tensor)) {
      layout.offsets[name] = *in_place;
      continue;
    }
    const uint64_t end = whole_blocks(layout.free) + kBlockBytes + whole_blocks(tensor.byte_size());
    layout.offsets[name] = end - aligned_offset(tensor.byte_size());
    layout.spaced.insert(name);
    layout.free = end + kBlockBytes;
  }
  if (!memory_.reserve(layout.free + room + kFenceRoom)) return std::nullopt;
  layout.size = memory_.size();
  last_shared_bytes_ = room;
  for (const auto& [name, tensor] : inputs) {
    if (reserved_offset(tensor)) continue;
    std::copy_n(tensor.bytes(), tensor.byte_size(), memory_.at(layout.offsets[name]).get());
  }
  return layout;
}

}  // namespace kernelgate
