// Reductions and scans over cooperative groups.
//
// Operands meet in the order that they do in CUDA, so floating-point results have the same bits.
#pragma once

#include <waveport/groups.h>

#ifdef __HIPCC__
namespace cooperative_groups {
inline namespace wp_groups {

#define WP_GROUP_OPERATOR(name, result)                             \
    template <typename T>                                           \
    struct name {                                                   \
        __device__ T operator()(T a, T b) const { return result; }  \
    };
WP_GROUP_OPERATOR(plus, a + b)
WP_GROUP_OPERATOR(less, b < a ? b : a)
WP_GROUP_OPERATOR(greater, a < b ? b : a)
WP_GROUP_OPERATOR(bit_and, a & b)
WP_GROUP_OPERATOR(bit_or, a | b)
WP_GROUP_OPERATOR(bit_xor, a ^ b)
#undef WP_GROUP_OPERATOR

// A tile of several warps has overloads of its own, which work on each warp and then on the warps' totals.
#define WP_FOR_TILES(is_large) typename std::enable_if<waveport::detail::is_large_tile<Group>::value == is_large, int>::type = 0

template <typename Group, typename T, typename Operator = plus<T>, WP_FOR_TILES(false)>
__device__ __forceinline__ T inclusive_scan(const Group &group, T value, Operator &&combine = {}) {
    constexpr bool is_sum = std::is_same<typename std::decay<Operator>::type, plus<T>>::value;
    if (is_sum && std::is_base_of<thread_block_tile<32>, Group>::value && waveport::detail::try_sum_scan(value))
        return value;
    for (unsigned distance = 1; distance < group.size(); distance *= 2) {
        T earlier = group.shfl_up(value, distance);
        if (distance <= group.thread_rank()) value = combine(value, earlier);
    }
    return value;
}

// The first thread gets T{}, whatever the operator.
template <typename Group, typename T, typename Operator = plus<T>, WP_FOR_TILES(false)>
__device__ __forceinline__ T exclusive_scan(const Group &group, T value, Operator &&combine = {}) {
    const T earlier = group.shfl_up(wp_groups::inclusive_scan(group, value, combine), 1);
    return group.thread_rank() == 0 ? T{} : earlier;
}

template <unsigned Size, typename Parent, typename T, typename Operator, typename Group = thread_block_tile<Size>,
          WP_FOR_TILES(false)>
__device__ __forceinline__ T reduce(const thread_block_tile<Size, Parent> &tile, T value, Operator &&combine) {
#pragma unroll
    for (unsigned bit = Size / 2; bit > 0; bit /= 2) value = combine(value, tile.shfl_xor(value, bit));
    return value;
}

template <typename T, typename Operator>
__device__ __forceinline__ T reduce(const coalesced_group &group, T value, Operator &&combine) {
    if (group.size() == 32) return wp_groups::reduce(tiled_partition<32>(group), value, combine);
    return group.shfl(wp_groups::inclusive_scan(group, value, combine), group.size() - 1);
}

template <typename Group, typename T, typename Operator, WP_FOR_TILES(true)>
__device__ __forceinline__ T reduce(const Group &tile, T value, Operator &&combine) {
    const auto warp = tiled_partition<32>(tile);
    const T total = tile.from_each_warp(wp_groups::reduce(warp, value, combine));
    return warp.shfl(wp_groups::reduce(tiled_partition<Group::warps>(warp), total, combine), 0);
}

// `own` is the caller's result within its warp, and `inclusive` that of an inclusive scan there.
template <typename Group, typename T, typename Operator>
__device__ __forceinline__ T wp_after_earlier_warps(const Group &tile, T own, T inclusive, Operator &combine) {
    const auto warp = tiled_partition<32>(tile);
    const T totals = wp_groups::inclusive_scan(tiled_partition<Group::warps>(warp), tile.from_each_warp(inclusive), combine);
    const T earlier = warp.shfl(totals, warp.meta_group_rank() - 1);
    return warp.meta_group_rank() == 0 ? own : combine(own, earlier);
}

template <typename Group, typename T, typename Operator = plus<T>, WP_FOR_TILES(true)>
__device__ __forceinline__ T inclusive_scan(const Group &tile, T value, Operator &&combine = {}) {
    value = wp_groups::inclusive_scan(tiled_partition<32>(tile), value, combine);
    return wp_after_earlier_warps(tile, value, value, combine);
}

template <typename Group, typename T, typename Operator = plus<T>, WP_FOR_TILES(true)>
__device__ __forceinline__ T exclusive_scan(const Group &tile, T value, Operator &&combine = {}) {
    const auto warp = tiled_partition<32>(tile);
    const T inclusive = wp_groups::inclusive_scan(warp, value, combine), before = warp.shfl_up(inclusive, 1);
    return wp_after_earlier_warps(tile, warp.thread_rank() == 0 ? T{} : before, inclusive, combine);
}
#undef WP_FOR_TILES

}  // namespace wp_groups
}  // namespace cooperative_groups

namespace waveport {
namespace detail {

// Combines a value into an atomic or an atomic_ref, and returns what that held before.
template <typename Atomic, typename T, typename Operator>
__device__ __forceinline__ T update_atomic(Atomic &target, T value, Operator &combine) {
    T old = target.load();
    while (!target.compare_exchange_weak(old, combine(old, value))) {}
    return old;
}

template <typename Atomic, typename T>
__device__ __forceinline__ T update_atomic(Atomic &target, T value, cooperative_groups::plus<T> &) {
    return target.fetch_add(value);
}

// What the target held before the group's last thread combined its total into it.
template <typename Group, typename Atomic, typename T, typename Operator>
__device__ __forceinline__ T update_with_total(const Group &group, Atomic &target, T scanned, Operator &combine) {
    T old = scanned;
    if (group.thread_rank() == group.size() - 1) old = update_atomic(target, scanned, combine);
    return group.shfl(old, group.size() - 1);
}

}  // namespace detail
}  // namespace waveport

namespace cooperative_groups {
inline namespace wp_groups {

template <typename Group, typename Atomic, typename T, typename Operator>
__device__ __forceinline__ void reduce_update_async(const Group &group, Atomic &&target, T value, Operator combine) {
    value = wp_groups::reduce(group, value, combine);
    if (group.thread_rank() == 0) waveport::detail::update_atomic(target, value, combine);
}

template <typename Group, typename Atomic, typename T, typename Operator>
__device__ __forceinline__ auto reduce_store_async(const Group &group, Atomic &&target, T value, Operator combine)
    -> decltype(target.store(value)) {
    value = wp_groups::reduce(group, value, combine);
    if (group.thread_rank() == 0) target.store(value);
}

template <typename Group, typename T, typename Operator>
__device__ __forceinline__ void reduce_store_async(const Group &group, T *target, T value, Operator combine) {
    value = wp_groups::reduce(group, value, combine);
    if (group.thread_rank() == 0) *target = value;
}

template <typename Group, typename Atomic, typename T, typename Operator = plus<T>>
__device__ __forceinline__ T inclusive_scan_update(const Group &group, Atomic &&target, T value, Operator combine = {}) {
    value = wp_groups::inclusive_scan(group, value, combine);
    return combine(waveport::detail::update_with_total(group, target, value, combine), value);
}

template <typename Group, typename Atomic, typename T, typename Operator = plus<T>>
__device__ __forceinline__ T exclusive_scan_update(const Group &group, Atomic &&target, T value, Operator combine = {}) {
    value = wp_groups::inclusive_scan(group, value, combine);
    const T old = waveport::detail::update_with_total(group, target, value, combine), earlier = group.shfl_up(value, 1);
    return combine(old, group.thread_rank() == 0 ? T{} : earlier);
}

}  // namespace wp_groups
}  // namespace cooperative_groups
#endif  // __HIPCC__
