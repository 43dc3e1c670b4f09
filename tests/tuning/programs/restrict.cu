#include "common.cuh"
#include <cassert>
#include <cuda/atomic>
#include <cuda_fp16.h>
#include <utility>

// Gives another result if the compiler wrongly takes `a` and `b` to be apart.
#define STEP(a, b) const int t = threadIdx.x, first = b[t]; a[t] = first + 1; a[t] += b[t]

struct Scale { float factor; int shift[2]; };
struct View { int *data; };
union Word { size_t number; int *address; };
__device__ int *stash;

__global__ void apart(int *a, const int *b) { STEP(a, b); }                    //~ did `a` and `b`
__global__ void offset(int *a, int *b, Scale) { STEP(a, b); }                  //~ did `a` and `b`
__global__ void wrapped(int *a, const int *b) { STEP(a, b); }                  //~ did `a` and `b`
__global__ void reads_twice(int *a, int *b, int *c) { STEP(a, b) + c[t]; }     //~ did `a`, `b` and `c`
__global__ void partly(int *a, int *b, const int *c) { STEP(a, b) + c[t]; }    //~ did on `c`,
template <class T>
__global__ void generic(T *a, const T *b) { STEP(a, b); }  //~ did `a` and `b`
template <class T>
__global__ void by_trait(T *a, const T *b) { STEP(a, b) + std::is_same<T, int>::value; }  //~ did `a` and `b`
__global__ void computes(int *a, const int *b) {  //~ did `a` and `b`
    float2 v = make_float2(fabsf(-2.5f), __int2float_rz(__popc(3)));
    v = {std::floor(v.x), __half2float(__hadd(__half(v.y), __float2half(1)))};
    assert(v.x > 0);
    STEP(a, b) + min(int(v.x + v.y), 9);
}
__global__ void meets(int *a, const int *b) {              //~ did on `b`,
    STEP(a, b);
    __syncthreads();
    const int other = a[127 - t];
    __syncthreads();
    a[t] = other;
}

__global__ void rounds_alike(float *a, const float *b) { a[threadIdx.x] += b[threadIdx.x] * b[threadIdx.x]; }  //~ did `a` and `b`
__global__ void reads_back(float *a, float *b) {  //~ not round differently
    a[threadIdx.x] *= 0.1f;
    b[threadIdx.x] = 1;
    a[threadIdx.x] += 0.3f;
}
__global__ void would_hoist(float *a, const float *b, int n) {  //~ not round differently
    for (int i = threadIdx.x; i < n; i += 128) a[i] += b[0] * b[1];
}

__global__ void single(int *a) { a[threadIdx.x] += 1; }
__global__ void marked(int *__restrict__ a, const int *__restrict__ b) { STEP(a, b); }
__global__ void in_place(int *a, const int *b) { STEP(a, b); }        //~ not same buffer
__global__ void carved(int *a, const int *b) { STEP(a, b); }          //~ not same buffer
__global__ void swapped(int *a, const int *b) { STEP(a, b); }         //~ not where `front` points
__global__ void cached(int *a, const int *b) { STEP(a, b); }          //~ not same buffer
__global__ void passed_through(int *a, const int *b) { STEP(a, b); }  //~ not same buffer
__global__ void by_member(int *a, const int *b, View v) { STEP(v.data, b); a[t] = 1; }  //~ not through `v`
__global__ void by_global(int *a, const int *b) { STEP(stash, b); a[t] = 1; }           //~ not through `stash`
__global__ void by_number(int *a, const int *b, size_t n) { STEP(((int *)n), b); a[t] = 1; }  //~ not through `(int *)n`
__global__ void by_cast(int *a, const int *b, const int *c) { STEP(((int *)c), b); a[t] = 1; }  //~ not through `(int *)c`
__global__ void by_bytes(int *a, const int *b, size_t n) { int *p; memcpy(&p, &n, 8); STEP(p, b); a[t] = 1; }  //~ not through `&p`
__global__ void by_union(int *a, const int *b, size_t n) { Word w{n}; STEP(w.address, b); a[t] = 1; }  //~ not through `w.address`
__global__ void by_space(int *a, const int *b, size_t n) {  //~ not cvta_global_to_generic
    STEP(((int *)__cvta_global_to_generic(n)), b);
    a[t] = 1;
}
template <class T>
__global__ void awaits(T *a, const T *b) {  //~ not uses `
    cuda::atomic_ref<T> flag(a[255]);
    while (flag < 0) {}
    STEP(a, b);
}
__global__ void fenced(int *a, const int *b) { STEP(a, b); __threadfence(); }           //~ not __threadfence
__global__ void polls(int *a, const int *b) { STEP(a, ((volatile const int *)b)); }     //~ not volatile
__global__ void rebuilt(int *a, const int *b) { STEP(a, b); }                           //~ not another build

void run(int *to, const int *from) { wrapped<<<1, 128>>>(to, from); }
int *cache() {
    static int *kept = numbers<int>(128);
    return kept;
}
int *or_new(int *given) { return given ? given : numbers<int>(128); }

int main() {
    int *x = numbers<int>(256), *y = nullptr, *z = numbers<int>(128), *front = numbers<int>(128), *back = front;
    cudaMalloc((void **)&y, 256 * sizeof(int));
    cudaMemset(y, 1, 256 * sizeof(int));
    int *copy = y;
    cudaMemcpyToSymbol(stash, &copy, sizeof(copy));
    apart<<<1, 128>>>(x, y);
    apart<<<1, 128>>>(z, x);
    offset<<<1, 128>>>(&x[5], y + 100, Scale{});
    run(x, z);
    reads_twice<<<1, 128>>>(x, y, y);
    partly<<<1, 128>>>(x, x, z);
    generic<<<1, 128>>>(z, y);
    by_trait<<<1, 128>>>(x, y);
    computes<<<1, 128>>>(x, y);
    meets<<<1, 128>>>(x, y);
    float *reals = numbers<float>(128), *factors = numbers<float>(128);
    rounds_alike<<<1, 128>>>(reals, factors);
    reads_back<<<1, 128>>>(reals, factors);
    would_hoist<<<1, 128>>>(reals, factors, 128);
    fetch(reals, 128);
    single<<<1, 128>>>(x);
    marked<<<1, 128>>>(x, y);
    in_place<<<1, 128>>>(x, y);
    in_place<<<1, 128>>>(x, x);
    int *half = x + 128;
    carved<<<1, 128>>>(half, x + 128);
    std::swap(front, back);
    swapped<<<1, 128>>>(front, back);
    cached<<<1, 128>>>(cache(), cache());
    int *first = or_new(nullptr);
    passed_through<<<1, 128>>>(first, or_new(first));
    by_member<<<1, 128>>>(x, y, View{(int *)size_t(y)});
    by_global<<<1, 128>>>(x, y);
    by_number<<<1, 128>>>(x, y, size_t(y));
    by_cast<<<1, 128>>>(x, y, y);
    by_bytes<<<1, 128>>>(x, y, size_t(y));
    by_union<<<1, 128>>>(x, y, size_t(y));
    by_space<<<1, 128>>>(x, y, size_t(y));
    awaits<<<1, 128>>>(x, y);
    fenced<<<1, 128>>>(x, y);
    polls<<<1, 128>>>(x, y);
    int *source = y, *target = x;
#ifdef IN_PLACE
    source = target;
    cudaMemset(x, 0, 4);
#endif
    rebuilt<<<1, 128>>>(x, source);
    for (int *buffer : {x + 0, y + 0, z + 0, front + 0, cache(), first + 0}) fetch(buffer, 128);
    return cudaGetLastError();
}
