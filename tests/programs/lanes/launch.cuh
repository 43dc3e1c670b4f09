#pragma once

#include <cstdio>

constexpr int COUNT = 2048;

// Runs one launch on fresh data, and copies the results back.
template <typename T, typename Launch>
void with_data(Launch launch) {
  T host[COUNT], *data;
  for (int i = 0; i < COUNT; ++i) host[i] = T(i * 37 % 101 - 50);
  cudaMalloc(&data, sizeof host);
  cudaMemcpy(data, host, sizeof host, cudaMemcpyHostToDevice);
  launch(data);
  cudaMemcpy(host, data, sizeof host, cudaMemcpyDeviceToHost);
  cudaFree(data);
}
