// The values of the libraries' version macros. Tests of them pick the code for CUDA 12.8, as in arch.h.
#pragma once

#include <hip/library_types.h>

#define WP_CUBLAS_VERSION 120804
#define WP_CUBLAS_VER_MAJOR 12
#define WP_CUBLAS_VER_MINOR 8
#define WP_CUFFT_VERSION 11303
#define WP_CUFFT_VER_MAJOR 11
#define WP_CUFFT_VER_MINOR 3
#define WP_CURAND_VERSION 10309
#define WP_CURAND_VER_MAJOR 10
#define WP_CURAND_VER_MINOR 3
#define WP_CUSOLVER_VERSION 11703
#define WP_CUSOLVER_VER_MAJOR 11
#define WP_CUSOLVER_VER_MINOR 7
#define WP_CUSPARSE_VERSION 12508
#define WP_CUSPARSE_VER_MAJOR 12
#define WP_CUSPARSE_VER_MINOR 5

// CUDA's names for the parts of a version are too common to be renamed.
#if !defined(MAJOR_VERSION) && !defined(MINOR_VERSION) && !defined(PATCH_LEVEL)
static const hipLibraryPropertyType MAJOR_VERSION = HIP_LIBRARY_MAJOR_VERSION, MINOR_VERSION = HIP_LIBRARY_MINOR_VERSION,
                                    PATCH_LEVEL = HIP_LIBRARY_PATCH_LEVEL;
#endif

// Answers for a library's GetProperty, and returns whether the property exists.
static inline int wp_detail_version_part(int major, int minor, int patch, int property, int *value) {
    if (!value || property < 0 || property > 2) return 0;
    *value = property == 0 ? major : property == 1 ? minor : patch;
    return 1;
}
