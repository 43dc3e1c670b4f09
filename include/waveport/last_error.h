// Keeps a failed call's error until the program asks for it. ROCm 6 forgets it at the next call that succeeds, and so
// does the CPU device, whichever release's headers it is used with.
//
// In the file that includes this header, each call of the runtime notes its error. The program's text stays as it is.
// This header is also C.
#pragma once

#include <waveport/allocations.h>
#include <waveport/captures.h>
#include <waveport/launch_limits.h>

#ifdef __cplusplus
extern "C" {
#endif

// ROCm 6 also takes "not ready" for an error, which CUDA does not.
WP_DETAIL_ALWAYS_INLINE hipError_t wp_detail_later_error(hipError_t of_hip, hipError_t noted) {
    return of_hip != hipSuccess && of_hip != hipErrorNotReady ? of_hip : noted;
}

#ifndef __HIP_DEVICE_COMPILE__

// Whether the stream whose capture began last is non-blocking. These are weak so that all of a program's files share them.
__attribute__((weak, visibility("default"))) char wp_detail_captures_apart;

__attribute__((weak, cold)) void wp_detail_note(hipError_t error) {
    wp_detail_stop_if_unregistered(error);
    if (error == hipErrorStreamCaptureImplicit && __atomic_load_n(&wp_detail_captures_apart, __ATOMIC_RELAXED)) {
        fprintf(stderr, "error: CUDA takes a call that names no stream while a non-blocking stream is being captured, but HIP "
                        "does not: make the call before the capture, or on a stream of its own\n");
        exit(EXIT_FAILURE);
    }
    wp_detail_launch_error = wp_detail_later_error(error, wp_detail_launch_error);
}

WP_DETAIL_ALWAYS_INLINE hipError_t wp_detail_noted(hipError_t status) {
    if (status != hipSuccess) wp_detail_note(status);
    return status;
}

#define WP_NOTING(name, parameters, arguments)                            \
    WP_DETAIL_HOOK(name, wp_detail_real_##name, parameters, arguments) { \
        return wp_detail_noted(wp_detail_real_##name arguments);         \
    }
#define WP_QUEUEING(name, parameters, arguments, work)                    \
    WP_DETAIL_HOOK(name, wp_detail_real_##name, parameters, arguments) { \
        WP_DETAIL_ADMIT(stream, work);                                   \
        return wp_detail_noted(wp_detail_real_##name arguments);         \
    }
#define WP_NOTING_0(name) WP_NOTING(name, (void), ())
#define WP_NOTING_1(name, A) WP_NOTING(name, (A a), (a))
#define WP_NOTING_2(name, A, B) WP_NOTING(name, (A a, B b), (a, b))
#define WP_NOTING_3(name, A, B, C) WP_NOTING(name, (A a, B b, C c), (a, b, c))
#define WP_NOTING_4(name, A, B, C, D) WP_NOTING(name, (A a, B b, C c, D d), (a, b, c, d))
#define WP_NOTING_5(name, A, B, C, D, E) WP_NOTING(name, (A a, B b, C c, D d, E e), (a, b, c, d, e))
#define WP_NOTING_6(name, A, B, C, D, E, F) WP_NOTING(name, (A a, B b, C c, D d, E e, F f), (a, b, c, d, e, f))
#define WP_NOTING_7(name, A, B, C, D, E, F, G) WP_NOTING(name, (A a, B b, C c, D d, E e, F f, G g), (a, b, c, d, e, f, g))
#define WP_NOTING_8(name, A, B, C, D, E, F, G, H) WP_NOTING(name, (A a, B b, C c, D d, E e, F f, G g, H h), (a, b, c, d, e, f, g, h))
#define WP_NOTING_9(name, A, B, C, D, E, F, G, H, I) WP_NOTING(name, (A a, B b, C c, D d, E e, F f, G g, H h, I i), (a, b, c, d, e, f, g, h, i))

#include <waveport/last_error_calls.h>

WP_DETAIL_ALWAYS_INLINE hipError_t wp_detail_began_capture(hipError_t status, hipStream_t stream) {
    if (status == hipSuccess) __atomic_store_n(&wp_detail_captures_apart, !wp_detail_enter_capture(stream), __ATOMIC_RELAXED);
    return wp_detail_noted(status);
}

WP_DETAIL_HOOK(hipStreamBeginCapture, wp_detail_real_begin_capture, (hipStream_t stream, hipStreamCaptureMode mode),
               (stream, mode)) {
    return wp_detail_began_capture(wp_detail_real_begin_capture(stream, mode), WP_DETAIL_STREAM(stream));
}

WP_DETAIL_HOOK(hipStreamBeginCaptureToGraph, wp_detail_real_capture_to,
               (hipStream_t stream, hipGraph_t graph, const hipGraphNode_t *before, const hipGraphEdgeData *edges, size_t count,
                hipStreamCaptureMode mode),
               (stream, graph, before, edges, count, mode)) {
    return wp_detail_began_capture(wp_detail_real_capture_to(stream, graph, before, edges, count, mode), WP_DETAIL_STREAM(stream));
}

WP_DETAIL_HOOK(hipGraphClone, wp_detail_real_clone, (hipGraph_t *clone, hipGraph_t graph), (clone, graph)) {
    if (__atomic_load_n(&wp_detail_has_hints, __ATOMIC_RELAXED)) __atomic_store_n(&wp_detail_has_inherited_hints, 1, __ATOMIC_RELAXED);
    return wp_detail_noted(wp_detail_real_clone(clone, graph));
}

// A new event may have the handle of one that a reset has destroyed.
WP_DETAIL_HOOK(hipEventCreateWithFlags, wp_detail_real_create_event_with, (hipEvent_t *event, unsigned flags), (event, flags)) {
    const hipError_t status = wp_detail_real_create_event_with(event, flags);
    if (status == hipSuccess) wp_detail_forget_record(*event);
    return wp_detail_noted(status);
}

WP_DETAIL_HOOK(hipEventCreate, wp_detail_real_create_event, (hipEvent_t *event), (event)) {
    return hipEventCreateWithFlags(event, hipEventDefault);
}

WP_DETAIL_HOOK(hipEventDestroy, wp_detail_real_destroy_event, (hipEvent_t event), (event)) {
    wp_detail_forget_record(event);
    return wp_detail_noted(wp_detail_real_destroy_event(event));
}

WP_DETAIL_HOOK(hipEventRecord, wp_detail_real_record, (hipEvent_t event, hipStream_t stream), (event, stream)) {
    WP_DETAIL_ADMIT(stream, WP_DETAIL_QUEUED);
    return wp_detail_noted(wp_detail_note_record(wp_detail_real_record(event, stream), event, WP_DETAIL_STREAM(stream)));
}

#if HIP_VERSION >= 60400000
WP_DETAIL_HOOK(hipEventRecordWithFlags, wp_detail_real_record_with, (hipEvent_t event, hipStream_t stream, unsigned flags),
               (event, stream, flags)) {
    WP_DETAIL_ADMIT(stream, WP_DETAIL_QUEUED);
    const hipError_t status = wp_detail_real_record_with(event, stream, flags);
    // An external record becomes a node, and so happens only when the graph runs.
    return wp_detail_noted(flags ? status : wp_detail_note_record(status, event, WP_DETAIL_STREAM(stream)));
}
#endif

WP_DETAIL_HOOK(hipStreamWaitEvent, wp_detail_real_wait, (hipStream_t stream, hipEvent_t event, unsigned flags), (stream, event, flags)) {
    const hipStream_t waiter = WP_DETAIL_STREAM(stream);
    WP_DETAIL_TRY(wp_detail_check_wait(waiter, event, flags));
    const int was_captured = wp_detail_is_captured(waiter);
    const hipError_t status = wp_detail_real_wait(stream, event, flags);
    if (status != hipSuccess) wp_detail_stop_if_wait_is_refused(status, was_captured, flags);
    else if (!was_captured && wp_detail_is_captured(waiter)) (void)wp_detail_enter_capture(waiter);
    return wp_detail_noted(status);
}

// CUDA also ends a capture that has failed. ROCm 6.2 does not, and the stream's later work would then never run.
WP_DETAIL_HOOK(hipStreamEndCapture, wp_detail_real_end_capture, (hipStream_t stream, hipGraph_t *graph), (stream, graph)) {
    const hipError_t status = wp_detail_real_end_capture(stream, graph);
    wp_detail_drop_ended_captures();
    if (status != hipErrorStreamCaptureInvalidated && status != hipErrorStreamCaptureUnjoined && status != hipErrorStreamCaptureWrongThread)
        return wp_detail_noted(status);
    hipStreamCaptureStatus capture;
    if (hipStreamIsCapturing(stream, &capture) == hipSuccess && capture != hipStreamCaptureStatusNone) {
        fprintf(stderr, "error: a capture has failed, and HIP cannot use its stream again: %s\n", hipGetErrorString(status));
        exit(EXIT_FAILURE);
    }
    if (graph) *graph = NULL;
    return wp_detail_noted(status);
}

WP_DETAIL_HOOK(hipDeviceEnablePeerAccess, wp_detail_real_enable_peer, (int peer, unsigned flags), (peer, flags)) {
    int own = -1;
    const int is_own = hipGetDevice(&own) == hipSuccess && peer == own;
    return wp_detail_noted(is_own ? hipErrorPeerAccessUnsupported : wp_detail_real_enable_peer(peer, flags));
}

#define WP_USING_SYMBOL(name, parameters, arguments, stream, work)       \
    WP_DETAIL_HOOK(name, wp_detail_real_##name, parameters, arguments) { \
        WP_DETAIL_ADMIT(stream, work);                                   \
        WP_DETAIL_TELL(WP_DETAIL_USES);                                  \
        return wp_detail_noted(wp_detail_real_##name arguments);         \
    }
WP_USING_SYMBOL(hipGetSymbolAddress, (void **out, const void *symbol), (out, symbol), (hipStream_t)0, WP_DETAIL_NOTHING)
WP_USING_SYMBOL(hipMemcpyFromSymbol, (void *to, const void *symbol, size_t bytes, size_t at, hipMemcpyKind kind),
                (to, symbol, bytes, at, kind), (hipStream_t)0, WP_DETAIL_NOTHING)
WP_USING_SYMBOL(hipMemcpyFromSymbolAsync, (void *to, const void *symbol, size_t bytes, size_t at, hipMemcpyKind kind, hipStream_t stream),
                (to, symbol, bytes, at, kind, stream), stream, WP_DETAIL_QUEUED_IF(bytes))
WP_USING_SYMBOL(hipMemcpyToSymbol, (const void *symbol, const void *from, size_t bytes, size_t at, hipMemcpyKind kind),
                (symbol, from, bytes, at, kind), (hipStream_t)0, WP_DETAIL_NOTHING)
WP_USING_SYMBOL(hipMemcpyToSymbolAsync, (const void *symbol, const void *from, size_t bytes, size_t at, hipMemcpyKind kind, hipStream_t stream),
                (symbol, from, bytes, at, kind, stream), stream, WP_DETAIL_QUEUED_IF(bytes))
#undef WP_USING_SYMBOL

// Thrust, CUB and other support headers ask HIP themselves.
WP_DETAIL_HOOK(hipPeekAtLastError, wp_detail_real_peek, (void), ()) {
    return wp_detail_launch_error = wp_detail_later_error(wp_detail_real_peek(), wp_detail_launch_error);
}

WP_DETAIL_HOOK(hipGetLastError, wp_detail_real_take, (void), ()) {
    const hipError_t error = wp_detail_later_error(wp_detail_real_take(), wp_detail_launch_error);
    wp_detail_launch_error = hipSuccess;
    return error;
}

#undef WP_NOTING_0
#undef WP_NOTING_1
#undef WP_NOTING_2
#undef WP_NOTING_3
#undef WP_NOTING_4
#undef WP_NOTING_5
#undef WP_NOTING_6
#undef WP_NOTING_7
#undef WP_NOTING_8
#undef WP_NOTING_9
#undef WP_NOTING
#undef WP_QUEUEING
#endif

#ifdef __cplusplus
}
#endif

static inline hipError_t wp_peekAtLastError(void) {
    return wp_detail_later_error(hipPeekAtLastError(), wp_detail_launch_error);
}

static inline hipError_t wp_getLastError(void) {
    const hipError_t error = wp_detail_later_error(hipGetLastError(), wp_detail_launch_error);
    wp_detail_launch_error = hipSuccess;
    return error;
}
