// Keeps a failed call's error until the program asks for it. ROCm 6 forgets it at the next call that succeeds, and so
// does the CPU device, whichever release's headers it is used with.
//
// In the file that includes this header, the calls below reach HIP through a function that notes their errors. The
// program's text stays as it is. This header is also C.
#pragma once

#include <waveport/launch_limits.h>

// ROCm 6 also takes "not ready" for an error, which CUDA does not.
static inline hipError_t wp_detail_later_error(hipError_t of_hip, hipError_t noted) {
    return of_hip != hipSuccess && of_hip != hipErrorNotReady ? of_hip : noted;
}

#ifndef __HIP_DEVICE_COMPILE__

static inline hipError_t wp_detail_noted(hipError_t status) {
    if (status != hipSuccess && status != hipErrorNotReady) wp_detail_launch_error = status;
    return status;
}

// A function without overloads gets another symbol. An overload would break `decltype(&hipFree)`.
#ifdef __cplusplus
extern "C" {
#endif

#define WP_PRAGMA(...) _Pragma(#__VA_ARGS__)
#define WP_NOTING_SYMBOL(symbol, parameters, arguments)                     \
    hipError_t wp_detail_real_##symbol parameters __asm__(#symbol);         \
    __attribute__((weak)) hipError_t wp_detail_noting_##symbol parameters { \
        return wp_detail_noted(wp_detail_real_##symbol arguments);          \
    }                                                                       \
    WP_PRAGMA(redefine_extname symbol wp_detail_noting_##symbol)
// These expand a name that HIP's header makes a macro of.
#define WP_NOTING_1(name, A) WP_NOTING_SYMBOL(name, (A a), (a))
#define WP_NOTING_2(name, A, B) WP_NOTING_SYMBOL(name, (A a, B b), (a, b))
#define WP_NOTING_3(name, A, B, C) WP_NOTING_SYMBOL(name, (A a, B b, C c), (a, b, c))
#define WP_NOTING_4(name, A, B, C, D) WP_NOTING_SYMBOL(name, (A a, B b, C c, D d), (a, b, c, d))
#define WP_NOTING_5(name, A, B, C, D, E) WP_NOTING_SYMBOL(name, (A a, B b, C c, D d, E e), (a, b, c, d, e))
#define WP_NOTING_7(name, A, B, C, D, E, F, G)                                         \
    WP_NOTING_SYMBOL(name, (A a, B b, C c, D d, E e, F f, G g), (a, b, c, d, e, f, g))

WP_NOTING_1(hipSetDevice, int)
WP_NOTING_1(hipSetDeviceFlags, unsigned)
WP_NOTING_2(hipGetDeviceProperties, hipDeviceProp_t *, int)
WP_NOTING_3(hipDeviceGetAttribute, int *, hipDeviceAttribute_t, int)
WP_NOTING_2(hipDeviceSetLimit, enum hipLimit_t, size_t)
WP_NOTING_3(hipFuncSetAttribute, const void *, hipFuncAttribute, int)

WP_NOTING_2(hipMalloc3D, hipPitchedPtr *, hipExtent)
WP_NOTING_3(hipHostRegister, void *, size_t, unsigned)
WP_NOTING_1(hipHostUnregister, void *)
WP_NOTING_3(hipHostGetDevicePointer, void **, void *, unsigned)
WP_NOTING_1(hipFree, void *)
WP_NOTING_1(hipHostFree, void *)
WP_NOTING_2(hipFreeAsync, void *, hipStream_t)
WP_NOTING_4(hipMemPrefetchAsync, const void *, size_t, int, hipStream_t)
WP_NOTING_4(hipMemAdvise, const void *, size_t, hipMemoryAdvise, int)

WP_NOTING_4(hipMemcpy, void *, const void *, size_t, hipMemcpyKind)
WP_NOTING_5(hipMemcpyAsync, void *, const void *, size_t, hipMemcpyKind, hipStream_t)
WP_NOTING_7(hipMemcpy2D, void *, size_t, const void *, size_t, size_t, size_t, hipMemcpyKind)
WP_NOTING_1(hipMemcpy3D, const hipMemcpy3DParms *)
WP_NOTING_3(hipMemset, void *, int, size_t)
WP_NOTING_4(hipMemsetAsync, void *, int, size_t, hipStream_t)
WP_NOTING_5(hipMemset2D, void *, size_t, int, size_t, size_t)

WP_NOTING_SYMBOL(hipDeviceSynchronize, (void), ())
WP_NOTING_2(hipStreamCreateWithFlags, hipStream_t *, unsigned)
WP_NOTING_1(hipStreamSynchronize, hipStream_t)
WP_NOTING_3(hipStreamWaitEvent, hipStream_t, hipEvent_t, unsigned)
WP_NOTING_1(hipStreamDestroy, hipStream_t)
WP_NOTING_2(hipStreamBeginCapture, hipStream_t, hipStreamCaptureMode)
WP_NOTING_2(hipStreamEndCapture, hipStream_t, hipGraph_t *)
WP_NOTING_2(hipGraphLaunch, hipGraphExec_t, hipStream_t)
WP_NOTING_2(hipEventRecord, hipEvent_t, hipStream_t)
WP_NOTING_1(hipEventSynchronize, hipEvent_t)
WP_NOTING_3(hipEventElapsedTime, float *, hipEvent_t, hipEvent_t)
WP_NOTING_1(hipEventDestroy, hipEvent_t)

// Thrust, CUB and other support headers ask HIP themselves.
#define WP_ASKING(symbol, kept)                                                                            \
    hipError_t wp_detail_real_##symbol(void) __asm__(#symbol);                                             \
    __attribute__((weak)) hipError_t wp_detail_asking_##symbol(void) {                                     \
        const hipError_t error = wp_detail_later_error(wp_detail_real_##symbol(), wp_detail_launch_error); \
        wp_detail_launch_error = kept;                                                                     \
        return error;                                                                                      \
    }                                                                                                      \
    WP_PRAGMA(redefine_extname symbol wp_detail_asking_##symbol)
WP_ASKING(hipGetLastError, hipSuccess)
WP_ASKING(hipPeekAtLastError, error)

#undef WP_ASKING
#undef WP_NOTING_7
#undef WP_NOTING_5
#undef WP_NOTING_4
#undef WP_NOTING_3
#undef WP_NOTING_2
#undef WP_NOTING_1
#undef WP_NOTING_SYMBOL
#undef WP_PRAGMA

#ifdef __cplusplus
}
#endif

// The pragma cannot name an overloaded function, so each of those gets one more overload, which clang prefers.
#if defined(__cplusplus) && defined(__clang__)
#define WP_OVERLOAD(name, parameters, arguments)                                                            \
    static inline hipError_t wp_detail_noting_##name parameters { return wp_detail_noted(name arguments); } \
    static inline hipError_t name parameters __attribute__((enable_if(true, ""))) {                         \
        return wp_detail_noting_##name arguments;                                                           \
    }
#define WP_LIST(...) __VA_ARGS__
#define WP_ALLOCATION(name, parameters, ...)                                                              \
    WP_OVERLOAD(name, (void **pointer, WP_LIST parameters), (pointer, __VA_ARGS__))                       \
    template <class T>                                                                                    \
    static inline hipError_t name(T **pointer, WP_LIST parameters) __attribute__((enable_if(true, ""))) { \
        return name((void **)pointer, __VA_ARGS__);                                                       \
    }
extern "C++" {
WP_ALLOCATION(hipMalloc, (size_t bytes), bytes)
WP_ALLOCATION(hipMallocAsync, (size_t bytes, hipStream_t stream), bytes, stream)
WP_ALLOCATION(hipMallocManaged, (size_t bytes, unsigned flags = hipMemAttachGlobal), bytes, flags)
WP_ALLOCATION(hipMallocPitch, (size_t *pitch, size_t width, size_t height), pitch, width, height)
WP_ALLOCATION(hipHostMalloc, (size_t bytes, unsigned flags = hipHostMallocDefault), bytes, flags)

#define WP_SYMBOL_COPIES(suffix, to_symbol, from_symbol, ...)                                                              \
    WP_OVERLOAD(hipMemcpyToSymbol##suffix, (const void *symbol, const void *from, size_t bytes, WP_LIST to_symbol),        \
                (symbol, from, bytes, __VA_ARGS__))                                                                        \
    WP_OVERLOAD(hipMemcpyFromSymbol##suffix, (void *to, const void *symbol, size_t bytes, WP_LIST from_symbol),            \
                (to, symbol, bytes, __VA_ARGS__))                                                                          \
    template <class T>                                                                                                     \
    static inline hipError_t hipMemcpyToSymbol##suffix(const T &symbol, const void *from, size_t bytes, WP_LIST to_symbol) \
        __attribute__((enable_if(true, ""))) {                                                                             \
        return hipMemcpyToSymbol##suffix((const void *)&symbol, from, bytes, __VA_ARGS__);                                 \
    }                                                                                                                      \
    template <class T>                                                                                                     \
    static inline hipError_t hipMemcpyFromSymbol##suffix(void *to, const T &symbol, size_t bytes, WP_LIST from_symbol)     \
        __attribute__((enable_if(true, ""))) {                                                                             \
        return hipMemcpyFromSymbol##suffix(to, (const void *)&symbol, bytes, __VA_ARGS__);                                 \
    }
WP_SYMBOL_COPIES(, (size_t offset = 0, hipMemcpyKind kind = hipMemcpyHostToDevice),
                 (size_t offset = 0, hipMemcpyKind kind = hipMemcpyDeviceToHost), offset, kind)
WP_SYMBOL_COPIES(Async, (size_t offset, hipMemcpyKind kind, hipStream_t stream = 0),
                 (size_t offset, hipMemcpyKind kind, hipStream_t stream = 0), offset, kind, stream)
}
#undef WP_SYMBOL_COPIES
#undef WP_ALLOCATION
#undef WP_LIST
#undef WP_OVERLOAD
#endif
#endif

static inline hipError_t wp_peekAtLastError(void) {
    return wp_detail_later_error(hipPeekAtLastError(), wp_detail_launch_error);
}

static inline hipError_t wp_getLastError(void) {
    const hipError_t error = wp_detail_later_error(hipGetLastError(), wp_detail_launch_error);
    wp_detail_launch_error = hipSuccess;
    return error;
}
