// Warps that form a chain through rings in shared memory, in a kernel that is a template and is launched through a wrapper.
#include <cstdio>
#include <cuda/atomic>

template <int Depth> struct Ring {
    int slots[Depth][32];
    int head, tail;
    __device__ void push(int v, int n) {
        while (n - *(volatile int *)&tail >= Depth) __nanosleep(10);
        ((volatile int *)slots[n % Depth])[threadIdx.x] = v;
        __threadfence_block();
        __syncwarp();
        if (threadIdx.x == 0) cuda::atomic_ref<int, cuda::thread_scope_block>(head).store(n + 1);
    }
    __device__ int pop(int n) {
        while (cuda::atomic_ref<int, cuda::thread_scope_block>(head).load() <= n) {}
        int v = ((volatile int *)slots[n % Depth])[31 - threadIdx.x];
        __syncwarp();
        if (threadIdx.x == 0) atomicAdd(&tail, 1);
        return v;
    }
};

enum class Role { Load, Square, Store };

template <int Depth> __global__ void __launch_bounds__(96) chain(const int *in, int *out, int rounds) {
    extern __shared__ __align__(16) unsigned char memory[];
    auto *rings = reinterpret_cast<Ring<Depth> *>(memory);
    if (threadIdx.x == 0 && threadIdx.y < 2) rings[threadIdx.y].head = rings[threadIdx.y].tail = 0;
    __syncthreads();
    in += blockIdx.x * rounds * 32;
    int sum = 0;
    switch (static_cast<Role>(threadIdx.y)) {
    case Role::Load: for (int n = 0; n < rounds; n++) rings[0].push(in[n * 32 + threadIdx.x], n); break;
    case Role::Square: for (int n = 0; n < rounds; n++) { int v = rings[0].pop(n); rings[1].push(v * v + __shfl_xor_sync(~0u, v, 1), n); } break;
    case Role::Store:
        for (int n = 0; n < rounds; n++) sum += rings[1].pop(n) * (n + 1);
        out[blockIdx.x * 32 + threadIdx.x] = sum + blockDim.y + blockDim.z;
    }
}

template <class Kernel, class... Args> void launch(Kernel kernel, size_t shared, Args... args) { kernel<<<2, dim3(32, 3), shared>>>(args...); }

int main() {
    int *in, *out;
    cudaMallocManaged(&in, 2 * 9 * 32 * 4); cudaMallocManaged(&out, 256);
    for (int i = 0; i < 2 * 9 * 32; i++) in[i] = i % 23;
    chain<2><<<2, dim3(32, 3), 2 * sizeof(Ring<2>)>>>(in, out, 9);
    cudaDeviceSynchronize();
    printf("%d %d %d\n", out[0], out[31], out[63]);
    auto kernel = chain<4>;
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 4096);
    launch(kernel, 2 * sizeof(Ring<4>), in, out, 7);
    cudaDeviceSynchronize();
    printf("%d %d %d\n", out[0], out[31], out[63]);
}
