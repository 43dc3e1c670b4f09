// Locks that the threads of one warp compete for, in the forms that programs write them.
#include <cstdio>
#include <cuda/atomic>
#include <cuda/semaphore>

constexpr int THREADS = 80, FORMS = 11;

struct State {
    int lock, other_lock;
    unsigned next, serving;
    volatile int total;
};

__device__ void add(State *state) {
    __threadfence();
    state->total = state->total + threadIdx.x + 1;
    __threadfence();
}

__device__ bool try_lock(int *lock) { return atomicCAS(lock, 0, 1) == 0; }
__device__ void lock(int *word) { while (!try_lock(word)) __nanosleep(8); }
__device__ void unlock(int *word) { atomicExch(word, 0); }

__device__ int add_unless_odd(State *state) {
    lock(&state->lock);
    if (threadIdx.x % 2) {
        unlock(&state->lock);
        return false;
    }
    add(state);
    unlock(&state->lock);
    return 1;
}

struct TicketLock {
    State *state;
    __device__ void acquire() {
        const unsigned ticket = atomicAdd(&state->next, 1);
        while (*(volatile unsigned *)&state->serving != ticket) {}
    }
    __device__ void release() { atomicAdd(&state->serving, 1); }
};

#define LOCK(word) while (atomicExch(&(word), 1)) {}
#define UNLOCK(word) atomicExch(&(word), 0)

template <class T>
__device__ void add_with_reference(T &word, State *state) {
    cuda::atomic_ref<T, cuda::thread_scope_device> flag(word);
    while (flag.exchange(1, cuda::memory_order_acquire) == 1);
    add(state);
    flag.store(0, cuda::memory_order_release);
}

__device__ cuda::binary_semaphore<cuda::thread_scope_device> semaphore(1);

__global__ void compete(State *s, int *seen) {
    while (atomicCAS(&s[0].lock, 0, 1) != 0) {}
    const int before = s[0].total;
    add(s);
    atomicExch(&s[0].lock, 0);
    if (before == 0) atomicAdd(seen, 1);
    __syncthreads();

    for (bool done = false; !done;) {
        if (atomicCAS(&s[1].lock, 0, 1) == 0) {
            add(s + 1);
            atomicExch(&s[1].lock, 0);
            done = true;
        }
    }
    __syncthreads();

    atomicAdd(seen + 1, add_unless_odd(s + 2));
    __syncthreads();

    for (int trip = 0; trip < 3; ++trip) {
        lock(&s[3].lock);
        if (trip == threadIdx.x % 4) {
            unlock(&s[3].lock);
            continue;
        }
        add(s + 3);
        unlock(&s[3].lock);
    }
    __syncthreads();

    while (atomicCAS(&s[4].lock, 0, 1)) {}
    while (atomicCAS(&s[4].other_lock, 0, 1)) {}
    add(s + 4);
    atomicExch(&s[4].other_lock, 0);
    atomicExch(&s[4].lock, 0);
    __syncthreads();

    TicketLock tickets = {s + 5};
    tickets.acquire();
    add(s + 5);
    tickets.release();
    __syncthreads();

    if (threadIdx.x % 32 == 0) {
        LOCK(s[6].lock)
        add(s + 6);
        UNLOCK(s[6].lock);
    }
    __syncthreads();

    add_with_reference(s[7].lock, s + 7);
    __syncthreads();

    semaphore.acquire();
    add(s + 8);
    semaphore.release();
    __syncthreads();

    while (true) {
        if (*(volatile int *)&s[9].lock) continue;
        if (atomicCAS(&s[9].lock, 0, 1) == 0) break;
    }
    add(s + 9);
    *(volatile int *)&s[9].lock = 0;
}

// The last thread goes first.
__global__ void backwards(State *state) {
    __shared__ volatile int turn;
    if (threadIdx.x == 0) turn = THREADS - 1;
    __syncthreads();
    while (turn != threadIdx.x) {}
    state->total = (3 * state->total + threadIdx.x) % 1009;
    __threadfence();
    turn = threadIdx.x - 1;
}

int main() {
    State *states;
    int *seen;
    cudaMallocManaged(&states, FORMS * sizeof *states);
    cudaMallocManaged(&seen, 2 * sizeof *seen);
    cudaMemset(states, 0, FORMS * sizeof *states);
    cudaMemset(seen, 0, 2 * sizeof *seen);
    compete<<<2, THREADS>>>(states, seen);
    backwards<<<1, THREADS>>>(states + FORMS - 1);
    cudaDeviceSynchronize();
    for (int form = 0; form < FORMS; ++form) printf("%d: total %d, held %d\n", form, states[form].total, states[form].lock);
    printf("first %d, even %d\n", seen[0], seen[1]);
    return cudaGetLastError() != cudaSuccess;
}
