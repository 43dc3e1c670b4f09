// The driver's calls whose form is not HIP's. Most take a CUdeviceptr, which is an integer where HIP has a pointer.
//
// This header is also C.
#pragma once

#include <hip/hip_runtime_api.h>
#include <waveport/allocations.h>

typedef unsigned long long wp_deviceptr;

// The pointer is read as an integer afterwards, so HIP must not be given its address as that of a pointer.
#define WP_GIVES_POINTER(name, parameters, call)     \
    static inline hipError_t name parameters {       \
        void *found = NULL;                          \
        const hipError_t status = call;              \
        if (out) *out = (wp_deviceptr)found;         \
        return status;                               \
    }
#define WP_TAKES_POINTER(name, parameters, call) \
    static inline hipError_t name parameters { return call; }
#define WP_QUEUES(name, parameters, amount, call)             \
    static inline hipError_t name parameters {                \
        WP_DETAIL_ADMIT(stream, WP_DETAIL_QUEUED_IF(amount)); \
        return call;                                          \
    }
// HIP also fills at an address that is not a multiple of the element's size.
#define WP_IF_ALIGNED(call) (count && to % sizeof value ? hipErrorInvalidValue : call)
#define WP_FILLS(name, parameters, call) WP_TAKES_POINTER(name, parameters, WP_IF_ALIGNED(call))
#define WP_QUEUES_FILL(name, parameters, call) WP_QUEUES(name, parameters, count, WP_IF_ALIGNED(call))

static inline hipError_t wp_detail_count_buffer(int change, hipError_t status) {
    if (status == hipSuccess) __atomic_add_fetch(&wp_detail_driver_buffers, change, __ATOMIC_RELAXED);
    return status;
}

WP_GIVES_POINTER(wp_memAlloc, (wp_deviceptr *out, size_t bytes),
                 wp_detail_count_buffer(1, hipMalloc(out && bytes ? &found : NULL, bytes)))
WP_GIVES_POINTER(wp_memAllocManaged, (wp_deviceptr *out, size_t bytes, unsigned flags),
                 wp_detail_count_buffer(1, hipMallocManaged(out && bytes ? &found : NULL, bytes, flags)))
WP_GIVES_POINTER(wp_memAllocPitch, (wp_deviceptr *out, size_t *pitch, size_t width, size_t height, unsigned element),
                 wp_detail_count_buffer(1, hipMemAllocPitch(out ? &found : NULL, pitch, width, height, element)))
WP_GIVES_POINTER(wp_memAllocAsync, (wp_deviceptr *out, size_t bytes, hipStream_t stream),
                 hipMallocAsync(out ? &found : NULL, bytes, stream))
WP_GIVES_POINTER(wp_memAllocFromPoolAsync, (wp_deviceptr *out, size_t bytes, hipMemPool_t pool, hipStream_t stream),
                 hipMallocFromPoolAsync(out ? &found : NULL, bytes, pool, stream))
WP_TAKES_POINTER(wp_memFree, (wp_deviceptr memory), wp_detail_count_buffer(-(memory != 0), hipFree((void *)memory)))
WP_TAKES_POINTER(wp_memFreeAsync, (wp_deviceptr memory, hipStream_t stream),
                 memory ? hipFreeAsync((void *)memory, stream) : hipSuccess)
WP_GIVES_POINTER(wp_memGetAddressRange, (wp_deviceptr *out, size_t *bytes, wp_deviceptr memory),
                 hipMemGetAddressRange(out ? &found : NULL, bytes, (void *)memory))
WP_GIVES_POINTER(wp_memHostGetDevicePointer, (wp_deviceptr *out, void *host, unsigned flags),
                 hipHostGetDevicePointer(out ? &found : NULL, host, flags))
WP_GIVES_POINTER(wp_moduleGetGlobal, (wp_deviceptr *out, size_t *bytes, hipModule_t module, const char *name),
                 hipModuleGetGlobal(out ? &found : NULL, bytes, module, name))
WP_TAKES_POINTER(wp_memcpyHtoD, (wp_deviceptr to, const void *from, size_t bytes),
                 hipMemcpyHtoD((void *)to, (void *)from, bytes))
WP_TAKES_POINTER(wp_memcpyDtoH, (void *to, wp_deviceptr from, size_t bytes), hipMemcpyDtoH(to, (void *)from, bytes))
WP_TAKES_POINTER(wp_memcpyDtoD, (wp_deviceptr to, wp_deviceptr from, size_t bytes),
                 hipMemcpyDtoD((void *)to, (void *)from, bytes))
WP_QUEUES(wp_memcpyHtoDAsync, (wp_deviceptr to, const void *from, size_t bytes, hipStream_t stream), bytes,
          hipMemcpyHtoDAsync((void *)to, (void *)from, bytes, stream))
WP_QUEUES(wp_memcpyDtoHAsync, (void *to, wp_deviceptr from, size_t bytes, hipStream_t stream), bytes,
          hipMemcpyDtoHAsync(to, (void *)from, bytes, stream))
WP_QUEUES(wp_memcpyDtoDAsync, (wp_deviceptr to, wp_deviceptr from, size_t bytes, hipStream_t stream), bytes,
          hipMemcpyDtoDAsync((void *)to, (void *)from, bytes, stream))
WP_FILLS(wp_memsetD8, (wp_deviceptr to, unsigned char value, size_t count), hipMemsetD8((void *)to, value, count))
WP_FILLS(wp_memsetD16, (wp_deviceptr to, unsigned short value, size_t count), hipMemsetD16((void *)to, value, count))
WP_FILLS(wp_memsetD32, (wp_deviceptr to, unsigned value, size_t count), hipMemsetD32((void *)to, value, count))
WP_QUEUES_FILL(wp_memsetD8Async, (wp_deviceptr to, unsigned char value, size_t count, hipStream_t stream),
               hipMemsetD8Async((void *)to, value, count, stream))
WP_QUEUES_FILL(wp_memsetD16Async, (wp_deviceptr to, unsigned short value, size_t count, hipStream_t stream),
               hipMemsetD16Async((void *)to, value, count, stream))
WP_QUEUES_FILL(wp_memsetD32Async, (wp_deviceptr to, unsigned value, size_t count, hipStream_t stream),
               hipMemsetD32Async((void *)to, value, count, stream))
WP_TAKES_POINTER(wp_pointerSetAttribute, (const void *value, hipPointer_attribute attribute, wp_deviceptr memory),
                 hipPointerSetAttribute(value, attribute, (void *)memory))
WP_TAKES_POINTER(wp_drvMemPrefetchAsync, (wp_deviceptr memory, size_t bytes, int device, hipStream_t stream),
                 hipMemPrefetchAsync((void *)memory, bytes, device, stream))
WP_TAKES_POINTER(wp_drvMemAdvise, (wp_deviceptr memory, size_t bytes, hipMemoryAdvise advice, int device),
                 hipMemAdvise((void *)memory, bytes, advice, device))
WP_TAKES_POINTER(wp_memRangeGetAttribute, (void *out, size_t room, hipMemRangeAttribute attribute, wp_deviceptr memory, size_t bytes),
                 hipMemRangeGetAttribute(out, room, attribute, (void *)memory, bytes))
WP_TAKES_POINTER(wp_drvStreamAttachMemAsync, (hipStream_t stream, wp_deviceptr memory, size_t bytes, unsigned flags),
                 hipStreamAttachMemAsync(stream, (void *)memory, bytes, flags))
WP_QUEUES(wp_streamWaitValue32, (hipStream_t stream, wp_deviceptr word, uint32_t value, unsigned flags), sizeof value,
          hipStreamWaitValue32(stream, (void *)word, value, flags, ~0u))
WP_QUEUES(wp_streamWaitValue64, (hipStream_t stream, wp_deviceptr word, uint64_t value, unsigned flags), sizeof value,
          hipStreamWaitValue64(stream, (void *)word, value, flags, ~0ull))
WP_QUEUES(wp_streamWriteValue32, (hipStream_t stream, wp_deviceptr to, uint32_t value, unsigned flags), sizeof value,
          hipStreamWriteValue32(stream, (void *)to, value, flags))
WP_QUEUES(wp_streamWriteValue64, (hipStream_t stream, wp_deviceptr to, uint64_t value, unsigned flags), sizeof value,
          hipStreamWriteValue64(stream, (void *)to, value, flags))
WP_TAKES_POINTER(wp_ipcGetMemHandle, (hipIpcMemHandle_t *out, wp_deviceptr memory),
                 hipIpcGetMemHandle(out, (void *)memory))
WP_GIVES_POINTER(wp_ipcOpenMemHandle, (wp_deviceptr *out, hipIpcMemHandle_t handle, unsigned flags),
                 hipIpcOpenMemHandle(out ? &found : NULL, handle, flags))
WP_TAKES_POINTER(wp_ipcCloseMemHandle, (wp_deviceptr memory), hipIpcCloseMemHandle((void *)memory))
WP_GIVES_POINTER(wp_memAddressReserve, (wp_deviceptr *out, size_t bytes, size_t alignment, wp_deviceptr wanted, uint64_t flags),
                 hipMemAddressReserve(out ? &found : NULL, bytes, alignment, (void *)wanted, flags))
WP_TAKES_POINTER(wp_memAddressFree, (wp_deviceptr memory, size_t bytes), hipMemAddressFree((void *)memory, bytes))
WP_TAKES_POINTER(wp_memMap, (wp_deviceptr memory, size_t bytes, size_t offset, hipMemGenericAllocationHandle_t handle, uint64_t flags),
                 hipMemMap((void *)memory, bytes, offset, handle, flags))
WP_TAKES_POINTER(wp_memUnmap, (wp_deviceptr memory, size_t bytes), hipMemUnmap((void *)memory, bytes))
WP_TAKES_POINTER(wp_memSetAccess, (wp_deviceptr memory, size_t bytes, const hipMemAccessDesc *access, size_t count),
                 hipMemSetAccess((void *)memory, bytes, access, count))
WP_GIVES_POINTER(wp_graphicsResourceGetMappedPointer, (wp_deviceptr *out, size_t *bytes, hipGraphicsResource_t resource),
                 hipGraphicsResourceGetMappedPointer(out ? &found : NULL, bytes, resource))
WP_TAKES_POINTER(wp_drvMemcpy, (wp_deviceptr to, wp_deviceptr from, size_t bytes),
                 hipMemcpy((void *)to, (void *)from, bytes, hipMemcpyDefault))
WP_TAKES_POINTER(wp_drvMemcpyAsync, (wp_deviceptr to, wp_deviceptr from, size_t bytes, hipStream_t stream),
                 hipMemcpyAsync((void *)to, (void *)from, bytes, hipMemcpyDefault, stream))
#undef WP_QUEUES_FILL
#undef WP_FILLS
#undef WP_IF_ALIGNED
#undef WP_QUEUES
#undef WP_TAKES_POINTER
#undef WP_GIVES_POINTER

// HIP stores one byte of a flag and the lower half of a 64-bit number, and leaves the rest as it was.
static inline void wp_detail_clear_answer(void *out, hipPointer_attribute attribute) {
    const int is_flag = attribute == HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS || attribute == HIP_POINTER_ATTRIBUTE_IS_MANAGED ||
                        attribute == HIP_POINTER_ATTRIBUTE_MAPPED;
    const int is_wide = attribute == HIP_POINTER_ATTRIBUTE_BUFFER_ID || attribute == HIP_POINTER_ATTRIBUTE_RANGE_SIZE;
    if (out && is_flag) __builtin_memset(out, 0, sizeof(unsigned));
    if (out && is_wide) __builtin_memset(out, 0, sizeof(unsigned long long));
}

// HIP also cuts a size to 32 bits, and calls managed memory the host's.
static inline void wp_detail_correct_answer(void *out, hipPointer_attribute attribute, void *memory) {
    hipPointerAttribute_t all;
    void *start;
    const int is_size = attribute == HIP_POINTER_ATTRIBUTE_RANGE_SIZE;
    if (!is_size && attribute != HIP_POINTER_ATTRIBUTE_MEMORY_TYPE) return;
    if (hipPointerGetAttributes(&all, memory) != hipSuccess) return;
    if (is_size) (void)hipMemGetAddressRange(&start, (size_t *)out, memory);
    else if (all.isManaged) *(unsigned *)out = hipMemoryTypeDevice;
}

static inline int wp_detail_is_pageable(wp_deviceptr memory) {
    hipPointerAttribute_t all;
    return !memory || hipPointerGetAttributes(&all, (void *)memory) != hipSuccess || all.type == hipMemoryTypeUnregistered;
}

// What CUDA says of memory that it does not know. It leaves the answers about a range as they were.
static inline void wp_detail_answer_for_pageable(void *out, hipPointer_attribute attribute, wp_deviceptr memory) {
    const int no_device = -2;
    const int is_wide = attribute == HIP_POINTER_ATTRIBUTE_CONTEXT || attribute == HIP_POINTER_ATTRIBUTE_DEVICE_POINTER ||
                        attribute == HIP_POINTER_ATTRIBUTE_BUFFER_ID;
    if (attribute == HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR || attribute == HIP_POINTER_ATTRIBUTE_RANGE_SIZE) return;
    if (attribute == HIP_POINTER_ATTRIBUTE_HOST_POINTER) __builtin_memcpy(out, &memory, sizeof memory);
    else if (attribute == HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL) *(int *)out = no_device;
    else __builtin_memset(out, 0, is_wide ? sizeof memory : sizeof(unsigned));
}

static inline hipError_t wp_pointerGetAttribute(void *out, hipPointer_attribute attribute, wp_deviceptr memory) {
    if (wp_detail_is_pageable(memory)) return hipErrorInvalidValue;
    wp_detail_clear_answer(out, attribute);
    const hipError_t status = hipPointerGetAttribute(out, attribute, (void *)memory);
    if (status == hipSuccess) wp_detail_correct_answer(out, attribute, (void *)memory);
    return status;
}

static inline hipError_t wp_pointerGetAttributes(unsigned count, hipPointer_attribute *attributes, void **out, wp_deviceptr memory) {
    if (attributes && out && wp_detail_is_pageable(memory)) {
        for (unsigned index = 0; index < count; ++index) wp_detail_answer_for_pageable(out[index], attributes[index], memory);
        return hipSuccess;
    }
    for (unsigned index = 0; attributes && out && index < count; ++index) wp_detail_clear_answer(out[index], attributes[index]);
    const hipError_t status = hipDrvPointerGetAttributes(count, attributes, out, (void *)memory);
    for (unsigned index = 0; status == hipSuccess && index < count; ++index)
        wp_detail_correct_answer(out[index], attributes[index], (void *)memory);
    return status;
}

// Fresh memory holds zeros on NVIDIA's GPUs. This memory has no address yet, and so is mapped for as long as the clearing takes.
static inline hipError_t wp_memCreate(hipMemGenericAllocationHandle_t *handle, size_t bytes, const hipMemAllocationProp *properties,
                                      unsigned long long flags) {
    void *memory;
    int current;
    WP_DETAIL_TRY(hipMemCreate(handle, bytes, properties, flags));
    if (properties->location.type != hipMemLocationTypeDevice || getenv("WAVEPORT_NO_CLEARING")) return hipSuccess;
    const hipMemAccessDesc access = {properties->location, hipMemAccessFlagsProtReadWrite};
    int is_cleared = hipGetDevice(&current) == hipSuccess && hipSetDevice(properties->location.id) == hipSuccess &&
                     hipMemAddressReserve(&memory, bytes, 0, NULL, 0) == hipSuccess &&
                     hipMemMap(memory, bytes, 0, *handle, 0) == hipSuccess && hipMemSetAccess(memory, bytes, &access, 1) == hipSuccess;
#ifndef __HIP_DEVICE_COMPILE__
    is_cleared = is_cleared && wp_detail_clear(hipSuccess, &memory, bytes, NULL) == hipSuccess;
#endif
    if (is_cleared && hipMemUnmap(memory, bytes) == hipSuccess && hipMemAddressFree(memory, bytes) == hipSuccess) return hipSetDevice(current);
    fputs("error: the port cannot clear the memory that cuMemCreate gives: if the program sets all of it, set WAVEPORT_NO_CLEARING\n", stderr);
    exit(EXIT_FAILURE);
}

// The last type of node is the only one that HIP numbers otherwise.
static inline hipError_t wp_drvGraphNodeGetType(hipGraphNode_t node, hipGraphNodeType *type) {
    const int batch_in_hip = 14, batch_in_cuda = 12;
    const hipError_t status = hipGraphNodeGetType(node, type);
    if (status == hipSuccess && (int)*type == batch_in_hip) *type = (hipGraphNodeType)batch_in_cuda;
    return status;
}
