#pragma once

#define FOREVER for (;;)

#define TAKE(row, next, rows)                \
    int row = 0;                             \
    if (lane == 0) row = atomicAdd(next, 1); \
    row = __shfl_sync(~0u, row, 0);          \
    if (row >= rows) break

#define PAD_AND_LEAVE(condition, cell) \
    do {                               \
        if (condition) {               \
            cell = 0;                  \
            return;                    \
        }                              \
    } while (0)

template <typename Work>
__device__ void drain(int *next, int rows, Work work) {
    const int lane = threadIdx.x % 32;
    do {
        TAKE(row, next, rows);
        work(row, lane);
    } while (true);
}

__device__ inline bool load_or_pad(int *tile, const int *in, int count) {
    if (threadIdx.x >= count) {
        tile[threadIdx.x] = 0;
        return false;
    }
    tile[threadIdx.x] = in[threadIdx.x];
    return true;
}
