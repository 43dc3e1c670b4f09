#include <hip/hip_runtime.h>
#ifdef __HIP_PLATFORM_AMD__
constexpr int LANES = 64;
#else
constexpr int LANES = 32;
#endif
