// Hash tables with a lock for each bucket, and accounts that move money under two locks.
#include <cstdio>
#include <cuda/atomic>

struct Lock {
    int *state;
    __device__ void lock() { while (atomicCAS(state, 0, 1) != 0) {} __threadfence(); }
    __device__ void unlock() { __threadfence(); atomicExch(state, 0); }
};
template <class M> struct Guard {
    M &m;
    __device__ explicit Guard(M &m) : m(m) { m.lock(); }
    __device__ ~Guard() { m.unlock(); }
};
struct Entry { unsigned key; int count; Entry *next; };
struct Table { Entry **heads; Entry *pool; int *used; int *locks; };

__device__ int count(Table t, unsigned key) {
    Lock lock{t.locks + key % 7};
    Guard<Lock> guard(lock);
    for (volatile Entry *e = ((Entry *volatile *)t.heads)[key % 7]; e; e = e->next)
        if (e->key == key) return e->count = e->count + 1;
    Entry *e = t.pool + atomicAdd(t.used, 1);
    *e = {key, 1, ((Entry *volatile *)t.heads)[key % 7]};
    t.heads[key % 7] = e;
    return 1;
}

__global__ void words(Table t, int n, int *total) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) atomicAdd(total, count(t, i * i % 41));
}

struct Ticket {
    cuda::atomic<int, cuda::thread_scope_device> in, out;
    __device__ void lock() {
        const int mine = in.fetch_add(1, cuda::memory_order_acquire);
        while (true) {
            const int now = out.load(cuda::memory_order_acquire);
            if (now == mine) return;
            __nanosleep(20);
        }
    }
    __device__ void unlock() { out.fetch_add(1, cuda::memory_order_release); }
};

__global__ void transfer(Ticket *locks, int *balance) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, from = i % 5, to = i / 3 % 5;
    if (from == to) return;
    locks[min(from, to)].lock();
    locks[max(from, to)].lock();
    balance[from] -= i;
    balance[to] += i;
    locks[max(from, to)].unlock();
    locks[min(from, to)].unlock();
}

template <class T> T *zeros(int n) { T *p; cudaMallocManaged(&p, n * sizeof(T)); cudaMemset(p, 0, n * sizeof(T)); return p; }

int main() {
    Table t = {zeros<Entry *>(7), zeros<Entry>(41), zeros<int>(1), zeros<int>(7)};
    int *total = zeros<int>(1), *balance = zeros<int>(5);
    words<<<2, 96>>>(t, 500, total);
    transfer<<<2, 64>>>(zeros<Ticket>(5), balance);
    cudaDeviceSynchronize();
    printf("%d keys, %d\n", *t.used, *total);
    for (int i = 0; i < 5; i++) printf("%d\n", balance[i]);
}
