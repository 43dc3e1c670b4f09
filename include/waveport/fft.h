// cuFFT on hipFFT. A handle of cuFFT's is an integer, and programs keep it in one; hipFFT's is a pointer. This header is also C.
#pragma once

#include <stdlib.h>
#include <waveport/fft_library.h>
#include <waveport/library_calls.h>
#include <waveport/library_versions.h>

typedef int wp_cufftHandle;

// What cuFFT checks an execution against. Both numbers are 0 until the plan is made, and the direction stays 0 if either is allowed.
typedef struct {
    hipfftHandle plan;
    int complex_bytes, direction;
} wp_detail_plan_entry;

// Handle n is entry n - 1, and an entry without a plan is free. The table is weak so that all of a program's files share it.
struct wp_detail_plan_table {
    wp_detail_plan_entry *entries;
    int length;
    char is_locked;
};
__attribute__((weak, visibility("default"))) struct wp_detail_plan_table wp_detail_plans;

static inline void wp_detail_lock_plans(void) {
    while (__atomic_test_and_set(&wp_detail_plans.is_locked, __ATOMIC_ACQUIRE)) {
    }
}

static inline void wp_detail_unlock_plans(void) { __atomic_clear(&wp_detail_plans.is_locked, __ATOMIC_RELEASE); }

// Returns the handle's entry, which is empty if there is none, and replaces it unless `next` is null.
static inline wp_detail_plan_entry wp_detail_exchange_plan(wp_cufftHandle handle, const wp_detail_plan_entry *next) {
    wp_detail_plan_entry entry = {NULL, 0, 0};
    wp_detail_lock_plans();
    if (handle > 0 && handle <= wp_detail_plans.length) {
        entry = wp_detail_plans.entries[handle - 1];
        if (next) wp_detail_plans.entries[handle - 1] = *next;
    }
    wp_detail_unlock_plans();
    return entry;
}

static inline hipfftHandle wp_detail_plan(wp_cufftHandle handle) { return wp_detail_exchange_plan(handle, NULL).plan; }

// Returns 0 if there is no memory.
static inline wp_cufftHandle wp_detail_add_plan(hipfftHandle plan) {
    struct wp_detail_plan_table *const table = &wp_detail_plans;
    const wp_detail_plan_entry entry = {plan, 0, 0};
    int index = 0;
    wp_detail_lock_plans();
    while (index < table->length && table->entries[index].plan) ++index;
    void *const longer = index == table->length ? realloc(table->entries, (index + 1) * sizeof entry) : NULL;
    if (longer) table->entries = (wp_detail_plan_entry *)longer, ++table->length;
    const wp_cufftHandle handle = index < table->length ? index + 1 : 0;
    if (handle) table->entries[index] = entry;
    wp_detail_unlock_plans();
    return handle;
}

// For a call that cuFFT takes. hipFFT has no one status for what it lacks: a transform that rocFFT cannot plan fails only when it runs.
static inline hipfftResult wp_detail_fft_outcome(const char *routine, hipfftResult result) {
    if (result != HIPFFT_SUCCESS && result != HIPFFT_ALLOC_FAILED) wp_detail_blas_lacks(routine);
    return result;
}

static inline hipfftResult wp_cufftCreate(wp_cufftHandle *handle) {
    hipfftHandle plan;
    const hipfftResult result = handle ? wp_detail_fft_outcome("hipfftCreate", hipfftCreate(&plan)) : HIPFFT_INVALID_VALUE;
    if (result != HIPFFT_SUCCESS || (*handle = wp_detail_add_plan(plan))) return result;
    hipfftDestroy(plan);
    return HIPFFT_ALLOC_FAILED;
}

static inline hipfftResult wp_cufftDestroy(wp_cufftHandle handle) {
    const wp_detail_plan_entry none = {NULL, 0, 0};
    const hipfftHandle plan = wp_detail_exchange_plan(handle, &none).plan;
    return plan ? hipfftDestroy(plan) : HIPFFT_INVALID_PLAN;
}

#define WP_DETAIL_ON_PLAN(function, handle, ...) \
    (wp_detail_plan(handle) ? wp_detail_fft_outcome(#function, function(wp_detail_plan(handle), __VA_ARGS__)) : HIPFFT_INVALID_PLAN)

static inline hipfftResult wp_cufftGetSize(wp_cufftHandle handle, size_t *bytes) {
    if (!wp_detail_exchange_plan(handle, NULL).complex_bytes) return HIPFFT_INVALID_PLAN;
    return bytes ? WP_DETAIL_ON_PLAN(hipfftGetSize, handle, bytes) : HIPFFT_INVALID_VALUE;
}

#define WP_LIST(...) __VA_ARGS__
#define WP_FORWARD(name, parameters, arguments)                                            \
    static inline hipfftResult wp_cufft##name(wp_cufftHandle handle, WP_LIST parameters) { \
        return WP_DETAIL_ON_PLAN(hipfft##name, handle, WP_LIST arguments);                 \
    }
WP_FORWARD(SetAutoAllocation, (int allocates), (allocates))
WP_FORWARD(SetWorkArea, (void *area), (area))
WP_FORWARD(SetStream, (hipStream_t stream), (stream))
#undef WP_FORWARD

// Both libraries run the plan's own transform, whichever function is called.
static inline hipfftResult wp_detail_check_execution(wp_cufftHandle handle, const void *from, const void *to, int direction) {
    const wp_detail_plan_entry entry = wp_detail_exchange_plan(handle, NULL);
    if (!entry.complex_bytes) return HIPFFT_INVALID_PLAN;
    const int has_direction = entry.direction ? direction == entry.direction : direction == HIPFFT_FORWARD || direction == HIPFFT_BACKWARD;
    return has_direction && ((size_t)from | (size_t)to) % entry.complex_bytes == 0 ? HIPFFT_SUCCESS : HIPFFT_INVALID_VALUE;
}

#define WP_EXECUTE(name, way, parameters, ...)                                                             \
    static inline hipfftResult wp_cufft##name(wp_cufftHandle handle, WP_LIST parameters) {                 \
        const hipfftResult refusal = wp_detail_check_execution(handle, from, to, way);                     \
        return refusal == HIPFFT_SUCCESS ? WP_DETAIL_ON_PLAN(hipfft##name, handle, __VA_ARGS__) : refusal; \
    }
WP_EXECUTE(ExecC2C, direction, (hipfftComplex *from, hipfftComplex *to, int direction), from, to, direction)
WP_EXECUTE(ExecR2C, HIPFFT_FORWARD, (hipfftReal *from, hipfftComplex *to), from, to)
WP_EXECUTE(ExecC2R, HIPFFT_BACKWARD, (hipfftComplex *from, hipfftReal *to), from, to)
WP_EXECUTE(ExecZ2Z, direction, (hipfftDoubleComplex *from, hipfftDoubleComplex *to, int direction), from, to, direction)
WP_EXECUTE(ExecD2Z, HIPFFT_FORWARD, (hipfftDoubleReal *from, hipfftDoubleComplex *to), from, to)
WP_EXECUTE(ExecZ2D, HIPFFT_BACKWARD, (hipfftDoubleComplex *from, hipfftDoubleReal *to), from, to)
#undef WP_EXECUTE

// How the input or the output of a plan lies in memory.
typedef struct {
    long long *shape, stride, distance;
} wp_detail_signals;

// Checks a plan as cuFFT does. That ignores the whole layout if one shape is missing, where hipFFT refuses the call.
static inline hipfftResult wp_detail_check_plan(wp_cufftHandle handle, int has_type, int rank, const long long *lengths,
                                                wp_detail_signals *in, wp_detail_signals *out, long long batches, const size_t *bytes) {
    const wp_detail_plan_entry entry = wp_detail_exchange_plan(handle, NULL);
    const wp_detail_signals dense = {NULL, 1, 0};
    if (!entry.plan || entry.complex_bytes) return HIPFFT_INVALID_PLAN;
    if (!has_type) return HIPFFT_INVALID_TYPE;
    if (rank < 1 || rank > 3 || !lengths || !bytes) return HIPFFT_INVALID_VALUE;
    if (lengths[0] < 1 || batches < 1) return HIPFFT_INVALID_SIZE;
    if ((in->shape && (in->stride < 1 || in->distance < 1)) || (out->shape && (out->stride < 1 || out->distance < 1)))
        return HIPFFT_INVALID_VALUE;
    for (int axis = 1; axis < rank; ++axis)
        if (lengths[axis] < 1) wp_detail_blas_lacks("a transform with an empty axis");
    if (!in->shape || !out->shape) *in = *out = dense;
    return HIPFFT_SUCCESS;
}

// Takes the outcome of making a plan.
static inline hipfftResult wp_detail_note_plan(hipfftResult result, wp_cufftHandle handle, int complex_bytes, int from_reals, int to_reals) {
    const wp_detail_plan_entry made = {wp_detail_plan(handle), complex_bytes, from_reals ? HIPFFT_FORWARD : to_reals ? HIPFFT_BACKWARD : 0};
    if (result == HIPFFT_SUCCESS) wp_detail_exchange_plan(handle, &made);
    return result;
}

#define WP_MANY(Int)                                                                                       \
    int rank, Int *lengths, Int *in_shape, Int in_stride, Int in_distance, Int *out_shape, Int out_stride, \
        Int out_distance, hipfftType type, Int batches
#define WP_MANY_ARGUMENTS rank, lengths, in_shape, in_stride, in_distance, out_shape, out_stride, out_distance, type, batches

static inline hipfftResult wp_cufftMakePlanMany64(wp_cufftHandle handle, WP_MANY(long long), size_t *bytes) {
    wp_detail_signals in = {in_shape, in_stride, in_distance}, out = {out_shape, out_stride, out_distance};
    const int is_double = type == HIPFFT_Z2Z || type == HIPFFT_D2Z || type == HIPFFT_Z2D;
    const int has_type = is_double || type == HIPFFT_C2C || type == HIPFFT_R2C || type == HIPFFT_C2R;
    hipfftResult result = wp_detail_check_plan(handle, has_type, rank, lengths, &in, &out, batches, bytes);
    if (result != HIPFFT_SUCCESS) return result;
    result = WP_DETAIL_ON_PLAN(hipfftMakePlanMany64, handle, rank, lengths, in.shape, in.stride, in.distance, out.shape, out.stride,
                               out.distance, type, batches, bytes);
    return wp_detail_note_plan(result, handle, is_double ? 16 : 8, type == HIPFFT_R2C || type == HIPFFT_D2Z,
                               type == HIPFFT_C2R || type == HIPFFT_Z2D);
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
        size_t unwanted;                                                                                         \
        hipfftResult result = wp_cufftCreate(handle);                                                            \
        if (result != HIPFFT_SUCCESS) return result;                                                             \
        result = wp_cufftMakePlan##name(*handle, WP_LIST arguments, &unwanted);                                  \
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
