// For a file that reads memory as several types in a way that no edit can mark, as inside a library's function.
// It refuses to build with optimisation unless -fno-strict-aliasing is given.
#pragma once

#if defined(__HIP_DEVICE_COMPILE__) && defined(__OPTIMIZE__)
namespace waveport {
namespace detail {

__attribute__((device, error("this file needs -fno-strict-aliasing"))) void needs_no_strict_aliasing();

// The optimiser knows the integer's value only if it assumes that the float cannot overlap it.
__attribute__((device, used)) static void probe_aliasing(int *integer, float *real) {
    *integer = 1;
    *real = 0;
    const int value = *integer;
    if (__builtin_constant_p(value)) needs_no_strict_aliasing();
}

}  // namespace detail
}  // namespace waveport
#endif
