// Relies on libcu++'s atomics, bit functions, limits and containers, on the device and on the host.
#include "checksums.h"
#include <cuda/atomic>
#include <cuda/cmath>
#include <cuda/functional>
#include <cuda/std/array>
#include <cuda/std/bit>
#include <cuda/std/complex>
#include <cuda/std/limits>
#include <cuda/std/span>
#include <cuda/std/tuple>
#include <cuda/std/utility>
#include <cuda_fp16.h>

namespace cs = cuda::std;

struct Totals {
    cuda::atomic<int, cuda::thread_scope_device> sum, least;
    cuda::std::atomic<unsigned long long> product;
    cuda::atomic<unsigned char> bits;
    cuda::atomic<int *> cursor;
    float weight;
};

__host__ __device__ void contribute(Totals &totals, int v) {
    totals.sum.fetch_add(v, cuda::memory_order_relaxed);
    totals.sum--;
    totals.least.fetch_min(10 - v);
    totals.bits ^= v;
    totals.cursor += 2;
    cuda::atomic_ref<float, cuda::thread_scope_device>(totals.weight).fetch_sub(v * 0.5f);
    unsigned long long seen = totals.product.load(cuda::std::memory_order_acquire);
    while (!totals.product.compare_exchange_weak(seen, seen * (2 * v + 1), cuda::std::memory_order_acq_rel)) {}
    cuda::atomic_thread_fence(cuda::memory_order_seq_cst, cuda::thread_scope_device);
}

template <typename T>
__device__ unsigned limits() {
    using Limits = cuda::std::numeric_limits<T>;
    const T all[] = {Limits::max(), Limits::lowest(), Limits::min(), Limits::epsilon(), Limits::infinity()};
    unsigned check = 0;
    for (T limit : all) check = check * 31 + cs::bit_cast<unsigned>(float(limit));
    return check;
}

__global__ void library(Results *results, Totals *totals) {
    Recorder record{results};
    const unsigned t = threadIdx.x, v = t * t * 2654435761u >> t % 32;
    contribute(*totals, t);
    const unsigned char small = v;
    record("counts", cs::popcount(v) + 64 * cs::countl_zero(small) + 4096 * cs::countr_zero(v) + cs::countl_one(v) + cs::countr_one(small));
    record("powers", cs::bit_ceil(t) + 3 * cs::bit_floor(v) + 5 * cs::bit_width(v) + cs::has_single_bit(t));
    record("rotations", cs::rotl(v, t) + 3 * cs::rotr(v, int(t) - 40) + cs::rotl(small, 11));
    record("limits", limits<float>() + 3 * limits<__half>() + cuda::std::numeric_limits<int>::max());
    cuda::std::array<unsigned, 4> values = {t, v, 3, 4};
    cuda::std::swap(values[0], values[3]);
    unsigned folded = 0;
    for (unsigned value : cuda::std::span<const unsigned>(values).subspan(1)) folded = folded * 7 + value;
    const auto [low, high] = cuda::std::make_tuple(cuda::minimum<>{}(t, 9u), cuda::maximum<unsigned>{}(t, 40));
    record("containers", folded + low * high + cuda::ceil_div(t, 7u) + cuda::std::plus<>{}(t, 1));
    const auto z = cuda::std::complex<float>(t, 2) * cuda::std::complex<float>(3, -1);
    const auto half = cuda::proclaim_return_type<int>([](int x) { return x / 2; });
    record("complex", half(int(z.real() * 100 + z.imag())));
}

int main() {
    static int cells[1024];
    Totals totals{{0}, {0}, {1}, {0}, {cells}, 0}, *device;
    cudaMalloc(&device, sizeof(Totals));
    cudaMemcpy(device, &totals, sizeof(Totals), cudaMemcpyHostToDevice);
    report([&](Results *results) { library<<<1, 70>>>(results, device); });
    cudaMemcpy(&totals, device, sizeof(Totals), cudaMemcpyDeviceToHost);
    contribute(totals, 100);
    printf("%d %d %llu %d %d %g\n", totals.sum.load(), int(totals.least), totals.product.load(),
           totals.bits.exchange(0), int(totals.cursor.load() - cells), totals.weight);
    return cudaGetLastError() != cudaSuccess;
}
