// CUB's device-wide algorithms, where hipCUB's accumulate in another type, start from another value, put out
// another key or refuse the call. A last argument of type bool is CUB 2's flag for debugging.
#pragma once

#ifdef __HIPCC__
#include <waveport/cub_prelude.h>
#include <waveport/cuda_std.h>
#include <waveport/radix_masks.h>
#include <waveport/runs.h>
#include <hipcub/device/device_radix_sort.hpp>
#include <hipcub/device/device_reduce.hpp>
#include <hipcub/device/device_run_length_encode.hpp>
#include <hipcub/device/device_scan.hpp>
#include <hipcub/device/device_segmented_radix_sort.hpp>
#include <hipcub/device/device_segmented_reduce.hpp>
#include <cstdio>
#include <cstdlib>

namespace waveport {
namespace detail {

// What an output holds, or for one that does not say, the input.
template <class Output, class Input>
using output_of = std::conditional_t<std::is_void<item_of<Output>>::value, item_of<Input>, item_of<Output>>;

// hipCUB scans in the type of the initial value.
template <class Op, class Input, class Init>
accumulator<Op, Init, Input> scan_start(Init init) {
    return init;
}
template <class Op, class Input, class Init, class Place>
hipcub::FutureValue<Init, Place> scan_start(hipcub::FutureValue<Init, Place> init) {
    static_assert(std::is_same<accumulator<Op, Init, Input>, accumulator<Op, Init, Init *>>::value,
                  "waveport: hipCUB scans in the type of the future value, so give it the type of the items");
    return init;
}

template <class Input>
using item_limits = limits_of<item_of<Input>>;

// The pairs of an index and an item that ArgMin and ArgMax compare.
template <class Input, class Output>
using pair_of = std::conditional_t<std::is_void<item_of<Output>>::value, hipcub::KeyValuePair<int, item_of<Input>>, item_of<Output>>;
template <class Input, class Output>
using indexed = hipcub::ArgIndexInputIterator<Input, typename pair_of<Input, Output>::Key, typename pair_of<Input, Output>::Value>;

// What no item is beyond: an infinity, if the type has one.
template <class Input>
item_of<Input> top() {
    return item_limits<Input>::has_infinity ? item_limits<Input>::infinity() : item_limits<Input>::max();
}
template <class Input>
item_of<Input> bottom() {
    return item_limits<Input>::has_infinity ? item_of<Input>(-float(item_limits<Input>::infinity())) : item_limits<Input>::lowest();
}

// CUB counts from the start of a segment, and lets the pair that stands for an empty one compete with its items.
template <class Pair, class Output, class Offsets, class Op>
struct store_in_segment {
    Output output;
    Offsets begins;
    Pair of_none;

    __device__ void operator()(ptrdiff_t segment, Pair found) {
        found.key -= begins[segment];
        output[segment] = Op()(of_none, found);
    }
};

template <class Keys, class Result>
using if_told_apart = only_if<!is_plain_key<item_of<Keys>>::value, Result>;

// rocPRIM knows bfloat16 only as HIP's older type, which has the same bits.
template <class Key>
using sort_key = std::conditional_t<std::is_same<Key, __hip_bfloat16>::value, hip_bfloat16, Key>;

template <class Key>
struct sort_buffers {
    hipcub::DoubleBuffer<Key> &given;
    hipcub::DoubleBuffer<sort_key<Key>> own;

    explicit sort_buffers(hipcub::DoubleBuffer<Key> &keys)
        : given(keys), own((sort_key<Key> *)keys.Current(), (sort_key<Key> *)keys.Alternate()) {}
    ~sort_buffers() { given.selector ^= own.selector; }
    hipcub::DoubleBuffer<sort_key<Key>> &get() { return own; }
};

// Programs often leave a status unchecked, and would go on with keys that were never sorted.
template <class Key>
void require_all_bits(int begin, int end) {
    if (begin == 0 && end == 8 * sizeof(Key)) return;
    fprintf(stderr, "error: hipCUB cannot sort floating-point keys by only some of their bits: sort by all of them\n");
    exit(EXIT_FAILURE);
}

}  // namespace detail
}  // namespace waveport

namespace wp_cub {

// hipCUB takes the limits of bfloat16 to be zero.
struct DeviceReduce : hipcub::DeviceReduce {
#define WP_EXTREMES(Extreme, limit, bound)                                                                                                      \
    template <class Input, class Output, class Size>                                                                                            \
    static hipError_t Extreme(void *storage, size_t &bytes, Input input, Output output, Size size, hipStream_t stream = 0, bool = false) {      \
        return Reduce(storage, bytes, input, output, size, hipcub::Extreme(), waveport::detail::item_limits<Input>::limit(),                    \
                      stream);                                                                                                                  \
    }                                                                                                                                           \
    template <class Input, class Output, class Size>                                                                                            \
    static hipError_t Arg##Extreme(void *storage, size_t &bytes, Input input, Output output, Size size, hipStream_t stream = 0, bool = false) { \
        using namespace waveport::detail;                                                                                                       \
        const pair_of<Input, Output> start(1, size > 0 ? bound<Input>() : item_limits<Input>::limit());                                         \
        return Reduce(storage, bytes, indexed<Input, Output>(input), output, size, hipcub::Arg##Extreme(), start, stream);                      \
    }
    WP_EXTREMES(Min, max, top)
    WP_EXTREMES(Max, lowest, bottom)
#undef WP_EXTREMES

    using hipcub::DeviceReduce::ReduceByKey;
    template <class Keys, class Unique, class Input, class Output, class Runs, class Op, class Size>
    static waveport::detail::if_told_apart<Keys, hipError_t> ReduceByKey(void *storage, size_t &bytes, Keys keys, Unique unique, Input input,
                                                                         Output output, Runs runs, Op op, Size size, hipStream_t stream = 0,
                                                                         bool = false) WP_DETAIL_PREFERRED {
        using Carrying = waveport::detail::carrying_keys<Keys, Input, Unique, Output, Op>;
        return hipcub::DeviceReduce::ReduceByKey(storage, bytes, keys, Carrying::first_keys(), Carrying::items(keys, input),
                                                 Carrying::results(unique, output), runs, typename Carrying::combine{op, true}, size, stream);
    }
};

struct DeviceRunLengthEncode : hipcub::DeviceRunLengthEncode {
    using hipcub::DeviceRunLengthEncode::Encode;
    template <class Keys, class Unique, class Lengths, class Runs>
    static waveport::detail::if_told_apart<Keys, hipError_t> Encode(void *storage, size_t &bytes, Keys keys, Unique unique, Lengths lengths,
                                                                    Runs runs, int size, hipStream_t stream = 0,
                                                                    bool = false) WP_DETAIL_PREFERRED {
        return DeviceReduce::ReduceByKey(storage, bytes, keys, unique, rocprim::constant_iterator<int>(1), lengths, runs, hipcub::Sum(), size,
                                         stream);
    }
};

// hipCUB accumulates in the type of the output, and takes the limits of both 16-bit floats to be zero.
struct DeviceSegmentedReduce {
    template <class Input, class Output, class Offsets, class Op, class Init>
    static hipError_t Reduce(void *storage, size_t &bytes, Input input, Output output, int segments, Offsets begins, Offsets ends, Op op,
                             Init init, hipStream_t stream = 0, bool = false) {
        using Total = waveport::detail::accumulator<Op, Init, Input>;
        return rocprim::segmented_reduce(storage, bytes, input, output, segments, begins, ends,
                                         waveport::detail::accumulating<Total, Op>{op}, Total(init), stream);
    }
#define WP_REDUCTION(Name, init)                                                                                                 \
    template <class Input, class Output, class Offsets>                                                                          \
    static hipError_t Name(void *storage, size_t &bytes, Input input, Output output, int segments, Offsets begins, Offsets ends, \
                           hipStream_t stream = 0, bool = false) {                                                               \
        using namespace waveport::detail;                                                                                        \
        return Reduce(storage, bytes, input, output, segments, begins, ends, hipcub::Name(), init, stream);                      \
    }
    WP_REDUCTION(Sum, (output_of<Output, Input>()))
    WP_REDUCTION(Min, item_limits<Input>::max())
    WP_REDUCTION(Max, item_limits<Input>::lowest())
#undef WP_REDUCTION

#define WP_SEARCH(Name, limit)                                                                                                           \
    template <class Input, class Output, class Offsets>                                                                                  \
    static hipError_t Name(void *storage, size_t &bytes, Input input, Output output, int segments, Offsets begins, Offsets ends,         \
                           hipStream_t stream = 0, bool = false) {                                                                       \
        using namespace waveport::detail;                                                                                                \
        using Pair = pair_of<Input, Output>;                                                                                             \
        const Pair of_none(1, item_limits<Input>::limit()), start(std::numeric_limits<typename Pair::Key>::max(), of_none.value);        \
        const stored_by<Pair, store_in_segment<Pair, Output, Offsets, hipcub::Name>> results = {{{output, begins, of_none}}, 0};         \
        return rocprim::segmented_reduce(storage, bytes, indexed<Input, Output>(input), results, segments, begins, ends, hipcub::Name(), \
                                         start, stream);                                                                                 \
    }
    WP_SEARCH(ArgMin, max)
    WP_SEARCH(ArgMax, lowest)
#undef WP_SEARCH
};

struct DeviceScan : hipcub::DeviceScan {
    template <class Input, class Output, class Op, class Init>
    static auto ExclusiveScan(void *storage, size_t &bytes, Input input, Output output, Op op, Init init, size_t size,
                              hipStream_t stream = 0, bool = false) -> decltype(void(*output), hipError_t()) {
        return hipcub::DeviceScan::ExclusiveScan(storage, bytes, input, output, op, waveport::detail::scan_start<Op, Input>(init), size,
                                                 stream);
    }
    template <class Items, class Op, class Init>
    static hipError_t ExclusiveScan(void *storage, size_t &bytes, Items items, Op op, Init init, size_t size, hipStream_t stream = 0, bool = false) {
        return ExclusiveScan(storage, bytes, items, items, op, init, size, stream);
    }
    template <class Keys, class Input, class Output, class Op, class Init, class Equality = hipcub::Equality>
    static hipError_t ExclusiveScanByKey(void *storage, size_t &bytes, Keys keys, Input input, Output output, Op op, Init init,
                                         size_t size, Equality equality = Equality(), hipStream_t stream = 0, bool = false) {
        return hipcub::DeviceScan::ExclusiveScanByKey(storage, bytes, keys, input, output, op,
                                                      waveport::detail::scan_start<Op, Input>(init), size, equality, stream);
    }
};

// These overloads are for floating-point keys. `extent` declares the arguments that tell which keys to sort, and `passed` passes them.
#define WP_LIST(...) __VA_ARGS__
#define WP_SORT(Base, Sort, types, parameters, arguments, extent, passed)                                                              \
    template <WP_LIST types, class Extent, class Own = waveport::detail::sort_key<Key>,                                                \
              class = waveport::detail::only_if<rocprim::is_floating_point<Own>::value>>                                               \
    static hipError_t Sort(void *storage, size_t &bytes, WP_LIST parameters, WP_LIST extent, int begin = 0, int end = 8 * sizeof(Key), \
                           hipStream_t stream = 0, bool = false) WP_DETAIL_PREFERRED {                                                 \
        waveport::detail::require_all_bits<Key>(begin, end);                                                                           \
        return Base::Sort(storage, bytes, WP_LIST arguments, WP_LIST passed, begin, end, stream);                                      \
    }
#define WP_SORTS(Base, order, ...)                                                                                                    \
    using Base::SortKeys##order;                                                                                                      \
    using Base::SortPairs##order;                                                                                                     \
    WP_SORT(Base, SortKeys##order, (class Key), (const Key *keys, Key *sorted), ((const Own *)keys, (Own *)sorted), __VA_ARGS__)      \
    WP_SORT(Base, SortKeys##order, (class Key), (hipcub::DoubleBuffer<Key> &keys), (waveport::detail::sort_buffers<Key>(keys).get()), \
            __VA_ARGS__)                                                                                                              \
    WP_SORT(Base, SortPairs##order, (class Key, class Value), (const Key *keys, Key *sorted, const Value *values, Value *moved),      \
            ((const Own *)keys, (Own *)sorted, values, moved), __VA_ARGS__)                                                           \
    WP_SORT(Base, SortPairs##order, (class Key, class Value), (hipcub::DoubleBuffer<Key> &keys, hipcub::DoubleBuffer<Value> &values), \
            (waveport::detail::sort_buffers<Key>(keys).get(), values), __VA_ARGS__)
#define WP_SORTER(Name, ...)                            \
    struct Name : hipcub::Name {                        \
        WP_SORTS(hipcub::Name, , __VA_ARGS__)           \
        WP_SORTS(hipcub::Name, Descending, __VA_ARGS__) \
    };
WP_SORTER(DeviceRadixSort, (Extent size), (size))
WP_SORTER(DeviceSegmentedRadixSort, (int size, int segments, Extent begins, Extent ends), (size, segments, begins, ends))
#undef WP_SORTER
#undef WP_SORTS
#undef WP_SORT
#undef WP_LIST

}  // namespace wp_cub
#endif  // __HIPCC__
