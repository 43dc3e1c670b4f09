// Loops that LLVM would split, and stores by threads that skip a barrier, wherever such code may be written.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cstdio>
#include "parts/meetings.cuh"
namespace cg = cooperative_groups;

__global__ void queue_in_header(int *in, int *out, int *next) {
    drain(next, 20, [&](int row, int lane) {
        const int sum = __reduce_add_sync(~0u, in[row + lane]);
        if (lane == 0) out[row] = sum;
    });
}

__global__ void queue_in_macro(int *in, int *out, int *next) {
    const int lane = threadIdx.x % 32;
    FOREVER {
        TAKE(row, next, 20);
        const int votes = __popc(__ballot_sync(~0u, in[row + lane] % 3));
        if (lane != 0) continue;
        out[row] = votes;
    }
}

__global__ void queue_of_tiles(int *in, int *out, int *next) {
    const auto tile = cg::tiled_partition<16>(cg::this_thread_block());
again:
    int row = 0;
    if (tile.thread_rank() == 0) row = atomicAdd(next, 1);
    row = tile.shfl(row, 0);
    if (row >= 20) return;
    const int sum = cg::reduce(tile, in[row + tile.thread_rank()], cg::plus<int>());
    if (tile.thread_rank() == 0) out[row] = sum;
    goto again;
}

__device__ int take(int *next) {
    int row = 0;
    if (threadIdx.x % 32 == 0) row = atomicAdd(next, 1);
    return __shfl_sync(~0u, row, 0);
}

__global__ void queue_in_test(int *in, int *out, int *next) {
    int row;
    while ((row = take(next)) < 20) {
        const int largest = __reduce_max_sync(~0u, in[row + threadIdx.x % 32]);
        if (threadIdx.x % 32 == 0) out[row] = largest;
    }
}

__device__ void recurse(int *in, int *out, int *next) {
    const int row = take(next);
    if (row >= 20) return;
    const int last = __shfl_sync(~0u, in[row + threadIdx.x % 32], 31);
    if (threadIdx.x % 32 == 0) out[row] = last;
    recurse(in, out, next);
}
__global__ void queue_by_recursion(int *in, int *out, int *next) { recurse(in, out, next); }

__shared__ int tile[128];
#define START                 \
    const int t = threadIdx.x; \
    tile[t] = 1000;           \
    __syncthreads()
#define FINISH       \
    __syncthreads(); \
    out[t] = tile[127 - t]

__global__ void store_then_return(int *in, int *out, int *) {
    START;
    const bool is_edge = in[t] % 5 == 0;
    if (is_edge) tile[t] = -t;
    if (is_edge) return;
    FINISH;
}

__global__ void store_then_skip(int *in, int *out, int *) {
    START;
    const bool is_edge = in[t] % 5 == 0;
    if (is_edge) tile[t] = -t;
    if (!is_edge) {
        FINISH;
    }
}

__global__ void helper_stores(int *in, int *out, int *) {
    START;
    if (!load_or_pad(tile, in, 100)) return;
    FINISH;
}

__global__ void macro_leaves(int *in, int *out, int *) {
    START;
    PAD_AND_LEAVE(t >= 120, tile[t]);
    PAD_AND_LEAVE(in[t] % 7 == 0, tile[t]);
    FINISH;
}

__global__ void leaves_from_loop(int *in, int *out, int *) {
    START;
#pragma unroll 2
    for (int i = 0; i < in[8]; i++) {
        tile[t] += i;
        if (in[t + i] % 23 == 0) return;
    }
    FINISH;
}

__global__ void leaves_by_goto(int *in, int *out, int *) {
    START;
    if (in[t] % 3 == 0) {
        tile[t] = 5;
        goto done;
    }
    FINISH;
done:;
}

__global__ void leaves_by_break(int *in, int *out, int *) {
    START;
    for (int step = 0; step < in[3]; step++) {
        if (t % 5 == step) {
            tile[t] = step;
            break;
        }
        __syncthreads();
        out[t] += tile[127 - t];
        __syncthreads();
    }
}

__global__ void roles(int *in, int *out, int *) {
    START;
    if (t < 10) {
        tile[t] = 1;
        if (t < 5) return;
        tile[t] = 2;
    } else if (t < 120) {
        __syncthreads();
        out[t] = tile[t - 10] + tile[t + 8];
    } else {
        if (in[t] % 2) return;
        tile[t] = 3;
    }
}

__global__ void waiters_return(int *in, int *out, int *) {
    START;
    if (t >= 40) {
        FINISH;
        return;
    }
    const int value = in[t];
    tile[t] = value;
}

__global__ void leaves_warp(int *in, int *out, int *) {
    START;
    if (in[t] % 2) {
        tile[t] = 7;
        return;
    }
    __syncwarp();
    out[t] = tile[t ^ 1];
}

// Lanes that drop out, and trips that only some warps make, are no meeting apart.
__global__ void ragged_rows(int *in, int *out, int *) {
    const int t = threadIdx.x;
    for (int row = 0; row < in[4]; row++)
        if (in[t / 32 * 32 + row] % 3 != 0) out[t] += __shfl_xor_sync(~0u, in[t + row], 1);
    for (int first = 0; first < 200; first += 128)
        if (first + t < 200) out[t] += __popc(__ballot_sync(~0u, in[first + t] % 3));
}

int main() {
    int host[256], *in, *out, *next;
    cudaMalloc(&in, sizeof host), cudaMalloc(&out, sizeof host), cudaMalloc(&next, sizeof(int));
    for (int i = 0; i < 256; i++) host[i] = i;
    cudaMemcpy(in, host, sizeof host, cudaMemcpyHostToDevice);
#define SHOW(kernel)                                                    \
    {                                                                   \
        cudaMemset(out, 0, sizeof host), cudaMemset(next, 0, 4);        \
        kernel<<<1, 128>>>(in, out, next);                              \
        cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);     \
        long sum = 0;                                                   \
        for (int i = 0; i < 128; i++) sum += (i + 1L) * host[i];        \
        printf(#kernel ": %ld\n", sum);                                 \
    }
    SHOW(queue_in_header) SHOW(queue_in_macro) SHOW(queue_of_tiles) SHOW(queue_in_test) SHOW(queue_by_recursion)
    SHOW(store_then_return) SHOW(store_then_skip) SHOW(helper_stores) SHOW(macro_leaves) SHOW(leaves_from_loop)
    SHOW(leaves_by_goto) SHOW(leaves_by_break) SHOW(roles) SHOW(waiters_return) SHOW(leaves_warp) SHOW(ragged_rows)
}
