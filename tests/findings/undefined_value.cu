#define APPLY(op, a, b) a op b
struct Pixel {
    unsigned red : 5;
};
__global__ void blend(Pixel *pixel, float x, int n) {
    pixel->red += x;
    pixel->red = APPLY(<<, 1u, n);
}
__global__ void scale(const int *__restrict__ in, int *__restrict__ out, int *copy) {
    out[0] = 2 * in[0];
    *copy = in[0];
}
void in_place(int *data, int *copy) { scale<<<1, 1>>>(data, data, copy); }
