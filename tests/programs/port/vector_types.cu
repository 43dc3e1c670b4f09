// Relies on vector types being plain structs: no operators but the program's own, CUDA's layouts, and
// aggregate initialisation.
#include "vector_operators.h"
#include <cstddef>
#include <cstdio>
#include <cuComplex.h>
#include <cuda_fp16.h>

__host__ __device__ cuComplex operator*(cuComplex a, cuComplex b) { return cuCmulf(a, b); }

// A dot product, which HIP's element-wise operator would silently beat.
template <typename V>
__host__ __device__ auto operator%(V a, V b) -> decltype(a.x * b.y) { return a.x * b.x + a.y * b.y; }

// Scales only the first element, by a scalar whose type is not a built-in name.
typedef float Real;
template <typename V>
__host__ __device__ auto operator-(V a, Real s) -> decltype(a.x, V()) { return {a.x * s, a.y}; }

struct Body {
    char tag;
    double4 state;
    short2 cell;
};

template <typename T>
__device__ T first_only() { return T{7}; }

__global__ void compute(float *out, float4 *in, Body body) {
    const uint3 thread = threadIdx;
    const dim3 again = thread;
    __shared__ volatile float4 staged[2];
    staged[thread.x].y = in[thread.x].y;
    float4 sum{1};
    sum += __ldg(in + again.x) + 2;
    const int3 cell = (make_int3(10, 20, 30) + int3{2, 4}) / make_int3(3, 4, 5);
    const float2 product = cuConjf(make_cuComplex(1, 2)) * __half22float2(__floats2half2_rn(3, 4));
    const auto [u, v] = first_only<uchar2>();
    const __half2 packed = __float22half2_rn(product);
    const float results[] = {sum.x, sum.y, sum.z, sum.w, float(cell.x + 10 * cell.y + 100 * cell.z), product.x,
                             __high2float(packed), float(10 * u + v), float(int2{2, 3} % int2{4, 5}),
                             staged[thread.x].y, float(body.state.w + body.cell.y)};
    for (int i = 0; i < 11; ++i) out[11 * thread.x + i] = results[i];
    __syncthreads();
    atomicAdd(in, sum);
}

int main() {
    const float4 flat[] = {1, 2, 3, 4, 5, 6};
    const Body body = {'b', 1, 2, 3, 4, 5, 6};
    constexpr uint2 shape = {.x = 2, .y = 11};
    float host[shape.x * shape.y], *out;
    float4 *in;
    cudaMalloc(&in, sizeof(flat));
    cudaMalloc(&out, sizeof(host));
    cudaMemcpy(in, flat, sizeof(flat), cudaMemcpyHostToDevice);
    compute<<<1, shape.x>>>(out, in, body);
    cudaMemcpy(host, out, sizeof(host), cudaMemcpyDeviceToHost);
    for (float value : host) printf("%g ", value);
    float4 total;
    cudaMemcpy(&total, in, sizeof(total), cudaMemcpyDeviceToHost);
    const double2 scaled = double2{total.x, total.w} - 3;
    printf("\nscaled %g %g", scaled.x, scaled.y);
    printf("\nbody %zu, state at %zu\n", sizeof(Body), offsetof(Body, state));
#define LAYOUTS(A, B, C, D) \
    printf("%zu/%zu %zu/%zu %zu/%zu %zu/%zu\n", sizeof(A), alignof(A), sizeof(B), alignof(B), sizeof(C), alignof(C), sizeof(D), alignof(D))
    LAYOUTS(char1, char2, char3, char4);
    LAYOUTS(ushort1, ushort2, ushort3, ushort4);
    LAYOUTS(float1, float2, float3, float4);
    LAYOUTS(long1, long2, long3, long4);
    LAYOUTS(double3, ulonglong4, double4_16a, double4_32a);
    return cudaGetLastError() != cudaSuccess;
}
