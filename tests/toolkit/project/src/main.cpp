#include "field.h"
#include <cstdio>
#include <cstring>
#include <cuComplex.h>
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

int main() {
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    set_scale(2);
    const float3 sum = total(new_points(64), 64, stream);
    printf("sum %g %g %g\n", sum.x, sum.y, sum.z);
    int line;
    const char *file = where_total_is(&line);
    printf("place %s:%d\n", strstr(file, "src/"), line);
    printf("architecture %d, CUDA %d\n", architecture(), CUDA_VERSION);
    printf("parallel %d\n", count_in_parallel(10));
    const float2 square = cuCmulf(make_cuComplex(1, 2), make_float2(1, 2));
    printf("host types %g %g %g\n", square.x, __half2float(__float2half(1.0005f)), float(__nv_bfloat16(1.006f)));
}
