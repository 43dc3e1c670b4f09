#include <cstdio>
#include <sum.h>

int main() {
    int *total;
    cudaMallocManaged(&total, sizeof(int));
    *total = 0;
    if (sum_below(COUNT, total) != cudaSuccess) return 1;
    printf("%d\n", *total);
}
