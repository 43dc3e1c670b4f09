// Idioms that are free of races only by a fence, an atomic, a mask or a barrier in the right place.
#include <cooperative_groups.h>
#include <cstdio>
#include <cuda/atomic>
#include <numeric>
#include <vector>
namespace cg = cooperative_groups;

__device__ unsigned retired;
__global__ void lastBlockSums(const int *in, int *partial, int *total) {
  __shared__ int sums[64];
  __shared__ bool last;
  int t = threadIdx.x;
  sums[t] = in[blockIdx.x * 64 + t];
  __syncthreads();
  if (t < 32) {
    int v = sums[t] + sums[t + 32];
    for (int step = 16; step; step /= 2) {
      sums[t] = v;
      __syncwarp();
      if (t < step) v += sums[t + step];
      __syncwarp();
    }
    if (t == 0) {
      partial[blockIdx.x] = v;
      __threadfence();
      last = atomicInc(&retired, gridDim.x - 1) == gridDim.x - 1;
    }
  }
  __syncthreads();
  if (last && t < gridDim.x) atomicAdd(total, partial[t]);
}

__global__ void chainedScan(const int *in, int *out, int *prefix, int *ready, int *ticket) {
  __shared__ int tile, base, values[64];
  if (threadIdx.x == 0) tile = atomicAdd(ticket, 1);
  __syncthreads();
  values[threadIdx.x] = in[tile * 64 + threadIdx.x];
  for (int d = 1; d < 64; d *= 2) {
    __syncthreads();
    int left = threadIdx.x >= d ? values[threadIdx.x - d] : 0;
    __syncthreads();
    values[threadIdx.x] += left;
  }
  if (threadIdx.x == 63) {
    int before = 0;
    if (tile > 0) {
      cuda::atomic_ref<int, cuda::thread_scope_device> flag(ready[tile - 1]);
      while (!flag.load(cuda::memory_order_acquire)) {}
      before = prefix[tile - 1];
    }
    prefix[tile] = before + values[63];
    cuda::atomic_ref<int, cuda::thread_scope_device>(ready[tile]).store(1, cuda::memory_order_release);
    base = before;
  }
  __syncthreads();
  out[tile * 64 + threadIdx.x] = base + values[threadIdx.x];
}

__global__ void underLock(int *lock, int *tally) {
  if (threadIdx.x) return;
  while (atomicCAS(lock, 0, 1)) {}
  __threadfence();
  tally[blockIdx.x % 2] += blockIdx.x;
  __threadfence();
  atomicExch(lock, 0);
}

__global__ void bytesAndHalves(int *out) {
  __shared__ unsigned char bytes[64];
  __shared__ short halves[64];
  int t = threadIdx.x;
  bytes[t] = t;
  halves[t] = 2 * t;
  bytes[t] += halves[t];
  __syncthreads();
  if (t < 16) out[t] = reinterpret_cast<int *>(bytes)[t] % 1000;
}

__global__ void halvesOfAWarp(int *out) {
  __shared__ int slots[64];
  int t = threadIdx.x;
  unsigned mask = t & 16 ? 0xffff0000 : 0x0000ffff;
  slots[t] = t * t;
  __syncwarp(mask);
  int other = slots[t ^ 15];
  auto eight = cg::tiled_partition<8>(cg::this_thread_block());
  __syncwarp(mask);
  slots[t] = other + 1;
  eight.sync();
  out[t] = slots[t ^ 7];
}

__global__ void untilSettled(int *out) {
  __shared__ int labels[2][64];
  int t = threadIdx.x, side = 0, changed;
  labels[0][t] = (t * 37) % 64;
  __syncthreads();
  do {
    int least = min(labels[side][t], labels[side][t / 8 * 8 + (t + 1) % 8]);
    changed = least != labels[side][t];
    labels[side ^= 1][t] = least;
  } while (__syncthreads_or(changed));
  out[t] = labels[side][t];
}

__global__ void queueThenDrain(const int *in, int *out, int *found) {
  extern __shared__ int pool[];
  int *count = pool, *queue = pool + 1;
  if (threadIdx.x == 0) *count = 0;
  __syncthreads();
  int v = in[blockIdx.x * 64 + threadIdx.x];
  if (v % 3 == 0) queue[atomicAdd(count, 1)] = v, *found = 1;
  __syncthreads();
  if (threadIdx.x < *count) atomicAdd(out, queue[threadIdx.x]);
}

__global__ void acrossTheGrid(int *data, int *out) {
  cg::grid_group grid = cg::this_grid();
  int i = grid.thread_rank(), n = grid.size();
  for (int round = 0; round < 3; ++round) {
    data[i] = i + round + (round ? out[i] : 0);
    grid.sync();
    out[i] = data[n - 1 - i];
    grid.sync();
  }
}

__global__ void climbTree(int *nodes, int *visits, int leaves) {
  int node = leaves + blockIdx.x * blockDim.x + threadIdx.x;
  nodes[node] = node;
  for (node /= 2; node; node /= 2) {
    __threadfence();
    if (atomicAdd(&visits[node], 1) == 0) return;
    __threadfence();
    nodes[node] = nodes[2 * node] + nodes[2 * node + 1];
  }
}

const int N = 256;
int *zeros() {
  int *p;
  cudaMalloc(&p, N * sizeof(int));
  cudaMemset(p, 0, N * sizeof(int));
  return p;
}
void show(const char *name, int *p) {
  std::vector<int> h(N);
  cudaMemcpy(h.data(), p, N * sizeof(int), cudaMemcpyDeviceToHost);
  long long sum = 0;
  for (int i = 0; i < N; ++i) sum += (i + 1LL) * h[i];
  printf("%s %lld\n", name, sum);
}

int main() {
  std::vector<int> h(N);
  std::iota(h.begin(), h.end(), 1);
  int *in = zeros(), *out;
  cudaMemcpy(in, h.data(), N * sizeof(int), cudaMemcpyHostToDevice);
  lastBlockSums<<<4, 64>>>(in, zeros(), out = zeros());
  show("last block", out);
  chainedScan<<<4, 64>>>(in, out = zeros(), zeros(), zeros(), zeros());
  show("chained scan", out);
  underLock<<<8, 32>>>(zeros(), out = zeros());
  show("lock", out);
  bytesAndHalves<<<1, 64>>>(out = zeros());
  show("bytes", out);
  halvesOfAWarp<<<1, 64>>>(out = zeros());
  show("masks", out);
  untilSettled<<<1, 64>>>(out = zeros());
  show("settled", out);
  queueThenDrain<<<4, 64, 65 * sizeof(int)>>>(in, out = zeros(), zeros());
  show("queue", out);
  int *data = zeros();
  out = zeros();
  void *arguments[] = {&data, &out};
  cudaLaunchCooperativeKernel((void *)acrossTheGrid, 4, 64, arguments);
  show("grid", out);
  climbTree<<<2, 64>>>(out = zeros(), zeros(), 128);
  show("tree", out);
}
