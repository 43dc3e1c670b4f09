// nvcc: -rdc=true
// Adaptive refinement: blocks launch grids for their tiles, through a helper that checks for errors.
#include <cstdio>

#define CHECK_DEVICE(call) { cudaError_t e = (call); if (e != cudaSuccess) { printf("%s\n", cudaGetErrorString(e)); return; } }

namespace mesh {
struct Box { int2 corner; int size; double weight; };
__device__ int inside(int x, int y) { return x * x + y * y < 2500; }

__global__ void fill(int *image, Box box, int value) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < box.size && y < box.size) image[(box.corner.y + y) * 64 + box.corner.x + x] = value * box.weight;
}

template <int Scale> __global__ void pixels(int *image, const Box box, short offset = 5) {
    extern __shared__ int values[];
    int t = threadIdx.y * box.size + threadIdx.x, x = box.corner.x + threadIdx.x, y = box.corner.y + threadIdx.y;
    values[t] = inside(x, y);
    __syncthreads();
    image[y * 64 + x] = Scale * values[box.size * box.size - 1 - t] + offset;
}

__global__ void refine(int *image, Box parent, int depth);

__device__ void dispatch(int *image, const Box &box, int depth) {
    int near = inside(box.corner.x, box.corner.y), far = inside(box.corner.x + box.size - 1, box.corner.y + box.size - 1);
    dim3 block(8, 4), grid((box.size + 7) / 8, (box.size + 3) / 4);
    if (near == far) fill<<<grid, block>>>(image, box, near + depth * 10.5);
    else if (box.size > 8) refine<<<dim3(2, 2), 32>>>(image, box, depth + 1);
    else pixels<100><<<1, dim3(box.size, box.size), box.size * box.size * sizeof(int)>>>(image, box);
    CHECK_DEVICE(cudaGetLastError());
}

__global__ void refine(int *image, Box parent, int depth) {
    int size = parent.size / 2;
    Box box = {make_int2(parent.corner.x + blockIdx.x * size, parent.corner.y + blockIdx.y * size), size, parent.weight + 1};
    if (threadIdx.x == 0) dispatch(image, box, depth);
}
}

int main() {
    int *image, host[64 * 64];
    cudaMalloc(&image, sizeof host);
    cudaEvent_t done;
    cudaEventCreate(&done);
    mesh::refine<<<dim3(2, 2), 32>>>(image, {{0, 0}, 64, 0}, 0);
    cudaEventRecord(done);
    cudaEventSynchronize(done);
    cudaMemcpy(host, image, sizeof host, cudaMemcpyDeviceToHost);
    unsigned h = 0;
    for (int v : host) h = h * 31 + v;
    printf("%d %d %08x %d\n", host[0], host[35 * 64 + 35], h, (int)cudaGetLastError());
}
