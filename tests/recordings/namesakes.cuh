// What host and device code share of the functions and conversions whose HIP namesakes differ.
#pragma once

#include <cuComplex.h>

#include "float16.cuh"

// Whether a result is NaN, infinite, zero or none of these, and its sign. What is nearly too small counts as zero.
template <class T> __host__ __device__ int kindOf(T value) {
    const T size = value < 0 ? -value : value;
    if (value != value) return 7;
    if (size < (sizeof(T) == 4 ? 1e-35 : 1e-300)) return 0;
    return (value < 0 ? -1 : 1) * (size > (sizeof(T) == 4 ? 1e38 : 1e308) ? 2 : 1);
}

#define KIND(...) r.exact(#__VA_ARGS__, kindOf(__VA_ARGS__));
#define SINGLE(...) NEAR(4e-6f, 1e-37f, __VA_ARGS__)
#define DOUBLE(...) NEAR(1e-13f, 0, __VA_ARGS__)

template <class Float16> __host__ __device__ void casts(Recorder &r, Float16 a) {
    RECORD((bool)a) RECORD((char)a) RECORD((signed char)a) RECORD((unsigned char)a) RECORD((short)a)
    RECORD((unsigned short)a) RECORD((int)a) RECORD((unsigned)a) RECORD((long)a) RECORD((unsigned long)a)
    RECORD((long long)a) RECORD((unsigned long long)a)
}

__host__ __device__ inline void namesakes(Recorder &r, const Operands &s) {
    const float x = s.x, y = s.y;
    const double dx = s.dx, dy = s.dy;
    const int i = s.a, j = s.b, power = int(s.n % 9) - 4;
    const long long li = s.la, lj = s.lb;
    // On the host, the C library decides between the two zeros.
    RECORD(min(x, y) + 0.0f) RECORD(max(x, y) + 0.0f) RECORD(min(dx, dy) + 0.0) RECORD(max(x, dy) + 0.0)
    RECORD(min(i, s.b)) RECORD(max(s.a, j))
    RECORD(min(li, s.lb)) RECORD(max(long(li), long(lj))) RECORD(min(short(i), short(j))) RECORD(max(char(i), j))
    RECORD(min(size_t(li), size_t(lj))) RECORD(abs(x)) RECORD(abs(dx)) RECORD(abs(li | 1)) RECORD(abs(short(i)))
    RECORD(abs(long(li) | 1)) RECORD(sqrt(x)) RECORD(floor(x)) RECORD(fmod(x, y)) RECORD(fmax(x, 0.5f))
    RECORD(signbit(x) && x == x) RECORD(ldexp(x, power)) RECORD(copysign(1.0f, dy == dy ? dy : 0))
    DOUBLE(pow(x, power)) DOUBLE(pow(dx, power)) DOUBLE(pow(x, s.n)) DOUBLE(pow(i, power)) DOUBLE(std::pow(x, power))
    DOUBLE(rsqrt(s.a * 1.0))
    SINGLE(rsqrt(x)) SINGLE(rcbrt(x)) SINGLE(exp10(x)) SINGLE(erfinv(x)) SINGLE(normcdf(x))

    const cuFloatComplex p = make_cuFloatComplex(x, y), q = make_cuFloatComplex(s.z, x);
    const cuDoubleComplex dp = make_cuDoubleComplex(dx, dy), dq = make_cuDoubleComplex(s.dz, dx);
    SINGLE(cuCabsf(p)) KIND(cuCabsf(p)) NEAR(1e-4f, 1e-6f, cuCdivf(p, q).x) NEAR(1e-4f, 1e-6f, cuCdivf(p, q).y)
    DOUBLE(cuCabs(dp)) KIND(cuCabs(dp)) NEAR(1e-12f, 1e-14f, cuCdiv(dp, dq).x) NEAR(1e-12f, 1e-14f, cuCdiv(dp, dq).y)

    const unsigned short low = s.half[0], high = s.half[1];
    const __half a = __half_raw{low};
    const __half2 pair = __half2_raw{low, high};
    RECORD(a) RECORD(pair) RECORD(__half_raw(a).x) RECORD(static_cast<__half2_raw>(pair).y)
    casts(r, a);
    casts(r, __nv_bfloat16(__nv_bfloat16_raw{(unsigned short)s.bf16[0]}));
    RECORD(__half(dx)) RECORD(__half(li)) RECORD(__nv_bfloat16(x)) RECORD(__nv_bfloat16(short(i)))
    NEAR(8e-3f, 1e-40f, float(__nv_bfloat16(dx))) NEAR(8e-3f, 0, float(__nv_bfloat16(i)))
}
