// The driver API's arrays, copies, textures and surfaces, in terms of the runtime's. This header is also C.
#pragma once

#include <waveport/array_copies.h>
#include <waveport/texture_objects.h>

#define WP_TRSF_DISABLE_TRILINEAR_OPTIMIZATION 0x20
#define WP_TRSF_SEAMLESS_CUBEMAP 0x40
// HIP has other numbers for these two.
#define WP_MEMORY_TYPE_ARRAY ((hipMemoryType)3)
#define WP_MEMORY_TYPE_UNIFIED ((hipMemoryType)4)

static inline hipChannelFormatDesc wp_detail_from_driver_format(hipArray_Format format, unsigned channels) {
    const int count = channels <= 4 ? (int)channels : 0;
    switch (count ? (int)format : 0) {
    case HIP_AD_FORMAT_UNSIGNED_INT8: return wp_detail_format(count, 8, hipChannelFormatKindUnsigned);
    case HIP_AD_FORMAT_UNSIGNED_INT16: return wp_detail_format(count, 16, hipChannelFormatKindUnsigned);
    case HIP_AD_FORMAT_UNSIGNED_INT32: return wp_detail_format(count, 32, hipChannelFormatKindUnsigned);
    case HIP_AD_FORMAT_SIGNED_INT8: return wp_detail_format(count, 8, hipChannelFormatKindSigned);
    case HIP_AD_FORMAT_SIGNED_INT16: return wp_detail_format(count, 16, hipChannelFormatKindSigned);
    case HIP_AD_FORMAT_SIGNED_INT32: return wp_detail_format(count, 32, hipChannelFormatKindSigned);
    case HIP_AD_FORMAT_HALF: return wp_detail_format(count, 16, hipChannelFormatKindFloat);
    case HIP_AD_FORMAT_FLOAT: return wp_detail_format(count, 32, hipChannelFormatKindFloat);
    default: return wp_detail_format(0, 0, hipChannelFormatKindNone);
    }
}

static inline hipArray_Format wp_detail_driver_format(hipChannelFormatDesc format) {
    if (format.f == hipChannelFormatKindFloat) return format.x == 16 ? HIP_AD_FORMAT_HALF : HIP_AD_FORMAT_FLOAT;
    const int of_bytes =
        format.f == hipChannelFormatKindSigned ? HIP_AD_FORMAT_SIGNED_INT8 : HIP_AD_FORMAT_UNSIGNED_INT8;
    return (hipArray_Format)(of_bytes + format.x / 16);
}

static inline hipError_t wp_array3DCreate(hipArray_t *handle, const HIP_ARRAY3D_DESCRIPTOR *array) {
    if (!array) return hipErrorInvalidValue;
    const hipChannelFormatDesc format = wp_detail_from_driver_format(array->Format, array->NumChannels);
    return wp_malloc3DArray(handle, &format, make_hipExtent(array->Width, array->Height, array->Depth), array->Flags);
}

static inline hipError_t wp_arrayCreate(hipArray_t *handle, const HIP_ARRAY_DESCRIPTOR *array) {
    if (!array) return hipErrorInvalidValue;
    const HIP_ARRAY3D_DESCRIPTOR flat = {array->Width, array->Height, 0, array->Format, array->NumChannels, 0};
    return wp_array3DCreate(handle, &flat);
}

static inline hipError_t wp_mipmappedArrayCreate(hipMipmappedArray_t *handle, const HIP_ARRAY3D_DESCRIPTOR *array,
                                                 unsigned levels) {
    if (!array) return hipErrorInvalidValue;
    const hipChannelFormatDesc format = wp_detail_from_driver_format(array->Format, array->NumChannels);
    return wp_mallocMipmappedArray(handle, &format, make_hipExtent(array->Width, array->Height, array->Depth), levels,
                                   array->Flags);
}

static inline hipError_t wp_array3DGetDescriptor(HIP_ARRAY3D_DESCRIPTOR *array, hipArray_t handle) {
    hipChannelFormatDesc format;
    hipExtent extent;
    if (!array) return hipErrorInvalidValue;
    WP_DETAIL_TRY(wp_arrayGetInfo(&format, &extent, &array->Flags, handle));
    array->Width = extent.width, array->Height = extent.height, array->Depth = extent.depth;
    array->Format = wp_detail_driver_format(format), array->NumChannels = wp_detail_channels(format);
    return hipSuccess;
}

static inline hipError_t wp_arrayGetDescriptor(HIP_ARRAY_DESCRIPTOR *array, hipArray_t handle) {
    HIP_ARRAY3D_DESCRIPTOR whole;
    if (!array) return hipErrorInvalidValue;
    WP_DETAIL_TRY(wp_array3DGetDescriptor(&whole, handle));
    array->Width = whole.Width, array->Height = whole.Height, array->Format = whole.Format,
    array->NumChannels = whole.NumChannels;
    return hipSuccess;
}

// HIP's forms of these two have pointers for the device's addresses, and lack the reserved fields.
typedef struct wp_drvCopy2D {
    size_t srcXInBytes, srcY;
    hipMemoryType srcMemoryType;
    const void *srcHost;
    unsigned long long srcDevice;
    hipArray_t srcArray;
    size_t srcPitch, dstXInBytes, dstY;
    hipMemoryType dstMemoryType;
    void *dstHost;
    unsigned long long dstDevice;
    hipArray_t dstArray;
    size_t dstPitch, WidthInBytes, Height;
} wp_drvCopy2D;

typedef struct wp_drvCopy3D {
    size_t srcXInBytes, srcY, srcZ, srcLOD;
    hipMemoryType srcMemoryType;
    const void *srcHost;
    unsigned long long srcDevice;
    hipArray_t srcArray;
    void *reserved0;
    size_t srcPitch, srcHeight, dstXInBytes, dstY, dstZ, dstLOD;
    hipMemoryType dstMemoryType;
    void *dstHost;
    unsigned long long dstDevice;
    hipArray_t dstArray;
    void *reserved1;
    size_t dstPitch, dstHeight, WidthInBytes, Height, Depth;
} wp_drvCopy3D;

// Whether one end of a driver's copy is an array of the port's.
#define WP_DETAIL_IS_OWN(copy, end) \
    ((copy)->end##MemoryType == WP_MEMORY_TYPE_ARRAY && !wp_detail_is_foreign((copy)->end##Array))
#define WP_DETAIL_HAS_OWN(copy) ((copy) && (WP_DETAIL_IS_OWN(copy, src) || WP_DETAIL_IS_OWN(copy, dst)))
// Whether it has an array from a graphics API, and none of the port's.
#define WP_DETAIL_IS_FOR_HIP(copy) \
    (!(copy) || (!WP_DETAIL_HAS_OWN(copy) && ((copy)->srcMemoryType == WP_MEMORY_TYPE_ARRAY || (copy)->dstMemoryType == WP_MEMORY_TYPE_ARRAY)))
// One end of a driver's copy, as the first or the next three members of the runtime's.
#define WP_DETAIL_END(copy, end, z, rows)                                                                                  \
    (copy)->end##MemoryType == WP_MEMORY_TYPE_ARRAY ? (copy)->end##Array : NULL,                                           \
        {(copy)->end##XInBytes, (copy)->end##Y, z}, {                                                                      \
        (copy)->end##MemoryType == hipMemoryTypeHost ? (void *)(uintptr_t)(copy)->end##Host : (void *)(copy)->end##Device, \
            (copy)->end##Pitch, (copy)->end##Pitch, rows                                                                   \
    }

static inline hipMemcpy3DParms wp_detail_from_driver_plane(const wp_drvCopy2D *copy) {
    const hipMemcpy3DParms bytes = {WP_DETAIL_END(copy, src, 0, 0),
                                    WP_DETAIL_END(copy, dst, 0, 0),
                                    {copy->WidthInBytes, copy->Height, 1},
                                    hipMemcpyDefault};
    return bytes;
}
static inline hipMemcpy3DParms wp_detail_from_driver_box(const wp_drvCopy3D *copy) {
    const hipMemcpy3DParms bytes = {WP_DETAIL_END(copy, src, copy->srcZ, copy->srcHeight),
                                    WP_DETAIL_END(copy, dst, copy->dstZ, copy->dstHeight),
                                    {copy->WidthInBytes, copy->Height, copy->Depth},
                                    hipMemcpyDefault};
    return bytes;
}

static inline hipMemoryType wp_detail_type_for_hip(hipMemoryType type) {
    return type == WP_MEMORY_TYPE_ARRAY ? hipMemoryTypeArray : type == WP_MEMORY_TYPE_UNIFIED ? hipMemoryTypeUnified : type;
}
static inline hipMemoryType wp_detail_type_for_cuda(hipMemoryType type) {
    return type == hipMemoryTypeArray ? WP_MEMORY_TYPE_ARRAY : type == hipMemoryTypeUnified ? WP_MEMORY_TYPE_UNIFIED : type;
}

// These convert a copy either way. `retype` converts a type of memory.
#define WP_DETAIL_CONVERT_END(to, from, end, retype)                                                                                      \
    ((to)->end##XInBytes = (from)->end##XInBytes, (to)->end##Y = (from)->end##Y, (to)->end##MemoryType = retype((from)->end##MemoryType), \
     (to)->end##Host = (from)->end##Host, (to)->end##Device = (__typeof__((to)->end##Device))(from)->end##Device,                         \
     (to)->end##Array = (from)->end##Array, (to)->end##Pitch = (from)->end##Pitch)
#define WP_DETAIL_CONVERT_PLANE(to, from, retype)                                                \
    (WP_DETAIL_CONVERT_END(to, from, src, retype), WP_DETAIL_CONVERT_END(to, from, dst, retype), \
     (to)->WidthInBytes = (from)->WidthInBytes, (to)->Height = (from)->Height)
#define WP_DETAIL_CONVERT_BOX(to, from, retype)                                                                                      \
    (WP_DETAIL_CONVERT_PLANE(to, from, retype), (to)->srcZ = (from)->srcZ, (to)->dstZ = (from)->dstZ, (to)->srcLOD = (from)->srcLOD, \
     (to)->dstLOD = (from)->dstLOD, (to)->srcHeight = (from)->srcHeight, (to)->dstHeight = (from)->dstHeight, (to)->Depth = (from)->Depth)

static inline const hip_Memcpy2D *wp_detail_plane_for_hip(const wp_drvCopy2D *copy, hip_Memcpy2D *converted) {
    return copy ? (WP_DETAIL_CONVERT_PLANE(converted, copy, wp_detail_type_for_hip), converted) : NULL;
}
static inline const HIP_MEMCPY3D *wp_detail_box_for_hip(const wp_drvCopy3D *copy, HIP_MEMCPY3D *converted) {
    return copy ? (WP_DETAIL_CONVERT_BOX(converted, copy, wp_detail_type_for_hip), converted) : NULL;
}

// The driver takes a pitch or a height of 0 to be that of the copy, and has one code for all that does not fit.
static inline hipError_t wp_detail_copy_for_driver(hipMemcpy3DParms copy, wp_detail_order order) {
    wp_detail_complete_box(&copy.srcPtr, copy.srcPos, copy.extent);
    wp_detail_complete_box(&copy.dstPtr, copy.dstPos, copy.extent);
    const hipError_t status = wp_detail_copy_bytes(copy, order);
    return status == hipErrorInvalidPitchValue ? hipErrorInvalidValue : status;
}

static inline hipError_t wp_drvMemcpy2D(const wp_drvCopy2D *copy) {
    hip_Memcpy2D converted;
    return WP_DETAIL_IS_FOR_HIP(copy) ? hipMemcpyParam2D(wp_detail_plane_for_hip(copy, &converted))
                                      : wp_detail_copy_for_driver(wp_detail_from_driver_plane(copy), wp_detail_now());
}
static inline hipError_t wp_drvMemcpy2DUnaligned(const wp_drvCopy2D *copy) {
    hip_Memcpy2D converted;
    return WP_DETAIL_IS_FOR_HIP(copy) ? hipDrvMemcpy2DUnaligned(wp_detail_plane_for_hip(copy, &converted)) : wp_drvMemcpy2D(copy);
}
static inline hipError_t wp_drvMemcpy2DAsync(const wp_drvCopy2D *copy, hipStream_t stream) {
    hip_Memcpy2D converted;
    return WP_DETAIL_IS_FOR_HIP(copy) ? hipMemcpyParam2DAsync(wp_detail_plane_for_hip(copy, &converted), stream)
                                      : wp_detail_copy_for_driver(wp_detail_from_driver_plane(copy), wp_detail_on(stream));
}
static inline hipError_t wp_drvMemcpy3D(const wp_drvCopy3D *copy) {
    HIP_MEMCPY3D converted;
    return WP_DETAIL_IS_FOR_HIP(copy) ? hipDrvMemcpy3D(wp_detail_box_for_hip(copy, &converted))
                                      : wp_detail_copy_for_driver(wp_detail_from_driver_box(copy), wp_detail_now());
}
static inline hipError_t wp_drvMemcpy3DAsync(const wp_drvCopy3D *copy, hipStream_t stream) {
    HIP_MEMCPY3D converted;
    return WP_DETAIL_IS_FOR_HIP(copy) ? hipDrvMemcpy3DAsync(wp_detail_box_for_hip(copy, &converted), stream)
                                      : wp_detail_copy_for_driver(wp_detail_from_driver_box(copy), wp_detail_on(stream));
}
static inline hipError_t wp_drvGraphAddMemcpyNode(hipGraphNode_t *node, hipGraph_t graph,
                                                  const hipGraphNode_t *dependencies, size_t count,
                                                  const wp_drvCopy3D *copy, hipCtx_t context) {
    HIP_MEMCPY3D converted;
    if (!WP_DETAIL_HAS_OWN(copy))
        return hipDrvGraphAddMemcpyNode(node, graph, dependencies, count, wp_detail_box_for_hip(copy, &converted), context);
    hipMemcpy3DParms opened = wp_detail_from_driver_box(copy);
    WP_DETAIL_TRY(wp_detail_open(&opened));
    return hipGraphAddMemcpyNode(node, graph, dependencies, count, &opened);
}

#if HIP_VERSION >= 60300000
static inline const HIP_MEMCPY3D *wp_detail_new_copy(const wp_drvCopy3D *copy, HIP_MEMCPY3D *converted) {
    if (WP_DETAIL_HAS_OWN(copy)) wp_detail_stop_for_texture("giving an array to a driver's copy node after it is made");
    return wp_detail_box_for_hip(copy, converted);
}
static inline hipError_t wp_drvGraphMemcpyNodeSetParams(hipGraphNode_t node, const wp_drvCopy3D *copy) {
    HIP_MEMCPY3D converted;
    return hipDrvGraphMemcpyNodeSetParams(node, wp_detail_new_copy(copy, &converted));
}
static inline hipError_t wp_drvGraphExecMemcpyNodeSetParams(hipGraphExec_t graph, hipGraphNode_t node,
                                                            const wp_drvCopy3D *copy, hipCtx_t context) {
    HIP_MEMCPY3D converted;
    return hipDrvGraphExecMemcpyNodeSetParams(graph, node, wp_detail_new_copy(copy, &converted), context);
}
static inline hipError_t wp_drvGraphMemcpyNodeGetParams(hipGraphNode_t node, wp_drvCopy3D *copy) {
    HIP_MEMCPY3D own;
    WP_DETAIL_TRY(hipDrvGraphMemcpyNodeGetParams(node, copy ? &own : NULL));
    WP_DETAIL_CONVERT_BOX(copy, &own, wp_detail_type_for_cuda);
    return hipSuccess;
}
#endif
#undef WP_DETAIL_CONVERT_BOX
#undef WP_DETAIL_CONVERT_PLANE
#undef WP_DETAIL_CONVERT_END
#undef WP_DETAIL_END
#undef WP_DETAIL_IS_FOR_HIP
#undef WP_DETAIL_HAS_OWN
#undef WP_DETAIL_IS_OWN

static inline hipError_t wp_drvMemcpyToArray(hipArray_t to, size_t offset, const void *from, size_t bytes) {
    return wp_memcpyToArray(to, offset, 0, from, bytes, hipMemcpyDefault);
}
static inline hipError_t wp_drvMemcpyToArrayAsync(hipArray_t to, size_t offset, const void *from, size_t bytes,
                                                  hipStream_t stream) {
    return wp_memcpyToArrayAsync(to, offset, 0, from, bytes, hipMemcpyDefault, stream);
}
static inline hipError_t wp_drvMemcpyFromArray(void *to, hipArray_t from, size_t offset, size_t bytes) {
    return wp_memcpyFromArray(to, from, offset, 0, bytes, hipMemcpyDefault);
}
static inline hipError_t wp_drvMemcpyFromArrayAsync(void *to, hipArray_t from, size_t offset, size_t bytes,
                                                    hipStream_t stream) {
    return wp_memcpyFromArrayAsync(to, from, offset, 0, bytes, hipMemcpyDefault, stream);
}
static inline hipError_t wp_memcpyDtoA(hipArray_t to, size_t offset, unsigned long long from, size_t bytes) {
    return wp_drvMemcpyToArray(to, offset, (const void *)from, bytes);
}
static inline hipError_t wp_memcpyAtoD(unsigned long long to, hipArray_t from, size_t offset, size_t bytes) {
    return wp_drvMemcpyFromArray((void *)to, from, offset, bytes);
}
static inline hipError_t wp_drvMemcpyArrayToArray(hipArray_t to, size_t to_offset, hipArray_t from, size_t from_offset,
                                                  size_t bytes) {
    return wp_memcpyArrayToArray(to, to_offset, 0, from, from_offset, 0, bytes, hipMemcpyDeviceToDevice);
}

// HIP's has pointers for the addresses, which are integers in CUDA.
typedef struct wp_drvResourceDesc {
    HIPresourcetype resType;
    union {
        struct {
            hipArray_t hArray;
        } array;
        struct {
            hipMipmappedArray_t hMipmappedArray;
        } mipmap;
        struct {
            unsigned long long devPtr;
            hipArray_Format format;
            unsigned numChannels;
            size_t sizeInBytes;
        } linear;
        struct {
            unsigned long long devPtr;
            hipArray_Format format;
            unsigned numChannels;
            size_t width, height, pitchInBytes;
        } pitch2D;
        struct {
            int reserved[32];
        } reserved;
    } res;
    unsigned flags;
} wp_drvResourceDesc;

static inline hipResourceDesc wp_detail_from_driver_resource(const wp_drvResourceDesc *given) {
    hipResourceDesc resource;
    memset(&resource, 0, sizeof resource);
    resource.resType = (hipResourceType)given->resType;
    if (given->resType == HIP_RESOURCE_TYPE_ARRAY) {
        resource.res.array.array = given->res.array.hArray;
    } else if (given->resType == HIP_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
        resource.res.mipmap.mipmap = given->res.mipmap.hMipmappedArray;
    } else if (given->resType == HIP_RESOURCE_TYPE_LINEAR) {
        resource.res.linear.devPtr = (void *)given->res.linear.devPtr;
        resource.res.linear.desc =
            wp_detail_from_driver_format(given->res.linear.format, given->res.linear.numChannels);
        resource.res.linear.sizeInBytes = given->res.linear.sizeInBytes;
    } else {
        resource.res.pitch2D.devPtr = (void *)given->res.pitch2D.devPtr;
        resource.res.pitch2D.desc =
            wp_detail_from_driver_format(given->res.pitch2D.format, given->res.pitch2D.numChannels);
        resource.res.pitch2D.width = given->res.pitch2D.width;
        resource.res.pitch2D.height = given->res.pitch2D.height;
        resource.res.pitch2D.pitchInBytes = given->res.pitch2D.pitchInBytes;
    }
    return resource;
}

static inline hipError_t wp_texObjectCreate(wp_textureObject_t *object, const wp_drvResourceDesc *given_resource,
                                            const HIP_TEXTURE_DESC *given, const void *view) {
    wp_detail_texture texture;
    hipChannelFormatDesc format;
    unsigned levels;
    wp_textureDesc sampling;
    if (!given_resource || !given) return hipErrorInvalidValue;
    const hipResourceDesc resource = wp_detail_from_driver_resource(given_resource);
    WP_DETAIL_TRY(wp_detail_describe_memory(&texture, &format, &levels, &resource));
    // The driver normalises integers of 8 and 16 bits unless it is told not to.
    const int normalizes =
        !(given->flags & HIP_TRSF_READ_AS_INTEGER) && format.f != hipChannelFormatKindFloat && format.x < 32;
    for (int axis = 0; axis < 3; ++axis)
        sampling.addressMode[axis] = (enum hipTextureAddressMode)given->addressMode[axis];
    sampling.filterMode = (enum hipTextureFilterMode)given->filterMode;
    sampling.readMode = normalizes ? hipReadModeNormalizedFloat : hipReadModeElementType;
    sampling.sRGB = (given->flags & HIP_TRSF_SRGB) != 0;
    memcpy(sampling.borderColor, given->borderColor, sizeof sampling.borderColor);
    sampling.normalizedCoords = (given->flags & HIP_TRSF_NORMALIZED_COORDINATES) != 0;
    sampling.maxAnisotropy = given->maxAnisotropy;
    sampling.mipmapFilterMode = (enum hipTextureFilterMode)given->mipmapFilterMode;
    sampling.mipmapLevelBias = given->mipmapLevelBias;
    sampling.minMipmapLevelClamp = given->minMipmapLevelClamp;
    sampling.maxMipmapLevelClamp = given->maxMipmapLevelClamp;
    sampling.disableTrilinearOptimization = (given->flags & WP_TRSF_DISABLE_TRILINEAR_OPTIMIZATION) != 0;
    sampling.seamlessCubemap = (given->flags & WP_TRSF_SEAMLESS_CUBEMAP) != 0;
    return wp_createTextureObject(object, &resource, &sampling, view);
}

static inline hipError_t wp_surfObjectCreate(wp_surfaceObject_t *object, const wp_drvResourceDesc *given) {
    if (!given) return hipErrorInvalidValue;
    const hipResourceDesc resource = wp_detail_from_driver_resource(given);
    return wp_createSurfaceObject(object, &resource);
}
