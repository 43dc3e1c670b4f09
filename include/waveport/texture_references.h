// The texture and surface references of CUDA 11 and before.
//
// A reference is a variable in constant memory that holds an object. The host's own copy of the variable holds its
// settings. That copy starts as zeros, and no constructor runs for it.
#pragma once

#include <waveport/surfaces.h>
#include <waveport/texture_objects.h>

#ifdef __HIPCC__
#include <waveport/vector_types.h>

struct wp_textureReference;

namespace waveport {
namespace detail {

struct Binding {
    wp_textureObject_t object;
    // The rest is the host's.
    bool is_bound;
    hipResourceDesc resource;
    size_t offset;
    // A texture's type has its read mode, which is noted here whenever its address is taken.
    bool has_read_mode;
    hipTextureReadMode read_mode;
};

inline hipError_t update(wp_textureReference *reference);

// A setting of a reference. As in CUDA, a change applies to the next launch, whether or not the reference is bound.
template <typename T, int Default = 0>
class Setting {
public:
    __host__ operator T() const { return is_set_ ? value_ : T(Default); }
    __host__ Setting &operator=(T value) {
        const bool changes = T(*this) != value;
        value_ = value, is_set_ = true;
        if (changes && owner_) (void)update(owner_);
        return *this;
    }
    __host__ Setting &operator=(const Setting &other) { return *this = T(other); }
    Setting() = default;
    Setting(const Setting &) = default;

    __host__ T read_for(wp_textureReference *owner) { return owner_ = owner, T(*this); }

private:
    T value_;
    bool is_set_;
    wp_textureReference *owner_;
};

}  // namespace detail
}  // namespace waveport

struct wp_textureReference {
    waveport::detail::Binding binding;
    waveport::detail::Setting<int> normalized, sRGB, disableTrilinearOptimization;
    waveport::detail::Setting<hipTextureFilterMode> filterMode, mipmapFilterMode;
    waveport::detail::Setting<hipTextureAddressMode, hipAddressModeClamp> addressMode[3];
    waveport::detail::Setting<unsigned> maxAnisotropy;
    waveport::detail::Setting<float> mipmapLevelBias, minMipmapLevelClamp, maxMipmapLevelClamp;
};

struct wp_surfaceReference {
    waveport::detail::Binding binding;
};

namespace waveport {
namespace detail {

// The member `channelDesc`, which describes `T` until it is given another value.
template <typename T>
class FormatSetting {
public:
    __host__ operator const hipChannelFormatDesc &() const { return *&*this; }
    __host__ const hipChannelFormatDesc *operator&() const {
        static const hipChannelFormatDesc usual = wp_createChannelDesc<T>();
        return value_.x ? &value_ : &usual;
    }
    __host__ void operator=(const hipChannelFormatDesc &value) { value_ = value; }

private:
    hipChannelFormatDesc value_;
};

// Launches that are under way keep what they were launched with, so they must end before a description changes.
inline hipError_t publish(Binding &binding, const wp_detail_object &description) {
    WP_DETAIL_TRY(hipDeviceSynchronize());
    // Each device has its own copy of the variable, and a reset clears it.
    const void *symbol = &binding;
    WP_DETAIL_TRY(hipMemcpyFromSymbol(&binding.object, symbol, sizeof binding.object, 0, hipMemcpyDeviceToHost));
    if (binding.object) return wp_detail_upload(binding.object, &description);
    WP_DETAIL_TRY(wp_detail_create(&binding.object, &description));
    return hipMemcpyToSymbol(symbol, &binding.object, sizeof binding.object, 0, hipMemcpyHostToDevice);
}

inline hipError_t update(wp_textureReference *reference) {
    wp_textureDesc sampling = {};
    for (int axis = 0; axis < 3; ++axis) sampling.addressMode[axis] = reference->addressMode[axis].read_for(reference);
    sampling.filterMode = reference->filterMode.read_for(reference);
    if (reference->binding.resource.resType == hipResourceTypeLinear) sampling.filterMode = hipFilterModePoint;
    sampling.readMode = reference->binding.read_mode;
    sampling.sRGB = reference->sRGB.read_for(reference);
    sampling.normalizedCoords = reference->normalized.read_for(reference);
    sampling.maxAnisotropy = reference->maxAnisotropy.read_for(reference);
    sampling.mipmapFilterMode = reference->mipmapFilterMode.read_for(reference);
    sampling.mipmapLevelBias = reference->mipmapLevelBias.read_for(reference);
    sampling.minMipmapLevelClamp = reference->minMipmapLevelClamp.read_for(reference);
    sampling.maxMipmapLevelClamp = reference->maxMipmapLevelClamp.read_for(reference);
    wp_detail_object description;
    if (!reference->binding.is_bound) return hipSuccess;
    WP_DETAIL_TRY(wp_detail_describe_object(&description, &reference->binding.resource, &sampling));
    return publish(reference->binding, description);
}

// Moves the start of linear or pitched memory back to an aligned address, and returns by how many bytes.
inline size_t align(hipResourceDesc &resource) {
    size_t bytes = 0;
    if (resource.resType == hipResourceTypeLinear) {
        auto &line = resource.res.linear;
        bytes = wp_detail_misalignment(line.devPtr);
        line.devPtr = static_cast<char *>(line.devPtr) - bytes;
        if (line.sizeInBytes < size_t(wp_detail_texel_bytes(line.desc)) << 28) line.sizeInBytes += bytes;
    } else if (resource.resType == hipResourceTypePitch2D && wp_detail_is_format(resource.res.pitch2D.desc)) {
        auto &rows = resource.res.pitch2D;
        bytes = wp_detail_misalignment(rows.devPtr);
        rows.devPtr = static_cast<char *>(rows.devPtr) - bytes, rows.width += bytes / wp_detail_texel_bytes(rows.desc);
    }
    return bytes;
}

inline hipError_t bind(const wp_textureReference *given, hipResourceDesc resource, size_t *offset = nullptr) {
    wp_textureReference *reference = const_cast<wp_textureReference *>(given);
    if (!reference) return wp_detail_refuse(WP_ERROR_INVALID_TEXTURE);
    if (!reference->binding.has_read_mode) wp_detail_stop_for_texture("binding a texture through its base class");
    // The program has to add the offset in its fetches, and so must have asked for it.
    const size_t bytes = align(resource);
    if (bytes && !offset) return wp_detail_refuse(hipErrorInvalidValue);
    if (offset) *offset = bytes;
    reference->binding.offset = bytes;
    reference->binding.resource = resource;
    reference->binding.is_bound = true;
    const hipError_t status = update(reference);
    reference->binding.is_bound = status == hipSuccess;
    return status;
}

inline hipResourceDesc resource_of(hipArray_const_t array) {
    hipResourceDesc resource = {};
    resource.resType = hipResourceTypeArray;
    resource.res.array.array = const_cast<hipArray_t>(array);
    return resource;
}

// A plain vector has the program's own operators, and converts to HIP's. HIP's bytes are `char`.
template <typename Channel, int Count>
using plain_vector = typename plain<HIP_vector_type<
    typename std::conditional<std::is_same<Channel, signed char>::value, char, Channel>::type, Count>>::type;

// What a fetch returns: the texel, or as many floats.
template <typename T, hipTextureReadMode Mode> struct fetched {
    using type = T;
};
template <typename T> struct fetched<T, hipReadModeNormalizedFloat> {
    using type = typename std::conditional<std::is_arithmetic<T>::value, float,
                                           plain_vector<float, texel_type<T>::channels>>::type;
};

}  // namespace detail
}  // namespace waveport

template <typename T, int Type = hipTextureType1D, hipTextureReadMode Mode = hipReadModeElementType>
struct wp_texture : wp_textureReference {
    using Fetched = typename waveport::detail::fetched<T, Mode>::type;

    waveport::detail::FormatSetting<T> channelDesc;

    __host__ wp_texture *operator&() const {
        wp_texture *self = const_cast<wp_texture *>(this);
        self->binding.has_read_mode = true, self->binding.read_mode = Mode;
        return self;
    }
    __device__ const wp_texture *operator&() const { return this; }
};

template <typename T, int Type = hipTextureType1D>
struct wp_surface : wp_surfaceReference {
    __host__ __device__ operator wp_surfaceObject_t() const { return binding.object; }
};

inline hipError_t wp_unbindTexture(const wp_textureReference *reference) {
    if (!reference) return wp_detail_refuse(WP_ERROR_INVALID_TEXTURE);
    const_cast<wp_textureReference *>(reference)->binding.is_bound = false;
    return hipSuccess;
}

inline hipError_t wp_bindTexture(size_t *offset, const wp_textureReference *reference, const void *texels,
                                 const hipChannelFormatDesc *format, size_t bytes = ~0u) {
    if (!format) return wp_detail_refuse(WP_ERROR_INVALID_CHANNEL_DESCRIPTOR);
    if (!texels) return wp_unbindTexture(reference);
    const size_t most = size_t(wp_detail_texel_bytes(*format)) << 28;
    hipResourceDesc resource = {};
    resource.resType = hipResourceTypeLinear;
    resource.res.linear = {const_cast<void *>(texels), *format, bytes == ~0u ? most : bytes};
    return waveport::detail::bind(reference, resource, offset);
}

inline hipError_t wp_bindTexture2D(size_t *offset, const wp_textureReference *reference, const void *texels,
                                   const hipChannelFormatDesc *format, size_t width, size_t height, size_t pitch) {
    if (!format) return wp_detail_refuse(WP_ERROR_INVALID_CHANNEL_DESCRIPTOR);
    hipResourceDesc resource = {};
    resource.resType = hipResourceTypePitch2D;
    resource.res.pitch2D = {const_cast<void *>(texels), *format, width, height, pitch};
    return waveport::detail::bind(reference, resource, offset);
}

// An array has its own format.
inline hipError_t wp_bindTextureToArray(const wp_textureReference *reference, hipArray_const_t array,
                                        const hipChannelFormatDesc *) {
    return waveport::detail::bind(reference, waveport::detail::resource_of(array));
}

inline hipError_t wp_bindTextureToMipmappedArray(const wp_textureReference *reference, hipMipmappedArray_const_t mipmap,
                                                 const hipChannelFormatDesc *) {
    hipResourceDesc resource = {};
    resource.resType = hipResourceTypeMipmappedArray;
    resource.res.mipmap.mipmap = const_cast<hipMipmappedArray_t>(mipmap);
    return waveport::detail::bind(reference, resource);
}

inline hipError_t wp_bindSurfaceToArray(const wp_surfaceReference *reference, hipArray_const_t array,
                                        const hipChannelFormatDesc *) {
    const hipResourceDesc resource = waveport::detail::resource_of(array);
    wp_detail_object description;
    if (!reference) return wp_detail_refuse(hipErrorInvalidValue);
    WP_DETAIL_TRY(wp_detail_describe_surface(&description, &resource));
    return waveport::detail::publish(const_cast<wp_surfaceReference *>(reference)->binding, description);
}

inline hipError_t wp_bindSurfaceToArray(const wp_surfaceReference &reference, hipArray_const_t array,
                                        const hipChannelFormatDesc & = {}) {
    return wp_bindSurfaceToArray(&reference, array, nullptr);
}

inline hipError_t wp_getTextureReference(const wp_textureReference **reference, const wp_textureReference *symbol) {
    return *reference = symbol, hipSuccess;
}
inline hipError_t wp_getSurfaceReference(const wp_surfaceReference **reference, const wp_surfaceReference *symbol) {
    return *reference = symbol, hipSuccess;
}

#define WP_DETAIL_FOR_REFERENCE template <typename T, int Type, hipTextureReadMode Mode>
#define WP_DETAIL_REFERENCE const wp_texture<T, Type, Mode> &reference

WP_DETAIL_FOR_REFERENCE hipError_t wp_bindTexture(size_t *offset, WP_DETAIL_REFERENCE, const void *texels,
                                                  const hipChannelFormatDesc &format, size_t bytes = ~0u) {
    return wp_bindTexture(offset, &reference, texels, &format, bytes);
}
WP_DETAIL_FOR_REFERENCE hipError_t wp_bindTexture(size_t *offset, WP_DETAIL_REFERENCE, const void *texels,
                                                  size_t bytes = ~0u) {
    return wp_bindTexture(offset, &reference, texels, &reference.channelDesc, bytes);
}
WP_DETAIL_FOR_REFERENCE hipError_t wp_bindTexture2D(size_t *offset, WP_DETAIL_REFERENCE, const void *texels,
                                                    const hipChannelFormatDesc &format, size_t width, size_t height,
                                                    size_t pitch) {
    return wp_bindTexture2D(offset, &reference, texels, &format, width, height, pitch);
}
WP_DETAIL_FOR_REFERENCE hipError_t wp_bindTexture2D(size_t *offset, WP_DETAIL_REFERENCE, const void *texels,
                                                    size_t width, size_t height, size_t pitch) {
    return wp_bindTexture2D(offset, &reference, texels, &reference.channelDesc, width, height, pitch);
}
WP_DETAIL_FOR_REFERENCE hipError_t wp_bindTextureToArray(WP_DETAIL_REFERENCE, hipArray_const_t array,
                                                         const hipChannelFormatDesc & = {}) {
    return wp_bindTextureToArray(&reference, array, nullptr);
}
WP_DETAIL_FOR_REFERENCE hipError_t wp_bindTextureToMipmappedArray(WP_DETAIL_REFERENCE, hipMipmappedArray_const_t mipmap,
                                                                  const hipChannelFormatDesc & = {}) {
    return wp_bindTextureToMipmappedArray(&reference, mipmap, nullptr);
}
WP_DETAIL_FOR_REFERENCE hipError_t wp_unbindTexture(WP_DETAIL_REFERENCE) { return wp_unbindTexture(&reference); }
WP_DETAIL_FOR_REFERENCE hipError_t wp_getTextureAlignmentOffset(size_t *offset, WP_DETAIL_REFERENCE) {
    if (!offset || !reference.binding.is_bound) return wp_detail_refuse(hipErrorInvalidValue);
    return *offset = reference.binding.offset, hipSuccess;
}

#define WP_DETAIL_FETCH(name)                                                                        \
    template <typename T, int Type, hipTextureReadMode Mode, typename... Coordinates>                \
    __device__ __forceinline__ typename wp_texture<T, Type, Mode>::Fetched name(WP_DETAIL_REFERENCE, \
                                                                                Coordinates... at) { \
        return name<typename wp_texture<T, Type, Mode>::Fetched>(reference.binding.object, at...);   \
    }
#define WP_DETAIL_FETCHES(name) \
    WP_DETAIL_FETCH(name)       \
    WP_DETAIL_FETCH(name##Lod)
WP_DETAIL_FETCH(wp_tex1Dfetch)
WP_DETAIL_FETCHES(wp_tex1D)
WP_DETAIL_FETCHES(wp_tex2D)
WP_DETAIL_FETCHES(wp_tex3D)
WP_DETAIL_FETCHES(wp_tex1DLayered)
WP_DETAIL_FETCHES(wp_tex2DLayered)
WP_DETAIL_FETCHES(wp_texCubemap)
WP_DETAIL_FETCHES(wp_texCubemapLayered)

template <typename T, int Type, hipTextureReadMode Mode, typename Fetched = typename wp_texture<T, Type, Mode>::Fetched,
          typename Four = waveport::detail::plain_vector<typename waveport::detail::texel_type<Fetched>::channel, 4>>
__device__ __forceinline__ Four wp_tex2Dgather(WP_DETAIL_REFERENCE, float x, float y, int channel = 0) {
    return wp_tex2Dgather<Four>(reference.binding.object, x, y, channel);
}

#undef WP_DETAIL_FETCHES
#undef WP_DETAIL_FETCH
#undef WP_DETAIL_REFERENCE
#undef WP_DETAIL_FOR_REFERENCE
#endif
