// The texture and surface references of CUDA 11. CUDA 13 has none, so the output was recorded from a twin with objects.
#include <cstdio>

texture<float> line;
static texture<uchar4, cudaTextureType2D, cudaReadModeNormalizedFloat> image, pitched;
texture<int2, 1, cudaReadModeElementType> doubles;
surface<void, 2> canvas;
#define VOLUME(name) texture<short, 3> name
VOLUME(volume);

__device__ float4 operator*(float4 v, float scale) { return make_float4(v.x * scale, v.y * scale, v.z * scale, v.w * scale); }

template <class T>
__device__ float red(const texture<T, 2, cudaReadModeNormalizedFloat> from, float x, float y) {
    return (tex2D(from, x, y) * 256).x;
}

__global__ void read(float *out) {
    const int2 halves = tex1Dfetch(doubles, 1);
    out[0] = tex1Dfetch(line, 2), out[1] = tex1Dfetch(line, 100), out[2] = __hiloint2double(halves.y, halves.x);
    out[3] = red(image, 1.2f, 0.7f), out[4] = tex2D(pitched, 1, 1).y, out[5] = tex3D(volume, 1, 0, 5);
}

__global__ void paint() { surf2Dwrite(make_uchar4(200, 0, 0, 0), canvas, 4, 0); }

int main() {
    float *out, *numbers;
    double *wide;
    uchar4 *rows;
    cudaMallocManaged(&out, 6 * sizeof(float));
    cudaMallocManaged(&numbers, 1024);
    cudaMallocManaged(&wide, 2 * sizeof(double));
    cudaMallocManaged(&rows, 1024);
    for (int i = 0; i < 256; ++i) numbers[i] = i + 0.5f, rows[i] = make_uchar4(7 * i, i, 0, 0);
    wide[1] = 1e10;
    const auto show = [&](const char *name) {
        read<<<1, 1>>>(out);
        cudaDeviceSynchronize();
        printf("%s: %g %g %g %g %g %g\n", name, out[0], out[1], out[2], out[3], out[4], out[5]);
    };

    cudaArray *plane, *box;
    const cudaChannelFormatDesc bytes = cudaCreateChannelDesc<uchar4>();
    cudaMallocArray(&plane, &bytes, 4, 4, cudaArraySurfaceLoadStore);
    cudaMemcpyToArray(plane, 0, 0, rows, 64, cudaMemcpyDefault);
    short corners[] = {1, -2, 3, -4, 5, -6, 7, -8};
    cudaMalloc3DArray(&box, &volume.channelDesc, make_cudaExtent(2, 2, 2));
    cudaMemcpy3DParms copy = {0};
    copy.srcPtr = make_cudaPitchedPtr(corners, 4, 2, 2), copy.dstArray = box;
    copy.extent = make_cudaExtent(2, 2, 2), copy.kind = cudaMemcpyHostToDevice;
    cudaMemcpy3D(&copy);

    size_t offset = 1;
    cudaBindTexture(&offset, line, numbers, 10 * sizeof(float));
    cudaBindTexture(0, doubles, wide, 2 * sizeof(double));
    cudaBindTextureToArray(image, plane, bytes);
    cudaBindTexture2D(nullptr, &pitched, rows, &bytes, 4, 2, 512);
    cudaBindTextureToArray(volume, box);
    show("bound");
    image.filterMode = cudaFilterModeLinear;
    show("filtered, without binding again");
    image.normalized = true;
    show("normalised");
    image.addressMode[0] = image.addressMode[1] = cudaAddressModeWrap;
    cudaBindSurfaceToArray(canvas, plane);
    paint<<<1, 1>>>();
    show("wrapped");
    image.normalized = 0;
    cudaUnbindTexture(line);
    cudaBindTexture(nullptr, line, numbers + 128, 512);
    show("painted, and bound again");
    printf("offset %zu\n", offset);
    return cudaGetLastError() != cudaSuccess;
}
