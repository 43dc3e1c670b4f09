// Fused chains give the same bits as launches that an event keeps apart. A multiply of one kernel
// must not contract with an add of the next, and those within a kernel must contract as they did.
// Launches executed after fusion, at most: 16
#include <cstdio>
#include <cstring>
#include <cuda_runtime.h>

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
const int n = 256;

__global__ void square(float *t, const float *x) { t[INDEX] = x[INDEX] * x[INDEX]; }
__global__ void subtract(float *y, const float *t) { y[INDEX] -= t[INDEX]; }
__global__ void copy(float *u, const float *t) { u[INDEX] = t[INDEX]; }

__global__ void square_in_turns(float *x, int count) {
  for (int i = INDEX; i < count; i += gridDim.x * blockDim.x) x[i] *= x[i];
}
__global__ void subtract_in_turns(float *y, const float *t, int count) {
  for (int i = INDEX; i < count; i += gridDim.x * blockDim.x) y[i] -= t[i];
}

__device__ void store_square(float *to, float value) { *to = value * value; }
__global__ void square_by_helper(float *t, const float *x) { store_square(t + INDEX, x[INDEX]); }

template <typename T> __global__ void square_any(T *t, const T *x) { t[INDEX] = x[INDEX] * x[INDEX]; }

__global__ void square_pairs(float2 *t, const float2 *x) {
  const float2 pair = x[INDEX];
  t[INDEX] = make_float2(pair.x * pair.x, pair.y * pair.y);
}
__global__ void subtract_pairs(float2 *y, const float2 *t) {
  y[INDEX].x -= t[INDEX].x;
  y[INDEX].y -= t[INDEX].y;
}

// With `t` known to be 1, the other product would contract.
__global__ void fill_ones(float *t) { t[INDEX] = 1.0f; }
__global__ void two_products(float *y, const float *t, const float *x) { y[INDEX] = t[INDEX] * y[INDEX] - x[INDEX] * x[INDEX]; }

// The first kernel's product could serve the second, in another basic block than its sum.
__global__ void residue_if_positive(float *y, const float *x) {
  if (y[INDEX] > 0) y[INDEX] -= x[INDEX] * x[INDEX];
}

// With its pointers known to be apart, it would not load `t` again.
__global__ void reads_back(float *y, float *t, float *u, const float *x) {
  t[INDEX] = x[INDEX] * x[INDEX];
  u[INDEX] = 2.0f;
  y[INDEX] -= t[INDEX];
}

float *x, *y, *t, *u, results[2][n];
cudaEvent_t event;

void reset() {
  float values[n], squares[n];
  for (int i = 0; i < n; ++i) values[i] = 0.1f * (i + 1), squares[i] = values[i] * values[i];
  cudaMemcpy(x, values, sizeof values, cudaMemcpyHostToDevice);
  cudaMemcpy(y, squares, sizeof squares, cudaMemcpyHostToDevice);
}

void keep(int run) {
  cudaMemcpy(results[run], y, sizeof results[run], cudaMemcpyDeviceToHost);
  reset();
}

void compare(const char *name) {
  keep(1);
  printf("%s: %s\n", name, memcmp(results[0], results[1], sizeof results[0]) ? "differs" : "same");
}

int main() {
  for (float **buffer : {&x, &y, &t, &u}) cudaMalloc(buffer, n * sizeof(float));
  cudaEventCreate(&event);
  reset();

  square<<<2, 128>>>(t, x);
  cudaEventRecord(event);
  subtract<<<2, 128>>>(y, t);
  keep(0);
  square<<<2, 128>>>(t, x);
  subtract<<<2, 128>>>(y, t);
  compare("a stored product");

  // The next five must give what that chain gave.
  square<<<2, 128>>>(t, x);
  copy<<<2, 128>>>(u, t);
  subtract<<<2, 128>>>(y, u);
  compare("a copy of it");

  square_in_turns<<<1, 64>>>(x, n);
  subtract_in_turns<<<1, 64>>>(y, x, n);
  compare("in one loop");

  square_by_helper<<<2, 128>>>(t, x);
  subtract<<<2, 128>>>(y, t);
  compare("stored by a helper");

  square_any<<<2, 128>>>(t, x);
  subtract<<<2, 128>>>(y, t);
  compare("in a template");

  square_pairs<<<1, 128>>>((float2 *)t, (float2 *)x);
  subtract_pairs<<<1, 128>>>((float2 *)y, (float2 *)t);
  compare("in a struct");

  fill_ones<<<2, 128>>>(t);
  cudaEventRecord(event);
  two_products<<<2, 128>>>(y, t, x);
  keep(0);
  fill_ones<<<2, 128>>>(t);
  two_products<<<2, 128>>>(y, t, x);
  compare("a stored constant");

  square<<<2, 128>>>(t, x);
  cudaEventRecord(event);
  residue_if_positive<<<2, 128>>>(y, x);
  keep(0);
  square<<<2, 128>>>(t, x);
  residue_if_positive<<<2, 128>>>(y, x);
  compare("the same product twice");

  reads_back<<<2, 128>>>(y, t, u, x);
  keep(0);
  reads_back<<<2, 128>>>(y, t, u, x);
  copy<<<2, 128>>>(u, y);
  compare("read back within a kernel");
}
