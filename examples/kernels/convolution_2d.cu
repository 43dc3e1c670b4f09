// Convolves an image with a filter in constant memory.
#include <cstdio>
#include <cuda_runtime.h>

constexpr int RADIUS = 1, SIDE = 2 * RADIUS + 1;

__constant__ int filter[SIDE * SIDE];

__host__ __device__ int convolve_at(const int *image, const int *weights, int x, int y, int width, int height) {
    int sum = 0;
    for (int dy = -RADIUS; dy <= RADIUS; ++dy)
        for (int dx = -RADIUS; dx <= RADIUS; ++dx)
            if (x + dx >= 0 && x + dx < width && y + dy >= 0 && y + dy < height)
                sum += image[(y + dy) * width + x + dx] * weights[(dy + RADIUS) * SIDE + dx + RADIUS];
    return sum;
}

__global__ void convolve(int *result, const int *image, int width, int height) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) result[y * width + x] = convolve_at(image, filter, x, y, width, height);
}

int main() {
    const int width = 50, height = 30, pixels = width * height;
    const int sobel[SIDE * SIDE] = {-1, 0, 1, -2, 0, 2, -1, 0, 1};
    int *image, *result;
    cudaMallocManaged(&image, pixels * sizeof(int));
    cudaMallocManaged(&result, pixels * sizeof(int));
    for (int i = 0; i < pixels; ++i) image[i] = i * i % 251;

    cudaMemcpyToSymbol(filter, sobel, sizeof(sobel));
    convolve<<<dim3((width + 31) / 32, (height + 7) / 8), dim3(32, 8)>>>(result, image, width, height);
    cudaDeviceSynchronize();

    int wrong = 0;
    for (int i = 0; i < pixels; ++i) wrong += result[i] != convolve_at(image, sobel, i % width, i / width, width, height);
    printf("%d of %d pixels are wrong\n", wrong, pixels);
    return wrong != 0;
}
