// Graphs that are built node by node, and asked about.
#include <cstdio>
#include <vector>
#define CHECK(call) do { cudaError_t e = (call); if (e != cudaSuccess) printf("line %d failed\n", __LINE__); } while (0)

const int N = 64, BYTES = N * sizeof(int);
struct Line { int slope, offset; };
__device__ int table[N];
__global__ void apply(int *data, Line line) { data[threadIdx.x] = data[threadIdx.x] * line.slope + line.offset + threadIdx.x; }
__global__ void join(int *out, const int *a, const int *b) {
  extern __shared__ int staged[];
  staged[threadIdx.x] = a[threadIdx.x] + table[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = staged[N - 1 - threadIdx.x] - b[threadIdx.x];
}
void CUDART_CB report(void *data) {
  long long sum = 0;
  for (int i = 0; i < N; ++i) sum += (i + 1LL) * static_cast<int *>(data)[i];
  printf("host node %lld\n", sum);
}
cudaKernelNodeParams kernel(void *function, void **arguments, unsigned shared = 0) {
  cudaKernelNodeParams p = {};
  p.func = function, p.gridDim = 1, p.blockDim = N, p.sharedMemBytes = shared, p.kernelParams = arguments;
  return p;
}

int main() {
  int *a, *b, *out, *input, *result;
  cudaMalloc(&a, BYTES), cudaMalloc(&b, BYTES), cudaMalloc(&out, BYTES);
  cudaMallocHost(&input, BYTES), cudaMallocHost(&result, BYTES);
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaEvent_t finished, started;
  cudaEventCreate(&finished), cudaEventCreate(&started);

  cudaGraph_t graph, child;
  cudaGraphNode_t up, fill, symbol, first, inner, nested, meet, last, down, host, record, wait;
  CHECK(cudaGraphCreate(&graph, 0));
  // The last nodes come first, so that only the edges give the order.
  cudaHostNodeParams callback = {report, result};
  CHECK(cudaGraphAddHostNode(&host, graph, nullptr, 0, &callback));
  CHECK(cudaGraphAddMemcpyNode1D(&down, graph, nullptr, 0, result, out, BYTES, cudaMemcpyDeviceToHost));

  cudaMemcpy3DParms copy = {};
  copy.srcPtr = make_cudaPitchedPtr(input, BYTES, N, 1);
  copy.dstPtr = make_cudaPitchedPtr(a, BYTES, N, 1);
  copy.extent = make_cudaExtent(BYTES, 1, 1);
  copy.kind = cudaMemcpyHostToDevice;
  CHECK(cudaGraphAddEventWaitNode(&wait, graph, nullptr, 0, started));
  CHECK(cudaGraphAddMemcpyNode(&up, graph, &wait, 1, &copy));
  cudaMemsetParams set = {};
  set.dst = b, set.value = 70000, set.elementSize = 4, set.width = N / 4, set.height = 4, set.pitch = BYTES / 4;
  CHECK(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &set));
  CHECK(cudaGraphAddMemcpyNodeToSymbol(&symbol, graph, nullptr, 0, table, input, BYTES, 0, cudaMemcpyHostToDevice));

  Line line = {3, 1};
  int *target = a;
  void *arguments[] = {&target, &line};
  cudaKernelNodeParams p = kernel((void *)apply, arguments);
  CHECK(cudaGraphAddKernelNode(&first, graph, &up, 1, &p));
  target = b, line = {2, -5};
  CHECK(cudaGraphCreate(&child, 0));
  CHECK(cudaGraphAddKernelNode(&inner, child, nullptr, 0, &p));
  CHECK(cudaGraphAddChildGraphNode(&nested, graph, &fill, 1, child));
  CHECK(cudaGraphDestroy(child));
  line = {0, 0};
  cudaGraphNode_t branches[] = {first, nested, symbol};
  CHECK(cudaGraphAddEmptyNode(&meet, graph, branches, 3));
  void *three[] = {&out, &a, &b};
  p = kernel((void *)join, three, BYTES);
  CHECK(cudaGraphAddKernelNode(&last, graph, &meet, 1, &p));
  cudaGraphNode_t from[] = {last, down}, to[] = {down, host};
#if CUDART_VERSION >= 13000
#define NO_EDGE_DATA nullptr,
#else
#define NO_EDGE_DATA
#endif
  CHECK(cudaGraphAddDependencies(graph, from, to, NO_EDGE_DATA 2));
  CHECK(cudaGraphAddEventRecordNode(&record, graph, &host, 1, finished));

  size_t nodes, roots, edges, before, after;
  CHECK(cudaGraphGetNodes(graph, nullptr, &nodes));
  CHECK(cudaGraphGetRootNodes(graph, nullptr, &roots));
  CHECK(cudaGraphGetEdges(graph, nullptr, nullptr, NO_EDGE_DATA &edges));
  CHECK(cudaGraphNodeGetDependencies(meet, nullptr, NO_EDGE_DATA &before));
  CHECK(cudaGraphNodeGetDependentNodes(meet, nullptr, NO_EDGE_DATA &after));
  printf("%zu nodes, %zu roots, %zu edges, %zu before and %zu after\n", nodes, roots, edges, before, after);
  std::vector<cudaGraphNode_t> all(nodes);
  CHECK(cudaGraphGetNodes(graph, all.data(), &nodes));
  int kernels = 0, copies = 0;
  for (cudaGraphNode_t node : all) {
    cudaGraphNodeType type;
    CHECK(cudaGraphNodeGetType(node, &type));
    kernels += type == cudaGraphNodeTypeKernel, copies += type == cudaGraphNodeTypeMemcpy;
  }
  printf("%d kernels, %d copies\n", kernels, copies);
  CHECK(cudaGraphKernelNodeGetParams(first, &p));
  printf("block %u, slope %d\n", p.blockDim.x, static_cast<Line *>(p.kernelParams[1])->slope);
  CHECK(cudaGraphMemsetNodeGetParams(fill, &set));
  CHECK(cudaGraphMemcpyNodeGetParams(up, &copy));
  printf("value %u, width %zu\n", set.value, copy.extent.width);

  cudaGraphExec_t exec;
  CHECK(cudaGraphInstantiate(&exec, graph, nullptr, nullptr, 0));
  CHECK(cudaGraphUpload(exec, stream));
  for (int round = 0; round < 2; ++round) {
    for (int i = 0; i < N; ++i) input[i] = i * round + 2;
    cudaEventRecord(started, stream);
    CHECK(cudaGraphLaunch(exec, stream));
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaEventQuery(finished));
  }

  cudaGraph_t clone;
  cudaGraphNode_t twin;
  CHECK(cudaGraphClone(&clone, graph));
  CHECK(cudaGraphNodeFindInClone(&twin, nested, clone));
  CHECK(cudaGraphDestroyNode(twin));
  cudaGraphNode_t ends[2];
  CHECK(cudaGraphNodeFindInClone(&ends[0], fill, clone));
  CHECK(cudaGraphNodeFindInClone(&ends[1], meet, clone));
  CHECK(cudaGraphAddDependencies(clone, &ends[0], &ends[1], NO_EDGE_DATA 1));
  cudaGraphExec_t shorter;
  CHECK(cudaGraphInstantiateWithFlags(&shorter, clone, 0));
  CHECK(cudaGraphDestroy(clone));
  CHECK(cudaGraphLaunch(shorter, stream));
  CHECK(cudaStreamSynchronize(stream));

  printf("an edge twice: %d\n", cudaGraphAddDependencies(graph, from, to, NO_EDGE_DATA 1) != cudaSuccess);
  CHECK(cudaGraphAddDependencies(graph, &host, &first, NO_EDGE_DATA 1));
  printf("a cycle: %d\n", cudaGraphInstantiateWithFlags(&shorter, graph, 0) != cudaSuccess);
  CHECK(cudaGraphRemoveDependencies(graph, &host, &first, NO_EDGE_DATA 1));
  printf("the wrong kind: %d\n", cudaGraphKernelNodeGetParams(fill, &p) != cudaSuccess);
  CHECK(cudaGraphExecDestroy(exec));
  CHECK(cudaGraphDestroy(graph));
}
