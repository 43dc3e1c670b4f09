#define APPLY(op, a, b) a op b
struct Pixel {
    unsigned red : 5;
};
__global__ void blend(Pixel *pixel, float x, int n) {
    pixel->red += x;
    pixel->red = APPLY(<<, 1u, n);
}
