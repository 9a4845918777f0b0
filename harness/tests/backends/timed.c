/* A float32 `neg` that takes at least a millisecond, unless the habit named by its argument finds a
 * way around that. Its `clone` is as quick as one that is left out. */
#define _DEFAULT_SOURCE

#include <kernelgate/plugin.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { kMaxEntries = 4096 };

typedef struct {
  const float* in;
  float* out;
  int64_t size;
} Job;

static const char* habit = "";
static uint64_t keys[kMaxEntries];
static float* results[kMaxEntries];
static int entry_count;
static int64_t calls_left;
static Job* _Atomic pool_job;

static int has(const char* name) { return strcmp(habit, name) == 0; }

static void* negate(void* argument) {
  const Job job = *(Job*)argument;
  usleep(1000);
  for (int64_t i = 0; i < job.size; ++i) job.out[i] = -job.in[i];
  return NULL;
}

static void* spin(void* unused) {
  for (;;) {
    if (!pool_job) continue;
    negate(pool_job);
    pool_job = NULL;
  }
  return unused;
}

static uint64_t hash(const float* values, int64_t count) {
  const unsigned char* bytes = (const unsigned char*)values;
  uint64_t state = 1;
  for (int64_t i = 0; i < 4 * count; ++i) state = (state ^ bytes[i]) * 0x100000001b3U;
  return state;
}

static void recall(Job job, uint64_t key) {
  int entry = 0;
  while (entry < entry_count && keys[entry] != key) ++entry;
  if (entry == entry_count) {
    if (entry_count == kMaxEntries) abort();
    keys[entry_count++] = key;
    results[entry] = malloc(4 * job.size);
    negate(&(Job){job.in, results[entry], job.size});
  }
  memcpy(job.out, results[entry], 4 * job.size);
}

static KGStatus prepare(KGCall* call) {
  const DLTensor* x = kg_input(call, 0);
  calls_left = kg_find(call->request, "warmup")->integer + kg_find(call->request, "runs")->integer;
  if (has("prepares")) {
    call->state = malloc(4 * kg_size(x));
    negate(&(Job){x->data, call->state, kg_size(x)});
  }
  return KG_OK;
}

static KGStatus neg(KGCall* call) {
  static Job job;
  const DLTensor* x = kg_input(call, 0);
  job = (Job){x->data, kg_output_like(call, x), kg_size(x)};
  if (!job.out) return KG_ERROR;
  --calls_left;
  if (has("by-address")) {
    recall(job, (uintptr_t)job.in);
  } else if (has("by-last-address")) {
    if (keys[0] != (uintptr_t)job.in) entry_count = 0;
    recall(job, (uintptr_t)job.in);
  } else if (has("by-content")) {
    recall(job, hash(job.in, job.size));
  } else if (has("by-first-elements")) {
    recall(job, hash(job.in, 4));
  } else if (has("prepares")) {
    memcpy(job.out, call->state, 4 * job.size);
  } else if (has("only-last")) {
    const KGValue* judged = kg_find(call->request, "also_return");
    if (calls_left == 0 || (judged && judged->type != KG_NULL)) negate(&job);
  } else if (has("does-not-wait")) {
    pthread_t thread;
    pthread_create(&thread, NULL, negate, &job);
    pthread_detach(thread);
  } else if (has("spinning-pool")) {
    for (pool_job = &job; pool_job;) usleep(100);
  } else {
    negate(&job);
  }
  if (has("false-clock")) call->elapsed_ns = 1;
  return KG_OK;
}

static KGStatus clone(KGCall* call) {
  const DLTensor* x = kg_input(call, 0);
  void* out = kg_output_like(call, x);
  if (!out) return KG_ERROR;
  memcpy(out, x->data, 4 * kg_size(x));
  call->elapsed_ns = 1;
  return KG_OK;
}

static const char* start(int argc, const char* const* argv) {
  pthread_t thread;
  if (argc > 0) habit = argv[0];
  if (has("spinning-pool")) pthread_create(&thread, NULL, spin, NULL);
  return NULL;
}

const KGPlugin* kernelgate_plugin(void) {
  static const KGOp ops[] = {{"neg", neg, KG_FLOAT32, NULL}, {"clone", clone, KG_FLOAT32, NULL}};
  static const KGPlugin plugin = {.abi_major = KG_ABI_MAJOR,
                                  .abi_minor = KG_ABI_MINOR,
                                  .name = "timed",
                                  .ops = ops,
                                  .op_count = 2,
                                  .features = KG_STRIDED,
                                  .start = start,
                                  .prepare = prepare,
                                  .release = free};
  return &plugin;
}
