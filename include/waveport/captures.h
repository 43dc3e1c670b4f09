// Refuses the calls that CUDA refuses during a capture and HIP would carry out: work on the legacy stream, and a wait that
// leads into or out of the capture. last_error.h tells it of captures and events. This header is also C.
#pragma once

#include <stdio.h>
#include <waveport/handle_notes.h>
#include <waveport/wrapped_calls.h>

// Whether a node has been given a hint, and whether one may have its hints from a stream or another graph: see graph_nodes.h.
__attribute__((weak, visibility("default"))) char wp_detail_has_hints, wp_detail_has_inherited_hints;

#ifndef __HIP_DEVICE_COMPILE__
#ifdef __cplusplus
extern "C" {
#endif

// These pass the hooks by, so that the program does not see their errors.
hipError_t wp_detail_ask_capture(hipStream_t, hipStreamCaptureStatus *) WP_DETAIL_LINKED(hipStreamIsCapturing);
hipError_t wp_detail_ask_stream(hipStream_t) WP_DETAIL_LINKED(hipStreamQuery);

typedef struct wp_detail_captured {
    hipStream_t stream;
    hipDevice_t device;
    int is_blocking;
    struct wp_detail_captured *next;
} wp_detail_captured;

// These are weak so that all of a program's files share them.
__attribute__((weak, visibility("default"))) wp_detail_captured *wp_detail_captured_streams;
__attribute__((weak, visibility("default"))) char wp_detail_captures_are_locked;
// For each event that has been recorded, the stream whose capture took the record, or null if none did.
__attribute__((weak, visibility("default"))) wp_detail_notes wp_detail_records;

__attribute__((weak)) int wp_detail_is_captured(hipStream_t stream) {
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    return (uintptr_t)stream > WP_DETAIL_LEGACY_STREAM && wp_detail_ask_capture(stream, &status) == hipSuccess &&
           status != hipStreamCaptureStatusNone;
}

// HIP invalidates a capture when its stream is queried.
__attribute__((weak)) hipError_t wp_detail_invalidate(hipStream_t stream, hipError_t error) {
    (void)wp_detail_ask_stream(stream);
    (void)hipGetLastError();
    return wp_detail_refuse(error);
}

// HIP heeds the modes of captures for any stream but the legacy one, and so is asked about another. It is too strict with
// a thread that has chosen a mode of its own.
__attribute__((weak)) hipError_t wp_detail_heed_modes(void) {
    hipStreamCaptureMode mode = hipStreamCaptureModeGlobal;
    (void)hipThreadExchangeStreamCaptureMode(&mode);
    if (mode != hipStreamCaptureModeGlobal) return hipThreadExchangeStreamCaptureMode(&mode);
    if (wp_detail_is_captured(hipStreamPerThread)) return hipSuccess;
    const hipError_t status = wp_detail_ask_stream(hipStreamPerThread);
    return status == hipErrorStreamCaptureUnsupported ? wp_detail_refuse(status) : hipSuccess;
}

__attribute__((weak)) hipError_t wp_detail_guard_legacy_stream(wp_detail_work work) {
    int device = 0;
    hipError_t status = hipSuccess;
    if (!__atomic_load_n(&wp_detail_captured_streams, __ATOMIC_RELAXED) || hipGetDevice(&device) != hipSuccess) return status;
    wp_detail_lock(&wp_detail_captures_are_locked);
    for (const wp_detail_captured *it = wp_detail_captured_streams; it; it = it->next)
        if (it->is_blocking && it->device == device && wp_detail_is_captured(it->stream))
            status = wp_detail_invalidate(it->stream, hipErrorStreamCaptureImplicit);
    wp_detail_unlock(&wp_detail_captures_are_locked);
    return status == hipSuccess && work == WP_DETAIL_UNSAFE ? wp_detail_heed_modes() : status;
}

// Returns whether the stream is a blocking one.
__attribute__((weak)) int wp_detail_enter_capture(hipStream_t stream) {
    wp_detail_captured *const entry = (wp_detail_captured *)calloc(1, sizeof *entry);
    unsigned flags = 0;
    int priority = 0;
    if (!entry) abort();
    if (stream == hipStreamPerThread) {
        (void)hipGetDevice(&entry->device);
    } else {
        (void)hipStreamGetDevice(stream, &entry->device);
        (void)hipStreamGetFlags(stream, &flags);
        (void)hipStreamGetPriority(stream, &priority);
    }
    if (priority < 0) __atomic_store_n(&wp_detail_has_inherited_hints, 1, __ATOMIC_RELAXED);
    entry->stream = stream, entry->is_blocking = !(flags & hipStreamNonBlocking);
    wp_detail_lock(&wp_detail_captures_are_locked);
    entry->next = wp_detail_captured_streams;
    __atomic_store_n(&wp_detail_captured_streams, entry, __ATOMIC_RELAXED);
    wp_detail_unlock(&wp_detail_captures_are_locked);
    __atomic_store_n(&wp_detail_legacy_guard, &wp_detail_guard_legacy_stream, __ATOMIC_RELAXED);
    return !(flags & hipStreamNonBlocking);
}

// The end of a capture also releases the streams that have joined it.
__attribute__((weak)) void wp_detail_drop_ended_captures(void) {
    wp_detail_lock(&wp_detail_captures_are_locked);
    for (wp_detail_captured **link = &wp_detail_captured_streams, *entry; (entry = *link);) {
        if (wp_detail_is_captured(entry->stream)) link = &entry->next;
        else __atomic_store_n(link, entry->next, __ATOMIC_RELAXED), free(entry);
    }
    wp_detail_unlock(&wp_detail_captures_are_locked);
}

__attribute__((weak)) void wp_detail_forget_record(hipEvent_t event) { wp_detail_erase_note(&wp_detail_records, event); }

__attribute__((weak)) hipError_t wp_detail_note_record(hipError_t status, hipEvent_t event, hipStream_t stream) {
    const hipStream_t captor = status == hipSuccess && wp_detail_is_captured(stream) ? stream : NULL;
    if (status == hipSuccess) wp_detail_write_note(&wp_detail_records, event, &captor, sizeof captor);
    return status;
}

// The error that CUDA has for a stream's wait for an event, if any. With a flag, the wait becomes a node of the graph.
__attribute__((weak)) hipError_t wp_detail_check_wait(hipStream_t stream, hipEvent_t event, unsigned flags) {
    hipStream_t captor = NULL;
    if (!__atomic_load_n(&wp_detail_captured_streams, __ATOMIC_RELAXED)) return hipSuccess;
    WP_DETAIL_TRY(wp_detail_admit(stream, WP_DETAIL_QUEUED));
    if (flags || !wp_detail_read_note(&wp_detail_records, event, &captor, sizeof captor)) return hipSuccess;
    if (!captor && wp_detail_is_captured(stream)) return wp_detail_invalidate(stream, hipErrorStreamCaptureIsolation);
    if ((uintptr_t)stream <= WP_DETAIL_LEGACY_STREAM && wp_detail_is_captured(captor))
        return wp_detail_invalidate(captor, hipErrorStreamCaptureImplicit);
    return hipSuccess;
}

// For a wait that CUDA takes. ROCm 6.2 has no external waits, and refuses an event whose stream has since begun a capture.
__attribute__((weak)) void wp_detail_stop_if_wait_is_refused(hipError_t status, int is_captured, unsigned flags) {
    if (is_captured ? status != hipErrorInvalidValue || flags != 1 : status != hipErrorStreamCaptureIsolation) return;
    fputs("error: CUDA takes this wait for an event that was recorded outside a capture, but HIP does not while the capture\n"
          "  lasts: wait for the event before the capture begins, or before the graph is launched\n", stderr);
    exit(EXIT_FAILURE);
}

#ifdef __cplusplus
}
#endif
#endif
