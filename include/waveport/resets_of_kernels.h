// As resets.h, for a file with variables that any kernel may change.
#pragma once

#include <waveport/resets.h>

#ifndef __HIP_DEVICE_COMPILE__
__attribute__((constructor(101))) static void wp_detail_expect_changes(void) { waveport::detail::kernels_change_variables = true; }
#endif
