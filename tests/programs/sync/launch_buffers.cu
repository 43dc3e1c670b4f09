// nvcc: -rdc=true
// A kernel that drives a small pipeline: it allocates, clears and copies on the device, and orders two streams with an event.
#include <cstdio>

__global__ void add(int *to, int n, int k) { if (threadIdx.x < n) to[threadIdx.x] += threadIdx.x * k; }
__global__ void release(int *p) { free(p); }

__global__ void driver(int *out, int n) {
    int *scratch = (int *)malloc(n * sizeof(int));
    cudaStream_t first, second;
    cudaEvent_t filled;
    cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&filled, cudaEventDisableTiming);
    cudaMemsetAsync(scratch, 0, n * sizeof(int), first);
    add<<<1, 64, 0, first>>>(scratch, n, blockIdx.x + 1);
    cudaEventRecord(filled, first);
    cudaStreamWaitEvent(second, filled, 0);
    cudaMemcpyAsync(out + blockIdx.x * n, scratch, n * sizeof(int), cudaMemcpyDeviceToDevice, second);
    add<<<1, 64, 0, second>>>(out + blockIdx.x * n, n, 100);
    release<<<1, 1, 0, cudaStreamTailLaunch>>>(scratch);
    cudaEventDestroy(filled);
    cudaStreamDestroy(first);
    cudaStreamDestroy(second);
}

int main() {
    int *out;
    cudaMallocManaged(&out, 3 * 50 * 4);
    driver<<<3, 1>>>(out, 50);
    printf("%d\n", (int)cudaDeviceSynchronize());
    printf("%d %d %d\n", out[1], out[99], out[149]);
}
