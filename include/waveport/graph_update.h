// cudaGraphExecUpdate in the form of CUDA 12, and in C++ in that of CUDA 11 too. This header is also C.
#pragma once

#include <hip/hip_runtime_api.h>

typedef struct wp_graphExecUpdateResultInfo {
    hipGraphExecUpdateResult result;
    hipGraphNode_t errorNode, errorFromNode;
} wp_graphExecUpdateResultInfo;

static inline hipError_t wp_graphExecUpdate(hipGraphExec_t executable, hipGraph_t graph, wp_graphExecUpdateResultInfo *info) {
    if (!info) return hipErrorInvalidValue;
    info->errorNode = info->errorFromNode = NULL;
    return hipGraphExecUpdate(executable, graph, &info->errorNode, &info->result);
}

#ifdef __cplusplus
static inline hipError_t wp_graphExecUpdate(hipGraphExec_t executable, hipGraph_t graph, hipGraphNode_t *failed_node,
                                            hipGraphExecUpdateResult *result) {
    return hipGraphExecUpdate(executable, graph, failed_node, result);
}
#endif
