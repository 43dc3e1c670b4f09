// For a file with a device function that calls itself.
//
// HIP gives such a kernel the stack that CUDA does, but AMD's frames are larger, and nothing stops an overflow. So each
// launch first makes sure that the limit has been raised.
#pragma once

#include <waveport/launch.h>

#ifndef __HIP_DEVICE_COMPILE__
__attribute__((constructor(101))) static void wp_detail_expect_recursion(void) { wp_detail_stack_bytes = 1; }
#endif
