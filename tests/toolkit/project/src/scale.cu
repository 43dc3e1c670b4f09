// Only the device link leads here from total.cu.
__constant__ float scale;

__device__ float offset = 1000;

__device__ float scaled(float value) { return scale * value + offset; }

// The file's kernels are registered before its globals are initialised.
__global__ void clear() { offset = 0; }
static struct Clearer {
    Clearer() { clear<<<1, 1>>>(); }
} clearer;
