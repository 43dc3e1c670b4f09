#pragma once
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>
#include <cuda_runtime.h>
#define FULL 0xffffffffu
static inline unsigned mix(unsigned x) { x = (x + 1) * 0x9e3779b1u; x ^= x >> 15; x *= 0x85ebca6bu; return x ^ (x >> 13); }
// Declares a device array whose element i is the given expression.
#define DEVICE(T, p, count, ...) T *p; cudaMalloc((void **)&p, (count) * sizeof(T)); \
  { std::vector<T> h_(count); for (int i = 0; i < int(count); i++) h_[i] = (__VA_ARGS__); \
    cudaMemcpy(p, h_.data(), (count) * sizeof(T), cudaMemcpyHostToDevice); }
template <class T> std::vector<T> fetch(const T *p, int n) {
  std::vector<T> h(n);
  cudaError_t e = cudaMemcpy(h.data(), p, n * sizeof(T), cudaMemcpyDeviceToHost);
  if (e != cudaSuccess) { printf("FAILED: %s\n", cudaGetErrorString(e)); exit(1); }
  return h;
}
template <class T> void one_nan(T &) {}
inline void one_nan(float &x) { if (x != x) x = -777.f; }
inline void one_nan(double &x) { if (x != x) x = -777.; }
// A digest, and the first bytes.
template <class T> void show(const char *label, const T *p, int n) {
  std::vector<T> h = fetch(p, n);
  for (T &x : h) one_nan(x);
  const unsigned char *b = (const unsigned char *)h.data();
  unsigned d = 2166136261u;
  for (size_t i = 0; i < n * sizeof(T); i++) d = (d ^ b[i]) * 16777619u;
  printf("%s: %08x [", label, d);
  for (size_t i = 0; i < 16 && i < n * sizeof(T); i++) printf(i && i % 4 == 0 ? " %02x" : "%02x", b[i]);
  printf("]\n"); fflush(stdout);
}
template <class T> void list(const char *label, const T *p, int n, int digits = 12) {
  printf("%s:", label);
  for (T x : fetch(p, n)) { one_nan(x); printf(" %.*g", digits, (double)x); }
  printf("\n"); fflush(stdout);
}
