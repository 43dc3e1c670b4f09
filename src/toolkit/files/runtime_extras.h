
#ifndef __align__
#define __align__(bytes) __attribute__((aligned(bytes)))
#endif
#ifndef __launch_bounds__
#define __launch_bounds__(...)
#endif
#ifndef __managed__
#define __managed__
#endif

#ifdef __cplusplus
/* HIP's own function knows only HIP's vector types. */
extern "C++" {
template <typename T>
hipChannelFormatDesc wp_detail_channel_format() { return hipCreateChannelDesc<wp_native_t<T>>(); }
inline hipChannelFormatDesc wp_detail_channel_format(int x, int y, int z, int w, hipChannelFormatKind kind) {
    return hipCreateChannelDesc(x, y, z, w, kind);
}
}
#undef cudaCreateChannelDesc
#define cudaCreateChannelDesc wp_detail_channel_format
#else
/* C has no default arguments, and HIP's functions take more than CUDA's. */
#undef cudaMallocHost
#define cudaMallocHost(pointer, bytes) hipHostMalloc(pointer, bytes, hipHostMallocDefault)
#undef cudaEventCreate
#define cudaEventCreate hipEventCreate
#undef cudaMalloc3DArray
#define cudaMalloc3DArray hipMalloc3DArray
#undef cudaGraphInstantiate
#define cudaGraphInstantiate hipGraphInstantiateWithFlags
#undef cudaGraphInstantiateWithFlags
#define cudaGraphInstantiateWithFlags hipGraphInstantiateWithFlags
#endif
