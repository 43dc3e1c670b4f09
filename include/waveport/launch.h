// Checks every <<<...>>> launch of the file that includes this header, and leaves the launch's text as it is.
#pragma once

#ifdef __HIPCC__
#include <waveport/launch_limits.h>

#ifndef __HIP_DEVICE_COMPILE__
static inline hipError_t wp_detail_start(const void *kernel, wp_detail_launch launch, void **arguments,
                                         hipStream_t stream) {
    return hipExtLaunchKernel(kernel, launch.grid, wp_detail_launched_block(kernel, launch), arguments,
                              launch.dynamic_shared_bytes, stream, nullptr, nullptr, 0);
}
// A file whose kernels launch others puts its own function here.
static decltype(&wp_detail_start) wp_detail_starter = wp_detail_start;

// clang turns a launch into a call of the symbol hipLaunchKernel. In this file alone, that symbol is the function
// below, which reaches the runtime through hipExtLaunchKernel.
#define WP_LAUNCH_HOOK(name, symbol, default_stream)                                                              \
    static hipError_t name(const void *, dim3, dim3, void **, size_t, hipStream_t) __asm__(symbol);               \
    __attribute__((used)) static hipError_t name(const void *kernel, dim3 grid, dim3 block, void **arguments,     \
                                                 size_t shared_bytes, hipStream_t stream) {                       \
        const wp_detail_launch launch = {grid, block, shared_bytes};                                              \
        WP_DETAIL_TRY(wp_detail_admit(stream ? stream : default_stream, WP_DETAIL_QUEUED));                       \
        WP_DETAIL_RETURN_CHECKED(kernel, launch,                                                                  \
                                 wp_detail_starter(kernel, launch, arguments, stream ? stream : default_stream)); \
    }
WP_LAUNCH_HOOK(wp_detail_launch_kernel, "hipLaunchKernel", nullptr)
WP_LAUNCH_HOOK(wp_detail_launch_kernel_per_thread, "hipLaunchKernel_spt", hipStreamPerThread)
#undef WP_LAUNCH_HOOK
#endif
#endif
