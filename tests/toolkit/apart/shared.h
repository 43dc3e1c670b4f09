#pragma once
struct float4;
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>

extern "C" int capability_in_c();
extern "C" int has_failed();
extern "C" const char *embedded();
int capability_in_cuda(), tasks_in_order();
const void *some_kernel();
float sum(__half a, __half2 b, __nv_bfloat16 c, __nv_bfloat162 d, __nv_fp8_e4m3 e, float3 f);
float ends(const float4 *vector, const __nv_bfloat16 *factor, const cudaDeviceProp *properties);
void tag(float *values, int *tags, int *seen);
void exchange(const int *in, int *out, int *before);
