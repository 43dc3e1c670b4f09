// For a constant that the host reads too. Under nvcc the host's copy of a __device__ or __constant__ constant has its
// values, and under clang it has none. So the host's side of the build sees an ordinary constant.
#pragma once

#ifdef __HIP_DEVICE_COMPILE__
#define WP_ON_DEVICE(attribute) attribute
#else
#define WP_ON_DEVICE(attribute)
#endif
