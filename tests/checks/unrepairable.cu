// What a fix cannot rewrite is an error, and no check stops short in a long kernel.
#include <utility>

#define APPLY(array, op, value) array[0] op value
__global__ void contested(int *out) {
    APPLY(out, =, threadIdx.x);  //~ error hidden-by-macro
}

#define UNTIL(test) for (; !(test);)
__device__ void await(volatile int *flag) {
    UNTIL(*flag) {}  //~ error hidden-by-macro
}

#define SPIN(test) while (test)
__device__ void spin(volatile int *flag) { SPIN(!*flag); }

__global__ void narrowed(float x, int *out) {
    const std::pair<float, int> wide(x, 1);
    const std::pair<unsigned char, int> narrow(wide);  //~ error undefined-value
    *out = narrow.first;
}

#define TIMES_4(code) code code code code
__global__ void long_kernel(int *data, int rounds) {
    int x = data[threadIdx.x];
    TIMES_4(TIMES_4(TIMES_4(TIMES_4(if (--rounds > 0) x = __shfl_xor_sync(~0u, x, 1);))))
    if (threadIdx.x % 2)
        x += __shfl_sync(~0u, x, 0);  //~ error divergent-sync
    else
        x -= __shfl_sync(~0u, x, 1);  //~ error divergent-sync
    data[threadIdx.x] = x;
}
