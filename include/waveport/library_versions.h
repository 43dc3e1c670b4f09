// The values of the libraries' version macros. Tests of them pick the code for CUDA 12.8, as in arch.h.
#pragma once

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
