// The size of block that CUDA suggests. HIP rounds the program's limit up to whole wavefronts, and ignores the kernel's
// launch bounds. This header is also C.
#pragma once

#include <waveport/launch_api.h>

// The blocks that an H100's multiprocessor holds, if their registers set no limit.
static inline int wp_detail_blocks_on_nvidia(int threads, size_t shared_bytes) {
    const int most_blocks = 32, most_warps = 64, capacity = 228 << 10, reserved = 1 << 10, unit = 128;
    const int by_warps = most_warps / ((threads + 31) / 32), by_memory = capacity / (((int)shared_bytes + unit - 1) / unit * unit + reserved);
    const int blocks = by_warps < by_memory ? by_warps : by_memory;
    return blocks < most_blocks ? blocks : most_blocks;
}

// A kernel of the runtime's, or else a module's function, and the dynamic shared memory that a size of block needs.
typedef struct {
    const void *kernel;
    hipFunction_t function;
    size_t (*bytes_of)(void *context, int threads);
    void *context;
} wp_detail_block_question;

// Chooses the largest of the blocks that keep most threads on an H100. The grid is what fills the AMD GPU with those.
static inline hipError_t wp_detail_suggest_block(int *grid, int *block, wp_detail_block_question asked, int limit, unsigned flags) {
    int device, units, threads, fixed_bytes, most_resident = 0;
    if (!grid || !block || flags > hipOccupancyDisableCachingOverride) return hipErrorInvalidValue;
    if (asked.kernel) {
        hipFuncAttributes attributes;
        WP_DETAIL_TRY(hipFuncGetAttributes(&attributes, asked.kernel));
        threads = attributes.maxThreadsPerBlock, fixed_bytes = (int)attributes.sharedSizeBytes;
    } else {
        WP_DETAIL_TRY(hipFuncGetAttribute(&threads, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, asked.function));
        WP_DETAIL_TRY(hipFuncGetAttribute(&fixed_bytes, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, asked.function));
    }
    WP_DETAIL_TRY(hipGetDevice(&device));
    WP_DETAIL_TRY(hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount, device));
    const int requested = wp_detail_requested_shared_bytes(asked.kernel), spread = wp_detail_is_apart(asked.kernel) ? 2 : 1;
    const long long most_bytes = requested >= 0 ? requested : WP_MOST_SHARED_BYTES - fixed_bytes;
    threads /= spread;
    *grid = *block = 0;
    for (threads = limit && limit < threads ? limit : threads; threads > 0; threads = (threads - 1) / 32 * 32) {
        const size_t bytes = asked.bytes_of(asked.context, threads);
        if (bytes && (most_bytes < 0 || bytes > (size_t)most_bytes)) continue;
        const int resident = threads * wp_detail_blocks_on_nvidia(threads, fixed_bytes + bytes);
        if (resident <= most_resident) continue;
        int blocks;
        WP_DETAIL_TRY(asked.kernel ? hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, asked.kernel, threads * spread, bytes)
                                   : hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, asked.function, threads, bytes));
        // A block that does not fit is suggested all the same, since its launch then says why it cannot run.
        most_resident = resident, *grid = (blocks ? blocks : 1) * units, *block = threads;
    }
    return hipSuccess;
}

typedef size_t (*wp_occupancyBytesOfBlock)(int threads);

typedef struct {
    wp_occupancyBytesOfBlock function;
    size_t fixed;
} wp_detail_block_bytes;

static inline size_t wp_detail_bytes_of_block(void *context, int threads) {
    const wp_detail_block_bytes *const given = (const wp_detail_block_bytes *)context;
    return given->function ? given->function(threads) : given->fixed;
}

// The flags only concern NVIDIA's caches.
static inline hipError_t wp_moduleOccupancyMaxPotentialBlockSizeWithFlags(int *grid, int *block, hipFunction_t function,
                                                                          wp_occupancyBytesOfBlock bytes_of, size_t bytes,
                                                                          int limit, unsigned flags) {
    wp_detail_block_bytes given = {bytes_of, bytes};
    const wp_detail_block_question asked = {NULL, function, wp_detail_bytes_of_block, &given};
    return wp_detail_suggest_block(grid, block, asked, limit, flags);
}

static inline hipError_t wp_moduleOccupancyMaxPotentialBlockSize(int *grid, int *block, hipFunction_t function,
                                                                 wp_occupancyBytesOfBlock bytes_of, size_t bytes, int limit) {
    return wp_moduleOccupancyMaxPotentialBlockSizeWithFlags(grid, block, function, bytes_of, bytes, limit, 0);
}

#ifdef __cplusplus
extern "C++" {
template <typename BytesOf, typename Kernel>
static inline hipError_t wp_occupancyMaxPotentialBlockSizeVariableSMem(int *grid, int *block, Kernel kernel, BytesOf bytes_of,
                                                                       int limit = 0, unsigned flags = 0) {
    const auto call = [](void *context, int threads) -> size_t { return (*static_cast<BytesOf *>(context))(threads); };
    if (!kernel) return hipErrorInvalidValue;
    return wp_detail_suggest_block(grid, block, {(const void *)kernel, nullptr, call, &bytes_of}, limit, flags);
}

template <typename Kernel>
static inline hipError_t wp_occupancyMaxPotentialBlockSize(int *grid, int *block, Kernel kernel, size_t bytes = 0, int limit = 0,
                                                           unsigned flags = 0) {
    return wp_occupancyMaxPotentialBlockSizeVariableSMem(grid, block, kernel, [=](int) { return bytes; }, limit, flags);
}
}
#endif
