// The same functions on the host and on the device, for edge and random operands. Integers and IEEE
// operations must agree exactly; AMD's maths library, which the device interprets, to a few units.
#include "expect.h"
#include <cmath>
#include <cstdint>
#include <cstring>
#include <hip/hip_runtime.h>

#pragma clang fp contract(off)
#define BOTH __host__ __device__ inline

constexpr int kOperands = 4096, kExact = 256, kApproximate = 24;
typedef short short4v __attribute__((ext_vector_type(4)));

struct Results {
    uint64_t exact[kExact];
    double approximate[kApproximate];
};

template <class To, class From> BOTH To bits(From from) { return __builtin_bit_cast(To, from); }

template <class U, class S, int kBits> BOTH void integers(uint64_t *&out, U x, U y) {
    const auto put = [&](U value) { *out++ = uint64_t(value) ^ (kBits > 64 ? uint64_t(value >> (kBits / 2)) : 0); };
    const int shift = unsigned(y) % kBits;
    const U divisor = y == 0 || S(y) == -1 ? U(3) : y;
    U sum;
    S product;
    put(x + y), put(x - y), put(1u * x * y), put(x ^ (y | ~x)), put(1u * x << shift), put(x >> shift), put(S(x) >> shift);
    put(x / divisor), put(x % divisor), put(S(x) / S(divisor)), put(S(x) % S(divisor));
    put(x < y ? x : y), put(S(x) > S(y) ? x : y), put((S(x) <= S(y)) + 2 * (x >= y)), put(x > y ? x - y : 0);
    put(__builtin_add_overflow(x, y, &sum)), put(__builtin_popcountg(x)), put(__builtin_clzg(x, 0)), put(__builtin_ctzg(x, 0));
    put(shift ? U(1u * x << shift) | U(x >> (kBits - shift)) : x), put(bits<uint32_t>(float(S(x)))), put(bits<uint64_t>(double(x)));
    if constexpr (kBits <= 64) put(__builtin_mul_overflow(S(x), S(y), &product));
}

template <class F, class Bits> BOTH void floats(uint64_t *&out, F x, F y) {
    const auto put = [&](F value) { *out++ = value != value ? 1 : bits<Bits>(value); };
    put(x + y), put(x - y), put(x * y), put(x / y), put(-x), put(F(double(x) * 0.1));
    *out++ = (x < y) + 2 * (x >= y) + 4 * (x != y) + 8 * !(x > y);
    if constexpr (sizeof(F) > 2) {
        int exponent;
        put(std::sqrt(x)), put(std::fma(x, y, x)), put(std::floor(x)), put(std::rint(x)), put(std::round(x));
        put(std::copysign(x, y)), put(std::ldexp(x, int(bits<Bits>(y) % 300) - 150)), put(std::frexp(x, &exponent));
        *out++ = std::fabs(x) < 1e9 ? int64_t(x) + exponent : std::isinf(x) + 2 * std::isnan(x);
    }
}

BOTH void evaluate(Results &results, uint64_t a, uint64_t b) {
    uint64_t *out = results.exact;
    integers<uint8_t, int8_t, 8>(out, a, b);
    integers<uint16_t, int16_t, 16>(out, a, b);
    integers<unsigned _BitInt(24), _BitInt(24), 24>(out, a, b);
    integers<uint32_t, int32_t, 32>(out, a, b);
    integers<unsigned _BitInt(40), _BitInt(40), 40>(out, a, b);
    integers<uint64_t, int64_t, 64>(out, a, b);
    integers<__uint128_t, __int128_t, 128>(out, __uint128_t(a) << 64 | b, __uint128_t(b) * b);
    floats<_Float16, uint16_t>(out, bits<_Float16>(uint16_t(a >> 48)), bits<_Float16>(uint16_t(b >> 48)));
    floats<float, uint32_t>(out, bits<float>(uint32_t(a >> 32)), bits<float>(uint32_t(b >> 32)));
    floats<double, uint64_t>(out, bits<double>(a), bits<double>(b));
    short4v vector = bits<short4v>(a) >> 3 ^ bits<short4v>(b).wzxy;
    vector[b % 4] = vector[a % 4] | 1;
    *out++ = bits<uint64_t>(vector);
    *out++ = __builtin_bswap64(a) + __builtin_bitreverse32(b);

    const double any = bits<double>(a), small = int32_t(b) / 1e8;
    const float any32 = bits<float>(uint32_t(a >> 32)), small32 = small;
    double *near = results.approximate;
    *near++ = sin(any), *near++ = cos(any), *near++ = exp(small), *near++ = log(any), *near++ = cbrt(any), *near++ = erf(small);
    *near++ = pow(fabs(small), small), *near++ = atan2(any, small), *near++ = fmod(any, small), *near++ = tanh(small);
    *near++ = sinf(any32), *near++ = cosf(any32), *near++ = expf(small32), *near++ = logf(any32), *near++ = cbrtf(any32);
    *near++ = erff(small32), *near++ = powf(fabsf(small32), small32), *near++ = asinf(small32), *near++ = hypotf(any32, small32);
}

__global__ void evaluateAll(Results *results, const uint64_t *operands) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    evaluate(results[i], operands[2 * i], operands[2 * i + 1]);
}

// AMD's compiler fuses these into one instruction, which rounds once.
__global__ void contract(float *x) {
#pragma clang fp contract(fast)
    x[2] = x[0] * x[0] - x[1];
}

extern "C" __device__ float __ocml_add_rtp_f32(float, float), __ocml_mul_rtz_f32(float, float);

__global__ void roundDirected(float *x) {
    x[2] = __ocml_add_rtp_f32(x[0], 1e-30f);
    x[3] = __ocml_mul_rtz_f32(x[1], 1.0f / 3);
    x[4] = x[0] + 1e-30f;
}

int main() {
    const uint64_t edges[] = {0, 1, ~0ull, 1ull << 63, ~0ull >> 1, 0x80, 0x8000, 0x80000000, 0xffffffff, 0x7ffull << 52,
                              0x7f8ull << 52, 0x7cull << 56, 0x3ffull << 52, 0x3f8ull << 52, 1ull << 32, 1ull << 48};
    uint64_t *operands, state = 1;
    Results *results;
    hipMallocManaged(&operands, 2 * kOperands * sizeof *operands);
    hipMallocManaged(&results, kOperands * sizeof *results);
    memset(results, 0, kOperands * sizeof *results);
    for (int i = 0; i < 2 * kOperands; i++) {
        state ^= state << 13, state ^= state >> 7, state ^= state << 17;
        operands[i] = i < 512 ? edges[i % 2 ? i / 32 : i / 2 % 16] : i % 3 ? state : state >> state % 64;
    }
    evaluateAll<<<kOperands / 128, 128>>>(results, operands);
    hipDeviceSynchronize();

    for (int i = 0; i < kOperands && failures < 10; i++) {
        Results host = {};
        evaluate(host, operands[2 * i], operands[2 * i + 1]);
        for (int k = 0; k < kExact; k++)
            if (EXPECT(results[i].exact[k] == host.exact[k])) printf("  result %d of operands %d\n", k, i);
        for (int k = 0; k < kApproximate; k++) {
            const double found = results[i].approximate[k], expected = host.approximate[k];
            const double slack = k < 10 ? 1e-15 * fabs(expected) + 1e-320 : 5e-7 * fabs(expected) + 1e-44;
            if (EXPECT(found == expected || fabs(found - expected) <= slack || (found != found && expected != expected)))
                printf("  function %d of operands %d: %.17g, not %.17g\n", k, i, found, expected);
        }
    }

    float *x = (float *)operands;
    x[0] = 1 + 0x1p-12f, x[1] = 1 + 0x1p-11f;
    contract<<<1, 1>>>(x);
    hipDeviceSynchronize();
    EXPECT(x[2] == 0x1p-24f);
    x[0] = 1, x[1] = 9;
    roundDirected<<<1, 1>>>(x);
    hipDeviceSynchronize();
    EXPECT(x[2] == 1 + 0x1p-23f && x[3] == 3 && x[4] == 1);
    return finish();
}
