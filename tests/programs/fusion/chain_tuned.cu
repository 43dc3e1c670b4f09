// The other passes tune the bodies of fused kernels, as far as that is right for every member.
// Launches executed after fusion, at most: 3
#include <cstdio>
#include <cuda_runtime.h>

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

static __global__ void scale(float *t, const float *x, float factor) { t[INDEX] = x[INDEX] * factor; }

static __global__ void warp_sum(float *sums, const float *t) {
  float value = t[INDEX];
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffff, value, offset);
  if (threadIdx.x % 32 == 0) atomicAdd(sums, value);
}

static __global__ void first_lanes(float *sums, const float *t) {
  float value = t[INDEX];
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffff, value, offset);
  if (threadIdx.x % 32 == 0) atomicAdd(sums, value);
}

// Every lane keeps what it gets, so the trees of a kernel that is fused with it must stay exact.
static __global__ void every_lane(float *t) { t[INDEX] = __shfl_down_sync(0xffffffff, t[INDEX], 8); }

static __global__ void transpose(float *t) {
  __shared__ float tile[32][32];
  for (int row = 0; row < 32; ++row) tile[row][threadIdx.x] = t[INDEX] + row;
  __syncthreads();
  t[INDEX] = tile[threadIdx.x][3];
}

static __global__ void halve(float *t) { t[INDEX] /= 2; }

static void show(const float *device, int count) {
  float host[256];
  cudaMemcpy(host, device, count * sizeof(float), cudaMemcpyDeviceToHost);
  unsigned sum = 0;
  for (int i = 0; i < count; ++i) sum = sum * 31u + unsigned(host[i]);
  printf("%u\n", sum);
}

int main() {
  float host[256], *x, *t, *sums;
  for (int i = 0; i < 256; ++i) host[i] = float(i % 23);
  cudaMalloc(&x, sizeof host);
  cudaMalloc(&t, sizeof host);
  cudaMalloc(&sums, sizeof(float));
  cudaMemcpy(x, host, sizeof host, cudaMemcpyHostToDevice);
  cudaMemset(sums, 0, sizeof(float));

  scale<<<2, 128>>>(t, x, 2.0f);
  warp_sum<<<2, 128>>>(sums, t);
  show(sums, 1);

  first_lanes<<<2, 128>>>(sums, t);
  every_lane<<<2, 128>>>(t);
  show(sums, 1);
  show(t, 256);

  transpose<<<8, 32>>>(t);
  halve<<<8, 32>>>(t);
  show(t, 256);
}
