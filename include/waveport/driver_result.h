// CUresult, for a file that tells it from cudaError_t by overloads or templates. HIP has one type for both.
//
// This header is also C.
#pragma once

#include <hip/hip_runtime_api.h>

#ifdef __cplusplus
struct wp_result {
    hipError_t status;

    wp_result() = default;
    constexpr wp_result(hipError_t status) : status(status) {}
    explicit constexpr wp_result(int status) : status(hipError_t(status)) {}
    constexpr operator hipError_t() const { return status; }
};
#define WP_RESULT(...) static_cast<wp_result>(__VA_ARGS__)
#else
typedef hipError_t wp_result;
#define WP_RESULT(...) (__VA_ARGS__)
#endif
