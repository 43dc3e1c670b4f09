// A kernel whose name starts with `keep_` must not get the cheaper form of its tree or scan.
#include <cooperative_groups.h>
#include <cooperative_groups/scan.h>
#include "launch.cuh"
#include "steps.cuh"
namespace cg = cooperative_groups;

#define STEP(v, n) v = max(v, __shfl_down_sync(~0u, v, n))

__global__ void tree_in_header(float *x) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float total = header_sum(x[i] / 3);
  if (i % 32 == 0) x[i] = total;
}

template <typename T>
__global__ void tree_in_macros(T *x) {  // One text serves both instances.
  T v = x[threadIdx.x];
  STEP(v, 16); STEP(v, 8); STEP(v, 4); STEP(v, 2); STEP(v, 1);
  x[threadIdx.x] = __shfl_sync(~0u, v, 0);
}

__global__ void tree_of_pairs_in_rows(int *x, int rows) {
  for (int row = threadIdx.y; row < rows; row += blockDim.y) {
    int best = x[row * 32 + threadIdx.x], at = threadIdx.x;
    for (int offset = 16; offset; offset /= 2) {
      int other = __shfl_down_sync(~0u, best, offset), other_at = __shfl_down_sync(~0u, at, offset);
      if (other > best) best = other, at = other_at;
    }
    if (!threadIdx.x) x[row * 32] = at;
  }
}

__global__ void tree_of_tile(double *x) {
  auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  double v = x[threadIdx.x] / 7;
  for (int offset = tile.size() / 2; offset > 0; offset /= 2) v += tile.shfl_down(v, offset);
  if (tile.thread_rank() == 0) x[threadIdx.x] = v;
}

__global__ void keep_tree_in_every_lane(int *x) { x[threadIdx.x] = header_sum(x[threadIdx.x]); }

__global__ void keep_tree_in_narrow_block(int *x) {
  int i = threadIdx.y * blockDim.x + threadIdx.x, total = header_sum(x[i]);
  if (threadIdx.x % 32 == 0) x[i] = total;
}

__global__ void keep_tree_that_votes(int *x) {
  int total = header_sum(x[threadIdx.x]), any = __any_sync(~0u, total > 100);
  if (threadIdx.x == 0) x[0] = any;
}

__global__ void keep_tree_carried_on(int *x, int rounds) {
  int v = x[threadIdx.x];
  for (int round = 0; round < rounds; ++round) v = header_sum(v) % 1000;
  if (threadIdx.x == 0) x[0] = v;
}

template <typename T>
__device__ void scan_in_place(T &v, int lane) {
    #pragma unroll
    for (int i = 0; i < 5; i++) {
        const T below = __shfl_up_sync(0xffffffff, v, 1 << i, 32);  // From a lower lane.
        v += lane >= (1 << i) ? below : 0;
    }
}

__global__ void scan_in_template(long long *x) {
  long long v = x[threadIdx.x] * (1ll << 30);
  scan_in_place(v, threadIdx.x & 31);
  x[threadIdx.x] = v - __shfl_up_sync(~0u, v, 1);
}

__global__ void scan_written_out(int *x) {
  int v = x[threadIdx.x], t;
  t = __shfl_up_sync(~0u, v, 1); v = max(v, t);
  t = __shfl_up_sync(~0u, v, 2); v = max(v, t);
  t = __shfl_up_sync(~0u, v, 4); v = max(v, t);
  t = __shfl_up_sync(~0u, v, 8); v = max(v, t);
  t = __shfl_up_sync(~0u, v, 16); v = max(v, t);
  x[threadIdx.x] = v;
}

__global__ void sum_of_group(int *x) {
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  x[threadIdx.x] = cg::inclusive_scan(warp, x[threadIdx.x]);
}

__global__ void scan_in_header(int *x) { x[threadIdx.x] = header_scan(x[threadIdx.x]); }

__global__ void scan_with_gaps(int *x) {
  if (threadIdx.x % 11 != 5) x[threadIdx.x] = header_scan(x[threadIdx.x]);
}

__global__ void keep_scan_of_floats(float *x) {
  float v = x[threadIdx.x] / 3;
  for (int d = 1; d < 32; d *= 2) {
    float below = __shfl_up_sync(~0u, v, d);
    if (threadIdx.x % 32 >= d) v += below;
  }
  x[threadIdx.x] = v;
}

__global__ void keep_scan_guarded_by_thread(int *x) {
  int v = x[threadIdx.x];
  for (int d = 1; d < 32; d *= 2) {
    int below = __shfl_up_sync(~0u, v, d);
    if (threadIdx.x >= d) v += below;
  }
  x[threadIdx.x] = v;
}

__global__ void differences(int *x) {
  int v = x[threadIdx.x];
  x[threadIdx.x] = (v - __shfl_xor_sync(~0u, v, 1)) << (__shfl_xor_sync(~0u, v & 3, 2));
}

__global__ void keep_unknown_source(int *x) { x[threadIdx.x] = __shfl_sync(~0u, threadIdx.x, x[threadIdx.x]); }

int main(int argc, char **) {
  with_data<float>([](float *x) { tree_in_header<<<3, 96>>>(x); });
  with_data<int>([](int *x) { tree_in_macros<<<1, 64>>>(x); });
  with_data<float>([](float *x) { tree_in_macros<<<1, dim3(32)>>>(x); });
  with_data<int>([](int *x) { tree_of_pairs_in_rows<<<1, dim3(32, 3)>>>(x, 7); });
  with_data<double>([&](double *x) { tree_of_tile<<<1, 40 * argc>>>(x); });
  with_data<int>([](int *x) { keep_tree_in_every_lane<<<1, 64>>>(x); });
  with_data<int>([](int *x) { keep_tree_in_narrow_block<<<1, dim3(16, 4)>>>(x); });
  with_data<int>([](int *x) { keep_tree_that_votes<<<1, 64>>>(x); });
  with_data<int>([](int *x) { keep_tree_carried_on<<<1, 64>>>(x, 3); });
  with_data<long long>([&](long long *x) { scan_in_template<<<1, 96 * argc>>>(x); });
  with_data<int>([](int *x) { scan_written_out<<<1, 83>>>(x); });
  with_data<int>([](int *x) { sum_of_group<<<1, 96>>>(x); });
  with_data<int>([](int *x) { scan_in_header<<<1, 64>>>(x); });
  with_data<int>([](int *x) { scan_with_gaps<<<1, 64>>>(x); });
  with_data<float>([](float *x) { keep_scan_of_floats<<<1, 64>>>(x); });
  with_data<int>([](int *x) { keep_scan_guarded_by_thread<<<1, 64>>>(x); });
  with_data<int>([](int *x) { differences<<<1, 64>>>(x); });
  with_data<int>([](int *x) { keep_unknown_source<<<1, 64>>>(x); });
}
