// The math library: bit for bit where IEEE 754 fixes the result, and within a tolerance elsewhere.
#include "record.cuh"

#define SINGLE(...) NEAR(2e-6f, 1e-44f, __VA_ARGS__)
#define DOUBLE(...) NEAR(2e-15f, 0, __VA_ARGS__)
#define FAST(...) NEAR(2e-5f, 2e-6f, __VA_ARGS__)

__device__ __forceinline__ void operations(Recorder &r, const Operands &s, uint4 *) {
    const float x = s.x, y = s.y, z = s.z;
    const double dx = s.dx, dy = s.dy, dz = s.dz;
    // These conversions are undefined beyond the range of the integer.
    const float fits = fabsf(x) < 1e18f ? x : 0.5f;
    const double dfits = fabs(dx) < 1e18 ? dx : 0.5;
    RECORD(ceilf(x)) RECORD(floorf(x)) RECORD(rintf(x)) RECORD(roundf(x)) RECORD(truncf(x))
    RECORD(nearbyintf(x)) RECORD(fabsf(x)) RECORD(sqrtf(x)) RECORD(logbf(x)) RECORD(ilogbf(x))
    RECORD(fminf(x, y)) RECORD(fmaxf(x, y)) RECORD(fdimf(x, y)) RECORD(fmodf(x, y)) RECORD(remainderf(x, y))
    RECORD(nextafterf(x, y)) RECORD(fmaf(x, y, z)) RECORD(ldexpf(x, int(s.n % 300) - 150))
    RECORD(isnan(x) + 2 * isinf(x) + 4 * isfinite(x)) RECORD(llrintf(fits)) RECORD(llroundf(fits)) RECORD(lrintf(fits))
    RECORD(lroundf(fits))
    RECORD(ceil(dx)) RECORD(floor(dx)) RECORD(rint(dx)) RECORD(round(dx)) RECORD(trunc(dx))
    RECORD(nearbyint(dx)) RECORD(fabs(dx)) RECORD(sqrt(dx)) RECORD(logb(dx)) RECORD(ilogb(dx))
    RECORD(fmin(dx, dy)) RECORD(fmax(dx, dy)) RECORD(fdim(dx, dy)) RECORD(fmod(dx, dy))
    RECORD(remainder(dx, dy)) RECORD(nextafter(dx, dy)) RECORD(fma(dx, dy, dz))
    RECORD(ldexp(dx, int(s.n % 300) - 150)) RECORD(isnan(dx) + 2 * isinf(dx) + 4 * isfinite(dx))
    RECORD(llrint(dfits)) RECORD(llround(dfits)) RECORD(lrint(dfits)) RECORD(lround(dfits))

    SINGLE(expf(x)) SINGLE(exp2f(x)) SINGLE(exp10f(x)) SINGLE(expm1f(x)) SINGLE(logf(x)) SINGLE(log2f(x))
    SINGLE(log10f(x)) SINGLE(log1pf(x)) SINGLE(sinf(x)) SINGLE(cosf(x)) SINGLE(tanf(x)) SINGLE(sinpif(x))
    SINGLE(cospif(x)) SINGLE(asinf(x)) SINGLE(acosf(x)) SINGLE(atanf(x)) SINGLE(sinhf(x)) SINGLE(coshf(x))
    SINGLE(tanhf(x)) SINGLE(asinhf(x)) SINGLE(acoshf(x)) SINGLE(atanhf(x)) SINGLE(cbrtf(x)) SINGLE(rcbrtf(x))
    SINGLE(rsqrtf(x)) SINGLE(erff(x)) SINGLE(erfcf(x)) SINGLE(erfinvf(x)) SINGLE(erfcinvf(x))
    SINGLE(erfcxf(x)) SINGLE(normcdff(x)) SINGLE(normcdfinvf(x)) SINGLE(tgammaf(x)) SINGLE(lgammaf(x))
    SINGLE(powf(x, y)) SINGLE(atan2f(x, y)) SINGLE(hypotf(x, y)) SINGLE(rhypotf(x, y))
    SINGLE(norm3df(x, y, z)) SINGLE(rnorm3df(x, y, z)) SINGLE(fdividef(x, y))
    DOUBLE(exp(dx)) DOUBLE(log(dx)) DOUBLE(sin(dx)) DOUBLE(tanh(dx)) DOUBLE(rsqrt(dx)) DOUBLE(rcbrt(dx))
    DOUBLE(erfinv(dx)) DOUBLE(sinpi(dx)) DOUBLE(pow(dx, dy))
    const float parts[] = {x, y, z}, near = fmodf(x, 30.0f);
    const int order = int(s.n % 24) - 1;
    SINGLE(normf(3, parts)) SINGLE(rnormf(3, parts)) SINGLE(norm4df(x, y, z, 1)) SINGLE(cyl_bessel_i0f(near))
    NEAR(1e-5f, 3e-6f, j0f(near)) NEAR(1e-5f, 3e-6f, y1f(near)) NEAR(1e-5f, 1e-5f, ynf(order, near))
    float whole, sine, cosine;
    int exponent, quotient;
    RECORD(modff(x, &whole)) RECORD(whole) RECORD(frexpf(x, &exponent)) RECORD(isfinite(x) ? exponent : 0)
    RECORD(remquof(x, y, &quotient)) RECORD(scalbnf(x, int(s.n % 300) - 150)) RECORD(copysignf(x, y))
    sincospif(x, &sine, &cosine);
    SINGLE(sine) SINGLE(cosine)

    // The fast intrinsics promise their accuracy on a small range only.
    const float angle = fmodf(x, 3.0f), positive = fabsf(angle) + 0.01f;
    FAST(__sinf(angle)) FAST(__cosf(angle)) FAST(__tanf(angle / 3)) FAST(__expf(angle)) FAST(__exp10f(angle))
    FAST(__logf(positive)) FAST(__log2f(fabsf(x))) FAST(__log10f(positive)) FAST(__powf(positive, angle))
    FAST(__fdividef(y, positive)) FAST(__tanhf(angle))
    // At large angles, the result depends on how the angle's turns are rounded.
    const float far = fmodf(x, 3.0f) * 12345.6f;
    __sincosf(x, &sine, &cosine);
    FAST(__sinf(far)) FAST(__cosf(far)) FAST(sine) FAST(cosine)
}
