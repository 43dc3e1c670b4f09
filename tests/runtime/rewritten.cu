// Kernels that the passes rewrite for the launches at the end.
#include <algorithm>

// fill-wavefront
static __global__ void spelled(int *values) { values[blockIdx.x * 32 + threadIdx.x] += 1; }

// barriers
static __global__ void mirror(int *values) {
    __shared__ int staged[256];
    staged[threadIdx.x] = values[threadIdx.x];
    __syncthreads();
    values[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

static __device__ int warp_sum(int value) {
    for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffff, value, offset);
    return value;
}

// widen
static __global__ void total(int *values) {
    __shared__ int partial[32];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    int sum = warp_sum(values[threadIdx.x]);
    if (lane == 0) partial[warp] = sum;
    __syncthreads();
    sum = threadIdx.x < blockDim.x / 32 ? partial[lane] : 0;
    if (warp == 0) sum = warp_sum(sum);
    if (threadIdx.x == 0) values[0] = sum;
}

// cross-lane
static __global__ void rows(int *values) {
    const int sum = warp_sum(values[threadIdx.y * 32 + threadIdx.x]);
    if (threadIdx.x == 0) values[threadIdx.y * 32] = sum;
}

// bank-conflicts
static __global__ void columns(int *values) {
    __shared__ int tile[33][32];
    for (int row = 0; row < 32; ++row) tile[row][threadIdx.x] = values[32 * row + threadIdx.x];
    __syncthreads();
    values[threadIdx.x] = tile[threadIdx.x % 32][1];
}

// fuse
static __global__ void twice(int *values) { values[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }
static __global__ void next(int *values) { values[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

void launch_spelled(int *values, int count) { spelled<<<count, 32>>>(values); }
void launch_mirror(int *values, int count) { mirror<<<1, count > 32 ? 64 : 32>>>(values); }
void launch_total(int *values, int count) { total<<<1, count > 128 ? 256 : 128>>>(values); }
void launch_rows(int *values, int count) { rows<<<1, dim3(32, std::min(count, 4))>>>(values); }
void launch_columns(int *values) { columns<<<1, 32>>>(values); }

void launch_chain(int *values) {
    twice<<<1, 128>>>(values);
    next<<<1, 128>>>(values);
}
