// What C++ and HIP allow in a kernel beyond straight arithmetic.
#include "expect.h"
#include <hip/hip_bf16.h>
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

__managed__ int out[512];
__managed__ int initial = 41;

template <class Expected> bool allAre(int count, Expected expected) {
    hipDeviceSynchronize();
    for (int i = 0; i < count; i++)
        if (out[i] != expected(i)) return printf("out[%d] is %d\n", i, out[i]), false;
    return true;
}

struct Big {
    int values[20];
};

__host__ __device__ __attribute__((noinline)) int descend(Big big, int depth) {
    if (depth < 2) return big.values[depth];
    big.values[depth % 20] += depth;
    return descend(big, depth - 1) + descend(big, depth - 2) + big.values[(depth + 1) % 20];
}

__global__ void recurse(Big big) { out[threadIdx.x] = descend(big, threadIdx.x % 12); }

struct Shape {
    __device__ virtual int area() const = 0;
    __device__ virtual ~Shape() {}
};
struct Square : Shape {
    int side;
    __device__ Square(int side) : side(side) {}
    __device__ int area() const override { return side * side; }
};
struct Line : Shape {
    __device__ int area() const override { return -1; }
};

__global__ void build(Shape **shapes) { shapes[threadIdx.x] = threadIdx.x % 3 ? (Shape *)new Square(threadIdx.x) : new Line; }
__global__ void measure(Shape **shapes) {
    out[threadIdx.x] = shapes[threadIdx.x]->area();
    delete shapes[threadIdx.x];
}

__device__ __attribute__((noinline)) int mirrored(int value) {
    __shared__ int tile[128];
    tile[threadIdx.x] = value;
    __syncthreads();
    return tile[127 - threadIdx.x];
}
__device__ int negated(int value) { return -value; }
__device__ int (*table[])(int) = {negated, mirrored};
__global__ void throughTable(int which) { out[threadIdx.x] = table[which](threadIdx.x); }

__device__ __attribute__((noinline)) int bump(int *anywhere) { return ++*anywhere; }
__global__ void flatPointers() {
    __shared__ int shared[64];
    int local = 200;
    shared[threadIdx.x] = 100, out[threadIdx.x] = 0;
    int *places[] = {out + threadIdx.x, shared + threadIdx.x, &local};
    out[threadIdx.x] = bump(places[threadIdx.x % 3]);
}

__global__ void irreducible() {
    int n = threadIdx.x, steps = 0;
    if (n % 2) goto odd;
even:
    steps += 100;
    if (--n <= 0) goto done;
odd:
    steps += 1;
    if (--n > 0) goto even;
done:
    out[threadIdx.x] = steps;
}

__global__ void indices() {
    const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    out[block * 42 + thread] = 1000 * __syncthreads_count(thread % 2) + block * 42 + thread + initial;
}

__global__ void smallFloats() {
    const __half2 pair = __hfma2(__floats2half2_rn(threadIdx.x, 2048), __float2half2_rn(1), __float2half2_rn(1));
    const __hip_bfloat16 coarse = __float2bfloat16(256) + __float2bfloat16(threadIdx.x);
    out[threadIdx.x] = __low2float(pair) + __high2float(pair) + __bfloat162float(coarse);
}

__global__ void rotateBlocks() {
    const auto grid = cooperative_groups::this_grid();
    const int i = grid.thread_rank();
    out[i] = i;
    for (int step = 0; step < 3; step++) {
        grid.sync();
        const int next = out[(i + 32) % grid.size()];
        grid.sync();
        out[i] = next;
    }
}

int main() {
    Big big;
    for (int i = 0; i < 20; i++) big.values[i] = 3 * i + 1;
    recurse<<<1, 100>>>(big);
    EXPECT(allAre(100, [&](int i) { return descend(big, i % 12); }));

    Shape **shapes;
    hipMalloc(&shapes, 100 * sizeof *shapes);
    build<<<1, 100>>>(shapes);
    measure<<<1, 100>>>(shapes);
    EXPECT(allAre(100, [](int i) { return i % 3 ? i * i : -1; }));

    throughTable<<<1, 128>>>(1);
    EXPECT(allAre(128, [](int i) { return 127 - i; }));
    flatPointers<<<1, 64>>>();
    EXPECT(allAre(64, [](int i) { return i % 3 * 100 + 1; }));
    irreducible<<<1, 64>>>();
    EXPECT(allAre(64, [](int i) { return i ? i / 2 * 101 + i % 2 : 100; }));
    initial++;
    indices<<<dim3(2, 3, 2), dim3(7, 3, 2)>>>();
    EXPECT(allAre(504, [](int i) { return 21000 + i + 42; }));
    smallFloats<<<1, 4>>>();
    const int roundedToEven[] = {256, 256, 258, 260};
    EXPECT(allAre(4, [&](int i) { return i + 1 + 2048 + roundedToEven[i]; }));
    EXPECT(hipLaunchCooperativeKernel((void *)rotateBlocks, 16, 32, nullptr, 0, 0) == hipSuccess);
    EXPECT(allAre(512, [](int i) { return (i + 96) % 512; }));
    return finish();
}
