// Launch shapes that cover the same threads along x with blocks of up to 64, for a kernel that depends only on its
// global index. A shape that is large already, or that the runtime would refuse, stays as it is.
#pragma once

#include <hip/hip_runtime.h>

struct wp_filled_shape {
    dim3 grid, block;
    // Along x, as the original shape has them.
    unsigned threads;
};

namespace waveport {
namespace detail {

inline wp_filled_shape filled(dim3 grid, dim3 block, bool allows_spare_threads) {
    const unsigned long long threads = 1ull * grid.x * block.x, rows = 1ull * block.y * block.z;
    wp_filled_shape shape = {grid, block, unsigned(threads)};
    // Beyond INT_MAX, an index would depend on the types that it is computed in.
    if (threads == 0 || threads > 0x7fffffff - 64 || rows == 0 || rows > 32 || block.x * rows > 32) return shape;
    unsigned width = unsigned(64 / rows < threads ? 64 / rows : threads);
    while (!allows_spare_threads && threads % width != 0) --width;
    shape.block.x = width;
    shape.grid.x = (shape.threads + width - 1) / width;
    return shape;
}

}  // namespace detail
}  // namespace waveport

// The kernel must return at once in the threads whose index is `threads` or more.
inline wp_filled_shape wp_fill_wavefronts(dim3 grid, dim3 block) {
    return waveport::detail::filled(grid, block, true);
}

// Adds no thread, and so fills only as far as a width divides them.
inline wp_filled_shape wp_fill_wavefronts_evenly(dim3 grid, dim3 block) {
    return waveport::detail::filled(grid, block, false);
}
