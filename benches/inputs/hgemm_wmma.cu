// A tiled half-precision GEMM with wmma: 128x128x32 block tiles in shared memory, eight warps of 64x32, float sums.
#include <cuda_fp16.h>
#include <mma.h>
using namespace nvcuda;

constexpr int BM = 128, BN = 128, BK = 32, WM = 64, WN = 32, THREADS = 256, PAD = 8;

// C = A B, all row major. The sizes are multiples of the block tile's.
__global__ void __launch_bounds__(THREADS)
hgemm(const half *__restrict__ a, const half *__restrict__ b, float *__restrict__ c, int n, int k) {
    __shared__ __align__(32) half tileA[BM][BK + PAD], tileB[BK][BN + PAD];
    const int warp = threadIdx.x / 32, row = warp / (BN / WN) * WM, col = warp % (BN / WN) * WN;
    a += size_t(blockIdx.y) * BM * k;
    b += blockIdx.x * BN;
    c += size_t(blockIdx.y) * BM * n + blockIdx.x * BN;

    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum[WM / 16][WN / 16];
#pragma unroll
    for (int i = 0; i < WM / 16; ++i)
#pragma unroll
        for (int j = 0; j < WN / 16; ++j) wmma::fill_fragment(sum[i][j], 0.0f);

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
            wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left[WM / 16];
            wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> right[WN / 16];
#pragma unroll
            for (int i = 0; i < WM / 16; ++i) wmma::load_matrix_sync(left[i], &tileA[row + 16 * i][kk], BK + PAD);
#pragma unroll
            for (int j = 0; j < WN / 16; ++j) wmma::load_matrix_sync(right[j], &tileB[kk][col + 16 * j], BN + PAD);
#pragma unroll
            for (int i = 0; i < WM / 16; ++i)
#pragma unroll
                for (int j = 0; j < WN / 16; ++j) wmma::mma_sync(sum[i][j], left[i], right[j], sum[i][j]);
        }
        __syncthreads();
    }

#pragma unroll
    for (int i = 0; i < WM / 16; ++i)
#pragma unroll
        for (int j = 0; j < WN / 16; ++j)
            wmma::store_matrix_sync(&c[(row + 16 * i) * n + col + 16 * j], sum[i][j], n, wmma::mem_row_major);
}
