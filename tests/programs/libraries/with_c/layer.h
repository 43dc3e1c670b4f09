#include <stddef.h>
#include <vector_types.h>

typedef struct {
    char kind;
    float2 range;
    short depth;
    float4 bias;
    dim3 shape;
} Layer;
