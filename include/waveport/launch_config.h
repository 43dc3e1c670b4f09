// cudaLaunchKernelEx, which HIP has only from ROCm 7, and then without CUDA's limits. This header is also C.
#pragma once

#include <waveport/launch_api.h>

// It lets a kernel start before the one ahead of it ends. Here the kernel waits, which the attribute also allows.
#define WP_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION ((hipLaunchAttributeID)6)
#define WP_LAUNCH_ATTRIBUTE_IGNORE ((hipLaunchAttributeID)0)

typedef struct wp_launchAttribute {
    hipLaunchAttributeID id;
    union {
        char pad[64];
        hipAccessPolicyWindow accessPolicyWindow;
        int cooperative, priority, programmaticStreamSerializationAllowed;
    } val;
} wp_launchAttribute;

typedef struct wp_launchConfig_t {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    hipStream_t stream;
    wp_launchAttribute *attrs;
    unsigned numAttrs;
} wp_launchConfig_t;

// The attributes other than `cooperative` only steer the hardware's speed.
static inline hipError_t wp_launchKernelExC(const wp_launchConfig_t *config, const void *kernel, void **arguments) {
    int is_cooperative = 0;
    if (!config) return hipErrorInvalidValue;
    for (unsigned index = 0; index < config->numAttrs; ++index)
        if (config->attrs[index].id == hipLaunchAttributeCooperative) is_cooperative = config->attrs[index].val.cooperative;
    const dim3 grid = config->gridDim, block = config->blockDim;
    return is_cooperative ? wp_launchCooperativeKernel(kernel, grid, block, arguments, config->dynamicSmemBytes, config->stream)
                          : wp_launchKernel(kernel, grid, block, arguments, config->dynamicSmemBytes, config->stream);
}

#ifdef __cplusplus
template <class... Parameters, class... Arguments>
hipError_t wp_launchKernelEx(const wp_launchConfig_t *config, void (*kernel)(Parameters...), Arguments &&...arguments) {
    return [&](Parameters... converted) {
        void *pointers[] = {(void *)&converted..., nullptr};
        return wp_launchKernelExC(config, (const void *)kernel, pointers);
    }(static_cast<Arguments &&>(arguments)...);
}
#endif

#ifdef __HIPCC__
// The kernel ahead has always ended, so there is nothing to wait for or to signal.
__attribute__((device)) inline void wp_gridDependencySynchronize() {}
__attribute__((device)) inline void wp_triggerProgrammaticLaunchCompletion() {}
#endif
