// mma.h: nvcuda::wmma. A fragment has the size and the layout that it has on sm_90, since programs rely on both.
#pragma once

#include <waveport/fp16.h>

#ifdef __HIPCC__
#include <waveport/matrix.h>
#include <waveport/memory.h>

// Its header is slow to read, and the port includes it wherever the type is named.
struct __hip_bfloat16;

namespace nvcuda {
namespace wmma {

struct row_major;
struct col_major;
struct matrix_a;
struct matrix_b;
struct accumulator;
enum layout_t { mem_row_major, mem_col_major };

template <class Use, int Height, int Width, int Depth, class T, class Layout = void>
class fragment;

namespace precision {
struct tf32;
}

namespace experimental {
namespace precision {
struct u4;
struct s4;
struct b1;
}  // namespace precision
enum bmmaBitOp { bmmaBitOpXOR = 1, bmmaBitOpAND = 2 };
enum bmmaAccumulateOp { bmmaAccumulateOpPOPC = 1 };
}  // namespace experimental

}  // namespace wmma
}  // namespace nvcuda

namespace waveport {
namespace detail {

// How a fragment's type is stored and multiplied, and the depth of the shapes that have it.
template <class StoredAs, class MultipliedAs, int Depth, int Packed = 1>
struct FragmentTraits {
    using Stored = StoredAs;
    using Element = MultipliedAs;
    static constexpr int depth = Depth, packed = Packed;
};
template <class T>
struct FragmentType : FragmentTraits<T, void, 0> {};
#define WP_TYPE(T, ...) \
    template <>         \
    struct FragmentType<T> : FragmentTraits<__VA_ARGS__> {};
WP_TYPE(__half, __half, HalfFormat, 16)
WP_TYPE(__hip_bfloat16, __hip_bfloat16, BrainFormat, 16)
WP_TYPE(signed char, signed char, int8_t, 16)
WP_TYPE(unsigned char, unsigned char, uint8_t, 16)
WP_TYPE(nvcuda::wmma::precision::tf32, float, TensorFormat, 8)
WP_TYPE(double, double, double, 4)
WP_TYPE(nvcuda::wmma::experimental::precision::u4, unsigned, void, 32, 8)
WP_TYPE(nvcuda::wmma::experimental::precision::s4, int, void, 32, 8)
WP_TYPE(nvcuda::wmma::experimental::precision::b1, unsigned, void, 128, 32)
#undef WP_TYPE

template <class T>
using stored_t = typename FragmentType<T>::Stored;

// The shape 8 by 32 is the transpose of 32 by 8, in which B is the left operand.
template <class Use, int Height, int Width, int Depth, class T>
struct FragmentShape {
    static constexpr bool is_sum = std::is_same<Use, nvcuda::wmma::accumulator>::value;
    static constexpr bool is_a = std::is_same<Use, nvcuda::wmma::matrix_a>::value;
    static constexpr bool is_transposed = Height < Width, is_left = is_a != is_transposed;
    static constexpr int rows = (Height < Width ? Width : Height) / 8, columns = (Height < Width ? Height : Width) / 8;
    static constexpr int groups = is_left ? rows : columns;
    static constexpr int distinct = is_sum ? Height * Width / 32 : groups * Depth / 4;
    // An operand of halves repeats its elements up to 16. Only the first of each is multiplied.
    static constexpr int count = !is_sum && std::is_same<T, __half>::value ? 16 : distinct;

    static constexpr bool is_square = Height == Width && Height == (Depth == 16 || Depth == 8 ? 16 : 8);
    static constexpr bool exists = (is_square || (Depth == 16 && Height * Width == 256 && rows == 4)) &&
                                   (is_sum || FragmentType<T>::depth == Depth);
};

// Where an operand's words lie in its fragment. The left one's groups come in pairs.
template <class Use, int Height, int Width, int Depth, class T>
struct FragmentOperand : FragmentShape<Use, Height, Width, Depth, T> {
    using Shape = FragmentShape<Use, Height, Width, Depth, T>;
    using Element = typename FragmentType<T>::Element;
    static constexpr int per_word = MatrixElement<Element>::count, words = Depth / 4 / per_word;
    using Held = Lines<Element, Shape::groups, words>;

    static constexpr int first_of(int group, int word) {
        return per_word * (Shape::is_left && Shape::groups > 1 ? (group / 2 * words + word) * 2 + group % 2
                                                               : group * words + word);
    }

    static WP_DETAIL_DEVICE Held lines(const stored_t<T> *x) {
        Held lines;
        WP_DETAIL_EACH(group, Shape::groups) WP_DETAIL_EACH(word, words)
            __builtin_memcpy(&lines.at[group][word], static_cast<const void *>(x + first_of(group, word)),
                             sizeof(word_t<Element>));
        return lines;
    }
};

// A matrix in memory, as lines of elements. A lane's place is added apart from each register's, which is a constant
// that an instruction can hold.
struct Spacing {
    size_t stride;
    bool line_is_contiguous;

    WP_DETAIL_DEVICE size_t to(size_t line, size_t element) const {
        return line_is_contiguous ? line * stride + element : element * stride + line;
    }
};

// Reads `Count` elements that follow each other along a line.
template <int Count, class T>
WP_DETAIL_DEVICE void load_along_line(T *to, const T *first, Spacing spacing) {
    if (spacing.line_is_contiguous) {
        const auto bits = load<typename Chunk<Count * sizeof(T)>::type>(first, cached);
        __builtin_memcpy(static_cast<void *>(to), &bits, sizeof bits);
    } else {
        WP_DETAIL_EACH(index, Count) to[index] = load<T>(first + spacing.to(0, index), cached);
    }
}

template <class Shape, class T>
WP_DETAIL_DEVICE T *place_of_sum(T *matrix, unsigned stride, nvcuda::wmma::layout_t layout, int index) {
    const Spacing spacing = {stride, (layout == nvcuda::wmma::mem_row_major) != Shape::is_transposed};
    return matrix + spacing.to(wp_lane_id() / 4, wp_lane_id() % 4 * 2) +
           spacing.to(index / 2 % Shape::rows * 8, index / 2 / Shape::rows * 8 + index % 2);
}

template <class T>
using fragment_sum_t = typename std::conditional<std::is_same<T, __half>::value, _Float16, T>::type;

template <class A, class B, class C>
WP_DETAIL_DEVICE C multiply_add_oriented(std::false_type, const A &a, const B &b, C sums, Manner manner) {
    return multiply_add(a, b, sums, manner);
}
template <class A, class B, class C>
WP_DETAIL_DEVICE C multiply_add_oriented(std::true_type, const A &a, const B &b, C sums, Manner manner) {
    return multiply_add(b, a, sums, manner);
}

template <int Height, int Width, int Depth, class T, class LayoutA, class Out, class Right, class C>
WP_DETAIL_DEVICE void multiply_fragments(
    Out &d, const nvcuda::wmma::fragment<nvcuda::wmma::matrix_a, Height, Width, Depth, T, LayoutA> &a, const Right &b,
    const C &c, Manner manner) {
    using A = FragmentOperand<nvcuda::wmma::matrix_a, Height, Width, Depth, T>;
    using B = FragmentOperand<nvcuda::wmma::matrix_b, Height, Width, Depth, T>;
    const auto start = reinterpret<Sums<fragment_sum_t<typename C::element_type>, A::rows, A::columns>>(c);
    const auto sums = multiply_add_oriented(std::integral_constant<bool, A::is_transposed>(), A::lines(a.x),
                                            B::lines(b.x), converted<sum_t<typename A::Element>>(start), manner);
    d = reinterpret<Out>(converted<fragment_sum_t<typename Out::element_type>>(sums));
}

template <class T>
using if_whole_bytes = only_if<FragmentType<T>::packed == 1>;
template <class T>
using if_sub_byte = only_if<(FragmentType<T>::packed > 1)>;

}  // namespace detail
}  // namespace waveport

namespace nvcuda {
namespace wmma {

template <class Use, int Height, int Width, int Depth, class T, class Layout>
class alignas(8) fragment {
    using Shape = waveport::detail::FragmentShape<Use, Height, Width, Depth, T>;
    static_assert(Shape::exists && Shape::is_sum == std::is_void<Layout>::value, "CUDA has no such fragment");

public:
    enum { num_elements = Shape::count };
    enum { num_storage_elements = Shape::count / waveport::detail::FragmentType<T>::packed };
    typedef T element_type;
    typedef waveport::detail::stored_t<T> storage_element_type;

    storage_element_type x[num_storage_elements];
};

template <class = void>
WP_DETAIL_DEVICE float __float_to_tf32(float value) {
    using namespace waveport::detail;
    return reinterpret<float>(narrow<TensorFormat>(value, to_nearest_away) << 13);
}

template <class Use, int Height, int Width, int Depth, class T, class Layout>
WP_DETAIL_DEVICE waveport::detail::if_whole_bytes<T> fill_fragment(
    fragment<Use, Height, Width, Depth, T, Layout> &filled, const waveport::detail::stored_t<T> &value) {
    const auto copy = value;
    WP_DETAIL_EACH(index, filled.num_elements) filled.x[index] = copy;
}

// Loads and stores are ordered with the other lanes' accesses, as on NVIDIA's GPUs, where the warp meets at them.
template <class Use, int Height, int Width, int Depth, class T, class Layout>
WP_DETAIL_DEVICE waveport::detail::if_whole_bytes<T> load_matrix_sync(
    fragment<Use, Height, Width, Depth, T, Layout> &operand, const waveport::detail::stored_t<T> *matrix,
    unsigned stride) {
    using Operand = waveport::detail::FragmentOperand<Use, Height, Width, Depth, T>;
    static_assert(!Operand::is_sum, "an accumulator is loaded with a layout");
    const waveport::detail::Spacing spacing = {stride, Operand::is_a == std::is_same<Layout, row_major>::value};
    matrix += spacing.to(wp_lane_id() / 4, wp_lane_id() % 4 * Operand::per_word);
    wp_syncwarp();
    WP_DETAIL_EACH(group, Operand::groups) WP_DETAIL_EACH(word, Operand::words)
        waveport::detail::load_along_line<Operand::per_word>(
            operand.x + Operand::first_of(group, word), matrix + spacing.to(8 * group, 4 * Operand::per_word * word), spacing);
    WP_DETAIL_EACH(index, Operand::count - Operand::distinct) operand.x[Operand::distinct + index] = operand.x[index];
}

template <int Height, int Width, int Depth, class T>
WP_DETAIL_DEVICE void load_matrix_sync(fragment<accumulator, Height, Width, Depth, T> &sums,
                                       const waveport::detail::same<T> *matrix, unsigned stride, layout_t layout) {
    using namespace waveport::detail;
    using Shape = FragmentShape<accumulator, Height, Width, Depth, T>;
    wp_syncwarp();
    WP_DETAIL_EACH(index, Shape::count)
        sums.x[index] = load<T>(place_of_sum<Shape>(matrix, stride, layout, index), cached);
}

template <int Height, int Width, int Depth, class T>
WP_DETAIL_DEVICE void store_matrix_sync(waveport::detail::same<T> *matrix,
                                        const fragment<accumulator, Height, Width, Depth, T> &sums, unsigned stride,
                                        layout_t layout) {
    using namespace waveport::detail;
    using Shape = FragmentShape<accumulator, Height, Width, Depth, T>;
    wp_syncwarp();
    WP_DETAIL_EACH(index, Shape::count) store(place_of_sum<Shape>(matrix, stride, layout, index), sums.x[index], cached);
    wp_syncwarp();
}

template <int Height, int Width, int Depth, class Out, class T, class LayoutA, class LayoutB, class C>
WP_DETAIL_DEVICE waveport::detail::if_whole_bytes<T> mma_sync(
    fragment<accumulator, Height, Width, Depth, Out> &d, const fragment<matrix_a, Height, Width, Depth, T, LayoutA> &a,
    const fragment<matrix_b, Height, Width, Depth, T, LayoutB> &b,
    const fragment<accumulator, Height, Width, Depth, C> &c, bool saturates = false) {
    waveport::detail::multiply_fragments(d, a, b, c, {saturates, false});
}

// Elements of fewer than 8 bits are an error where a kernel uses them.
template <class Use, int Height, int Width, int Depth, class T, class Layout>
WP_DETAIL_DEVICE waveport::detail::if_sub_byte<T> fill_fragment(fragment<Use, Height, Width, Depth, T, Layout> &,
                                                                unsigned) {
    wp_unsupported_tensor_core();
}
template <class Use, int Height, int Width, int Depth, class T, class Layout>
WP_DETAIL_DEVICE waveport::detail::if_sub_byte<T> load_matrix_sync(fragment<Use, Height, Width, Depth, T, Layout> &,
                                                                   const void *, unsigned) {
    wp_unsupported_tensor_core();
}
template <class Sum, class A, class B>
WP_DETAIL_DEVICE waveport::detail::if_sub_byte<typename A::element_type> mma_sync(Sum &, const A &, const B &,
                                                                                  const Sum &, bool = false) {
    wp_unsupported_tensor_core();
}
template <class Sum, class A, class B>
WP_DETAIL_DEVICE void bmma_sync(Sum &, const A &, const B &, const Sum &,
                                experimental::bmmaBitOp = experimental::bmmaBitOpXOR,
                                experimental::bmmaAccumulateOp = experimental::bmmaAccumulateOpPOPC) {
    wp_unsupported_tensor_core();
}

}  // namespace wmma
}  // namespace nvcuda
#endif  // __HIPCC__
