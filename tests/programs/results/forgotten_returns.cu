// Missing returns whose value nobody uses: methods, operators, macros, lambdas, loops, switches and structs.
#include "parts/check.h"
#include "parts/forest.cuh"
struct Box {
  float lo, hi;
  __device__ Box &operator+=(float x) { lo = fminf(lo, x); hi = fmaxf(hi, x); }
};
__device__ int put(int *slots, int n, int key) { for (int j = 0; j < n; j++) if (slots[j] == 0 || slots[j] == key) { slots[j] = key; return j; } }
__device__ float2 bounce(int side, int *v) { switch (side) { case 0: *v = -*v; return make_float2(1, 0); case 1: *v += 5; break; case 2: return make_float2(0, 1); } }
__device__ __noinline__ int *stage(int *s, int v) { s[threadIdx.x] = v; __syncthreads(); if (v < 0) return s; }
__global__ void unite(const int *in, int *o) {
  Forest<int> f{o + threadIdx.x * 8};
  for (int j = 0; j < 8; j++) f.parent[j] = j;
  for (int j = 0; j < 7; j++) f.link(in[threadIdx.x + j] % 8, in[threadIdx.x + j + 70] % 8);
}
__global__ void clamps(const int *in, int *o) { int t = threadIdx.x; o[t] = in[t]; lower_to(o + t, 70); raise_to(o + t, 20); }
__global__ void boxes(const int *in, int *o) { Box b{1e9f, -1e9f}; for (int j = 0; j < 5; j++) b += in[threadIdx.x + j]; o[threadIdx.x] = b.hi - b.lo; }
__global__ void sets(const int *in, int *o) { for (int j = 0; j < 9; j++) put(o + threadIdx.x * 8, in[0] % 2 + 3, in[threadIdx.x + j] % 9 + 1); }
__global__ void walls(const int *in, int *o) { int v = in[threadIdx.x]; bounce(v % 4, &v); o[threadIdx.x] = v; }
__global__ void closure(const int *in, int *o) {
  int n = 0;
  auto emit = [&](int v) -> bool { if (v % 3 == 0) return false; o[threadIdx.x * 8 + n++] = v; };
  for (int j = 0; j < 8; j++) emit(in[threadIdx.x + j]);
}
__global__ void staged(const int *in, int *o) { __shared__ int s[64]; stage(s, in[threadIdx.x] - 30); o[threadIdx.x] = s[63 - threadIdx.x]; }
int main() {
  DEVICE(int, in, 200, mix(i) % 100) DEVICE(int, o, 512, 0)
#define GO(k) cudaMemset(o, 0, 2048); k<<<1, 64>>>(in, o); show(#k, o, 512);
  GO(unite) GO(clamps) GO(boxes) GO(sets) GO(walls) GO(closure) GO(staged)
}
