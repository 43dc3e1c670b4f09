// CUB's block reduction: the order of a sum, short blocks, a count of valid threads, and last threads that have left.
#include <cstdio>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

struct Larger {
    __device__ float operator()(float a, float b) const { return a > b ? a : b; }
};

template <int Threads>
__global__ void reduce(const float *in, float *out, int valid) {
    using Reduction = cub::BlockReduce<float, Threads>;
    __shared__ typename Reduction::TempStorage storage[3];
    float pair[2] = {in[threadIdx.x], in[threadIdx.x + 1]};
    const float all = Reduction(storage[0]).Sum(pair[0]), some = Reduction(storage[1]).Sum(pair[0], valid);
    const float pairs = Reduction(storage[2]).Sum(pair);
    if (threadIdx.x == 0) out[0] = all, out[1] = some, out[2] = pairs;
}

__global__ void largest_of_the_rest(const float *in, float *out, int count) {
    if (threadIdx.x >= count) return;
    const float largest = cub::BlockReduce<float, 64>().Reduce(in[threadIdx.x], Larger());
    if (threadIdx.x == 0) out[0] = out[1] = out[2] = largest;
}

// It runs first, while the shared memory of the warps that leave still holds zeros on NVIDIA's GPUs.
template <int Threads>
__global__ void without_the_last_warps(const float *in, float *out, int count) {
    if (threadIdx.x >= count) return;
    const float sum = cub::BlockReduce<float, Threads>().Sum(in[threadIdx.x]);
    int before;
    cub::BlockScan<int, Threads>().ExclusiveSum(threadIdx.x, before);
    if (threadIdx.x == 0) out[0] = sum;
    if (threadIdx.x + 2 >= count) out[count - threadIdx.x] = before;
}

int main() {
    float *in, *out;
    cudaMallocManaged(&in, 257 * sizeof *in);
    cudaMallocManaged(&out, 3 * sizeof *out);
    for (int i = 0; i < 257; i++) in[i] = (i * 37 % 101 + 1) / 7.0f;
    const auto show = [&](const char *name) {
        cudaDeviceSynchronize();
        printf("%s: %a %a %a\n", name, out[0], out[1], out[2]);
    };
    without_the_last_warps<256><<<1, 256>>>(in, out, 100), show("100 of 256 threads");
    reduce<256><<<1, 256>>>(in, out, 70), show("256 threads");
    reduce<80><<<1, 80>>>(in, out, 33), show("80 threads");
    reduce<20><<<1, 20>>>(in, out, 7), show("20 threads");
    largest_of_the_rest<<<1, 64>>>(in, out, 40), show("40 of 64 threads");
}
