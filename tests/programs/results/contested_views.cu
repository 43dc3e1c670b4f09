// Lanes of a warp store to one address by way of views, proxies, lambdas and the library's functions.
#include <cooperative_groups.h>
#include <cstdio>
#include <cstring>

struct Proxy {
    int &place;
    __device__ void operator=(int value) { place = value; }
};

struct View {
    int *items;
    int stride;
    __device__ void put(int index, int value) { items[index * stride] = value; }
    __device__ int &at(int index) { return items[index]; }
    __device__ int *row(int index) const { return this->items + index * stride; }
    __device__ Proxy operator[](int index) { return Proxy{items[index]}; }
};

template <typename T>
class Matrix {
public:
    __device__ Matrix(T *items, int columns) : items_(items) { columns_ = columns; }
    __device__ T &operator()(int row, int column) { return items_[row * columns_ + column]; }
    __device__ void set(int row, int column, T value) { items_[row * columns_ + column] = value; }

private:
    T *items_;
    int columns_;
};

struct Cursor {
    int *next;
    int tag;
    __device__ Cursor(int *start, int tag) : next(start), tag(tag) {}
    __device__ void write() { *next++ = tag++; }
};

struct Tile {
    View view;
    int lane;
    __device__ void mark(int index) { view.put(index, lane); }
};

struct Guard {
    int *place;
    int value;
    __device__ ~Guard() { *place = value; }
};

struct Flags {
    unsigned low : 4, high : 12;
    __device__ void set_high(int value) { high = value; }
};

__device__ int warp_of(int thread) { return thread / 32; }
__device__ void put(int *place, int value) { *place = value; }

__global__ void by_method(int *out) {
    View view{out, 1};
    view.put(8 + threadIdx.x, -1);
    view.put(threadIdx.x / 32, threadIdx.x + 1);
}
__global__ void by_reference(int *out) {
    View view{out, 1};
    view.at(threadIdx.x / 32) = threadIdx.x + 2;
    *view.row(2 + threadIdx.x / 32) = threadIdx.x + 3;
}
__global__ void by_proxy(View view) { view[warp_of(threadIdx.x)] = threadIdx.x + 4; }
__global__ void by_template(int *out) {
    Matrix<int> matrix(out, 2);
    matrix(0, threadIdx.x / 32) = threadIdx.x + 5;
    matrix.set(1, threadIdx.x / 32, threadIdx.x + 6);
}
__global__ void by_cursor(int *out) {
    Cursor cursor(out + 2 * (threadIdx.x / 32), threadIdx.x + 7);
    cursor.write();
    cursor.write();
}
__global__ void by_inner_view(int *out) {
    Tile tile;
    tile.view = View{out, 2};
    tile.lane = threadIdx.x + 8;
    tile.mark(threadIdx.x / 32);
}
__global__ void by_helper_of_both_kinds(int *out) {
    put(out + 8 + threadIdx.x, threadIdx.x);
    put(out + threadIdx.x / 32, threadIdx.x + 9);
}
__global__ void by_lambda(int *out) {
    __shared__ int last[4];
    const auto note = [&](int key) { last[key] = threadIdx.x + 10; };
    note(int(0.125f * threadIdx.x));
    __syncthreads();
    if (threadIdx.x < 4) out[threadIdx.x] = last[threadIdx.x];
}
template <typename T>
__global__ void in_template(T *out) {
    out[threadIdx.x / 16] = threadIdx.x + 11;
}

#define STREAM(place, value) __stcs(place, value)

__global__ void by_functions(int *out) {
    const int value = threadIdx.x + 12;
    const long long wide = threadIdx.x + 13;
    __stcg(out, value);
    STREAM(out + 1, 2 * value);
    __stwt((long long *)out + 1, wide);
}
__global__ void by_copies(int *out) {
    const int value = threadIdx.x + 14;
    const long long wide = threadIdx.x + 15;
    memcpy(out, &value, sizeof value);
    std::memcpy((long long *)out + 1, &wide, sizeof wide);
}
__global__ void by_ptx(int *out) {
    const int value = threadIdx.x + 16;
    asm volatile("st.global.u32 [%0], %1;" ::"l"(out), "r"(value));
    asm volatile("st.global.cs.v2.u32 [%0], {%1, %2};" ::"l"(out + 2), "r"(value), "r"(2 * value));
}
__global__ void by_assigned_view(int *out) {
    View view;
    view.items = out;
    view.at(0) = threadIdx.x + 17;
    view.items[1] = threadIdx.x + 18;
}
__global__ void by_destructor(int *out) { Guard guard{out, int(threadIdx.x) + 19}; }
__global__ void by_bit_fields(Flags *flags) {
    flags->high = threadIdx.x + 20;
    flags[1 + threadIdx.x / 16].low = threadIdx.x / 3 + 1;
}

#define SET_LOW(flags, value) (flags)->low = value
#define RAISE(flags, field, value) do { flags[2].field += value; } while (0)

__global__ void by_hidden_bit_fields(Flags *flags) {
    flags->set_high(threadIdx.x + 21);
    SET_LOW(flags + 1, threadIdx.x / 3 + 2);
    RAISE(flags, high, threadIdx.x + 22);
}

// The library knows a warp's or a tile's index too, and helpers and members may hold it.
namespace cg = cooperative_groups;

struct Position {
    int warp, lane;
    __device__ Position(const cg::thread_block_tile<32> &tile) : warp(tile.meta_group_rank()), lane(tile.thread_rank()) {}
    __device__ void note(int *out) const { out[warp] = lane + 23; }
};

__device__ unsigned warp_register() {
    unsigned warp;
    asm volatile("mov.u32 %0, %%warpid;" : "=r"(warp));
    return warp;
}
__device__ void locate(int &warp, int &lane) { warp = threadIdx.x >> 5, lane = threadIdx.x & 31; }
__device__ void find_warp(int *warp) { *warp = (threadIdx.y * blockDim.x + threadIdx.x) / 32; }
template <typename Group>
__device__ void note_in(const Group &group, int *out) {
    out[group.meta_group_rank()] = group.thread_rank() + 24;
}

__global__ void by_tiles(int *out) {
    const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    out[warp.meta_group_rank()] = threadIdx.x + 25;
    note_in(warp, out + 2);
}
__global__ void by_small_tiles(int *out) {
    const auto tile = cg::tiled_partition<16>(cg::this_thread_block());
    out[tile.meta_group_rank()] = threadIdx.x + 26;
}
__global__ void by_ranks(int *out) {
    const auto block = cg::this_thread_block();
    const auto tile = cg::tiled_partition<2>(block);
    out[block.thread_rank() / 32 * 2 + tile.thread_rank()] = threadIdx.x + 27;
}
__global__ void by_groups_row(int *out) {
    const auto block = cg::this_thread_block();
    out[block.group_index().x + block.thread_index().y] = threadIdx.x + 28;
    out[2 + threadIdx.y] = threadIdx.x + 29;
}
__global__ void by_member_and_reference(int *out) {
    Position(cg::tiled_partition<32>(cg::this_thread_block())).note(out);
    int warp, lane;
    locate(warp, lane);
    out[2 + warp] = lane + 30;
}
__global__ void by_broadcast_and_difference(int *out) {
    const int t = threadIdx.x, lane = t % 32;
    out[__shfl_sync(~0u, t / 32, 0)] = t + 31;
    out[2 + t - lane] = t + 32;
}
__global__ void by_pointer_and_copy(int *out) {
    int warp;
    find_warp(&warp);
    const uint3 index = threadIdx;
    out[index.y] = index.x + 34;
    out[2 + warp] = index.x + 35;
}
struct Slot {
    int index;
};
struct Walker {
    int index;
    __device__ void go(int to) { index = to; }
};
__device__ Slot slot_of_warp() {
    Slot slot;
    slot.index = threadIdx.x / 32;
    return slot;
}
__global__ void by_namesake_and_product(int *out) {
    Walker walker;
    walker.go(threadIdx.x);
    out[slot_of_warp().index] = walker.index + 36;
    out[2 + __umulhi(threadIdx.x, 1u << 27)] = threadIdx.x + 37;
}
// Which number a warp has in this register is up to the hardware.
__global__ void by_register(int *out) {
    __shared__ int slots[64];
    slots[warp_register()] = threadIdx.x + 33;
    __syncthreads();
    if (threadIdx.x % 32 == 0) out[threadIdx.x / 32] = slots[warp_register()];
}

int main() {
    int *out;
    cudaMallocManaged(&out, 128 * sizeof(int));
    const auto show = [&](const char *name) {
        cudaDeviceSynchronize();
        printf("%s: %d %d %d %d\n", name, out[0], out[1], out[2], out[3]);
        cudaMemset(out, 0, 128 * sizeof(int));
    };
    cudaMemset(out, 0, 128 * sizeof(int));
    by_method<<<1, 64>>>(out), show("method");
    by_reference<<<1, 64>>>(out), show("reference");
    by_proxy<<<1, 64>>>(View{out, 1}), show("proxy");
    by_template<<<1, 64>>>(out), show("template");
    by_cursor<<<1, 64>>>(out), show("cursor");
    by_inner_view<<<1, 64>>>(out), show("inner view");
    by_helper_of_both_kinds<<<1, 64>>>(out), show("helper of both kinds");
    by_lambda<<<1, 32>>>(out), show("lambda");
    in_template<<<1, 64>>>(out), show("in template");
    by_functions<<<1, 32>>>(out), show("functions");
    by_copies<<<1, 32>>>(out), show("copies");
    by_ptx<<<1, 32>>>(out), show("ptx");
    by_assigned_view<<<1, 32>>>(out), show("assigned view");
    by_destructor<<<1, 32>>>(out), show("destructor");
    by_bit_fields<<<1, 32>>>((Flags *)out), show("bit-fields");
    by_hidden_bit_fields<<<1, 32>>>((Flags *)out), show("hidden bit-fields");
    by_tiles<<<1, 64>>>(out), show("by tiles");
    by_small_tiles<<<1, 64>>>(out), show("by small tiles");
    by_ranks<<<1, 64>>>(out), show("by ranks");
    by_groups_row<<<1, dim3(32, 2)>>>(out), show("by group's row");
    by_member_and_reference<<<1, 64>>>(out), show("by member and reference");
    by_broadcast_and_difference<<<1, 64>>>(out), show("by broadcast and difference");
    by_pointer_and_copy<<<1, dim3(32, 2)>>>(out), show("by pointer and copy");
    by_namesake_and_product<<<1, 64>>>(out), show("by namesake and product");
    by_register<<<1, 64>>>(out), show("by register");
}
