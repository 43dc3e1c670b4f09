// For a file that nvcc compiles with -ftz=true. No text can ask for that, so the file refuses to build with optimisation
// unless -fgpu-flush-denormals-to-zero is given.
#pragma once

#if defined(__HIP_DEVICE_COMPILE__) && defined(__OPTIMIZE__)
namespace waveport {
namespace detail {

__attribute__((device, error("this file needs -fgpu-flush-denormals-to-zero"))) void needs_flushing();

__attribute__((device, used)) static void probe_flushing() {
    if (__builtin_canonicalizef(__FLT_DENORM_MIN__) != 0) needs_flushing();
}

}  // namespace detail
}  // namespace waveport
#endif
