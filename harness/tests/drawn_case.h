// Cases on seeded data, and the plain loops that the spread's tests hold against the judge.
#pragma once

#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "judge/judge.h"
#include "kernelgate/reference/compute.h"
#include "kernelgate/spec/random.h"

namespace kernelgate::drawn {

inline Tensor filled(DType dtype, const Shape& shape, const std::function<double(int64_t)>& at) {
  Tensor tensor(dtype, shape);
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.set_part(i, at(i));
  return tensor;
}

inline Tensor uniform(DType dtype, const Shape& shape, double low, double high, uint64_t seed = 1) {
  return filled(dtype, shape, [=](int64_t i) {
    return low + (high - low) * random_fraction(random_bits(seed, i));
  });
}

inline Tensor scaled(const Tensor& x, double factor) {
  return filled(x.dtype(), x.shape(), [&](int64_t i) { return factor * x.part(i); });
}

inline Tensor through(DType narrow, const Tensor& x) {
  const Tensor held = filled(narrow, x.shape(), [&](int64_t i) { return x.part(i); });
  return filled(x.dtype(), x.shape(), [&](int64_t i) { return held.part(i); });
}

/// A graph that grows by steps. Each takes the one before as its first input, and then `more`.
class Chain {
 public:
  explicit Chain(const Tensor& x) : last_(input(x)) {}

  Chain& then(const std::string& op, const std::vector<Tensor>& more = {},
              const char* attrs = "{}") {
    Step step{op, {last_}, parse_json(attrs), {"y" + std::to_string(case_.graph.steps.size())}};
    for (const Tensor& tensor : more) step.inputs.push_back(input(tensor));
    last_ = step.outputs[0];
    case_.graph.steps.push_back(std::move(step));
    return *this;
  }

  /// From here on, the result is the gradient of the first input.
  Chain& differentiate(const Tensor& dy) {
    case_.graph.gradient = Gradient{last_, input(dy), {{"x0", "dx"}}};
    last_ = "dx";
    return *this;
  }

  Chain& allow(const char* allowance) {
    options_.allowances.add(allowance);
    return *this;
  }

  Chain& expect(const Tensor& y) {
    case_.expect.emplace_back(last_, TensorSource::of(y));
    return *this;
  }

  /// As an unfused back end gives it.
  Tensor computed() const { return reference::compute(case_.graph, inputs_).at(last_); }

  Result judged(const Tensor& y) const {
    NamedTensors outputs = reference::compute(case_.graph, inputs_);
    outputs.insert_or_assign(last_, y);
    Result result;
    judge_values(case_, inputs_, outputs, options_, result);
    return result;
  }
  Verdict verdict(const Tensor& y) const { return judged(y).verdict; }

 private:
  std::string input(const Tensor& tensor) {
    return inputs_.emplace("x" + std::to_string(inputs_.size()), tensor).first->first;
  }

  Case case_;
  NamedTensors inputs_;
  JudgeOptions options_;
  std::string last_;
};

using Summation = std::function<float(const std::vector<double>&)>;

inline Summation in_lanes(size_t lanes) {
  return [lanes](const std::vector<double>& terms) {
    std::vector<float> sums(lanes);
    for (size_t i = 0; i < terms.size(); ++i) sums[i % lanes] += static_cast<float>(terms[i]);
    float total = 0;
    for (const float sum : sums) total += sum;
    return total;
  };
}

/// As tensor cores sum: each block exactly, and then towards zero.
inline Summation truncating(size_t block) {
  return [block](const std::vector<double>& terms) {
    float total = 0;
    for (size_t first = 0; first < terms.size(); first += block) {
      double sum = total;
      for (size_t i = first; i < std::min(first + block, terms.size()); ++i) sum += terms[i];
      total = static_cast<float>(sum);
      if (std::abs(total) > std::abs(sum)) total = std::nextafter(total, 0.0F);
    }
    return total;
  };
}

/// float32 a times the transpose of b, over their first `depth` columns.
inline Tensor products(const Tensor& a, const Tensor& b, const Summation& sum, int64_t depth = -1) {
  const int64_t width = a.shape()[1];
  std::vector<double> terms(depth < 0 ? width : depth);
  return filled(a.dtype(), {a.shape()[0], b.shape()[0]}, [&](int64_t i) {
    const float* row = a.data<float>() + i / b.shape()[0] * width;
    const float* column = b.data<float>() + i % b.shape()[0] * width;
    for (size_t k = 0; k < terms.size(); ++k) terms[k] = static_cast<double>(row[k]) * column[k];
    return sum(terms);
  });
}

inline constexpr const char* kTransposeB = R"({"transpose_b": true})";
inline constexpr const char* kLastAxis = R"({"axes": [-1]})";

}  // namespace kernelgate::drawn
