// The SIMD video functions, dot products and DPX functions.
#include "record.cuh"

__device__ __forceinline__ void operations(Recorder &r, const Operands &s, uint4 *) {
    const unsigned a = s.a, b = s.b, c = s.c;
    const int i = a, j = b, k = c;
    RECORD(__vabs2(a)) RECORD(__vabsss2(a)) RECORD(__vneg2(a)) RECORD(__vnegss2(a)) RECORD(__vadd2(a, b))
    RECORD(__vaddss2(a, b)) RECORD(__vaddus2(a, b)) RECORD(__vsub2(a, b)) RECORD(__vsubss2(a, b))
    RECORD(__vsubus2(a, b)) RECORD(__vavgs2(a, b)) RECORD(__vavgu2(a, b)) RECORD(__vhaddu2(a, b))
    RECORD(__vabsdiffs2(a, b)) RECORD(__vabsdiffu2(a, b)) RECORD(__vmaxs2(a, b)) RECORD(__vmaxu2(a, b))
    RECORD(__vmins2(a, b)) RECORD(__vminu2(a, b)) RECORD(__vsads2(a, b)) RECORD(__vsadu2(a, b))
    RECORD(__vcmpeq2(a, b)) RECORD(__vcmpne2(a, b)) RECORD(__vcmpges2(a, b)) RECORD(__vcmpgeu2(a, b))
    RECORD(__vcmpgts2(a, b)) RECORD(__vcmpgtu2(a, b)) RECORD(__vcmples2(a, b)) RECORD(__vcmpleu2(a, b))
    RECORD(__vcmplts2(a, b)) RECORD(__vcmpltu2(a, b)) RECORD(__vseteq2(a, b)) RECORD(__vsetne2(a, b))
    RECORD(__vsetges2(a, b)) RECORD(__vsetgeu2(a, b)) RECORD(__vsetgts2(a, b)) RECORD(__vsetgtu2(a, b))
    RECORD(__vsetles2(a, b)) RECORD(__vsetleu2(a, b)) RECORD(__vsetlts2(a, b)) RECORD(__vsetltu2(a, b))

    RECORD(__vabs4(a)) RECORD(__vabsss4(a)) RECORD(__vneg4(a)) RECORD(__vnegss4(a)) RECORD(__vadd4(a, b))
    RECORD(__vaddss4(a, b)) RECORD(__vaddus4(a, b)) RECORD(__vsub4(a, b)) RECORD(__vsubss4(a, b))
    RECORD(__vsubus4(a, b)) RECORD(__vavgs4(a, b)) RECORD(__vavgu4(a, b)) RECORD(__vhaddu4(a, b))
    RECORD(__vabsdiffs4(a, b)) RECORD(__vabsdiffu4(a, b)) RECORD(__vmaxs4(a, b)) RECORD(__vmaxu4(a, b))
    RECORD(__vmins4(a, b)) RECORD(__vminu4(a, b)) RECORD(__vsads4(a, b)) RECORD(__vsadu4(a, b))
    RECORD(__vcmpeq4(a, b)) RECORD(__vcmpne4(a, b)) RECORD(__vcmpges4(a, b)) RECORD(__vcmpgeu4(a, b))
    RECORD(__vcmpgts4(a, b)) RECORD(__vcmpgtu4(a, b)) RECORD(__vcmples4(a, b)) RECORD(__vcmpleu4(a, b))
    RECORD(__vcmplts4(a, b)) RECORD(__vcmpltu4(a, b)) RECORD(__vseteq4(a, b)) RECORD(__vsetne4(a, b))
    RECORD(__vsetges4(a, b)) RECORD(__vsetgeu4(a, b)) RECORD(__vsetgts4(a, b)) RECORD(__vsetgtu4(a, b))
    RECORD(__vsetles4(a, b)) RECORD(__vsetleu4(a, b)) RECORD(__vsetlts4(a, b)) RECORD(__vsetltu4(a, b))

    RECORD(__dp4a(a, b, c)) RECORD(__dp4a(i, j, k)) RECORD(__dp2a_lo(a, b, c)) RECORD(__dp2a_lo(i, j, k))
    RECORD(__dp2a_hi(a, b, c)) RECORD(__dp2a_hi(i, j, k))
    const char4 bytes = make_char4(b, b >> 8, b >> 16, b >> 24);
    const uchar4 ubytes = make_uchar4(b, b >> 8, b >> 16, b >> 24);
    RECORD(__dp4a(make_char4(a, c, 3, -7), bytes, k)) RECORD(__dp4a(make_uchar4(a, c, 3, 250), ubytes, c))
    RECORD(__dp2a_lo(make_short2(a, a >> 16), bytes, k))
    RECORD(__dp2a_lo(make_ushort2(a, a >> 16), ubytes, c))
    RECORD(__dp2a_hi(make_short2(a, a >> 16), bytes, k))
    RECORD(__dp2a_hi(make_ushort2(a, a >> 16), ubytes, c))

    RECORD(__vimax_s32_relu(a, b)) RECORD(__vimax_s16x2_relu(a, b)) RECORD(__vimax3_s32(a, b, c))
    RECORD(__vimax3_u32(a, b, c)) RECORD(__vimax3_s16x2(a, b, c)) RECORD(__vimax3_u16x2(a, b, c))
    RECORD(__vimax3_s32_relu(a, b, c)) RECORD(__vimax3_s16x2_relu(a, b, c)) RECORD(__viaddmax_s32(a, b, c))
    RECORD(__viaddmax_u32(a, b, c)) RECORD(__viaddmax_s16x2(a, b, c)) RECORD(__viaddmax_u16x2(a, b, c))
    RECORD(__viaddmax_s32_relu(a, b, c)) RECORD(__viaddmax_s16x2_relu(a, b, c)) RECORD(__vimin_s32_relu(a, b))
    RECORD(__vimin_s16x2_relu(a, b)) RECORD(__vimin3_s32(a, b, c)) RECORD(__vimin3_u32(a, b, c))
    RECORD(__vimin3_s16x2(a, b, c)) RECORD(__vimin3_u16x2(a, b, c)) RECORD(__vimin3_s32_relu(a, b, c))
    RECORD(__vimin3_s16x2_relu(a, b, c)) RECORD(__viaddmin_s32(a, b, c)) RECORD(__viaddmin_u32(a, b, c))
    RECORD(__viaddmin_s16x2(a, b, c)) RECORD(__viaddmin_u16x2(a, b, c)) RECORD(__viaddmin_s32_relu(a, b, c))
    RECORD(__viaddmin_s16x2_relu(a, b, c))
    bool high, low;
    RECORD(__vibmax_s32(a, b, &low)) RECORD(low)
    RECORD(__vibmax_u32(a, b, &low)) RECORD(low)
    RECORD(__vibmax_s16x2(a, b, &high, &low)) RECORD(2 * high + low)
    RECORD(__vibmax_u16x2(a, b, &high, &low)) RECORD(2 * high + low)
    RECORD(__vibmin_s32(a, b, &low)) RECORD(low)
    RECORD(__vibmin_u32(a, b, &low)) RECORD(low)
    RECORD(__vibmin_s16x2(a, b, &high, &low)) RECORD(2 * high + low)
    RECORD(__vibmin_u16x2(a, b, &high, &low)) RECORD(2 * high + low)
}
