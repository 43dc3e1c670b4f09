#include "common.cuh"
#include <algorithm>

#define COUNT out[threadIdx.x + blockDim.x * threadIdx.y] += 1
#define FIXED 96
#define SUM 8 + 8
#define SQUARE(x) x * x
#ifndef TUNED
#define TUNED 16
#endif
#ifdef WIDE
constexpr int chosen = 512;
#else
constexpr int chosen = 128;
#endif
#ifdef __CUDA_ARCH__
#define PER_SIDE 64
#else
#define PER_SIDE 256
#endif
#ifdef GIVEN
#define FORWARDED GIVEN
#else
#define FORWARDED 48
#endif
enum { kRows = 4 };

__global__ void largest(int *out) { COUNT; }              //~ did 128
__global__ void fixed_macro(int *out) { COUNT; }          //~ did 96
__global__ void tuned_macro(int *out) { COUNT; }          //~ did `(TUNED) * (TUNED)`
__global__ void tuned_constant(int *out) { COUNT; }       //~ did `chosen`
__global__ void tuned_or_fixed(int *out) { COUNT; }       //~ did `wp_largest_block(TUNED * 2, 64)`
__global__ void forwarded(int *out) { COUNT; }            //~ did `FORWARDED`
__global__ void loose_macro(int *out) { COUNT; }          //~ did 72
__global__ void repeated_argument(int *out) { COUNT; }    //~ did 81
__global__ void by_axes(int *out) { COUNT; }              //~ did 80
__global__ void wrapped(int *out) { COUNT; }              //~ did 192
__global__ void wrapped_by_template(int *out) { COUNT; }  //~ did 320
__global__ void selected(int *out) { COUNT; }             //~ did 256
__global__ void returned(int *out) { COUNT; }             //~ did 160
__global__ void from_table(int *out) { COUNT; }           //~ did 384
__global__ void clamped(int *out) { COUNT; }              //~ did 200
__global__ void in_macro(int *out) { COUNT; }             //~ did 48
__global__ void in_lambda(int *out) { COUNT; }            //~ did 40
__global__ void by_lambda(int *out) { COUNT; }            //~ did 88
__global__ void copied_lambda(int *out) { COUNT; }        //~ not `size` is not known
__global__ void in_destructor(int *out) { COUNT; }        //~ not another build
__global__ void full(int *out) { COUNT; }
__global__ void __launch_bounds__(512) bounded(int *out) { COUNT; }
namespace steps {
__global__ void declared_first(int *out);
}
template <class T>
__global__ void defined_later(T *out);
template <class T, int N>
__global__ void per_instance(T *out) { COUNT; }  //~ did `N`
template <class T>
__global__ void specialised(T *out) { COUNT; }  //~ not specialisation
template <>
__global__ void specialised(float *out) { COUNT; }

__global__ void idle(int *out) { COUNT; }             //~ not never launched
__global__ void from_input(int *out) { COUNT; }       //~ not `argc`
__global__ void doubled(int *out) { COUNT; }          //~ not `step` is not a constant
__global__ void by_reference(int *out) { COUNT; }     //~ not `grown` is not a constant
__global__ void by_alias(int *out) { COUNT; }         //~ not `aliased` is not a constant
__global__ void by_capture(int *out) { COUNT; }       //~ not `captured` may differ
__global__ void by_const_cast(int *out) { COUNT; }    //~ not `viewed` is not a constant
__global__ void queried(int *out) { COUNT; }          //~ not address taken
__global__ void by_runtime_call(int *out) { COUNT; }  //~ not address taken
__global__ void skipped_launch(int *out) { COUNT; }   //~ not leaves out
__global__ void skipped_macro(int *out) { COUNT; }    //~ not leaves out
__global__ void skipped_paste(int *out) { COUNT; }    //~ not leaves out
__global__ void skipped_change(int *out) { COUNT; }   //~ not `changed` may differ
__global__ void skipped_factor(int *out) { COUNT; }   //~ not may differ
__global__ void skipped_caller(int *out) { COUNT; }   //~ not leaves out
__global__ void unused_template(int *out) { COUNT; }  //~ not `N`
__global__ void host_differs(int *out) { COUNT; }     //~ not `PER_SIDE` may differ
__global__ void defined_late(int *out) { COUNT; }     //~ not `LATE` may differ
__global__ void picked(int *out) { COUNT; }           //~ not may differ

#ifndef LATE
#define LATE 64
#endif
#ifdef WIDE
#define PICK(narrow, wide) wide
#else
#define PICK(narrow, wide) narrow
#endif
#define RUN(kernel, threads) kernel<<<1, threads>>>(out)
#define RUN_SKIPPED(threads) skipped_macro<<<1, threads>>>(out)
#define RUN_PASTED(end) skipped_pa##end<<<1, 512>>>(out)

void inner(int *out, dim3 block) { wrapped<<<1, block>>>(out); }
void outer(int *out, int threads = 192) { inner(out, threads); }
void rarely(int *out, int threads) { skipped_caller<<<1, threads>>>(out); }
void grow(dim3 &block) { block.x = 300; }
int block_for(int n) {
    if (n > 1) return 160;
    return 32;
}
template <int N>
void sized(int *out) { wrapped_by_template<<<1, N>>>(out); }
template <int N>
void unused(int *out) { unused_template<<<1, N>>>(out); }
template <int N>
struct Scope {
    int *out;
    ~Scope() { in_destructor<<<1, N>>>(out); }
};

int main(int argc, char **) {
    int *out = numbers<int>(1024);
    largest<<<1, 64>>>(out);
    largest<<<1, dim3(8, 16)>>>(out);
    const int threads = FIXED;
    fixed_macro<<<1, threads>>>(out);
    dim3 square(TUNED, TUNED);
    tuned_macro<<<16 / square.x + 1, square>>>(out);
    tuned_constant<<<1, chosen>>>(out);
    tuned_or_fixed<<<1, TUNED * 2>>>(out);
    tuned_or_fixed<<<1, 64>>>(out);
    forwarded<<<1, FORWARDED>>>(out);
    int eight = 8;
    loose_macro<<<1, eight * SUM>>>(out);
    repeated_argument<<<1, SQUARE(9)>>>(out);
    dim3 axes;
    axes.x = 20;
    axes.y = kRows;
    by_axes<<<1, axes>>>(out);
    outer(out);
    outer(out, 64);
    sized<64>(out);
    sized<320>(out);
    int choice = argc > 1 ? 32 : 256;
    if (argc > 2) choice = 128;
    selected<<<1, choice>>>(out);
    returned<<<1, block_for(argc + 1)>>>(out);
    const int table[] = {32, 384, 64};
    for (int size : table) from_table<<<1, size>>>(out);
    from_table<<<1, table[argc]>>>(out);
    clamped<<<1, std::min(argc * 999, 200)>>>(out);
    clamped<<<1, (argc < 100 ? argc : 100)>>>(out);
    RUN(in_macro, 48);
    [&] { in_lambda<<<1, 5 * eight>>>(out); }();
    auto run = [&](int size) { by_lambda<<<1, size>>>(out); };
    run(88);
    run(32);
    auto original = [&](int size) { copied_lambda<<<1, size>>>(out); };
    auto copy = original;
    original(32);
    copy(512);
    { Scope<512> scope{out}; }
    full<<<1, 1024>>>(out);
    bounded<<<1, 64>>>(out);
    steps::declared_first<<<1, 24>>>(out);
    defined_later<<<1, 56>>>(out);
    per_instance<int, 64><<<1, 64>>>(out);
    per_instance<int, TUNED><<<1, TUNED>>>(out);
    specialised<<<1, 64>>>(out);

    from_input<<<1, argc>>>(out);
    for (int step = 32; step <= 512; step *= 2) doubled<<<1, step>>>(out);
    dim3 grown(32), aliased(32), captured(32);
    grow(grown);
    by_reference<<<1, grown>>>(out);
    unsigned &x = aliased.x;
    x = 99;
    by_alias<<<1, aliased>>>(out);
    [&alias = captured] { alias.x = 256; }();
    by_capture<<<1, captured>>>(out);
    int viewed = 32;
    const int &view = viewed;
    (int &)view = 99;
    by_const_cast<<<1, viewed>>>(out);
    int blocks, changed = 64;
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, queried, 512, 0);
    queried<<<1, 64>>>(out);
    void *arguments[] = {&out};
    cudaLaunchKernel((void *)by_runtime_call, 1, 512, arguments, 0, 0);
    by_runtime_call<<<1, 64>>>(out);
#ifdef WIDE
    skipped_launch<<<1, 512>>>(out);
    RUN_SKIPPED(512);
    RUN_PASTED(ste);
    changed = 512;
    rarely(out, 512);
    unused<512>(out);
#endif
    skipped_launch<<<1, 64>>>(out);
    RUN_SKIPPED(64);
    skipped_paste<<<1, 64>>>(out);
    skipped_change<<<1, changed>>>(out);
    const int factored = 64
#ifdef WIDE
        * 8
#endif
        ;
    skipped_factor<<<1, factored>>>(out);
    rarely(out, 64);
    unused_template<<<1, 64>>>(out);
    host_differs<<<1, PER_SIDE>>>(out);
    defined_late<<<1, LATE>>>(out);
    picked<<<1, PICK(64, 512)>>>(out);
    fetch(out, 1024);
    return cudaGetLastError();
}

__global__ void steps::declared_first(int *out) { COUNT; }  //~ did 24
template <class T>
__global__ void defined_later(T *out) { COUNT; }  //~ did 56
