/* neg and abs, with the faults that $FAULTS asks for: words such as "neg/a*=segfault", each a glob
 * for case ids and a fault. The case "start" stands for start-up. */
#define _DEFAULT_SOURCE

#include <fnmatch.h>
#include <kernelgate/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static int64_t live;
static int64_t spoiling_request;
static int calls;
static int64_t stale_request;

static int wanted(const char* id, const char* fault) {
  const char* rules = getenv("FAULTS");
  char glob[128];
  char name[32];
  for (int used = 0; rules && sscanf(rules, " %127[^=]=%31s%n", glob, name, &used) == 2;
       rules += used) {
    if (strcmp(name, fault) == 0 && fnmatch(glob, id, 0) == 0) return 1;
  }
  return 0;
}

static void record_pid(void) {
  FILE* file = fopen("pids", "a");
  fprintf(file, "%d\n", (int)getpid());
  fclose(file);
}

/* With a child in its process group, and one that has left it. */
static void hang(void) {
  if (fork() != 0 && fork() == 0) setsid();
  record_pid();
  for (;;) pause();
}

static void flood(FILE* stream) {
  for (int line = 0; line < 100000; ++line) fprintf(stream, "flood line %d\n", line);
}

static void misbehave(const char* id) {
  if (wanted(id, "print")) printf("printed by %s \xff\xfe\x1b[31m\n", id);
  if (wanted(id, "flood-stdout")) flood(stdout);
  if (wanted(id, "flood-stderr")) flood(stderr);
  fflush(stdout);
  if (wanted(id, "segfault")) {
    *(volatile char*)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
  }
  if (wanted(id, "abort")) abort();
  if (wanted(id, "exit")) exit(0);
  if (wanted(id, "hang")) hang();
  if (wanted(id, "leak")) ++live;
  if (wanted(id, "slow")) usleep(20000);
}

static KGStatus negate(KGCall* call, int only_negatives) {
  const char* id = kg_find(call->request, "case")->string;
  const DLTensor* x = kg_input(call, 0);
  misbehave(id);
  if (wanted(id, "unsupported")) return kg_unsupported(call, "not offered");
  if (wanted(id, "reject")) return kg_reject(call, "refused");
  if (wanted(id, "wrong-kind")) return kg_reject_as(call, "invalid_shape", "x", "bad shape");
  if (wanted(id, "wrong-argument")) return kg_reject_as(call, "not_a_tensor", "y", "bad y");
  if (wanted(id, "error")) return KG_ERROR;
  if (!x) return kg_reject_as(call, "not_a_tensor", "x", "x is no tensor");

  int32_t* out = kg_output_like(call, x);
  if (!out) return KG_ERROR;
  const int64_t size = kg_size(x);
  const int64_t written = wanted(id, "unwritten") ? size - 1 : size;
  if (kg_dtype(x) == KG_INT32) {
    const int32_t* in = x->data;
    for (int64_t i = 0; i < written; ++i) {
      out[i] = only_negatives && in[i] > 0 ? in[i] : (int32_t)(0U - (uint32_t)in[i]);
    }
  } else {
    const int32_t* bits = x->data;
    for (int64_t i = 0; i < written; ++i) {
      out[i] = only_negatives ? bits[i] & INT32_MAX : bits[i] ^ INT32_MIN;
    }
  }
  const int later = kg_find(call->request, "id")->integer == 3 && wanted(id, "third-request");
  const int races = wanted(id, "race") && ++calls % 20 == 0;
  if (wanted(id, "racy-abort") && ++calls % 20 == 0) abort();
  if (wanted(id, "once-ever") && access("pids", F_OK) != 0) {
    record_pid();
    out[0] ^= 1 << 20;
  }
  /* A request may make several calls, and only a later request is affected. */
  const int64_t request = kg_find(call->request, "id")->integer;
  const int is_spoilt = spoiling_request != 0 && request > spoiling_request;
  if (is_spoilt || request == stale_request || races || wanted(id, "wrong") || later)
    out[0] ^= 1 << 20;
  if (wanted(id, "unsigned-zero") && out[0] == INT32_MIN) out[0] = 0;
  if (wanted(id, "nan")) out[0] = 0x7fc00000;
  if (wanted(id, "zeros")) memset(out, 0, (size_t)size * sizeof *out);
  if (wanted(id, "overrun")) out[size] = 1;
  if (wanted(id, "modify")) *(int32_t*)x->data ^= 1;
  if (wanted(id, "spoil") && spoiling_request == 0) spoiling_request = request;
  if (wanted(id, "spoil-next")) stale_request = request + 1;
  return KG_OK;
}

static KGStatus run_neg(KGCall* call) { return negate(call, 0); }
static KGStatus run_abs(KGCall* call) { return negate(call, 1); }

static const char* start(int argc, const char* const* argv) {
  (void)argc;
  (void)argv;
  misbehave("start");
  if (wanted("start", "unavailable")) return "no such device";
  if (wanted("start", "once") && access("pids", F_OK) == 0) return "the device is gone";
  if (wanted("start", "once") || wanted("start", "count")) record_pid();
  return NULL;
}

static int64_t live_count(void) { return live; }

const KGPlugin* kernelgate_plugin(void) {
  static const KGOp ops[] = {{.name = "neg", .run = run_neg, .dtypes = KG_FLOAT32 | KG_INT32},
                             {.name = "abs", .run = run_abs, .dtypes = KG_FLOAT32 | KG_INT32}};
  static const KGPlugin plugin = {.abi_major = KG_ABI_MAJOR,
                                  .abi_minor = KG_ABI_MINOR,
                                  .name = "faulty",
                                  .version = "1.0",
                                  .ops = ops,
                                  .op_count = sizeof ops / sizeof ops[0],
                                  .features = KG_PLAIN,
                                  .start = start,
                                  .live_count = live_count};
  return &plugin;
}
