// `//~ GRADE ID` marks each finding. The other lines are portable.
__global__ void tiles(float *out) {
    __shared__ float fixed[10 * 1024];
    extern __shared__ float sized[];
    fixed[threadIdx.x] = sized[threadIdx.x] = *out;
    __syncthreads();
    *out = fixed[blockIdx.x] + sized[blockIdx.x];
}

void launch(float *out, size_t from_the_device) {
    int kibibytes = 96;
    size_t bytes = kibibytes * 1024;
    cudaFuncSetAttribute(tiles, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);  //~ error shared-memory-limit
    cudaFuncSetAttribute(tiles, cudaFuncAttributeMaxDynamicSharedMemorySize, from_the_device);
    tiles<<<1, 64, 24 * 1024>>>(out);
    tiles<<<1, 64, 25 * 1024>>>(out);  //~ error shared-memory-limit
    tiles<<<1, dim3(8, 4)>>>(out);  //~ note small-block
    tiles<<<1, 33>>>(out);
    cudaLaunchKernel(tiles, 1, 64, nullptr, 100000);  //~ error shared-memory-limit
}
