// For a file whose globals may use its kernels or its device variables while they are initialised.
//
// hipcc registers those only afterwards, so such a call fails, and few programs check it. Here it stops the program.
// waveport's own builds register them first, as nvcc does.
#pragma once

#include <waveport/last_error.h>
#include <waveport/launch.h>

#ifndef __HIP_DEVICE_COMPILE__
__attribute__((constructor(101))) static void wp_detail_expect_early_calls(void) { wp_detail_has_early_calls = 1; }
#endif
