// nvcuda::wmma in every shape, layout and type. Each element of each fragment is compared, so a program may rely on
// the layout that sm_90 has.
#include <cuda_bf16.h>
#include <mma.h>

#include "matrix.cuh"

using namespace nvcuda;

// Each warp has a matrix of its own, within a square of this side.
constexpr int SIDE = 48, AREA = SIDE * SIDE, ROOM = THREADS / 32 * AREA;

template <class Fragment, class T> __device__ T *put(T *out, const Fragment &fragment) {
    for (int i = 0; i < Fragment::num_elements; ++i) out[i * THREADS + threadIdx.x] = fragment.x[i];
    return out + Fragment::num_elements * THREADS;
}

template <class Fragment, class T> __device__ Fragment take(const T *in) {
    Fragment fragment;
    for (int i = 0; i < Fragment::num_elements; ++i) fragment.x[i] = in[i * THREADS + threadIdx.x];
    return fragment;
}

template <class Fragment, class T, class... Layout> __device__ T *load(T *out, const T *in, Layout... layout) {
    Fragment fragment;
    wmma::load_matrix_sync(fragment, in + threadIdx.x / 32 * AREA, SIDE, layout...);
    return put(out, fragment);
}

template <int M, int N, int K, class Element, class T> __global__ void operands(T *out, const T *in) {
    out = load<wmma::fragment<wmma::matrix_a, M, N, K, Element, wmma::row_major>>(out, in);
    out = load<wmma::fragment<wmma::matrix_a, M, N, K, Element, wmma::col_major>>(out, in);
    out = load<wmma::fragment<wmma::matrix_b, M, N, K, Element, wmma::row_major>>(out, in);
    load<wmma::fragment<wmma::matrix_b, M, N, K, Element, wmma::col_major>>(out, in);
}

template <int M, int N, int K, class T> __global__ void sums(T *out, const T *in, wmma::layout_t layout) {
    typedef wmma::fragment<wmma::accumulator, M, N, K, T> Sum;
    load<Sum>(out + ROOM, in, layout);
    wmma::store_matrix_sync(out + threadIdx.x / 32 * AREA, take<Sum>(in), SIDE, layout);
}

template <int M, int N, int K, class Element, class LayoutA, class LayoutB, class T, class D, class C, class... Clamp>
__global__ void product(D *out, const T *in, const C *start, Clamp... clamp) {
    wmma::fragment<wmma::accumulator, M, N, K, D> d;
    wmma::mma_sync(d, take<wmma::fragment<wmma::matrix_a, M, N, K, Element, LayoutA>>(in),
                   take<wmma::fragment<wmma::matrix_b, M, N, K, Element, LayoutB>>(in + AREA),
                   take<wmma::fragment<wmma::accumulator, M, N, K, C>>(start), clamp...);
    put(out, d);
}

template <class T> T *filled(Format format, Data data) {
    Random random = {uint64_t(format)};
    T *buffer = managed<T>(ROOM);
    fill(buffer, ROOM * sizeof(T), format, data, random);
    return buffer;
}

template <class T> void print(T *out, Format format) {
    cudaDeviceSynchronize();
    printf("%08x ", digest(out, 2 * ROOM * sizeof(T), format));
    cudaFree(out);
}

template <int M, int N, int K, class T> void record_sums(const char *name, Format format) {
    for (wmma::layout_t layout : {wmma::mem_row_major, wmma::mem_col_major}) {
        T *out = managed<T>(2 * ROOM);
        sums<M, N, K><<<1, THREADS>>>(out, filled<T>(format, ROUNDED), layout);
        print(out, format);
    }
    printf("# %dx%dx%d sums of %s\n", M, N, K, name);
}

template <int M, int N, int K, class Element, class LayoutA, class LayoutB, class T, class D, class C, class... Clamp>
void record_product(Format format, Format result, Format start, Clamp... clamp) {
    D *out = managed<D>(2 * ROOM);
    product<M, N, K, Element, LayoutA, LayoutB>
        <<<1, THREADS>>>(out, filled<T>(format, SPECIAL), filled<C>(start, EXACT), clamp...);
    print(out, result);
}

typedef wmma::row_major Row;
typedef wmma::col_major Col;

template <int M, int N, int K, class Element, class T, class Sum, class... Clamp>
void record(const char *name, Format format, Format sum, Clamp... clamp) {
    T *out = managed<T>(2 * ROOM);
    operands<M, N, K, Element><<<1, THREADS>>>(out, filled<T>(format, ROUNDED));
    print(out, format);
    record_product<M, N, K, Element, Row, Col, T, Sum, Sum>(format, sum, sum, clamp...);
    printf("# %dx%dx%d %s: loads, product\n", M, N, K, name);
}

template <int M, int N> void record_shape() {
    record_sums<M, N, 16, half>("half", F16);
    record_sums<M, N, 16, float>("float", F32);
    record<M, N, 16, half, half, float>("half", F16, F32);
    record<M, N, 16, __nv_bfloat16, __nv_bfloat16, float>("bfloat16", BF16, F32);
    record<M, N, 16, signed char, signed char, int>("signed char", BYTE, S32, true);
    record<M, N, 16, unsigned char, unsigned char, int>("unsigned char", BYTE, S32);
    record_product<M, N, 16, half, Col, Row, half, half, half>(F16, F16, F16);
    record_product<M, N, 16, signed char, Col, Row, signed char, int, int>(BYTE, S32, S32);
    printf("# %dx%dx16 in other layouts\n", M, N);
}

int main() {
    record_shape<16, 16>();
    record_shape<32, 8>();
    record_shape<8, 32>();
    record_sums<16, 16, 16, int>("int", S32);
    record_sums<16, 16, 8, float>("float", F32);
    record_sums<8, 8, 4, double>("double", F64);
    record<16, 16, 8, wmma::precision::tf32, float, float>("tf32", TF32, F32);
    record<8, 8, 4, double, double, double>("double", F64, F64);
    record_product<16, 16, 16, half, Row, Row, half, float, half>(F16, F32, F16);
    record_product<16, 16, 16, half, Col, Col, half, half, float>(F16, F16, F32);
    printf("# sums of two types\n");
    return cudaGetLastError() != cudaSuccess;
}
