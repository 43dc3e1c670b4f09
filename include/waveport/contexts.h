// CUDA's stack of contexts. A context of HIP is only a name for a device, and neither creating nor popping one changes the
// current device. So the top of the stack is the current device, and the devices beneath it are kept here.
//
// This header is also C.
#pragma once

#include <hip/hip_runtime_api.h>
#include <stdlib.h>
#include <waveport/allocations.h>

typedef struct wp_detail_covered {
    int device;
    struct wp_detail_covered *beneath;
} wp_detail_covered;
__attribute__((weak, visibility("default"))) __thread wp_detail_covered *wp_detail_covered_devices;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
static inline hipError_t wp_ctxPushCurrent(hipCtx_t context) {
    if (!context) return hipErrorInvalidValue;
    wp_detail_covered covered = {0, wp_detail_covered_devices};
    hipError_t status = hipGetDevice(&covered.device);
    if (status != hipSuccess || (status = hipCtxSetCurrent(context)) != hipSuccess) return status;
    if (!(wp_detail_covered_devices = (wp_detail_covered *)malloc(sizeof covered))) abort();
    *wp_detail_covered_devices = covered;
    return hipSuccess;
}

static inline hipError_t wp_ctxPopCurrent(hipCtx_t *context) {
    const hipError_t status = context ? hipCtxGetCurrent(context) : hipSuccess;
    if (status != hipSuccess || !wp_detail_covered_devices) return status;
    const wp_detail_covered covered = *wp_detail_covered_devices;
    free(wp_detail_covered_devices);
    wp_detail_covered_devices = covered.beneath;
    return hipSetDevice(covered.device);
}

static inline hipError_t wp_ctxSetCurrent(hipCtx_t context) {
    return context ? hipCtxSetCurrent(context) : wp_ctxPopCurrent(NULL);
}

static inline hipError_t wp_ctxCreate(hipCtx_t *context, unsigned flags, hipDevice_t device) {
    WP_DETAIL_TRY(hipCtxCreate(context, flags, device));
    __atomic_add_fetch(&wp_detail_contexts, 1, __ATOMIC_RELAXED);
    return wp_ctxPushCurrent(*context);
}

static inline hipError_t wp_ctxDestroy(hipCtx_t context) {
    hipCtx_t current = NULL;
    WP_DETAIL_TRY(hipCtxGetCurrent(&current));
    WP_DETAIL_TRY(hipCtxDestroy(context));
    __atomic_sub_fetch(&wp_detail_contexts, 1, __ATOMIC_RELAXED);
    wp_detail_keeps_orphans = 1;
    return context == current ? wp_ctxPopCurrent(NULL) : hipSuccess;
}

// How often the program has retained a primary context, on any device, and not released it.
__attribute__((weak, visibility("default"))) int wp_detail_retained_contexts;

static inline hipError_t wp_devicePrimaryCtxRetain(hipCtx_t *context, hipDevice_t device) {
    WP_DETAIL_TRY(hipDevicePrimaryCtxRetain(context, device));
    __atomic_add_fetch(&wp_detail_retained_contexts, 1, __ATOMIC_RELAXED);
    return hipSuccess;
}

// The last release ends the context, unless the runtime or a library holds it too. HIP does not tell, so the buffers have to stay.
static inline hipError_t wp_devicePrimaryCtxRelease(hipDevice_t device) {
    WP_DETAIL_TRY(hipDevicePrimaryCtxRelease(device));
    const int is_last = __atomic_sub_fetch(&wp_detail_retained_contexts, 1, __ATOMIC_RELAXED) <= 0;
    if (is_last && __atomic_load_n(&wp_detail_driver_buffers, __ATOMIC_RELAXED) > 0) wp_detail_keeps_orphans = 1;
    return hipSuccess;
}
#pragma GCC diagnostic pop

// CUDA 13 creates a context with parameters, which HIP can serve if they ask for nothing.
typedef struct wp_ctxCreateParams {
    void *execAffinityParams;
    int numExecAffinityParams;
    void *cigParams;
} wp_ctxCreateParams;

static inline hipError_t wp_ctxCreateWithParameters(hipCtx_t *context, wp_ctxCreateParams *parameters, unsigned flags,
                                                    hipDevice_t device) {
    if (parameters && (parameters->numExecAffinityParams || parameters->cigParams)) return hipErrorNotSupported;
    return wp_ctxCreate(context, flags, device);
}

#ifdef __cplusplus
static inline hipError_t wp_ctxCreate(hipCtx_t *context, wp_ctxCreateParams *parameters, unsigned flags, hipDevice_t device) {
    return wp_ctxCreateWithParameters(context, parameters, flags, device);
}
#endif
