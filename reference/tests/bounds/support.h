// Reads estimates as evaluate.h words them, with no help from the code under test.
#pragma once

#include <gtest/gtest.h>

#include <limits>
#include <string>
#include <vector>

#include "kernelgate/reference/compute.h"
#include "kernelgate/reference/evaluate.h"
#include "kernelgate/spec/op.h"

namespace kernelgate::reference {

inline constexpr long double kInf = std::numeric_limits<long double>::infinity();
inline constexpr long double kNan = std::numeric_limits<long double>::quiet_NaN();

using Numbers = std::vector<long double>;

Tensor vector_of(const Numbers& values, DType dtype = DType::Float32);
/// Seeded, with full mantissas.
Tensor uniform(DType dtype, Shape shape, double low, double high, uint64_t seed = 1);

long double value_at(const Estimate& estimate, int64_t part);
long double radius_at(const Estimate& estimate, int64_t part);
bool judged(const Estimate& estimate, int64_t part);
bool admits(const Estimate& estimate, int64_t part, long double actual);
testing::AssertionResult admits_all(const Estimate& estimate, const Tensor& actual);

/// A graph that grows by steps. Inputs are named x0, x1, …, and the last step's output y.
struct Program {
  Graph graph;
  NamedTensors inputs;
  EvaluateOptions options;

  /// `attrs` is JSON text.
  Program(const std::string& op, const std::vector<Tensor>& operands, const char* attrs = "{}");
  Program(const std::string& op, const std::vector<Tensor>& operands, Json attrs);

  /// Feeds y, and then `more`, to one more step.
  Program& then(const std::string& op, const std::vector<Tensor>& more = {},
                const char* attrs = "{}");
  /// Asks for dx0, dx1, … of the inputs that are floats.
  Program& differentiate(const Tensor& dy);
  Program& allow(const char* allowance);

  std::vector<Estimate> alternatives(const std::string& name = "y") const;
  Estimate estimate(const std::string& name = "y") const { return alternatives(name).front(); }
  bool admits(int64_t part, long double actual, const std::string& name = "y") const;
  Tensor computed(const std::string& name = "y") const;

 private:
  void add_step(Step step, const std::vector<Tensor>& operands);
};

}  // namespace kernelgate::reference
