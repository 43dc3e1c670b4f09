// Lets a header put code around a function of HIP's, while the program's calls keep their text. This header is also C.
#pragma once

#include <hip/hip_runtime_api.h>
#include <stdint.h>

// The error of the thread's last failed launch or call. ROCm 6 forgets it at the next call that succeeds.
// It is weak so that all of a program's files share it.
__attribute__((weak, visibility("default"))) __thread hipError_t wp_detail_launch_error;

// What a call does to the device's variables. resets.h sets the function that is told.
typedef enum { WP_DETAIL_USES, WP_DETAIL_RESETS } wp_detail_event;
__attribute__((weak, visibility("default"))) void (*wp_detail_watcher)(wp_detail_event);
#define WP_DETAIL_TELL(event) (wp_detail_watcher ? wp_detail_watcher(event) : (void)0)

// Keeps the error for wp_getLastError.
static inline hipError_t wp_detail_refuse(hipError_t error) { return wp_detail_launch_error = error; }

#define WP_DETAIL_ALWAYS_INLINE extern inline __attribute__((gnu_inline, always_inline))

// What CUDA asks of a texture's address and of its pitch. The pitches that it allocates are multiples of the first.
enum { WP_DETAIL_TEXTURE_ALIGNMENT = 512, WP_DETAIL_PITCH_ALIGNMENT = 32 };

// What a call does with its stream. An unsafe call waits or allocates, which the mode of a capture may forbid.
typedef enum { WP_DETAIL_NOTHING, WP_DETAIL_QUEUED, WP_DETAIL_UNSAFE } wp_detail_work;
enum { WP_DETAIL_LEGACY_STREAM = 1 };
// captures.h sets this when the first capture begins.
__attribute__((weak, visibility("default"))) hipError_t (*wp_detail_legacy_guard)(wp_detail_work);

// The error that CUDA has for work on this stream because another is being captured, if any.
WP_DETAIL_ALWAYS_INLINE hipError_t wp_detail_admit(hipStream_t stream, wp_detail_work work) {
    hipError_t (*const guard)(wp_detail_work) = __atomic_load_n(&wp_detail_legacy_guard, __ATOMIC_RELAXED);
    return guard && work != WP_DETAIL_NOTHING && (uintptr_t)stream <= WP_DETAIL_LEGACY_STREAM ? guard(work) : hipSuccess;
}

// The stream that a null one stands for in this file.
#ifdef HIP_API_PER_THREAD_DEFAULT_STREAM
#define WP_DETAIL_STREAM(stream) ((stream) ? (stream) : hipStreamPerThread)
#else
#define WP_DETAIL_STREAM(stream) (stream)
#endif
#define WP_DETAIL_ADMIT(stream, work) WP_DETAIL_TRY(wp_detail_admit(WP_DETAIL_STREAM(stream), work))
#define WP_DETAIL_QUEUED_IF(condition) ((condition) ? WP_DETAIL_QUEUED : WP_DETAIL_NOTHING)

#define WP_DETAIL_TRY(call)                        \
    do {                                           \
        const hipError_t failure = (call);         \
        if (failure != hipSuccess) return failure; \
    } while (0)

#ifdef __cplusplus
#define WP_DETAIL_INLINE inline
#define WP_DETAIL_DEFAULT(value) = value
#else
#define WP_DETAIL_INLINE static inline
#define WP_DETAIL_DEFAULT(value)
#endif

// The function gets a body that is only ever inlined, as in glibc's fortified headers. The body reaches the library by
// a second name for the symbol. clang would take that for a recursion, but for LLVM's mark of a literal name.
#ifdef __clang__
#define WP_DETAIL_LINKED(name) __asm__("\001" #name)
#else
#define WP_DETAIL_LINKED(name) __asm__(#name)
#endif
#define WP_DETAIL_HOOK(name, Real, parameters, arguments)                                   \
    hipError_t Real parameters WP_DETAIL_LINKED(name);                                      \
    WP_DETAIL_INLINE hipError_t wp_detail_call_##name parameters { return name arguments; } \
    WP_DETAIL_ALWAYS_INLINE hipError_t name parameters

// The address of such a function is still the library's, so the port takes that of a function which calls it.
#ifdef __HIP_DEVICE_COMPILE__
#define WP_WRAPPED(name) name
#else
#define WP_WRAPPED(name) WP_DETAIL_WRAPPED(name)
#define WP_DETAIL_WRAPPED(name) wp_detail_call_##name
#endif
