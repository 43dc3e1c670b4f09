// Prints a line `types CODES # NAME` for each function. Each code is the result type for one list of argument types,
// or `-` if the call does not compile.
#pragma once

#include <cstdio>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <type_traits>
#include <utility>

template <class T> struct Code : std::integral_constant<char, '?'> {};
#define CODE(T, letter) template <> struct Code<T> : std::integral_constant<char, letter> {};
CODE(void, 'v') CODE(bool, 'b') CODE(char, 'c') CODE(short, 's') CODE(unsigned short, 'S') CODE(int, 'i')
CODE(unsigned, 'I') CODE(long, 'l') CODE(unsigned long, 'L') CODE(long long, 'q') CODE(unsigned long long, 'Q')
CODE(float, 'f') CODE(double, 'd') CODE(long double, 'e') CODE(float2, 'F') CODE(__half, 'h') CODE(__half2, 'H')
CODE(__nv_bfloat16, 'g') CODE(__nv_bfloat162, 'G')

template <class... T> struct List {};
using One = List<char, unsigned short, int, unsigned, long, unsigned long, long long, float, double>;
using Two = List<short, int, unsigned, long, unsigned long long, float, double>;
using Three = List<int, unsigned, float, double>;
// For functions that have few overloads in CUDA, or none.
using Few = List<int, unsigned, float>;
using Outputs = List<int *, float *, double *>;
using Counters = List<int *, unsigned *, long long *, unsigned long long *, float *, double *>;
using Halves = List<__half, __half2, __nv_bfloat16, __nv_bfloat162>;

#define OPERATOR(name, op) template <class A, class B> __device__ auto name(A a, B b) -> decltype(a op b);
OPERATOR(plus, +) OPERATOR(times, *) OPERATOR(less, <) OPERATOR(equal, ==)

// Every way to take one type from each of the lists.
template <class... A, class... B> List<A..., B...> operator+(List<A...>, List<B...>);
template <class Chosen, class... Lists> struct Product { using type = List<Chosen>; };
template <class... A, class... Next, class... Rest> struct Product<List<A...>, List<Next...>, Rest...> {
    using type = decltype((typename Product<List<A..., Next>, Rest...>::type() + ...));
};

template <class T> __host__ __device__ T value();

const int FIRST = __COUNTER__ + 1;
template <int Number> struct Probe;

// Each side has functions of its own, since clang chooses among overloads by the caller's side.
#define CALL(side, where, name)                                                                 \
    template <class... A> where static Code<decltype(name(value<A>()...))> side(List<A...> *); \
    where static std::integral_constant<char, '-'> side(void *);
#define PROBE(isOnHost, name, ...)                                   \
    template <> struct Probe<__COUNTER__ - FIRST> {                  \
        using Calls = Product<List<>, ##__VA_ARGS__>::type;          \
        static constexpr bool onHost = isOnHost;                     \
        static constexpr const char *label = #name;                  \
        CALL(host, __host__, name) CALL(device, __device__, name)    \
    };
#define EVERYWHERE_1(name) PROBE(true, name, One)
#define EVERYWHERE_2(name) PROBE(true, name, Two, Two)
#define EVERYWHERE_3(name) PROBE(true, name, Three, Three, Three)
#define EVERYWHERE_OUT(name) PROBE(true, name, Three, Outputs)
#define EVERYWHERE_2_OUT(name) PROBE(true, name, Three, List<float, double, float *, double *>, Outputs)
#define SINGLE_1(name) PROBE(true, name, Few)
#define SINGLE_2(name) PROBE(true, name, Few, Few)
#define DEVICE_0(name) PROBE(false, name)
#define DEVICE_1(name) PROBE(false, name, Few)
#define DEVICE_2(name) PROBE(false, name, Few, Few)
#define DEVICE_3(name) PROBE(false, name, Few, Few, Few)
#define DEVICE_ATOMIC(name) PROBE(false, name, Counters, Three)
#define HALF_1(name) PROBE(false, name, Halves)
#define HALF_2(name) PROBE(false, name, Halves, Halves)
#define LAYOUT(...) printf("%zu %zu # %s\n", sizeof(__VA_ARGS__), alignof(__VA_ARGS__), #__VA_ARGS__);

const int LONGEST = 65, MOST_PROBES = 512;

struct Line {
    char codes[LONGEST];
};
__device__ Line deviceLines[MOST_PROBES];

template <class P, class Call> __device__ constexpr char onDevice() { return decltype(P::device(value<Call *>()))::value; }
template <class P, class Call> constexpr char onHost() { return decltype(P::host(value<Call *>()))::value; }

template <class P, class... Calls> __device__ constexpr Line codesOnDevice(List<Calls...>) {
    return {{onDevice<P, Calls>()...}};
}
template <class P, class... Calls> constexpr Line codesOnHost(List<Calls...>) {
    if constexpr (P::onHost) return {{onHost<P, Calls>()...}};
    return {};
}

template <int... N> __device__ Line lineOnDevice(int index, std::integer_sequence<int, N...>) {
    static constexpr Line lines[] = {codesOnDevice<Probe<N>>(typename Probe<N>::Calls())...};
    return lines[index];
}

template <int Count> __global__ void spell() {
    deviceLines[blockIdx.x] = lineOnDevice(blockIdx.x, std::make_integer_sequence<int, Count>());
}

template <int... N> int printTypes(std::integer_sequence<int, N...>) {
    static constexpr Line onHost[] = {codesOnHost<Probe<N>>(typename Probe<N>::Calls())...};
    static constexpr const char *labels[] = {Probe<N>::label...};
    static Line onDevice[MOST_PROBES];
    spell<sizeof...(N)><<<sizeof...(N), 1>>>();
    if (cudaMemcpyFromSymbol(onDevice, deviceLines, sizeof onDevice) != cudaSuccess) return 1;
    for (unsigned k = 0; k < sizeof...(N); ++k) {
        printf("types %s # %s\n", onDevice[k].codes, labels[k]);
        if (onHost[k].codes[0]) printf("types %s # %s on the host\n", onHost[k].codes, labels[k]);
    }
    return 0;
}
