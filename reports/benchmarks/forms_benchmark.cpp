// Each form of a report with 100,000 results, one in a hundred a failure.
#include <benchmark/benchmark.h>

#include "kernelgate/reports/console.h"
#include "kernelgate/reports/forms.h"

namespace kernelgate {
namespace {

Report large_report() {
  Report report;
  for (int i = 0; i < 10; ++i) report.adapters.push_back({.name = "library" + std::to_string(i)});
  for (int i = 0; i < 100'000; ++i) {
    const std::string op = "op" + std::to_string(i % 10'000 / 120);
    Result result{.case_id = op + "/float32-length-" + std::to_string(i % 10'000),
                  .ops = {op},
                  .dtype = DType::Float32,
                  .adapter = report.adapters[i / 10'000].name,
                  .bound_used = 1.0 / (1 + i % 97),
                  .time = Timing{i, i, i, i, 1},
                  .bytes = 4096};
    if (i % 100 == 0) {
      result.verdict = Verdict::Fail;
      result.fault = Fault::Value;
      result.message = "y (float32 []): expected 2278, got " + std::to_string(i);
      result.rerun = "kernelgate run --filter " + result.case_id;
    }
    report.results.push_back(std::move(result));
  }
  return report;
}

void write(benchmark::State& state, std::string (*form)(const Report&)) {
  const Report report = large_report();
  while (state.KeepRunning()) benchmark::DoNotOptimize(form(report));
}

void read_json(benchmark::State& state) {
  const std::string text = json_report(large_report());
  while (state.KeepRunning()) benchmark::DoNotOptimize(read_report(parse_json(text), "report"));
}

std::string console(const Report& report) { return console_report(report); }

BENCHMARK_CAPTURE(write, console, console)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(write, json, json_report)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(write, junit, junit_report)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(write, markdown, markdown_report)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(write, html, html_report)->Unit(benchmark::kMillisecond);
BENCHMARK(read_json)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace kernelgate

BENCHMARK_MAIN();
