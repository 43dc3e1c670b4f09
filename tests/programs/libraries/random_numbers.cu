// cuRAND's generators and distributions, through the device API and the host API.
// nvcc: -lcurand
#include <curand_kernel.h>
#include <cstdio>
#include <sstream>
#include <vector>

typedef unsigned long long u64;

template <class T> u64 digest(const T *values, size_t count) {
    u64 hash = 14695981039346656037ull;
    for (size_t i = 0; i < count * sizeof(T); ++i) hash = (hash ^ ((const unsigned char *)values)[i]) * 1099511628211ull;
    return hash;
}

// Integers and uniform numbers must have cuRAND's bits. The others pass through functions that round otherwise.
struct Draws {
    double exact[24], single[12], twice[12];
};
constexpr int threads = 64;

template <class State> __device__ void draw_any(State &state, Draws &out) {
    out.exact[0] = curand(&state) >> 4;
    out.exact[1] = curand_uniform(&state);
    out.exact[2] = curand_uniform_double(&state);
#pragma unroll 1
    for (int i = 0; i < 3; ++i) out.single[i] = curand_normal(&state), out.twice[i] = curand_normal_double(&state);
#pragma unroll 1
    for (int i = 0; i < 3; ++i) {
        out.single[3] += curand_log_normal(&state, 0.5f * i, 0.25f);
        out.twice[3] += curand_log_normal_double(&state, 0.5 * i, 0.25);
    }
    skipahead(1000003u * threadIdx.x + 1, &state);
    out.exact[3] = curand(&state);
}

template <class State> __device__ void draw_own(State &, Draws &) {}
__device__ void draw_own(curandStateMRG32k3a &state, Draws &out) {
    skipahead_subsequence(threadIdx.x + 5, &state);
    out.exact[8] = curand(&state);
}
__device__ void draw_own(curandStatePhilox4_32_10_t &state, Draws &out) {
    const uint4 bits = curand4(&state);
    const float4 uniform = curand_uniform4(&state), normal = curand_normal4(&state);
    const float4 log_normal = curand_log_normal4(&state, 0.f, 0.5f);
    const double2 fine = curand_uniform2_double(&state);
    const double rest[] = {1.0 * bits.x, 1.0 * bits.y, 1.0 * bits.z, 1.0 * bits.w, uniform.x, uniform.w, fine.x, fine.y};
    for (int i = 0; i < 8; ++i) out.exact[8 + i] = rest[i];
    out.single[8] = normal.y, out.single[9] = normal.z, out.single[10] = log_normal.w;
    out.exact[16] = curand_Philox4x32_10(state.ctr, state.key).z;
}

// The threads' counts have every hexadecimal digit in every place, up to where cuRAND's MRG32k3a gets too slow.
template <class State> __global__ void pseudo(Draws *all, u64 ones) {
    Draws &out = all[threadIdx.x];
    const u64 digits = threadIdx.x < 16 ? threadIdx.x * ones : threadIdx.x;
    State state;
    curand_init(threadIdx.x % 3 ? 0x123456789abcdefull * threadIdx.x : threadIdx.x, digits, digits, &state);
    draw_any(state, out);
    const float2 pair = curand_normal2(&state), log_pair = curand_log_normal2(&state, 0.f, 0.5f);
    const double2 fine = curand_normal2_double(&state), log_fine = curand_log_normal2_double(&state, 0.0, 0.5);
    out.single[4] = pair.x, out.single[5] = pair.y, out.single[6] = log_pair.y;
    out.twice[4] = fine.x, out.twice[5] = fine.y, out.twice[6] = log_fine.y;
    out.exact[4] = curand_poisson(&state, 3.5), out.exact[5] = curand_poisson(&state, 50);
    out.exact[6] = curand_poisson(&state, 1e5);
    skipahead_sequence(threadIdx.x, &state);
    out.exact[7] = curand(&state);
    draw_own(state, out);
}

template <class State, class Word> __global__ void quasi(Draws *all, Word *directions) {
    State state;
    curand_init(directions + 8 * sizeof(Word) * threadIdx.x, threadIdx.x * 977, &state);
    draw_any(state, all[threadIdx.x]);
}

template <class State, class Word> __global__ void scrambled(Draws *all, Word *directions) {
    State state;
    curand_init(directions + 8 * sizeof(Word) * threadIdx.x, Word(0x9e3779b97f4a7c15 * threadIdx.x), 5, &state);
    draw_any(state, all[threadIdx.x]);
}

void report(const char *name, Draws *all) {
    cudaDeviceSynchronize();
    printf("%s: exact", name);
    for (int k = 0; k < 17; ++k) {
        double column[threads];
        for (int i = 0; i < threads; ++i) column[i] = all[i].exact[k];
        printf(" %04x", unsigned(digest(column, threads) >> 48));
    }
    double single[12] = {}, twice[12] = {};
    for (int k = 0; k < 12; ++k)
        for (int i = 0; i < threads; ++i) single[k] += all[i].single[k], twice[k] += all[i].twice[k];
    printf("\n  float");
    for (int k = 0; k < 11; ++k) printf(" %.2f", single[k]);
    printf("\n  double");
    for (int k = 0; k < 7; ++k) printf(" %.9f", twice[k]);
    printf("\n");
    memset(all, 0, threads * sizeof(Draws));
}

template <class Word> Word *upload(Word (*table)[8 * sizeof(Word)]) {
    Word *copy;
    printf("directions %016llx\n", digest(table, 1111));
    cudaMalloc(&copy, threads * sizeof *table);
    cudaMemcpy(copy, table, threads * sizeof *table, cudaMemcpyHostToDevice);
    return copy;
}

void device_api() {
    Draws *all;
    cudaMallocManaged(&all, threads * sizeof(Draws));
    memset(all, 0, threads * sizeof(Draws));
    printf("sizes %zu %zu %zu %zu %zu\n", sizeof(curandState), sizeof(curandStatePhilox4_32_10_t),
           sizeof(curandStateMRG32k3a), sizeof(curandStateSobol32), sizeof(curandStateScrambledSobol64));
    pseudo<struct curandStateXORWOW><<<1, threads>>>(all, ~0ull / 15), report("xorwow", all);
    pseudo<curandStatePhilox4_32_10_t><<<1, threads>>>(all, ~0ull / 15), report("philox", all);
    pseudo<curandStateMRG32k3a><<<1, threads>>>(all, 0x1111111111), report("mrg32k3a", all);
    curandDirectionVectors32_t *narrow_table;
    curandDirectionVectors64_t *wide_table;
    curandGetDirectionVectors32(&narrow_table, CURAND_DIRECTION_VECTORS_32_JOEKUO6);
    curandGetDirectionVectors64(&wide_table, CURAND_DIRECTION_VECTORS_64_JOEKUO6);
    unsigned *narrow = upload<unsigned>(narrow_table);
    u64 *wide = upload<u64>(wide_table);
    quasi<curandStateSobol32><<<1, threads>>>(all, narrow), report("sobol32", all);
    scrambled<curandStateScrambledSobol64><<<1, threads>>>(all, wide), report("scrambled64", all);
}

// Each step of a plan is a letter for a call, and its number.
void follow(curandRngType_t type, const char *plan, void *buffer, bool on_host = false) {
    curandGenerator_t generator;
    (on_host ? curandCreateGeneratorHost : curandCreateGenerator)(&generator, type);
    printf("%d %s:", type, plan);
    std::istringstream steps(plan);
    char call;
    for (u64 n; steps >> call >> n;) {
        float *floats = (float *)buffer;
        double *doubles = (double *)buffer;
        const curandStatus_t status = call == 's'   ? curandSetPseudoRandomGeneratorSeed(generator, n)
                                      : call == 'o' ? curandSetGeneratorOffset(generator, n)
                                      : call == 'r' ? curandSetGeneratorOrdering(generator, curandOrdering_t(n))
                                      : call == 'm' ? curandSetQuasiRandomGeneratorDimensions(generator, n)
                                      : call == 'g' ? curandGenerateSeeds(generator)
                                      : call == 'b' ? curandGenerate(generator, (unsigned *)buffer, n)
                                      : call == 'B' ? curandGenerateLongLong(generator, (u64 *)buffer, n)
                                      : call == 'u' ? curandGenerateUniform(generator, floats, n)
                                      : call == 'U' ? curandGenerateUniformDouble(generator, doubles, n)
                                      : call == 'n' ? curandGenerateNormal(generator, floats, n, 1, 2)
                                      : call == 'N' ? curandGenerateNormalDouble(generator, doubles, n, 1, 2)
                                      : call == 'l' ? curandGenerateLogNormal(generator, floats, n, 0, 0.5f)
                                                    : curandGenerateLogNormalDouble(generator, doubles, n, 0, 0.5);
        cudaDeviceSynchronize();
        if (status != CURAND_STATUS_SUCCESS) printf(" status %d", status);
        else if (call == 'b' || call == 'u') printf(" %08x", unsigned(digest(floats, n) >> 32));
        else if (call == 'B' || call == 'U') printf(" %08x", unsigned(digest(doubles, n) >> 32));
        else if (call == 'n' || call == 'l') printf(" %.3f,%.3f", floats[0], floats[n - 1]);
        else if (call == 'N' || call == 'L') printf(" %.9f,%.9f", doubles[0], doubles[n - 1]);
    }
    printf("\n");
    curandDestroyGenerator(generator);
}

void host_api() {
    void *buffer;
    cudaMallocManaged(&buffer, 1200000 * sizeof(double));
    for (curandRngType_t type : {CURAND_RNG_PSEUDO_DEFAULT, CURAND_RNG_PSEUDO_MRG32K3A, CURAND_RNG_PSEUDO_PHILOX4_32_10})
        for (const char *plan : {"b5 u5 U5", "s1234 u1200000 U300001 b7", "s7 n300002 N300002 l10 L10 b300000",
                                 "s7 b3 n4 N4 U3 b1 l2 b300000", "s7 o1000003 b9 U300000 n6", "s7 o5 n4 N4",
                                 "s7 b3 s7 b3", "s7 b3 s8 b3", "s7 o2 U300001 s8 b300000", "s7 b3 o0 b3",
                                 "s7 U300000 o300000 b3", "s7 n4 o4 n4", "s7 n4 o2 n4", "s7 b3 g0 b3", "s7 b18 g0 b5 n4 g0 b3",
                                 "s7 r103 b300000",
                                 "s7 b5000 r103 b5000", "s7 U3 r100 b300000", "s7 n3 N3 l3 L3 b2", "b0 B2 m2 r201 b1"})
            follow(type, plan, buffer);
    for (curandRngType_t type : {CURAND_RNG_QUASI_DEFAULT, CURAND_RNG_QUASI_SOBOL64})
        for (const char *plan : {"b9 B9 u9 U9 n9 N9 l9 L9", "m3 u3000 U30 n30 N30 u4", "m1111 o1000 u11110 U1111",
                                 "m2 u4 m3 u6 o0 u6", "s1 m0 m20001 r101 r201 u1"})
            follow(type, plan, buffer);
    follow(CURAND_RNG_PSEUDO_XORWOW, "s7 b3 n4 U3 s8 u3", buffer, true);
    follow(CURAND_RNG_QUASI_SOBOL32, "m2 b4 N4", buffer, true);
}

int main() {
    device_api();
    host_api();
}
