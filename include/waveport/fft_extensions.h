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

static inline hipDataType wp_detail_complex_type(hipDataType type) {
    switch (type) {
    case HIP_R_16F: return HIP_C_16F;
    case HIP_R_16BF: return HIP_C_16BF;
    case HIP_R_32F: return HIP_C_32F;
    case HIP_R_64F: return HIP_C_64F;
    default: return type;
    }
}

// cuFFT also takes a real type for the precision, and hipFFT only a complex one.
static inline hipfftResult wp_cufftXtMakePlanMany(wp_cufftHandle handle, int rank, long long *lengths, long long *in_shape,
                                                  long long in_stride, long long in_distance, hipDataType in_type,
                                                  long long *out_shape, long long out_stride, long long out_distance,
                                                  hipDataType out_type, long long batches, size_t *bytes, hipDataType precision) {
    wp_detail_signals in = {in_shape, in_stride, in_distance}, out = {out_shape, out_stride, out_distance};
    const hipDataType type = wp_detail_complex_type(in_type);
    const int has_type = wp_detail_complex_type(out_type) == type && (in_type == type || out_type == type);
    const int complex_bytes = type == HIP_C_64F ? 16 : type == HIP_C_32F ? 8 : 4;
    hipfftResult result = wp_detail_check_plan(handle, has_type, rank, lengths, &in, &out, batches, bytes);
    if (result != HIPFFT_SUCCESS) return result;
    for (int axis = 0; complex_bytes == 4 && axis < rank; ++axis)
        if (lengths[axis] & (lengths[axis] - 1)) return HIPFFT_NOT_SUPPORTED;
    result = WP_DETAIL_ON_PLAN(hipfftXtMakePlanMany, handle, rank, lengths, in.shape, in.stride, in.distance, in_type, out.shape,
                               out.stride, out.distance, out_type, batches, bytes, wp_detail_complex_type(precision));
    return wp_detail_note_plan(result, handle, complex_bytes, in_type != type, out_type != type);
}

static inline hipfftResult wp_cufftXtExec(wp_cufftHandle handle, void *from, void *to, int direction) {
    const hipfftResult refusal = wp_detail_check_execution(handle, from, to, direction);
    return refusal == HIPFFT_SUCCESS ? WP_DETAIL_ON_PLAN(hipfftXtExec, handle, from, to, direction) : refusal;
}

#define wp_cufftXtSetCallback(handle, ...) WP_DETAIL_ON_PLAN(hipfftXtSetCallback, handle, __VA_ARGS__)
#define wp_cufftXtClearCallback(handle, ...) WP_DETAIL_ON_PLAN(hipfftXtClearCallback, handle, __VA_ARGS__)
#define wp_cufftXtSetCallbackSharedSize(handle, ...) WP_DETAIL_ON_PLAN(hipfftXtSetCallbackSharedSize, handle, __VA_ARGS__)
#define wp_cufftXtGetSizeMany(handle, ...) WP_DETAIL_ON_PLAN(hipfftXtGetSizeMany, handle, __VA_ARGS__)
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
