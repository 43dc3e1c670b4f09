// nvcc contracts a product and a sum of bfloat16 numbers, and rounds each conversion to that type once.
#include <cstdint>
#include <cstdio>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

typedef __nv_bfloat16 Brain;

// Each case has operands of its own. 17 * 17 is no bfloat16.
__global__ void contract(const Brain *x, const Brain *y, float *out) {
    *out++ = x[0] * x[1] - x[2];
    *out++ = x[5] - x[3] * x[4];
    *out++ = __hadd(__hmul(x[6], x[7]), -x[8]);
    *out++ = __hsub(__hmul_rn(x[9], x[10]), x[11]);
    *out++ = __hsub_rn(__hmul(x[12], x[13]), x[14]);
    *out++ = float(x[15] * x[16]) - float(x[17]);
    const __nv_bfloat162 p(x[18], x[21]), q(x[19], x[22]), r(x[20], x[23]), pair = p * q - r;
    *out++ = pair.x + pair.y;
    Brain sum = 0;
    for (int i = 0; i < int(x[2]); i += 2) sum += y[i] * y[i + 1];
    *out = sum;
}

template <class To, class From>
__host__ __device__ void convert(From x, float *&out) {
    *out++ = static_cast<To>(x);
}

// Each of the last numbers lies just beyond a tie, which a float would round it to.
__host__ __device__ void conversions(int one, float *out) {
    convert<Brain>(__half(1.337f * one), out);
    convert<__half>(Brain(3.14f * one), out);
    convert<__half>(Brain(1e6f * one), out);
    convert<Brain>((int64_t(257) << 52) + one, out);
    convert<Brain>((size_t(257) << 40) + one, out);
    convert<Brain>(-(257LL << 30) - one, out);
    convert<Brain>((257 << 20) + one, out);
    convert<Brain>(257 + 1e-9 * one, out);
    Brain assigned;
    *out++ = assigned = 257 + 1e-9 * one;
    *out++ = assigned = (257u << 23) + one;
}

__global__ void convertAll(int one, float *out) { conversions(one, out); }

void show(const char *name, const float *results, int count) {
    cudaDeviceSynchronize();
    printf("%s:", name);
    for (int i = 0; i < count; ++i) printf(" %.9g", results[i]);
    printf("\n");
}

int main() {
    Brain *x;
    float *out;
    cudaMallocManaged(&x, 400 * sizeof(Brain));
    cudaMallocManaged(&out, 10 * sizeof(float));
    for (int i = 0; i < 400; ++i) x[i] = i >= 24 ? (i % 4 == 0 ? -16 : i % 4 == 1 ? 18 : 17) : i % 3 == 2 ? 288 : 17;
    contract<<<1, 1>>>(x, x + 24, out);
    show("contracted", out, 8);
    convertAll<<<1, 1>>>(1, out);
    show("device", out, 10);
    conversions(1, out);
    show("host", out, 10);
    return cudaGetLastError() != cudaSuccess;
}
