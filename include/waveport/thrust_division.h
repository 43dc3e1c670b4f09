// `thrust::divides` and `thrust::modulus`, as in division_functors.h. Later releases build on the standard library's.
#pragma once

#include <waveport/division_functors.h>
#include <waveport/thrust_errors.h>
#include <thrust/functional.h>
#include <thrust/version.h>

#if THRUST_VERSION < 200800
THRUST_NAMESPACE_BEGIN
WP_DETAIL_DIVISION_FUNCTORS
THRUST_NAMESPACE_END
#endif
