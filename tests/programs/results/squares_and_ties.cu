// Squares that overflow before they are widened, the host's choice between two zeros, and the names of errors.
#include <cmath>
#include <cstdio>

__global__ void squares(const int *numbers, const unsigned short *pixels, long long *out) {
    const int near = numbers[0] % 1000 + 60000, any = numbers[1];
    out[0] = near * near, out[1] = (near * near) % 1009;
    out[2] = any * any, out[3] = (any * any) % 1009;
    out[4] = pixels[0] * pixels[1];
}

int main() {
    int *numbers;
    unsigned short *pixels;
    long long *out;
    cudaMallocManaged(&numbers, 2 * sizeof(int));
    cudaMallocManaged(&pixels, 2 * sizeof(short));
    cudaMallocManaged(&out, 5 * sizeof(long long));
    numbers[0] = 40, numbers[1] = pixels[0] = pixels[1] = 60040;
    squares<<<1, 1>>>(numbers, pixels, out);
    cudaDeviceSynchronize();
    printf("%lld %lld %lld %lld %lld\n", out[0], out[1], out[2], out[3], out[4]);

    volatile float plus = 0.0f, minus = -0.0f;
    printf("%g %g %g %g\n", min(plus, minus), min(minus, plus), max(plus, minus), max(minus, plus));
    printf("%g %g\n", min(double(plus), double(minus)), max(double(minus), double(plus)));

    for (int error : {0, 1, 2, 9, 100, 600, 700, 12345}) puts(cudaGetErrorName(cudaError_t(error)));
}
