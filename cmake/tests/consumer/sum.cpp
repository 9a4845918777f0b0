#include <kernelgate/reference/compute.h>

int main() {
  const auto x = kernelgate::Tensor::of(kernelgate::DType::Float32, {3}, {1, 2, 3});
  return kernelgate::reference::compute("reduce_sum", {&x, 1})[0].part(0) == 6 ? 0 : 1;
}
