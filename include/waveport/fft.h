// cuFFT on hipFFT. A handle of cuFFT's is an integer, and programs keep it in one; hipFFT's is a pointer. This header is also C.
#pragma once

#include <stdlib.h>
#include <waveport/fft_library.h>
#include <waveport/library_versions.h>

typedef int wp_cufftHandle;

// Handle n is entry n - 1, and a null entry is free. The table is weak so that all of a program's files share it.
struct wp_detail_plan_table {
    hipfftHandle *plans;
    int length;
    char is_locked;
};
__attribute__((weak, visibility("default"))) struct wp_detail_plan_table wp_detail_plans;

static inline void wp_detail_lock_plans(void) {
    while (__atomic_test_and_set(&wp_detail_plans.is_locked, __ATOMIC_ACQUIRE)) {
    }
}

static inline void wp_detail_unlock_plans(void) { __atomic_clear(&wp_detail_plans.is_locked, __ATOMIC_RELEASE); }

// Null for a handle that names no plan.
static inline hipfftHandle wp_detail_plan(wp_cufftHandle handle) {
    wp_detail_lock_plans();
    const hipfftHandle plan = handle > 0 && handle <= wp_detail_plans.length ? wp_detail_plans.plans[handle - 1] : NULL;
    wp_detail_unlock_plans();
    return plan;
}

// Returns 0 if there is no memory.
static inline wp_cufftHandle wp_detail_add_plan(hipfftHandle plan) {
    struct wp_detail_plan_table *const table = &wp_detail_plans;
    int index = 0;
    wp_detail_lock_plans();
    while (index < table->length && table->plans[index]) ++index;
    void *const longer = index == table->length ? realloc(table->plans, (index + 1) * sizeof plan) : NULL;
    if (longer) table->plans = (hipfftHandle *)longer, ++table->length;
    const wp_cufftHandle handle = index < table->length ? index + 1 : 0;
    if (handle) table->plans[index] = plan;
    wp_detail_unlock_plans();
    return handle;
}

static inline hipfftResult wp_cufftCreate(wp_cufftHandle *handle) {
    hipfftHandle plan;
    const hipfftResult result = handle ? hipfftCreate(&plan) : HIPFFT_INVALID_VALUE;
    if (result != HIPFFT_SUCCESS || (*handle = wp_detail_add_plan(plan))) return result;
    hipfftDestroy(plan);
    return HIPFFT_ALLOC_FAILED;
}

static inline hipfftResult wp_cufftDestroy(wp_cufftHandle handle) {
    const hipfftHandle plan = wp_detail_plan(handle);
    if (!plan) return HIPFFT_INVALID_PLAN;
    wp_detail_lock_plans();
    wp_detail_plans.plans[handle - 1] = NULL;
    wp_detail_unlock_plans();
    return hipfftDestroy(plan);
}

#define WP_DETAIL_ON_PLAN(function, handle, ...)                                                   \
    (wp_detail_plan(handle) ? function(wp_detail_plan(handle), __VA_ARGS__) : HIPFFT_INVALID_PLAN)
#define WP_LIST(...) __VA_ARGS__
#define WP_FORWARD(name, parameters, arguments)                                            \
    static inline hipfftResult wp_cufft##name(wp_cufftHandle handle, WP_LIST parameters) { \
        return WP_DETAIL_ON_PLAN(hipfft##name, handle, WP_LIST arguments);                 \
    }
WP_FORWARD(GetSize, (size_t *bytes), (bytes))
WP_FORWARD(SetAutoAllocation, (int allocates), (allocates))
WP_FORWARD(SetWorkArea, (void *area), (area))
WP_FORWARD(SetStream, (hipStream_t stream), (stream))
WP_FORWARD(ExecC2C, (hipfftComplex *from, hipfftComplex *to, int direction), (from, to, direction))
WP_FORWARD(ExecR2C, (hipfftReal *from, hipfftComplex *to), (from, to))
WP_FORWARD(ExecC2R, (hipfftComplex *from, hipfftReal *to), (from, to))
WP_FORWARD(ExecZ2Z, (hipfftDoubleComplex *from, hipfftDoubleComplex *to, int direction), (from, to, direction))
WP_FORWARD(ExecD2Z, (hipfftDoubleReal *from, hipfftDoubleComplex *to), (from, to))
WP_FORWARD(ExecZ2D, (hipfftDoubleComplex *from, hipfftDoubleReal *to), (from, to))
#undef WP_FORWARD

#define WP_MANY(Int)                                                                                       \
    int rank, Int *lengths, Int *in_shape, Int in_stride, Int in_distance, Int *out_shape, Int out_stride, \
        Int out_distance, hipfftType type, Int batches
#define WP_MANY_ARGUMENTS rank, lengths, in_shape, in_stride, in_distance, out_shape, out_stride, out_distance, type, batches

// cuFFT ignores the whole layout if one shape is missing, where hipFFT refuses the call.
static inline hipfftResult wp_cufftMakePlanMany64(wp_cufftHandle handle, WP_MANY(long long), size_t *bytes) {
    size_t unwanted;
    if (rank < 1 || rank > 3 || !lengths || batches < 1) return HIPFFT_INVALID_SIZE;
    for (int axis = 0; axis < rank; ++axis)
        if (lengths[axis] < 1) return HIPFFT_INVALID_SIZE;
    if (!in_shape || !out_shape) in_shape = out_shape = NULL, in_stride = out_stride = 1, in_distance = out_distance = 0;
    return WP_DETAIL_ON_PLAN(hipfftMakePlanMany64, handle, WP_MANY_ARGUMENTS, bytes ? bytes : &unwanted);
}

static inline long long *wp_detail_widened(const int *sizes, int rank, long long *room) {
    for (int axis = 0; sizes && axis < rank && axis < 3; ++axis) room[axis] = sizes[axis];
    return sizes ? room : NULL;
}

static inline hipfftResult wp_cufftMakePlanMany(wp_cufftHandle handle, WP_MANY(int), size_t *bytes) {
    long long room[3][3];
    return wp_cufftMakePlanMany64(handle, rank, wp_detail_widened(lengths, rank, room[0]),
                                  wp_detail_widened(in_shape, rank, room[1]), in_stride, in_distance,
                                  wp_detail_widened(out_shape, rank, room[2]), out_stride, out_distance, type, batches, bytes);
}

#define WP_MAKE_DENSE(name, parameters, batches, ...)                                                                             \
    static inline hipfftResult wp_cufftMakePlan##name(wp_cufftHandle handle, WP_LIST parameters, size_t *bytes) {                 \
        int lengths[] = {__VA_ARGS__};                                                                                            \
        return wp_cufftMakePlanMany(handle, sizeof lengths / sizeof(int), lengths, NULL, 1, 0, NULL, 1, 0, type, batches, bytes); \
    }
WP_MAKE_DENSE(1d, (int x, hipfftType type, int batches), batches, x)
WP_MAKE_DENSE(2d, (int x, int y, hipfftType type), 1, x, y)
WP_MAKE_DENSE(3d, (int x, int y, int z, hipfftType type), 1, x, y, z)
#undef WP_MAKE_DENSE

// A size is found by making the plan, without its work area.
#define WP_PLANNING(name, parameters, arguments)                                                                 \
    static inline hipfftResult wp_cufftPlan##name(wp_cufftHandle *handle, WP_LIST parameters) {                  \
        hipfftResult result = wp_cufftCreate(handle);                                                            \
        if (result != HIPFFT_SUCCESS) return result;                                                             \
        result = wp_cufftMakePlan##name(*handle, WP_LIST arguments, NULL);                                       \
        if (result != HIPFFT_SUCCESS) wp_cufftDestroy(*handle), *handle = 0;                                     \
        return result;                                                                                           \
    }                                                                                                            \
    static inline hipfftResult wp_cufftEstimate##name(WP_LIST parameters, size_t *bytes) {                       \
        wp_cufftHandle trial;                                                                                    \
        hipfftResult result = wp_cufftCreate(&trial);                                                            \
        if (result != HIPFFT_SUCCESS) return result;                                                             \
        wp_cufftSetAutoAllocation(trial, 0);                                                                     \
        result = wp_cufftMakePlan##name(trial, WP_LIST arguments, bytes);                                        \
        wp_cufftDestroy(trial);                                                                                  \
        return result;                                                                                           \
    }                                                                                                            \
    static inline hipfftResult wp_cufftGetSize##name(wp_cufftHandle handle, WP_LIST parameters, size_t *bytes) { \
        return wp_detail_plan(handle) ? wp_cufftEstimate##name(WP_LIST arguments, bytes) : HIPFFT_INVALID_PLAN;  \
    }
WP_PLANNING(1d, (int x, hipfftType type, int batches), (x, type, batches))
WP_PLANNING(2d, (int x, int y, hipfftType type), (x, y, type))
WP_PLANNING(3d, (int x, int y, int z, hipfftType type), (x, y, z, type))
WP_PLANNING(Many, (WP_MANY(int)), (WP_MANY_ARGUMENTS))
WP_PLANNING(Many64, (WP_MANY(long long)), (WP_MANY_ARGUMENTS))
#undef WP_PLANNING
#undef WP_MANY_ARGUMENTS
#undef WP_MANY
#undef WP_LIST

static inline hipfftResult wp_cufftGetVersion(int *version) {
    if (!version) return HIPFFT_INVALID_VALUE;
    *version = WP_CUFFT_VERSION;
    return HIPFFT_SUCCESS;
}

static inline hipfftResult wp_cufftGetProperty(hipLibraryPropertyType property, int *value) {
    return wp_detail_version_part(WP_CUFFT_VER_MAJOR, WP_CUFFT_VER_MINOR, WP_CUFFT_VERSION % 100, property, value)
               ? HIPFFT_SUCCESS
               : HIPFFT_INVALID_VALUE;
}
