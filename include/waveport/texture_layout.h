// What a texture or surface object points to in device memory: the host writes it, and each fetch reads it.
//
// This header is also C, and needs no HIP.
#pragma once

// As in CUDA these are integers, which programs print, compare with 0 and pass to inline PTX.
typedef unsigned long long wp_textureObject_t;
typedef unsigned long long wp_surfaceObject_t;

// A fetch for another shape than the texture's gives zeros. A 1-D array is a plane of one row, and only linear
// memory and 1-D layers are lines.
enum { WP_DETAIL_NO_SHAPE, WP_DETAIL_LINE, WP_DETAIL_PLANE, WP_DETAIL_VOLUME, WP_DETAIL_CUBE };

// How a channel's bits become what a fetch returns.
enum {
    WP_DETAIL_UNSIGNED,
    WP_DETAIL_SIGNED,
    WP_DETAIL_FLOAT,
    WP_DETAIL_HALF,
    WP_DETAIL_UNSIGNED_NORMALIZED,
    WP_DETAIL_SIGNED_NORMALIZED,
    WP_DETAIL_SRGB
};

// In the order of CUDA's and HIP's address modes.
enum { WP_DETAIL_WRAP, WP_DETAIL_CLAMP, WP_DETAIL_MIRROR, WP_DETAIL_BORDER };

enum { WP_DETAIL_MOST_LEVELS = 18 };

// One number for all that a fetch must know before it may simply load a texel.
#define WP_DETAIL_LAYOUT(shape, channels, channel_bytes) ((unsigned)((shape) << 8 | (channels) << 4 | (channel_bytes)))
// Rows of an array are aligned for the widest access to a surface.
#define WP_DETAIL_ROW_PITCH(row_bytes) (((row_bytes) + 15) / 16 * 16)

typedef struct {
    unsigned long long offset;
    // The bits of a normalised coordinate's fraction that count, or 0 if coordinates are in texels.
    unsigned plane_bits, depth_bits;
} wp_detail_level;

typedef struct {
    unsigned long long texels;
    // The texture's WP_DETAIL_LAYOUT if a fetch only clamps its coordinates and loads, and otherwise 0.
    unsigned direct_layout;
    // The number of channels if a fetch only clamps its coordinates and blends floats, and otherwise 0.
    unsigned plain_bilinear_channels;
    unsigned width, height, depth, pitch;
    // A cubemap's layer has six faces.
    unsigned layers;
    unsigned shape, encoding, channels, channel_bytes;
    unsigned address_modes[3];
    unsigned blends_texels, blends_levels;
    // In 256ths of a level.
    int level_bias, least_level, most_level;
    // The border colour, packed like a texel.
    unsigned border[4];
    wp_detail_level levels[WP_DETAIL_MOST_LEVELS];
    // For sRGB, the linear value of each byte in units of 2^-14.
    unsigned short linear_values[256];
} wp_detail_texture;

// HIP has the last two in the other order.
typedef enum { WP_BOUNDARY_ZERO, WP_BOUNDARY_CLAMP, WP_BOUNDARY_TRAP } wp_surfaceBoundaryMode;
