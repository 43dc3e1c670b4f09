// The parts of hipCUB whose results depend on the width of a warp, set to CUDA's 32.
#pragma once

#include <waveport/cub_warp.h>

#ifdef __HIPCC__
#include <waveport/cub_prelude.h>
#include <waveport/numeric.h>
#include <hipcub/hipcub.hpp>

namespace waveport {
namespace detail {

// Where an item of a thread is when each warp's items are striped across its 32 threads.
template <int Items>
__device__ __forceinline__ int warp_striped(int thread, int item) {
    return (thread & ~31) * Items + item * 32 + (thread & 31);
}

// Passes an argument of a block scan on. If it is the prefix callback, only the first warp gets to call it.
template <typename T, typename Argument, typename = void>
struct scan_argument {
    Argument &&argument;
    __device__ Argument &&get() { return static_cast<Argument &&>(argument); }
};
template <typename T, typename Callback>
struct scan_argument<T, Callback &, decltype(void(T(std::declval<Callback &>()(std::declval<T &>()))))> {
    Callback &callback;
    __device__ scan_argument &get() { return *this; }
    __device__ T operator()(T total) { return wp_cub::WarpId() == 0 ? T(callback(total)) : total; }
};

}  // namespace detail
}  // namespace waveport

namespace wp_cub {

template <typename T, int Items, hipcub::WarpLoadAlgorithm Algorithm = hipcub::WARP_LOAD_DIRECT, int Width = 32, int = 0>
using WarpLoad = hipcub::WarpLoad<T, Items, Algorithm, Width>;

template <typename T, int Items, hipcub::WarpStoreAlgorithm Algorithm = hipcub::WARP_STORE_DIRECT, int Width = 32,
          int = 0>
using WarpStore = hipcub::WarpStore<T, Items, Algorithm, Width>;

template <typename Key, int Items, int Width = 32, typename Value = hipcub::NullType, int = 0>
using WarpMergeSort = hipcub::WarpMergeSort<Key, Items, Width, Value>;

// The algorithm is the fourth argument in CUB 3, and the fifth in CUB 2.
template <typename T, int Items, int Width = 32, int Fourth = 0, int Fifth = 0>
using WarpExchange =
    hipcub::WarpExchange<T, Items, Width, 1,
                         Fourth == hipcub::WARP_EXCHANGE_SHUFFLE || Fifth == hipcub::WARP_EXCHANGE_SHUFFLE
                             ? hipcub::WARP_EXCHANGE_SHUFFLE
                             : hipcub::WARP_EXCHANGE_SMEM>;

// hipCUB transposes by warps only in blocks of whole wavefronts. Transposing by the block gives the same items.
template <typename T, int X, int Items, hipcub::BlockLoadAlgorithm Algorithm = hipcub::BLOCK_LOAD_DIRECT, int Y = 1,
          int Z = 1, int = 0>
using BlockLoad = hipcub::BlockLoad<
    T, X, Items,
    Algorithm == hipcub::BLOCK_LOAD_WARP_TRANSPOSE && X * Y * Z % 64 != 0 ? hipcub::BLOCK_LOAD_TRANSPOSE : Algorithm, Y, Z>;

template <typename T, int X, int Items, hipcub::BlockStoreAlgorithm Algorithm = hipcub::BLOCK_STORE_DIRECT, int Y = 1,
          int Z = 1, int = 0>
using BlockStore = hipcub::BlockStore<
    T, X, Items,
    Algorithm == hipcub::BLOCK_STORE_WARP_TRANSPOSE && X * Y * Z % 64 != 0 ? hipcub::BLOCK_STORE_TRANSPOSE : Algorithm, Y,
    Z>;

template <typename T, int X, hipcub::BlockScanAlgorithm Algorithm = hipcub::BLOCK_SCAN_RAKING, int Y = 1, int Z = 1,
          int = 0>
class BlockScan : hipcub::BlockScan<T, X, Algorithm, Y, Z> {
    using Base = hipcub::BlockScan<T, X, Algorithm, Y, Z>;
    // Whether a scan's last arguments are its operation and at most a place for the total.
    template <typename Op, typename... Total>
    using if_without_start = std::enable_if_t<sizeof...(Total) == 0 || std::is_same<void(Total &...), void(T &)>::value, Op>;

public:
    using Base::Base;
    using typename Base::TempStorage;

#define WP_BLOCK_SCAN(name)                                                                                     \
    template <typename... Arguments>                                                                            \
    __device__ __forceinline__ void name(Arguments &&...arguments) {                                            \
        Base::name(waveport::detail::scan_argument<T, Arguments>{static_cast<Arguments &&>(arguments)}.get()...); \
    }
    WP_BLOCK_SCAN(InclusiveSum)
    WP_BLOCK_SCAN(ExclusiveSum)
    WP_BLOCK_SCAN(InclusiveScan)
    WP_BLOCK_SCAN(ExclusiveScan)
#undef WP_BLOCK_SCAN

    // hipCUB lacks the exclusive scans that have no initial value, and that leave the block's first output undefined.
    template <int Items, typename Op, typename... Total, typename = if_without_start<Op, Total...>>
    __device__ __forceinline__ void ExclusiveScan(T (&input)[Items], T (&output)[Items], Op op, Total &...total) WP_DETAIL_PREFERRED {
        __shared__ hipcub::Uninitialized<T[(X * Y * Z + 31) / 32]> last_of_warps;
        T scanned[Items];
        Base::InclusiveScan(input, scanned, op, total...);
        if (LaneId() == 31) last_of_warps.Alias()[WarpId()] = scanned[Items - 1];
        __syncthreads();
        output[0] = ShuffleUp<32>(scanned[Items - 1], 1, 0, ~0u);
        if (LaneId() == 0 && WarpId() != 0) output[0] = last_of_warps.Alias()[WarpId() - 1];
        __syncthreads();
#pragma unroll
        for (int item = 1; item < Items; ++item) output[item] = scanned[item - 1];
    }
    template <typename Op, typename... Total, typename = if_without_start<Op, Total...>>
    __device__ __forceinline__ void ExclusiveScan(T input, T &output, Op op, Total &...total) WP_DETAIL_PREFERRED {
        T items[] = {input};
        ExclusiveScan(items, items, op, total...);
        output = items[0];
    }
};

template <typename T, int X, int Items, bool TimeSliced = false, int Y = 1, int Z = 1, int = 0>
class BlockExchange : public hipcub::BlockExchange<T, X, Items, TimeSliced, Y, Z> {
    using Base = hipcub::BlockExchange<T, X, Items, TimeSliced, Y, Z>;
    static constexpr int Width = X * Y * Z < 32 ? X * Y * Z : 32;

    // Moves items within each warp. `place` maps a lane and an item to a position in the warp's blocked order.
    template <typename Output, typename Place>
    __device__ __forceinline__ void move(const T (&input)[Items], Output (&output)[Items], Place place) {
        T items[Items];
        int ranks[Items];
#pragma unroll
        for (int item = 0; item < Items; ++item) {
            items[item] = input[item];
            ranks[item] = WarpId() * Width * Items + place(int(LaneId()), item);
        }
        this->ScatterToBlocked(items, output, ranks);
    }

public:
    using Base::Base;

    template <typename Output>
    __device__ __forceinline__ void WarpStripedToBlocked(const T (&input)[Items], Output (&output)[Items]) {
        move(input, output, [](int lane, int item) { return item * Width + lane; });
    }
    template <typename Output>
    __device__ __forceinline__ void BlockedToWarpStriped(const T (&input)[Items], Output (&output)[Items]) {
        move(input, output, [](int lane, int item) {
            const int position = lane * Items + item;
            return position % Width * Items + position / Width;
        });
    }
    __device__ __forceinline__ void WarpStripedToBlocked(T (&items)[Items]) { WarpStripedToBlocked(items, items); }
    __device__ __forceinline__ void BlockedToWarpStriped(T (&items)[Items]) { BlockedToWarpStriped(items, items); }
};

template <typename T, int Items, typename Iterator>
__device__ __forceinline__ void LoadDirectWarpStriped(int thread, Iterator from, T (&items)[Items], int valid = INT_MAX) {
#pragma unroll
    for (int item = 0; item < Items; ++item) {
        const int position = waveport::detail::warp_striped<Items>(thread, item);
        if (valid == INT_MAX || position < valid) items[item] = from[position];
    }
}
template <typename T, typename Default, int Items, typename Iterator>
__device__ __forceinline__ void LoadDirectWarpStriped(int thread, Iterator from, T (&items)[Items], int valid,
                                                      Default otherwise) {
#pragma unroll
    for (T &item : items) item = otherwise;
    wp_cub::LoadDirectWarpStriped(thread, from, items, valid);
}
template <typename T, int Items, typename Iterator>
__device__ __forceinline__ void StoreDirectWarpStriped(int thread, Iterator to, T (&items)[Items], int valid = INT_MAX) {
#pragma unroll
    for (int item = 0; item < Items; ++item) {
        const int position = waveport::detail::warp_striped<Items>(thread, item);
        if (valid == INT_MAX || position < valid) to[position] = items[item];
    }
}

}  // namespace wp_cub
#endif  // __HIPCC__
