// Shifts by any amount, as NVIDIA's GPUs do them: by the width of the type or more, or by a negative amount, every
// bit is shifted out. C++ leaves that undefined, and AMD's GPUs use only the amount's low bits.
//
//     wp_shl(a, n)           a WP_SHL n           a << n
//     wp_shl_assign(a, n)    a WP_SHL_ASSIGN n    a <<= n
//
// The forms in capitals are for macros. They keep the operator's precedence, and work in #if and in C.
#pragma once

#include <waveport/operand_types.h>

#ifdef __cplusplus
namespace waveport {
namespace operand {

// Like nvcc, these look at the low 32 bits of the amount.
template <typename T>
WP_DETAIL_HELPER T shl(T a, unsigned n) {
    return n < 8 * sizeof a ? a << n : 0;
}
template <typename T>
WP_DETAIL_HELPER T shr(T a, unsigned n) {
    return T(-1) < T(0) ? a >> (n < 8 * sizeof a ? n : unsigned(8 * sizeof a - 1)) : n < 8 * sizeof a ? a >> n : 0;
}

// `a << any_shift << n` and `a <<= any_shift = n` first wrap one operand in this.
template <typename T>
struct shift_operand {
    T value;
};
struct any_shift {
    template <typename N>
    WP_DETAIL_HELPER shift_operand<N> operator=(N n) const {
        return {n};
    }
};

}  // namespace operand
}  // namespace waveport

// An #if takes the name for 0, and so shifts by nothing.
constexpr waveport::operand::any_shift wp_any_shift{};

#define WP_DETAIL_SHIFT(name, op)                                                                                    \
    template <typename A, typename N,                                                                                \
              waveport::operand::only_if<waveport::operand::is_number<A>::value && waveport::operand::is_number<N>::value> = 0> \
    WP_DETAIL_HELPER auto wp_##name(A a, N n)->decltype(a op n) {                                                         \
        return WP_DETAIL_ON_DEVICE ? waveport::operand::name(+a, unsigned(n)) : a op n;                               \
    }                                                                                                                \
    template <typename A, typename N,                                                                                \
              waveport::operand::only_if<!waveport::operand::is_number<A>::value || !waveport::operand::is_number<N>::value> = 0> \
    WP_DETAIL_HELPER auto wp_##name(A &&a, N &&n)->decltype(static_cast<A &&>(a) op static_cast<N &&>(n)) {               \
        return static_cast<A &&>(a) op static_cast<N &&>(n);                                                         \
    }                                                                                                                \
    template <typename A, typename N, waveport::operand::only_if<waveport::operand::is_number<A>::value> = 0>          \
    WP_DETAIL_HELPER A &wp_##name##_assign(A &a, N n) {                                                                   \
        return a = waveport::operand::bare<A>(wp_##name(a, n));                                                       \
    }                                                                                                                \
    template <typename A, typename N, waveport::operand::only_if<!waveport::operand::is_number<A>::value> = 0>         \
    WP_DETAIL_HELPER auto wp_##name##_assign(A &&a, N n)->decltype(static_cast<A &&>(a) op##= n) {                       \
        return static_cast<A &&>(a) op##= n;                                                                        \
    }                                                                                                                \
    namespace waveport {                                                                                             \
    namespace operand {                                                                                               \
    template <typename A, only_if<is_number<A>::value> = 0>                                                          \
    WP_DETAIL_HELPER shift_operand<A> operator op(A a, any_shift) {                                                       \
        return {a};                                                                                                  \
    }                                                                                                                \
    template <typename A, only_if<!is_number<A>::value> = 0>                                                         \
    WP_DETAIL_HELPER A &&operator op(A &&a, any_shift) {                                                                  \
        return static_cast<A &&>(a);                                                                                 \
    }                                                                                                                \
    template <typename A, typename N>                                                                                \
    WP_DETAIL_HELPER auto operator op(shift_operand<A> a, N n)->decltype(a.value op n) {                                  \
        return wp_##name(a.value, n);                                                                                \
    }                                                                                                                \
    template <typename A, typename N>                                                                                \
    WP_DETAIL_HELPER auto operator op##=(A &a, shift_operand<N> n)->decltype(wp_##name##_assign(a, n.value)) {            \
        return wp_##name##_assign(a, n.value);                                                                       \
    }                                                                                                                \
    }                                                                                                                \
    }
WP_DETAIL_SHIFT(shl, <<)
WP_DETAIL_SHIFT(shr, >>)
#undef WP_DETAIL_SHIFT

#define WP_SHL << wp_any_shift <<
#define WP_SHR >> wp_any_shift >>
#define WP_SHL_ASSIGN <<= wp_any_shift =
#define WP_SHR_ASSIGN >>= wp_any_shift =

#else
#define wp_shl(a, n) ((a) << (n))
#define wp_shr(a, n) ((a) >> (n))
#define wp_shl_assign(a, n) ((a) <<= (n))
#define wp_shr_assign(a, n) ((a) >>= (n))
#define WP_SHL <<
#define WP_SHR >>
#define WP_SHL_ASSIGN <<=
#define WP_SHR_ASSIGN >>=
#endif
