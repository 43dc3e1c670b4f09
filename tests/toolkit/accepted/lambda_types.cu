// nvcc: --extended-lambda
// A library asks where a lambda can run. A division in nested macros, and errors in templates that have no instance, stop nothing.
#include <cstdio>

#define ANYWHERE __host__ __device__
#define BODY [=] ANYWHERE

#define UPDATE(Name) \
    template <class T> struct Name { __device__ void operator()(T *at, T by) { unsigned old = *at; *at = OP(by, (T)old); } };
#define OP(X, Y) Y / X
UPDATE(Divide)
#undef OP

int on_host(int x) { return x; }
template <class T> __global__ void never_launched(T *out) { *out = on_host(1); }
template <class T> struct Half {
    const int fixed = 0;
    __device__ T absent_member(T x) const { return x + this->missing; }
    __device__ void sets_constant() { fixed = 1; }
    __device__ T used(T x) const { return x + __LINE__; }
};

template <class F> ANYWHERE constexpr int kind() {
    return 100 * __nv_is_extended_device_lambda_closure_type(F) + 10 * __nv_is_extended_host_device_lambda_closure_type(F);
}

template <class F> __global__ void apply(F f, int *out) {
    auto local = [] __device__(int x) { return x + 1; };
    out[0] = kind<F>(), out[1] = kind<decltype(local)>(), out[2] = Half<int>().used(local(f(3))), out[3] = 7;
    Divide<int>()(out + 3, out[4]);
}

template <class F> void show(const char *name, F f, int *out) {
    apply<<<1, 1>>>(f, out);
    cudaDeviceSynchronize();
    printf("%s: %d %d %d, on the device %d %d %d %d\n", name, kind<F>(), kind<const F>(), kind<F &>(), out[0], out[1], out[2], out[3]);
}

struct Functor {
    __device__ int operator()(int x) const { return -x; }
};

int main() {
    int *out, step = 5;
    cudaMallocManaged(&out, 5 * sizeof(int));
    out[4] = 0;
    auto device = [=] __device__(int x) { return x * step; };
    auto typed = [] __device__(int x) -> int { return x * x; };
    auto both = [step] __host__ __device__(int x) -> int { return x + step; };
    auto plain = [](int x) { return x; };
    show("device", device, out);
    show("typed", typed, out);
    show("generic", [] __device__(auto x) { return 2 * x; }, out);
    show("both", both, out);
    show("macro", BODY(int x) { return x - step; }, out);
    show("functor", Functor(), out);
    printf("plain: %d, called on the host: %d\n", kind<decltype(plain)>(), both(1));
    printf("return types: %d %d %d\n", __nv_is_extended_device_lambda_with_preserved_return_type(decltype(device)),
           __nv_is_extended_device_lambda_with_preserved_return_type(decltype(typed)),
           __nv_is_extended_device_lambda_with_preserved_return_type(decltype(both)));
}
