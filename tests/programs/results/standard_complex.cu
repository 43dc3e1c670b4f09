// libcu++'s complex numbers at branch cuts, at infinity, and where their squares overflow.
#include <cmath>
#include <cstdio>
#include <cuda/std/complex>

using Complex = cuda::std::complex<float>;
#define EACH(F)                                                                                                      \
    F(cuda::std::sqrt(z)) F(exp(z)) F(log(z)) F(log10(z)) F(sin(z)) F(cos(z)) F(tan(z)) F(sinh(z)) F(cosh(z)) F(tanh(z)) \
    F(asin(z)) F(acos(z)) F(atan(z)) F(asinh(z)) F(acosh(z)) F(atanh(z)) F(abs(z)) F(arg(z)) F(norm(z)) F(proj(z))  \
    F(z * w) F(z / w) F(w / z) F(2.f / z) F(2.f - z) F(z * conj(w)) F(pow(z, w)) F(pow(z, .75f))           \
    F(pow(1.5f, z)) F(pow(z, 2) - 1.f) F(cuda::std::polar(2.f, z.real()) * w) F(z * 1e20f / (w * 1e20f)) F(abs(z * 1e20f)) F(sqrt(z * 1e20f) / 1e10f)

__global__ void compute(const Complex *inputs, Complex w, Complex *out) {
    const Complex z = inputs[threadIdx.x];
    out += threadIdx.x;
#define STORE(value) *out = value, out += blockDim.x;
    EACH(STORE)
}

// What should be zero may be left over from rounding, with either sign.
static void show(char before, float part) {
    std::isnan(part) ? printf("%cnan", before) : printf("%c%.3g", before, std::fabs(part) < 1e-5f ? 0 : part);
}

int main() {
    const Complex all[] = {{.3f, -.7f}, {-4, 0.f}, {-4, -0.f}, {-0.f, 2}, {0, 0}, {INFINITY, 1}, {-1, INFINITY}};
    const int count = sizeof all / sizeof *all;
    Complex *inputs, *out;
    cudaMallocManaged(&inputs, sizeof all), cudaMallocManaged(&out, 40 * sizeof all);
    cudaMemcpy(inputs, all, sizeof all, cudaMemcpyHostToDevice);
    compute<<<1, count>>>(inputs, Complex(1.5f, .25f), out);
    cudaDeviceSynchronize();
#define NAME(value) #value,
    for (const char *name : {EACH(NAME)}) {
        printf("%s:", name);
        for (int i = 0; i < count; ++i, ++out) show(' ', out->real()), show(',', out->imag());
        puts("");
    }
    printf("host: %g %g\n", sqrt(all[2]).imag(), abs(all[0] * 1e20f));
}
