// The functions and operators of cuda_fp16.h.
#include "float16_arithmetic.cuh"

__device__ __half2 pairOf(unsigned bits) {
    return __half2(__ushort_as_half(bits), __ushort_as_half(bits >> 16));
}

__device__ __forceinline__ void operations(Recorder &r, const Operands &s, uint4 *) {
    const __half2 p = pairOf(s.half[0]), q = pairOf(s.half[1]), t = pairOf(s.half[2]);
    const __half a = p.x, b = q.x;
    RECORD(__double2half(s.dx)) RECORD(__float2half(s.x)) RECORD(__float2half_rn(s.x))
    RECORD(__float2half_rz(s.x)) RECORD(__float2half_ru(s.x)) RECORD(__float2half_rd(s.x))
    RECORD(__float2half2_rn(s.x)) RECORD(__floats2half2_rn(s.x, s.y))
    RECORD(__float22half2_rn(make_float2(s.x, s.y))) RECORD(__half2float(a)) RECORD(__half22float2(p).y)
    RECORD(__low2float(p)) RECORD(__high2float(p)) RECORD(__half2char_rz(a)) RECORD(__half2uchar_rz(a))
    RECORD(__half2short_rn(a)) RECORD(__half2short_rz(a)) RECORD(__half2short_ru(a))
    RECORD(__half2short_rd(a)) RECORD(__short2half_rn(s.a)) RECORD(__short2half_rz(s.a))
    RECORD(__short2half_ru(s.a)) RECORD(__short2half_rd(s.a))
    RECORD(__half2ushort_rn(a)) RECORD(__half2ushort_rz(a)) RECORD(__half2ushort_ru(a))
    RECORD(__half2ushort_rd(a)) RECORD(__ushort2half_rn(s.a)) RECORD(__ushort2half_rz(s.a))
    RECORD(__ushort2half_ru(s.a)) RECORD(__ushort2half_rd(s.a))
    RECORD(__half2int_rn(a)) RECORD(__half2int_rz(a)) RECORD(__half2int_ru(a)) RECORD(__half2int_rd(a))
    RECORD(__int2half_rn(s.a)) RECORD(__int2half_rz(s.a)) RECORD(__int2half_ru(s.a))
    RECORD(__int2half_rd(s.a))
    RECORD(__half2uint_rn(a)) RECORD(__half2uint_rz(a)) RECORD(__half2uint_ru(a)) RECORD(__half2uint_rd(a))
    RECORD(__uint2half_rn(s.a)) RECORD(__uint2half_rz(s.a)) RECORD(__uint2half_ru(s.a))
    RECORD(__uint2half_rd(s.a))
    RECORD(__half2ll_rn(a)) RECORD(__half2ll_rz(a)) RECORD(__half2ll_ru(a)) RECORD(__half2ll_rd(a))
    RECORD(__ll2half_rn(s.la)) RECORD(__ll2half_rz(s.la)) RECORD(__ll2half_ru(s.la))
    RECORD(__ll2half_rd(s.la))
    RECORD(__half2ull_rn(a)) RECORD(__half2ull_rz(a)) RECORD(__half2ull_ru(a)) RECORD(__half2ull_rd(a))
    RECORD(__ull2half_rn(s.la)) RECORD(__ull2half_rz(s.la)) RECORD(__ull2half_ru(s.la))
    RECORD(__ull2half_rd(s.la))
    RECORD(__half(s.x)) RECORD(__half(s.dx)) RECORD(__half(int(s.a))) RECORD(__half(s.a))
    RECORD(__half(short(s.a))) RECORD(__half(s.la)) RECORD(__half(long(s.la))) RECORD(float(a))
    RECORD(bool(a))

    RECORD(make_half2(a, b)) RECORD(__halves2half2(a, b)) RECORD(__half2half2(a)) RECORD(__lowhigh2highlow(p))
    RECORD(__half_as_short(a) >> 15) RECORD(__low2half(p)) RECORD(__low2half2(p)) RECORD(__high2half(p))
    RECORD(__high2half2(p)) RECORD(__lows2half2(p, q)) RECORD(__highs2half2(p, q))

    arithmetic(r, p, q, t, 1e-3f, 6e-8f);
    NEAR(2e-3f, 1e-3f, float(htanh_approx(a))) NEAR(2e-3f, 1e-3f, __low2float(h2tanh_approx(p)))
}
