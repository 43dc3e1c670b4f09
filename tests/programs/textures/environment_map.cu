// A renderer's environment map, sampled in many directions.
#include <cstdio>
#include <vector>

__device__ float next(unsigned &s) { s = s * 747796405u + 2891336453u; return (int)(s ^ s >> 15) * 0x1p-29f; }

__global__ void shade(cudaTextureObject_t sky, unsigned *digests) {
    unsigned s = blockIdx.x * blockDim.x + threadIdx.x + 1, h = 0;
    for (int i = 0; i < 40; i++) {
        float x = next(s), y = next(s), z = next(s);
        h = h * 31 + __float_as_uint(texCubemap<float>(sky, x, y, z));
    }
    atomicAdd(digests + blockIdx.x, h);
}

int main() {
    const int N = 500;
    std::vector<float> faces(6 * N * N);
    for (size_t i = 0; i < faces.size(); i++) faces[i] = (i * 2654435761u) % 1000;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaArray_t cube;
    cudaMalloc3DArray(&cube, &format, make_cudaExtent(N, N, 6), cudaArrayCubemap);
    cudaMemcpy3DParms p = {};
    p.srcPtr = make_cudaPitchedPtr(faces.data(), N * 4, N, N); p.dstArray = cube; p.extent = make_cudaExtent(N, N, 6); p.kind = cudaMemcpyHostToDevice;
    cudaMemcpy3D(&p);
    unsigned *digests;
    cudaMallocManaged(&digests, 16);
    for (auto filter : {cudaFilterModePoint, cudaFilterModeLinear}) {
        cudaResourceDesc r = {};
        r.resType = cudaResourceTypeArray; r.res.array.array = cube;
        cudaTextureDesc d = {};
        d.normalizedCoords = 1; d.filterMode = filter;
        cudaTextureObject_t sky;
        cudaCreateTextureObject(&sky, &r, &d, NULL);
        cudaMemset(digests, 0, 16);
        shade<<<4, 64>>>(sky, digests);
        cudaDeviceSynchronize();
        printf("%08x %08x %08x %08x\n", digests[0], digests[1], digests[2], digests[3]);
    }
}
