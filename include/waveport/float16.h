// What <waveport/fp16.h> and <waveport/bf16.h> share: CUDA gives both types the same functions.
#pragma once

#include <waveport/atomics.h>
#include <waveport/ptx_float.h>

namespace waveport {
namespace detail {

// Maps one of HIP's 16-bit float types, or a pair of them, to its PTX type.
template <class T>
struct PtxType;

template <class T>
using ptx_t = typename PtxType<T>::type;

template <class T>
WP_DETAIL_ANYWHERE reg_t<ptx_t<T>> to_register(T x) {
    return reinterpret<reg_t<ptx_t<T>>>(x);
}

template <class T>
WP_DETAIL_ANYWHERE float to_value(T x) {
    return wp_ptx::value<ptx_t<T>>(to_register(x));
}

template <class T, class From>
WP_DETAIL_ANYWHERE T from_value(From x, unsigned rounding = wp_ptx::rn) {
    return reinterpret<T>(wp_ptx::to_float<ptx_t<T>>(x, rounding));
}

// 0xffff in each half of the result for which `test` holds.
template <class Two, class Test>
WP_DETAIL_ANYWHERE uint32_t pair_mask(Two a, Two b, Test test) {
    return (test(to_value(a.x), to_value(b.x)) ? 0xffffu : 0) |
           (test(to_value(a.y), to_value(b.y)) ? 0xffff0000u : 0);
}

// 1.0 in each half that the mask has set.
template <class Two>
WP_DETAIL_ANYWHERE Two pair_of_flags(uint32_t mask) {
    return reinterpret<Two>(mask & to_register(from_value<decltype(Two::x)>(1.0f)) * 0x10001u);
}

template <class T>
WP_DETAIL_DEVICE T atomic_add_16(T *address, T value) {
    using Bits = reg_t<ptx_t<T>>;
    const auto add = [=](Bits old) { return wp_ptx::fadd<ptx_t<T>>(old, to_register(value)); };
    return reinterpret<T>(update(reinterpret_cast<Bits *>(address), device_scope, add));
}

}  // namespace detail
}  // namespace waveport

// Every function is a template, so that a program's own stand-in for an older CUDA takes precedence.
#define WP_DETAIL_FUNCTION(where, signature, result) \
    template <class = void>                          \
    WP_DETAIL_##where signature {                    \
        using namespace waveport::detail;            \
        return result;                               \
    }

// An operator that is chosen over HIP's own with the same parameters.
#define WP_DETAIL_OVERRIDE(T, op, result)                                                              \
    WP_DETAIL_ANYWHERE bool operator op(const T &a, const T &b) __attribute__((enable_if(true, ""))) { \
        return result;                                                                                 \
    }

#define WP_DETAIL_BINARY(T, name, instruction, modifiers) \
    WP_DETAIL_FUNCTION(                                   \
        ANYWHERE, T name(T a, T b),                       \
        reinterpret<T>(wp_ptx::instruction<ptx_t<T>>(to_register(a), to_register(b), wp_ptx::modifiers)))

#define WP_DETAIL_FMA(T, name, modifiers)                                                                   \
    WP_DETAIL_FUNCTION(DEVICE, T name(T a, T b, T c),                                                       \
                       reinterpret<T>(wp_ptx::fma<ptx_t<T>>(to_register(a), to_register(b), to_register(c), \
                                                            wp_ptx::modifiers)))

// `two` is empty for a single value and 2 for a pair.
#define WP_DETAIL_ARITHMETIC(T, two)                                                  \
    WP_DETAIL_BINARY(T, wp_hadd##two##_rn, fadd, rn)                                  \
    WP_DETAIL_BINARY(T, wp_hsub##two##_rn, fsub, rn)                                  \
    WP_DETAIL_BINARY(T, wp_hmul##two##_rn, fmul, rn)                                  \
    WP_DETAIL_BINARY(T, wp_hadd##two##_sat, fadd, sat)                                \
    WP_DETAIL_BINARY(T, wp_hsub##two##_sat, fsub, sat)                                \
    WP_DETAIL_BINARY(T, wp_hmul##two##_sat, fmul, sat)                                \
    WP_DETAIL_BINARY(T, wp_hmax##two, fmax, rn)                                       \
    WP_DETAIL_BINARY(T, wp_hmin##two, fmin, rn)                                       \
    WP_DETAIL_BINARY(T, wp_hmax##two##_nan, fmax, keep_nan)                           \
    WP_DETAIL_BINARY(T, wp_hmin##two##_nan, fmin, keep_nan)                           \
    WP_DETAIL_FMA(T, wp_hfma##two##_sat, sat)                                         \
    WP_DETAIL_FMA(T, wp_hfma##two##_relu, relu)                                       \
    WP_DETAIL_FUNCTION(DEVICE, T wp_h##two##tanh(T a),                                \
                       reinterpret<T>(wp_ptx::tanh_approx<ptx_t<T>>(to_register(a)))) \
    WP_DETAIL_FUNCTION(DEVICE, T wp_h##two##tanh_approx(T a), wp_h##two##tanh<>(a))   \
    WP_DETAIL_FUNCTION(DEVICE, T atomicAdd(T *address, T value), atomic_add_16(address, value))

// `holds` compares the floats x and y.
#define WP_DETAIL_MASK(Two, name, holds)                                    \
    WP_DETAIL_FUNCTION(ANYWHERE, unsigned wp_h##name##2_mask(Two a, Two b), \
                       pair_mask(a, b, [](float x, float y) { return holds; }))
#define WP_DETAIL_FLAGS(Two, name)                                \
    WP_DETAIL_FUNCTION(ANYWHERE, Two wp_h##name##2(Two a, Two b), \
                       pair_of_flags<Two>(wp_h##name##2_mask(a, b)))
#define WP_DETAIL_COMPARISON(Two, name, holds) \
    WP_DETAIL_MASK(Two, name, holds)           \
    WP_DETAIL_FLAGS(Two, name)                 \
    WP_DETAIL_FUNCTION(ANYWHERE, bool wp_hb##name##2(Two a, Two b), wp_h##name##2_mask(a, b) == ~0u)

#define WP_DETAIL_INTEGER(One, type, Int, name, suffix, rounding)              \
    WP_DETAIL_FUNCTION(ANYWHERE, Int wp_##type##2##name##_##suffix(One a),     \
                       wp_ptx::to_integer<Int>(to_value(a), wp_ptx::rounding)) \
    WP_DETAIL_FUNCTION(ANYWHERE, One wp_##name##2##type##_##suffix(Int a),     \
                       from_value<One>(a, wp_ptx::rounding))
#define WP_DETAIL_INTEGERS(One, type, suffix, rounding)                    \
    WP_DETAIL_INTEGER(One, type, short, short, suffix, rounding)           \
    WP_DETAIL_INTEGER(One, type, unsigned short, ushort, suffix, rounding) \
    WP_DETAIL_INTEGER(One, type, int, int, suffix, rounding)               \
    WP_DETAIL_INTEGER(One, type, unsigned, uint, suffix, rounding)         \
    WP_DETAIL_INTEGER(One, type, long long, ll, suffix, rounding)          \
    WP_DETAIL_INTEGER(One, type, unsigned long long, ull, suffix, rounding)
#define WP_DETAIL_DIRECTED(One, type, suffix, rounding)                   \
    WP_DETAIL_INTEGERS(One, type, suffix, rounding)                       \
    WP_DETAIL_FUNCTION(ANYWHERE, One wp_float2##type##_##suffix(float a), \
                       from_value<One>(a, wp_ptx::rounding))

// `type` is the type's word in CUDA's names: half or bfloat16.
#define WP_DETAIL_FLOAT16(One, Two, type, ptx)                                        \
    template <>                                                                       \
    struct waveport::detail::PtxType<One> : std::enable_if<true, wp_ptx::ptx> {};     \
    template <>                                                                       \
    struct waveport::detail::PtxType<Two> : std::enable_if<true, wp_ptx::ptx##x2> {}; \
    WP_DETAIL_INTEGERS(One, type, rn, rn)                                             \
    WP_DETAIL_DIRECTED(One, type, rz, rz)                                             \
    WP_DETAIL_DIRECTED(One, type, rd, rm)                                             \
    WP_DETAIL_DIRECTED(One, type, ru, rp)                                             \
    WP_DETAIL_FUNCTION(ANYWHERE, One wp_double2##type(double a), from_value<One>(a))  \
    WP_DETAIL_FUNCTION(ANYWHERE, signed char wp_##type##2char_rz(One a),              \
                       to_integer<int8_t>(to_value(a), toward_zero))                  \
    WP_DETAIL_FUNCTION(ANYWHERE, unsigned char wp_##type##2uchar_rz(One a),           \
                       to_integer<uint8_t>(to_value(a), toward_zero))                 \
    WP_DETAIL_ARITHMETIC(One, )                                                       \
    WP_DETAIL_ARITHMETIC(Two, 2)                                                      \
    WP_DETAIL_FMA(One, wp_hfma, rn)                                                   \
    WP_DETAIL_FUNCTION(DEVICE, Two wp_hcmadd(Two a, Two b, Two c),                    \
                       Two(wp_hfma<>(__hneg(a.y), b.y, wp_hfma<>(a.x, b.x, c.x)),     \
                           wp_hfma<>(a.y, b.x, wp_hfma<>(a.x, b.y, c.y))))            \
    WP_DETAIL_MASK(Two, eq, x == y)                                                   \
    WP_DETAIL_MASK(Two, le, x <= y)                                                   \
    WP_DETAIL_MASK(Two, ge, x >= y)                                                   \
    WP_DETAIL_MASK(Two, lt, x < y)                                                    \
    WP_DETAIL_MASK(Two, gt, x > y)                                                    \
    WP_DETAIL_FLAGS(Two, gt)                                                          \
    WP_DETAIL_COMPARISON(Two, ne, __builtin_islessgreater(x, y))                      \
    WP_DETAIL_COMPARISON(Two, equ, !__builtin_islessgreater(x, y))                    \
    WP_DETAIL_COMPARISON(Two, neu, x != y)                                            \
    WP_DETAIL_COMPARISON(Two, leu, !(x > y))                                          \
    WP_DETAIL_COMPARISON(Two, geu, !(x < y))                                          \
    WP_DETAIL_COMPARISON(Two, ltu, !(x >= y))                                         \
    WP_DETAIL_COMPARISON(Two, gtu, !(x <= y))                                         \
    WP_DETAIL_FUNCTION(ANYWHERE, bool wp_hne(One a, One b),                           \
                       __builtin_islessgreater(to_value(a), to_value(b)))             \
    WP_DETAIL_FUNCTION(ANYWHERE, Two wp_hisnan2(Two a), wp_hneu2<>(a, a))             \
    WP_DETAIL_FUNCTION(ANYWHERE, int wp_hisinf(One a), __builtin_isinf_sign(to_value(a)))
