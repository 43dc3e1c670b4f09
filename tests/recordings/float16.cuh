// Lets the recorder take half and bfloat16 results.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "record.cuh"

__host__ __device__ inline u64 bitsOf(__half value) { return halfBits(__half_as_ushort(value)); }
__host__ __device__ inline u64 bitsOf(__nv_bfloat16 value) { return bf16Bits(__bfloat16_as_ushort(value)); }
__host__ __device__ inline u64 bitsOf(__half2 value) { return bitsOf(value.x) | bitsOf(value.y) << 16; }
__host__ __device__ inline u64 bitsOf(__nv_bfloat162 value) { return bitsOf(value.x) | bitsOf(value.y) << 16; }
