// Every warp operation, with each width and type, with operands out of range, under partial masks, and in a
// block whose last warp is not full. Each line is a checksum over all threads.
#include <cstdio>
#include <cuda_runtime.h>

constexpr unsigned FULL = 0xffffffffu;
constexpr int THREADS = 96, RESULTS = 16;

struct Sums {
    unsigned long long value[RESULTS];
    __device__ void add(int slot, unsigned long long next) { value[slot] = value[slot] * 1000003u + next; }
};

enum Colour : unsigned char { RED = 200 };

template <typename T>
__device__ void shuffle_type(Sums &sums, T value) {
    auto result = __shfl_xor_sync(FULL, value, 5);
    sums.add(4, sizeof(result));
    sums.add(4, (long long)result);
    sums.add(4, (long long)__shfl_up_sync(FULL, value, 3, 8));
}

__global__ void shuffles(Sums *out) {
    Sums sums = {};
    const int t = threadIdx.x, mine = t * 37 + 11;
    for (int width = 1; width <= warpSize; width *= 2) {
        for (int operand = -3; operand < 70; ++operand) {
            sums.add(0, __shfl_sync(FULL, mine, operand + t * (operand & 1), width));
            sums.add(1, __shfl_up_sync(FULL, mine, operand, width));
            sums.add(2, __shfl_down_sync(FULL, mine, operand, width));
            sums.add(3, __shfl_xor_sync(FULL, mine, operand, width));
        }
    }
    shuffle_type(sums, (signed char)(t * 5));
    shuffle_type(sums, (unsigned short)(t * 1000));
    shuffle_type(sums, t % 3 == 0);
    shuffle_type(sums, RED);
    shuffle_type(sums, t * 0.5f);
    shuffle_type(sums, t * 1e12);
    shuffle_type(sums, t * -0x123456789LL);
    shuffle_type(sums, t * 0x1234567890ul);

    int only_in_leader;
    if (t % 32 == 7) only_in_leader = mine;
    sums.add(5, __shfl_sync(FULL, only_in_leader, 7));
    out[t] = sums;
}

// Every lane is in a group, and the groups of a warp have different masks.
__global__ void groups(Sums *out, int threads) {
    Sums sums = out[threadIdx.x];
    const int t = threadIdx.x, lane = t % 32, left = threads - t / 32 * 32;
    const unsigned present = left >= 32 ? FULL : (1u << left) - 1;
    const unsigned patterns[] = {FULL, 0xffu << (lane & 24), 0x55555555u << (lane & 1), 1u << lane};
    for (const unsigned pattern : patterns) {
        const unsigned mask = pattern & present;
        const int value = (t * t + t / 32) % 23 - 9;
        sums.add(6, __ballot_sync(mask, value & 2));
        sums.add(7, __any_sync(mask, value > 11) + 2 * __all_sync(mask, value > -9) + 4 * __uni_sync(mask, t < 72));
        sums.add(8, __match_any_sync(mask, value % 3));
        sums.add(8, __match_any_sync(mask, (long long)(value % 2) << 40));
        sums.add(8, __match_any_sync(mask, t % 4 ? 0.0f : -0.0f));
        int same;
        sums.add(9, __match_all_sync(mask, t / 40 * 0.25, &same));
        sums.add(9, same);
        sums.add(10, __reduce_add_sync(mask, value) + __reduce_add_sync(mask, t * 0x7654321u));
        sums.add(11, __reduce_min_sync(mask, value) * 100 + __reduce_max_sync(mask, value));
        sums.add(12, __reduce_min_sync(mask, unsigned(value)) + 3ull * __reduce_max_sync(mask, unsigned(value)));
        sums.add(13, __reduce_and_sync(mask, ~unsigned(t)) + __reduce_or_sync(mask, t << 8) + __reduce_xor_sync(mask, t * 99u));
        __syncwarp(present);
    }
    sums.add(14, __activemask());
    // The two warps of a wavefront part ways.
    if (t / 32 == 1) {
        sums.add(15, __reduce_add_sync(present, t));
    } else {
        for (int trip = 0; trip <= t / 32; ++trip) sums.add(15, __ballot_sync(present, (t + trip) % 3));
    }
    out[t] = sums;
}

int main() {
    static Sums host[THREADS];
    Sums *device;
    cudaMalloc(&device, sizeof(host));
    shuffles<<<1, THREADS>>>(device);
    groups<<<1, 83>>>(device, 83);
    cudaMemcpy(host, device, sizeof(host), cudaMemcpyDeviceToHost);
    const char *names[RESULTS] = {"index", "up", "down", "xor", "types", "uninitialised", "ballot", "votes",
                                  "match any", "match all", "add", "signed", "unsigned", "bits", "active", "apart"};
    for (int slot = 0; slot < RESULTS; ++slot) {
        unsigned long long check = 0;
        for (const Sums &sums : host) check = check * 31 + sums.value[slot];
        printf("%s %016llx\n", names[slot], check);
    }
    int attribute = 0;
    cudaDeviceGetAttribute(&attribute, cudaDevAttrWarpSize, 0);
    printf("warp size %d\n", attribute);
    return cudaGetLastError() != cudaSuccess;
}
