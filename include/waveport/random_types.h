// The types of cuRAND's host API. This header is also C.
#pragma once

typedef enum wp_curandStatus {
    WP_CURAND_STATUS_SUCCESS = 0,
    WP_CURAND_STATUS_VERSION_MISMATCH = 100,
    WP_CURAND_STATUS_NOT_INITIALIZED,
    WP_CURAND_STATUS_ALLOCATION_FAILED,
    WP_CURAND_STATUS_TYPE_ERROR,
    WP_CURAND_STATUS_OUT_OF_RANGE,
    WP_CURAND_STATUS_LENGTH_NOT_MULTIPLE,
    WP_CURAND_STATUS_DOUBLE_PRECISION_REQUIRED,
    WP_CURAND_STATUS_LAUNCH_FAILURE = 201,
    WP_CURAND_STATUS_PREEXISTING_FAILURE,
    WP_CURAND_STATUS_INITIALIZATION_FAILED,
    WP_CURAND_STATUS_ARCH_MISMATCH,
    WP_CURAND_STATUS_INTERNAL_ERROR = 999
} wp_curandStatus_t;

typedef enum wp_curandRngType {
    WP_CURAND_RNG_TEST = 0,
    WP_CURAND_RNG_PSEUDO_DEFAULT = 100,
    WP_CURAND_RNG_PSEUDO_XORWOW,
    WP_CURAND_RNG_PSEUDO_MRG32K3A = 121,
    WP_CURAND_RNG_PSEUDO_MTGP32 = 141,
    WP_CURAND_RNG_PSEUDO_MT19937,
    WP_CURAND_RNG_PSEUDO_PHILOX4_32_10 = 161,
    WP_CURAND_RNG_QUASI_DEFAULT = 200,
    WP_CURAND_RNG_QUASI_SOBOL32,
    WP_CURAND_RNG_QUASI_SCRAMBLED_SOBOL32,
    WP_CURAND_RNG_QUASI_SOBOL64,
    WP_CURAND_RNG_QUASI_SCRAMBLED_SOBOL64
} wp_curandRngType_t;

typedef enum wp_curandOrdering {
    WP_CURAND_ORDERING_PSEUDO_BEST = 100,
    WP_CURAND_ORDERING_PSEUDO_DEFAULT,
    WP_CURAND_ORDERING_PSEUDO_SEEDED,
    WP_CURAND_ORDERING_PSEUDO_LEGACY,
    WP_CURAND_ORDERING_PSEUDO_DYNAMIC,
    WP_CURAND_ORDERING_QUASI_DEFAULT = 201
} wp_curandOrdering_t;

typedef enum wp_curandDirectionVectorSet {
    WP_CURAND_DIRECTION_VECTORS_32_JOEKUO6 = 101,
    WP_CURAND_SCRAMBLED_DIRECTION_VECTORS_32_JOEKUO6,
    WP_CURAND_DIRECTION_VECTORS_64_JOEKUO6,
    WP_CURAND_SCRAMBLED_DIRECTION_VECTORS_64_JOEKUO6
} wp_curandDirectionVectorSet_t;

typedef unsigned wp_curandDirectionVectors32_t[32];
typedef unsigned long long wp_curandDirectionVectors64_t[64];

typedef struct wp_curandGenerator_st *wp_curandGenerator_t;
typedef struct wp_curandDiscreteDistribution_st *wp_curandDiscreteDistribution_t;

// Whether a file includes random_stand_ins.h. It is weak so that all of a program's files share it.
__attribute__((weak, visibility("default"))) char wp_detail_takes_stand_ins;
