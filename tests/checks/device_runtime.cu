// `//~ GRADE ID` marks each finding.
__global__ void child() {}

#define START_CHILD() child<<<1, 64>>>()

__global__ void parent() {
    child<<<1, 64>>>();
    cudaDeviceSynchronize();  //~ error device-side-launch
    START_CHILD();  //~ error device-side-launch
}
