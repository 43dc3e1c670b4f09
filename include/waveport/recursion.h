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

#ifndef __HIP_DEVICE_COMPILE__
__attribute__((constructor(101))) static void wp_detail_expect_recursion(void) {
    wp_detail_stack_bytes = 1;
    if (wp_detail_local_bytes < (size_t)WP_LOCAL_BYTES) wp_detail_local_bytes = WP_LOCAL_BYTES;
}
#endif
