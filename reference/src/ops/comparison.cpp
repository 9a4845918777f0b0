#include "gradients/slopes.h"
#include "kernels/elementwise/driver.h"
#include "ops/record.h"

namespace kernelgate::reference {
namespace {

template <bool kEqual>
Loop equality_loop(DType dtype) {
  using AllTypes =
      Types<float, double, Bool, int8_t, uint8_t, int32_t, int64_t, uint64_t, std::complex<float>>;
  return choose_loop(AllTypes{}, dtype, [](auto a, auto b) { return truth((a == b) == kEqual); });
}

/// The bits pass through unconverted.
template <typename Word>
Loop select_words(DType dtype) {
  auto choice = [](Bool condition, Word a, Word b) { return condition != Bool::False ? a : b; };
  using Map = BlockMap<decltype(choice), std::make_index_sequence<3>, Bool, Word, Word>;
  return {vectorised<&Map::run>(), {DType::Bool, dtype, dtype}, dtype};
}

Loop select_loop(DType dtype) {
  const size_t size = element_size(dtype);
  return size == 1   ? select_words<uint8_t>(dtype)
         : size == 2 ? select_words<uint16_t>(dtype)
         : size == 4 ? select_words<uint32_t>(dtype)
                     : select_words<uint64_t>(dtype);
}

}  // namespace

std::vector<OpRecord> comparison_records() {
  return {
      {"equal", elementwise_kernel(equality_loop<true>), bounds::equality, kNoGradient},
      {"not_equal", elementwise_kernel(equality_loop<false>), bounds::equality, kNoGradient},
      {"less", elementwise<RealTypes>([](auto a, auto b) { return truth(a < b); }), exact_rule,
       kNoGradient},
      {"less_equal", elementwise<RealTypes>([](auto a, auto b) { return truth(a <= b); }),
       exact_rule, kNoGradient},
      {"logical_and", elementwise<Types<Bool>>([](Bool a, Bool b) {
         return truth(std::min(a, b) != Bool::False);
       }),
       exact_rule, kNoGradient},
      {"logical_or", elementwise<Types<Bool>>([](Bool a, Bool b) {
         return truth(std::max(a, b) != Bool::False);
       }),
       exact_rule, kNoGradient},
      {"select", elementwise_kernel(select_loop), bounds::select, selected},
  };
}

}  // namespace kernelgate::reference
