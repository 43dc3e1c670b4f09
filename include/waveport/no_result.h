// What a function returns where the CUDA has no `return`. nvcc's code returns some value there, while clang assumes
// that the end is never reached.
#pragma once

#include <waveport/operand_types.h>

#ifdef __cplusplus
// It converts to an object of zero bytes, so it serves for references, and for classes with no default constructor.
struct wp_no_result {
    template <typename T>
#ifdef __HIP__
    __attribute__((host, device))
#endif
    operator T &() const {
        alignas(T) static unsigned char zeros[sizeof(T)];
        return *reinterpret_cast<T *>(zeros);
    }
};
#endif
