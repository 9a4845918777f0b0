// No two tasks share an accumulator, so there are no races. A task takes one block of the rows, one
// range of the segments and one tile of the columns. Only the blocks affect the order of additions,
// and they follow from the shapes alone.
#include "kernels/indexing/segment_sum.h"

#include <omp.h>

#include <atomic>
#include <bit>

#include "kernelgate/spec/error.h"
#include "kernelgate/spec/format.h"
#include "kernels/indexing/segment_rows.h"
#include "kernels/movement/strided.h"
#include "kernels/reduction/reduce.h"
#include "parallel.h"

namespace kernelgate::reference {
namespace {

constexpr int64_t kMaxBlocks = 64;
constexpr int64_t kBlockElements = int64_t{1} << 14;
/// A block has a table of its own to clear and merge, which this many rows a segment pay for.
constexpr int64_t kRowsPerSegment = 32;
constexpr int64_t kTableBytes = int64_t{1} << 23;

struct Plan {
  int64_t columns;
  int64_t blocks;
  int64_t tile_width;
  int64_t tiles;
  int64_t range_size;
  int64_t ranges;
};

Plan make_plan(const Tensor& x, int64_t rows, int64_t segments, int64_t wide_bytes) {
  Plan plan;
  plan.columns = x.part_count() / rows;
  plan.tiles = divide_up(plan.columns, kMaxAccumulators);
  plan.tile_width = divide_up(plan.columns, plan.tiles);
  const int64_t most =
      std::min({kMaxBlocks, rows / segments / kRowsPerSegment, x.part_count() / kBlockElements});
  plan.blocks =
      static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(most, 1))));

  // Each range reads all of its block's ids, so there are only as many as keep the threads busy
  // and the tables in proportion to the input.
  const auto bytes = static_cast<int64_t>(x.byte_size());
  const int64_t threads = bytes < kParallelBytes ? 1 : omp_get_max_threads();
  const int64_t for_threads = divide_up(threads, plan.blocks * plan.tiles);
  const int64_t table_bytes = std::clamp<int64_t>(16 * rows, kTableBytes, int64_t{1} << 30);
  const int64_t for_memory = divide_up(segments * plan.tile_width * wide_bytes, table_bytes);
  plan.range_size = divide_up(segments, divide_up(for_memory, for_threads) * for_threads);
  plan.ranges = divide_up(segments, plan.range_size);
  return plan;
}

void check_ids(const Tensor& ids, int64_t segments) {
  for (int64_t i = 0; i < ids.size(); ++i) {
    const auto id = static_cast<int64_t>(ids.part(i));
    if (id < segments) continue;
    throw OpError(ErrorKind::Unspecified, "segment_ids",
                  format_text("segment_ids{} is {}, but num_segments is {}",
                              format_shape(unravel(i, ids.shape())), id, segments));
  }
}

}  // namespace

void sum_segments(Tensor& output, const Tensor& x, const Tensor& ids, int64_t segments) {
  if (output.size() == 0 || x.size() == 0) {
    check_ids(ids, segments);
    return fill_elements(output, 0);
  }
  const Fold fold = sum_fold(x.dtype());
  const int64_t rows = ids.size();
  const int64_t size = part_bytes(x);
  const Plan plan = make_plan(x, rows, segments, fold.wide_bytes);
  const int64_t tasks = plan.blocks * plan.tiles * plan.ranges;
  // Several blocks keep whole tables for the merge. A single one needs only the task's share.
  const bool merged = plan.blocks > 1;
  const int64_t block_bytes = output.part_count() * fold.wide_bytes;
  const auto tables = merged ? allocate_storage(plan.blocks * block_bytes) : nullptr;
  const int64_t share_bytes = plan.range_size * plan.tile_width * fold.wide_bytes;

  std::atomic<bool> valid = true;
  const auto run_task = [&](int64_t task, std::byte* share) {
    const int64_t first = task % plan.ranges * plan.range_size;
    const int64_t column = task / plan.ranges % plan.tiles * plan.tile_width;
    const int64_t block = task / plan.ranges / plan.tiles;
    const int64_t position = first * plan.columns + column;
    std::byte* wide =
        merged ? tables.get() + block * block_bytes + position * fold.wide_bytes : share;
    const SegmentTable table{wide, merged ? plan.columns : plan.tile_width, first,
                             std::min(plan.range_size, segments - first),
                             std::min(plan.tile_width, plan.columns - column)};
    // With one tile the table's rows join up into a single run.
    const int64_t runs = plan.tiles > 1 ? table.count : 1;
    const int64_t run = table.count / runs * table.width;
    const int64_t run_bytes = table.stride * fold.wide_bytes;

    for (int64_t i = 0; i < runs; ++i) fold.start(wide + i * run_bytes, run);
    const SegmentRows terms{x.bytes() + column * size, plan.columns, ids,
                            rows * block / plan.blocks, rows * (block + 1) / plan.blocks};
    if (add_segment_rows(x.dtype(), table, terms) >= segments) valid = false;
    for (int64_t i = 0; i < runs && !merged; ++i) {
      fold.store(output.bytes() + (position + i * plan.columns) * size, wide + i * run_bytes, run,
                 0);
    }
  };
  const auto bytes = static_cast<int64_t>(2 * x.byte_size() + output.byte_size());
  parallel_for(tasks, bytes / tasks, [&](int64_t first, int64_t last) {
    const auto share = merged ? nullptr : allocate_storage(share_bytes);
    for (int64_t task = first; task < last; ++task) run_task(task, share.get());
  });
  if (!valid) check_ids(ids, segments);
  if (merged) merge_blocks(output, tables.get(), plan.blocks, 0, fold);
}

}  // namespace kernelgate::reference
