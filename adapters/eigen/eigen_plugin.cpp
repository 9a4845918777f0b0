// Eigen's Tensor module as a plug-in: arguments, errors and the table of ops.
#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>
#include <string>
#include <thread>

#include "ops.h"

namespace kernelgate::eigen {

void assertion_failed(const char* condition) {
  throw Rejected(std::string("Eigen asserts ") + condition);
}

void require_expressible(bool expressible, const char* what) {
  if (!expressible) throw Unsupported(std::string("no Eigen expression takes ") + what);
}

Index product(const Shape& shape, size_t first, size_t last) {
  return std::accumulate(shape.data() + first, shape.data() + std::min(last, shape.size()),
                         Index{1}, std::multiplies<>());
}

size_t Array::element_bytes() const {
  return kg_dtype_info(std::countr_zero<uint32_t>(dtype))->dlpack.bits / 8;
}

Array input(KGCall* call, int index) {
  const DLTensor* tensor = kg_input(call, index);
  return {kg_dtype(tensor), Shape(tensor->shape, tensor->shape + tensor->ndim), tensor->data};
}

Array output(KGCall* call, KGDType dtype, const Shape& shape) {
  const bool valid = std::all_of(shape.begin(), shape.end(), [](int64_t n) { return n >= 0; });
  require_expressible(valid && shape.size() <= KG_MAX_RANK, "a result of this shape");
  void* data = kg_output(call, dtype, static_cast<int>(shape.size()), shape.data());
  if (data == nullptr) throw std::bad_alloc();
  return {dtype, shape, data};
}

Array temporary(KGDType dtype, const Shape& shape) {
  Array array{dtype, shape};
  array.owned.reset(device().allocate(array.size() * array.element_bytes()),
                    [](void* data) { device().deallocate(data); });
  array.data = array.owned.get();
  return array;
}

Shape integers_attribute(KGCall* call, const char* name) {
  int64_t values[KG_MAX_RANK];
  const int count = kg_attr_ints(call, name, values, KG_MAX_RANK);
  require_expressible(count >= 0, "null for a list");
  return {values, values + count};
}

size_t positive_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  require_expressible(-count <= axis && axis < count, "an axis that the tensor lacks");
  return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

std::vector<bool> axes_attribute(KGCall* call, size_t rank) {
  const bool all = kg_attr(call, "axes")->type == KG_NULL;
  std::vector<bool> named(rank, all);
  if (all) return named;
  for (const int64_t axis : integers_attribute(call, "axes"))
    named[positive_axis(axis, rank)] = true;
  return named;
}

const Eigen::ThreadPoolDevice& device() {
  static Eigen::ThreadPool pool([] {
    const char* asked = std::getenv("KERNELGATE_THREADS");
    const int cores = static_cast<int>(std::thread::hardware_concurrency());
    return std::max(asked != nullptr ? static_cast<int>(std::strtol(asked, nullptr, 10)) : cores,
                    1);
  }());
  static const Eigen::ThreadPoolDevice instance(&pool, pool.NumThreads());
  return instance;
}

namespace {

const std::vector<Op>& all_ops() {
  static const std::vector<Op> ops = [] {
    std::vector<Op> all;
    for (const auto family :
         {unary_ops, binary_ops, movement_ops, indexing_ops, reduction_ops, contraction_ops}) {
      for (const Op& op : family()) all.push_back(op);
    }
    return all;
  }();
  return ops;
}

KGStatus run(KGCall* call) {
  try {
    const auto is_called = [&](const Op& op) { return std::strcmp(op.name, call->op) == 0; };
    std::find_if(all_ops().begin(), all_ops().end(), is_called)->run(call);
    return KG_OK;
  } catch (const Rejected& error) {
    return kg_reject(call, error.what());
  } catch (const Unsupported& error) {
    return kg_unsupported(call, error.what());
  } catch (const std::exception& error) {
    return call->fail(call, KG_ERROR, nullptr, nullptr, error.what());
  }
}

KGPlugin describe() {
  static std::vector<KGOp> ops;
  for (const Op& op : all_ops()) ops.push_back({op.name, run, op.dtypes, op.composed});
  device();  // Starting the threads is no part of the first case's time.
  return {KG_ABI_MAJOR, KG_ABI_MINOR, "eigen", KERNELGATE_EIGEN_VERSION, ops.data(), ops.size()};
}

}  // namespace
}  // namespace kernelgate::eigen

const KGPlugin* kernelgate_plugin() {
  static const KGPlugin plugin = kernelgate::eigen::describe();
  return &plugin;
}
