// The part of hipFFT's interface that fft.h calls. Where hipFFT's own header is missing, this one declares it, so that a port
// still compiles and runs on the CPU device. This header is also C.
#pragma once

#include <hip/hip_complex.h>
#include <hip/hip_runtime_api.h>
#include <hip/library_types.h>

#if __has_include(<hipfft/hipfft.h>)
#  include <hipfft/hipfft.h>
#else
#define HIPFFT_H_

typedef enum hipfftResult_t {
    HIPFFT_SUCCESS,
    HIPFFT_INVALID_PLAN,
    HIPFFT_ALLOC_FAILED,
    HIPFFT_INVALID_TYPE,
    HIPFFT_INVALID_VALUE,
    HIPFFT_INTERNAL_ERROR,
    HIPFFT_EXEC_FAILED,
    HIPFFT_SETUP_FAILED,
    HIPFFT_INVALID_SIZE,
    HIPFFT_UNALIGNED_DATA,
    HIPFFT_INCOMPLETE_PARAMETER_LIST,
    HIPFFT_INVALID_DEVICE,
    HIPFFT_PARSE_ERROR,
    HIPFFT_NO_WORKSPACE,
    HIPFFT_NOT_IMPLEMENTED,
    HIPFFT_NOT_SUPPORTED = 16
} hipfftResult;

typedef enum hipfftType_t {
    HIPFFT_C2C = 0x29,
    HIPFFT_R2C = 0x2a,
    HIPFFT_C2R = 0x2c,
    HIPFFT_Z2Z = 0x69,
    HIPFFT_D2Z = 0x6a,
    HIPFFT_Z2D = 0x6c
} hipfftType;

#define HIPFFT_FORWARD -1
#define HIPFFT_BACKWARD 1

typedef struct hipfftHandle_t *hipfftHandle;
typedef float hipfftReal;
typedef double hipfftDoubleReal;
typedef hipComplex hipfftComplex;
typedef hipDoubleComplex hipfftDoubleComplex;

#ifdef __cplusplus
extern "C" {
#endif
hipfftResult hipfftCreate(hipfftHandle *);
hipfftResult hipfftDestroy(hipfftHandle);
hipfftResult hipfftMakePlanMany64(hipfftHandle, int, long long *, long long *, long long, long long, long long *, long long,
                                  long long, hipfftType, long long, size_t *);
hipfftResult hipfftGetSize(hipfftHandle, size_t *);
hipfftResult hipfftSetAutoAllocation(hipfftHandle, int);
hipfftResult hipfftSetWorkArea(hipfftHandle, void *);
hipfftResult hipfftSetStream(hipfftHandle, hipStream_t);
hipfftResult hipfftExecC2C(hipfftHandle, hipfftComplex *, hipfftComplex *, int);
hipfftResult hipfftExecR2C(hipfftHandle, hipfftReal *, hipfftComplex *);
hipfftResult hipfftExecC2R(hipfftHandle, hipfftComplex *, hipfftReal *);
hipfftResult hipfftExecZ2Z(hipfftHandle, hipfftDoubleComplex *, hipfftDoubleComplex *, int);
hipfftResult hipfftExecD2Z(hipfftHandle, hipfftDoubleReal *, hipfftDoubleComplex *);
hipfftResult hipfftExecZ2D(hipfftHandle, hipfftDoubleComplex *, hipfftDoubleReal *);
#ifdef __cplusplus
}
#endif
#endif
