#include "field.h"

float4 *new_points(int count) {
    struct cudaDeviceProp properties;
    void *memory = NULL;
    if (cudaGetDeviceProperties(&properties, 0) != cudaSuccess || properties.warpSize != 32) return NULL;
    if (cudaMallocHost(&memory, count * sizeof(float4)) != cudaSuccess) return NULL;
    for (int i = 0; i < count; ++i) ((float4 *)memory)[i] = make_float4(i, 1, -i, 0);
    return memory;
}
