// Properties that every op of the catalogue has, on seeded draws.

#include <cmath>
#include <functional>

#include "kernelgate/spec/drawing.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/random.h"
#include "support.h"

namespace kernelgate::reference {
namespace {

/// Calls `body` with `count` calls of `op` that have at most `most` elements in and out.
void for_each_draw(const Op& op, DType dtype, int count, int64_t most,
                   const std::function<void(Drawing&)>& body) {
  for (uint64_t seed = 0; count > 0 && !testing::Test::HasFailure(); ++seed) {
    Drawing drawing(seed, dtype, Drawing(~seed, dtype).shape(0, 4, 0, most / 2));
    op.draw(drawing);
    int64_t size = 0;
    for (const Tensor& input : drawing.inputs) size += input.size();
    if (size > most || compute(op.name, drawing.inputs, drawing.attrs)[0].size() > most) continue;
    SCOPED_TRACE(format_text("{} on {}, seed {}, {}", op.name,
                             format_type(drawing.inputs[0].type()), seed, drawing.attrs.brief()));
    body(drawing);
    --count;
  }
}

std::vector<DType> float_dtypes(const Op& op) {
  std::vector<DType> dtypes = op.dtypes.list();
  std::erase_if(dtypes, [](DType dtype) { return !is_float(dtype); });
  return dtypes;
}

Program program_of(const Op& op, const Drawing& drawing) {
  return {std::string(op.name), drawing.inputs, drawing.attrs};
}

/// Outputs and gradients.
std::vector<std::string> result_names(const Graph& graph) {
  std::vector<std::string> names = graph.steps.back().outputs;
  if (graph.gradient) {
    for (const auto& pair : graph.gradient->wrt) names.push_back(pair.second);
  }
  return names;
}

void add_gradient(const Op& op, Drawing& drawing, Program& program) {
  const TensorType y = program.computed().type();
  if (op.differentiable && kFloats.contains(drawing.dtype()) && kFloats.contains(y.dtype)) {
    program.differentiate(drawing.values(y.dtype, y.shape));
  }
}

TEST(EveryOp, ComputeLiesInsideTheEstimate) {
  for (const Op& op : catalogue()) {
    for (const DType dtype : op.dtypes.list()) {
      int64_t judged_parts = 0;
      for_each_draw(op, dtype, 20, 1000, [&](Drawing& drawing) {
        Program program = program_of(op, drawing);
        add_gradient(op, drawing, program);
        const NamedTensors values = compute(program.graph, program.inputs);
        for (const std::string& name : result_names(program.graph)) {
          const Estimate estimate = program.alternatives(name).back();
          EXPECT_TRUE(admits_all(estimate, values.at(name))) << name;
          for (int64_t i = 0; name == "y" && i < estimate.type.size(); ++i) {
            judged_parts += judged(estimate, i) ? 1 : 0;
          }
        }
      });
      ASSERT_GT(judged_parts, 0) << op.name << " in " << dtype_name(dtype);
    }
  }
}

/// What a product with 1 may give: each finite element up to one step away.
Tensor nudged(const Tensor& x, uint64_t seed) {
  Tensor moved = x.copy();
  for (int64_t i = 0; i < x.size(); ++i) {
    const long double value = x.part(i);
    const int steps = static_cast<int>(random_below(random_bits(seed, i), 3)) - 1;
    if (std::isfinite(value) && value != 0 && std::abs(value) < highest_value(x.dtype())) {
      moved.set_part(i, value + steps * ulp(x.dtype(), value));
    }
  }
  return moved;
}

TEST(EveryOp, RadiiOfInputsReachOutputsAndGradients) {
  for (const Op& op : catalogue()) {
    for (const DType dtype : float_dtypes(op)) {
      for_each_draw(op, dtype, 15, 600, [&](Drawing& drawing) {
        Program direct = program_of(op, drawing);
        add_gradient(op, drawing, direct);
        Program chained = direct;
        chained.inputs.emplace("one", Tensor::of(dtype, {}, {1}));
        for (std::string& name : std::vector(direct.graph.steps[0].inputs)) {
          Tensor& input = direct.inputs.at(name);
          if (input.dtype() != dtype) continue;
          input = nudged(input, drawing.bits());
          std::vector<Step>& steps = chained.graph.steps;
          steps.insert(steps.begin(), {"mul", {name, "one"}, Json::Object{}, {name + "'"}});
          std::replace(steps.back().inputs.begin(), steps.back().inputs.end(), name, name + "'");
        }
        const NamedTensors values = compute(direct.graph, direct.inputs);
        for (const std::string& name : result_names(direct.graph)) {
          // compute() does not fuse, and that alternative comes last.
          EXPECT_TRUE(admits_all(chained.alternatives(name).back(), values.at(name))) << name;
        }
      });
    }
  }
}

/// The sum of y·dy, from the forward kernel alone.
long double weighted_output(const Op& op, const Drawing& drawing, const Tensor& dy) {
  const Tensor y = compute(op.name, drawing.inputs, drawing.attrs)[0];
  long double sum = 0;
  for (int64_t i = 0; i < y.size(); ++i) sum += y.part(i) * dy.part(i);
  return sum;
}

/// NaN where the op jumps within the step.
long double central_difference(const Op& op, Drawing& drawing, const Tensor& dy, double& element) {
  constexpr double kStep = 1e-6;
  const double centre = element;
  element = centre + kStep;
  const long double above = weighted_output(op, drawing, dy);
  element = centre - kStep;
  const long double below = weighted_output(op, drawing, dy);
  element = centre;
  if (std::abs(above + below - 2 * weighted_output(op, drawing, dy)) > 1e-7) return NAN;
  return (above - below) / (2 * kStep);
}

TEST(EveryOp, GradientsMatchFiniteDifferences) {
  for (const Op& op : catalogue()) {
    if (!op.differentiable) continue;
    int compared = 0;
    for_each_draw(op, DType::Float64, 40, 160, [&](Drawing& drawing) {
      const double low = drawing.pick<double>({-2, -0.9, 0.25, 1.1});
      const double high = low == -0.9 ? 0.9 : 2;
      for (Tensor& input : drawing.inputs) {
        if (is_float(input.dtype()))
          input = uniform(input.dtype(), input.shape(), low, high, drawing.bits());
      }
      for (const char* name : {"value", "alpha", "min", "max"}) {
        if (drawing.attrs.find(name) != nullptr) drawing.set(name, name[1] == 'i' ? -0.5 : 0.75);
      }
      if (op.name == "cast") drawing.set("dtype", "float64");
      Program program = program_of(op, drawing);
      const Tensor dy = uniform(DType::Float64, program.computed().shape(), -1, 1, drawing.bits());
      program.differentiate(dy);
      for (const auto& [input, name] : program.graph.gradient->wrt) {
        const Estimate estimate = program.estimate(name);
        const Tensor dx = program.computed(name);
        for (int64_t i = 0; i < dx.size(); ++i) {
          const long double slope =
              central_difference(op, drawing, dy, program.inputs.at(input).data<double>()[i]);
          if (!judged(estimate, i) || !std::isfinite(slope)) continue;
          const double tolerance = 1e-5 * (1 + std::abs(static_cast<double>(slope)));
          ASSERT_NEAR(dx.part(i), slope, tolerance) << name << " at " << i;
          ASSERT_NEAR(value_at(estimate, i), slope, tolerance) << name << " at " << i;
          ASSERT_LT(radius_at(estimate, i), 1e-3 * tolerance) << name << " at " << i;
          ++compared;
        }
      }
    });
    ASSERT_GT(compared, 20) << op.name;
  }
}

}  // namespace
}  // namespace kernelgate::reference
