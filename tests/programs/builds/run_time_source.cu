// nvcc: -lnvrtc -lcuda
// Source that NVRTC compiles keeps 32-lane warps too.
#include <cstdio>
#include <cstring>
#include <cuda.h>
#include <nvrtc.h>
#include <string>
#include <vector>

const char *source = R"(#include "parts/step.h"
#ifdef __CUDACC_RTC__
typedef long long int64_t;
int64_t product(int a, int b) { return a * b; }
#endif
template <int Factor>
__global__ void totals(int *out) {
    int value = product(threadIdx.x, Factor) + OFFSET;
    for (int step = FIRST_STEP; step; step /= 2) value += __shfl_xor_sync(0xffffffff, value, step);
    if (threadIdx.x % 32 == 0) out[threadIdx.x / 32] = value;
})";

int main() {
    cudaFree(nullptr);
    nvrtcProgram program;
    const char *header = "#define FIRST_STEP (warpSize / 2)\n", *header_name = "parts/step.h", *symbol = "";
    const char *options[] = {"--gpu-architecture=compute_90", "-DOFFSET=1", "-default-device"};
    nvrtcCreateProgram(&program, source, "totals.cu", 1, &header, &header_name);
    nvrtcAddNameExpression(program, "totals<3>");
    printf("%s\n", nvrtcGetErrorString(nvrtcCompileProgram(program, 3, options)));
    nvrtcGetLoweredName(program, "totals<3>", &symbol);
    size_t bytes = 0;
    nvrtcGetPTXSize(program, &bytes);
    std::vector<char> image(bytes);
    nvrtcGetPTX(program, image.data());

    CUmodule module;
    CUfunction kernel;
    cuModuleLoadData(&module, std::string(image.data()).c_str());
    cuModuleGetFunction(&kernel, module, symbol);
    int *out;
    cudaMallocManaged(&out, 2 * sizeof *out);
    void *arguments[] = {&out};
    cuLaunchKernel(kernel, 1, 1, 1, 64, 1, 1, 0, nullptr, arguments, nullptr);
    cudaDeviceSynchronize();
    printf("%s: %d %d\n", symbol, out[0], out[1]);
    nvrtcDestroyProgram(&program);

    nvrtcCreateProgram(&program, "__global__ void f() { absent(); }", nullptr, 0, nullptr, nullptr);
    printf("%s\n", nvrtcGetErrorString(nvrtcCompileProgram(program, 0, nullptr)));
    nvrtcGetProgramLogSize(program, &bytes);
    std::vector<char> log(bytes);
    nvrtcGetProgramLog(program, log.data());
    printf("the log names it: %d\n", strstr(log.data(), "absent") != nullptr);
}
