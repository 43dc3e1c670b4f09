// What PyTorch says of the GPU and of its warps. ROCm's PyTorch answers for a wavefront, and the port's warp has 32 lanes.
#pragma once

#include <deque>
#include <mutex>
#include <waveport/device_query.h>

// As with PyTorch's, the result stays valid. Null if there is no such device.
inline hipDeviceProp_t *wp_torch_getDeviceProperties(int device) {
    static std::deque<hipDeviceProp_t> known;
    static std::mutex mutex;
    const std::lock_guard<std::mutex> lock(mutex);
    if (device == -1 && hipGetDevice(&device) != hipSuccess) return nullptr;
    for (hipDeviceProp_t next; int(known.size()) <= device; known.push_back(next))
        if (wp_getDeviceProperties(&next, int(known.size())) != hipSuccess) return nullptr;
    return device < 0 ? nullptr : &known[device];
}

inline hipDeviceProp_t *wp_torch_getCurrentDeviceProperties() { return wp_torch_getDeviceProperties(-1); }

inline int wp_torch_warp_size() { return 32; }

#ifdef __HIPCC__
#include <waveport/warp.h>

#define WP_TORCH_SHUFFLE(name, Lane)                                                                                  \
    template <class T>                                                                                                \
    __device__ __forceinline__ T wp_torch_##name(T value, Lane lane, int width = WP_WARP_SIZE, unsigned mask = ~0u) { \
        return wp_##name##_sync(mask, value, lane, width);                                                            \
    }
WP_TORCH_SHUFFLE(shfl, int)
WP_TORCH_SHUFFLE(shfl_xor, int)
WP_TORCH_SHUFFLE(shfl_up, unsigned)
WP_TORCH_SHUFFLE(shfl_down, unsigned)
#undef WP_TORCH_SHUFFLE

__device__ __forceinline__ unsigned wp_torch_ballot(int predicate, unsigned mask = ~0u) { return wp_ballot_sync(mask, predicate); }
#endif
