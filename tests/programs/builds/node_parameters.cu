// A list in braces sets the fields of a node's parameters in CUDA's order, which is not HIP's.
// nvcc: -lcuda
#include <cstdio>
#include <cuda.h>

__global__ void add(int *values, int more) { values[blockIdx.x * blockDim.x + threadIdx.x] += more; }

int main() {
    int *values, more = 100;
    cudaMallocManaged(&values, 8 * sizeof(int));
    cudaMemset(values, 0, 8 * sizeof(int));
    cudaGraph_t graph;
    cudaGraphCreate(&graph, 0);
    cudaGraphNode_t nodes[5];
    CUcontext context;
    cuCtxGetCurrent(&context);

    cudaMemsetParams fill = {values, 0, 7, sizeof(int), 2, 1};
    cudaGraphAddMemsetNode(&nodes[0], graph, nullptr, 0, &fill);
    CUDA_MEMSET_NODE_PARAMS drivers = {(CUdeviceptr)(values + 2), 0, 8, sizeof(int), 2, 1};
    cuGraphAddMemsetNode(&nodes[1], graph, &nodes[0], 1, &drivers, context);
    cudaGraphNodeParams any = {cudaGraphNodeTypeMemset};
    any.memset = {values + 4, 0, 9, sizeof(int), 3, 1};
    cudaGraphAddNode(&nodes[2], graph, &nodes[1], nullptr, 1, &any);
    void *arguments[] = {&values, &more};
    cudaKernelNodeParams kernel = {(void *)add, dim3(2), dim3(3), 0, arguments, nullptr};
    cudaGraphAddKernelNode(&nodes[3], graph, &nodes[2], 1, &kernel);
    cudaGraphNodeParams launch = {cudaGraphNodeTypeKernel};
    launch.kernel = {(void *)add, dim3(1), dim3(1), 0, arguments, nullptr};
    cudaGraphAddNode(&nodes[4], graph, &nodes[3], nullptr, 1, &launch);

    cudaGraphExec_t executable;
    cudaGraphInstantiate(&executable, graph, 0);
    for (int round = 0; round < 2; round++) {
        cudaGraphLaunch(executable, 0);
        printf("status %d:", cudaDeviceSynchronize());
        for (int i = 0; i < 8; i++) printf(" %d", values[i]);
        printf("\n");
        fill = {values, 0, 20, sizeof(int), 2, 1};
        cudaGraphExecMemsetNodeSetParams(executable, nodes[0], &fill);
    }
    cudaGraphMemsetNodeGetParams(nodes[2], &fill);
    cudaGraphKernelNodeGetParams(nodes[3], &kernel);
    printf("%u in %zu words, %u blocks of %u\n", fill.value, fill.width, kernel.gridDim.x, kernel.blockDim.x);
}
