// Where lanes of a warp store to one address at once, keeps the value that NVIDIA's GPUs keep.
//
// Those make a store in passes of 128 bytes, lowest lanes first, and in each pass the lowest lane wins. AMD does not say
// which of its lanes does, so here they all store the winner's value. Between warps, neither vendor has an order.
#pragma once

#ifdef __HIPCC__
#include <waveport/memory.h>
#include <waveport/operators.h>
#include <waveport/warp.h>

namespace waveport {
namespace detail {

// The lane whose value stays at the caller's address. Each trip parts the lanes by one more bit of their addresses.
__device__ __forceinline__ unsigned winning_lane(unsigned long long address, unsigned bytes) {
    const unsigned low = __builtin_amdgcn_readfirstlane(int(address));
    const unsigned long long high = unsigned(__builtin_amdgcn_readfirstlane(int(address >> 32)));
    unsigned rivals = own_half(wave_ballot(true));
    for (address = (address ^ (high << 32 | low)) / bytes; wave_ballot(address && rivals & (rivals - 1)); address >>= 1) {
        const unsigned odd = own_half(wave_ballot(address & 1));
        rivals &= address & 1 ? odd : ~odd;
    }
    const unsigned pass = bytes <= 4 ? 32 : bytes <= 8 ? 16 : 8;
    const unsigned last_pass = (31 - __builtin_clz(rivals)) & -pass;
    return (wave_lane() & 32) + last_pass + __builtin_ctz(rivals >> last_pass);
}

template <typename T>
__device__ __forceinline__ bool bytes_differ(const T &first, const T &second) {
    bool differ = false;
    for (unsigned at = 0; at < sizeof(T); at++) differ |= ((const char *)&first)[at] != ((const char *)&second)[at];
    return differ;
}

// A macro or a template may apply the fix to any type.
template <typename T>
struct can_be_contested {
    static constexpr bool value = std::is_scalar<T>::value || (std::is_trivially_copyable<T>::value &&
                                                               std::is_assignable<T &, const T &>::value);
};

template <typename T>
struct Contested {
    using Value = typename std::remove_volatile<T>::type;

    __host__ __device__ __forceinline__ Value operator=(Value own) {
        Value kept = own;
#ifdef __HIP_DEVICE_COMPILE__
        // Each lane's own variables have the same addresses.
        if (!__builtin_amdgcn_is_private((const void *)&place))
            kept = read_wave_lane(own, winning_lane((unsigned long long)&place, alignof(T)));
        if (file && std::is_scalar<T>::value && bytes_differ(own, kept))
            __assert_fail("lanes store different values to one address and read it back, so each would have to see "
                          "another value than the memory keeps", file, line, "undefined-value");
#endif
        place = kept;
        return own;
    }

    // Unlike the implicit one, this is no rival for a value that converts to any type.
    void operator=(const volatile Contested &) = delete;

#define WP_UPDATE(op)                                                        \
    template <typename Operand>                                              \
    __host__ __device__ __forceinline__ Value operator op(Operand operand) { \
        Value own = place;                                                   \
        own op operand;                                                      \
        return *this = own;                                                  \
    }
    WP_UPDATE(+=)
    WP_UPDATE(-=)
    WP_UPDATE(*=)
    WP_UPDATE(/=)
    WP_UPDATE(%=)
    WP_UPDATE(<<=)
    WP_UPDATE(>>=)
    WP_UPDATE(&=)
    WP_UPDATE(|=)
    WP_UPDATE(^=)
#undef WP_UPDATE

    // The program may access this memory as other types too.
    typedef T __attribute__((may_alias)) Place;
    Place &place;
    // Null unless the lanes have to agree.
    const char *file;
    unsigned line;
};

template <typename T>
using contested_t = typename std::conditional<can_be_contested<T>::value, Contested<T>, T &>::type;

template <typename T>
__host__ __device__ __forceinline__ Contested<T> contested(T &place, const char *file, unsigned line, std::true_type) {
    return {place, file, line};
}
template <typename T>
__host__ __device__ __forceinline__ T &contested(T &place, const char *, unsigned, std::false_type) {
    return place;
}

template <typename T>
struct ContestedAddress {
    T *address;

    // Whether the caller's store of so many bytes is the one that stays.
    __host__ __device__ __forceinline__ bool wins(unsigned bytes) const {
#ifdef __HIP_DEVICE_COMPILE__
        if (!__builtin_amdgcn_is_private((const void *)address)) return winning_lane((unsigned long long)address, bytes) == wave_lane();
#endif
        return true;
    }

#define WP_HINTED(store)                                                                       \
    template <typename Value>                                                                  \
    friend __device__ __forceinline__ void store(ContestedAddress place, const Value &value) { \
        if (place.wins(alignof(T))) store(place.address, value);                               \
    }
    WP_HINTED(wp_stcg)
    WP_HINTED(wp_stcs)
    WP_HINTED(wp_stwb)
    WP_HINTED(wp_stwt)
#undef WP_HINTED
};

// Takes a store to a bit-field in place of its object. At the end of the statement, the winner's changes are made.
template <typename T>
struct StandIn {
    __host__ __device__ __forceinline__ T &of(T &object) {
        place = (unsigned char *)&object;
        for (unsigned at = 0; at < sizeof(T); at++) before[at] = after[at] = place[at];
        return *(T *)after;
    }
    __host__ __device__ __forceinline__ ~StandIn() {
        if (!ContestedAddress<unsigned char>{place}.wins(1)) return;
        for (unsigned at = 0; at < sizeof(T); at++)
            if (after[at] != before[at]) place[at] = after[at];
    }

    unsigned char *place, before[sizeof(T)];
    alignas(T) unsigned char after[sizeof(T)];
};

}  // namespace detail
}  // namespace waveport

// For an update whose operator needs its guard too.
#define WP_GUARDED_UPDATE(name)                                                                         \
    template <typename T, typename Operand>                                                             \
    __host__ __device__ __forceinline__ typename waveport::detail::Contested<T>::Value wp_##name##_assign( \
        waveport::detail::Contested<T> place, Operand operand) {                                        \
        typename waveport::detail::Contested<T>::Value own = place.place;                               \
        wp_##name##_assign(own, operand);                                                               \
        return place = own;                                                                             \
    }
WP_GUARDED_UPDATE(shl)
WP_GUARDED_UPDATE(shr)
WP_GUARDED_UPDATE(idiv)
WP_GUARDED_UPDATE(imod)
WP_GUARDED_UPDATE(irest)
WP_GUARDED_UPDATE(iscale)
WP_GUARDED_UPDATE(imul)
WP_GUARDED_UPDATE(fmul)
WP_GUARDED_UPDATE(fsub)
#undef WP_GUARDED_UPDATE

// For the object of a bit-field, or a pointer to it.
template <typename T>
__host__ __device__ __forceinline__ T &wp_contested_bits(T &object, waveport::detail::StandIn<T> &&copy = {}) {
    return copy.of(object);
}
template <typename T>
__host__ __device__ __forceinline__ T *wp_contested_bits(T *object, waveport::detail::StandIn<T> &&copy = {}) {
    return &copy.of(*object);
}

// For the first argument of memcpy, of a store with a hint for the cache, or of PTX's `st`.
template <typename T>
__host__ __device__ __forceinline__ waveport::detail::ContestedAddress<T> wp_contested_address(T *address) {
    return {address};
}

// nvcc copies byte by byte.
template <typename T>
__host__ __device__ __forceinline__ void *memcpy(waveport::detail::ContestedAddress<T> place, const void *source, size_t bytes) {
    if (place.wins(1)) __builtin_memcpy(place.address, source, bytes);
    return place.address;
}
namespace std {
using ::memcpy;
}

template <typename T>
__host__ __device__ __forceinline__ waveport::detail::contested_t<T> wp_contested(T &place) {
    using namespace waveport::detail;
    return contested(place, nullptr, 0, std::integral_constant<bool, can_be_contested<T>::value>());
}

// For a store that is read back at once. Under nvcc each lane then gets its own value, while the memory keeps the
// winner's. The port cannot do both, so it stops the program if they differ.
template <typename T>
__host__ __device__ __forceinline__ waveport::detail::contested_t<T> wp_unanimous(T &place, const char *file = __builtin_FILE(),
                                                                                  unsigned line = __builtin_LINE()) {
    using namespace waveport::detail;
    return contested(place, file, line, std::integral_constant<bool, can_be_contested<T>::value>());
}
#else
#define wp_contested(...) (__VA_ARGS__)
#define wp_contested_address(...) (__VA_ARGS__)
#define wp_contested_bits(...) (__VA_ARGS__)
#define wp_unanimous(...) (__VA_ARGS__)
#endif
