// Kernels that NVIDIA's GPUs run to their end, and at which the port has to stop. The argument picks one.
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cstdio>
#include <cuda.h>
#include <cuda/atomic>
#include <nvrtc.h>
#include <string>

const char *source = R"(
namespace space {
__global__ void hand_on(int *values) {
    const int warp = threadIdx.z * 2 + threadIdx.x / 32;
    if (warp < 3) while (*(volatile int *)&values[warp + 1] == 0) {}
    atomicExch(&values[warp], __ballot_sync(~0u, true));
}
__device__ void (*address)(int *) = hand_on;
})";

CUfunction compiled() {
    nvrtcProgram program;
    size_t bytes;
    CUmodule module;
    CUfunction function;
    nvrtcCreateProgram(&program, source, "hand_on.cu", 0, nullptr, nullptr);
    nvrtcCompileProgram(program, 0, nullptr);
    nvrtcGetPTXSize(program, &bytes);
    std::string text(bytes, 0);
    nvrtcGetPTX(program, &text[0]);
    cuModuleLoadData(&module, text.c_str());
    cuModuleGetFunction(&function, module, "_ZN5space7hand_onEPi");
    return function;
}

namespace space {
__global__ void hand_on(int *values) {
    const int warp = threadIdx.z * 2 + threadIdx.x / 32;
    int before = 0;
    if (warp < 3) while ((before = *(volatile int *)&values[warp + 1]) == 0) {}
    before += __popc(__ballot_sync(~0u, true));
    if (threadIdx.x % 32 == 0) atomicExch(&values[warp], before);
}
}

__global__ void two_names(volatile int *awaited, int *const *written) {
    if (threadIdx.x == 0) while (!*awaited) {}
    __syncwarp();
    if (threadIdx.x == 32) atomicExch(*written, 1);
}

__global__ void two_atomics(cuda::atomic<int> *awaited, int *const *written) {
    if (threadIdx.x == 0) awaited->wait(0);
    __syncwarp();
    if (threadIdx.x == 32) atomicExch(*written, 1);
}

__global__ void reads_back(int *values) {
    values[0] = threadIdx.x;
    values[1 + threadIdx.x] = values[0];
}

// The first thread of each row takes the lock.
__global__ void in_rows(int *values) {
    if (threadIdx.x == 0) {
        while (atomicCAS(values, 0, 1)) {}
        ++values[1];
        atomicExch(values, 0);
    }
}

__global__ void sorts(int *values, int n) {
    using Sort = cub::BlockRadixSort<int, 64, 1>;
    __shared__ Sort::TempStorage storage;
    if (threadIdx.x >= n) return;
    int keys[] = {values[threadIdx.x]};
    Sort(storage).Sort(keys);
    values[threadIdx.x] = keys[0];
}

template <int Threads>
__device__ int scanned(int value) {
    using Scan = cub::BlockScan<int, Threads>;
    __shared__ typename Scan::TempStorage storage;
    Scan(storage).InclusiveSum(value, value);
    return value;
}

__global__ void scans(int *values, int first) {
    if (threadIdx.x >= first) values[threadIdx.x] = scanned<64>(1);
}

int main(int, char **arguments) {
    const std::string which = arguments[1];
    int *values, **table;
    cudaMallocManaged(&values, 256);
    cudaMallocManaged(&table, sizeof values);
    cudaMemset(values, 0, 256);
    *table = values;
    void *list[] = {&values};
    if (which == "driver") {
        CUfunction function;
        cudaGetFuncBySymbol(&function, (const void *)space::hand_on);
        cuLaunchKernel(function, 1, 1, 1, 64, 1, 2, 0, nullptr, list, nullptr);
    }
    if (which == "module") cuLaunchKernel(compiled(), 1, 1, 1, 64, 1, 2, 0, nullptr, list, nullptr);
    if (which == "alias") two_names<<<1, 64>>>(values, table);
    if (which == "atomic") two_atomics<<<1, 64>>>((cuda::atomic<int> *)values, table);
    if (which == "read-back") reads_back<<<1, 32>>>(values);
    if (which == "rows") cudaLaunchKernel((const void *)in_rows, 1, dim3(16, 16), list);
    if (which == "sort") sorts<<<1, 64>>>(values, 40);
    if (which == "scan") scans<<<1, 64>>>(values, 8);
    cudaDeviceSynchronize();
    printf("went on with %d\n", values[0]);
}
