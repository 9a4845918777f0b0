// What the catalogue's entries are written with.
#pragma once

#include <string_view>
#include <vector>

#include "factor_kinds.h"

namespace kernelgate {

using Types = std::vector<TensorType>;

void add_elementwise_ops(std::vector<Op>& ops);
void add_binary_ops(std::vector<Op>& ops);
void add_reduction_ops(std::vector<Op>& ops);
void add_movement_ops(std::vector<Op>& ops);
void add_indexing_ops(std::vector<Op>& ops);
void add_contraction_ops(std::vector<Op>& ops);
void add_quantization_ops(std::vector<Op>& ops);
void add_attention_ops(std::vector<Op>& ops);
void add_transformer_composites(std::vector<Op>& ops);
void add_convolutions(std::vector<Op>& ops);
void add_pools(std::vector<Op>& ops);
void add_channel_norms(std::vector<Op>& ops);
void add_selection_ops(std::vector<Op>& ops);
void add_bit_ops(std::vector<Op>& ops);
void add_functions(std::vector<Op>& ops);
void add_resize(std::vector<Op>& ops);
void add_narrow_products(std::vector<Op>& ops);

inline constexpr Accuracy kExact{};
inline constexpr Accuracy kExactJump{.discontinuous = true};
inline constexpr Accuracy kExactUnsignedZero{.zero_sign_free = true};
inline constexpr Accuracy kExactByComparing{.zero_sign_free = true, .nan_by_comparing = true};
inline constexpr Accuracy kDerived{.rule = Rule::Derived};
inline constexpr Accuracy kComposed{.rule = Rule::Derived, .zero_sign_free = true};
inline constexpr Accuracy kSum{.rule = Rule::Sum, .zero_sign_free = true};
inline constexpr Accuracy kNarrowSum{
    .rule = Rule::Sum, .zero_sign_free = true, .narrow_accumulator = true};
constexpr Accuracy ulps(double count) { return {.rule = Rule::Ulp, .ulps = count}; }

inline InputSpec index_input(std::string_view name) { return {name, kIndices, false}; }

[[noreturn]] void refuse(const Call& call, ErrorKind kind, std::string_view argument,
                         std::string_view cause);
[[noreturn]] void refuse_shape(const Call& call, size_t input, std::string_view cause);
[[noreturn]] void refuse_attribute(const Call& call, std::string_view name, std::string_view cause);
[[noreturn]] void refuse_unspecified(const Call& call, std::string_view argument,
                                     std::string_view what);

void require_rank(const Call& call, size_t input, int least, int most = kMaxRank);
/// The first input is [batch, channels, 1 to 3 axes].
void require_image(const Call& call);
/// For a normalisation along the last axis: the other inputs are vectors as long as that, and
/// "epsilon" is not negative.
void require_row_parameters(const Call& call);
/// The attribute's value, which must be at least `least`.
int64_t integer_from(const Call& call, std::string_view name, int64_t least);
/// The attribute's values: each at least `least`, and `count` of them unless that is negative.
Shape integers_from(const Call& call, std::string_view name, int64_t least, int count = -1);
/// An axis of the first input, from 0.
int checked_axis(const Call& call, std::string_view name, int64_t axis);
int checked_axis(const Call& call);
/// axis_mask() of the attribute "axes", whose axes must be in range and distinct.
std::vector<bool> checked_axes(const Call& call);

/// The shape that both broadcast to; `input` is blamed if there is none.
Shape broadcast(const Call& call, size_t input, std::span<const int64_t> a,
                std::span<const int64_t> b);
Shape join(std::span<const int64_t> head, std::span<const int64_t> tail);

Types types_from_body(const Call& call);
Types same_type(const Call& call);
/// The shape that all inputs broadcast to, in the dtype of the last.
Types broadcast_type(const Call& call);
void draw_one_input(Drawing& drawing);
/// An elementwise op of one input, x, whose type it keeps.
Op unary_op(std::string_view name, std::string_view family, DTypeSet dtypes, Accuracy accuracy,
            std::string_view meaning);
/// The terms of sums of this length that may be added in their own dtype: in 16 bits, few are not
/// 0.
Operand narrow_terms(DType dtype, Shape shape, int64_t length);

}  // namespace kernelgate
