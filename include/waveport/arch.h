// The values of CUDA's version macros. Tests of them pick the code that an H100 runs under CUDA 12.8,
// of the series whose API HIP mirrors. The macros cannot keep their names: HIP's own headers test them.
#pragma once

#ifdef __HIP_DEVICE_COMPILE__
#define WP_CUDA_ARCH 900
#endif

#ifdef __HIPCC__
#define WP_CUDA_ARCH_LIST 900
#define WP_CUDACC_VER_MAJOR 12
#define WP_CUDACC_VER_MINOR 8
#define WP_CUDACC_VER_BUILD 0
#endif

#define WP_CUDA_VERSION 12080

// The calling convention of callbacks, which only Windows has.
#define WP_CALLBACK
