/* The overloads of the runtime's functions for a C++ compiler. `waveport toolkit` wrote it. */
#pragma once
#pragma GCC system_header
#ifdef __cplusplus
extern "C++" {
template <class T>
static inline hipError_t wp_detail_malloc_host(T **memory, size_t bytes, unsigned flags = hipHostMallocDefault) {
    return hipHostMalloc((void **)memory, bytes, flags);
}
@OVERLOADS@
}
#endif
