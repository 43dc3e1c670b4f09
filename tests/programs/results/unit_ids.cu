// Counts the threads of each multiprocessor, in a table that has no room for gaps in their ids.
#include <cstdio>

__global__ void count(unsigned *threads, unsigned units) {
    unsigned unit, again, bound;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(unit));
    asm volatile("mov.u32 %0, %%nsmid;" : "=r"(bound));
    __syncthreads();
    asm volatile("mov.u32 %0, %%smid;" : "=r"(again));
    if (unit < units && unit < bound && unit == again) atomicAdd(threads + unit, 1);
}

int main() {
    int units;
    unsigned *threads, total = 0;
    cudaDeviceGetAttribute(&units, cudaDevAttrMultiProcessorCount, 0);
    cudaMallocManaged(&threads, units * sizeof *threads);
    cudaMemset(threads, 0, units * sizeof *threads);
    count<<<400, 96>>>(threads, units);
    cudaDeviceSynchronize();
    for (int unit = 0; unit < units; ++unit) total += threads[unit];
    printf("%u\n", total);
}
