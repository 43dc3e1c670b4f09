// The second file of rdc_library_calls.cu.
#include <cooperative_groups.h>
#include <cstdio>

__device__ int total_of_blocks(int *counts) {
    int *sum = (int *)malloc(sizeof(int));
    *sum = counts[0] + counts[1] + counts[2];
    if (blockIdx.x == 0) printf("the other file sees %d\n", *sum);
    cooperative_groups::this_grid().sync();
    const int total = *sum;
    free(sum);
    return total;
}
