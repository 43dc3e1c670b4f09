// Each case is a call that CUDA takes, and that has to stop the program rather than pass with no result.
#include <cublas_v2.h>
#include <cuda.h>
#include <cufftXt.h>
#include <curand.h>
#include <string>

__global__ void idle() {}

int main(int, char **arguments) {
    const std::string wanted = arguments[1];
    cublasHandle_t handle;
    cudaStream_t stream;
    curandDirectionVectors32_t *vectors;
    float *x, two = 2, scalars[8] = {};
    int info;
    cublasCreate(&handle), cudaMalloc(&x, 16), cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    curandGetDirectionVectors32(&vectors, CURAND_DIRECTION_VECTORS_32_JOEKUO6);

    if (wanted == "lacking") cublasSrotmg(handle, scalars, scalars + 1, scalars + 2, &two, scalars + 3);
    // This one is the program's own fault.
    if (wanted == "overrun") cublasSscal(handle, 5, &two, x, 1);
    if (wanted == "pivots") cublasSgetrsBatched(handle, CUBLAS_OP_N, 1, 1, &x, 1, nullptr, &x, 1, &info, 1);
    if (wanted == "sobol") cudaMemcpy(x, vectors + 1111, 16, cudaMemcpyHostToDevice);
    if (wanted == "capture") cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), cudaMemset(x, 0, 4);
    if (wanted == "generator") {
        curandGenerator_t generator;
        curandCreateGenerator(&generator, curandRngType_t(142));
    }
    if (wanted == "transform") {
        cufftHandle plan;
        cufftPlan2d(&plan, 8, 0, CUFFT_C2C);
    }
    if (wanted == "orphans") {
        size_t unused, total;
        cudaMemGetInfo(&unused, &total);
        for (int trip = 0; trip < 2; ++trip) {
            CUcontext context;
            CUdeviceptr memory;
            cuCtxCreate(&context, nullptr, 0, 0), cuMemAlloc(&memory, total / 3 * 2), cuCtxDestroy(context);
        }
    }
    if (wanted == "released") {
        size_t unused, total;
        cudaMemGetInfo(&unused, &total);
        for (int trip = 0; trip < 2; ++trip) {
            CUcontext context;
            CUdeviceptr memory;
            cuDevicePrimaryCtxRetain(&context, 0), cuMemAlloc(&memory, total / 3 * 2), cuDevicePrimaryCtxRelease(0);
        }
    }
    if (wanted == "inherited") {
        cudaGraph_t graph;
        cudaGraphNode_t node;
        cudaKernelNodeAttrValue value;
        size_t count = 1;
        cudaStreamCreateWithPriority(&stream, 0, -2), cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        idle<<<1, 1, 0, stream>>>();
        cudaStreamEndCapture(stream, &graph), cudaGraphGetNodes(graph, &node, &count);
        cudaGraphKernelNodeGetAttribute(node, cudaKernelNodeAttributePriority, &value);
    }
}
