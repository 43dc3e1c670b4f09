// The calls that launch kernels, prepare launches or report on them, with CUDA's limits. This header is also C.
#pragma once

#include <waveport/arch.h>
#include <waveport/last_error.h>
#include <waveport/launch.h>
#include <waveport/launch_limits.h>

static inline int wp_detail_note_request(const void *kernel, int bytes) {
    wp_detail_request *entry = __atomic_load_n(&wp_detail_requests, __ATOMIC_ACQUIRE);
    while (entry && entry->kernel != kernel) entry = entry->next;
    if (entry) return __atomic_store_n(&entry->bytes, bytes, __ATOMIC_RELAXED), 1;
    if (!(entry = (wp_detail_request *)calloc(1, sizeof *entry))) return 0;
    entry->kernel = kernel, entry->bytes = bytes;
    while (!__atomic_compare_exchange_n(&wp_detail_requests, &entry->next, entry, 0, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
    }
    return 1;
}

// A program may ask for more shared memory than the GPU has. It stops only if a launch then uses that much.
static inline hipError_t wp_funcSetAttribute(const void *kernel, hipFuncAttribute attribute, int value) {
    hipFuncAttributes attributes;
    if (attribute == hipFuncAttributeMaxDynamicSharedMemorySize && value >= 0 &&
        hipFuncGetAttributes(&attributes, kernel) == hipSuccess &&
        attributes.sharedSizeBytes + value <= WP_MOST_SHARED_BYTES_ON_REQUEST) {
        const int room = wp_detail_shared_capacity() - (int)attributes.sharedSizeBytes;
        if (!wp_detail_note_request(kernel, value)) return hipErrorOutOfMemory;
        if (value > room) value = room;
    }
    return hipFuncSetAttribute(kernel, attribute, value);
}

// A C or C++ file cannot tell which file a kernel is of, so it claims no more than all of them have.
static inline int wp_detail_kernel_version(void) {
#ifndef __HIPCC__
    if (wp_detail_oldest_capability) return wp_detail_oldest_capability;
#endif
    return WP_CAPABILITY;
}

static inline hipError_t wp_funcGetAttributes(hipFuncAttributes *attributes, const void *kernel) {
    const hipError_t status = hipFuncGetAttributes(attributes, kernel);
    if (status == hipSuccess) {
        const int requested = wp_detail_requested_shared_bytes(kernel);
        attributes->binaryVersion = attributes->ptxVersion = wp_detail_kernel_version();
        attributes->maxDynamicSharedSizeBytes =
            requested >= 0 ? requested : WP_MOST_SHARED_BYTES - (int)attributes->sharedSizeBytes;
    }
    return status;
}

static inline hipError_t wp_funcGetAttribute(int *value, hipFunction_attribute attribute, hipFunction_t function) {
    const hipError_t status = hipFuncGetAttribute(value, attribute, function);
    const int is_version = attribute == HIP_FUNC_ATTRIBUTE_PTX_VERSION || attribute == HIP_FUNC_ATTRIBUTE_BINARY_VERSION;
    if (status == hipSuccess && is_version) *value = wp_detail_kernel_version();
    return status;
}

static inline hipError_t wp_launchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                                         size_t shared_bytes WP_DETAIL_DEFAULT(0), hipStream_t stream WP_DETAIL_DEFAULT(0)) {
#ifdef __HIPCC__  // launch.h checks the call.
    return hipLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
#else
    const wp_detail_launch launch = {grid, block, shared_bytes};
    WP_DETAIL_ADMIT(stream, WP_DETAIL_QUEUED);
    WP_DETAIL_RETURN_CHECKED(
        kernel, launch,
        hipLaunchKernel(kernel, grid, wp_detail_launched_block(kernel, launch), arguments, shared_bytes, stream));
#endif
}

static inline hipError_t wp_launchCooperativeKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                                                    size_t shared_bytes WP_DETAIL_DEFAULT(0),
                                                    hipStream_t stream WP_DETAIL_DEFAULT(0)) {
    const wp_detail_launch launch = {grid, block, shared_bytes};
    WP_DETAIL_RETURN_CHECKED(kernel, launch,
                             hipLaunchCooperativeKernel(kernel, grid, wp_detail_launched_block(kernel, launch),
                                                        arguments, (unsigned)shared_bytes, stream));
}

// The driver has one error for every launch that it refuses.
#define WP_MODULE_LAUNCH(name, call, ...)                                                                     \
    static inline hipError_t name(hipFunction_t function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, \
                                  unsigned by, unsigned bz, unsigned shared_bytes, hipStream_t stream,        \
                                  __VA_ARGS__) {                                                              \
        const wp_detail_launch launch = {{gx, gy, gz}, {bx, by, bz}, shared_bytes};                           \
        if (wp_detail_check(NULL, launch) != hipSuccess) return hipErrorInvalidValue;                         \
        WP_DETAIL_ADMIT(stream, WP_DETAIL_QUEUED);                                                            \
        wp_detail_stop_if_apart(function, launch);                                                            \
        return wp_detail_conclude(launch, call);                                                              \
    }
WP_MODULE_LAUNCH(wp_moduleLaunchKernel,
                 hipModuleLaunchKernel(function, gx, gy, gz, bx, by, bz, shared_bytes, stream, arguments, extra),
                 void **arguments, void **extra)
WP_MODULE_LAUNCH(wp_moduleLaunchCooperativeKernel,
                 hipModuleLaunchCooperativeKernel(function, gx, gy, gz, bx, by, bz, shared_bytes, stream, arguments),
                 void **arguments)
#undef WP_MODULE_LAUNCH

#ifdef __cplusplus
// CUDA takes a kernel by its name, where HIP wants its address as a void pointer.
extern "C++" {
template <typename Kernel>
static inline hipError_t wp_funcSetAttribute(Kernel *kernel, hipFuncAttribute attribute, int value) {
    return wp_funcSetAttribute((const void *)kernel, attribute, value);
}

template <typename Kernel>
static inline hipError_t wp_funcGetAttributes(hipFuncAttributes *attributes, Kernel *kernel) {
    return wp_funcGetAttributes(attributes, (const void *)kernel);
}

template <typename Kernel>
static inline hipError_t wp_launchKernel(Kernel *kernel, dim3 grid, dim3 block, void **arguments,
                                         size_t shared_bytes = 0, hipStream_t stream = 0) {
    return wp_launchKernel((const void *)kernel, grid, block, arguments, shared_bytes, stream);
}

template <typename Kernel>
static inline hipError_t wp_launchCooperativeKernel(Kernel *kernel, dim3 grid, dim3 block, void **arguments,
                                                    size_t shared_bytes = 0, hipStream_t stream = 0) {
    return wp_launchCooperativeKernel((const void *)kernel, grid, block, arguments, shared_bytes, stream);
}
}
#endif
