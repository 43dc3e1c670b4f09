// `//~ GRADE ID` marks each finding.
__global__ void child() {}

__global__ void parent() {
    child<<<1, 64>>>();  //~ error device-side-launch
    cudaDeviceSynchronize();  //~ error device-side-launch
}
