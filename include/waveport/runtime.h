// Overloads and default arguments of CUDA's runtime that HIP's lacks.
#pragma once

#include <hip/hip_runtime_api.h>

#ifdef __cplusplus

// CUDA takes a kernel by its name, where HIP wants its address as a void pointer.
template <typename Kernel>
hipError_t wp_funcSetAttribute(Kernel *kernel, hipFuncAttribute attribute, int value) {
    return hipFuncSetAttribute((const void *)kernel, attribute, value);
}

template <typename Kernel>
hipError_t wp_funcGetAttributes(hipFuncAttributes *attributes, Kernel *kernel) {
    return hipFuncGetAttributes(attributes, (const void *)kernel);
}

template <typename Kernel>
hipError_t wp_funcSetCacheConfig(Kernel *kernel, hipFuncCache_t config) {
    return hipFuncSetCacheConfig((const void *)kernel, config);
}

template <typename Kernel>
hipError_t wp_funcSetSharedMemConfig(Kernel *kernel, hipSharedMemConfig config) {
    return hipFuncSetSharedMemConfig((const void *)kernel, config);
}

template <typename Kernel>
hipError_t wp_launchKernel(Kernel *kernel, dim3 grid, dim3 block, void **arguments, size_t shared_bytes = 0,
                           hipStream_t stream = 0) {
    return hipLaunchKernel((const void *)kernel, grid, block, arguments, shared_bytes, stream);
}

template <typename Kernel>
hipError_t wp_launchCooperativeKernel(Kernel *kernel, dim3 grid, dim3 block, void **arguments,
                                      size_t shared_bytes = 0, hipStream_t stream = 0) {
    return hipLaunchCooperativeKernel((const void *)kernel, grid, block, arguments, unsigned(shared_bytes), stream);
}

template <typename T>
hipError_t wp_hostGetDevicePointer(T **device, void *host, unsigned flags) {
    return hipHostGetDevicePointer((void **)device, host, flags);
}

template <typename T>
hipError_t wp_streamAttachMemAsync(hipStream_t stream, T *memory, size_t bytes = 0, unsigned flags = hipMemAttachSingle) {
    return hipStreamAttachMemAsync(stream, (void *)memory, bytes, flags);
}

inline hipError_t wp_eventCreate(hipEvent_t *event, unsigned flags = hipEventDefault) {
    return hipEventCreateWithFlags(event, flags);
}

inline hipError_t wp_malloc3DArray(hipArray_t *array, const hipChannelFormatDesc *format, hipExtent extent,
                                   unsigned flags = 0) {
    return hipMalloc3DArray(array, format, extent, flags);
}

inline hipError_t wp_graphInstantiate(hipGraphExec_t *executable, hipGraph_t graph, unsigned long long flags = 0) {
    return hipGraphInstantiateWithFlags(executable, graph, flags);
}

inline hipError_t wp_graphInstantiate(hipGraphExec_t *executable, hipGraph_t graph, hipGraphNode_t *failed_node,
                                      char *log, size_t log_bytes) {
    return hipGraphInstantiate(executable, graph, failed_node, log, log_bytes);
}

// CUDA 13 names a place by a location, where earlier versions and HIP take a device number.
namespace waveport {
namespace detail {
struct MemLocation : hipMemLocation {
    MemLocation(hipMemLocation location) : hipMemLocation(location) {}
    MemLocation(hipMemLocationType type, int id) : hipMemLocation{type, id} {}
    int device() const { return type == hipMemLocationTypeDevice ? id : hipCpuDeviceId; }
};
}  // namespace detail
}  // namespace waveport

#define WP_MEM_LOCATION_TYPE_HOST hipMemLocationType(2)

inline hipError_t wp_memAdvise(const void *memory, size_t bytes, hipMemoryAdvise advice, int device) {
    return hipMemAdvise(memory, bytes, advice, device);
}

inline hipError_t wp_memAdvise(const void *memory, size_t bytes, hipMemoryAdvise advice,
                               waveport::detail::MemLocation location) {
    return hipMemAdvise(memory, bytes, advice, location.device());
}

inline hipError_t wp_memPrefetchAsync(const void *memory, size_t bytes, int device, hipStream_t stream = 0) {
    return hipMemPrefetchAsync(memory, bytes, device, stream);
}

inline hipError_t wp_memPrefetchAsync(const void *memory, size_t bytes, waveport::detail::MemLocation location,
                                      unsigned = 0, hipStream_t stream = 0) {
    return hipMemPrefetchAsync(memory, bytes, location.device(), stream);
}

#ifdef __HIPCC__
// CUDA's device code can describe an error. HIP's texts are on the host, so these tell only success from failure.
__attribute__((device)) inline const char *hipGetErrorName(hipError_t error) {
    return error == hipSuccess ? "hipSuccess" : "hipError";
}
__attribute__((device)) inline const char *hipGetErrorString(hipError_t error) {
    return error == hipSuccess ? "no error" : "error";
}
#endif

#else  // C has neither overloads nor default arguments, and so calls what HIP has.

#define wp_funcSetAttribute hipFuncSetAttribute
#define wp_funcGetAttributes hipFuncGetAttributes
#define wp_funcSetCacheConfig hipFuncSetCacheConfig
#define wp_funcSetSharedMemConfig hipFuncSetSharedMemConfig
#define wp_launchKernel hipLaunchKernel
#define wp_launchCooperativeKernel hipLaunchCooperativeKernel
#define wp_hostGetDevicePointer hipHostGetDevicePointer
#define wp_streamAttachMemAsync hipStreamAttachMemAsync
#define wp_memAdvise hipMemAdvise
#define wp_memPrefetchAsync hipMemPrefetchAsync

#endif
