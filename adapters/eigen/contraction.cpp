#include "ops.h"

namespace kernelgate::eigen {
namespace {

Shape batch_of(const Array& array) { return {array.shape.begin(), array.shape.end() - 2}; }

Array broadcast_batch(const Array& array, Shape batch) {
  batch.insert(batch.end(), array.shape.end() - 2, array.shape.end());
  return broadcast(array, batch);
}

Map<float, 2> matrix(const Array& array, Index position) {
  const Index rows = array.shape[array.rank() - 2];
  const Index columns = array.shape.back();
  return {static_cast<float*>(array.data) + position * rows * columns, rows, columns};
}

void matmul(KGCall* call) {
  Array a = input(call, 0);
  Array b = input(call, 1);
  require_expressible(a.dtype == b.dtype && a.rank() >= 2 && b.rank() >= 2,
                      "operands that are not matrices of one dtype");
  const Shape batch = broadcast_shape(batch_of(a), batch_of(b));
  a = broadcast_batch(a, batch);
  b = broadcast_batch(b, batch);
  const Eigen::IndexPair<Index> inner(kg_attr_bool(call, "transpose_a") ? 0 : 1,
                                      kg_attr_bool(call, "transpose_b") ? 1 : 0);
  Shape shape = batch;
  shape.push_back(matrix(a, 0).dimension(1 - inner.first));
  shape.push_back(matrix(b, 0).dimension(1 - inner.second));
  const Array y = output(call, KG_FLOAT32, shape);
  for (Index i = 0; i < product(batch); ++i) {
    matrix(y, i).device(device()) =
        matrix(a, i).contract(matrix(b, i), Eigen::array<Eigen::IndexPair<Index>, 1>{inner});
  }
}

}  // namespace

std::vector<Op> contraction_ops() { return {{"matmul", KG_FLOAT32, matmul}}; }

}  // namespace kernelgate::eigen
