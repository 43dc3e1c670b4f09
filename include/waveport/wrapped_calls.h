// Lets a header put code around a function of HIP's, while the program's calls keep their text. This header is also C.
#pragma once

#include <hip/hip_runtime_api.h>

// The error of the thread's last failed launch or call. ROCm 6 forgets it at the next call that succeeds.
// It is weak so that all of a program's files share it.
__attribute__((weak, visibility("default"))) __thread hipError_t wp_detail_launch_error;

// What a call does to the device's variables. resets.h sets the function that is told.
typedef enum { WP_DETAIL_USES, WP_DETAIL_RESETS } wp_detail_event;
__attribute__((weak, visibility("default"))) void (*wp_detail_watcher)(wp_detail_event);
#define WP_DETAIL_TELL(event) (wp_detail_watcher ? wp_detail_watcher(event) : (void)0)

// Keeps the error for wp_getLastError.
static inline hipError_t wp_detail_refuse(hipError_t error) { return wp_detail_launch_error = error; }

#define WP_DETAIL_TRY(call)                        \
    do {                                           \
        const hipError_t failure = (call);         \
        if (failure != hipSuccess) return failure; \
    } while (0)

#define WP_DETAIL_ALWAYS_INLINE extern inline __attribute__((gnu_inline, always_inline))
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
