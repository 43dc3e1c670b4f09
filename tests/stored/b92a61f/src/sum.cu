#include "twice.cuh"

static __global__ void sum(int *total) { atomicAdd(total, twice(threadIdx.x)); }

void add_up(int *total) { sum<<<1, 128>>>(total); }
