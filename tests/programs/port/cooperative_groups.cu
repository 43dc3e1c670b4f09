// Relies on every kind of cooperative group numbering its threads as CUDA does, in a block of three warps.
#include "checksums.h"
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/atomic>
#include <cuda/memory>

namespace cg = cooperative_groups;

struct Triple {
    char a;
    double b;
    short c;
};

__device__ unsigned place(const cg::thread_group &group) {
    group.sync();
    return group.thread_rank() * 1000 + group.size();
}

template <typename Group>
__device__ void exercise(Recorder &record, const Group &g, unsigned v) {
    // Neither commutative nor associative, so it shows the order of the operands.
    const auto mix = [](unsigned a, unsigned b) { return a * 3 + b; };
    int same;
    record("place", g.thread_rank() + 100 * g.size() + 10000 * g.meta_group_rank() + 1000000 * g.meta_group_size());
    record("shuffles", g.shfl(v, g.size() / 2) + 100 * g.shfl_up(v, 2) + 10000 * g.shfl_down(v, 3));
    record("struct", g.shfl(Triple{1, v * 0.5, short(v)}, 0).b * 2);
    record("votes", g.ballot(v & 1) + 3 * g.any(v == 7) + 5 * g.all(v < 35));
    const unsigned all = g.match_all(g.meta_group_rank(), same);
    record("matches", g.match_any(v % 3) + 7 * all + same);
    record("reduce", cg::reduce(g, v, mix) + cg::reduce(g, v, cg::less<unsigned>()) * cg::reduce(g, v, cg::bit_xor<unsigned>()));
    record("float", __float_as_uint(cg::reduce(g, 1.0f / (v + 1), cg::plus<float>())));
    record("scans", cg::inclusive_scan(g, v, mix) + 7 * cg::exclusive_scan(g, v) + cg::exclusive_scan(g, v, cg::greater<unsigned>()));
}

__global__ void groups(Results *results) {
    Recorder record{results};
    const cg::thread_block block = cg::this_thread_block();
    const unsigned t = block.thread_rank(), v = (t * t + 3 * t + blockIdx.x) % 37;
    const cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
    const auto quad = cg::tiled_partition<4>(warp);
    const cg::coalesced_group labeled = cg::labeled_partition(warp, v % 5);
    exercise(record, warp, v);
    exercise(record, cg::tiled_partition<16>(block), v);
    exercise(record, quad, v);
    exercise(record, labeled, v);
    exercise(record, cg::binary_partition(warp, t < 40 || v > 9), v);
    exercise(record, cg::binary_partition(labeled, t & 4), v);
    exercise(record, cg::tiled_partition(labeled, 4), v);
    record("xor", quad.shfl_xor(v, 3));
    record("generic", place(block) + 3 * place(warp) + 5 * place(cg::tiled_partition(block, 8)) + 7 * place(cg::this_thread()));
    record("nested", place(cg::tiled_partition(cg::tiled_partition(block, 16), 2)));
    record("invoke", cg::invoke_one_broadcast(labeled, [&] { return v % 5 + 1; }));

    __shared__ unsigned counters[3][3];
    if (t < 9) counters[t / 3][t % 3] = 5;
    cg::sync(block);
    unsigned *mine = counters[warp.meta_group_rank()];
    using Counter = cuda::atomic_ref<unsigned, cuda::thread_scope_block>;
    const unsigned offset = cg::exclusive_scan_update(warp, Counter(mine[0]), v);
    cg::reduce_update_async(quad, Counter(mine[1]), v, cg::greater<unsigned>());
    cg::reduce_store_async(warp, mine + 2, v, cg::plus<unsigned>());
    block.sync();
    record("updates", offset + 3 * mine[0] + 5 * mine[1] + 7 * mine[2]);

    unsigned active = 0;
    if (v % 3 == 0) {
        const cg::coalesced_group here = cg::coalesced_threads();
        active = here.thread_rank() + 100 * here.shfl(v, here.size() - 1);
    }
    record("coalesced", active);
}

__device__ __align__(16) unsigned char source[512];

__global__ void wholeGrid(Results *results) {
    Recorder record{results};
    const cg::grid_group grid = cg::this_grid();
    const cg::thread_block block = cg::this_thread_block();
    for (auto i = grid.thread_rank(); i < 512; i += grid.size()) source[i] = i * 7 + grid.block_rank();
    grid.sync();
    record("grid", grid.is_valid() + 1000 * grid.thread_rank() + grid.dim_threads().x * grid.thread_index().y + grid.num_blocks());

    __shared__ __align__(16) unsigned char staged[3][128];
    cg::memcpy_async(block, staged[0], source + 256, 100);
    cg::memcpy_async(block, staged[1], 99, source + 131, 120);
    cg::memcpy_async(block, staged[2], source + 16, cuda::aligned_size_t<16>(112));
    cg::wait(block);
    const unsigned at = block.thread_rank() + 3;
    record("copies", staged[0][at] + 256 * staged[1][at] + 65536 * staged[2][at]);
}

int main() {
    report([](Results *results) { groups<<<2, dim3(24, 4)>>>(results); });
    report([](Results *results) {
        void *arguments[] = {&results};
        cudaLaunchCooperativeKernel((void *)wholeGrid, 2, dim3(24, 4), arguments, 0, nullptr);
    });
    return cudaGetLastError() != cudaSuccess;
}
