// Loads and stores with cache hints, address spaces, and asynchronous copies.
#pragma once

#include <waveport/numeric.h>

namespace waveport {
namespace detail {

// What moves Size bytes in one access, whatever type they have.
template <int Size>
struct Chunk {
    typedef uint32_t __attribute__((ext_vector_type(Size / 4), may_alias)) type;
};
#define WP_CHUNK(T)                                \
    template <>                                    \
    struct Chunk<sizeof(T)> {                      \
        typedef T __attribute__((may_alias)) type; \
    };
WP_CHUNK(uint8_t)
WP_CHUNK(uint16_t)
WP_CHUNK(uint32_t)
WP_CHUNK(uint64_t)
#undef WP_CHUNK

// A coherent access reaches memory that other blocks share, and is never merged with another or removed.
// An access in order is cached, but the compiler moves no earlier one past it.
enum Caching { cached, in_order, streaming, coherent };

template <class T>
WP_DETAIL_DEVICE T load(const void *address, Caching caching) {
    typedef typename Chunk<sizeof(T)>::type Bits;
    const Bits *source = static_cast<const Bits *>(address);
    if (caching == in_order) __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (caching == coherent) return reinterpret<T, Bits>(*static_cast<const volatile Bits *>(source));
    return reinterpret<T, Bits>(caching == streaming ? __builtin_nontemporal_load(source) : *source);
}

template <class T>
WP_DETAIL_DEVICE void store(void *address, T value, Caching caching) {
    typedef typename Chunk<sizeof(T)>::type Bits;
    Bits *target = static_cast<Bits *>(address);
    const Bits bits = reinterpret<Bits>(value);
    if (caching == in_order) __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (caching == coherent) *static_cast<volatile Bits *>(target) = bits;
    if (caching == streaming) __builtin_nontemporal_store(bits, target);
    if (caching == cached || caching == in_order) *target = bits;
}

typedef __attribute__((address_space(3))) char *SharedPointer;
typedef __attribute__((address_space(5))) char *LocalPointer;

template <int Size>
WP_DETAIL_DEVICE void copy_filling(void *target, const void *source, unsigned present) {
    typedef typename Chunk<Size>::type Bits;
    if (present >= Size) return store(target, load<Bits>(source, cached), cached);
    store(target, Bits(0), cached);
    for (unsigned k = 0; k < present; ++k)
        static_cast<char *>(target)[k] = static_cast<const char *>(source)[k];
}

}  // namespace detail
}  // namespace waveport

#define WP_LOAD(name, caching)                                                \
    template <class T>                                                        \
    WP_DETAIL_DEVICE T name(const T *address) {                               \
        return waveport::detail::load<T>(address, waveport::detail::caching); \
    }
#define WP_STORE(name, caching)                                               \
    template <class T>                                                        \
    WP_DETAIL_DEVICE void name(T *address, waveport::detail::same<T> value) { \
        waveport::detail::store(address, value, waveport::detail::caching);   \
    }
WP_LOAD(wp_ldca, cached)
WP_LOAD(wp_ldcs, streaming)
WP_LOAD(wp_ldlu, streaming)
WP_LOAD(wp_ldcg, coherent)
WP_LOAD(wp_ldcv, coherent)
WP_STORE(wp_stwb, cached)
WP_STORE(wp_stcs, streaming)
WP_STORE(wp_stcg, coherent)
WP_STORE(wp_stwt, coherent)
#undef WP_STORE
#undef WP_LOAD

// The one type that HIP's __ldg lacks.
template <class = void>
WP_DETAIL_DEVICE ushort4 __ldg(const ushort4 *address) {
    return *address;
}

// Shared and local addresses have 32 bits. Global and constant ones are generic addresses already.
#define WP_NARROW_SPACE(space, Pointer)                                        \
    WP_DETAIL_DEVICE size_t wp_cvta_generic_to_##space(const void *address) {  \
        return uint32_t(size_t((Pointer) static_cast<const char *>(address))); \
    }                                                                          \
    WP_DETAIL_DEVICE void *wp_cvta_##space##_to_generic(size_t address) { return (char *)(Pointer)address; }
#define WP_WIDE_SPACE(space)                                                                            \
    WP_DETAIL_DEVICE size_t wp_cvta_generic_to_##space(const void *address) { return size_t(address); } \
    WP_DETAIL_DEVICE void *wp_cvta_##space##_to_generic(size_t address) { return (void *)address; }
WP_NARROW_SPACE(shared, waveport::detail::SharedPointer)
WP_NARROW_SPACE(local, waveport::detail::LocalPointer)
WP_WIDE_SPACE(global)
WP_WIDE_SPACE(constant)
#undef WP_WIDE_SPACE
#undef WP_NARROW_SPACE

WP_DETAIL_DEVICE unsigned wp_isShared(const void *address) {
    return __builtin_amdgcn_is_shared((const __attribute__((address_space(0))) void *)address);
}
WP_DETAIL_DEVICE unsigned wp_isLocal(const void *address) {
    return __builtin_amdgcn_is_private((const __attribute__((address_space(0))) void *)address);
}
WP_DETAIL_DEVICE unsigned wp_isGlobal(const void *address) {
    return !wp_isShared(address) && !wp_isLocal(address);
}

// The copy is done at once, which is one of the orders that CUDA allows, so there is nothing to wait for.
WP_DETAIL_DEVICE void wp_pipeline_memcpy_async(void *target, const void *source, size_t size,
                                               size_t zeros = 0) {
    if (size == 4) waveport::detail::copy_filling<4>(target, source, size - zeros);
    if (size == 8) waveport::detail::copy_filling<8>(target, source, size - zeros);
    if (size == 16) waveport::detail::copy_filling<16>(target, source, size - zeros);
}
WP_DETAIL_DEVICE void wp_pipeline_commit() {}
WP_DETAIL_DEVICE void wp_pipeline_wait_prior(size_t) {}
