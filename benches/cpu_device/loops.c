// The loops of kernels.cu in plain C, with blocks and threads as the outer loops.
#include "workloads.h"

__attribute__((noinline)) void add(const float *a, const float *b, float *c, int n) {
    for (int i = 0; i < n; i++) c[i] = a[i] + b[i];
}

__attribute__((noinline)) void multiply(const float *a, const float *b, float *c, int n) {
    for (int row = 0; row < n; row += TILE)
        for (int column = 0; column < n; column += TILE) {
            float left[TILE][TILE], right[TILE][TILE], sum[TILE][TILE] = {{0}};
            for (int t = 0; t < n; t += TILE) {
                for (int y = 0; y < TILE; y++)
                    for (int x = 0; x < TILE; x++) {
                        left[y][x] = a[(row + y) * n + t + x];
                        right[y][x] = b[(t + y) * n + column + x];
                    }
                for (int y = 0; y < TILE; y++)
                    for (int x = 0; x < TILE; x++)
                        for (int k = 0; k < TILE; k++) sum[y][x] += left[y][k] * right[k][x];
            }
            for (int y = 0; y < TILE; y++)
                for (int x = 0; x < TILE; x++) c[(row + y) * n + column + x] = sum[y][x];
        }
}

int main(void) {
    float *a = numbers(LARGE, 0), *b = numbers(LARGE, 3), *c = numbers(LARGE, 0);
    MEASURE("vector add, 2^24", add(a, b, c, LARGE), c, LARGE);
    MEASURE("vector add, 2^18", add(a, b, c, SMALL), c, SMALL);
    MEASURE("tiled matmul, 512", multiply(a, b, c, SIDE), c, SIDE * SIDE);
}
