#pragma once

template <typename T>
__device__ T header_sum(T v) {
#pragma unroll
  for (int offset = warpSize / 2; offset > 0; offset >>= 1) v += __shfl_down_sync(0xffffffff, v, offset);
  return v;
}

__device__ inline int header_scan(int v) {
  for (int d = 1; d < 32; d <<= 1) {
    int below = __shfl_up_sync(~0u, v, d);
    if (threadIdx.x % 32 >= d) v += below;
  }
  return v;
}
