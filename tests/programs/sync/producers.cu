// Warps that wait for each other, by each means that CUDA has, beside kernels that share their helpers and need nothing.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cstdio>
#include <cuda/barrier>
#include <cuda/latch>
#include <cuda/pipeline>
#include <cuda/semaphore>
#include <cuda_awbarrier_primitives.h>
#include <new>
namespace cg = cooperative_groups;
#pragma nv_diag_suppress static_var_with_dynamic_init

constexpr int MOST = 1024, ROUNDS = 5;
constexpr auto BLOCK = cuda::thread_scope_block;

__device__ int own_rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }

__global__ void plain(int *out) { out[own_rank()] = 3 * cg::this_thread_block().thread_rank() + blockDim.z; }

// Each warp waits for the next one's flag, in a block with three axes whose last warp is not full.
__global__ void __launch_bounds__(120) flags(int *out) {
    __shared__ volatile int ready[4], values[4];
    const int rank = own_rank(), warp = rank / 32;
    if (rank < 4) ready[rank] = 0;
    __syncthreads();
    if (warp < 3) {
        while (!ready[warp + 1]) {}
    }
    const int value = (warp < 3 ? 2 * values[warp + 1] : 0) + warp;
    __syncwarp(warp < 3 ? ~0u : 0xffffff);
    if (rank % 32 == 0) {
        values[warp] = value;
        __threadfence_block();
        ready[warp] = 1;
    }
    out[rank] = value * 1000 + threadIdx.z * 100 + threadIdx.y * 10 + threadIdx.x + blockDim.z;
}

template <int Stages>
__global__ void staged(int *out, const int *in) {
    __shared__ int buffers[Stages][64];
    __shared__ cuda::pipeline_shared_state<BLOCK, Stages> state;
    auto block = cg::this_thread_block();
    const int rank = block.thread_rank();
    auto pipe = cuda::make_pipeline(block, &state, rank < 32 ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer);
    int sum = 0;
    for (int round = 0; round < ROUNDS; ++round) {
        if (rank < 32) {
            pipe.producer_acquire();
            cuda::memcpy_async(&buffers[round % Stages][2 * rank], in + 64 * round + 2 * rank, cuda::aligned_size_t<4>(8), pipe);
            pipe.producer_commit();
        } else {
            pipe.consumer_wait();
            sum = 3 * sum + buffers[round % Stages][95 - rank];
            pipe.consumer_release();
        }
    }
    out[rank] = sum;
}

// Every thread takes both roles, so the block may have any size.
__global__ void unified(int *out, const int *in) {
    __shared__ int buffers[2][64], own[MOST];
    __shared__ cuda::pipeline_shared_state<BLOCK, 2> state;
    auto block = cg::this_thread_block();
    auto pipe = cuda::make_pipeline(block, &state);
    cuda::pipeline<cuda::thread_scope_thread> alone = cuda::make_pipeline();
    alone.producer_acquire();
    cuda::memcpy_async(own + threadIdx.x, in + threadIdx.x, sizeof(int), alone);
    alone.producer_commit();
    cuda::pipeline_consumer_wait_prior<0>(alone);
    int sum = own[threadIdx.x];
    for (int round = 0, fetched = 0; round < ROUNDS; ++round) {
        for (; fetched < ROUNDS && fetched < round + 2; ++fetched) {
            pipe.producer_acquire();
            cuda::memcpy_async(block, buffers[fetched % 2], in + 64 * fetched, sizeof *buffers, pipe);
            pipe.producer_commit();
        }
        pipe.consumer_wait();
        sum = 3 * sum + buffers[round % 2][threadIdx.x * 7 % 64];
        pipe.consumer_release();
    }
    out[threadIdx.x] = sum;
}

struct CountPhase {
    int *phases;
    __device__ void operator()() { ++*phases; }
};

// Lanes of each warp drop out one after another.
__global__ void dropping(int *out) {
    using Barrier = cuda::barrier<BLOCK, CountPhase>;
    __shared__ alignas(Barrier) char storage[sizeof(Barrier)];
    __shared__ int phases;
    Barrier &barrier = *reinterpret_cast<Barrier *>(storage);
    if (threadIdx.x == 0) phases = 0, new (storage) Barrier(blockDim.x, CountPhase{&phases});
    __syncthreads();
    for (int round = 0; round < ROUNDS; ++round) {
        if (threadIdx.x % 8 == round) {
            barrier.arrive_and_drop();
            return;
        }
        barrier.arrive_and_wait();
        out[threadIdx.x] += phases;
    }
}

__global__ void signalled(int *out) {
    using Semaphore = cuda::counting_semaphore<BLOCK, 2>;
    __shared__ alignas(8) char storage[3][8];
    __shared__ int slots[2], total;
    Semaphore &empty = *(Semaphore *)storage[0], &full = *(Semaphore *)storage[1];
    auto &done = *(cuda::latch<BLOCK> *)storage[2];
    if (threadIdx.x == 0) new (&empty) Semaphore(2), new (&full) Semaphore(0), new (&done) cuda::latch<BLOCK>(1), total = 0;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int round = 0; round < ROUNDS; ++round) {
            full.acquire();
            total = 3 * total + slots[round % 2];
            empty.release();
        }
        done.count_down();
    } else if (threadIdx.x == 32) {
        for (int round = 0; round < ROUNDS; ++round) {
            empty.acquire();
            slots[round % 2] = round + 1;
            full.release();
        }
    } else if (threadIdx.x >= 64) {
        done.wait();
        out[threadIdx.x] = total;
    }
}

__device__ void wait_for_parity(unsigned barrier, int parity) {
    asm volatile("{\n.reg .pred p;\nAGAIN: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1;\n@!p bra AGAIN;\n}" ::"r"(barrier), "r"(parity) : "memory");
}

__global__ void in_assembly(int *out) {
    __shared__ __mbarrier_t full, empty;
    __shared__ int buffer[32];
    const unsigned full_address = __cvta_generic_to_shared(&full), empty_address = __cvta_generic_to_shared(&empty);
    if (threadIdx.x == 0) {
        asm volatile("mbarrier.init.shared.b64 [%0], 32;" ::"r"(full_address) : "memory");
        __mbarrier_init(&empty, 64);
    }
    __syncthreads();
    int sum = 0;
    for (int round = 0; round < ROUNDS; ++round) {
        if (threadIdx.y == 0 && threadIdx.x >= 32) {
            buffer[threadIdx.x - 32] = round * threadIdx.x;
            asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(full_address) : "memory");
            const __mbarrier_token_t token = __mbarrier_arrive(&empty);
            while (!__mbarrier_test_wait(&empty, token)) {}
        } else {
            wait_for_parity(full_address, round & 1);
            sum = 3 * sum + buffer[31 - threadIdx.x];
            unsigned long long state;
            asm volatile("mbarrier.arrive.shared.b64 %0, [%1];" : "=l"(state) : "r"(empty_address) : "memory");
        }
    }
    out[threadIdx.x] = sum;
}

// The order of a float sum shows in its bits.
template <unsigned Size>
__global__ void large_sums(int *out, const int *in) {
    const auto tile = cg::tiled_partition<Size>(cg::this_thread_block());
    const float value = 1.0f / (in[threadIdx.x] + 1);
    const float results[] = {cg::reduce(tile, value, cg::plus<float>()), cg::inclusive_scan(tile, value), cg::exclusive_scan(tile, value),
                             float(tile.shfl(double(value), 40))};
    for (float result : results) out[threadIdx.x] = 31u * out[threadIdx.x] + __float_as_uint(result);
    tile.sync();
    out[threadIdx.x] += tile.thread_rank() * tile.size() + tile.meta_group_size();
}

int *in, *out;

void show(const char *name) {
    const cudaError_t status = cudaDeviceSynchronize();
    unsigned checksum = 0;
    for (int i = 0; i < MOST; ++i) checksum = 31 * checksum + out[i], out[i] = 0;
    printf("%s: %u, status %d\n", name, checksum, int(status));
}

int main() {
    cudaMallocManaged(&in, MOST * sizeof(int));
    cudaMallocManaged(&out, MOST * sizeof(int));
    for (int i = 0; i < MOST; ++i) in[i] = i * i % 97, out[i] = 0;
    plain<<<1, dim3(64, 4, 4)>>>(out);
    show("plain");
    flags<<<1, dim3(5, 8, 3)>>>(out);
    show("flags");
    staged<2><<<1, 96>>>(out, in);
    show("staged");
    void *arguments[] = {&out, &in};
    cudaLaunchKernel((void *)staged<3>, dim3(1), dim3(96), arguments, 0, nullptr);
    show("staged, by its address");
    unified<<<1, MOST>>>(out, in);
    show("unified");
    dropping<<<1, 96>>>(out);
    show("dropping");
    signalled<<<1, 96>>>(out);
    show("signalled");
    in_assembly<<<1, 64>>>(out);
    show("in assembly");
    large_sums<64><<<1, 128>>>(out, in);
    show("tiles of 64");
    large_sums<512><<<1, MOST>>>(out, in);
    show("tiles of 512");
    return cudaGetLastError() != cudaSuccess;
}
