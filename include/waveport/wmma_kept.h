// wmma's loads and products in a loop that keeps its sums in the layout of the matrix cores.
//
// A fragment of 16 by 16 by 16 then holds a quarter of a line of each warp's matrix, and a product is one MFMA for each
// warp. Other shapes stay as they are.
#pragma once

#include <waveport/matrix_kept.h>
#include <waveport/wmma.h>

namespace waveport {
namespace detail {

template <int M, int N, int K>
using IsKeptShape = std::integral_constant<bool, M == 16 && N == 16 && K == 16>;

template <class... Arguments>
WP_DETAIL_DEVICE bool load_kept(Arguments &&...) {
    return false;
}
template <class... Arguments>
WP_DETAIL_DEVICE bool multiply_kept(Arguments &&...) {
    return false;
}

#ifdef WP_DETAIL_MFMA
template <int M, int N, int K, class T>
struct KeptSums<nvcuda::wmma::fragment<nvcuda::wmma::accumulator, M, N, K, T>> {
    static WP_DETAIL_DEVICE void move(nvcuda::wmma::fragment<nvcuda::wmma::accumulator, M, N, K, T> &sums,
                                      bool is_entering) {
        WP_DETAIL_EACH(tile, (IsKeptShape<M, N, K>::value ? 2 : 0))
            move_tile<sizeof(T) == 2 ? 8 : 16>(sums.x + 4 * tile, is_entering);
    }
};

// The pointer that the lanes of `warp` have in place of `own`, plus an offset of the caller's.
template <class T>
WP_DETAIL_DEVICE const T *in_matrix_of_warp(const T *own, int warp, size_t offset) {
    const bool is_shared = wp_isShared(own);
    if (__builtin_constant_p(is_shared) && is_shared) {
        uint32_t address = __builtin_amdgcn_readlane(wp_cvta_generic_to_shared(own), 32 * warp);
        // In an unrolled loop LLVM would otherwise hold every load's address in a vector register throughout.
        asm volatile("" : "+s"(address));
        return static_cast<const T *>(wp_cvta_shared_to_generic(address + uint32_t(offset * sizeof(T))));
    }
    // As a distance from the caller's own, so that the compiler still knows the address space.
    const uint32_t low = __builtin_amdgcn_readlane(uint32_t(size_t(own)), 32 * warp);
    const size_t high = uint32_t(__builtin_amdgcn_readlane(size_t(own) >> 32, 32 * warp));
    return reinterpret_cast<const T *>(reinterpret_cast<const char *>(own) + ((high << 32 | low) - size_t(own))) + offset;
}

template <class T>
WP_DETAIL_DEVICE bool load_kept(std::true_type, wp_matrix_layout layout, T *x, const T *matrix, unsigned stride,
                                bool is_a, bool line_is_contiguous) {
    if (!is_kept(layout)) return false;
    // Row 4t + 2u + e of X is column 8u + 2t + e of B, which leaves each sum in the tile that it belongs to.
    const unsigned row = wave_lane() % 16, line = is_a ? row : row / 2 % 2 * 8 + row / 4 * 2 + row % 2;
    wp_syncwarp();
    WP_DETAIL_EACH(warp, 2) {
        const Spacing spacing = {uint32_t(__builtin_amdgcn_readlane(stride, 32 * warp)), line_is_contiguous};
        load_along_line<4>(x + 4 * warp, in_matrix_of_warp(matrix, warp, spacing.to(line, wave_lane() / 16 * 4)), spacing);
    }
    return true;
}

template <class D, class T, class C>
WP_DETAIL_DEVICE bool multiply_kept(std::true_type, wp_matrix_layout layout, D *d, const T *a, const T *b, const C *c,
                                    bool saturates) {
    if (!is_kept(layout)) return false;
    using Element = typename FragmentType<T>::Element;
    WP_DETAIL_EACH(warp, 2) {
        Lines<Element, 1, sizeof(T)> x, y;
        __builtin_memcpy(&x, static_cast<const void *>(b + 4 * warp), sizeof x);
        __builtin_memcpy(&y, static_cast<const void *>(a + 4 * warp), sizeof y);
        vector_of<sum_t<Element>, 4> sums;
        WP_DETAIL_EACH(r, 4) sums[r] = reinterpret<fragment_sum_t<C>>(c[r / 2 * 4 + 2 * warp + r % 2]);
        sums = multiply_in_place(x, y, sums, saturates);
        WP_DETAIL_EACH(r, 4) d[r / 2 * 4 + 2 * warp + r % 2] = reinterpret<D>(fragment_sum_t<D>(sums[r]));
    }
    return true;
}
#endif

}  // namespace detail
}  // namespace waveport

namespace nvcuda {
namespace wmma {

template <class Use, int M, int N, int K, class T, class Layout>
WP_DETAIL_DEVICE void load_matrix_sync(wp_matrix_layout layout, fragment<Use, M, N, K, T, Layout> &operand,
                                       const waveport::detail::stored_t<T> *matrix, unsigned stride) {
    using namespace waveport::detail;
    constexpr bool is_a = std::is_same<Use, matrix_a>::value, is_by_rows = std::is_same<Layout, row_major>::value;
    if (!load_kept(IsKeptShape<M, N, K>(), layout, +operand.x, matrix, stride, bool(is_a), is_a == is_by_rows))
        load_matrix_sync(operand, matrix, stride);
}

template <int M, int N, int K, class D, class T, class LayoutA, class LayoutB, class C>
WP_DETAIL_DEVICE void mma_sync(wp_matrix_layout layout, fragment<accumulator, M, N, K, D> &d,
                               const fragment<matrix_a, M, N, K, T, LayoutA> &a,
                               const fragment<matrix_b, M, N, K, T, LayoutB> &b,
                               const fragment<accumulator, M, N, K, C> &c, bool saturates = false) {
    using namespace waveport::detail;
    if (!multiply_kept(IsKeptShape<M, N, K>(), layout, +d.x, +a.x, +b.x, +c.x, saturates))
        multiply_fragments(d, a, b, c, Manner{saturates, layout == wp_matrix_layout::lone_warp});
}

}  // namespace wmma
}  // namespace nvcuda
