// The device-wide algorithms of CUB and Thrust whose namesakes in ROCm bin, accumulate, convert or sort in other ways.
// nvcc: device_algorithms_block.cu
#include <cfloat>
#include <cstdio>
#include <cub/cub.cuh>
#include <cuda_bf16.h>
#include <thrust/copy.h>
#include <thrust/device_ptr.h>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/scatter.h>
#include <thrust/transform.h>
#include <thrust/transform_reduce.h>

// rocPRIM sorts up to 1,024 keys in one block, and merges beyond that.
const int COUNT = 600, MANY = 1500;

template <class T, class Make>
T *filled(Make make) {
    T *items;
    cudaMallocManaged(&items, MANY * sizeof(T));
    for (int i = 0; i < MANY; ++i) items[i] = make(i);
    return items;
}

template <class T>
void show(const char *name, T *items, int count) {
    cudaDeviceSynchronize();
    printf("%s:", name);
    for (int i = 0; i < count; ++i) printf(" %g", double(items[i]));
    printf("\n");
}

#define RUN(algorithm, ...) (algorithm(nullptr, bytes, __VA_ARGS__), algorithm(scratch, bytes, __VA_ARGS__))

struct Tone {
    __host__ __device__ float operator()(float x) const { return x * 40; }
};

size_t bytes;
void *scratch;

template <class T>
void show_order(const char *name, T *items, int count) {
    cudaDeviceSynchronize();
    unsigned long long digest = 0;
    for (int i = 0; i < count; ++i) digest = digest * 31 + (unsigned long long)items[i];
    printf("%s: %llx\n", name, digest);
}

void sort_and_scan_in_a_block(int *keys, int *scanned);

void sorts() {
    int *keys = filled<int>([](int i) { return i * 2654435761u; }), *sorted = filled<int>([](int) { return 0; });
    RUN(cub::DeviceRadixSort::SortKeysDescending, keys, sorted, MANY, 24, 32);
    show_order("by the top bits", sorted, MANY);
    sort_and_scan_in_a_block(keys, sorted);
    show_order("by the top bits in a block", keys, 192);
    show_order("scanned from no value", sorted + 1, 191);
}

struct SameTen {
    __host__ __device__ bool operator()(int a, int b) const { return a / 10 == b / 10; }
};

void runs() {
    int *keys = filled<int>([](int i) { return i * 3; }), *unique = filled<int>([](int) { return 0; }), *sums = unique + 100;
    const auto ends = thrust::reduce_by_key(thrust::device, keys, keys + 12, keys, unique, sums, SameTen());
    show("keys of runs", unique, ends.first - unique), show("their sums", sums, ends.second - sums);
    float *zeros = filled<float>([](int i) { return i == 1 ? -0.f : i / 2; });
    RUN(cub::DeviceRunLengthEncode::Encode, zeros, zeros + 100, sums, unique, 5);
    show("encoded", zeros + 100, 3), show("lengths", sums, 3), show("runs", unique, 1);
}

void searches() {
    const float low = -INFINITY, lowest = -FLT_MAX, items[] = {1, 7, 7, low, low, low, low, low, lowest, lowest, low, -low};
    const int offsets[] = {0, 3, 6, 9, 11, 11, 12};
    float *real = filled<float>([&](int i) { return items[i % 12]; });
    int *begins = filled<int>([&](int i) { return offsets[i % 7]; });
    auto *found = filled<cub::KeyValuePair<int, float>>([](int) { return cub::KeyValuePair<int, float>(); });
    RUN(cub::DeviceSegmentedReduce::ArgMax, real, found, 6, begins, begins + 1);
    RUN(cub::DeviceSegmentedReduce::ArgMin, real, found + 6, 6, begins, begins + 1);
    cudaDeviceSynchronize();
    for (int i = 0; i < 12; ++i) printf("%g at %d%s", found[i].value, found[i].key, i % 6 == 5 ? "\n" : ", ");
}

int main() {
    int *whole = filled<int>([](int i) { return i * 37 % 300 - 20; }), *counts = filled<int>([](int) { return -1; });
    float *real = filled<float>([](int i) { return (i * 7 % 45 - 6) * 0.25f; }), *sums = filled<float>([](int) { return 0; });
    auto *pixels = filled<unsigned char>([](int i) { return i * 29; });
    cudaMalloc(&scratch, 1 << 20);

    RUN(cub::DeviceHistogram::HistogramEven, whole, counts, 11, 0, 256, COUNT);
    show("uneven bins", counts, 10);
    RUN(cub::DeviceHistogram::HistogramEven, real, counts, 7, 0, 3, 50, 4, 100 * sizeof(float));
    show("floats in rows, whole levels", counts, 6);
    int *channels[] = {counts, counts + 3}, levels[] = {4, 8}, lows[] = {0, 10}, highs[] = {256, 200};
    RUN((cub::DeviceHistogram::MultiHistogramEven<3, 2>), pixels, channels, levels, lows, highs, COUNT / 3);
    show("channels", counts, 10);
    int *edges = filled<int>([](int i) { return i * i * 9 - 40; });
    RUN(cub::DeviceHistogram::HistogramRange, (signed char *)pixels, counts, 5, edges, COUNT);
    show("signed bytes", counts, 4);

    RUN(cub::DeviceScan::ExclusiveScan, real, sums, thrust::plus<>(), 1, COUNT);
    show("scan from an int", sums, 6);
    int *offsets = filled<int>([](int i) { return i == 3 ? 40 : i * 20; });
    RUN(cub::DeviceSegmentedReduce::Sum, real, counts, 3, offsets, offsets + 1);
    show("floats summed to ints", counts, 3);
    auto *brains = filled<__nv_bfloat16>([](int i) { return -3.0f - i; });
    RUN(cub::DeviceSegmentedReduce::Max, brains, brains + 100, 3, offsets, offsets + 1);
    show("largest bfloat16", brains + 100, 3);

    const thrust::device_ptr<float> in(real);
    const thrust::device_ptr<unsigned char> out(pixels);
    thrust::transform(in, in + 8, out, Tone());
    thrust::copy(in, in + 4, out + 8);
    show("floats to bytes", pixels, 12);
    for (int i = 0; i < 8; ++i) whole[i] = i / 5;
    thrust::reduce_by_key(thrust::device, whole, whole + 8, pixels, edges, counts);
    show("bytes reduced by key", counts, 2);
    const thrust::device_ptr<int> map(filled<int>([](int i) { return i / 4; })), numbers(filled<int>([](int i) { return i; }));
    thrust::scatter(numbers, numbers + 48, map, out);
    show("scattered to the same places", pixels, 12);
    thrust::scatter_if(numbers, numbers + 48, map, numbers, out);
    show("scattered if not zero", pixels, 12);
    thrust::copy(numbers + 1, numbers + 49, thrust::make_permutation_iterator(out, map));
    show("copied through a map", pixels, 12);
    const thrust::device_ptr<int> large(filled<int>([](int i) { return 2000000000 - i; }));
    printf("wide sum: %lld\n", thrust::reduce(large, large + COUNT, 0LL, thrust::plus<>()));
    printf("sum from an int: %d\n", thrust::transform_reduce(in, in + COUNT, thrust::negate<float>(), 0, thrust::plus<float>()));
    sorts(), runs(), searches();
    return cudaGetLastError() != cudaSuccess;
}
