// CUDA's priorities of streams, which run from 0 to the most urgent, -5. This header is also C.
//
// HIP has one priority above the usual one, and so the port remembers which of CUDA's each such stream was given.
#pragma once

#include <hip/hip_runtime_api.h>
#include <stdlib.h>

enum { WP_DETAIL_GREATEST_PRIORITY = -5 };

static inline int wp_detail_nearest_priority(int priority) {
    return priority > 0 ? 0 : priority < WP_DETAIL_GREATEST_PRIORITY ? (int)WP_DETAIL_GREATEST_PRIORITY : priority;
}

// An entry outlasts its stream, and serves the next one that has the same handle. The list is weak so that all files share it.
typedef struct wp_detail_urgent_stream {
    hipStream_t stream;
    int priority;
    struct wp_detail_urgent_stream *next;
} wp_detail_urgent_stream;
__attribute__((weak, visibility("default"))) wp_detail_urgent_stream *wp_detail_urgent_streams;

static inline wp_detail_urgent_stream *wp_detail_find_urgent(hipStream_t stream) {
    wp_detail_urgent_stream *entry = __atomic_load_n(&wp_detail_urgent_streams, __ATOMIC_ACQUIRE);
    while (entry && entry->stream != stream) entry = entry->next;
    return entry;
}

static inline hipError_t wp_deviceGetStreamPriorityRange(int *least, int *greatest) {
    if (least) *least = 0;
    if (greatest) *greatest = WP_DETAIL_GREATEST_PRIORITY;
    return hipSuccess;
}

static inline hipError_t wp_streamCreateWithPriority(hipStream_t *stream, unsigned flags, int priority) {
    const hipError_t status = hipStreamCreateWithPriority(stream, flags, priority < 0 ? -1 : 0);
    if (status != hipSuccess || priority >= 0) return status;
    wp_detail_urgent_stream *entry = wp_detail_find_urgent(*stream);
    if (!entry) {
        if (!(entry = (wp_detail_urgent_stream *)calloc(1, sizeof *entry))) abort();
        entry->stream = *stream;
        while (!__atomic_compare_exchange_n(&wp_detail_urgent_streams, &entry->next, entry, 0, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
        }
    }
    entry->priority = wp_detail_nearest_priority(priority);
    return hipSuccess;
}

static inline hipError_t wp_streamGetPriority(hipStream_t stream, int *priority) {
    const hipError_t status = hipStreamGetPriority(stream, priority);
    const wp_detail_urgent_stream *const entry = status == hipSuccess && *priority < 0 ? wp_detail_find_urgent(stream) : NULL;
    if (entry) *priority = entry->priority;
    return status;
}
