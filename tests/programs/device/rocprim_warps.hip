// AMD's own DPP code: prints, for each width, every warp's sum and then every lane's running sum.
#include <cstdio>
#include <hip/hip_runtime.h>
#include <rocprim/warp/warp_reduce.hpp>
#include <rocprim/warp/warp_scan.hpp>

constexpr int kThreads = 128;

template <class T, unsigned kWidth> __global__ void reduceAndScan(T *sums, T *running) {
    using Reduce = rocprim::warp_reduce<T, kWidth>;
    using Scan = rocprim::warp_scan<T, kWidth>;
    __shared__ typename Reduce::storage_type forReduce[kThreads / kWidth];
    __shared__ typename Scan::storage_type forScan[kThreads / kWidth];
    const int warp = threadIdx.x / kWidth;
    T value = threadIdx.x * threadIdx.x % 251, sum;
    Reduce().reduce(value, sum, forReduce[warp]);
    if (threadIdx.x % kWidth == 0) sums[warp] = sum;
    Scan().inclusive_scan(value, running[threadIdx.x], forScan[warp]);
}

template <class T, unsigned kWidth> void print() {
    T *results;
    hipMallocManaged(&results, 2 * kThreads * sizeof(T));
    reduceAndScan<T, kWidth><<<1, kThreads>>>(results, results + kThreads / kWidth);
    hipDeviceSynchronize();
    printf("%u", kWidth);
    for (unsigned i = 0; i < kThreads / kWidth + kThreads; i++) printf(" %d", int(results[i]));
    printf("\n");
}

template <class T> void printEachWidth() {
    print<T, 16>();
    print<T, 32>();
#if __AMDGCN_WAVEFRONT_SIZE == 64
    print<T, 64>();
#endif
}

int main() {
    printEachWidth<int>();
    printEachWidth<double>();
}
