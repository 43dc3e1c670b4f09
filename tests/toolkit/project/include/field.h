// Shared by files that nvcc, g++ and gcc compile, so they must agree on these types and on the symbols.
#pragma once

// Projects declare this themselves, to keep CUDA's headers out of their own.
typedef struct CUstream_st *cudaStream_t;

#include <cuda_runtime.h>

#ifdef __cplusplus
float3 total(const float4 *points, int count, cudaStream_t stream);
const char *where_total_is(int *line);
int architecture();
int count_in_parallel(int trips);
void set_scale(float value);
extern "C" {
#endif

float4 *new_points(int count);

#ifdef __cplusplus
}
#endif
