// Launches on several devices. They do not double the block of a kernel with a wavefront for each warp, so they stop
// the program at one. They are macros since not every release of HIP has them. This header is also C.
#pragma once

#include <waveport/launch_limits.h>

// Every device gets the same kernel and shape.
static inline hipLaunchParams *wp_detail_checked_launches(hipLaunchParams *first) {
    if (!first) return first;
    const wp_detail_launch launch = {first->gridDim, first->blockDim, first->sharedMem};
    wp_detail_stop_if_apart(first->func, launch);
    return first;
}
#define wp_launchCooperativeKernelMultiDevice(launches, ...) \
    hipLaunchCooperativeKernelMultiDevice(wp_detail_checked_launches(launches), __VA_ARGS__)

static inline hipFunctionLaunchParams *wp_detail_checked_functions(hipFunctionLaunchParams *first) {
    if (!first) return first;
    const wp_detail_launch launch = {{first->gridDimX, first->gridDimY, first->gridDimZ},
                                     {first->blockDimX, first->blockDimY, first->blockDimZ},
                                     first->sharedMemBytes};
    wp_detail_stop_if_apart(first->function, launch);
    return first;
}
#define wp_moduleLaunchCooperativeKernelMultiDevice(launches, ...) \
    hipModuleLaunchCooperativeKernelMultiDevice(wp_detail_checked_functions(launches), __VA_ARGS__)
