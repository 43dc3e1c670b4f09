// Products that have another use beside a sum, so that nvcc does not contract them.
#include <cmath>
#include <cstdio>
#include <cuda/std/array>

template <class T> __device__ T warp_max(T value) {
    for (int step = 16; step > 0; step /= 2) value = max(value, __shfl_xor_sync(~0u, value, step));
    return value;
}
#define WEIGHT(score, top) expf(score - top)

struct Row {
    float scores[4], top;
    __device__ void scale(float by) {
        for (int j = 0; j < 4; ++j) scores[j] *= by;
    }
    __device__ float total() {
        top = warp_max(fmaxf(fmaxf(scores[0], scores[1]), fmaxf(scores[2], scores[3])));
        float sum = 0;
        for (int j = 0; j < 4; ++j) sum += expf(scores[j] -= top);
        return sum;
    }
};

__device__ float score(float logit, float scale) { return logit * scale; }

// Each row is masked with a large negative number, of which one rounding error overflows the exponential.
template <int Form> __global__ void softmax(const float *x, float scale, float *out) {
    const int lane = threadIdx.x;
    const float logit = x[lane], v = logit * scale, called = score(x[lane + 32], scale), top = warp_max(v);
    const double wide = logit * 1.1;
    Row row = {{x[lane + 64], x[lane + 96], x[lane + 128], x[lane + 160]}, 0};
    row.scale(scale);
    float result;
    if (Form == 0) result = expf(v - top);
    if (Form == 1) result = expf(-(warp_max(called) - called));
    if (Form == 2) result = WEIGHT(v, top);
    if (Form == 3) result = expf(logit * scale - top);
    if (Form == 4) result = row.total();
    if (Form == 5) result = wide - warp_max(wide);
    out[6 * lane + Form] = result;
}

template <int Count> __device__ void scale_all(float (&row)[Count], float by) {
    for (float &element : row) element *= by;
}
__device__ void find_top(const float *row, float &top) { top = fmaxf(fmaxf(row[0], row[1]), fmaxf(row[2], row[3])); }

template <int Form> __global__ void short_row(const float *x, float scale, float *out) {
    float plain[4], top, sum = 0;
    cuda::std::array<float, 4> array;
    const auto scaled = [&](float logit) { return logit * scale; };
    for (int j = 0; j < 4; ++j) plain[j] = x[j], array[j] = scaled(x[j + 4]);
    scale_all(plain, scale), find_top(plain, top);
    const float shift = -top, array_top = fmaxf(fmaxf(array[0], array[1]), fmaxf(array[2], array[3]));
    for (int j = 0; j < 4; ++j)
        sum += Form == 0 ? expf(plain[j] - top) : Form == 1 ? expf(plain[j] + shift) : expf(array[j] - array_top);
    out[Form] = sum;
}

__global__ void fractions(const float *x, double y, float *out) {
    const float position = x[0] * 10;
    const double wide = y * 10;
    const int cell = wide;
    out[0] = position - floorf(position), out[1] = wide - cell;
}

struct Pair {
    float high, low;
};
__device__ Pair two_product(float a, float b) {
    const float product = a * b;
    return {product, fmaf(a, b, -product)};
}

__global__ void compensated(float a, float b, float sum, float *out) {
    const Pair product = two_product(a, b);
    out[0] = (sum + product.high) + product.low;
}

int main() {
    float *x, *out;
    cudaMallocManaged(&x, 256 * sizeof *x), cudaMallocManaged(&out, 192 * sizeof *out);
    const auto show = [&](int count) {
        cudaDeviceSynchronize();
        for (int k = 0; k < count; ++k) printf("%g%c", out[k], k + 1 < count ? ' ' : '\n');
    };
    for (float mask : {-1e12f, -1e20f, -1e30f}) {
        for (int i = 0; i < 256; ++i) x[i] = mask;
        for (auto form : {softmax<0>, softmax<1>, softmax<2>, softmax<3>, softmax<4>, softmax<5>})
            form<<<1, 32>>>(x, .0883883f, out);
        show(6);
        for (auto form : {short_row<0>, short_row<1>, short_row<2>}) form<<<1, 1>>>(x, .0883883f, out);
        show(3);
    }
    *x = .7f, fractions<<<1, 1>>>(x, .7, out), show(2);
    compensated<<<1, 1>>>(1.1f, 1.3f, -(1.1f * 1.3f), out), show(1);
}
