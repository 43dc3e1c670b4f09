#pragma once

// The first lane of the warp gets the sum.
__device__ inline int warp_sum(int value) {
    for (int step = warpSize / 2; step > 0; step /= 2) value += __shfl_down_sync(0xffffffff, value, step);
    return value;
}
