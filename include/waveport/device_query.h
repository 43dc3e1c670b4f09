// Device queries that agree with the ported code: warps of 32 lanes, the compute capability and the version that
// its conditions see, and CUDA's limits on a launch. This header is also C.
#pragma once

#include <waveport/arch.h>
#include <waveport/device_attributes.h>
#include <waveport/launch_limits.h>

// All files are told of one GPU: the oldest that runs the code of each.
static inline int wp_detail_capability(void) {
    return wp_detail_newest_capability ? wp_detail_newest_capability : WP_CAPABILITY;
}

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
    properties->textureAlignment = properties->surfaceAlignment = WP_DETAIL_TEXTURE_ALIGNMENT;
    properties->texturePitchAlignment = WP_DETAIL_PITCH_ALIGNMENT;
}

static inline hipError_t wp_getDeviceProperties(hipDeviceProp_t *properties, int device) {
    const hipError_t status = hipGetDeviceProperties(properties, device);
    if (status != hipSuccess) return status;
    // HIP leaves this zero. The GPUs with wide wavefronts are those that are built for double precision.
    properties->singleToDoublePrecisionPerfRatio = properties->warpSize == 64 ? 2 : 32;
    // HIP counts only the largest blocks.
    properties->maxBlocksPerMultiProcessor = properties->maxThreadsPerMultiProcessor / 64;
    // ROCm 6 has the sum over all multiprocessors here, and a zero for unified addresses unless the host shares its memory.
    properties->sharedMemPerMultiprocessor = properties->maxSharedMemoryPerMultiProcessor;
    properties->unifiedAddressing = 1;
    properties->warpSize = 32;
    properties->major = wp_detail_capability() / 10;
    properties->minor = wp_detail_capability() % 10;
    properties->maxThreadsDim[2] = WP_MOST_THREADS_Z;
    properties->maxGridSize[1] = properties->maxGridSize[2] = WP_MOST_BLOCKS_YZ;
    properties->sharedMemPerBlockOptin = properties->sharedMemPerBlock;
    properties->sharedMemPerBlock = WP_MOST_SHARED_BYTES;
    wp_detail_set_texture_limits(properties);
    return status;
}

static inline hipError_t wp_deviceGetAttribute(int *value, wp_deviceAttribute_t attribute, int device) {
    hipDeviceProp_t properties;
    const hipError_t status = wp_getDeviceProperties(&properties, device);
    if (status != hipSuccess) return status;
    if (!value) return wp_detail_launch_error = hipErrorInvalidValue;
    switch (attribute) {
#define WP_ANSWER(name, number, property) \
    case WP_DEVICE_ATTRIBUTE_##name: return *value = (int)properties.property, hipSuccess;
        WP_DETAIL_DEVICE_ATTRIBUTES(WP_ANSWER)
#undef WP_ANSWER
    case WP_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
        return hipDeviceGetAttribute(value, hipDeviceAttributeVirtualMemoryManagementSupported, device);
    case WP_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR:
        return hipDeviceGetAttribute(value, hipDeviceAttributeCanUseStreamWaitValue, device);
    default: return wp_detail_launch_error = hipErrorInvalidValue;
    }
}

// HIP has the same attributes in the same order, and counts them from 0.
static inline hipError_t wp_deviceGetP2PAttribute(int *value, wp_peerAttribute_t attribute, int from, int to) {
    if (attribute < WP_PEER_ATTRIBUTE_PERFORMANCE_RANK || attribute > WP_PEER_ATTRIBUTE_ARRAY_ACCESS_SUPPORTED)
        return wp_detail_launch_error = hipErrorInvalidValue;
    return hipDeviceGetP2PAttribute(value, (hipDeviceP2PAttr)(attribute - 1), from, to);
}

static inline hipError_t wp_deviceComputeCapability(int *major, int *minor, hipDevice_t device) {
    const hipError_t status = hipDeviceComputeCapability(major, minor, device);
    if (status == hipSuccess) *major = wp_detail_capability() / 10, *minor = wp_detail_capability() % 10;
    return status;
}

// The version of both the runtime and the driver.
static inline hipError_t wp_getVersion(int *version) {
    const hipError_t status = hipRuntimeGetVersion(version);
    if (status == hipSuccess) *version = WP_CUDA_VERSION;
    return status;
}
