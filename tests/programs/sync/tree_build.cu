// Locks that were written for GPUs whose warps ran in step, and a lock that one thread takes for its block.
#include <cstdio>

// A search tree is built by locking the leaf that is to be split, and trying again if that fails.
__global__ void build(volatile int *child, const int *keys, int n) {
    int i = 1 + blockIdx.x * blockDim.x + threadIdx.x, node = 0;
    while (i < n) {
        int side = 2 * node + (keys[i] > keys[node]), next = child[side];
        if (next > 0) node = next;
        else if (next == 0 && atomicCAS((int *)&child[side], 0, -2) == 0) {
            __threadfence();
            child[side] = i;
            i += gridDim.x * blockDim.x;
            node = 0;
        }
    }
}

__global__ void nearest(const int *keys, int n, int *mutex, volatile int *best) {
    __shared__ int lock, local[2];
    if (threadIdx.x == 0) lock = 0, local[0] = 1 << 30;
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    bool waiting = i < n;
    while (waiting) {
        if (atomicExch(&lock, 1) == 0) {
            volatile int *l = local;
            if (abs(keys[i] - 500) * 1024 + i < l[0]) l[0] = abs(keys[i] - 500) * 1024 + i, l[1] = keys[i];
            __threadfence_block();
            atomicExch(&lock, 0);
            waiting = false;
        }
    }
    __syncthreads();
    if (threadIdx.x == 0) while (atomicCAS(mutex, 0, 1));
    __syncthreads();
    bool better = local[0] < best[0];
    __syncthreads();
    if (threadIdx.x < 2 && better) best[threadIdx.x] = local[threadIdx.x];
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) atomicExch(mutex, 0);
}

// Each warp's leader takes the lock, and the whole warp works under it.
__global__ void rows(int *mutex, volatile int *row) {
    int lane = threadIdx.x % 32;
    if (lane == 0) while (atomicCAS(mutex, 0, 1) != 0);
    __syncwarp();
    row[lane] = row[lane] + threadIdx.x;
    __threadfence();
    __syncwarp();
    if (lane == 0) atomicExch(mutex, 0);
}

unsigned walk(const int *child, const int *keys, int node, unsigned h) {
    if (child[2 * node]) h = walk(child, keys, child[2 * node], h);
    h = h * 31 + keys[node];
    return child[2 * node + 1] ? walk(child, keys, child[2 * node + 1], h) : h;
}

int main() {
    const int n = 300;
    int *child, *keys, *state;
    cudaMallocManaged(&child, 8 * n); cudaMallocManaged(&keys, 4 * n); cudaMallocManaged(&state, 256);
    for (int i = 0; i < n; i++) keys[i] = (i * 389 + 400) % 1009, child[2 * i] = child[2 * i + 1] = 0;
    for (int i = 0; i < 64; i++) state[i] = 0;
    state[1] = 1 << 30;
    build<<<2, 64>>>(child, keys, n);
    nearest<<<3, 128>>>(keys, n, state, state + 1);
    rows<<<2, 128>>>(state, state + 32);
    cudaDeviceSynchronize();
    printf("%08x %d %d %d\n", walk(child, keys, 0, 0), state[2], state[32], state[63]);
}
