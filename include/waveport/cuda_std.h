// What libcu++ adds to the standard library of C++17: later features, device versions and its own helpers.
//
// The rest of cuda::std is ported to std, whose constexpr functions clang compiles for the device too.
#pragma once

#include <waveport/atomic_types.h>
#include <array>
#include <limits>
#include <utility>

#ifdef __HIPCC__
#define WP_STD_FUNCTION __host__ __device__
#else
#define WP_STD_FUNCTION
#endif

struct __half;
struct __hip_bfloat16;

namespace waveport {
namespace detail {

// The limits of a 16-bit floating-point type with this many bits after the point.
template <typename T, int Fraction>
struct short_float_limits {
    static constexpr bool is_specialized = true, is_signed = true, is_integer = false;
    static constexpr bool has_infinity = true, has_quiet_NaN = true;
    static constexpr int radix = 2, digits = Fraction + 1;

    static WP_STD_FUNCTION T infinity() { return from_bits(top); }
    static WP_STD_FUNCTION T quiet_NaN() { return from_bits(top | 1 << (Fraction - 1)); }
    static WP_STD_FUNCTION T max() { return from_bits(top - 1); }
    static WP_STD_FUNCTION T lowest() { return from_bits(0x8000 | (top - 1)); }
    static WP_STD_FUNCTION T min() { return from_bits(1 << Fraction); }
    static WP_STD_FUNCTION T denorm_min() { return from_bits(1); }
    static WP_STD_FUNCTION T epsilon() { return from_bits(((top >> (Fraction + 1)) - Fraction) << Fraction); }

private:
    static constexpr unsigned top = 0x7fff >> Fraction << Fraction;

    static WP_STD_FUNCTION T from_bits(unsigned short bits) {
        T value;
        __builtin_memcpy(static_cast<void *>(&value), &bits, sizeof(bits));
        return value;
    }
};

template <typename T>
struct limits : std::numeric_limits<T> {
    // The standard library would answer zero to every question.
    static_assert(std::numeric_limits<T>::is_specialized || sizeof(T) > 1, "waveport: no limits for 8-bit floats");
};
template <typename T, typename Plain = typename std::remove_cv<T>::type>
using limits_of = typename std::conditional<
    std::is_same<Plain, __half>::value, short_float_limits<Plain, 10>,
    typename std::conditional<std::is_same<Plain, __hip_bfloat16>::value, short_float_limits<Plain, 7>,
                              limits<T>>::type>::type;

template <typename T>
using if_unsigned = typename std::enable_if<std::is_unsigned<T>::value && sizeof(T) <= 8, int>::type;

template <typename Result, typename Function>
struct with_result {
    Function function;

    template <typename... Arguments>
    constexpr Result operator()(Arguments &&...arguments) const {
        return function(std::forward<Arguments>(arguments)...);
    }
};

}  // namespace detail
}  // namespace waveport

namespace wp_cuda {

#define WP_EXTREME(name, result)                                                              \
    template <typename T = void>                                                              \
    struct name {                                                                             \
        constexpr T operator()(const T &a, const T &b) const { return result; }               \
    };                                                                                        \
    template <>                                                                               \
    struct name<void> {                                                                       \
        template <typename A, typename B>                                                     \
        constexpr typename ::std::common_type<A, B>::type operator()(const A &a, const B &b) const { return result; } \
    };
WP_EXTREME(maximum, a < b ? b : a)
WP_EXTREME(minimum, a < b ? a : b)
#undef WP_EXTREME

template <typename Result, typename Function>
constexpr waveport::detail::with_result<Result, Function> proclaim_return_type(Function function) {
    return {function};
}

template <typename A, typename B>
constexpr typename ::std::common_type<A, B>::type ceil_div(A a, B b) { return a / b + (a % b != 0); }
template <typename A, typename B>
constexpr typename ::std::common_type<A, B>::type round_up(A a, B b) { return wp_cuda::ceil_div(a, b) * b; }
template <typename A, typename B>
constexpr typename ::std::common_type<A, B>::type round_down(A a, B b) { return a / b * b; }

template <size_t Alignment>
struct aligned_size_t {
    static constexpr size_t align = Alignment;
    size_t value;

    explicit constexpr aligned_size_t(size_t size) : value(size) {}
    constexpr operator size_t() const { return value; }
};

namespace std {

using namespace ::std;

template <typename T>
using numeric_limits = waveport::detail::limits_of<T>;

template <typename T>
constexpr void swap(T &a, T &b) {
    T first = ::std::move(a);
    a = ::std::move(b);
    b = ::std::move(first);
}
template <typename T, size_t Count>
constexpr void swap(T (&a)[Count], T (&b)[Count]) {
    for (size_t index = 0; index < Count; ++index) wp_cuda::std::swap(a[index], b[index]);
}
template <typename T, typename U = T>
constexpr T exchange(T &object, U &&value) {
    T old = ::std::move(object);
    object = ::std::forward<U>(value);
    return old;
}

// It returns a temporary by value, since rocThrust would take `T &&` for the type of its items.
struct identity {
    template <typename T>
    constexpr T operator()(T &&value) const { return ::std::forward<T>(value); }
};

template <typename To, typename From>
constexpr To bit_cast(const From &value) { return __builtin_bit_cast(To, value); }

#define WP_BITS(Result, name, result)                             \
    template <typename T, waveport::detail::if_unsigned<T> = 0>   \
    constexpr Result name(T x) { return result; }
WP_BITS(int, popcount, __builtin_popcountll(x))
WP_BITS(int, bit_width, x == 0 ? 0 : 64 - __builtin_clzll(x))
WP_BITS(int, countl_zero, 8 * sizeof(T) - bit_width(x))
WP_BITS(int, countr_zero, x == 0 ? 8 * sizeof(T) : __builtin_ctzll(x))
WP_BITS(int, countl_one, countl_zero(T(~x)))
WP_BITS(int, countr_one, countr_zero(T(~x)))
WP_BITS(bool, has_single_bit, popcount(x) == 1)
WP_BITS(T, bit_floor, x == 0 ? 0 : T(1) << (bit_width(x) - 1))
WP_BITS(T, bit_ceil, x <= 1 ? 1 : T(1) << bit_width(T(x - 1)))
#undef WP_BITS

template <typename T, waveport::detail::if_unsigned<T> = 0>
constexpr T rotl(T x, int count) {
    return x << (unsigned(count) % (8 * sizeof(T))) | x >> (-unsigned(count) % (8 * sizeof(T)));
}
template <typename T, waveport::detail::if_unsigned<T> = 0>
constexpr T rotr(T x, int count) { return rotl(x, -(count % 64)); }

constexpr size_t dynamic_extent = size_t(-1);

template <typename T, size_t Extent = dynamic_extent>
class span {
    T *data_ = nullptr;
    size_t size_ = 0;

    template <typename U>
    using if_viewable = typename enable_if<is_convertible<U (*)[], T (*)[]>::value, int>::type;

public:
    using element_type = T;
    using value_type = typename remove_cv<T>::type;
    using size_type = size_t;
    using iterator = T *;
    static constexpr size_t extent = Extent;

    constexpr span() = default;
    constexpr span(T *data, size_t size) : data_(data), size_(size) {}
    template <typename U, if_viewable<U> = 0>
    constexpr span(T *first, U *last) : span(first, size_t(last - first)) {}
    template <size_t Count>
    constexpr span(T (&array)[Count]) : span(array, Count) {}
    template <typename Range, if_viewable<typename remove_pointer<decltype(declval<Range &>().data())>::type> = 0>
    constexpr span(Range &&range) : span(range.data(), range.size()) {}

    constexpr T *data() const { return data_; }
    constexpr size_t size() const { return size_; }
    constexpr size_t size_bytes() const { return size_ * sizeof(T); }
    constexpr bool empty() const { return size_ == 0; }
    constexpr T *begin() const { return data_; }
    constexpr T *end() const { return data_ + size_; }
    constexpr T &front() const { return data_[0]; }
    constexpr T &back() const { return data_[size_ - 1]; }
    constexpr T &operator[](size_t index) const { return data_[index]; }
    constexpr span<T> first(size_t count) const { return {data_, count}; }
    constexpr span<T> last(size_t count) const { return {end() - count, count}; }
    constexpr span<T> subspan(size_t offset, size_t count = dynamic_extent) const {
        return {data_ + offset, count == dynamic_extent ? size_ - offset : count};
    }
};

}  // namespace std
}  // namespace wp_cuda

#undef WP_STD_FUNCTION
