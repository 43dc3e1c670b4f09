#include "ambiguous_name.h"

__global__ void right(int *out) { *out = LANE(20); }

__global__ void wrong(int *out, int warpSize) { *out = warpSize + LANE(20); }
