// For a file with device variables, in a program that resets the device. CUDA then gives the variables their initial values
// again, and HIP keeps them as they are. So the program stops if it goes on with one that it changed before the reset,
// unless it has first copied to the same bytes again.
#pragma once

#include <waveport/launch_api.h>

#ifndef __HIP_DEVICE_COMPILE__
namespace waveport {
namespace detail {

// Bytes that may differ from their initial values. With no symbol, they may be anywhere.
struct changed_bytes {
    int device;
    const void *symbol;
    size_t start, end;
    bool is_stale;
    changed_bytes *next;
};

// This is weak so that all of a program's files share it.
__attribute__((weak, visibility("default"))) bool kernels_change_variables;

inline void watch_variables(wp_detail_event event, const void *symbol, size_t start, size_t end) {
    static changed_bytes *changes;
    static bool is_busy;
    int device = 0;
    (void)hipGetDevice(&device);
    while (__atomic_test_and_set(&is_busy, __ATOMIC_ACQUIRE)) {
    }
    const bool changes_any = event == WP_DETAIL_EXPOSES || (event == WP_DETAIL_LAUNCHES && kernels_change_variables);
    bool is_known = false, uses_stale = false;
    for (changed_bytes *it = changes; it; it = it->next) {
        if (it->device != device) continue;
        const bool is_same_symbol = it->symbol == symbol;
        if (event == WP_DETAIL_RESETS) it->is_stale = true;
        else if (event != WP_DETAIL_WRITES) uses_stale |= it->is_stale && (!symbol || !it->symbol || is_same_symbol);
        else if (is_same_symbol && start <= it->start && it->end <= end) it->is_stale = false;
        is_known |= changes_any ? !it->symbol : is_same_symbol && !it->is_stale && it->start <= start && end <= it->end;
    }
    if (!is_known && (changes_any || event == WP_DETAIL_WRITES))
        changes = new changed_bytes{device, changes_any ? nullptr : symbol, start, end, false, changes};
    __atomic_clear(&is_busy, __ATOMIC_RELEASE);
    if (!uses_stale) return;
    fputs("error: cudaDeviceReset gives __device__ and __constant__ variables their initial values again, but HIP's does not:\n"
          "  set the variables from the program, and reset the device only at its end\n", stderr);
    exit(EXIT_FAILURE);
}

__attribute__((constructor(101))) static void start_watching_variables() { wp_detail_watcher = watch_variables; }

}  // namespace detail
}  // namespace waveport
#endif
