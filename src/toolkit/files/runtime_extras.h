
#ifndef __align__
#define __align__(bytes) __attribute__((aligned(bytes)))
#endif
#ifndef __launch_bounds__
#define __launch_bounds__(...)
#endif
#ifndef __managed__
#define __managed__
#endif

/* HIP's function also takes flags. */
static inline hipError_t wp_detail_malloc_host(void **memory, size_t bytes) {
    return hipHostMalloc(memory, bytes, hipHostMallocDefault);
}
#undef cudaMallocHost
#define cudaMallocHost wp_detail_malloc_host

#ifndef __cplusplus
/* C has no default arguments, and HIP's functions take more than CUDA's. */
#undef cudaEventCreate
#define cudaEventCreate hipEventCreate
#undef cudaGraphInstantiate
#define cudaGraphInstantiate hipGraphInstantiateWithFlags
#undef cudaGraphInstantiateWithFlags
#define cudaGraphInstantiateWithFlags hipGraphInstantiateWithFlags
#endif
