// cuda::std::complex, which is the standard library's with the alignment of a whole number.
#pragma once

#include <complex>

namespace wp_cuda {
namespace std {

template <typename T>
struct alignas(2 * sizeof(T)) complex : ::std::complex<T> {
    constexpr complex(T real = T(), T imaginary = T()) : ::std::complex<T>(real, imaginary) {}
    template <typename Other>
    constexpr complex(const ::std::complex<Other> &other) : ::std::complex<T>(T(other.real()), T(other.imag())) {}
};

#ifdef __HIPCC__
#define WP_COMPLEX_FUNCTION template <typename T> __host__ __device__ inline complex<T>
#else
#define WP_COMPLEX_FUNCTION template <typename T> inline complex<T>
#endif
#define WP_BASE(z) static_cast<const ::std::complex<T> &>(z)

// The standard library's operators would do, but for the type of their results.
#define WP_OPERATOR(op)                                                                                            \
    WP_COMPLEX_FUNCTION operator op(const complex<T> &a, const complex<T> &b) { return WP_BASE(a) op WP_BASE(b); } \
    WP_COMPLEX_FUNCTION operator op(const complex<T> &a, const T &b) { return WP_BASE(a) op b; }                   \
    WP_COMPLEX_FUNCTION operator op(const T &a, const complex<T> &b) { return a op WP_BASE(b); }
WP_OPERATOR(+)
WP_OPERATOR(-)
WP_OPERATOR(*)
WP_OPERATOR(/)
WP_COMPLEX_FUNCTION operator-(const complex<T> &z) { return -WP_BASE(z); }
#undef WP_OPERATOR
#undef WP_BASE
#undef WP_COMPLEX_FUNCTION

}  // namespace std
}  // namespace wp_cuda
