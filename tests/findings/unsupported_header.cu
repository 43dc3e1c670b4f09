#include <cuda_egl_interop.h>
