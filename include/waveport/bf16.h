// cuda_bf16.h: HIP's __hip_bfloat16 and __hip_bfloat162, with the functions that HIP lacks or computes
// differently.
#pragma once

#include <waveport/fp16.h>

#include <hip/hip_bf16.h>

#ifdef __HIPCC__
WP_DETAIL_FLOAT16(__hip_bfloat16, __hip_bfloat162, bfloat16, bf16)
WP_DETAIL_FMA(__hip_bfloat162, wp_hfma2, rn)
WP_DETAIL_FUNCTION(ANYWHERE, __hip_bfloat162 wp_floats2bfloat162_rn(float a, float b),
                   __hip_bfloat162(__float2bfloat16(a), __float2bfloat16(b)))
WP_DETAIL_FUNCTION(ANYWHERE, __hip_bfloat162 wp_float2bfloat162_rn(float a), wp_floats2bfloat162_rn<>(a, a))
WP_DETAIL_FUNCTION(ANYWHERE, __hip_bfloat162 wp_make_bfloat162(__hip_bfloat16 a, __hip_bfloat16 b),
                   __hip_bfloat162(a, b))
WP_DETAIL_FUNCTION(DEVICE, __hip_bfloat16 __ldg(const __hip_bfloat16 *address), *address)
WP_DETAIL_FUNCTION(DEVICE, __hip_bfloat162 __ldg(const __hip_bfloat162 *address), *address)

// HIP 6.4 compares the first half of one pair with both halves of the other.
#ifndef __CUDA_NO_BFLOAT162_OPERATORS__
WP_DETAIL_OVERRIDE(__hip_bfloat162, <, __hblt2(a, b))
WP_DETAIL_OVERRIDE(__hip_bfloat162, <=, __hble2(a, b))
WP_DETAIL_OVERRIDE(__hip_bfloat162, >, __hbgt2(a, b))
WP_DETAIL_OVERRIDE(__hip_bfloat162, >=, __hbge2(a, b))
WP_DETAIL_OVERRIDE(__hip_bfloat162, !=, wp_hbneu2(a, b))
#endif
#endif
