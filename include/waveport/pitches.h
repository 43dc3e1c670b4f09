// Copies and fills of pitched memory, which CUDA and HIP check differently. This header is also C.
#pragma once

#include <waveport/wrapped_calls.h>

static inline int wp_detail_is_empty(hipExtent extent) { return extent.width == 0 || extent.height == 0 || extent.depth == 0; }

// A pitch or a height of 0 becomes that of the copy.
static inline void wp_detail_complete_box(hipPitchedPtr *memory, hipPos start, hipExtent extent) {
    if (memory->pitch == 0) memory->pitch = start.x + extent.width;
    if (memory->ysize == 0) memory->ysize = start.y + extent.height;
}

// Checks one end of a copy as CUDA does, and gives it a pitch and a height if it has none and needs none.
static inline hipError_t wp_detail_check_box(hipPitchedPtr *memory, hipPos start, hipExtent extent) {
    if (wp_detail_is_empty(extent)) return hipSuccess;
    if (((extent.height > 1 || extent.depth > 1) && extent.width > memory->pitch) || (extent.depth > 1 && extent.height > memory->ysize))
        return wp_detail_refuse(hipErrorInvalidPitchValue);
    wp_detail_complete_box(memory, start, extent);
    if (memory->xsize > memory->pitch) memory->xsize = memory->pitch;
    const int is_inside = start.x + extent.width <= memory->pitch && start.y + extent.height <= memory->ysize;
    return is_inside ? hipSuccess : wp_detail_refuse(hipErrorInvalidValue);
}

// A copy of one row may have no pitch.
static inline hipError_t wp_detail_check_rows(size_t *to_pitch, size_t *from_pitch, size_t width, size_t height) {
    if (height != 1) return hipSuccess;
    const int is_short = (*to_pitch && *to_pitch < width) || (*from_pitch && *from_pitch < width);
    *to_pitch = *from_pitch = width;
    return is_short ? wp_detail_refuse(hipErrorInvalidValue) : hipSuccess;
}

static inline hipError_t wp_memcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                                     hipMemcpyKind kind) {
    WP_DETAIL_TRY(wp_detail_check_rows(&to_pitch, &from_pitch, width, height));
    return hipMemcpy2D(to, to_pitch, from, from_pitch, width, height, kind);
}

static inline hipError_t wp_memcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                                          hipMemcpyKind kind, hipStream_t stream WP_DETAIL_DEFAULT(0)) {
    WP_DETAIL_TRY(wp_detail_check_rows(&to_pitch, &from_pitch, width, height));
    return hipMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind, stream);
}

// A fill of one row takes any pitch.
static inline hipError_t wp_detail_check_fill(hipPitchedPtr *to, hipExtent extent) {
    if (extent.height == 1 && extent.depth == 1) to->pitch = extent.width;
    const int fits = extent.width <= to->pitch && extent.height <= to->ysize;
    return fits || wp_detail_is_empty(extent) ? hipSuccess : wp_detail_refuse(hipErrorInvalidValue);
}

static inline hipError_t wp_memset2D(void *to, size_t pitch, int value, size_t width, size_t height) {
    hipPitchedPtr rows = make_hipPitchedPtr(to, pitch, width, height);
    WP_DETAIL_TRY(wp_detail_check_fill(&rows, make_hipExtent(width, height, 1)));
    return hipMemset2D(to, rows.pitch, value, width, height);
}

static inline hipError_t wp_memset2DAsync(void *to, size_t pitch, int value, size_t width, size_t height,
                                          hipStream_t stream WP_DETAIL_DEFAULT(0)) {
    hipPitchedPtr rows = make_hipPitchedPtr(to, pitch, width, height);
    WP_DETAIL_TRY(wp_detail_check_fill(&rows, make_hipExtent(width, height, 1)));
    return hipMemset2DAsync(to, rows.pitch, value, width, height, stream);
}

// Where the rows have no padding, HIP takes the slices to have none either. So a box that leaves rows out is filled by slices.
#define WP_FILL_BOX(call)                                                                                                  \
    WP_DETAIL_TRY(wp_detail_check_fill(&to, extent));                                                                      \
    size_t slices = 1;                                                                                                     \
    if (extent.depth > 1 && extent.width == to.pitch && extent.height < to.ysize) slices = extent.depth, extent.depth = 1; \
    for (; slices > 0; --slices, to.ptr = (char *)to.ptr + to.pitch * to.ysize) WP_DETAIL_TRY(call);                       \
    return hipSuccess

static inline hipError_t wp_memset3D(hipPitchedPtr to, int value, hipExtent extent) {
    WP_FILL_BOX(hipMemset3D(to, value, extent));
}

static inline hipError_t wp_memset3DAsync(hipPitchedPtr to, int value, hipExtent extent, hipStream_t stream WP_DETAIL_DEFAULT(0)) {
    WP_FILL_BOX(hipMemset3DAsync(to, value, extent, stream));
}
#undef WP_FILL_BOX
