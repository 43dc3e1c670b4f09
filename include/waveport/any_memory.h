// Keeps an atomic operation right on managed, pinned and other devices' memory.
//
// Since version 21, clang takes it that an atomic reaches none of these, and picks instructions that lose updates there.
#pragma once

#if defined(__HIP_DEVICE_COMPILE__) && defined(__has_cpp_attribute)
#if __has_cpp_attribute(clang::atomic)
#define WP_DETAIL_ON_ANY_MEMORY(...)                            \
    [&]() __attribute__((always_inline)) {                      \
        [[clang::atomic(fine_grained_memory, remote_memory)]] { \
            return __VA_ARGS__;                                 \
        }                                                       \
    }()
#endif
#endif

#ifndef WP_DETAIL_ON_ANY_MEMORY
#define WP_DETAIL_ON_ANY_MEMORY(...) __VA_ARGS__
#endif
