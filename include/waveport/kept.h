// The initial value of a member that its constructor may leave unset: whatever the memory holds. clang takes an unset
// value to be any that suits it at each use, and this makes it one value. Zero would erase an object that is built anew in
// place, as programs do to give a copy the device's virtual functions.
#pragma once

#include <waveport/operand_types.h>

#ifdef __HIP_DEVICE_COMPILE__
namespace waveport {
namespace operand {
template <typename T>
WP_DETAIL_HELPER T settled(__attribute__((maybe_undef)) T value) {
    return value;
}
}  // namespace operand
}  // namespace waveport

template <typename T, waveport::operand::only_if<std::is_scalar<T>::value> = 0>
WP_DETAIL_HELPER waveport::operand::bare<T> wp_kept(const T &member) {
    return waveport::operand::settled<waveport::operand::bare<T>>(member);
}

template <typename T, waveport::operand::only_if<!std::is_scalar<T>::value && std::is_trivial<T>::value> = 0>
__attribute__((host, device, always_inline)) inline T wp_kept(const T &member) {
    T copy;
#pragma unroll
    for (unsigned byte = 0; byte < sizeof(T); ++byte)
        reinterpret_cast<char *>(&copy)[byte] = waveport::operand::settled(reinterpret_cast<const char *>(&member)[byte]);
    return copy;
}

// Another instance of a template may have a member with a constructor of its own.
template <typename T, waveport::operand::only_if<!std::is_trivial<T>::value> = 0>
WP_DETAIL_HELPER T wp_kept(const T &) {
    return T();
}
// One of the constructor's parameters may have the member's name.
#define WP_KEPT(member) wp_kept(this->member)
#else
#define WP_KEPT(member)
#endif
