// `//~ GRADE ID` marks each finding.

// The threads part in the inner loop, but have joined before anything sets `tile`.
__global__ void skips_empty_tiles(const int *bounds, int *out, int stop) {
    __shared__ int ids[64];
    int tile = blockIdx.x;
    while (tile < stop) {
        const int count = bounds[tile];
        if (count == 0) {
            tile += 2;
            continue;
        }
        __syncthreads();
        for (int j = threadIdx.x; j < 512; j += 256) {
            if (j >= 64) break;
            ids[j] = bounds[j];
        }
        __syncthreads();
        out[tile] = ids[count];
        tile += 3;
    }
    if (tile > stop) return;
    __syncthreads();
    out[0] = ids[1];
}
