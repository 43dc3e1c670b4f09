// Has a file that the toolkit compiles by itself tell the program's other files what they may ask for: the errors of
// its calls, and the compute capability that it was compiled for.
#pragma once

#include <waveport/arch.h>
#include <waveport/last_error.h>

#ifndef __HIP_DEVICE_COMPILE__
// The priority puts this before the constructors of globals.
__attribute__((constructor(101))) static void wp_detail_announce_capability(void) {
    if (wp_detail_newest_capability < WP_CAPABILITY) wp_detail_newest_capability = WP_CAPABILITY;
    if (!wp_detail_oldest_capability || wp_detail_oldest_capability > WP_CAPABILITY)
        wp_detail_oldest_capability = WP_CAPABILITY;
}
#endif
