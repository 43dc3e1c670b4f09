// CUB's DeviceHistogram. hipCUB's rounds the width of an integer bin down, and converts samples to the type of the levels.
#pragma once

#ifdef __HIPCC__
#include <waveport/numeric.h>
#include <iterator>

struct __half;

namespace waveport {
namespace histogram {

// Each of these maps a distance from the lowest level to a bin, with CUB's roundings.
template <class Word>
struct by_integers {
    Word bins, range;

    template <class Number>
    bool set(int count, Number low, Number high) {
        bins = count, range = Word(Number(Word(high) - Word(low)));
        return Word(decltype(high - low)(Word(high) - Word(low))) <= ~Word(0) / bins;
    }
    template <class Number>
    __device__ int operator()(Number distance) const {
        return int(Word(distance) * bins / range);
    }
};
template <class Number>
struct by_factor {
    Number factor;

    bool set(int count, Number low, Number high) { return factor = Number(count) / (high - low), true; }
    __device__ int operator()(Number distance) const { return int(distance * factor); }
};
template <class Number>
struct by_fraction {
    Number bins, range;

    bool set(int count, Number low, Number high) { return bins = Number(count), range = high - low, true; }
    __device__ int operator()(Number distance) const { return int(distance * bins / range); }
};

template <class Sample, class Level>
struct even_bins {
    using Number = std::common_type_t<Sample, Level>;
    using Word = std::conditional_t<sizeof(Sample) + sizeof(Number) <= 4, uint32_t, uint64_t>;
    static constexpr bool is_float = std::is_floating_point<Number>::value || std::is_same<Number, __half>::value;

    int count;
    Number low, high;
    std::conditional_t<std::is_integral<Number>::value && sizeof(Number) <= 8, by_integers<Word>,
                       std::conditional_t<is_float, by_factor<Number>, by_fraction<Number>>>
        scale;

    __device__ int operator()(Number sample) const { return sample >= low && sample < high ? scale(sample - low) : -1; }
};

template <class Level>
struct listed_bins {
    int count;
    const Level *levels;

    template <class Sample>
    __device__ int operator()(Sample sample) const {
        int below = -1, above = count + 1;
        while (above - below > 1) {
            const int middle = below + (above - below) / 2;
            (Level(sample) < levels[middle] ? above : below) = middle;
        }
        return below;
    }
};

// CUB first counts bytes by their values, and so loses the negative ones.
template <class Sample, detail::only_if<std::is_signed<Sample>::value && sizeof(Sample) == 1, int> = 0>
__device__ bool is_lost(Sample sample, int) {
    return sample < 0;
}
template <class Sample>
__device__ bool is_lost(Sample, long) {
    return false;
}

template <class Counter, class Bins, int Active>
struct channels {
    Counter *counts[Active];
    Bins bins[Active];
};

constexpr int block_size = 256, samples_per_thread = 16, most_blocks = 2048, shared_bins = 4096;

// A block counts each channel's first bins in shared memory, and the rest in place.
template <int Channels, class Samples, class Counter, class Bins, int Active>
__global__ void __launch_bounds__(block_size)
    count(Samples samples, size_t columns, size_t rows, size_t stride, channels<Counter, Bins, Active> all) {
    constexpr int kept = shared_bins / Active;
    __shared__ unsigned counts[Active][kept];
    for (int channel = 0; channel < Active; ++channel)
        for (int bin = threadIdx.x; bin < kept && bin < all.bins[channel].count; bin += block_size) counts[channel][bin] = 0;
    __syncthreads();
    const size_t step = size_t(gridDim.x) * block_size;
    for (size_t row = blockIdx.y; row < rows; row += gridDim.y)
        for (size_t column = blockIdx.x * block_size + threadIdx.x; column < columns; column += step)
            for (int channel = 0; channel < Active; ++channel) {
                const typename std::iterator_traits<Samples>::value_type sample = samples[row * stride + column * Channels + channel];
                const int bin = is_lost(sample, 0) ? -1 : all.bins[channel](sample);
                if (bin < 0 || bin >= all.bins[channel].count) continue;
                if (bin < kept)
                    atomicAdd(&counts[channel][bin], 1u);
                else
                    atomicAdd(&all.counts[channel][bin], Counter(1));
            }
    __syncthreads();
    for (int channel = 0; channel < Active; ++channel)
        for (int bin = threadIdx.x; bin < kept && bin < all.bins[channel].count; bin += block_size)
            if (counts[channel][bin]) atomicAdd(&all.counts[channel][bin], Counter(counts[channel][bin]));
}

struct region {
    size_t columns, rows, stride_bytes;
    hipStream_t stream;
};

template <int Channels, class Samples, class Counter, class Bins, int Active>
hipError_t run(void *storage, size_t &bytes, Samples samples, channels<Counter, Bins, Active> all, region area) {
    if (!storage) return bytes = 1, hipSuccess;
    for (int channel = 0; channel < Active; ++channel) {
        const hipError_t status = hipMemsetAsync(all.counts[channel], 0, all.bins[channel].count * sizeof(Counter), area.stream);
        if (status != hipSuccess) return status;
    }
    if (area.columns == 0 || area.rows == 0) return hipSuccess;
    const auto blocks = [](size_t wanted, size_t most) { return unsigned(wanted < most ? wanted : most); };
    const unsigned across = blocks((area.columns - 1) / (block_size * samples_per_thread) + 1, most_blocks);
    size_t stride = area.stride_bytes / sizeof(typename std::iterator_traits<Samples>::value_type);
    void *arguments[] = {&samples, &area.columns, &area.rows, &stride, &all};
    return hipLaunchKernel(reinterpret_cast<const void *>(count<Channels, Samples, Counter, Bins, Active>),
                           dim3(across, blocks(area.rows, most_blocks / across)), dim3(block_size), arguments, 0, area.stream);
}

template <class Array>
using element = std::decay_t<decltype(std::declval<Array &>()[0])>;
template <class Array>
using pointee = std::remove_const_t<std::remove_pointer_t<element<Array>>>;

}  // namespace histogram
}  // namespace waveport

namespace wp_cub {

// The channels' arguments may be arrays or std::arrays. The last argument is CUB 2's flag for debugging.
struct DeviceHistogram {
    template <int Channels, int Active, class Samples, class Counts, class Sizes, class Levels, class Others>
    static hipError_t MultiHistogramEven(void *storage, size_t &bytes, Samples samples, Counts counts, Sizes levels, Levels lows,
                                         Others highs, size_t columns, size_t rows, size_t stride_bytes, hipStream_t stream = 0, bool = false) {
        using namespace waveport::histogram;
        channels<pointee<Counts>, even_bins<typename std::iterator_traits<Samples>::value_type, element<Levels>>, Active> all;
        for (int channel = 0; channel < Active; ++channel) {
            auto &bins = all.bins[channel];
            all.counts[channel] = counts[channel];
            bins.count = levels[channel] - 1, bins.low = lows[channel], bins.high = highs[channel];
            if (bins.count > 0 && bins.scale.set(bins.count, bins.low, bins.high)) continue;
            if (!storage) bytes = 1;
            return hipErrorInvalidValue;
        }
        return run<Channels>(storage, bytes, samples, all, {columns, rows, stride_bytes, stream});
    }
    template <int Channels, int Active, class Samples, class Counts, class Sizes, class Levels, class Others>
    static hipError_t MultiHistogramEven(void *storage, size_t &bytes, Samples samples, Counts counts, Sizes levels, Levels lows,
                                         Others highs, size_t pixels, hipStream_t stream = 0, bool = false) {
        return MultiHistogramEven<Channels, Active>(storage, bytes, samples, counts, levels, lows, highs, pixels, 1, 0, stream);
    }
    template <class Samples, class Counter, class Level, class = int>
    static hipError_t HistogramEven(void *storage, size_t &bytes, Samples samples, Counter *counts, int levels, Level low, Level high,
                                    size_t columns, size_t rows, size_t stride_bytes, hipStream_t stream = 0, bool = false) {
        return MultiHistogramEven<1, 1>(storage, bytes, samples, &counts, &levels, &low, &high, columns, rows, stride_bytes, stream);
    }
    template <class Samples, class Counter, class Level, class = int>
    static hipError_t HistogramEven(void *storage, size_t &bytes, Samples samples, Counter *counts, int levels, Level low, Level high,
                                    size_t size, hipStream_t stream = 0, bool = false) {
        return HistogramEven(storage, bytes, samples, counts, levels, low, high, size, 1, 0, stream);
    }

    template <int Channels, int Active, class Samples, class Counts, class Sizes, class Lists>
    static hipError_t MultiHistogramRange(void *storage, size_t &bytes, Samples samples, Counts counts, Sizes levels, Lists lists,
                                          size_t columns, size_t rows, size_t stride_bytes, hipStream_t stream = 0, bool = false) {
        using namespace waveport::histogram;
        channels<pointee<Counts>, listed_bins<pointee<Lists>>, Active> all;
        for (int channel = 0; channel < Active; ++channel) {
            all.counts[channel] = counts[channel];
            all.bins[channel] = {levels[channel] - 1, lists[channel]};
        }
        return run<Channels>(storage, bytes, samples, all, {columns, rows, stride_bytes, stream});
    }
    template <int Channels, int Active, class Samples, class Counts, class Sizes, class Lists>
    static hipError_t MultiHistogramRange(void *storage, size_t &bytes, Samples samples, Counts counts, Sizes levels, Lists lists,
                                          size_t pixels, hipStream_t stream = 0, bool = false) {
        return MultiHistogramRange<Channels, Active>(storage, bytes, samples, counts, levels, lists, pixels, 1, 0, stream);
    }
    template <class Samples, class Counter, class Level, class = int>
    static hipError_t HistogramRange(void *storage, size_t &bytes, Samples samples, Counter *counts, int levels, const Level *list,
                                     size_t columns, size_t rows, size_t stride_bytes, hipStream_t stream = 0, bool = false) {
        return MultiHistogramRange<1, 1>(storage, bytes, samples, &counts, &levels, &list, columns, rows, stride_bytes, stream);
    }
    template <class Samples, class Counter, class Level, class = int>
    static hipError_t HistogramRange(void *storage, size_t &bytes, Samples samples, Counter *counts, int levels, const Level *list,
                                     size_t size, hipStream_t stream = 0, bool = false) {
        return HistogramRange(storage, bytes, samples, counts, levels, list, size, 1, 0, stream);
    }
};

}  // namespace wp_cub
#endif  // __HIPCC__
