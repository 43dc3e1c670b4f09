#include <cuda_runtime.h>
#include "not_here.cuh"
