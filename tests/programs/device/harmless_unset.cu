// Reads of unset memory that never reach a result.
#include <cstdio>
struct Particle { char kind; double mass; short cell; };

__global__ void make(Particle *p) { p[threadIdx.x].kind = 1, p[threadIdx.x].mass = threadIdx.x, p[threadIdx.x].cell = 3; }
__global__ void reverse(Particle *to, const Particle *from) {
  __shared__ Particle staged[32];
  staged[threadIdx.x] = from[threadIdx.x];
  __syncthreads();
  to[threadIdx.x] = staged[31 - threadIdx.x];
}
__global__ void weigh(float *out, const Particle *p) { out[threadIdx.x] = p[threadIdx.x].kind * p[threadIdx.x].mass + p[threadIdx.x].cell; }

__global__ void place(float4 *p) { p[threadIdx.x].x = 1, p[threadIdx.x].y = threadIdx.x, p[threadIdx.x].z = 2; }
__global__ void drift(float4 *p) {
  float4 v = p[threadIdx.x];
  v.x += v.y;
  p[threadIdx.x] = v;
}
__global__ void norms(float *out, const float4 *p) {
  float4 v = p[threadIdx.x];
  out[threadIdx.x] = v.x * v.x + v.z;
}

__global__ void ragged(float *out, int n) {
  __shared__ float tile[33];
  int t = threadIdx.x;
  if (t < n) tile[t] = t;
  __syncthreads();
  float right = tile[t + 1], here = tile[t];
  float moved = __shfl_down_sync(~0u, here, 1);
  out[t] = t + 1 < n ? here + right + moved : 0;
}

__global__ void scaleOrSet(float *out, float beta) {
  float old = out[threadIdx.x];
  out[threadIdx.x] = beta == 0 ? 7 : beta * old + 7;
}

__global__ void setBits(float *out, unsigned *words) {
  unsigned w = (words[threadIdx.x] & ~0xffu) | threadIdx.x;
  out[threadIdx.x] = w & 0xff;
}

__global__ void unguardedTail(float *out) {
  __shared__ float sums[48];
  int t = threadIdx.x;
  sums[t] = t;
  for (int step = 16; step; step /= 2) {
    __syncwarp();
    float v = sums[t] + sums[t + step];
    __syncwarp();
    sums[t] = v;
  }
  __syncwarp();
  out[t] = sums[0];
}

template <class T> T *fresh() {
  T *p;
  cudaMalloc(&p, 32 * sizeof(T));
  return p;
}
void show(const char *name, float *p) {
  float h[32], sum = 0;
  cudaMemcpy(h, p, sizeof h, cudaMemcpyDeviceToHost);
  for (int i = 0; i < 32; ++i) sum += h[i] * (i + 1);
  printf("%s %g\n", name, sum);
}
int main() {
  float *out;
  Particle *a = fresh<Particle>(), *b = fresh<Particle>();
  make<<<1, 32>>>(a);
  reverse<<<1, 32>>>(b, a);
  weigh<<<1, 32>>>(out = fresh<float>(), b);
  show("padding", out);
  float4 *p = fresh<float4>();
  place<<<1, 32>>>(p);
  drift<<<1, 32>>>(p);
  norms<<<1, 32>>>(out = fresh<float>(), p);
  show("fourth part", out);
  ragged<<<1, 32>>>(out = fresh<float>(), 20);
  show("ragged", out);
  scaleOrSet<<<1, 32>>>(out = fresh<float>(), 0);
  show("beta", out);
  setBits<<<1, 32>>>(out = fresh<float>(), fresh<unsigned>());
  show("bits", out);
  unguardedTail<<<1, 32>>>(out = fresh<float>());
  show("tail", out);
}
