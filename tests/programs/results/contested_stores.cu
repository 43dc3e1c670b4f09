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

struct Hit {
    int thread;
    float distance;
};

#define PUT(array, index, value) array[index] = value
#define ADD_TO_FIRST(value) do { out[0] += value; } while (0)

__device__ void put(int *place, int value) { *place = value; }
__device__ void put_own(int &place, int value) { place = value; }

__global__ void halved(int *out) { out[threadIdx.x / 8] = threadIdx.x; }
__global__ void wrapped(int *out) { out[threadIdx.x % 4] = 0.5f * threadIdx.x + 1; }
__global__ void by_keys(const int *keys, int *out) { out[keys[32 + threadIdx.x]] = 7 + threadIdx.x; }
__global__ void in_columns(int *out) { out[threadIdx.x] = 10 * threadIdx.y + 1; }
__global__ void structs(Hit *hits, int2 *pairs) {
    hits[0] = Hit{int(threadIdx.x) + 1, 0.0f};
    pairs[1] = make_int2(threadIdx.x, 2 * threadIdx.x);
}
__global__ void in_macros_and_helpers(int *out) {
    int own = 0;
    put_own(own, threadIdx.x + 5);
    ADD_TO_FIRST(own);
    PUT(out, 1, 2 * own);
    put(out + 2, 3 * own);
    if (threadIdx.x == 9) out[3] = own;
}

struct Range {
    int low, high;
    __device__ Range &operator=(const Range &other) {
        low = other.low;
        this->high = other.high;
        return *this;
    }
};

struct Tally {
    int count;
    __device__ void set(int value) { count = value; }
    __device__ void restart(int value) { set(value + 1); }
};

__device__ void operator+=(int2 &sum, int2 more) { sum.x += more.x; }

__global__ void in_methods_and_operators(int *out) {
    const int lane = threadIdx.x;
    Range own;
    own = Range{lane + 2, lane + 40};
    *(Range *)out = own;
    ((Tally *)out)[2].restart(2 * lane + 6);
    int2 pair = make_int2(lane, 0);
    pair += make_int2(9, 0);
    ((int2 *)out)[2] += pair;
    __syncwarp();
    if (lane == 0) out[3] = out[4];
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
    halved<<<1, 32>>>(out), show("halved");
    wrapped<<<1, 32>>>(out), show("wrapped");
    by_keys<<<1, 32>>>(keys, out), show("by keys");
    in_columns<<<1, dim3(4, 8)>>>(out), show("in columns");
    structs<<<1, 32>>>((Hit *)out, (int2 *)out), show("structs");
    in_macros_and_helpers<<<1, 32>>>(out), show("in macros and helpers");
    in_methods_and_operators<<<1, 32>>>(out), show("in methods and operators");
}
