// What CUDA prints for each of its errors, as recorded on an NVIDIA GPU. This header is also C.
#pragma once

#include <hip/hip_runtime_api.h>
#include <stddef.h>

#ifdef __HIPCC__
#define WP_DETAIL_DESCRIBING __attribute__((host, device)) static inline
#else
#define WP_DETAIL_DESCRIBING static inline
#endif

WP_DETAIL_DESCRIBING const char *wp_detail_error_text(int error, int of_driver) {
    switch (error) {
    case 0: return "no error";
    case 1: return "invalid argument";
    case 2: return "out of memory";
    case 3: return "initialization error";
    case 4: return "driver shutting down";
    case 5: return "profiler disabled while using external profiling tool";
    case 6: return "profiler not initialized: call cudaProfilerInitialize()";
    case 7: return "profiler already started";
    case 8: return "profiler already stopped";
    case 9: return of_driver ? NULL : "invalid configuration argument";
    case 12: return of_driver ? NULL : "invalid pitch argument";
    case 13: return of_driver ? NULL : "invalid device symbol";
    case 16: return of_driver ? NULL : "invalid host pointer";
    case 17: return of_driver ? NULL : "invalid device pointer";
    case 18: return of_driver ? NULL : "invalid texture reference";
    case 19: return of_driver ? NULL : "texture is not bound to a pointer";
    case 20: return of_driver ? NULL : "invalid channel descriptor";
    case 21: return of_driver ? NULL : "invalid copy direction for memcpy";
    case 22: return of_driver ? NULL : "invalid address of constant";
    case 23: return of_driver ? NULL : "fetch from texture failed";
    case 24: return of_driver ? NULL : "cannot fetch from a texture that is not bound";
    case 25: return of_driver ? NULL : "incorrect use of __syncthreads()";
    case 26: return of_driver ? NULL : "linear filtering not supported for non-float type";
    case 27: return of_driver ? NULL : "read as normalized float not supported for data type";
    case 28: return of_driver ? NULL : "device emulation mode and device execution mode cannot be mixed";
    case 31: return of_driver ? NULL : "feature not yet implemented";
    case 32: return of_driver ? NULL : "memory size or pointer value too large to fit in 32 bit";
    case 34: return "CUDA driver is a stub library";
    case 35: return of_driver ? NULL : "CUDA driver version is insufficient for CUDA runtime version";
    case 36: return "API call is not supported in the installed CUDA driver";
    case 37: return of_driver ? NULL : "invalid surface reference";
    case 43: return of_driver ? NULL : "duplicate global variable looked up by string name";
    case 44: return of_driver ? NULL : "duplicate texture looked up by string name";
    case 45: return of_driver ? NULL : "duplicate surface looked up by string name";
    case 46: return "CUDA-capable device(s) is/are busy or unavailable";
    case 49: return of_driver ? NULL : "incompatible driver context";
    case 52: return of_driver ? NULL : "__global__ function call is not configured";
    case 53: return of_driver ? NULL : "unspecified launch failure in prior launch";
    case 65: return of_driver ? NULL : "launch would exceed maximum depth of nested launches";
    case 66: return of_driver ? NULL : "launch failed because kernel uses unsupported, file-scoped textures (texture objects are supported)";
    case 67: return of_driver ? NULL : "launch failed because kernel uses unsupported, file-scoped surfaces (surface objects are supported)";
    case 68: return of_driver ? NULL : "cudaDeviceSynchronize failed because caller's grid depth exceeds cudaLimitDevRuntimeSyncDepth";
    case 69: return of_driver ? NULL : "launch failed because launch would exceed cudaLimitDevRuntimePendingLaunchCount";
    case 98: return of_driver ? NULL : "invalid device function";
    case 100: return "no CUDA-capable device is detected";
    case 101: return "invalid device ordinal";
    case 102: return "device doesn't have valid Grid license";
    case 103: return of_driver ? NULL : "integrity checks failed";
    case 127: return of_driver ? NULL : "startup failure in cuda runtime";
    case 200: return "device kernel image is invalid";
    case 201: return "invalid device context";
    case 202: return of_driver ? "context already current" : NULL;
    case 205: return "mapping of buffer object failed";
    case 206: return "unmapping of buffer object failed";
    case 207: return "array is mapped";
    case 208: return "resource already mapped";
    case 209: return "no kernel image is available for execution on the device";
    case 210: return "resource already acquired";
    case 211: return "resource not mapped";
    case 212: return "resource not mapped as array";
    case 213: return "resource not mapped as pointer";
    case 214: return "uncorrectable ECC error encountered";
    case 215: return "limit is not supported on this architecture";
    case 216: return "exclusive-thread device already in use by a different thread";
    case 217: return "peer access is not supported between these two devices";
    case 218: return "a PTX JIT compilation failed";
    case 219: return "invalid OpenGL or DirectX context";
    case 220: return "uncorrectable NVLink error detected during the execution";
    case 221: return "PTX JIT compiler library not found";
    case 222: return "the provided PTX was compiled with an unsupported toolchain.";
    case 223: return "PTX JIT compilation was disabled";
    case 224: return "the provided execution affinity is not supported";
    case 225: return "the provided PTX contains unsupported call to cudaDeviceSynchronize";
    case 226: return "Invalid access of peer GPU memory over nvlink or a hardware error";
    case 300: return "device kernel image is invalid";
    case 301: return "file not found";
    case 302: return "shared object symbol not found";
    case 303: return "shared object initialization failed";
    case 304: return "OS call failed or operation not supported on this OS";
    case 400: return "invalid resource handle";
    case 401: return "the operation cannot be performed in the present state";
    case 402: return "attempted introspection would be semantically lossy";
    case 500: return "named symbol not found";
    case 600: return "device not ready";
    case 700: return "an illegal memory access was encountered";
    case 701: return "too many resources requested for launch";
    case 702: return "the launch timed out and was terminated";
    case 703: return "launch uses incompatible texturing mode";
    case 704: return "peer access is already enabled";
    case 705: return "peer access has not been enabled";
    case 708: return "cannot set while device is active in this process";
    case 709: return "context is destroyed";
    case 710: return "device-side assert triggered";
    case 711: return "peer mapping resources exhausted";
    case 712: return "part or all of the requested memory range is already mapped";
    case 713: return "pointer does not correspond to a registered memory region";
    case 714: return "hardware stack error";
    case 715: return "an illegal instruction was encountered";
    case 716: return "misaligned address";
    case 717: return "operation not supported on global/shared address space";
    case 718: return "invalid program counter";
    case 719: return "unspecified launch failure";
    case 720: return "too many blocks in cooperative launch";
    case 721: return "tensor memory not completely freed";
    case 800: return "operation not permitted";
    case 801: return "operation not supported";
    case 802: return "system not yet initialized";
    case 803: return "system has unsupported display driver / cuda driver combination";
    case 804: return "forward compatibility was attempted on non supported HW";
    case 805: return "MPS client failed to connect to the MPS control daemon or the MPS server";
    case 806: return "the remote procedural call between the MPS server and the MPS client failed";
    case 807: return "MPS server is not ready to accept new MPS client requests";
    case 808: return "the hardware resources required to create MPS client have been exhausted";
    case 809: return "the hardware resources required to support device connections have been exhausted";
    case 810: return "the MPS client has been terminated by the server";
    case 811: return "is using CUDA Dynamic Parallelism, but the current configuration, like MPS, does not support it";
    case 812: return "unsupported interaction between different versions of CUDA Dynamic Parallelism";
    case 900: return "operation not permitted when stream is capturing";
    case 901: return "operation failed due to a previous error during capture";
    case 902: return "operation would result in a merge of separate capture sequences";
    case 903: return "capture was not ended in the same stream as it began";
    case 904: return "capturing stream has unjoined work";
    case 905: return "dependency created on uncaptured work in another stream";
    case 906: return "operation would make the legacy stream depend on a capturing blocking stream";
    case 907: return "operation not permitted on an event last recorded in a capturing stream";
    case 908: return "attempt to terminate a thread-local capture sequence from another thread";
    case 909: return "wait operation timed out";
    case 910: return "the graph update was not performed because it included changes which violated constraints specific to instantiated graph update";
    case 911: return "an async error has occured in external entity outside of CUDA";
    case 912: return "a kernel launch error has occurred due to cluster misconfiguration";
    case 913: return "the function handle is not loaded when calling an API that requires a loaded function";
    case 914: return "one or more resources passed in are not valid resource types for the operation";
    case 915: return "one or more resources are insufficient or non-applicable for the operation";
    case 916: return of_driver ? "an error happened during the key rotation sequence" : NULL;
    case 999: return "unknown error";
    case 10000: return of_driver ? NULL : "api failure base";
    default: return NULL;
    }
}

WP_DETAIL_DESCRIBING const char *wp_getErrorString(hipError_t error) {
    const char *const text = wp_detail_error_text(error, 0);
    return text ? text : "unrecognized error code";
}

WP_DETAIL_DESCRIBING hipError_t wp_getDriverErrorString(hipError_t error, const char **text) {
    *text = wp_detail_error_text(error, 1);
    return *text ? hipSuccess : hipErrorInvalidValue;
}
#undef WP_DETAIL_DESCRIBING
