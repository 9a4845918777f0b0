#pragma once

#include "adapter/reply.h"
#include "analyzed_case.h"
#include "judge/judge.h"

namespace kernelgate {

/// A verdict, and the reply that it rests on.
struct Trial {
  Result result;
  Reply reply;  ///< Its outputs last until the session's next call.
};

void set_fault(Result& result, Fault fault, std::string message);

/// Makes a pass inconclusive if its case has `left_out` nodes.
void apply_left_out(Result& result);

/// Whether the back end declined a valid call: it was unsupported, or cleanly rejected.
bool is_refusal(const Result& result);

/// A passing result that says which case it is for, and nothing else.
Result blank_result(const AnalyzedCase& test_case);

/// What one reply comes to. Whether a rejection is credible is for Examiner to say.
/// Throws as judge_values().
Result judge_reply(const AnalyzedCase& test_case, const NamedTensors& inputs, const Reply& reply,
                   const JudgeOptions& options);

}  // namespace kernelgate
