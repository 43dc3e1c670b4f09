// Lanes of a warp store different values to one address, and NVIDIA's GPUs always keep the same one.
#include <cstdio>

__device__ int block_sum(int value) {
    __shared__ int sums[4];
    const int warp = threadIdx.x / warpSize;
    for (int step = 16; step; step /= 2) value += __shfl_down_sync(~0u, value, step);
    sums[warp] = value;
    __syncthreads();
    return sums[0] + sums[1] + sums[2] + sums[3];
}

__global__ void without_a_leader(int *out) {
    const int sum = block_sum(threadIdx.x * threadIdx.x);
    if (threadIdx.x == 0) *out = sum;
}

__global__ void first_match(const int *keys, int key, int *place, long long *wide_place) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (keys[i] == key) {
        *place = i;
        *wide_place = i;
    }
}

__global__ void in_rows(int *out) { out[threadIdx.y] = 100 * threadIdx.y + threadIdx.x; }

// The compiler hands each thread its own value.
__global__ void read_back(int *out) {
    __shared__ int scratch;
    scratch = 3 * threadIdx.x;
    out[threadIdx.x] = scratch + 1;
}

int main() {
    int *keys, *out;
    cudaMallocManaged(&keys, 128 * sizeof(int));
    cudaMallocManaged(&out, 32 * sizeof(int));
    for (int i = 0; i < 128; i++) keys[i] = i > 34 && i < 60 && i % 4 == 1;
    const auto show = [&](const char *name) {
        cudaDeviceSynchronize();
        printf("%s: %d %d %d %d\n", name, out[0], out[1], out[2], out[3]);
        cudaMemset(out, 0, 32 * sizeof(int));
    };
    cudaMemset(out, 0, 32 * sizeof(int));
    without_a_leader<<<1, 128>>>(out), show("without a leader");
    first_match<<<1, 128>>>(keys, 1, out, (long long *)out + 1), show("first match");
    in_rows<<<1, dim3(16, 4)>>>(out), show("in rows");
    read_back<<<1, 32>>>(out), show("read back");
}
