// A network in C draws its weights with cuRAND and multiplies with cuBLAS. Its failed calls are asked for here.
// nvcc: network.c -lcurand -lcublas
#include <cstdio>

extern "C" int square_of_noise(float *noise, float *square, int transposes);
extern "C" void fail_and_go_on(void);

int main() {
    float *noise, *square;
    cudaMallocManaged(&noise, 16), cudaMallocManaged(&square, 16);
    for (int transposes = 0; transposes < 2; ++transposes) {
        const int status = square_of_noise(noise, square, transposes);
        cudaDeviceSynchronize();
        printf("%d: %.7f %.7f, %.4f %.4f\n", status, noise[0], noise[3], square[1], square[2]);
    }
    fail_and_go_on();
    printf("%d", cudaGetLastError() == cudaErrorInvalidDevice);
    printf(" %d\n", cudaGetLastError());
}
