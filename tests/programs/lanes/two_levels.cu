// A kernel whose name starts with `keep_` must not be widened, and one with `float_` only under --reassociate.
#include <cfloat>
#include "launch.cuh"
#include "steps.cuh"

template <typename T>
__device__ T block_sum(T val) {
  static __shared__ T shared[32];
  int lane = threadIdx.x % warpSize, wid = threadIdx.x / warpSize;
  val = header_sum(val);
  if (lane == 0) shared[wid] = val;
  __syncthreads();
  val = (threadIdx.x < blockDim.x / warpSize) ? shared[lane] : 0;
  if (wid == 0) val = header_sum(val);
  return val;
}

__global__ void sum_in_helper(long long *x) {
  long long total = block_sum(x[threadIdx.x] * (1ll << 31));
  if (threadIdx.x == 0) x[0] = total;
}

template <typename T, int WARPS>
__device__ T sum_of_warps(T v) {
  __shared__ T partial[WARPS];
  v = header_sum(v);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = v;
  __syncthreads();
  v = threadIdx.x < WARPS ? partial[threadIdx.x] : 0;
  return header_sum(v);
}

template <int BLOCK>
__global__ void sum_by_template(int *x) {
  int total = sum_of_warps<int, BLOCK / 32>(x[threadIdx.x]);
  if (threadIdx.x == 0) x[0] = total;
}

template <int WARPS>
__global__ void keep_other_instance(int *x) {
  __shared__ int partial[32];
  int v = header_sum(x[threadIdx.x]);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = v;
  __syncthreads();
  v = threadIdx.x < WARPS ? partial[threadIdx.x] : 0;
  v = header_sum(v);
  if (threadIdx.x == 0) x[0] = v;
}

__global__ void greatest_in_all_threads(int *x) {
  __shared__ int partial[8];
  const int thread = threadIdx.y * blockDim.x + threadIdx.x, lane = thread & 31;
  int v = x[thread] - 100;
#pragma unroll
  for (int bit = 16; bit > 0; bit >>= 1) v = max(v, __shfl_xor_sync(~0u, v, bit));
  if (lane == 0) {
    partial[thread >> 5] = v;
  }
  __syncthreads();
  int best = lane < 6 ? partial[lane] : -3;
  for (int bit = 1; bit < 32; bit <<= 1) best = max(best, __shfl_xor_sync(~0u, best, bit));
  x[thread] = best;
}

__device__ float warp_least(float v) {
  for (int bit = 16; bit > 0; bit /= 2) v = fminf(v, __shfl_xor_sync(~0u, v, bit));
  return v;
}

__global__ void float_least_of_rows(float *x, int rows) {
  __shared__ float partial[32];
  for (int row = blockIdx.x; row < rows; row += gridDim.x) {
    float own = warp_least(x[row * 128 + threadIdx.x] + row);
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = own;
    __syncthreads();
    if (threadIdx.x < 32) {
      float least = warp_least(threadIdx.x < 4 ? partial[threadIdx.x] : FLT_MAX);
      x[row * 128 + threadIdx.x] = least;
    }
    __syncthreads();
  }
}

__global__ void keep_three_warps(int *x) {
  __shared__ int partial[32];
  int v = header_sum(x[threadIdx.x]);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = v;
  __syncthreads();
  v = threadIdx.x < 3 ? partial[threadIdx.x] : 0;
  v = header_sum(v);
  if (threadIdx.x == 0) x[0] = v;
}

__global__ void keep_warp_total_used(int *x) {
  __shared__ int partial[32];
  int v = header_sum(x[threadIdx.x]);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = v;
  __syncthreads();
  if (threadIdx.x < 32) {
    v = threadIdx.x < 4 ? partial[threadIdx.x] : 0;
    v = header_sum(v);
  }
  if (threadIdx.x % 32 == 0) x[threadIdx.x] = v;
}

__global__ void keep_partial_left_out(int *x) {
  __shared__ int partial[32];
  int v = header_sum(x[threadIdx.x]);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = v;
  __syncthreads();
  v = threadIdx.x < 3 ? partial[threadIdx.x] : 0;
  v = header_sum(v);
  if (threadIdx.x == 0) x[0] = v;
}

__global__ void keep_partial_read_again(int *x) {
  __shared__ int partial[32];
  int v = header_sum(x[threadIdx.x]);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = v;
  __syncthreads();
  v = threadIdx.x < 4 ? partial[threadIdx.x] : 0;
  v = header_sum(v);
  if (threadIdx.x == 0) x[0] = v - partial[1];
}

__global__ void keep_filler_of_one(int *x) {
  __shared__ int partial[32];
  int v = header_sum(x[threadIdx.x]);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = v;
  __syncthreads();
  v = threadIdx.x < 4 ? partial[threadIdx.x] : 1;
  v = header_sum(v);
  if (threadIdx.x == 0) x[0] = v;
}

__global__ void keep_second_lane_used(int *x) {
  __shared__ int partial[32];
  int v = header_sum(x[threadIdx.x]);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = v;
  __syncthreads();
  v = threadIdx.x < 4 ? partial[threadIdx.x] : 0;
  v = header_sum(v);
  if (threadIdx.x < 2) x[threadIdx.x] = v;
}

__global__ void keep_early_return(int *x, int count) {
  __shared__ int partial[32];
  if (threadIdx.x >= count) return;
  int v = header_sum(x[threadIdx.x]);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = v;
  __syncthreads();
  v = threadIdx.x < 4 ? partial[threadIdx.x] : 0;
  v = header_sum(v);
  if (threadIdx.x == 0) x[0] = v;
}

int main() {
  with_data<long long>([](long long *x) { sum_in_helper<<<1, 1024>>>(x); });
  with_data<long long>([](long long *x) { sum_in_helper<<<1, 64>>>(x); });
  with_data<int>([](int *x) { sum_by_template<192><<<1, 192>>>(x); });
  with_data<int>([](int *x) { keep_other_instance<4><<<1, 128>>>(x); });
  with_data<int>([](int *x) { keep_other_instance<3><<<1, 128>>>(x); });
  with_data<int>([](int *x) { greatest_in_all_threads<<<1, dim3(24, 8)>>>(x); });
  with_data<float>([](float *x) { float_least_of_rows<<<2, 128>>>(x, 5); });
  with_data<int>([](int *x) { keep_three_warps<<<1, 96>>>(x); });
  with_data<int>([](int *x) { keep_warp_total_used<<<1, 128>>>(x); });
  with_data<int>([](int *x) { keep_partial_left_out<<<1, 128>>>(x); });
  with_data<int>([](int *x) { keep_partial_read_again<<<1, 128>>>(x); });
  with_data<int>([](int *x) { keep_filler_of_one<<<1, 128>>>(x); });
  with_data<int>([](int *x) { keep_second_lane_used<<<1, 128>>>(x); });
  with_data<int>([](int *x) { keep_early_return<<<1, 128>>>(x, 100); });
}
