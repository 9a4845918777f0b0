// The reduction, softmax and layer normalisation primitives.
#include <numeric>

#include "ops.h"

namespace kernelgate::onednn {
namespace {

Built reduction(const Step& step, dnnl::algorithm algorithm) {
  const Tensor& x = step.inputs[0];
  const bool takes_all = step.attribute("axes").type == KG_NULL;
  std::vector<bool> is_reduced(x.shape.size(), takes_all);
  for (const int64_t axis : takes_all ? Dims{} : step.integers("axes")) {
    is_reduced[from_start(axis, x.shape.size())] = true;
  }
  Dims kept = x.shape;
  Dims shape;
  for (size_t axis = 0; axis < kept.size(); ++axis) {
    if (is_reduced[axis]) kept[axis] = 1;
    if (!is_reduced[axis] || step.flag("keep_dims")) shape.push_back(kept[axis]);
  }
  const Tensor y = step.program.tensor(x.dtype, shape);
  const Operand result = y.reshaped(kept);
  if (kept == x.shape) {  // The primitive reads its axes from where the two shapes differ.
    step.program.reorder(x.plain(), result);
    return {y};
  }
  const auto described =
      describe<dnnl::reduction>(algorithm, x.plain().layout, result.layout, 0.0F, 0.0F);
  step.program.add(dnnl::reduction(described), {{DNNL_ARG_SRC, x.plain()}, {DNNL_ARG_DST, result}});
  return {y};
}

Op reduction_op(const char* name, dnnl::algorithm algorithm, uint32_t dtypes) {
  return {name, dtypes, [=](const Step& step) { return reduction(step, algorithm); },
          "a reorder where every reduced axis has size 1"};
}

Built softmax(const Step& step, dnnl::algorithm algorithm) {
  Program& program = step.program;
  const Tensor& x = step.inputs[0];
  const Layout layout = x.plain().layout;
  const auto axis = static_cast<int>(step.axis());
  const auto forward = describe<SoftmaxForward>(step.propagation, algorithm, layout, layout, axis);
  const Tensor y = program.tensor(x.dtype, x.shape);
  program.add(SoftmaxForward(forward), {{DNNL_ARG_SRC, x.plain()}, {DNNL_ARG_DST, y.plain()}});
  return {y, [=, &program](const Tensor& dy) {
            const auto backward = describe_backward<SoftmaxBackward>(forward, algorithm, layout,
                                                                     layout, layout, axis);
            const Tensor dx = program.tensor(y.dtype, y.shape);
            program.add(SoftmaxBackward(backward), {{DNNL_ARG_DST, y.plain()},
                                                    {DNNL_ARG_DIFF_DST, dy.plain()},
                                                    {DNNL_ARG_DIFF_SRC, dx.plain()}});
            return std::vector{dx};
          }};
}

Op softmax_op(const char* name, dnnl::algorithm algorithm) {
  return {name, kFloats, [=](const Step& step) { return softmax(step, algorithm); }};
}

using Flags = dnnl::normalization_flags;

/// RMS normalisation is the same primitive, with no mean and no shift.
Built normalization(const Step& step, Flags flags) {
  step.require_one_dtype();
  Program& program = step.program;
  const Tensor& x = step.inputs[0];
  require_expressible(!x.shape.empty(), "a row of rank 0");
  const Dims row{x.shape.back()};
  // The primitive takes ranks 2 to 5, and a float32 scale and shift.
  const Dims rows{
      std::accumulate(x.shape.begin(), x.shape.end() - 1, int64_t{1}, std::multiplies()), row[0]};
  const Layout layout = x.reshaped(rows).layout;
  const float epsilon = step.real("epsilon");
  const auto forward = describe<dnnl::layer_normalization_forward>(
      step.propagation, KERNELGATE_IN_AND_OUT(layout), epsilon, flags);
  const bool is_centred = (flags & Flags::use_shift) == Flags::use_shift;
  Arguments shared{{DNNL_ARG_SRC, x.reshaped(rows)}};
  const auto add_vector = [&](int role, const Tensor& vector) {
    require_expressible(vector.shape == row, "a scale or a shift that is not as long as a row");
    shared.emplace_back(role, program.converted(vector, KG_FLOAT32).plain());
  };
  add_vector(DNNL_ARG_SCALE, step.inputs[1]);
  if (is_centred) add_vector(DNNL_ARG_SHIFT, step.inputs[2]);
  if (step.propagation == dnnl::prop_kind::forward_training) {
    if (is_centred) shared.emplace_back(DNNL_ARG_MEAN, program.temporary(forward.mean_desc()));
    shared.emplace_back(DNNL_ARG_VARIANCE, program.temporary(forward.variance_desc()));
  }
  const Tensor y = program.tensor(x.dtype, x.shape);
  Arguments arguments = shared;
  arguments.emplace_back(DNNL_ARG_DST, y.reshaped(rows));
  program.add(dnnl::layer_normalization_forward(forward), arguments);

  return {y, [=, &program](const Tensor& dy) {
            const auto backward = describe_backward<dnnl::layer_normalization_backward>(
                forward, dnnl::prop_kind::backward, KERNELGATE_IN_AND_OUT(layout), layout, epsilon,
                flags);
            std::vector gradients{program.tensor(x.dtype, x.shape),
                                  program.tensor(KG_FLOAT32, row)};
            Arguments all = shared;
            all.insert(all.end(), {{DNNL_ARG_DIFF_DST, dy.reshaped(rows)},
                                   {DNNL_ARG_DIFF_SRC, gradients[0].reshaped(rows)},
                                   {DNNL_ARG_DIFF_SCALE, gradients[1].plain()}});
            if (is_centred) {
              gradients.push_back(program.tensor(KG_FLOAT32, row));
              all.emplace_back(DNNL_ARG_DIFF_SHIFT, gradients[2].plain());
            }
            program.add(dnnl::layer_normalization_backward(backward), all);
            for (Tensor& gradient : gradients) gradient = program.converted(gradient, x.dtype);
            return gradients;
          }};
}

Op normalization_op(const char* name, Flags flags) {
  return {name, kFloats, [=](const Step& step) { return normalization(step, flags); }};
}

}  // namespace

std::vector<Op> row_ops() {
  using dnnl::algorithm;
  return {
      reduction_op("reduce_sum", algorithm::reduction_sum, kFloats),
      reduction_op("reduce_mean", algorithm::reduction_mean, kFloats),
      reduction_op("reduce_prod", algorithm::reduction_mul, kFloats),
      reduction_op("reduce_min", algorithm::reduction_min, kFloats | kBytes),
      reduction_op("reduce_max", algorithm::reduction_max, kFloats | kBytes),
      softmax_op("softmax", algorithm::softmax_accurate),
      softmax_op("log_softmax", algorithm::softmax_log),
      normalization_op("layer_norm", Flags::use_scale | Flags::use_shift),
#if 100 * DNNL_VERSION_MAJOR + DNNL_VERSION_MINOR >= 309
      normalization_op("rms_norm", Flags::use_scale | Flags::rms_norm),
#endif
  };
}

}  // namespace kernelgate::onednn
