// Each function here goes wrong if its launches are fused blindly. A comment that starts with `apart:` gives the
// reason why the launch below it stays apart. The others are fused, and the check at the launch has to refuse them.
#include <cstdio>
#include <vector>
#include <cuda_runtime.h>

static float *upload(int n, int seed) {
  std::vector<float> host(n);
  for (int i = 0; i < n; ++i) host[i] = float((i * seed + 3) % 17 - 8);
  float *device;
  cudaMalloc(&device, n * sizeof(float));
  cudaMemcpy(device, host.data(), n * sizeof(float), cudaMemcpyHostToDevice);
  return device;
}

static void show(const char *name, const void *device, int n) {
  std::vector<float> host(n);
  cudaMemcpy(host.data(), device, n * sizeof(float), cudaMemcpyDeviceToHost);
  unsigned sum = 0;
  for (float value : host) sum = sum * 31u + unsigned(int(value));
  printf("%s %u\n", name, sum);
}

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
const int n = 1024;

__global__ void bump(float *x, int n) {
  int i = INDEX;
  if (i < n) x[i] += 1.0f;
}

__global__ void copy(float *out, const float *in, int n) {
  int i = INDEX;
  if (i < n) out[i] = in[i];
}

__global__ void mirror(float *out, const float *in, int n) {
  int i = INDEX;
  if (i < n) out[i] = in[n - 1 - i];
}

__global__ void shifted(float *out, const float *in, int by, int n) {
  int i = INDEX;
  if (i + by < n) out[i] = in[i + by];
}

void other_threads(float *x, float *t) {
  bump<<<8, 128>>>(x, n);
  // apart: `mirror` reads `x[n - 1 - i]`, which another block of `bump` writes
  mirror<<<8, 128>>>(t, x, n);
  // apart: `bump` writes `x[i]`, which another block of `mirror` reads as `x[n - 1 - i]`
  bump<<<8, 128>>>(x, n);
  // apart: `shifted` reads `x[i + by]`
  shifted<<<8, 128>>>(t, x, 200, n);
}

void offset_pointer(float *x, float *t) {
  bump<<<8, 128>>>(x, n);
  // apart: `x` and `x + 300` overlap
  copy<<<8, 128>>>(t, x + 300, n - 300);
}

void equal_under_two_names(float *x, float *t, const float *again) {
  bump<<<8, 128>>>(x, n);
  mirror<<<8, 128>>>(t, again, n);
}

__global__ void stride(float *x, int n) {
  for (int i = INDEX; i < n; i += gridDim.x * blockDim.x) x[i] = 2.0f * x[i] + blockIdx.x;
}

void other_shapes(float *x) {
  stride<<<3, 64>>>(x, n);
  // apart: under another launch shape
  stride<<<2, 64>>>(x, n);
  // apart: under another launch shape
  bump<<<4, 256>>>(x, n);
}

__global__ void write_cell(float *x, int pitch, int width, int height) {
  int column = INDEX, row = blockIdx.y;
  if (column < width && row < height) x[row * pitch + column] = (row * pitch + column) % 7;
}

__global__ void add_to_cell(float *x, int pitch, int width, int height) {
  int column = INDEX, row = blockIdx.y;
  if (column < width && row < height) atomicAdd(&x[row * pitch + column], 1.0f);
}

void overlapping_rows(float *x, int pitch) {
  write_cell<<<dim3(1, 10), 64>>>(x, pitch, 64, 10);
  add_to_cell<<<dim3(1, 10), 64>>>(x, pitch, 64, 10);
}

__global__ void clear(float *x) { x[INDEX] = 0.0f; }
__global__ void count(float *x) { atomicAdd(&x[INDEX], 1.0f); }

void an_axis_that_the_index_ignores(float *x, dim3 grid) {
  clear<<<grid, 128>>>(x);
  count<<<grid, 128>>>(x);
}

__global__ void clear_narrow(float *x) { x[(unsigned char)INDEX] = 0.0f; }

void an_index_that_wraps(float *x) {
  clear_narrow<<<8, 128>>>(x);
  count<<<8, 128>>>(x);
}

__global__ void lower(int *least, const float *x) { atomicMin(least, x[INDEX] < 100.0f ? 0 : 0); }
__global__ void spread(float *t, const int *least) { t[INDEX] = *least != 0; }

void an_atomic_with_zero(float *x, float *t, int *least) {
  lower<<<8, 128>>>(least, x);
  // apart: `spread` reads `least`, which another block of `lower` updates
  spread<<<8, 128>>>(t, least);
}

__global__ void leave_early(float *x) {
  __shared__ float tile[128];
  if (threadIdx.x >= 64) return;
  tile[threadIdx.x] = x[INDEX];
  __syncthreads();
  x[INDEX] = tile[63 - threadIdx.x];
}

__global__ void turn_round(float *x) {
  __shared__ float tile[128];
  tile[threadIdx.x] = x[INDEX];
  __syncthreads();
  x[INDEX] = tile[127 - threadIdx.x];
}

void threads_that_exit(float *x) {
  leave_early<<<8, 128>>>(x);
  // apart: some threads of `leave_early` may pass by a barrier
  turn_round<<<8, 128>>>(x);
}

__global__ void remember(float *x) {
  static int calls;
  if (INDEX == 0) x[0] = ++calls;
}

void static_variable(float *x, float *t) {
  remember<<<1, 32>>>(x);
  // apart: `remember` has a static variable
  remember<<<1, 32>>>(t);
}

__global__ void say(int word) {
  if (INDEX == 0) printf("said %d\n", word);
}

void printing() {
  say<<<2, 32>>>(1);
  // apart: `say` prints
  say<<<1, 32>>>(2);
}

__global__ void through_table(float *t, float *const *table) { t[INDEX] = table[0][n - 1 - INDEX]; }

void pointer_in_memory(float *x, float *t, float **table) {
  cudaMemcpy(table, &x, sizeof x, cudaMemcpyHostToDevice);
  bump<<<8, 128>>>(x, n);
  // apart: `through_table` goes through a pointer that is neither an argument nor a variable
  through_table<<<8, 128>>>(t, table);
}

__device__ float kept[n];
__global__ void keep(const float *x) { kept[INDEX] = x[INDEX]; }

void variable_as_an_argument(float *x, float *t) {
  float *address;
  cudaGetSymbolAddress((void **)&address, kept);
  keep<<<8, 128>>>(x);
  mirror<<<8, 128>>>(t, address, n);
}

__global__ void gather(float *t, const float *table, int n) { t[INDEX] = table[INDEX * 389 % n]; }

void gather_from_the_same_allocation(float *x, float *t, const float *table) {
  bump<<<4, 128>>>(x + 512, 512);
  // apart: `gather` uses `table` at an index that is not understood
  gather<<<4, 128>>>(t, table, n);
}

void host_reads_after_waiting(float *t, float *managed) {
  managed[5] = 4.0f;
  bump<<<1, 32>>>(managed, 8);
  cudaDeviceSynchronize();
  // apart: the host waits and then uses `managed[5]`
  bump<<<8, 128>>>(t, int(managed[5]));
}

static int peek(const float *x) {
  float value;
  cudaMemcpy(&value, x, sizeof value, cudaMemcpyDeviceToHost);
  return int(value) + 100;
}

void host_effects(float *x, float *t, cudaEvent_t event, cudaStream_t stream) {
  bump<<<8, 128>>>(x, n);
  // apart: `peek(x)` in a launch may have an effect
  bump<<<8, 128>>>(t, peek(x));
  cudaEventRecord(event);
  // apart: the host runs `cudaEventRecord(event)` between them
  bump<<<8, 128>>>(t, n);
  // apart: they may be on different streams
  bump<<<8, 128, 0, stream>>>(t, n);
  if (event) {
    // apart: they are not statements of one block
    bump<<<8, 128, 0, stream>>>(t, n);
  }
}

void leaves_between(float *x, float *t, bool is_done) {
  bump<<<8, 128>>>(x, n);
  if (is_done) return;
  copy<<<8, 128>>>(t, x, n);
}

// The first or the second launch fails, and its own check has to see that.
void failing_launch(float *x, float *t, int first_grid, int second_grid) {
  bump<<<first_grid, 128>>>(x, n);
  bool first_failed = cudaGetLastError() != cudaSuccess;
  copy<<<second_grid, 128>>>(t, x, n);
  printf("failed %d %d\n", first_failed, cudaGetLastError() != cudaSuccess);
}

__global__ void __launch_bounds__(64) bounded(float *x) { x[INDEX] += 2.0f; }

void beyond_the_bounds(float *x, int block) {
  bounded<<<2, block>>>(x);
  printf("bounded failed %d\n", cudaGetLastError() != cudaSuccess);
  count<<<2, block>>>(x);
}

void an_error_from_before(float *x, float *t) {
  cudaSetDevice(-5);
  bump<<<8, 128>>>(x, n);
  if (cudaGetLastError() != cudaSuccess) show("after the old error", x, n);
  copy<<<8, 128>>>(t, x, n);
}

__global__ void configurable(float *t, const float *x) {
#ifdef __FAST_MATH__
  t[INDEX] = x[n - 1 - INDEX];
#else
  t[INDEX] = x[INDEX];
#endif
}

void other_builds(float *x, float *t) {
  bump<<<8, 128>>>(x, n);
  // apart: `configurable` depends on code with `#ifdef` in it
  configurable<<<8, 128>>>(t, x);
}

void debugging_between(float *x, float *t) {
  bump<<<8, 128>>>(x, n);
#ifdef __FAST_MATH__
  show("so far", x, n);
#endif
  // apart: the host code between them depends on code with `#ifdef` in it
  copy<<<8, 128>>>(t, x, n);
}

#define LAUNCH(kernel, ...) kernel<<<8, 128>>>(__VA_ARGS__)

void by_a_macro(float *x) {
  LAUNCH(bump, x, n);
  // apart: `bump` is launched by a macro
  LAUNCH(bump, x, n);
}

int main() {
  cudaEvent_t event;
  cudaStream_t stream;
  float *x, *t, *managed, **table;
  cudaEventCreate(&event);
  cudaStreamCreate(&stream);
  cudaMallocManaged(&managed, 8 * sizeof(float));
  cudaMalloc(&table, sizeof(float *));
#define CASE(call) x = upload(n, 3), t = upload(n, 5), call, cudaDeviceSynchronize(), show(#call, x, n), show("", t, n)
  CASE(other_threads(x, t));
  CASE(offset_pointer(x, t));
  CASE(equal_under_two_names(x, t, x));
  CASE(other_shapes(x));
  CASE(overlapping_rows(x, 50));
  CASE(an_axis_that_the_index_ignores(x, dim3(8, 3)));
  CASE(an_index_that_wraps(x));
  CASE(an_atomic_with_zero(x, t, reinterpret_cast<int *>(upload(4, 3) + 3)));
  CASE(threads_that_exit(x));
  CASE(static_variable(x, t));
  CASE(printing());
  CASE(pointer_in_memory(x, t, table));
  CASE(variable_as_an_argument(x, t));
  CASE(gather_from_the_same_allocation(x, t, x));
  CASE(host_reads_after_waiting(t, managed));
  CASE(host_effects(x, t, event, stream));
  CASE(leaves_between(x, t, true));
  CASE(failing_launch(x, t, 0, 8));
  CASE(failing_launch(x, t, 8, 0));
  CASE(beyond_the_bounds(x, 128));
  CASE(an_error_from_before(x, t));
  CASE(other_builds(x, t));
  CASE(debugging_between(x, t));
  CASE(by_a_macro(x));
}
