// `//~ GRADE ID` marks each finding. The other lines are portable.
struct Mutex {
    int *state;
    __device__ void lock() { while (atomicCAS(state, 0, 1) != 0) {} }
    __device__ void unlock() { atomicExch(state, 0); }
};

__global__ void behind_a_class(Mutex mutex, int *total, int n) {
    if (blockIdx.x * blockDim.x + threadIdx.x >= n) return;
    mutex.lock();  //~ note spin-lock
    ++*total;
    mutex.unlock();
}

__global__ void by_exchange(int *locks, const int *bins, int *counts) {
    const int bin = bins[threadIdx.x];
    do {  //~ note spin-lock
    } while (atomicExch(&locks[bin], 1));
    ++counts[bin];
    atomicExch(&locks[bin], 0);
}

__global__ void by_a_bit(int *lock, int *total) {
    while (atomicOr(lock, 1) & 1) {}  //~ note spin-lock
    ++*total;
    atomicAnd(lock, ~1);
}

__global__ void tested_first(int *lock, int *total) {
    while (true) {  //~ note spin-lock
        if (*(volatile int *)lock) continue;
        if (atomicCAS(lock, 0, 1) == 0) break;
    }
    ++*total;
    atomicExch(lock, 0);
}

// Left as it is, the optimiser would move the critical section out of the loop.
__global__ void with_a_flag(int *lock, int *total) {
    for (bool done = false; !done;) {  //~ note spin-lock
        if (atomicCAS(lock, 0, 1) == 0) {
            ++*total;
            atomicExch(lock, 0);
            done = true;
        }
    }
}

__global__ void one_lane_of_each_warp(int *lock, int *total) {
    if (threadIdx.x % warpSize != 0) return;
    while (atomicCAS(lock, 0, 1)) {}  //~ note spin-lock
    ++*total;
    atomicExch(lock, 0);
}

__global__ void by_ticket(unsigned *next, volatile unsigned *serving, int *total) {
    const unsigned ticket = atomicAdd(next, 1);
    while (*serving != ticket) {}  //~ note spin-lock
    ++*total;
    *serving = ticket + 1;
}

// Lanes that take turns could not meet.
__global__ void with_a_vote_inside(int *lock, int *total) {
    while (atomicCAS(lock, 0, 1)) {}  //~ error spin-lock
    *total += __ballot_sync(__activemask(), 1);
    atomicExch(lock, 0);
}

__global__ void released_by_another_name(int *lock, int *same, int *total) {
    while (atomicCAS(lock, 0, 1)) {}  //~ error spin-lock
    ++*total;
    atomicExch(same, 0);
}

__global__ void one_thread_of_the_block(int *lock, int *total, int leader) {
    if (threadIdx.x == 0) {
        while (atomicCAS(lock, 0, 1)) {}
        ++*total;
        atomicExch(lock, 0);
    }
    __syncthreads();
    if (threadIdx.x == leader) {
        while (atomicExch(lock, 1)) {}
        atomicExch(lock, 0);
    }
}

__global__ void a_lock_for_each_thread(int *locks, int *totals) {
    while (atomicCAS(&locks[threadIdx.x], 0, 1)) {}  //~ note spin-lock
    ++totals[threadIdx.x];
    atomicExch(&locks[threadIdx.x], 0);
}

__global__ void lock_free(unsigned long long *sum, int *most, const double *values) {
    unsigned long long old = *sum, assumed;
    do {
        assumed = old;
        old = atomicCAS(sum, assumed, __double_as_longlong(values[threadIdx.x] + __longlong_as_double(assumed)));
    } while (assumed != old);

    int seen;
    do {
        seen = *(volatile int *)most;
    } while (seen < int(threadIdx.x) && atomicCAS(most, seen, threadIdx.x) != seen);
    do {
        seen = *most;
    } while (atomicCAS(most, seen, seen * 3) != seen);
}

__global__ void searches_and_queues(int *table, int *next, int *done, int n) {
    for (int slot = threadIdx.x % n; atomicCAS(&table[slot], -1, threadIdx.x) != -1; slot = (slot + 1) % n) {}
    for (int job; (job = atomicAdd(next, 1)) < n;) done[job] = 1;
    for (int tries = 0; tries < 100 && atomicCAS(table, 0, 1) != 0; ++tries) {}
    float carried = threadIdx.x;
    while ((carried = atomicExch((float *)done, atomicExch((float *)done, 0.0f) + carried)) != 0.0f) {}
}
