// The parameters of a graph's nodes, with their fields in CUDA's order. HIP's are in the order of the alphabet, so a list
// in braces would set the wrong ones. A kernel's node is also checked as its launch would be. This header is also C.
#pragma once

#include <string.h>
#include <waveport/launch_api.h>
#include <waveport/priorities.h>

typedef struct wp_kernelNodeParams {
    void *func;
    dim3 gridDim, blockDim;
    unsigned sharedMemBytes;
    void **kernelParams, **extra;
} wp_kernelNodeParams;

typedef struct wp_memsetParams {
    void *dst;
    size_t pitch;
    unsigned value, elementSize;
    size_t width, height;
} wp_memsetParams;

// The driver's has an integer for the address.
typedef struct wp_memsetNodeParams {
    unsigned long long dst;
    size_t pitch;
    unsigned value, elementSize;
    size_t width, height;
} wp_memsetNodeParams;

typedef struct wp_graphNodeParams {
    hipGraphNodeType type;
    int reserved0[3];
    union {
        long long reserved1[29];
        wp_kernelNodeParams kernel;
        hipMemcpyNodeParams memcpy;
        wp_memsetParams memset;
        hipHostNodeParams host;
        hipChildGraphNodeParams graph;
        hipEventWaitNodeParams eventWait;
        hipEventRecordNodeParams eventRecord;
        hipExternalSemaphoreSignalNodeParams extSemSignal;
        hipExternalSemaphoreWaitNodeParams extSemWait;
        hipMemAllocNodeParams alloc;
        hipMemFreeNodeParams free;
    };
    long long reserved2;
} wp_graphNodeParams;

#define WP_COPY_KERNEL(to, from)                                                              \
    ((to).func = (from).func, (to).gridDim = (from).gridDim, (to).blockDim = (from).blockDim, \
     (to).sharedMemBytes = (from).sharedMemBytes, (to).kernelParams = (from).kernelParams, (to).extra = (from).extra)
#define WP_COPY_FILL(to, from)                                                                          \
    ((to).dst = (__typeof__((to).dst))(from).dst, (to).pitch = (from).pitch, (to).value = (from).value, \
     (to).elementSize = (from).elementSize, (to).width = (from).width, (to).height = (from).height)

// Converts a kernel's parameters, and gives the launch that they describe.
static inline wp_detail_launch wp_detail_convert_kernel(hipKernelNodeParams *own, const wp_kernelNodeParams *given) {
    const wp_detail_launch launch = {given->gridDim, given->blockDim, given->sharedMemBytes};
    WP_COPY_KERNEL(*own, *given);
    wp_detail_stop_if_apart(given->func, launch);
    return launch;
}

// In each of these, `call` passes `own`, which is HIP's form of `parameters`, or null if that is.
#define WP_TAKES_KERNEL(name, call, ...)                                                \
    static inline hipError_t name(__VA_ARGS__, const wp_kernelNodeParams *parameters) { \
        hipKernelNodeParams copy, *own = parameters ? &copy : NULL;                     \
        if (!own) return call;                                                          \
        const wp_detail_launch launch = wp_detail_convert_kernel(own, parameters);      \
        WP_DETAIL_RETURN_CHECKED(copy.func, launch, call);                              \
    }
#define WP_TAKES_FILL(name, call, ...)                          \
    static inline hipError_t name(__VA_ARGS__) {                \
        hipMemsetParams copy, *own = parameters ? &copy : NULL; \
        if (own) WP_COPY_FILL(copy, *parameters);               \
        return call;                                            \
    }
#define WP_TAKES_ANY(name, call, ...)                                                                                \
    static inline hipError_t name(__VA_ARGS__, wp_graphNodeParams *parameters) {                                     \
        hipGraphNodeParams copy = {hipGraphNodeTypeEmpty, {0}, {{0}}, 0}, *own = parameters ? &copy : NULL;          \
        if (own) wp_detail_convert_node(own, parameters);                                                            \
        const hipError_t status = call;                                                                              \
        if (status == hipSuccess && copy.type == hipGraphNodeTypeMemAlloc) parameters->alloc.dptr = copy.alloc.dptr; \
        return status;                                                                                               \
    }
#define WP_GIVES(name, Given, Own, call, COPY)                              \
    static inline hipError_t name(hipGraphNode_t node, Given *parameters) { \
        Own own;                                                            \
        const hipError_t status = call(node, parameters ? &own : NULL);     \
        if (status == hipSuccess) COPY(*parameters, own);                   \
        return status;                                                      \
    }
#define WP_NEW_NODE hipGraphNode_t *node, hipGraph_t graph, const hipGraphNode_t *before, size_t count
#define WP_BUILT_NODE hipGraphExec_t graph, hipGraphNode_t node

WP_TAKES_KERNEL(wp_detail_add_kernel_node, hipGraphAddKernelNode(node, graph, before, count, own), WP_NEW_NODE)
WP_TAKES_KERNEL(wp_graphKernelNodeSetParams, hipGraphKernelNodeSetParams(node, own), hipGraphNode_t node)
WP_TAKES_KERNEL(wp_graphExecKernelNodeSetParams, hipGraphExecKernelNodeSetParams(graph, node, own), WP_BUILT_NODE)
WP_GIVES(wp_graphKernelNodeGetParams, wp_kernelNodeParams, hipKernelNodeParams, hipGraphKernelNodeGetParams, WP_COPY_KERNEL)

// A node's priority and its window for the L2 cache only steer speed. ROCm 6.2 refuses both, so the port keeps them for the
// program to read back. The table is weak so that all of a program's files share it.
typedef struct {
    int priority;
    hipAccessPolicyWindow window;
} wp_detail_hints;
__attribute__((weak, visibility("default"))) wp_detail_notes wp_detail_hints_of_nodes;

// Returns whether they are known.
static inline int wp_detail_read_hints(hipGraphNode_t node, wp_detail_hints *hints) {
    memset(hints, 0, sizeof *hints);
    return wp_detail_read_note(&wp_detail_hints_of_nodes, node, hints, sizeof *hints) ||
           !__atomic_load_n(&wp_detail_has_inherited_hints, __ATOMIC_RELAXED);
}

static inline hipError_t wp_detail_check_hint(hipGraphNode_t node, const hipLaunchAttributeValue *value) {
    hipGraphNodeType type;
    WP_DETAIL_TRY(hipGraphNodeGetType(node, &type));
    return value && type == hipGraphNodeTypeKernel ? hipSuccess : wp_detail_refuse(hipErrorInvalidValue);
}

static inline int wp_detail_is_hint(hipLaunchAttributeID attribute) {
    return attribute == hipLaunchAttributePriority || attribute == hipLaunchAttributeAccessPolicyWindow;
}

static inline hipError_t wp_graphKernelNodeSetAttribute(hipGraphNode_t node, hipLaunchAttributeID attribute,
                                                        const hipLaunchAttributeValue *value) {
    wp_detail_hints hints;
    if (!wp_detail_is_hint(attribute)) return hipGraphKernelNodeSetAttribute(node, attribute, value);
    WP_DETAIL_TRY(wp_detail_check_hint(node, value));
    (void)wp_detail_read_hints(node, &hints);
    if (attribute == hipLaunchAttributePriority) hints.priority = wp_detail_nearest_priority(value->priority);
    else hints.window = value->accessPolicyWindow;
    wp_detail_write_note(&wp_detail_hints_of_nodes, node, &hints, sizeof hints);
    __atomic_store_n(&wp_detail_has_hints, 1, __ATOMIC_RELAXED);
    return hipSuccess;
}

static inline hipError_t wp_graphKernelNodeGetAttribute(hipGraphNode_t node, hipLaunchAttributeID attribute,
                                                        hipLaunchAttributeValue *value) {
    wp_detail_hints hints;
    if (!wp_detail_is_hint(attribute)) return hipGraphKernelNodeGetAttribute(node, attribute, value);
    WP_DETAIL_TRY(wp_detail_check_hint(node, value));
    if (!wp_detail_read_hints(node, &hints)) {
        fputs("error: the port does not know the priority or the cache window of a node that a capture or a clone has made:\n"
              "  set it before you read it\n", stderr);
        exit(EXIT_FAILURE);
    }
    if (attribute == hipLaunchAttributePriority) value->priority = hints.priority;
    else value->accessPolicyWindow = hints.window;
    return hipSuccess;
}

// HIP's takes the source first.
static inline hipError_t wp_graphKernelNodeCopyAttributes(hipGraphNode_t to, hipGraphNode_t from) {
    wp_detail_hints hints;
    WP_DETAIL_TRY(hipGraphKernelNodeCopyAttributes(from, to));
    if (wp_detail_read_hints(from, &hints)) wp_detail_write_note(&wp_detail_hints_of_nodes, to, &hints, sizeof hints);
    else wp_detail_erase_note(&wp_detail_hints_of_nodes, to);
    return hipSuccess;
}

// The node's handle may have been another's.
static inline hipError_t wp_graphAddKernelNode(WP_NEW_NODE, const wp_kernelNodeParams *parameters) {
    wp_detail_hints none;
    memset(&none, 0, sizeof none);
    WP_DETAIL_TRY(wp_detail_add_kernel_node(node, graph, before, count, parameters));
    wp_detail_write_note(&wp_detail_hints_of_nodes, *node, &none, sizeof none);
    return hipSuccess;
}

WP_TAKES_FILL(wp_graphAddMemsetNode, hipGraphAddMemsetNode(node, graph, before, count, own), WP_NEW_NODE,
              const wp_memsetParams *parameters)
WP_TAKES_FILL(wp_graphMemsetNodeSetParams, hipGraphMemsetNodeSetParams(node, own), hipGraphNode_t node,
              const wp_memsetParams *parameters)
WP_TAKES_FILL(wp_graphExecMemsetNodeSetParams, hipGraphExecMemsetNodeSetParams(graph, node, own), WP_BUILT_NODE,
              const wp_memsetParams *parameters)
WP_GIVES(wp_graphMemsetNodeGetParams, wp_memsetParams, hipMemsetParams, hipGraphMemsetNodeGetParams, WP_COPY_FILL)

// HIP finds the device from the address, and so needs no context.
WP_TAKES_FILL(wp_drvGraphAddMemsetNode, ((void)context, hipGraphAddMemsetNode(node, graph, before, count, own)), WP_NEW_NODE,
              const wp_memsetNodeParams *parameters, hipCtx_t context)
WP_TAKES_FILL(wp_drvGraphMemsetNodeSetParams, hipGraphMemsetNodeSetParams(node, own), hipGraphNode_t node,
              const wp_memsetNodeParams *parameters)
WP_TAKES_FILL(wp_drvGraphExecMemsetNodeSetParams, ((void)context, hipGraphExecMemsetNodeSetParams(graph, node, own)),
              WP_BUILT_NODE, const wp_memsetNodeParams *parameters, hipCtx_t context)
WP_GIVES(wp_drvGraphMemsetNodeGetParams, wp_memsetNodeParams, hipMemsetParams, hipGraphMemsetNodeGetParams, WP_COPY_FILL)

static inline void wp_detail_convert_node(hipGraphNodeParams *own, const wp_graphNodeParams *given) {
    (void)sizeof(char[sizeof *own == sizeof *given ? 1 : -1]);
    memcpy((void *)own, given, sizeof *own);
    if (given->type == hipGraphNodeTypeMemset) WP_COPY_FILL(own->memset, given->memset);
    if (given->type == hipGraphNodeTypeKernel) wp_detail_convert_kernel(&own->kernel, &given->kernel);
}

WP_TAKES_ANY(wp_graphAddNode, hipGraphAddNode(node, graph, before, count, own), WP_NEW_NODE)
#if HIP_VERSION >= 60300000
WP_TAKES_ANY(wp_graphNodeSetParams, hipGraphNodeSetParams(node, own), hipGraphNode_t node)
WP_TAKES_ANY(wp_graphExecNodeSetParams, hipGraphExecNodeSetParams(graph, node, own), WP_BUILT_NODE)
#endif

#ifdef __cplusplus
// CUDA 13 also takes the kinds of the edges. They can only let a node start early, and here it waits.
static inline hipError_t wp_graphAddNode(hipGraphNode_t *node, hipGraph_t graph, const hipGraphNode_t *before,
                                         const hipGraphEdgeData *, size_t count, wp_graphNodeParams *parameters) {
    return wp_graphAddNode(node, graph, before, count, parameters);
}
#endif

#undef WP_BUILT_NODE
#undef WP_NEW_NODE
#undef WP_GIVES
#undef WP_TAKES_ANY
#undef WP_TAKES_FILL
#undef WP_TAKES_KERNEL
#undef WP_COPY_FILL
#undef WP_COPY_KERNEL
