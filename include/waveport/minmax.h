// CUDA's overloads of min and max.
//
// Without them HIP converts both arguments to int on the host, and on the device converts arguments of two
// types to double. They are templates so that the overloads of a newer HIP, and the program's own, take
// precedence.
#pragma once

#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#include <type_traits>

namespace waveport {
namespace detail {

template <class First, class Second, bool Alike>
using extreme_t =
    typename std::enable_if<std::is_convertible<First, double>::value && std::is_scalar<First>::value &&
                                std::is_scalar<Second>::value && std::is_same<First, Second>::value == Alike,
                            decltype(First() + Second())>::type;

}  // namespace detail
}  // namespace waveport

// On the device -0 is below +0, and on the host the first of two zeros wins.
#ifdef __HIP_DEVICE_COMPILE__
#define WP_OF_EQUALS(x, op, y) (__builtin_copysign(1, x) op __builtin_copysign(1, y) ? x : y)
#else
#define WP_OF_EQUALS(x, op, y) x
#endif

// A NaN loses to a number. The name is in brackets in case it is also a macro.
// The attribute breaks the tie with HIP's own template.
#define WP_EXTREME(where, name, Alike, op, preference)                                                   \
    template <class First, class Second>                                                                 \
    where inline waveport::detail::extreme_t<First, Second, Alike>(name)(First a, Second b) preference { \
        const decltype(a + b) x = a, y = b;                                                              \
        if (x == y) return WP_OF_EQUALS(x, op, y);                                                       \
        return x op y || y != y ? x : y;                                                                 \
    }
WP_EXTREME(__host__, min, true, <, )
WP_EXTREME(__host__, max, true, >, )
WP_EXTREME(__host__ __device__, min, false, <, __attribute__((enable_if(true, ""))))
WP_EXTREME(__host__ __device__, max, false, >, __attribute__((enable_if(true, ""))))
#undef WP_EXTREME
#undef WP_OF_EQUALS

// These are no templates, so that they win over std::min and std::max after `using namespace std`, as CUDA's do.
// CUDA's call the C library, which answers a signalling NaN with a NaN.
#define WP_FLOATING(T, name)                                                                               \
    __host__ inline T(name)(T a, T b) __attribute__((enable_if(true, ""))) {                               \
        return __builtin_issignaling(a) || __builtin_issignaling(b) ? a + b : (name<T, T>)(a, b);          \
    }
WP_FLOATING(float, min)
WP_FLOATING(float, max)
WP_FLOATING(double, min)
WP_FLOATING(double, max)
#undef WP_FLOATING

// CUDA widens chars and shorts to int, where HIP's template keeps their type.
#define WP_NARROW(name)                                                                                     \
    template <class T, typename std::enable_if<std::is_integral<T>::value && sizeof(T) < 4, int>::type = 0> \
    __device__ inline int(name)(T a, T b) __attribute__((enable_if(true, ""))) {                            \
        return (name)(int(a), int(b));                                                                      \
    }
WP_NARROW(min)
WP_NARROW(max)
#undef WP_NARROW

#define WP_TYPED(T, name, op)                      \
    template <class = void>                        \
    __host__ __device__ inline T(name)(T a, T b) { \
        return a op b ? a : b;                     \
    }
WP_TYPED(unsigned, umin, <)
WP_TYPED(unsigned, umax, >)
WP_TYPED(long long, llmin, <)
WP_TYPED(long long, llmax, >)
WP_TYPED(unsigned long long, ullmin, <)
WP_TYPED(unsigned long long, ullmax, >)
#undef WP_TYPED
#endif
