// Calls on which HIP's runtime, in some release, does not answer as CUDA's does.
// nvcc: -L/usr/local/cuda/lib64/stubs -lcuda
#include <cuda.h>
#include <cstdio>
#include <cstring>
#include <initializer_list>

__global__ void add(int *sum, long amount, const char *unused) { atomicAdd(sum, int(amount)); }

__global__ void __launch_bounds__(200) bounded() {}

void last_error(int *sum) {
    void *huge;
    int device;
    cudaEvent_t never;
    float milliseconds;
    cudaMalloc(&huge, size_t(1) << 60), cudaMemset(sum, 0, 4), cudaDeviceSynchronize();
    printf("allocation: %d", cudaPeekAtLastError() == cudaErrorMemoryAllocation);
    printf(" %d", cudaGetLastError() == cudaErrorMemoryAllocation);
    printf(" %d\n", cudaGetLastError());
    cudaSetDevice(99), cudaGetDevice(&device);
    printf("device: %d\n", cudaGetLastError() == cudaErrorInvalidDevice);
    cudaSetDevice(99), cudaMemcpy(sum, &device, 4, cudaMemcpyKind(7)), cudaGetDevice(&device);
    printf("the later of two: %d\n", cudaGetLastError() == cudaErrorInvalidMemcpyDirection);
    cudaEventCreate(&never), cudaEventElapsedTime(&milliseconds, never, never), cudaEventDestroy(never);
    printf("event: %d\n", cudaGetLastError() == cudaErrorInvalidResourceHandle);
    cudaDeviceCanAccessPeer(&device, 0, 99), cudaGetDevice(&device);
    printf("a rare call: %d\n", cudaGetLastError() == cudaErrorInvalidDevice);
    cudaError_t (*const calls[])(int) = {cudaSetDevice, &cudaDeviceDisablePeerAccess};
    const auto ask = &cudaGetDevice;
    calls[0](99), ask(&device);
    printf("through a pointer: %d\n", cudaGetLastError() == cudaErrorInvalidDevice);
}

void settings() {
    int value;
    unsigned flags;
    size_t bytes;
    cudaFuncCache cache;
    cudaDeviceGetAttribute(&value, cudaDeviceAttr(1), 0);
    printf("attributes: %d %d %d %d", value, cudaDevAttrMultiProcessorCount, cudaDevP2PAttrAccessSupported, cudaBoundaryModeTrap);
    for (cudaDeviceAttr attribute : {cudaDevAttrSingleToDoublePrecisionPerfRatio, cudaDevAttrMaxTexture2DLinearPitch, cudaDevAttrMaxBlocksPerMultiprocessor})
        cudaDeviceGetAttribute(&value, attribute, 0), printf(" %d", value);
    printf("\nflags: %d", cuDevicePrimaryCtxSetFlags(0, CU_CTX_SCHED_BLOCKING_SYNC));
    cudaGetDeviceFlags(&flags), cudaDeviceSetCacheConfig(cudaFuncCachePreferL1), cudaDeviceGetCacheConfig(&cache);
    cudaDeviceSetLimit(cudaLimitMaxL2FetchGranularity, 32), cudaDeviceGetLimit(&bytes, cudaLimitMaxL2FetchGranularity);
    printf(" %u, cache %d, fetch %zu", flags, cache, bytes);
    printf(", carve-out %d", cudaFuncSetAttribute(add, cudaFuncAttributePreferredSharedMemoryCarveout, cudaSharedmemCarveoutMaxShared));
    printf(", status %d\n", cudaErrorMisalignedAddress);
    printf("numbers: %d %d %d %d %d\n", cudaErrorInvalidTexture, cudaErrorInvalidChannelDescriptor, CU_MEMORYTYPE_ARRAY,
           CU_MEMORYTYPE_UNIFIED, CU_JIT_MIN_CTA_PER_SM);
}

void pointers() {
    CUdeviceptr managed;
    cudaPointerAttributes attributes;
    printf("null: %d %d", cudaFreeAsync(nullptr, 0), cudaPointerGetAttributes(&attributes, nullptr));
    printf(" %d %d\n", attributes.type, cuMemAlloc(&managed, 0));
    cuMemAllocManaged(&managed, 1 << 21, CU_MEM_ATTACH_GLOBAL);
    size_t bytes = ~size_t(0);
    unsigned is_managed = ~0u, type;
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_IS_MANAGED, CU_POINTER_ATTRIBUTE_MEMORY_TYPE};
    void *answers[] = {&is_managed, &type};
    cuPointerGetAttribute(&bytes, CU_POINTER_ATTRIBUTE_RANGE_SIZE, managed + 8), cuPointerGetAttributes(2, wanted, answers, managed);
    printf("managed: %zu %u %u\n", bytes, is_managed, type);
    const unsigned constant = 7;
    CUcontext context;
    cuCtxGetCurrent(&context);
    printf("driver: %d", cuMemcpyHtoD(managed, &constant, sizeof constant));
    printf(" %d\n", cuCtxGetApiVersion(context, &type));
}

void pageable() {
    int local;
    for (int *memory : {&local, (int *)nullptr}) {
        for (int number : {1, 2, 3, 4, 8, 9, 11, 12, 13}) {
            unsigned long long answer = ~0ull, alone = ~0ull;
            void *place = &answer;
            CUpointer_attribute attribute = CUpointer_attribute(number);
            printf("%d", cuPointerGetAttributes(1, &attribute, &place, CUdeviceptr(memory)));
            printf(" %d", cuPointerGetAttribute(&alone, attribute, CUdeviceptr(memory)));
            printf(" %llx %d, ", answer == CUdeviceptr(&local) ? 7 : answer, alone == ~0ull);
        }
        printf("\n");
    }
}

void frees() {
    int *device, *pinned, *managed;
    cudaMalloc(&device, 64), cudaMallocHost(&pinned, 64), cudaMallocManaged(&managed, 64);
    const CUdeviceptr address = CUdeviceptr(device);
    printf("misaligned: %d %d %d\n", cuMemsetD32(address + 2, 1, 4), cuMemsetD16Async(address + 1, 1, 4, 0), cuMemsetD32(address + 2, 1, 0));
    printf("wrong frees: %d %d %d %d", cudaFreeHost(device), cudaFreeHost(managed), cudaFree(pinned), cudaFreeAsync(pinned, 0));
    printf(" %d\n", cudaGetLastError());
    *pinned = *managed = 1;
    printf("right frees: %d %d %d\n", cudaFree(device), cudaFree(managed), cudaFreeHost(pinned));
}

void pools() {
    cudaMemPool_t pool;
    void *memory;
    uint64_t threshold = 1 << 20, used, most;
    int reuses;
    cudaDeviceGetDefaultMemPool(&pool, 0), cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold);
    cudaMallocAsync(&memory, 1000, 0), cudaFreeAsync(memory, 0), cudaMallocAsync(&memory, 600, 0), cudaStreamSynchronize(0);
    cudaDeviceGetMemPool(&pool, 0), cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &(threshold = 0));
    cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used), cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &most);
    cudaMemPoolGetAttribute(pool, cudaMemPoolReuseAllowOpportunistic, &reuses);
    printf("pool: %lu %lu %lu %d\n", threshold, used, most, reuses);
}

void advice() {
    const size_t half = 1 << 16;
    const cudaMemLocation device = {cudaMemLocationTypeDevice, 0}, host = {cudaMemLocationTypeHost, 0};
    char *memory;
    cudaMallocManaged(&memory, 2 * half);
    cudaMemAdvise(memory, 2 * half, cudaMemAdviseSetReadMostly, device), cudaMemAdvise(memory + half, half, cudaMemAdviseUnsetReadMostly, device);
    cudaMemAdvise(memory, half, cudaMemAdviseSetPreferredLocation, host), cudaMemAdvise(memory, 2 * half, cudaMemAdviseSetAccessedBy, device);
    cudaMemAdvise(memory, half, cudaMemAdviseSetAccessedBy, host), cudaMemPrefetchAsync(memory, half, device, 0), cudaDeviceSynchronize();
    for (size_t bytes : {half, 2 * half}) {
        int answers[3];
        for (int number : {1, 2, 4}) cudaMemRangeGetAttribute(answers, 4, cudaMemRangeAttribute(number), memory, bytes), printf("%d ", *answers);
        cudaMemRangeGetAttribute(answers, sizeof answers, cudaMemRangeAttributeAccessedBy, memory, bytes);
        printf("advised for %d %d %d\n", answers[0], answers[1], answers[2]);
    }
}

// Prints a call's status, and the first and the last byte that it set.
template <class Call> void touch(Call call) {
    const int size = 1024;
    static char *memory, host[size];
    if (!memory) cudaMalloc(&memory, size);
    cudaMemset(memory, 0, size), memset(host, 1, size);
    printf(" %d", int(call(memory, host)));
    cudaMemcpy(host, memory, size, cudaMemcpyDeviceToHost);
    if (const void *first = memchr(host, 1, size)) printf(":%td-%td", (char *)first - host, (char *)memrchr(host, 1, size) - host);
}

void pitches() {
    const cudaMemcpyKind up = cudaMemcpyHostToDevice;
    const struct {
        cudaPos start;
        cudaExtent extent;
    } boxes[] = {{{0, 0, 0}, {16, 3, 2}}, {{0, 0, 0}, {20, 1, 1}}, {{0, 0, 0}, {20, 2, 1}}, {{0, 0, 0}, {16, 5, 1}}, {{0, 0, 0}, {16, 5, 2}},
                 {{8, 0, 0}, {12, 2, 1}}, {{0, 2, 0}, {16, 3, 2}}, {{2, 1, 0}, {8, 1, 1}},  {{2, 1, 2}, {8, 1, 1}},  {{2, 1, 1}, {8, 2, 2}}};
    for (size_t pitch : {0, 16})
        for (size_t rows : {0, 4}) {
            printf("pitch %zu, %zu rows:\n", pitch, rows);
            for (auto box : boxes) {
                const size_t width = box.extent.width, height = box.extent.height;
                touch([&](char *to, char *from) { return cudaMemcpy2D(to, pitch, from, 32, width, height, up); });
                touch([&](char *to, char *) { return cudaMemset2DAsync(to, pitch, 1, width, height); });
                touch([&](char *to, char *) { return cudaMemset3D({to, pitch, pitch, rows}, 1, box.extent); });
                touch([&](char *to, char *from) {
                    const cudaMemcpy3DParms copy = {0, {}, {from, 32, 32, 8}, 0, box.start, {to, pitch, pitch, rows}, box.extent, up};
                    return cudaMemcpy3D(&copy);
                });
                touch([&](char *to, char *from) {
                    CUDA_MEMCPY3D copy = {};
                    copy.srcMemoryType = CU_MEMORYTYPE_HOST, copy.srcHost = from, copy.srcPitch = 32, copy.srcHeight = 8;
                    copy.dstMemoryType = CU_MEMORYTYPE_DEVICE, copy.dstDevice = CUdeviceptr(to), copy.dstPitch = pitch, copy.dstHeight = rows;
                    copy.dstXInBytes = box.start.x, copy.dstY = box.start.y, copy.dstZ = box.start.z;
                    copy.WidthInBytes = width, copy.Height = height, copy.Depth = box.extent.depth;
                    return cuMemcpy3D(&copy);
                });
                printf("\n");
            }
        }
}

template <class Call> void while_capturing(const char *name, cudaStreamCaptureMode mode, Call call, unsigned flags = 0) {
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaStreamCaptureStatus status;
    cudaStreamCreateWithFlags(&stream, flags), cudaStreamBeginCapture(stream, mode);
    const cudaError_t outcome = call(stream);
    cudaStreamGetCaptureInfo(stream, &status);
    printf("%s: %d, status %d, end %d\n", name, outcome, status, cudaStreamEndCapture(stream, &graph));
    cudaGetLastError(), cudaStreamDestroy(stream);
}

void captures(int *sum) {
    void *memory;
    int host;
    const cudaStreamCaptureMode global = cudaStreamCaptureModeGlobal;
    while_capturing("fill", global, [&](cudaStream_t stream) { return cudaMemsetAsync(sum, 0, 4, stream); });
    while_capturing("allocate", global, [&](cudaStream_t) { return cudaMalloc(&memory, 4); });
    while_capturing("relaxed", cudaStreamCaptureModeRelaxed, [&](cudaStream_t) { return cudaMalloc(&memory, 4); });
    while_capturing("free", global, [&](cudaStream_t) { return cudaFree(memory); });
    while_capturing("copy", global, [&](cudaStream_t) { return cudaMemcpy(&host, sum, 4, cudaMemcpyDeviceToHost); });
    while_capturing("wait", global, [&](cudaStream_t) { return cudaDeviceSynchronize(); });
    while_capturing("wait for it", global, [&](cudaStream_t stream) { return cudaStreamSynchronize(stream); });

    cudaStream_t side;
    cudaEvent_t event;
    cudaStreamCreate(&side), cudaEventCreate(&event);
    const auto fork = [&](cudaStream_t stream) {
        cudaMemsetAsync(sum, 0, 4, stream), cudaEventRecord(event, stream);
        return cudaStreamWaitEvent(side, event);
    };
    while_capturing("idle fork", global, fork);
    while_capturing("unjoined", global, [&](cudaStream_t stream) { return fork(stream), cudaMemsetAsync(sum, 0, 4, side); });
    while_capturing("wait for another", global, [&](cudaStream_t) { return cudaStreamSynchronize(side); });
    while_capturing("wait for an event", global, [&](cudaStream_t stream) { return fork(stream), cudaEventSynchronize(event); });
    while_capturing("fill after a failure", global, [&](cudaStream_t stream) { return cudaStreamQuery(stream), cudaMemsetAsync(sum, 0, 4, stream); });
}

// Work on the legacy stream would have to wait for a blocking stream that is being captured.
void beside_captures(int *sum) {
    static const cudaStreamCaptureMode global = cudaStreamCaptureModeGlobal;
    cudaStream_t side;
    cudaEvent_t event, never;
    cudaStreamCaptureStatus status;
    void *memory;
    cudaStreamCreate(&side), cudaEventCreate(&event), cudaEventCreate(&never);
    for (unsigned flags : {cudaStreamDefault, cudaStreamNonBlocking}) {
#define TRY(name, ...) while_capturing(name, global, [&](cudaStream_t stream) { return cudaError_t((__VA_ARGS__)); }, flags)
        TRY("legacy launch", add<<<1, 1>>>(sum, 0, nullptr), cudaGetLastError());
        TRY("launch on another stream", add<<<1, 1, 0, side>>>(sum, 0, nullptr), cudaGetLastError());
        TRY("legacy fill", cudaMemsetAsync(sum, 0, 4, cudaStreamLegacy));
        TRY("empty legacy fill", cudaMemsetAsync(sum, 0, 0));
        TRY("the driver's legacy fill", cuMemsetD32Async(CUdeviceptr(sum), 0, 1, 0));
        TRY("legacy copy", cudaMemcpyAsync(sum, (char *)sum + 2, 2, cudaMemcpyDeviceToDevice));
        TRY("legacy record", cudaEventRecord(event));
        TRY("legacy allocation", cudaMallocAsync(&memory, 4, 0));
        TRY("legacy wait", cudaStreamSynchronize(0));
        TRY("legacy question", cudaStreamIsCapturing(0, &status));
        TRY("legacy fork", cudaEventRecord(event, stream), cudaStreamWaitEvent(0, event));
        TRY("legacy fill beside a fork", cudaEventRecord(event, stream), cudaStreamWaitEvent(side, event), cudaMemsetAsync(sum, 0, 4));
        TRY("unrecorded event", cudaStreamWaitEvent(stream, never));
        TRY("uncaptured event", cudaEventRecord(event, side), cudaStreamWaitEvent(stream, event));
        TRY("external event", cudaEventRecord(event, side), cudaStreamWaitEvent(stream, event, 1));
        TRY("event that is captured later", cudaEventRecord(event, side), cudaEventRecord(event, stream), cudaStreamWaitEvent(stream, event));
#undef TRY
    }
    printf("afterwards: %d\n", cudaMemsetAsync(sum, 0, 4));
}

void node_hints(int *sum) {
    long amount = 0;
    void *arguments[] = {&sum, &amount, &sum};
    const cudaKernelNodeParams launch = {(void *)add, 1, 1, 0, arguments};
    cudaGraph_t graph;
    cudaGraphNode_t kernel, empty;
    cudaKernelNodeAttrValue value = {}, read = {};
    cudaGraphCreate(&graph, 0), cudaGraphAddKernelNode(&kernel, graph, nullptr, 0, &launch), cudaGraphAddEmptyNode(&empty, graph, nullptr, 0);
    printf("priorities of a node:");
    for (int priority : {-9, 1, -3}) {
        cudaGraphKernelNodeGetAttribute(kernel, cudaKernelNodeAttributePriority, &read), value.priority = priority;
        printf(" %d %d,", read.priority, cudaGraphKernelNodeSetAttribute(kernel, cudaKernelNodeAttributePriority, &value));
    }
    printf(" empty %d,", cudaGraphKernelNodeSetAttribute(empty, cudaKernelNodeAttributePriority, &value));
    printf(" %d", cudaGetLastError());
    value.accessPolicyWindow.base_ptr = sum, value.accessPolicyWindow.num_bytes = 4, value.accessPolicyWindow.hitRatio = 0.5f;
    value.accessPolicyWindow.hitProp = cudaAccessPropertyPersisting, value.accessPolicyWindow.missProp = cudaAccessPropertyStreaming;
    printf(", window %d", cudaGraphKernelNodeSetAttribute(kernel, cudaKernelNodeAttributeAccessPolicyWindow, &value));
    cudaGraphKernelNodeGetAttribute(kernel, cudaKernelNodeAttributeAccessPolicyWindow, &read);
    printf(" %d %d", read.accessPolicyWindow.base_ptr == sum, read.accessPolicyWindow.hitProp);
    cudaGraphKernelNodeGetAttribute(kernel, cudaKernelNodeAttributePriority, &read);
    printf(", still %d\n", read.priority);
}

void priorities() {
    int least, greatest;
    cudaDeviceGetStreamPriorityRange(&least, &greatest);
    printf("priorities from %d to %d:", least, greatest);
    for (int priority : {-9, -3, -1, 0, 1}) {
        cudaStream_t stream;
        cudaStreamCreateWithPriority(&stream, 0, priority), cudaStreamGetPriority(stream, &priority), cudaStreamDestroy(stream);
        printf(" %d", priority);
    }
    printf("\n");
}

void suggested_blocks() {
    int grid, block;
    cudaFunction_t function;
    printf("blocks:");
    for (int limit : {0, 20, 33, 100, 200, 700}) {
        cudaOccupancyMaxPotentialBlockSize(&grid, &block, add, 0, limit), printf(" %d", block);
        cudaOccupancyMaxPotentialBlockSize(&grid, &block, bounded, 0, limit), printf(" %d,", block);
    }
    for (size_t bytes : {48, 64, 100, 1000}) {
        cudaOccupancyMaxPotentialBlockSizeVariableSMem(&grid, &block, add, [=](int threads) { return bytes * threads; });
        printf(" %d", block);
        cudaOccupancyMaxPotentialBlockSize(&grid, &block, add, 800 * bytes), printf(" %d %d,", block, grid > 0);
    }
    cudaGetFuncBySymbol(&function, (const void *)add);
    cuOccupancyMaxPotentialBlockSize(&grid, &block, function, [](int threads) { return size_t(100) * threads; }, 0, 0);
    printf(" %d\n", block);
}

void texts() {
    for (int number = 0; number <= 10000; ++number) {
        const char *text = "";
        const CUresult status = cuGetErrorString(CUresult(number), &text);
        const char *const of_runtime = cudaGetErrorString(cudaError_t(number));
        if (text || number == 10 || strcmp(of_runtime, "unrecognized error code"))
            printf("%d: %s; %d %s\n", number, of_runtime, status, !text ? "none" : strcmp(text, of_runtime) ? text : "the same");
    }
}

void extended_launches(int *sum) {
    cudaLaunchAttribute attributes[2];
    attributes[0].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[0].val.programmaticStreamSerializationAllowed = 1;
    attributes[1].id = cudaLaunchAttributeCooperative;
    attributes[1].val.cooperative = 1;
    cudaLaunchConfig_t config = {0};
    config.gridDim = 2, config.blockDim = 32, config.attrs = attributes, config.numAttrs = 1;
    cudaMemset(sum, 0, 4);
    printf("launches: %d", cudaLaunchKernelEx(&config, add, sum, 3, nullptr));
    long amount = 1000;
    const char *unused = "";
    void *arguments[] = {&sum, &amount, &unused};
    config.numAttrs = 2;
    printf(" %d", cudaLaunchKernelExC(&config, (const void *)add, arguments));
    int total;
    cudaMemcpy(&total, sum, 4, cudaMemcpyDeviceToHost);
    printf(", sum %d\n", total);
}

int main() {
    int *sum, *pinned, only = 0;
    cudaMalloc(&sum, 4);
    last_error(sum);
    captures(sum);
    beside_captures(sum);
    node_hints(sum);
    extended_launches(sum);
    priorities();
    suggested_blocks();
    texts();
    settings();
    pointers();
    pageable();
    frees();
    pools();
    advice();
    pitches();

    const cuuint64_t constant = 7;
    printf("wrong direction: %d", cudaMemcpy(sum, &constant, sizeof(cuuint32_t), cudaMemcpyDeviceToHost));
    printf(" %d\n", cudaMemcpy(&only, sum, sizeof(cuuint32_t), cudaMemcpyHostToDevice));
    printf("valid devices: %d\n", cudaSetValidDevices(&only, 1));
    cudaPointerAttributes attributes;
    cudaHostAlloc(&pinned, 4, cudaHostAllocMapped), cudaPointerGetAttributes(&attributes, pinned);
    printf("pinned: %d\n", attributes.type == cudaMemoryTypeHost);
}
