// What nvcc's host headers give every file, and NVRTC does not.
#define CHAR_BIT 8
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define CHAR_MIN SCHAR_MIN
#define CHAR_MAX SCHAR_MAX
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MIN (-INT_MAX - 1)
#define INT_MAX 2147483647
#define UINT_MAX 4294967295U
#define LONG_MIN (-LONG_MAX - 1L)
#define LONG_MAX 9223372036854775807L
#define ULONG_MAX 18446744073709551615UL
#define LLONG_MIN (-LLONG_MAX - 1LL)
#define LLONG_MAX 9223372036854775807LL
#define ULLONG_MAX 18446744073709551615ULL
#define RAND_MAX 2147483647
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#define HUGE_VALF INFINITY
#define HUGE_VAL __longlong_as_double(0x7ff0000000000000)
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#define offsetof(type, member) ((size_t)__INTADDR__(&((type *)0)->member))

// The names of the real headers' guards, which code tests to learn what it has.
#define __CUDA_RUNTIME_H__
#define __NVCC__ 1

namespace std {}
namespace wp_standard {
// The type in which <cmath> computes a function of integers, or of mixed types.
template <class T> struct real {};
#define WP_REAL(T) template <> struct real<T> { typedef double type; };
WP_REAL(bool) WP_REAL(char) WP_REAL(signed char) WP_REAL(unsigned char) WP_REAL(short) WP_REAL(unsigned short)
WP_REAL(int) WP_REAL(unsigned) WP_REAL(long) WP_REAL(unsigned long) WP_REAL(long long) WP_REAL(unsigned long long)
WP_REAL(float) WP_REAL(double)
#undef WP_REAL
}
