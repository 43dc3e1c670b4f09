__global__ void kernel(int *out) {
    *out = warpSize; asm volatile("v_no_such_instruction v0");
}
