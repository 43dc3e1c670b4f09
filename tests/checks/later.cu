// `//~ GRADE ID` marks each finding. The other lines are portable.
#include <cuda/semaphore>

// A lane cannot pause in here for a write that the caller makes.
__device__ void await(volatile int *flag) {
    while (!*flag) {}  //~ error warp-wait
}
__global__ void in_later_blocks(volatile int *flags) {
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (blockIdx.x > 2) await(flags + row - 1);
    flags[row] = 1;
}

__device__ void await_round(volatile int *count, int round) {
    while (*count < round) {}  //~ error warp-wait
}
__global__ void in_later_trips(volatile int *counts) {
    for (int round = 0; round < 8; ++round) {
        counts[threadIdx.x] = round;
        await_round(counts + (threadIdx.x ^ 1), round + threadIdx.x % 2);
    }
}

__device__ void await_parents(volatile int *ready, const int *parents, int count) {
    for (int k = 0; k < count;)
        if (ready[parents[k]]) ++k;  //~ error warp-wait
}
__global__ void at_addresses_from_data(volatile int *ready, const int *parents) {
    await_parents(ready, parents + 4 * threadIdx.x, 4);
    ready[threadIdx.x] = 1;
}

__global__ void masks_in_later_trips(int *v) {
    for (unsigned step = 0; step < 64; step += threadIdx.x % 2 + 2) {
        if (step % 2) {
            v[0] = __shfl_xor_sync(~0u, v[1], 1);  //~ warning divergent-sync
        } else {
            v[2] += __shfl_xor_sync(~0u, step, 2);  //~ warning divergent-sync
        }
    }
}

__global__ void by_the_lane_of_a_global_index(int *lock, int *total) {
    if (blockIdx.x * blockDim.x + threadIdx.x != 0) return;
    while (atomicCAS(lock, 0, 1)) {}
    *total += __ballot_sync(__activemask(), 1);
    atomicExch(lock, 0);
}

__global__ void at_a_semaphore(cuda::std::counting_semaphore<> *places, int *total) {
    places->acquire();  //~ error warp-wait
    atomicAdd(total, __ballot_sync(__activemask(), 1));
    places->release();
}

__device__ void lock(int *word) { while (atomicExch(word, 1)) {} }  //~ error spin-lock
__device__ void (*locker)(int *) = lock;

__global__ void gives_up(volatile unsigned *ends) {
    int tries = 10000 + threadIdx.x;
    while (ends[0] - ends[1] >= 64 && tries-- > 0) {}
    atomicAdd((unsigned *)ends, 1);
}
