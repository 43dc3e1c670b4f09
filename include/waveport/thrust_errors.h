// Gives Thrust's exceptions CUDA's names and texts for errors. rocThrust asks HIP for them.
#pragma once

// A file that uses Thrust only on the host may be built without HIP.
#if (defined(__HIPCC__) || defined(__HIP_PLATFORM_AMD__)) && !defined(__HIP_DEVICE_COMPILE__)
#include <waveport/error_names.h>
#include <waveport/error_texts.h>
#include <waveport/wrapped_calls.h>

WP_DETAIL_ALWAYS_INLINE const char *hipGetErrorName(hipError_t error) { return wp_getErrorName(error); }
WP_DETAIL_ALWAYS_INLINE const char *hipGetErrorString(hipError_t error) { return wp_getErrorString(error); }
#endif
