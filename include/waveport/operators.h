// Integer operators as NVIDIA's GPUs do them where C++ leaves the result undefined. A shift by the width of the type or
// more, or by a negative amount, shifts every bit out. A division by zero sets every bit, and a product or a sum wraps.
// Three more are for floating-point numbers, and never become part of a fused multiply-add.
//
//     wp_shl(a, n)           a WP_SHL n           a << n, and wp_shr for >>
//     wp_idiv(a, n)          a WP_IDIV n          a / n, and wp_imod for %
//     wp_irest(a, n)         a WP_IREST n         a % n where a / n is computed too
//     wp_iscale(a, n)        a WP_ISCALE n        a / n where n is a shifted bit
//     wp_imul(a, n)          a WP_IMUL n          a * n, and wp_iadd and wp_isub for + and -
//     wp_fsub(a, n)          a WP_FSUB n          a - n, and wp_fadd and wp_fmul for + and *
//     wp_shl_wrap(a, n)      a WP_SHL_WRAP n      one half of a rotation, and wp_shr_wrap for the other
//     wp_shl_assign(a, n)    a WP_SHL_ASSIGN n    a <<= n, and so on
//                            a op WP_GUARDED n    any of these, where a macro is given the operator
//
// The forms in capitals are for macros. They keep the operator's precedence, and work in #if and in C.
#pragma once

#include <waveport/operand_types.h>

#ifdef __HIP_DEVICE_COMPILE__
#define WP_DETAIL_UNFUSED _Pragma("clang fp contract(off)")
#else
#define WP_DETAIL_UNFUSED
#endif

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

// nvcc makes one instruction of a rotation of up to 32 bits, and that takes its amount modulo the width. A narrow value
// may keep the bits that it shifts out, so an amount of just its width stays.
template <typename T>
WP_DETAIL_HELPER unsigned turn(unsigned n) {
    return sizeof(T) > 4 || T(-1) < T(0) || (sizeof(T) < 4 && n == 8 * sizeof(T)) ? n : n % (8 * sizeof(T));
}
template <typename T>
WP_DETAIL_HELPER auto shl_wrap(T a, unsigned n) -> decltype(+a) {
    return shl(+a, turn<T>(n));
}
template <typename T>
WP_DETAIL_HELPER auto shr_wrap(T a, unsigned n) -> decltype(+a) {
    return shr(+a, turn<T>(n));
}

// NVIDIA's divide 64-bit numbers as 32-bit ones if they fit.
template <typename Result, typename T>
WP_DETAIL_HELPER Result by_zero(T a) {
    return sizeof(Result) == 8 && (unsigned long long)Result(a) >> 32 == 0 ? Result(0xffffffffu) : Result(-1);
}
template <typename T, typename Rhs>
WP_DETAIL_HELPER auto idiv(T a, Rhs n) -> decltype(a / n) {
    return !is_fractional<decltype(a / n)>::value && n == 0 ? by_zero<decltype(a / n)>(a) : a / n;
}
template <typename T, typename Rhs>
WP_DETAIL_HELPER auto imod(T a, Rhs n) -> decltype(a % n) {
    return n == 0 ? by_zero<decltype(a % n)>(a) : a % n;
}
// Beside the quotient, nvcc computes the remainder from that.
template <typename T, typename Rhs>
WP_DETAIL_HELPER auto irest(T a, Rhs n) -> decltype(a % n) {
    return n == 0 ? a : a % n;
}

// By a bit that may have been shifted out, nvcc shifts instead.
template <typename T, typename Rhs>
WP_DETAIL_HELPER auto iscale(T a, Rhs n) -> decltype(a / n) {
    return !is_fractional<decltype(a / n)>::value && n == 0 ? 0 : a / n;
}

#define WP_DETAIL_WRAPPING(name, op)                                                                                            \
    template <typename T, typename Rhs, typename Result = decltype(T() op Rhs()), only_if<std::is_integral<Result>::value> = 0>  \
    WP_DETAIL_HELPER Result name(T a, Rhs n) {                                                                                  \
        return Result(typename std::make_unsigned<Result>::type(a) op n);                                                       \
    }                                                                                                                           \
    template <typename T, typename Rhs, typename Result = decltype(T() op Rhs()), only_if<!std::is_integral<Result>::value> = 0> \
    WP_DETAIL_HELPER Result name(T a, Rhs n) {                                                                                  \
        return a op n;                                                                                                          \
    }
WP_DETAIL_WRAPPING(imul, *)
WP_DETAIL_WRAPPING(iadd, +)
WP_DETAIL_WRAPPING(isub, -)
#undef WP_DETAIL_WRAPPING

#define WP_DETAIL_ROUNDING(name, op)                             \
    template <typename T, typename Rhs>                          \
    WP_DETAIL_HELPER auto name(T a, Rhs n) -> decltype(a op n) { \
        WP_DETAIL_UNFUSED                                        \
        return a op n;                                           \
    }
WP_DETAIL_ROUNDING(fadd, +)
WP_DETAIL_ROUNDING(fsub, -)
WP_DETAIL_ROUNDING(fmul, *)
#undef WP_DETAIL_ROUNDING

// `any_value->*n` wraps an integer in this. To an operator that needs no guard, it is that integer.
template <typename T>
struct guarded_operand {
    T value;
    WP_DETAIL_HELPER operator T() const { return value; }
};

// `a << any_value << n` and `a <<= any_value = n` first wrap one operand in this.
template <typename T, bool Wraps>
struct guarded_value {
    T value;
};
template <bool Wraps>
struct any_value {
    WP_DETAIL_HELPER any_value operator!() const { return {}; }
    template <typename Rhs>
    WP_DETAIL_HELPER guarded_value<Rhs, Wraps> operator=(Rhs n) const {
        return {n};
    }
    template <typename Rhs, only_if<std::is_integral<Rhs>::value> = 0>
    WP_DETAIL_HELPER guarded_operand<Rhs> operator->*(Rhs n) const {
        return {n};
    }
    template <typename Rhs, only_if<!std::is_integral<bare<Rhs>>::value> = 0>
    WP_DETAIL_HELPER Rhs &&operator->*(Rhs &&n) const {
        return static_cast<Rhs &&>(n);
    }
};

}  // namespace operand
}  // namespace waveport

// An #if takes the name for 0, and so shifts by 0, or divides by 1.
constexpr waveport::operand::any_value<false> wp_any_value{};
constexpr waveport::operand::any_value<true> wp_any_turn{};

#define WP_DETAIL_GUARD(name, op, wraps, promotion)                                                                                   \
    template <typename Lhs, typename Rhs,                                                                                             \
              waveport::operand::only_if<waveport::operand::is_number<Lhs>::value && waveport::operand::is_number<Rhs>::value> = 0>   \
    WP_DETAIL_HELPER auto wp_##name(Lhs a, Rhs n)->decltype(a op n) {                                                                 \
        return WP_DETAIL_ON_DEVICE ? waveport::operand::name(promotion a, +n) : a op n;                                               \
    }                                                                                                                                 \
    template <typename Lhs, typename Rhs,                                                                                             \
              waveport::operand::only_if<!waveport::operand::is_number<Lhs>::value || !waveport::operand::is_number<Rhs>::value> = 0> \
    WP_DETAIL_HELPER auto wp_##name(Lhs &&a, Rhs &&n)->decltype(static_cast<Lhs &&>(a) op static_cast<Rhs &&>(n)) {                   \
        return static_cast<Lhs &&>(a) op static_cast<Rhs &&>(n);                                                                      \
    }                                                                                                                                 \
    template <typename Lhs, typename Rhs, waveport::operand::only_if<waveport::operand::is_number<Lhs>::value> = 0>                   \
    WP_DETAIL_HELPER Lhs &wp_##name##_assign(Lhs &a, Rhs n) {                                                                         \
        return a = waveport::operand::bare<Lhs>(wp_##name(a, n));                                                                     \
    }                                                                                                                                 \
    template <typename Lhs, typename Rhs, waveport::operand::only_if<!waveport::operand::is_number<Lhs>::value> = 0>                  \
    WP_DETAIL_HELPER auto wp_##name##_assign(Lhs &&a, Rhs n)->decltype(static_cast<Lhs &&>(a) op##= n) {                              \
        return static_cast<Lhs &&>(a) op##= n;                                                                                        \
    }                                                                                                                                 \
    namespace waveport {                                                                                                              \
    namespace operand {                                                                                                               \
    template <typename Lhs, only_if<is_number<Lhs>::value> = 0>                                                                       \
    WP_DETAIL_HELPER guarded_value<Lhs, wraps> operator op(Lhs a, any_value<wraps>) {                                                 \
        return {a};                                                                                                                   \
    }                                                                                                                                 \
    template <typename Lhs, only_if<!is_number<Lhs>::value> = 0>                                                                      \
    WP_DETAIL_HELPER Lhs &&operator op(Lhs &&a, any_value<wraps>) {                                                                   \
        return static_cast<Lhs &&>(a);                                                                                                \
    }                                                                                                                                 \
    template <typename Lhs, typename Rhs>                                                                                             \
    WP_DETAIL_HELPER auto operator op(guarded_value<Lhs, wraps> a, Rhs n)->decltype(a.value op n) {                                   \
        return wp_##name(a.value, n);                                                                                                 \
    }                                                                                                                                 \
    template <typename Lhs, typename Rhs>                                                                                             \
    WP_DETAIL_HELPER auto operator op##=(Lhs &a, guarded_value<Rhs, wraps> n)->decltype(wp_##name##_assign(a, n.value)) {             \
        return wp_##name##_assign(a, n.value);                                                                                        \
    }                                                                                                                                 \
    }                                                                                                                                 \
    }
WP_DETAIL_GUARD(shl, <<, false, +)
WP_DETAIL_GUARD(shr, >>, false, +)
WP_DETAIL_GUARD(shl_wrap, <<, true, )
WP_DETAIL_GUARD(shr_wrap, >>, true, )
WP_DETAIL_GUARD(idiv, /, false, +)
WP_DETAIL_GUARD(imod, %, false, +)
WP_DETAIL_GUARD(irest, %, true, +)
WP_DETAIL_GUARD(iscale, /, true, +)
WP_DETAIL_GUARD(imul, *, false, +)
WP_DETAIL_GUARD(iadd, +, false, +)
WP_DETAIL_GUARD(isub, -, true, +)
WP_DETAIL_GUARD(fmul, *, true, +)
WP_DETAIL_GUARD(fadd, +, true, +)
WP_DETAIL_GUARD(fsub, -, false, +)
#undef WP_DETAIL_GUARD

namespace waveport {
namespace operand {
#define WP_DETAIL_GUARD(name, op)                                                                          \
    template <typename Lhs, typename Rhs, only_if<is_number<Lhs>::value> = 0>                              \
    WP_DETAIL_HELPER auto operator op(Lhs a, guarded_operand<Rhs> n)->decltype(a op n.value) {             \
        return wp_##name(a, n.value);                                                                      \
    }                                                                                                      \
    template <typename Lhs, typename Rhs, only_if<is_number<Lhs>::value> = 0>                              \
    WP_DETAIL_HELPER auto operator op##=(Lhs &a, guarded_operand<Rhs> n)->decltype(a op##= n.value) {      \
        return wp_##name##_assign(a, n.value);                                                             \
    }
WP_DETAIL_GUARD(shl, <<)
WP_DETAIL_GUARD(shr, >>)
WP_DETAIL_GUARD(idiv, /)
WP_DETAIL_GUARD(imod, %)
WP_DETAIL_GUARD(imul, *)
#undef WP_DETAIL_GUARD
}  // namespace operand
}  // namespace waveport

#define WP_SHL << wp_any_value <<
#define WP_SHR >> wp_any_value >>
#define WP_SHL_WRAP << wp_any_turn <<
#define WP_SHR_WRAP >> wp_any_turn >>
#define WP_SHL_ASSIGN <<= wp_any_value =
#define WP_SHR_ASSIGN >>= wp_any_value =
#define WP_IDIV / !wp_any_value /
#define WP_IMOD / !wp_any_value %
#define WP_IREST / !wp_any_turn %
#define WP_IDIV_ASSIGN /= wp_any_value =
#define WP_IMOD_ASSIGN %= wp_any_value =
#define WP_IREST_ASSIGN %= wp_any_turn =
#define WP_ISCALE / !wp_any_turn /
#define WP_ISCALE_ASSIGN /= wp_any_turn =
#define WP_IADD + wp_any_value +
#define WP_ISUB - wp_any_turn -
#define WP_IMUL * !wp_any_value *
#define WP_IMUL_ASSIGN *= wp_any_value =
#define WP_FMUL * !wp_any_turn *
#define WP_FMUL_ASSIGN *= wp_any_turn =
#define WP_FADD + wp_any_turn +
#define WP_FADD_ASSIGN += wp_any_turn =
#define WP_FSUB - wp_any_value -
#define WP_FSUB_ASSIGN -= wp_any_value =
#define WP_GUARDED wp_any_value->*

#else
#define wp_shl(a, n) ((a) << (n))
#define wp_shr(a, n) ((a) >> (n))
#define wp_shl_wrap wp_shl
#define wp_shr_wrap wp_shr
#define wp_shl_assign(a, n) ((a) <<= (n))
#define wp_shr_assign(a, n) ((a) >>= (n))
#define wp_idiv(a, n) ((a) / (n))
#define wp_imod(a, n) ((a) % (n))
#define wp_irest wp_imod
#define wp_idiv_assign(a, n) ((a) /= (n))
#define wp_imod_assign(a, n) ((a) %= (n))
#define wp_irest_assign wp_imod_assign
#define wp_iscale wp_idiv
#define wp_iscale_assign wp_idiv_assign
#define wp_iadd(a, n) ((a) + (n))
#define wp_isub(a, n) ((a) - (n))
#define wp_imul(a, n) ((a) * (n))
#define wp_imul_assign(a, n) ((a) *= (n))
#define wp_fmul wp_imul
#define wp_fmul_assign wp_imul_assign
#define wp_fadd wp_iadd
#define wp_fadd_assign(a, n) ((a) += (n))
#define wp_fsub(a, n) ((a) - (n))
#define wp_fsub_assign(a, n) ((a) -= (n))
#define WP_SHL <<
#define WP_SHR >>
#define WP_SHL_WRAP <<
#define WP_SHR_WRAP >>
#define WP_SHL_ASSIGN <<=
#define WP_SHR_ASSIGN >>=
#define WP_IDIV /
#define WP_IMOD %
#define WP_IREST %
#define WP_IDIV_ASSIGN /=
#define WP_IMOD_ASSIGN %=
#define WP_IREST_ASSIGN %=
#define WP_ISCALE /
#define WP_ISCALE_ASSIGN /=
#define WP_IADD +
#define WP_ISUB -
#define WP_IMUL *
#define WP_IMUL_ASSIGN *=
#define WP_FMUL *
#define WP_FMUL_ASSIGN *=
#define WP_FADD +
#define WP_FADD_ASSIGN +=
#define WP_FSUB -
#define WP_FSUB_ASSIGN -=
#define WP_GUARDED
#endif
