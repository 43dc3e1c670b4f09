// The values of CUDA's version macros. Unless the build says otherwise, tests of them pick the code that an H100 runs
// under CUDA 12.8, of the series whose API HIP mirrors. The macros cannot keep their names: HIP's own headers test them.
#pragma once

// What the host is told of the device and of its kernels.
#ifndef WP_CAPABILITY
#define WP_CAPABILITY 90
#endif
#define WP_CAPABILITY_MAJOR (WP_CAPABILITY / 10)
#define WP_CAPABILITY_MINOR (WP_CAPABILITY % 10)

// A build sets all three or none.
#ifndef WP_CUDA_VERSION
#define WP_CUDA_MAJOR 12
#define WP_CUDA_MINOR 8
#define WP_CUDA_VERSION 12080
#endif

// Programs turn these into strings and paste them into names, so each has to be one number.
#define WP_DETAIL_APPEND_ZERO(number) number##0
#define WP_DETAIL_TIMES_TEN(number) WP_DETAIL_APPEND_ZERO(number)

#ifdef __HIP_DEVICE_COMPILE__
#define WP_CUDA_ARCH WP_DETAIL_TIMES_TEN(WP_CAPABILITY)
#endif

#ifdef __HIPCC__
#define WP_CUDA_ARCH_LIST WP_DETAIL_TIMES_TEN(WP_CAPABILITY)
#define WP_CUDACC_VER_MAJOR WP_CUDA_MAJOR
#define WP_CUDACC_VER_MINOR WP_CUDA_MINOR
#define WP_CUDACC_VER_BUILD 0
#endif

// nvcc's host compiler, taken to be GCC 12.2. clang reports itself as GCC 4.2.
#define WP_GNUC 12
#define WP_GNUC_MINOR 2
#define WP_GNUC_PATCHLEVEL 0
#define WP_GNUC_PREREQ(major, minor) (WP_GNUC * 100 + WP_GNUC_MINOR >= (major) * 100 + (minor))

// For a function that nvcc was told of both sides only in the device's pass.
#ifdef __HIPCC__
#define WP_HOST_DEVICE __attribute__((host, device))
#else
#define WP_HOST_DEVICE
#endif

// The calling convention of callbacks, which only Windows has.
#define WP_CALLBACK
