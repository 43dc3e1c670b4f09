// Device queries that report CUDA's warp size, 32, which is the one that ported kernels have.
#pragma once

#include <hip/hip_runtime_api.h>

static inline hipError_t wp_getDeviceProperties(hipDeviceProp_t *properties, int device) {
    const hipError_t status = hipGetDeviceProperties(properties, device);
    if (status == hipSuccess) properties->warpSize = 32;
    return status;
}

static inline hipError_t wp_deviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int device) {
    const hipError_t status = hipDeviceGetAttribute(value, attribute, device);
    if (status == hipSuccess && attribute == hipDeviceAttributeWarpSize) *value = 32;
    return status;
}
