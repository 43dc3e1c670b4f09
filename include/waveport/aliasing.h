// Accesses to memory that the program also reads or writes as another type. nvcc keeps their order. clang assumes
// that objects of different types never overlap, unless one of the types is marked.
#pragma once

#include <waveport/operand_types.h>

// For a class: every access to it, or to a member through it.
#define WP_MAY_ALIAS __attribute__((may_alias))

#ifdef __cplusplus
namespace waveport {
namespace operand {
template <typename T>
struct aliased {
    typedef T WP_MAY_ALIAS type;
};
}  // namespace operand
}  // namespace waveport

// For one access.
template <typename T>
WP_DETAIL_HELPER typename waveport::operand::aliased<T>::type &wp_aliased(T &object) {
    return object;
}
template <typename T, waveport::operand::only_if<!std::is_reference<T>::value> = 0>
WP_DETAIL_HELPER T wp_aliased(T &&value) {
    return static_cast<T &&>(value);
}

// Reads a bool whose byte may be neither 0 nor 1. nvcc tests the whole byte, and clang its lowest bit.
template <typename T, waveport::operand::only_if<std::is_same<waveport::operand::bare<T>, bool>::value> = 0>
WP_DETAIL_HELPER bool wp_truth(T &object) {
    using Byte = typename std::conditional<std::is_volatile<T>::value, volatile char, char>::type;
    return WP_DETAIL_ON_DEVICE && !__builtin_is_constant_evaluated() ? reinterpret_cast<const Byte &>(object) != 0 : object;
}
template <typename T, waveport::operand::only_if<!std::is_same<waveport::operand::bare<T>, bool>::value ||
                                                 !std::is_reference<T>::value> = 0>
WP_DETAIL_HELPER T wp_truth(T &&other) {
    return static_cast<T &&>(other);
}
#else
#define wp_aliased(object) (object)
#define wp_truth(object) (object)
#endif
