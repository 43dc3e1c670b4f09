// --use_fast_math flushes subnormals and makes functions approximate, yet keeps infinities and tests for NaN.
#include <cmath>
#include <cstdio>

__global__ void probe(const float *in, int *out) {
    const float tiny = in[0], negative = in[1], zero = in[2], two = in[3], subnormal = in[4];
    const int results[] = {tiny * tiny > 0, subnormal > 0, double(subnormal) > 0, __float_as_int(fminf(subnormal, two)) != 0,
                           isnan(powf(negative, two)), isnan(std::pow(negative, two)), isnan(pow(double(negative), 2.0)),
                           isinf(two / zero), isnan(zero / zero), expf(negative * 30) > 0, exp(negative * 30) > 0};
    for (int i = 0; i < 11; ++i) out[i] = results[i];
}

int main() {
    float *in;
    int *out;
    cudaMallocManaged(&in, 5 * sizeof *in);
    cudaMallocManaged(&out, 11 * sizeof *out);
    in[0] = 1e-20f, in[1] = -3, in[2] = 0, in[3] = 2, in[4] = 1e-40f;
    probe<<<1, 1>>>(in, out);
    cudaDeviceSynchronize();
    for (int i = 0; i < 11; ++i) printf("%d", out[i]);
    printf(", host %d\n", in[0] * in[0] > 0);
}
