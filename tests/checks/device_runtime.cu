// `//~ GRADE ID` marks each finding.
__global__ void child() {}

__global__ void parent(float *out, cudaTextureObject_t texture) {
    child<<<1, 64>>>();  //~ error device-side-launch
    cudaDeviceSynchronize();  //~ error device-side-launch
    *out = tex2D<float>(texture, 0.5f, 0.5f);  //~ error unsupported-texture
}
