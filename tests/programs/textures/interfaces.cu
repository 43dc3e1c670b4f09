// The ways to reach a texture or a surface: typed fetches, copies, the driver API, inline PTX, and refused calls.
// nvcc: -L/usr/local/cuda/lib64/stubs -lcuda
#include <cstdio>
#include <cstring>
#include <cuda.h>
#include <initializer_list>

constexpr int W = 6, H = 4, RESULTS = 16;

void show(const char *name, const int *values, int count) {
    cudaDeviceSynchronize();
    printf("%s:", name);
    for (int i = 0; i < count; ++i) printf(" %x", values[i]);
    printf("\n");
}

cudaResourceDesc resource_of(cudaArray_t array) {
    cudaResourceDesc resource = {};
    resource.res.array.array = array;
    return resource;
}

__global__ void typed(cudaTextureObject_t bytes, cudaTextureObject_t nothing, int *out) {
    const uchar4 whole = tex2D<uchar4>(bytes, 2.5f, 9);
    const short2 wider = tex2D<short2>(bytes, -1, 1.99f);
    *out++ = whole.x << 8 | whole.w, *out++ = wider.x << 8 | wider.y;
    *out++ = tex2D<signed char>(bytes, 5, 3), *out++ = tex2D<unsigned>(bytes, 1, 1);
    *out++ = tex2Dgather<uchar4>(bytes, 2, 2, 1).z, *out++ = tex3D<int>(bytes, 1, 1, 0);
    *out = tex1Dfetch<int>(nothing, 0);
}

__global__ void edges(cudaSurfaceObject_t plane, cudaSurfaceObject_t cube, int *out) {
    *out++ = surf2Dread<unsigned char>(plane, 100, -1, cudaBoundaryModeClamp);
    *out++ = surf2Dread<int4>(plane, 16, 9, cudaBoundaryModeClamp).w;
    *out++ = surf2Dread<short>(plane, 22, 2);
    surf2Dwrite(make_int2(1, 2), plane, -8, 1, cudaBoundaryModeClamp);
    surf2Dwrite(3, plane, 24, 0, cudaBoundaryModeZero);
    for (int face = 0; face < 6; ++face) surfCubemapwrite(10 + face, cube, 0, 0, face);
}

__global__ void assembly(cudaTextureObject_t linear, cudaTextureObject_t bytes, cudaSurfaceObject_t plane, int *out) {
    asm("tex.1d.v4.s32.s32 {%0, %1, %2, %3}, [%4, {%5}];" : "=r"(out[0]), "=r"(out[1]), "=r"(out[2]), "=r"(out[3]) : "l"(linear), "r"(3));
    asm("tex.level.2d.v4.u32.f32 {%0, %1, %2, %3}, [%4, {%5, %6}], %7;"
        : "=r"(out[4]), "=r"(out[5]), "=r"(out[6]), "=r"(out[7]) : "l"(bytes), "f"(3.5f), "f"(2.0f), "f"(0.0f));
    asm("tld4.b.2d.v4.u32.f32 {%0, %1, %2, %3}, [%4, {%5, %6}];"
        : "=r"(out[8]), "=r"(out[9]), "=r"(out[10]), "=r"(out[11]) : "l"(bytes), "f"(3.0f), "f"(2.0f));
    asm volatile("sust.b.2d.v2.b32.trap [%0, {%1, %2}], {%3, %4};" ::"l"(plane), "r"(8), "r"(0), "r"(7), "r"(9) : "memory");
    asm volatile("suld.b.2d.b32.clamp {%0}, [%1, {%2, %3}];" : "=r"(out[12]) : "l"(plane), "r"(400), "r"(3));
}

__global__ void normalised(CUtexObject texture, CUsurfObject surface, int *out) {
    out[0] = __float_as_int(tex2D<float>(texture, 1.3f, 0.4f));
    out[1] = surf2Dread<unsigned short>(surface, 4, 1);
}

// The second reads what the first writes, though no argument shows it, so the two must not be fused.
__global__ void count(int *to) { to[threadIdx.x] = 3 * threadIdx.x; }
__global__ void reverse(cudaTextureObject_t from, int *to) { to[threadIdx.x] = tex1Dfetch<int>(from, 127 - threadIdx.x); }

void driver(int *out) {
    unsigned short texels[H][W], back[2][W] = {};
    for (int i = 0; i < W * H; ++i) texels[i / W][i % W] = 2000 * i;
    CUDA_ARRAY3D_DESCRIPTOR shape = {W, H, 0, CU_AD_FORMAT_UNSIGNED_INT16, 1, CUDA_ARRAY3D_SURFACE_LDST};
    CUarray array;
    cuArray3DCreate(&array, &shape);
    CUDA_MEMCPY2D in = {};
    in.srcMemoryType = CU_MEMORYTYPE_HOST, in.srcHost = texels, in.srcPitch = sizeof *texels;
    in.dstMemoryType = CU_MEMORYTYPE_ARRAY, in.dstArray = array, in.WidthInBytes = sizeof *texels, in.Height = H;
    cuMemcpy2D(&in);
    CUDA_MEMCPY3D part = {};
    part.srcMemoryType = CU_MEMORYTYPE_ARRAY, part.srcArray = array, part.srcXInBytes = 2, part.srcY = 2;
    part.dstMemoryType = CU_MEMORYTYPE_HOST, part.dstHost = back, part.dstPitch = sizeof *back, part.dstY = 1;
    part.WidthInBytes = 4, part.Height = part.Depth = 1;
    cuMemcpy3D(&part);
    CUDA_RESOURCE_DESC resource = {};
    resource.resType = CU_RESOURCE_TYPE_ARRAY, resource.res.array.hArray = array;
    CUDA_TEXTURE_DESC sampling = {};
    sampling.filterMode = CU_TR_FILTER_MODE_LINEAR, sampling.flags = CU_TRSF_NORMALIZED_COORDINATES;
    CUtexObject texture;
    CUsurfObject surface;
    cuTexObjectCreate(&texture, &resource, &sampling, nullptr);
    cuSurfObjectCreate(&surface, &resource);
    CUDA_ARRAY_DESCRIPTOR read;
    cuArrayGetDescriptor(&read, array);
    out[2] = back[1][1], out[3] = read.Format, out[4] = int(read.Height);
    normalised<<<1, 1>>>(texture, surface, out);
    show("driver", out, 5);
    cuTexObjectDestroy(texture), cuSurfObjectDestroy(surface), cuArrayDestroy(array);
}

void refusals(cudaArray_t array, const void *host) {
    const cudaChannelFormatDesc words = cudaCreateChannelDesc<int>(), three = cudaCreateChannelDesc(8, 8, 8, 0, cudaChannelFormatKindSigned);
    const cudaResourceDesc resource = resource_of(array);
    cudaTextureDesc blending = {};
    blending.filterMode = cudaFilterModeLinear;
    cudaArray_t unused;
    cudaTextureObject_t texture;
    const cudaError_t errors[] = {cudaMallocArray(&unused, &words, 0), cudaMallocArray(&unused, &three, 4),
                                  cudaMalloc3DArray(&unused, &words, make_cudaExtent(2, 3, 6), cudaArrayCubemap),
                                  cudaMemcpy2DToArray(array, 4, 0, host, W * 4, W * 4, H, cudaMemcpyHostToDevice),
                                  cudaMemcpy2DToArray(array, 0, 0, host, W * 4, W * 4, H, cudaMemcpyDeviceToHost),
                                  cudaCreateTextureObject(&texture, &resource, &blending, nullptr),
                                  cudaGetLastError(), cudaGetLastError(), cudaFreeArray(nullptr), cudaDestroyTextureObject(0)};
    printf("refused:");
    for (cudaError_t error : errors) printf(" %d", error != cudaSuccess);
    printf("\n");
}

void copies_from_device_memory(int *out) {
    const CUDA_ARRAY_DESCRIPTOR shape = {8, 0, CU_AD_FORMAT_SIGNED_INT32, 1};
    const CUdeviceptr memory = CUdeviceptr(out);
    CUarray array;
    for (int i = 0; i < 8; ++i) out[i] = 16 + i;
    cuArrayCreate(&array, &shape);
    cuMemcpyDtoA(array, 8, memory + 16, 16), cuMemcpyAtoD(memory, array, 12, 8);
    show("through an array", out, 3);
}

__global__ void second_row(cudaTextureObject_t rows, int *out) { out[0] = tex2D<int>(rows, 2, 1), out[1] = tex2D<int>(rows, 20, 1); }

void alignments(int *out) {
    const cudaChannelFormatDesc words = cudaCreateChannelDesc<int>();
    const cudaTextureDesc sampling = {};
    const CUDA_TEXTURE_DESC driver_sampling = {};
    cudaTextureObject_t texture;
    const auto create = [&](char *texels, size_t width, size_t pitch) {
        cudaResourceDesc resource = {cudaResourceTypePitch2D};
        resource.res.pitch2D = {texels, words, width, 2, pitch};
        return cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
    };
    cudaDeviceProp device;
    char *memory;
    size_t pitch, driver_pitch;
    cudaGetDeviceProperties(&device, 0);
    printf("alignments: %zu %zu %zu\n", device.textureAlignment, device.texturePitchAlignment, device.surfaceAlignment);
    for (size_t width : {1, 256, 513, 1025}) {
        CUdeviceptr rows;
        cudaPitchedPtr box;
        cudaMallocPitch(&memory, &pitch, width, 4), cuMemAllocPitch(&rows, &driver_pitch, width, 4, 4), cudaMalloc3D(&box, {width, 3, 2});
        printf("width %zu: pitches %zu %zu %zu, box %zu %zu, from the second row %d\n", width, pitch, driver_pitch, box.pitch, box.xsize,
               box.ysize, create(memory + pitch, 1, pitch));
    }
    for (size_t bytes : {0, 4, 16, 32, 48, 256, 512, 768}) {
        cudaResourceDesc line = {cudaResourceTypeLinear};
        CUDA_RESOURCE_DESC driver_line = {CU_RESOURCE_TYPE_LINEAR}, driver_rows = {CU_RESOURCE_TYPE_PITCH2D};
        line.res.linear = {memory + bytes, words, 64};
        driver_line.res.linear = {CUdeviceptr(memory) + bytes, CU_AD_FORMAT_FLOAT, 1, 64};
        driver_rows.res.pitch2D = {CUdeviceptr(memory), CU_AD_FORMAT_FLOAT, 1, 1, 2, bytes};
        printf("%zu as an offset: %d", bytes, cudaCreateTextureObject(&texture, &line, &sampling, nullptr));
        printf(" %d", cudaGetLastError());
        printf(" %d", create(memory + bytes, 1, 512));
        printf(" %d,", cuTexObjectCreate(&texture, &driver_line, &driver_sampling, nullptr));
        printf(" as a pitch: %d", create(memory, 1, bytes));
        printf(" %d\n", cuTexObjectCreate(&texture, &driver_rows, &driver_sampling, nullptr));
    }
    int numbers[64];
    for (int i = 0; i < 64; ++i) numbers[i] = i;
    cudaMemcpy(memory, numbers, sizeof numbers, cudaMemcpyHostToDevice);
    for (size_t short_pitch : {0, 32}) {
        out[0] = out[1] = -1;
        if (create(memory, 24, short_pitch) == cudaSuccess) second_row<<<1, 1>>>(texture, out);
        show("rows that overlap", out, 2);
    }
}

int main() {
    unsigned char host[W * H * 4];
    for (int i = 0; i < W * H * 4; ++i) host[i] = 2 * i + 1;
    int *out, *line, *other, copied[W * H];
    cudaMallocManaged(&out, RESULTS * sizeof(int));
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<uchar4>();
    cudaArray_t array, twin, cube;
    cudaMallocArray(&array, &format, W, H, cudaArrayTextureGather);
    cudaMallocArray(&twin, &format, W, H, cudaArraySurfaceLoadStore);
    cudaMalloc3DArray(&cube, &format, make_cudaExtent(1, 1, 6), cudaArrayCubemap | cudaArraySurfaceLoadStore);
    cudaMemcpyToArray(array, 0, 0, host, 8, cudaMemcpyHostToDevice);
    cudaMemcpyToArray(array, 8, 0, host + 8, sizeof host - 8, cudaMemcpyHostToDevice);
    cudaMemcpy2DArrayToArray(twin, 0, 0, array, 0, 0, W * 4, H);

    cudaResourceDesc resource = resource_of(array);
    cudaTextureDesc sampling = {};
    cudaTextureObject_t bytes, linear;
    cudaCreateTextureObject(&bytes, &resource, &sampling, nullptr);
    typed<<<1, 1>>>(bytes, 0, out);
    show("typed", out, 6);

    cudaSurfaceObject_t plane, faces;
    cudaCreateSurfaceObject(&plane, &(resource = resource_of(twin)));
    cudaCreateSurfaceObject(&faces, &(resource = resource_of(cube)));
    edges<<<1, 1>>>(plane, faces, out);
    show("edges", out, 3);
    cudaMemcpy3DParms copy = {};
    copy.srcArray = cube, copy.srcPos = make_cudaPos(0, 0, 2), copy.extent = make_cudaExtent(1, 1, 4);
    copy.dstPtr = make_cudaPitchedPtr(copied, 4, 1, 1), copy.kind = cudaMemcpyDeviceToHost;
    cudaMemcpy3DAsync(&copy);
    show("faces", copied, 4);

    cudaMalloc(&line, 128 * sizeof(int));
    cudaMalloc(&other, 128 * sizeof(int));
    resource.resType = cudaResourceTypeLinear;
    resource.res.linear = {line, cudaCreateChannelDesc<int>(), 128 * sizeof(int)};
    cudaCreateTextureObject(&linear, &resource, &sampling, nullptr);
    count<<<1, 128>>>(line);
    reverse<<<1, 128>>>(linear, other);
    cudaMemcpy(copied, other, sizeof copied, cudaMemcpyDeviceToHost);
    show("reversed", copied, 3);
    assembly<<<1, 1>>>(linear, bytes, plane, out);
    show("assembly", out, 13);
    cudaMemcpyFromArray(copied, twin, 4, 0, 9 * sizeof(int), cudaMemcpyDeviceToHost);
    show("surface", copied, 9);

    cudaGetTextureObjectResourceDesc(&resource, bytes);
    printf("read back: %d\n", resource.res.array.array == array);
    driver(out);
    refusals(array, host);
    copies_from_device_memory(out);
    alignments(out);
}
