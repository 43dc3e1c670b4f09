// The integer intrinsics. Subtracting from a count shows whether its type is signed.
#include "record.cuh"

__device__ __forceinline__ void operations(Recorder &r, const Operands &s, uint4 *) {
    const unsigned a = s.a, b = s.b, c = s.c;
    const int i = a, j = b;
    const u64 la = s.la, lb = s.lb;
    const long long li = la, lj = lb;
    RECORD(__brev(a)) RECORD(__brevll(la)) RECORD(__byte_perm(a, b, c)) RECORD(__clz(i)) RECORD(__clzll(li))
    RECORD(__ffs(i)) RECORD(__ffsll(li)) RECORD(__ffsll(uint64_t(la)))
    RECORD(__fns(a, s.m % 32, int(s.n % 9) - 4)) RECORD(__funnelshift_l(a, c, s.n))
    RECORD(__funnelshift_lc(a, c, s.n)) RECORD(__funnelshift_r(a, c, s.n)) RECORD(__funnelshift_rc(a, c, s.n))
    RECORD(__hadd(i, j)) RECORD(__rhadd(i, j)) RECORD(__uhadd(a, b)) RECORD(__urhadd(a, b))
    RECORD(__mul24(i, j)) RECORD(__umul24(a, b)) RECORD(__mulhi(i, j)) RECORD(__umulhi(a, b))
    RECORD(__mul64hi(li, lj)) RECORD(__umul64hi(la, lb)) RECORD(__popc(a) - 16) RECORD(__popcll(la) - 32)
    RECORD(__clz(i) - 16) RECORD(__ffs(i) - 16) RECORD(__sad(i, j, c)) RECORD(__usad(a, b, c))
    RECORD(__nv_bswap16(a)) RECORD(__nv_bswap32(a)) RECORD(__nv_bswap64(la))
    RECORD(min(i, j)) RECORD(min(a, b)) RECORD(min(a, j)) RECORD(min(i, b)) RECORD(min(la, lj))
    RECORD(min(li, lb)) RECORD(min(long(li), size_t(lb))) RECORD(min(s.x, s.dy)) RECORD(min(short(i), j))
    RECORD(max(i, j)) RECORD(max(a, b)) RECORD(max(a, j)) RECORD(max(i, b)) RECORD(max(la, lj))
    RECORD(max(li, lb)) RECORD(max(long(li), size_t(lb))) RECORD(max(s.x, s.dy)) RECORD(max(short(i), j))
    RECORD(umin(a, b)) RECORD(llmin(li, lj)) RECORD(ullmin(la, lb)) RECORD(umax(a, b)) RECORD(llmax(li, lj))
    RECORD(ullmax(la, lb))
}
