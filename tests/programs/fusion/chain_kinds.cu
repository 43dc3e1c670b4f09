// Each function here becomes one launch.
// Launches executed after fusion, at most: 22
#include <algorithm>
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <vector>
#include <cuda_runtime.h>

#ifndef TILE
#define TILE 8
#endif

inline void verify(cudaError_t code, const char *file, int line, bool stop = true) {
  if (code == cudaSuccess) return;
  fprintf(stderr, "%s:%d: %s\n", file, line, cudaGetErrorString(code));
  if (stop) exit(1);
}
#define VERIFY(call) { verify((call), __FILE__, __LINE__); }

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

static int blocks_for(int n, int block) { return (n + block - 1) / block; }
__device__ int thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }

const int n = 1000;

__global__ void scale(float *__restrict__ out, const float *__restrict__ in, float factor, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] * factor;
}

__global__ void __launch_bounds__(256) bump(float x[], size_t n, float by = 1.0f) {
  size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= n) return;
  x += i;
  *x += by;
}

void widths_defaults_and_aliases(float *x, float *t) {
  float *same = t;
  scale<<<blocks_for(n, 128), 128>>>(t, x, 2, n);
  bump<<<blocks_for(n, 128), dim3(128)>>>(same, n);
  bump<<<blocks_for(n, 128), 128>>>(&t[0], n / 2, 5.0f);
}

struct Square {
  __device__ float operator()(float v) const { return v * v; }
};
struct Add {
  float by;
  explicit Add(float by) : by(by) {}
  __device__ float operator()(float v) const { return v + by; }
};

namespace maps {
template <typename T, typename Function> __global__ void apply(T *out, const T *in, Function function, int n) {
  int i = thread_number();
  if (i < n) out[i] = function(in[i]);
}
}  // namespace maps

void functors(float *x, float *t) {
  maps::apply<<<8, 128>>>(t, x, Square{}, n);
  maps::apply<float><<<8, 128>>>(t, t, Add(3.0f), n);
}

template <typename T, typename Function> void host_template(T *x, T *t, Function function) {
  maps::apply<<<8, 128>>>(t, x, function, n);
  maps::apply<<<8, 128>>>(x, t, Square(), n);
}

struct Negate {
  __device__ float operator()(float v) const { return -v; }
};

struct Particle {
  float position, velocity, mass;
};

__global__ void kick(Particle *all, int n) {
  int i = thread_number();
  if (i < n) all[i].velocity += all[i].mass;
}

__global__ void drift(Particle *all, int n) {
  int i = thread_number();
  if (i >= n) return;
  Particle one = all[i];
  one.position += one.velocity;
  all[i] = one;
}

void struct_elements(Particle *all) {
  kick<<<3, 128>>>(all, n / 3);
  drift<<<3, 128>>>(all, n / 3);
}

struct Fields {
  int count;
  float *from, *to;
};

__global__ void copy_field(Fields fields) {
  int i = thread_number();
  if (i < fields.count) fields.to[i] = fields.from[i] + 1.0f;
}

__global__ void double_field(Fields fields) {
  int i = thread_number();
  if (i < fields.count) fields.to[i] *= 2.0f;
}

void pointers_in_structs(float *x, float *t) {
  Fields fields{n, x, t};
  copy_field<<<8, 128>>>(fields);
  double_field<<<8, 128>>>(fields);
}

__global__ void fill_volume(float *v, int nx, int ny, int nz) {
  int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
  int z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x < nx && y < ny && z < nz) v[(z * ny + y) * nx + x] += x - y + z;
}

__global__ void fold_volume(float *out, const float *v, int nx, int ny, int nz) {
  unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  unsigned z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x >= nx || y >= ny || z >= nz) return;
  size_t at = x + size_t(nx) * y + size_t(nx) * ny * z;
  out[at] = fabsf(v[at]);
}

void three_dimensions(float *x, float *t) {
  dim3 block(TILE, TILE, 2), grid(2, 2, 4);
  fill_volume<<<grid, block>>>(x, 11, 12, 7);
  fold_volume<<<grid, block>>>(t, x, 11, 12, 7);
}

__global__ void stride_rows(float *x, int width, int height) {
  for (int y = blockIdx.y * blockDim.y + threadIdx.y; y < height; y += gridDim.y * blockDim.y)
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < width; i += gridDim.x * blockDim.x)
      x[y * width + i] += y;
}

void strides_in_two_dimensions(float *x, int width, int height) {
  stride_rows<<<dim3(2, 2), dim3(8, 4)>>>(x, width, height);
  stride_rows<<<dim3(2, 2), dim3(8, 4)>>>(x, width, height);
}

__global__ void stride_wide(float *y, const float *x, size_t n) {
  const size_t stride = size_t(gridDim.x) * blockDim.x;
  for (size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x; i < n; i += stride) {
    float value = x[i];
    y[i] = value + value;
  }
}

__global__ void stride_narrow(float *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  while (i < n) {
    y[i] -= 3.0f;
    i += blockDim.x * gridDim.x;
  }
}

void strides_of_two_widths(float *x, float *t) {
  stride_wide<<<3, 64>>>(t, x, n);
  stride_narrow<<<3, 64>>>(t, n);
}

__global__ void four_each(float *x, int groups) {
  int i = thread_number();
  if (i < groups)
    for (int k = 0; k < 4; ++k) x[4 * i + k] += k;
}

__global__ void sum_four(float *out, const float4 *x, int groups) {
  int i = thread_number();
  if (i < groups) out[i] = x[i].x - x[i].y + x[i].z * x[i].w;
}

void wider_element_of_the_same_thread(float *x, float *t) {
  four_each<<<2, 128>>>(x, n / 4);
  sum_four<<<2, 128>>>(t, reinterpret_cast<const float4 *>(x), n / 4);
}

__global__ void mix_planes(float *x, int count) {
  int i = thread_number();
  if (i < count) x[count + i] += x[i];
}

void planes(float *x, int count) {
  mix_planes<<<4, 128>>>(x, count);
  mix_planes<<<4, 128>>>(x, count);
}

__global__ void by_rows(float *x, int columns) {
  for (int column = threadIdx.x; column < columns; column += blockDim.x) x[blockIdx.x * columns + column] += column;
}

void a_block_for_each_row(float *x, int columns) {
  by_rows<<<10, 32>>>(x, columns);
  by_rows<<<10, 32>>>(x, columns);
}

__global__ void reverse_tile(float *x, int n) {
  extern __shared__ float tile[];
  int i = thread_number();
  tile[threadIdx.x] = i < n ? x[i] : 0.0f;
  __syncthreads();
  if (i < n) x[i] = tile[blockDim.x - 1 - threadIdx.x] + threadIdx.x;
}

__global__ void total(float *sum, const float *x, int n) {
  int i = thread_number();
  float value = i < n ? x[i] : 0.0f;
  for (int by = 16; by > 0; by /= 2) value += __shfl_down_sync(0xffffffff, value, by);
  if (threadIdx.x % 32 == 0) atomicAdd(sum, value);
}

void shared_memory_and_shuffles(float *x, float *t) {
  reverse_tile<<<4, 256, 256 * sizeof(float)>>>(x, n);
  reverse_tile<<<4, 256, 256 * sizeof(float)>>>(x, n);
  total<<<4, 256>>>(t, x, n);
}

void checks_and_idle_statements(float *x, float *t, cudaStream_t stream) {
  int launched = 0;
  scale<<<8, 128, 0, stream>>>(t, x, float(++launched), n);
  VERIFY(cudaPeekAtLastError());
  cudaError_t status = cudaGetLastError();
  if (status != cudaSuccess) {
    cudaFree(x);
    return;
  }
  const float factor = std::max(2.0f, 0.5f * launched);
  printf("factor %g\n", factor);
  assert(factor > 0);
  std::vector<int> squares(4);
  for (int k = 0; k < 4; ++k) squares[k] = k * k;
  std::swap(x, t);
  scale<<<8, 128, 0, stream>>>(t, x, factor + launched++, n);
  printf("launched %d\n", launched + squares[3]);
}

void across_a_wait(float *x, float *t) {
  scale<<<8, 128>>>(t, x, 3.0f, n);
  VERIFY(cudaDeviceSynchronize());
  bump<<<8, 128>>>(t, n);
}

void different_grids(float *x, float *t) {
  scale<<<8, 128>>>(t, x, 3.0f, n);
  bump<<<2, 128>>>(t, n);
}

__global__ void gather(float *out, const float *table, const float *keys, int n) {
  int i = thread_number();
  if (i < n) out[i] = table[int(fabsf(keys[i])) % 500];
}

static void a_table_that_nobody_writes(float *x, float *t, const float *table) {
  bump<<<8, 128>>>(x, n);
  gather<<<8, 128>>>(t, table, x, n);
}

__device__ float staged[n];
__constant__ float weight = 3.0f;

__global__ void stage(const float *x) {
  int i = thread_number();
  if (i < n) staged[i] = x[i] * weight;
}

__global__ void unstage(float *t) {
  int i = thread_number();
  if (i < n) t[i] = staged[i] + 1.0f;
}

void through_a_device_variable(float *x, float *t) {
  stage<<<8, 128>>>(x);
  unstage<<<8, 128>>>(t);
}

void side_by_side(float *x, float *t, float *table) {
  stride_narrow<<<3, 64>>>(x, n);
  stride_rows<<<dim3(2, 3), dim3(64, 2)>>>(t, 100, 10);
  bump<<<5, 128>>>(table, 500);
}

void halves_of_one_buffer(float *x, int half) {
  scale<<<4, 128>>>(x + half, x, 2.0f, half);
  bump<<<4, 128>>>(x + half, half);
}

void in_a_switch(float *x, int choice) {
  switch (choice) {
    case 0:
      printf("first\n");
      bump<<<8, 128>>>(x, n);
      bump<<<8, 128>>>(x, n, 2.0f);  // The last of its case.
      break;
    default:
      break;
  }
}

__global__ void defined_later(float *x, int width, int height);

void before_the_definition(float *x) {
  bump<<<8, 128>>>(x, n);
  defined_later<<<8, 128>>>(x, 40, 25);
}

__global__ void defined_later(float *x, int width, int height) {
  int i = thread_number(), row = i / width, column = i % width;
  if (i < width * height) x[row * width + column] += row;
}

int main() {
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  float *x, *t, *table = upload(500, 7);
#define CASE(call) x = upload(n, 3), t = upload(n, 5), call, cudaDeviceSynchronize(), show(#call, x, n), show("", t, n)
  CASE(widths_defaults_and_aliases(x, t));
  CASE(functors(x, t));
  CASE(host_template(x, t, Add(1.0f)));
  CASE(host_template(x, t, Negate()));
  CASE(struct_elements(reinterpret_cast<Particle *>(x)));
  CASE(pointers_in_structs(x, t));
  CASE(three_dimensions(x, t));
  CASE(strides_in_two_dimensions(x, 40, 25));
  CASE(strides_of_two_widths(x, t));
  CASE(wider_element_of_the_same_thread(x, t));
  CASE(planes(x, 500));
  CASE(a_block_for_each_row(x, 100));
  CASE(shared_memory_and_shuffles(x, t));
  CASE(checks_and_idle_statements(x, t, stream));
  CASE(across_a_wait(x, t));
  CASE(different_grids(x, t));
  CASE(a_table_that_nobody_writes(x, t, table));
  CASE(through_a_device_variable(x, t));
  CASE(side_by_side(x, t, table));
  CASE(halves_of_one_buffer(x, 500));
  CASE(in_a_switch(x, 0));
  CASE(before_the_definition(x));
  show("table", table, 500);
  printf("failed %d\n", cudaGetLastError() != cudaSuccess);
}
