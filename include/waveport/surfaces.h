// CUDA's surface functions, as loads and stores. A surface has no format: x counts bytes.
#pragma once

#include <waveport/texture_fetch.h>

#ifdef __HIPCC__
namespace waveport {
namespace detail {
namespace sampling {

// The address of an access, or 0 if it is outside the surface and is to be dropped.
template <int Bytes>
WP_DETAIL_SAMPLING Address surface_address(unsigned long long object, unsigned shape, int x, int y, int slice,
                                           int mode) {
    const Texture surface = texture_of(object);
    const unsigned columns = surface->width * surface->channels * surface->channel_bytes / Bytes,
                   rows = surface->height;
    const unsigned slices = surface->depth * surface->layers;
    if (x % Bytes != 0) __builtin_trap();
    if (mode == WP_BOUNDARY_CLAMP) {
        x = clamped(x, 0, int(columns - 1) * Bytes), y = clamped(y, 0, int(rows - 1));
        slice = clamped(slice, 0, int(slices - 1));
    }
    const bool is_inside =
        (surface->shape == shape) & (unsigned(x) / Bytes < columns) & (unsigned(y) < rows) & (unsigned(slice) < slices);
    if (!is_inside && mode == WP_BOUNDARY_TRAP) __builtin_trap();
    return is_inside ? surface->texels + 1ull * (slice * rows + y) * surface->pitch + unsigned(x) : 0;
}

template <typename T>
WP_DETAIL_SAMPLING T read_surface(Address address) {
    T texel;
    __builtin_memset(static_cast<void *>(&texel), 0, sizeof texel);
    if (address) load<sizeof(T)>(&texel, address);
    return texel;
}

template <typename T>
WP_DETAIL_SAMPLING void write_surface(Address address, T texel) {
    typename Unit<sizeof(T)>::type unit;
    __builtin_memcpy(&unit, &texel, sizeof texel);
    if (address) *(WP_DETAIL_IN_GLOBAL typename Unit<sizeof(T)>::type *)address = unit;
}

}  // namespace sampling
}  // namespace detail
}  // namespace waveport

#define WP_DETAIL_LIST(...) __VA_ARGS__
#define WP_DETAIL_SURFACE(name, parameters, ...)                                                               \
    template <typename T>                                                                                      \
    __device__ __forceinline__ T name##read(wp_surfaceObject_t object, WP_DETAIL_LIST parameters,              \
                                            wp_surfaceBoundaryMode mode = WP_BOUNDARY_TRAP) {                  \
        namespace sampling = waveport::detail::sampling;                                                       \
        return sampling::read_surface<T>(sampling::surface_address<sizeof(T)>(object, __VA_ARGS__, mode));     \
    }                                                                                                          \
    template <typename T>                                                                                      \
    __device__ __forceinline__ void name##read(T *texel, wp_surfaceObject_t object, WP_DETAIL_LIST parameters, \
                                               wp_surfaceBoundaryMode mode = WP_BOUNDARY_TRAP) {               \
        namespace sampling = waveport::detail::sampling;                                                       \
        *texel = sampling::read_surface<T>(sampling::surface_address<sizeof(T)>(object, __VA_ARGS__, mode));   \
    }                                                                                                          \
    template <typename T>                                                                                      \
    __device__ __forceinline__ void name##write(T texel, wp_surfaceObject_t object, WP_DETAIL_LIST parameters, \
                                                wp_surfaceBoundaryMode mode = WP_BOUNDARY_TRAP) {              \
        namespace sampling = waveport::detail::sampling;                                                       \
        sampling::write_surface(sampling::surface_address<sizeof(T)>(object, __VA_ARGS__, mode), texel);       \
    }

// The number of a surface's layer has 16 bits.
WP_DETAIL_SURFACE(wp_surf1D, (int x), WP_DETAIL_PLANE, x, 0, 0)
WP_DETAIL_SURFACE(wp_surf2D, (int x, int y), WP_DETAIL_PLANE, x, y, 0)
WP_DETAIL_SURFACE(wp_surf3D, (int x, int y, int z), WP_DETAIL_VOLUME, x, y, z)
WP_DETAIL_SURFACE(wp_surf1DLayered, (int x, int layer), WP_DETAIL_LINE, x, 0, layer & 0xffff)
WP_DETAIL_SURFACE(wp_surf2DLayered, (int x, int y, int layer), WP_DETAIL_PLANE, x, y, layer & 0xffff)
WP_DETAIL_SURFACE(wp_surfCubemap, (int x, int y, int face), WP_DETAIL_PLANE, x, y, face & 0xffff)
WP_DETAIL_SURFACE(wp_surfCubemapLayered, (int x, int y, int layer_face), WP_DETAIL_PLANE, x, y, layer_face & 0xffff)

#undef WP_DETAIL_SURFACE
#undef WP_DETAIL_LIST
#endif
