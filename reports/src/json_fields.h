// The keys of the JSON report, listed once for both the writer and the reader. `io` offers:
//   required(key, value)  always written, and must be there
//   usual(key, value)     always written, but may be missing
//   sparse(key, value)    written unless it is empty or zero
#pragma once

#include <concepts>
#include <type_traits>

#include "kernelgate/reports/report.h"

namespace kernelgate {

/// `Model`, const or not.
template <typename T, typename Model>
concept Either = std::same_as<std::remove_const_t<T>, Model>;

void fields(auto& io, Either<Mismatch> auto& mismatch) {
  io.required("index", mismatch.index);
  io.required("expected", mismatch.expected);
  io.required("actual", mismatch.actual);
  io.usual("error", mismatch.error);
  io.usual("bound", mismatch.bound);
}

void fields(auto& io, Either<MismatchMap> auto& map) {
  io.required("rows", map.rows);
  io.required("columns", map.columns);
  io.required("cell_height", map.cell_height);
  io.required("cell_width", map.cell_width);
  io.required("counts", map.counts);
}

void fields(auto& io, Either<OutputMismatches> auto& output) {
  io.required("name", output.name);
  io.required("dtype", output.type.dtype);
  io.required("shape", output.type.shape);
  io.required("count", output.count);
  io.usual("worst", output.worst);
  io.usual("map", output.map);
}

void fields(auto& io, Either<Timing> auto& time) {
  io.required("median", time.median);
  io.usual("min", time.min);
  io.sparse("lower_quartile", time.lower_quartile);
  io.sparse("upper_quartile", time.upper_quartile);
  io.usual("runs", time.runs);
  io.sparse("known_failure", time.known_failure);
}

void fields(auto& io, Either<SpeedCheck> auto& speed) {
  io.required("against", speed.against);
  io.required("max_slowdown", speed.max_slowdown);
  io.required("outcome", speed.outcome);
  io.sparse("ratio", speed.ratio);
  io.usual("rounds", speed.rounds);
  io.usual("rounds_over", speed.rounds_over);
  io.sparse("why_not", speed.why_not);
}

void fields(auto& io, Either<MeasuredAccuracy> auto& accuracy) {
  io.sparse("ulp", accuracy.ulp);
  io.usual("noise_ratio", accuracy.noise_ratio);
}

void fields(auto& io, Either<OpTolerance> auto& tolerance) {
  io.required("op", tolerance.op);
  io.sparse("dtypes", tolerance.dtypes);
  io.sparse("abs", tolerance.abs);
  io.sparse("rel", tolerance.rel);
  io.sparse("ulp", tolerance.ulp);
  io.usual("reason", tolerance.reason);
}

void fields(auto& io, Either<StepFigure> auto& step) {
  io.required("name", step.name);
  io.required("op", step.op);
  io.required("verdict", step.verdict);
  io.sparse("noise_ratio", step.noise_ratio);
}

void fields(auto& io, Either<Result> auto& result) {
  io.required("case", result.case_id);
  io.usual("source", result.source);
  io.usual("ops", result.ops);
  io.sparse("dtype", result.dtype);
  io.usual("since", result.since);
  io.sparse("draw", result.draw);
  io.sparse("gradient", result.gradient);
  io.required("adapter", result.adapter);
  io.required("verdict", result.verdict);
  io.sparse("fault", result.fault);
  io.usual("message", result.message);
  io.sparse("diagnosis", result.diagnosis);
  io.sparse("tolerance", result.tolerance);
  io.usual("judged_by", result.judged_by);
  io.usual("expectation", result.expectation);
  io.sparse("isolation", result.isolation);
  io.sparse("standing", result.standing);
  io.sparse("reason", result.reason);
  io.sparse("much_worse", result.much_worse);
  io.sparse("bound_used", result.bound_used);
  io.sparse("noise_ratio", result.noise_ratio);
  io.sparse("resolution", result.resolution);
  io.sparse("accuracy", result.accuracy);
  io.sparse("unjudged", result.unjudged);
  io.sparse("mismatches", result.mismatches);
  io.sparse("steps", result.steps);
  io.sparse("culprit", result.culprit);
  io.sparse("failing_run", result.failing_run);
  io.sparse("failing_run_is_minimal", result.failing_run_is_minimal);
  io.sparse("other_failing_runs", result.other_failing_runs);
  io.sparse("unverified_runs", result.unverified_runs);
  io.sparse("left_out", result.left_out);
  io.sparse("time_ns", result.time);
  io.sparse("bytes", result.bytes);
  io.sparse("benched", result.benched);
  io.sparse("machine", result.machine);
  io.sparse("speed", result.speed);
  io.sparse("log", result.log);
  io.sparse("rerun", result.rerun);
  io.sparse("definition", result.definition);
}

void fields(auto& io, Either<SweepWorst> auto& worst) {
  io.required("ulp", worst.ulp);
  io.required("bits", worst.bits);
  io.usual("input", worst.input);
  io.usual("expected", worst.expected);
  io.usual("actual", worst.actual);
}

void fields(auto& io, Either<FailingRange> auto& range) {
  io.required("first", range.first);
  io.required("last", range.last);
  io.required("failures", range.failures);
}

void fields(auto& io, Either<UncheckedRange> auto& range) {
  io.required("first", range.first);
  io.required("last", range.last);
}

void fields(auto& io, Either<ExponentBin> auto& bin) {
  io.required("negative", bin.negative);
  io.required("exponent", bin.exponent);
  io.required("checked", bin.checked);
  io.required("failures", bin.failures);
  io.required("worst_ulp", bin.worst_ulp);
}

void fields(auto& io, Either<Sweep> auto& sweep) {
  io.required("adapter", sweep.adapter);
  io.required("op", sweep.op);
  io.required("dtype", sweep.dtype);
  io.usual("every", sweep.every);
  io.sparse("attrs", sweep.attrs);
  io.required("checked", sweep.checked);
  io.required("failures", sweep.failures);
  io.usual("unjudged", sweep.unjudged);
  io.sparse("allowed_ulp", sweep.allowed_ulp);
  io.sparse("worst", sweep.worst);
  io.usual("failing_ranges", sweep.failing_ranges);
  io.usual("exponents", sweep.exponents);
  io.sparse("diagnosis", sweep.diagnosis);
  io.sparse("rerun", sweep.rerun);
  io.sparse("unchecked_ranges", sweep.unchecked_ranges);
  io.sparse("stopped", sweep.stopped);
  io.sparse("stopped_by", sweep.stopped_by);
}

void fields(auto& io, Either<Machine> auto& machine) {
  io.usual("os", machine.os);
  io.usual("architecture", machine.architecture);
  io.usual("cpu", machine.cpu);
  io.usual("cores", machine.cores);
  io.usual("memory_bytes", machine.memory_bytes);
}

void fields(auto& io, Either<Shard> auto& shard) {
  io.required("index", shard.index);
  io.required("count", shard.count);
}

void fields(auto& io, Either<Problem> auto& problem) {
  io.required("kind", problem.kind);
  io.usual("message", problem.message);
}

void fields(auto& io, Either<AdapterInfo> auto& adapter) {
  io.required("name", adapter.name);
  io.usual("version", adapter.version);
  io.usual("composed_ops", adapter.composed_ops);
  io.usual("allowances", adapter.allowances);
  io.sparse("tolerances", adapter.tolerances);
  io.sparse("baseline", adapter.baseline);
  io.sparse("baseline_digest", adapter.baseline_digest);
  io.sparse("file_digest", adapter.file_digest);
  io.usual("problems", adapter.problems);
}

void fields(auto& io, Either<Bench> auto& bench) {
  io.usual("threads", bench.threads);
  io.sparse("memory_gb_per_s", bench.memory_gb_per_s);
  io.sparse("reference", bench.reference);
}

void fields(auto& io, Either<Finding> auto& finding) {
  io.required("adapter", finding.adapter);
  io.usual("group", finding.group);
  io.usual("repeats", finding.repeats);
  io.required("case", finding.case_id);
  io.usual("file", finding.file);
  io.sparse("cases", finding.cases);
}

void fields(auto& io, Either<CommonCause> auto& cause) {
  io.required("adapter", cause.adapter);
  io.required("verdict", cause.verdict);
  io.sparse("fault", cause.fault);
  io.required("when", cause.when);
  io.required("cases", cause.cases);
  io.usual("others", cause.others);
  io.sparse("tolerance", cause.tolerance);
}

void fields(auto& io, Either<Change> auto& change) {
  io.required("adapter", change.adapter);
  io.required("case", change.case_id);
  io.required("kind", change.kind);
  io.sparse("was", change.was);
  io.sparse("was_fault", change.was_fault);
  io.sparse("subject", change.subject);
  io.sparse("group", change.group);
  io.sparse("before", change.before);
  io.sparse("after", change.after);
}

void fields(auto& io, Either<TimeChange> auto& change) {
  io.required("adapter", change.adapter);
  io.required("case", change.case_id);
  io.required("was_ns", change.was);
  io.required("is_ns", change.is);
  io.required("ratio", change.ratio);
  io.sparse("known_failure", change.known_failure);
}

void fields(auto& io, Either<TimeComparison> auto& timings) {
  io.usual("compared", timings.compared);
  io.usual("slower", timings.slower);
  io.usual("faster", timings.faster);
  io.sparse("not_compared", timings.not_compared);
  io.sparse("why_not", timings.why_not);
}

void fields(auto& io, Either<Comparison> auto& comparison) {
  io.usual("old", comparison.old_name);
  io.required("changes", comparison.changes);
  io.sparse("timings", comparison.timings);
  io.sparse("findings_in_both", comparison.findings_in_both);
}

/// All but the results, which the writer streams.
void fields(auto& io, Either<Report> auto& report) {
  io.usual("command", report.command);
  io.usual("version", report.version);
  io.usual("suite_version", report.suite_version);
  io.usual("started", report.started);
  io.usual("seconds", report.seconds);
  io.usual("machine", report.machine);
  io.sparse("other_machines", report.other_machines);
  io.sparse("options", report.options);
  io.usual("seeds", report.seeds);
  io.usual("allowances", report.allowances);
  io.usual("shard", report.shard);
  io.usual("selection", report.selection);
  io.usual("interrupted", report.interrupted);
  io.sparse("run_id", report.run_id);
  io.sparse("unfinished", report.unfinished);
  io.required("adapters", report.adapters);
  io.sparse("bench", report.bench);
  io.sparse("sweeps", report.sweeps);
  io.sparse("findings", report.findings);
  io.sparse("causes", report.causes);
  io.sparse("comparison", report.comparison);
}

}  // namespace kernelgate
