// Macros and templates for undefined_values.cu. Some are used by the host, or with other types, too.
#pragma once

#define BIT(n) (1u << (n))
#define LOW_BITS(n) (BIT(n) - 1)
#define SHIFTED(a, n) a>>n
#define DROP(word, n) word >>= n
#define WIDTH width
#define TOP(x) ((x) << WIDTH)
#define SAME(x) x
#if BIT(3) != 8
#error a macro that shifts has to work in a test too
#endif

#define TO_BYTE(x) (unsigned char)x
#define ROUNDED(x) static_cast<short>((x) + 0.5f)
#define AS(T, x) T(x)
#define STORE(to, x) to = x * 2
#define BOTH(whole, real, x) whole = x; real = x
#define ADD_TO(sum, x) sum += x
#define WORD(x) (*(unsigned *)&(x))
#define CLEAR_SIGN(i) words[i] &= 0x7fffffffu
#define DECLARE(name) int name

template <class T> __host__ __device__ constexpr T mask(int n) { return (T(1) << n) - 1; }
static_assert(mask<unsigned>(4) == 15, "it stays a constant expression");

struct Wide {
    unsigned long long bits;
    __device__ Wide operator<<(int n) const { return {bits << (n & 63)}; }
};
template <class T> __device__ T up(T value, int n) { return value << n; }

template <class T> __device__ void put(T *to, float x) { *to = x; }
template <class T> __device__ T scaled(float x) { return x * 2; }
template <class T> __device__ void grow(T &sum, float x) { sum += x; }
template <class To> __device__ To narrowed(double x) { return static_cast<To>(x); }
