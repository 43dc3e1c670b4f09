// NVTX's ranges and marks, on ROCTx.
//
// As with NVTX, nothing has to be linked: a call does nothing unless the program has ROCTx's library loaded.
// Colours, categories, payloads and domains are accepted and dropped, since ROCTx has none.
#pragma once

#include <stddef.h>
#include <stdint.h>

#if __has_include(<roctracer/roctx.h>)
#  include <roctracer/roctx.h>
#else
typedef uint64_t roctx_range_id_t;
#endif

#ifdef __cplusplus
extern "C" {
#endif
__attribute__((weak)) void roctxMarkA(const char *message);
__attribute__((weak)) int roctxRangePushA(const char *message);
__attribute__((weak)) int roctxRangePop(void);
__attribute__((weak)) roctx_range_id_t roctxRangeStartA(const char *message);
__attribute__((weak)) void roctxRangeStop(roctx_range_id_t range);
#ifdef __cplusplus
}
#endif

#define NVTX_VERSION 3
#define NVTX_NO_PUSH_POP_TRACKING (-2)

#define roctxMarkA(message) (roctxMarkA ? roctxMarkA(message) : (void)(message))
#define roctxRangePushA(message) (roctxRangePushA ? roctxRangePushA(message) : ((void)(message), NVTX_NO_PUSH_POP_TRACKING))
#define roctxRangePop() (roctxRangePop ? roctxRangePop() : NVTX_NO_PUSH_POP_TRACKING)
#define roctxRangeStartA(message) (roctxRangeStartA ? roctxRangeStartA(message) : ((void)(message), 0))
#define roctxRangeStop(range) (roctxRangeStop ? roctxRangeStop(range) : (void)(range))

enum { NVTX_COLOR_UNKNOWN, NVTX_COLOR_ARGB };
enum { NVTX_MESSAGE_UNKNOWN, NVTX_MESSAGE_TYPE_ASCII };
enum {
    NVTX_PAYLOAD_UNKNOWN,
    NVTX_PAYLOAD_TYPE_UNSIGNED_INT64,
    NVTX_PAYLOAD_TYPE_INT64,
    NVTX_PAYLOAD_TYPE_DOUBLE,
    NVTX_PAYLOAD_TYPE_UNSIGNED_INT32,
    NVTX_PAYLOAD_TYPE_INT32,
    NVTX_PAYLOAD_TYPE_FLOAT
};

typedef struct {
    uint16_t version, size;
    uint32_t category;
    int32_t colorType;
    uint32_t color;
    int32_t payloadType, reserved0;
    union {
        uint64_t ullValue;
        int64_t llValue;
        double dValue;
        uint32_t uiValue;
        int32_t iValue;
        float fValue;
    } payload;
    int32_t messageType;
    union {
        const char *ascii;
    } message;
} nvtxEventAttributes_t;
#define NVTX_EVENT_ATTRIB_STRUCT_SIZE ((uint16_t)sizeof(nvtxEventAttributes_t))

typedef const void *nvtxDomainHandle_t;

#define WP_NVTX_TEXT(event) ((event)->messageType == NVTX_MESSAGE_TYPE_ASCII ? (event)->message.ascii : "")
static inline void nvtxMarkEx(const nvtxEventAttributes_t *event) { roctxMarkA(WP_NVTX_TEXT(event)); }
static inline int nvtxRangePushEx(const nvtxEventAttributes_t *event) { return roctxRangePushA(WP_NVTX_TEXT(event)); }
static inline roctx_range_id_t nvtxRangeStartEx(const nvtxEventAttributes_t *event) {
    return roctxRangeStartA(WP_NVTX_TEXT(event));
}
#undef WP_NVTX_TEXT

static inline nvtxDomainHandle_t nvtxDomainCreateA(const char *name) { return name; }
static inline void nvtxDomainDestroy(nvtxDomainHandle_t domain) { (void)domain; }
static inline void nvtxDomainMarkEx(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event) {
    (void)domain, nvtxMarkEx(event);
}
static inline int nvtxDomainRangePushEx(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event) {
    return (void)domain, nvtxRangePushEx(event);
}
static inline int nvtxDomainRangePop(nvtxDomainHandle_t domain) { return (void)domain, roctxRangePop(); }
static inline roctx_range_id_t nvtxDomainRangeStartEx(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event) {
    return (void)domain, nvtxRangeStartEx(event);
}
static inline void nvtxDomainRangeEnd(nvtxDomainHandle_t domain, roctx_range_id_t range) {
    (void)domain, roctxRangeStop(range);
}

// ROCTx names neither categories, threads nor streams.
static inline void nvtxNameCategoryA(uint32_t category, const char *name) { (void)category, (void)name; }
static inline void nvtxNameOsThreadA(uint32_t thread, const char *name) { (void)thread, (void)name; }
static inline void nvtxNameCudaDeviceA(int device, const char *name) { (void)device, (void)name; }
static inline void nvtxNameCudaStreamA(const void *stream, const char *name) { (void)stream, (void)name; }
static inline void nvtxNameCudaEventA(const void *event, const char *name) { (void)event, (void)name; }
#define nvtxNameCategory nvtxNameCategoryA
#define nvtxNameOsThread nvtxNameOsThreadA
