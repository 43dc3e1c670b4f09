#include <cuda_gl_interop.h>
