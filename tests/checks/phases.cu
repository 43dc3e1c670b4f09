// `//~ GRADE ID` marks each finding. The other lines are portable.
#include <cuda/barrier>

using Barrier = cuda::barrier<cuda::thread_scope_block>;

// The first `Consumers` threads wait for the others.
template <int Consumers>
__device__ void hand_over(int *out) {
    __shared__ Barrier full;
    if (threadIdx.x == 0) init(&full, blockDim.x - Consumers);
    __syncthreads();
    if (threadIdx.x < Consumers) {
        full.wait_parity(false);
        out[threadIdx.x] += out[Consumers];
    } else {
        out[threadIdx.x] = 1;
        (void)full.arrive();
    }
}

__global__ void by_warps(int *out) { hand_over<32>(out); }  //~ note warp-wait
__global__ void by_wavefronts(int *out) { hand_over<128>(out); }

__global__ void too_large_to_part() {
    if (threadIdx.x < 32) {
        asm volatile("bar.sync 1, 64;");  //~ error warp-wait
    } else if (threadIdx.x < 64) {
        asm volatile("bar.sync 1, 64;");  //~ error warp-wait
        asm volatile("bar.arrive 2, 32;");
    }
}

__global__ void within_a_warp(int *out) {  //~ note warp-wait
    __shared__ Barrier both;
    if (threadIdx.x == 0) init(&both, 64);
    __syncthreads();
    if (threadIdx.x % 2) {
        out[0] = 1;
        both.arrive_and_wait();  //~ error warp-wait
    } else {
        both.arrive_and_wait();  //~ error warp-wait
        out[1] = out[0];
    }
}

void launch(int *out) {
    by_warps<<<1, 128>>>(out);
    by_wavefronts<<<1, 1024>>>(out);
    too_large_to_part<<<1, 1024>>>();
    within_a_warp<<<1, 64>>>(out);
}
