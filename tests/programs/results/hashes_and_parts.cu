// Signed hashes, rotations in steps, operators that a macro is given, and conversions in the less visible parts of classes.
#include <cstdio>
#include <cstring>

typedef unsigned char u8;

struct Level {
    float value;
    __device__ operator float() const { return value; }
};
struct Proxy {
    float *place;
    __device__ operator float &() const { return *place; }
};
struct Mask {
    int width;
    unsigned bits = (1u << width) - 1;
};
struct Pixel {
    float value;
    u8 byte = value;
};
struct Node {
    short id;
    bool is_leaf;
    char padding;
};

__device__ int step(int hash, int letter) { return hash * 31 + letter; }
__device__ unsigned left(unsigned x, unsigned n) { return x << n; }
__device__ unsigned right(unsigned x, unsigned n) { return x >> n; }
template <class T>
__device__ T rotate(T x, int n) { return (x >> n) | (x << (sizeof(T) * 8 - n)); }
#define PAIRWISE(name, op) __device__ int name(int2 a, int2 b) { return (a.x op b.x) ^ (a.y op b.y); }
PAIRWISE(sums, +)
PAIRWISE(quotients, /)
PAIRWISE(shifted, <<)

struct Inputs {
    int amounts[8];
    float numbers[8];
    unsigned words[8];
    u8 bytes[32];
    bool flags[8];
    Node nodes[8];
};

#define CASE(name, ...)                                                     \
    __global__ void name(int *out, Inputs *in, const bool *flags) {         \
        const int t = threadIdx.x, n = in->amounts[t];                      \
        const unsigned x = in->words[t];                                    \
        const float v = in->numbers[t];                                     \
        __VA_ARGS__;                                                        \
    }

__global__ void generator(int *out, Inputs *in, const bool *) {
    int state = in->amounts[threadIdx.x];
    for (int k = 0; k < 3; k++) {
        state = state * 1103515245 + 12345;
        if (state < 0) state = -state;
    }
    out[threadIdx.x] = state % 1000;
}
__global__ void string_hash(int *out, Inputs *in, const bool *) {
    int hash = 5381;
    for (int k = 0; k < 8; k++) hash = hash * 33 + in->bytes[threadIdx.x + k];
    hash %= 1009;
    out[threadIdx.x] = hash < 0 ? hash + 1009 : hash;
}
__global__ void in_steps(int *out, Inputs *in, const bool *) {
    const unsigned x = in->words[threadIdx.x], n = in->amounts[threadIdx.x];
    unsigned turned = x << n;
    turned |= x >> (32 - n);
    out[threadIdx.x] = turned;
}
__global__ void by_helpers(int *out, Inputs *in, const bool *) {
    const unsigned x = in->words[threadIdx.x], n = in->amounts[threadIdx.x];
    out[threadIdx.x] = left(x, n) | right(x, 32 - n);
}
CASE(stepped_hash, int hash = 7; for (int k = 0; k < 12; k++) hash = step(hash, in->bytes[t + k]); out[t] = hash % 100)
CASE(scrambled, int seed = t * 1103515245 + 12345; out[t] = seed / 65536)
CASE(named_rest, const unsigned rest = 32 - n; out[t] = x << n | x >> rest)
CASE(narrow_rotation, out[t] = rotate((unsigned short)x, n))
CASE(given_operator, int2 a = make_int2(x, t), b = make_int2(n, n / 2); out[t] = sums(a, b) ^ quotients(a, b) ^ shifted(a, b))
CASE(long_division, out[t] = ((long long)(t - 2) / n >> 32) * 10 + (unsigned long long)x % n / 0x10000000)
CASE(with_quotient, const int whole = (t + 9) / n, rest = (t + 9) % n; out[t] = whole * 1000 + rest)
CASE(converted, Level level{v}; u8 byte = level; out[t] = byte)
CASE(cast_class, Level level{v}; Proxy proxy{in->numbers + t}; out[t] = (u8)level * 1000 + (u8)proxy)
CASE(defaults, Mask mask{n}; Pixel pixel{v}; out[t] = mask.bits ^ pixel.byte)
CASE(raw_bools, out[t] = (flags[t] ? 7 : 3) + (in->nodes[t].is_leaf ? 70 : 30))
CASE(powers, out[t] = (int)powf(2, 16 + t))
CASE(double_powers, out[t] = (int)pow(2, 16 + t) + (int)pow(2.0, t + 8.0))

void copy(void *to, const void *from, size_t bytes) { memcpy(to, from, bytes); }

int main() {
    Inputs host = {{0, 1, 16, 31, 32, 33, 40, 70}, {0.4f, 300.7f, -5.5f, -300.f, 3e9f, 7, -1, 255}}, *in;
    for (int i = 0; i < 8; i++) host.words[i] = 2654435761u * (i + 1) | 0x80000001u;
    for (int i = 0; i < 32; i++) host.bytes[i] = i % 3 ? 38 * i : 0;
    copy(host.flags, host.bytes, sizeof host.flags);
    copy(host.nodes, host.bytes, sizeof host.nodes);
    int *out, results[8];
    cudaMalloc(&in, sizeof host);
    cudaMalloc(&out, sizeof results);
    cudaMemcpy(in, &host, sizeof host, cudaMemcpyHostToDevice);
    const struct {
        const char *name;
        void (*kernel)(int *, Inputs *, const bool *);
    } cases[] = {{"generator", generator}, {"string hash", string_hash}, {"stepped hash", stepped_hash}, {"scrambled", scrambled},
                 {"in steps", in_steps}, {"by helpers", by_helpers}, {"named rest", named_rest}, {"narrow rotation", narrow_rotation},
                 {"given operator", given_operator}, {"converted", converted}, {"cast class", cast_class}, {"defaults", defaults},
                 {"raw bools", raw_bools}, {"powers", powers}, {"double powers", double_powers},
                 {"long division", long_division}, {"with quotient", with_quotient}};
    for (const auto &one : cases) {
        one.kernel<<<1, 8>>>(out, in, in->flags);
        cudaMemcpy(results, out, sizeof results, cudaMemcpyDeviceToHost);
        printf("%s:", one.name);
        for (int result : results) printf(" %d", result);
        printf("\n");
    }
}
