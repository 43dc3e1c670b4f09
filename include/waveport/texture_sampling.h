// Finds the texels that a fetch reads, as NVIDIA's texture unit does, and blends them.
//
// This header is plain C++, and needs no HIP.
#pragma once

#include <waveport/texture_filter.h>
#include <waveport/texture_reciprocal.h>

// A description in constant memory is read once for the wavefront, and outside loops. Texels are not marked as
// constant, since a thread may fetch one and then overwrite it.
#ifdef __HIP_DEVICE_COMPILE__
#define WP_DETAIL_IN_CONSTANT __attribute__((address_space(4)))
#define WP_DETAIL_IN_GLOBAL __attribute__((address_space(1)))
#else
#define WP_DETAIL_IN_CONSTANT
#define WP_DETAIL_IN_GLOBAL
#endif

namespace waveport {
namespace detail {
namespace sampling {

using Texture = const WP_DETAIL_IN_CONSTANT wp_detail_texture *;
using Address = unsigned long long;

// The bits of a texel, or those of each channel of a result.
template <int Count>
struct Words {
    unsigned at[Count];
};

template <int Bytes> struct Unit;
template <> struct Unit<1> {
    typedef unsigned char type;
};
template <> struct Unit<2> {
    typedef unsigned short __attribute__((may_alias)) type;
};
template <> struct Unit<4> {
    typedef unsigned __attribute__((may_alias)) type;
};
template <> struct Unit<8> {
    typedef unsigned __attribute__((vector_size(8), may_alias)) type;
};
template <> struct Unit<16> {
    typedef unsigned __attribute__((vector_size(16), may_alias)) type;
};

template <int Bytes>
WP_DETAIL_SAMPLING void load(void *to, Address from) {
    const typename Unit<Bytes>::type unit = *(const WP_DETAIL_IN_GLOBAL typename Unit<Bytes>::type *)from;
    __builtin_memcpy(to, &unit, Bytes);
}

// The two texels that a coordinate lies between. They are the same if the fraction is 0.
struct Span {
    int first, second, fraction;
};
// The index of a texel of the border.
constexpr int outside = -1;

struct Axis {
    int size;
    unsigned mode, fraction_bits;
};

// `index` is at most one texel beyond a period of the texture.
WP_DETAIL_SAMPLING int addressed(Axis axis, int index) {
    const int size = axis.size, mode = axis.mode;
    if (mode == WP_DETAIL_BORDER) return unsigned(index) < unsigned(size) ? index : outside;
    if (mode == WP_DETAIL_WRAP) return index < 0 ? size - 1 : index < size ? index : 0;
    return clamped(mode == WP_DETAIL_MIRROR ? lesser(index, 2 * size - 1 - index) : index, 0, size - 1);
}

// A denormal coordinate counts as 0, and so does NaN.
WP_DETAIL_SAMPLING float flushed(float value) {
    return __builtin_fabsf(value) >= float_of(least_normal_bits) ? value : 0;
}

// A coordinate in 512ths of a texel, rounded down.
WP_DETAIL_SAMPLING int position(Axis axis, float coordinate) {
    const int size = axis.size, mode = axis.mode, fraction_bits = axis.fraction_bits;
    const float far = 1 << 24, value = clamped(flushed(coordinate), -far, far);
    if (fraction_bits == 0) return int(__builtin_floorf(clamped(value, -1.0f, float(size + 1)) * 512));
    const bool repeats = mode == WP_DETAIL_WRAP || mode == WP_DETAIL_MIRROR;
    const float near = repeats ? value - 2 * __builtin_truncf(value / 2) : clamped(value, -1.0f, 2.0f);
    const int period = !repeats ? 0 : (mode == WP_DETAIL_WRAP ? 1 : 2) << fraction_bits;
    const int fixed = int(__builtin_floorf(__builtin_ldexpf(near, fraction_bits))) & (period - 1);
    return int(1ll * fixed * size >> (fraction_bits - 9));
}

// The same in 256ths, rounded, from the centre of the first texel.
WP_DETAIL_SAMPLING int from_centre(int position) { return (position - 255) >> 1; }

WP_DETAIL_SAMPLING Span span(Axis axis, float coordinate, bool blends) {
    const int at = position(axis, coordinate);
    int offset = blends ? from_centre(at) : (at >> 9) * 256;
    if (axis.mode == WP_DETAIL_CLAMP) offset = clamped(offset, 0, (axis.size - 1) * 256);
    const int index = offset >> 8, fraction = offset & 255;
    return {addressed(axis, index), addressed(axis, index + (fraction != 0)), fraction};
}

// One level of a texture.
struct Image {
    Address texels;
    Axis x, y, z;
    unsigned pitch;

    WP_DETAIL_SAMPLING Address row(unsigned number, unsigned slice) const {
        return texels + 1ull * (slice * y.size + number) * pitch;
    }
};

WP_DETAIL_SAMPLING Image image_at(Texture texture, int level) {
    const WP_DETAIL_IN_CONSTANT wp_detail_level &own = texture->levels[level];
    const int width = greater(texture->width >> level, 1u), height = greater(texture->height >> level, 1u);
    const int depth = greater(texture->depth >> level, 1u);
    const unsigned pitch = WP_DETAIL_ROW_PITCH(width * texture->channels * texture->channel_bytes),
                   first_pitch = texture->pitch;
    return {texture->texels + own.offset,
            {width, texture->address_modes[0], own.plane_bits},
            {height, texture->address_modes[1], own.plane_bits},
            {depth, texture->address_modes[2], own.depth_bits},
            level == 0 ? first_pitch : pitch};
}

// A negative number names the last layer.
WP_DETAIL_SAMPLING unsigned clamped_layer(Texture texture, int layer) {
    return lesser(unsigned(layer), texture->layers - 1);
}

// The first channels of one texel or of a square of four, each as an unsigned number.
template <int Count, int Channels>
class Texels {
public:
    WP_DETAIL_SAMPLING Texels(Texture texture, Image image, Span x, Span y, int slice) {
        const unsigned bytes = texture->channels * texture->channel_bytes;
        Address addresses[Count];
        bool is_border[Count];
        for (int corner = 0; corner < Count; ++corner) {
            const int column = corner & 1 ? x.second : x.first, row = corner & 2 ? y.second : y.first;
            is_border[corner] = (column | row | slice) < 0;
            addresses[corner] = image.row(greater(row, 0), greater(slice, 0)) + unsigned(greater(column, 0)) * bytes;
        }
        // One test of the size serves all the loads, so that they are under way together.
        Words<4> packed[Count] = {};
        if (bytes == 1) load_each<1>(packed, addresses);
        else if (bytes == 2) load_each<2>(packed, addresses);
        else if (bytes == 4 || Channels == 1) load_each<4>(packed, addresses);
        else if (bytes == 8 || Channels == 2) load_each<8>(packed, addresses);
        else load_each<16>(packed, addresses);
        for (int corner = 0; corner < Count; ++corner) {
            for (int word = 0; word < Channels; ++word) {
                const unsigned border = texture->border[word];
                if (is_border[corner]) packed[corner].at[word] = border;
            }
            for (int channel = 0; channel < Channels; ++channel)
                at[channel][corner] = unpacked(packed[corner], channel, texture->channel_bytes);
        }
    }

    unsigned at[Channels][Count];

private:
    template <int Bytes>
    static WP_DETAIL_SAMPLING void load_each(Words<4> (&packed)[Count], const Address (&addresses)[Count]) {
        for (int corner = 0; corner < Count; ++corner) load<Bytes>(&packed[corner], addresses[corner]);
    }

    static WP_DETAIL_SAMPLING unsigned unpacked(Words<4> packed, int channel, unsigned bytes) {
        const unsigned byte = packed.at[0] >> channel * 8 & 0xff, half = packed.at[channel / 2] >> channel % 2 * 16;
        const unsigned word = packed.at[channel];
        return bytes == 1 ? byte : bytes == 2 ? half & 0xffff : word;
    }
};

// The last of two or four sRGB channels is an alpha, which is linear.
WP_DETAIL_SAMPLING unsigned encoding_of(Texture texture, int channel) {
    const unsigned encoding = texture->encoding;
    const bool is_alpha = channel != 0 && channel + 1u == texture->channels;
    return is_alpha && encoding == WP_DETAIL_SRGB ? unsigned(WP_DETAIL_UNSIGNED_NORMALIZED) : encoding;
}

WP_DETAIL_SAMPLING bool is_floating(unsigned encoding) {
    return encoding == WP_DETAIL_FLOAT || encoding == WP_DETAIL_HALF || encoding == WP_DETAIL_SRGB;
}

WP_DETAIL_SAMPLING float floating_value(Texture texture, unsigned bits) {
    if (texture->encoding == WP_DETAIL_FLOAT) return float_of(bits);
    return texture->encoding == WP_DETAIL_HALF ? from_half(bits) : texture->linear_values[bits] / 16384.0f;
}

// What a fetch returns for a channel that is not blended.
WP_DETAIL_SAMPLING unsigned converted(Texture texture, unsigned bits, int channel) {
    const unsigned encoding = encoding_of(texture, channel), bytes = texture->channel_bytes;
    if (is_floating(encoding)) return bits_of(floating_value(texture, bits));
    if (encoding == WP_DETAIL_UNSIGNED) return bits;
    if (encoding == WP_DETAIL_UNSIGNED_NORMALIZED) return bits_of(normalized<65535>(unsigned_in_16_bits(bits, bytes)));
    const int value = sign_extended(bits, bytes);
    if (encoding == WP_DETAIL_SIGNED) return value;
    return bits_of(bytes == 1 ? normalized<127>(value) : normalized<32767>(value));
}

template <int Channels>
WP_DETAIL_SAMPLING Words<Channels> texel_at(Texture texture, Image image, int x, int y, int slice) {
    const Texels<1, Channels> texel(texture, image, {x, x, 0}, {y, y, 0}, slice);
    Words<Channels> result;
    for (int channel = 0; channel < Channels; ++channel)
        result.at[channel] = converted(texture, texel.at[channel][0], channel);
    return result;
}

// The weighted sum of one channel of some squares.
class Blend {
public:
    WP_DETAIL_SAMPLING void add(Texture texture, int channel, const unsigned (&corners)[4], Weights weights) {
        const unsigned encoding = encoding_of(texture, channel);
        if (is_floating(encoding)) {
            float values[4];
            for (int corner = 0; corner < 4; ++corner) values[corner] = floating_value(texture, corners[corner]);
            // Eight sRGB values in a row share the exponent of the last.
            unsigned brightest = 0;
            for (int corner = 0; corner < 4; ++corner)
                brightest = greater(brightest, weights.of[corner] ? corners[corner] : 0);
            const float scale = encoding == WP_DETAIL_SRGB ? floating_value(texture, brightest | 7) : 0;
            return floats_.add(values, weights, encoding, scale);
        }
        const unsigned signed_bytes = encoding == WP_DETAIL_SIGNED_NORMALIZED ? texture->channel_bytes : 4;
        for (int corner = 0; corner < 4; ++corner)
            integers_ += sign_extended(corners[corner], signed_bytes) * weights.of[corner];
    }

    WP_DETAIL_SAMPLING void end_level() { floats_.end_level(); }

    WP_DETAIL_SAMPLING float result(Texture texture, int channel) const {
        const unsigned encoding = encoding_of(texture, channel);
        if (is_floating(encoding)) return floats_.result(encoding);
        return encoding == WP_DETAIL_SIGNED_NORMALIZED ? blended_signed(integers_, texture->channel_bytes)
                                                       : blended_unsigned(integers_, texture->channel_bytes);
    }

private:
    FloatBlend floats_;
    int integers_ = 0;
};

// A place in a texture. `slice` is the layer, or for a cubemap six times that plus the face.
struct Place {
    float x, y, z;
    unsigned slice;
};

struct Spans {
    Span x, y, z;
};

template <int Shape>
WP_DETAIL_SAMPLING Spans spans_in(Image image, Place place, bool blends) {
    const int slice = place.slice;
    return {span(image.x, place.x, blends), Shape == WP_DETAIL_LINE ? Span{0, 0, 0} : span(image.y, place.y, blends),
            Shape == WP_DETAIL_VOLUME ? span(image.z, place.z, blends) : Span{slice, slice, 0}};
}

WP_DETAIL_SAMPLING Span clamped_span(float coordinate, unsigned size) {
    const int offset = from_centre(int(clamped(coordinate, 0.5f, size - 0.5f) * 512));
    return {offset >> 8, (offset + 255) >> 8, offset & 255};
}

// The commonest filtered fetch, with no test of modes: floats, clamped, at coordinates in texels.
template <int Channels>
WP_DETAIL_SAMPLING Words<Channels> plain_bilinear(Texture texture, Place place) {
    const Span x = clamped_span(place.x, texture->width), y = clamped_span(place.y, texture->height);
    float corners[4][Channels];
    for (int corner = 0; corner < 4; ++corner) {
        const unsigned row = place.slice * texture->height + (corner & 2 ? y.second : y.first);
        const unsigned column = corner & 1 ? x.second : x.first;
        load<4 * Channels>(corners[corner], texture->texels + 1ull * row * texture->pitch + column * 4 * Channels);
    }
    const Weights weights = split(whole_weight, x.fraction, y.fraction);
    Words<Channels> result;
    for (int channel = 0; channel < Channels; ++channel)
        result.at[channel] = bits_of(
            blended_floats({corners[0][channel], corners[1][channel], corners[2][channel], corners[3][channel]}, weights));
    return result;
}

// `level` is in 256ths, and has the texture's bias if that applies. Whether this is inlined is left to the compiler.
template <int Shape, int Channels>
#ifdef __HIPCC__
__attribute__((device))
#endif
inline Words<Channels> sample(Texture texture, Place place, int level) {
    Words<Channels> result = {};
    if (texture->shape != Shape) return result;
    if (Shape == WP_DETAIL_PLANE && texture->plain_bilinear_channels == Channels)
        return plain_bilinear<Channels>(texture, place);
    level = clamped(level, texture->least_level, texture->most_level);
    if (!texture->blends_levels) level = (level + 128) & ~255;
    if (!texture->blends_texels && !texture->blends_levels) {
        const Image image = image_at(texture, level >> 8);
        const Spans spans = spans_in<Shape>(image, place, false);
        return texel_at<Channels>(texture, image, spans.x.first, spans.y.first, spans.z.first);
    }
    Blend blends[Channels];
    const int level_fraction = level & 255;
    for (int coarser = 0; coarser <= (level_fraction != 0); ++coarser) {
        const Image image = image_at(texture, (level >> 8) + coarser);
        const Spans spans = spans_in<Shape>(image, place, texture->blends_texels);
        const int weight = coarser ? level_fraction : whole_weight - level_fraction;
        const int near_weight = share(weight, whole_weight - spans.z.fraction);
        for (int far = near_weight == 0; far <= (near_weight != weight); ++far) {
            const Texels<4, Channels> square(texture, image, spans.x, spans.y, far ? spans.z.second : spans.z.first);
            const Weights weights = split(far ? weight - near_weight : near_weight, spans.x.fraction, spans.y.fraction);
            for (int channel = 0; channel < Channels; ++channel)
                blends[channel].add(texture, channel, square.at[channel], weights);
        }
        if (Shape == WP_DETAIL_VOLUME)
            for (Blend &blend : blends) blend.end_level();
    }
    for (int channel = 0; channel < Channels; ++channel)
        result.at[channel] = bits_of(blends[channel].result(texture, channel));
    return result;
}

WP_DETAIL_SAMPLING int biased_level(Texture texture, float level) {
    return int(clamped(flushed(level), -64.0f, 64.0f) * 256) + texture->level_bias;
}

// NaN loses to every number.
WP_DETAIL_SAMPLING float reach(float value) { return value == value ? __builtin_fabsf(flushed(value)) : -1; }

// The face that a direction points at, and the place on it.
WP_DETAIL_SAMPLING Place on_cube(float x, float y, float z, unsigned layer) {
    const float longest = __builtin_fmaxf(__builtin_fmaxf(__builtin_fabsf(x), __builtin_fabsf(y)), __builtin_fabsf(z));
    const float scale = flushed(approximate_reciprocal(flushed(longest)));
    x *= scale, y *= scale, z *= scale;
    const float across = reach(x), up = reach(y), deep = reach(z);
    x = flushed(x), y = flushed(y), z = flushed(z);
    const unsigned axis = deep >= across && deep >= up ? 2 : up >= across ? 1 : 0;
    const bool is_back = (axis == 2 ? z : axis == 1 ? y : x) < 0;
    const float s = axis == 0 ? (is_back ? z : -z) : axis == 2 && is_back ? -x : x;
    const float t = axis == 1 ? (is_back ? -z : z) : -y;
    // Rounding down to 24 bits first makes the sum exact.
    const float steps = 1 << 23;
    return {(__builtin_floorf(s * steps) + steps) / (2 * steps), (__builtin_floorf(t * steps) + steps) / (2 * steps), 0,
            6 * layer + 2 * axis + is_back};
}

WP_DETAIL_SAMPLING Span gathered_span(Axis axis, float coordinate) {
    const int index = from_centre(position(axis, coordinate)) >> 8;
    return {addressed(axis, index), addressed(axis, index + 1), 0};
}

// One channel of the four texels that a bilinear fetch would blend, from the lower left one anticlockwise.
WP_DETAIL_SAMPLING Words<4> gather(Texture texture, float x, float y, int channel) {
    Words<4> result = {};
    if (texture->shape != WP_DETAIL_PLANE) return result;
    const Image image = image_at(texture, 0);
    const Texels<4, 4> square(texture, image, gathered_span(image.x, x), gathered_span(image.y, y), 0);
    for (int place = 0; place < 4; ++place) {
        const int corner = place < 2 ? place + 2 : 3 - place;
        const unsigned bits = channel == 1   ? square.at[1][corner]
                              : channel == 2 ? square.at[2][corner]
                              : channel == 3 ? square.at[3][corner]
                                             : square.at[0][corner];
        // Unlike a point fetch, this passes through the filter, which has no denormal floats and only one NaN.
        Blend alone;
        alone.add(texture, channel, {bits, bits, bits, bits}, {{whole_weight, 0, 0, 0}});
        const bool is_integer = texture->encoding == WP_DETAIL_SIGNED || texture->encoding == WP_DETAIL_UNSIGNED;
        result.at[place] = is_integer ? converted(texture, bits, channel) : bits_of(alone.result(texture, channel));
    }
    return result;
}

}  // namespace sampling
}  // namespace detail
}  // namespace waveport
