// A solver that reads its fields through textures: doubles as int2, pitched planes that swap, and a window into a plane.
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <vector>

static __inline__ __device__ double fetch_double(cudaTextureObject_t t, int i) {
    int2 v = tex1Dfetch<int2>(t, i);
    return __hiloint2double(v.y, v.x);
}

__global__ void spmv(cudaTextureObject_t x, const int *cols, double *y, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n) return;
    double sum = 0;
    for (int k = 0; k < 4; k++) sum += fetch_double(x, cols[k * n + row]);
    y[row] = sum;
}

__global__ void jacobi(cudaTextureObject_t in, float *out, size_t pitch, int w, int h) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < w && y < h)
        ((float *)((char *)out + y * pitch))[x] =
            0.25f * (tex2D<float>(in, x - 1, y) + tex2D<float>(in, x + 1, y) + tex2D<float>(in, x, y - 1) + tex2D<float>(in, x, y + 1));
}

__global__ void scale(float *p, int n) { int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) p[i] *= 2; }
__global__ void reversed(cudaTextureObject_t t, float *out, int n) { int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) out[i] = tex1Dfetch<float>(t, n - 1 - i); }

cudaTextureObject_t plane(float *p, size_t pitch, int w, int h, cudaTextureAddressMode mode) {
    cudaResourceDesc res;
    memset(&res, 0, sizeof(cudaResourceDesc));
    res.resType = cudaResourceTypePitch2D;
    res.res.pitch2D.devPtr = p;
    res.res.pitch2D.pitchInBytes = pitch;
    res.res.pitch2D.width = w;
    res.res.pitch2D.height = h;
    res.res.pitch2D.desc = cudaCreateChannelDesc(32, 0, 0, 0, cudaChannelFormatKindFloat);
    cudaTextureDesc desc = {};
    desc.addressMode[0] = desc.addressMode[1] = mode;
    desc.borderColor[0] = 8.f;
    cudaTextureObject_t t;
    if (cudaCreateTextureObject(&t, &res, &desc, NULL)) puts("no plane");
    return t;
}

template <class Texel> cudaTextureObject_t linear(void *p, size_t bytes) {
    cudaResourceDesc res = {};
    res.resType = cudaResourceTypeLinear;
    res.res.linear = {p, cudaCreateChannelDesc<Texel>(), bytes};
    cudaTextureDesc desc = {};
    cudaTextureObject_t t;
    if (cudaCreateTextureObject(&t, &res, &desc, 0)) puts("no line");
    return t;
}

int main() {
    cudaDeviceProp prop;
    cudaGetDeviceProperties(&prop, 0);
    int widest = 0;
    cudaDeviceGetAttribute(&widest, cudaDevAttrMaxTexture2DLinearWidth, 0);
    printf("fits %d %d %d %d %d\n", prop.maxTexture2D[0] >= 16384, prop.maxTexture3D[2] >= 2048, prop.textureAlignment > 0, prop.texturePitchAlignment > 0, widest >= 16384);
    const int N = 300, W = 45, H = 20;
    double *x, *y;
    int *cols;
    cudaMallocManaged(&x, N * 8); cudaMallocManaged(&y, N * 8); cudaMallocManaged(&cols, 4 * N * 4);
    for (int i = 0; i < N; i++) x[i] = 1.0 / (i + 1);
    for (int i = 0; i < 4 * N; i++) cols[i] = i % 11 == 0 ? -1 : i * 37 % N;
    spmv<<<3, 128>>>(linear<int2>(x, N * 8), cols, y, N);
    cudaDeviceSynchronize();
    printf("%.17g %.17g %.17g\n", y[0], y[11], y[N - 1]);

    float *field[2];
    size_t pitch;
    cudaTextureObject_t tex[2];
    for (int i = 0; i < 2; i++) {
        cudaMallocPitch(&field[i], &pitch, W * 4, H);
        cudaMemset2D(field[i], pitch, 0, W * 4, H);
        tex[i] = plane(field[i], pitch, W, H, cudaAddressModeBorder);
    }
    for (int step = 0; step < 6; step++) {
        jacobi<<<dim3(3, 3), dim3(16, 8)>>>(tex[0], field[1], pitch, W, H);
        std::swap(tex[0], tex[1]);
        std::swap(field[0], field[1]);
    }
    jacobi<<<dim3(1, 1), dim3(16, 8)>>>(plane((float *)((char *)field[0] + 2 * pitch), pitch, 9, 5, cudaAddressModeClamp), field[1], pitch, 16, 8);
    std::vector<float> host(W * H);
    for (float *f : field) {
        cudaMemcpy2D(host.data(), W * 4, f, pitch, W * 4, H, cudaMemcpyDeviceToHost);
        double sum = 0;
        for (int i = 0; i < W * H; i++) sum += host[i] * (i % 7);
        printf("%.9f\n", sum);
    }

    float *a, *b;
    cudaMallocManaged(&a, 1024); cudaMallocManaged(&b, 1024);
    for (int i = 0; i < 256; i++) a[i] = i;
    cudaTextureObject_t over_a = linear<float>(a, 1024);
    scale<<<2, 128>>>(a, 256);
    reversed<<<2, 128>>>(over_a, b, 256);
    scale<<<2, 128>>>(a, 256);
    cudaDeviceSynchronize();
    printf("%g %g %g\n", b[0], b[200], a[3]);
}
