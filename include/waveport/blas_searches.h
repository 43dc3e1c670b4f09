// cuBLAS's amax and amin, which pass over NaNs. In rocBLAS a NaN can win, or hide the numbers that it is compared with.
// So a vector whose sum of magnitudes is a NaN is searched on the host. This header is also C.
#pragma once

#include <stdint.h>
#include <string.h>
#include <waveport/blas_types.h>

typedef struct {
    size_t part_bytes, parts;  // A complex number has two parts.
    int wants_least;
    int64_t count;
    void *items;
    int64_t position;
} wp_detail_search;

// The order of the bits is that of the magnitudes, whatever the compiler has been told to assume about NaNs.
static inline uint64_t wp_detail_magnitude_bits(double magnitude) {
    uint64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    return bits << 1 >> 1;
}
#define WP_DETAIL_INFINITE_BITS (0x7ffull << 52)

// A NaN ties with the worst magnitude, which is zero or infinity.
static inline void wp_detail_search_items(void *data) {
    wp_detail_search *search = (wp_detail_search *)data;
    uint64_t best = search->wants_least ? WP_DETAIL_INFINITE_BITS : 0;
    search->position = 1;
    for (int64_t index = 0; index < search->count; ++index) {
        float narrow = 0;
        double wide = 0;
        for (size_t part = index * search->parts; part < (index + 1) * search->parts; ++part) {
            if (search->part_bytes == sizeof narrow) narrow += __builtin_fabsf(((const float *)search->items)[part]);
            else wide += __builtin_fabs(((const double *)search->items)[part]);
        }
        const uint64_t bits = wp_detail_magnitude_bits(wide + narrow);
        if (search->wants_least ? bits < best : bits > best && bits <= WP_DETAIL_INFINITE_BITS) best = bits, search->position = index + 1;
    }
}

// Every step is one of the stream's, so that a graph can hold it. A graph may be launched at any time, and so keeps the memory.
static inline hipblasStatus_t wp_detail_search_on_host(wp_detail_search wanted, const void *x, int64_t step, void *result, size_t result_bytes,
                                                       hipStream_t stream, int is_captured) {
    const size_t item = wanted.part_bytes * wanted.parts;
    hipStreamCaptureMode mode = hipStreamCaptureModeRelaxed;
    void *memory = NULL;
    (void)hipThreadExchangeStreamCaptureMode(&mode);
    hipError_t status = hipHostMalloc(&memory, sizeof wanted + item * wanted.count, hipHostMallocDefault);
    wp_detail_search *search = (wp_detail_search *)memory;
    if (status == hipSuccess) {
        wanted.items = search + 1, *search = wanted;
        status = hipMemcpy2DAsync(search->items, item, x, item * step, item, wanted.count, hipMemcpyDefault, stream);
    }
    if (status == hipSuccess) status = hipLaunchHostFunc(stream, wp_detail_search_items, search);
    if (status == hipSuccess) status = hipMemcpyAsync(result, &search->position, result_bytes, hipMemcpyDefault, stream);
    if (status == hipSuccess && !is_captured) status = hipStreamSynchronize(stream);
    if (!is_captured) (void)hipHostFree(memory);
    (void)hipThreadExchangeStreamCaptureMode(&mode);
    return status == hipSuccess ? HIPBLAS_STATUS_SUCCESS : HIPBLAS_STATUS_EXECUTION_FAILED;
}

#define WP_SEARCH(name, sum, wants_least, Number, Part, Int)                                                                             \
    static inline wp_cublasStatus_t wp_cublas##name(hipblasHandle_t handle, Int n, const Number *x, Int step, Int *result) {             \
        hipStream_t stream;                                                                                                              \
        hipStreamCaptureStatus capture = hipStreamCaptureStatusNone;                                                                     \
        hipblasPointerMode_t mode;                                                                                                       \
        Part total = 0;                                                                                                                  \
        if (n <= 0 || step <= 0 || !x || !result || hipblasGetStream(handle, &stream) || hipblasGetPointerMode(handle, &mode))           \
            return wp_detail_blas_status(hipblas##name(handle, n, x, step, result));                                                     \
        if (stream) (void)hipStreamIsCapturing(stream, &capture);                                                                        \
        const int is_captured = capture != hipStreamCaptureStatusNone;                                                                   \
        if (!is_captured) {                                                                                                              \
            (void)hipblasSetPointerMode(handle, HIPBLAS_POINTER_MODE_HOST);                                                              \
            const hipblasStatus_t status = hipblas##sum(handle, n, x, step, &total);                                                     \
            (void)hipblasSetPointerMode(handle, mode);                                                                                   \
            if (status != HIPBLAS_STATUS_SUCCESS) return wp_detail_blas_status(status);                                                  \
        }                                                                                                                                \
        const wp_detail_search search = {sizeof(Part), sizeof(Number) / (sizeof(Part)), wants_least, n, NULL, 0};                        \
        return wp_detail_blas_status(is_captured || wp_detail_magnitude_bits(total) > WP_DETAIL_INFINITE_BITS                            \
                                         ? wp_detail_search_on_host(search, x, step, result, sizeof *result, stream, is_captured)        \
                                         : hipblas##name(handle, n, x, step, result));                                                   \
    }
#define WP_SEARCHES(letter, letters, suffix, ...)                             \
    WP_SEARCH(I##letter##amax##suffix, letters##asum##suffix, 0, __VA_ARGS__) \
    WP_SEARCH(I##letter##amin##suffix, letters##asum##suffix, 1, __VA_ARGS__)
#define WP_ALL_SEARCHES(suffix, Int)                   \
    WP_SEARCHES(s, S, suffix, float, float, Int)       \
    WP_SEARCHES(d, D, suffix, double, double, Int)     \
    WP_SEARCHES(c, Sc, suffix, hipComplex, float, Int) \
    WP_SEARCHES(z, Dz, suffix, hipDoubleComplex, double, Int)
WP_ALL_SEARCHES(, int)
#if 100 * hipblasVersionMajor + hipblasVersionMinor >= 201
WP_ALL_SEARCHES(_64, int64_t)
#endif
#undef WP_ALL_SEARCHES
#undef WP_SEARCHES
#undef WP_SEARCH
