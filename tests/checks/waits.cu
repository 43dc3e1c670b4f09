// `//~ GRADE ID` marks each finding. The other lines are portable.
__global__ void consumer_first(int *out) {
    __shared__ volatile int ready, value;
    if (threadIdx.x == 0) ready = 0;
    __syncthreads();
    if (threadIdx.x / 32 == 0) {
        while (!ready) {}  //~ note warp-wait
        out[threadIdx.x] = value;
    } else if (threadIdx.x == 32) {
        value = 7;
        __threadfence_block();
        ready = 1;
    }
}

__global__ void warp_after_warp(int *out) {
    __shared__ int turn;
    const int warp = threadIdx.x / warpSize;
    if (threadIdx.x == 0) turn = 0;
    __syncthreads();
    while (atomicAdd(&turn, 0) != warp) {}  //~ note warp-wait
    out[threadIdx.x % 32] += warp;
    if (threadIdx.x % 32 == 0) atomicExch(&turn, warp + 1);
}

__global__ void neighbour_flags(volatile int *flags) {
    const int warp = threadIdx.y;
    if (warp > 0)
        while (flags[warp - 1] == 0) {}  //~ note warp-wait
    flags[warp] = 1;
}

__global__ void producer_first(volatile int *flag) {
    if (threadIdx.x == 0) *flag = 1;
    if (threadIdx.x == 40)
        while (!*flag) {}
}

__global__ void producer_in_another_wavefront(volatile int *flag) {
    if (threadIdx.x < 64) {
        while (!*flag) {}
    } else {
        *flag = 1;
    }
}

__global__ void barrier_of_the_grid(unsigned *arrived) {
    __syncthreads();
    if (threadIdx.x == 0) {
        atomicAdd(arrived, 1);
        while (*(volatile unsigned *)arrived < gridDim.x) {}
    }
    __syncthreads();
    if (threadIdx.x == 1) *arrived = 0;
}

__global__ void block_after_block(volatile int *turn) {
    while (*turn != blockIdx.x) {}
    if (threadIdx.x == 0) *turn = blockIdx.x + 1;
}

__global__ void until_nothing_changes(int *values) {
    __shared__ volatile bool changed;
    do {
        __syncthreads();
        changed = false;
        __syncthreads();
        if (values[threadIdx.x] > 1) values[threadIdx.x] /= 2, changed = true;
        __syncthreads();
    } while (changed);
}

// Nothing in this file launches it, so its warps cannot get a wavefront each.
__global__ void with_a_vote_between(volatile int *flags) {
    const int warp = threadIdx.x / 32;
    if (warp > 0)
        while (flags[warp - 1] == 0) {}  //~ error warp-wait
    flags[warp] = __ballot_sync(~0u, 1);
}

// No lane can pause in the helper, and the launch shows that the two pointers are one.
__device__ void await_flag(volatile int *flag) {
    while (!*flag) {}  //~ error warp-wait
}
__global__ void by_two_names(volatile int *awaited, int *written) {
    if (threadIdx.x % 64 == 0) await_flag(awaited);
    if (threadIdx.x == 32) atomicExch(written, 1);
}
void launch_twice(int *flag) { by_two_names<<<1, 1024>>>(flag, flag); }

// One lane takes the lock for its whole warp, which no store of that warp can be late for.
__device__ void lock_for_warp(int *node) {
    for (bool is_locked = true; is_locked;) {
        if (threadIdx.x % 32 == 1) is_locked = atomicOr(node, 1) & 1;
        is_locked = __shfl_sync(~0u, is_locked, 1);
    }
}
__global__ void warps_with_a_lock(int *nodes, const int *kinds) {  //~ note warp-wait
    if (kinds[threadIdx.x]) {
        lock_for_warp(nodes + kinds[0]);
        nodes[kinds[0] + threadIdx.x % 32] = 0;
    } else {
        nodes[kinds[1] + threadIdx.x % 32] = 2;
    }
}
void launch_warps(int *nodes) { warps_with_a_lock<<<1, 128>>>(nodes, nullptr); }
