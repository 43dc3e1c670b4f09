// cuda_fp16.h: HIP's __half and __half2, with the functions that HIP lacks or computes differently.
#pragma once

#include <hip/hip_runtime.h>

#include <hip/hip_fp16.h>

#ifdef __HIPCC__
#include <waveport/float16.h>

WP_DETAIL_FLOAT16(__half, __half2, half, f16)
WP_DETAIL_FUNCTION(DEVICE, __half2 wp_hfma2(__half2 a, __half2 b, __half2 c), __hfma2(a, b, c))

// HIP's <= and >= hold for NaN, and its != on pairs holds when either half differs instead of both.
#if !defined(__HIP_NO_HALF_OPERATORS__) && !defined(__CUDA_NO_HALF_OPERATORS__)
WP_DETAIL_OVERRIDE(__half, <=, __hle(a, b))
WP_DETAIL_OVERRIDE(__half, >=, __hge(a, b))
#endif
#if !defined(__HIP_NO_HALF_OPERATORS__) && !defined(__CUDA_NO_HALF2_OPERATORS__)
WP_DETAIL_OVERRIDE(__half2, <=, __hble2(a, b))
WP_DETAIL_OVERRIDE(__half2, >=, __hbge2(a, b))
WP_DETAIL_OVERRIDE(__half2, !=, wp_hbneu2(a, b))
#endif
#endif
