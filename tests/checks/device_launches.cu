// `//~ GRADE ID` marks each finding. The other lines are portable.
__global__ void child(volatile int *done) { *done = 1; }

__global__ void waits_for_its_child(volatile int *done) {
    if (threadIdx.x != 0) return;
    child<<<1, 64, 0, cudaStreamFireAndForget>>>(done);
    while (!*done) {}  //~ error device-side-launch
}

__global__ void waits_for_the_host(volatile int *go) {
    while (!*go) {}  //~ error device-side-launch
}

__global__ void waits_for_a_block(volatile int *turn) {
    while (*turn != blockIdx.x) {}
    __syncthreads();
    if (threadIdx.x == 0) *turn = blockIdx.x + 1;
}
