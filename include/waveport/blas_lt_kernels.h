// What cuBLASLt does around a product and hipBLAS cannot: scaling, bias, activations and their gradients, and fp8 operands.
#pragma once

#include <waveport/blas_lt_descriptors.h>

namespace waveport {
namespace lt {

// ROCm 6.2 has no names for these.
constexpr int e4m3 = 28, e5m2 = 29;

// The flags that make up an epilogue.
enum Step {
    relu = 2,
    adds_bias = 4,
    relu_gradient = 8,
    sums_result = 16,
    gelu = 32,
    gelu_gradient = 64,
    uses_aux = 128,
    sums_a = 256,
    sums_b = 512,
    uses_bias = adds_bias | sums_result | sums_a | sums_b
};

// A batch of matrices in device memory. The strides count elements.
struct Matrix {
    void *start;
    int type;
    int64_t rows, columns, batches;
    int64_t row_stride, column_stride, batch_stride;

    Matrix transposed() const { return {start, type, columns, rows, batches, column_stride, row_stride, batch_stride}; }
};

// A scalar in the memory of the host, whose value is copied, or of the device. There each row may have one of its own.
struct Scalar {
    double value;
    Matrix on_device;
};

struct Epilogue {
    Matrix product, c, d, bias, aux;
    Scalar alpha, beta;
    int steps;
    const float *a_scale, *b_scale, *c_scale, *d_scale;
    // Takes the largest magnitude of the result, before `d_scale`.
    float *largest;
};

// Every fp8 number is also a half: e5m2 is a half's upper byte, and e4m3's exponent has a bias that is less by 8.
__host__ __device__ inline float from_fp8(unsigned byte, int type) {
    __half_raw half;
    half.x = type == e5m2 ? byte << 8 : (byte & 0x7f) == 0x7f ? 0x7fff : (byte & 0x80) << 8 | (byte & 0x7f) << 7;
    return __half2float(half) * (type == e5m2 ? 1 : 256);
}

template <class Real>
__host__ __device__ Real load(const void *start, int type, int64_t index) {
    switch (type) {
    case HIP_R_64F: return static_cast<const double *>(start)[index];
    case HIP_R_32I: return static_cast<const int32_t *>(start)[index];
    case HIP_R_8I: return static_cast<const int8_t *>(start)[index];
    case e4m3:
    case e5m2: return from_fp8(static_cast<const uint8_t *>(start)[index], type);
    case HIP_R_16F: return __half2float(static_cast<const __half *>(start)[index]);
    case HIP_R_16BF: return __builtin_bit_cast(float, uint32_t(static_cast<const uint16_t *>(start)[index]) << 16);
    default: return static_cast<const float *>(start)[index];
    }
}

#ifdef __HIPCC__

// Rounds to the nearest number, and gives the largest finite one for anything beyond it.
__device__ inline uint8_t to_fp8(float value, int type) {
    if (value != value) return 0x7f;
    const int fraction_bits = type == e5m2 ? 2 : 3, least_exponent = type == e5m2 ? -14 : -6;
    const float size = fminf(fabsf(value), type == e5m2 ? 57344 : 448);
    const int exponent = ilogbf(fmaxf(size, ldexpf(1, least_exponent)));
    const int significand = int(rintf(ldexpf(size, fraction_bits - exponent)));
    return (__builtin_bit_cast(uint32_t, value) >> 24 & 0x80) | (((exponent - least_exponent) << fraction_bits) + significand);
}

template <class Real>
__device__ void store(void *start, int type, int64_t index, Real value) {
    const uint32_t bits = __builtin_bit_cast(uint32_t, float(value));
    switch (type) {
    case HIP_R_64F: static_cast<double *>(start)[index] = value; break;
    case HIP_R_32I: static_cast<int32_t *>(start)[index] = int32_t(int64_t(value)); break;
    case HIP_R_8I: static_cast<int8_t *>(start)[index] = int8_t(fminf(fmaxf(rintf(value), -128), 127)); break;
    case e4m3:
    case e5m2: static_cast<uint8_t *>(start)[index] = to_fp8(value, type); break;
    case HIP_R_16F: static_cast<__half *>(start)[index] = __float2half(value); break;
    case HIP_R_16BF:
        static_cast<uint16_t *>(start)[index] = value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
        break;
    default: static_cast<float *>(start)[index] = value;
    }
}

struct Place {
    int64_t row, column, batch;

    __device__ int64_t in(const Matrix &matrix) const {
        return row * matrix.row_stride + column * matrix.column_stride + batch * matrix.batch_stride;
    }
};

template <class Real>
__device__ Real load(const Matrix &matrix, Place place) {
    return load<Real>(matrix.start, matrix.type, place.in(matrix));
}

template <class Real>
__device__ Real load(const Scalar &scalar, Place place) {
    return scalar.on_device.start ? load<Real>(scalar.on_device, place) : Real(scalar.value);
}

template <class Real>
__device__ void store(const Matrix &matrix, Place place, Real value) {
    store(matrix.start, matrix.type, place.in(matrix), value);
}

// Shares out the places of a batch of matrices among the grid's threads.
template <class Visit>
__device__ void for_each_place(int64_t rows, int64_t columns, int64_t batches, Visit visit) {
    const int64_t threads = int64_t(gridDim.x) * blockDim.x;
    for (int64_t at = int64_t(blockIdx.x) * blockDim.x + threadIdx.x; at < rows * columns * batches; at += threads)
        visit(Place{at % rows, at / rows % columns, at / rows / columns});
}

// cuBLASLt's GELU is the approximation by tanh.
template <class Real>
__device__ Real gelu_or_slope(Real x, bool wants_slope) {
    const Real scale = 0.7978845608028654, cubic = 0.044715, bend = tanh(scale * (x + cubic * x * x * x));
    return wants_slope ? (1 + bend + x * (1 - bend * bend) * scale * (1 + 3 * cubic * x * x)) / 2 : x * (1 + bend) / 2;
}

// A thread takes eight rows, which share a byte of ReLU's mask.
template <class Real>
__global__ void finish(Epilogue given) {
    const auto scale = [](const float *pointer) { return pointer ? *pointer : 1; };
    float largest = 0;
    const int steps = given.steps;
    for_each_place((given.d.rows + 7) / 8, given.d.columns, given.d.batches, [&](Place place) {
        place.row *= 8;
        uint8_t *const mask = static_cast<uint8_t *>(given.aux.start) + place.in(given.aux) / 8;
        unsigned passed = steps & relu_gradient ? *mask : 0;
#pragma nounroll
        for (int bit = 0; bit < 8 && place.row < given.d.rows; ++bit, ++place.row) {
            const Real alpha = load<Real>(given.alpha, place) * scale(given.a_scale) * scale(given.b_scale);
            const Real beta = load<Real>(given.beta, place) * scale(given.c_scale);
            Real value = alpha * load<Real>(given.product, place);
            if (beta != 0) value += beta * load<Real>(given.c, place);
            if (steps & adds_bias) value += load<Real>(given.bias, place);
            if (steps & relu) passed |= (value >= 0) << bit;
            if (steps & (relu | relu_gradient) && !(passed >> bit & 1)) value = 0;
            if (steps & gelu && steps & uses_aux) store(given.aux, place, value);
            if (steps & gelu) value = gelu_or_slope(value, false);
            if (steps & gelu_gradient) value *= gelu_or_slope(load<Real>(given.aux, place), true);
            // The gradient of the bias is summed before the result is rounded.
            if (steps & sums_result) store(given.product, place, value);
            largest = fmaxf(largest, fabsf(float(value)));
            store(given.d, place, value * scale(given.d_scale));
        }
        if (steps & relu && steps & uses_aux) *mask = passed;
    });
    // Numbers that are not negative are ordered as their bits are.
    if (given.largest) atomicMax(reinterpret_cast<unsigned *>(given.largest), __builtin_bit_cast(unsigned, largest));
}

template <class Real>
__global__ void sum_rows(Matrix from, Matrix sums) {
    for_each_place(from.rows, 1, from.batches, [&](Place place) {
        Real sum = 0;
        for (; place.column < from.columns; ++place.column) sum += load<Real>(from, place);
        store(sums, place, sum);
    });
}

// C = alpha A + beta B, between any types and orders. A term whose scalar is zero is not read.
template <class Real>
__global__ void combine(Scalar alpha, Matrix a, Scalar beta, Matrix b, Matrix c) {
    for_each_place(c.rows, c.columns, c.batches, [&](Place place) {
        const Real of_a = load<Real>(alpha, place), of_b = load<Real>(beta, place);
        const Real first = of_a != 0 ? of_a * load<Real>(a, place) : 0;
        store(c, place, of_b != 0 ? first + of_b * load<Real>(b, place) : first);
    });
}

#endif

}  // namespace lt
}  // namespace waveport
