#include "run/verdict.h"

#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

constexpr std::string_view kValidCallRejected = "a valid call was rejected: ";

/// `invalid_shape for x`
std::string describe_error(std::string_view kind, std::string_view argument) {
  return format_text("{}{}{}", kind.empty() ? "an error" : kind, argument.empty() ? "" : " for ",
                     argument);
}

std::string describe_error(const ExpectedError& error) {
  return describe_error(error_kind_name(error.kind), error.argument);
}

void judge_outputs(const AnalyzedCase& test_case, const NamedTensors& inputs,
                   const NamedTensors& outputs, const JudgeOptions& options, Result& result) {
  if (test_case.expect_error) {
    set_fault(result, Fault::MissingError,
              format_text("expected a rejection ({}), but the call returned a result",
                          describe_error(*test_case.expect_error)));
  }
  if (!test_case.expects_values()) return;
  for (const std::string& name : test_case.output_names()) {
    if (!outputs.contains(name)) {
      return set_fault(result, Fault::Shape, format_text("the adapter returned no {}", name));
    }
  }
  judge_values(test_case, inputs, outputs, options, result);
}

void verify_later_calls(const AnalyzedCase& test_case, const NamedTensors& inputs,
                        const Reply& reply, const JudgeOptions& options, Result& result) {
  for (const auto& [call, outputs] : reply.later_outputs) {
    if (is_failure(result.verdict)) return;
    Result later = blank_result(test_case);
    judge_outputs(test_case, inputs, outputs, options, later);
    if (!is_failure(later.verdict)) continue;
    result = std::move(later);
    result.message = format_text("in call {} on the same inputs: {}", call, result.message);
    result.diagnosis =
        "the first call was right, so the kernel keeps state between calls, reads its output "
        "before writing it, or has a race";
    result.tolerance.reset();
  }
}

void judge_rejection(const AnalyzedCase& test_case, const Reply& reply, Result& result) {
  if (test_case.expects_values()) {
    return set_fault(result, Fault::UnexpectedError,
                     std::string(kValidCallRejected) + reply.message);
  }
  result.message = "rejected: " + reply.message;
  if (!test_case.expect_error) return;
  const ExpectedError& expected = *test_case.expect_error;
  const bool wrong_kind =
      !reply.error_kind.empty() && reply.error_kind != error_kind_name(expected.kind);
  const bool wrong_argument =
      !reply.argument.empty() && !expected.argument.empty() && reply.argument != expected.argument;
  const auto& refusal = test_case.analysis.refusal;
  if (wrong_kind || wrong_argument) {
    set_fault(result, Fault::WrongError,
              format_text("expected {}, got {}: {}", describe_error(expected),
                          describe_error(reply.error_kind, reply.argument), reply.message));
  } else if (reply.step && refusal && *reply.step < static_cast<int64_t>(refusal->first)) {
    set_fault(result, Fault::WrongError,
              format_text("expected step {} to be rejected, but the valid step {} was: {}",
                          refusal->first, *reply.step, reply.message));
  }
}

/// A fault that the adapter saw outranks the judge's, which may be only its symptom. Values are
/// the exception: the judge says more of them, and they mean nothing where none are expected.
void add_reported_faults(const Case& test_case, const Reply& reply, Result& result) {
  for (const ReportedFault& reported : reply.faults) {
    const bool about_values = reported.fault == Fault::Value || reported.fault == Fault::DType ||
                              reported.fault == Fault::Shape;
    if (about_values && !test_case.expects_values()) continue;
    if (reported.fault == Fault::Value && is_wrong_values(result.fault)) {
      result.diagnosis = reported.message;
    } else {
      result.diagnosis.clear();
      return set_fault(result, reported.fault, reported.message);
    }
  }
}

}  // namespace

void set_fault(Result& result, Fault fault, std::string message) {
  result.verdict = Verdict::Fail;
  result.fault = fault;
  result.message = std::move(message);
}

void apply_left_out(Result& result) {
  if (result.verdict != Verdict::Pass || result.left_out.empty()) return;
  result.verdict = Verdict::Inconclusive;
  result.message =
      format_text("the case's steps are right, but it leaves out {} node{} of its source",
                  result.left_out.size(), result.left_out.size() == 1 ? "" : "s");
}

bool is_refusal(const Result& result) {
  return result.verdict == Verdict::Unsupported ||
         (result.fault == Fault::UnexpectedError && result.message.starts_with(kValidCallRejected));
}

Result blank_result(const AnalyzedCase& test_case) {
  const bool from_reference = test_case.expects_values() && test_case.expect.empty();
  return {.case_id = test_case.id,
          .source = test_case.source,
          .ops = test_case.ops(),
          .dtype = test_case.analysis.dtype(),
          .since = test_case.since,
          .gradient = test_case.graph.gradient.has_value(),
          .judged_by = from_reference ? JudgedBy::Reference : JudgedBy::Case,
          .expectation = test_case.expect_error  ? Expectation::Error
                         : test_case.unspecified ? Expectation::Unspecified
                                                 : Expectation::Values,
          .left_out = test_case.left_out};
}

Result judge_reply(const AnalyzedCase& test_case, const NamedTensors& inputs, const Reply& reply,
                   const JudgeOptions& options) {
  Result result = blank_result(test_case);
  result.message = reply.message;
  switch (reply.kind) {
    case ReplyKind::Result:
      judge_outputs(test_case, inputs, reply.outputs, options, result);
      verify_later_calls(test_case, inputs, reply, options, result);
      break;
    case ReplyKind::Rejected:
      judge_rejection(test_case, reply, result);
      break;
    case ReplyKind::Error:
      set_fault(result, test_case.expect_error ? Fault::WrongError : Fault::UnexpectedError,
                "the adapter itself went wrong: " + reply.message);
      break;
    case ReplyKind::Unsupported:
      result.verdict = Verdict::Unsupported;
      break;
    case ReplyKind::Crash:
      result.verdict = Verdict::Crash;
      break;
    case ReplyKind::Timeout:
      result.verdict = Verdict::Timeout;
      break;
  }
  add_reported_faults(test_case, reply, result);
  return result;
}

}  // namespace kernelgate
