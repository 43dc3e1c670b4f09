#pragma once
#include <string>

const int WIDTH = 64;

struct Grid {
    explicit Grid(const std::string &name) : pitch(name.size()), tag('g') {}
    std::string describe() const { return std::to_string(pitch); }
    __host__ __device__ int index(int row, int column) const { return row * pitch + column; }

    int pitch;
    char tag;
};
