// Conversions of floating-point numbers to integers, as NVIDIA's GPUs do them. C++ leaves a value that does not fit
// undefined. NVIDIA's saturate it to 32 or 64 bits, and a narrower type then keeps the low bits. NaN gives 0 from a
// float to 32 bits or fewer, and otherwise the top bit alone.
//
//     WP_CAST(int)x      wp_cast<int>(x)             a cast
//     wp_converted(x)    WP_CONVERTED x              an implicit conversion, also after += and its relatives
//     y = wp_converted_to<decltype(y)>(x)            an assignment in a template, where y may be of a class
//
// The forms in capitals leave the precedence as it is, and work in C.
#pragma once

#include <waveport/operand_types.h>

#ifdef __cplusplus
#include <initializer_list>

namespace waveport {
namespace operand {

template <typename To>
struct limits {
    static constexpr bool is_signed = To(-1) < To(0);
    static constexpr To half = To(1) << (8 * sizeof(To) - 2);
    static constexpr To top_bit = is_signed ? To(-half - half) : To(half + half);
    static constexpr To least = is_signed ? top_bit : To(0);
    static constexpr To most = ~least;
};

template <typename To, typename From>
WP_DETAIL_HELPER bool is_too_large(From x) {
    return x >= From(limits<To>::half) * (limits<To>::is_signed ? 2 : 4);
}

// For constants, which fold.
template <typename To, typename From>
WP_DETAIL_HELPER To by_comparisons(From x) {
    return x != x                         ? (sizeof(To) == 4 && sizeof x == 4 ? To(0) : +limits<To>::top_bit)
           : is_too_large<To>(x)          ? +limits<To>::most
           : x <= From(limits<To>::least) ? +limits<To>::least
                                          : To(x);
}

#if defined(__HIP_DEVICE_COMPILE__) && defined(__AMDGCN__)
// LLVM's saturating conversions, which give 0 for NaN. The second parameter only chooses among them.
#define WP_DETAIL_SATURATING(To, From, name)                                                       \
    __attribute__((device, const)) To saturating_##To(From) __asm("llvm." name);                   \
    __attribute__((device, always_inline)) inline To saturating(From x, To) { return saturating_##To(x); }
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;
WP_DETAIL_SATURATING(i32, float, "fptosi.sat.i32.f32")
WP_DETAIL_SATURATING(u32, float, "fptoui.sat.i32.f32")
WP_DETAIL_SATURATING(i64, float, "fptosi.sat.i64.f32")
WP_DETAIL_SATURATING(u64, float, "fptoui.sat.i64.f32")
WP_DETAIL_SATURATING(i32, double, "fptosi.sat.i32.f64")
WP_DETAIL_SATURATING(u32, double, "fptoui.sat.i32.f64")
WP_DETAIL_SATURATING(i64, double, "fptosi.sat.i64.f64")
WP_DETAIL_SATURATING(u64, double, "fptoui.sat.i64.f64")
#undef WP_DETAIL_SATURATING

template <typename To, typename From>
__attribute__((device, always_inline)) inline To by_hardware(From x) {
    using Signed = typename std::conditional<sizeof(To) == 4, i32, i64>::type;
    using Unsigned = typename std::conditional<sizeof(To) == 4, u32, u64>::type;
    using Word = typename std::conditional<limits<To>::is_signed, Signed, Unsigned>::type;
    if (sizeof(To) > 8) return by_comparisons<To>(x);
    const bool is_nan_right = sizeof(To) == 4 && sizeof x == 4;
    return is_nan_right || x == x ? To(saturating(x, Word())) : +limits<To>::top_bit;
}

template <typename To, typename From>
WP_DETAIL_HELPER To saturated(From x) {
    return __builtin_constant_p(x) ? by_comparisons<To>(x) : by_hardware<To>(x);
}
#else
template <typename To, typename From>
WP_DETAIL_HELPER To saturated(From x) {
    return by_comparisons<To>(x);
}
#endif

template <typename T>
struct is_integer : std::integral_constant<bool, (is_number<T>::value || std::is_enum<bare<T>>::value) &&
                                                     !is_fractional<T>::value && !std::is_same<bare<T>, bool>::value> {};

template <typename To, typename From>
struct truncates
    : std::integral_constant<bool, is_integer<To>::value && !std::is_reference<To>::value && is_fractional<From>::value> {};

// A class whose only way to a number leads through a float or a double.
WP_DETAIL_HELPER float as_fraction(float x) { return x; }
WP_DETAIL_HELPER double as_fraction(double x) { return x; }
WP_DETAIL_HELPER int as_fraction(int x) { return x; }
template <typename From>
using fraction_of = decltype(as_fraction(std::declval<From &>()));
template <typename From, typename = void>
struct is_boxed_fraction : std::false_type {};
template <typename From>
struct is_boxed_fraction<From, typename std::enable_if<std::is_class<bare<From>>::value &&
                                                       std::is_floating_point<fraction_of<From>>::value>::type>
    : std::true_type {};
template <typename To, typename From>
struct unboxes : std::integral_constant<bool, truncates<To, float>::value && is_boxed_fraction<From>::value> {};

// The integer of at least 32 bits that a value passes through on its way to a T.
template <typename T, bool = std::is_enum<T>::value>
struct passage : std::conditional<sizeof(T) >= 4, T, typename std::conditional<(T(-1) < T(0)), int, unsigned>::type> {};
template <typename T>
struct passage<T, true> : passage<typename std::underlying_type<T>::type> {};

}  // namespace operand
}  // namespace waveport

template <typename To, typename From, waveport::operand::only_if<waveport::operand::truncates<To, From>::value> = 0>
WP_DETAIL_HELPER To wp_cast(From x) {
    using Passage = typename waveport::operand::passage<waveport::operand::bare<To>>::type;
    using Float = typename std::conditional<sizeof x <= 4, float, double>::type;
    return WP_DETAIL_ON_DEVICE ? (To)waveport::operand::saturated<Passage>(Float(x)) : (To)x;
}
template <typename To, typename From, waveport::operand::only_if<waveport::operand::unboxes<To, From>::value> = 0>
WP_DETAIL_HELPER To wp_cast(const From &x) {
    return wp_cast<To>(waveport::operand::as_fraction(const_cast<From &>(x)));
}
template <typename To, typename From,
          waveport::operand::only_if<!waveport::operand::truncates<To, From>::value && !waveport::operand::unboxes<To, From>::value> = 0>
WP_DETAIL_HELPER To wp_cast(const From &x) {
    return (To)const_cast<From &>(x);
}

namespace waveport {
namespace operand {

template <typename To>
struct cast_result {
    To value;
    template <typename From>
    WP_DETAIL_HELPER cast_result(From x) : value(wp_cast<To>(x)) {}
    WP_DETAIL_HELPER operator To() const { return value; }
};
template <typename To>
using cast_step =
    typename std::conditional<is_integer<To>::value && !std::is_reference<To>::value, cast_result<bare<To>>, To>::type;

// An overload that takes a list, as one of std::min does, must not become a rival.
template <typename T>
struct is_list : std::false_type {};
template <typename T>
struct is_list<std::initializer_list<T>> : std::true_type {};

template <typename From>
struct unconverted {
    From value;
    template <typename To, only_if<!is_list<To>::value> = 0>
    WP_DETAIL_HELPER operator To() const {
        return wp_cast<To>(value);
    }
};

#define WP_DETAIL_COMPOUND(op)                                                       \
    template <typename To, typename From, only_if<is_integer<To>::value> = 0>        \
    WP_DETAIL_HELPER To &operator op##=(To &to, unconverted<From> x) {                    \
        return to = wp_cast<bare<To>>(to op x.value);                                \
    }                                                                                \
    template <typename To, typename From, only_if<!is_integer<To>::value> = 0>       \
    WP_DETAIL_HELPER auto operator op##=(To &to, unconverted<From> x)->decltype(to op##= x.value) { \
        return to op##= x.value;                                                     \
    }
WP_DETAIL_COMPOUND(+)
WP_DETAIL_COMPOUND(-)
WP_DETAIL_COMPOUND(*)
WP_DETAIL_COMPOUND(/)
#undef WP_DETAIL_COMPOUND

// `any_conversion() = x` takes the whole expression after it.
struct any_conversion {
    template <typename From, only_if<is_fractional<From>::value> = 0>
    WP_DETAIL_HELPER unconverted<From> operator=(From x) const {
        return {x};
    }
    template <typename From, only_if<is_number<From>::value && !is_fractional<From>::value> = 0>
    WP_DETAIL_HELPER From operator=(From x) const {
        return x;
    }
    template <typename From, only_if<is_boxed_fraction<From>::value> = 0>
    WP_DETAIL_HELPER unconverted<From &> operator=(From &&x) const {
        return {x};
    }
    template <typename From, only_if<!is_number<From>::value && !is_boxed_fraction<From>::value> = 0>
    WP_DETAIL_HELPER From &&operator=(From &&x) const {
        return static_cast<From &&>(x);
    }
};

}  // namespace operand
}  // namespace waveport

template <typename From, waveport::operand::only_if<waveport::operand::is_number<From>::value> = 0>
WP_DETAIL_HELPER auto wp_converted(From x) -> decltype(waveport::operand::any_conversion() = x) {
    return waveport::operand::any_conversion() = x;
}
template <typename From, waveport::operand::only_if<!waveport::operand::is_number<From>::value> = 0>
WP_DETAIL_HELPER auto wp_converted(From &&x) -> decltype(waveport::operand::any_conversion() = static_cast<From &&>(x)) {
    return waveport::operand::any_conversion() = static_cast<From &&>(x);
}

template <typename To, typename From, waveport::operand::only_if<waveport::operand::is_number<From>::value> = 0,
          typename Bare = waveport::operand::bare<To>,
          typename Result = typename std::conditional<waveport::operand::truncates<Bare, From>::value, Bare, From>::type>
WP_DETAIL_HELPER Result wp_converted_to(From x) {
    return wp_cast<Result>(x);
}
template <typename To, typename From, typename Bare = waveport::operand::bare<To>,
          waveport::operand::only_if<waveport::operand::unboxes<Bare, From>::value> = 0>
WP_DETAIL_HELPER Bare wp_converted_to(From &&x) {
    return wp_cast<Bare>(x);
}
template <typename To, typename From,
          waveport::operand::only_if<!waveport::operand::is_number<From>::value &&
                                     !waveport::operand::unboxes<waveport::operand::bare<To>, From>::value> = 0>
WP_DETAIL_HELPER From &&wp_converted_to(From &&x) {
    return static_cast<From &&>(x);
}

#define WP_CAST(...) (__VA_ARGS__)(::waveport::operand::cast_step<__VA_ARGS__>)
#define WP_CONVERTED ::waveport::operand::any_conversion() =

#else
#define wp_converted(x) (x)
#define WP_CAST(type) (type)
#define WP_CONVERTED
#endif
