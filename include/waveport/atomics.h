// The atomics that HIP lacks: block scope, more operand types, CUDA's __nv_atomic built-ins, and a sum of floats that
// flushes subnormal numbers. Also those that HIP has, but that can lose updates in managed and pinned memory.
#pragma once

#include <waveport/any_memory.h>
#include <waveport/numeric.h>

namespace waveport {
namespace detail {

constexpr int block_scope = __HIP_MEMORY_SCOPE_WORKGROUP, device_scope = __HIP_MEMORY_SCOPE_AGENT,
              system_scope = __HIP_MEMORY_SCOPE_SYSTEM;

// The fence built-in takes only literals.
#define WP_FENCE(name)                                                             \
    if (order == __ATOMIC_ACQUIRE || order == __ATOMIC_CONSUME)                    \
        __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, name);                            \
    if (order == __ATOMIC_RELEASE) __builtin_amdgcn_fence(__ATOMIC_RELEASE, name); \
    if (order == __ATOMIC_ACQ_REL) __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, name); \
    if (order == __ATOMIC_SEQ_CST) __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, name);
WP_DETAIL_DEVICE void fence(int order, int scope) {
    if (scope == system_scope) {
        WP_FENCE("")
    } else if (scope == device_scope) {
        WP_FENCE("agent")
    } else {
        WP_FENCE("workgroup")
    }
}
#undef WP_FENCE

// Replaces *address by next(*address), and returns what it held. Values are compared as bits, so NaN ends
// too.
template <class Bits, class Next>
WP_DETAIL_DEVICE Bits update(Bits *address, int scope, Next next) {
    Bits old = __hip_atomic_load(address, __ATOMIC_RELAXED, scope);
    while (!__hip_atomic_compare_exchange_strong(address, &old, Bits(next(old)), __ATOMIC_RELAXED,
                                                 __ATOMIC_RELAXED, scope)) {
    }
    return old;
}

template <class T>
WP_DETAIL_DEVICE T compare_and_swap(T *address, T expected, T value, int scope) {
    __hip_atomic_compare_exchange_strong(address, &expected, value, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                         scope);
    return expected;
}

template <class T>
WP_DETAIL_DEVICE T fetch_add(T *address, T value, int scope) {
    return WP_DETAIL_ON_ANY_MEMORY(__hip_atomic_fetch_add(address, value, __ATOMIC_RELAXED, scope));
}

WP_DETAIL_DEVICE float flushed(float x) { return __builtin_fabsf(x) < __FLT_MIN__ ? 0 : x; }

// NVIDIA's sum in global memory takes subnormal operands and results as 0. That shows only if `value` is tiny, and
// then a second addition corrects the first. `add` is the atomic addition that keeps them.
template <class Add>
WP_DETAIL_DEVICE float flushing_add(float *address, float value, Add add) {
    WP_DETAIL_AS_WRITTEN
    constexpr float tiny = __FLT_MIN__ * (1 << 26);
#ifdef __HIP_DEVICE_COMPILE__
    if (__builtin_expect(__builtin_fabsf(value) < tiny, false) && !__builtin_amdgcn_is_shared(address)) {
        const float addend = flushed(value), old = add(address, addend);
        const float correction = flushed(flushed(old) + addend) - (old + addend);
        if (__builtin_fabsf(correction) > 0) add(address, correction);
        return old;
    }
#endif
    return add(address, value);
}

WP_DETAIL_DEVICE float fetch_add(float *address, float value, int scope) {
    return flushing_add(address, value, [=](float *cell, float addend) { return fetch_add<float>(cell, addend, scope); });
}

// Whether the instructions that wrap reach this address in every kind of memory. Before gfx942 and gfx12, only
// addition and the exchanges cross the bus to the host.
WP_DETAIL_DEVICE bool wraps_natively(const unsigned *address) {
#if defined(__gfx942__) || defined(__gfx950__) || defined(__GFX12__) || !defined(__HIP_DEVICE_COMPILE__)
    return (void)address, true;
#else
    return __builtin_amdgcn_is_shared(address);
#endif
}

// As in CUDA, each element of a vector is atomic by itself.
template <unsigned Count>
WP_DETAIL_DEVICE HIP_vector_type<float, Count> fetch_add(HIP_vector_type<float, Count> *address,
                                                         HIP_vector_type<float, Count> value, int scope) {
    float *elements = reinterpret_cast<float *>(&value);
#pragma unroll
    for (unsigned k = 0; k < Count; ++k)
        elements[k] = fetch_add(reinterpret_cast<float *>(address) + k, elements[k], scope);
    return value;
}

}  // namespace detail
}  // namespace waveport

// The attribute has these chosen over HIP's own.
WP_DETAIL_DEVICE float atomicAdd(float *address, float value) __attribute__((enable_if(true, ""))) {
    return waveport::detail::fetch_add(address, value, waveport::detail::device_scope);
}
WP_DETAIL_DEVICE float atomicAdd_system(float *address, float value) __attribute__((enable_if(true, ""))) {
    return waveport::detail::fetch_add(address, value, waveport::detail::system_scope);
}

// HIP leaves it to the compiler's options whether these may reach managed and pinned memory.
#define WP_ANYWHERE(name, builtin, T, scope)                                                                               \
    WP_DETAIL_DEVICE T name(T *address, T value) __attribute__((enable_if(true, ""))) {                                    \
        return WP_DETAIL_ON_ANY_MEMORY(__hip_atomic_##builtin(address, value, __ATOMIC_RELAXED, waveport::detail::scope)); \
    }
#define WP_BOTH_SCOPES(name, builtin, T)                                                             \
    WP_ANYWHERE(name, builtin, T, device_scope) WP_ANYWHERE(name##_system, builtin, T, system_scope)
#define WP_INTEGERS(name, builtin)                    \
    WP_BOTH_SCOPES(name, builtin, int)                \
    WP_BOTH_SCOPES(name, builtin, unsigned)           \
    WP_BOTH_SCOPES(name, builtin, unsigned long long)
WP_INTEGERS(atomicAnd, fetch_and)
WP_INTEGERS(atomicOr, fetch_or)
WP_INTEGERS(atomicXor, fetch_xor)
WP_INTEGERS(atomicMin, fetch_min)
WP_INTEGERS(atomicMax, fetch_max)
WP_BOTH_SCOPES(atomicMin, fetch_min, long long)
WP_BOTH_SCOPES(atomicMax, fetch_max, long long)
WP_BOTH_SCOPES(atomicAdd, fetch_add, double)
#undef WP_INTEGERS
#undef WP_BOTH_SCOPES
#undef WP_ANYWHERE

// For an address that is known to be in the device's own memory, where gfx90a's instruction flushes as NVIDIA's does.
WP_DETAIL_DEVICE float wp_atomicAddOnDevice(float *address, float value) {
#ifdef __gfx90a__
    return unsafeAtomicAdd(address, value);
#else
    return atomicAdd(address, value);
#endif
}

// The instances of a template share the call.
WP_DETAIL_DEVICE double wp_atomicAddOnDevice(double *address, double value) { return atomicAdd(address, value); }

#define WP_ATOMIC(name, result)                                            \
    template <class T>                                                     \
    WP_DETAIL_DEVICE T name(T *address, waveport::detail::same<T> value) { \
        return result;                                                     \
    }
#define WP_FETCH(name, builtin, scope) \
    WP_ATOMIC(name, WP_DETAIL_ON_ANY_MEMORY(__hip_atomic_##builtin(address, value, __ATOMIC_RELAXED, waveport::detail::scope)))

WP_ATOMIC(wp_atomicAdd_block, waveport::detail::fetch_add(address, value, waveport::detail::block_scope))
WP_FETCH(wp_atomicSub_block, fetch_sub, block_scope)
WP_FETCH(wp_atomicExch_block, exchange, block_scope)
WP_FETCH(wp_atomicMin_block, fetch_min, block_scope)
WP_FETCH(wp_atomicMax_block, fetch_max, block_scope)
WP_FETCH(wp_atomicAnd_block, fetch_and, block_scope)
WP_FETCH(wp_atomicOr_block, fetch_or, block_scope)
WP_FETCH(wp_atomicXor_block, fetch_xor, block_scope)
#undef WP_FETCH
#undef WP_ATOMIC

template <class T>
WP_DETAIL_DEVICE T wp_atomicCAS_block(T *address, waveport::detail::same<T> expected,
                                      waveport::detail::same<T> value) {
    return waveport::detail::compare_and_swap(address, expected, value, waveport::detail::block_scope);
}

#define WP_WRAPPING(name, builtin, next)                                                                              \
    WP_DETAIL_DEVICE unsigned wp_##name##_system(unsigned *address, unsigned limit) {                                 \
        return waveport::detail::update(address, waveport::detail::system_scope, [=](unsigned old) { return next; }); \
    }                                                                                                                 \
    WP_DETAIL_DEVICE unsigned name(unsigned *address, unsigned limit) __attribute__((enable_if(true, ""))) {          \
        if (waveport::detail::wraps_natively(address)) return builtin(address, limit, __ATOMIC_RELAXED, "agent");     \
        return waveport::detail::update(address, waveport::detail::device_scope, [=](unsigned old) { return next; }); \
    }                                                                                                                 \
    WP_DETAIL_DEVICE unsigned wp_##name##_block(unsigned *address, unsigned limit) {                                  \
        if (waveport::detail::wraps_natively(address)) return builtin(address, limit, __ATOMIC_RELAXED, "workgroup"); \
        return name(address, limit);                                                                                  \
    }
WP_WRAPPING(atomicInc, __builtin_amdgcn_atomic_inc32, old >= limit ? 0 : old + 1)
WP_WRAPPING(atomicDec, __builtin_amdgcn_atomic_dec32, old == 0 || old > limit ? limit : old - 1)
#undef WP_WRAPPING

// Overloads of HIP's names. They are templates so that a newer HIP's, and the program's own, take precedence.
#define WP_BITWISE(name, builtin, scope)                                                                 \
    template <class = void>                                                                              \
    WP_DETAIL_DEVICE long long name(long long *address, long long value) {                               \
        return WP_DETAIL_ON_ANY_MEMORY(__hip_atomic_##builtin(address, value, __ATOMIC_RELAXED, scope)); \
    }
#define WP_VECTOR_ADD(name, T, scope)                              \
    template <class = void>                                        \
    WP_DETAIL_DEVICE T name(T *address, T value) {                 \
        return waveport::detail::fetch_add(address, value, scope); \
    }
#define WP_OVERLOADS(suffix, scope)                 \
    WP_BITWISE(atomicAnd##suffix, fetch_and, scope) \
    WP_BITWISE(atomicOr##suffix, fetch_or, scope)   \
    WP_BITWISE(atomicXor##suffix, fetch_xor, scope) \
    WP_VECTOR_ADD(atomicAdd##suffix, float2, scope) \
    WP_VECTOR_ADD(atomicAdd##suffix, float4, scope)
WP_OVERLOADS(, waveport::detail::device_scope)
WP_OVERLOADS(_system, waveport::detail::system_scope)
#undef WP_OVERLOADS
#undef WP_VECTOR_ADD
#undef WP_BITWISE

template <class = void>
WP_DETAIL_DEVICE unsigned short atomicCAS(unsigned short *address, unsigned short expected,
                                          unsigned short value) {
    return waveport::detail::compare_and_swap(address, expected, value, waveport::detail::device_scope);
}

// The __nv_atomic built-ins. Their orders and scopes are renamed to clang's constants.
#define WP_ORDER_AND_SCOPE int order, int scope = __HIP_MEMORY_SCOPE_SYSTEM
#define WP_BUILTIN(op)                                                                         \
    template <class T>                                                                         \
    WP_DETAIL_DEVICE T wp_nv_atomic_fetch_##op(T *address, waveport::detail::same<T> value,    \
                                               WP_ORDER_AND_SCOPE) {                           \
        return WP_DETAIL_ON_ANY_MEMORY(__hip_atomic_fetch_##op(address, value, order, scope)); \
    }                                                                                          \
    template <class T>                                                                         \
    WP_DETAIL_DEVICE void wp_nv_atomic_##op(T *address, waveport::detail::same<T> value,       \
                                            WP_ORDER_AND_SCOPE) {                              \
        WP_DETAIL_ON_ANY_MEMORY(__hip_atomic_fetch_##op(address, value, order, scope));        \
    }
WP_BUILTIN(add)
WP_BUILTIN(sub)
WP_BUILTIN(and)
WP_BUILTIN(or)
WP_BUILTIN(xor)
WP_BUILTIN(min)
WP_BUILTIN(max)
#undef WP_BUILTIN

template <class T>
WP_DETAIL_DEVICE T wp_nv_atomic_load_n(const T *address, WP_ORDER_AND_SCOPE) {
    return __hip_atomic_load(address, order, scope);
}
template <class T>
WP_DETAIL_DEVICE void wp_nv_atomic_load(const T *address, T *result, WP_ORDER_AND_SCOPE) {
    *result = __hip_atomic_load(address, order, scope);
}
template <class T>
WP_DETAIL_DEVICE void wp_nv_atomic_store_n(T *address, waveport::detail::same<T> value, WP_ORDER_AND_SCOPE) {
    __hip_atomic_store(address, value, order, scope);
}
template <class T>
WP_DETAIL_DEVICE void wp_nv_atomic_store(T *address, const T *value, WP_ORDER_AND_SCOPE) {
    __hip_atomic_store(address, *value, order, scope);
}
template <class T>
WP_DETAIL_DEVICE T wp_nv_atomic_exchange_n(T *address, waveport::detail::same<T> value, WP_ORDER_AND_SCOPE) {
    return WP_DETAIL_ON_ANY_MEMORY(__hip_atomic_exchange(address, value, order, scope));
}
template <class T>
WP_DETAIL_DEVICE void wp_nv_atomic_exchange(T *address, const T *value, T *result, WP_ORDER_AND_SCOPE) {
    *result = WP_DETAIL_ON_ANY_MEMORY(__hip_atomic_exchange(address, *value, order, scope));
}
template <class T>
WP_DETAIL_DEVICE bool wp_nv_atomic_compare_exchange_n(T *address, T *expected,
                                                      waveport::detail::same<T> value, bool, int success,
                                                      WP_ORDER_AND_SCOPE) {
    return __hip_atomic_compare_exchange_strong(address, expected, value, success, order, scope);
}
template <class T>
WP_DETAIL_DEVICE bool wp_nv_atomic_compare_exchange(T *address, T *expected, const T *value, bool,
                                                    int success, WP_ORDER_AND_SCOPE) {
    return __hip_atomic_compare_exchange_strong(address, expected, *value, success, order, scope);
}
WP_DETAIL_DEVICE void wp_nv_atomic_thread_fence(WP_ORDER_AND_SCOPE) { waveport::detail::fence(order, scope); }
#undef WP_ORDER_AND_SCOPE
