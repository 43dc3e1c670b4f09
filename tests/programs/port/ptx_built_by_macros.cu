// Relies on asm statements whose text comes from macros: arguments, stringified numbers, pasted names,
// definitions that are replaced, and #if inside the statement.
#include <cstdio>

#define QUOTE(x) #x
#define TEXT(x) QUOTE(x)
#define TABLE 0xe8

#define BINARY(name, op, type)                                               \
    __device__ unsigned name##_##type(unsigned a, unsigned b) {              \
        unsigned d;                                                          \
        asm(#op "." #type " %0, %1, %2;" : "=r"(d) : "r"(a), "r"(b));        \
        return d;                                                            \
    }
#define BOTH_SIGNS(name, op) BINARY(name, op, u32) BINARY(name, op, s32)
BOTH_SIGNS(high, mul.hi)
BOTH_SIGNS(least, min)

// No semicolon of its own, so it can stand before an else.
#define ROTATE(x, n) asm("shf.l.wrap.b32 %0, %0, %0, %1;" : "+r"(x) : "r"(n))
#define ADD_FIRST(sum, x) asm volatile("add.cc.u32 %0, %0, %1;" : "+r"(sum) : "r"(x));
#define ADD_LAST(sum, x) asm volatile("addc.u32 %0, %0, %1;" : "+r"(sum) : "r"(x));
#define HALVE_UNTIL(x, limit) \
    asm("{ .reg .pred p; LOOP: shr.u32 %0, %0, 1; setp.gt.u32 p, %0, %1; @p bra LOOP; }" : "+r"(x) : "r"(limit))

#if __CUDA_ARCH__ >= 800
#define PREFETCH ".L2::128B"
#else
#define PREFETCH ""
#endif

const int RESULTS = 10, N = 64;

template <int Shift>
__device__ unsigned field(unsigned x) {
    asm("bfe.u32 %0, %0, %1, 8;" : "+r"(x) : "n"(8 * Shift));
    return x;
}

__global__ void compute(const unsigned *in, unsigned *out) {
    unsigned a, b = in[N - 1 - threadIdx.x], *mine = out + threadIdx.x * RESULTS;
    asm("ld.global" PREFETCH ".u32 %0, [%1];" : "=r"(a) : "l"(in + threadIdx.x));
    *mine++ = high_u32(a, b) ^ high_s32(a, b);
    *mine++ = least_u32(a, b) + 3 * least_s32(a, b);
    asm("lop3.b32 %0, %1, %2, %3, " TEXT(TABLE) ";" : "=r"(*mine++) : "r"(a), "r"(b), "r"(a * b));
#undef TABLE
#define TABLE 0x96
    asm("lop3.b32 %0, %1, %2, %3, " TEXT(TABLE) ";" : "=r"(*mine++) : "r"(a), "r"(b), "r"(__popc(b) * warpSize));
    if (a % 2)
        ROTATE(a, threadIdx.x);
    else
        ROTATE(b, 7);
    ADD_FIRST(a, b)
    ADD_LAST(b, 0)
    *mine++ = a ^ b;
    HALVE_UNTIL(a, 1000);
    HALVE_UNTIL(b, threadIdx.x);
    *mine++ = a * 100 + b + field<1>(a);
    asm volatile(
#if __CUDA_ARCH__ >= 700
        "shfl.sync.bfly.b32 %0, %1, 3, 31, 0xffffffff;"
#else
        "shfl.bfly.b32 %0, %1, 1, 31;"
#endif
        : "=r"(*mine++)
        : "r"(a));

    // The second output's place is fixed before the first is written.
    unsigned index = 0;
    asm("mov.u32 %0, 1; mov.u32 %1, %2;" : "=r"(index), "=r"(mine[index]) : "r"(b));
    asm("add.u64 %0, %0, 4;" : "+l"(mine));
    *mine++ = index;
    if (threadIdx.x % 3 == 0) asm("exit;");
    *mine = 1;
}

int main() {
    unsigned in[N], out[N * RESULTS], *dIn, *dOut;
    for (int i = 0; i < N; ++i) in[i] = (i + 1) * 0x9e3779b1u;
    cudaMalloc(&dIn, sizeof(in));
    cudaMalloc(&dOut, sizeof(out));
    cudaMemcpy(dIn, in, sizeof(in), cudaMemcpyHostToDevice);
    cudaMemset(dOut, 0, sizeof(out));
    compute<<<1, N>>>(dIn, dOut);
    cudaMemcpy(out, dOut, sizeof(out), cudaMemcpyDeviceToHost);
    for (int k = 0; k < RESULTS; ++k) {
        unsigned check = 0;
        for (int t = 0; t < N; ++t) check = check * 1000003u + out[t * RESULTS + k];
        printf("%d: %08x\n", k, check);
    }
    return cudaGetLastError() != cudaSuccess;
}
