// The GEMM of hgemm_wmma.cu written for CDNA: the same block tiles and staging, with four wavefronts of 64x64.
#include <hip/hip_runtime.h>

typedef _Float16 Halves __attribute__((ext_vector_type(4)));
typedef float Floats __attribute__((ext_vector_type(4)));

constexpr int BM = 128, BN = 128, BK = 32, TILES = 4, THREADS = 256, PAD = 8;

__global__ void __launch_bounds__(THREADS)
hgemm(const _Float16 *__restrict__ a, const _Float16 *__restrict__ b, float *__restrict__ c, int n, int k) {
    __shared__ __align__(32) _Float16 tileA[BM][BK + PAD], tileB[BK][BN + PAD];
    const int wavefront = threadIdx.x / 64, line = threadIdx.x % 16, quarter = threadIdx.x % 64 / 16 * 4;
    const int row = wavefront / 2 * 64, col = wavefront % 2 * 64;
    a += size_t(blockIdx.y) * BM * k;
    b += blockIdx.x * BN;
    c += size_t(blockIdx.y) * BM * n + blockIdx.x * BN;

    Floats sum[TILES][TILES] = {};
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
            Halves left[TILES], right[TILES];
#pragma unroll
            for (int i = 0; i < TILES; ++i) {
                left[i] = *(const Halves *)&tileA[row + 16 * i + line][kk + quarter];
                for (int e = 0; e < 4; ++e) right[i][e] = tileB[kk + quarter + e][col + 16 * i + line];
            }
#pragma unroll
            for (int i = 0; i < TILES; ++i)
#pragma unroll
                for (int j = 0; j < TILES; ++j)
                    sum[i][j] = __builtin_amdgcn_mfma_f32_16x16x16f16(left[i], right[j], sum[i][j], 0, 0, 0);
        }
        __syncthreads();
    }

#pragma unroll
    for (int i = 0; i < TILES; ++i)
#pragma unroll
        for (int j = 0; j < TILES; ++j)
            for (int e = 0; e < 4; ++e) c[(row + 16 * i + quarter + e) * n + col + 16 * j + line] = sum[i][j][e];
}
