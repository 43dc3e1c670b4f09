// cuRAND's host API, as curand.h has it. This header is also C.
#pragma once

// Helper headers test this to find out whether the library is included.
#define WP_CURAND_H

#ifdef __cplusplus
extern "C++" {
#include <waveport/random_host_api.h>
}
#else
#include <waveport/random_for_c.h>
#endif
