// CUB's macros that hipCUB lacks, or has only in some versions.
#pragma once

// Tests of the version pick the code for the CUB of CUDA 12.8.
#define WP_CUB_VERSION 200700

#define WP_CUB_MAX(a, b) (((b) > (a)) ? (b) : (a))
#define WP_CUB_MIN(a, b) (((b) < (a)) ? (b) : (a))
#define WP_CUB_QUOTIENT_FLOOR(x, y) ((x) / (y))
#define WP_CUB_QUOTIENT_CEILING(x, y) (((x) + (y) - 1) / (y))
#define WP_CUB_ROUND_DOWN_NEAREST(x, y) (WP_CUB_QUOTIENT_FLOOR(x, y) * (y))
#define WP_CUB_ROUND_UP_NEAREST(x, y) (WP_CUB_QUOTIENT_CEILING(x, y) * (y))
#define WP_CUB_DEBUG_EXIT(status) \
    if (HipcubDebug(status)) { exit(1); }
