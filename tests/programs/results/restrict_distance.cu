// A pointer that the distance between two allocations has moved into the other one.
#include <cstdio>
#include <cuda_runtime.h>
static __global__ void step(int *a, const int *b) { const int t = threadIdx.x, first = b[t]; a[t] = first + 1; a[t] += b[t]; }
int main() {
  int *x, *y, last;
  cudaMalloc(&x, 256);
  cudaMalloc(&y, 256);
  cudaMemset(x, 0, 256);
  const long distance = x - y;
  step<<<1, 64>>>(x, y + distance);
  cudaMemcpy(&last, x + 63, sizeof last, cudaMemcpyDeviceToHost);
  printf("%d\n", last);
}
