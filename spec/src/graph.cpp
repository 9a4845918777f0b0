#include "kernelgate/spec/graph.h"

#include <map>

#include "kernelgate/spec/format.h"
#include "kernelgate/spec/own_op.h"

namespace kernelgate {

const Op& op_of(const Step& step) { return step.own_op ? step.own_op->entry : get_op(step.op); }

void require_gradient(const Graph& graph,
                      const std::function<DType(const std::string&)>& dtype_of) {
  // Each value that varies with an input in `wrt`, and the first op on its way that has no
  // gradient.
  std::map<std::string_view, std::string_view> obstacles;
  for (const auto& pair : graph.gradient->wrt) obstacles[pair.first];
  for (const Step& step : graph.steps) {
    const DType dtype = dtype_of(step.outputs[0]);
    const bool has_gradient = op_of(step).differentiable;
    if (!has_gradient && (dtype == DType::Bool || dtype == DType::Int64)) continue;
    for (const std::string& input : step.inputs) {
      const auto found = obstacles.find(input);
      if (found == obstacles.end()) continue;
      for (const std::string& output : step.outputs) {
        std::string_view& obstacle = obstacles[output];
        if (obstacle.empty()) obstacle = found->second;
        if (obstacle.empty() && !has_gradient) obstacle = step.op;
      }
    }
  }
  if (const std::string_view op = obstacles[graph.gradient->of]; !op.empty()) {
    throw OpError(ErrorKind::Unspecified, "wrt",
                  format_text("{} has no gradient, and {} depends on an input in wrt through it",
                              op, Json(graph.gradient->of).brief()));
  }
}

}  // namespace kernelgate
