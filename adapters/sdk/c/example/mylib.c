/* A plug-in with two ops. Put calls to your own kernels in place of the loops. */
#include <kernelgate/plugin.h>

static KGStatus reciprocal(KGCall* call) {
  const DLTensor* x = kg_input(call, 0);
  const float* in = x->data;
  float* out = kg_output_like(call, x);
  if (!out) return KG_ERROR;
  for (int64_t i = 0; i < kg_size(x); ++i) out[i] = 1 / in[i];
  return KG_OK;
}

static KGStatus step(KGCall* call) {
  const DLTensor* x = kg_input(call, 0);
  const float* in = x->data;
  const float alpha = (float)kg_attr_real(call, "alpha");
  float* out = kg_output_like(call, x);
  if (!out) return KG_ERROR;
  for (int64_t i = 0; i < kg_size(x); ++i) out[i] = in[i] > 0 ? 1 : in[i] <= 0 ? alpha : in[i];
  return KG_OK;
}

static const KGOp ops[] = {
    {.name = "reciprocal", .run = reciprocal, .dtypes = KG_FLOAT32},
    {.name = "step", .run = step, .dtypes = KG_FLOAT32},
};

const KGPlugin* kernelgate_plugin(void) {
  static const KGPlugin plugin = {.abi_major = KG_ABI_MAJOR,
                                  .abi_minor = KG_ABI_MINOR,
                                  .name = "mylib",
                                  .version = "1.0",
                                  .ops = ops,
                                  .op_count = sizeof ops / sizeof ops[0]};
  return &plugin;
}
