extern __device__ float elsewhere(float);

__global__ void kernel(float *out) { *out = elsewhere(*out); }
