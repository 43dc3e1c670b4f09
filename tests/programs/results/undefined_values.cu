// What C++ leaves undefined and nvcc does not, in plain code, macros, templates, lambdas and a header.
#include <cmath>
#include <cstdio>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include "undefined_values.cuh"

struct Input {
    int width, minus_one, zero;
    long long far;
    float negative, large, nan;
    double huge, double_nan;
};
struct Log {
    long long *values;
    __device__ void operator()(long long value) { *values++ = value; }
};
struct Fields {
    unsigned low : 4, high : 20;
};

__global__ void shifts(Input in, Log log) {
    const int width = in.width;
    log(LOW_BITS(width));
    log(SHIFTED(0xf0u, width - 1 + 1) + 1);
    log(SHIFTED(0xf0u, 1 | width) | 2);
    log(TOP(5));
    log(SAME(3u << width));
    unsigned word = 77;
    DROP(word, width);
    log(word);
    log(mask<unsigned>(width));
    log(mask<unsigned long long>(2 * width));
    log(up(9, width + 1));
    log(up(Wide{9}, width + 1).bits);
    log(1u << in.minus_one);
    log(-8 >> in.minus_one);
    log(1u << in.far);
    log(1u << __clz(in.zero));
    log(7u << width >> 1 << 1);
    unsigned char bytes[2] = {200, 200}, *next = bytes;
    *next++ >>= width + 1;
    log(bytes[0] + bytes[1] + (next - bytes));
    Fields fields = {9, 9};
    fields.high <<= width;
    log(fields.high);
    log((fields.low >> width) - 1);
    log([&](auto one) { return one << width; }(1u));
    for (int n = width - 1; n <= width; ++n) log(2u >> (n - 31) | 1u << n);
}

__device__ unsigned char identity(unsigned char byte) { return byte; }
__device__ unsigned short doubled(float x) { return(x * 2); }
enum Level : unsigned char { Low };
struct Cell {
    unsigned char byte;
    __device__ Cell(float x) : byte(x) {}
};

__global__ void conversions(Input in, Log log) {
    const float negative = in.negative, large = in.large;
    log(TO_BYTE(negative) + 1);
    log(TO_BYTE(negative + 0.75f) * 4);
    log(ROUNDED(large));
    log(AS(short, large));
    log(unsigned(negative));
    log((Level)negative);
    log((int)in.nan);
    log((int)in.double_nan);
    log((unsigned)in.double_nan);
    log((long long)in.nan);
    log((unsigned long long)in.nan);
    log((long long)in.huge);
    log((unsigned long long)negative);
    log(narrowed<int>(1e30));
    log(narrowed<unsigned char>(-5.5));
    log(narrowed<float>(-5.5) * 2);
    unsigned char byte = negative, list[2] = {(unsigned char)large, 1};
    log(byte + list[0]);
    STORE(byte, negative);
    log(byte);
    float real;
    BOTH(byte, real, negative);
    log(byte + 2 * real);
    byte = 3;
    byte += negative;
    log(byte);
    byte = 3;
    ADD_TO(byte, negative);
    log(byte);
    log(identity(negative));
    log(doubled(negative));
    log(Cell(negative).byte);
    log(make_uchar2(negative, large).x);
    __half half;
    __nv_bfloat16 brain;
    put(&byte, negative), put(&real, negative), put(&half, negative), put(&brain, negative);
    log(byte + 2 * (real + float(half) + float(brain)));
    log(scaled<unsigned short>(negative) + scaled<float>(negative) + float(scaled<__half>(negative)));
    grow(byte, negative), grow(real, negative);
    log(byte + real);
    Fields fields = {};
    fields.high = negative;
    log(fields.high);
    log([=]() -> unsigned char { return negative; }());
}

__device__ __noinline__ void count(bool is_set, int value, int *total) {
    if (is_set) atomicAdd(total, value);
}
__device__ bool fetch(int *total, int &value) {
    if (threadIdx.x % 4) return false;
    return value = atomicAdd(total, 0) * 0 + 1;
}
__device__ int ticket(int *total) {
    int number;
    if (threadIdx.x == 0) number = atomicAdd(total, 1);
    return number;
}
template <class T> __device__ T bump(int *total) {
    if (threadIdx.x < 3) return T(atomicAdd(total, 1));
}
__device__ const int &bump_some(int *total) {
    if (threadIdx.x < 5) return atomicAdd(total, 1), *total;
}

__global__ void unset(int *totals) {
    const bool is_leader = threadIdx.x % 8 == 0;
    int2 pair;
    int slots[2], fetched;
    DECLARE(declared);
    pair.x = slots[0] = 1;
    if (is_leader) pair.y = atomicAdd(totals, 1) * 0 + 1;
    count(is_leader, pair.x + pair.y, totals + 1);
    if (is_leader) slots[1] = atomicAdd(totals + 2, 1) * 0 + 1;
    count(is_leader, slots[1], totals + 3);
    if (is_leader) declared = atomicAdd(totals + 4, 1) * 0 + 1;
    count(is_leader, declared, totals + 5);
    const bool has_fetched = fetch(totals + 6, fetched);
    count(has_fetched, fetched, totals + 6);
    switch (blockIdx.x) {
    case 0:
        int passed;
        if (is_leader) passed = atomicAdd(totals + 7, 1) * 0;
        count(is_leader, passed, totals + 7);
    default:
        ticket(totals + 8);
    }
    bump<int>(totals + 9), bump<float>(totals + 9), bump_some(totals + 10);
    [&] {
        if (threadIdx.x < 7) return atomicAdd(totals + 11, 1);
    }();
}

struct Pair {
    short first, second;
};
struct View {
    unsigned *words;
    __device__ void flip(int i) const { words[i] ^= 0x80000000u; }
};
union Either {
    float reals[2];
    int wholes[2];
};
template <class T> __device__ void overwrite(T *to, T value) { *to = value; }
__device__ float swap_views(float *real, int *whole) { return *real = 1, *whole = 0x40000000, *real; }

// `in.zero` keeps the optimiser from seeing that two addresses are the same.
__global__ void aliases(Input in, Log log, float *reals, int *same) {
    const int at = in.zero;
    reals[0] = 3, WORD(reals[at]) ^= 0x80000000u, log(reals[0]);
    unsigned *words = reinterpret_cast<unsigned *>(reals);
    reals[1] = -4, CLEAR_SIGN(at + 1), log(reals[1]);
    reals[2] = 5, View{words}.flip(at + 2), log(reals[2]);
    reals[3] = 6, overwrite((int *)(void *)reals + at + 3, 0), log(reals[3]);
    reals[4] = 7, reinterpret_cast<Pair *>(reals)[at + 4] = Pair{0, 0x4100}, log(reals[4]);
    reals[5] = 8, reinterpret_cast<int &>(reals[at + 5]) = 0, log(reals[5]);
    reals[6] = 9, same[at + 6] = 0, log(reals[6]);
    reals[8] = 10, ((int4 *)reals)[at + 2] = make_int4(0, 0, 0, 0), log(reals[8]);
    reals[7] = 11, *(int *)((size_t)reals + 28 + at) = 0, log(reals[7]);
    __shared__ Either either;
    log(swap_views(either.reals, either.wholes + at));
    extern __shared__ char pool[];
    log(swap_views((float *)pool, (int *)pool + at));
}

__device__ const struct { int x, y; } corners[2] = {{1, 2}, {3, 4}};
__constant__ const short steps[2] = {5, 6};
__host__ __device__ int step(int i) { return steps[i]; }
__global__ void constants(Input in, Log log) { log(corners[in.zero].y + step(in.zero)); }

template <class T> void print(const char *label, T *values, int count) {
    cudaDeviceSynchronize();
    printf("%s:", label);
    for (int i = 0; i < count; i++) printf(" %lld", (long long)values[i]);
    printf("\n");
}

int main(int argc, char **) {
    const Input in = {32, -1, 0, (1ll << 32) + 1, -5.5f, 3e9f, NAN, 1e30, NAN};
    Log log;
    int *totals;
    float *reals;
    cudaMallocManaged(&log.values, 512), cudaMallocManaged(&totals, 64), cudaMalloc(&reals, 64);
    cudaMemset(totals, 0, 64);
    shifts<<<1, 1>>>(in, log), print("shifts", log.values, 21);
    conversions<<<1, 1>>>(in, log), print("conversions", log.values, 30);
    unset<<<1, 32>>>(totals), print("unset", totals, 12);
    aliases<<<1, 1, 16>>>(in, log, reals, (int *)reals), print("aliases", log.values, 11);
    constants<<<1, 1>>>(in, log), print("constants", log.values, 1);
    printf("host: %d %d %u %u\n", corners[argc].y, step(argc), LOW_BITS(argc + 2), mask<unsigned>(argc + 3));
}
