// `//~ GRADE ID` marks each finding. The other lines are portable.
__global__ void masks(unsigned *out, int n) {
    const int lane = threadIdx.x % 32;
    const unsigned votes = __ballot_sync((1u << n) - 1, out[lane]);  //~ warning wide-shift
    out[0] = votes & ((1u << (lane + 1)) - 1);  //~ warning wide-shift
    out[1] = votes & ((1u << lane) - 1) & ((2u << lane) - 1);
    out[2] = votes & (lane == 0 ? 0 : ~0u >> (32 - lane));
    out[3] = __ballot_sync(unsigned((1ull << n) - 1), 1) + __ballot_sync(1u << n, 1);
    out[4] = __ballot_sync(out[9] >= 32 ? ~0u : (1u << out[9]) - 1, 1);
}
