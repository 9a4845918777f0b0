// Each kernel's speed beside the machine's limits, measured in the same run. `GB/s` counts every
// input and output byte once, and `of_memcpy` is its share of a threaded memcpy's.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <string>
#include <vector>

#include "blocks.h"
#include "kernelgate/reference/compute.h"
#include "kernelgate/spec/random.h"
#include "parallel.h"

namespace kernelgate::reference {
namespace {

constexpr int64_t kEdge = 4096;
constexpr int64_t kLarge = kEdge * kEdge;

/// Values in [low, high), cut to whole numbers for an integer dtype. A bool is true from 1 up.
struct Input {
  DType dtype;
  Shape shape;
  double low = 0.5;
  double high = 1.5;
};

struct Workload {
  std::string name;  ///< The op, then a slash and what is special.
  std::vector<Input> inputs;
  Json::Object attrs;
};

Tensor draw(const Input& input, uint64_t seed) {
  Tensor x(input.dtype, input.shape);
  const Converter convert =
      converter(DType::Float64, input.dtype == DType::Bool ? DType::UInt8 : input.dtype);
  const auto size = static_cast<int64_t>(element_size(input.dtype));
  parallel_for(x.size(), size, [&](int64_t first, int64_t last) {
    std::array<double, 512> block;
    for (; first < last; first += std::ssize(block)) {
      const int64_t count = std::min<int64_t>(std::ssize(block), last - first);
      for (int64_t i = 0; i < count; ++i) {
        block[i] =
            input.low + (input.high - input.low) * random_fraction(random_bits(seed, first + i));
      }
      convert(block.data(), x.bytes() + first * size, count);
    }
  });
  return x;
}

void copy_on_threads(Tensor& target, const Tensor& source) {
  parallel_for(static_cast<int64_t>(source.byte_size()), 1, [&](int64_t first, int64_t last) {
    std::memcpy(target.bytes() + first, source.bytes() + first, last - first);
  });
}

template <typename Call>
double seconds_of(const Call& call) {
  const auto start = std::chrono::steady_clock::now();
  call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Bytes read and written a second by copies of 16M float32, just now: a shared machine drifts.
double memcpy_rate() {
  constexpr int kCopies = 20;
  static const Tensor kSource = draw({DType::Float32, {kLarge}}, 0);
  Tensor target(kSource.type());
  copy_on_threads(target, kSource);
  const double seconds = seconds_of([&] {
    for (int i = 0; i < kCopies; ++i) copy_on_threads(target, kSource);
  });
  return 2.0 * kCopies * static_cast<double>(kSource.byte_size()) / seconds;
}

template <typename Call>
void measure(benchmark::State& state, size_t bytes, const Call& call) {
  const double limit = memcpy_rate();
  call();
  const double seconds = seconds_of([&] {
    for ([[maybe_unused]] const auto iteration : state) call();
  });
  const double rate = static_cast<double>(bytes * state.iterations()) / seconds;
  state.counters["GB/s"] = rate / 1e9;
  state.counters["of_memcpy"] = rate / limit;
}

void measure_memcpy(benchmark::State& state) {
  const Tensor source = draw({DType::Float32, {kLarge}}, 0);
  Tensor target(source.type());
  measure(state, 2 * source.byte_size(), [&] { copy_on_threads(target, source); });
}

/// The limit of a reduction: one word of each cache line, from four streams a thread.
void measure_reading(benchmark::State& state) {
  const Tensor x = draw({DType::Int64, {kLarge / 2}}, 0);
  const int64_t quarter = x.size() / 4;
  measure(state, x.byte_size(), [&] {
    parallel_for(quarter, 32, [&](int64_t first, int64_t last) {
      const auto* words = x.data<int64_t>();
      int64_t any = 0;
      for (int64_t i = first; i < last; i += 8) {
        any |= words[i] | words[i + quarter] | words[i + 2 * quarter] | words[i + 3 * quarter];
      }
      benchmark::DoNotOptimize(any);
    });
  });
}

/// The limit of a gather: 4M scattered reads of 16M float32, at flat positions that need no check.
void measure_scattered_reading(benchmark::State& state) {
  const Tensor x = draw({DType::Float32, {kLarge}}, 0);
  const Tensor positions = draw({DType::Int32, {kLarge / 4}, 0, kLarge}, 1);
  Tensor y(DType::Float32, positions.shape());
  measure(state, x.byte_size() + 2 * y.byte_size(), [&] {
    parallel_for(y.size(), 64, [&](int64_t first, int64_t last) {
      for (int64_t i = first; i < last; ++i) {
        y.data<float>()[i] = x.data<float>()[positions.data<int32_t>()[i]];
      }
    });
  });
}

/// The limit of `where`: streamed stores from a block that stays in the cache.
void measure_writing(benchmark::State& state) {
  const Tensor block = draw({DType::Float32, {1024}}, 0);
  const auto bytes = static_cast<int64_t>(block.byte_size());
  Tensor y(DType::Float32, {kLarge});
  measure(state, y.byte_size(), [&] {
    parallel_for(y.size() / block.size(), bytes, [&](int64_t first, int64_t last) {
      for (int64_t i = first; i < last; ++i)
        stream_copy(y.bytes() + i * bytes, block.bytes(), bytes);
      finish_streaming();
    });
  });
}

void measure_kernel(benchmark::State& state, const Workload& workload) {
  std::vector<Tensor> inputs;
  size_t bytes = 0;
  for (const Input& input : workload.inputs) {
    inputs.push_back(draw(input, inputs.size()));
    bytes += inputs.back().byte_size();
  }
  const std::string op = workload.name.substr(0, workload.name.find('/'));
  const Json attrs = workload.attrs;
  for (const Tensor& output : compute(op, inputs, attrs)) bytes += output.byte_size();
  measure(state, bytes, [&] { benchmark::DoNotOptimize(compute(op, inputs, attrs)); });
}

Input floats(Shape shape) { return {DType::Float32, std::move(shape)}; }
Input indices(Shape shape, double bound) { return {DType::Int32, std::move(shape), 0, bound}; }
Input mask(Shape shape, double density) {
  return {DType::Bool, std::move(shape), density, density + 1};
}

std::vector<Workload> workloads() {
  const auto attrs = [](std::string_view text) { return parse_json(text).object(); };
  const Input line = floats({kLarge});
  const Input square = floats({kEdge, kEdge});
  const Input odd = floats({4093, 4099});
  const Input images = floats({16, 256, 256, 16});
  const Input narrow = floats({kLarge / 3, 3});
  const Json::Object rim = attrs(R"({"paddings": [[1, 1], [1, 1]]})");
  const Json::Object down = attrs(R"({"axes": [0]})");
  const Json::Object across = attrs(R"({"axes": [1]})");
  const Json::Object flip = attrs(R"({"perm": [1, 0]})");
  const Json::Object first_axis{{"axis", 0}};
  const Json::Object second_axis{{"axis", 1}};
  const auto segments = [](int64_t count) { return Json::Object{{"num_segments", count}}; };
  return {
      {"step/16M", {line}},
      {"reciprocal/16M", {line}},
      {"clone/16M", {line}},
      {"clone/tiny", {floats({8})}},
      {"pad/16M", {square}, rim},
      {"pad/images", {images}, attrs(R"({"paddings": [[0, 0], [1, 1], [1, 1], [0, 0]]})")},
      {"pad/reflect", {odd}, attrs(R"({"paddings": [[5, 5], [5, 5]], "mode": "reflect"})")},
      {"pad/short-rows", {floats({kLarge / 16, 16})}, rim},
      {"pad/narrow", {narrow}, attrs(R"({"paddings": [[0, 0], [0, 1]]})")},
      {"pad/1M", {floats({1024, 1024})}, rim},
      {"pad/tiny", {floats({4, 4})}, rim},
      {"transpose/16M", {square}, flip},
      {"transpose/odd", {odd}, flip},
      {"transpose/uint8", {{DType::UInt8, {kEdge, kEdge}}}, flip},
      {"transpose/narrow", {narrow}, flip},
      {"transpose/channels-first", {images}, attrs(R"({"perm": [0, 3, 1, 2]})")},
      {"transpose/rows", {images}, attrs(R"({"perm": [0, 2, 1, 3]})")},
      {"concat/16M", {floats({kEdge, 2048}), floats({kEdge, 2048})}, second_axis},
      {"concat/narrow", {narrow, narrow}, second_axis},
      {"slice/16M", {square}, attrs(R"({"begin": [1, 1], "size": [4094, 4094]})")},
      {"tile/16M", {floats({1024, 1024})}, attrs(R"({"reps": [4, 4]})")},
      {"reverse/16M", {square}, across},
      {"broadcast_to/16M", {floats({kEdge, 1})}, attrs(R"({"shape": [4096, 4096]})")},
      {"where/half", {mask({kEdge, kEdge}, 0.5)}},
      {"where/sparse", {mask({kEdge, kEdge}, 0.001)}},
      {"where/full", {mask({kEdge, kEdge}, 1)}},
      {"where/narrow", {mask({kLarge / 3, 3}, 0.5)}},
      {"where/tiny", {mask({4, 4}, 0.5)}},
      {"gather_nd/pairs", {square, indices({kLarge / 4, 2}, kEdge)}},
      {"gather_nd/tiny", {floats({4, 4}), indices({4, 2}, 4)}},
      {"gather/rows", {floats({kLarge / 64, 64}), indices({kLarge / 64}, kLarge / 64.0)}},
      {"gather/columns", {square, indices({kEdge}, kEdge)}, second_axis},
      {"one_hot/16M", {indices({kLarge / 128}, 128)}, {{"depth", 128}}},
      {"scatter_nd/pairs",
       {indices({kLarge / 4, 2}, kEdge), floats({kLarge / 4})},
       attrs(R"({"shape": [4096, 4096]})")},
      {"unsorted_segment_sum/16M", {line, indices({kLarge}, 1024)}, segments(1024)},
      {"unsorted_segment_sum/rows",
       {floats({kLarge / 64, 64}), indices({kLarge / 64}, kEdge)},
       segments(kEdge)},
      {"unsorted_segment_sum/one-hot-segment", {line, indices({kLarge}, 1)}, segments(1024)},
      {"unsorted_segment_sum/mostly-one-segment", {line, indices({kLarge}, 1.1)}, segments(1024)},
      {"unsorted_segment_sum/4M-segments",
       {line, indices({kLarge}, kLarge / 4.0)},
       segments(kLarge / 4)},
      {"unsorted_segment_sum/tiny", {floats({8}), indices({8}, 3)}, segments(3)},
      {"reduce_sum/16M", {line}},
      {"reduce_sum/axis-0", {square}, down},
      {"reduce_sum/axis-1", {square}, across},
      {"reduce_sum/odd-axis-0", {odd}, down},
      {"reduce_sum/narrow-axis-0", {narrow}, down},
      {"reduce_sum/narrow-axis-1", {narrow}, across},
      {"reduce_sum/rows-of-16", {floats({kLarge / 16, 16})}, across},
      {"reduce_sum/rows-of-100", {floats({kLarge / 100, 100})}, across},
      {"reduce_sum/float16", {{DType::Float16, {kLarge}}}},
      {"reduce_sum/float64", {{DType::Float64, {kLarge}}}},
      {"reduce_sum/int32", {{DType::Int32, {kLarge}}}},
      {"reduce_sum/64K", {floats({65536})}},
      {"reduce_sum/tiny", {floats({8})}},
      {"reduce_mean/axis-1", {square}, across},
      {"reduce_prod/axis-1", {square}, across},
      {"reduce_max/16M", {line}},
      {"reduce_min/axis-0", {square}, down},
      {"reduce_all/16M", {mask({kLarge}, 1)}},
      {"arg_max/axis-0", {square}, first_axis},
      {"arg_max/axis-1", {square}, second_axis},
      {"cumsum/16M", {line}, first_axis},
      {"cumsum/axis-0", {square}, first_axis},
      {"cumsum/axis-1", {square}, second_axis},
      {"top_k/10-of-4096", {square}, {{"k", 10}}},
      {"top_k/1000-of-16M", {line}, {{"k", 1000}}},
  };
}

void register_benchmarks() {
  const auto add = [](const std::string& name, const auto&... arguments) {
    benchmark::RegisterBenchmark(name.c_str(), arguments...)
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond);
  };
  add("limit/memcpy", measure_memcpy);
  add("limit/reading", measure_reading);
  add("limit/writing", measure_writing);
  add("limit/scattered-reading", measure_scattered_reading);
  for (const Workload& workload : workloads()) add(workload.name, measure_kernel, workload);
}

}  // namespace
}  // namespace kernelgate::reference

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  kernelgate::reference::register_benchmarks();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
