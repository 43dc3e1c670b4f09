// CUB's reduction of a block by its warps, on 32-lane warps.
//
// Operands meet in the order that they do in CUB, and the first thread of each warp passes the warp's result on. hipCUB
// takes that from a wavefront's last lane, and so loses it all where the last threads of a grid have left.
#pragma once

#include <waveport/cub_warp.h>

#ifdef __HIPCC__
#include <waveport/cub_prelude.h>
#include <hipcub/block/block_reduce.hpp>

namespace waveport {
namespace detail {

template <typename T, int Threads>
class reduction_by_warps {
    static constexpr int warps = (Threads + 31) / 32;

public:
    struct TempStorage {
        alignas(T) unsigned char bytes[warps * sizeof(T)];
    };

    __device__ reduction_by_warps() : reduction_by_warps(own_storage()) {}
    __device__ reduction_by_warps(TempStorage &storage) : storage_(storage) {}

    // Has the next reduction leave out the warps that do not come here.
    __device__ __forceinline__ reduction_by_warps &wp_of_those_present() {
        __shared__ unsigned present;
        present = 0;
        __syncthreads();
        if (wp_cub::LaneId() == 0) __hip_atomic_fetch_or(&present, 1u << wp_cub::WarpId(), __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
        __syncthreads();
        present_ = present;
        return *this;
    }

    // Only the block's first thread gets the result.
    template <typename Operator>
    __device__ __forceinline__ T Reduce(__attribute__((maybe_undef)) T value, Operator combine, int valid = Threads) {
        const int warp = wp_cub::WarpId();
        valid = valid < Threads ? valid : Threads;
        typename wp_cub::WarpReduce<T>::TempStorage unused;
        value = wp_cub::WarpReduce<T>(unused).Reduce(value, combine, Threads % 32 == 0 && valid == Threads ? 32 : valid - 32 * warp);
        if (wp_cub::LaneId() == 0) __builtin_memcpy(storage_.bytes + warp * sizeof(T), (const void *)&value, sizeof(T));
        __syncthreads();
        if (warp == 0 && wp_cub::LaneId() == 0) {
            for (int other = 1; other < warps && 32 * other < valid; ++other) {
                if (!(present_ >> other & 1)) continue;
                T part = value;
                __builtin_memcpy((void *)&part, storage_.bytes + other * sizeof(T), sizeof(T));
                value = combine(value, part);
            }
        }
        return value;
    }
    template <int Count, typename Operator>
    __device__ __forceinline__ T Reduce(T (&values)[Count], Operator combine) {
        T value = values[0];
        for (int index = 1; index < Count; ++index) value = combine(value, values[index]);
        return Reduce(value, combine);
    }

    __device__ __forceinline__ T Sum(__attribute__((maybe_undef)) T value, int valid = Threads) {
        return Reduce(value, add_values(), valid);
    }
    template <int Count>
    __device__ __forceinline__ T Sum(T (&values)[Count]) {
        return Reduce(values, add_values());
    }

private:
    static __device__ TempStorage &own_storage() {
        __shared__ TempStorage storage;
        return storage;
    }

    TempStorage &storage_;
    unsigned present_ = ~0u;
};

}  // namespace detail
}  // namespace waveport

namespace wp_cub {

// The raking algorithms give the same results, apart from the rounding of sums.
template <typename T, int X, hipcub::BlockReduceAlgorithm = hipcub::BLOCK_REDUCE_WARP_REDUCTIONS, int Y = 1, int Z = 1, int = 0>
struct BlockReduce : waveport::detail::reduction_by_warps<T, X * Y * Z> {
    using Base = waveport::detail::reduction_by_warps<T, X * Y * Z>;
    __device__ BlockReduce() {}
    __device__ BlockReduce(typename Base::TempStorage &storage) : Base(storage) {}
};

}  // namespace wp_cub
#endif
