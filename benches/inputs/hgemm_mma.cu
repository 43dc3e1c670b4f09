// A tiled half-precision GEMM with ldmatrix and mma.sync: 128x128x32 block tiles, eight warps of 64x32, float sums.
#include <cstdint>
#include <cuda_fp16.h>

constexpr int BM = 128, BN = 128, BK = 32, WM = 64, WN = 32, THREADS = 256, PAD = 8;

__device__ __forceinline__ void loadMatrices(uint32_t (&r)[4], const half *row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                 : "r"(uint32_t(__cvta_generic_to_shared(row))));
}

__device__ __forceinline__ void loadTransposed(uint32_t (&r)[2], const half *row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
                 : "=r"(r[0]), "=r"(r[1])
                 : "r"(uint32_t(__cvta_generic_to_shared(row))));
}

__device__ __forceinline__ void multiplyAdd(float (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

// C = A B, all row major. The sizes are multiples of the block tile's.
__global__ void __launch_bounds__(THREADS)
hgemm(const half *__restrict__ a, const half *__restrict__ b, float *__restrict__ c, int n, int k) {
    __shared__ __align__(32) half tileA[BM][BK + PAD], tileB[BK][BN + PAD];
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    const int row = warp / (BN / WN) * WM, col = warp % (BN / WN) * WN;
    a += size_t(blockIdx.y) * BM * k;
    b += blockIdx.x * BN;
    c += size_t(blockIdx.y) * BM * n + blockIdx.x * BN;

    float sum[WM / 16][WN / 8][4] = {};
    for (int k0 = 0; k0 < k; k0 += BK) {
#pragma unroll
        for (int pass = 0; pass < BM * BK / 8 / THREADS; ++pass) {
            const int e = (pass * THREADS + threadIdx.x) * 8;
            *(uint4 *)&tileA[e / BK][e % BK] = *(const uint4 *)&a[e / BK * k + k0 + e % BK];
            *(uint4 *)&tileB[e / BN][e % BN] = *(const uint4 *)&b[(k0 + e / BN) * n + e % BN];
        }
        __syncthreads();
#pragma unroll
        for (int kk = 0; kk < BK; kk += 16) {
            uint32_t left[WM / 16][4], right[WN / 8][2];
#pragma unroll
            for (int i = 0; i < WM / 16; ++i) loadMatrices(left[i], &tileA[row + 16 * i + lane % 16][kk + lane / 16 * 8]);
#pragma unroll
            for (int j = 0; j < WN / 8; ++j) loadTransposed(right[j], &tileB[kk + lane % 16][col + 8 * j]);
#pragma unroll
            for (int i = 0; i < WM / 16; ++i)
#pragma unroll
                for (int j = 0; j < WN / 8; ++j) multiplyAdd(sum[i][j], left[i], right[j]);
        }
        __syncthreads();
    }

#pragma unroll
    for (int i = 0; i < WM / 16; ++i)
#pragma unroll
        for (int j = 0; j < WN / 8; ++j) {
            float *out = &c[(row + 16 * i + lane / 4) * n + col + 8 * j + lane % 4 * 2];
            *(float2 *)out = make_float2(sum[i][j][0], sum[i][j][1]);
            *(float2 *)(out + 8 * n) = make_float2(sum[i][j][2], sum[i][j][3]);
        }
}
