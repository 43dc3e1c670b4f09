// PTX's integer, bit, carry and comparison instructions.
#include "ptx.cuh"

#define SIGNS(To, op, bits, ...) To(op ".u" #bits __VA_ARGS__) To(op ".s" #bits __VA_ARGS__)
#define UNARY(op) TO_B16(op "16" OP1, HA) TO_B32(op "32" OP1, A) TO_B64(op "64" OP1, LA)
#define BINARY(op) TO_B16(op "16" OP2, HA, HB) TO_B32(op "32" OP2, A, B) TO_B64(op "64" OP2, LA, LB)
#define TERNARY(op) TO_B16(op "16" OP3, HA, HB, HC) TO_B32(op "32" OP3, A, B, C) TO_B64(op "64" OP3, LA, LB, LC)
#define SHIFT(op) TO_B16(op "16" OP2, HA, N) TO_B32(op "32" OP2, A, N) TO_B64(op "64" OP2, LA, N)
#define BOTH(each, op) each(op ".u") each(op ".s")

// The result, and the carry that it leaves, from the carry that `before` leaves.
#define CARRY(before, op, after, operands)                                                               \
    TO_B32("{.reg .b32 t; " before ".cc.u32 t, %3, %1; " op "32 t, " operands "; " after ".u32 %0, t, t;}", A, B, C) \
    TO_B64("{.reg .b64 t; " before ".cc.u64 t, %3, %1; " op "64 t, " operands "; " after ".u64 %0, t, 5;}", LA, LB, LC)

#define COMPARE(op) TO_B32("{.reg .pred p; setp." op "32 p, %1, %2; selp.u32 %0, 7, -9, p;}", A, B)
#define LOGIC(text) \
    TO_B32("{.reg .pred p, q, t; setp.lt.s32 p, %1, 0; setp.lt.s32 t, %2, 0; " text " selp.u32 %0, 1, 0, p; @q add.u32 %0, %0, 2;}", A, B, C)

__device__ __forceinline__ void operations(Recorder &r, const Operands &s, uint4 *) {
    BOTH(BINARY, "add") BOTH(BINARY, "sub") BOTH(BINARY, "mul.lo") BOTH(BINARY, "mul.hi")
    BOTH(BINARY, "min") BOTH(BINARY, "max") BOTH(BINARY, "div") BOTH(BINARY, "rem")
    BOTH(TERNARY, "mad.lo") BOTH(TERNARY, "mad.hi") BOTH(TERNARY, "sad") UNARY("abs.s") UNARY("neg.s")
    TO_B32("add.sat.s32" OP2, A, B) TO_B32("sub.sat.s32" OP2, A, B) TO_B32("mad.hi.sat.s32" OP3, A, B, C)
    SIGNS(TO_B32, "mul.wide", 16, OP2, HA, HB) SIGNS(TO_B64, "mul.wide", 32, OP2, A, B)
    SIGNS(TO_B32, "mad.wide", 16, OP3, HA, HB, C) SIGNS(TO_B64, "mad.wide", 32, OP3, A, B, LC)
    SIGNS(TO_B32, "mul24.lo", 32, OP2, A, B) SIGNS(TO_B32, "mul24.hi", 32, OP2, A, B)
    SIGNS(TO_B32, "mad24.lo", 32, OP3, A, B, C) SIGNS(TO_B32, "mad24.hi", 32, OP3, A, B, C)
    TO_B32("mad24.hi.sat.s32" OP3, A, B, C)
    SIGNS(TO_B32, "add", 16x2, OP2, A, B) SIGNS(TO_B32, "min", 16x2, OP2, A, B) SIGNS(TO_B32, "max", 16x2, OP2, A, B)
    TO_B32("min.relu.s32" OP2, A, B) TO_B32("max.relu.s16x2" OP2, A, B)
    SIGNS(TO_B32, "dp4a.u32", 32, OP3, A, B, C) SIGNS(TO_B32, "dp4a.s32", 32, OP3, A, B, C)
    SIGNS(TO_B32, "dp2a.lo.u32", 32, OP3, A, B, C) SIGNS(TO_B32, "dp2a.hi.s32", 32, OP3, A, B, C)

    BINARY("and.b") BINARY("or.b") BINARY("xor.b") UNARY("not.b") UNARY("cnot.b")
    SHIFT("shl.b") SHIFT("shr.b") BOTH(SHIFT, "shr")
    TO_B32("popc.b32" OP1, A) TO_B32("popc.b64" OP1, LA) TO_B32("clz.b32" OP1, A) TO_B32("clz.b64" OP1, LA)
    TO_B32("brev.b32" OP1, A) TO_B64("brev.b64" OP1, LA)
    SIGNS(TO_B32, "bfind", 32, OP1, A) SIGNS(TO_B32, "bfind.shiftamt", 32, OP1, A)
    SIGNS(TO_B32, "bfind", 64, OP1, LA) SIGNS(TO_B32, "bfind.shiftamt", 64, OP1, LA)
    SIGNS(TO_B32, "bfe", 32, OP3, C, M, N) SIGNS(TO_B64, "bfe", 64, OP3, LC, M, N)
    TO_B32("bfi.b32" OP4, A, C, M, N) TO_B64("bfi.b64" OP4, LA, LC, M, N)
    TO_B32("fns.b32" OP3, A, "r"(s.m % 32), "r"(int(s.n % 9) - 4))
    SIGNS(TO_B32, "szext.clamp", 32, OP2, A, N) SIGNS(TO_B32, "szext.wrap", 32, OP2, A, N)
    TO_B32("bmsk.clamp.b32" OP2, M, N) TO_B32("bmsk.wrap.b32" OP2, M, N)
    TO_B32("shf.l.wrap.b32" OP3, A, C, N) TO_B32("shf.l.clamp.b32" OP3, A, C, N)
    TO_B32("shf.r.wrap.b32" OP3, A, C, N) TO_B32("shf.r.clamp.b32" OP3, A, C, N)
    TO_B32("prmt.b32" OP3, A, B, C) TO_B32("prmt.b32.f4e" OP3, A, B, C) TO_B32("prmt.b32.b4e" OP3, A, B, C)
    TO_B32("prmt.b32.rc8" OP3, A, B, C) TO_B32("prmt.b32.ecl" OP3, A, B, C) TO_B32("prmt.b32.ecr" OP3, A, B, C)
    TO_B32("prmt.b32.rc16" OP3, A, B, C) TO_B32("prmt.b32 %0, %1, %2, 0x5410;", A, B)
    TO_B32("lop3.b32" OP4, A, B, C, "n"(0x96)) TO_B32("lop3.b32" OP4, A, B, C, "n"((0xf0 & 0xcc) | 0xaa))
    TO_B32("lop3.b32 %0, %1, %2, %3, (0xf0 ^ ~0xcc) & 0xaa;", A, B, C) TO_B32("lop3.b32 %0, %1, %2, %3, 1;", A, B, C)
    LOGIC("lop3.and.b32 _|q, %1, %2, %3, 0x80, t;") LOGIC("lop3.or.b32 %0|q, %1, %2, %3, 0x40, t;")

    CARRY("add", "add.cc.u", "addc", "%1, %2") CARRY("add", "addc.cc.u", "addc", "%1, %2")
    CARRY("add", "addc.cc.s", "addc", "%1, %2") CARRY("add", "addc.u", "addc", "%1, %2")
    CARRY("sub", "sub.cc.u", "subc", "%1, %2") CARRY("sub", "subc.cc.u", "subc", "%1, %2")
    CARRY("sub", "subc.cc.s", "subc", "%1, %2") CARRY("sub", "subc.u", "subc", "%1, %2")
    CARRY("sub", "addc.cc.u", "addc", "%1, %2") CARRY("add", "subc.cc.u", "subc", "%1, %2")
    CARRY("add", "mad.lo.cc.u", "addc", "%1, %2, %3") CARRY("add", "mad.hi.cc.u", "addc", "%1, %2, %3")
    CARRY("add", "madc.lo.cc.u", "addc", "%1, %2, %3") CARRY("add", "madc.hi.cc.s", "addc", "%1, %2, %3")
    CARRY("add", "madc.hi.u", "addc", "%1, %2, %3")

    BOTH(COMPARE, "eq") BOTH(COMPARE, "ne") BOTH(COMPARE, "lt") BOTH(COMPARE, "le") BOTH(COMPARE, "gt")
    BOTH(COMPARE, "ge") COMPARE("lo.u") COMPARE("ls.u") COMPARE("hi.u") COMPARE("hs.u") COMPARE("eq.b")
    LOGIC("setp.lt.and.u32 p|q, %1, %3, t;") LOGIC("setp.lt.or.s32 p|q, %1, %3, !p;")
    LOGIC("setp.ge.xor.s32 p|q, %1, %3, t;") LOGIC("setp.eq.s32 p|q, %1, %3;")
    LOGIC("and.pred q, p, t;") LOGIC("or.pred q, p, !t;") LOGIC("xor.pred q, p, t;") LOGIC("not.pred q, t;")
    LOGIC("mov.pred q, 1; @t mov.pred q, p;")
    TO_B32("set.lt.u32.s64" OP2, LA, LB) TO_F32("{.reg .f32 t; set.gt.f32.u16 t, %1, %2; mul.f32 %0, t, 3.0;}", HA, HB)
    TO_B32("set.le.s32.s16" OP2, HA, HB)
    TO_B32("slct.u32.s32" OP3, A, B, C) TO_B64("slct.b64.f32" OP3, LA, LB, X) TO_F32("slct.ftz.f32.f32" OP3, Y, Z, X)

    TO_B64("mov.b64 %0, {%1, %2};", A, B) TO_B32("mov.b32 %0, {%1, %2};", HA, HB)
    TO_B64("mov.b64 %0, {%1, %2, %3, %1};", HA, HB, HC) TO_F64("mov.b64 %0, {%1, %2};", A, B)
    TO_B32("mov.b64 {_, %0}, %1;", LA) TO_B32("{.reg .b32 t; mov.b64 {%0, t}, %1;}", DX) TO_F32("mov.b32" OP1, A)
    TO_B32("{.reg .b8 b<4>; mov.b32 {b0, b1, b2, b3}, %1; mov.b32 %0, {b2, b0, b3, b1};}", A)
    TO_B32("{.reg .v2 .u32 v; mov.b64 v, %1; sub.u32 %0, v.x, v.y;}", LA)
    TO_B32("add.s32 %0, %1, -(010 + 0b11 * 4U) << 2;", A) TO_B64("and.b64 %0, %1, -16;", LA)
    TO_B32("{.reg .pred p; .reg .u32 n; and.b32 n, %2, 7; mov.u32 %0, %1; again: setp.eq.u32 p, n, 0; @p bra done; "
           "mad.lo.u32 %0, %0, 3, n; sub.u32 n, n, 1; bra again; done:}", A, N)
    TO_B32("{.reg .u32 t; mov.u32 t, %1; {.reg .u32 t; mov.u32 t, %2; not.b32 %0, t;} sub.u32 %0, %0, t;}", A, B)
}
