// Keeps the errors of the driver's calls from the runtime's last error. HIP has one for both. This header is also C.
#pragma once

#include <waveport/last_error.h>

__attribute__((weak, visibility("default"))) __thread hipError_t wp_detail_error_before_driver;

static inline void wp_detail_enter_driver(void) { wp_detail_error_before_driver = wp_peekAtLastError(); }

static inline hipError_t wp_detail_leave_driver(hipError_t status) {
    (void)hipGetLastError();
    wp_detail_launch_error = wp_detail_error_before_driver;
    return status;
}

#define WP_DRIVER(...) wp_detail_leave_driver((wp_detail_enter_driver(), __VA_ARGS__))

// WP_DRIVER_FUNCTION stands for a function of the driver whose address is taken.
#if defined(__HIP_DEVICE_COMPILE__)
#define WP_DRIVER_FUNCTION(...) __VA_ARGS__
#elif defined(__cplusplus)
extern "C++" {
template <class Signature, Signature *function> struct wp_detail_driver_function;
template <class... Parameters, hipError_t (*function)(Parameters...)>
struct wp_detail_driver_function<hipError_t(Parameters...), function> {
    static hipError_t call(Parameters... arguments) { return WP_DRIVER(function(arguments...)); }
};

// The few functions that differ between CUDA's releases are overloaded, and have three parameters in CUDA 12.
template <class... Parameters> auto wp_detail_signature(hipError_t (*)(Parameters...), long) -> hipError_t (*)(Parameters...);
template <class A, class B, class C> auto wp_detail_signature(hipError_t (*)(A, B, C), int) -> hipError_t (*)(A, B, C);
}

#define WP_DRIVER_FUNCTION(...) wp_detail_driver_function<__typeof__(*wp_detail_signature(__VA_ARGS__, 0)), __VA_ARGS__>::call
#else
#define WP_DRIVER_FUNCTION(...)                                                                                    \
    *(sizeof(struct {                                                                                              \
        _Static_assert(0, "cudaGetLastError would report this function's errors: take the address of a function " \
                          "of your own that calls it");                                                            \
        int unused;                                                                                                \
    }), __VA_ARGS__)
#endif
