// PTX's video instructions, without the scalar forms for which sm_90 departs from the manual.
#include "ptx.cuh"

#define VIDEO(text) TO_B32(text, A, B, C)
#define TYPES(op, rest) \
    VIDEO(op ".u32.u32.u32" rest) VIDEO(op ".s32.s32.s32" rest) VIDEO(op ".s32.u32.s32" rest) \
    VIDEO(op ".u32.s32.u32" rest)
#define SCALAR(op)                                                                                      \
    TYPES(op, OP2) TYPES(op, ".sat.add %0, %1.b1, %2.h1, %3;") TYPES(op, " %0.b3, %1.h0, %2, %3;")      \
    VIDEO(op ".s32.s32.s32 %0.h0, %1, %2.b2, %3;") VIDEO(op ".u32.u32.u32 %0.b0, %1, %2, %3;")          \
    VIDEO(op ".s32.u32.s32 %0.b1, %1, %2, %3;") VIDEO(op ".u32.s32.s32 %0.b2, %1, %2, %3;")             \
    VIDEO(op ".s32.s32.s32.sat" OP2) VIDEO(op ".s32.u32.s32.sat" OP2) VIDEO(op ".s32.s32.u32.sat" OP2)  \
    VIDEO(op ".s32.u32.u32.sat" OP2) VIDEO(op ".u32.s32.s32.sat" OP2) SECOND(op ".s32.s32.s32")
#define SECOND(op) VIDEO(op ".min" OP3) VIDEO(op ".sat.max" OP3) VIDEO(op ".max %0, %1.h0, %2.b3, %3;")
#define SHIFT(op, rest) TO_B32(op ".u32.u32.u32" rest, A, N, C) TO_B32(op ".s32.s32.u32" rest, A, N, C)
#define SHIFTS(op)                                                                                      \
    SHIFT(op, ".clamp" OP2) SHIFT(op, ".wrap" OP2) SHIFT(op, ".clamp.add" OP3) SHIFT(op, ".wrap.min" OP3) \
    SHIFT(op, ".clamp.max" OP3) SHIFT(op, ".wrap %0.b1, %1.h1, %2.b0, %3;") SHIFT(op, ".wrap.add %0, %1.b2, %2.b0, %3;")
#define SIMD(op)                                                                                       \
    TYPES(op "2", OP3) VIDEO(op "2.s32.u32.s32.sat %0.h1, %1.h03, %2.h21, %3;") VIDEO(op "2.s32.s32.s32.add" OP3) \
    TYPES(op "4", ".sat" OP3) VIDEO(op "4.u32.u32.u32.add" OP3) \
    VIDEO(op "4.s32.s32.u32 %0.b31, %1.b7130, %2.b0246, %3;") \
    VIDEO(op "4.u32.s32.s32.add %0.b210, %1, %2, %3;")
#define SET(how)                                                                                         \
    VIDEO("vset.s32.u32." how OP2) VIDEO("vset.u32.s32." how ".add %0, %1.b0, %2.h1, %3;")               \
    VIDEO("vset.s32.s32." how " %0.b1, %1, %2, %3;") VIDEO("vset2.s32.u32." how OP3) \
    VIDEO("vset4.u32.u32." how ".add" OP3) \
    VIDEO("vset4.s32.s32." how " %0.b20, %1.b0123, %2, %3;")

__device__ __forceinline__ void operations(Recorder &r, const Operands &s, uint4 *) {
    SCALAR("vadd") SCALAR("vsub") SCALAR("vabsdiff") SCALAR("vmin") SCALAR("vmax")
    SECOND("vabsdiff.u32.u32.u32") SECOND("vmin.u32.u32.u32") SECOND("vmax.u32.u32.u32")
    VIDEO("vsub.u32.u32.u32.sat" OP2) VIDEO("vsub.u32.s32.u32.sat" OP2) VIDEO("vmax.u32.u32.s32.sat" OP2)
    SHIFTS("vshl") SHIFTS("vshr") SHIFT("vshr", ".sat.clamp" OP2) TO_B32("vshr.s32.u32.u32.sat.wrap" OP2, A, N)
    SIMD("vadd") SIMD("vsub") SIMD("vavrg") SIMD("vabsdiff") SIMD("vmin") SIMD("vmax")
    SET("eq") SET("ne") SET("lt") SET("le") SET("gt") SET("ge")
    VIDEO("vset.u32.u32.lt.max" OP3) VIDEO("vset.s32.s32.lt.min" OP3)
    TYPES("vmad", OP3) TYPES("vmad", " %0, %1.b1, %2.h1, %3;") TYPES("vmad", " %0, -%1, %2, %3;")
    TYPES("vmad", ".sat %0, %1.h0, %2.h0, -%3;") TYPES("vmad", ".sat.shr7 %0, %1.b0, -%2.h0, %3;")
    VIDEO("vmad.s32.s32.s32.sat" OP3) VIDEO("vmad.s32.s32.s32.shr15" OP3) VIDEO("vmad.u32.u32.u32.po" OP3)
    VIDEO("vmad.s32.u32.s32.po.shr7 %0, %1.h0, %2, %3;") VIDEO("vmad.u32.s32.u32.sat.shr15 %0, %1.h1, %2.h0, %3;")
}
