// A reset gives the device's variables their initial values again. With no argument, this program does not depend on that.
#include <cstdio>
#include <initializer_list>

__constant__ int scale = 2;
#ifdef COUNTS
__device__ int launches;
#endif

__global__ void show() {
    printf("%d\n", scale);
#ifdef COUNTS
    ++launches;
#endif
}

int main(int count, char **) {
    cudaDeviceReset();
    show<<<1, 1>>>(), cudaDeviceSynchronize();
    for (int value : {3, 4}) {
        cudaDeviceReset();
        if (count == 1 || value == 3) cudaMemcpyToSymbol(scale, &value, sizeof value);
        show<<<1, 1>>>(), cudaDeviceSynchronize();
    }
    cudaDeviceReset();
}
