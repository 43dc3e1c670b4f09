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
