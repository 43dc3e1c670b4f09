// For a file with a device function that calls itself, or with a call through a pointer or of a virtual function.
//
// HIP gives such a kernel the stack limit and no more, but AMD's frames are larger, and nothing stops an overflow. So each
// launch first makes sure that the limit has been raised.
#pragma once

#include <waveport/launch.h>

// What the file's large local variables take.
#ifndef WP_LOCAL_BYTES
#define WP_LOCAL_BYTES 0
#endif

#ifdef __HIP_DEVICE_COMPILE__
// Opens each function that may recur, where the program asks for more stack than HIP can match. A stack grows upwards from
// zero, and what is left above must do for the frames that may come before the next check.
#define WP_CHECK_STACK (__builtin_is_constant_evaluated() ? void() : wp_detail_check_stack(__FILE__, __LINE__))

__attribute__((host, device, always_inline)) static inline void wp_detail_check_stack(const char *file, unsigned line) {
    char top;
    if ((size_t)(__attribute__((address_space(5))) char *)&top + WP_LOCAL_BYTES + (8 << 10) > WP_MOST_STACK_BYTES)
        __assert_fail("these calls need more than the 127 KiB of stack that HIP gives", file, line, "stack");
}
#else
#define WP_CHECK_STACK

__attribute__((constructor(101))) static void wp_detail_expect_recursion(void) {
    wp_detail_stack_bytes = 1;
#ifndef WP_STACK_IS_CHECKED
    wp_detail_has_unchecked_stack = 1;
#endif
    if (wp_detail_local_bytes < (size_t)WP_LOCAL_BYTES) wp_detail_local_bytes = WP_LOCAL_BYTES;
}
#endif
