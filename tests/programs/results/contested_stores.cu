// Lanes of a warp store different values to one address, and NVIDIA's GPUs always keep the same one.
#include <cstdio>

__device__ int block_sum(int value) {
    __shared__ int sums[4];
    const int warp = threadIdx.x / warpSize;
    for (int step = 16; step; step /= 2) value += __shfl_down_sync(~0u, value, step);
    sums[warp] = value;
    __syncthreads();
    return sums[0] + sums[1] + sums[2] + sums[3];
}

__global__ void without_a_leader(int *out) {
    const int sum = block_sum(threadIdx.x * threadIdx.x);
    if (threadIdx.x == 0) *out = sum;
}

__global__ void first_match(const int *keys, int key, int *place, long long *wide_place) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (keys[i] == key) {
        *place = i;
        *wide_place = i;
    }
}

__global__ void in_rows(int *out) { out[threadIdx.y] = 100 * threadIdx.y + threadIdx.x; }

// The compiler hands each thread its own value.
__global__ void read_back(int *out) {
    __shared__ int scratch;
    scratch = 3 * threadIdx.x;
    out[threadIdx.x] = scratch + 1;
}

struct Hit {
    int thread;
    float distance;
};

#define PUT(array, index, value) array[index] = value
#define ADD_TO_FIRST(value) do { out[0] += value; } while (0)

__device__ void put(int *place, int value) { *place = value; }
__device__ void put_own(int &place, int value) { place = value; }

__global__ void halved(int *out) { out[threadIdx.x / 8] = threadIdx.x; }
__global__ void wrapped(int *out) { out[threadIdx.x % 4] = 0.5f * threadIdx.x + 1; }
__global__ void by_keys(const int *keys, int *out) { out[keys[32 + threadIdx.x]] = 7 + threadIdx.x; }
__global__ void in_columns(int *out) { out[threadIdx.x] = 10 * threadIdx.y + 1; }
__global__ void structs(Hit *hits, int2 *pairs) {
    hits[0] = Hit{int(threadIdx.x) + 1, 0.0f};
    pairs[1] = make_int2(threadIdx.x, 2 * threadIdx.x);
}
__global__ void in_macros_and_helpers(int *out) {
    int own = 0;
    put_own(own, threadIdx.x + 5);
    ADD_TO_FIRST(own);
    PUT(out, 1, 2 * own);
    put(out + 2, 3 * own);
    if (threadIdx.x == 9) out[3] = own;
}

struct Range {
    int low, high;
    __device__ Range &operator=(const Range &other) {
        low = other.low;
        this->high = other.high;
        return *this;
    }
};

struct Tally {
    int count;
    __device__ void set(int value) { count = value; }
    __device__ void restart(int value) { set(value + 1); }
};

__device__ void operator+=(int2 &sum, int2 more) { sum.x += more.x; }

__global__ void in_methods_and_operators(int *out) {
    const int lane = threadIdx.x;
    Range own;
    own = Range{lane + 2, lane + 40};
    *(Range *)out = own;
    ((Tally *)out)[2].restart(2 * lane + 6);
    int2 pair = make_int2(lane, 0);
    pair += make_int2(9, 0);
    ((int2 *)out)[2] += pair;
    __syncwarp();
    if (lane == 0) out[3] = out[4];
}

// These tests of the index leave more than one lane for an address.
__global__ void behind_tests(int *out) {
    const int t = threadIdx.x;
    if (t % 2 == 0) out[t / 32] = t + 1;
    if (t != 0) out[1] = t;
    if (t == 3 || t == 20) out[2] = t;
    if (t % 4 == 0) return;
    if (t / 8 == 2) out[3] = t;
}
__global__ void in_part_of_a_group(int *out) {
    const int t = threadIdx.x;
    const bool is_even = !(t & 1);
    if (is_even) out[t / 8] = t + 1;
}
__global__ void scaled(int *out) { out[(2 * threadIdx.x) / 8] = threadIdx.x + 1; }
__global__ void scaled_and_wrapped(int *out) { out[(2 * threadIdx.x) % 32] = threadIdx.x + 1; }
__global__ void digits_with_a_gap(int *out) { out[threadIdx.x / 16 * 2 + threadIdx.x % 2] = threadIdx.x + 1; }
__global__ void resampled(int *out, int to, int from) { out[threadIdx.x * to / from] = threadIdx.x + 1; }
__global__ void clamped(int *out) {
    const int t = threadIdx.x;
    out[min(t, 1)] = t + 1;
    out[t < 9 ? 2 : 3] = t + 1;
}
__global__ void in_any_block(const int *keys, int *out) {
    __shared__ int owners[2];
    owners[keys[32 + threadIdx.x]] = 9 + threadIdx.x;
    out[keys[32 + threadIdx.x]] = 7 + threadIdx.x;
    __syncthreads();
    if (threadIdx.x < 2) out[2 + threadIdx.x] = owners[threadIdx.x];
}

#define DIVIDE(array, index, by) (array[index] /= by)

__global__ void multiplied(int *out, const int *keys) {
    const int t = threadIdx.x;
    if (t < 4) out[t] = 1000;
    __syncthreads();
    out[0] *= t + 2;
    out[1] /= t + 3;
    out[2] /= t + keys[0];
    DIVIDE(out, 3, (t + 4));
}
__global__ void shifted(int *out) {
    const int t = threadIdx.x;
    if (t < 4) out[t] = 1000;
    __syncthreads();
    out[0] %= t + 7;
    out[1] <<= t + 1;
    out[2] >>= t + 2;
    out[3] <<= 40 - t;
}

// Each of these values differs between lanes in a way that no plain assignment shows.
#define WARP (threadIdx.x / 32)
struct Pair {
    int first, second;
};
struct Numbered {
    int number = threadIdx.x + 1;
};
__device__ int is_late() {
    if (threadIdx.x % 32 > 3) return 2;
    return 1;
}
__device__ int after(int number = threadIdx.x) { return number + 1; }
__device__ void raise(int &count) { count++; }

__global__ void assigned_whole(int *out) {
    Pair pair;
    pair = Pair{int(threadIdx.x) + 1, 0};
    out[WARP] = pair.first;
    Numbered numbered;
    out[2 + WARP] = numbered.number;
}
__global__ void by_branch_and_trips(int *out) {
    int chosen = 1, trips = 1;
    if (threadIdx.x % 32 > 3) chosen = 2;
    for (int rest = threadIdx.x; rest; rest /= 2) trips++;
    out[WARP] = chosen;
    out[2 + WARP] = trips;
}
__global__ void by_break_and_continue(int *out) {
    int steps = 1, kept = 1;
    for (; steps < 50; steps++)
        if (steps > threadIdx.x) break;
    for (int i = 0; i < 50; i++) {
        if (i > threadIdx.x) continue;
        kept++;
    }
    out[WARP] = steps;
    out[2 + WARP] = kept;
}
__global__ void by_switch_and_goto(int *out) {
    int kind = 1, level = 1;
    switch (threadIdx.x % 4) {
    case 0: break;
    default: kind = 2;
    }
    if (threadIdx.x % 32 == 0) goto done;
    level = 2;
done:
    __syncwarp();
    out[WARP] = kind;
    out[2 + WARP] = level;
}
__global__ void by_return_and_reference(int *out) {
    int count = 1;
    if (threadIdx.x % 32) raise(count);
    out[WARP] = is_late();
    out[2 + WARP] = count;
}
__global__ void by_element_and_capture(int *out) {
    int marks[2] = {1, 1}, seen = 1;
    marks[threadIdx.x % 2] = 2;
    const auto see = [&] { seen = 2; };
    threadIdx.x % 32 && (see(), true);
    out[WARP] = marks[1];
    out[2 + WARP] = seen;
}
__global__ void like_a_warps_number(int *out, int offset) {
    out[WARP] = (threadIdx.x + offset) / 32 + 1;
    int index = threadIdx.x;
    const int before = index;
    index /= 32;
    out[2 + index] = before + 1;
}
__global__ void by_default_and_chain(int *out) {
    int count = 0;
    ++count += threadIdx.x;
    out[WARP] = after();
    out[2 + WARP] = count;
}
__global__ void by_narrow_broadcast(int *out) {
    out[WARP] = __shfl_sync(~0u, threadIdx.x + 1, 0, 8);
    out[2 + WARP] = __shfl_sync(~0u, threadIdx.x + 1, 3);
}
__global__ void by_row(int *out) { out[(threadIdx.y * 16 + threadIdx.x) / 32] = threadIdx.y + 1; }
__global__ void by_leaders_of_rows(int *out) {
    if (threadIdx.x == 0) out[threadIdx.y / 2] = threadIdx.y + 1;
}
__global__ void in_planes(int *out) { out[4 * threadIdx.y + threadIdx.x] = threadIdx.z + 1; }

int main(int argc, char **) {
    int *keys, *out;
    cudaMallocManaged(&keys, 128 * sizeof(int));
    cudaMallocManaged(&out, 32 * sizeof(int));
    for (int i = 0; i < 128; i++) keys[i] = i > 34 && i < 60 && i % 4 == 1;
    const auto show = [&](const char *name) {
        cudaDeviceSynchronize();
        printf("%s: %d %d %d %d\n", name, out[0], out[1], out[2], out[3]);
        cudaMemset(out, 0, 32 * sizeof(int));
    };
    cudaMemset(out, 0, 32 * sizeof(int));
    without_a_leader<<<1, 128>>>(out), show("without a leader");
    first_match<<<1, 128>>>(keys, 1, out, (long long *)out + 1), show("first match");
    in_rows<<<1, dim3(16, 4)>>>(out), show("in rows");
    read_back<<<1, 32>>>(out), show("read back");
    halved<<<1, 32>>>(out), show("halved");
    wrapped<<<1, 32>>>(out), show("wrapped");
    by_keys<<<1, 32>>>(keys, out), show("by keys");
    in_columns<<<1, dim3(4, 8)>>>(out), show("in columns");
    structs<<<1, 32>>>((Hit *)out, (int2 *)out), show("structs");
    in_macros_and_helpers<<<1, 32>>>(out), show("in macros and helpers");
    in_methods_and_operators<<<1, 32>>>(out), show("in methods and operators");
    behind_tests<<<1, 32>>>(out), show("behind tests");
    in_part_of_a_group<<<1, 64>>>(out), show("in part of a group");
    scaled<<<1, 64>>>(out), show("scaled");
    scaled_and_wrapped<<<1, 32>>>(out), show("scaled and wrapped");
    digits_with_a_gap<<<1, 64>>>(out), show("digits with a gap");
    resampled<<<1, 32>>>(out, 4, 32), show("resampled");
    clamped<<<1, 32>>>(out), show("clamped");
    in_any_block<<<1, 32 * argc>>>(keys, out), show("in any block");
    multiplied<<<1, 32>>>(out, keys), show("multiplied");
    shifted<<<1, 32>>>(out), show("shifted");
    assigned_whole<<<1, 64>>>(out), show("assigned whole");
    by_branch_and_trips<<<1, 64>>>(out), show("by branch and trips");
    by_break_and_continue<<<1, 64>>>(out), show("by break and continue");
    by_switch_and_goto<<<1, 64>>>(out), show("by switch and goto");
    by_return_and_reference<<<1, 64>>>(out), show("by return and reference");
    by_element_and_capture<<<1, 64>>>(out), show("by element and capture");
    like_a_warps_number<<<1, 64>>>(out, 5), show("like a warp's number");
    by_default_and_chain<<<1, 64>>>(out), show("by default and chain");
    by_narrow_broadcast<<<1, 64>>>(out), show("by narrow broadcast");
    by_row<<<1, dim3(16, 4)>>>(out), show("by row");
    by_leaders_of_rows<<<1, dim3(16, 4)>>>(out), show("by leaders of rows");
    in_planes<<<1, dim3(4, 4, 2)>>>(out), show("in planes");
}
