// PTX's float instructions and cvt. The template argument is the instruction's type.
#pragma once

#include <waveport/fast_math.h>
#include <waveport/directed.h>
#include <waveport/ptx.h>

namespace wp_ptx {

using f16 = waveport::detail::HalfFormat;
using bf16 = waveport::detail::BrainFormat;
using tf32 = waveport::detail::TensorFormat;
using e4m3 = waveport::detail::E4M3;
using e5m2 = waveport::detail::E5M2;
template <class T>
struct Pair {};
using f16x2 = Pair<f16>;
using bf16x2 = Pair<bf16>;

// An instruction's modifiers, joined by `|`.
enum : unsigned {
    rn = waveport::detail::to_nearest,
    rz = waveport::detail::toward_zero,
    rm = waveport::detail::downward,
    rp = waveport::detail::upward,
    rna = waveport::detail::to_nearest_away,
    ftz = 8,
    sat = 16,
    relu = 32,
    satfinite = 64,
    keep_nan = 128,
    xorsign_abs = 256,
};

}  // namespace wp_ptx

namespace waveport {
namespace detail {

WP_DETAIL_ANYWHERE Rounding rounding_in(unsigned modifiers) { return Rounding(modifiers & 7); }

template <class Layout>
WP_DETAIL_ANYWHERE typename Layout::Bits flush(typename Layout::Bits bits, unsigned modifiers) {
    return modifiers & wp_ptx::ftz && (bits & Layout::overflow) == 0 ? bits & Layout::sign : bits;
}

template <class T>
WP_DETAIL_ANYWHERE T limit(T x, unsigned modifiers) {
    return modifiers & wp_ptx::sat ? clamp_to_unit(x) : modifiers & wp_ptx::relu && x <= 0 ? T(0) : x;
}

// How a PTX type is held in a register, and the C++ type that its arithmetic is done in. A float has more
// than twice the digits of the 16-bit types, so their sums and products round the same by way of it.
template <class T, bool = std::is_floating_point<T>::value>
struct RealTraits {
    using Scalar = T;
    using Layout = T;
    using Register = typename T::Bits;
    using Value = float;

    static WP_DETAIL_ANYWHERE float read(Register bits, unsigned modifiers) {
        return widen(T(), flush<T>(bits, modifiers));
    }

    template <class From>
    static WP_DETAIL_ANYWHERE Register write(From x, unsigned modifiers) {
        const bool is_common = sizeof(From) == 4 && !(modifiers & (7 | wp_ptx::satfinite));
        x = limit(x, modifiers);
        if (is_common) return flush<T>(narrow_to_nearest(T(), x), modifiers);
        return flush<T>(narrow<T>(x, rounding_in(modifiers), modifiers & wp_ptx::satfinite), modifiers);
    }
};

template <class T>
struct RealTraits<T, true> {
    using Scalar = T;
    using Layout = FormatOf<T>;
    using Register = T;
    using Value = T;

    static WP_DETAIL_ANYWHERE T read(T x, unsigned modifiers) {
        if (!(modifiers & wp_ptx::ftz)) return x;
        return reinterpret<T>(flush<FormatOf<T>>(reinterpret<typename FormatOf<T>::Bits>(x), modifiers));
    }

    template <class From>
    static WP_DETAIL_ANYWHERE T write(From x, unsigned modifiers) {
        const bool native = sizeof(From) <= sizeof(T) || rounding_in(modifiers) == to_nearest;
        const T rounded =
            native ? T(x) : T(reinterpret<float>(narrow<SingleFormat>(double(x), rounding_in(modifiers))));
        return read(limit(rounded, modifiers), modifiers);
    }
};

template <class T>
struct RealTraits<wp_ptx::Pair<T>, false> {
    using Scalar = T;
    using Register = uint32_t;
    using Value = float;
};

template <class T>
using reg_t = typename RealTraits<T>::Register;
template <class T>
using value_t = typename RealTraits<T>::Value;

// The register for `scaled(1)`.
//
// .ftz also flushes a result that reaches the smallest normal number only by the coarse rounding of subnormal
// ones. Doing the operation again with a gain of 2 shows that: it then stays just below twice that number.
template <class T, class Scaled>
WP_DETAIL_ANYWHERE reg_t<T> deliver(unsigned modifiers, Scaled scaled) {
    using Layout = typename RealTraits<T>::Layout;
    using Bits = typename Layout::Bits;
    const reg_t<T> result = RealTraits<T>::write(scaled(1), modifiers);
    const Bits bits = reinterpret<Bits>(result), smallest = Bits(1) << Layout::fraction;
    if (!(modifiers & wp_ptx::ftz) || (bits & Layout::nan) != smallest) return result;
    const Bits doubled = reinterpret<Bits>(RealTraits<T>::write(scaled(2), modifiers));
    return (doubled & Layout::nan) == 2 * smallest - 1 ? reinterpret<reg_t<T>>(Bits(bits & Layout::sign))
                                                       : result;
}

// Applies `op` to a gain and the values in the registers; for a pair, to each half.
template <class T, class Op, class... Registers>
WP_DETAIL_ANYWHERE reg_t<T> apply(RealTraits<T>, unsigned modifiers, Op op, Registers... in) {
    return deliver<T>(modifiers, [=](int gain) { return op(gain, RealTraits<T>::read(in, modifiers)...); });
}
template <class T, class Op, class... Registers>
WP_DETAIL_ANYWHERE uint32_t apply(RealTraits<wp_ptx::Pair<T>>, unsigned modifiers, Op op, Registers... in) {
    const uint32_t high = detail::apply(RealTraits<T>(), modifiers, op, uint16_t(in >> 16)...);
    return high << 16 | detail::apply(RealTraits<T>(), modifiers, op, uint16_t(in)...);
}

template <class T>
WP_DETAIL_ANYWHERE T fused_as(T, T a, T b, T c, Rounding rounding) {
    return directed_fused(a, b, c, rounding);
}
WP_DETAIL_ANYWHERE float fused_as(BrainFormat, float a, float b, float c, Rounding) {
    return fused_for_bfloat16(a, b, c);
}
WP_DETAIL_DEVICE float fused_as(HalfFormat, float a, float b, float c, Rounding) {
    return __builtin_fmaf16(a, b, c);
}

// -0 is below +0, and a NaN loses to a number unless .NaN is given.
template <class T>
WP_DETAIL_ANYWHERE T extreme(bool larger, T a, T b, unsigned modifiers) {
#if defined(__HIP_DEVICE_COMPILE__) && __has_builtin(__builtin_elementwise_maximumnum)
    if (!(modifiers & (wp_ptx::keep_nan | wp_ptx::xorsign_abs))) {
        return larger ? __builtin_elementwise_maximumnum(a, b) : __builtin_elementwise_minimumnum(a, b);
    }
#endif
    const bool signs_differ = is_negative(a) != is_negative(b);
    if (modifiers & wp_ptx::xorsign_abs) a = absolute(a), b = absolute(b);
    const bool first = a == b ? is_negative(a) != larger : larger ? a > b : a < b;
    const T result = first || (modifiers & wp_ptx::keep_nan ? a != a : b != b) ? a : b;
    return modifiers & wp_ptx::xorsign_abs && signs_differ ? -result : result;
}

}  // namespace detail
}  // namespace waveport

namespace wp_ptx {

// `result` is computed from the values a, b and c. Only products and quotients need the gain.
#define WP_REGISTER waveport::detail::reg_t<T>
#define WP_VALUE waveport::detail::value_t<T>
#define WP_GAIN __attribute__((unused)) WP_VALUE gain
#define WP_INSTRUCTION(where, name, registers, values, result, ...)                  \
    template <class T>                                                               \
    where WP_REGISTER name registers {                                               \
        using namespace waveport::detail;                                            \
        return waveport::detail::apply(                                              \
            RealTraits<T>(), modifiers, [=] values { return result; }, __VA_ARGS__); \
    }
#define WP_UNARY(name, result)                                                                              \
    WP_INSTRUCTION(WP_DETAIL_DEVICE, name, (WP_REGISTER x, unsigned modifiers = rn), (WP_GAIN, WP_VALUE a), \
                   result, x)
#define WP_BINARY(name, result)                                                                       \
    WP_INSTRUCTION(WP_DETAIL_ANYWHERE, name, (WP_REGISTER x, WP_REGISTER y, unsigned modifiers = rn), \
                   (WP_GAIN, WP_VALUE a, WP_VALUE b), result, x, y)

WP_BINARY(fadd, directed_add(a, b, rounding_in(modifiers)))
WP_BINARY(fsub, directed_add(a, -b, rounding_in(modifiers)))
WP_BINARY(fmul, directed_multiply(gain *a, b, rounding_in(modifiers)))
WP_BINARY(fdiv, directed_divide(gain *a, b, rounding_in(modifiers)))
WP_BINARY(fmin, extreme(false, a, b, modifiers))
WP_BINARY(fmax, extreme(true, a, b, modifiers))
WP_BINARY(copysign, is_negative(a) ? -absolute(b) : absolute(b))
WP_INSTRUCTION(WP_DETAIL_DEVICE, fma, (WP_REGISTER x, WP_REGISTER y, WP_REGISTER z, unsigned modifiers = rn),
               (WP_GAIN, WP_VALUE a, WP_VALUE b, WP_VALUE c),
               fused_as(typename RealTraits<T>::Scalar(), gain *a, b, gain *c, rounding_in(modifiers)), x, y,
               z)
WP_UNARY(fabs, absolute(a))
WP_UNARY(fneg, -a)
WP_UNARY(rcp, directed_divide(gain, a, rounding_in(modifiers)))
WP_UNARY(sqrt, directed_root(a, rounding_in(modifiers)))

// AMD's own approximations flush subnormal numbers, so they serve only under .ftz.
#define WP_APPROXIMATE(name, flushing, full) \
    WP_UNARY(name, sizeof(a) == 4 && modifiers & ftz ? flushing(a) : full)
WP_APPROXIMATE(rcp_approx, __builtin_amdgcn_rcpf, 1 / a)
WP_APPROXIMATE(sqrt_approx, __builtin_amdgcn_sqrtf, square_root(a))
WP_APPROXIMATE(rsqrt_approx, __builtin_amdgcn_rsqf,
               sizeof(a) == 4 ? ::rsqrtf(a) : decltype(a)(::rsqrt(double(a))))
WP_APPROXIMATE(ex2_approx, __builtin_amdgcn_exp2f, __builtin_exp2f(a))
WP_APPROXIMATE(lg2_approx, __builtin_amdgcn_logf, __builtin_log2f(a))
WP_UNARY(sin_approx, __sinf(a))
WP_UNARY(cos_approx, __cosf(a))
WP_UNARY(tanh_approx, ::tanhf(a))
// PTX defines it as a product with the reciprocal, which is 0 for a divisor above 2^126.
WP_BINARY(div_approx, absolute(b) > 8.5070592e37f ? a * (b < 0 ? -0.0f : 0.0f) : a / b)

// The number in a register, for a comparison or a conversion.
template <class T>
WP_DETAIL_ANYWHERE WP_VALUE value(WP_REGISTER x, unsigned modifiers = rn) {
    return waveport::detail::RealTraits<T>::read(x, modifiers);
}

// cvt to a float type, from a value or an integer.
template <class T, class From>
WP_DETAIL_ANYWHERE waveport::detail::only_if<std::is_floating_point<From>::value, WP_REGISTER> to_float(
    From x, unsigned modifiers = rn) {
    return waveport::detail::deliver<T>(modifiers, [=](int gain) { return gain * x; });
}
template <class T, class From>
WP_DETAIL_ANYWHERE waveport::detail::only_if<std::is_integral<From>::value, WP_REGISTER> to_float(
    From x, unsigned modifiers = rn) {
    using namespace waveport::detail;
    if (std::is_floating_point<T>::value && rounding_in(modifiers) == to_nearest)
        return to_float<T>(value_t<T>(x), modifiers);
    // A float holds every integer in half's range.
    if (std::is_same<T, f16>::value || sizeof(From) < 4) return to_float<T>(float(x), modifiers);
    if (sizeof(reg_t<T>) < 8) return to_float<T>(sticky_double(x), modifiers);
    const From low = x & From(2047);
    return to_float<T>(directed_add(double(x - low), double(low), rounding_in(modifiers)), modifiers);
}

// cvt with .rni, .rzi, .rmi or .rpi.
template <class To, class From>
WP_DETAIL_ANYWHERE To to_integer(From x, unsigned modifiers = rn) {
    return waveport::detail::to_integer<To>(x, waveport::detail::rounding_in(modifiers));
}
template <class From>
WP_DETAIL_ANYWHERE From to_whole(From x, unsigned modifiers = rn) {
    return waveport::detail::whole(x, waveport::detail::rounding_in(modifiers));
}

#undef WP_APPROXIMATE
#undef WP_BINARY
#undef WP_UNARY
#undef WP_INSTRUCTION
#undef WP_GAIN
#undef WP_VALUE
#undef WP_REGISTER

}  // namespace wp_ptx
