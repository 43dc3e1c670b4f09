// The values of CUDA's version macros. Tests of them pick the code that an H100 runs under CUDA 12.8,
// of the series whose API HIP mirrors. The macros cannot keep their names: HIP's own headers test them.
#pragma once

// What the host is told of the device and of its kernels.
#define WP_CAPABILITY_MAJOR 9
#define WP_CAPABILITY_MINOR 0
#define WP_CAPABILITY 90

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

// nvcc's host compiler, taken to be GCC 12.2. clang reports itself as GCC 4.2.
#define WP_GNUC 12
#define WP_GNUC_MINOR 2
#define WP_GNUC_PATCHLEVEL 0
#define WP_GNUC_PREREQ(major, minor) (WP_GNUC * 100 + WP_GNUC_MINOR >= (major) * 100 + (minor))

// The calling convention of callbacks, which only Windows has.
#define WP_CALLBACK
