// Kernels for the tests of the runtime.
#include <cstdint>

__constant__ int offsets[4];
__device__ unsigned launches;

namespace math {
template <class T> __global__ void scale(T *values, T factor) { values[threadIdx.x] *= factor; }
}

__global__ void __launch_bounds__(64) add_offsets(int *values) {
    values[threadIdx.x] += offsets[threadIdx.x % 4];
    if (threadIdx.x == 0) ++launches;
}

struct Span {
    const float *first;
    uint64_t count;
};

extern "C" __global__ void mixed(double *out, char small, Span span, bool flag, double wide, const int *absent) {
    *out = small + span.first[span.count - 1] + flag + wide + (absent ? 1000 : 0);
}

// AMD's code takes this struct as a pointer.
struct Place {
    double *at;
};

__global__ void mark(Place place) { *place.at = 1; }

__global__ void reverse(int *values, int count) {
    extern __shared__ int staged[];
    for (int i = threadIdx.x; i < count; i += blockDim.x) staged[i] = values[i];
    __syncthreads();
    for (int i = threadIdx.x; i < count; i += blockDim.x) values[i] = staged[count - 1 - i];
}

void reverse_eight(int *values) { reverse<<<1, 4, 8 * sizeof(int)>>>(values, 8); }

// Passes know every launch of these two, and so may give them another parameter or rely on their buffers.
static __global__ void count_up(int *values, int first) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = first + i;
}

static __global__ void spread(float *out, const float *in) {
    for (int i = 0; i < 4; ++i) out[4 * threadIdx.x + i] = in[i] + out[4 * threadIdx.x + i];
}

void launch_both(int blocks) {
    int *values;
    float *out, *in;
    cudaMalloc(&values, blocks * 20 * sizeof(int));
    cudaMalloc(&out, 1024);
    cudaMalloc(&in, 16);
    count_up<<<blocks, 20>>>(values, 0);
    cudaMemset(in, 0, 16);  // Keeps the two from fusing.
    spread<<<1, 64>>>(out, in);
}
