// Streams and the host, each ordered in a different way.
#include <cstdio>
#include <cstring>
#include <thread>

const int N = 128, BYTES = N * sizeof(int);
__global__ void add(int *data, int amount) { data[threadIdx.x] += amount + threadIdx.x; }
__global__ void combine(int *out, const int *a, const int *b) { out[threadIdx.x] = a[threadIdx.x] * 3 + b[threadIdx.x]; }
int sum(const int *h) {
  int total = 0;
  for (int i = 0; i < N; ++i) total += h[i];
  return total;
}
void CUDART_CB doubleAll(void *data) {
  for (int i = 0; i < N; ++i) static_cast<int *>(data)[i] *= 2;
}

int main() {
  cudaStream_t s[2], blocking;
  cudaEvent_t done[2];
  int *d[2], *pinned[2], *managed, plain[N];
  cudaStreamCreate(&blocking);
  cudaMallocManaged(&managed, 2 * BYTES);
  for (int i = 0; i < 2; ++i) {
    cudaStreamCreateWithFlags(&s[i], cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&done[i], cudaEventDisableTiming);
    cudaMalloc(&d[i], BYTES);
    cudaMallocHost(&pinned[i], BYTES);
  }

  int total = 0;
  for (int chunk = 0; chunk < 8; ++chunk) {
    int k = chunk % 2;
    cudaEventSynchronize(done[k]);
    if (chunk >= 2) total += sum(pinned[k]);
    if (chunk >= 6) continue;
    for (int i = 0; i < N; ++i) pinned[k][i] = chunk;
    cudaMemcpyAsync(d[k], pinned[k], BYTES, cudaMemcpyHostToDevice, s[k]);
    add<<<1, N, 0, s[k]>>>(d[k], chunk);
    cudaMemcpyAsync(pinned[k], d[k], BYTES, cudaMemcpyDeviceToHost, s[k]);
    cudaEventRecord(done[k], s[k]);
  }
  printf("double buffering %d\n", total);

  add<<<1, N, 0, s[0]>>>(d[0], 1);
  add<<<1, N, 0, s[1]>>>(d[1], 2);
  cudaEventRecord(done[1], s[1]);
  cudaStreamWaitEvent(s[0], done[1]);
  combine<<<1, N, 0, s[0]>>>(pinned[0], d[0], d[1]);
  while (cudaStreamQuery(s[0]) == cudaErrorNotReady) {}
  printf("joined and polled %d\n", sum(pinned[0]));

  cudaMemcpyAsync(pinned[1], d[1], BYTES, cudaMemcpyDeviceToHost, s[1]);
  cudaLaunchHostFunc(s[1], doubleAll, pinned[1]);
  cudaMemcpyAsync(d[1], pinned[1], BYTES, cudaMemcpyHostToDevice, s[1]);
  cudaMemcpyAsync(plain, d[1], BYTES, cudaMemcpyDeviceToHost, s[1]);
  cudaEventRecord(done[1], s[1]);
  while (cudaEventQuery(done[1]) != cudaSuccess) {}
  printf("callback %d\n", sum(plain));

  memset(managed, 0, 2 * BYTES);
  add<<<1, N, 0, blocking>>>(managed, 5);
  for (int i = 0; i < N; ++i) managed[N + i] = i;
  cudaMemcpy(plain, d[0], BYTES, cudaMemcpyDeviceToHost);
  printf("the null stream waits %d %d\n", sum(managed), sum(managed + N));

  cudaMemcpyAsync(d[0], pinned[0], BYTES, cudaMemcpyHostToDevice, s[0]);
  printf("reading what a copy reads %d\n", sum(pinned[0]));
  cudaMemcpyAsync(d[1], plain, BYTES, cudaMemcpyHostToDevice, s[0]);
  memset(plain, 0, BYTES);
  int *scratch;
  cudaMallocAsync(&scratch, BYTES, s[0]);
  combine<<<1, N, 0, s[0]>>>(scratch, d[0], d[1]);
  cudaMemcpyAsync(pinned[1], scratch, BYTES, cudaMemcpyDeviceToHost, s[0]);
  cudaFreeAsync(scratch, s[0]);
  std::thread([&] { cudaStreamSynchronize(s[0]); }).join();
  printf("another thread waits %d\n", sum(pinned[1]));

  add<<<1, N>>>(managed, 1);
  cudaFree(d[0]);
  printf("a free waits %d\n", sum(managed));
}
