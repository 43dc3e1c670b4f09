// The approximate reciprocal by which NVIDIA's GPUs scale a cubemap's direction.
//
// It was fitted to a recording of all 2^23 mantissas, and gives their bits. This header is plain C++, and needs no HIP.
#pragma once

#include <waveport/texture_filter.h>

namespace waveport {
namespace detail {
namespace sampling {

// The square of 16 bits, in units of 2^17. The partial products below that unit are left out.
WP_DETAIL_SAMPLING unsigned truncated_square(unsigned value) {
    unsigned square = 0;
    for (int bit = 9; bit < 16; ++bit)
        square += (value >> bit & 1) * ((1u << (2 * bit - 17)) + ((value & ((1u << bit) - 1)) >> (16 - bit)));
    return square;
}

// `value` is not negative, and no denormal.
WP_DETAIL_SAMPLING float approximate_reciprocal(float value) {
    // A parabola for each 128th of the range: seven digits for its start, four for its slope and three for its bend.
    static constexpr unsigned long long parabolas[128] = {
        0x4000000fffe3f5, 0x3f80fe2fc0a3dd, 0x3f03f06f82d3c6, 0x3e88cb5f4673b1, 0x3e0f83ef0b639b, 0x3d980f8ed1b386,
        0x3d22638e995373, 0x3cae75ae62235f, 0x3c3c3c4e2c334d, 0x3bcbadedf7733b, 0x3b5cc11dc3d329, 0x3aef6cbd914317,
        0x3a83a85d5fd306, 0x3a196b4d2f72f6, 0x39b0ad3d0012e6, 0x3949662cd1b2d7, 0x38e38e5ca442c7, 0x387f1e2c77c2b8,
        0x381c0e2c4c32aa, 0x37ba572c21829d, 0x3759f23bf7b290, 0x36fad89bceb282, 0x369d037ba69277, 0x36406cab7f326a,
        0x35e50d9b58925d, 0x358ae06b32c252, 0x3531deeb0da246, 0x34da036ae9423c, 0x3483486ac59231, 0x342da81aa28225,
        0x33d91d5a80321c, 0x3385a2ba5e7211, 0x3333335a3d6207, 0x32e1ca1a1cf1fe, 0x32916209fd11f5, 0x3241f6b9ddc1ea,
        0x31f38339bf11e2, 0x31a60349a0f1da, 0x315972498351d1, 0x310dcc196641c9, 0x30c30c5949b1c1, 0x30792f192da1b9,
        0x303030591211b1, 0x2fe80c28f701aa, 0x2fa0bea8dc61a2, 0x2f5a4438c2419c, 0x2f149928a88193, 0x2ecfb9e88f418d,
        0x2e8ba318767186, 0x2e4851185e017f, 0x2e05c0c8460179, 0x2dc3ef082e7173, 0x2d82d85817416e, 0x2d4279c8006166,
        0x2d02d047e9f161, 0x2cc3d8e7d3e15c, 0x2c8590d7be2155, 0x2c47f527a8d151, 0x2c0b02e793c14b, 0x2bceb7877f1146,
        0x2b9310776ab140, 0x2b580b0756b13c, 0x2b1da49742f136, 0x2ae3da972f8131, 0x2aaaaac71c712e, 0x2a7212c709a129,
        0x2a3a1006f71123, 0x2a02a046e4d11f, 0x29cbc176d2e11b, 0x29957126c13117, 0x295fad66afc112, 0x292a73f69ea10f,
        0x28f5c2b68db10a, 0x28c197b67d1107, 0x288df0e66ca102, 0x285acc665c8100, 0x282828564c90fb, 0x27f602a63ce0f8,
        0x27c459a62d60f3, 0x27932b661e20f0, 0x276276460f20ed, 0x273238860050e9, 0x27027055f1c0e7, 0x26d31c15e350e2,
        0x26a43a15d520df, 0x2675c8d5c730de, 0x2647c6b5b960da, 0x261a3225abc0d6, 0x25ed09a59e60d4, 0x25c04bb59120d0,
        0x2593f6b58410cd, 0x256809857740cc, 0x253c82756a80c7, 0x251160455e00c5, 0x24e6a19551b0c4, 0x24bc45054580c1,
        0x249249453970bd, 0x2468ad152d90ba, 0x243f6f3521e0b8, 0x24168e351650b6, 0x23ee09250af0b4, 0x23c5de94ffb0b2,
        0x239e0d74f490af, 0x237694a4e9a0ad, 0x234f72e4ded0ab, 0x2328a714d420a9, 0x23023044c990a6, 0x22dc0d34bf30a5,
        0x22b63ce4b4e0a1, 0x2290be44aac0a0, 0x226b9044a0c09f, 0x2246b1f496d09b, 0x222222448d109a, 0x21fde044837099,
        0x21d9eaf479e096, 0x21b64184708095, 0x2192e2c4673093, 0x216fcdf45e0091, 0x214d024454f08f, 0x212a7e844c008f,
        0x2108423443208c, 0x20e64c443a608a, 0x20c49bd431c089, 0x20a33014293087, 0x2082084420c085, 0x20612394187084,
        0x20408114103083, 0x20202034081082,
    };
    const unsigned bits = bits_of(value), step = bits & 0xffff;
    if (bits == 0 || bits >= infinity_bits) return 1 / value;
    const unsigned long long parabola = parabolas[bits >> 16 & 127];
    const unsigned long long start = (parabola >> 28 << 13) + 2023, slope = parabola >> 12 & 0xffff;
    const unsigned mantissa = (start - slope * step + (parabola & 0xfff) * truncated_square(step)) >> 15;
    return __builtin_ldexpf(float(mantissa), 103 - int(bits >> 23));
}

}  // namespace sampling
}  // namespace detail
}  // namespace waveport
