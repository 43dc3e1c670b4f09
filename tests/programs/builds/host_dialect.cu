// nvcc: -lcuda
// Host code that nvcc and GCC take, and whose meaning clang and HIP by themselves would not keep.
#include <cstdio>
#include <cuda.h>
#include <nv/target>
#include <type_traits>

__constant__ int base;
__global__ void add_base(int *out) { *out += base; }

// The file's kernels and variables are registered before its globals are initialised.
static int *early = [] {
    int *out, value = 100;
    cudaMallocManaged(&out, sizeof *out);
    *out = 5;
    cudaMemcpyToSymbol(base, &value, sizeof value);
    add_base<<<1, 1>>>(out);
    cudaDeviceSynchronize();
    return out;
}();

static int check(CUresult result) { return result == CUDA_SUCCESS ? 1 : -1; }
static int check(cudaError_t error) { return error == cudaSuccess ? 2 : -2; }
template <class T>
const char *api(T) { return std::is_same<T, CUresult>::value ? "driver" : "runtime"; }

struct Counter {
    int count = 4;
    __device__ Counter() = default;
};

__host__ __device__ int side() {
    NV_IF_TARGET(NV_PROVIDES_SM_80, (int a = 1, b = 80; return a * b;));
    NV_IF_ELSE_TARGET(NV_IS_DEVICE, (return 1;), (return 2;))
}
__global__ void ask_side(int *out) { *out = side(); }

int main(int count, char **) {
    printf("early %d\n", *early);
    printf("statuses %d %d %d %s %s\n", check(cuCtxSynchronize()), check(cudaFree(0)), check(CUDA_ERROR_NOT_FOUND), api(cuInit(0)),
           api(cudaFree(0)));
    const int size = count + 3;
    float some[size] = {1, float(count) + 1}, zeros[size][2] = {{0}};
    printf("arrays %g %g %g %g\n", some[0], some[1], some[3], zeros[3][1]);
    ask_side<<<1, 1>>>(early);
    cudaDeviceSynchronize();
    printf("sides %d %d, defaulted %d\n", *early, side(), Counter().count);
}
