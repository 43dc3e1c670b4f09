// Holds each launch to CUDA's limits, and stops the program at one that CUDA takes and AMD's GPUs cannot run.
//
// This header is also C.
#pragma once

#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <waveport/wrapped_calls.h>

// CUDA's limits for compute capability 9.0.
enum {
    WP_MOST_BLOCKS_X = 0x7fffffff,
    WP_MOST_BLOCKS_YZ = 65535,
    WP_MOST_THREADS = 1024,
    WP_MOST_THREADS_Z = 64,
    WP_MOST_SHARED_BYTES = 48 << 10,
    WP_MOST_SHARED_BYTES_ON_REQUEST = 227 << 10,
    // An H100 has 132 multiprocessors, each for 32 blocks and 2,048 threads.
    WP_MOST_RESIDENT_BLOCKS = 132 * 32,
    WP_MOST_RESIDENT_THREADS = 132 * 2048
};

enum {
    // HIP refuses a limit of 128 KiB or more.
    WP_MOST_STACK_BYTES = 127 << 10,
    // The support headers add at most this to a kernel's own shared memory.
    WP_DETAIL_OWN_SHARED_BYTES = 2 << 10
};

// These are weak so that all of a program's files share them.
//
// The dynamic shared memory that the program has asked for, in a list with one entry for each kernel.
typedef struct wp_detail_request {
    const void *kernel;
    int bytes;
    struct wp_detail_request *next;
} wp_detail_request;
__attribute__((weak, visibility("default"))) wp_detail_request *wp_detail_requests;
// The range of compute capabilities that the toolkit has compiled the program's files for, or 0: see linked.h.
__attribute__((weak, visibility("default"))) int wp_detail_oldest_capability, wp_detail_newest_capability;
// Whether a file includes start_up.h.
__attribute__((weak, visibility("default"))) int wp_detail_has_early_calls;

// 0 unless a file includes recursion.h. Then the limit that the stack was last raised to.
__attribute__((weak, visibility("default"))) size_t wp_detail_stack_bytes;

// What the large local variables of such a file take.
__attribute__((weak, visibility("default"))) size_t wp_detail_local_bytes;
// Whether the functions of some such file do not look at their depth by themselves.
__attribute__((weak, visibility("default"))) int wp_detail_has_unchecked_stack;

// CUDA too may raise the limit at a launch, so a program cannot count on reading its own value back.
static inline void wp_detail_raise_stack(void) {
    const size_t factor = 8, raised = __atomic_load_n(&wp_detail_stack_bytes, __ATOMIC_RELAXED);
    size_t limit = 0;
    if (!raised || hipDeviceGetLimit(&limit, hipLimitStackSize) != hipSuccess || limit == raised) return;
    // HIP counts in steps of 16 bytes. One more keeps the new limit apart from any round one that the program sets later.
    const size_t due = (limit * factor + wp_detail_local_bytes + 15) & ~(size_t)15;
    const size_t bytes = due < WP_MOST_STACK_BYTES ? due + 16 : WP_MOST_STACK_BYTES + 16;
    const int is_enough = due <= 128 << 10 || !wp_detail_has_unchecked_stack || getenv("WAVEPORT_STACK_SUFFICES");
    __atomic_store_n(&wp_detail_stack_bytes, bytes, __ATOMIC_RELAXED);
    if (is_enough && hipDeviceSetLimit(hipLimitStackSize, bytes) == hipSuccess) return;
    fprintf(stderr,
            "error: with AMD's larger frames, a stack limit of %zu bytes takes up to %zu, which HIP does not give\n"
            "  lower cudaLimitStackSize, or set WAVEPORT_STACK_SUFFICES if a thread needs no more than 127 KiB\n",
            limit, due);
    exit(EXIT_FAILURE);
}

static inline void wp_detail_stop_if_unregistered(hipError_t status) {
    if (!wp_detail_has_early_calls || (status != hipErrorInvalidDeviceFunction && status != hipErrorInvalidSymbol)) return;
    fputs("error: HIP does not know this kernel or device variable. hipcc registers those of a file only after it has\n"
          "  initialised the file's globals: make the call from main, or build with `waveport nvcc`\n", stderr);
    exit(EXIT_FAILURE);
}

typedef struct {
    dim3 grid, block;
    size_t dynamic_shared_bytes;
} wp_detail_launch;

#ifdef __HIPCC__
#define WP_DETAIL_EITHER_SIDE __attribute__((host, device))
#else
#define WP_DETAIL_EITHER_SIDE
#endif

WP_DETAIL_EITHER_SIDE static inline unsigned long long wp_detail_count(dim3 size) {
    return 1ull * size.x * size.y * size.z;
}

__attribute__((noreturn)) static inline void wp_detail_stop(wp_detail_launch launch, const char *cause) {
    fprintf(stderr,
            "error: CUDA takes this launch, but the AMD GPU cannot run it: %s\n"
            "  grid (%u, %u, %u), block (%u, %u, %u), %zu bytes of dynamic shared memory\n",
            cause, launch.grid.x, launch.grid.y, launch.grid.z, launch.block.x, launch.block.y, launch.block.z,
            launch.dynamic_shared_bytes);
    exit(EXIT_FAILURE);
}

WP_DETAIL_EITHER_SIDE static inline int wp_detail_has_cuda_shape(wp_detail_launch launch) {
    const dim3 grid = launch.grid, block = launch.block;
    return grid.x - 1 < WP_MOST_BLOCKS_X && grid.y - 1 < WP_MOST_BLOCKS_YZ && grid.z - 1 < WP_MOST_BLOCKS_YZ &&
           block.x - 1 < WP_MOST_THREADS && block.y - 1 < WP_MOST_THREADS && block.z - 1 < WP_MOST_THREADS_Z &&
           wp_detail_count(block) <= WP_MOST_THREADS;
}

static inline int wp_detail_shared_capacity(void) {
    int device = 0, bytes = 0;
    if (hipGetDevice(&device) != hipSuccess) return 0;
    return hipDeviceGetAttribute(&bytes, hipDeviceAttributeMaxSharedMemoryPerBlock, device) == hipSuccess ? bytes : 0;
}

// -1 if the program has not asked. A module's function may be any kernel, and so gets the most that one has.
static inline int wp_detail_requested_shared_bytes(const void *kernel) {
    int most = -1;
    const wp_detail_request *entry = __atomic_load_n(&wp_detail_requests, __ATOMIC_ACQUIRE);
    for (; entry; entry = entry->next) {
        const int bytes = __atomic_load_n(&entry->bytes, __ATOMIC_RELAXED);
        if (entry->kernel == kernel) return bytes;
        if (!kernel && bytes > WP_MOST_SHARED_BYTES && bytes > most) most = bytes;
    }
    return most;
}

static inline hipError_t wp_detail_refuse_shared(size_t bytes) {
    fprintf(stderr, "warning: as under CUDA, a launch with %zu bytes of shared memory fails unless "
                    "cudaFuncSetAttribute has allowed them\n", bytes);
    return hipErrorInvalidValue;
}

// The error that CUDA has for a launch, if any. `kernel` is null for a module's function.
static inline hipError_t wp_detail_check(const void *kernel, wp_detail_launch launch) {
    const size_t dynamic = launch.dynamic_shared_bytes;
    hipFuncAttributes attributes;
#if defined(WP_CUDA_MAJOR) && WP_CUDA_MAJOR >= 13
    if (!wp_detail_has_cuda_shape(launch)) return hipErrorInvalidValue;
#else
    if (!wp_detail_has_cuda_shape(launch)) return hipErrorInvalidConfiguration;
#endif
    const int requested = dynamic ? wp_detail_requested_shared_bytes(kernel) : -1;
    if (dynamic > (size_t)(requested < 0 ? (int)WP_MOST_SHARED_BYTES : requested)) return wp_detail_refuse_shared(dynamic);
    WP_DETAIL_TELL(WP_DETAIL_USES);
    wp_detail_raise_stack();
    if (1ull * launch.grid.x * launch.block.x >> 32)
        wp_detail_stop(launch, "the grid has 2^32 threads or more along x");
    if (dynamic != 0 && kernel && hipFuncGetAttributes(&attributes, kernel) == hipSuccess) {
        const size_t total = attributes.sharedSizeBytes + dynamic;
        if (requested < 0 && total > WP_MOST_SHARED_BYTES + WP_DETAIL_OWN_SHARED_BYTES) return wp_detail_refuse_shared(total);
        if (total > WP_MOST_SHARED_BYTES && total > (size_t)wp_detail_shared_capacity())
            wp_detail_stop(launch, "a block needs more shared memory than the GPU has");
    }
    return hipSuccess;
}

// The kernels that give each warp a wavefront.
typedef struct wp_detail_apart_kernel {
    const void *kernel;
    struct wp_detail_apart_kernel *next;
} wp_detail_apart_kernel;
__attribute__((weak, visibility("default"))) wp_detail_apart_kernel *wp_detail_apart_kernels;

static inline int wp_detail_has_64_lanes(void) {
    int device = 0, lanes = 0;
    return hipGetDevice(&device) == hipSuccess &&
           hipDeviceGetAttribute(&lanes, hipDeviceAttributeWarpSize, device) == hipSuccess && lanes == 64;
}

static inline int wp_detail_is_apart(const void *kernel) {
    const wp_detail_apart_kernel *entry = wp_detail_apart_kernels;
    while (entry && entry->kernel != kernel) entry = entry->next;
    return entry && wp_detail_has_64_lanes();
}

// For a call that cannot double the block.
static inline void wp_detail_stop_if_apart(const void *kernel, wp_detail_launch launch) {
    if (wp_detail_is_apart(kernel))
        wp_detail_stop(launch, "a kernel whose warps wait for each other needs one of the runtime's plain launches, "
                               "and enters a graph only by capture");
}

// The block that HIP is given for a launch that CUDA takes.
static inline dim3 wp_detail_launched_block(const void *kernel, wp_detail_launch launch) {
    if (!wp_detail_is_apart(kernel)) return launch.block;
    if (wp_detail_count(launch.block) > WP_MOST_THREADS / 2)
        wp_detail_stop(launch, "warps that wait for each other need a wavefront each, which halves the largest block");
    launch.block.z *= 2;
    return launch.block;
}

// Takes the outcome of a launch, or of its check.
static inline hipError_t wp_detail_conclude(wp_detail_launch launch, hipError_t status) {
    const unsigned long long blocks = wp_detail_count(launch.grid);
    if (status == hipErrorCooperativeLaunchTooLarge && blocks <= WP_MOST_RESIDENT_BLOCKS &&
        blocks * wp_detail_count(launch.block) <= WP_MOST_RESIDENT_THREADS)
        wp_detail_stop(launch, "the blocks of a cooperative launch do not all fit on the GPU at once");
    if (status == hipErrorOutOfMemory || status == hipErrorLaunchOutOfResources || status == hipErrorNoBinaryForGpu)
        wp_detail_stop(launch, hipGetErrorString(status));
    wp_detail_stop_if_unregistered(status);
    // This is how HIP refuses a block beyond the kernel's launch bounds. A fault in a kernel ends the process instead.
    if (status == hipErrorLaunchFailure) status = hipErrorInvalidValue, (void)hipGetLastError();
    if (status != hipSuccess) wp_detail_launch_error = status;
    return status;
}

// Makes `call` if CUDA would take the launch.
#define WP_DETAIL_RETURN_CHECKED(kernel, launch, call)          \
    const hipError_t refusal = wp_detail_check(kernel, launch); \
    return wp_detail_conclude(launch, refusal == hipSuccess ? call : refusal)
