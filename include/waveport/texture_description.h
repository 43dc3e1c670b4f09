// Works out, on the host, what the fetches of a texture need to know. This header is also C.
#pragma once

#include <waveport/arrays.h>

// CUDA's description of how to sample. HIP's lacks the last two members.
typedef struct wp_textureDesc {
    enum hipTextureAddressMode addressMode[3];
    enum hipTextureFilterMode filterMode;
    enum hipTextureReadMode readMode;
    int sRGB;
    float borderColor[4];
    int normalizedCoords;
    unsigned maxAnisotropy;
    enum hipTextureFilterMode mipmapFilterMode;
    float mipmapLevelBias, minMipmapLevelClamp, maxMipmapLevelClamp;
    int disableTrilinearOptimization, seamlessCubemap;
} wp_textureDesc;

// As recorded from an H200, whose values have eight significant bits and do not all follow the standard's curve.
static inline const unsigned short *wp_detail_srgb_values(void) {
    static const unsigned short values[256] = {
        0,     5,     10,    15,    20,    25,    30,    35,    40,    45,    50,    55,    60,    66,    72,    78,
        85,    92,    99,    107,   115,   123,   131,   140,   150,   159,   169,   180,   190,   201,   213,   224,
        236,   250,   262,   276,   290,   304,   318,   332,   348,   364,   380,   396,   412,   430,   448,   466,
        484,   504,   524,   544,   564,   584,   604,   624,   648,   672,   692,   716,   740,   764,   788,   816,
        840,   864,   896,   920,   944,   976,   1000,  1032,  1064,  1088,  1120,  1152,  1184,  1216,  1248,  1280,
        1312,  1352,  1384,  1416,  1456,  1488,  1528,  1560,  1600,  1640,  1672,  1712,  1752,  1792,  1832,  1872,
        1920,  1952,  2000,  2048,  2080,  2128,  2176,  2224,  2272,  2320,  2368,  2416,  2464,  2512,  2560,  2608,
        2656,  2704,  2752,  2816,  2864,  2912,  2976,  3024,  3072,  3136,  3184,  3248,  3296,  3360,  3424,  3472,
        3536,  3600,  3664,  3712,  3776,  3840,  3904,  3968,  4032,  4096,  4160,  4224,  4288,  4352,  4416,  4512,
        4576,  4640,  4704,  4768,  4864,  4928,  4992,  5056,  5152,  5216,  5280,  5376,  5440,  5536,  5600,  5696,
        5760,  5824,  5920,  6016,  6080,  6176,  6240,  6336,  6400,  6496,  6592,  6688,  6752,  6848,  6944,  7008,
        7104,  7200,  7296,  7392,  7488,  7584,  7680,  7744,  7872,  7936,  8064,  8128,  8256,  8320,  8448,  8512,
        8640,  8768,  8832,  8960,  9024,  9152,  9280,  9344,  9472,  9600,  9664,  9792,  9920,  9984,  10112, 10240,
        10304, 10432, 10560, 10688, 10816, 10880, 11008, 11136, 11264, 11392, 11456, 11584, 11712, 11840, 11968, 12096,
        12224, 12352, 12480, 12608, 12736, 12864, 12992, 13120, 13248, 13376, 13504, 13632, 13760, 13888, 14016, 14144,
        14272, 14400, 14528, 14656, 14848, 14976, 15104, 15232, 15360, 15488, 15616, 15744, 16000, 16128, 16256, 16384};
    return values;
}

// NaN gives 0.
static inline double wp_detail_within(double value, double least, double most) {
    return value >= most ? most : value > least ? value : value <= least ? least : 0;
}

// Rounds toward zero.
static inline unsigned wp_detail_half_bits(unsigned bits) {
    const unsigned sign = bits >> 16 & 0x8000, magnitude = bits & 0x7fffffff, exponent = magnitude >> 23;
    if (exponent == 255) return sign | 0x7c00 | (magnitude >> 13 & 0x3ff) | (magnitude > 0x7f800000 ? 0x200 : 0);
    if (exponent > 142) return sign | 0x7bff;
    if (exponent > 112) return sign | (magnitude - (112u << 23)) >> 13;
    return exponent < 102 ? sign : sign | ((magnitude & 0x7fffff) | 0x800000) >> (126 - exponent);
}

// The value is cut off four bits below the result's last, and then rounded with ties toward zero.
static inline int wp_detail_normalized_bits(double value, int bits) {
    const long long cut = (long long)((value < 0 ? -value : value) * (16 << bits));
    const int magnitude = (int)((cut * ((1 << bits) - 1) + (8 << bits) - 1) >> (bits + 4));
    return value < 0 ? -magnitude : magnitude;
}

// The byte whose interval on the standard's curve holds a linear value.
static inline unsigned wp_detail_srgb_bits(double value) {
    unsigned byte = 0;
    for (; byte < 255; ++byte) {
        const double limit = (byte + 0.5) / 255, base = (limit + 0.055) / 1.055, cube = base * base * base;
        // value < base^2.4, without the mathematical library, which C programs may not link.
        const int is_below = limit <= 0.04045 ? value < limit / 12.92
                                              : value * value * value * value * value < cube * cube * cube * cube;
        if (is_below) break;
    }
    return byte;
}

// The border is stored as a texel. For a texture of integers, the colour's own bits are those integers.
static inline void wp_detail_pack_border(wp_detail_texture *texture, const float *colour) {
    const int size = 8 * (int)texture->channel_bytes;
    for (unsigned channel = 0; channel < texture->channels; ++channel) {
        const unsigned encoding = texture->encoding;
        unsigned bits;
        memcpy(&bits, &colour[channel], sizeof bits);
        if (encoding == WP_DETAIL_HALF) bits = wp_detail_half_bits(bits);
        else if (encoding == WP_DETAIL_SRGB && (channel == 0 || channel + 1 < texture->channels))
            bits = wp_detail_srgb_bits(wp_detail_within(colour[channel], 0, 1));
        else if (encoding == WP_DETAIL_SIGNED_NORMALIZED)
            bits = (unsigned)wp_detail_normalized_bits(wp_detail_within(colour[channel], -1, 1), size - 1);
        else if (encoding == WP_DETAIL_UNSIGNED_NORMALIZED || encoding == WP_DETAIL_SRGB)
            bits = (unsigned)wp_detail_normalized_bits(wp_detail_within(colour[channel], 0, 1), size);
        memcpy((char *)texture->border + channel * texture->channel_bytes, &bits, texture->channel_bytes);
    }
}

// How far the texels lie behind an address that CUDA takes for a texture. HIP aligns its buffers enough, but not the device's
// variables, so the start of any buffer or variable counts as aligned too.
static inline size_t wp_detail_misalignment(const void *texels) {
    const size_t excess = (uintptr_t)texels % WP_DETAIL_TEXTURE_ALIGNMENT;
    void *start;
    size_t bytes;
    if (excess == 0) return 0;
    if (hipMemGetAddressRange(&start, &bytes, (void *)texels) != hipSuccess) return (void)hipGetLastError(), excess;
    return ((uintptr_t)texels - (uintptr_t)start) % WP_DETAIL_TEXTURE_ALIGNMENT ? excess : 0;
}

// Sets all that follows from the memory alone, which is all that a surface needs.
static inline hipError_t wp_detail_describe_memory(wp_detail_texture *texture, hipChannelFormatDesc *format,
                                                   unsigned *levels, const hipResourceDesc *resource) {
    const int is_mipmapped = resource->resType == hipResourceTypeMipmappedArray;
    hipExtent extent = make_hipExtent(0, 1, 1);
    size_t pitch = 0;
    const void *texels;
    memset(texture, 0, sizeof *texture);
    *levels = 1;
    if (resource->resType == hipResourceTypeArray || is_mipmapped) {
        const wp_detail_array *array = is_mipmapped ? wp_detail_array_of(resource->res.mipmap.mipmap)
                                                    : wp_detail_array_of(resource->res.array.array);
        if (!array) return hipErrorInvalidResourceHandle;
        texels = array->texels, pitch = array->pitch, extent = array->extent, *format = array->format;
        texture->shape = wp_detail_shape(extent, array->flags);
        if (is_mipmapped) *levels = array->levels;
        for (unsigned level = 0; level < *levels; ++level)
            texture->levels[level].offset = (size_t)(array[level].texels - array->texels);
    } else if (resource->resType == hipResourceTypeLinear) {
        texels = resource->res.linear.devPtr, *format = resource->res.linear.desc;
        if (!wp_detail_is_format(*format)) return WP_ERROR_INVALID_CHANNEL_DESCRIPTOR;
        extent.width = resource->res.linear.sizeInBytes / wp_detail_texel_bytes(*format);
        if (extent.width > 1u << 28) return hipErrorInvalidValue;
        texture->shape = WP_DETAIL_LINE;
    } else if (resource->resType == hipResourceTypePitch2D) {
        texels = resource->res.pitch2D.devPtr, pitch = resource->res.pitch2D.pitchInBytes,
        *format = resource->res.pitch2D.desc;
        if (!wp_detail_is_format(*format)) return WP_ERROR_INVALID_CHANNEL_DESCRIPTOR;
        extent = make_hipExtent(resource->res.pitch2D.width, resource->res.pitch2D.height, 1);
        // CUDA lets the rows overlap.
        if (extent.width - 1 >= 131072 || extent.height - 1 >= 65536 || pitch >= 1u << 21 || pitch % WP_DETAIL_PITCH_ALIGNMENT)
            return hipErrorInvalidValue;
        texture->shape = WP_DETAIL_PLANE;
    } else {
        return hipErrorInvalidValue;
    }
    if (!texels || (uintptr_t)texels % wp_detail_texel_bytes(*format) != 0) return hipErrorInvalidValue;
    if (resource->resType != hipResourceTypeArray && !is_mipmapped && wp_detail_misalignment(texels)) return hipErrorInvalidValue;
    const unsigned slices = (unsigned)wp_detail_at_least_one(extent.depth);
    texture->texels = (uintptr_t)texels;
    texture->width = (unsigned)extent.width;
    texture->height = (unsigned)wp_detail_at_least_one(extent.height);
    texture->depth = texture->shape == WP_DETAIL_VOLUME ? slices : 1;
    texture->layers = texture->shape == WP_DETAIL_CUBE ? slices / 6 : slices / texture->depth;
    texture->pitch = (unsigned)pitch;
    texture->channels = wp_detail_channels(*format);
    texture->channel_bytes = (unsigned)format->x / 8;
    return hipSuccess;
}

static inline unsigned wp_detail_encoding(hipChannelFormatDesc format, const wp_textureDesc *sampling) {
    const int is_signed = format.f == hipChannelFormatKindSigned;
    if (format.f == hipChannelFormatKindFloat) return format.x == 16 ? WP_DETAIL_HALF : WP_DETAIL_FLOAT;
    if (sampling->readMode != hipReadModeNormalizedFloat) return is_signed ? WP_DETAIL_SIGNED : WP_DETAIL_UNSIGNED;
    return is_signed                         ? WP_DETAIL_SIGNED_NORMALIZED
           : sampling->sRGB && format.x == 8 ? WP_DETAIL_SRGB
                                             : WP_DETAIL_UNSIGNED_NORMALIZED;
}

// A larger image keeps more bits of a normalised coordinate. A simple one has neither layers nor levels.
static inline void wp_detail_set_coordinate_bits(wp_detail_texture *texture, unsigned level, int is_simple) {
    const unsigned longest = (texture->width > texture->height ? texture->width : texture->height) >> level;
    const unsigned depth = texture->depth >> level, depth_bits = 21u + (depth > 2300) + (depth > 16384);
    const unsigned plane_bits = 21u + (longest > 8192) + (longest > (is_simple ? 65536u : 16384u));
    texture->levels[level].plane_bits = plane_bits > depth_bits ? plane_bits : depth_bits;
    texture->levels[level].depth_bits = depth_bits;
}

static inline hipError_t wp_detail_describe(wp_detail_texture *texture, const hipResourceDesc *resource,
                                            const wp_textureDesc *sampling) {
    hipChannelFormatDesc format;
    unsigned levels;
    WP_DETAIL_TRY(wp_detail_describe_memory(texture, &format, &levels, resource));
    const int is_mipmapped = resource->resType == hipResourceTypeMipmappedArray,
              is_cube = texture->shape == WP_DETAIL_CUBE;
    const int is_normalized = sampling->normalizedCoords || is_mipmapped || is_cube;
    const unsigned encoding = texture->encoding = wp_detail_encoding(format, sampling);
    const int has_integers = encoding == WP_DETAIL_SIGNED || encoding == WP_DETAIL_UNSIGNED;
    texture->blends_texels = sampling->filterMode == hipFilterModeLinear;
    texture->blends_levels = is_mipmapped && sampling->mipmapFilterMode == hipFilterModeLinear;
    if (sampling->readMode == hipReadModeNormalizedFloat && (format.f == hipChannelFormatKindFloat || format.x == 32))
        return hipErrorInvalidValue;
    if (has_integers && (texture->blends_texels || texture->blends_levels)) return hipErrorInvalidValue;
    if (is_cube && sampling->seamlessCubemap && texture->blends_texels)
        wp_detail_stop_for_texture("seamless filtering of a cubemap");
    if (sampling->maxAnisotropy > 1 && texture->blends_levels && levels > 1)
        wp_detail_stop_for_texture("anisotropic filtering between levels");

    int only_clamps = !is_normalized;
    // A line or a plane ignores the modes of the axes that it lacks.
    const int axes = texture->shape == WP_DETAIL_LINE ? 1 : texture->shape == WP_DETAIL_VOLUME ? 3 : 2;
    for (int axis = 0; axis < axes; ++axis) {
        const unsigned mode = (unsigned)sampling->addressMode[axis];
        texture->address_modes[axis] = is_normalized || mode == WP_DETAIL_BORDER ? mode : (unsigned)WP_DETAIL_CLAMP;
        only_clamps &= mode != WP_DETAIL_BORDER;
    }
    if (only_clamps && texture->blends_texels && encoding == WP_DETAIL_FLOAT)
        texture->plain_bilinear_channels = texture->channels;
    const int only_loads = only_clamps && !texture->blends_texels;
    if ((only_loads || resource->resType == hipResourceTypeLinear) && (has_integers || encoding == WP_DETAIL_FLOAT))
        texture->direct_layout = WP_DETAIL_LAYOUT(texture->shape, texture->channels, texture->channel_bytes);
    const int is_array = resource->resType == hipResourceTypeArray;
    const int is_simple = is_array
                              ? !(wp_detail_array_of(resource->res.array.array)->flags & hipArrayLayered) && !is_cube
                              : !is_mipmapped;
    for (unsigned level = 0; is_normalized && level < levels; ++level)
        wp_detail_set_coordinate_bits(texture, level, is_simple);
    texture->level_bias = (int)(256 * wp_detail_within(sampling->mipmapLevelBias, -16, 16));
    texture->least_level = (int)(256 * wp_detail_within(sampling->minMipmapLevelClamp, 0, levels - 1));
    texture->most_level = (int)(256 * wp_detail_within(sampling->maxMipmapLevelClamp, 0, levels - 1));
    wp_detail_pack_border(texture, sampling->borderColor);
    if (encoding == WP_DETAIL_SRGB)
        memcpy(texture->linear_values, wp_detail_srgb_values(), sizeof texture->linear_values);
    return hipSuccess;
}
