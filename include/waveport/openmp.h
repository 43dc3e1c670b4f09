// omp.h. A file that is built without OpenMP may still include it under nvcc, since GCC always has it, and clang may not.
//
// Such a file gets the common routines from here. Each calls OpenMP's library if the program has one, and otherwise
// answers for a team of one thread. This header is also C.
#pragma once

#ifdef _OPENMP
#  include <omp.h>
#else

#include <sched.h>
#include <sys/sysinfo.h>
#include <time.h>

#define WP_ROUTINE(Result, name, parameter, argument, alone)                        \
    __attribute__((weak)) Result wp_detail_linked_##name(parameter) __asm__(#name); \
    static inline Result name(parameter) __asm__("wp_detail_" #name);               \
    static inline Result name(parameter) { return wp_detail_linked_##name ? wp_detail_linked_##name(argument) : (Result)(alone); }

static inline double wp_detail_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

WP_ROUTINE(double, omp_get_wtime, void, , wp_detail_seconds())
WP_ROUTINE(double, omp_get_wtick, void, , 1e-9)
WP_ROUTINE(int, omp_get_num_procs, void, , get_nprocs())
WP_ROUTINE(int, omp_get_thread_num, void, , 0)
WP_ROUTINE(int, omp_get_num_threads, void, , 1)
WP_ROUTINE(int, omp_get_max_threads, void, , 1)
WP_ROUTINE(int, omp_in_parallel, void, , 0)
WP_ROUTINE(int, omp_get_dynamic, void, , 1)
WP_ROUTINE(void, omp_set_num_threads, int count, count, count)
WP_ROUTINE(void, omp_set_dynamic, int is_dynamic, is_dynamic, is_dynamic)
WP_ROUTINE(void, omp_set_nested, int is_nested, is_nested, is_nested)
WP_ROUTINE(int, omp_get_level, void, , 0)

// A lock has the size of GCC's. The program may have threads of its own, so it locks even without OpenMP.
typedef struct {
    int is_held;
} omp_lock_t;

static inline int wp_detail_try_lock(omp_lock_t *lock) { return !__atomic_exchange_n(&lock->is_held, 1, __ATOMIC_ACQUIRE); }
static inline void wp_detail_lock(omp_lock_t *lock) {
    while (!wp_detail_try_lock(lock)) sched_yield();
}

WP_ROUTINE(void, omp_init_lock, omp_lock_t *lock, lock, lock->is_held = 0)
WP_ROUTINE(void, omp_destroy_lock, omp_lock_t *lock, lock, lock)
WP_ROUTINE(int, omp_test_lock, omp_lock_t *lock, lock, wp_detail_try_lock(lock))
WP_ROUTINE(void, omp_set_lock, omp_lock_t *lock, lock, wp_detail_lock(lock))
WP_ROUTINE(void, omp_unset_lock, omp_lock_t *lock, lock, __atomic_store_n(&lock->is_held, 0, __ATOMIC_RELEASE))
#undef WP_ROUTINE

#endif
