// Copies by a cooperative group. Each thread copies its share at once, and waiting is the group's barrier.
#pragma once

#include <waveport/groups.h>

#ifdef __HIPCC__
namespace waveport {
namespace detail {

// The alignment that a size promises: cuda::aligned_size_t carries one, an integer none.
template <typename Size, typename = void>
struct promised_alignment : std::integral_constant<size_t, 1> {};
template <typename Size>
struct promised_alignment<Size, decltype(void(Size::align))> : std::integral_constant<size_t, Size::align> {};

template <size_t Width, typename Group>
__device__ __forceinline__ void copy_in_pieces(const Group &group, char *to, const char *from, size_t bytes) {
    const size_t whole = bytes - bytes % Width;
    for (size_t at = group.thread_rank() * Width; at < whole; at += group.size() * Width)
        __builtin_memcpy(__builtin_assume_aligned(to + at, Width), __builtin_assume_aligned(from + at, Width), Width);
    for (size_t at = whole + group.thread_rank(); at < bytes; at += group.size()) to[at] = from[at];
}

template <size_t Alignment, typename Group>
__device__ __forceinline__ void copy_as_group(const Group &group, void *to, const void *from, size_t bytes) {
    char *const target = static_cast<char *>(to);
    const char *const source = static_cast<const char *>(from);
    const size_t addresses = reinterpret_cast<size_t>(to) | reinterpret_cast<size_t>(from);
    if (Alignment >= 16 || addresses % 16 == 0) copy_in_pieces<16>(group, target, source, bytes);
    else if (Alignment >= 4 || addresses % 4 == 0) copy_in_pieces<4>(group, target, source, bytes);
    else copy_in_pieces<1>(group, target, source, bytes);
}

}  // namespace detail
}  // namespace waveport

namespace cooperative_groups {
inline namespace wp_groups {

template <typename Group, typename T, typename Size>
__device__ __forceinline__ void memcpy_async(const Group &group, T *to, const T *from, const Size &bytes) {
    waveport::detail::copy_as_group<waveport::detail::promised_alignment<Size>::value>(group, to, from, bytes);
}

// This form counts elements, and copies as many as both sides have.
template <typename Group, typename T, typename ToCount, typename FromCount>
__device__ __forceinline__ void memcpy_async(const Group &group, T *to, const ToCount &to_count, const T *from,
                                             const FromCount &from_count) {
    const size_t room = to_count, count = from_count;
    waveport::detail::copy_as_group<alignof(T)>(group, to, from, (room < count ? room : count) * sizeof(T));
}

template <typename Group>
__device__ __forceinline__ void wait(const Group &group) {
    group.sync();
}

template <unsigned Stages, typename Group>
__device__ __forceinline__ void wait_prior(const Group &group) {
    group.sync();
}

}  // namespace wp_groups
}  // namespace cooperative_groups
#endif  // __HIPCC__
