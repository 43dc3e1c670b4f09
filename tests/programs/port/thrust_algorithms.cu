// Relies on Thrust's CUDA back end, and on one of CUB's device-wide algorithms.
#include <cstdio>
#include <cub/device/device_reduce.cuh>
#include <thrust/device_vector.h>
#include <thrust/sequence.h>
#include <thrust/system/cuda/error.h>
#include <thrust/system/cuda/execution_policy.h>
#include <thrust/system_error.h>
#include <thrust/transform.h>

int main() {
    thrust::device_vector<int> values(1000), total(1);
    thrust::sequence(thrust::cuda::par.on(0), values.begin(), values.end());
    thrust::transform(values.begin(), values.end(), values.begin(), thrust::negate<int>());
    size_t bytes = 0;
    int *in = thrust::raw_pointer_cast(values.data()), *out = thrust::raw_pointer_cast(total.data());
    cub::DeviceReduce::Sum(nullptr, bytes, in, out, 1000);
    thrust::device_vector<char> scratch(bytes);
    cub::DeviceReduce::Sum(thrust::raw_pointer_cast(scratch.data()), bytes, in, out, 1000);
    printf("%d\n", int(total[0]));
    try {
        scratch.resize(size_t(1) << 50);
    } catch (const std::exception &error) {
        puts(error.what());
    }
    puts(thrust::system_error(cudaErrorInvalidDevice, thrust::cuda_category(), "choosing").what());
    return cudaGetLastError() != cudaSuccess;
}
