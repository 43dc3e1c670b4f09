// Splits its work over all the devices that there are, and prints what does not depend on their number.
#include <cstdio>
#include <thread>
#include <vector>
#define CHECK(call) do { cudaError_t e = (call); if (e != cudaSuccess) printf("line %d failed\n", __LINE__); } while (0)

const int PARTS = 4, N = 64, BYTES = N * sizeof(int);
__constant__ int weight;
__global__ void fill(int *data, int first) { data[threadIdx.x] = (first + threadIdx.x) * weight; }
__global__ void unweigh(int *data) { data[threadIdx.x] /= weight; }
__global__ void addTo(int *sums, const int *data) { sums[threadIdx.x] += data[threadIdx.x]; }

int main() {
  int count;
  CHECK(cudaGetDeviceCount(&count));
  printf("one too many: %d\n", cudaSetDevice(count) == cudaErrorInvalidDevice);
  cudaGetLastError();
  for (int device = 0; device < count; ++device) {
    int value = device + 2;
    CHECK(cudaSetDevice(device));
    CHECK(cudaMemcpyToSymbol(weight, &value, sizeof value));
  }
  int *data[PARTS];
  cudaStream_t streams[PARTS];
  cudaEvent_t filled[PARTS];
  std::vector<std::thread> threads;
  for (int part = 0; part < PARTS; ++part) threads.emplace_back([&, part] {
    int device;
    CHECK(cudaGetDevice(&device));
    if (device != 0) printf("a thread starts on device %d\n", device);
    CHECK(cudaSetDevice(part % count));
    CHECK(cudaStreamCreate(&streams[part]));
    CHECK(cudaEventCreate(&filled[part]));
    CHECK(cudaMalloc(&data[part], BYTES));
    fill<<<1, N, 0, streams[part]>>>(data[part], part * N);
    int value;
    CHECK(cudaMemcpyFromSymbol(&value, weight, sizeof value));
    if (value != part % count + 2) printf("the devices share a constant\n");
    unweigh<<<1, N, 0, streams[part]>>>(data[part]);
    CHECK(cudaEventRecord(filled[part], streams[part]));
  });
  for (std::thread &thread : threads) thread.join();

  CHECK(cudaSetDevice(0));
  int *staged, itself, owners = 0;
  CHECK(cudaMalloc(&staged, BYTES));
  CHECK(cudaDeviceCanAccessPeer(&itself, 0, 0));
  for (int part = 1; part < PARTS; ++part) {
    cudaPointerAttributes attributes;
    CHECK(cudaPointerGetAttributes(&attributes, data[part]));
    owners += attributes.device == part % count;
    int reachable = 0;
    CHECK(cudaDeviceCanAccessPeer(&reachable, 0, part % count));
    CHECK(cudaStreamWaitEvent(streams[0], filled[part]));
    if (reachable && part == 1) {
      CHECK(cudaDeviceEnablePeerAccess(1, 0));
      addTo<<<1, N, 0, streams[0]>>>(data[0], data[part]);
    } else {
      CHECK(cudaMemcpyPeerAsync(staged, 0, data[part], part % count, BYTES, streams[0]));
      addTo<<<1, N, 0, streams[0]>>>(data[0], staged);
    }
  }
  int sums[N];
  CHECK(cudaMemcpy(sums, data[0], BYTES, cudaMemcpyDeviceToHost));
  printf("own peer %d, owners %d, sums %d %d\n", itself, owners, sums[0], sums[N - 1]);
}
