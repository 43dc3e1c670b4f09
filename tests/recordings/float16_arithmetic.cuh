// The functions that have the same names for half and bfloat16.
#pragma once

#include "float16.cuh"

#define CLOSE(...) NEAR(relative, absolute, __VA_ARGS__)

template <class Pair>
__device__ void arithmetic(Recorder &r, Pair p, Pair q, Pair t, float relative, float absolute) {
    const auto a = p.x, b = q.x, c = t.x;
    RECORD(__hadd(a, b)) RECORD(__hadd_rn(a, b)) RECORD(__hadd_sat(a, b)) RECORD(__hsub(a, b))
    RECORD(__hsub_rn(a, b)) RECORD(__hsub_sat(a, b)) RECORD(__hmul(a, b)) RECORD(__hmul_rn(a, b))
    RECORD(__hmul_sat(a, b)) RECORD(__hfma(a, b, c)) RECORD(__hfma_sat(a, b, c)) RECORD(__hfma_relu(a, b, c))
    RECORD(__hmax(a, b)) RECORD(__hmax_nan(a, b)) RECORD(__hmin(a, b)) RECORD(__hmin_nan(a, b))
    RECORD(__habs(a)) RECORD(__hneg(a)) RECORD(__hisnan(a)) RECORD(hceil(a)) RECORD(hfloor(a))
    RECORD(hrint(a)) RECORD(htrunc(a)) RECORD(__hadd_rn(__hmul_rn(a, b), c))
    RECORD(__hadd2(p, q)) RECORD(__hadd2_rn(p, q)) RECORD(__hadd2_sat(p, q)) RECORD(__hsub2(p, q))
    RECORD(__hsub2_rn(p, q)) RECORD(__hsub2_sat(p, q)) RECORD(__hmul2(p, q)) RECORD(__hmul2_rn(p, q))
    RECORD(__hmul2_sat(p, q)) RECORD(__hfma2(p, q, t)) RECORD(__hfma2_sat(p, q, t))
    RECORD(__hfma2_relu(p, q, t)) RECORD(__hmax2(p, q)) RECORD(__hmax2_nan(p, q)) RECORD(__hmin2(p, q))
    RECORD(__hmin2_nan(p, q)) RECORD(__habs2(p)) RECORD(__hneg2(p)) RECORD(__hisnan2(p)) RECORD(h2ceil(p))
    RECORD(h2floor(p)) RECORD(h2rint(p)) RECORD(h2trunc(p)) RECORD(__hadd2_rn(__hmul2_rn(p, q), t))
    RECORD(__hisinf(a)) RECORD(__hcmadd(p, q, t)) RECORD(__hdiv(a, b)) RECORD(__h2div(p, q))

    RECORD(__heq(a, b)) RECORD(__hne(a, b)) RECORD(__hle(a, b)) RECORD(__hge(a, b)) RECORD(__hlt(a, b))
    RECORD(__hgt(a, b)) RECORD(__hequ(a, b)) RECORD(__hneu(a, b)) RECORD(__hleu(a, b)) RECORD(__hgeu(a, b))
    RECORD(__hltu(a, b)) RECORD(__hgtu(a, b))
    RECORD(__heq2(p, q)) RECORD(__hne2(p, q)) RECORD(__hle2(p, q)) RECORD(__hge2(p, q)) RECORD(__hlt2(p, q))
    RECORD(__hgt2(p, q)) RECORD(__hequ2(p, q)) RECORD(__hneu2(p, q)) RECORD(__hleu2(p, q))
    RECORD(__hgeu2(p, q)) RECORD(__hltu2(p, q)) RECORD(__hgtu2(p, q))
    RECORD(__heq2_mask(p, q)) RECORD(__hne2_mask(p, q)) RECORD(__hle2_mask(p, q)) RECORD(__hge2_mask(p, q))
    RECORD(__hlt2_mask(p, q)) RECORD(__hgt2_mask(p, q)) RECORD(__hequ2_mask(p, q)) RECORD(__hneu2_mask(p, q))
    RECORD(__hleu2_mask(p, q)) RECORD(__hgeu2_mask(p, q)) RECORD(__hltu2_mask(p, q))
    RECORD(__hgtu2_mask(p, q))
    RECORD(__hbeq2(p, q)) RECORD(__hbne2(p, q)) RECORD(__hble2(p, q)) RECORD(__hbge2(p, q))
    RECORD(__hblt2(p, q)) RECORD(__hbgt2(p, q)) RECORD(__hbequ2(p, q)) RECORD(__hbneu2(p, q))
    RECORD(__hbleu2(p, q)) RECORD(__hbgeu2(p, q)) RECORD(__hbltu2(p, q)) RECORD(__hbgtu2(p, q))
    RECORD(a + b) RECORD(a - b) RECORD(a * b) RECORD(a / b) RECORD(a == b) RECORD(a != b) RECORD(a < b)
    RECORD(a <= b) RECORD(a > b) RECORD(a >= b) RECORD(p + q) RECORD(p - q) RECORD(p * q) RECORD(p / q)
    RECORD(p == q) RECORD(p != q) RECORD(p < q) RECORD(p <= q) RECORD(p > q) RECORD(p >= q) RECORD(-a)
    RECORD(-p)

    CLOSE(float(hsqrt(a))) CLOSE(float(hrsqrt(a))) CLOSE(float(hrcp(a))) CLOSE(float(hlog(a)))
    CLOSE(float(hlog2(a))) CLOSE(float(hlog10(a))) CLOSE(float(hexp(a))) CLOSE(float(hexp2(a)))
    CLOSE(float(hexp10(a))) CLOSE(float(hsin(a))) CLOSE(float(hcos(a))) CLOSE(float(htanh(a)))
    CLOSE(__low2float(h2sqrt(p))) CLOSE(__low2float(h2rsqrt(p))) CLOSE(__low2float(h2rcp(p)))
    CLOSE(__low2float(h2log(p))) CLOSE(__low2float(h2log2(p))) CLOSE(__low2float(h2log10(p)))
    CLOSE(__low2float(h2exp(p))) CLOSE(__low2float(h2exp2(p))) CLOSE(__low2float(h2exp10(p)))
    CLOSE(__low2float(h2sin(p))) CLOSE(__low2float(h2cos(p))) CLOSE(__low2float(h2tanh(p)))
}
