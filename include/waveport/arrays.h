// CUDA's arrays, as pitched device memory, since gfx942 and gfx950 have no images and the others' hold texels in a
// layout of their own. An array's handle leads to all that is known of it, so any of a program's files may use it.
//
// This header is also C.
#pragma once

#include <stdint.h>
#include <string.h>
#include <waveport/allocations.h>
#include <waveport/launch_limits.h>
#include <waveport/texture_layout.h>

#ifdef __cplusplus
#define WP_DETAIL_OR(value) = value
#else
#define WP_DETAIL_OR(value)
#endif

typedef struct {
    char *texels;
    size_t pitch;
    // As the program gave it: a dimension that the array lacks is 0.
    hipExtent extent;
    hipChannelFormatDesc format;
    unsigned flags;
    // The first level of a mipmapped array is followed by the others, and has their number.
    unsigned levels;
    int is_level;
} wp_detail_array;

// HIP has other numbers for these two.
#define WP_ERROR_INVALID_TEXTURE ((hipError_t)18)
#define WP_ERROR_INVALID_CHANNEL_DESCRIPTOR ((hipError_t)20)

__attribute__((noreturn)) static inline void wp_detail_stop_for_texture(const char *feature) {
    fprintf(stderr, "error: the port's textures do not support %s\n", feature);
    exit(EXIT_FAILURE);
}

// Handles are odd, which tells them from the arrays that HIP maps from a graphics API.
static inline int wp_detail_is_foreign(const void *handle) { return handle && ((uintptr_t)handle & 1) == 0; }
static inline hipArray_t wp_detail_handle(wp_detail_array *array) { return (hipArray_t)((uintptr_t)array + 1); }
static inline wp_detail_array *wp_detail_array_of(const void *handle) {
    if (wp_detail_is_foreign(handle)) wp_detail_stop_for_texture("this use of an array from a graphics API");
    return handle ? (wp_detail_array *)((uintptr_t)handle - 1) : NULL;
}

static inline size_t wp_detail_at_least_one(size_t size) { return size ? size : 1; }
static inline unsigned wp_detail_channels(hipChannelFormatDesc format) { return format.w ? 4 : format.y ? 2 : 1; }
static inline unsigned wp_detail_texel_bytes(hipChannelFormatDesc format) {
    return wp_detail_channels(format) * (unsigned)format.x / 8;
}

static inline int wp_detail_is_format(hipChannelFormatDesc format) {
    const int bits = format.x,
              is_integer = format.f == hipChannelFormatKindSigned || format.f == hipChannelFormatKindUnsigned;
    const int has_size = (is_integer && bits == 8) ||
                         ((is_integer || format.f == hipChannelFormatKindFloat) && (bits == 16 || bits == 32));
    return has_size && format.z == format.w &&
           (format.y == bits ? format.z == 0 || format.z == bits : !format.y && !format.z);
}

static inline hipChannelFormatDesc wp_createChannelDesc(int x, int y, int z, int w, hipChannelFormatKind kind) {
    const hipChannelFormatDesc format = {x, y, z, w, kind};
    return format;
}

static inline hipChannelFormatDesc wp_detail_format(int channels, int bits, hipChannelFormatKind kind) {
    return wp_createChannelDesc(bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0, channels > 3 ? bits : 0, kind);
}
static inline hipChannelFormatDesc wp_createChannelDescHalf(void) {
    return wp_detail_format(1, 16, hipChannelFormatKindFloat);
}
static inline hipChannelFormatDesc wp_createChannelDescHalf2(void) {
    return wp_detail_format(2, 16, hipChannelFormatKindFloat);
}
static inline hipChannelFormatDesc wp_createChannelDescHalf4(void) {
    return wp_detail_format(4, 16, hipChannelFormatKindFloat);
}

static inline unsigned wp_detail_shape(hipExtent extent, unsigned flags) {
    if (flags & hipArrayCubemap) return WP_DETAIL_CUBE;
    if (flags & hipArrayLayered) return extent.height ? WP_DETAIL_PLANE : WP_DETAIL_LINE;
    return extent.depth ? WP_DETAIL_VOLUME : WP_DETAIL_PLANE;
}

// Whether an H100 has arrays of this size.
static inline int wp_detail_is_extent(hipExtent extent, unsigned flags) {
    const size_t width = extent.width, height = extent.height, depth = extent.depth;
    const int is_layered = flags & hipArrayLayered;
    if (width == 0) return 0;
    if ((flags & hipArrayCubemap) && (width != height || depth % 6 != 0 || (depth != 6 && !is_layered))) return 0;
    if (flags & hipArrayCubemap) return width <= 32768 && depth != 0 && depth <= 6 * 2046;
    if (is_layered) return width <= 32768 && height <= 32768 && depth != 0 && depth <= 2048;
    if (depth == 0) return width <= 131072 && height <= 65536;
    return height != 0 && depth <= 32768 && width <= (depth > 16384 ? 8192u : 16384u) &&
           height <= (depth > 16384 ? 8192u : 16384u);
}

static inline hipExtent wp_detail_next_level(hipExtent extent, unsigned flags) {
    const int is_volume = wp_detail_shape(extent, flags) == WP_DETAIL_VOLUME;
    return make_hipExtent(wp_detail_at_least_one(extent.width / 2),
                          extent.height > 1 ? extent.height / 2 : extent.height,
                          is_volume ? wp_detail_at_least_one(extent.depth / 2) : extent.depth);
}

static inline size_t wp_detail_array_bytes(const wp_detail_array *array) {
    return array->pitch * wp_detail_at_least_one(array->extent.height) * wp_detail_at_least_one(array->extent.depth);
}

// Makes up to `most_levels` levels, in one allocation.
static inline hipError_t wp_detail_allocate(wp_detail_array **made, const hipChannelFormatDesc *format,
                                            hipExtent extent, unsigned flags, unsigned most_levels) {
    wp_detail_array levels[WP_DETAIL_MOST_LEVELS];
    unsigned count = 0;
    size_t bytes = 0;
    void *texels = NULL;
    if (!format || !wp_detail_is_extent(extent, flags)) return wp_detail_refuse(hipErrorInvalidValue);
    if (!wp_detail_is_format(*format)) return wp_detail_refuse(WP_ERROR_INVALID_CHANNEL_DESCRIPTOR);
    for (int is_last = 0; !is_last;) {
        const size_t pitch = WP_DETAIL_ROW_PITCH(extent.width * wp_detail_texel_bytes(*format));
        const wp_detail_array level = {NULL, pitch, extent, *format, flags, 1, 0};
        const hipExtent next = wp_detail_next_level(extent, flags);
        levels[count++] = level;
        bytes += wp_detail_array_bytes(&level);
        is_last = count >= most_levels || memcmp(&next, &extent, sizeof next) == 0;
        extent = next;
    }
    *made = (wp_detail_array *)malloc(count * sizeof *levels);
    const hipError_t status = *made ? hipMalloc(&texels, bytes) : hipErrorOutOfMemory;
    if (status != hipSuccess) return free(*made), wp_detail_refuse(status);
    levels[0].texels = (char *)texels;
    levels[0].levels = count;
    for (unsigned level = 1; level < count; ++level)
        levels[level].texels = levels[level - 1].texels + wp_detail_array_bytes(&levels[level - 1]);
    memcpy(*made, levels, count * sizeof *levels);
    return hipSuccess;
}

static inline hipError_t wp_detail_release(wp_detail_array *array) {
    const hipError_t status = array ? hipFree(array->texels) : hipSuccess;
    free(array);
    return status;
}

static inline hipError_t wp_malloc3DArray(hipArray_t *handle, const hipChannelFormatDesc *format, hipExtent extent,
                                          unsigned flags WP_DETAIL_OR(0)) {
    wp_detail_array *array;
    if (!handle) return wp_detail_refuse(hipErrorInvalidValue);
    WP_DETAIL_TRY(wp_detail_allocate(&array, format, extent, flags, 1));
    *handle = wp_detail_handle(array);
    return hipSuccess;
}

static inline hipError_t wp_mallocArray(hipArray_t *handle, const hipChannelFormatDesc *format, size_t width,
                                        size_t height WP_DETAIL_OR(0), unsigned flags WP_DETAIL_OR(0)) {
    return wp_malloc3DArray(handle, format, make_hipExtent(width, height, 0), flags);
}

static inline hipError_t wp_freeArray(hipArray_t handle) {
    wp_detail_array *array = wp_detail_array_of(handle);
    // A level goes with its mipmapped array.
    return array && array->is_level ? hipSuccess : wp_detail_release(array);
}

static inline hipError_t wp_mallocMipmappedArray(hipMipmappedArray_t *handle, const hipChannelFormatDesc *format,
                                                 hipExtent extent, unsigned levels, unsigned flags WP_DETAIL_OR(0)) {
    wp_detail_array *first;
    if (!handle) return wp_detail_refuse(hipErrorInvalidValue);
    WP_DETAIL_TRY(wp_detail_allocate(&first, format, extent, flags, levels));
    for (unsigned level = 0; level < first->levels; ++level) first[level].is_level = 1;
    *handle = (hipMipmappedArray_t)(void *)wp_detail_handle(first);
    return hipSuccess;
}

static inline hipError_t wp_freeMipmappedArray(hipMipmappedArray_t handle) {
    return wp_detail_release(wp_detail_array_of(handle));
}

static inline hipError_t wp_getMipmappedArrayLevel(hipArray_t *handle, hipMipmappedArray_const_t mipmap,
                                                   unsigned level) {
    wp_detail_array *first = wp_detail_array_of(mipmap);
    if (!handle || !first || level >= first->levels) return wp_detail_refuse(hipErrorInvalidValue);
    *handle = wp_detail_handle(first + level);
    return hipSuccess;
}

static inline hipError_t wp_arrayGetInfo(hipChannelFormatDesc *format, hipExtent *extent, unsigned *flags,
                                         hipArray_const_t handle) {
    if (wp_detail_is_foreign(handle)) return hipArrayGetInfo(format, extent, flags, (hipArray_t)(uintptr_t)handle);
    const wp_detail_array *array = wp_detail_array_of(handle);
    if (!array) return wp_detail_refuse(hipErrorInvalidResourceHandle);
    if (format) *format = array->format;
    if (extent) *extent = array->extent;
    if (flags) *flags = array->flags;
    return hipSuccess;
}

static inline hipError_t wp_getChannelDesc(hipChannelFormatDesc *format, hipArray_const_t handle) {
    return format ? wp_arrayGetInfo(format, NULL, NULL, handle) : wp_detail_refuse(hipErrorInvalidValue);
}

#ifdef __cplusplus
#include <waveport/texel_types.h>

template <typename T>
inline hipChannelFormatDesc wp_createChannelDesc() {
    using Texel = waveport::detail::texel_type<T>;
    using Channel = typename Texel::channel;
    if (!Texel::is_valid) return wp_createChannelDesc(0, 0, 0, 0, hipChannelFormatKindNone);
    return wp_detail_format(Texel::channels, 8 * sizeof(Channel),
                            std::is_floating_point<Channel>::value ? hipChannelFormatKindFloat
                            : std::is_signed<Channel>::value       ? hipChannelFormatKindSigned
                                                                   : hipChannelFormatKindUnsigned);
}
#endif
