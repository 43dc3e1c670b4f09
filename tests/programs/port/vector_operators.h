// Operators in a header, as a maths helper has them.
#pragma once

#define ELEMENTWISE(T, op) \
    inline __host__ __device__ T operator op(T a, T b) { return make_##T(a.x op b.x, a.y op b.y, a.z op b.z); }
ELEMENTWISE(int3, +)
ELEMENTWISE(int3, /)

inline __host__ __device__ void operator+=(float4 &a, float4 b) { a = {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }

// Moves a point, and leaves its weight alone.
inline __host__ __device__ float4 operator+(float4 a, float s) { return {a.x + s, a.y + s, a.z + s, a.w}; }
