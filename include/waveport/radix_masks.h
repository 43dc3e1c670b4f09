// Mends the comparison by which rocPRIM merges integers that it sorts by some of their bits. Its own mask comes from a shift
// by the end of those bits, which is undefined if that is the key's width.
//
// The linker keeps one instance of each of rocPRIM's functions. So this header is also for files that sort by all bits, with
// DeviceSegmentedSort or with Thrust's sort, sort_by_key, stable_sort and stable_sort_by_key.
#pragma once

#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#include <rocprim/device/device_radix_sort.hpp>

namespace waveport {
namespace detail {

// A mask that has the sign bit leaves signed keys in their order, and any other makes them all positive.
template <bool IsDescending, class Key, class Bits>
struct masked_order {
    Key mask;

    __host__ __device__ masked_order(unsigned first, unsigned count, rocprim::identity_decomposer = {})
        : mask(count ? Key(~Bits(0) >> (8 * sizeof(Key) - count) << first) : Key(0)) {}

    __host__ __device__ bool operator()(Key a, Key b) const { return IsDescending ? (b & mask) < (a & mask) : (a & mask) < (b & mask); }
};

}  // namespace detail
}  // namespace waveport

BEGIN_ROCPRIM_NAMESPACE
namespace detail {

// Narrower keys are promoted before they are shifted.
#define WP_MASKED(Key, Bits)                                                                                                               \
    template <bool IsDescending>                                                                                                           \
    struct radix_merge_compare<IsDescending, true, Key, identity_decomposer> : ::waveport::detail::masked_order<IsDescending, Key, Bits> { \
        using ::waveport::detail::masked_order<IsDescending, Key, Bits>::masked_order;                                                     \
    };
#define WP_BOTH_SIGNS(Type) WP_MASKED(Type, unsigned Type) WP_MASKED(unsigned Type, unsigned Type)
WP_BOTH_SIGNS(int)
WP_BOTH_SIGNS(long)
WP_BOTH_SIGNS(long long)
WP_MASKED(__int128_t, __uint128_t)
WP_MASKED(__uint128_t, __uint128_t)
#undef WP_BOTH_SIGNS
#undef WP_MASKED

}  // namespace detail
END_ROCPRIM_NAMESPACE
#endif  // __HIPCC__
