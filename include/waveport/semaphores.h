// libcu++'s semaphores and atomic_flag.
#pragma once

#include <climits>
#include <waveport/phases.h>

namespace wp_cuda {

template <thread_scope Scope, ::std::ptrdiff_t Most = INT_MAX>
class counting_semaphore {
public:
    WP_DETAIL_WAITING constexpr counting_semaphore(::std::ptrdiff_t count = 0) : count_(int(count)) {}

    static constexpr ::std::ptrdiff_t max() noexcept { return Most; }

    WP_DETAIL_WAITING void release(::std::ptrdiff_t count = 1) {
        waveport::detail::phases::arrive_at_semaphore(&count_, int(count));
    }
    WP_DETAIL_WAITING bool try_acquire() {
        int count = count_.load(memory_order_relaxed);
        while (count > 0 && !count_.compare_exchange_weak(count, count - 1, memory_order_acquire)) {
        }
        return count > 0;
    }
    WP_DETAIL_WAITING void acquire() {
        auto takes = [this] { return try_acquire(); };
        waveport::detail::phases::await_semaphore(&count_, takes);
    }

private:
    atomic<int, Scope> count_;
};

template <thread_scope Scope>
using binary_semaphore = counting_semaphore<Scope, 1>;

namespace std {

template <::std::ptrdiff_t Most = INT_MAX>
using counting_semaphore = wp_cuda::counting_semaphore<thread_scope_system, Most>;
using binary_semaphore = counting_semaphore<1>;

class atomic_flag {
public:
    WP_DETAIL_WAITING constexpr atomic_flag(bool is_set = false) : is_set_(is_set) {}

    WP_DETAIL_WAITING bool test(memory_order order = memory_order_seq_cst) const { return is_set_.load(order); }
    WP_DETAIL_WAITING bool test_and_set(memory_order order = memory_order_seq_cst) {
        return is_set_.exchange(1, order);
    }
    WP_DETAIL_WAITING void clear(memory_order order = memory_order_seq_cst) { is_set_.store(0, order); }

private:
    atomic<unsigned> is_set_;
};

}  // namespace std
}  // namespace wp_cuda
