// The HIP runtime, through the declarations and struct layouts of AMD's own header.
#include "expect.h"
#include <cstring>
#include <hip/hip_runtime.h>
#include <numeric>
#include <thread>
#include <vector>

#define OK(...) EXPECT((__VA_ARGS__) == hipSuccess)

__global__ void add(int *values, int amount) { values[blockIdx.x * blockDim.x + threadIdx.x] += amount; }
__global__ void nothing() {}
__global__ __launch_bounds__(128) void bounded(int *values) {
    __shared__ volatile int tile[1000];
    tile[threadIdx.x] = *values;
}
__constant__ int constants[4] = {1, 2, 3, 4};

int download(const int *device) {
    int value = -1;
    hipMemcpy(&value, device, sizeof value, hipMemcpyDeviceToHost);
    return value;
}

void properties() {
    hipDeviceProp_t device;
    int value, count;
    OK(hipGetDeviceProperties(&device, 0));
    EXPECT(device.warpSize == __AMDGCN_WAVEFRONT_SIZE && device.sharedMemPerBlock == 65536);
    EXPECT(!strcmp(device.gcnArchName, device.warpSize == 64 ? "gfx942" : "gfx1100"));
    EXPECT(10 * device.major + device.minor == (device.warpSize == 64 ? 94 : 110));
    EXPECT(device.maxThreadsDim[2] == 1024 && device.maxGridSize[0] == 0x7fffffff && device.managedMemory);
    EXPECT(device.arch.hasDoubles && device.arch.has3dGrid && !device.arch.hasDynamicParallelism);
    OK(hipDeviceGetAttribute(&value, hipDeviceAttributeMultiprocessorCount, 0));
    EXPECT(value == device.multiProcessorCount && value > 0);
    OK(hipDeviceGetAttribute(&value, hipDeviceAttributeWarpSize, 0));
    EXPECT(value == device.warpSize);
    OK(hipGetDeviceCount(&count));
    EXPECT(count == 1 && hipSetDevice(1) == hipErrorInvalidDevice);
    EXPECT(hipPeekAtLastError() == hipErrorInvalidDevice && hipGetLastError() == hipErrorInvalidDevice);
    EXPECT(hipGetLastError() == hipSuccess && !strcmp(hipGetErrorName(hipErrorNotFound), "hipErrorNotFound"));

    const char *text;
    EXPECT(hipDrvGetErrorString(hipErrorOutOfMemory, &text) == hipSuccess && !strcmp(text, "out of memory"));

    hipFuncAttributes kernel;
    OK(hipFuncGetAttributes(&kernel, (void *)bounded));
    EXPECT(kernel.maxThreadsPerBlock == 128 && kernel.sharedSizeBytes == 4000 && kernel.maxDynamicSharedSizeBytes == 61536);
    EXPECT(hipFuncSetAttribute((void *)bounded, hipFuncAttributeMaxDynamicSharedMemorySize, 61537) == hipErrorInvalidValue);
    OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&count, bounded, 128, 16000));
    EXPECT(count == 3);
    OK(hipOccupancyMaxPotentialBlockSize(&count, &value, nothing));
    EXPECT(value == 1024 && count == 2 * device.multiProcessorCount);
}

void launchShapes() {
    const auto after = [](dim3 grid, dim3 block, size_t lds = 0) { return nothing<<<grid, block, lds>>>(), hipGetLastError(); };
    EXPECT(after(1, 1024, 65536) == hipSuccess);
    EXPECT(after(0, 1) == hipErrorInvalidConfiguration && after(1, dim3(1, 0)) == hipErrorInvalidConfiguration);
    EXPECT(after(1, 1025) == hipErrorInvalidConfiguration && after(1, dim3(32, 32, 2)) == hipErrorInvalidConfiguration);
    EXPECT(after(1 << 22, 1024) == hipErrorInvalidConfiguration && after(1, 1, 65537) == hipErrorInvalidValue);
    bounded<<<1, 129>>>(nullptr);
    EXPECT(hipGetLastError() == hipErrorLaunchFailure);
    EXPECT(hipLaunchKernel((void *)download, 1, 1, nullptr, 0, 0) == hipErrorInvalidDeviceFunction);
    EXPECT(hipLaunchCooperativeKernel((void *)nothing, 1000, 1024, nullptr, 0, 0) == hipErrorCooperativeLaunchTooLarge);
}

void memory() {
    int *device, *pinned, *managed, host[120], back[120] = {};
    size_t pitch, size;
    std::iota(host, host + 120, 0);
    OK(hipMallocPitch(&device, &pitch, 40, 12));
    OK(hipMemcpy2D(device, pitch, host, 40, 40, 12, hipMemcpyHostToDevice));
    OK(hipMemset2D(device, pitch, 0, 4, 12));
    EXPECT(pitch >= 40 && download(device + pitch / 2 + 3) == 23 && download(device + pitch / 2) == 0);
    EXPECT(hipMemcpy2D(back, 8, device, pitch, 40, 12, hipMemcpyDeviceToHost) == hipErrorInvalidPitchValue);
    EXPECT(hipMemcpy(back, (char *)device + 12 * pitch - 4, 8, hipMemcpyDeviceToHost) == hipErrorInvalidValue);
    EXPECT(hipMemcpy(back, device, 4, hipMemcpyKind(9)) == hipErrorInvalidMemcpyDirection);
    EXPECT(hipFree(device + 1) == hipSuccess && hipFree(device) == hipErrorInvalidValue);
    EXPECT(hipMalloc(&device, size_t(1) << 60) == hipErrorOutOfMemory && !device && hipFree(nullptr) == hipSuccess);

    hipMemcpy3DParms copy = {};
    OK(hipMalloc3D(&copy.dstPtr, make_hipExtent(16, 3, 2)));
    copy.srcPtr = make_hipPitchedPtr(host, 20, 20, 6), copy.srcPos = make_hipPos(4, 1, 1);
    copy.extent = make_hipExtent(16, 3, 2), copy.kind = hipMemcpyHostToDevice;
    OK(hipMemcpy3D(&copy));
    EXPECT(download((int *)((char *)copy.dstPtr.ptr + 5 * copy.dstPtr.pitch) + 3) == 2 * 30 + 3 * 5 + 4);

    OK(hipHostMalloc(&pinned, 8));
    OK(hipMallocManaged(&managed, 8));
    OK(hipHostRegister(host, sizeof host, 0));
    OK(hipMemsetD32(managed, 5, 2));
    pinned[1] = 5;
    for (int *values : {pinned + 1, managed + 1, host + 5}) add<<<1, 1>>>(values, 10);
    OK(hipDeviceSynchronize());
    EXPECT(pinned[1] == 15 && managed[1] == 15 && host[5] == 15);
    EXPECT(hipHostRegister(host + 1, 4, 0) == hipErrorHostMemoryAlreadyRegistered && hipHostUnregister(host) == hipSuccess);
    hipPointerAttribute_t where;
    EXPECT(hipPointerGetAttributes(&where, managed + 1) == hipSuccess && where.isManaged && where.devicePointer == managed + 1);
    EXPECT(hipPointerGetAttributes(&where, pinned) == hipSuccess && where.type == hipMemoryTypeHost);

    OK(hipMemcpyToSymbol(HIP_SYMBOL(constants), host + 9, 4, 8));
    OK(hipMemcpyFromSymbol(back, HIP_SYMBOL(constants), 16));
    OK(hipGetSymbolSize(&size, HIP_SYMBOL(constants)));
    EXPECT(back[1] == 2 && back[2] == 9 && size == 16);
    EXPECT(hipMemcpyToSymbol(HIP_SYMBOL(constants), host, 12, 8) == hipErrorInvalidValue);
    EXPECT(hipMemcpyToSymbol(HIP_SYMBOL(checks), host, 4) == hipErrorInvalidSymbol);
}

void streamsAndGraphs() {
    hipStream_t first, second;
    hipEvent_t start, stop;
    hipGraph_t graph;
    hipGraphExec_t executable;
    int *counter, calls = 0;
    float milliseconds;
    OK(hipStreamCreate(&first)), OK(hipStreamCreateWithFlags(&second, hipStreamNonBlocking));
    OK(hipEventCreate(&start)), OK(hipEventCreate(&stop));
    OK(hipMallocAsync(&counter, 4, first)), OK(hipMemsetAsync(counter, 0, 4, first));
    EXPECT(hipEventElapsedTime(&milliseconds, start, stop) == hipErrorInvalidHandle);

    OK(hipStreamBeginCapture(first, hipStreamCaptureModeGlobal));
    add<<<1, 1, 0, first>>>(counter, 1);
    OK(hipEventRecord(start, first)), OK(hipStreamWaitEvent(second, start, 0));
    add<<<1, 1, 0, second>>>(counter, 10);
    OK(hipEventRecord(stop, second)), OK(hipStreamWaitEvent(first, stop, 0));
    OK(hipLaunchHostFunc(first, [](void *calls) { ++*(int *)calls; }, &calls));
    OK(hipStreamEndCapture(first, &graph)), OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    EXPECT(download(counter) == 0 && calls == 0);
    OK(hipEventRecord(start, first)), OK(hipGraphLaunch(executable, first)), OK(hipGraphLaunch(executable, first));
    OK(hipEventRecord(stop, first)), OK(hipEventSynchronize(stop)), OK(hipEventElapsedTime(&milliseconds, start, stop));
    EXPECT(download(counter) == 22 && calls == 2 && milliseconds > 0);
    EXPECT(hipStreamDestroy(second) == hipSuccess && hipStreamSynchronize(second) != hipSuccess);

    int *slots;
    OK(hipMalloc(&slots, 16)), OK(hipMemset(slots, 0, 16));
    std::vector<std::thread> threads;
    for (int t = 0; t < 4; t++)
        threads.emplace_back([=] { for (int i = 0; i < 50; i++) add<<<1, 1>>>(slots + t, t); });
    for (std::thread &thread : threads) thread.join();
    EXPECT(download(slots + 1) == 50 && download(slots + 3) == 150);
}

void modules() {
    const char *image = R"(target triple = "amdgcn-amd-amdhsa"
        @total = addrspace(1) global i32 100
        define amdgpu_kernel void @accumulate(i8 %small, i32 %large) {
          %wide = zext i8 %small to i32
          %both = add i32 %wide, %large
          %old = atomicrmw add ptr addrspace(1) @total, i32 %both monotonic
          ret void
        })";
    hipModule_t module;
    hipFunction_t function;
    hipDeviceptr_t total;
    struct { char small; int large; } arguments = {1, 10};
    size_t size;
    OK(hipModuleLoadData(&module, image)), OK(hipModuleGetGlobal(&total, &size, module, "total"));
    EXPECT(hipModuleGetFunction(&function, module, "absent") == hipErrorNotFound && size == 4);
    OK(hipModuleGetFunction(&function, module, "accumulate"));
    size = sizeof arguments;
    void *pointers[] = {&arguments.small, &arguments.large};
    void *packed[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &arguments, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
    OK(hipModuleLaunchKernel(function, 2, 1, 1, 1, 3, 1, 0, 0, pointers, nullptr));
    OK(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, nullptr, packed));
    EXPECT(download((int *)total) == 177);
    EXPECT(hipModuleLaunchKernel(function, 0, 1, 1, 1, 1, 1, 0, 0, pointers, nullptr) == hipErrorInvalidValue);
    OK(hipModuleUnload(module));
    EXPECT(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, pointers, nullptr) == hipErrorInvalidHandle);
    EXPECT(hipModuleLoadData(&module, "\177ELF") == hipErrorInvalidImage && hipModuleLoad(&module, "absent") == hipErrorFileNotFound);
}

int main() {
    properties();
    hipGetLastError();
    launchShapes();
    memory();
    streamsAndGraphs();
    modules();
    return finish();
}
