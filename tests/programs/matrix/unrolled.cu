// Small whole numbers, so that no sum is rounded.
#include <cstdint>
#include <cuda_fp16.h>

__device__ __forceinline__ void add_product(float (&sums)[4], const half *row) {
    uint32_t a[4];
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3])
                 : "r"(uint32_t(__cvta_generic_to_shared(row))));
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%5, %6}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]));
}

__global__ void multiply(float *out) {
    __shared__ __align__(16) half rows[128][8];
    for (int i = threadIdx.x; i < 128 * 8; i += blockDim.x) rows[i / 8][i % 8] = i * i % 7 - 2;
    __syncthreads();
    float sums[4] = {};
#pragma unroll
    for (int outer = 0; outer < 17; outer++) {
#pragma unroll
        for (int inner = 0; inner < 32; inner += 2) add_product(sums, rows[threadIdx.x % 32 + outer + inner]);
    }
    for (int i = 0; i < 4; i++) out[4 * threadIdx.x + i] = sums[i];
}

int main() {
    float *out, host[4 * 96];
    cudaMalloc(&out, sizeof host);
    multiply<<<1, 96>>>(out);
    cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
}
