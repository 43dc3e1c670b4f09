// nvcc: -lcuda
// Streams that wait for a word of memory, and a host function that waits for the main thread.
#include <atomic>
#include <cstdio>
#include <cuda.h>

__global__ void add(int *data, int amount) { *data = *data * 2 + amount; }

int main() {
  int *flag, *data;
  cudaHostAlloc(&flag, 4, cudaHostAllocMapped), cudaMallocManaged(&data, 4);
  cudaStream_t a, b;
  cudaStreamCreateWithFlags(&a, cudaStreamNonBlocking), cudaStreamCreateWithFlags(&b, cudaStreamNonBlocking);
  *flag = *data = 0;
  add<<<1, 1>>>(data, 0);
  cudaDeviceSynchronize();

  cuStreamWaitValue32(a, (CUdeviceptr)flag, 2, CU_STREAM_WAIT_VALUE_GEQ);
  add<<<1, 1, 0, a>>>(data, 1);
  add<<<1, 1, 0, b>>>(data, 10);
  cuStreamWriteValue32(b, (CUdeviceptr)flag, 3, 0);
  cudaDeviceSynchronize();
  printf("%d\n", *data);

  std::atomic<bool> open(false);
  cudaLaunchHostFunc(a, [](void *open) { while (!*static_cast<std::atomic<bool> *>(open)) {} }, &open);
  add<<<1, 1, 0, a>>>(data, 1);
  printf("held %d\n", cudaStreamQuery(a) == cudaErrorNotReady);
  open = true;
  cudaStreamSynchronize(a);
  printf("%d\n", *data);
}
