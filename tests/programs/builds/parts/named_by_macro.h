#pragma once

template <class T>
T *managed(int count) {
    T *memory;
    cudaMallocManaged(&memory, count * sizeof(T));
    return memory;
}
