#include "bytes.h"
#include <cuda.h>
#include <cuda_runtime_api.h>

int capability_in_c(void) {
    CUcontext context;
    int major = 0, minor = 0;
    cuDevicePrimaryCtxRetain(&context, 0);
    cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0);
    cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0);
    return major * 10 + minor;
}

int has_failed(void) { return cudaGetLastError() != cudaSuccess; }

const char *embedded(void) { return (const char *)bytes; }
