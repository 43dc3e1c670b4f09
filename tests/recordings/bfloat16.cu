// The functions and operators of cuda_bf16.h.
#include "float16_arithmetic.cuh"

__device__ __nv_bfloat162 pairOf(unsigned bits) {
    return __nv_bfloat162(__ushort_as_bfloat16(bits), __ushort_as_bfloat16(bits >> 16));
}

__device__ __forceinline__ void operations(Recorder &r, const Operands &s, uint4 *) {
    const __nv_bfloat162 p = pairOf(s.bf16[0]), q = pairOf(s.bf16[1]), t = pairOf(s.bf16[2]);
    const __nv_bfloat16 a = p.x, b = q.x;
    RECORD(__double2bfloat16(s.dx)) RECORD(__float2bfloat16(s.x)) RECORD(__float2bfloat16_rn(s.x))
    RECORD(__float2bfloat16_rz(s.x)) RECORD(__float2bfloat16_ru(s.x)) RECORD(__float2bfloat16_rd(s.x))
    RECORD(__float2bfloat162_rn(s.x)) RECORD(__floats2bfloat162_rn(s.x, s.y))
    RECORD(__float22bfloat162_rn(make_float2(s.x, s.y))) RECORD(__bfloat162float(a))
    RECORD(__bfloat1622float2(p).y) RECORD(__low2float(p)) RECORD(__high2float(p))
    RECORD(__bfloat162char_rz(a)) RECORD(__bfloat162uchar_rz(a))
    RECORD(__bfloat162short_rn(a)) RECORD(__bfloat162short_rz(a)) RECORD(__bfloat162short_ru(a))
    RECORD(__bfloat162short_rd(a)) RECORD(__short2bfloat16_rn(s.a)) RECORD(__short2bfloat16_rz(s.a))
    RECORD(__short2bfloat16_ru(s.a)) RECORD(__short2bfloat16_rd(s.a))
    RECORD(__bfloat162ushort_rn(a)) RECORD(__bfloat162ushort_rz(a)) RECORD(__bfloat162ushort_ru(a))
    RECORD(__bfloat162ushort_rd(a)) RECORD(__ushort2bfloat16_rn(s.a)) RECORD(__ushort2bfloat16_rz(s.a))
    RECORD(__ushort2bfloat16_ru(s.a)) RECORD(__ushort2bfloat16_rd(s.a))
    RECORD(__bfloat162int_rn(a)) RECORD(__bfloat162int_rz(a)) RECORD(__bfloat162int_ru(a))
    RECORD(__bfloat162int_rd(a)) RECORD(__int2bfloat16_rn(s.a)) RECORD(__int2bfloat16_rz(s.a))
    RECORD(__int2bfloat16_ru(s.a)) RECORD(__int2bfloat16_rd(s.a))
    RECORD(__bfloat162uint_rn(a)) RECORD(__bfloat162uint_rz(a)) RECORD(__bfloat162uint_ru(a))
    RECORD(__bfloat162uint_rd(a)) RECORD(__uint2bfloat16_rn(s.a)) RECORD(__uint2bfloat16_rz(s.a))
    RECORD(__uint2bfloat16_ru(s.a)) RECORD(__uint2bfloat16_rd(s.a))
    RECORD(__bfloat162ll_rn(a)) RECORD(__bfloat162ll_rz(a)) RECORD(__bfloat162ll_ru(a))
    RECORD(__bfloat162ll_rd(a)) RECORD(__ll2bfloat16_rn(s.la)) RECORD(__ll2bfloat16_rz(s.la))
    RECORD(__ll2bfloat16_ru(s.la)) RECORD(__ll2bfloat16_rd(s.la))
    RECORD(__bfloat162ull_rn(a)) RECORD(__bfloat162ull_rz(a)) RECORD(__bfloat162ull_ru(a))
    RECORD(__bfloat162ull_rd(a)) RECORD(__ull2bfloat16_rn(s.la)) RECORD(__ull2bfloat16_rz(s.la))
    RECORD(__ull2bfloat16_ru(s.la)) RECORD(__ull2bfloat16_rd(s.la))
    RECORD(__nv_bfloat16(s.x)) RECORD(__nv_bfloat16(s.dx)) RECORD(__nv_bfloat16(int(s.a)))
    RECORD(__nv_bfloat16(s.a)) RECORD(__nv_bfloat16(short(s.a))) RECORD(float(a)) RECORD(bool(a))

    RECORD(make_bfloat162(a, b)) RECORD(__halves2bfloat162(a, b)) RECORD(__bfloat162bfloat162(a))
    RECORD(__lowhigh2highlow(p)) RECORD(__bfloat16_as_short(a) >> 15) RECORD(__low2bfloat16(p))
    RECORD(__low2bfloat162(p)) RECORD(__high2bfloat16(p)) RECORD(__high2bfloat162(p))
    RECORD(__lows2bfloat162(p, q)) RECORD(__highs2bfloat162(p, q))

    arithmetic(r, p, q, t, 8e-3f, 1e-40f);
    NEAR(8e-3f, 1e-3f, float(htanh_approx(a))) NEAR(8e-3f, 1e-3f, __low2float(h2tanh_approx(p)))
}
