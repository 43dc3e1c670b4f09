// The product of a warp's matrices, on the target's matrix cores where they can serve, and otherwise by shuffles.
#pragma once

#include <waveport/matrix_cdna.h>
#include <waveport/matrix_rdna.h>
#include <waveport/matrix_tiles.h>

// Stands in for what has no translation. It is an error only where a kernel reaches it.
extern "C" __device__ void wp_unsupported_tensor_core()
    __attribute__((error("this tensor-core operation has no counterpart on AMD's GPUs")));

// Which level of a product is a call. Being static lets a function's callers know which registers it leaves alone.
#ifdef WP_MATRIX_CALLS
#define WP_DETAIL_MATRIX static __device__ __attribute__((noinline))
#define WP_DETAIL_SELDOM WP_DETAIL_DEVICE
#else
#define WP_DETAIL_MATRIX WP_DETAIL_DEVICE
#define WP_DETAIL_SELDOM static __device__ __attribute__((noinline))
#endif

namespace waveport {
namespace detail {

// The reference of `waveport verify` answers no, and so does not share the instructions' layouts with the port.
WP_DETAIL_DEVICE bool has_matrix_cores() { return true; }

struct Manner {
    // Whether sums of integers stop at the ends of their range.
    bool saturates;
    // Whether the wavefront is known to lack its other warp, which saves the code for the matrix cores.
    bool is_alone;
};

template <class A, class B, class C>
WP_DETAIL_DEVICE C multiply_anyhow(std::false_type, const A &a, const B &b, C start, Manner) {
    return multiply_by_shuffles(a, b, start);
}

#if defined(WP_DETAIL_MFMA) || defined(WP_DETAIL_WMMA)
// A kernel unrolls dozens of products, and seldom needs this for any.
template <class A, class B, class C>
WP_DETAIL_SELDOM C multiply_out_of_line(A a, B b, C start) {
    return multiply_by_shuffles(a, b, start);
}

template <class A, class B, int Rows, int Columns, int Words, class C>
WP_DETAIL_DEVICE C multiply_anyhow(std::true_type, const Lines<A, Rows, Words> &a, const Lines<B, Columns, Words> &b,
                                   C start, Manner manner) {
    const bool is_exact = !flushes_subnormals<A>() || !(has_subnormal(a) || has_subnormal(b));
    // An MFMA would overwrite the registers of a warp that is elsewhere. A warp that is a wavefront is all here.
    const bool needs_vote = flushes_subnormals<A>() || all_lanes == ~0ull;
    const bool may_use_cores = has_matrix_cores() && !manner.is_alone;
    if (__builtin_expect(may_use_cores && (!needs_vote || wave_ballot(is_exact) == all_lanes), true))
        return multiply_on_cores(a, b, start);
    // One column of tiles at a time needs fewer registers, which would otherwise set the kernel's occupancy.
    WP_DETAIL_EACH(column, Columns) {
        Sums<sum_t<A>, Rows, 1> sums;
        __builtin_memcpy(sums.at, start.at[column], sizeof sums);
        sums = multiply_out_of_line(a, b.group(column), sums);
        __builtin_memcpy(start.at[column], sums.at, sizeof sums);
    }
    return start;
}
#else
template <class Element>
struct HasInstruction : std::false_type {};
#endif

WP_DETAIL_DEVICE float add_to_sum(float sum, float products, bool) {
    WP_DETAIL_AS_WRITTEN
    return sum + products;
}
WP_DETAIL_DEVICE int add_to_sum(int sum, int products, bool saturates) {
    return saturates ? __builtin_elementwise_add_sat(sum, products) : int(unsigned(sum) + unsigned(products));
}

// The products are added among themselves first, so the sums need not move.
template <class A, class B, int Rows, int Columns, int Words, class Sum>
WP_DETAIL_DEVICE Sums<Sum, Rows, Columns> multiply_add(const Lines<A, Rows, Words> &a,
                                                       const Lines<B, Columns, Words> &b, Sums<Sum, Rows, Columns> sums,
                                                       Manner manner) {
    const auto products = multiply_anyhow(HasInstruction<A>(), a, b, Sums<Sum, Rows, Columns>{}, manner);
    WP_DETAIL_EACH(column, Columns) WP_DETAIL_EACH(row, Rows) WP_DETAIL_EACH(side, 2) {
        Sum &sum = sums.at[column][row][side];
        sum = add_to_sum(sum, products.at[column][row][side], manner.saturates);
        // LLVM would otherwise put off the addition to the end of the user's loop, and hold every product until then.
        asm("" : "+v"(sum));
    }
    return sums;
}

// Doubles are added to the sum one by one, which gives NVIDIA's bits.
template <int Rows, int Columns, int Words>
WP_DETAIL_DEVICE Sums<double, Rows, Columns> multiply_add(const Lines<double, Rows, Words> &a,
                                                          const Lines<double, Columns, Words> &b,
                                                          Sums<double, Rows, Columns> sums, Manner manner) {
    return multiply_anyhow(HasInstruction<double>(), a, b, sums, manner);
}

// Sums of halves are floats for the length of one product.
template <class To, class From, int Rows, int Columns>
WP_DETAIL_DEVICE Sums<To, Rows, Columns> converted(const Sums<From, Rows, Columns> &from) {
    Sums<To, Rows, Columns> to;
    WP_DETAIL_EACH(column, Columns) WP_DETAIL_EACH(row, Rows) WP_DETAIL_EACH(side, 2)
        to.at[column][row][side] = To(from.at[column][row][side]);
    return to;
}

}  // namespace detail
}  // namespace waveport
