// Copies to and from arrays, each of which becomes a copy of pitched memory. This header is also C.
#pragma once

#include <waveport/arrays.h>
#include <waveport/pitches.h>

// A copy waits for its data, or else is queued on a stream.
typedef struct {
    int is_async;
    hipStream_t stream;
} wp_detail_order;

static inline wp_detail_order wp_detail_now(void) {
    const wp_detail_order order = {0, NULL};
    return order;
}
static inline wp_detail_order wp_detail_on(hipStream_t stream) {
    const wp_detail_order order = {1, stream};
    return order;
}

// Has one end of a copy name the array's memory. `start` and `extent` count bytes along x.
static inline hipError_t wp_detail_open_end(hipArray_t *handle, hipPitchedPtr *memory, hipPos start, hipExtent extent) {
    const wp_detail_array *array = wp_detail_array_of(*handle);
    if (!array) return wp_detail_check_box(memory, start, extent);
    const size_t width = array->extent.width * wp_detail_texel_bytes(array->format);
    const size_t height = wp_detail_at_least_one(array->extent.height),
                 depth = wp_detail_at_least_one(array->extent.depth);
    if (start.x > width || extent.width > width - start.x || start.y > height || extent.height > height - start.y ||
        start.z > depth || extent.depth > depth - start.z)
        return wp_detail_refuse(hipErrorInvalidValue);
    *memory = make_hipPitchedPtr(array->texels, array->pitch, width, height);
    *handle = NULL;
    return hipSuccess;
}

// Makes a copy that counts bytes name no array.
static inline hipError_t wp_detail_open(hipMemcpy3DParms *copy) {
    const int from_host = copy->kind == hipMemcpyHostToDevice || copy->kind == hipMemcpyHostToHost;
    const int to_host = copy->kind == hipMemcpyDeviceToHost || copy->kind == hipMemcpyHostToHost;
    if ((copy->srcArray && from_host) || (copy->dstArray && to_host))
        return wp_detail_refuse(hipErrorInvalidMemcpyDirection);
    WP_DETAIL_TRY(wp_detail_open_end(&copy->srcArray, &copy->srcPtr, copy->srcPos, copy->extent));
    return wp_detail_open_end(&copy->dstArray, &copy->dstPtr, copy->dstPos, copy->extent);
}

static inline hipError_t wp_detail_submit(const hipMemcpy3DParms *copy, wp_detail_order order) {
    return order.is_async ? hipMemcpy3DAsync(copy, order.stream) : hipMemcpy3D(copy);
}

static inline hipError_t wp_detail_copy_bytes(hipMemcpy3DParms copy, wp_detail_order order) {
    if (wp_detail_is_empty(copy.extent)) return hipSuccess;
    WP_DETAIL_TRY(wp_detail_open(&copy));
    return wp_detail_submit(&copy, order);
}

// Whether the port checks and changes a copy before HIP makes it. One that only has arrays from a graphics API is left to HIP.
static inline int wp_detail_is_own_copy(const hipMemcpy3DParms *copy) {
    return copy && ((!copy->srcArray && !copy->dstArray) || (copy->srcArray && !wp_detail_is_foreign(copy->srcArray)) ||
                    (copy->dstArray && !wp_detail_is_foreign(copy->dstArray)));
}

// A 3-D copy counts an array's texels along x.
static inline hipMemcpy3DParms wp_detail_in_bytes(hipMemcpy3DParms copy) {
    if (!copy.srcArray && !copy.dstArray) return copy;
    const size_t bytes =
        wp_detail_texel_bytes(wp_detail_array_of(copy.srcArray ? copy.srcArray : copy.dstArray)->format);
    copy.extent.width *= bytes;
    if (copy.srcArray) copy.srcPos.x *= bytes;
    if (copy.dstArray) copy.dstPos.x *= bytes;
    return copy;
}

static inline hipError_t wp_detail_copy_texels(const hipMemcpy3DParms *copy, wp_detail_order order) {
    return wp_detail_is_own_copy(copy) ? wp_detail_copy_bytes(wp_detail_in_bytes(*copy), order) : wp_detail_submit(copy, order);
}

static inline hipError_t wp_memcpy3D(const hipMemcpy3DParms *copy) {
    return wp_detail_copy_texels(copy, wp_detail_now());
}
static inline hipError_t wp_memcpy3DAsync(const hipMemcpy3DParms *copy, hipStream_t stream WP_DETAIL_OR(0)) {
    return wp_detail_copy_texels(copy, wp_detail_on(stream));
}

// Returns `call`, in which `copy` names no array of the port's.
#define WP_DETAIL_RETURN_OPENED(call)           \
    hipMemcpy3DParms opened;                    \
    if (wp_detail_is_own_copy(copy)) {          \
        opened = wp_detail_in_bytes(*copy);     \
        WP_DETAIL_TRY(wp_detail_open(&opened)); \
        copy = &opened;                         \
    }                                           \
    return call

static inline hipError_t wp_graphAddMemcpyNode(hipGraphNode_t *node, hipGraph_t graph,
                                               const hipGraphNode_t *dependencies, size_t count,
                                               const hipMemcpy3DParms *copy) {
    WP_DETAIL_RETURN_OPENED(hipGraphAddMemcpyNode(node, graph, dependencies, count, copy));
}
static inline hipError_t wp_graphMemcpyNodeSetParams(hipGraphNode_t node, const hipMemcpy3DParms *copy) {
    WP_DETAIL_RETURN_OPENED(hipGraphMemcpyNodeSetParams(node, copy));
}
static inline hipError_t wp_graphExecMemcpyNodeSetParams(hipGraphExec_t graph, hipGraphNode_t node,
                                                         const hipMemcpy3DParms *copy) {
    WP_DETAIL_RETURN_OPENED(hipGraphExecMemcpyNodeSetParams(graph, node, (hipMemcpy3DParms *)(uintptr_t)copy));
}
#undef WP_DETAIL_RETURN_OPENED

// One end of a copy of rows: a place in an array, or memory with a pitch.
typedef struct {
    hipArray_const_t array;
    const void *memory;
    size_t x, y, pitch;
} wp_detail_rows;

static inline wp_detail_rows wp_detail_in_array(hipArray_const_t array, size_t x, size_t y) {
    const wp_detail_rows rows = {array, NULL, x, y, 0};
    return rows;
}
static inline wp_detail_rows wp_detail_in_memory(const void *memory, size_t pitch) {
    const wp_detail_rows rows = {NULL, memory, 0, 0, pitch};
    return rows;
}

// Has the rows of an array from a graphics API, if either end is one, copied by HIP.
static inline hipError_t wp_detail_copy_foreign_rows(wp_detail_rows to, wp_detail_rows from, size_t width,
                                                     size_t height, hipMemcpyKind kind, wp_detail_order order) {
    const hipArray_t to_array = (hipArray_t)(uintptr_t)to.array;
    void *to_memory = (void *)(uintptr_t)to.memory;
    if (to.array && from.array) wp_detail_stop_for_texture("a copy between arrays of which one is from a graphics API");
    if (to.array && order.is_async)
        return hipMemcpy2DToArrayAsync(to_array, to.x, to.y, from.memory, from.pitch, width, height, kind,
                                       order.stream);
    if (to.array) return hipMemcpy2DToArray(to_array, to.x, to.y, from.memory, from.pitch, width, height, kind);
    if (order.is_async)
        return hipMemcpy2DFromArrayAsync(to_memory, to.pitch, from.array, from.x, from.y, width, height, kind,
                                         order.stream);
    return hipMemcpy2DFromArray(to_memory, to.pitch, from.array, from.x, from.y, width, height, kind);
}

static inline hipError_t wp_detail_copy_rows(wp_detail_rows to, wp_detail_rows from, size_t width, size_t height,
                                             hipMemcpyKind kind, wp_detail_order order) {
    if (wp_detail_is_foreign(to.array) || wp_detail_is_foreign(from.array))
        return wp_detail_copy_foreign_rows(to, from, width, height, kind, order);
    if (!to.array && !from.array) return wp_detail_refuse(hipErrorInvalidResourceHandle);
    const hipMemcpy3DParms copy = {(hipArray_t)(uintptr_t)from.array,
                                   {from.x, from.y, 0},
                                   {(void *)(uintptr_t)from.memory, from.pitch, width, height},
                                   (hipArray_t)(uintptr_t)to.array,
                                   {to.x, to.y, 0},
                                   {(void *)(uintptr_t)to.memory, to.pitch, width, height},
                                   {width, height, 1},
                                   kind};
    return wp_detail_copy_bytes(copy, order);
}

// The bytes of a row, or 0 for an end that is no array.
static inline size_t wp_detail_row_bytes(wp_detail_rows rows) {
    hipChannelFormatDesc format;
    hipExtent extent;
    if (!rows.array || wp_arrayGetInfo(&format, &extent, NULL, rows.array) != hipSuccess) return 0;
    return extent.width * wp_detail_texel_bytes(format);
}

static inline void wp_detail_advance(wp_detail_rows *rows, size_t row_bytes, size_t bytes) {
    if (!rows->array) {
        rows->memory = (const char *)rows->memory + bytes;
        return;
    }
    rows->y += (rows->x + bytes) / row_bytes;
    rows->x = (rows->x + bytes) % row_bytes;
}

// Copies bytes that run on from the end of one row to the start of the next.
static inline hipError_t wp_detail_copy_run(wp_detail_rows to, wp_detail_rows from, size_t bytes, hipMemcpyKind kind,
                                            wp_detail_order order) {
    const size_t to_row = wp_detail_row_bytes(to), from_row = wp_detail_row_bytes(from);
    if ((to.array && to.x >= to_row) || (from.array && from.x >= from_row))
        return wp_detail_refuse(hipErrorInvalidValue);
    while (bytes != 0) {
        size_t width = bytes;
        if (to.array && to_row - to.x < width) width = to_row - to.x;
        if (from.array && from_row - from.x < width) width = from_row - from.x;
        const int has_whole_rows = (!to.array || width == to_row) && (!from.array || width == from_row);
        const size_t height = has_whole_rows ? bytes / width : 1;
        to.pitch = from.pitch = width;
        WP_DETAIL_TRY(wp_detail_copy_rows(to, from, width, height, kind, order));
        wp_detail_advance(&to, to_row, width * height);
        wp_detail_advance(&from, from_row, width * height);
        bytes -= width * height;
    }
    return hipSuccess;
}

static inline hipError_t wp_memcpy2DToArray(hipArray_t to, size_t x, size_t y, const void *from, size_t pitch,
                                            size_t width, size_t height, hipMemcpyKind kind) {
    return wp_detail_copy_rows(wp_detail_in_array(to, x, y), wp_detail_in_memory(from, pitch), width, height, kind,
                               wp_detail_now());
}
static inline hipError_t wp_memcpy2DToArrayAsync(hipArray_t to, size_t x, size_t y, const void *from, size_t pitch,
                                                 size_t width, size_t height, hipMemcpyKind kind,
                                                 hipStream_t stream WP_DETAIL_OR(0)) {
    return wp_detail_copy_rows(wp_detail_in_array(to, x, y), wp_detail_in_memory(from, pitch), width, height, kind,
                               wp_detail_on(stream));
}
static inline hipError_t wp_memcpy2DFromArray(void *to, size_t pitch, hipArray_const_t from, size_t x, size_t y,
                                              size_t width, size_t height, hipMemcpyKind kind) {
    return wp_detail_copy_rows(wp_detail_in_memory(to, pitch), wp_detail_in_array(from, x, y), width, height, kind,
                               wp_detail_now());
}
static inline hipError_t wp_memcpy2DFromArrayAsync(void *to, size_t pitch, hipArray_const_t from, size_t x, size_t y,
                                                   size_t width, size_t height, hipMemcpyKind kind,
                                                   hipStream_t stream WP_DETAIL_OR(0)) {
    return wp_detail_copy_rows(wp_detail_in_memory(to, pitch), wp_detail_in_array(from, x, y), width, height, kind,
                               wp_detail_on(stream));
}
static inline hipError_t wp_memcpy2DArrayToArray(hipArray_t to, size_t to_x, size_t to_y, hipArray_const_t from,
                                                 size_t from_x, size_t from_y, size_t width, size_t height,
                                                 hipMemcpyKind kind WP_DETAIL_OR(hipMemcpyDeviceToDevice)) {
    return wp_detail_copy_rows(wp_detail_in_array(to, to_x, to_y), wp_detail_in_array(from, from_x, from_y), width,
                               height, kind, wp_detail_now());
}

static inline hipError_t wp_memcpyToArray(hipArray_t to, size_t x, size_t y, const void *from, size_t bytes,
                                          hipMemcpyKind kind) {
    return wp_detail_copy_run(wp_detail_in_array(to, x, y), wp_detail_in_memory(from, 0), bytes, kind, wp_detail_now());
}
static inline hipError_t wp_memcpyToArrayAsync(hipArray_t to, size_t x, size_t y, const void *from, size_t bytes,
                                               hipMemcpyKind kind, hipStream_t stream WP_DETAIL_OR(0)) {
    return wp_detail_copy_run(wp_detail_in_array(to, x, y), wp_detail_in_memory(from, 0), bytes, kind,
                              wp_detail_on(stream));
}
static inline hipError_t wp_memcpyFromArray(void *to, hipArray_const_t from, size_t x, size_t y, size_t bytes,
                                            hipMemcpyKind kind) {
    return wp_detail_copy_run(wp_detail_in_memory(to, 0), wp_detail_in_array(from, x, y), bytes, kind, wp_detail_now());
}
static inline hipError_t wp_memcpyFromArrayAsync(void *to, hipArray_const_t from, size_t x, size_t y, size_t bytes,
                                                 hipMemcpyKind kind, hipStream_t stream WP_DETAIL_OR(0)) {
    return wp_detail_copy_run(wp_detail_in_memory(to, 0), wp_detail_in_array(from, x, y), bytes, kind,
                              wp_detail_on(stream));
}
static inline hipError_t wp_memcpyArrayToArray(hipArray_t to, size_t to_x, size_t to_y, hipArray_const_t from,
                                               size_t from_x, size_t from_y, size_t bytes,
                                               hipMemcpyKind kind WP_DETAIL_OR(hipMemcpyDeviceToDevice)) {
    return wp_detail_copy_run(wp_detail_in_array(to, to_x, to_y), wp_detail_in_array(from, from_x, from_y), bytes, kind,
                              wp_detail_now());
}
