// CUDA's texture functions, as loads and arithmetic.
#pragma once

#include <waveport/texture_layout.h>

#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#include <waveport/texel_types.h>
#include <waveport/texture_sampling.h>

namespace waveport {
namespace detail {
namespace sampling {

// A null object, and a reference that is not bound, give zeros.
WP_DETAIL_SAMPLING Texture texture_of(unsigned long long object) {
    static constexpr wp_detail_texture nothing = {};
    return object ? (Texture)object : (Texture)&nothing;
}

template <typename T>
using Channels = Words<texel_type<T>::channels>;

// Each channel keeps the low bits of its word.
template <typename T>
WP_DETAIL_SAMPLING T narrowed(Channels<T> words) {
    static_assert(texel_type<T>::is_valid, "a texel has one, two or four channels of up to 32 bits");
    constexpr int bytes = sizeof(typename texel_type<T>::channel);
    T texel;
    for (int channel = 0; channel < texel_type<T>::channels; ++channel)
        __builtin_memcpy(reinterpret_cast<char *>(&texel) + channel * bytes, &words.at[channel], bytes);
    return texel;
}

// Whether the texels are of the type asked for, and coordinates need only be clamped.
template <typename T>
WP_DETAIL_SAMPLING bool is_direct(Texture texture, unsigned shape) {
    using Texel = texel_type<T>;
    return texture->direct_layout == WP_DETAIL_LAYOUT(shape, Texel::channels, sizeof(typename Texel::channel));
}

template <typename T>
WP_DETAIL_SAMPLING T loaded(Address address) {
    T texel;
    load<sizeof(T)>(&texel, address);
    return texel;
}

WP_DETAIL_SAMPLING unsigned nearest(float coordinate, unsigned size) {
    return unsigned(clamped(coordinate, 0.0f, float(size - 1)));
}

template <typename T, int Shape>
WP_DETAIL_SAMPLING T fetch(Texture texture, Place place) {
    const Address texels = texture->texels;
    const unsigned width = texture->width, height = texture->height, depth = texture->depth, pitch = texture->pitch;
    if (Shape == WP_DETAIL_CUBE || !is_direct<T>(texture, Shape))
        return narrowed<T>(sample<Shape, texel_type<T>::channels>(texture, place, 0));
    const unsigned slice = Shape == WP_DETAIL_VOLUME ? nearest(place.z, depth) : place.slice;
    const unsigned row = Shape == WP_DETAIL_LINE ? slice : slice * height + nearest(place.y, height);
    return loaded<T>(texels + 1ull * row * pitch + nearest(place.x, width) * unsigned(sizeof(T)));
}

template <typename T, int Shape>
WP_DETAIL_SAMPLING T fetch(Texture texture, Place place, float level) {
    return narrowed<T>(sample<Shape, texel_type<T>::channels>(texture, place, biased_level(texture, level)));
}

template <typename T>
WP_DETAIL_SAMPLING T fetch_by_index(Texture texture, unsigned index) {
    const Address texels = texture->texels;
    const unsigned width = texture->width, direct_width = is_direct<T>(texture, WP_DETAIL_LINE) ? width : 0;
    if (__builtin_expect(index < direct_width, 1)) return loaded<T>(texels + index * unsigned(sizeof(T)));
    Channels<T> words = {};
    if (texture->shape == WP_DETAIL_LINE && index < width)
        words = texel_at<texel_type<T>::channels>(texture, image_at(texture, 0), index, 0, 0);
    return narrowed<T>(words);
}

}  // namespace sampling
}  // namespace detail
}  // namespace waveport

// A function in its two forms: one returns the texel, and the other stores it.
#define WP_DETAIL_LIST(...) __VA_ARGS__
#define WP_DETAIL_FETCH(name, parameters, arguments, ...)                                                  \
    template <typename T>                                                                                  \
    __device__ __forceinline__ T name(wp_textureObject_t object, WP_DETAIL_LIST parameters) {              \
        namespace sampling = waveport::detail::sampling;                                                   \
        const sampling::Texture texture = sampling::texture_of(object);                                    \
        return __VA_ARGS__;                                                                                \
    }                                                                                                      \
    template <typename T>                                                                                  \
    __device__ __forceinline__ void name(T *texel, wp_textureObject_t object, WP_DETAIL_LIST parameters) { \
        *texel = name<T>(object, WP_DETAIL_LIST arguments);                                                \
    }
// The same with and without a level of detail.
#define WP_DETAIL_FETCHES(name, shape, parameters, arguments, ...)                                          \
    WP_DETAIL_FETCH(name, parameters, arguments, sampling::fetch<T, shape>(texture, __VA_ARGS__))           \
    WP_DETAIL_FETCH(name##Lod, (WP_DETAIL_LIST parameters, float level), (WP_DETAIL_LIST arguments, level), \
                    sampling::fetch<T, shape>(texture, __VA_ARGS__, level))

WP_DETAIL_FETCH(wp_tex1Dfetch, (int index), (index), sampling::fetch_by_index<T>(texture, index))
WP_DETAIL_FETCHES(wp_tex1D, WP_DETAIL_PLANE, (float x), (x), {x, 0, 0, 0})
WP_DETAIL_FETCHES(wp_tex2D, WP_DETAIL_PLANE, (float x, float y), (x, y), {x, y, 0, 0})
WP_DETAIL_FETCHES(wp_tex3D, WP_DETAIL_VOLUME, (float x, float y, float z), (x, y, z), {x, y, z, 0})
WP_DETAIL_FETCHES(wp_tex1DLayered, WP_DETAIL_LINE, (float x, int layer), (x, layer),
                  {x, 0, 0, sampling::clamped_layer(texture, layer)})
WP_DETAIL_FETCHES(wp_tex2DLayered, WP_DETAIL_PLANE, (float x, float y, int layer), (x, y, layer),
                  {x, y, 0, sampling::clamped_layer(texture, layer)})
WP_DETAIL_FETCHES(wp_texCubemap, WP_DETAIL_CUBE, (float x, float y, float z), (x, y, z), sampling::on_cube(x, y, z, 0))
WP_DETAIL_FETCHES(wp_texCubemapLayered, WP_DETAIL_CUBE, (float x, float y, float z, int layer), (x, y, z, layer),
                  sampling::on_cube(x, y, z, sampling::clamped_layer(texture, layer)))
WP_DETAIL_FETCH(wp_tex2Dgather, (float x, float y, int channel = 0), (x, y, channel),
                sampling::narrowed<T>(sampling::gather(texture, x, y, channel)))

#undef WP_DETAIL_FETCHES
#undef WP_DETAIL_FETCH
#undef WP_DETAIL_LIST
#endif
