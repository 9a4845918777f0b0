// Finds out whether a failure stands alone, needs earlier cases, or comes and goes.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "adapter/session.h"

namespace kernelgate {

class Isolator {
 public:
  /// Puts the case that failed to a session once more, and says whether it failed again.
  using Attempt = std::function<bool(Session&)>;

  explicit Isolator(Session& session) : session_(session) {}

  /// Notes a case that the session has run, which must outlive this object, and how long it took.
  void remember(const AnalyzedCase& test_case, Seconds time, bool first_of_process);

  /// A process that earlier cases have spoilt is replaced.
  Isolation isolate(const AnalyzedCase& test_case, bool first_of_process, const Attempt& fails);

 private:
  struct Budget {
    int count = 0;
    Seconds time{0};

    bool is_spent(Seconds limit) const;
  };
  struct OpRecord {
    Budget retries;
    Budget searches;
    Isolation last_found = Isolation::Intermittent;
  };
  struct PastCase {
    const AnalyzedCase* test_case;
    Seconds time;
  };

  void start_fresh(std::optional<Session>& fresh);
  Isolation search(Session& fresh, const AnalyzedCase& test_case, bool persists,
                   const Attempt& fails);
  bool fails_after_history(Session& fresh, const AnalyzedCase& test_case, const Attempt& fails);

  Session& session_;
  std::deque<PastCase> history_;  ///< The current process's latest cases.
  Seconds history_time_{0};
  std::map<std::string, OpRecord> ops_;
};

}  // namespace kernelgate
