// One template serves tiles of several sizes, each of which leaves its loop as a whole.
#include <cooperative_groups.h>
#include <cstdio>
namespace cg = cooperative_groups;

template <class Tile> __device__ int probe(Tile tile, int key) {
    while (true) {
        if (tile.any(key == 0)) return 0;
        if (tile.ballot(key == 1)) return 1;
        key -= 2;
    }
}

template <int Size> __global__ void count_odd(const int *keys, int *total) {
    const auto tile = cg::tiled_partition<Size>(cg::this_thread_block());
    int odd = 0;
    for (int i = threadIdx.x / Size; i < 13; i += blockDim.x / Size) odd += probe(tile, keys[i]);
    atomicAdd(total, odd);
}

int main() {
    int *keys;
    cudaMallocManaged(&keys, 15 * sizeof *keys);
    for (int i = 0; i < 15; ++i) keys[i] = i < 13 ? i * i % 11 : 0;
    count_odd<4><<<1, 32>>>(keys, keys + 13), count_odd<16><<<1, 32>>>(keys, keys + 14);
    cudaDeviceSynchronize();
    printf("%d %d\n", keys[13], keys[14]);
}
