// For a program that accepts other numbers than cuRAND's from the parts of it that are not published. This header is also C.
#pragma once

#include <waveport/random_types.h>

#ifndef __HIP_DEVICE_COMPILE__
__attribute__((constructor(101))) static void wp_detail_take_stand_ins(void) { wp_detail_takes_stand_ins = 1; }
#endif
