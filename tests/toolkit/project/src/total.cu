#include "field.h"
#ifdef _OPENMP
#include <omp.h>
#endif

extern __constant__ float scale;
extern __device__ float scaled(float value);
static __device__ int compiled_for;

static __global__ void add(const float4 *points, float3 *sum) {
    float x = points[threadIdx.x].x;
    for (int step = warpSize / 2; step > 0; step /= 2) x += __shfl_xor_sync(0xffffffff, x, step);
    if (threadIdx.x % 32 == 0) atomicAdd(&sum->x, scaled(x));
    atomicAdd(&sum->y, points[threadIdx.x].y);
#ifdef __CUDA_ARCH__
    compiled_for = __CUDA_ARCH__;
#endif
}

float3 total(const float4 *points, int count, cudaStream_t stream) {
    float3 *sum;
    cudaMallocManaged(&sum, sizeof *sum);
    *sum = make_float3(0, 0, 7);
    add<<<1, count, 0, stream>>>(points, sum);
    cudaStreamSynchronize(stream);
    return *sum;
}

void set_scale(float value) { cudaMemcpyToSymbol(scale, &value, sizeof value); }

int architecture() {
    int value = 0;
    cudaMemcpyFromSymbol(&value, compiled_for, sizeof value);
    return value;
}

const char *where_total_is(int *line) { return *line = __LINE__, __FILE__; }

int count_in_parallel(int trips) {
    int sum = 0, last = 0, threads = 0;
#pragma omp parallel num_threads(3)
    {
#pragma omp for reduction(+ : sum) lastprivate(last)
        for (int i = 1; i <= trips; ++i) sum += last = i;
#pragma omp for schedule(static, 4) reduction(+ : sum)
        for (int i = 1; i <= trips; ++i) sum += i;
#pragma omp for schedule(dynamic, 3) reduction(+ : sum) lastprivate(last)
        for (long i = 1; i <= trips; ++i) sum += i, last = 2 * i;
#pragma omp critical
        threads += 1;
    }
    return sum + 1000 * last + 1000000 * threads;
}
