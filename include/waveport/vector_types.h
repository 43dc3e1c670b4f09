// CUDA's vector types as CUDA has them: plain structs, with CUDA's alignments and no operators.
//
// HIP's are classes. Their element-wise operators clash with a program's own or silently win over them,
// float4{1} fills every element, and double4 is aligned to 32 bytes instead of 16.
#pragma once

#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#define WP_VECTOR_FUNCTION __host__ __device__ inline
#else
#define WP_VECTOR_FUNCTION inline
#endif

// A name that a macro pastes together, or its plain form if the port has defined WP_PLAIN_ for that name.
#define WP_PASTED(name) WP_DETAIL_PASTED(WP_PLAIN_##name, name, )
#define WP_DETAIL_PASTED(...) WP_DETAIL_PASTED_SECOND(__VA_ARGS__)
#define WP_DETAIL_PASTED_SECOND(first, second, ...) second

#ifdef __cplusplus
#include <type_traits>

template <typename T, unsigned int rank>
struct HIP_vector_type;

// The type that ported code uses in place of one of HIP's, and the reverse. Other types stay as they are.
namespace waveport {
namespace detail {
template <typename T> struct plain { using type = T; };
template <typename T> struct plain<T *> { using type = typename plain<T>::type *; };
template <typename T> struct plain<const T> { using type = const typename plain<T>::type; };
template <typename T> struct native { using type = T; };
template <typename T> struct native<T *> { using type = typename native<T>::type *; };
}  // namespace detail
}  // namespace waveport

template <typename T>
using wp_native_t = typename waveport::detail::native<T>::type;

// The conversion lets HIP's functions take these by value. It is a template so that it needs no HIP header.
#define WP_VECTOR_CONVERSION(Element, rank, ...)                                                           \
    template <typename Native,                                                                             \
              typename std::enable_if<std::is_same<Native, HIP_vector_type<Element, rank>>::value, int>::type = 0> \
    WP_VECTOR_FUNCTION operator Native() const {                                                           \
        return Native(__VA_ARGS__);                                                                        \
    }
#define WP_VECTOR_PAIRING(name, Element, rank)                                                    \
    namespace waveport {                                                                          \
    namespace detail {                                                                            \
    template <> struct plain<HIP_vector_type<Element, rank>> { using type = wp_##name; };         \
    template <> struct native<wp_##name> { using type = HIP_vector_type<Element, rank>; };        \
    }                                                                                             \
    }
#else
#define WP_VECTOR_CONVERSION(...)
#define WP_VECTOR_PAIRING(...)
#endif

#define WP_VECTOR_LIST(...) __VA_ARGS__
#define WP_VECTOR(name, T, alignment, parameters, more, ...)                   \
    typedef struct __attribute__((aligned(alignment))) wp_##name {             \
        T __VA_ARGS__;                                                         \
        WP_VECTOR_LIST more                                                    \
    } wp_##name;                                                               \
    static WP_VECTOR_FUNCTION wp_##name make_wp_##name parameters {            \
        const wp_##name vector = {__VA_ARGS__};                                \
        return vector;                                                         \
    }
#define WP_VECTOR4(name, T, Element, alignment) \
    WP_VECTOR(name, T, alignment, (T x, T y, T z, T w), (WP_VECTOR_CONVERSION(Element, 4, x, y, z, w)), x, y, z, w)
#define WP_VECTORS(name, T, Element, more3)                                                                  \
    WP_VECTOR(name##1, T, sizeof(T), (T x), (WP_VECTOR_CONVERSION(Element, 1, x)), x)                        \
    WP_VECTOR(name##2, T, 2 * sizeof(T), (T x, T y), (WP_VECTOR_CONVERSION(Element, 2, x, y)), x, y)         \
    WP_VECTOR(name##3, T, sizeof(T), (T x, T y, T z), (WP_VECTOR_CONVERSION(Element, 3, x, y, z) more3), x, y, z) \
    WP_VECTOR4(name##4, T, Element, sizeof(T) < 4 ? 4 * sizeof(T) : 16)                                      \
    WP_VECTOR_PAIRING(name##1, Element, 1)                                                                   \
    WP_VECTOR_PAIRING(name##2, Element, 2)                                                                   \
    WP_VECTOR_PAIRING(name##3, Element, 3)                                                                   \
    WP_VECTOR_PAIRING(name##4, Element, 4)
// CUDA 13 names both alignments of the 32-byte vectors.
#define WP_WIDE_VECTORS(name, T) \
    WP_VECTORS(name, T, T, ) WP_VECTOR4(name##4_16a, T, T, 16) WP_VECTOR4(name##4_32a, T, T, 32)

#ifdef __HIPCC__
#define WP_VECTOR_TO_DIM3 WP_VECTOR_FUNCTION constexpr operator dim3() const { return dim3(x, y, z); }
#else
#define WP_VECTOR_TO_DIM3
#endif

WP_VECTORS(char, signed char, char, )
WP_VECTORS(uchar, unsigned char, unsigned char, )
WP_VECTORS(short, short, short, )
WP_VECTORS(ushort, unsigned short, unsigned short, )
WP_VECTORS(int, int, int, )
WP_VECTORS(uint, unsigned int, unsigned int, WP_VECTOR_TO_DIM3)
WP_VECTORS(float, float, float, )
WP_WIDE_VECTORS(long, long)
WP_WIDE_VECTORS(ulong, unsigned long)
WP_WIDE_VECTORS(longlong, long long)
WP_WIDE_VECTORS(ulonglong, unsigned long long)
WP_WIDE_VECTORS(double, double)

typedef wp_float2 wp_floatComplex;
typedef wp_double2 wp_doubleComplex;

#ifdef __cplusplus
// A vector or a pointer to one, as HIP's texture and surface functions expect it.
template <typename T>
WP_VECTOR_FUNCTION wp_native_t<T> wp_native(T value) {
    return wp_native_t<T>(value);
}

// What one of HIP's functions returns, as ported code expects it.
template <typename T>
WP_VECTOR_FUNCTION typename waveport::detail::plain<T>::type wp_plain(const T &value) {
    typename waveport::detail::plain<T>::type result;
    static_assert(sizeof(result) == sizeof(value), "HIP's vector has padding");
    __builtin_memcpy(static_cast<void *>(&result), &value, sizeof(result));
    return result;
}

namespace waveport {
namespace detail {

template <typename Result, typename... Parameters>
struct plain_function {
    Result (*function)(Parameters...);

    Result operator()(typename plain<Parameters>::type... arguments) const {
        return function(Parameters(arguments)...);
    }
};

}  // namespace detail
}  // namespace waveport

// A library's function, taking pointers to these types where it takes pointers to HIP's.
template <typename Result, typename... Parameters>
waveport::detail::plain_function<Result, Parameters...> wp_taking_plain(Result (*function)(Parameters...)) {
    return {function};
}
#endif

#ifdef __HIPCC__
// threadIdx and its relatives as a whole.
WP_VECTOR_FUNCTION wp_uint3 wp_as_uint3(dim3 size) { return {size.x, size.y, size.z}; }

template <typename T, typename = typename std::enable_if<!std::is_same<T, wp_native_t<T>>::value>::type>
__device__ inline T __ldg(const T *address) {
    return *address;
}

// The forms for HIP's types are in atomics.h.
#define WP_VECTOR_ADD(name)                                                                                   \
    template <typename T, typename = typename std::enable_if<std::is_same<T, wp_float2>::value ||             \
                                                             std::is_same<T, wp_float4>::value>::type>        \
    __device__ inline T name(T *address, typename waveport::detail::plain<T>::type value) {                   \
        const wp_native_t<T> native = value;                                                                  \
        return wp_plain(name(reinterpret_cast<wp_native_t<T> *>(address), native));                           \
    }
WP_VECTOR_ADD(atomicAdd)
WP_VECTOR_ADD(atomicAdd_system)
#undef WP_VECTOR_ADD
#endif

#undef WP_VECTOR_TO_DIM3
#undef WP_WIDE_VECTORS
#undef WP_VECTORS
#undef WP_VECTOR4
#undef WP_VECTOR
#undef WP_VECTOR_LIST
#undef WP_VECTOR_PAIRING
#undef WP_VECTOR_CONVERSION
#undef WP_VECTOR_FUNCTION
