// Two pairs of launches that both fuse. The first saves a trip through memory. In the second, a long copy inherits the
// shared memory of a short kernel, and so has too few threads on each multiprocessor.
struct Line { float slope; float offsets[2]; };
typedef float real;

__global__ void evaluate(float *y, const float *x, Line line, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = line.slope * x[i] + line.offsets[1];
}

__global__ void clamp(float *y, real limit, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = fminf(y[i], limit);
}

__global__ void tabulate(float *table) {
  __shared__ float squares[10240];
  for (int i = threadIdx.x; i < 10240; i += blockDim.x) squares[i] = i * i;
  __syncthreads();
  table[threadIdx.x] = squares[10239 - 80 * threadIdx.x];
}

__global__ void archive(float *saved, const float *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) saved[i] = y[i];
}

void step(float *y, const float *x, Line line, real limit, int n) {
  evaluate<<<(n + 255) / 256, 256>>>(y, x, line, n);
  clamp<<<(n + 255) / 256, 256>>>(y, limit, n);
}

void checkpoint(float *table, float *saved, const float *y, int n) {
  tabulate<<<1, 128>>>(table);
  archive<<<(n + 127) / 128, 128>>>(saved, y, n);
}
