#include "sweep/sweeper.h"

#include <omp.h>

#include <algorithm>
#include <mutex>

#include "kernelgate/spec/format.h"
#include "kernelgate/spec/op.h"
#include "process/signals.h"
#include "run/verdict.h"
#include "run/workers.h"
#include "sweep/measure.h"

namespace kernelgate {
namespace {

/// Patterns in one request: enough to hide its cost, and few enough to stay in the cache.
constexpr int64_t kChunk = 1 << 18;
constexpr int kMostDefaultJobs = 4;

/// The output's dtype. Throws InputError unless the op can be swept.
DType checked_output(const Op& op, const Json& attrs, DType dtype) {
  if (!is_float(dtype) || element_size(dtype) > 4) {
    throw InputError("--dtype: a sweep takes a float of 8, 16 or 32 bits");
  }
  if (!op.elementwise || op.inputs.size() != 1) {
    throw InputError(format_text("--op: {} is not a unary elementwise op", op.name));
  }
  const TensorType x{dtype, {1}};
  try {
    return infer(op, {&x, 1}, resolve_attributes(op, attrs, dtype))[0].dtype;
  } catch (const OpError& error) {
    throw InputError(error.what() +
                     std::string(error.kind == ErrorKind::InvalidDType ? "" : " (see --attrs)"));
  }
}

/// The same however they were ordered, and whether or not defaults were spelt out.
Json telling_attributes(const Op& op, const Json& attrs) {
  Json telling;
  for (const AttributeSpec& attribute : op.attributes) {
    const Json* value = attrs.find(attribute.name);
    if (value == nullptr) continue;
    if (value->dump() == Json(-0.0).dump()) {
      telling.set(attribute.name, *value);
    } else if (!attribute.fallback || *value != *attribute.fallback) {
      telling.set(attribute.name, value->is_integer() ? Json(value->integer()) : *value);
    }
  }
  return telling;
}

}  // namespace

Sweeper::Sweeper(std::string op, Json attrs, Patterns patterns, Shard shard, Allowances allowances)
    : op_(std::move(op)),
      attrs_(std::move(attrs)),
      patterns_(patterns),
      output_(checked_output(get_op(op_), attrs_, patterns_.dtype)),
      allowances_(std::move(allowances)),
      first_(patterns_.count() * (shard.index - 1) / shard.count),
      last_(patterns_.count() * shard.index / shard.count),
      next_(first_),
      checked_((last_ - first_ + kChunk - 1) / kChunk) {
  if (first_ == last_) throw InputError("this shard holds no patterns");
}

int Sweeper::usual_jobs() const {
  return last_ - first_ > 64 * kChunk ? std::min(omp_get_max_threads(), kMostDefaultJobs) : 1;
}

Sweep Sweeper::empty_sweep() const {
  const Op& op = get_op(op_);
  Sweep sweep{.op = op_,
              .dtype = patterns_.dtype,
              .every = patterns_.every,
              .attrs = telling_attributes(op, attrs_)};
  if (op.accuracy.rule == Rule::Ulp || op.accuracy.rule == Rule::Exact) {
    sweep.allowed_ulp = op.accuracy.ulps;
  }
  return sweep;
}

/// Its id differs from those of other sweeps, whose reports may be merged with this one's.
AnalyzedCase Sweeper::chunk_case(int64_t first, const Tensor& x) const {
  std::string id = format_text("sweep/{}-{}-{:#x}-to-{:#x}", op_, dtype_name(patterns_.dtype),
                               patterns_.bits(first), patterns_.bits(first + x.size() - 1));
  if (patterns_.every > 1) id += format_text("-every-{}", patterns_.every);
  if (const Json attrs = telling_attributes(get_op(op_), attrs_); attrs.is_object()) {
    for (const auto& [name, value] : attrs.object()) {
      id += format_text("-{}={}", name, value.is_string() ? value.string() : value.dump());
    }
  }
  const Step step{.op = op_, .inputs = {"x"}, .attrs = attrs_, .outputs = {"y"}};
  return AnalyzedCase(Case{.id = id,
                           .inputs = {{.name = "x", .tensor = TensorSource::of(x)}},
                           .graph = {{step}, std::nullopt}});
}

std::optional<Result> Sweeper::work(Session& session, Sweep& part, ProgressMeter& progress) {
  const Tensor buffer = session.allocate_input({patterns_.dtype, {kChunk}});
  for (int64_t first = 0; caught_signal() == 0 && (first = next_.fetch_add(kChunk)) < last_;) {
    Tensor x = buffer.flat_slice(0, std::min(kChunk, last_ - first));
    patterns_.fill(x, first);
    const AnalyzedCase test_case = chunk_case(first, x);
    const Reply reply = session.call(test_case, {{"x", x}});
    const auto y = reply.outputs.find("y");
    if (!reply.faults.empty() || y == reply.outputs.end() ||
        y->second.type() != TensorType{output_, x.shape()}) {
      next_ = last_;
      patterns_.fill(x, first);  // The adapter may have written to it.
      Result result = judge_reply(test_case, {{"x", x}}, reply, {allowances_});
      result.log = reply.log;
      return result;
    }
    const uint64_t failures = part.failures;
    measure(test_case, allowances_, patterns_, first, x, y->second, part);
    checked_[(first - first_) / kChunk] = 1;
    progress.advance(x.size(), part.failures - failures);
  }
  return std::nullopt;
}

std::vector<UncheckedRange> Sweeper::unchecked_chunks() const {
  std::vector<UncheckedRange> ranges;
  for (int64_t first = first_; first < last_; first += kChunk) {
    if (checked_[(first - first_) / kChunk] != 0) continue;
    ranges.push_back({patterns_.bits(first), patterns_.bits(std::min(first + kChunk, last_) - 1)});
  }
  return ranges;
}

SweepOutcome Sweeper::run(Session& session, int jobs) {
  SweepOutcome outcome{empty_sweep()};
  std::string not_started;
  ProgressMeter progress(last_ - first_);
  progress.show(session.name());
  std::mutex mutex;
  run_workers(jobs, [&](int worker) {
    Sweep part = empty_sweep();
    std::optional<Result> stopper;
    try {
      std::optional<Session> own;
      if (worker > 0) own.emplace(session.launch(), session.options());
      stopper = work(own ? *own : session, part, progress);
    } catch (const Interrupted&) {
      next_ = last_;
    } catch (const AdapterDidNotStart& error) {
      // A device may admit one process at a time; the first worker then does it all.
      const std::lock_guard lock(mutex);
      not_started = error.cause;
    }
    const std::lock_guard lock(mutex);
    add_to_sweep(outcome.sweep, part);
    if (!outcome.stopper) outcome.stopper = std::move(stopper);
  });

  Sweep rest{.unchecked_ranges = unchecked_chunks()};
  if (outcome.stopper) {
    rest.stopped = outcome.stopper->message;
    rest.stopped_by = outcome.stopper->case_id;
  } else {
    rest.stopped = caught_signal() != 0 ? "the run was interrupted"
                                        : "the adapter could not be started again: " + not_started;
  }
  add_to_sweep(outcome.sweep, rest);
  return outcome;
}

}  // namespace kernelgate
