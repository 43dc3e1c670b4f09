// What the helpers that stand for C++'s own operators share. They serve any type, since a template or a macro
// that needs one for an integer may be used with a class too.
#pragma once

#ifdef __cplusplus
#include <type_traits>

#ifdef __HIP__
#define WP_DETAIL_HELPER __attribute__((host, device, always_inline)) constexpr
#else
#define WP_DETAIL_HELPER constexpr
#endif

// On the host, every helper does just what the operator does.
#ifdef __HIP_DEVICE_COMPILE__
#define WP_DETAIL_ON_DEVICE true
#else
#define WP_DETAIL_ON_DEVICE false
#endif

namespace waveport {
namespace operand {

template <bool condition>
using only_if = typename std::enable_if<condition, int>::type;

template <typename T>
using bare = typename std::decay<T>::type;

// Unlike std::is_arithmetic, this covers enumerations, __int128 and _Float16. Numbers are passed by value, since no
// reference binds to a bit-field.
template <typename T>
struct is_number : std::conditional<std::is_class<bare<T>>::value || std::is_union<bare<T>>::value, std::false_type,
                                    std::is_convertible<bare<T>, int>>::type {};

template <typename T, bool = is_number<T>::value && !std::is_enum<bare<T>>::value>
struct is_fractional : std::false_type {};
template <typename T>
struct is_fractional<T, true> : std::integral_constant<bool, (bare<T>(0.25) > 0 && bare<T>(0.25) < bare<T>(1))> {};

}  // namespace operand
}  // namespace waveport
#endif
