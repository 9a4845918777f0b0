#include "bounds/grouped_products.h"

#include <algorithm>
#include <map>

#include "kernelgate/spec/format.h"

namespace kernelgate::reference {
namespace {

/// The rows of each expert that has some.
using Routes = std::map<int64_t, std::vector<int64_t>>;

Routes routes_of(const Context& context, const Estimate& experts, int64_t count) {
  const Tensor chosen = wide_indices(context, experts);
  Routes routes;
  for (int64_t row = 0; row < chosen.size(); ++row) {
    const int64_t expert = chosen.data<int64_t>()[row];
    if (expert < 0 || expert >= count) {
      throw OpError(
          ErrorKind::Unspecified, "experts",
          format_text("grouped_matmul: experts holds {}, outside [0, {})", expert, count));
    }
    routes[expert].push_back(row);
  }
  return routes;
}

Estimate picked(const Context& context, const Estimate& x, std::span<const int64_t> rows) {
  Tensor indices = context.tensor({DType::Int64, {std::ssize(rows)}});
  std::ranges::copy(rows, indices.data<int64_t>());
  return context.apply("gather", {x, exactly(indices)});
}

/// The rows of `products`, laid end to end, in the given order.
Estimate rearranged(const Context& context, std::span<const Estimate> products,
                    std::span<const int64_t> order, const Estimate& experts) {
  Estimate y = picked(context, stacked(context, products), order);
  for (const Estimate& product : products) {
    y.noise.shrinkage = std::max(y.noise.shrinkage, product.noise.shrinkage);
    y.noise.offset_share = std::max(y.noise.offset_share, product.noise.offset_share);
  }
  return any_set(doubtful(context, experts)) ? unjudged(context, y) : y;
}

Estimate routed(const Context& context, const Estimate& x, const Estimate& weights,
                const Estimate& experts, bool transposed) {
  const Shape& shape = weights.type.shape;
  const int64_t rows = experts.type.size();
  if (rows == 0) return filled(context, {x.type.dtype, {0, shape[transposed ? 1 : 2]}}, 0);
  std::vector<Estimate> products;
  std::vector<int64_t> order(rows);
  int64_t next = 0;
  for (const auto& [expert, own] : routes_of(context, experts, shape[0])) {
    const Estimate matrix = reshaped(picked(context, weights, {&expert, 1}), {shape[1], shape[2]});
    products.push_back(
        context.apply("matmul", {picked(context, x, own), matrix}, {{"transpose_b", transposed}}));
    for (const int64_t row : own) order[row] = next++;
  }
  return rearranged(context, products, order, experts);
}

Estimate weights_gradient(const Context& context, std::span<const Estimate> inputs,
                          const Estimate& dy) {
  const Shape& shape = inputs[1].type.shape;
  const Shape one{1, shape[1], shape[2]};
  const Routes routes = routes_of(context, inputs[2], shape[0]);
  std::vector<Estimate> products;
  std::vector<int64_t> order(shape[0], std::ssize(routes));
  for (const auto& [expert, own] : routes) {
    order[expert] = std::ssize(products);
    const Estimate product =
        context.apply("matmul", {picked(context, inputs[0], own), picked(context, dy, own)},
                      {{"transpose_a", true}});
    products.push_back(reshaped(product, one));
  }
  products.push_back(filled(context, {dy.type.dtype, one}, 0));  // For the experts without rows.
  return rearranged(context, products, order, inputs[2]);
}

}  // namespace

Estimate grouped_products(const Context& context, std::span<const Estimate> inputs,
                          const Json& /*attrs*/) {
  return routed(context, inputs[0], inputs[1], inputs[2], false);
}

Estimate grouped_products_gradient(const Context& context, std::span<const Estimate> inputs,
                                   const Json& /*attrs*/, const Estimate& dy, size_t wanted) {
  return wanted == 0 ? routed(context, dy, inputs[1], inputs[2], true)
                     : weights_gradient(context, inputs, dy);
}

}  // namespace kernelgate::reference
