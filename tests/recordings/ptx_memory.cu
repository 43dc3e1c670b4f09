// PTX's loads, stores, atomics and asynchronous copies, and state that outlives an asm statement.
#include "ptx.cuh"

#define GLOBAL "l"(scratch)
#define SHARED "r"(address)

// Runs `text` on two cells that start as `start`, and records its result and what it leaves in them.
#define ON_CELL(Type, constraint, bits, start, text, ...)                                         \
    {                                                                                             \
        Type d = 0, *global = reinterpret_cast<Type *>(scratch), *shared = reinterpret_cast<Type *>(mine); \
        *global = *shared = start;                                                                \
        __threadfence();                                                                          \
        asm volatile(text : constraint(d) : __VA_ARGS__ : "memory");                              \
        __threadfence();                                                                          \
        r.exact(text, mix(bits(d), mix(bits(*global), bits(*shared))));                           \
    }
#define ON_B32(...) ON_CELL(unsigned, "+r", bitsOf, s.a, __VA_ARGS__)
#define ON_B64(...) ON_CELL(u64, "+l", bitsOf, s.la, __VA_ARGS__)
#define ATOM " %0, [%1], %2;"
#define ATOM32(op) ON_B32("atom.global." op ATOM, GLOBAL, B) ON_B32("atom.shared." op ATOM, SHARED, B)
#define ATOM64(op) ON_B64("atom." op ATOM, GLOBAL, LB)
#define FOUR "{.reg .b32 t<4>; "
#define FOLD " mad.lo.u32 t0, t0, 3, t1; mad.lo.u32 t0, t0, 5, t2; mad.lo.u32 %0, t0, 7, t3;}"

__device__ float notTiny(float x) { return fabsf(x) < 1e-20f ? 0.0f : x; }

__device__ __forceinline__ unsigned addSettingCarry(unsigned a, unsigned b) {
    asm volatile("add.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}

__device__ __forceinline__ unsigned addWithCarry(unsigned a, unsigned b) {
    asm volatile("addc.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}

__device__ __forceinline__ void operations(Recorder &r, const Operands &s, uint4 *scratch) {
    __shared__ uint4 tile[BLOCK];
    uint4 *mine = tile + r.sample % BLOCK;
    const unsigned address = __cvta_generic_to_shared(mine);
    scratch[1] = make_uint4(s.c, s.b, s.m, s.a);
    *mine = make_uint4(1, 2, 3, 4);

    ON_B32("ld.global.u8 %0, [%1+1];", GLOBAL) ON_B32("ld.global.ca.s8 %0, [%1];", GLOBAL)
    ON_B32("ld.global.cg.s16 %0, [%1+2];", GLOBAL) ON_B64("ld.global.cs.s32 %0, [%1+4];", GLOBAL)
    ON_B64("ld.cv.u32 %0, [%1];", GLOBAL) ON_B64("ld.volatile.shared.b64 %0, [%1];", SHARED)
    ON_B32("ld.acquire.gpu.global.u32 %0, [%1+-16];", "l"(scratch + 1))
    ON_B32("ld.relaxed.cta.u16 %0, [%1];", "l"(mine))
    ON_B32("ld.global.L1::no_allocate.L2::128B.b32 %0, [%1+%2];", GLOBAL, "n"(20))
    ON_B32(FOUR "ld.global.v4.u32 {t0, t1, t2, t3}, [%1+16];" FOLD, GLOBAL)
    ON_B32(FOUR "ld.volatile.global.v4.b32 {t0, t1, t2, t3}, [%1+16];" FOLD, GLOBAL)
    ON_B32(FOUR "ld.shared.v4.s8 {t0, t1, t2, t3}, [%1];" FOLD, SHARED)
    ON_B32(FOUR "ld.acquire.sys.v4.u32 {t0, t1, t2, t3}, [%1+16];" FOLD, GLOBAL)
    ON_B32("{.reg .b64 policy; createpolicy.fractional.L2::evict_last.b64 policy, 1.0; prefetch.global.L2 [%1]; "
           "ld.global.L2::cache_hint.u32 %0, [%1], policy;}", GLOBAL)
    ON_B64("{.reg .b128 q; .reg .b64 t; ld.relaxed.gpu.b128 q, [%1+16]; mov.b128 {t, %0}, q; mov.b128 q, {%0, t}; "
           "st.b128 [%1], q;}", GLOBAL)
    ON_B32("ld.shared.u32 %0, [%1+65536];", "r"(address - 65536))
    ON_B32("st.global.u8 [%1+2], %2;", GLOBAL, B) ON_B32("st.global.wt.b16 [%1], %2;", GLOBAL, HB)
    ON_B32("st.shared.f32 [%1], %2;", SHARED, "f"(float(s.n))) ON_B32("st.release.gpu.u32 [%1], 9;", GLOBAL)
    ON_B64("st.global.cs.v2.u32 [%1], {%2, %3};", GLOBAL, B, C)
    ON_B64("st.volatile.v4.u16 [%1], {%2, %3, %3, %2};", GLOBAL, HB, HC)
    ON_B64("st.relaxed.sys.global.v2.u64 [%1], {%2, %3}; fence.acq_rel.gpu; ld.global.u64 %0, [%1+8];", GLOBAL, LB, LC)
    ON_B32("{.reg .u64 wide; .reg .u32 narrow; cvta.to.shared.u64 wide, %1; cvt.u32.u64 narrow, wide; "
           "st.shared.u32 [narrow], %2; membar.cta; cvta.shared.u64 wide, wide; ld.u32 %0, [wide];}", "l"(mine), B)
    ON_B32("{.reg .u64 p; cvta.to.global.u64 p, %1; add.u64 p, p, 16; membar.gl; ld.global.u32 %0, [p];}", GLOBAL)
    ON_B32("{.reg .pred p; isspacep.shared p, %1; @p ld.u32 %0, [%1]; isspacep.global p, %1; @p mov.u32 %0, 3;}",
           "l"(s.n % 2 ? mine : scratch))

    ATOM32("add.u32") ATOM32("min.s32") ATOM32("min.u32") ATOM32("max.s32") ATOM32("inc.u32") ATOM32("dec.u32")
    ATOM32("and.b32") ATOM32("or.b32") ATOM32("xor.b32") ATOM32("exch.b32")
    ATOM64("add.u64") ATOM64("acquire.sys.min.s64") ATOM64("release.cta.max.u64") ATOM64("acq_rel.gpu.exch.b64")
    ON_B32("atom.cas.b32 %0, [%1], %2, %3;", GLOBAL, B, C)
    ON_B64("atom.shared.cas.b64 %0, [%1], %2, %3;", SHARED, LB, LC)
    ON_B32("red.release.gpu.global.add.s32 [%1], %2;", GLOBAL, B) ON_B32("red.shared.max.u32 [%1], %2;", SHARED, B)
    ON_CELL(uint16_t, "+h", bitsOf, s.a, "atom.cas.b16 %0, [%1], %2, %3;", GLOBAL, HB, HC)
    ON_CELL(float, "+f", bitsOf, notTiny(s.x), "atom.global.add.f32" ATOM, GLOBAL, "f"(notTiny(s.y)))
    ON_CELL(double, "+d", bitsOf, s.dx, "atom.add.f64" ATOM, GLOBAL, DY)
    ON_CELL(uint16_t, "+h", halfBits, s.half[0], "atom.add.noftz.f16" ATOM, GLOBAL, F16(1))
    ON_CELL(unsigned, "+r", halfBits, s.half[0], "red.global.add.noftz.f16x2 [%1], %2;", GLOBAL, F16X2(1))
    ON_CELL(unsigned, "+r", bf16Bits, s.bf16[0], "atom.add.noftz.bf16x2" ATOM, GLOBAL, BF16X2(1))
    ON_CELL(unsigned, "+r", halfBits, s.half[0], "red.global.max.noftz.v2.f16 [%1], {%2, %3};", GLOBAL, F16(1), F16(2))
    ON_CELL(float, "+f", bitsOf, 2, "{.reg .f32 t; atom.global.add.v2.f32 {%0, t}, [%1], {%2, %2};}",
            GLOBAL, "f"(float(s.n)))

    ON_B32(FOUR "cp.async.cg.shared.global [%1], [%2+16], 16; cp.async.commit_group; cp.async.wait_group 0; "
           "ld.shared.v4.u32 {t0, t1, t2, t3}, [%1];" FOLD, SHARED, GLOBAL)
    ON_B64("cp.async.ca.shared.global [%1], [%2+16], 8, %3; cp.async.wait_all;", SHARED, GLOBAL, "r"(s.n % 9))
    ON_B64("{.reg .pred p; setp.lt.u32 p, %3, 9; cp.async.ca.shared.global.L2::128B [%1], [%2+16], 4, p; cp.async.wait_all;}",
           SHARED, GLOBAL, N)

    const unsigned low = addSettingCarry(s.a, s.b), middle = addWithCarry(s.b, s.c), high = addWithCarry(0, 0);
    RECORD(mix(mix(low, middle), high))

    unsigned kept, first = s.a, second = s.b;
    asm volatile(".reg .pred outlives;");
    asm volatile("setp.lt.u32 outlives, %0, %1;" ::A, B);
    asm volatile("selp.u32 %0, %1, %2, outlives;" : "=r"(kept) : C, M);
    RECORD(kept)
    asm("mov.u32 %0, %3; mov.u32 %1, %2;" : "=r"(first), "=r"(second) : "r"(first), "r"(second));
    RECORD(mix(first, second))
    asm("nanosleep.u32 20; add.u32 %0, %1, %1;" : "=r"(kept) : "r"(second++));
    RECORD(mix(kept, second))
}
