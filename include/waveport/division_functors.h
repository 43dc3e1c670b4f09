// `std::divides` and `std::modulus` of integers, with NVIDIA's result for a divisor of zero. No fix can edit their text.
#pragma once

#include <functional>
#include <waveport/operators.h>

#define WP_DETAIL_FUNCTOR(name, helper, T)                                                      \
    template <>                                                                                 \
    struct name<T> {                                                                            \
        typedef T first_argument_type, second_argument_type, result_type;                       \
        WP_DETAIL_HELPER T operator()(const T &a, const T &b) const { return helper(a, b); }    \
    };
#define WP_DETAIL_FUNCTORS_OF(T) WP_DETAIL_FUNCTOR(divides, wp_idiv, T) WP_DETAIL_FUNCTOR(modulus, wp_imod, T)
#define WP_DETAIL_DIVISION_FUNCTORS                                                     \
    WP_DETAIL_FUNCTORS_OF(int) WP_DETAIL_FUNCTORS_OF(unsigned)                          \
    WP_DETAIL_FUNCTORS_OF(long) WP_DETAIL_FUNCTORS_OF(unsigned long)                    \
    WP_DETAIL_FUNCTORS_OF(long long) WP_DETAIL_FUNCTORS_OF(unsigned long long)

namespace std {
WP_DETAIL_DIVISION_FUNCTORS
}
