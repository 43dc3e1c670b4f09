// A solver's loop that changes an instantiated graph between launches, in each way that there is.
#include <cstdio>
#define CHECK(call) do { cudaError_t e = (call); if (e != cudaSuccess) printf("line %d failed\n", __LINE__); } while (0)

const int N = 64, BYTES = N * sizeof(int);
__global__ void add(int *data, int amount) { data[blockIdx.x * blockDim.x + threadIdx.x] += amount; }
__global__ void times(int *data, int amount) { data[blockIdx.x * blockDim.x + threadIdx.x] *= amount; }
void CUDART_CB say(void *word) { printf("%s\n", static_cast<const char *>(word)); }

int *data, *result;
cudaStream_t stream, side;
void run(const char *name, cudaGraphExec_t exec) {
  CHECK(cudaGraphLaunch(exec, stream));
  CHECK(cudaStreamSynchronize(stream));
  printf("%s: %d %d\n", name, result[0], result[N - 1]);
}

cudaGraph_t capture(int amount, int launches) {
  cudaGraph_t graph;
  cudaEvent_t fork, join;
  cudaEventCreate(&fork), cudaEventCreate(&join);
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  cudaMemsetAsync(data, 0, BYTES, stream);
  cudaEventRecord(fork, stream), cudaStreamWaitEvent(side, fork);
  for (int i = 0; i < launches; ++i) add<<<1, N / 2, 0, stream>>>(data, amount);
  add<<<1, N / 2, 0, side>>>(data + N / 2, -amount);
  cudaEventRecord(join, side), cudaStreamWaitEvent(stream, join);
  cudaMemcpyAsync(result, data, BYTES, cudaMemcpyDeviceToHost, stream);
  CHECK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

int main() {
  cudaMalloc(&data, BYTES), cudaMallocHost(&result, BYTES);
  cudaStreamCreate(&stream), cudaStreamCreate(&side);

  cudaGraph_t graph;
  cudaGraphNode_t fill, step, down, host;
  cudaGraphCreate(&graph, 0);
  cudaMemsetParams set = {};
  set.dst = data, set.value = 2, set.elementSize = 4, set.width = N, set.height = 1;
  CHECK(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &set));
  int amount = 10;
  void *arguments[] = {&data, &amount};
  cudaKernelNodeParams p = {};
  p.func = (void *)add, p.gridDim = 2, p.blockDim = N / 2, p.kernelParams = arguments;
  CHECK(cudaGraphAddKernelNode(&step, graph, &fill, 1, &p));
  CHECK(cudaGraphAddMemcpyNode1D(&down, graph, &step, 1, result, data, BYTES, cudaMemcpyDeviceToHost));
  cudaHostNodeParams callback = {say, (void *)"one"};
  CHECK(cudaGraphAddHostNode(&host, graph, &down, 1, &callback));
  cudaGraphExec_t exec;
  CHECK(cudaGraphInstantiateWithFlags(&exec, graph, 0));
  run("as built", exec);

  amount = 20;
  CHECK(cudaGraphKernelNodeSetParams(step, &p));
  run("the graph alone changed", exec);
  amount = 30, p.gridDim = 1;
  CHECK(cudaGraphExecKernelNodeSetParams(exec, step, &p));
  run("argument and grid", exec);
  p.func = (void *)times;
  CHECK(cudaGraphExecKernelNodeSetParams(exec, step, &p));
  set.value = 5;
  CHECK(cudaGraphExecMemsetNodeSetParams(exec, fill, &set));
  callback.userData = (void *)"two";
  CHECK(cudaGraphExecHostNodeSetParams(exec, host, &callback));
  run("function, fill and host", exec);
  CHECK(cudaGraphExecMemcpyNodeSetParams1D(exec, down, result + N - 1, data, 4, cudaMemcpyDeviceToHost));
  run("copy", exec);
  unsigned enabled;
  CHECK(cudaGraphNodeSetEnabled(exec, step, 0));
  CHECK(cudaGraphNodeGetEnabled(exec, step, &enabled));
  run(enabled ? "enabled" : "disabled", exec);
  CHECK(cudaGraphNodeSetEnabled(exec, step, 1));
  cudaGraphExecUpdateResultInfo info;
  CHECK(cudaGraphExecUpdate(exec, graph, &info));
  run("updated from the graph", exec);

  CHECK(cudaGraphInstantiate(&exec, capture(1, 2), 0));
  run("captured", exec);
  for (int launches : {2, 3}) {
    cudaGraph_t next = capture(7, launches);
    size_t nodes, roots;
    cudaGraphGetNodes(next, nullptr, &nodes), cudaGraphGetRootNodes(next, nullptr, &roots);
    cudaError_t status = cudaGraphExecUpdate(exec, next, &info);
    printf("%zu nodes, %zu roots: refused %d, topology %d\n", nodes, roots, status == cudaErrorGraphExecUpdateFailure, info.result == cudaGraphExecUpdateErrorTopologyChanged);
    run("captured again", exec);
    cudaGraphDestroy(next);
  }
}
