// The operators that scans and widened reductions may apply in any order.
#pragma once

#include <waveport/warp.h>

#ifdef __HIPCC__
namespace waveport {
namespace detail {

template <typename T>
using is_word_integer = std::integral_constant<bool, std::is_integral<T>::value && (sizeof(T) == 4 || sizeof(T) == 8)>;

// A sum in another order may overflow where the program's own does not, so it wraps.
template <typename T>
__device__ __forceinline__ T wrapping_sum(T a, T b) {
    using Unsigned = typename std::make_unsigned<T>::type;
    return T(Unsigned(a) + Unsigned(b));
}
__device__ __forceinline__ float wrapping_sum(float a, float b) { return a + b; }
__device__ __forceinline__ double wrapping_sum(double a, double b) { return a + b; }

}  // namespace detail
}  // namespace waveport

// `is_idempotent` says that an operand may count twice. Where it may not, 0 leaves a value as it is.
#define WP_OPERATOR(name, idempotent, result)                                         \
    struct name {                                                                     \
        static constexpr bool is_idempotent = idempotent;                             \
        template <typename T>                                                         \
        using is_free_of_order = waveport::detail::is_word_integer<T>;                \
        template <typename T>                                                         \
        __device__ __forceinline__ T operator()(T a, T b) const { return result; }    \
    };
WP_OPERATOR(wp_sum, false, waveport::detail::wrapping_sum(a, b))
WP_OPERATOR(wp_least, true, __builtin_elementwise_min(a, b))
WP_OPERATOR(wp_greatest, true, __builtin_elementwise_max(a, b))
WP_OPERATOR(wp_bit_and, true, a & b)
WP_OPERATOR(wp_bit_or, true, a | b)
WP_OPERATOR(wp_bit_xor, false, a ^ b)
#undef WP_OPERATOR

// The same operator, with leave to reorder floats and doubles too.
template <typename Operator>
struct wp_reassociated : Operator {
    template <typename T>
    using is_free_of_order = std::integral_constant<bool, waveport::detail::is_word_integer<T>::value ||
                                                              std::is_same<T, float>::value ||
                                                              std::is_same<T, double>::value>;
};
#endif
