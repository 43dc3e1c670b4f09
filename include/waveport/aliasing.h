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
#else
#define wp_aliased(object) (object)
#endif
