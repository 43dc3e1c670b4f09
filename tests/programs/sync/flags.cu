// Threads that wait for flags which their neighbours set, in the forms that programs write them.
#include <cooperative_groups.h>
#include <cstdio>
#include <cuda/atomic>
namespace cg = cooperative_groups;

// Each cell of a table waits for the two that it is made from. The first row comes last in the block.
template <class T> __global__ void table(volatile T *cells, int width) {
    const int x = threadIdx.x, y = blockDim.y - 1 - threadIdx.y;
    for (int sheet = 0; sheet < 2; sheet++) {
        volatile T *cell = cells + (sheet * blockDim.y + y) * width + x;
        T left = 1, up = sheet + 1;
        if (x > 0) do left = cell[-1]; while (left == 0);
        left += x % 3;
        if (y > 0) while ((up = cell[-width]) == 0) __nanosleep(10);
        *cell = (left + up) % 1000 + 1;
    }
}

// The loop moves on only when the row that it needs is ready.
__global__ void stalling(volatile int *values) {
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    int k = max(row - 3, 0), sum = 1;
    while (k < row) {
        const int value = values[k];
        if (value) sum += value, k++;
    }
    values[row] = sum % 97 + 1;
}

// The write is in the loop, from which a compiler would move it.
__global__ void with_a_flag(volatile int *values) {
    const int row = threadIdx.x;
    for (bool done = false; !done;)
        if (row == 0 || values[row / 2]) values[row] = values[row / 2] + row + 1, done = true;
}

__global__ void counting_down(int *values) {
    __shared__ int pending[129];
    const int task = threadIdx.x;
    pending[task] = task != 0;
    __syncthreads();
    for (;;) {
        if (atomicAdd(pending + task, 0) == 0) {
            values[task] = task ? ((volatile int *)values)[task - 1] + 2 : 5;
            __threadfence();
            atomicSub(pending + task + 1, 1);
            return;
        }
    }
}

// Each digit looks back over the earlier blocks, as in a radix sort.
__global__ void digits(int *values) {
    __shared__ int sums[64];
    const int own = 1 + (blockIdx.x + threadIdx.x) % 5;
    int sum = own;
    if (blockIdx.x == 0) *(volatile int *)&values[threadIdx.x] = own;
    for (int tile = (int)blockIdx.x - 1; tile >= 0; --tile) {
        volatile int *earlier = values + tile * 64 + threadIdx.x;
        int seen;
        do seen = *earlier; while (seen == 0);
        sum += seen;
    }
    *(volatile int *)&values[blockIdx.x * 64 + threadIdx.x] = sum;
    sums[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x == 0) values[300 + blockIdx.x] = sums[63];
}

// A block that is too large to give each warp a wavefront.
__global__ void large_chain(volatile int *values) {
    const int warp = threadIdx.x / 32;
    int before = 0;
    if (warp < 31) while ((before = values[warp + 1]) == 0) {}
    if (threadIdx.x % 32 == 0) values[warp] = before + warp + 1;
}

__device__ int await(int *flag) {
    cuda::atomic_ref<int, cuda::thread_scope_device> shared(*flag);
    while (shared.load() == 0) {}
    return shared.load();
}
__device__ unsigned rank() { return cg::this_thread_block().thread_rank(); }

// Only later blocks wait, and through a helper, in a block of three dimensions.
__global__ void through_helpers(int *values) {
    const unsigned warp = blockIdx.x * 4 + rank() / 32;
    int before = 0;
    if (blockIdx.x > 0 && rank() % 32 == 0) before = await(values + warp - 1);
    before = __shfl_sync(~0u, before, 0);
    if (rank() % 32 == 5) atomicExch(values + warp, before + threadIdx.z + blockDim.z);
}
__global__ void sharing_a_helper(int *values) { values[rank()] = rank() + blockDim.z; }

__device__ void produce(int *tiles) { for (int k = 0; k < 4; k++) { tiles[k % 2 * 32 + threadIdx.x] = k * threadIdx.x; __syncthreads(); } }
__device__ int consume(const int *tiles) {
    int sum = 0;
    for (int k = 0; k < 4; k++) { __syncthreads(); sum += tiles[k % 2 * 32 + (threadIdx.x + 1) % 32]; }
    return sum;
}
__global__ void roles(int *values) {
    __shared__ int tiles[64];
    if (threadIdx.x < 32) produce(tiles);
    else values[threadIdx.x] = consume(tiles);
}

// Its launch passes one buffer twice.
__global__ void by_two_names(volatile int *awaited, int *written) {
    const int t = threadIdx.x;
    int before = 0;
    if (t < 63) while ((before = awaited[t + 1]) == 0) {}
    atomicExch(written + t, before + t);
}

int *values;
void show(const char *name) {
    cudaDeviceSynchronize();
    unsigned digest = 0;
    for (int i = 0; i < 512; i++) digest = digest * 31 + values[i], values[i] = 0;
    printf("%s: %08x\n", name, digest);
}

int main() {
    cudaMallocManaged(&values, 2048);
    cudaMemset(values, 0, 2048);
    table<<<1, dim3(12, 9)>>>(values, 12), show("table");
    stalling<<<2, 96>>>(values), show("stalling");
    with_a_flag<<<1, 100>>>(values), show("with a flag");
    counting_down<<<1, 128>>>(values), show("counting down");
    digits<<<4, 64>>>(values), show("digits");
    large_chain<<<1, 1024>>>(values), show("large chain");
    through_helpers<<<3, dim3(8, 4, 4)>>>(values), show("through helpers");
    void *arguments[] = {&values};
    cudaLaunchCooperativeKernel((void *)through_helpers, 2, dim3(32, 2, 2), arguments), show("cooperative");
    sharing_a_helper<<<1, dim3(16, 3, 2)>>>(values), show("sharing a helper");
    roles<<<1, 96>>>(values), show("roles");
    by_two_names<<<1, 64>>>(values, values), show("by two names");
    return cudaGetLastError() != cudaSuccess;
}
