// PTX's float, half and bfloat16 arithmetic and comparisons.
#include "float16.cuh"
#include "ptx.cuh"

#define ROUNDINGS(To, op, ...) \
    To(op ".rn" __VA_ARGS__) To(op ".rz" __VA_ARGS__) To(op ".rm" __VA_ARGS__) To(op ".rp" __VA_ARGS__)
#define ARITHMETIC(op)                                                                     \
    ROUNDINGS(TO_F32, op, ".f32" OP2, X, Y) ROUNDINGS(TO_F32, op, ".ftz.f32" OP2, X, Y)    \
    ROUNDINGS(TO_F64, op, ".f64" OP2, DX, DY)
#define ROOT(op) \
    ROUNDINGS(TO_F32, op, ".f32" OP1, X) TO_F32(op ".rn.ftz.f32" OP1, X) ROUNDINGS(TO_F64, op, ".f64" OP1, DX)
#define HALF1(op) TO_F16(op ".f16" OP1, F16(0)) TO_F16X2(op ".f16x2" OP1, F16X2(0))
#define HALF2(op) TO_F16(op ".f16" OP2, F16(0), F16(1)) TO_F16X2(op ".f16x2" OP2, F16X2(0), F16X2(1))
#define HALF3(op) TO_F16(op ".f16" OP3, F16(0), F16(1), F16(2)) TO_F16X2(op ".f16x2" OP3, F16X2(0), F16X2(1), F16X2(2))
#define BRAIN1(op) TO_BF16(op ".bf16" OP1, BF16(0)) TO_BF16X2(op ".bf16x2" OP1, BF16X2(0))
#define BRAIN2(op) TO_BF16(op ".bf16" OP2, BF16(0), BF16(1)) TO_BF16X2(op ".bf16x2" OP2, BF16X2(0), BF16X2(1))
#define BRAIN3(op) \
    TO_BF16(op ".bf16" OP3, BF16(0), BF16(1), BF16(2)) TO_BF16X2(op ".bf16x2" OP3, BF16X2(0), BF16X2(1), BF16X2(2))
#define BASIC(op) \
    ARITHMETIC(op) TO_F32(op ".f32" OP2, X, Y) TO_F32(op ".sat.f32" OP2, X, Y) HALF2(op) HALF2(op ".ftz") \
    HALF2(op ".rn.sat") BRAIN2(op ".rn")
#define SIGN(op) \
    TO_F32(op ".f32" OP1, X) TO_F32(op ".ftz.f32" OP1, X) TO_F64(op ".f64" OP1, DX) HALF1(op) \
    HALF1(op ".ftz") BRAIN1(op)
#define EXTREME(op) TO_F32(op ".f32" OP2, X, Y) HALF2(op) BRAIN2(op)
#define EXTREMES(op) \
    EXTREME(op) EXTREME(op ".NaN") EXTREME(op ".xorsign.abs") TO_F32(op ".ftz.f32" OP2, X, Y) \
    TO_F64(op ".f64" OP2, DX, DY)
#define TEST(test, ...) TO_B32("{.reg .pred p; " test " selp.u32 %0, 1, 0, p;}", __VA_ARGS__)
#define COMPARE(how) \
    TEST("setp." how ".f32 p, %1, %2;", X, Y) TO_F16X2("set." how ".f16x2.f16x2" OP2, F16X2(0), F16X2(1))
#define CLASS(name) TEST("testp." name ".f32 p, %1;", X) TEST("testp." name ".f64 p, %1;", DX)

#define APPROXIMATE(Type, constraint, toDouble, relative, absolute, text, ...) \
    {                                                                          \
        Type d;                                                                \
        asm(text : constraint(d) : __VA_ARGS__);                               \
        r.near(text, toDouble(d), relative, absolute);                         \
    }
#define FAST(op, absolute, ...)                                                       \
    APPROXIMATE(float, "=f", double, 1e-6f, absolute, op ".f32" __VA_ARGS__)          \
    APPROXIMATE(float, "=f", double, 1e-6f, absolute, op ".ftz.f32" __VA_ARGS__)

__device__ float fromHalf(unsigned bits) { return __half2float(__ushort_as_half(bits)); }
__device__ float fromHighHalf(unsigned bits) { return fromHalf(bits >> 16); }
__device__ float fromBrain(unsigned bits) { return __uint_as_float(bits << 16); }

__device__ __forceinline__ void operations(Recorder &r, const Operands &s, uint4 *) {
    BASIC("add") BASIC("sub") BASIC("mul") ARITHMETIC("div") ROOT("rcp") ROOT("sqrt")
    ROUNDINGS(TO_F32, "fma", ".f32" OP3, X, Y, Z) ROUNDINGS(TO_F64, "fma", ".f64" OP3, DX, DY, DZ)
    ROUNDINGS(TO_F32, "fma", ".ftz.f32" OP3, X, Y, "f"(0.0f)) TO_F32("rcp.rp.ftz.f32" OP1, "f"(s.x * 0x1p126f))
    TO_F32("fma.rn.ftz.sat.f32" OP3, X, Y, Z) TO_F32("mad.rn.f32" OP3, X, Y, Z) TO_F64("mad.rz.f64" OP3, DX, DY, DZ)
    HALF3("fma.rn") HALF3("fma.rn.ftz") HALF3("fma.rn.sat") HALF3("fma.rn.relu") BRAIN3("fma.rn") BRAIN3("fma.rn.relu")
    SIGN("abs") SIGN("neg") EXTREMES("min") EXTREMES("max")
    TO_F32("copysign.f32" OP2, X, Y) TO_F64("copysign.f64" OP2, DX, DY)
    TO_F32("{.reg .f32 t; mul.rn.f32 t, %2, %1; add.rn.f32 %0, t, %3;}", X, Y, Z)
    TO_F32("fma.rn.f32 %0, %1, 0f3FB8AA3B, -1.5;", X) TO_F64("add.f64 %0, %1, 0d3FF0000000000001;", DX)
    TO_F32("mul.f32 %0, %1, 1e-1;", X) TO_F32("add.f32" OP2, A, Y) TO_F32("and.b32 %0, %1, 0x7fff0000;", X)
    TO_F32("mov.b32" OP1, "n"(0x40490fdb)) TO_B32("mov.b32 %0, 0f40490FDB;", A)
    TO_F32("{.reg .pred p; setp.lt.f32 p, %1, 0.0; selp.b32 %0, %1, %2, p;}", X, "n"(0x3f800000))

    COMPARE("eq") COMPARE("ne") COMPARE("lt") COMPARE("le") COMPARE("gt") COMPARE("ge") COMPARE("num")
    COMPARE("equ") COMPARE("neu") COMPARE("ltu") COMPARE("leu") COMPARE("gtu") COMPARE("geu") COMPARE("nan")
    TEST("setp.lt.ftz.f32 p, %1, %2;", X, Y) TEST("setp.geu.f64 p, %1, %2;", DX, DY)
    TEST("setp.le.f16 p, %1, %2;", F16(0), F16(1)) TEST("setp.gt.bf16 p, %1, %2;", BF16(0), BF16(1))
    TEST(".reg .pred q; setp.lt.f16x2 p|q, %1, %2; and.pred p, p, !q;", F16X2(0), F16X2(1))
    TO_B32("set.lt.u32.f16x2" OP2, F16X2(0), F16X2(1)) TO_BF16X2("set.gtu.bf16x2.bf16x2" OP2, BF16X2(0), BF16X2(1))
    TO_B16("set.ge.u16.f16" OP2, F16(0), F16(1))
    // ptxas 13.0 can turn the 1.0 of these into the integer 1 unless arithmetic uses it.
    TO_F32("{.reg .f32 t; set.ne.f32.f32 t, %1, %2; mul.f32 %0, t, %3;}", X, Y, Z)
    TO_F16("{.reg .b16 t; set.lt.f16.f16 t, %1, %2; mul.f16 %0, t, %3;}", F16(0), F16(1), F16(2))
    CLASS("finite") CLASS("infinite") CLASS("number") CLASS("notanumber") CLASS("normal") CLASS("subnormal")

    const float angle = fmodf(s.x, 3.0f);
    FAST("rcp.approx", 3e-45f, OP1, X) FAST("sqrt.approx", 0, OP1, X) FAST("rsqrt.approx", 0, OP1, X)
    FAST("ex2.approx", 3e-45f, OP1, X) FAST("lg2.approx", 4e-7f, OP1, X)
    FAST("sin.approx", 1e-6f, OP1, "f"(angle)) FAST("cos.approx", 1e-6f, OP1, "f"(angle))
    FAST("div.approx", 3e-45f, OP2, X, Y) FAST("div.full", 3e-45f, OP2, X, Y)
    APPROXIMATE(float, "=f", double, 5e-4f, 0, "tanh.approx.f32" OP1, X)
    APPROXIMATE(double, "=d", double, 4e-6f, 0, "rcp.approx.ftz.f64" OP1, DX)
    APPROXIMATE(double, "=d", double, 4e-6f, 0, "rsqrt.approx.ftz.f64" OP1, DX)
    APPROXIMATE(double, "=d", double, 1e-15f, 0, "rsqrt.approx.f64" OP1, DX)
    APPROXIMATE(uint16_t, "=h", fromHalf, 2e-3f, 6e-8f, "ex2.approx.f16" OP1, F16(0))
    APPROXIMATE(unsigned, "=r", fromHighHalf, 2e-3f, 5e-4f, "tanh.approx.f16x2" OP1, F16X2(0))
    APPROXIMATE(uint16_t, "=h", fromBrain, 8e-3f, 0, "ex2.approx.ftz.bf16" OP1, BF16(0))
    APPROXIMATE(unsigned, "=r", fromBrain, 8e-3f, 4e-3f, "tanh.approx.bf16x2" OP1, BF16X2(0))
}
