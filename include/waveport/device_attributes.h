// The attributes of a device, with CUDA's numbers, which are not HIP's. This header is also C.
#pragma once

// Each has a name, a number, and the property that answers for it.
#define WP_DETAIL_DEVICE_ATTRIBUTES(X) \
    X(MAX_THREADS_PER_BLOCK, 1, maxThreadsPerBlock) \
    X(MAX_BLOCK_DIM_X, 2, maxThreadsDim[0]) \
    X(MAX_BLOCK_DIM_Y, 3, maxThreadsDim[1]) \
    X(MAX_BLOCK_DIM_Z, 4, maxThreadsDim[2]) \
    X(MAX_GRID_DIM_X, 5, maxGridSize[0]) \
    X(MAX_GRID_DIM_Y, 6, maxGridSize[1]) \
    X(MAX_GRID_DIM_Z, 7, maxGridSize[2]) \
    X(MAX_SHARED_MEMORY_PER_BLOCK, 8, sharedMemPerBlock) \
    X(TOTAL_CONSTANT_MEMORY, 9, totalConstMem) \
    X(WARP_SIZE, 10, warpSize) \
    X(MAX_PITCH, 11, memPitch) \
    X(MAX_REGISTERS_PER_BLOCK, 12, regsPerBlock) \
    X(CLOCK_RATE, 13, clockRate) \
    X(TEXTURE_ALIGNMENT, 14, textureAlignment) \
    X(GPU_OVERLAP, 15, deviceOverlap) \
    X(MULTIPROCESSOR_COUNT, 16, multiProcessorCount) \
    X(KERNEL_EXEC_TIMEOUT, 17, kernelExecTimeoutEnabled) \
    X(INTEGRATED, 18, integrated) \
    X(CAN_MAP_HOST_MEMORY, 19, canMapHostMemory) \
    X(COMPUTE_MODE, 20, computeMode) \
    X(MAXIMUM_TEXTURE1D_WIDTH, 21, maxTexture1D) \
    X(MAXIMUM_TEXTURE2D_WIDTH, 22, maxTexture2D[0]) \
    X(MAXIMUM_TEXTURE2D_HEIGHT, 23, maxTexture2D[1]) \
    X(MAXIMUM_TEXTURE3D_WIDTH, 24, maxTexture3D[0]) \
    X(MAXIMUM_TEXTURE3D_HEIGHT, 25, maxTexture3D[1]) \
    X(MAXIMUM_TEXTURE3D_DEPTH, 26, maxTexture3D[2]) \
    X(MAXIMUM_TEXTURE2D_LAYERED_WIDTH, 27, maxTexture2DLayered[0]) \
    X(MAXIMUM_TEXTURE2D_LAYERED_HEIGHT, 28, maxTexture2DLayered[1]) \
    X(MAXIMUM_TEXTURE2D_LAYERED_LAYERS, 29, maxTexture2DLayered[2]) \
    X(SURFACE_ALIGNMENT, 30, surfaceAlignment) \
    X(CONCURRENT_KERNELS, 31, concurrentKernels) \
    X(ECC_ENABLED, 32, ECCEnabled) \
    X(PCI_BUS_ID, 33, pciBusID) \
    X(PCI_DEVICE_ID, 34, pciDeviceID) \
    X(TCC_DRIVER, 35, tccDriver) \
    X(MEMORY_CLOCK_RATE, 36, memoryClockRate) \
    X(GLOBAL_MEMORY_BUS_WIDTH, 37, memoryBusWidth) \
    X(L2_CACHE_SIZE, 38, l2CacheSize) \
    X(MAX_THREADS_PER_MULTIPROCESSOR, 39, maxThreadsPerMultiProcessor) \
    X(ASYNC_ENGINE_COUNT, 40, asyncEngineCount) \
    X(UNIFIED_ADDRESSING, 41, unifiedAddressing) \
    X(MAXIMUM_TEXTURE1D_LAYERED_WIDTH, 42, maxTexture1DLayered[0]) \
    X(MAXIMUM_TEXTURE1D_LAYERED_LAYERS, 43, maxTexture1DLayered[1]) \
    X(MAXIMUM_TEXTURE2D_GATHER_WIDTH, 45, maxTexture2DGather[0]) \
    X(MAXIMUM_TEXTURE2D_GATHER_HEIGHT, 46, maxTexture2DGather[1]) \
    X(MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE, 47, maxTexture3DAlt[0]) \
    X(MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE, 48, maxTexture3DAlt[1]) \
    X(MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE, 49, maxTexture3DAlt[2]) \
    X(PCI_DOMAIN_ID, 50, pciDomainID) \
    X(TEXTURE_PITCH_ALIGNMENT, 51, texturePitchAlignment) \
    X(MAXIMUM_TEXTURECUBEMAP_WIDTH, 52, maxTextureCubemap) \
    X(MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH, 53, maxTextureCubemapLayered[0]) \
    X(MAXIMUM_TEXTURECUBEMAP_LAYERED_LAYERS, 54, maxTextureCubemapLayered[1]) \
    X(MAXIMUM_SURFACE1D_WIDTH, 55, maxSurface1D) \
    X(MAXIMUM_SURFACE2D_WIDTH, 56, maxSurface2D[0]) \
    X(MAXIMUM_SURFACE2D_HEIGHT, 57, maxSurface2D[1]) \
    X(MAXIMUM_SURFACE3D_WIDTH, 58, maxSurface3D[0]) \
    X(MAXIMUM_SURFACE3D_HEIGHT, 59, maxSurface3D[1]) \
    X(MAXIMUM_SURFACE3D_DEPTH, 60, maxSurface3D[2]) \
    X(MAXIMUM_SURFACE1D_LAYERED_WIDTH, 61, maxSurface1DLayered[0]) \
    X(MAXIMUM_SURFACE1D_LAYERED_LAYERS, 62, maxSurface1DLayered[1]) \
    X(MAXIMUM_SURFACE2D_LAYERED_WIDTH, 63, maxSurface2DLayered[0]) \
    X(MAXIMUM_SURFACE2D_LAYERED_HEIGHT, 64, maxSurface2DLayered[1]) \
    X(MAXIMUM_SURFACE2D_LAYERED_LAYERS, 65, maxSurface2DLayered[2]) \
    X(MAXIMUM_SURFACECUBEMAP_WIDTH, 66, maxSurfaceCubemap) \
    X(MAXIMUM_SURFACECUBEMAP_LAYERED_WIDTH, 67, maxSurfaceCubemapLayered[0]) \
    X(MAXIMUM_SURFACECUBEMAP_LAYERED_LAYERS, 68, maxSurfaceCubemapLayered[1]) \
    X(MAXIMUM_TEXTURE1D_LINEAR_WIDTH, 69, maxTexture1DLinear) \
    X(MAXIMUM_TEXTURE2D_LINEAR_WIDTH, 70, maxTexture2DLinear[0]) \
    X(MAXIMUM_TEXTURE2D_LINEAR_HEIGHT, 71, maxTexture2DLinear[1]) \
    X(MAXIMUM_TEXTURE2D_LINEAR_PITCH, 72, maxTexture2DLinear[2]) \
    X(MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH, 73, maxTexture2DMipmap[0]) \
    X(MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT, 74, maxTexture2DMipmap[1]) \
    X(COMPUTE_CAPABILITY_MAJOR, 75, major) \
    X(COMPUTE_CAPABILITY_MINOR, 76, minor) \
    X(MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH, 77, maxTexture1DMipmap) \
    X(STREAM_PRIORITIES_SUPPORTED, 78, streamPrioritiesSupported) \
    X(GLOBAL_L1_CACHE_SUPPORTED, 79, globalL1CacheSupported) \
    X(LOCAL_L1_CACHE_SUPPORTED, 80, localL1CacheSupported) \
    X(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 81, sharedMemPerMultiprocessor) \
    X(MAX_REGISTERS_PER_MULTIPROCESSOR, 82, regsPerMultiprocessor) \
    X(MANAGED_MEMORY, 83, managedMemory) \
    X(MULTI_GPU_BOARD, 84, isMultiGpuBoard) \
    X(MULTI_GPU_BOARD_GROUP_ID, 85, multiGpuBoardGroupID) \
    X(HOST_NATIVE_ATOMIC_SUPPORTED, 86, hostNativeAtomicSupported) \
    X(SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, 87, singleToDoublePrecisionPerfRatio) \
    X(PAGEABLE_MEMORY_ACCESS, 88, pageableMemoryAccess) \
    X(CONCURRENT_MANAGED_ACCESS, 89, concurrentManagedAccess) \
    X(COMPUTE_PREEMPTION_SUPPORTED, 90, computePreemptionSupported) \
    X(CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, 91, canUseHostPointerForRegisteredMem) \
    X(COOPERATIVE_LAUNCH, 95, cooperativeLaunch) \
    X(COOPERATIVE_MULTI_DEVICE_LAUNCH, 96, cooperativeMultiDeviceLaunch) \
    X(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97, sharedMemPerBlockOptin) \
    X(HOST_REGISTER_SUPPORTED, 99, hostRegisterSupported) \
    X(PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, 100, pageableMemoryAccessUsesHostPageTables) \
    X(DIRECT_MANAGED_MEM_ACCESS_FROM_HOST, 101, directManagedMemAccessFromHost) \
    X(MAX_BLOCKS_PER_MULTIPROCESSOR, 106, maxBlocksPerMultiProcessor) \
    X(MAX_PERSISTING_L2_CACHE_SIZE, 108, persistingL2CacheMaxSize) \
    X(MAX_ACCESS_POLICY_WINDOW_SIZE, 109, accessPolicyMaxWindowSize) \
    X(RESERVED_SHARED_MEMORY_PER_BLOCK, 111, reservedSharedMemPerBlock) \
    X(SPARSE_CUDA_ARRAY_SUPPORTED, 112, sparseHipArraySupported) \
    X(READ_ONLY_HOST_REGISTER_SUPPORTED, 113, hostRegisterReadOnlySupported) \
    X(TIMELINE_SEMAPHORE_INTEROP_SUPPORTED, 114, timelineSemaphoreInteropSupported) \
    X(MEMORY_POOLS_SUPPORTED, 115, memoryPoolsSupported) \
    X(GPU_DIRECT_RDMA_SUPPORTED, 116, gpuDirectRDMASupported) \
    X(GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS, 117, gpuDirectRDMAFlushWritesOptions) \
    X(GPU_DIRECT_RDMA_WRITES_ORDERING, 118, gpuDirectRDMAWritesOrdering) \
    X(MEMPOOL_SUPPORTED_HANDLE_TYPES, 119, memoryPoolSupportedHandleTypes) \
    X(CLUSTER_LAUNCH, 120, clusterLaunch) \
    X(DEFERRED_MAPPING_CUDA_ARRAY_SUPPORTED, 121, deferredMappingHipArraySupported) \
    X(IPC_EVENT_SUPPORTED, 125, ipcEventSupported) \
    X(UNIFIED_FUNCTION_POINTERS, 129, unifiedFunctionPointers)

typedef enum {
#define WP_ENUMERATOR(name, number, property) WP_DEVICE_ATTRIBUTE_##name = number,
    WP_DETAIL_DEVICE_ATTRIBUTES(WP_ENUMERATOR)
#undef WP_ENUMERATOR
    // These are no properties.
    WP_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED = 102,
    WP_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR = 123
} wp_deviceAttribute_t;

typedef enum {
    WP_PEER_ATTRIBUTE_PERFORMANCE_RANK = 1,
    WP_PEER_ATTRIBUTE_ACCESS_SUPPORTED,
    WP_PEER_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED,
    WP_PEER_ATTRIBUTE_ARRAY_ACCESS_SUPPORTED
} wp_peerAttribute_t;
