// Programs whose ports differ from the reference in one way each. The argument picks the case.
// Under BY_HAND it stands for a port that somebody has edited.
#include <cstring>
#include <cuda_runtime.h>

#ifndef BY_HAND
#define BY_HAND 0
#endif

struct Padded { char tag; int value; };

__global__ void accumulate(float *sums) { sums[threadIdx.x] += threadIdx.x; }
__global__ void read_tile(float *out) {
  __shared__ float tile[64];
  if (threadIdx.x < 60) tile[threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x];
}
__global__ void fill_some(Padded *out) {
  Padded item;
  item.tag = 1, item.value = threadIdx.x;
  if (threadIdx.x < 9) out[threadIdx.x] = item;
}
__global__ void scale(float *x) {
  float v = threadIdx.x + 1;
  x[threadIdx.x] = BY_HAND ? v * (1 / 7.f) : v / 7;
}
// Once the loop is unrolled, the product contracts into the difference, which magnifies its rounding.
__global__ void cancel(float *x) {
  float v = 1 + threadIdx.x / 999.f, rest = v * v;
  for (int i = 0; i < 2; i++) rest -= i == 0 ? 1 : BY_HAND && threadIdx.x == 40 ? 1e-6f : 0;
  x[threadIdx.x] = rest;
}
// The lanes of a wavefront take turns at each step, so the order of the terms depends on its width.
__global__ void sum(float *total) {
  for (int i = 0; i < 200; i++) atomicAdd(total, (threadIdx.x < 32 ? 1000 : -1000) / (3.f + i + threadIdx.x % 33));
}
__global__ void count_up(int *counter) {
  while (atomicAdd(counter, BY_HAND ? 2 : 1) != 9) {}
}

int main(int, char **argv) {
  auto is = [&](const char *name) { return !strcmp(argv[1], name); };
  float host[64], *x;
  cudaMalloc(&x, sizeof host);
  if (is("sum") || is("count_up")) cudaMemset(x, 0, sizeof host);
  if (is("accumulate")) accumulate<<<1, 64>>>(x);
  if (is("read_tile")) read_tile<<<1, 64>>>(x);
  if (is("fill_some")) fill_some<<<1, 64>>>((Padded *)x);
  if (is("scale")) scale<<<1, 64>>>(x);
  if (is("cancel")) cancel<<<1, 64>>>(x);
  if (is("sum")) sum<<<1, 64>>>(x);
  if (is("count_up")) count_up<<<1, 1>>>((int *)x);
  cudaMemcpy(host, x, sizeof host, cudaMemcpyDeviceToHost);
}
