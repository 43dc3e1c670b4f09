// Loops whose sums the pass `matrix` keeps in the layout of the matrix cores. Each warp has matrices of its own.
#include <cuda_bf16.h>
#include <mma.h>

#include "matrix.cuh"

using namespace nvcuda;

// A warp's operands lie in a square of 16-bit units, whose rows are further apart in each warp.
constexpr int SIDE = 32, AREA = SIDE * (SIDE + 32), UNITS = 2 * THREADS / 32 * AREA, SUMS = THREADS * 16;

__device__ int warp() { return threadIdx.x / 32; }
__device__ int pitch() { return SIDE + 16 * warp(); }

template <class T> __device__ const T *staged(const void *in) {
    __shared__ __align__(32) uint32_t words[UNITS / 2];
    for (int i = threadIdx.x; i < UNITS / 2; i += THREADS) words[i] = static_cast<const uint32_t *>(in)[i];
    __syncthreads();
    return reinterpret_cast<const T *>(words + warp() * AREA);
}

template <class T, class Sum, class LayoutA, class LayoutB, bool IsShared, class... Clamp>
__global__ void fragments(void *sums, const void *in, int steps, Clamp... clamp) {
    const T *a = IsShared ? staged<T>(in) : static_cast<const T *>(in) + 2 * warp() * AREA, *b = a + AREA;
    Sum *own = static_cast<Sum *>(sums) + 16 * threadIdx.x;
    wmma::fragment<wmma::accumulator, 16, 16, 16, Sum> sum[2];
    for (int i = 0; i < 16; ++i) sum[i / 8].x[i % 8] = own[i];
    for (int k = 0; k < steps; ++k) {
        wmma::fragment<wmma::matrix_a, 16, 16, 16, T, LayoutA> left;
        wmma::fragment<wmma::matrix_b, 16, 16, 16, T, LayoutB> right;
        wmma::load_matrix_sync(left, a + 16 * k * pitch(), pitch());
#pragma unroll
        for (int j = 0; j < 2; ++j) {
            wmma::load_matrix_sync(right, b + 16 * k * pitch() + 16 * j, pitch());
            wmma::mma_sync(sum[j], left, right, sum[j], clamp...);
        }
    }
    for (int i = 0; i < 16; ++i) own[i] = sum[i / 8].x[i % 8];
}

// The operands come into the loop with values, and are used after it.
template <class T, class Sum> __global__ void carried_fragments(void *sums, const void *in, int steps) {
    const T *a = staged<T>(in), *b = a + AREA;
    const int stride = pitch();
    Sum *own = static_cast<Sum *>(sums) + 16 * threadIdx.x;
    wmma::fragment<wmma::accumulator, 16, 16, 16, Sum> sum;
    wmma::fragment<wmma::matrix_a, 16, 16, 16, T, wmma::row_major> left;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, T, wmma::col_major> right;
    for (int i = 0; i < 8; ++i) sum.x[i] = own[i];
    wmma::load_matrix_sync(left, a, stride);
    wmma::load_matrix_sync(right, b, stride);
    for (int k = 1; k < steps; ++k) {
        wmma::mma_sync(sum, left, right, sum);
        wmma::load_matrix_sync(left, a + 16 * k, stride);
        wmma::load_matrix_sync(right, b + 16 * k * stride, stride);
    }
    left.x[0] = left.x[left.num_elements - 1];
    wmma::mma_sync(sum, left, right, sum);
    for (int i = 0; i < 8; ++i) own[i] = sum.x[i];
}

// The rows that lanes name are scattered, as in a swizzled tile.
__device__ uint32_t row(const uint16_t *square, int k) {
    return __cvta_generic_to_shared(square + (threadIdx.x * 5 + k) % 32 * pitch() + (threadIdx.x + k) % 4 * 8);
}

#define LOAD_4(r0, r1, r2, r3, address)                                          \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];" \
                 : "=r"(r0), "=r"(r1), "=r"(r2), "=r"(r3) : "r"(address))
#define LOAD_2_TRANSPOSED(r0, r1, address) \
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0,%1}, [%2];" : "=r"(r0), "=r"(r1) : "r"(address))
#define MULTIPLY_HALVES(d0, d1, a0, a1, a2, a3, b0, b1)                                             \
    asm("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3,%4,%5}, {%6,%7}, {%0,%1};" \
        : "+r"(d0), "+r"(d1) : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1))

template <int Tiles> __global__ void through_macros(void *sums, const void *in, int steps) {
    const uint16_t *a = staged<uint16_t>(in), *b = a + AREA;
    uint32_t sum[Tiles][2], *own = static_cast<uint32_t *>(sums) + 16 * threadIdx.x;
    for (int i = 0; i < 2 * Tiles; ++i) sum[i / 2][i % 2] = own[i];
#pragma unroll 1
    for (int k = 0; k < steps; ++k) {
        uint32_t left[4], right[Tiles][2];
        LOAD_4(left[0], left[1], left[2], left[3], row(a, k));
        for (int j = 0; j < Tiles; ++j) LOAD_2_TRANSPOSED(right[j][0], right[j][1], row(b, k + 3 * j));
        for (int j = 0; j < Tiles; ++j)
            MULTIPLY_HALVES(sum[j][0], sum[j][1], left[0], left[1], left[2], left[3], right[j][0], right[j][1]);
    }
    // Outside the loop the same macro has CUDA's layout.
    LOAD_2_TRANSPOSED(own[14], own[15], row(a, 0));
    for (int i = 0; i < 2 * Tiles; ++i) own[i] = sum[i / 2][i % 2];
}

__device__ __forceinline__ void load(uint32_t (&r)[4], uint32_t address) { LOAD_4(r[0], r[1], r[2], r[3], address); }

__device__ __forceinline__ void load_transposed(uint32_t *r, uint32_t address) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(address));
}

static __device__ void multiply_floats(float (&d)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

// Only some warps enter the loop, so one wavefront has both, and then only its second.
__global__ void through_helpers(void *sums, const void *in, int steps) {
    const uint16_t *a = staged<uint16_t>(in), *b = a + AREA;
    float sum[2][4], *own = static_cast<float *>(sums) + 16 * threadIdx.x;
    for (int i = 0; i < 8; ++i) sum[i / 4][i % 4] = own[i];
    for (int first = 0; first < 2; ++first) {
        if (warp() < first) continue;
        for (int k = 0; k < steps; ++k) {
            uint32_t left[4], right[4];
            load_transposed(left, row(a, k));
            load(right, row(b, k + first));
            for (int j = 0; j < 2; ++j) multiply_floats(sum[j], left, right[2 * j], right[2 * j + 1]);
        }
        for (int i = 0; i < 4; ++i) own[8 + 4 * first + i] = sum[1][i];
    }
    for (int i = 0; i < 8; ++i) own[i] = sum[i / 4][i % 4];
}

__global__ void on_bytes(void *sums, const void *in, int steps) {
    const uint16_t *a = staged<uint16_t>(in), *b = a + AREA;
    int *own = static_cast<int *>(sums) + 16 * threadIdx.x, sum[4] = {own[0], own[1], own[2], own[3]};
    for (int k = 0; k < steps; ++k) {
        uint32_t left[4], right[4];
        load(left, row(a, k));
        load_transposed(right, row(b, k));
        asm("mma.sync.aligned.m16n8k32.row.col.satfinite.s32.u8.s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
            : "+r"(sum[0]), "+r"(sum[1]), "+r"(sum[2]), "+r"(sum[3])
            : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[2]), "r"(right[3]));
    }
    for (int i = 0; i < 4; ++i) own[i] = sum[i];
}

#define NOT_UNROLLED _Pragma("unroll 1")

static __device__ void multiply_at(float *d, const uint32_t *a, const uint32_t *b) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

// The same with registers, which helpers find by pointers into flat arrays. The rows of a trip lie a constant apart.
__global__ void carried_registers(void *sums, const void *in, int steps) {
    const uint16_t *a = staged<uint16_t>(in), *b = a + AREA;
    const uint32_t rows = __cvta_generic_to_shared(b + threadIdx.x * 5 % 32 * pitch());
    float *own = static_cast<float *>(sums) + 16 * threadIdx.x;
    __align__(16) float sum[8];
    uint32_t left[8], right[4];
    for (int i = 0; i < 2; ++i) *(float4 *)&sum[4 * i] = ((float4 *)own)[i];
    for (int i = 0; i < 8; ++i) left[i] = reinterpret_cast<const uint32_t *>(a)[threadIdx.x % 32 * 8 + i];
    load(right, row(b, 0));
    if (steps > 0)
        NOT_UNROLLED for (int k = 0; k < 2; ++k) {
            for (int j = 0; j < 2; ++j) multiply_at(sum + 4 * j, left + 4 * k, &right[2 * j]);
            LOAD_4(right[0], right[1], right[2], right[3], rows + 32 * k);
            load_transposed(&left[0], rows + 16 * k);
        }
    multiply_at(sum, left, right + 2);
    for (int i = 0; i < 8; ++i) own[i] = sum[i];
}

template <class Launch> void record(const char *name, Format operands, Format result, Launch launch) {
    static uint16_t *const in = managed<uint16_t>(UNITS);
    static uint32_t *const sums = managed<uint32_t>(SUMS);
    for (Data data : {EXACT, SPECIAL, SUBNORMAL}) {
        Random random = {uint64_t(data)};
        fill(in, 2 * UNITS, operands, data == SUBNORMAL ? LARGE : data, random);
        // Only the second warp's left operand is subnormal.
        if (data == SUBNORMAL) fill(in + 2 * AREA, 2 * AREA, operands, data, random);
        fill(sums, 4 * SUMS, result, data == SUBNORMAL ? ZERO : EXACT, random);
        launch(sums, in);
        cudaDeviceSynchronize();
        printf("%08x ", digest(sums, 4 * SUMS, result));
    }
    printf("# %s\n", name);
}

#define RECORD(name, operands, result, ...) \
    record(name, operands, result, [](void *sums, const void *in) { __VA_ARGS__; })

int main() {
    typedef wmma::row_major Row;
    typedef wmma::col_major Col;
    RECORD("fragments of half", F16, F16, fragments<half, half, Row, Col, false><<<1, THREADS>>>(sums, in, 2));
    RECORD("fragments of bfloat16", BF16, F32, fragments<__nv_bfloat16, float, Col, Row, true><<<1, THREADS>>>(sums, in, 2));
    RECORD("fragments of bytes", BYTE, S32, fragments<unsigned char, int, Row, Row, false><<<1, THREADS>>>(sums, in, 2, true));
    RECORD("macros", F16, F16, through_macros<2><<<1, THREADS>>>(sums, in, 2));
    RECORD("helpers", BF16, F32, through_helpers<<<1, THREADS>>>(sums, in, 2));
    RECORD("bytes", BYTE, S32, on_bytes<<<1, THREADS>>>(sums, in, 2));
    RECORD("carried fragments of half", F16, F32, carried_fragments<half, float><<<1, THREADS>>>(sums, in, 2));
    RECORD("carried fragments of bytes", BYTE, S32, carried_fragments<signed char, int><<<1, THREADS>>>(sums, in, 2));
    RECORD("carried registers", F16, F32, carried_registers<<<1, THREADS>>>(sums, in, 2));
    return cudaGetLastError() != cudaSuccess;
}
