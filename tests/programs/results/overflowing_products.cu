// Signed products that overflow. nvcc lets them wrap, except where it has simplified what uses them.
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
    };
    for (auto kernel : kernels) {
        kernel<<<1, 6>>>(out, in);
        cudaDeviceSynchronize();
        for (int i = 0; i < 6; i++) printf("%lld%c", out[i], i < 5 ? ' ' : '\n');
    }
}
