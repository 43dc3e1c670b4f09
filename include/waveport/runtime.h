// The calls of CUDA's runtime that HIP's refuses, and the overloads and default arguments that it lacks.
#pragma once

#include <hip/hip_runtime_api.h>
#include <waveport/launch_api.h>

// Without a profiler these do nothing in CUDA. HIP's return an error.
static inline hipError_t wp_profilerStart(void) { return hipSuccess; }
static inline hipError_t wp_profilerStop(void) { return hipSuccess; }

static inline hipError_t wp_ctxGetApiVersion(hipCtx_t context, unsigned *version) {
    (void)context;
    if (!version) return hipErrorInvalidValue;
    *version = 3020;  // The interface of CUDA's contexts last changed in version 3.2.
    return hipSuccess;
}

// ROCm 6.2's only returns an error. The list says which device to use unless the program chooses one.
static inline hipError_t wp_setValidDevices(int *devices, int count) {
    return count == 0 ? hipSuccess : count < 0 || !devices ? hipErrorInvalidValue : hipSetDevice(devices[0]);
}

static inline hipError_t wp_streamGetCaptureInfo(hipStream_t stream, hipStreamCaptureStatus *status,
                                                 unsigned long long *id WP_DETAIL_DEFAULT(NULL), hipGraph_t *graph WP_DETAIL_DEFAULT(NULL),
                                                 const hipGraphNode_t **last_nodes WP_DETAIL_DEFAULT(NULL),
                                                 size_t *node_count WP_DETAIL_DEFAULT(NULL)) {
    return hipStreamGetCaptureInfo_v2(stream, status, id, graph, last_nodes, node_count);
}

// The flags only spare a copy.
static inline hipError_t wp_graphicsResourceSetMapFlags(hipGraphicsResource_t resource, unsigned flags) {
    return !resource ? hipErrorInvalidHandle : flags > hipGraphicsRegisterFlagsWriteDiscard ? hipErrorInvalidValue : hipSuccess;
}

// HIP has no names for these limits.
#define WP_LIMIT_LAUNCH_DEPTH ((enum hipLimit_t)3)
#define WP_LIMIT_PENDING_LAUNCHES ((enum hipLimit_t)4)
#define WP_LIMIT_L2_FETCH_GRANULARITY ((enum hipLimit_t)5)
#define WP_LIMIT_PERSISTING_L2_CACHE_SIZE ((enum hipLimit_t)6)

// The settings that HIP refuses or forgets, and that the port has no use for. They are kept for the program to read back.
__attribute__((weak, visibility("default"))) struct wp_detail_settings {
    size_t printf_bytes, pending_launches, fetch_bytes, persisting_bytes;
    hipFuncCache_t cache;
} wp_detail_kept = {8650752, 2048, 64, 0, hipFuncCachePreferNone};

static inline size_t *wp_detail_kept_limit(enum hipLimit_t limit) {
    return limit == hipLimitPrintfFifoSize              ? &wp_detail_kept.printf_bytes
           : limit == WP_LIMIT_PENDING_LAUNCHES         ? &wp_detail_kept.pending_launches
           : limit == WP_LIMIT_L2_FETCH_GRANULARITY     ? &wp_detail_kept.fetch_bytes
           : limit == WP_LIMIT_PERSISTING_L2_CACHE_SIZE ? &wp_detail_kept.persisting_bytes
                                                        : NULL;
}

static inline hipError_t wp_deviceSetLimit(enum hipLimit_t limit, size_t value) {
    // CUDA takes up to 512 KiB. A launch that may need more than HIP gives stops the program.
    if (limit == hipLimitStackSize && value > 512 << 10) return wp_detail_refuse(hipErrorInvalidValue);
    if (limit == hipLimitStackSize && value > WP_MOST_STACK_BYTES) value = WP_MOST_STACK_BYTES;
    if (!wp_detail_kept_limit(limit)) return hipDeviceSetLimit(limit, value);
    *wp_detail_kept_limit(limit) = value;
    return hipSuccess;
}

static inline hipError_t wp_deviceGetLimit(size_t *value, enum hipLimit_t limit) {
    if (!wp_detail_kept_limit(limit) || !value) return hipDeviceGetLimit(value, limit);
    *value = *wp_detail_kept_limit(limit);
    return hipSuccess;
}

// A stream's window only says what the L2 cache should try to keep, which HIP's streams cannot be told.
static inline hipError_t wp_streamSetAttribute(hipStream_t stream, hipLaunchAttributeID attribute,
                                               const hipLaunchAttributeValue *value) {
    (void)stream;
    return value && attribute == hipLaunchAttributeAccessPolicyWindow ? hipSuccess : hipErrorInvalidValue;
}

static inline hipError_t wp_ctxResetPersistingL2Cache(void) { return hipSuccess; }

static inline hipError_t wp_deviceSetCacheConfig(hipFuncCache_t cache) {
    const hipError_t status = hipDeviceSetCacheConfig(cache);
    if (status == hipSuccess) wp_detail_kept.cache = cache;
    return status;
}

static inline hipError_t wp_deviceGetCacheConfig(hipFuncCache_t *cache) {
    const hipError_t status = hipDeviceGetCacheConfig(cache);
    if (status == hipSuccess) *cache = wp_detail_kept.cache;
    return status;
}

typedef enum {
    WP_SHARED_CARVEOUT_DEFAULT = -1,
    WP_SHARED_CARVEOUT_MAX_L1 = 0,
    WP_SHARED_CARVEOUT_MAX_SHARED = 100
} wp_sharedCarveout_t;

// The host's memory can always be mapped. CUDA says so, and HIP does not.
static inline hipError_t wp_getDeviceFlags(unsigned *flags) {
    const hipError_t status = hipGetDeviceFlags(flags);
    if (status == hipSuccess) *flags |= hipDeviceMapHost;
    return status;
}

// HIP's only returns an error. The flags of a primary context are those of its device.
static inline hipError_t wp_devicePrimaryCtxSetFlags(hipDevice_t device, unsigned flags) {
    int current;
    hipError_t status = hipGetDevice(&current);
    if (status != hipSuccess || (status = hipSetDevice(device)) != hipSuccess) return status;
    status = hipSetDeviceFlags(flags);
    return wp_detail_later_error(hipSetDevice(current), status);
}

// HIP refuses a null pointer in these two.
static inline hipError_t wp_freeAsync(void *memory, hipStream_t stream) {
    return memory ? hipFreeAsync(memory, stream) : hipSuccess;
}

static inline hipError_t wp_pointerAttributes(hipPointerAttribute_t *attributes, const void *memory) {
    const char unregistered = 0;
    return hipPointerGetAttributes(attributes, memory ? memory : &unregistered);
}

// HIP's copies to and from a symbol refuse hipMemcpyDefault, so the direction is found from the other side.
static inline hipMemcpyKind wp_detail_direction(hipMemcpyKind kind, const void *other, hipMemcpyKind for_host) {
    hipPointerAttribute_t attributes;
    if (kind != hipMemcpyDefault) return kind;
    if (hipPointerGetAttributes(&attributes, other) != hipSuccess) return for_host;
    return attributes.type == hipMemoryTypeDevice ? hipMemcpyDeviceToDevice : for_host;
}

static inline hipError_t wp_memcpyToSymbol(const void *symbol, const void *from, size_t bytes,
                                           size_t offset WP_DETAIL_DEFAULT(0),
                                           hipMemcpyKind kind WP_DETAIL_DEFAULT(hipMemcpyHostToDevice)) {
    return hipMemcpyToSymbol(symbol, from, bytes, offset, wp_detail_direction(kind, from, hipMemcpyHostToDevice));
}

static inline hipError_t wp_memcpyToSymbolAsync(const void *symbol, const void *from, size_t bytes, size_t offset,
                                                hipMemcpyKind kind, hipStream_t stream WP_DETAIL_DEFAULT(0)) {
    kind = wp_detail_direction(kind, from, hipMemcpyHostToDevice);
    return hipMemcpyToSymbolAsync(symbol, from, bytes, offset, kind, stream);
}

static inline hipError_t wp_memcpyFromSymbol(void *to, const void *symbol, size_t bytes, size_t offset WP_DETAIL_DEFAULT(0),
                                             hipMemcpyKind kind WP_DETAIL_DEFAULT(hipMemcpyDeviceToHost)) {
    return hipMemcpyFromSymbol(to, symbol, bytes, offset, wp_detail_direction(kind, to, hipMemcpyDeviceToHost));
}

static inline hipError_t wp_memcpyFromSymbolAsync(void *to, const void *symbol, size_t bytes, size_t offset,
                                                  hipMemcpyKind kind, hipStream_t stream WP_DETAIL_DEFAULT(0)) {
    kind = wp_detail_direction(kind, to, hipMemcpyDeviceToHost);
    return hipMemcpyFromSymbolAsync(to, symbol, bytes, offset, kind, stream);
}

#ifdef __cplusplus

// CUDA takes a kernel by its name, where HIP wants its address as a void pointer.
template <typename Kernel>
hipError_t wp_funcSetCacheConfig(Kernel *kernel, hipFuncCache_t config) {
    return hipFuncSetCacheConfig((const void *)kernel, config);
}

template <typename Kernel>
hipError_t wp_funcSetSharedMemConfig(Kernel *kernel, hipSharedMemConfig config) {
    return hipFuncSetSharedMemConfig((const void *)kernel, config);
}

// CUDA takes a symbol as a variable, or by its address.
template <typename T>
hipError_t wp_memcpyToSymbol(const T &symbol, const void *from, size_t bytes, size_t offset = 0,
                             hipMemcpyKind kind = hipMemcpyHostToDevice) {
    return wp_memcpyToSymbol((const void *)&symbol, from, bytes, offset, kind);
}

template <typename T>
hipError_t wp_memcpyToSymbolAsync(const T &symbol, const void *from, size_t bytes, size_t offset = 0,
                                  hipMemcpyKind kind = hipMemcpyHostToDevice, hipStream_t stream = 0) {
    return wp_memcpyToSymbolAsync((const void *)&symbol, from, bytes, offset, kind, stream);
}

template <typename T>
hipError_t wp_memcpyFromSymbol(void *to, const T &symbol, size_t bytes, size_t offset = 0,
                               hipMemcpyKind kind = hipMemcpyDeviceToHost) {
    return wp_memcpyFromSymbol(to, (const void *)&symbol, bytes, offset, kind);
}

template <typename T>
hipError_t wp_memcpyFromSymbolAsync(void *to, const T &symbol, size_t bytes, size_t offset = 0,
                                    hipMemcpyKind kind = hipMemcpyDeviceToHost, hipStream_t stream = 0) {
    return wp_memcpyFromSymbolAsync(to, (const void *)&symbol, bytes, offset, kind, stream);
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

#else  // C has neither overloads nor default arguments, and so calls what HIP has.

#define wp_funcSetCacheConfig hipFuncSetCacheConfig
#define wp_funcSetSharedMemConfig hipFuncSetSharedMemConfig
#define wp_hostGetDevicePointer hipHostGetDevicePointer
#define wp_streamAttachMemAsync hipStreamAttachMemAsync
#define wp_memAdvise hipMemAdvise
#define wp_memPrefetchAsync hipMemPrefetchAsync

#endif
