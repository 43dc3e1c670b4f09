// Relies on CUB's warps having 32 lanes: in its warp classes, its warp-striped layouts and its scan callback.
#include "checksums.h"
#include <cub/cub.cuh>

using namespace cub;

constexpr int kThreads = 96, kItems = 3;

// Neither commutative nor associative, so it shows the order of the operands.
struct Mix {
    __device__ unsigned operator()(unsigned a, unsigned b) const { return a * 3 + b; }
};

template <int Width>
__device__ void exerciseWarp(Recorder &record, unsigned v) {
    using Reduce = cub::WarpReduce<unsigned, Width>;
    using Scan = WarpScan<unsigned, Width>;
    __shared__ typename Reduce::TempStorage reducing[kThreads];
    __shared__ typename Scan::TempStorage scanning[kThreads];
    const unsigned lane = threadIdx.x % 32, rank = lane % Width, warp = threadIdx.x - rank;
    unsigned reduced = 0, segments = 0, scanned = 0;
    if (32 % Width == 0 || lane < Width) {
        const unsigned whole = Reduce(reducing[warp]).Reduce(v, Mix());
        __syncwarp(__activemask());
        const unsigned part = Reduce(reducing[warp]).Sum(v, 5);
        __syncwarp(__activemask());
        const unsigned fromHead = Reduce(reducing[warp]).HeadSegmentedSum(v, v % 4 == 0);
        reduced = rank == 0 ? whole + 7 * part : 0;
        segments = v % 4 == 0 ? fromHead : 0;
        unsigned inclusive, exclusive, sum, total;
        Scan(scanning[warp]).Scan(v, inclusive, exclusive, 9u, Mix());
        __syncwarp(__activemask());
        Scan(scanning[warp]).ExclusiveSum(v, sum, total);
        __syncwarp(__activemask());
        scanned = inclusive + 3 * exclusive + 5 * sum + 7 * total + 11 * Scan(scanning[warp]).Broadcast(v, 2);
    }
    record("reduce", reduced);
    record("segments", segments);
    record("scan", scanned);
}

__device__ unsigned fold(const unsigned (&items)[kItems]) { return items[0] + 1000 * items[1] + 1000000 * items[2]; }

struct CountingPrefix {
    unsigned *calls, total;
    __device__ unsigned operator()(unsigned sum) {
        atomicAdd(calls, 1);
        return (total += sum) - sum;
    }
};

struct Less {
    __device__ bool operator()(unsigned a, unsigned b) const { return a < b; }
};

__global__ void collectives(Results *results) {
    Recorder record{results};
    const unsigned t = threadIdx.x, warp = t / 32, v = (t * t + 3 * t) % 37;
    exerciseWarp<32>(record, v);
    exerciseWarp<8>(record, v);
    exerciseWarp<12>(record, v);
    __shared__ WarpReduce<float>::TempStorage floats[3];
    const float sum = WarpReduce<float>(floats[warp]).Sum(1.0f / (v + 1));
    record("float", t % 32 == 0 ? __float_as_uint(sum) : 0);
    record("shuffles", ShuffleUp<32>(v, 2, 5, ~0u) + 100 * ShuffleDown<8>(v, 3, 6, ~0u) + 10000 * ShuffleIndex<16>(v, 3, ~0u));
    record("masks", WarpMask<8>(t % 32 / 8) + 3 * MatchAny<2>(v));

    __shared__ unsigned data[kThreads * kItems], calls;
    for (int i = t; i < kThreads * kItems; i += kThreads) data[i] = i * 17 % 301;
    calls = 0;
    __syncthreads();
    unsigned items[kItems];

    using Load = WarpLoad<unsigned, kItems, WARP_LOAD_STRIPED>;
    using Sort = cub::WarpMergeSort<unsigned, kItems>;
    using Swap = WarpExchange<unsigned, kItems>;
    __shared__ Load::TempStorage loading[3];
    __shared__ Sort::TempStorage sorting[3];
    __shared__ Swap::TempStorage swapping[3];
    Load(loading[warp]).Load(data + warp * 32 * kItems, items);
    record("warp load", fold(items));
    Sort(sorting[warp]).Sort(items, Less());
    record("warp sort", fold(items));
    Swap(swapping[warp]).BlockedToStriped(items, items);
    record("warp exchange", fold(items));

    using Exchange = cub::BlockExchange<unsigned, kThreads, kItems>;
    using Transpose = BlockLoad<unsigned, kThreads, kItems, BLOCK_LOAD_WARP_TRANSPOSE>;
    using Scan = cub::BlockScan<unsigned, kThreads>;
    __shared__ union {
        Exchange::TempStorage exchange;
        Transpose::TempStorage transpose;
        Scan::TempStorage scan;
    } storage;
    LoadDirectWarpStriped(t, data, items, 250, 999u);
    record("warp striped", fold(items));
    Exchange(storage.exchange).WarpStripedToBlocked(items, items);
    record("to blocked", fold(items));
    __syncthreads();
    Transpose(storage.transpose).Load(data, items);
    __syncthreads();
    Exchange(storage.exchange).BlockedToWarpStriped(items, items);
    record("to striped", fold(items));
    CountingPrefix prefix{&calls, 100};
    for (int round = 0; round < 2; ++round) {
        __syncthreads();
        Scan(storage.scan).ExclusiveSum(items, items, prefix);
    }
    __syncthreads();
    record("block scan", fold(items));
    record("callbacks", calls);
    StoreDirectWarpStriped(t, data, items, 200);
    __syncthreads();
    record("stored", data[t * 3]);
}

int main() {
    report([](Results *results) { collectives<<<1, kThreads>>>(results); });
    return cudaGetLastError() != cudaSuccess;
}
