// printf where its result is used. On NVIDIA's GPUs that is the number of arguments that the format takes, and on AMD's the
// number of characters. This header also lets device code call std::printf.
#pragma once

#include <stdio.h>

#ifdef __HIP__
#include <hip/hip_runtime.h>

// <cstdio> was read before HIP declared the device's overload.
namespace std {
using ::printf;
}
#endif

#ifdef __HIP_DEVICE_COMPILE__
#include <type_traits>

namespace waveport {
namespace detail {

__host__ __device__ inline int count_arguments(const char *format) {
    int count = 0;
    for (bool is_in_conversion = false; *format; ++format) {
        const char letter = *format | ('a' - 'A');
        const bool is_size = letter == 'h' || letter == 'l' || letter == 'j' || letter == 'z' || letter == 't';
        const bool is_conversion = letter >= 'a' && letter <= 'z' && !is_size;
        count += is_in_conversion && (is_conversion || *format == '*');
        is_in_conversion = (is_in_conversion && !is_conversion) != (*format == '%');
    }
    return count;
}

#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wformat-security"
template <class... Arguments>
__host__ __device__ int print_counting(const char *format, Arguments... arguments) {
    return format ? (printf(format, arguments...), count_arguments(format)) : -1;
}
#pragma clang diagnostic pop

}  // namespace detail
}  // namespace waveport

// clang finds the strings among the arguments only if the call itself has a constant format.
#define WP_PRINTF(format, ...)                                                          \
    (::std::integral_constant<bool, __builtin_constant_p(*(format))>::value             \
         ? (printf(format, ##__VA_ARGS__), ::waveport::detail::count_arguments(format)) \
         : ::waveport::detail::print_counting(format, ##__VA_ARGS__))
#else
#define WP_PRINTF printf
#endif
