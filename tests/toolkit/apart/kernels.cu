#include "shared.h"

int capability_in_cuda() {
    cudaDeviceProp properties;
    cudaGetDeviceProperties(&properties, 0);
    return properties.major * 10 + properties.minor;
}

float sum(__half a, __half2 b, __nv_bfloat16 c, __nv_bfloat162 d, __nv_fp8_e4m3 e, float3 f) {
    return float(a) + float(b.y) + float(c) + float(d.y) + float(e) + f.z + B;
}

float last_in_cuda(const float4 *vector, const __nv_bfloat16 *factor, const cudaDeviceProp *properties) {
    return vector->w * float(*factor) * properties->warpSize;
}

__global__ void tag_kernel(float *values, int *tags, int *seen) {
    tags[threadIdx.x] = 7;
    values[threadIdx.x] = 1.0f;
    seen[threadIdx.x] = tags[threadIdx.x];
}
void tag(float *values, int *tags, int *seen) { tag_kernel<<<1, 32>>>(values, tags, seen); }
const void *some_kernel() { return (const void *)tag_kernel; }

__device__ int take(const int *__restrict__ from, int *__restrict__ to) {
    const int old = *from;
    *to = old + 10;
    return old;
}
static __global__ void exchange_kernel(const int *__restrict__ in, int *__restrict__ out, int *before) {
    before[threadIdx.x] = take(in + threadIdx.x, out + threadIdx.x);
    out[4 + threadIdx.x] = in[4 + threadIdx.x] * 2;
    if (threadIdx.x == 0) before[4] = take(in + 8, out + 8);
}
void exchange(const int *in, int *out, int *before) { exchange_kernel<<<1, 4>>>(in, out, before); }

static int fibonacci(int n) {
    if (n < 2) return n;
    int a, b;
#pragma omp task shared(a) untied
    a = fibonacci(n - 1);
#pragma omp task shared(b) if (n > 4)
    b = fibonacci(n - 2);
#pragma omp taskwait
    return a + b;
}

int tasks_in_order() {
    int digits = 0, last = 0;
#pragma omp parallel num_threads(3)
    {
#pragma omp for ordered schedule(static, 2)
        for (int i = 1; i < 7; ++i) {
            const int digit = fibonacci(i);
#pragma omp ordered
            digits = 10 * digits + digit;
        }
#pragma omp for schedule(guided) lastprivate(last)
        for (unsigned i = 0; i < 50; ++i) last = i;
#pragma omp single
        {
            // The first task waits for one that is made later.
            int is_ready = 0;
#pragma omp taskgroup
            {
#pragma omp task shared(is_ready) depend(out : last)
                {
                    while (!__atomic_load_n(&is_ready, __ATOMIC_ACQUIRE)) {
                    }
                    last *= 2;
                }
#pragma omp task depend(inout : last)
                last -= 49;
#pragma omp task shared(is_ready)
                __atomic_store_n(&is_ready, 1, __ATOMIC_RELEASE);
            }
        }
    }
    return 100 * digits + last;
}
