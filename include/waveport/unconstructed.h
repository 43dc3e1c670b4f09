// A __shared__ variable whose type has a constructor. nvcc does not run that, and clang refuses the variable.
#pragma once

// The port has declared the type as wp_type_of_NAME. The reference is static, so no lambda captures a copy through it.
#define WP_SHARED_WITHOUT_CONSTRUCTOR(name)      \
    union wp_union_of_##name {                   \
        wp_type_of_##name value;                 \
        __device__ wp_union_of_##name() {}       \
        __device__ ~wp_union_of_##name() {}      \
    };                                           \
    __shared__ wp_union_of_##name wp_raw_##name; \
    static constexpr wp_type_of_##name &name = wp_raw_##name.value
