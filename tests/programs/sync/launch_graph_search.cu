// nvcc: -rdc=true
// A breadth-first search in which each thread launches a grid for a vertex with many edges.
#include <cstdio>
#include <vector>

__global__ static void visit(const int *__restrict__ edges, int count, int *level, int depth, int *found) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count && atomicCAS(&level[edges[i]], -1, depth + 1) == -1) atomicAdd(found, 1);
}

__global__ static void expand(const int *starts, const int *edges, int n, int *level, int depth, int *found) {
    int v = blockIdx.x * blockDim.x + threadIdx.x;
    if (v >= n || level[v] != depth) return;
    int count = starts[v + 1] - starts[v];
    if (count > 2) {
        visit<<<(count + 31) / 32, 32>>>(edges + starts[v], count, level, depth, found);
        return;
    }
    for (int e = starts[v]; e < starts[v + 1]; e++)
        if (atomicCAS(&level[edges[e]], -1, depth + 1) == -1) atomicAdd(found, 1);
}

__global__ void twice(int *level, int n) { int v = blockIdx.x * blockDim.x + threadIdx.x; if (v < n) level[v] *= 2; }

// A launch that cannot be made is an error for the thread that tried it, and for no other.
__global__ void misconfigured(int *level, int *errors) {
    twice<<<threadIdx.x != 1, threadIdx.x == 2 ? 2048 : 1>>>(level, 0);
    errors[threadIdx.x] = cudaPeekAtLastError() != cudaSuccess;
    errors[threadIdx.x] += 10 * (cudaGetLastError() == cudaErrorInvalidConfiguration);
    errors[threadIdx.x] += 100 * (cudaGetLastError() != cudaSuccess);
}

int main() {
    const int n = 300;
    int *starts, *edges, *level, *found;
    cudaMallocManaged(&starts, 4 * (n + 1)); cudaMallocManaged(&edges, 4 * 4000); cudaMallocManaged(&level, 4 * n); cudaMallocManaged(&found, 16);
    starts[0] = 0;
    for (int v = 0; v < n; v++) {
        int count = v % 50 == 1 ? 40 : 1 + v % 4;
        for (int e = 0; e < count; e++) edges[starts[v] + e] = (v * 13 + e * e * 7 + 1) % n;
        starts[v + 1] = starts[v] + count;
        level[v] = v ? -1 : 0;
    }
    for (int depth = 0; depth == 0 || *found; depth++) {
        *found = 0;
        void *args[] = {&starts, &edges, (void *)&n, &level, &depth, &found};
        if (depth % 2) cudaLaunchKernel((void *)expand, 3, 128, args, 0, 0);
        else expand<<<3, 128>>>(starts, edges, n, level, depth, found);
        cudaDeviceSynchronize();
        printf("%d ", *found);
    }
    twice<<<3, 128>>>(level, n);
    misconfigured<<<1, 4>>>(level, found);
    printf("\n%d", (int)cudaDeviceSynchronize());
    printf(" %d, %d %d %d %d\n", level[77], found[0], found[1], found[2], found[3]);
}
