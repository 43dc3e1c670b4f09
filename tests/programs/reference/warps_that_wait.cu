// Threads of one warp that wait for one another in ways that only independent scheduling allows.
#include <cstdio>
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

// Each kind of operation is met from two branches.
__global__ void two_branches(int *out) {
  int t = threadIdx.x, all_same, v = out[t] + t * 7 % 13 - 5, r;
  if (t % 3 == 0) {
    r = __ballot_sync(~0u, v > 0) % 1000 + __any_sync(~0u, v == 7) + 2 * __all_sync(~0u, v > -5);
    r += __reduce_min_sync(~0u, v) + __reduce_max_sync(~0u, unsigned(v)) % 97 + __reduce_add_sync(~0u, v);
    r += __match_any_sync(~0u, v) % 1000 + __match_all_sync(~0u, 1ll << 40, &all_same) % 7 + all_same;
    r += int(__shfl_up_sync(~0u, v * 0.5, 3, 8) * 2);
    atomicAdd(out + 64, 1);
  } else {
    atomicAdd(out + 65, 1);
    r = __ballot_sync(~0u, v < 0) % 999 + __any_sync(~0u, false) + 4 * __all_sync(~0u, true);
    r -= __reduce_min_sync(~0u, 2 * v) + __reduce_max_sync(~0u, unsigned(t)) % 89 + __reduce_add_sync(~0u, t);
    r += __match_any_sync(~0u, v + 1) % 999 + __match_all_sync(~0u, 1ll << 40, &all_same) % 5 + all_same;
    r += int(__shfl_up_sync(~0u, v * 1.5, 2, 8) * 4);
  }
  out[t] = r;
}

// One side waits inside calls, with locals in memory, while the other has calls of its own.
__device__ __noinline__ int exchange(int v, int depth) {
  int locals[4] = {v, v + 1, v + 2, v + 3};
  int got = depth > 0 ? exchange(v * 2, depth - 1) : __shfl_xor_sync(~0u, v, 1);
  return got + locals[got & 3];
}
__global__ void different_depths(int *out) { out[threadIdx.x] = exchange(threadIdx.x, threadIdx.x % 3); }

// The halves of a warp take different numbers of trips, and then all meet.
__global__ void halves(int *out) {
  auto half = cg::tiled_partition<16>(cg::this_thread_block());
  int t = threadIdx.x, v = t;
  for (int i = 0; i < 5; i++) {
    if ((i + t) % 2 && i < 4) continue;
    v += half.shfl_down(v, 1 + t / 16);
  }
  __syncwarp();
  out[t] = v + __popc(__activemask());
}

// Both sides of a branch store, wait, and read the other's value.
__global__ void hand_over(int *out) {
  __shared__ int box[64];
  int t = threadIdx.x;
  if (t % 2) { box[t] = t; __syncwarp(); out[t] = box[t - 1]; atomicAdd(out + 64, 1); }
  else { atomicAdd(out + 65, 1); box[t] = 100 * t; __syncwarp(); out[t] = -box[t + 1]; }
}

// Every thread takes the same lock.
__global__ void one_lock(int *out) {
  while (atomicCAS(out + 64, 0, 1) != 0) {}
  __threadfence();
  *(volatile int *)out = *(volatile int *)out + threadIdx.x;
  __threadfence();
  atomicExch(out + 64, 0);
}

// Threads leave one by one, and the rest count themselves.
__global__ void dwindling(int *out) {
  int t = threadIdx.x;
  for (int i = 0; i < t % 5; i++) out[t] += __popc(__ballot_sync(~0u, 1)) + 100 * __syncthreads_count(1);
}

__global__ void not_numbers(int *out) {
  float f = __int_as_float(0x7fc00000 + out[0]);
  double d = f;
  long long wide = (1ll << 32) + 4 + out[0];
  out[0] = int(f) >> 20, out[1] = unsigned(f) >> 20, out[2] = int(d) >> 20, out[3] = unsigned(d) >> 20;
  out[4] = (long long)f >> 52, out[5] = (unsigned long long)d >> 52, out[6] = short(d), out[7] = (unsigned char)f;
  out[8] = 3 << wide, out[9] = 3ll << wide, out[10] = 1 << (out[63] - 1);
}

void show(const char *label, void (*kernel)(int *)) {
  int h[66] = {}, *out;
  unsigned hash = 0;
  cudaMalloc(&out, sizeof h);
  cudaMemset(out, 0, sizeof h);
  kernel<<<1, kernel == not_numbers ? 1 : 64>>>(out);
  cudaMemcpy(h, out, sizeof h, cudaMemcpyDeviceToHost);
  for (int x : h) hash = hash * 31 + x;
  printf("%s: %08x,", label, hash);
  for (int i = 0; i < 11; i++) printf(" %d", h[i]);
  printf("\n");
  fflush(stdout);
}

int main() {
  show("not numbers", not_numbers);
  show("hand over", hand_over);
  show("one lock", one_lock);
  show("different depths", different_depths);
  show("halves", halves);
  show("two branches", two_branches);
  show("dwindling", dwindling);
}
