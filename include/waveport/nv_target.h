// <nv/target>: code that is chosen by the side and the compute capability that it is compiled for.
//
// Each query is 0 or 1, and each piece of code stands in parentheses.
#pragma once

#include <waveport/arch.h>

#define NV_ANY_TARGET 1
#define NV_NO_TARGET 0
#ifdef __HIP_DEVICE_COMPILE__
#define NV_IS_DEVICE 1
#define NV_IS_HOST 0
#else
#define NV_IS_DEVICE 0
#define NV_IS_HOST 1
#endif

#if WP_CAPABILITY >= 35
#define NV_PROVIDES_SM_35 NV_IS_DEVICE
#else
#define NV_PROVIDES_SM_35 0
#endif
#if WP_CAPABILITY >= 50
#define NV_PROVIDES_SM_50 NV_IS_DEVICE
#else
#define NV_PROVIDES_SM_50 0
#endif
#if WP_CAPABILITY >= 52
#define NV_PROVIDES_SM_52 NV_IS_DEVICE
#else
#define NV_PROVIDES_SM_52 0
#endif
#if WP_CAPABILITY >= 53
#define NV_PROVIDES_SM_53 NV_IS_DEVICE
#else
#define NV_PROVIDES_SM_53 0
#endif
#if WP_CAPABILITY >= 60
#define NV_PROVIDES_SM_60 NV_IS_DEVICE
#else
#define NV_PROVIDES_SM_60 0
#endif
#if WP_CAPABILITY >= 61
#define NV_PROVIDES_SM_61 NV_IS_DEVICE
#else
#define NV_PROVIDES_SM_61 0
#endif
#if WP_CAPABILITY >= 62
#define NV_PROVIDES_SM_62 NV_IS_DEVICE
#else
#define NV_PROVIDES_SM_62 0
#endif
#if WP_CAPABILITY >= 70
#define NV_PROVIDES_SM_70 NV_IS_DEVICE
#else
#define NV_PROVIDES_SM_70 0
#endif
#if WP_CAPABILITY >= 72
#define NV_PROVIDES_SM_72 NV_IS_DEVICE
#else
#define NV_PROVIDES_SM_72 0
#endif
#if WP_CAPABILITY >= 75
#define NV_PROVIDES_SM_75 NV_IS_DEVICE
#else
#define NV_PROVIDES_SM_75 0
#endif
#if WP_CAPABILITY >= 80
#define NV_PROVIDES_SM_80 NV_IS_DEVICE
#else
#define NV_PROVIDES_SM_80 0
#endif
#if WP_CAPABILITY >= 86
#define NV_PROVIDES_SM_86 NV_IS_DEVICE
#else
#define NV_PROVIDES_SM_86 0
#endif
#if WP_CAPABILITY >= 87
#define NV_PROVIDES_SM_87 NV_IS_DEVICE
#else
#define NV_PROVIDES_SM_87 0
#endif
#if WP_CAPABILITY >= 89
#define NV_PROVIDES_SM_89 NV_IS_DEVICE
#else
#define NV_PROVIDES_SM_89 0
#endif
#if WP_CAPABILITY >= 90
#define NV_PROVIDES_SM_90 NV_IS_DEVICE
#else
#define NV_PROVIDES_SM_90 0
#endif
#if WP_CAPABILITY >= 100
#define NV_PROVIDES_SM_100 NV_IS_DEVICE
#else
#define NV_PROVIDES_SM_100 0
#endif
#if WP_CAPABILITY >= 120
#define NV_PROVIDES_SM_120 NV_IS_DEVICE
#else
#define NV_PROVIDES_SM_120 0
#endif

#define WP_DETAIL_CODE(...) __VA_ARGS__
#define WP_DETAIL_TARGET_1(code, ...) WP_DETAIL_CODE code
#define WP_DETAIL_TARGET_0(code, other, ...) WP_DETAIL_CODE other
#define WP_DETAIL_TARGET(query, ...) WP_DETAIL_TARGET_##query(__VA_ARGS__, (), ())
#define NV_IF_TARGET(query, ...) { WP_DETAIL_TARGET(query, __VA_ARGS__) }
#define NV_IF_ELSE_TARGET(query, code, other) NV_IF_TARGET(query, code, other)
