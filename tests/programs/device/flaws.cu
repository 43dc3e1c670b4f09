// What the sanitizer must find: each comment names a report whose first place is that line. The rest is sound.
#include <cooperative_groups.h>
#include <cstdio>
namespace cg = cooperative_groups;

__global__ void no_barrier(int *out) {
    __shared__ int tile[64];
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    const int mirrored = tile[63 - threadIdx.x];  //~ data race: read of 4 bytes at offset 124 of the 256-byte shared variable `tile`
    tile[threadIdx.x] = mirrored + 1;
    out[threadIdx.x] = mirrored;
}

__global__ void no_syncwarp(int *out) {
    __shared__ int sums[32];
    sums[threadIdx.x] = threadIdx.x + 1;
    __syncwarp();
    if (threadIdx.x < 16) sums[threadIdx.x] += sums[threadIdx.x + 16];
    if (threadIdx.x == 0) out[0] = sums[1];  //~ data race: read
}

__global__ void cleared_late(int *out) {
    __shared__ int count;
    if (threadIdx.x == 0) count = 0;
    atomicAdd(&count, 1);  //~ data race: write of 4 bytes at offset 0 of the 4-byte shared variable `count`
    __syncthreads();
    out[threadIdx.x] = count;
}

__global__ void read_then_reused(int *out) {
    __shared__ int slots[64];
    slots[threadIdx.x] = threadIdx.x + 1;
    __syncthreads();
    out[threadIdx.x] = slots[63];
    if (threadIdx.x == 63) slots[63] = 0;  //~ data race: write of 4 bytes at offset 252 of the 256-byte shared variable `slots`
}

__global__ void two_blocks(int *out) { out[0] = blockIdx.x + 100; }  //~ data race: write of 4 bytes at offset 0 of the 256-byte device buffer `out`

__device__ unsigned finished[2];

template <bool has_fence> __device__ bool is_last(int *parts) {
    parts[blockIdx.x] = blockIdx.x + 7 + has_fence;
    if (has_fence) __threadfence();
    return atomicInc(&finished[has_fence], gridDim.x) == gridDim.x - 1;
}
__global__ void fenced(int *parts) {
    if (is_last<true>(parts)) parts[8] = parts[0];
}
__global__ void unfenced(int *parts) {
    if (is_last<false>(parts)) parts[8] = parts[0];  //~ data race: read
}

__global__ void overrun(int *out) {
    __shared__ int first[32], second[32];
    first[threadIdx.x] = second[threadIdx.x] = 1;
    __syncthreads();
    out[threadIdx.x] = first[threadIdx.x + 1] + second[0];  //~ read of 4 bytes outside a shared array, at offset 128 of
}

__global__ void unset_shared(int *out) {
    __shared__ int partial[32];
    if (threadIdx.x < 4) partial[threadIdx.x] = threadIdx.x;
    __syncthreads();
    int sum = partial[threadIdx.x];
    for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
    if (threadIdx.x == 0) out[0] = sum;  //~ a value that nothing has set reaches a result
}

__global__ void unset_global(int *fresh, int *out) {
    if (fresh[0] > 3) out[0] = 1;  //~ a value that nothing has set decides a branch
    atomicAdd(fresh + 1, 1);  //~ a value that nothing has set reaches a result
}

__global__ void sound(int *out, unsigned char *bytes, int *lock) {
    __shared__ int partial[32], found;
    const int lane = threadIdx.x % 32;
    if (threadIdx.x < 4) partial[threadIdx.x] = threadIdx.x;
    found = 1;
    bytes[blockIdx.x * blockDim.x + threadIdx.x] = found;
    __syncthreads();
    const int perhaps_unset = partial[lane];
    if (lane < 4) atomicAdd(out, perhaps_unset);
    __syncthreads();
    if (threadIdx.x < 16) {
        partial[lane] = lane;
        __syncwarp(0xffff);
        atomicAdd(out, partial[15 - lane]);
    }
    if (threadIdx.x == 0) {
        while (atomicCAS(lock, 0, 1)) {}
        __threadfence();
        out[1] += 1;
        __threadfence();
        atomicExch(lock, 0);
    }
}

__global__ void whole_grid(int *out) {
    out[blockIdx.x] = blockIdx.x + 50;
    cg::this_grid().sync();
    out[8 + blockIdx.x] = out[1 - blockIdx.x];
}

__global__ void add_one(int *values) { values[threadIdx.x] += 1; }

int main() {
    int *out, *fresh, *lock;
    unsigned char *bytes;
    cudaMalloc(&out, 256);
    cudaMalloc(&fresh, 8), cudaMalloc(&lock, 4), cudaMalloc(&bytes, 128);
    cudaMemset(out, 0, 256), cudaMemset(lock, 0, 4);
    no_barrier<<<1, 64>>>(out);
    no_syncwarp<<<1, 32>>>(out);
    cleared_late<<<1, 32>>>(out);
    read_then_reused<<<1, 64>>>(out);
    two_blocks<<<2, 1>>>(out);
    fenced<<<4, 1>>>(out);
    unfenced<<<4, 1>>>(out);
    overrun<<<1, 32>>>(out);
    unset_shared<<<1, 32>>>(out);
    unset_global<<<1, 1>>>(fresh, out);
    sound<<<2, 64>>>(out, bytes, lock);
    void *arguments[] = {&out};
    cudaLaunchCooperativeKernel((void *)whole_grid, 2, 1, arguments);

    cudaStream_t first, second;
    cudaEvent_t done;
    cudaStreamCreate(&first), cudaStreamCreate(&second), cudaEventCreate(&done);
    add_one<<<1, 32, 0, first>>>(out);
    add_one<<<1, 32, 0, second>>>(out + 32);
    cudaEventRecord(done, first);
    cudaStreamWaitEvent(second, done);
    add_one<<<1, 32, 0, second>>>(out);
    cudaMemsetAsync(out, 0, 4, first);  //~ missing wait: two streams use the 256-byte device buffer `out`
    cudaStreamSynchronize(second);
    add_one<<<1, 32, 0, first>>>(out);
    add_one<<<1, 32>>>(out);
    cudaDeviceSynchronize();

    int *pinned;
    cudaMallocHost(&pinned, 128);
    cudaMemcpyAsync(pinned, out, 128, cudaMemcpyDeviceToHost, first);
    cudaStreamSynchronize(second);
    volatile int early = pinned[3];  //~ missing wait: host code uses the 128-byte pinned buffer `pinned`
    cudaStreamSynchronize(first);
    cudaMemcpyAsync(out, pinned, 128, cudaMemcpyHostToDevice, first);
    early = pinned[3];
    pinned[4] = early + 1;  //~ missing wait: host code uses the 128-byte pinned buffer `pinned`

    cudaGraph_t graph;
    cudaGraphExec_t branches;
    cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
    cudaEventRecord(done, first), cudaStreamWaitEvent(second, done);
    add_one<<<1, 32, 0, first>>>(out);
    add_one<<<1, 32, 0, second>>>(out);
    cudaEventRecord(done, second), cudaStreamWaitEvent(first, done);
    cudaStreamEndCapture(first, &graph), cudaGraphInstantiate(&branches, graph, 0);
    cudaGraphLaunch(branches, first);  //~ missing wait: two streams use the 256-byte device buffer `out`
    puts("done");
}
