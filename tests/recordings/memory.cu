// Atomics, cache-hint loads and stores, address spaces and asynchronous copies.
#include <cuda_pipeline_primitives.h>

#include "float16.cuh"

__host__ __device__ inline u64 bitsOf(float2 v) { return mix(bitsOf(v.x), bitsOf(v.y)); }
__host__ __device__ inline u64 bitsOf(float4 v) {
    return mix(bitsOf(make_float2(v.x, v.y)), bitsOf(make_float2(v.z, v.w)));
}
__host__ __device__ inline u64 bitsOf(uint4 v) { return mix(mix(v.x, v.y), mix(v.z, v.w)); }

// Records what `call` returns and leaves in `*p`, and that the cell before it is untouched.
#define ATOMIC(start, call)                                                        \
    {                                                                              \
        auto first = start;                                                        \
        auto *p = reinterpret_cast<decltype(first) *>(scratch) + 1;                \
        p[-1] = p[0] = first;                                                      \
        const u64 returned = bitsOf(call);                                         \
        r.exact(#call, mix(mix(returned, bitsOf(p[0])), bitsOf(p[-1])));           \
        __threadfence();                                                           \
    }

// NVIDIA's float atomics flush subnormal numbers in global memory, which a port does not.
__device__ float notTiny(float x) { return fabsf(x) < 1e-20f ? 0.0f : x; }

__device__ ushort4 shorts = {0x3f80, 0x4040, 7, 9};

__device__ __forceinline__ void operations(Recorder &r, const Operands &s, uint4 *scratch) {
    const unsigned a = s.a, b = s.b, c = s.c;
    const int i = a, j = b;
    const u64 la = s.la, lb = s.lb;
    const long long li = la, lj = lb;
    const float x = notTiny(s.x), y = notTiny(s.y);
    const float2 x2 = make_float2(x, y), y2 = make_float2(y, 3);
    const float4 x4 = make_float4(x, y, 1, x), y4 = make_float4(y, 3, x, x);
    ATOMIC(i, atomicAdd(p, j)) ATOMIC(a, atomicAdd(p, b)) ATOMIC(la, atomicAdd(p, lb))
    ATOMIC(x, atomicAdd(p, y)) ATOMIC(s.dx, atomicAdd(p, s.dy)) ATOMIC(x2, atomicAdd(p, y2))
    ATOMIC(x4, atomicAdd(p, y4)) ATOMIC(i, atomicSub(p, j)) ATOMIC(a, atomicSub(p, b))
    ATOMIC(i, atomicExch(p, j)) ATOMIC(la, atomicExch(p, lb)) ATOMIC(x, atomicExch(p, y))
    ATOMIC(i, atomicMin(p, j)) ATOMIC(a, atomicMin(p, b)) ATOMIC(li, atomicMin(p, lj))
    ATOMIC(la, atomicMin(p, lb)) ATOMIC(i, atomicMax(p, j)) ATOMIC(a, atomicMax(p, b))
    ATOMIC(li, atomicMax(p, lj)) ATOMIC(la, atomicMax(p, lb)) ATOMIC(a, atomicAnd(p, b))
    ATOMIC(li, atomicAnd(p, lj)) ATOMIC(i, atomicOr(p, j)) ATOMIC(li, atomicOr(p, lj))
    ATOMIC(a, atomicXor(p, b)) ATOMIC(li, atomicXor(p, lj)) ATOMIC(la, atomicXor(p, lb))
    ATOMIC(a, atomicInc(p, b)) ATOMIC(a, atomicDec(p, b)) ATOMIC(i, atomicCAS(p, j, 7))
    ATOMIC(la, atomicCAS(p, lb, s.lc))

    ATOMIC(i, atomicAdd_block(p, j)) ATOMIC(a, atomicAdd_block(p, b)) ATOMIC(la, atomicAdd_block(p, lb))
    ATOMIC(x, atomicAdd_block(p, y)) ATOMIC(s.dx, atomicAdd_block(p, s.dy)) ATOMIC(x2, atomicAdd_block(p, y2))
    ATOMIC(x4, atomicAdd_block(p, y4)) ATOMIC(i, atomicSub_block(p, j)) ATOMIC(a, atomicSub_block(p, b))
    ATOMIC(i, atomicExch_block(p, j)) ATOMIC(la, atomicExch_block(p, lb)) ATOMIC(x, atomicExch_block(p, y))
    ATOMIC(i, atomicMin_block(p, j)) ATOMIC(a, atomicMin_block(p, b)) ATOMIC(li, atomicMin_block(p, lj))
    ATOMIC(la, atomicMin_block(p, lb)) ATOMIC(i, atomicMax_block(p, j)) ATOMIC(a, atomicMax_block(p, b))
    ATOMIC(li, atomicMax_block(p, lj)) ATOMIC(la, atomicMax_block(p, lb)) ATOMIC(a, atomicAnd_block(p, b))
    ATOMIC(li, atomicAnd_block(p, lj)) ATOMIC(i, atomicOr_block(p, j)) ATOMIC(li, atomicOr_block(p, lj))
    ATOMIC(a, atomicXor_block(p, b)) ATOMIC(li, atomicXor_block(p, lj)) ATOMIC(la, atomicXor_block(p, lb))
    ATOMIC(a, atomicInc_block(p, b)) ATOMIC(a, atomicDec_block(p, b)) ATOMIC(i, atomicCAS_block(p, j, 7))
    ATOMIC(la, atomicCAS_block(p, lb, s.lc))

    ATOMIC(i, atomicAdd_system(p, j)) ATOMIC(a, atomicAdd_system(p, b)) ATOMIC(la, atomicAdd_system(p, lb))
    ATOMIC(x, atomicAdd_system(p, y)) ATOMIC(s.dx, atomicAdd_system(p, s.dy))
    ATOMIC(x2, atomicAdd_system(p, y2)) ATOMIC(x4, atomicAdd_system(p, y4)) ATOMIC(i, atomicSub_system(p, j))
    ATOMIC(a, atomicSub_system(p, b)) ATOMIC(i, atomicExch_system(p, j)) ATOMIC(la, atomicExch_system(p, lb))
    ATOMIC(x, atomicExch_system(p, y)) ATOMIC(i, atomicMin_system(p, j)) ATOMIC(a, atomicMin_system(p, b))
    ATOMIC(li, atomicMin_system(p, lj)) ATOMIC(la, atomicMin_system(p, lb)) ATOMIC(i, atomicMax_system(p, j))
    ATOMIC(a, atomicMax_system(p, b)) ATOMIC(li, atomicMax_system(p, lj)) ATOMIC(la, atomicMax_system(p, lb))
    ATOMIC(a, atomicAnd_system(p, b)) ATOMIC(li, atomicAnd_system(p, lj)) ATOMIC(i, atomicOr_system(p, j))
    ATOMIC(li, atomicOr_system(p, lj)) ATOMIC(a, atomicXor_system(p, b)) ATOMIC(li, atomicXor_system(p, lj))
    ATOMIC(la, atomicXor_system(p, lb)) ATOMIC(a, atomicInc_system(p, b)) ATOMIC(a, atomicDec_system(p, b))
    ATOMIC(i, atomicCAS_system(p, j, 7)) ATOMIC(la, atomicCAS_system(p, lb, s.lc))

    const __half2 h(__ushort_as_half(s.half[0]), __ushort_as_half(s.half[1]));
    const __nv_bfloat162 f(__ushort_as_bfloat16(s.bf16[0]), __ushort_as_bfloat16(s.bf16[1]));
    ATOMIC(uint16_t(a), atomicCAS(p, uint16_t(b), uint16_t(c)))
    ATOMIC(h.x, atomicAdd(p, h.y)) ATOMIC(h, atomicAdd(p, __half2half2(h.y)))
    ATOMIC(f.x, atomicAdd(p, f.y)) ATOMIC(f, atomicAdd(p, __bfloat162bfloat162(f.y)))

    ATOMIC(a, __nv_atomic_fetch_add(p, b, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE))
    ATOMIC(i, __nv_atomic_fetch_sub(p, j, __NV_ATOMIC_ACQ_REL, __NV_THREAD_SCOPE_BLOCK))
    ATOMIC(i, __nv_atomic_fetch_min(p, j, __NV_ATOMIC_SEQ_CST, __NV_THREAD_SCOPE_SYSTEM))
    ATOMIC(la, __nv_atomic_fetch_max(p, lb, __NV_ATOMIC_RELAXED))
    ATOMIC(a, __nv_atomic_fetch_and(p, b, __NV_ATOMIC_RELEASE))
    ATOMIC(a, __nv_atomic_fetch_or(p, b, __NV_ATOMIC_ACQUIRE))
    ATOMIC(a, __nv_atomic_fetch_xor(p, b, __NV_ATOMIC_RELAXED))
    ATOMIC(x, (__nv_atomic_add(p, y, __NV_ATOMIC_RELAXED), 0))
    ATOMIC(a, __nv_atomic_exchange_n(p, b, __NV_ATOMIC_RELAXED))
    ATOMIC(la, (__nv_atomic_store_n(p, lb, __NV_ATOMIC_RELEASE), __nv_atomic_load_n(p, __NV_ATOMIC_ACQUIRE)))
    unsigned expected = b;
    ATOMIC(a, __nv_atomic_compare_exchange_n(p, &expected, c, false, __NV_ATOMIC_ACQ_REL, __NV_ATOMIC_ACQUIRE))
    RECORD(expected)
    unsigned value = c, seen;
    ATOMIC(a, (__nv_atomic_exchange(p, &value, &seen, __NV_ATOMIC_RELAXED), seen))
    ATOMIC(a, (__nv_atomic_store(p, &value, __NV_ATOMIC_RELAXED), __nv_atomic_load(p, &seen, __NV_ATOMIC_RELAXED), seen))
    ATOMIC(b, __nv_atomic_compare_exchange(p, &expected, &value, false, __NV_ATOMIC_RELAXED, __NV_ATOMIC_RELAXED))
    __nv_atomic_thread_fence(__NV_ATOMIC_ACQ_REL, __NV_THREAD_SCOPE_DEVICE);

    // Neighbouring threads add to the two halves of one word.
    __shared__ __half counters[8];
    const int thread = r.sample % BLOCK;
    if (thread < 8) counters[thread] = 0;
    __syncthreads();
    atomicAdd(&counters[a % 8], __int2half_rn(b % 8));
    __barrier_sync(1);
    RECORD(counters[thread % 8])

    const uint4 words = make_uint4(a, b, c, s.m);
    ATOMIC(char(a), (__stcg(p, char(b)), __ldcg(p))) ATOMIC(short(a), (__stwt(p, short(b)), __ldcv(p)))
    ATOMIC(x, (__stcs(p, y), __ldcs(p))) ATOMIC(s.dx, (__stwb(p, s.dy), __ldca(p)))
    ATOMIC(x2, (__stcg(p, y2), __ldcg(p))) ATOMIC(x4, (__stcs(p, y4), __ldlu(p)))
    ATOMIC(words, (__stwt(p, make_uint4(c, a, 1, b)), __ldcv(p))) ATOMIC(x4, (__stcg(p, y4), __ldcg(p)))
    ATOMIC(h, (__stcg(p, -h), __ldcg(p))) ATOMIC(f.x, (__stcs(p, f.y), __ldcs(p)))

    RECORD(__ldg(&shorts).z) RECORD(__ldg(reinterpret_cast<const __nv_bfloat162 *>(&shorts)))
    RECORD(syncthreads_count(a % 2))

    __shared__ uint4 tile[BLOCK];
    scratch[3] = words;
    __threadfence();
    __pipeline_memcpy_async(tile + thread, scratch + 3, 16, s.n % 17);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    RECORD(tile[thread])
    RECORD(__isLocal(&seen) + 2 * __isGlobal(&seen))
    RECORD(__cvta_generic_to_shared(tile + thread) - __cvta_generic_to_shared(tile))
    RECORD(*static_cast<uint4 *>(__cvta_shared_to_generic(__cvta_generic_to_shared(tile) + 16 * thread)))
    RECORD(*static_cast<uint4 *>(__cvta_global_to_generic(__cvta_generic_to_global(scratch) + 48)))
    const void *either = a % 2 ? static_cast<void *>(tile) : scratch;
    RECORD(__isShared(either) + 2 * __isGlobal(either) + 4 * __isLocal(either))
    __nanosleep(s.n % 200);
}
