// Macros that print their arguments, which the port has to edit.
#include <cstdio>
#include <cuda_bf16.h>

#define SHOW(x) printf("%s = %d\n", #x, int(x))
#define SIZE(T) printf(#T ": %d\n", int(sizeof(T)));
#define BOTH(T) SIZE(T) SIZE(T *) SIZE(cudaStream_t)
#define ALL(...) printf("[" #__VA_ARGS__ "] %d\n", (__VA_ARGS__))
#define PLAIN 3

__global__ void show(int n) {
    SHOW(warpSize);
    SHOW(1u  <<  /* too far */ n);
    SHOW(n + PLAIN);
    SHOW(min(n, '"'));
    ALL(n++, __shfl_sync(1, n, 0));
}

int main() {
    show<<<1, 1>>>(40);
    SHOW(cudaDeviceSynchronize());
    BOTH(nv_bfloat16)
    BOTH(short)
}
