// A rejection is credible only from an adapter that accepts a valid call of the same op.
#pragma once

#include <map>
#include <string>

#include "adapter/session.h"
#include "run/suite.h"

namespace kernelgate {

/// Whether an adapter accepts valid calls of an op.
struct Acceptance {
  enum class Answer { Accepts, Refuses, Unsupported };
  Answer answer = Answer::Unsupported;
  std::string example;  ///< Of a refusal: the case and its message.
};

/// Finds out by trying the valid cases of `suite`, selected or not, and then the shipped ones, so
/// that the answer depends on neither order, jobs nor shards.
class ValidCalls {
 public:
  explicit ValidCalls(const Suite* suite) : suite_(suite) {}

  /// Spares the trial for the ops of a valid case that gave a result.
  void note_accepted(const Case& test_case);
  const Acceptance& ask(Session& session, const std::string& op);

 private:
  const Suite* suite_;
  std::map<std::string, Acceptance, std::less<>> known_;
};

}  // namespace kernelgate
