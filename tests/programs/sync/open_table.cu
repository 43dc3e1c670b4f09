// An open-addressed table whose keys are too wide for one atomic: a thread claims a slot, and the others wait until it is filled.
#include <cstdio>

enum : unsigned { Empty, Busy, Full };
struct Slot { unsigned state; int key[3]; int count; };

__device__ int insert(Slot *slots, int size, int a, int b, int c) {
    for (unsigned at = (a * 31u + b * 7u + c) % size;; at = (at + 1) % size) {
        Slot *slot = &slots[at];
        unsigned seen = atomicCAS(&slot->state, Empty, Busy);
        if (seen == Empty) {
            slot->key[0] = a; slot->key[1] = b; slot->key[2] = c;
            __threadfence();
            atomicExch(&slot->state, Full);
            return at;
        }
        while (seen == Busy) seen = atomicAdd(&slot->state, 0);
        __threadfence();
        volatile int *key = slot->key;
        if (key[0] == a && key[1] == b && key[2] == c) return at;
    }
}

__global__ void voxelise(Slot *slots, int size, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&slots[insert(slots, size, i % 3, i % 4, i / 100)].count, 1);
}

// The first thread to need a value computes it.
__global__ void memoise(int *state, volatile int *values, int *sum) {
    int key = threadIdx.x % 6;
    if (atomicCAS(state + key, 0, 1) != 0) {
        while (*(volatile int *)(state + key) != 2);
    } else {
        values[key] = key * key + 1;
        __threadfence();
        *(volatile int *)(state + key) = 2;
    }
    atomicAdd(sum, values[key]);
}

int main() {
    Slot *slots;
    int *ints;
    cudaMallocManaged(&slots, 64 * sizeof(Slot));
    cudaMallocManaged(&ints, 64);
    cudaMemset(slots, 0, 64 * sizeof(Slot));
    cudaMemset(ints, 0, 64);
    voxelise<<<3, 128>>>(slots, 64, 350);
    memoise<<<2, 128>>>(ints, ints + 6, ints + 12);
    cudaDeviceSynchronize();
    int used = 0, sum = 0;
    for (int i = 0; i < 64; i++) used += slots[i].state == Full, sum += slots[i].count * (slots[i].key[0] + 3 * slots[i].key[1] + 12 * slots[i].key[2]);
    printf("%d %d %d\n", used, sum, ints[12]);
}
