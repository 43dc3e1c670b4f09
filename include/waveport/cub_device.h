// CUB's device-wide algorithms, where hipCUB's accumulate in another type, start from another value or refuse the call.
// A last argument of type bool is CUB 2's flag for debugging.
#pragma once

#ifdef __HIPCC__
#include <waveport/accumulators.h>
#include <waveport/cub_prelude.h>
#include <waveport/cuda_std.h>
#include <hipcub/device/device_radix_sort.hpp>
#include <hipcub/device/device_reduce.hpp>
#include <hipcub/device/device_scan.hpp>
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

#define WP_SEARCH(Name)                                                                                                          \
    template <class Input, class Output, class Offsets>                                                                          \
    static hipError_t Name(void *storage, size_t &bytes, Input input, Output output, int segments, Offsets begins, Offsets ends, \
                           hipStream_t stream = 0, bool = false) {                                                               \
        static_assert(!std::is_same<waveport::detail::item_of<Input>, __hip_bfloat16>::value,                                    \
                      "waveport: hipCUB lacks the limits of bfloat16, so read the items as floats");                             \
        return hipcub::DeviceSegmentedReduce::Name(storage, bytes, input, output, segments, begins, ends, stream);               \
    }
    WP_SEARCH(ArgMin)
    WP_SEARCH(ArgMax)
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

struct DeviceRadixSort : hipcub::DeviceRadixSort {
#define WP_LIST(...) __VA_ARGS__
#define WP_CHECKED(Sort, types, parameters, arguments)                                                                        \
    template <WP_LIST types, class Size, class = waveport::detail::only_if<rocprim::is_floating_point<Key>::value>>           \
    static hipError_t Sort(void *storage, size_t &bytes, WP_LIST parameters, Size size, int begin, int end = 8 * sizeof(Key), \
                           hipStream_t stream = 0) __attribute__((enable_if(true, ""))) {                                     \
        waveport::detail::require_all_bits<Key>(begin, end);                                                                  \
        return hipcub::DeviceRadixSort::Sort(storage, bytes, WP_LIST arguments, size, begin, end, stream);                    \
    }
#define WP_SORTS(order)                                                                                                            \
    using hipcub::DeviceRadixSort::SortKeys##order;                                                                                \
    using hipcub::DeviceRadixSort::SortPairs##order;                                                                               \
    WP_CHECKED(SortKeys##order, (class Key), (const Key *keys, Key *sorted), (keys, sorted))                                       \
    WP_CHECKED(SortKeys##order, (class Key), (hipcub::DoubleBuffer<Key> &keys), (keys))                                            \
    WP_CHECKED(SortPairs##order, (class Key, class Value), (const Key *keys, Key *sorted, const Value *values, Value *moved),      \
               (keys, sorted, values, moved))                                                                                      \
    WP_CHECKED(SortPairs##order, (class Key, class Value), (hipcub::DoubleBuffer<Key> &keys, hipcub::DoubleBuffer<Value> &values), \
               (keys, values))
    WP_SORTS()
    WP_SORTS(Descending)
#undef WP_SORTS
#undef WP_CHECKED
#undef WP_LIST
};

}  // namespace wp_cub
#endif  // __HIPCC__
