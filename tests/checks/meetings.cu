// `//~ GRADE ID` marks each finding. The other lines are portable.
constexpr unsigned FULL = 0xffffffff;

__global__ void halves_swap(int *v) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i % 32 < 16) {
        v[i] = __shfl_xor_sync(FULL, v[i] + 1, 16);  //~ error divergent-sync
    } else {
        v[i] = __shfl_xor_sync(FULL, v[i] * 2, 16);  //~ error divergent-sync
    }
}

__global__ void mask_from_the_host(int *v, unsigned mask) {
    if (threadIdx.x % 32 < 16) {
        *v = __shfl_xor_sync(mask, *v + 1, 16);  //~ error divergent-sync
    } else {
        v[1] = __shfl_xor_sync(mask, *v * 2, 16);  //~ error divergent-sync
    }
}

__global__ void handed_over(volatile int *v) {
    if (threadIdx.x & 1) {
        v[threadIdx.x] = 1;
        __syncwarp();  //~ error divergent-sync
    }
    if (!(threadIdx.x & 1)) {
        __syncwarp();  //~ error divergent-sync
        v[threadIdx.x] = v[threadIdx.x + 1];
    }
}

__global__ void split_by_data(int *v) {
    if (v[threadIdx.x] > 0) {
        v[0] = __ballot_sync(FULL, v[threadIdx.x] & 1);  //~ warning divergent-sync
    } else {
        v[1] = __ballot_sync(FULL, false);  //~ warning divergent-sync
    }
}

__global__ void each_branch_has_its_mask(int *v) {
    if (threadIdx.x % 32 < 16) {
        *v = __shfl_sync(0x0000ffff, *v, 0);
    } else {
        v[1] = __shfl_sync(0xffff0000, v[2], 16);
    }
    const unsigned positive = __ballot_sync(FULL, v[threadIdx.x] > 0);
    if (v[threadIdx.x] > 0) {
        *v = __any_sync(positive, *v);
    } else {
        v[1] = __any_sync(~positive, v[2]);
    }
}

__global__ void whole_warps_branch(int *v, int n, bool mode) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    if (mode || v[i / 32] > 0 || __any_sync(FULL, v[i]) || __shfl_sync(FULL, v[i], 0) > 3) {
        v[i] = __shfl_down_sync(FULL, v[i], 1);
    } else {
        v[i] = 2 * __shfl_down_sync(FULL, v[i], 2);
    }
}

__global__ void warps_with_roles(int *v) {
    if (threadIdx.x < 32) {
        v[threadIdx.x] = 1;
        __syncthreads();  //~ error partial-barrier
        v[threadIdx.x + 256] = 2;
    } else {
        __syncthreads();  //~ error partial-barrier
        v[threadIdx.x] = v[0];
    }
}

// One branch ends with its barrier, so the two become one.
__global__ void warps_that_join(int *v) {
    if (threadIdx.x < 32) {
        v[threadIdx.x] = 1;
        __syncthreads();
    } else {
        __syncthreads();
        v[threadIdx.x] = v[0];
    }
}

__global__ void wavefronts_with_roles(int *v, bool mode) {
    if (threadIdx.x < 64 || mode) {
        v[threadIdx.x] = 1;
        __syncthreads();
    } else {
        __syncthreads();
        v[threadIdx.x] = v[0];
    }
}

// Portable in rows of 64, which is how it is launched.
__global__ void rows_with_roles(int *v) {
    if (threadIdx.y == 0) {
        v[threadIdx.x] = 1;
        __syncthreads();
        v[threadIdx.x + 128] = 2;
    } else {
        __syncthreads();
        v[threadIdx.x + 64] = v[0];
    }
}

void launch(int *v) { rows_with_roles<<<1, dim3(64, 2)>>>(v); }

__global__ void stores_after_skipping(int *v) {
    __shared__ int table[256];
    const int t = threadIdx.x;
    if (t >= 32) {
        __syncthreads();
        v[t] = table[t % 32];
    }
    if (t < 32) table[t] = v[t];  //~ error partial-barrier
}

__global__ void stores_late_in_global_memory(int *v, const int *where, int *out) {
    const int t = threadIdx.x;
    if (t >= 32) {
        __syncthreads();
        out[t] = v[where[t]];
    }
    if (t < 32) v[t] = t;  //~ error partial-barrier
}

__global__ void stores_what_nobody_reads(int *v, int n) {
    __shared__ int tile[256];
    const int t = threadIdx.x;
    int sum = 0;
    if (t < n) {
        tile[t] = v[t];
        __syncthreads();
        sum = tile[t / 2] + v[t];
    }
    v[t] = sum;
}

__device__ int sum_or_pad(int *tile, int value) {
    if (threadIdx.x >= 100) {
        tile[threadIdx.x] = 0;
        return value + 1;  //~ error partial-barrier
    }
    if (threadIdx.x >= 90) {
        tile[threadIdx.x] = 1;
        if (value == 7) return -1;
        return value;
    }
    __syncthreads();
    return tile[threadIdx.x + 28];
}

__global__ void barriers_in_later_blocks(int *v) {
    if (blockIdx.x == 5 && threadIdx.x % 2) {
        __syncthreads();  //~ warning partial-barrier
        v[threadIdx.x] = v[0];
    } else {
        v[threadIdx.x] = 1;
        __syncthreads();  //~ warning partial-barrier
        v[threadIdx.x + 256] = 2;
    }
}

__global__ void with_and_without_a_count(int *out) {
    if (threadIdx.x < 64) {
        out[threadIdx.x] = 1;
        asm volatile("bar.arrive 0, 256;");  //~ error partial-barrier
    } else {
        __syncthreads();
        out[threadIdx.x] = out[0];
    }
}

// Only a block of more than 256 threads has both kinds of thread.
__global__ void stores_late_in_a_large_block(int *v) {
    __shared__ int table[1024];
    const int t = threadIdx.x;
    if (t >= 520) {
        __syncthreads();
        v[t] = table[t - 8];
    }
    if (t < 520) table[t] = v[t];  //~ error partial-barrier
}

// A caller may pass one buffer for both, unless the unit shows that none does.
#define STORES_LATE(n) if (threadIdx.x >= n) { __syncthreads(); out[threadIdx.x] = in[threadIdx.x - n]; }
__global__ void stores_late_to_any_buffer(const int *in, int *out) {
    STORES_LATE(40)
    if (threadIdx.x < 40) out[threadIdx.x] = 1;  //~ error partial-barrier
}

__global__ void stores_late_to_another_buffer(const int *in, int *out) {
    STORES_LATE(40)
    if (threadIdx.x < 40) out[threadIdx.x] = 1;
}

// The thread's index is on both sides of the test, so no thread leaves the loop before the others.
#define SUMS_UNTIL(end) int t = threadIdx.x, sum = 0; for (int i = first + t; i < end; i += step) { __syncthreads(); sum += in[i]; }
__global__ void stores_after_even_trips(const int *in, int *out, int first, int last, int step) {
    SUMS_UNTIL(last + t)
    out[t] = sum;
}

__global__ void stores_after_uneven_trips(const int *in, int *out, int first, int last, int step) {
    SUMS_UNTIL(last + 2 * t)
    out[t] = sum;  //~ error partial-barrier
}

void with_two_buffers() {
    int *in, *out;
    cudaMalloc(&in, 256), cudaMalloc(&out, 256);
    stores_late_to_another_buffer<<<1, 64>>>(in, out);
}

// Only some builds have the `if`, so the port may put no braces around it.
__device__ void take_turn(int *turn, const int *dynamic) {
#ifdef DYNAMIC_TURNS
    if (dynamic[threadIdx.x / 1024]) {
        __syncthreads();
    } else
#endif
    {
        *turn = 1;
    }
}
