// A network in C draws its weights with cuRAND and multiplies with cuBLAS. Its failed calls are asked for here.
// nvcc: network.c layer.c -lcurand -lcublas
#include "layer.h"
#include <cstdio>

extern "C" int square_of_noise(float *noise, float *square, int transposes);
extern "C" size_t describe(Layer *layer);
extern "C" void fail_and_go_on(void);

int main() {
    float *noise, *square;
    cudaMallocManaged(&noise, 16), cudaMallocManaged(&square, 16);
    for (int transposes = 0; transposes < 2; ++transposes) {
        const int status = square_of_noise(noise, square, transposes);
        cudaDeviceSynchronize();
        printf("%d: %.7f %.7f, %.4f %.4f\n", status, noise[0], noise[3], square[1], square[2]);
    }
    Layer layer = {};
    const size_t bytes = describe(&layer);
    printf("%zu bytes: %g %g %u\n", bytes, layer.range.x, layer.bias.w, layer.shape.y);
    fail_and_go_on();
    printf("%d", cudaGetLastError() == cudaErrorInvalidDevice);
    printf(" %d\n", cudaGetLastError());
}
