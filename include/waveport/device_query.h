// Device queries that agree with the ported code: warps of 32 lanes, the compute capability and the version that
// its conditions see, and CUDA's limits on a launch. This header is also C.
#pragma once

#include <stddef.h>
#include <waveport/arch.h>
#include <waveport/launch_limits.h>

// The port's textures have an H100's limits on every target, with or without a texture unit.
static inline void wp_detail_set_texture_limits(hipDeviceProp_t *properties) {
#define WP_LIMIT(field, ...)                                        \
    {                                                               \
        const int sizes[] = {__VA_ARGS__};                          \
        __builtin_memcpy(&properties->field, sizes, sizeof sizes);  \
    }
    WP_LIMIT(maxTexture1D, 131072) WP_LIMIT(maxTexture1DMipmap, 32768) WP_LIMIT(maxTexture1DLinear, 1 << 28)
    WP_LIMIT(maxTexture2D, 131072, 65536) WP_LIMIT(maxTexture2DMipmap, 32768, 32768)
    WP_LIMIT(maxTexture2DLinear, 131072, 65000, 2097120) WP_LIMIT(maxTexture2DGather, 32768, 32768)
    WP_LIMIT(maxTexture3D, 16384, 16384, 16384) WP_LIMIT(maxTexture3DAlt, 8192, 8192, 32768)
    WP_LIMIT(maxTexture1DLayered, 32768, 2048) WP_LIMIT(maxTexture2DLayered, 32768, 32768, 2048)
    WP_LIMIT(maxTextureCubemap, 32768) WP_LIMIT(maxTextureCubemapLayered, 32768, 2046)
    WP_LIMIT(maxSurface1D, 32768) WP_LIMIT(maxSurface2D, 131072, 65536) WP_LIMIT(maxSurface3D, 16384, 16384, 16384)
    WP_LIMIT(maxSurface1DLayered, 32768, 2048) WP_LIMIT(maxSurface2DLayered, 32768, 32768, 2048)
    WP_LIMIT(maxSurfaceCubemap, 32768) WP_LIMIT(maxSurfaceCubemapLayered, 32768, 2046)
#undef WP_LIMIT
    properties->textureAlignment = properties->surfaceAlignment = 512;
    properties->texturePitchAlignment = 32;
}

static inline hipError_t wp_getDeviceProperties(hipDeviceProp_t *properties, int device) {
    const hipError_t status = hipGetDeviceProperties(properties, device);
    if (status != hipSuccess) return status;
    properties->warpSize = 32;
    properties->major = WP_CAPABILITY_MAJOR;
    properties->minor = WP_CAPABILITY_MINOR;
    properties->maxThreadsDim[2] = WP_MOST_THREADS_Z;
    properties->maxGridSize[1] = properties->maxGridSize[2] = WP_MOST_BLOCKS_YZ;
    properties->sharedMemPerBlockOptin = properties->sharedMemPerBlock;
    properties->sharedMemPerBlock = WP_MOST_SHARED_BYTES;
    wp_detail_set_texture_limits(properties);
    return status;
}

// HIP lacks an attribute for most limits of textures. Such an attribute is the place of its property, beyond HIP's own.
enum { WP_FIRST_LIMIT = 24000 };
#define WP_LIMIT_ATTRIBUTE(field) ((hipDeviceAttribute_t)(WP_FIRST_LIMIT + offsetof(hipDeviceProp_t, field)))

// It also answers for the attributes that HIP has only as properties.
static inline hipError_t wp_deviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int device) {
    hipDeviceProp_t properties;
    const size_t place = (size_t)attribute - WP_FIRST_LIMIT;
    if (place <= sizeof properties - sizeof *value && value) {
        const hipError_t status = wp_getDeviceProperties(&properties, device);
        if (status == hipSuccess) __builtin_memcpy(value, (const char *)&properties + place, sizeof *value);
        return status;
    }
#define WP_ANSWER(name, field)                                                 \
    if (attribute == hipDeviceAttribute##name && value) {                      \
        const hipError_t status = wp_getDeviceProperties(&properties, device); \
        if (status == hipSuccess) *value = (int)properties.field;              \
        return status;                                                         \
    }
    WP_ANSWER(WarpSize, warpSize)
    WP_ANSWER(ComputeCapabilityMajor, major)
    WP_ANSWER(ComputeCapabilityMinor, minor)
    WP_ANSWER(MaxBlockDimZ, maxThreadsDim[2])
    WP_ANSWER(MaxGridDimY, maxGridSize[1])
    WP_ANSWER(MaxGridDimZ, maxGridSize[2])
    WP_ANSWER(MaxSharedMemoryPerBlock, sharedMemPerBlock)
    WP_ANSWER(SharedMemPerBlockOptin, sharedMemPerBlockOptin)
    WP_ANSWER(TextureAlignment, textureAlignment)
    WP_ANSWER(TexturePitchAlignment, texturePitchAlignment)
    WP_ANSWER(SurfaceAlignment, surfaceAlignment)
    WP_ANSWER(MaxTexture1DWidth, maxTexture1D)
    WP_ANSWER(MaxTexture1DLinear, maxTexture1DLinear)
    WP_ANSWER(MaxTexture2DWidth, maxTexture2D[0])
    WP_ANSWER(MaxTexture2DHeight, maxTexture2D[1])
    WP_ANSWER(MaxTexture3DWidth, maxTexture3D[0])
    WP_ANSWER(MaxTexture3DHeight, maxTexture3D[1])
    WP_ANSWER(MaxTexture3DDepth, maxTexture3D[2])
    WP_ANSWER(MaxSurface1DLayered, maxSurface1DLayered[0])
    WP_ANSWER(MaxSurfaceCubemap, maxSurfaceCubemap)
    WP_ANSWER(MaxSurfaceCubemapLayered, maxSurfaceCubemapLayered[0])
    WP_ANSWER(MaxTexture1DLayered, maxTexture1DLayered[0])
    WP_ANSWER(MaxTextureCubemapLayered, maxTextureCubemapLayered[0])
    WP_ANSWER(SingleToDoublePrecisionPerfRatio, singleToDoublePrecisionPerfRatio)
    WP_ANSWER(TccDriver, tccDriver)
#undef WP_ANSWER
    return hipDeviceGetAttribute(value, attribute, device);
}

static inline hipError_t wp_deviceComputeCapability(int *major, int *minor, hipDevice_t device) {
    const hipError_t status = hipDeviceComputeCapability(major, minor, device);
    if (status == hipSuccess) *major = WP_CAPABILITY_MAJOR, *minor = WP_CAPABILITY_MINOR;
    return status;
}

// The version of both the runtime and the driver.
static inline hipError_t wp_getVersion(int *version) {
    const hipError_t status = hipRuntimeGetVersion(version);
    if (status == hipSuccess) *version = WP_CUDA_VERSION;
    return status;
}
