// Runs operations over the operands and prints one line for each:
//
//     DIGEST # operation                           of its 1,024 results, for an exact operation
//     near RELATIVE ABSOLUTE VALUE... # operation  48 of its results, for an approximate one
//
// With any argument, a program prints every result instead, to find the operands behind a wrong digest.
#pragma once

#include <cstdio>
#include <cuda_runtime.h>

#include "operands.cuh"

const int MAX_OPERATIONS = 640, LABEL = 120;

struct Log {
    struct Operation {
        char label[LABEL];
        float relative, absolute;
        u64 results[SAMPLES];
    } operations[MAX_OPERATIONS];
    int count;
};

// A result as bits. Which NaN an operation gives is not kept by a port, so all NaNs are one.
template <class T> __host__ __device__ u64 bitsOf(T value) { return static_cast<u64>(value); }

__host__ __device__ inline u64 oneNan(u64 bits, int width, u64 infinity) {
    const u64 magnitude = ~0ull >> (65 - width);
    return (bits & magnitude) > infinity ? magnitude : bits;
}

__host__ __device__ inline u64 bitsOf(float value) {
    unsigned bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return oneNan(bits, 32, 0x7f800000);
}

__host__ __device__ inline u64 bitsOf(double value) {
    u64 bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return oneNan(bits, 64, 0x7ffull << 52);
}

__host__ __device__ inline u64 pairBits(unsigned pair, unsigned infinity) {
    return oneNan(pair & 0xffff, 16, infinity) | oneNan(pair >> 16, 16, infinity) << 16;
}
__host__ __device__ inline u64 halfBits(unsigned pair) { return pairBits(pair, 0x7c00); }
__host__ __device__ inline u64 bf16Bits(unsigned pair) { return pairBits(pair, 0x7f80); }
__host__ __device__ inline u64 mix(u64 first, u64 second) { return first * 0x9e3779b97f4a7c15ull + second; }

__host__ __device__ __attribute__((noinline)) inline void
logResult(Log *log, int slot, int sample, const char *label, u64 bits, float relative, float absolute) {
    Log::Operation &operation = log->operations[slot < MAX_OPERATIONS ? slot : 0];
    operation.results[sample] = bits;
    if (sample != 0) return;
    for (int k = 0; k < LABEL - 1 && label[k]; ++k) operation.label[k] = label[k];
    operation.relative = relative, operation.absolute = absolute;
    log->count = slot + 1;
}

struct Recorder {
    Log *log;
    int sample, slot;

    __host__ __device__ void exact(const char *label, u64 bits) {
        logResult(log, slot++, sample, label, bits, 0, 0);
    }
    __host__ __device__ void near(const char *label, double value, float relative, float absolute) {
        logResult(log, slot++, sample, label, bitsOf(value), relative, absolute);
    }
};

#define RECORD(...) r.exact(#__VA_ARGS__, bitsOf(__VA_ARGS__));
#define NEAR(relative, absolute, ...) r.near(#__VA_ARGS__, __VA_ARGS__, relative, absolute);

inline void printOperation(const Log::Operation &operation, bool everyResult) {
    if (everyResult) {
        for (u64 result : operation.results) printf("%llx ", result);
    } else if (operation.relative > 0) {
        printf("near %.2g %.2g ", operation.relative, operation.absolute);
        for (int k = 0; k < 2 * EDGES; ++k) {
            const int sample = k < EDGES ? k * EDGES + (k * 7 + 3) % EDGES : EDGES * EDGES + k;
            double value;
            memcpy(&value, &operation.results[sample], sizeof value);
            printf("%.*g ", operation.relative > 1e-4 ? 5 : operation.relative > 1e-9 ? 9 : 17, value);
        }
    } else {
        u64 digest = 0;
        for (u64 result : operation.results) digest = mix(digest ^ digest >> 29, result);
        printf("%016llx ", digest);
    }
    printf("# %s\n", operation.label);
}

inline int printLog(const Log &log, bool everyResult) {
    if (log.count > MAX_OPERATIONS) return fprintf(stderr, "too many operations\n"), 1;
    for (int slot = 0; slot < log.count; ++slot) printOperation(log.operations[slot], everyResult);
    return 0;
}

#ifdef ON_THE_HOST

void operations(Recorder &r, const Operands &s);

int main(int argc, char **) {
    static Log log;
    OperandSource source;
    for (int sample = 0; sample < SAMPLES; ++sample) {
        Recorder recorder = {&log, sample, 0};
        operations(recorder, source.at(sample));
    }
    return printLog(log, argc > 1);
}

#else

// `scratch` is 64 bytes of global memory for this thread alone.
__device__ __forceinline__ void operations(Recorder &r, const Operands &s, uint4 *scratch);

const int BLOCK = 128;

__global__ void recordAll(Log *log, const Operands *operands, uint4 *scratch) {
    const int sample = blockIdx.x * BLOCK + threadIdx.y * blockDim.x + threadIdx.x;
    const Operands s = operands[sample];
    Recorder recorder = {log, sample, 0};
    operations(recorder, s, scratch + 4 * sample);
}

int main(int argc, char **) {
    static Log log;
    static Operands operands[SAMPLES];
    OperandSource source;
    for (int sample = 0; sample < SAMPLES; ++sample) operands[sample] = source.at(sample);
    Log *deviceLog;
    Operands *deviceOperands;
    uint4 *scratch;
    cudaMalloc(&deviceLog, sizeof log);
    cudaMalloc(&deviceOperands, sizeof operands);
    cudaMalloc(&scratch, 64 * SAMPLES);
    cudaMemset(deviceLog, 0, sizeof log);
    cudaMemset(scratch, 0, 64 * SAMPLES);
    cudaMemcpy(deviceOperands, operands, sizeof operands, cudaMemcpyHostToDevice);
    recordAll<<<SAMPLES / BLOCK, dim3(16, BLOCK / 16)>>>(deviceLog, deviceOperands, scratch);
    const cudaError_t status = cudaMemcpy(&log, deviceLog, sizeof log, cudaMemcpyDeviceToHost);
    if (status != cudaSuccess) return fprintf(stderr, "%s\n", cudaGetErrorString(status)), 1;
    return printLog(log, argc > 1);
}

#endif
