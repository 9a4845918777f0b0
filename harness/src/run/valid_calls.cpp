#include "run/valid_calls.h"

#include <algorithm>

#include "installation.h"
#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kSmallCaseBytes = uint64_t{1} << 20;
/// Each costs a restart, or a whole timeout.
constexpr int kMaxLostProcesses = 3;

/// The shipped cases are one file or folder for each op.
Suite shipped_cases_of(const std::string& op) {
  std::vector<std::string> paths;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(installation().cases)) {
    if (entry.path().stem() == op) paths.push_back(entry.path());
  }
  // A folder stands for the files inside it.
  std::erase_if(paths, [&](const fs::path& path) { return path.parent_path().stem() == op; });
  return paths.empty() ? Suite{} : load_suite(paths);
}

bool is_valid_call(const AnalyzedCase& test_case, const std::string& op, uint64_t max_memory) {
  const std::vector<Step>& steps = test_case.graph.steps;
  return test_case.expects_values() && !test_case.analysis.refusal &&
         test_case.analysis.memory <= max_memory && !runs_on_request(test_case) &&
         std::any_of(steps.begin(), steps.end(), [&](const Step& step) { return step.op == op; });
}

/// Tries the valid calls of `op` among `cases`, small ones first, until one gives a result.
void try_calls(Session& session, const Suite& cases, const std::string& op, uint64_t max_memory,
               Acceptance& acceptance) {
  CaseList calls;
  for (const AnalyzedCase& test_case : cases) {
    if (is_valid_call(test_case, op, max_memory) && !why_unsupported(session.hello(), test_case)) {
      calls.push_back(&test_case);
    }
  }
  std::stable_partition(calls.begin(), calls.end(), [](const AnalyzedCase* test_case) {
    return test_case->analysis.memory <= kSmallCaseBytes;
  });
  int lost = 0;
  for (const AnalyzedCase* test_case : calls) {
    const Reply reply = session.call(*test_case, materialize_inputs(*test_case));
    if (reply.kind == ReplyKind::Result) {
      acceptance = {Acceptance::Answer::Accepts};
      return;
    }
    if (reply.kind == ReplyKind::Unsupported) continue;
    if (acceptance.example.empty()) {
      acceptance = {Acceptance::Answer::Refuses,
                    format_text("{}: {}", test_case->id, reply.message)};
    }
    lost += reply.kind == ReplyKind::Crash || reply.kind == ReplyKind::Timeout ? 1 : 0;
    if (lost == kMaxLostProcesses) return;
  }
}

}  // namespace

void ValidCalls::note_accepted(const Case& test_case) {
  for (const Step& step : test_case.graph.steps) {
    known_.try_emplace(step.op, Acceptance{Acceptance::Answer::Accepts});
  }
}

const Acceptance& ValidCalls::ask(Session& session, const std::string& op) {
  if (const auto known = known_.find(op); known != known_.end()) return known->second;
  Acceptance acceptance;
  if (suite_ != nullptr) try_calls(session, *suite_, op, session.options().max_memory, acceptance);
  if (acceptance.answer != Acceptance::Answer::Accepts) {
    try_calls(session, shipped_cases_of(op), op, kSmallCaseBytes, acceptance);
  }
  return known_[op] = acceptance;
}

}  // namespace kernelgate
