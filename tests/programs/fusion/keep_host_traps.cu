// Host code that could tell that a launch was held back, in ways that are easy to overlook. A comment that
// starts with `apart:` gives the reason why the launch below it stays apart.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>
#include <cuda_runtime.h>

const int n = 256;

template <typename T> __global__ void fill(T *x, int value, size_t limit) {
  size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < limit) x[i] = value + i;
}

__global__ void twice(int *out, const int *in, size_t limit) {
  size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < limit) out[i] = 2 * in[i];
}

struct Pair {
  int first, second;
};

static Pair fetch(const int *x) {
  Pair pair;
  cudaMemcpy(&pair, x, sizeof pair, cudaMemcpyDefault);
  return pair;
}

int copy_of_a_range(int *x) {
  fill<<<4, 64>>>(x, 3, n);
  cudaDeviceSynchronize();
  std::vector<int> before(x, x + n);
  // apart: the host waits and then uses `before(x, x + n)`
  twice<<<4, 64>>>(x, x, n);
  return before[7];
}

int assigned_text(int *x) {
  char *letters = reinterpret_cast<char *>(x);
  std::string text;
  fill<<<1, 64>>>(letters, 'a', 5);
  cudaDeviceSynchronize();
  text = letters;
  // apart: the host waits and then uses `text = letters`
  fill<<<1, 64>>>(letters, 'b', 7);
  return text.size();
}

int moved_range(int *x) {
  int ones[] = {1, 1, 1};
  fill<<<4, 64>>>(x, 3, n);
  cudaDeviceSynchronize();
  std::move(ones, ones + 3, x);
  // apart: the host runs `std::move(ones, ones + 3, x)`
  twice<<<4, 64>>>(x, x, n);
  return 0;
}

struct View {
  int &first;
};

int field_that_is_a_reference(int *x) {
  View view{*x};
  fill<<<4, 64>>>(x, 3, n);
  cudaDeviceSynchronize();
  int seen = view.first;
  // apart: the host waits and then uses `view.first`
  twice<<<4, 64>>>(x, x, n);
  cudaDeviceSynchronize();
  view.first = 100;
  // apart: the host runs `view.first = 100`
  twice<<<4, 64>>>(x, x, n);
  return seen;
}

int structured_bindings(int *x) {
  auto &[first, second] = *reinterpret_cast<Pair *>(x);
  fill<<<4, 64>>>(x, 3, n);
  cudaDeviceSynchronize();
  int seen = second;
  // apart: the host waits and then uses `second`
  twice<<<4, 64>>>(x, x, n);
  cudaDeviceSynchronize();
  first = 100;
  // apart: the host runs `first = 100`
  twice<<<4, 64>>>(x, x, n);
  auto [low, high] = fetch(x);
  // apart: the host runs `auto [low, high] = fetch(x);`
  twice<<<4, 64>>>(x, x, n);
  return seen + low + high;
}

struct Sample {
  const int *from;
  int value = fetch(from).first;
};

int calls_that_do_not_show(int *x, Pair (*a)(const int *)) {
  fill<<<4, 64>>>(x, 3, n);
  Sample sample{x};
  // apart: the host runs `Sample sample{x};`
  twice<<<4, 64>>>(x, x, n);
  Pair pair = a(x);
  // apart: the host runs `Pair pair = a(x);`
  twice<<<4, 64>>>(x, x, n);
  return sample.value + pair.second;
}

int other_threads_of_the_host(int *x) {
#pragma omp single
  fill<<<4, 64>>>(x, 3, n);
  // apart: a pragma at or between them
  twice<<<4, 64>>>(x, x, n);
#pragma omp barrier
  // apart: a pragma at or between them
  twice<<<4, 64>>>(x, x, n);
  return 0;
}

__constant__ int factors[n];

__global__ void weigh(int *x) { x[threadIdx.x] *= factors[n - 1 - threadIdx.x]; }

// The CPU device refuses a store to constant memory, so this one is not run.
void constant_through_its_address(int *x) {
  int *address;
  cudaGetSymbolAddress((void **)&address, factors);
  fill<<<1, n>>>(address, 3, n);
  // apart: `weigh` reads `factors`, which a kernel could change through its address
  weigh<<<1, n>>>(x);
}

// These are fused, and the check at the launch has to refuse them. No parameter can be named after the macro.
int no_limit(int *x, const int *ahead, int *out) {
  fill<<<4, 32>>>(x, 3, SIZE_MAX);
  twice<<<2, 32>>>(out, ahead, SIZE_MAX);
  return 0;
}

__global__ void count(int *x, unsigned high) {
  unsigned i = __umul24(blockIdx.x * high, 64) + threadIdx.x;
  if (i < n) atomicAdd(&x[i], 1);
}

__global__ void make_odd(int *x, unsigned high) {
  unsigned i = __umul24(blockIdx.x * high, 64) + threadIdx.x;
  if (i < n) atomicOr(&x[i], 1);
}

int beyond_24_bits(int *x) {
  count<<<2, 64>>>(x, 1 << 24);
  make_odd<<<2, 64>>>(x, 1 << 24);
  return 0;
}

int main() {
  int *x;
  cudaMallocManaged(&x, n * sizeof(int));
  const auto show = [x](const char *name, int result) {
    cudaDeviceSynchronize();
    unsigned sum = 0;
    for (int i = 0; i < n; ++i) sum = sum * 31u + x[i];
    printf("%s %d %u\n", name, result, sum);
  };
#define CASE(call) std::fill(x, x + n, 0), show(#call, call)
  CASE(copy_of_a_range(x));
  CASE(assigned_text(x));
  CASE(moved_range(x));
  CASE(field_that_is_a_reference(x));
  CASE(structured_bindings(x));
  CASE(calls_that_do_not_show(x, fetch));
  CASE(other_threads_of_the_host(x));
  CASE(no_limit(x, x + 64, x + 128));
  CASE(beyond_24_bits(x));
}
