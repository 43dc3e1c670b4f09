// wmma's loads and products in a loop that keeps its sums in the layout of the matrix cores.
//
// A fragment of 16 by 16 by 16 then holds a quarter of a line of each warp's matrix, and a product is one MFMA for each
// warp. Other shapes stay as they are.
#pragma once

#include <waveport/matrix_kept.h>
#include <waveport/wmma.h>

namespace waveport {
namespace detail {

template <int Height, int Width, int Depth>
using IsKeptShape = std::integral_constant<bool, Height == 16 && Width == 16 && Depth == 16>;

template <class... Arguments>
WP_DETAIL_DEVICE bool load_kept(Arguments &&...) {
    return false;
}
template <class... Arguments>
WP_DETAIL_DEVICE bool multiply_kept(Arguments &&...) {
    return false;
}

#ifdef WP_DETAIL_MFMA
// Row 4t + 2u + e of X is column 8u + 2t + e of B, which leaves each sum in the tile that it belongs to.
WP_DETAIL_DEVICE unsigned column_in_row(unsigned row) { return row / 2 % 2 * 8 + row / 4 * 2 + row % 2; }
WP_DETAIL_DEVICE unsigned row_of_column(unsigned column) { return column / 2 % 4 * 4 + column / 8 * 2 + column % 2; }

template <int Count>
WP_DETAIL_DEVICE void move_words(nvcuda::wmma::accumulator *, uint32_t *words, bool is_entering) {
    trade_lines_and_warps<Count>(words, is_entering);
}
template <int Count>
WP_DETAIL_DEVICE void move_words(nvcuda::wmma::matrix_a *, uint32_t *words, bool is_entering) {
    move_left<Count>(words, is_entering);
}
template <int Count>
WP_DETAIL_DEVICE void move_words(nvcuda::wmma::matrix_b *, uint32_t *words, bool is_entering) {
    const unsigned row = wave_lane() % 16;
    const unsigned source = wave_lane() - row + (is_entering ? column_in_row(row) : row_of_column(row));
    if (is_entering) move_lines<Count>(words, true);
    WP_DETAIL_EACH(word, Count) words[word] = read_wave_lane(words[word], source);
    if (!is_entering) move_lines<Count>(words, false);
}

template <class Use, int Height, int Width, int Depth, class T, class Layout>
struct Movable<nvcuda::wmma::fragment<Use, Height, Width, Depth, T, Layout>> {
    template <class Fragment>
    static WP_DETAIL_DEVICE void move(Fragment &fragment, bool is_entering) {
        // Sums are two tiles of 16 by 8, and an operand of halves is there twice.
        constexpr int part = std::is_void<Layout>::value ? 4 : 8, count = part * sizeof fragment.x[0] / 4;
        WP_DETAIL_EACH(index, (IsKeptShape<Height, Width, Depth>::value ? Fragment::num_elements / part : 0)) {
            uint32_t words[count];
            void *const elements = fragment.x + part * index;
            __builtin_memcpy(words, elements, sizeof words);
            move_words<count>(static_cast<Use *>(nullptr), words, is_entering);
            __builtin_memcpy(elements, words, sizeof words);
        }
    }
};

// The pointer that the lanes of `warp` have in place of `own`, plus an offset of the caller's.
template <class T>
WP_DETAIL_DEVICE const T *in_matrix_of_warp(Fetch &last, const T *own, int warp, size_t offset) {
    const bool is_shared = wp_isShared(own);
    if (__builtin_constant_p(is_shared) && is_shared) {
        const uint32_t own_address = uint32_t(wp_cvta_generic_to_shared(own));
        const uint32_t address = fetch_once(last, own_address, 0, __builtin_amdgcn_readlane(own_address, 32 * warp));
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
    const unsigned row = wave_lane() % 16, line = is_a ? row : column_in_row(row);
    wp_syncwarp();
    WP_DETAIL_EACH(warp, 2) {
        const Spacing spacing = {uint32_t(__builtin_amdgcn_readlane(stride, 32 * warp)), line_is_contiguous};
        const size_t offset = spacing.to(line, wave_lane() / 16 * 4);
        const T *first = in_matrix_of_warp(fetches_of(layout, is_a)[warp], matrix, warp, offset);
        load_along_line<4>(x + 4 * warp, first, spacing);
    }
    WP_DETAIL_EACH(index, (std::is_same<T, __half>::value ? 8 : 0)) x[8 + index] = x[index];
    return true;
}

template <class Out, class T, class C>
WP_DETAIL_DEVICE bool multiply_kept(std::true_type, wp_matrix_layout layout, Out *d, const T *a, const T *b, const C *c,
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
        WP_DETAIL_EACH(r, 4) d[r / 2 * 4 + 2 * warp + r % 2] = reinterpret<Out>(fragment_sum_t<Out>(sums[r]));
    }
    return true;
}
#endif

}  // namespace detail
}  // namespace waveport

namespace nvcuda {
namespace wmma {

template <class Use, int Height, int Width, int Depth, class T, class Layout>
WP_DETAIL_DEVICE void load_matrix_sync(wp_matrix_layout layout, fragment<Use, Height, Width, Depth, T, Layout> &operand,
                                       const waveport::detail::stored_t<T> *matrix, unsigned stride) {
    using namespace waveport::detail;
    constexpr bool is_a = std::is_same<Use, matrix_a>::value, is_by_rows = std::is_same<Layout, row_major>::value;
    const IsKeptShape<Height, Width, Depth> has_shape = {};
    if (!load_kept(has_shape, layout, +operand.x, matrix, stride, bool(is_a), is_a == is_by_rows))
        load_matrix_sync(operand, matrix, stride);
}

template <int Height, int Width, int Depth, class Out, class T, class LayoutA, class LayoutB, class C>
WP_DETAIL_DEVICE void mma_sync(wp_matrix_layout layout, fragment<accumulator, Height, Width, Depth, Out> &d,
                               const fragment<matrix_a, Height, Width, Depth, T, LayoutA> &a,
                               const fragment<matrix_b, Height, Width, Depth, T, LayoutB> &b,
                               const fragment<accumulator, Height, Width, Depth, C> &c, bool saturates = false) {
    using namespace waveport::detail;
    if (!multiply_kept(IsKeptShape<Height, Width, Depth>(), layout, +d.x, +a.x, +b.x, +c.x, saturates))
        multiply_fragments(d, a, b, c, Manner{saturates, layout.keeping == Keeping::lone_warp});
}

}  // namespace wmma
}  // namespace nvcuda
