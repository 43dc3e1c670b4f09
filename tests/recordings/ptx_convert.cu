// PTX's cvt.
#include "ptx.cuh"

#define FRND(To, ...) \
    To("cvt.rn" __VA_ARGS__) To("cvt.rz" __VA_ARGS__) To("cvt.rm" __VA_ARGS__) To("cvt.rp" __VA_ARGS__)
#define IRND(To, ...) \
    To("cvt.rni" __VA_ARGS__) To("cvt.rzi" __VA_ARGS__) To("cvt.rmi" __VA_ARGS__) To("cvt.rpi" __VA_ARGS__)
#define TO_INTEGERS(op, ...)                                                                       \
    TO_B32(op ".u8" __VA_ARGS__) TO_B32(op ".s8" __VA_ARGS__) TO_B16(op ".u16" __VA_ARGS__)        \
    TO_B32(op ".s16" __VA_ARGS__) TO_B32(op ".u32" __VA_ARGS__) TO_B32(op ".s32" __VA_ARGS__)      \
    TO_B64(op ".u64" __VA_ARGS__) TO_B64(op ".s64" __VA_ARGS__)
#define FROM_INTEGER(type, operand) \
    FRND(TO_F32, ".f32" type OP1, operand) FRND(TO_F16, ".f16" type OP1, operand) FRND(TO_F64, ".f64" type OP1, operand)
#define NARROW(how)                                                                       \
    TO_F16("cvt." how ".f16.f32" OP1, X) TO_F16X2("cvt." how ".f16x2.f32" OP2, X, Y)      \
    TO_BF16("cvt." how ".bf16.f32" OP1, X) TO_BF16X2("cvt." how ".bf16x2.f32" OP2, X, Y)
#define TF32(how) PTX(unsigned, "=r", singleBits, "cvt." how ".tf32.f32" OP1, X)
#define FP8(type)                                                                                            \
    TO_B16("cvt.rn.satfinite." type ".f32" OP2, X, Y) TO_B16("cvt.rn.satfinite.relu." type ".f32" OP2, X, Y) \
    TO_B16("cvt.rn.satfinite." type ".f16x2" OP1, F16X2(0)) TO_F16X2("cvt.rn.f16x2." type OP1, HA)           \
    TO_F16X2("cvt.rn.relu.f16x2." type OP1, HA)
#define PACK(type) TO_B32("cvt.pack.sat." type ".s32.b32" OP3, A, "r"(s.n - 9), C)

__device__ u64 singleBits(unsigned bits) { return bitsOf(__uint_as_float(bits)); }

__device__ __forceinline__ void operations(Recorder &r, const Operands &s, uint4 *) {
    TO_INTEGERS("cvt", ".s8" OP1, A) TO_INTEGERS("cvt", ".u16" OP1, HA) TO_INTEGERS("cvt", ".s32" OP1, A)
    TO_INTEGERS("cvt", ".u64" OP1, LA)
    TO_B32("cvt.sat.u8.s32" OP1, A) TO_B32("cvt.sat.s8.u32" OP1, A) TO_B16("cvt.sat.s16.s64" OP1, LA)
    TO_B32("cvt.sat.u32.s32" OP1, A) TO_B32("cvt.sat.s32.u64" OP1, LA) TO_B64("cvt.sat.u64.s16" OP1, HA)
    TO_B64("cvt.sat.s64.u64" OP1, LA)

    TO_INTEGERS("cvt.rni", ".f32" OP1, X) TO_INTEGERS("cvt.rzi", ".f64" OP1, DX)
    TO_INTEGERS("cvt.rmi", ".f16" OP1, F16(0))
    IRND(TO_B32, ".s32.f32" OP1, X) IRND(TO_B32, ".ftz.s32.f32" OP1, X) IRND(TO_B64, ".u64.f64" OP1, DX)
    IRND(TO_B32, ".s32.bf16" OP1, BF16(0)) TO_B64("cvt.rzi.s64.bf16" OP1, BF16(0)) TO_B32("cvt.rni.sat.u8.f32" OP1, X)
    FROM_INTEGER(".s32", A) FROM_INTEGER(".u32", A) FROM_INTEGER(".s64", LA) FROM_INTEGER(".u64", LA)
    FRND(TO_BF16, ".bf16.s32" OP1, A) FRND(TO_BF16, ".bf16.u64" OP1, LA) TO_F32("cvt.rn.f32.s8" OP1, A)
    TO_F32("cvt.rn.f32.u16" OP1, HA) TO_F32("cvt.rn.sat.f32.s32" OP1, A)

    FRND(TO_F32, ".f32.f64" OP1, DX) FRND(TO_F32, ".ftz.f32.f64" OP1, DX) FRND(TO_F16, ".f16.f64" OP1, DX)
    FRND(TO_F16, ".f16.f32" OP1, X) FRND(TO_BF16, ".bf16.f32" OP1, X) FRND(TO_BF16, ".bf16.f64" OP1, DX)
    FRND(TO_F32, ".ftz.f32.f64" OP1, "d"(s.x * 0x1p-126))
    FRND(TO_F16, ".ftz.f16.f32" OP1, X) TO_F16("cvt.rn.sat.f16.f32" OP1, X)
    TO_BF16("cvt.rn.bf16.f16" OP1, F16(0)) TO_F16("cvt.rn.f16.bf16" OP1, BF16(0))
    TO_F32("cvt.f32.f16" OP1, F16(0)) TO_F32("cvt.ftz.f32.f16" OP1, F16(0)) TO_F32("cvt.f32.bf16" OP1, BF16(0))
    TO_F64("cvt.f64.f16" OP1, F16(0)) TO_F64("cvt.f64.f32" OP1, X) TO_F64("cvt.ftz.f64.f32" OP1, X)
    IRND(TO_F32, ".f32.f32" OP1, X) IRND(TO_F64, ".f64.f64" OP1, DX) IRND(TO_F16, ".f16.f16" OP1, F16(0))
    TO_BF16("cvt.rni.bf16.bf16" OP1, BF16(0)) TO_F32("cvt.rpi.ftz.f32.f32" OP1, X)
    TO_F32("cvt.sat.f32.f32" OP1, X) TO_F64("cvt.sat.f64.f64" OP1, DX) TO_F32("cvt.ftz.f32.f32" OP1, X)
    NARROW("rn") NARROW("rz") NARROW("rn.relu") NARROW("rn.satfinite") NARROW("rz.relu.satfinite")
    TF32("rna") TF32("rna.satfinite") TF32("rn") TF32("rz") TF32("rn.relu")
    FP8("e4m3x2") FP8("e5m2x2")

    TO_B32("cvt.pack.sat.u16.s32" OP2, A, B) TO_B32("cvt.pack.sat.s16.s32" OP2, A, B)
    PACK("u8") PACK("s8") PACK("u4") PACK("s4") PACK("u2") PACK("s2")
}
