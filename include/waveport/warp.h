// CUDA's 32-lane warp, kept exactly on AMD's wavefronts.
//
// A 64-lane wavefront holds two warps: lanes 0 to 31 and lanes 32 to 63. Every operation here stays within
// the caller's own warp and looks only at active lanes, so the two may be in different branches.
#pragma once

#if defined(WP_WARP_SIZE)  // waveport does so to check its own renaming.
#elif defined(__cplusplus)
constexpr int WP_WARP_SIZE = 32;
#else
enum { WP_WARP_SIZE = 32 };
#endif

#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#include <type_traits>

namespace waveport {
namespace detail {

// On a 32-lane target, mbcnt_hi adds nothing.
__device__ __forceinline__ unsigned wave_lane() {
    return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0u));
}

__device__ __forceinline__ unsigned long long wave_ballot(bool predicate) {
    return __builtin_amdgcn_ballot_w64(predicate);
}

// The caller's warp's part of a mask over the wavefront.
__device__ __forceinline__ unsigned own_half(unsigned long long lanes) {
    return unsigned(lanes >> (wave_lane() & 32u));
}

// The value that a lane of the wavefront holds, moved a word at a time.
template <typename T>
__device__ __forceinline__ T read_wave_lane(T value, unsigned lane) {
    int words[(sizeof(T) + 3) / 4] = {};
    __builtin_memcpy(words, static_cast<const void *>(&value), sizeof(T));
#pragma unroll
    for (int &word : words) word = __builtin_amdgcn_ds_bpermute(int(lane << 2), word);
    __builtin_memcpy(static_cast<void *>(&value), words, sizeof(T));
    return value;
}

// The sources of PTX's shfl.sync, as lanes of the wavefront. Only five bits of an operand count, and a
// lane whose source is out of range reads itself. None of these changes bit 5, which selects the warp.
__device__ __forceinline__ unsigned within_segment(int width) { return ~unsigned(32 - width) & 31u; }

__device__ __forceinline__ unsigned source_index(unsigned index, int width) {
    return (wave_lane() & ~within_segment(width)) | (index & within_segment(width));
}

__device__ __forceinline__ unsigned source_up(unsigned delta, int width) {
    const unsigned lane = wave_lane();
    return (lane & within_segment(width)) >= (delta & 31u) ? lane - (delta & 31u) : lane;
}

__device__ __forceinline__ unsigned source_down(unsigned delta, int width) {
    const unsigned lane = wave_lane(), source = lane + (delta & 31u);
    return source <= (lane | within_segment(width)) ? source : lane;
}

// A lane may read an earlier segment, but not a later one.
__device__ __forceinline__ unsigned source_xor(unsigned bits, int width) {
    const unsigned lane = wave_lane(), source = lane ^ (bits & 31u);
    return source <= (lane | within_segment(width)) ? source : lane;
}

enum class shuffle_kind { index, up, down, butterfly };

template <shuffle_kind Kind>
__device__ __forceinline__ unsigned source_lane(unsigned operand, int width) {
    return Kind == shuffle_kind::index  ? source_index(operand, width)
           : Kind == shuffle_kind::up   ? source_up(operand, width)
           : Kind == shuffle_kind::down ? source_down(operand, width)
                                        : source_xor(operand, width);
}

// cross_lane.h has overloads for the derived tag. A unit that includes it, in any order, gets those.
template <shuffle_kind Kind>
struct any_form {};
template <shuffle_kind Kind>
struct best_form : any_form<Kind> {};

template <shuffle_kind Kind, typename T>
__device__ __forceinline__ T shuffle_in_form(any_form<Kind>, T value, unsigned operand, int width) {
    return read_wave_lane(value, source_lane<Kind>(operand, width));
}

// Every shuffle of CUDA's four kinds goes through here, where the passes look for it.
template <shuffle_kind Kind, typename T>
__device__ __forceinline__ T shuffle_lanes(__attribute__((maybe_undef)) T value, unsigned operand, int width) {
    return shuffle_in_form(best_form<Kind>(), value, operand, width);
}

// A warp's inclusive sum, if cross_lane.h has a form for the type. Otherwise the caller takes its own steps.
template <typename T>
__device__ __forceinline__ bool sum_scan_in_form(any_form<shuffle_kind::up>, T &) {
    return false;
}
template <typename T>
__device__ __forceinline__ bool try_sum_scan(T &value) {
    return sum_scan_in_form(best_form<shuffle_kind::up>(), value);
}

// CUDA overloads its shuffles from int upwards, so narrower integers and plain enums come back as int.
template <typename T, bool = std::is_scalar<T>::value && std::is_convertible<T, long long>::value>
struct promoted {
    using type = T;
};
template <typename T>
struct promoted<T, true> {
    using type = decltype(+T());
};
template <typename T>
using promoted_t = typename promoted<T>::type;

template <typename T>
__device__ __forceinline__ unsigned long long match_bits(T value) {
    static_assert(sizeof(T) <= 8, "CUDA matches values of at most 64 bits");
    const promoted_t<T> wide = value;
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &wide, sizeof(wide));
    return bits;
}

}  // namespace detail
}  // namespace waveport

// The caller's lane in its warp, 0 to 31.
__device__ __forceinline__ unsigned wp_lane_id() { return waveport::detail::wave_lane() & 31u; }

// The lanes of a wavefront run in step, so a shuffle has no use for its mask. As in CUDA, the value may be
// uninitialised in a lane that nobody reads: maybe_undef keeps the optimiser from dropping that lane.
#define WP_SHUFFLE(name, Operand, kind)                                                          \
    template <typename T>                                                                        \
    __device__ __forceinline__ waveport::detail::promoted_t<T> name(                             \
        __attribute__((maybe_undef)) T value, Operand operand, int width = 32) {                 \
        return waveport::detail::shuffle_lanes<waveport::detail::shuffle_kind::kind,             \
                                               waveport::detail::promoted_t<T>>(                 \
            value, unsigned(operand), width);                                                    \
    }                                                                                            \
    template <typename T>                                                                        \
    __device__ __forceinline__ waveport::detail::promoted_t<T> name##_sync(                      \
        unsigned, __attribute__((maybe_undef)) T value, Operand operand, int width = 32) {       \
        return name<T>(value, operand, width);                                                   \
    }
WP_SHUFFLE(wp_shfl, int, index)
WP_SHUFFLE(wp_shfl_up, unsigned, up)
WP_SHUFFLE(wp_shfl_down, unsigned, down)
WP_SHUFFLE(wp_shfl_xor, int, butterfly)
#undef WP_SHUFFLE

__device__ __forceinline__ unsigned wp_ballot_sync(unsigned mask, int predicate) {
    return waveport::detail::own_half(waveport::detail::wave_ballot(predicate != 0)) & mask;
}
__device__ __forceinline__ int wp_any_sync(unsigned mask, int predicate) {
    return wp_ballot_sync(mask, predicate) != 0;
}
__device__ __forceinline__ int wp_all_sync(unsigned mask, int predicate) {
    return wp_ballot_sync(mask, !predicate) == 0;
}
__device__ __forceinline__ int wp_uni_sync(unsigned mask, int predicate) {
    const int any = wp_any_sync(mask, predicate), all = wp_all_sync(mask, predicate);
    return all || !any;
}
__device__ __forceinline__ unsigned wp_activemask() {
    return waveport::detail::own_half(waveport::detail::wave_ballot(true));
}

// The votes from before CUDA 9. They are templates so that a program's own stand-ins take precedence.
template <typename = void>
__device__ __forceinline__ unsigned wp_ballot(int predicate) { return wp_ballot_sync(~0u, predicate); }
template <typename = void>
__device__ __forceinline__ int wp_any(int predicate) { return wp_any_sync(~0u, predicate); }
template <typename = void>
__device__ __forceinline__ int wp_all(int predicate) { return wp_all_sync(~0u, predicate); }

// The lanes are in step already: what is left is to order their memory accesses.
__device__ __forceinline__ void wp_syncwarp(unsigned = ~0u) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// One round for each distinct value. Values match by their bits, so 0.0 and -0.0 differ.
template <typename T>
__device__ __forceinline__ unsigned wp_match_any_sync(unsigned mask, T value) {
    const unsigned long long bits = waveport::detail::match_bits(value);
    unsigned long long peers = 0;
    for (unsigned long long left = waveport::detail::wave_ballot(true); left != 0;) {
        const int leader = __builtin_ctzll(left);
        bool same = unsigned(__builtin_amdgcn_readlane(int(bits), leader)) == unsigned(bits);
        if (sizeof(T) > 4) same &= unsigned(__builtin_amdgcn_readlane(int(bits >> 32), leader)) == bits >> 32;
        const unsigned long long matching = waveport::detail::wave_ballot(same);
        peers = same ? matching : peers;
        left &= ~matching;
    }
    return waveport::detail::own_half(peers) & mask;
}

template <typename T>
__device__ __forceinline__ unsigned wp_match_all_sync(unsigned mask, T value, int *all_same) {
    const unsigned members = wp_ballot_sync(mask, 1);
    const T first = waveport::detail::read_wave_lane(value, waveport::detail::source_index(__builtin_ctz(members), 32));
    *all_same = wp_all_sync(mask, waveport::detail::match_bits(first) == waveport::detail::match_bits(value));
    return *all_same ? members : 0;
}

namespace waveport {
namespace detail {

// The members of one mask take the same branch and the same number of trips, so a source is always active.
template <typename T, typename Combine>
__device__ __forceinline__ T reduce_members(unsigned mask, T value, Combine combine) {
    const unsigned members = wp_ballot_sync(mask, 1);
    if (members == ~0u) {
#pragma unroll
        for (int bit = 16; bit > 0; bit >>= 1) value = combine(value, wp_shfl_xor(value, bit));
        return value;
    }
    T total = wp_shfl(value, __builtin_ctz(members));
    for (unsigned left = members & (members - 1); left != 0; left &= left - 1)
        total = combine(total, wp_shfl(value, __builtin_ctz(left)));
    return total;
}

}  // namespace detail
}  // namespace waveport

// Templates only so that they cost nothing to parse until they are used.
#define WP_REDUCE(name, T, combined)                                                                  \
    template <typename = void>                                                                        \
    __device__ __forceinline__ T name(unsigned mask, T value) {                                       \
        return waveport::detail::reduce_members(mask, value, [](T a, T b) -> T { return combined; }); \
    }
WP_REDUCE(wp_reduce_add_sync, unsigned, a + b)
WP_REDUCE(wp_reduce_min_sync, unsigned, a < b ? a : b)
WP_REDUCE(wp_reduce_max_sync, unsigned, a < b ? b : a)
WP_REDUCE(wp_reduce_and_sync, unsigned, a & b)
WP_REDUCE(wp_reduce_or_sync, unsigned, a | b)
WP_REDUCE(wp_reduce_xor_sync, unsigned, a ^ b)
WP_REDUCE(wp_reduce_add_sync, int, int(unsigned(a) + unsigned(b)))
WP_REDUCE(wp_reduce_min_sync, int, a < b ? a : b)
WP_REDUCE(wp_reduce_max_sync, int, a < b ? b : a)
#undef WP_REDUCE

#endif  // __HIPCC__
