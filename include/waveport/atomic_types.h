// cuda::atomic and cuda::atomic_ref, with their thread scopes, on the host and on the device.
#pragma once

#include <waveport/any_memory.h>
#include <waveport/wait_limit.h>
#include <atomic>
#include <cstddef>
#include <type_traits>
#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#endif

namespace wp_cuda {

enum thread_scope { thread_scope_system = 0, thread_scope_device = 1, thread_scope_block = 2, thread_scope_thread = 10 };

using ::std::memory_order;
using ::std::memory_order_acq_rel;
using ::std::memory_order_acquire;
using ::std::memory_order_consume;
using ::std::memory_order_relaxed;
using ::std::memory_order_release;
using ::std::memory_order_seq_cst;

}  // namespace wp_cuda

#ifdef __HIPCC__
#define WP_ATOMIC_FUNCTION __host__ __device__ __forceinline__
#else
#define WP_ATOMIC_FUNCTION inline
#endif
#ifdef __HIP_DEVICE_COMPILE__
#define WP_ATOMIC(operation, host_suffix, ...) \
    WP_DETAIL_ON_ANY_MEMORY(__hip_atomic_##operation(__VA_ARGS__, hip_scope(Scope)))
#define WP_ATOMIC_SWAP_IF(address, expected, desired, ...) \
    __hip_atomic_compare_exchange_strong(address, expected, desired, __VA_ARGS__, hip_scope(Scope))
#else
#define WP_ATOMIC(operation, host_suffix, ...) __atomic_##operation##host_suffix(__VA_ARGS__)
#define WP_ATOMIC_SWAP_IF(address, expected, desired, ...) \
    __atomic_compare_exchange_n(address, expected, desired, false, __VA_ARGS__)
#endif

namespace waveport {
namespace detail {

#ifdef __HIP_DEVICE_COMPILE__
constexpr int hip_scope(wp_cuda::thread_scope scope) {
    return scope == wp_cuda::thread_scope_system   ? __HIP_MEMORY_SCOPE_SYSTEM
           : scope == wp_cuda::thread_scope_device ? __HIP_MEMORY_SCOPE_AGENT
           : scope == wp_cuda::thread_scope_block  ? __HIP_MEMORY_SCOPE_WORKGROUP
                                                   : __HIP_MEMORY_SCOPE_SINGLETHREAD;
}
#endif

template <size_t Size> struct atomic_word;
template <> struct atomic_word<1> { typedef unsigned char __attribute__((may_alias)) type; };
template <> struct atomic_word<2> { typedef unsigned short __attribute__((may_alias)) type; };
template <> struct atomic_word<4> { typedef unsigned __attribute__((may_alias)) type; };
template <> struct atomic_word<8> { typedef unsigned long long __attribute__((may_alias)) type; };

// The operations of both classes, on the object at Holder::address(). A reference changes it even when const.
template <typename Holder, typename T, wp_cuda::thread_scope Scope>
class atomic_operations {
    using Order = std::memory_order;
    using Word = typename atomic_word<sizeof(T)>::type;
    using Step = typename std::conditional<std::is_pointer<T>::value, std::ptrdiff_t, T>::type;
    static constexpr Order seq_cst = std::memory_order_seq_cst;

    WP_ATOMIC_FUNCTION T *object() const volatile {
        return const_cast<const Holder *>(static_cast<const volatile Holder *>(this))->address();
    }
    WP_ATOMIC_FUNCTION Word *word() const volatile { return (Word *)object(); }
    static WP_ATOMIC_FUNCTION Word bits(T value) { return __builtin_bit_cast(Word, value); }
    static WP_ATOMIC_FUNCTION T value_of(Word bits) { return __builtin_bit_cast(T, bits); }

    template <typename Change>
    WP_ATOMIC_FUNCTION T update(Order order, Change change) const volatile {
        T old = load(std::memory_order_relaxed);
        while (!compare_exchange_weak(old, change(old), order)) {}
        return old;
    }

    template <typename U>
    WP_ATOMIC_FUNCTION U *add(U **, Step step, Order order) const volatile {
        return value_of(WP_ATOMIC(fetch_add, , word(), Word(step) * sizeof(U), int(order)));
    }
    template <typename U>
    WP_ATOMIC_FUNCTION U add(U *address, Step step, Order order) const volatile {
#ifdef __HIP_DEVICE_COMPILE__
        return WP_ATOMIC(fetch_add, , address, step, int(order));
#else
        return (void)address, update(order, [=](T old) { return T(old + step); });
#endif
    }

public:
    using value_type = T;
    static constexpr bool is_always_lock_free = true;

    WP_ATOMIC_FUNCTION bool is_lock_free() const volatile { return true; }
    WP_ATOMIC_FUNCTION T load(Order order = seq_cst) const volatile {
        return value_of(WP_ATOMIC(load, _n, word(), int(order)));
    }
    WP_ATOMIC_FUNCTION operator T() const volatile { return load(); }
    WP_ATOMIC_FUNCTION void store(T value, Order order = seq_cst) const volatile {
        WP_ATOMIC(store, _n, word(), bits(value), int(order));
    }
    WP_ATOMIC_FUNCTION T exchange(T value, Order order = seq_cst) const volatile {
        return value_of(WP_ATOMIC(exchange, _n, word(), bits(value), int(order)));
    }

    WP_ATOMIC_FUNCTION bool compare_exchange_strong(T &expected, T desired, Order success, Order failure) const volatile {
        Word seen = bits(expected);
        const bool swapped = WP_ATOMIC_SWAP_IF(word(), &seen, bits(desired), int(success), int(failure));
        if (!swapped) expected = value_of(seen);
        return swapped;
    }
    WP_ATOMIC_FUNCTION bool compare_exchange_strong(T &expected, T desired, Order order = seq_cst) const volatile {
        const Order failure = order == std::memory_order_acq_rel   ? std::memory_order_acquire
                              : order == std::memory_order_release ? std::memory_order_relaxed
                                                                   : order;
        return compare_exchange_strong(expected, desired, order, failure);
    }
    template <typename... Orders>
    WP_ATOMIC_FUNCTION bool compare_exchange_weak(T &expected, T desired, Orders... orders) const volatile {
        return compare_exchange_strong(expected, desired, orders...);
    }

    // A waiter polls, so nobody needs to be woken.
    WP_ATOMIC_FUNCTION void wait(T old, Order order = seq_cst) const volatile {
        for (wp_wait_limit limit; bits(load(order)) == bits(old);)
            if (WP_DETAIL_LIMITS(Scope)) limit.poll();
    }
    WP_ATOMIC_FUNCTION void notify_one() const volatile {}
    WP_ATOMIC_FUNCTION void notify_all() const volatile {}

    WP_ATOMIC_FUNCTION T fetch_add(Step step, Order order = seq_cst) const volatile { return add(object(), step, order); }
    WP_ATOMIC_FUNCTION T fetch_sub(Step step, Order order = seq_cst) const volatile { return add(object(), -step, order); }
    WP_ATOMIC_FUNCTION T operator+=(Step step) const volatile { return fetch_add(step) + step; }
    WP_ATOMIC_FUNCTION T operator-=(Step step) const volatile { return fetch_sub(step) - step; }
    WP_ATOMIC_FUNCTION T operator++() const volatile { return *this += 1; }
    WP_ATOMIC_FUNCTION T operator--() const volatile { return *this -= 1; }
    WP_ATOMIC_FUNCTION T operator++(int) const volatile { return fetch_add(1); }
    WP_ATOMIC_FUNCTION T operator--(int) const volatile { return fetch_sub(1); }

#define WP_ATOMIC_BITWISE(name, symbol)                                        \
    WP_ATOMIC_FUNCTION T name(T value, Order order = seq_cst) const volatile { \
        return WP_ATOMIC(name, , object(), value, int(order));                 \
    }                                                                          \
    WP_ATOMIC_FUNCTION T operator symbol##=(T value) const volatile { return name(value) symbol value; }
    WP_ATOMIC_BITWISE(fetch_and, &)
    WP_ATOMIC_BITWISE(fetch_or, |)
    WP_ATOMIC_BITWISE(fetch_xor, ^)
#undef WP_ATOMIC_BITWISE

    WP_ATOMIC_FUNCTION T fetch_min(T value, Order order = seq_cst) const volatile {
#ifdef __HIP_DEVICE_COMPILE__
        return WP_ATOMIC(fetch_min, , object(), value, int(order));
#else
        return update(order, [=](T old) { return value < old ? value : old; });
#endif
    }
    WP_ATOMIC_FUNCTION T fetch_max(T value, Order order = seq_cst) const volatile {
#ifdef __HIP_DEVICE_COMPILE__
        return WP_ATOMIC(fetch_max, , object(), value, int(order));
#else
        return update(order, [=](T old) { return old < value ? value : old; });
#endif
    }
};

}  // namespace detail
}  // namespace waveport

namespace wp_cuda {

template <typename T, thread_scope Scope = thread_scope_system>
class atomic : public waveport::detail::atomic_operations<atomic<T, Scope>, T, Scope> {
    // libcu++ gives the narrow types a whole word.
    alignas(sizeof(T) < 4 ? 4 : sizeof(T)) mutable T value_;

    WP_ATOMIC_FUNCTION T *address() const { return &value_; }
    friend waveport::detail::atomic_operations<atomic, T, Scope>;

public:
    atomic() = default;
    WP_ATOMIC_FUNCTION constexpr atomic(T value) : value_(value) {}
    atomic(const atomic &) = delete;
    atomic &operator=(const atomic &) = delete;
    WP_ATOMIC_FUNCTION T operator=(T value) { return this->store(value), value; }
    WP_ATOMIC_FUNCTION T operator=(T value) volatile { return this->store(value), value; }
};

template <typename T, thread_scope Scope = thread_scope_system>
class atomic_ref : public waveport::detail::atomic_operations<atomic_ref<T, Scope>, T, Scope> {
    T *address_;

    WP_ATOMIC_FUNCTION T *address() const { return address_; }
    friend waveport::detail::atomic_operations<atomic_ref, T, Scope>;

public:
    static constexpr size_t required_alignment = sizeof(T);

    WP_ATOMIC_FUNCTION explicit atomic_ref(T &object) : address_(&object) {}
    atomic_ref(const atomic_ref &) = default;
    atomic_ref &operator=(const atomic_ref &) = delete;
    WP_ATOMIC_FUNCTION T operator=(T value) const { return this->store(value), value; }
};

WP_ATOMIC_FUNCTION void atomic_thread_fence(memory_order order, thread_scope scope = thread_scope_system) {
#ifdef __HIP_DEVICE_COMPILE__
    if (order == memory_order_relaxed) return;
    if (scope == thread_scope_system) __threadfence_system();
    else if (scope == thread_scope_device) __threadfence();
    else if (scope == thread_scope_block) __threadfence_block();
#else
    (void)scope;
    ::std::atomic_thread_fence(order);
#endif
}

// The standard library's atomics work only on the host.
namespace std {

template <typename T>
using atomic = wp_cuda::atomic<T>;
template <typename T>
using atomic_ref = wp_cuda::atomic_ref<T>;
using atomic_bool = atomic<bool>;
using atomic_int = atomic<int>;
using atomic_uint = atomic<unsigned>;
using atomic_long = atomic<long>;
using atomic_ulong = atomic<unsigned long>;
using atomic_llong = atomic<long long>;
using atomic_ullong = atomic<unsigned long long>;
using atomic_size_t = atomic<size_t>;
using wp_cuda::atomic_thread_fence;

}  // namespace std
}  // namespace wp_cuda

#undef WP_ATOMIC_SWAP_IF
#undef WP_ATOMIC
#undef WP_ATOMIC_FUNCTION
