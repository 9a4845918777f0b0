#include "run.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <thread>

#include "inputs.h"

namespace kernelgate::host {
namespace {

bool has_same_bits(const Value& a, const Value& b) {
  return a.type.dtype == b.type.dtype && a.type.shape == b.type.shape &&
         (a.bytes.empty() || std::memcmp(a.bytes.data(), b.bytes.data(), a.bytes.size()) == 0);
}

class Run {
 public:
  Run(const KGPlugin& plugin, const Request& request, Bytes payload, Pool& pool,
      SharedMemory& shared)
      : plugin_(plugin),
        request_(request),
        pool_(pool),
        shared_(shared),
        inputs_(request, payload, pool, shared) {}

  Outcome execute() && {
    if (choose_functions() && prepare()) {
      if (repeat()) run_last();
      if (plugin_.prepare != nullptr && plugin_.release != nullptr) plugin_.release(state_);
    }
    check_inputs();
    return std::move(outcome_);
  }

 private:
  bool is_sound() const { return outcome_.failure.status == KG_OK && outcome_.faults.empty(); }

  /// Before each later call too, which could undo a change. A fault is reported once.
  void check_inputs() {
    if (has_input_fault_) return;
    const size_t fault_count = outcome_.faults.size();
    inputs_.check(outcome_.faults);
    has_input_fault_ = outcome_.faults.size() > fault_count;
  }

  bool unsupported(const std::string& message) {
    outcome_.failure = {.status = KG_UNSUPPORTED, .message = message};
    return false;
  }

  bool choose_functions() {
    const std::span ops(plugin_.ops, plugin_.op_count);
    const auto named = [&](std::string_view name) {
      return std::find_if(ops.begin(), ops.end(), [&](const KGOp& op) { return op.name == name; });
    };
    whole_graph_ = request_.has_gradient;
    for (const RequestStep& step : request_.steps) {
      auto op = named(step.op);
      if (op == ops.end()) op = named("*");
      if (op == ops.end()) return unsupported(std::string("the plug-in has no ") + step.op);
      functions_.push_back(op->run);
      whole_graph_ |= op->run == nullptr;
    }
    if (whole_graph_ && plugin_.run_graph == nullptr) {
      return unsupported("the plug-in has no run_graph");
    }
    return true;
  }

  bool succeeded(const Pass& pass) {
    if (!pass.ok()) outcome_.failure = pass.failure();
    return pass.ok();
  }

  bool prepare() {
    if (plugin_.prepare == nullptr) return true;
    Pass pass(request_, inputs_.values(), pool_, {});
    pass.call_hook(plugin_.prepare, {});
    state_ = pass.state;
    return succeeded(pass);
  }

  Pass run_pass(std::optional<std::byte> poison, SharedMemory* shared = nullptr) {
    Pass pass(request_, inputs_.values(), pool_, {poison, shared, state_});
    if (whole_graph_) {
      pass.call_hook(plugin_.run_graph, request_.outputs);
    } else {
      pass.call_steps(functions_);
    }
    return pass;
  }

  /// Returns false if the pass failed.
  bool record(const Pass& pass) {
    pass.guard().check(outcome_.faults);
    outcome_.used_own_clock |= pass.used_own_clock();
    return succeeded(pass);
  }

  /// Every run but the last. Returns false if one failed.
  bool repeat() {
    for (int64_t run = -request_.warmup; run < request_.runs - 1; ++run) {
      inputs_.load(request_.warmup + run);
      const size_t mark = pool_.mark();
      const Pass pass = run_pass(std::nullopt);
      if (run == request_.also_return && pass.ok()) outcome_.also_outputs = collect(pass, true);
      if (!record(pass)) return false;
      inputs_.check_loaded(outcome_.faults);
      if (run >= 0) outcome_.times_ns.push_back(pass.nanoseconds());
      // A fault is reported once, and its thread may still be writing to the buffers.
      if (!outcome_.faults.empty()) return false;
      pool_.release(mark);
    }
    return true;
  }

  void run_last() {
    const int64_t run = request_.warmup + request_.runs - 1;
    inputs_.load(run);
    // Where the data changes, what an earlier run left is as wrong as poison, and unlike poison it
    // does not tell the kernel that this run is judged.
    const bool poisons = run == 0 || std::all_of(request_.inputs.begin(), request_.inputs.end(),
                                                 [](auto& x) { return x.run_offsets.empty(); });
    const Pass pass = run_pass(poisons ? std::optional(kPoison) : std::nullopt,
                               request_.is_timed() ? nullptr : &shared_);
    if (pass.ok()) outcome_.outputs = collect(pass, request_.watch_ms > 0);
    if (!record(pass)) return;
    outcome_.times_ns.push_back(pass.nanoseconds());
    if (outcome_.faults.empty()) run_later_calls(pass, poisons && may_be_unwritten(pass));
  }

  Bytes copy_of(Bytes bytes) {
    std::byte* place = shared_.take(bytes.size());
    if (place == nullptr) return outcome_.copies.emplace_back(bytes.begin(), bytes.end());
    std::copy(bytes.begin(), bytes.end(), place);
    return {place, bytes.size()};
  }

  /// The outputs of a pass that has just ended. It is a fault if they are still changing.
  std::vector<Value> collect(const Pass& pass, bool copies) {
    std::vector<Value> outputs;
    for (const size_t value : request_.outputs) {
      Value& output = outputs.emplace_back(pass.values()[value]);
      if (copies) output.bytes = copy_of(output.bytes);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(request_.watch_ms));
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Bytes taken = outputs[i].bytes;
      const Bytes now = pass.values()[request_.outputs[i]].bytes;
      // A later step's change of its input is another fault.
      if (outputs[i].is_watched || now.empty()) continue;
      if (glimpse(now) == outputs[i].glimpse &&
          (!copies || std::memcmp(taken.data(), now.data(), now.size()) == 0)) {
        continue;
      }
      outcome_.faults.push_back({"timing", std::string(request_.names[request_.outputs[i]]) +
                                               " was still being written after the call returned"});
    }
    return outputs;
  }

  bool may_be_unwritten(const Pass& pass) const {
    const auto results = std::span(pass.values()).subspan(request_.inputs.size());
    return std::ranges::any_of(results, [](const Value& value) {
      return !value.bytes.empty() && holds_poison(value.bytes, value.type.element_bytes());
    });
  }

  /// The second call also serves to find unwritten elements and leaks.
  void run_later_calls(const Pass& first, bool checks_written) {
    const bool checks_leak = request_.check_leak && plugin_.live_count != nullptr;
    const int64_t call_count = std::max<int64_t>(plugin_.prepare != nullptr ? request_.calls : 1,
                                                 checks_written || checks_leak ? 2 : 1);
    const int64_t live_count = checks_leak ? plugin_.live_count() : 0;
    for (int64_t call = 2; call <= call_count; ++call) {
      check_inputs();
      if (!is_sound()) return;
      const size_t mark = pool_.mark();
      const Pass pass = run_pass(kOtherPoison);
      if (!record(pass)) return;
      if (call == 2 && checks_written) check_all_written(first, pass);
      if (call == 2 && checks_leak && is_sound()) check_leak(live_count);
      if (!is_sound()) return;
      std::vector<Value> outputs;
      for (const size_t value : request_.outputs) outputs.push_back(pass.values()[value]);
      if (!std::ranges::equal(outputs, outcome_.outputs, has_same_bits)) {
        outcome_.later_call = call;
        outcome_.later_outputs = std::move(outputs);
        return;
      }
      pool_.release(mark);
    }
  }

  void check_all_written(const Pass& first, const Pass& second) {
    for (size_t i = request_.inputs.size(); i < first.values().size(); ++i) {
      const Value& value = first.values()[i];
      if (value.bytes.empty()) continue;
      check_written(request_.names[i], value.bytes, second.values()[i].bytes,
                    value.type.element_bytes(), outcome_.faults);
    }
  }

  /// The outputs are the host's, so the library should hold nothing more after a call.
  void check_leak(int64_t before) {
    const int64_t after = plugin_.live_count();
    if (after <= before) return;
    outcome_.faults.push_back({"leak", "one more call took the live count from " +
                                           std::to_string(before) + " to " +
                                           std::to_string(after)});
  }

  const KGPlugin& plugin_;
  const Request& request_;
  Pool& pool_;
  SharedMemory& shared_;
  Inputs inputs_;
  std::vector<KGFunction> functions_;
  bool whole_graph_ = false;
  bool has_input_fault_ = false;
  void* state_ = nullptr;
  Outcome outcome_;
};

}  // namespace

Outcome run_request(const KGPlugin& plugin, const Request& request, Bytes payload, Pool& pool,
                    SharedMemory& shared) {
  shared.begin_request(request.shared_size, request.shared_free);
  return Run(plugin, request, payload, pool, shared).execute();
}

}  // namespace kernelgate::host
