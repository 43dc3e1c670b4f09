// Unset members, sizes of zero, and rotations in other spellings.
#include <cstdio>
#include <cuda_fp16.h>

struct Hit {
    int slot;
    bool found;
    __device__ Hit(const int *keys, int wanted) : found(false) {
        if (keys[threadIdx.x] == wanted) slot = 7 + keys[4], found = true;
    }
};
#define MATCH(Name)                                                                \
    struct Name {                                                                  \
        int place;                                                                 \
        bool found;                                                                \
        __device__ Name(const int *keys) : found(false) {                          \
            if (keys[threadIdx.x] == 3) place = 9 + keys[4], found = true;         \
        }                                                                          \
    };
MATCH(Match)
struct Pair {
    int slot, weight;
    __device__ Pair() {}
};
struct Table {
    int entries[100], slot;
};

__device__ __noinline__ int pick(int slot, bool found) { return found ? slot : -1; }

__global__ void search(const int *keys, int *out) {
    const int t = threadIdx.x;
    const Hit hit(keys, 3);
    out[t] = pick(hit.slot, hit.found);

    Pair pair;
    if (keys[t] == 3) pair.slot = atomicAdd(&out[12], 5);
    out[4 + t] = pick(pair.slot, keys[t] == 3);

    Table table;
    if (keys[t] == 3) table.slot = atomicAdd(&out[13], 6);
    out[8 + t] = pick(table.slot, keys[t] == 3);
}

__global__ void search_indirectly(const int *keys, int *out) {
    const int t = threadIdx.x;
    const Match match(keys);
    out[t] = pick(match.place, match.found);

    Table table;
    if (keys[t] == 3) table.slot = atomicAdd(&out[8], 6);
    const int slot = table.slot;
    out[4 + t] = pick(slot, keys[t] == 3);
}

struct Tally {
    int sum, count;
};

__global__ void average(Tally tally, int none, int *out) {
    half2 zero{};
    out[0] = tally.sum / tally.count;
    out[1] = (threadIdx.x + 9) % none;
    out[2] = int(__low2float(zero));
}

__global__ void turn(unsigned x, int n, int *out) {
    const unsigned high = x << n, low = x >> (32 - n);
    out[0] = high | low;
    out[1] = ((x + 1) << n) + ((x + 1) >> (32 - n));
}

int main() {
    int *keys, *out;
    cudaMallocManaged(&keys, 5 * sizeof(int));
    cudaMallocManaged(&out, 28 * sizeof(int));
    for (int i = 0; i < 5; ++i) keys[i] = i + 1;
    for (int i = 0; i < 28; ++i) out[i] = 0;
    search<<<1, 4>>>(keys, out);
    average<<<1, 1>>>({12, 0}, 0, out + 14);
    turn<<<1, 1>>>(0x12345678, 36, out + 17);
    search_indirectly<<<1, 4>>>(keys, out + 19);
    cudaDeviceSynchronize();
    for (int i = 0; i < 28; ++i) printf("%x\n", out[i]);
}
