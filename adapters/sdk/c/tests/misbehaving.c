/* A `clone` of 4-byte elements that does the one wrong thing named by its first argument. The
 * second is the offset of a stray access, in bytes from the tensor's end, or if negative from its
 * start; or the number of the call that goes wrong. */
#include <kernelgate/plugin.h>
#include <stdio.h>
#include <stdlib.h>

static const char* habit = "";
static int64_t live;
static long stray_offset;
static int call_count; /* Since prepare(). */

static int has(const char* name) { return strcmp(habit, name) == 0; }

static volatile uint32_t* stray(uint32_t* tensor, int64_t size) {
  return tensor + (stray_offset < 0 ? 0 : size) + stray_offset / 4;
}

static KGStatus clone(KGCall* call) {
  const DLTensor* x = kg_input(call, 0);
  const int64_t size = kg_size(x);
  uint32_t* in = x->data;
  if (has("rejects")) return kg_reject_as(call, "invalid_shape", "x", "not \xff today");
  if (has("forgets-output")) return KG_OK;
  if (has("misspells-attribute")) kg_attr_int(call, "axes");
  uint32_t* out = kg_output_like(call, x);
  if (!out) return KG_ERROR;
  for (int64_t i = 0; i < size - has("skips-last"); ++i) {
    memcpy(&out[i], has("ignores-strides") ? &in[i] : kg_element(x, i), 4);
  }
  if (has("overruns-output")) out[size] = in[size];
  if (has("underruns-output")) out[-1] = 0;
  if (has("overruns-input")) in[size] = 7;
  for (int64_t i = 0; has("negates-input") && i < size; ++i) in[i] ^= 0x80000000U;
  if (has("reads-input")) (void)*stray(in, size);
  if (has("writes-input")) *stray(in, size) = 7;
  if (has("writes-output")) *stray(out, size) = 7;
  for (int64_t i = 0; has("reads-on"); ++i) (void)stray(in, size)[i];
  if (++call_count == stray_offset) {
    if (has("wrong-in-call")) out[0] ^= 0x80000000U;
    if (has("overruns-in-call")) out[size] = 7;
    if (has("modifies-in-call")) in[0] ^= 0x80000000U;
  }
  if (has("prints")) printf("@kernelgate 2 0\n{}");
  if (has("times-itself")) call->elapsed_ns = 12345;
  live += has("leaks");
  return KG_OK;
}

static KGStatus pad(KGCall* call) {
  int64_t paddings[KG_MAX_RANK][2];
  const DLTensor* x = kg_input(call, 0);
  const size_t width = x->dtype.bits / 8;
  kg_attr_pairs(call, "paddings", paddings, KG_MAX_RANK);
  const int64_t one = 1;
  void* out = kg_output(call, kg_dtype(x), 1, &one);
  if (!out) return KG_ERROR;
  memcpy(out, kg_attr_element(call, "value"), width); /* Right for an empty x padded by one. */
  return KG_OK;
}

static const char* start(int argc, const char* const* argv) {
  if (argc > 0) habit = argv[0];
  if (argc > 1) stray_offset = strtol(argv[1], NULL, 10);
  return has("has-no-device") ? "no accelerator found" : NULL;
}

static KGStatus prepare(KGCall* call) {
  (void)call;
  call_count = 0;
  return KG_OK;
}

static int64_t live_count(void) { return live; }

#ifndef MINOR
#define MINOR KG_ABI_MINOR
#endif

const KGPlugin* kernelgate_plugin(void) {
  static const KGOp ops[] = {{"clone", clone, KG_FLOAT32 | KG_INT32, NULL}, {"pad", pad, 0, NULL}};
  static const KGPlugin plugin = {.abi_major = KG_ABI_MAJOR,
                                  .abi_minor = MINOR,
                                  .name = "misbehaving",
                                  .ops = ops,
                                  .op_count = 2,
                                  .features = KG_STRIDED,
                                  .start = start,
                                  .prepare = prepare,
                                  .live_count = live_count};
  return &plugin;
}
