// Where lanes of a warp store to one address at once, keeps the value that NVIDIA's GPUs keep.
//
// Those make a store in passes of 128 bytes, lowest lanes first, and in each pass the lowest lane wins. AMD does not say
// which of its lanes does, so here they all store the winner's value. Between warps, neither vendor has an order.
#pragma once

#ifdef __HIPCC__
#include <waveport/warp.h>

namespace waveport {
namespace detail {

// The lane whose value stays at the caller's address. It takes a trip for each address in the wavefront.
__device__ __forceinline__ unsigned winning_lane(unsigned long long address, unsigned bytes) {
    const unsigned pass = bytes <= 4 ? 32 : bytes <= 8 ? 16 : 8;
    unsigned winner = 0;
    for (unsigned long long left = wave_ballot(true); left != 0;) {
        const int first = __builtin_ctzll(left);
        const unsigned low = __builtin_amdgcn_readlane(int(address), first);
        const unsigned long long high = unsigned(__builtin_amdgcn_readlane(int(address >> 32), first));
        const bool is_rival = address == (high << 32 | low);
        const unsigned long long rivals = wave_ballot(is_rival);
        const unsigned last_pass = (63 - __builtin_clzll(rivals)) & -pass;
        winner = is_rival ? last_pass + __builtin_ctzll(rivals >> last_pass) : winner;
        left &= ~rivals;
    }
    return winner;
}

template <typename T>
struct Contested {
    __host__ __device__ __forceinline__ void operator=(typename std::remove_volatile<T>::type value) {
#ifdef __HIP_DEVICE_COMPILE__
        value = read_wave_lane(value, winning_lane((unsigned long long)&place, sizeof(T)));
#endif
        place = value;
    }

    // The program may access this memory as other types too.
    typedef T __attribute__((may_alias)) Place;
    Place &place;
};

}  // namespace detail
}  // namespace waveport

template <typename T>
__host__ __device__ __forceinline__ waveport::detail::Contested<T> wp_contested(T &place) {
    return {place};
}
#else
#define wp_contested(...) (__VA_ARGS__)
#endif
