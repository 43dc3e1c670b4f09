// What CUDA also offers to host code.
#define ON_THE_HOST
#include <cmath>
#include <cuda_fp8.h>
#include <math_constants.h>

#include "float16.cuh"

#define SINGLE(...) NEAR(2e-6f, 1e-44f, __VA_ARGS__)
#define DOUBLE(...) NEAR(1e-13f, 0, __VA_ARGS__)

void operations(Recorder &r, const Operands &s) {
    const int i = s.a, j = s.b;
    const long long li = s.la, lj = s.lb;
    RECORD(min(i, j)) RECORD(min(s.a, s.b)) RECORD(min(s.a, j)) RECORD(min(li, lj)) RECORD(min(s.la, lj))
    RECORD(max(i, j)) RECORD(max(s.a, s.b)) RECORD(max(i, s.b)) RECORD(max(li, lj)) RECORD(max(s.la, s.lb))
    RECORD(min(s.x * 2, s.y * 2) + 0.0f) RECORD(max(s.dx, s.dy) + 0.0) RECORD(max(s.x, s.dy) + 0.0)
    RECORD(umin(s.a, s.b)) RECORD(llmax(li, lj)) RECORD(ullmin(s.la, s.lb))
    RECORD(__vimax3_s16x2(s.a, s.b, s.c)) RECORD(__viaddmin_u32(s.a, s.b, s.c))
    RECORD(CUDART_PI_F) RECORD(CUDART_SQRT_HALF)

    const __half a = __ushort_as_half(s.half[0]), b = __ushort_as_half(s.half[1]);
    RECORD(__float2half(s.x)) RECORD(__float2half_rz(s.x)) RECORD(__float2half_ru(s.x))
    RECORD(__float2half_rd(s.x)) RECORD(__double2half(s.dx)) RECORD(__int2half_rn(i)) RECORD(__ull2half_rd(s.la))
    RECORD(__half2int_rz(a)) RECORD(__half2ull_rz(a)) RECORD(__hadd(a, b)) RECORD(__hmul_sat(a, b))
    RECORD(__hmax(a, b)) RECORD(__hne(a, b)) RECORD(a <= b) RECORD(__hisinf(a))
    const __nv_bfloat16 c = __ushort_as_bfloat16(s.bf16[0]), d = __ushort_as_bfloat16(s.bf16[1]);
    RECORD(__float2bfloat16(s.x)) RECORD(__float2bfloat16_rz(s.x)) RECORD(__double2bfloat16(s.dx))
    RECORD(__int2bfloat16_rn(i)) RECORD(__bfloat162int_rz(c)) RECORD(__hmul(c, d)) RECORD(__hmin(c, d))
    RECORD(__nv_fp8_e4m3(s.x).__x) RECORD(__nv_fp8_e5m2(s.dx).__x) RECORD(float(__nv_fp8_e4m3(s.y)))

    const double unit = std::fmod(s.dx, 1.0), small = std::fmod(s.dx, 20.0);
    SINGLE(rsqrtf(s.x)) SINGLE(rcbrtf(s.x)) SINGLE(sinpif(small)) SINGLE(cospif(small)) SINGLE(erfinvf(unit))
    SINGLE(erfcinvf(unit)) SINGLE(normcdff(small)) SINGLE(normcdfinvf(unit)) SINGLE(erfcxf(small / 4))
    double sine, cosine;
    sincospi(small, &sine, &cosine);
    DOUBLE(sine) DOUBLE(cosine)
    DOUBLE(rsqrt(s.dx)) DOUBLE(rcbrt(s.dx)) DOUBLE(sinpi(small)) DOUBLE(cospi(small)) DOUBLE(erfinv(unit))
    DOUBLE(erfcinv(unit)) DOUBLE(normcdf(small)) DOUBLE(normcdfinv(unit)) DOUBLE(erfcx(std::fabs(s.dx)))
}
