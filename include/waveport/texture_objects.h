// Texture and surface objects. An object is the address of its description in device memory, so it means the same in
// every file of a program. This header is also C.
#pragma once

#include <waveport/texture_description.h>

typedef struct {
    wp_detail_texture texture;
    // What the program gave, for it to read back.
    hipResourceDesc resource;
    wp_textureDesc sampling;
} wp_detail_object;

static inline void *wp_detail_address(unsigned long long object) { return (void *)(uintptr_t)object; }

// Kernels on any stream may use the description once this returns.
static inline hipError_t wp_detail_upload(unsigned long long object, const wp_detail_object *description) {
    return hipMemcpy(wp_detail_address(object), description, sizeof *description, hipMemcpyHostToDevice);
}

static inline hipError_t wp_detail_create(unsigned long long *object, const wp_detail_object *description) {
    void *address;
    WP_DETAIL_TRY(hipMalloc(&address, sizeof *description));
    const hipError_t status = wp_detail_upload((uintptr_t)address, description);
    if (status == hipSuccess) *object = (uintptr_t)address;
    else (void)hipFree(address);
    return status;
}

static inline hipError_t wp_detail_download(wp_detail_object *description, unsigned long long object) {
    if (!object) return wp_detail_refuse(hipErrorInvalidValue);
    return hipMemcpy(description, wp_detail_address(object), sizeof *description, hipMemcpyDeviceToHost);
}

static inline hipError_t wp_detail_describe_object(wp_detail_object *description, const hipResourceDesc *resource,
                                                   const wp_textureDesc *sampling) {
    if (!resource || !sampling) return wp_detail_refuse(hipErrorInvalidValue);
    const hipError_t status = wp_detail_describe(&description->texture, resource, sampling);
    description->resource = *resource;
    description->sampling = *sampling;
    return status == hipSuccess ? status : wp_detail_refuse(status);
}

static inline hipError_t wp_detail_describe_surface(wp_detail_object *description, const hipResourceDesc *resource) {
    wp_textureDesc sampling;
    memset(&sampling, 0, sizeof sampling);
    if (!resource || resource->resType != hipResourceTypeArray) return wp_detail_refuse(hipErrorInvalidValue);
    WP_DETAIL_TRY(wp_detail_describe_object(description, resource, &sampling));
    // To a surface, a cubemap's faces are layers.
    if (description->texture.shape == WP_DETAIL_CUBE)
        description->texture.shape = WP_DETAIL_PLANE, description->texture.layers *= 6;
    return hipSuccess;
}

// The port refuses the type of a resource view, so `view` can only be null.
static inline hipError_t wp_createTextureObject(wp_textureObject_t *object, const hipResourceDesc *resource,
                                                const wp_textureDesc *sampling, const void *view) {
    wp_detail_object description;
    if (view) wp_detail_stop_for_texture("resource views");
    if (!object) return wp_detail_refuse(hipErrorInvalidValue);
    WP_DETAIL_TRY(wp_detail_describe_object(&description, resource, sampling));
    return wp_detail_create(object, &description);
}

static inline hipError_t wp_createSurfaceObject(wp_surfaceObject_t *object, const hipResourceDesc *resource) {
    wp_detail_object description;
    if (!object) return wp_detail_refuse(hipErrorInvalidValue);
    WP_DETAIL_TRY(wp_detail_describe_surface(&description, resource));
    return wp_detail_create(object, &description);
}

// Freeing waits for the kernels that may still use the object.
static inline hipError_t wp_destroyTextureObject(wp_textureObject_t object) {
    return hipFree(wp_detail_address(object));
}
static inline hipError_t wp_destroySurfaceObject(wp_surfaceObject_t object) {
    return hipFree(wp_detail_address(object));
}

static inline hipError_t wp_getObjectResourceDesc(hipResourceDesc *resource, unsigned long long object) {
    wp_detail_object description;
    if (!resource) return wp_detail_refuse(hipErrorInvalidValue);
    WP_DETAIL_TRY(wp_detail_download(&description, object));
    *resource = description.resource;
    return hipSuccess;
}

static inline hipError_t wp_getTextureObjectTextureDesc(wp_textureDesc *sampling, wp_textureObject_t object) {
    wp_detail_object description;
    if (!sampling) return wp_detail_refuse(hipErrorInvalidValue);
    WP_DETAIL_TRY(wp_detail_download(&description, object));
    *sampling = description.sampling;
    return hipSuccess;
}
