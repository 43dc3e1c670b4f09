// Attention as real kernels write it: rows of the sums are reduced with shuffles, and the sums are fed back as an
// operand. Tiles pass through shared memory with no barrier but those of wmma and stmatrix themselves.
#include <cstdint>
#include <cstdio>
#include <mma.h>
using namespace nvcuda;

constexpr int WARPS = 3;

__global__ void attend(const half *q, const half *k, const half *v, const float *raw, float *out) {
    __shared__ __align__(32) float tile[WARPS][256];
    __shared__ __align__(32) half weights[WARPS][256];
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> right;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
    wmma::load_matrix_sync(left, q + 256 * warp, 16);
    wmma::load_matrix_sync(right, k, 16);
    wmma::fill_fragment(sum, 0);
    wmma::mma_sync(sum, left, right, sum);

    for (int row = 0; row < 2; ++row) {
        float *x = sum.x + 2 * row, most = fmaxf(fmaxf(x[0], x[1]), fmaxf(x[4], x[5]));
        for (int bit = 1; bit < 4; bit *= 2) most = fmaxf(most, __shfl_xor_sync(~0u, most, bit));
        for (int i : {0, 1, 4, 5}) left.x[2 * row + i] = fmaxf(x[i] - most + 40, 0);
    }
    wmma::load_matrix_sync(right, v, 16);
    wmma::mma_sync(sum, left, right, sum);
    wmma::store_matrix_sync(tile[warp], sum, 16, wmma::mem_col_major);
    wmma::load_matrix_sync(sum, tile[warp], 16, wmma::mem_row_major);

    const uint32_t *words = reinterpret_cast<const uint32_t *>(left.x);
    const uint32_t rows = __cvta_generic_to_shared(weights[warp] + lane % 16 * 8);
    asm volatile("stmatrix.sync.aligned.m8n8.x2.shared.b16 [%0], {%1, %2};" ::"r"(rows), "r"(words[0]), "r"(words[3]) : "memory");
    asm volatile("stmatrix.sync.aligned.m8n8.x1.trans.shared.b16 [%0 + 256], {%1};" ::"r"(rows), "r"(words[1]) : "memory");
    __syncwarp();
    for (int i = 0; i < 8; ++i) out[threadIdx.x * 10 + i] = sum.x[i];
    for (int i = 0; i < 6; ++i) out[threadIdx.x * 10 + 8] += (i + 1) * float(weights[warp][32 * i + lane]);
    out[threadIdx.x * 10 + 9] = wmma::__float_to_tf32(raw[threadIdx.x]);
}

int main() {
    half *in;
    float *raw, *out;
    cudaMallocManaged(&in, 256 * (WARPS + 2) * sizeof(half));
    cudaMallocManaged(&raw, 32 * WARPS * sizeof(float));
    cudaMallocManaged(&out, 320 * WARPS * sizeof(float));
    cudaMemset(out, 0, 320 * WARPS * sizeof(float));
    for (unsigned i = 0; i < 256 * (WARPS + 2); ++i) in[i] = float(int((i * i * 2654435761u >> 15) % 9) - 4);
    for (int i = 0; i < 32 * WARPS; ++i) raw[i] = (4096 + i) * (i % 3 ? 1 : -1);
    attend<<<1, 32 * WARPS>>>(in, in + 256 * WARPS, in + 256 * (WARPS + 1), raw, out);
    cudaDeviceSynchronize();
    for (int i = 0; i < 10; ++i) {
        double checksum = 0;
        for (int thread = 0; thread < 32 * WARPS; ++thread) checksum += (thread + 1.0) * out[thread * 10 + i];
        printf("%.0f%c", checksum, i < 9 ? ' ' : '\n');
    }
    return cudaGetLastError() != cudaSuccess;
}
