// Loops whose sums must stay in CUDA's layout, each with the reason that its remark gives.
#include <cstdint>
#include <mma.h>
#include <tuple>
using namespace nvcuda;

typedef wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> Left;
typedef wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> Right;
typedef wmma::fragment<wmma::accumulator, 16, 16, 16, float> Sum;

__device__ __forceinline__ void step(Sum &sum, const half *in) {
    Left left;
    Right right;
    wmma::load_matrix_sync(left, in, 16);
    wmma::load_matrix_sync(right, in, 16);
    wmma::mma_sync(sum, left, right, sum);
}

__device__ __forceinline__ void step_unless(bool skips, Sum &sum, const half *in) {
    if (skips) return;
    step(sum, in);
}

__device__ void exported_step(Sum &sum, const half *in) { step(sum, in); }

__device__ __forceinline__ void expose(Sum &sum, float **place) { *place = sum.x; }

__global__ void ragged(const half *in, const int *steps) {  //~ may differ between warps
    Sum sum = {};
    for (int k = 0; k < steps[threadIdx.x / 32]; ++k) step(sum, in);
}

__global__ void skipping(const half *in, int n) {  //~ may differ between warps
    Sum sum = {};
    for (int k = 0; k < n; ++k) {
        if (threadIdx.x / 32 == k) continue;
        step(sum, in);
    }
}

__global__ void counted_apart(const half *in, int n) {  //~ may differ between warps
    Sum sum = {};
    for (int k = 0; k < n; ++k) {
        step(sum, in);
        if (threadIdx.y) ++k;
    }
}

__global__ void counted_by_lambda(const half *in, int n) {  //~ may differ between warps
    Sum sum = {};
    auto shorten = [&] { --n; };
    if (threadIdx.x < 32) shorten();
    for (int k = 0; k < n; ++k) step(sum, in);
}

struct Place {
    int warp = threadIdx.x / 32;
};

__global__ void counted_by_field(const half *in) {  //~ `k < place.warp`, which may differ between warps
    Sum sum = {};
    Place place;
    for (int k = 0; k < place.warp; ++k) step(sum, in);
}

struct Start {
    int step;
    __device__ Start() : step(threadIdx.y) {}
};
struct Range : Start {};

__global__ void counted_by_base(const half *in) {  //~ may differ between warps
    Sum sum = {};
    Range range;
    for (int k = range.step; k < 4; ++k) step(sum, in);
}

struct Steps {
    int first, last;
};

__global__ void counted_by_binding(const half *in) {  //~ may differ between warps
    Sum sum = {};
    auto [first, last] = Steps{0, int(threadIdx.y)};
    for (int k = first; k < last; ++k) step(sum, in);
}

__device__ int &last_of(Steps &steps) { return steps.last; }

__global__ void counted_by_result(const half *in) {  //~ may differ between warps
    Sum sum = {};
    Steps steps = {0, 0};
    last_of(steps) = threadIdx.y;
    for (int k = 0; k < steps.last; ++k) step(sum, in);
}

__global__ void counted_by_tuple(const half *in) {  //~ may differ between warps
    Sum sum = {};
    Steps steps = {0, 0};
    auto tied = std::tie(steps.last);
    std::get<0>(tied) = threadIdx.y;
    for (int k = 0; k < steps.last; ++k) step(sum, in);
}

__device__ void aim(int **pointer, Steps &steps) { *pointer = &steps.last; }

__global__ void counted_by_pointer(const half *in, int **place) {  //~ may differ between warps
    Sum sum = {};
    Steps steps = {0, 0};
    aim(place, steps);
    **place = threadIdx.y;
    for (int k = 0; k < steps.last; ++k) step(sum, in);
}

__global__ void returning_helper(const half *in, int n) {  //~ may differ between warps
    Sum sum = {};
    for (int k = 0; k < n; ++k) step_unless(threadIdx.x < 32, sum, in);
}

__global__ void leaving(const half *in, int n) {  //~ a `return` in the loop
    Sum sum = {};
    for (int k = 0; k < n; ++k) {
        if (k == 3) return;
        step(sum, in);
    }
}

__global__ void indexed_by_warp(const half *in, int n) {  //~ an index that may differ
    Sum sum[2] = {};
    for (int k = 0; k < n; ++k) step(sum[threadIdx.x / 32], in);
}

__global__ void scaling(const half *in, int n) {  //~ uses `sum` for more
    Sum sum = {};
    for (int k = 0; k < n; ++k) {
        step(sum, in);
        sum.x[0] *= 2;
    }
}

__global__ void pointed_to(const half *in, int n) {  //~ a pointer or a reference to `sum`
    Sum sum = {};
    float *first;
    expose(sum, &first);
    for (int k = 0; k < n; ++k) {
        step(sum, in);
        *first = 0;
    }
}

__global__ void referred_to(const half *in, int n) {  //~ a pointer or a reference to `sum`
    Sum sum = {};
    float &first = sum.x[0];
    for (int k = 0; k < n; ++k) step(sum, in), first = 0;
}

__global__ void captured(const half *in, int n) {  //~ a pointer or a reference to `sum`
    Sum sum = {};
    auto clear = [&] { sum.x[0] = 0; };
    for (int k = 0; k < n; ++k) step(sum, in), clear();
}

__global__ void operand_pointed_to(const half *in, int n) {  //~ a pointer or a reference to `left`
    Sum sum = {};
    Left left;
    wmma::load_matrix_sync(left, in, 16);
    half2 *pairs = (half2 *)&left.x[0];
    for (int k = 0; k < n; ++k) {
        pairs[0] = pairs[1];
        Right right;
        wmma::load_matrix_sync(right, in, 16);
        wmma::mma_sync(sum, left, right, sum);
    }
}

__global__ void named(const half *in, int n, char *letter) {  //~ uses its own name
    Sum sum = {};
    for (int k = 0; k < n; ++k) step(sum, in), *letter = __func__[0];
}

__global__ void operand_changed(const half *in, int n) {  //~ uses `left` for more
    Sum sum = {};
    Left left;
    wmma::load_matrix_sync(left, in, 16);
    for (int k = 0; k < n; ++k) {
        left.x[0] = left.x[1];
        Right right;
        wmma::load_matrix_sync(right, in, 16);
        wmma::mma_sync(sum, left, right, sum);
    }
}

__global__ void copied_in(const half *in, int n, Left given) {  //~ gives `left` a value
    Sum sum = {};
    for (int k = 0; k < n; ++k) {
        Left left = given;
        Right right;
        wmma::load_matrix_sync(right, in, 16);
        wmma::mma_sync(sum, left, right, sum);
    }
}

__global__ void configured(const half *in, int n) {  //~ in another build
    Sum sum = {};
    for (int k = 0; k < n; ++k) {
        step(sum, in);
#ifdef DOUBLED
        sum.x[0] *= 2;
#endif
    }
}

__global__ void exporting(const half *in, int n) {  //~ neither inline nor `static`
    Sum sum = {};
    for (int k = 0; k < n; ++k) exported_step(sum, in);
}

#define LOAD(r0, r1, r2, r3) \
    asm("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];" : "=r"(r0), "=r"(r1), "=r"(r2), "=r"(r3) : "r"(row))
#define LOAD_PAIR(r0, r1) asm("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0,%1}, [%2];" : "=r"(r0), "=r"(r1) : "r"(row))
#define MULTIPLY(d0, d1, a, b0, b1)                                                                   \
    asm("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3,%4,%5}, {%6,%7}, {%0,%1};" \
        : "+r"(d0), "+r"(d1) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))

__global__ void reordered(uint32_t row, int n) {  //~ not a run
    uint32_t sum[2] = {}, a[4], b[2];
    for (int k = 0; k < n; ++k) {
        LOAD(a[0], a[2], a[1], a[3]);
        LOAD_PAIR(b[0], b[1]);
        MULTIPLY(sum[0], sum[1], a, b[0], b[1]);
    }
}

__global__ void across_rows(uint32_t row, int n) {  //~ not a run
    uint32_t sum[2][2] = {}, a[4], b[2];
    for (int k = 0; k < n; ++k) {
        LOAD(a[0], a[1], a[2], a[3]);
        LOAD_PAIR(b[0], b[1]);
        MULTIPLY(sum[0][0], sum[1][1], a, b[0], b[1]);
    }
}

__global__ void in_halves(uint32_t row, int n) {  //~ loads `a` otherwise
    uint32_t sum[2] = {}, a[4], b[2];
    for (int k = 0; k < n; ++k) {
        LOAD_PAIR(a[0], a[1]);
        LOAD_PAIR(a[2], a[3]);
        LOAD_PAIR(b[0], b[1]);
        MULTIPLY(sum[0], sum[1], a, b[0], b[1]);
    }
}

__global__ void squared(uint32_t row, int n) {  //~ two kinds of operand
    uint32_t sum[2] = {}, a[4];
    for (int k = 0; k < n; ++k) {
        LOAD(a[0], a[1], a[2], a[3]);
        MULTIPLY(sum[0], sum[1], a, a[0], a[1]);
    }
}

__device__ __forceinline__ void multiply(uint32_t *sum, const uint32_t *a, const uint32_t *b) {
    MULTIPLY(sum[0], sum[1], a, b[0], b[1]);
}

__global__ void straddling(uint32_t row, int n) {  //~ not a run
    uint32_t sum[2] = {}, a[4] = {row}, b[4] = {row};
    for (int k = 0; k < n; ++k) multiply(sum, a, b + 1);
}

__global__ void in_short_rows(uint32_t row, int n) {  //~ a part of a matrix in a row
    uint32_t sum[2] = {}, a[3][2] = {{row}}, b[2] = {row};
    for (int k = 0; k < n; ++k) multiply(sum, a[1], b);
}

__global__ void incremented(uint32_t row, int n) {  //~ not a run
    uint32_t sum[2] = {}, a[4] = {row}, b[2] = {row};
    for (int k = 0; k < n; ++k) MULTIPLY(sum[0], sum[1], a, b[0] + 1, b[1]);
}

#define LOAD_BOTH(a, b) do { LOAD(a[0], a[1], a[2], a[3]); LOAD(b[0], b[1], b[2], b[3]); } while (0)

__global__ void loaded_together(uint32_t row, int n) {  //~ both operands in one call or macro
    uint32_t sum[2] = {}, a[4], b[4];
    for (int k = 0; k < n; ++k) {
        LOAD_BOTH(a, b);
        multiply(sum, a, b);
    }
}
