// Persistent warps that take tasks from a queue in global memory, and add to it.
#include <cstdio>
#include <cuda/atomic>

struct Queue {
    int head, tail, pending;
    int items[1024];
};

__global__ void __launch_bounds__(128) workers(Queue *q, unsigned *sum) {
    const int lane = threadIdx.x & 31;
    for (;;) {
        int task = 0;
        if (lane == 0) {
            int at = atomicAdd(&q->head, 1);
            while ((task = atomicAdd(&q->items[at], 0)) == 0 && atomicAdd(&q->pending, 0) > 0) __nanosleep(50);
        }
        task = __shfl_sync(~0u, task, 0);
        if (task == 0) return;
        atomicAdd(sum, task * lane);
        if (lane < 2 && task < 64) {
            atomicAdd(&q->pending, 1);
            atomicExch(&q->items[atomicAdd(&q->tail, 1)], 2 * task + lane);
        }
        __threadfence();
        __syncwarp();
        if (lane == 0) atomicSub(&q->pending, 1);
    }
}

// A table is filled along its diagonals: each warp takes a row of tiles, and follows the warp above it.
__global__ void align(int *progress, volatile int *table, int tiles) {
    int row = blockIdx.x * blockDim.y + threadIdx.y, width = tiles * 32;
    for (int t = 0; t < tiles; t++) {
        if (row > 0) {
            cuda::atomic_ref<int, cuda::thread_scope_device> above(progress[row - 1]);
            for (int seen; (seen = above.load(cuda::memory_order_acquire)) <= t;) above.wait(seen);
        }
        int x = t * 32 + threadIdx.x;
        table[row * width + x] = row ? max(table[(row - 1) * width + x] - 1, (x ? table[(row - 1) * width + x - 1] : 0) + (x * row % 3)) : x % 5;
        __threadfence();
        __syncwarp();
        if (threadIdx.x == 0) {
            cuda::atomic_ref<int, cuda::thread_scope_device> mine(progress[row]);
            mine.store(t + 1, cuda::memory_order_release);
            mine.notify_all();
        }
    }
}

int main() {
    Queue *q;
    int *ints;
    cudaMallocManaged(&q, sizeof *q); cudaMallocManaged(&ints, 4096 * 4);
    *q = {0, 1, 1, {1}};
    cudaMemset(ints, 0, 4096 * 4);
    workers<<<2, 128>>>(q, (unsigned *)ints);
    align<<<2, dim3(32, 4)>>>(ints + 8, ints + 32, 3);
    cudaDeviceSynchronize();
    printf("%d %d %d %d\n", ints[0], q->tail, ints[32 + 7 * 96 + 40], ints[32 + 8 * 96 - 1]);
}
