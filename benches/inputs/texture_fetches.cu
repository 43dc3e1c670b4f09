// Fetches of one float, each beside the loads that a programmer would write for it. Every kernel runs one wavefront.
// `waveport run benches/inputs/texture_fetches.cu --stats FILE` counts their instructions.
constexpr int THREADS = 64, SIZE = 32;

struct Image {
    const float *texels;
    int width, height, pitch;

    __device__ __forceinline__ float at(int x, int y) const {
        return texels[min(max(y, 0), height - 1) * pitch + min(max(x, 0), width - 1)];
    }
};

struct IndexByHand {
    Image image;
    __device__ __forceinline__ float operator()(float x, float) const {
        return unsigned(x) < image.width ? image.texels[unsigned(x)] : 0;
    }
};
struct PointByHand {
    Image image;
    __device__ __forceinline__ float operator()(float x, float y) const { return image.at(floorf(x), floorf(y)); }
};
struct BilinearByHand {
    Image image;
    __device__ __forceinline__ float operator()(float x, float y) const {
        const float left = floorf(x - 0.5f), top = floorf(y - 0.5f), across = x - 0.5f - left, down = y - 0.5f - top;
        const int i = left, j = top;
        return (1 - down) * ((1 - across) * image.at(i, j) + across * image.at(i + 1, j)) +
               down * ((1 - across) * image.at(i, j + 1) + across * image.at(i + 1, j + 1));
    }
};

struct Index {
    cudaTextureObject_t texture;
    __device__ __forceinline__ float operator()(float x, float) const { return tex1Dfetch<float>(texture, unsigned(x)); }
};
struct Point {
    cudaTextureObject_t texture;
    __device__ __forceinline__ float operator()(float x, float y) const { return tex2D<float>(texture, x, y); }
};
struct Bilinear : Point {};

#define KERNELS(Fetch)                                                                         \
    __global__ void once##Fetch(Fetch fetch, const float2 *places, float *out) {               \
        out[threadIdx.x] = fetch(places[threadIdx.x].x, places[threadIdx.x].y);                \
    }                                                                                          \
    __global__ void often##Fetch(Fetch fetch, const float2 *places, float *out, int fetches) { \
        float sum = 0;                                                                         \
        for (const float2 *place = places + threadIdx.x; fetches-- > 0; place += THREADS)      \
            sum += fetch(place->x, place->y);                                                  \
        out[threadIdx.x] = sum;                                                                \
    }                                                                                          \
    void run(Fetch fetch, const float2 *places, float *out) {                                  \
        once##Fetch<<<1, THREADS>>>(fetch, places, out);                                       \
        cudaDeviceSynchronize();                                                               \
        often##Fetch<<<1, THREADS>>>(fetch, places, out, 100);                                 \
        cudaDeviceSynchronize();                                                               \
    }
KERNELS(IndexByHand)
KERNELS(PointByHand)
KERNELS(BilinearByHand)
KERNELS(Index)
KERNELS(Point)
KERNELS(Bilinear)

cudaTextureObject_t texture_over(const cudaResourceDesc &resource, cudaTextureFilterMode filter) {
    cudaTextureDesc sampling = {{cudaAddressModeClamp, cudaAddressModeClamp}, filter};
    cudaTextureObject_t texture;
    cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
    return texture;
}

int main() {
    float *texels, *out;
    float2 *places;
    cudaMallocManaged(&texels, SIZE * SIZE * sizeof *texels);
    cudaMallocManaged(&places, 100 * THREADS * sizeof *places);
    cudaMalloc(&out, THREADS * sizeof *out);
    for (int i = 0; i < SIZE * SIZE; ++i) texels[i] = 1 + i % 7;
    for (int i = 0; i < 100 * THREADS; ++i) places[i] = {i % 100 * 0.3f, i % 70 * 0.4f};

    const Image image = {texels, SIZE, SIZE, SIZE};
    cudaResourceDesc line = {cudaResourceTypeLinear}, plane = {cudaResourceTypePitch2D};
    line.res.linear = {texels, cudaCreateChannelDesc<float>(), SIZE * sizeof *texels};
    plane.res.pitch2D = {texels, cudaCreateChannelDesc<float>(), SIZE, SIZE, SIZE * sizeof *texels};
    run(IndexByHand{image}, places, out);
    run(PointByHand{image}, places, out);
    run(BilinearByHand{image}, places, out);
    run(Index{texture_over(line, cudaFilterModePoint)}, places, out);
    run(Point{texture_over(plane, cudaFilterModePoint)}, places, out);
    run(Bilinear{{texture_over(plane, cudaFilterModeLinear)}}, places, out);
    return cudaGetLastError() != cudaSuccess;
}
