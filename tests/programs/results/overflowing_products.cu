// Signed products and sums that overflow. nvcc lets them wrap, except where it has simplified what uses them.
#include <cstdio>

// Each case is written out, since the uses of a macro share one edit.
#define CASE(name, ...)                                      \
    __global__ void name(long long *out, const int *in) {    \
        const int t = threadIdx.x, x = in[t], low = x & 0xfffff; \
        out[t] = __VA_ARGS__;                                \
    }
CASE(even_quotient, (t * 1103515246 + 12345) / 65536)
CASE(even_remainder, t * 1103515246 % 1000)
CASE(even_widened, t * 1103515246)
CASE(even_negative, low * 1103515246 < 0)
CASE(even_positive, x * 1103515246 > 0)
CASE(even_undone, x * 1103515246 / 1103515246)
CASE(even_low_remainder, (low * 1103515246 + 7) % 1000)
CASE(even_low_shifted, low * 1103515246 >> 20)
CASE(even_low_widened, low * 1103515246)
CASE(even_low_float, (float)(low * 1103515246))
CASE(odd_quotient, (t * 1103515245 + 12345) / 65536)
CASE(odd_remainder, t * 1103515245 % 1000)
CASE(odd_widened, t * 1103515245)
CASE(odd_negative, low * 1103515245 < 0)
CASE(odd_positive, x * 1103515245 > 0)
CASE(odd_undone, x * 1103515245 / 1103515245)
CASE(odd_low_remainder, (low * 1103515245 + 7) % 1000)
CASE(odd_low_shifted, low * 1103515245 >> 20)
CASE(odd_low_widened, low * 1103515245)
CASE(odd_low_float, (float)(low * 1103515245))
CASE(power_quotient, (t * 0x40000000 + 12345) / 65536)
CASE(power_remainder, t * 0x40000000 % 1000)
CASE(power_widened, t * 0x40000000)
CASE(by_range_negative, (t + 70000) * low < 0)
CASE(by_range_quotient, (t + 70000) * low / 1024)
CASE(by_test_remainder, (x > 0 && low > 0 ? x * low : 1) % 1009)
CASE(narrow_float, (float)((unsigned short)(x + 60000) * (unsigned short)(low + 50000)))
CASE(least_sum, min(x + 2147000000, in[5 - t] + 2147000000))
CASE(greatest_difference, max(-x - 2147000000, -in[5 - t] - 2147000000))
CASE(widened_sum, (int)((unsigned)-x >> 1) + (int)((unsigned)-low >> 1))

__global__ void cell(long long *out, const int *in) {
    const int x = (unsigned)-in[threadIdx.x] >> 20, y = (unsigned)in[threadIdx.x] * 4099 >> 20;
    out[threadIdx.x] = ((x * 73856093) ^ (y * 19349663)) % 1021;
}
__global__ void chosen_sum(long long *out, const int *in) {
    const int step = in[0] + 2147000000, one = in[threadIdx.x] + step, other = in[5 - threadIdx.x] + step;
    out[threadIdx.x] = one < other ? one : other;
}
__global__ void by_run_time_factor(long long *out, const int *in) {
    const unsigned char *bytes = (const unsigned char *)in;
    int hash = 5381;
    for (int k = 0; k < 9; k++) hash = hash * (in[1] & 255) + bytes[threadIdx.x + k];
    out[threadIdx.x] = hash % 1009;
}
__global__ void product_of_bytes(long long *out, const int *in) {
    const unsigned char *bytes = (const unsigned char *)in;
    int product = 5381;
    for (int k = 0; k < 5 * in[0]; k++) product *= bytes[threadIdx.x + k] | 1;
    out[threadIdx.x] = product;
}
__global__ void packed_bytes(long long *out, const int *in) {
    const unsigned char *bytes = (const unsigned char *)in;
    int word = 5381;
    for (int k = 0; k < 9; k++) word = word * 256 + bytes[threadIdx.x + k];
    out[threadIdx.x] = word >> 20;
}

int main() {
    long long *out;
    int *in;
    const int inputs[] = {3, 2500, 200001, 700002, 123457, 999999};
    cudaMallocManaged(&out, 6 * sizeof *out);
    cudaMalloc(&in, sizeof inputs);
    cudaMemcpy(in, inputs, sizeof inputs, cudaMemcpyHostToDevice);
    void (*const kernels[])(long long *, const int *) = {
        even_quotient, even_remainder, even_widened, even_negative, even_positive,
        even_undone, even_low_remainder, even_low_shifted, even_low_widened, even_low_float,
        odd_quotient, odd_remainder, odd_widened, odd_negative, odd_positive,
        odd_undone, odd_low_remainder, odd_low_shifted, odd_low_widened, odd_low_float,
        power_quotient, power_remainder, power_widened,
        by_range_negative, by_range_quotient, by_test_remainder, narrow_float, least_sum,
        greatest_difference, widened_sum, cell, chosen_sum, by_run_time_factor,
        product_of_bytes, packed_bytes,
    };
    for (auto kernel : kernels) {
        kernel<<<1, 6>>>(out, in);
        cudaDeviceSynchronize();
        for (int i = 0; i < 6; i++) printf("%lld%c", out[i], i < 5 ? ' ' : '\n');
    }
}
