// construct_cases [--check] [OP...]: adds to cases/OP/constructed.json what is missing from the
// coverage of each op's factors, and from the tables. It never changes a case that is written,
// since ids are permanent. With --check it writes nothing, and fails if it would add any.

#include <algorithm>
#include <print>
#include <set>

#include "judge/judge.h"
#include "kernelgate/reference/compute.h"
#include "kernelgate/spec/coverage.h"
#include "kernelgate/spec/format.h"
#include "listed.h"
#include "run/suite.h"

namespace kernelgate {
namespace {

namespace fs = std::filesystem;

/// Whether the reference's own result passes, and one that is off by a tenth would not. In
/// float8, a tenth is less than a ULP.
bool is_telling(const Case& test_case) {
  const NamedTensors inputs = materialize_inputs(test_case);
  Result result;
  const NamedTensors outputs = reference::compute(test_case.graph, inputs);
  const double coarsest = kFloat8s.contains(outputs.begin()->second.dtype()) ? 1 : 0.1;
  judge_values(test_case, inputs, outputs, {}, result);
  if (result.verdict == Verdict::Fail)
    throw InputError(format_text("the reference fails {}: {}", test_case.id, result.message));
  return result.verdict == Verdict::Pass && result.resolution.value_or(0) <= coarsest;
}

std::vector<Case> missing_cases(const Op& op, const std::vector<Case>& written,
                                const std::vector<Case>& listed) {
  std::set<std::string> ids;
  Coverage coverage(op);
  for (const Case& test_case : written) {
    ids.insert(test_case.id);
    if (!runs_on_request(test_case)) coverage.add(test_case);
  }
  std::vector<Case> added;
  const auto keep = [&](Case test_case, bool is_judged_first) {
    if (ids.contains(test_case.id) || (is_judged_first && !is_telling(test_case))) return false;
    ids.insert(test_case.id);
    test_case.since = kSuiteVersion;
    test_case.tags.emplace_back("constructed");
    added.push_back(std::move(test_case));
    return true;
  };
  for (const Case& test_case : listed) {
    if (test_case.graph.steps[0].op == op.name && keep(test_case, false) &&
        !runs_on_request(test_case))
      coverage.add(test_case);
  }
  // Until a round adds nothing, so that the next run adds nothing either.
  while (coverage.complete([&](const Case& test_case) { return keep(test_case, true); }) > 0) {
  }
  return added;
}

int construct(const fs::path& folder, std::vector<std::string> ops) {
  const bool check = std::erase(ops, "--check") > 0;
  for (const std::string& name : ops) get_op(name);
  const std::vector<Case> written = load_cases({&folder, 1});
  std::vector<Case> listed = conversion_cases();
  for (const auto table : {model_cases, block_cases, float8_product_cases, workload_cases}) {
    for (Case& test_case : table()) listed.push_back(std::move(test_case));
  }
  for (const auto table : {rewriting_cases, newer_dtype_cases}) {
    for (Case& test_case : table()) {
      if (is_telling(test_case)) listed.push_back(std::move(test_case));
    }
  }

  size_t total = 0;
  for (const Op& op : catalogue()) {
    if (!ops.empty() && std::count(ops.begin(), ops.end(), op.name) == 0) continue;
    const std::vector<Case> added = missing_cases(op, written, listed);
    if (added.empty()) continue;
    total += added.size();
    std::print("{}: {} {}\n", op.name, added.size(), check ? "missing" : "added");
    std::fflush(stdout);
    if (check) continue;
    const fs::path file = folder / op.name / "constructed.json";
    std::vector<Case> cases = fs::exists(file) ? load_cases({&file, 1}) : std::vector<Case>{};
    cases.insert(cases.end(), added.begin(), added.end());
    fs::create_directories(file.parent_path());
    write_cases(file, cases);
  }
  std::print("{} cases {}\n", total,
             check ? "are missing; the target `construct` adds them" : "added");
  return check && total > 0 ? 1 : 0;
}

}  // namespace
}  // namespace kernelgate

int main(int argc, char** argv) try {
  return kernelgate::construct(KERNELGATE_CASES_DIR, {argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
