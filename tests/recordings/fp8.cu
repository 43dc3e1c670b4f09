// The types and conversions of cuda_fp8.h.
#include <cuda_fp8.h>

#include "float16.cuh"

template <class One, class Two, class Four>
__device__ void format(Recorder &r, const Operands &s, __nv_fp8_interpretation_t kind) {
    const __half2 h(__ushort_as_half(s.half[0]), __ushort_as_half(s.half[1]));
    const __nv_bfloat162 b(__ushort_as_bfloat16(s.bf16[0]), __ushort_as_bfloat16(s.bf16[1]));
    const float2 f = make_float2(s.x, s.y);
    const double2 d = make_double2(s.dx, s.dy);
#pragma unroll 1
    for (int finite = 0; finite < 2; ++finite) {
        const __nv_saturation_t saturation = finite ? __NV_SATFINITE : __NV_NOSAT;
        RECORD(__nv_cvt_float_to_fp8(s.x, saturation, kind))
        RECORD(__nv_cvt_double_to_fp8(s.dx, saturation, kind))
        RECORD(__nv_cvt_halfraw_to_fp8(h.x, saturation, kind))
        RECORD(__nv_cvt_bfloat16raw_to_fp8(b.x, saturation, kind))
        RECORD(__nv_cvt_float2_to_fp8x2(f, saturation, kind))
        RECORD(__nv_cvt_double2_to_fp8x2(d, saturation, kind))
        RECORD(__nv_cvt_halfraw2_to_fp8x2(h, saturation, kind))
        RECORD(__nv_cvt_bfloat16raw2_to_fp8x2(b, saturation, kind))
    }
    One one;
    Two two;
    Four four;
    one.__x = r.sample, two.__x = s.a, four.__x = s.a;
    RECORD(__half(__nv_cvt_fp8_to_halfraw(one.__x, kind)))
    RECORD(__half2(__nv_cvt_fp8x2_to_halfraw2(two.__x, kind)))
    RECORD(One(s.x).__x) RECORD(One(s.dx).__x) RECORD(One(h.x).__x) RECORD(One(b.x).__x)
    RECORD(One(int(s.a)).__x) RECORD(One(s.n).__x) RECORD(One(s.la).__x) RECORD(One(short(s.a)).__x)
    RECORD(float(one)) RECORD(double(one)) RECORD(__half(one)) RECORD(__nv_bfloat16(one)) RECORD(bool(one))
    RECORD(char(one)) RECORD(uint8_t(one)) RECORD(short(one)) RECORD(uint16_t(one)) RECORD(int(one))
    RECORD(unsigned(one)) RECORD(long(one)) RECORD(u64(one))
    RECORD(Two(f).__x) RECORD(Two(d).__x) RECORD(Two(h).__x) RECORD(Two(b).__x)
    RECORD(__half2(two)) RECORD(float2(two).x) RECORD(float2(two).y)
    RECORD(Four(make_float4(s.x, s.y, s.z, 3)).__x) RECORD(Four(h, -h).__x) RECORD(Four(b, __habs2(b)).__x)
    RECORD(float4(four).x) RECORD(float4(four).w)
    RECORD(sizeof(One) + 10 * sizeof(Two) + 100 * sizeof(Four) + 1000 * alignof(Four))
}

__device__ __forceinline__ void operations(Recorder &r, const Operands &s, uint4 *) {
    format<__nv_fp8_e4m3, __nv_fp8x2_e4m3, __nv_fp8x4_e4m3>(r, s, __NV_E4M3);
    format<__nv_fp8_e5m2, __nv_fp8x2_e5m2, __nv_fp8x4_e5m2>(r, s, __NV_E5M2);
}
