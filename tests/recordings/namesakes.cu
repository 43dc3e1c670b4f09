// Overloads and conversions in device code, and what the math library gives at and beyond the edges of its domains.
#include "namesakes.cuh"

__device__ __forceinline__ void operations(Recorder &r, const Operands &s, uint4 *scratch) {
    namesakes(r, s);
    const float x = s.x, y = s.y, z = s.z, parts[] = {x, y, z};
    const double dx = s.dx, dy = s.dy, dz = s.dz, wide[] = {dx, dy, dz};
    RECORD(lrintf(x)) RECORD(lrint(dx)) RECORD(llrintf(x)) RECORD(llrint(dx)) RECORD(lroundf(x)) RECORD(lround(dx))
    RECORD(llroundf(x)) RECORD(llround(dx)) RECORD(abs(int(s.a)) < 0) RECORD(llabs(s.la) < 0) RECORD(__isinff(x))
    RECORD(__isinf(dx)) RECORD(__finitef(x)) RECORD(__isnan(dx)) RECORD(x == x ? __signbitf(x) : 0)
    RECORD(dx == dx ? __signbit(dx) : 0) RECORD(scalbn(dx, int(s.a))) RECORD(scalbnf(x, int(s.a)))
    RECORD(scalblnf(x, long(s.la))) RECORD(scalbln(dx, long(s.la))) RECORD(ldexpf(x, int(s.a))) RECORD(nanf("") != 0)
    int whole = 77;
    frexpf(x, &whole);
    RECORD(whole)
    frexp(dx, &whole);
    RECORD(whole)
    RECORD(remquof(x, y, &whole) == remainderf(x, y) ? whole % 8 : 0)
    RECORD(remquo(dx, dy, &whole) == remainder(dx, dy) ? whole % 8 : 0)

    // Away from the edges, a result may lie at a zero or a pole, where its kind is a matter of rounding.
    const bool isEdge = r.sample < EDGES * EDGES;
    const float e = isEdge && !(fabsf(x) > 1e4f && isfinite(x)) ? x : 0.3f;
    const double de = isEdge && !(fabs(dx) > 1e4 && isfinite(dx)) ? dx : 0.3;
    KIND(acosf(e)) KIND(acoshf(e)) KIND(asinf(e)) KIND(asinhf(e)) KIND(atanf(e)) KIND(atanhf(e)) KIND(cbrtf(e))
    KIND(cosf(e)) KIND(coshf(e)) KIND(erff(e)) KIND(erfcf(e)) KIND(expf(e)) KIND(exp2f(e)) KIND(exp10f(e))
    KIND(expm1f(e)) KIND(logf(e)) KIND(log10f(e)) KIND(log1pf(e)) KIND(log2f(e)) KIND(sinf(e)) KIND(sinhf(e))
    KIND(tanf(e)) KIND(tanhf(e)) KIND(tgammaf(e)) KIND(rsqrtf(e)) KIND(rcbrtf(e)) KIND(sinpif(e)) KIND(cospif(e))
    KIND(erfinvf(e)) KIND(erfcinvf(e)) KIND(erfcxf(e)) KIND(normcdff(e)) KIND(normcdfinvf(e)) KIND(j0f(e)) KIND(j1f(e))
    KIND(y0f(e)) KIND(y1f(e)) KIND(cyl_bessel_i0f(e)) KIND(cyl_bessel_i1f(e)) KIND(acos(de)) KIND(acosh(de))
    KIND(asin(de)) KIND(asinh(de)) KIND(atan(de)) KIND(atanh(de)) KIND(cbrt(de)) KIND(cos(de)) KIND(cosh(de))
    KIND(erf(de)) KIND(erfc(de)) KIND(exp(de)) KIND(exp2(de)) KIND(exp10(de)) KIND(expm1(de)) KIND(lgamma(de))
    KIND(log(de)) KIND(log10(de)) KIND(log1p(de)) KIND(log2(de)) KIND(sin(de)) KIND(sinh(de)) KIND(tan(de))
    KIND(tanh(de)) KIND(tgamma(de)) KIND(rsqrt(de)) KIND(rcbrt(de)) KIND(sinpi(de)) KIND(cospi(de)) KIND(erfinv(de))
    KIND(erfcinv(de)) KIND(erfcx(de)) KIND(normcdf(de)) KIND(normcdfinv(de)) KIND(j0(de)) KIND(j1(de)) KIND(y0(de))
    KIND(y1(de)) KIND(cyl_bessel_i0(de)) KIND(cyl_bessel_i1(de)) KIND(powf(x, y)) KIND(pow(dx, dy)) KIND(atan2f(x, y))
    KIND(atan2(dx, dy)) KIND(hypotf(x, y)) KIND(hypot(dx, dy)) KIND(rhypotf(x, y)) KIND(rhypot(dx, dy))
    KIND(norm3df(x, y, z)) KIND(norm3d(dx, dy, dz)) KIND(rnorm3df(x, y, z)) KIND(rnorm3d(dx, dy, dz))
    KIND(norm4d(dx, dy, dz, 1)) KIND(rnorm4d(dx, dy, dz, 1)) KIND(norm(3, wide)) KIND(rnorm(3, wide))
    KIND(normf(3, parts)) KIND(fdividef(x, y)) KIND(__fdividef(x, y)) KIND(__expf(x))
    KIND(__exp10f(x)) KIND(__logf(x)) KIND(__log2f(x)) KIND(__log10f(x)) KIND(__tanhf(e)) KIND(__sinf(e * 0.01f) + 2)
    KIND(__cosf(e * 0.01f) + 2)
    DOUBLE(norm(3, wide)) DOUBLE(rnorm(3, wide)) DOUBLE(norm3d(dx, dy, dz)) DOUBLE(rhypot(dx, dy)) DOUBLE(acos(dx))
    DOUBLE(acosh(dx)) DOUBLE(asin(dx)) DOUBLE(asinh(dx)) DOUBLE(atan(dx)) DOUBLE(atanh(dx)) DOUBLE(cbrt(dx))
    DOUBLE(cos(dx)) DOUBLE(cosh(dx)) DOUBLE(erf(dx)) DOUBLE(erfc(dx)) DOUBLE(exp2(dx)) DOUBLE(exp10(dx))
    DOUBLE(expm1(dx)) DOUBLE(lgamma(dx)) DOUBLE(log10(dx)) NEAR(1e-13f, 1e-37f, log1p(dx)) DOUBLE(log2(dx)) DOUBLE(sinh(dx))
    DOUBLE(tan(dx)) DOUBLE(tgamma(dx)) DOUBLE(cospi(dx)) DOUBLE(erfcinv(dx)) DOUBLE(erfcx(dx)) DOUBLE(normcdf(dx))
    DOUBLE(normcdfinv(dx)) DOUBLE(cyl_bessel_i0(dx)) DOUBLE(cyl_bessel_i1(dx))
    NEAR(2e-5f, 1e-37f, __fdividef(x, y)) NEAR(1e-4f, 1e-37f, __powf(x, fmodf(y, 2))) NEAR(1e-4f, 1e-45f, __expf(x - 90))
    NEAR(2e-5f, 2e-6f, __logf(x)) NEAR(2e-5f, 2e-6f, __log10f(x))

    // An atomic sum of floats flushes subnormal numbers in global memory, and keeps them in shared memory.
    __shared__ float cells[BLOCK];
    float *global = reinterpret_cast<float *>(scratch), *shared = cells + r.sample % BLOCK;
    *global = *shared = x;
    RECORD(atomicAdd(global, y)) RECORD(*global + 0.0f) RECORD(atomicAdd(shared, y)) RECORD(*shared + 0.0f)
    *global = x;
    RECORD(atomicAdd_block(global, y)) RECORD(*global + 0.0f)
    *global = x;
    RECORD(atomicAdd_system(global, y)) RECORD(*global + 0.0f)
    float2 *pair = reinterpret_cast<float2 *>(scratch + 1);
    *pair = make_float2(x, y);
    atomicAdd(pair, make_float2(y, z));
    RECORD(pair->x + 0.0f) RECORD(pair->y + 0.0f)
}
