__device__ int store(int *out) {
    *out = 1;
}
