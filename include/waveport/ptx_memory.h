// PTX's loads, stores, atomics and fences. The template argument is the instruction's type.
#pragma once

#include <waveport/atomics.h>
#include <waveport/memory.h>
#include <waveport/ptx_float.h>

namespace wp_ptx {

using waveport::detail::cached;
using waveport::detail::coherent;
using waveport::detail::in_order;
using waveport::detail::streaming;

enum Order {
    relaxed = __ATOMIC_RELAXED,
    acquire = __ATOMIC_ACQUIRE,
    release = __ATOMIC_RELEASE,
    acq_rel = __ATOMIC_ACQ_REL,
    sc = __ATOMIC_SEQ_CST
};
enum Scope {
    cta = waveport::detail::block_scope,
    gpu = waveport::detail::device_scope,
    sys = waveport::detail::system_scope
};

WP_DETAIL_DEVICE void fence(Order order, Scope scope) { waveport::detail::fence(order, scope); }

// An address in each state space, as a generic pointer. The operand may be a pointer or an integer.
template <class T>
WP_DETAIL_DEVICE char *global(T address) {
    static_assert(sizeof(T) == 8, "on AMD, a generic, global or constant address has 64 bits");
    return (char *)address;
}
// These have 32 bits, within which the offset is added.
template <class T>
WP_DETAIL_DEVICE char *shared(T address, int offset = 0) {
    return static_cast<char *>(wp_cvta_shared_to_generic(size_t(address) + offset));
}
template <class T>
WP_DETAIL_DEVICE char *local(T address, int offset = 0) {
    return static_cast<char *>(wp_cvta_local_to_generic(size_t(address) + offset));
}

// The operand of .v2, .v4 or .v8.
template <class T, int Count>
struct Vector {
    T at[Count];
};
template <class T>
using v2 = Vector<T, 2>;
template <class T>
using v4 = Vector<T, 4>;
template <class T>
using v8 = Vector<T, 8>;

template <class T, class... Rest>
WP_DETAIL_DEVICE Vector<T, 1 + sizeof...(Rest)> elements(T first, Rest... rest) {
    return {{first, T(rest)...}};
}

template <class T>
WP_DETAIL_DEVICE T ld(const void *address, waveport::detail::Caching caching = cached) {
    return waveport::detail::load<T>(address, caching);
}
template <class T>
WP_DETAIL_DEVICE void st(void *address, T value, waveport::detail::Caching caching = cached) {
    waveport::detail::store(address, value, caching);
}

// Up to 8 bytes are one atomic access. More are one coherent access, ordered by a fence.
template <class T>
WP_DETAIL_DEVICE waveport::detail::only_if<sizeof(T) <= 8, T> ld(const void *address, Order order,
                                                                 Scope scope) {
    typedef typename waveport::detail::Chunk<sizeof(T)>::type Bits;
    return waveport::detail::reinterpret<T, Bits>(
        __hip_atomic_load(static_cast<const Bits *>(address), order, scope));
}
template <class T>
WP_DETAIL_DEVICE waveport::detail::only_if<(sizeof(T) > 8), T> ld(const void *address, Order order,
                                                                  Scope scope) {
    const T value = ld<T>(address, coherent);
    fence(order, scope);
    return value;
}
template <class T>
WP_DETAIL_DEVICE waveport::detail::only_if<sizeof(T) <= 8> st(void *address, T value, Order order,
                                                              Scope scope) {
    typedef typename waveport::detail::Chunk<sizeof(T)>::type Bits;
    __hip_atomic_store(static_cast<Bits *>(address), waveport::detail::reinterpret<Bits>(value), order,
                       scope);
}
template <class T>
WP_DETAIL_DEVICE waveport::detail::only_if<(sizeof(T) > 8)> st(void *address, T value, Order order,
                                                               Scope scope) {
    fence(order, scope);
    st<T>(address, value, coherent);
}

// For what wp_contested_address gives.
template <class T, class Place, class... Hints>
WP_DETAIL_DEVICE auto st(Place place, T value, Hints... hints) -> decltype(void(place.wins(0))) {
    if (place.wins(sizeof(T))) st<T>(place.address, value, hints...);
}

// Relaxed atomics. The port puts the fences of .acquire and .release around them.
template <class T>
WP_DETAIL_DEVICE T atom_add(void *address, T value, Scope scope) {
    return waveport::detail::fetch_add(static_cast<T *>(address), value, scope);
}

#define WP_ATOM(name, builtin)                                                                                    \
    template <class T>                                                                                            \
    WP_DETAIL_DEVICE T name(void *address, T value, Scope scope) {                                                \
        return WP_DETAIL_ON_ANY_MEMORY(__hip_atomic_##builtin(static_cast<T *>(address), value, relaxed, scope)); \
    }
WP_ATOM(atom_min, fetch_min)
WP_ATOM(atom_max, fetch_max)
WP_ATOM(atom_and, fetch_and)
WP_ATOM(atom_or, fetch_or)
WP_ATOM(atom_xor, fetch_xor)
WP_ATOM(atom_exch, exchange)
#undef WP_ATOM

template <class T>
WP_DETAIL_DEVICE T atom_cas(void *address, T expected, T value, Scope scope) {
    return waveport::detail::compare_and_swap(static_cast<T *>(address), expected, value, scope);
}

#define WP_WRAPPING(name, cuda)                                    \
    template <class T>                                             \
    WP_DETAIL_DEVICE T name(void *address, T limit, Scope scope) { \
        T *word = static_cast<T *>(address);                       \
        return scope == cta   ? wp_##cuda##_block(word, limit)     \
               : scope == gpu ? cuda(word, limit)                  \
                              : wp_##cuda##_system(word, limit);   \
    }
WP_WRAPPING(atom_inc, atomicInc)
WP_WRAPPING(atom_dec, atomicDec)
#undef WP_WRAPPING

// For f16, bf16 and pairs of them.
#define WP_ATOM_16(op)                                                                                     \
    template <class T>                                                                                     \
    WP_DETAIL_DEVICE waveport::detail::reg_t<T> atom_##op(void *address, waveport::detail::reg_t<T> value, \
                                                          Scope scope) {                                   \
        using Bits = waveport::detail::reg_t<T>;                                                           \
        return waveport::detail::update(static_cast<Bits *>(address), scope,                               \
                                        [=](Bits old) { return op<T>(old, value); });                      \
    }
WP_ATOM_16(fadd)
WP_ATOM_16(fmin)
WP_ATOM_16(fmax)
#undef WP_ATOM_16

// Copies `present` bytes and fills up to Size with zeros. It is done at once, so no wait is needed.
template <int Size>
WP_DETAIL_DEVICE void cp_async(void *target, const void *source, uint32_t present = Size) {
    waveport::detail::copy_filling<Size>(target, source, present);
}

}  // namespace wp_ptx
