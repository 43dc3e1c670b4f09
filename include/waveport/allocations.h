// Clears the device memory that the including file allocates. Fresh memory holds zeros on NVIDIA's GPUs, and some programs
// count on that. AMD's driver and runtime hand it out as it was left. It also refuses the frees that CUDA refuses.
//
// The variable WAVEPORT_NO_CLEARING turns the clearing off. This header is also C.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <waveport/wrapped_calls.h>

// The contexts that the program has created, and whether one has ended. HIP does not know which buffers were that one's.
__attribute__((weak, visibility("default"))) int wp_detail_contexts, wp_detail_keeps_orphans;
// How many buffers the program has allocated through the driver, and not freed.
__attribute__((weak, visibility("default"))) long wp_detail_driver_buffers;

#ifndef __HIP_DEVICE_COMPILE__
#ifdef __cplusplus
extern "C" {
#endif

// Each device has a stream for clearing, since an allocation must not wait for the program's kernels.
enum { WP_DETAIL_MOST_DEVICES = 256 };
__attribute__((weak, visibility("default"))) hipStream_t wp_detail_clearing_streams[WP_DETAIL_MOST_DEVICES];

__attribute__((weak)) hipStream_t *wp_detail_clearing_stream(void) {
    int device = 0;
    (void)hipGetDevice(&device);
    return &wp_detail_clearing_streams[device % WP_DETAIL_MOST_DEVICES];
}

__attribute__((weak, cold)) void wp_detail_stop_if_orphans_hold(size_t bytes) {
    size_t unused, total;
    if (!wp_detail_keeps_orphans || hipMemGetInfo(&unused, &total) != hipSuccess || bytes > total) return;
    fputs("error: the GPU is out of memory. CUDA frees the buffers of a context that ends, but HIP does not: free them first\n", stderr);
    exit(EXIT_FAILURE);
}

// Takes the outcome of an allocation, and clears its memory. If `ordered` is given, that stream is to do it.
__attribute__((weak)) hipError_t wp_detail_clear(hipError_t status, void **memory, size_t bytes, const hipStream_t *ordered) {
    const int is_wanted = status == hipSuccess && bytes && !getenv("WAVEPORT_NO_CLEARING");
    if (is_wanted && ordered) {
        // A graph uses the same memory at each launch, so it holds no zeros under CUDA either.
        hipStreamCaptureStatus capture;
        status = hipStreamIsCapturing(*ordered, &capture);
        if (status == hipSuccess && capture == hipStreamCaptureStatusNone) status = hipMemsetAsync(*memory, 0, bytes, *ordered);
    } else if (is_wanted) {
        hipStream_t *const kept = wp_detail_clearing_stream(), stream = __atomic_load_n(kept, __ATOMIC_ACQUIRE);
        if (!stream) status = hipStreamCreateWithFlags(&stream, hipStreamNonBlocking);
        if (status == hipSuccess) __atomic_store_n(kept, stream, __ATOMIC_RELEASE);
        if (status == hipSuccess) status = hipMemsetAsync(*memory, 0, bytes, stream);
        if (status == hipSuccess) status = hipStreamSynchronize(stream);
    }
    if (status == hipErrorOutOfMemory) wp_detail_stop_if_orphans_hold(bytes);
    if (status != hipSuccess) wp_detail_launch_error = status;
    return status;
}

WP_DETAIL_HOOK(hipMalloc, wp_detail_real_malloc, (void **out, size_t bytes), (out, bytes)) {
    return wp_detail_clear(wp_detail_real_malloc(out, bytes), out, bytes, NULL);
}

// HIP's pitches are multiples of only 256 bytes, so a texture could not start at every row.
WP_DETAIL_ALWAYS_INLINE size_t wp_detail_padded(size_t width) {
    const size_t padded = width + -width % WP_DETAIL_TEXTURE_ALIGNMENT;
    return padded < width ? width : padded;
}

WP_DETAIL_HOOK(hipMallocPitch, wp_detail_real_malloc_pitch, (void **out, size_t *pitch, size_t width, size_t rows),
               (out, pitch, width, rows)) {
    const hipError_t status = wp_detail_real_malloc_pitch(out, pitch, wp_detail_padded(width), rows);
    return wp_detail_clear(status, out, status == hipSuccess && width ? *pitch * rows : 0, NULL);
}

WP_DETAIL_HOOK(hipMemAllocPitch, wp_detail_real_alloc_pitch,
               (void **out, size_t *pitch, size_t width, size_t rows, unsigned element), (out, pitch, width, rows, element)) {
    const hipError_t status = wp_detail_real_alloc_pitch(out, pitch, wp_detail_padded(width), rows, element);
    return wp_detail_clear(status, out, status == hipSuccess && width ? *pitch * rows : 0, NULL);
}

WP_DETAIL_HOOK(hipMalloc3D, wp_detail_real_malloc_3d, (hipPitchedPtr *out, hipExtent size), (out, size)) {
    const hipExtent padded = {wp_detail_padded(size.width), size.height, size.depth};
    const hipError_t status = wp_detail_real_malloc_3d(out, padded);
    if (status != hipSuccess || !size.width) return wp_detail_clear(status, NULL, 0, NULL);
    out->xsize = size.width;
    return wp_detail_clear(status, &out->ptr, out->pitch * size.height * size.depth, NULL);
}

WP_DETAIL_HOOK(hipMallocAsync, wp_detail_real_malloc_async, (void **out, size_t bytes, hipStream_t stream), (out, bytes, stream)) {
    WP_DETAIL_ADMIT(stream, WP_DETAIL_UNSAFE);
    return wp_detail_clear(wp_detail_real_malloc_async(out, bytes, stream), out, bytes, &stream);
}

WP_DETAIL_HOOK(hipMallocFromPoolAsync, wp_detail_real_malloc_from_pool,
               (void **out, size_t bytes, hipMemPool_t pool, hipStream_t stream), (out, bytes, pool, stream)) {
    WP_DETAIL_ADMIT(stream, WP_DETAIL_UNSAFE);
    return wp_detail_clear(wp_detail_real_malloc_from_pool(out, bytes, pool, stream), out, bytes, &stream);
}

// Managed memory comes cleared from the operating system, but HIP refuses to allocate none.
WP_DETAIL_HOOK(hipMallocManaged, wp_detail_real_malloc_managed, (void **out, size_t bytes, unsigned flags), (out, bytes, flags)) {
    if (bytes || !out) return wp_detail_clear(wp_detail_real_malloc_managed(out, bytes, flags), NULL, 0, NULL);
    *out = NULL;
    return hipSuccess;
}

// CUDA frees pinned memory by one call and all other memory by the others. Each of HIP's frees both, and takes an address
// anywhere in a buffer.
__attribute__((weak)) int wp_detail_may_free(void *memory, int as_pinned) {
    hipPointerAttribute_t attributes;
    void *start = NULL;
    size_t bytes;
    if (!memory || hipPointerGetAttributes(&attributes, memory) != hipSuccess) return 1;
    if (attributes.type != hipMemoryTypeUnregistered && hipMemGetAddressRange(&start, &bytes, memory) == hipSuccess && start && start != memory)
        return 0;
    return as_pinned == (attributes.type == hipMemoryTypeHost && !attributes.isManaged);
}

WP_DETAIL_HOOK(hipFree, wp_detail_real_free, (void *memory), (memory)) {
    return wp_detail_clear(wp_detail_may_free(memory, 0) ? wp_detail_real_free(memory) : hipErrorInvalidValue, NULL, 0, NULL);
}

WP_DETAIL_HOOK(hipFreeAsync, wp_detail_real_free_async, (void *memory, hipStream_t stream), (memory, stream)) {
    WP_DETAIL_ADMIT(stream, WP_DETAIL_UNSAFE);
    return wp_detail_clear(wp_detail_may_free(memory, 0) ? wp_detail_real_free_async(memory, stream) : hipErrorInvalidValue, NULL, 0, NULL);
}

WP_DETAIL_HOOK(hipHostFree, wp_detail_real_free_pinned, (void *memory), (memory)) {
    return wp_detail_clear(wp_detail_may_free(memory, 1) ? wp_detail_real_free_pinned(memory) : hipErrorInvalidValue, NULL, 0, NULL);
}

// A reset destroys the device's streams.
WP_DETAIL_HOOK(hipDeviceReset, wp_detail_real_reset, (void), ()) {
    WP_DETAIL_TELL(WP_DETAIL_RESETS);
    __atomic_store_n(wp_detail_clearing_stream(), (hipStream_t)NULL, __ATOMIC_RELEASE);
    return wp_detail_clear(wp_detail_real_reset(), NULL, 0, NULL);
}

// HIP's does nothing. Beside other contexts only the variables are reset, since a reset of the device would free their memory too.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
WP_DETAIL_HOOK(hipDevicePrimaryCtxReset, wp_detail_real_reset_context, (hipDevice_t device), (device)) {
    int current = 0;
    WP_DETAIL_TRY(hipGetDevice(&current));
    WP_DETAIL_TRY(hipSetDevice(device));
    if (__atomic_load_n(&wp_detail_contexts, __ATOMIC_RELAXED) == 0) {
        WP_DETAIL_TRY(hipDeviceReset());
    } else {
        WP_DETAIL_TELL(WP_DETAIL_RESETS);
        wp_detail_keeps_orphans = 1;
    }
    return hipSetDevice(current);
}
#pragma GCC diagnostic pop

#ifdef __cplusplus
}

#define WP_TYPED(name)                                                 \
    extern "C++" template <typename T, typename... Rest>               \
    hipError_t wp_detail_call_##name(T **out, Rest... rest) {          \
        return name((void **)out, rest...);                            \
    }
WP_TYPED(hipMalloc)
WP_TYPED(hipMallocAsync)
WP_TYPED(hipMallocFromPoolAsync)
WP_TYPED(hipMallocManaged)
WP_TYPED(hipMallocPitch)
#undef WP_TYPED
#endif
#endif
