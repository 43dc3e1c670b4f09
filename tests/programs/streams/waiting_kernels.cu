// Kernels that wait for the host, or for work in another stream.
#include <atomic>
#include <cstdio>

__global__ void gate(volatile int *open) { while (!*open) {} }
__global__ void add(int *data, int amount) { data[threadIdx.x] = data[threadIdx.x] * 2 + amount; }

struct Mailbox { volatile int request, reply; volatile int values[32]; };
__global__ void server(Mailbox *box) {
  __shared__ int request;
  for (int served = 0;; ++served) {
    if (threadIdx.x == 0) while ((request = box->request) == served) {}
    __syncthreads();
    if (request < 0) return;
    box->values[threadIdx.x] = box->values[threadIdx.x] * request + threadIdx.x;
    __threadfence_system();
    __syncthreads();
    if (threadIdx.x == 0) box->reply = request;
  }
}

__global__ void consume(int *out, const volatile int *data, int *ready, int wanted) {
  if (threadIdx.x == 0) {
    for (unsigned pause = 8; atomicAdd(ready, 0) < wanted; pause = min(2 * pause, 256u)) __nanosleep(pause);
    __threadfence();
  }
  __syncthreads();
  out[blockIdx.x * 32 + threadIdx.x] = data[threadIdx.x] + blockIdx.x;
}
__global__ void produce(int *data, int *ready) {
  data[threadIdx.x] = 7 * threadIdx.x;
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(ready, 1);
}
__global__ void pingPong(volatile int *turn, volatile int *ball, int side) {
  for (int hit = side; hit < 10; hit += 2) {
    while (*turn != hit) {}
    __threadfence();
    *ball = *ball * 2 + side;
    __threadfence();
    *turn = hit + 1;
  }
}
__global__ void countWhileWaiting(volatile int *stop, int *spun) {
  long long trips = 1;
  while (!*stop) ++trips;
  *spun = trips > 0;
}

int main() {
  // Loading a kernel at its first launch would wait for those that are running.
  cudaFuncAttributes attributes;
  for (void *kernel : {(void *)gate, (void *)add, (void *)server, (void *)consume, (void *)produce, (void *)pingPong, (void *)countWhileWaiting}) cudaFuncGetAttributes(&attributes, kernel);
  cudaStream_t a, b;
  cudaStreamCreateWithFlags(&a, cudaStreamNonBlocking), cudaStreamCreateWithFlags(&b, cudaStreamNonBlocking);
  cudaEvent_t event;
  cudaEventCreate(&event);
  int *flag, *host, *data, *out, *ready;
  Mailbox *box;
  cudaHostAlloc(&flag, 4, cudaHostAllocMapped), cudaHostAlloc(&box, sizeof *box, cudaHostAllocMapped);
  cudaMallocHost(&host, 256), cudaMalloc(&data, 128), cudaMalloc(&out, 256), cudaMalloc(&ready, 8);
  cudaMemset(data, 0, 128), cudaMemset(ready, 0, 8);
  cudaDeviceSynchronize();

  *flag = 0;
  gate<<<1, 1, 0, a>>>(flag);
  add<<<1, 32, 0, a>>>(data, 1);
  cudaEventRecord(event, a);
  cudaStreamWaitEvent(b, event);
  add<<<1, 32, 0, b>>>(data, 5);
  cudaMemcpyAsync(host, data, 128, cudaMemcpyDeviceToHost, b);
  printf("held: %d %d %d\n", cudaStreamQuery(a) == cudaErrorNotReady, cudaEventQuery(event) == cudaErrorNotReady, cudaStreamQuery(b) == cudaErrorNotReady);
  *(volatile int *)flag = 1;
  cudaStreamSynchronize(b);
  printf("released: %d\n", host[31]);

  box->request = box->reply = 0;
  for (int i = 0; i < 32; ++i) box->values[i] = 1;
  server<<<1, 32, 0, a>>>(box);
  for (int request = 1; request <= 3; ++request) {
    box->request = request;
    while (box->reply != request) {}
    std::atomic_thread_fence(std::memory_order_acquire);
    printf("reply %d\n", box->values[31]);
  }
  box->request = -1;
  cudaStreamSynchronize(a);

  consume<<<2, 32, 0, a>>>(out, data, ready, 1);
  cudaMemcpyAsync(host, out, 256, cudaMemcpyDeviceToHost, a);
  produce<<<1, 32, 0, b>>>(data, ready);
  cudaDeviceSynchronize();
  printf("consumed %d %d\n", host[31], host[63]);

  consume<<<1, 32, 0, a>>>(out, data, ready, 2);
  *flag = 2;
  cudaMemcpyAsync(ready, flag, 4, cudaMemcpyHostToDevice, b);
  cudaMemcpyAsync(host, out, 128, cudaMemcpyDeviceToHost, a);
  cudaDeviceSynchronize();
  printf("released by a copy %d\n", host[30]);

  cudaMemset(ready, 0, 8);
  cudaDeviceSynchronize();
  pingPong<<<1, 1, 0, a>>>(ready, ready + 1, 1);
  pingPong<<<1, 1, 0, b>>>(ready, ready + 1, 0);
  cudaDeviceSynchronize();
  cudaMemcpy(host, ready, 8, cudaMemcpyDeviceToHost);
  printf("ping pong %d %d\n", host[0], host[1]);

  *flag = 0;
  countWhileWaiting<<<1, 1>>>(flag, out);
  *(volatile int *)flag = 1;
  cudaMemcpy(host, out, 4, cudaMemcpyDeviceToHost);
  printf("counted %d\n", host[0]);
}
