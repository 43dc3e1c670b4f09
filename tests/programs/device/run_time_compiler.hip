// hipRTC takes its source as HIP, so a wavefront has the target's own width.
#include "expect.h"
#include <hip/hip_runtime.h>
#include <hip/hiprtc.h>
#include <string>

int main() {
    const char *source = "template <int FACTOR> __global__ void lanes(int *out) { *out = FACTOR * __popcll(__ballot(1)) + EXTRA; }";
    const char *options[] = {"--offload-arch=gfx942", "-DEXTRA=5"}, *symbol = "";
    hiprtcProgram program;
    size_t size = 0;
    EXPECT(hiprtcCreateProgram(&program, source, "lanes.cpp", 0, nullptr, nullptr) == HIPRTC_SUCCESS);
    EXPECT(hiprtcAddNameExpression(program, "lanes<2>") == HIPRTC_SUCCESS);
    EXPECT(hiprtcCompileProgram(program, 2, options) == HIPRTC_SUCCESS);
    EXPECT(hiprtcGetLoweredName(program, "lanes<2>", &symbol) == HIPRTC_SUCCESS);
    EXPECT(hiprtcGetCodeSize(program, &size) == HIPRTC_SUCCESS);
    std::string code(size, 0);
    EXPECT(hiprtcGetCode(program, &code[0]) == HIPRTC_SUCCESS);

    hipModule_t module;
    hipFunction_t function;
    int *out;
    void *arguments[] = {&out};
    EXPECT(!hipModuleLoadData(&module, code.data()) && !hipModuleGetFunction(&function, module, symbol) && !hipMallocManaged(&out, 4));
    EXPECT(!hipModuleLaunchKernel(function, 1, 1, 1, 64, 1, 1, 0, 0, arguments, nullptr) && !hipDeviceSynchronize() && *out == 133);
    return finish();
}
