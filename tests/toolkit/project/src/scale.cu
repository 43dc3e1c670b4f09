// Only the device link leads here from total.cu.
__constant__ float scale;

__device__ float scaled(float value) { return scale * value; }
