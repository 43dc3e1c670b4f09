// CUDA's names for its errors, whose numbers a port keeps. This header is also C.
#pragma once

#include <hip/hip_runtime_api.h>
#include <stddef.h>

#ifdef __HIPCC__
#define WP_DETAIL_NAMING __attribute__((host, device)) static inline
#else
#define WP_DETAIL_NAMING static inline
#endif

WP_DETAIL_NAMING const char *wp_detail_error_name(int error, int of_driver) {
    switch (error) {
    case 0: return of_driver ? "CUDA_SUCCESS" : "cudaSuccess";
    case 1: return of_driver ? "CUDA_ERROR_INVALID_VALUE" : "cudaErrorInvalidValue";
    case 2: return of_driver ? "CUDA_ERROR_OUT_OF_MEMORY" : "cudaErrorMemoryAllocation";
    case 3: return of_driver ? "CUDA_ERROR_NOT_INITIALIZED" : "cudaErrorInitializationError";
    case 4: return of_driver ? "CUDA_ERROR_DEINITIALIZED" : "cudaErrorCudartUnloading";
    case 5: return of_driver ? "CUDA_ERROR_PROFILER_DISABLED" : "cudaErrorProfilerDisabled";
    case 6: return of_driver ? "CUDA_ERROR_PROFILER_NOT_INITIALIZED" : "cudaErrorProfilerNotInitialized";
    case 7: return of_driver ? "CUDA_ERROR_PROFILER_ALREADY_STARTED" : "cudaErrorProfilerAlreadyStarted";
    case 8: return of_driver ? "CUDA_ERROR_PROFILER_ALREADY_STOPPED" : "cudaErrorProfilerAlreadyStopped";
    case 9: return of_driver ? NULL : "cudaErrorInvalidConfiguration";
    case 12: return of_driver ? NULL : "cudaErrorInvalidPitchValue";
    case 13: return of_driver ? NULL : "cudaErrorInvalidSymbol";
    case 16: return of_driver ? NULL : "cudaErrorInvalidHostPointer";
    case 17: return of_driver ? NULL : "cudaErrorInvalidDevicePointer";
    case 18: return of_driver ? NULL : "cudaErrorInvalidTexture";
    case 19: return of_driver ? NULL : "cudaErrorInvalidTextureBinding";
    case 20: return of_driver ? NULL : "cudaErrorInvalidChannelDescriptor";
    case 21: return of_driver ? NULL : "cudaErrorInvalidMemcpyDirection";
    case 22: return of_driver ? NULL : "cudaErrorAddressOfConstant";
    case 23: return of_driver ? NULL : "cudaErrorTextureFetchFailed";
    case 24: return of_driver ? NULL : "cudaErrorTextureNotBound";
    case 25: return of_driver ? NULL : "cudaErrorSynchronizationError";
    case 26: return of_driver ? NULL : "cudaErrorInvalidFilterSetting";
    case 27: return of_driver ? NULL : "cudaErrorInvalidNormSetting";
    case 28: return of_driver ? NULL : "cudaErrorMixedDeviceExecution";
    case 31: return of_driver ? NULL : "cudaErrorNotYetImplemented";
    case 32: return of_driver ? NULL : "cudaErrorMemoryValueTooLarge";
    case 34: return of_driver ? "CUDA_ERROR_STUB_LIBRARY" : "cudaErrorStubLibrary";
    case 35: return of_driver ? NULL : "cudaErrorInsufficientDriver";
    case 36: return of_driver ? "CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER" : "cudaErrorCallRequiresNewerDriver";
    case 37: return of_driver ? NULL : "cudaErrorInvalidSurface";
    case 43: return of_driver ? NULL : "cudaErrorDuplicateVariableName";
    case 44: return of_driver ? NULL : "cudaErrorDuplicateTextureName";
    case 45: return of_driver ? NULL : "cudaErrorDuplicateSurfaceName";
    case 46: return of_driver ? "CUDA_ERROR_DEVICE_UNAVAILABLE" : "cudaErrorDevicesUnavailable";
    case 49: return of_driver ? NULL : "cudaErrorIncompatibleDriverContext";
    case 52: return of_driver ? NULL : "cudaErrorMissingConfiguration";
    case 53: return of_driver ? NULL : "cudaErrorPriorLaunchFailure";
    case 65: return of_driver ? NULL : "cudaErrorLaunchMaxDepthExceeded";
    case 66: return of_driver ? NULL : "cudaErrorLaunchFileScopedTex";
    case 67: return of_driver ? NULL : "cudaErrorLaunchFileScopedSurf";
    case 68: return of_driver ? NULL : "cudaErrorSyncDepthExceeded";
    case 69: return of_driver ? NULL : "cudaErrorLaunchPendingCountExceeded";
    case 98: return of_driver ? NULL : "cudaErrorInvalidDeviceFunction";
    case 100: return of_driver ? "CUDA_ERROR_NO_DEVICE" : "cudaErrorNoDevice";
    case 101: return of_driver ? "CUDA_ERROR_INVALID_DEVICE" : "cudaErrorInvalidDevice";
    case 102: return of_driver ? "CUDA_ERROR_DEVICE_NOT_LICENSED" : "cudaErrorDeviceNotLicensed";
    case 103: return of_driver ? NULL : "cudaErrorSoftwareValidityNotEstablished";
    case 127: return of_driver ? NULL : "cudaErrorStartupFailure";
    case 200: return of_driver ? "CUDA_ERROR_INVALID_IMAGE" : "cudaErrorInvalidKernelImage";
    case 201: return of_driver ? "CUDA_ERROR_INVALID_CONTEXT" : "cudaErrorDeviceUninitialized";
    case 202: return of_driver ? "CUDA_ERROR_CONTEXT_ALREADY_CURRENT" : NULL;
    case 205: return of_driver ? "CUDA_ERROR_MAP_FAILED" : "cudaErrorMapBufferObjectFailed";
    case 206: return of_driver ? "CUDA_ERROR_UNMAP_FAILED" : "cudaErrorUnmapBufferObjectFailed";
    case 207: return of_driver ? "CUDA_ERROR_ARRAY_IS_MAPPED" : "cudaErrorArrayIsMapped";
    case 208: return of_driver ? "CUDA_ERROR_ALREADY_MAPPED" : "cudaErrorAlreadyMapped";
    case 209: return of_driver ? "CUDA_ERROR_NO_BINARY_FOR_GPU" : "cudaErrorNoKernelImageForDevice";
    case 210: return of_driver ? "CUDA_ERROR_ALREADY_ACQUIRED" : "cudaErrorAlreadyAcquired";
    case 211: return of_driver ? "CUDA_ERROR_NOT_MAPPED" : "cudaErrorNotMapped";
    case 212: return of_driver ? "CUDA_ERROR_NOT_MAPPED_AS_ARRAY" : "cudaErrorNotMappedAsArray";
    case 213: return of_driver ? "CUDA_ERROR_NOT_MAPPED_AS_POINTER" : "cudaErrorNotMappedAsPointer";
    case 214: return of_driver ? "CUDA_ERROR_ECC_UNCORRECTABLE" : "cudaErrorECCUncorrectable";
    case 215: return of_driver ? "CUDA_ERROR_UNSUPPORTED_LIMIT" : "cudaErrorUnsupportedLimit";
    case 216: return of_driver ? "CUDA_ERROR_CONTEXT_ALREADY_IN_USE" : "cudaErrorDeviceAlreadyInUse";
    case 217: return of_driver ? "CUDA_ERROR_PEER_ACCESS_UNSUPPORTED" : "cudaErrorPeerAccessUnsupported";
    case 218: return of_driver ? "CUDA_ERROR_INVALID_PTX" : "cudaErrorInvalidPtx";
    case 219: return of_driver ? "CUDA_ERROR_INVALID_GRAPHICS_CONTEXT" : "cudaErrorInvalidGraphicsContext";
    case 220: return of_driver ? "CUDA_ERROR_NVLINK_UNCORRECTABLE" : "cudaErrorNvlinkUncorrectable";
    case 221: return of_driver ? "CUDA_ERROR_JIT_COMPILER_NOT_FOUND" : "cudaErrorJitCompilerNotFound";
    case 222: return of_driver ? "CUDA_ERROR_UNSUPPORTED_PTX_VERSION" : "cudaErrorUnsupportedPtxVersion";
    case 223: return of_driver ? "CUDA_ERROR_JIT_COMPILATION_DISABLED" : "cudaErrorJitCompilationDisabled";
    case 224: return of_driver ? "CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY" : "cudaErrorUnsupportedExecAffinity";
    case 225: return of_driver ? "CUDA_ERROR_UNSUPPORTED_DEVSIDE_SYNC" : "cudaErrorUnsupportedDevSideSync";
    case 226: return of_driver ? "CUDA_ERROR_CONTAINED" : "cudaErrorContained";
    case 300: return of_driver ? "CUDA_ERROR_INVALID_SOURCE" : "cudaErrorInvalidSource";
    case 301: return of_driver ? "CUDA_ERROR_FILE_NOT_FOUND" : "cudaErrorFileNotFound";
    case 302: return of_driver ? "CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND" : "cudaErrorSharedObjectSymbolNotFound";
    case 303: return of_driver ? "CUDA_ERROR_SHARED_OBJECT_INIT_FAILED" : "cudaErrorSharedObjectInitFailed";
    case 304: return of_driver ? "CUDA_ERROR_OPERATING_SYSTEM" : "cudaErrorOperatingSystem";
    case 400: return of_driver ? "CUDA_ERROR_INVALID_HANDLE" : "cudaErrorInvalidResourceHandle";
    case 401: return of_driver ? "CUDA_ERROR_ILLEGAL_STATE" : "cudaErrorIllegalState";
    case 402: return of_driver ? "CUDA_ERROR_LOSSY_QUERY" : "cudaErrorLossyQuery";
    case 500: return of_driver ? "CUDA_ERROR_NOT_FOUND" : "cudaErrorSymbolNotFound";
    case 600: return of_driver ? "CUDA_ERROR_NOT_READY" : "cudaErrorNotReady";
    case 700: return of_driver ? "CUDA_ERROR_ILLEGAL_ADDRESS" : "cudaErrorIllegalAddress";
    case 701: return of_driver ? "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES" : "cudaErrorLaunchOutOfResources";
    case 702: return of_driver ? "CUDA_ERROR_LAUNCH_TIMEOUT" : "cudaErrorLaunchTimeout";
    case 703: return of_driver ? "CUDA_ERROR_LAUNCH_INCOMPATIBLE_TEXTURING" : "cudaErrorLaunchIncompatibleTexturing";
    case 704: return of_driver ? "CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED" : "cudaErrorPeerAccessAlreadyEnabled";
    case 705: return of_driver ? "CUDA_ERROR_PEER_ACCESS_NOT_ENABLED" : "cudaErrorPeerAccessNotEnabled";
    case 708: return of_driver ? "CUDA_ERROR_PRIMARY_CONTEXT_ACTIVE" : "cudaErrorSetOnActiveProcess";
    case 709: return of_driver ? "CUDA_ERROR_CONTEXT_IS_DESTROYED" : "cudaErrorContextIsDestroyed";
    case 710: return of_driver ? "CUDA_ERROR_ASSERT" : "cudaErrorAssert";
    case 711: return of_driver ? "CUDA_ERROR_TOO_MANY_PEERS" : "cudaErrorTooManyPeers";
    case 712: return of_driver ? "CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED" : "cudaErrorHostMemoryAlreadyRegistered";
    case 713: return of_driver ? "CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED" : "cudaErrorHostMemoryNotRegistered";
    case 714: return of_driver ? "CUDA_ERROR_HARDWARE_STACK_ERROR" : "cudaErrorHardwareStackError";
    case 715: return of_driver ? "CUDA_ERROR_ILLEGAL_INSTRUCTION" : "cudaErrorIllegalInstruction";
    case 716: return of_driver ? "CUDA_ERROR_MISALIGNED_ADDRESS" : "cudaErrorMisalignedAddress";
    case 717: return of_driver ? "CUDA_ERROR_INVALID_ADDRESS_SPACE" : "cudaErrorInvalidAddressSpace";
    case 718: return of_driver ? "CUDA_ERROR_INVALID_PC" : "cudaErrorInvalidPc";
    case 719: return of_driver ? "CUDA_ERROR_LAUNCH_FAILED" : "cudaErrorLaunchFailure";
    case 720: return of_driver ? "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE" : "cudaErrorCooperativeLaunchTooLarge";
    case 721: return of_driver ? "CUDA_ERROR_TENSOR_MEMORY_LEAK" : "cudaErrorTensorMemoryLeak";
    case 800: return of_driver ? "CUDA_ERROR_NOT_PERMITTED" : "cudaErrorNotPermitted";
    case 801: return of_driver ? "CUDA_ERROR_NOT_SUPPORTED" : "cudaErrorNotSupported";
    case 802: return of_driver ? "CUDA_ERROR_SYSTEM_NOT_READY" : "cudaErrorSystemNotReady";
    case 803: return of_driver ? "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH" : "cudaErrorSystemDriverMismatch";
    case 804: return of_driver ? "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE" : "cudaErrorCompatNotSupportedOnDevice";
    case 805: return of_driver ? "CUDA_ERROR_MPS_CONNECTION_FAILED" : "cudaErrorMpsConnectionFailed";
    case 806: return of_driver ? "CUDA_ERROR_MPS_RPC_FAILURE" : "cudaErrorMpsRpcFailure";
    case 807: return of_driver ? "CUDA_ERROR_MPS_SERVER_NOT_READY" : "cudaErrorMpsServerNotReady";
    case 808: return of_driver ? "CUDA_ERROR_MPS_MAX_CLIENTS_REACHED" : "cudaErrorMpsMaxClientsReached";
    case 809: return of_driver ? "CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED" : "cudaErrorMpsMaxConnectionsReached";
    case 810: return of_driver ? "CUDA_ERROR_MPS_CLIENT_TERMINATED" : "cudaErrorMpsClientTerminated";
    case 811: return of_driver ? "CUDA_ERROR_CDP_NOT_SUPPORTED" : "cudaErrorCdpNotSupported";
    case 812: return of_driver ? "CUDA_ERROR_CDP_VERSION_MISMATCH" : "cudaErrorCdpVersionMismatch";
    case 900: return of_driver ? "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED" : "cudaErrorStreamCaptureUnsupported";
    case 901: return of_driver ? "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED" : "cudaErrorStreamCaptureInvalidated";
    case 902: return of_driver ? "CUDA_ERROR_STREAM_CAPTURE_MERGE" : "cudaErrorStreamCaptureMerge";
    case 903: return of_driver ? "CUDA_ERROR_STREAM_CAPTURE_UNMATCHED" : "cudaErrorStreamCaptureUnmatched";
    case 904: return of_driver ? "CUDA_ERROR_STREAM_CAPTURE_UNJOINED" : "cudaErrorStreamCaptureUnjoined";
    case 905: return of_driver ? "CUDA_ERROR_STREAM_CAPTURE_ISOLATION" : "cudaErrorStreamCaptureIsolation";
    case 906: return of_driver ? "CUDA_ERROR_STREAM_CAPTURE_IMPLICIT" : "cudaErrorStreamCaptureImplicit";
    case 907: return of_driver ? "CUDA_ERROR_CAPTURED_EVENT" : "cudaErrorCapturedEvent";
    case 908: return of_driver ? "CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD" : "cudaErrorStreamCaptureWrongThread";
    case 909: return of_driver ? "CUDA_ERROR_TIMEOUT" : "cudaErrorTimeout";
    case 910: return of_driver ? "CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE" : "cudaErrorGraphExecUpdateFailure";
    case 911: return of_driver ? "CUDA_ERROR_EXTERNAL_DEVICE" : "cudaErrorExternalDevice";
    case 912: return of_driver ? "CUDA_ERROR_INVALID_CLUSTER_SIZE" : "cudaErrorInvalidClusterSize";
    case 913: return of_driver ? "CUDA_ERROR_FUNCTION_NOT_LOADED" : "cudaErrorFunctionNotLoaded";
    case 914: return of_driver ? "CUDA_ERROR_INVALID_RESOURCE_TYPE" : "cudaErrorInvalidResourceType";
    case 915: return of_driver ? "CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION" : "cudaErrorInvalidResourceConfiguration";
    case 916: return of_driver ? "CUDA_ERROR_KEY_ROTATION" : NULL;
    case 999: return of_driver ? "CUDA_ERROR_UNKNOWN" : "cudaErrorUnknown";
    case 10000: return of_driver ? NULL : "cudaErrorApiFailureBase";
    default: return NULL;
    }
}

WP_DETAIL_NAMING const char *wp_getErrorName(hipError_t error) {
    const char *const name = wp_detail_error_name(error, 0);
    return name ? name : "unrecognized error code";
}

WP_DETAIL_NAMING hipError_t wp_getDriverErrorName(hipError_t error, const char **name) {
    *name = wp_detail_error_name(error, 1);
    return *name ? hipSuccess : hipErrorInvalidValue;
}
#undef WP_DETAIL_NAMING
