// An object that the host has filled is built anew in place, to give it the device's virtual functions.
#include <cstdio>
#include <new>

struct Range {
    float low, high;
};
struct Drag {
    float factor;
    Range range;
    int calls : 8, kind : 8;
    __host__ __device__ Drag() : calls(0) {}
    __device__ explicit Drag(bool kind) {
        if (!kind) factor = 0, calls = this->kind = 0;
    }
    __device__ virtual float at(float x) const { return factor * x + range.high + kind; }
};

template <class T, class... Arguments> __global__ void adopt(T *object, Arguments... arguments) { new (object) T(arguments...); }
__global__ void apply(const Drag *drag) { printf("%g\n", drag->at(4)); }

int main() {
    Drag *drag;
    cudaMallocManaged(&drag, sizeof *drag);
    drag->factor = .5f, drag->range = {1, 30}, drag->kind = 100;
    adopt<<<1, 1>>>(drag), apply<<<1, 1>>>(drag);
    adopt<<<1, 1>>>(drag, true), apply<<<1, 1>>>(drag);
    cudaDeviceSynchronize();
}
