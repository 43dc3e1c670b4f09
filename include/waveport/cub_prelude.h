// What has to come before hipCUB. That of ROCm 7 includes HIP's bfloat16, which <waveport/bf16.h> must read first.
#pragma once

#include <hip/hip_runtime.h>

// The include is indented, so that it is not precompiled for an older ROCm.
#if HIP_VERSION_MAJOR >= 7
#  include <waveport/bf16.h>
#endif
