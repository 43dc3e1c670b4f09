// What CUDA prints for the errors that a port can meet. This header is also C.
#pragma once

#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __HIPCC__
#include <hip/hip_runtime.h>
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
    case 17: return of_driver ? NULL : "invalid device pointer";
    case 18: return of_driver ? NULL : "invalid texture reference";
    case 20: return of_driver ? NULL : "invalid channel descriptor";
    case 21: return of_driver ? NULL : "invalid copy direction for memcpy";
    case 35: return of_driver ? NULL : "CUDA driver version is insufficient for CUDA runtime version";
    case 52: return of_driver ? NULL : "__global__ function call is not configured";
    case 53: return of_driver ? NULL : "unspecified launch failure in prior launch";
    case 98: return of_driver ? NULL : "invalid device function";
    case 100: return "no CUDA-capable device is detected";
    case 101: return "invalid device ordinal";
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
    case 300: return "device kernel image is invalid";
    case 301: return "file not found";
    case 302: return "shared object symbol not found";
    case 303: return "shared object initialization failed";
    case 304: return "OS call failed or operation not supported on this OS";
    case 400: return "invalid resource handle";
    case 401: return "the operation cannot be performed in the present state";
    case 500: return "named symbol not found";
    case 600: return "device not ready";
    case 700: return "an illegal memory access was encountered";
    case 701: return "too many resources requested for launch";
    case 702: return "the launch timed out and was terminated";
    case 704: return "peer access is already enabled";
    case 705: return "peer access has not been enabled";
    case 708: return "cannot set while device is active in this process";
    case 709: return "context is destroyed";
    case 710: return "device-side assert triggered";
    case 712: return "part or all of the requested memory range is already mapped";
    case 713: return "pointer does not correspond to a registered memory region";
    case 719: return "unspecified launch failure";
    case 720: return "too many blocks in cooperative launch";
    case 801: return "operation not supported";
    case 900: return "operation not permitted when stream is capturing";
    case 901: return "operation failed due to a previous error during capture";
    case 902: return "operation would result in a merge of separate capture sequences";
    case 903: return "capture was not ended in the same stream as it began";
    case 904: return "capturing stream has unjoined work";
    case 905: return "dependency created on uncaptured work in another stream";
    case 906: return "operation would make the legacy stream depend on a capturing blocking stream";
    case 907: return "operation not permitted on an event last recorded in a capturing stream";
    case 908: return "attempt to terminate a thread-local capture sequence from another thread";
    case 910: return "the graph update was not performed because it included changes which violated constraints specific to instantiated graph update";
    case 911: return "an async error has occured in external entity outside of CUDA";
    case 912: return "a kernel launch error has occurred due to cluster misconfiguration";
    case 999: return "unknown error";
    // Only the program itself can have made one of CUDA's other errors.
    case 16: case 19: case 22 ... 28: case 31 ... 32: case 34: case 36 ... 37: case 43 ... 46: case 49: case 65 ... 69:
    case 102 ... 103: case 127: case 220 ... 226: case 402: case 703: case 711: case 714 ... 718: case 721: case 800:
    case 802 ... 812: case 909: case 913 ... 916: case 10000:
#ifdef __HIP_DEVICE_COMPILE__
        __assert_fail("the port lacks CUDA's text for an error that HIP never returns", __FILE__, __LINE__, __func__);
        return NULL;
#else
        fprintf(stderr, "error: the port lacks CUDA's text for error %d, which HIP never returns: print its name instead\n", error);
        exit(EXIT_FAILURE);
#endif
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
