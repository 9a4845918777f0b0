// The case reader must refuse with InputError, or give cases that can be made and written again.
#include <cstdlib>

#include "kernelgate/spec/case.h"

using namespace kernelgate;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::vector<Case> cases;
  try {
    cases = read_cases(parse_json({reinterpret_cast<const char*>(data), size}), "fuzz.json");
  } catch (const InputError&) {
    return 0;
  }
  for (const Case& test_case : cases) {
    if (analyze(test_case).memory < 1 << 18) materialize_inputs(test_case);
    const Json document =
        Json::Object{{"format", 1}, {"cases", Json::Array{case_json(test_case, {})}}};
    if (read_cases(document, "fuzz.json").at(0).id != test_case.id) std::abort();
  }
  return 0;
}
