// cuFFT's callbacks, other precisions and several devices, with the integer handles of fft.h. This header is also C.
#pragma once

#include <waveport/fft.h>

// Many programs include cufftXt.h and call nothing of it, so they compile without hipFFT's headers.
#if __has_include(<hipfft/hipfftXt.h>)
#  include <hipfft/hipfftXt.h>
#endif

#define wp_cufftXtSetCallback(handle, ...) WP_DETAIL_ON_PLAN(hipfftXtSetCallback, handle, __VA_ARGS__)
#define wp_cufftXtClearCallback(handle, ...) WP_DETAIL_ON_PLAN(hipfftXtClearCallback, handle, __VA_ARGS__)
#define wp_cufftXtSetCallbackSharedSize(handle, ...) WP_DETAIL_ON_PLAN(hipfftXtSetCallbackSharedSize, handle, __VA_ARGS__)
#define wp_cufftXtMakePlanMany(handle, ...) WP_DETAIL_ON_PLAN(hipfftXtMakePlanMany, handle, __VA_ARGS__)
#define wp_cufftXtGetSizeMany(handle, ...) WP_DETAIL_ON_PLAN(hipfftXtGetSizeMany, handle, __VA_ARGS__)
#define wp_cufftXtExec(handle, ...) WP_DETAIL_ON_PLAN(hipfftXtExec, handle, __VA_ARGS__)
#define wp_cufftXtSetGPUs(handle, ...) WP_DETAIL_ON_PLAN(hipfftXtSetGPUs, handle, __VA_ARGS__)
#define wp_cufftXtMalloc(handle, ...) WP_DETAIL_ON_PLAN(hipfftXtMalloc, handle, __VA_ARGS__)
#define wp_cufftXtMemcpy(handle, ...) WP_DETAIL_ON_PLAN(hipfftXtMemcpy, handle, __VA_ARGS__)
#define wp_cufftXtExecDescriptor(handle, ...) WP_DETAIL_ON_PLAN(hipfftXtExecDescriptor, handle, __VA_ARGS__)
#define wp_cufftXtExecDescriptorC2C(handle, ...) WP_DETAIL_ON_PLAN(hipfftXtExecDescriptorC2C, handle, __VA_ARGS__)
#define wp_cufftXtExecDescriptorR2C(handle, ...) WP_DETAIL_ON_PLAN(hipfftXtExecDescriptorR2C, handle, __VA_ARGS__)
#define wp_cufftXtExecDescriptorC2R(handle, ...) WP_DETAIL_ON_PLAN(hipfftXtExecDescriptorC2R, handle, __VA_ARGS__)
#define wp_cufftXtExecDescriptorZ2Z(handle, ...) WP_DETAIL_ON_PLAN(hipfftXtExecDescriptorZ2Z, handle, __VA_ARGS__)
#define wp_cufftXtExecDescriptorD2Z(handle, ...) WP_DETAIL_ON_PLAN(hipfftXtExecDescriptorD2Z, handle, __VA_ARGS__)
#define wp_cufftXtExecDescriptorZ2D(handle, ...) WP_DETAIL_ON_PLAN(hipfftXtExecDescriptorZ2D, handle, __VA_ARGS__)
