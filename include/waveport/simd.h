// CUDA's SIMD video functions (__vadd4, __vcmpgts2, ...), its dot products and its DPX functions.
#pragma once

#include <waveport/lanes.h>

// `result` is computed from the lanes x and y of the arguments.
#define WP_UNARY(name, Lane, result)                     \
    WP_DETAIL_ANYWHERE unsigned name(unsigned a) {       \
        const wp_ptx::Lanes x = wp_ptx::unpack<Lane>(a); \
        return result;                                   \
    }
#define WP_BINARY(name, Lane, result)                                                 \
    WP_DETAIL_ANYWHERE unsigned name(unsigned a, unsigned b) {                        \
        const wp_ptx::Lanes x = wp_ptx::unpack<Lane>(a), y = wp_ptx::unpack<Lane>(b); \
        return result;                                                                \
    }

// A comparison of vectors gives -1 where it holds.
#define WP_COMPARISON(name, Lane, op)                          \
    WP_BINARY(wp_vcmp##name, Lane, wp_ptx::pack<Lane>(x op y)) \
    WP_BINARY(wp_vset##name, Lane, wp_ptx::pack<Lane>(-(x op y)))

#define WP_EITHER_SIGN(sign, count, Lane)                                                 \
    WP_BINARY(wp_vadd##sign##s##count, Lane, wp_ptx::pack_saturated<Lane>(x + y))         \
    WP_BINARY(wp_vsub##sign##s##count, Lane, wp_ptx::pack_saturated<Lane>(x - y))         \
    WP_BINARY(wp_vavg##sign##count, Lane, wp_ptx::pack<Lane>(wp_ptx::average(x, y)))      \
    WP_BINARY(wp_vabsdiff##sign##count, Lane, wp_ptx::pack<Lane>(wp_ptx::distance(x, y))) \
    WP_BINARY(wp_vmax##sign##count, Lane, wp_ptx::pack<Lane>(wp_ptx::greater(x, y)))      \
    WP_BINARY(wp_vmin##sign##count, Lane, wp_ptx::pack<Lane>(wp_ptx::lesser(x, y)))       \
    WP_COMPARISON(ge##sign##count, Lane, >=)                                              \
    WP_COMPARISON(gt##sign##count, Lane, >)                                               \
    WP_COMPARISON(le##sign##count, Lane, <=)                                              \
    WP_COMPARISON(lt##sign##count, Lane, <)

// With the lanes' top bits set aside, no carry crosses between lanes. Flipping them orders signed lanes as
// unsigned.
#define WP_WHOLE_WORD(count, tops, sad)                                  \
    WP_DETAIL_ANYWHERE unsigned wp_vadd##count(unsigned a, unsigned b) { \
        return ((a & ~tops) + (b & ~tops)) ^ ((a ^ b) & tops);           \
    }                                                                    \
    WP_DETAIL_ANYWHERE unsigned wp_vsub##count(unsigned a, unsigned b) { \
        return ((a | tops) - (b & ~tops)) ^ (~(a ^ b) & tops);           \
    }                                                                    \
    WP_DETAIL_DEVICE unsigned wp_vsadu##count(unsigned a, unsigned b) {  \
        return __builtin_amdgcn_##sad(a, b, 0);                          \
    }                                                                    \
    WP_DETAIL_DEVICE unsigned wp_vsads##count(unsigned a, unsigned b) {  \
        return wp_vsadu##count(a ^ tops, b ^ tops);                      \
    }

#define WP_VIDEO(count, Signed, Unsigned)                                          \
    WP_EITHER_SIGN(s, count, Signed)                                               \
    WP_EITHER_SIGN(u, count, Unsigned)                                             \
    WP_COMPARISON(eq##count, Unsigned, ==)                                         \
    WP_COMPARISON(ne##count, Unsigned, !=)                                         \
    WP_BINARY(wp_vhaddu##count, Unsigned, wp_ptx::pack<Unsigned>((x + y) >> 1))    \
    WP_UNARY(wp_vneg##count, Signed, wp_ptx::pack<Signed>(-x))                     \
    WP_UNARY(wp_vnegss##count, Signed, wp_ptx::pack_saturated<Signed>(-x))         \
    WP_UNARY(wp_vabs##count, Signed, wp_ptx::pack<Signed>(wp_ptx::greater(x, -x))) \
    WP_UNARY(wp_vabsss##count, Signed, wp_ptx::pack_saturated<Signed>(wp_ptx::greater(x, -x)))

WP_WHOLE_WORD(2, 0x80008000u, sad_u16)
WP_WHOLE_WORD(4, 0x80808080u, sad_u8)
WP_VIDEO(2, int16_t, uint16_t)
WP_VIDEO(4, int8_t, uint8_t)

#define WP_DOT_PRODUCTS(T, Byte, Short, Bytes, Shorts)                                    \
    WP_DETAIL_DEVICE T wp_dp4a(T a, T b, T c) { return wp_ptx::dp4a<Byte>(a, b, c); }     \
    WP_DETAIL_DEVICE T wp_dp2a_lo(T a, T b, T c) {                                        \
        return wp_ptx::dot(wp_ptx::unpack<Short>(a), wp_ptx::unpack<Byte>(b), c);         \
    }                                                                                     \
    WP_DETAIL_DEVICE T wp_dp2a_hi(T a, T b, T c) { return wp_dp2a_lo(a, T(b >> 16), c); } \
    WP_PACKED(wp_dp4a, T, Bytes, Bytes)                                                   \
    WP_PACKED(wp_dp2a_lo, T, Shorts, Bytes)                                               \
    WP_PACKED(wp_dp2a_hi, T, Shorts, Bytes)
#define WP_PACKED(name, T, First, Second)                                                         \
    WP_DETAIL_DEVICE T name(First a, Second b, T c) {                                             \
        return name(waveport::detail::reinterpret<T>(a), waveport::detail::reinterpret<T>(b), c); \
    }

WP_DOT_PRODUCTS(int, int8_t, int16_t, char4, short2)
WP_DOT_PRODUCTS(unsigned, uint8_t, uint16_t, uchar4, ushort2)

// DPX. `pick` and `add` work on one word of the type that `suffix` names.
#define WP_THREE_WAY(extreme, suffix, T, pick, add)                                                \
    WP_DETAIL_ANYWHERE T wp_vi##extreme##3_##suffix(T a, T b, T c) { return pick(pick(a, b), c); } \
    WP_DETAIL_ANYWHERE T wp_viadd##extreme##_##suffix(T a, T b, T c) { return pick(T(add(a, b)), c); }
#define WP_RELU(extreme, suffix, T, pick, larger)                                                        \
    WP_DETAIL_ANYWHERE T wp_vi##extreme##_##suffix##_relu(T a, T b) { return larger(pick(a, b), T(0)); } \
    WP_DETAIL_ANYWHERE T wp_vi##extreme##3_##suffix##_relu(T a, T b, T c) {                              \
        return larger(wp_vi##extreme##3_##suffix(a, b, c), T(0));                                        \
    }                                                                                                    \
    WP_DETAIL_ANYWHERE T wp_viadd##extreme##_##suffix##_relu(T a, T b, T c) {                            \
        return larger(wp_viadd##extreme##_##suffix(a, b, c), T(0));                                      \
    }
#define WP_WORD_SUM(a, b) (unsigned(a) + unsigned(b))
#define WP_WORD(extreme, sign, T, op)                                                \
    WP_THREE_WAY(extreme, sign##32, T, __builtin_elementwise_##extreme, WP_WORD_SUM) \
    WP_DETAIL_ANYWHERE T wp_vib##extreme##_##sign##32(T a, T b, bool *first) {       \
        return (*first = a op b) ? a : b;                                            \
    }
#define WP_PAIR(extreme, sign, Lane, op)                                                           \
    WP_THREE_WAY(extreme, sign##16x2, unsigned, wp_v##extreme##sign##2, wp_vadd2)                  \
    WP_DETAIL_ANYWHERE unsigned wp_vib##extreme##_##sign##16x2(unsigned a, unsigned b, bool *high, \
                                                               bool *low) {                        \
        *high = Lane(a >> 16) op Lane(b >> 16);                                                    \
        *low = Lane(a) op Lane(b);                                                                 \
        return wp_v##extreme##sign##2(a, b);                                                       \
    }
#define WP_DPX(extreme, op)                                                                \
    WP_WORD(extreme, s, int, op)                                                           \
    WP_WORD(extreme, u, unsigned, op)                                                      \
    WP_PAIR(extreme, s, int16_t, op)                                                       \
    WP_PAIR(extreme, u, uint16_t, op)                                                      \
    WP_RELU(extreme, s32, int, __builtin_elementwise_##extreme, __builtin_elementwise_max) \
    WP_RELU(extreme, s16x2, unsigned, wp_v##extreme##s2, wp_vmaxs2)

WP_DPX(max, >=)
WP_DPX(min, <=)

#undef WP_DPX
#undef WP_PAIR
#undef WP_WORD
#undef WP_WORD_SUM
#undef WP_RELU
#undef WP_THREE_WAY
#undef WP_PACKED
#undef WP_DOT_PRODUCTS
#undef WP_VIDEO
#undef WP_WHOLE_WORD
#undef WP_EITHER_SIGN
#undef WP_COMPARISON
#undef WP_BINARY
#undef WP_UNARY
