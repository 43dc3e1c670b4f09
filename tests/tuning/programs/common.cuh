#pragma once
#include <vector>

// Copies a buffer back, so that `verify` compares it.
template <class T>
void fetch(const T *buffer, int count) {
    std::vector<T> copy(count);
    cudaMemcpy(copy.data(), buffer, count * sizeof(T), cudaMemcpyDeviceToHost);
}

// A new buffer of small whole numbers, whose sums are exact in any order.
template <class T>
T *numbers(int count) {
    std::vector<T> values(count);
    for (int i = 0; i < count; ++i) values[i] = T(i * 7 % 23);
    T *buffer;
    cudaMalloc(&buffer, count * sizeof(T));
    cudaMemcpy(buffer, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
    return buffer;
}
