// For a C file that has vector types. HIP gives them no alignment in C, so a struct would differ from the kernels' one.
#pragma once

#include <hip/hip_runtime_api.h>

#ifndef __cplusplus
#define WP_ALIGN(type, bytes) typedef type type __attribute__((aligned(bytes)));
#define WP_ALIGN_VECTORS(name)                    \
    WP_ALIGN(name##2, sizeof(name##2))            \
    WP_ALIGN(name##4, sizeof(name##4) < 16 ? sizeof(name##4) : 16)
WP_ALIGN_VECTORS(char)
WP_ALIGN_VECTORS(uchar)
WP_ALIGN_VECTORS(short)
WP_ALIGN_VECTORS(ushort)
WP_ALIGN_VECTORS(int)
WP_ALIGN_VECTORS(uint)
WP_ALIGN_VECTORS(long)
WP_ALIGN_VECTORS(ulong)
WP_ALIGN_VECTORS(longlong)
WP_ALIGN_VECTORS(ulonglong)
WP_ALIGN_VECTORS(float)
WP_ALIGN_VECTORS(double)
#undef WP_ALIGN_VECTORS
#undef WP_ALIGN
#endif
