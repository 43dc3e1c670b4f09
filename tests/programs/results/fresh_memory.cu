// Fresh memory holds zeros on NVIDIA's GPUs, and some programs count on it.
#include <cstdio>

__global__ void count(int *bins) { atomicAdd(bins + threadIdx.x % 4, 1); }

void show(const char *name, void *bins) {
    int host[5];
    count<<<1, 32>>>((int *)bins);
    cudaMemcpy(host, bins, sizeof host, cudaMemcpyDefault);
    printf("%s: %d %d\n", name, host[0], host[4]);
}

int main() {
    int *memory;
    void *untyped;
    size_t pitch;
    cudaPitchedPtr volume;
    cudaMalloc(&memory, 64), show("plain", memory);
    cudaError_t (*allocate)(void **, size_t) = cudaMalloc;
    allocate(&untyped, 64), show("through a pointer", untyped);
    cudaMallocPitch(&memory, &pitch, 64, 3), show("pitched", (char *)memory + 2 * pitch);
    cudaMalloc3D(&volume, make_cudaExtent(64, 2, 2)), show("volume", (char *)volume.ptr + 3 * volume.pitch);
    cudaMallocAsync(&memory, 64, 0), show("in a stream", memory);
    cudaMallocManaged(&memory, 64), show("managed", memory);
    cudaMallocHost(&memory, 64), show("pinned", memory);

    const cudaError_t status = cudaMallocManaged(&memory, 0);
    printf("no bytes: %d %d %d\n", status, memory == nullptr, cudaGetLastError());
    cudaDeviceReset();
    cudaMalloc(&memory, 64), show("after a reset", memory);
}
