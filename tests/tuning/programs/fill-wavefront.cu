#include "common.cuh"
#include <cooperative_groups.h>
#include <cstdio>

#ifndef WIDTH
#define WIDTH 16
#endif
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

__device__ int global_index() { return threadIdx.x + blockDim.x * blockIdx.x; }
__device__ int lane() { return threadIdx.x; }
__device__ int stride() { return blockDim.x * gridDim.x; }
struct Tail {
    int *items;
    __device__ int *begin() const { return items + threadIdx.x; }
    __device__ int *end() const { return items + 32; }
};

__global__ void even(int *out) { out[INDEX] += sqrtf(INDEX); }  //~ did in place of 32
__global__ void odd(int *out, int n) {                          //~ did last parameter
    int i = global_index();
    if (i < n) out[i] += i;
}
__global__ void by_locals(int *out) {  //~ did last parameter
    const int block = blockIdx.x, thread = threadIdx.x;
    out[3 + (size_t)block * blockDim.x + thread] += 1;
}
__global__ void strided(int *out, int n) {  //~ did last parameter
    for (int i = INDEX; i < n; i += gridDim.x * blockDim.x) out[i] += INDEX;
}
__global__ void strided_widely(int *out, size_t n) {  //~ did last parameter
    for (size_t i = INDEX; i < n; i += size_t(gridDim.x) * blockDim.x) out[i] += INDEX;
}
__global__ void strided_by_helper(int *out, int n) {  //~ did where a size divides
    for (int i = INDEX; i < n; i += stride()) out[i] += INDEX;
}
__global__ void planar(int *out) { out[INDEX + 40 * (blockIdx.y * blockDim.y + threadIdx.y)] += threadIdx.y; }  //~ did in place of 12
__global__ void spelled(int *out) { out[blockIdx.x * WIDTH + threadIdx.x] += 2; }  //~ did in place of 16
__global__ void one_each(int *out) { out[blockIdx.x] += blockIdx.x; }              //~ did in place of 1
__global__ void counted(int *out) { atomicAdd(out, INDEX); }                       //~ did last parameter
template <class T>
__global__ void generic(T *out) { out[INDEX] += T(1); }  //~ did last parameter
__global__ void queried(int *out) { out[INDEX] += 1; }   //~ did where a size divides
__global__ void refused(int *out) { out[INDEX] += 1; }   //~ did last parameter

__global__ void one_block(int *out) { out[INDEX] += 1; }
__global__ void large(int *out) { out[INDEX] += 1; }
__global__ void knows_lane(int *out) { out[INDEX] += lane(); }                      //~ not `threadIdx.x`
__global__ void knows_block(int *out) { out[INDEX] += blockIdx.x; }                 //~ not `blockIdx.x`
__global__ void wrong_width(int *out) { out[blockIdx.x * 64 + threadIdx.x] += 1; }  //~ not `blockIdx.x * 64`
__global__ void mirrored(int *out) { out[31 + blockIdx.x * blockDim.x - threadIdx.x] += 1; }  //~ not global index
__global__ void twice(int *out) { out[blockIdx.x * blockDim.x + threadIdx.x + threadIdx.x + 99 * blockIdx.y] = 1; }  //~ not global index
__global__ void disabled_use(int *out) { out[INDEX] += WIDTH > 16 ? threadIdx.x : 0; }  //~ not global index
__global__ void copies_index(int *out) {  //~ not global index
    const dim3 thread = threadIdx;
    out[INDEX] += thread.x;
}
__global__ void ranges(int *out) {  //~ not `items + threadIdx.x`
    for (int &item : Tail{out}) out[INDEX] += &item != nullptr;
}
__global__ void wraps(int *out) {  //~ not global index
    const size_t i = size_t(blockIdx.x) * blockDim.x + (threadIdx.x - 1);
    if (i < 1000) out[i] += 1;
}
__global__ void asks_class(int *out) { out[INDEX] += cooperative_groups::thread_block::group_index().x; }  //~ not group_index
__global__ void shuffles(int *out) { out[INDEX] += __shfl_xor_sync(0xffff, INDEX, 1); }  //~ not wp_shfl_xor_sync
__global__ void ranked(int *out) { out[INDEX + 1] = atomicAdd(out, 1); }                 //~ not atomicAdd
__global__ void shares(int *out) {                                                       //~ not shared memory
    __shared__ int first;
    first = 5;
    out[INDEX] += first;
}

int main(int argc, char **) {
    int *out = numbers<int>(1024), blocks = argc + 4, calls = 0;
    even<<<4, 32>>>(out);
    if (argc)
        odd<<<blocks + calls++, 32>>>(out, 1000);
    else
        odd<<<2, 256>>>(out, 1000);
    by_locals<<<blocks, 24>>>(out);
    strided<<<3, 32>>>(out, 1000);
    strided_widely<<<blocks, 32>>>(out, 1000);
    strided_by_helper<<<blocks + 1, 32>>>(out, 1000);
    planar<<<dim3(blocks, 2), dim3(4, 3)>>>(out);
    spelled<<<blocks, WIDTH>>>(out);
    one_each<<<101, 1>>>(out);
    counted<<<blocks, 32>>>(out);
    generic<<<blocks, 8>>>(out);
    cudaFuncSetCacheConfig(queried, cudaFuncCachePreferL1);
    queried<<<blocks, 16>>>(out);

    one_block<<<1, 32>>>(out);
    large<<<4, 33>>>(out);
    knows_lane<<<4, 32>>>(out);
    knows_block<<<4, 32>>>(out);
    wrong_width<<<4, 32>>>(out);
    mirrored<<<4, 32>>>(out);
    twice<<<4, 32>>>(out);
    disabled_use<<<4, 32>>>(out);
    copies_index<<<4, 32>>>(out);
    ranges<<<4, 32>>>(out);
    wraps<<<4, 32>>>(out);
    asks_class<<<4, 32>>>(out);
    shuffles<<<4, 16>>>(out);
    ranked<<<4, 32>>>(out);
    shares<<<4, 32>>>(out);
    if (cudaGetLastError() != cudaSuccess || calls != 1) return 1;

    for (unsigned grid : {0u, 1u << 31, 0xffffffffu}) {
        refused<<<grid, 32>>>(out);
        if (cudaGetLastError() != cudaErrorInvalidConfiguration) return 2;
    }
    fetch(out, 1024);
}
