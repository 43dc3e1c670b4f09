#include "common.cuh"

#ifndef THREADS
#define THREADS 64
#endif
#define MIRROR_FIRST                                      \
    __shared__ int row[256];                              \
    const int t = threadIdx.x + blockDim.x * threadIdx.y; \
    row[t] = out[t]
#define MIRROR_SECOND out[t] += row[blockDim.x * blockDim.y - 1 - t]

__global__ void one_warp(int *out) { MIRROR_FIRST; __syncthreads(); MIRROR_SECOND; }  //~ did `24` threads: 1 replaced
__global__ void planar(int *out) { MIRROR_FIRST; __syncthreads(); MIRROR_SECOND; }    //~ did `49` threads where it fits
__global__ void tuned(int *out) { MIRROR_FIRST; __syncthreads(); MIRROR_SECOND; }     //~ did `THREADS`
template <int N>
__global__ void each(int *out) { MIRROR_FIRST; __syncthreads(); MIRROR_SECOND; }  //~ did `N`
__global__ void __launch_bounds__(32) promised(int *out) { MIRROR_FIRST; __syncthreads(); MIRROR_SECOND; }  //~ did `32`
__global__ void large(int *out) { MIRROR_FIRST; __syncthreads(); MIRROR_SECOND; }
__global__ void mixed(int *out) { MIRROR_FIRST; __syncthreads(); MIRROR_SECOND; }
__global__ void indirect(int *out) { MIRROR_FIRST; __syncthreads(); MIRROR_SECOND; }  //~ not address taken

int main(int argc, char **) {
    int *out = numbers<int>(256);
    one_warp<<<1, 24>>>(out);
    planar<<<1, dim3(7, 7)>>>(out);
    tuned<<<1, THREADS>>>(out);
    each<32><<<1, 32>>>(out);
    each<200><<<1, 200>>>(out);
    promised<<<1, 31 + argc>>>(out);
    large<<<1, 65>>>(out);
    mixed<<<1, 32>>>(out);
    mixed<<<1, 128>>>(out);
    indirect<<<1, 32>>>(out);
    (*&indirect)<<<1, 128>>>(out);
    fetch(out, 256);
    return cudaGetLastError();
}
