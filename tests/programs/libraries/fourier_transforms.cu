// cuFFT's transforms in each rank, precision and layout.
// nvcc: -lcufft
#include <cufft.h>
#include <cstdio>

constexpr int size = 2048;

template <class Real> struct Signals {
    Real *in, *out;

    Signals() {
        cudaMallocManaged(&in, size * sizeof(Real)), cudaMallocManaged(&out, size * sizeof(Real));
        fill();
    }
    void fill() {
        for (int i = 0; i < size; ++i) in[i] = Real(i * i % 17 - 7) / 8, out[i] = 0;
    }
    // `count` reals, in rows of `row` that are `pitch` apart.
    void show(const char *name, cufftHandle plan, cufftResult result, const Real *values, int count, int row = 1, int pitch = 1) {
        cudaDeviceSynchronize();
        double sum = 0.003;
        for (int i = 0; i < count; ++i) sum += (i % 7 - 2) * values[i / row * pitch + i % row];
        printf("%s: %d %.*f %d\n", name, result, sizeof(Real) == 4 ? 1 : 8, sum, cufftDestroy(plan));
        fill();
    }
};

int main() {
    Signals<float> f;
    Signals<double> d;
    cufftComplex *in = (cufftComplex *)f.in, *out = (cufftComplex *)f.out;
    cufftDoubleComplex *fine_in = (cufftDoubleComplex *)d.in, *fine_out = (cufftDoubleComplex *)d.out;
    // A handle is an integer.
    int plan = -1;

    cufftPlan1d(&plan, 12, CUFFT_C2C, 3);
    f.show("batch", plan, cufftExecC2C(plan, in, out, CUFFT_FORWARD), f.out, size);
    cufftPlan1d(&plan, 13, CUFFT_C2C, 1);
    f.show("inverse in place", plan, cufftExecC2C(plan, in, in, CUFFT_INVERSE), f.in, size);
    cufftPlan2d(&plan, 6, 10, CUFFT_R2C);
    f.show("real plane", plan, cufftExecR2C(plan, f.in, out), f.out, size);
    cufftPlan3d(&plan, 3, 4, 5, CUFFT_Z2Z);
    d.show("box", plan, cufftExecZ2Z(plan, fine_in, fine_out, CUFFT_FORWARD), d.out, size);
    cufftPlan1d(&plan, 10, CUFFT_D2Z, 3);
    d.show("padded batch", plan, cufftExecD2Z(plan, d.in, fine_in), d.in, 36);
    cufftPlan3d(&plan, 3, 4, 7, CUFFT_D2Z);
    d.show("padded box", plan, cufftExecD2Z(plan, d.in, fine_in), d.in, 96);

    cufftHandle forward;
    cufftPlan2d(&forward, 5, 8, CUFFT_D2Z), cufftPlan2d(&plan, 5, 8, CUFFT_Z2D);
    cufftExecD2Z(forward, d.in, fine_out);
    d.show("there and back", plan, cufftExecZ2D(plan, fine_out, d.in), d.in, size);
    cufftDestroy(forward);
    cufftPlan2d(&forward, 4, 6, CUFFT_R2C), cufftPlan2d(&plan, 4, 6, CUFFT_C2R);
    cufftExecR2C(forward, f.in, in);
    f.show("back in place", plan, cufftExecC2R(plan, in, f.in), f.in, 24, 6, 8);
    cufftDestroy(forward);

    int lengths[] = {4, 6}, in_shape[] = {5, 7}, out_shape[] = {4, 8};
    cufftPlanMany(&plan, 2, lengths, in_shape, 2, 80, out_shape, 3, 100, CUFFT_Z2Z, 3);
    d.show("embedded", plan, cufftExecZ2Z(plan, fine_in, fine_out, CUFFT_INVERSE), d.out, size);
    cufftPlanMany(&plan, 1, lengths + 1, in_shape + 1, 5, 1, out_shape + 1, 5, 1, CUFFT_D2Z, 5);
    d.show("columns", plan, cufftExecD2Z(plan, d.in, fine_out), d.out, size);
    cufftPlanMany(&plan, 2, lengths, nullptr, 9, 9, nullptr, 9, 9, CUFFT_R2C, 2);
    f.show("strides ignored", plan, cufftExecR2C(plan, f.in, out), f.out, size);

    cudaStream_t stream;
    size_t bytes = 0;
    void *area;
    long long long_lengths[] = {20};
    cudaStreamCreate(&stream);
    cufftCreate(&plan), cufftSetAutoAllocation(plan, 0);
    cufftMakePlanMany64(plan, 1, long_lengths, nullptr, 1, 0, nullptr, 1, 0, CUFFT_Z2Z, 2, &bytes);
    cufftGetSize(plan, &bytes), cudaMalloc(&area, bytes + 16), cufftSetWorkArea(plan, area), cufftSetStream(plan, stream);
    d.show("own work area", plan, cufftExecZ2Z(plan, fine_in, fine_out, CUFFT_FORWARD), d.out, size);

    printf("destroyed: %d %d\n", cufftExecZ2Z(plan, fine_in, fine_out, CUFFT_FORWARD), cufftDestroy(0));
    printf("bad size: %d\n", cufftPlan1d(&plan, 0, CUFFT_C2C, 1));
    printf("bad type: %d\n", cufftPlan1d(&plan, 0, cufftType(7), 1));
    printf("bad rank: %d\n", cufftPlanMany(&plan, 0, lengths, nullptr, 1, 0, nullptr, 1, 0, CUFFT_C2C, 1));
    printf("bad stride: %d\n", cufftPlanMany(&plan, 1, lengths, lengths, 0, 4, lengths, 1, 4, CUFFT_C2C, 1));
    printf("bad distance: %d\n", cufftPlanMany(&plan, 1, lengths, lengths, 1, 0, lengths, 1, 0, CUFFT_C2C, 1));
    printf("no answer: %d\n", cufftEstimate1d(8, CUFFT_C2C, 1, nullptr));
    cufftCreate(&plan);
    printf("not made: %d", cufftExecC2C(plan, in, out, CUFFT_FORWARD));
    printf(" %d\n", cufftGetSize(plan, &bytes));
    cufftMakePlan1d(plan, 8, CUFFT_C2C, 1, &bytes);
    printf("made twice: %d\n", cufftMakePlan1d(plan, 8, CUFFT_C2C, 1, &bytes));
    printf("bad direction: %d\n", cufftExecC2C(plan, in, out, 0));
    printf("misaligned: %d\n", cufftExecC2C(plan, (cufftComplex *)(f.in + 1), out, CUFFT_FORWARD));
    cufftPlan1d(&plan, 8, CUFFT_R2C, 1);
    printf("wrong way: %d\n", cufftExecC2R(plan, in, f.out));
}
