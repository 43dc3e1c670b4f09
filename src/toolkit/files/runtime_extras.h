
#ifndef __align__
#define __align__(bytes) __attribute__((aligned(bytes)))
#endif
#ifndef __launch_bounds__
#define __launch_bounds__(...)
#endif
#ifndef __managed__
#define __managed__
#endif

#ifndef __cplusplus
/* C has no default arguments, and HIP's functions take more than CUDA's. */
#undef cudaMallocHost
#define cudaMallocHost(pointer, bytes) hipHostMalloc(pointer, bytes, hipHostMallocDefault)
#undef cudaEventCreate
#define cudaEventCreate hipEventCreate
#undef cudaGraphInstantiate
#define cudaGraphInstantiate hipGraphInstantiateWithFlags
#undef cudaGraphInstantiateWithFlags
#define cudaGraphInstantiateWithFlags hipGraphInstantiateWithFlags
#endif
