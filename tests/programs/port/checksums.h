// Lets a kernel record named values for each thread, and prints a checksum for each name.
#pragma once

#include <cstdio>
#include <cstring>

constexpr int kMostResults = 96, kMostThreads = 256;

struct Results {
    char names[kMostResults][24];
    unsigned values[kMostResults][kMostThreads];
};

struct Recorder {
    Results *results;
    int count = 0;

    __device__ void operator()(const char *name, unsigned value) {
        const int inBlock = threadIdx.y * blockDim.x + threadIdx.x;
        const int thread = blockIdx.x * blockDim.x * blockDim.y + inBlock;
        for (int i = 0; thread == 0 && name[i]; ++i) results->names[count][i] = name[i];
        results->values[count++][thread] = value;
    }
};

template <typename Launch>
void report(Launch launch) {
    static Results host;
    Results *device;
    cudaMalloc(&device, sizeof(Results));
    cudaMemset(device, 0, sizeof(Results));
    launch(device);
    cudaMemcpy(&host, device, sizeof(Results), cudaMemcpyDeviceToHost);
    for (int row = 0; row < kMostResults && host.names[row][0]; ++row) {
        unsigned check = 0;
        for (unsigned value : host.values[row]) check = check * 1000003u + value;
        printf("%s: thread 32 has %u, checksum %u\n", host.names[row], host.values[row][32], check);
    }
    cudaFree(device);
}
