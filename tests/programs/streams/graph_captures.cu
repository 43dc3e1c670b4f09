// Captures that are mixed with nodes added by hand, and graphs that own memory.
#include <cstdio>
#define CHECK(call) do { cudaError_t e = (call); if (e != cudaSuccess) printf("line %d failed\n", __LINE__); } while (0)
#if CUDART_VERSION >= 13000
#define NO_EDGE_DATA nullptr,
#else
#define NO_EDGE_DATA
#endif

const int N = 32, BYTES = N * sizeof(int);
__global__ void fill(int *data, int value) { data[threadIdx.x] = value + threadIdx.x; }
__global__ void accumulate(int *sums, const int *data) { sums[threadIdx.x] = 2 * sums[threadIdx.x] + data[threadIdx.x]; }

int main() {
  int *sums, *data;
  cudaMallocManaged(&sums, BYTES), cudaMalloc(&data, BYTES);
  cudaMemset(sums, 0, BYTES);
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  auto run = [&](const char *name) {
    CHECK(cudaGraphInstantiateWithFlags(&exec, graph, 0));
    for (int i = 0; i < 2; ++i) CHECK(cudaGraphLaunch(exec, stream));
    CHECK(cudaStreamSynchronize(stream));
    size_t nodes;
    CHECK(cudaGraphGetNodes(graph, nullptr, &nodes));
    printf("%s: %zu nodes, %d %d\n", name, nodes, sums[0], sums[N - 1]);
  };

  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  fill<<<1, N, 0, stream>>>(data, 3);
  cudaStreamCaptureStatus status;
  const cudaGraphNode_t *frontier;
  size_t count;
  CHECK(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph, &frontier, NO_EDGE_DATA &count));
  printf("active %d, frontier %zu\n", status == cudaStreamCaptureStatusActive, count);
  void *arguments[] = {&sums, &data};
  cudaKernelNodeParams p = {};
  p.func = (void *)accumulate, p.gridDim = 1, p.blockDim = N, p.kernelParams = arguments;
  cudaGraphNode_t node;
  CHECK(cudaGraphAddKernelNode(&node, graph, frontier, count, &p));
  CHECK(cudaStreamUpdateCaptureDependencies(stream, &node, NO_EDGE_DATA 1, cudaStreamSetCaptureDependencies));
  accumulate<<<1, N, 0, stream>>>(sums, data);
  CHECK(cudaStreamEndCapture(stream, &graph));
  run("a node within a capture");

  cudaGraph_t library = graph;
  cudaGraphCreate(&graph, 0);
  CHECK(cudaGraphAddChildGraphNode(&node, graph, nullptr, 0, library));
  CHECK(cudaStreamBeginCaptureToGraph(stream, graph, &node, nullptr, 1, cudaStreamCaptureModeGlobal));
  fill<<<1, N / 2, 0, stream>>>(sums, 1);
  CHECK(cudaStreamEndCapture(stream, &graph));
  run("a capture after a node");

  int *scratch;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CHECK(cudaMallocAsync(&scratch, BYTES, stream));
  fill<<<1, N, 0, stream>>>(scratch, 100);
  accumulate<<<1, N, 0, stream>>>(sums, scratch);
  CHECK(cudaFreeAsync(scratch, stream));
  CHECK(cudaStreamEndCapture(stream, &graph));
  run("captured memory");

  cudaGraphCreate(&graph, 0);
  cudaMemAllocNodeParams wanted = {};
  wanted.bytesize = BYTES;
  wanted.poolProps.allocType = cudaMemAllocationTypePinned;
  wanted.poolProps.location.type = cudaMemLocationTypeDevice;
  cudaGraphNode_t allocate, set, release;
  CHECK(cudaGraphAddMemAllocNode(&allocate, graph, nullptr, 0, &wanted));
  cudaMemsetParams ones = {};
  ones.dst = wanted.dptr, ones.value = 1, ones.elementSize = 2, ones.width = 2 * N, ones.height = 1;
  CHECK(cudaGraphAddMemsetNode(&set, graph, &allocate, 1, &ones));
  arguments[1] = &wanted.dptr;
  CHECK(cudaGraphAddKernelNode(&node, graph, &set, 1, &p));
  CHECK(cudaGraphAddMemFreeNode(&release, graph, &node, 1, wanted.dptr));
  run("memory nodes");
  CHECK(cudaGraphExecDestroy(exec));
  CHECK(cudaGraphDestroy(graph));
  CHECK(cudaDeviceGraphMemTrim(0));
}
