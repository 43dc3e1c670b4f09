// PTX's registers and its integer and bit instructions. The template argument is the instruction's type.
#pragma once

#include <waveport/lanes.h>

namespace wp_ptx {

using waveport::detail::saturate;

// An "l" operand may be a pointer or an integer.
template <class T>
WP_DETAIL_DEVICE void assign(T &operand, uint64_t bits) {
    operand = (T)bits;
}

// The carry flag, for a chain that runs through several asm statements and perhaps several functions.
// Once those are inlined, the optimiser keeps it in a register and drops the array.
static WP_DETAIL_DEVICE bool &thread_carry() {
    __shared__ bool flags[1024];
    return flags[(threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x];
}

// As in NVIDIA's hardware, a subtraction adds the complement, so the flag is set when it does not borrow.
template <class T>
WP_DETAIL_DEVICE T addc_cc(T a, T b, bool &carry) {
    T partial, total;
    carry =
        int(__builtin_add_overflow(a, b, &partial)) | int(__builtin_add_overflow(partial, T(carry), &total));
    return total;
}
template <class T>
WP_DETAIL_DEVICE T addc(T a, T b, bool carry) {
    return a + b + carry;
}
template <class T>
WP_DETAIL_DEVICE T add_cc(T a, T b, bool &carry) {
    return addc_cc<T>(a, b, carry = false);
}
template <class T>
WP_DETAIL_DEVICE T subc_cc(T a, T b, bool &carry) {
    return addc_cc<T>(a, ~b, carry);
}
template <class T>
WP_DETAIL_DEVICE T subc(T a, T b, bool carry) {
    return addc<T>(a, ~b, carry);
}
template <class T>
WP_DETAIL_DEVICE T sub_cc(T a, T b, bool &carry) {
    return addc_cc<T>(a, ~b, carry = true);
}

#define WP_BITS waveport::detail::unsigned_t<T>
#define WP_WIDTH unsigned(8 * sizeof(T))

template <class T>
WP_DETAIL_DEVICE T minimum(T a, T b) {
    return a < b ? a : b;
}
template <class T>
WP_DETAIL_DEVICE T maximum(T a, T b) {
    return a > b ? a : b;
}
template <class T>
WP_DETAIL_DEVICE WP_BITS difference(T a, T b) {
    return a > b ? WP_BITS(a) - WP_BITS(b) : WP_BITS(b) - WP_BITS(a);
}

template <class T>
WP_DETAIL_DEVICE WP_BITS mul_hi(T a, T b) {
    using Wide = typename std::conditional<sizeof(T) == 8, unsigned __int128, uint64_t>::type;
    return WP_BITS(Wide(a) * Wide(b) >> WP_WIDTH);
}

// The 48-bit product of the low 24 bits.
template <class T>
WP_DETAIL_DEVICE int64_t mul24(uint32_t a, uint32_t b) {
    return int64_t(T(a << 8) >> 8) * (T(b << 8) >> 8);
}

// Dividing by zero sets every bit, as it does on sm_90.
template <class T>
WP_DETAIL_DEVICE WP_BITS divide(T a, T b) {
    return b == 0 ? ~WP_BITS(0) : b < 0 && b == T(-1) ? 0 - WP_BITS(a) : a / b;
}
template <class T>
WP_DETAIL_DEVICE WP_BITS rem(T a, T b) {
    return b == 0 ? ~WP_BITS(0) : b < 0 && b == T(-1) ? 0 : a % b;
}

// A shift by the width or more leaves only zeros, or copies of the sign.
template <class T>
WP_DETAIL_DEVICE WP_BITS shl(T a, uint32_t count) {
    return count < WP_WIDTH ? WP_BITS(a) << count : 0;
}
template <class T>
WP_DETAIL_DEVICE T shr(T a, uint32_t count) {
    return count < WP_WIDTH ? a >> count : a < 0 ? T(-1) : T(0);
}

template <class T>
WP_DETAIL_DEVICE uint32_t clz(T a) {
    return a == 0 ? WP_WIDTH : sizeof(T) == 8 ? __builtin_clzll(a) : __builtin_clz(a);
}

// The highest bit that differs from the sign, as its position or as the shift that brings it to the top.
template <class T>
WP_DETAIL_DEVICE uint32_t bfind(T a) {
    return WP_WIDTH - 1 - clz<WP_BITS>(a < 0 ? ~a : a);
}
template <class T>
WP_DETAIL_DEVICE uint32_t bfind_shiftamt(T a) {
    return bfind(a) == ~0u ? ~0u : WP_WIDTH - 1 - bfind(a);
}

// The 32-bit forms read only the low byte of a position or length. On sm_90 the 64-bit forms read it all.
template <class T>
WP_DETAIL_DEVICE WP_BITS bfe(T a, uint32_t position, uint32_t length) {
    if (sizeof(T) == 4) position &= 0xff, length &= 0xff;
    const uint32_t spare = WP_WIDTH - minimum(length, WP_WIDTH);
    return shr<T>(shl<T>(shr<T>(a, position), spare), spare);
}
template <class T>
WP_DETAIL_DEVICE T bfi(T field, T into, uint32_t position, uint32_t length) {
    if (sizeof(T) == 4) position &= 0xff, length &= 0xff;
    const T mask = shl<T>(~shl<T>(~T(0), length), position);
    return (into & ~mask) | (shl<T>(field, position) & mask);
}

template <class T>
WP_DETAIL_DEVICE uint32_t szext(T a, uint32_t length) {
    return bfe<T>(a, 0, minimum(length, 32u));
}
WP_DETAIL_DEVICE uint32_t bmsk(uint32_t position, uint32_t length) {
    return shl(~shl(~0u, length), position);
}

// Bit k of `table` is the result for the inputs that spell k, with `a` as its highest bit.
WP_DETAIL_DEVICE uint32_t lop3(uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
    const auto choose = [](uint32_t by, uint32_t one, uint32_t zero) { return zero ^ (by & (one ^ zero)); };
    const auto by_c = [=](int row) {
        return choose(c, 0 - (table >> (row + 1) & 1), 0 - (table >> row & 1));
    };
    return choose(a, choose(b, by_c(6), by_c(4)), choose(b, by_c(2), by_c(0)));
}

// Each nibble of the selector picks a byte of b:a, or with its top bit set, that byte's sign.
WP_DETAIL_DEVICE uint32_t prmt(uint32_t a, uint32_t b, uint32_t selector) {
    const uint32_t pairs = (selector & 0xff) | (selector & 0xff00) << 8;
    const uint32_t spread = (pairs | pairs << 4) & 0x0f0f0f0f, by_sign = (spread >> 3 & 0x01010101) * 0xff;
    const uint32_t bytes = __builtin_amdgcn_perm(b, a, spread & 0x07070707);
    return (bytes & ~by_sign) | ((bytes >> 7 & 0x01010101) * 0xff & by_sign);
}

// prmt's named modes, each a table of four selectors.
enum PermuteMode : uint64_t {
    f4e = 0x6543543243213210,
    b4e = 0x0123701267015670,
    rc8 = 0x3333222211110000,
    ecl = 0x3333322232113210,
    ecr = 0x3210221011100000,
    rc16 = 0x3232101032321010,
};
WP_DETAIL_DEVICE uint32_t prmt(uint32_t a, uint32_t b, uint32_t row, PermuteMode mode) {
    return prmt(a, b, uint32_t(mode >> 16 * (row & 3)));
}

// cvt.pack.sat: a and b, clamped to `width` bits, below the low bits of `rest`.
template <class T>
WP_DETAIL_DEVICE uint32_t cvt_pack(unsigned width, int32_t a, int32_t b, uint32_t rest = 0) {
    const int32_t mask = (1 << width) - 1, lowest = T(-1) < 0 ? -(1 << (width - 1)) : 0;
    const auto clamp = [=](int32_t x) { return uint32_t(minimum(maximum(x, lowest), lowest + mask) & mask); };
    return shl(rest, 2 * width) | clamp(a) << width | clamp(b);
}

// A byte, half-word or word of a scalar video instruction's operand, with room for any result.
template <class T>
WP_DETAIL_DEVICE int64_t part(uint32_t word, unsigned index = 0) {
    return T(word >> WP_WIDTH * index);
}

#undef WP_WIDTH
#undef WP_BITS

}  // namespace wp_ptx
