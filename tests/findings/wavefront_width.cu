#define JOIN(a, b) a##b

__global__ void kernel(int *out) { *out = JOIN(warp, Size); }
