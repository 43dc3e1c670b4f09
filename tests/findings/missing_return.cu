__global__ void find(int *out) {
    [&] { if (*out) return make_int2(1, 2); }();
}
