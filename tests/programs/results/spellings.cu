// Macros that print their arguments, which the port has to edit.
#include <cstdio>
#include <cuda_bf16.h>

#define SHOW(x) printf("%s = %d\n", #x, int(x))
#define SIZE(T) printf(#T ": %d\n", int(sizeof(T)));
#define BOTH(T) SIZE(T) SIZE(T *) SIZE(cudaStream_t)
#define ALL(...) printf("[" #__VA_ARGS__ "] %d\n", (__VA_ARGS__))
#define PLAIN 3
#define VERDICT(holds) printf("%s: %s\n", (holds) ? "yes" : "no", #holds)
#define TRACE(x) do { if (PLAIN) printf("%s is %d\n", #x, int(x)); } while (0)
#define TYPES X(nv_bfloat16, 1) X(short, cudaSuccess)
#define CODES(F) F(cudaErrorInvalidValue) F(cudaErrorNotReady)
#define NAMED(code) printf(#code " is %d\n", code);
#define COUNTED(code) +1
#define ROW(T, number) printf(#T " %d\n", number + PLAIN);
#define STRING(x) #x
#define EXPANDED(x) STRING(x)
#define LANES warpSize
#define TARGET sm __CUDA_ARCH__
#define HALF(n) (n / 2 + LANES)
#ifndef NARROW
#define NARROW nv_bfloat16
#endif

__global__ void show(int n) {
    SHOW(warpSize);
    SHOW(1u  <<  /* too far */ n);
    SHOW(n + PLAIN);
    VERDICT(warpSize == 32);
    TRACE(warpSize);
    printf("%s %s %d\n", EXPANDED(__CUDA_ARCH__), EXPANDED(TARGET), int(sizeof(threadIdx) + sizeof(gridDim)));
    SHOW(min(n, '"'));
    ALL(n++, __shfl_sync(1, n, 0));
}

int main() {
    show<<<1, 1>>>(40);
    SHOW(cudaDeviceSynchronize());
    BOTH(nv_bfloat16)
    BOTH(short)
#define X(T, number) SIZE(T)
    TYPES
#undef X
#define X(T, number) printf("%d is " #number "\n", number);
    TYPES
    X(int, cudaErrorNotReady)
#undef X
#define X(T, number) +sizeof(T)
    printf("%d %d\n", int(0 TYPES), 0 CODES(COUNTED));
    CODES(NAMED)
#undef SIZE
    ROW(cudaEvent_t, PLAIN)
    puts(EXPANDED(NARROW) ", " EXPANDED(HALF(PLAIN)) ", " EXPANDED(cudaStream_t) ", " STRING(LANES));
}
