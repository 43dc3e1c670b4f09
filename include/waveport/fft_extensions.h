// cuFFT's callbacks, other precisions and several devices, with the integer handles of fft.h. This header is also C.
#pragma once

#include <waveport/fft.h>

// Without hipFFT's header, which C cannot read, a port can still make plans of any type.
#if defined(__cplusplus) && __has_include(<hipfft/hipfftXt.h>)
#  include <hipfft/hipfftXt.h>
#else
#ifdef __cplusplus
extern "C" {
#endif
hipfftResult hipfftXtMakePlanMany(hipfftHandle, int, long long *, long long *, long long, long long, hipDataType, long long *,
                                  long long, long long, hipDataType, long long, size_t *, hipDataType);
hipfftResult hipfftXtExec(hipfftHandle, void *, void *, int);
#ifdef __cplusplus
}
#endif
#endif

// cuFFT ignores the whole layout if one shape is missing, where hipFFT refuses the call.
static inline hipfftResult wp_cufftXtMakePlanMany(wp_cufftHandle handle, int rank, long long *lengths, long long *in_shape,
                                                  long long in_stride, long long in_distance, hipDataType in_type,
                                                  long long *out_shape, long long out_stride, long long out_distance,
                                                  hipDataType out_type, long long batches, size_t *bytes, hipDataType precision) {
    if (!in_shape || !out_shape) in_shape = out_shape = NULL, in_stride = out_stride = 1, in_distance = out_distance = 0;
    return WP_DETAIL_ON_PLAN(hipfftXtMakePlanMany, handle, rank, lengths, in_shape, in_stride, in_distance, in_type, out_shape,
                             out_stride, out_distance, out_type, batches, bytes, precision);
}

#define wp_cufftXtSetCallback(handle, ...) WP_DETAIL_ON_PLAN(hipfftXtSetCallback, handle, __VA_ARGS__)
#define wp_cufftXtClearCallback(handle, ...) WP_DETAIL_ON_PLAN(hipfftXtClearCallback, handle, __VA_ARGS__)
#define wp_cufftXtSetCallbackSharedSize(handle, ...) WP_DETAIL_ON_PLAN(hipfftXtSetCallbackSharedSize, handle, __VA_ARGS__)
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
