// Calls on which HIP's runtime, in some release, does not answer as CUDA's does.
#include <cuda.h>
#include <cstdio>

__global__ void add(int *sum, long amount, const char *unused) { atomicAdd(sum, int(amount)); }

void last_error(int *sum) {
    void *huge;
    int device;
    cudaEvent_t never;
    float milliseconds;
    cudaMalloc(&huge, size_t(1) << 60), cudaMemset(sum, 0, 4), cudaDeviceSynchronize();
    printf("allocation: %d", cudaPeekAtLastError() == cudaErrorMemoryAllocation);
    printf(" %d", cudaGetLastError() == cudaErrorMemoryAllocation);
    printf(" %d\n", cudaGetLastError());
    cudaSetDevice(99), cudaGetDevice(&device);
    printf("device: %d\n", cudaGetLastError() == cudaErrorInvalidDevice);
    cudaSetDevice(99), cudaMemcpy(sum, &device, 4, cudaMemcpyKind(7)), cudaGetDevice(&device);
    printf("the later of two: %d\n", cudaGetLastError() == cudaErrorInvalidMemcpyDirection);
    cudaEventCreate(&never), cudaEventElapsedTime(&milliseconds, never, never), cudaEventDestroy(never);
    printf("event: %d\n", cudaGetLastError() == cudaErrorInvalidResourceHandle);
}

template <class Call> void while_capturing(const char *name, cudaStreamCaptureMode mode, Call call) {
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaStreamCaptureStatus status;
    cudaStreamCreate(&stream), cudaStreamBeginCapture(stream, mode);
    const cudaError_t outcome = call(stream);
    cudaStreamGetCaptureInfo(stream, &status);
    printf("%s: %d, status %d, end %d\n", name, outcome, status, cudaStreamEndCapture(stream, &graph));
    cudaGetLastError(), cudaStreamDestroy(stream);
}

void captures(int *sum) {
    void *memory;
    int host;
    const cudaStreamCaptureMode global = cudaStreamCaptureModeGlobal;
    while_capturing("fill", global, [&](cudaStream_t stream) { return cudaMemsetAsync(sum, 0, 4, stream); });
    while_capturing("allocate", global, [&](cudaStream_t) { return cudaMalloc(&memory, 4); });
    while_capturing("relaxed", cudaStreamCaptureModeRelaxed, [&](cudaStream_t) { return cudaMalloc(&memory, 4); });
    while_capturing("free", global, [&](cudaStream_t) { return cudaFree(memory); });
    while_capturing("copy", global, [&](cudaStream_t) { return cudaMemcpy(&host, sum, 4, cudaMemcpyDeviceToHost); });
    while_capturing("wait", global, [&](cudaStream_t) { return cudaDeviceSynchronize(); });
    while_capturing("wait for it", global, [&](cudaStream_t stream) { return cudaStreamSynchronize(stream); });
}

void extended_launches(int *sum) {
    cudaLaunchAttribute attributes[2];
    attributes[0].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[0].val.programmaticStreamSerializationAllowed = 1;
    attributes[1].id = cudaLaunchAttributeCooperative;
    attributes[1].val.cooperative = 1;
    cudaLaunchConfig_t config = {0};
    config.gridDim = 2, config.blockDim = 32, config.attrs = attributes, config.numAttrs = 1;
    cudaMemset(sum, 0, 4);
    printf("launches: %d", cudaLaunchKernelEx(&config, add, sum, 3, nullptr));
    long amount = 1000;
    const char *unused = "";
    void *arguments[] = {&sum, &amount, &unused};
    config.numAttrs = 2;
    printf(" %d", cudaLaunchKernelExC(&config, (const void *)add, arguments));
    int total;
    cudaMemcpy(&total, sum, 4, cudaMemcpyDeviceToHost);
    printf(", sum %d\n", total);
}

int main() {
    int *sum, *pinned, only = 0;
    cudaMalloc(&sum, 4);
    last_error(sum);
    captures(sum);
    extended_launches(sum);

    const cuuint64_t constant = 7;
    printf("wrong direction: %d", cudaMemcpy(sum, &constant, sizeof(cuuint32_t), cudaMemcpyDeviceToHost));
    printf(" %d\n", cudaMemcpy(&only, sum, sizeof(cuuint32_t), cudaMemcpyHostToDevice));
    printf("valid devices: %d\n", cudaSetValidDevices(&only, 1));
    cudaPointerAttributes attributes;
    cudaHostAlloc(&pinned, 4, cudaHostAllocMapped), cudaPointerGetAttributes(&attributes, pinned);
    printf("pinned: %d\n", attributes.type == cudaMemoryTypeHost);
}
