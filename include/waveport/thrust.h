// Thrust's algorithms whose results differ in rocThrust. Thrust dispatches by the namespaces of the policy and its
// bases, and these overloads are preferred to rocThrust's. Each wraps the operation and dispatches again.
#pragma once

#ifdef __HIPCC__
#include <waveport/conversions.h>
#include <waveport/cuda_std.h>
#include <waveport/runs.h>
#include <waveport/thrust_errors.h>
#include <waveport/winners.h>
#include <thrust/detail/raw_reference_cast.h>
#include <thrust/detail/type_traits/iterator/is_output_iterator.h>
#include <thrust/functional.h>
#include <thrust/iterator/permutation_iterator.h>
#include <thrust/pair.h>
#include <thrust/system/hip/detail/execution_policy.h>
#include <thrust/tuple.h>

namespace waveport {
namespace detail {

// A negative float gives 0 in a narrow unsigned type on NVIDIA's GPUs, and wraps on AMD's.
template <class To, class Op>
struct converting {
    mutable Op op;

    template <class... Items>
    WP_DETAIL_ANYWHERE To operator()(Items &&...items) const {
        return wp_cast<To>(op(static_cast<Items &&>(items)...));
    }
};

template <class Op>
struct is_wrapped : std::false_type {};
template <class To, class Op>
struct is_wrapped<converting<To, Op>> : std::true_type {};
template <class Total, class Op>
struct is_wrapped<accumulating<Total, Op>> : std::true_type {};

// It exists only if the output itself stores such a type, and does not pass the result to a function.
template <class Output, class Op, class Stored = decltype(thrust::raw_reference_cast(*std::declval<Output &>()))>
using narrowing = only_if<!is_wrapped<Op>::value && (std::is_same<Stored, uint8_t &>::value || std::is_same<Stored, uint16_t &>::value),
                          converting<std::decay_t<Stored>, Op>>;

template <class Input, class Output>
using narrowing_copy = narrowing<only_if<std::is_floating_point<item_of<Input>>::value, Output>, wp_cuda::std::identity>;

// A map may send several items to one place. Thrust gives neighbouring items to the lanes of a warp, so the same one always stays.
template <class Output, class Item>
struct store_contested {
    Output output;

    template <class Value, only_if<std::is_constructible<Item, const Value &>::value, int> = 0>
    WP_DETAIL_ANYWHERE void operator()(ptrdiff_t index, const Value &value) const {
        wp_contested(thrust::raw_reference_cast(output[index])) = wp_cast<Item>(value);
    }

    // The item's own assignment may keep a part of what it held.
    template <class Value, only_if<!std::is_constructible<Item, const Value &>::value, int> = 0>
    WP_DETAIL_ANYWHERE void operator()(ptrdiff_t index, const Value &value) const {
        Item item = thrust::raw_reference_cast(output[index]);
        item = value;
        (*this)(index, item);
    }
};

// It exists only if the places are in memory.
template <class Places, class Map, class Stored = decltype(thrust::raw_reference_cast(*std::declval<Places &>())), class Item = item_of<Places>>
using mapped_output = only_if<std::is_same<Stored, Item &>::value && can_be_contested<Item>::value,
                              stored_by<Item, store_contested<thrust::permutation_iterator<Places, Map>, Item>>>;

// The operation, if the items are numbers of one type and the result is a number of another.
template <class Input, class Result, class Op>
using if_mixed = only_if<!is_wrapped<Op>::value && std::is_arithmetic<Result>::value && std::is_arithmetic<item_of<Input>>::value &&
                             !std::is_same<Result, item_of<Input>>::value, Op>;

// The type of the total, if it is not that of the initial value, to which rocThrust converts each transformed item.
template <class Input, class Function, class Init, class Op, class = only_if<std::is_arithmetic<Init>::value>,
          class Item = std::decay_t<decltype(std::declval<Function &>()(std::declval<item_of<Input>>()))>,
          class Total = accumulator<if_mixed<Item *, Init, Op>, Init, Item *>>
using other_total = only_if<std::is_arithmetic<Total>::value && !std::is_same<Total, Init>::value, Total>;

// Thrust reduces by key in the type of the input, whatever the operation gives.
template <class Input, class Output, class Op>
using by_key = accumulating<item_of<Input>, if_mixed<Input, item_of<Output>, Op>>;

template <class... Parts>
struct is_plain_key<thrust::tuple<Parts...>> : std::is_same<std::integer_sequence<bool, true, is_plain_key<Parts>::value...>,
                                                            std::integer_sequence<bool, is_plain_key<Parts>::value..., true>> {};

// Whether it is the same which key of a run is put out.
template <class Keys, class Equality, class Key = item_of<Keys>>
constexpr bool has_plain_runs = is_plain_key<Key>::value && (std::is_same<Equality, thrust::equal_to<Key>>::value ||
                                                             std::is_same<Equality, thrust::equal_to<>>::value);

template <class Input>
struct is_carried : std::false_type {};
template <class Item, class At>
struct is_carried<computed_iterator<Item, At>> : std::true_type {};

// The sum that Thrust takes by default. An output that only passes its items on has no type for it.
template <class Input, class Output>
using default_sum = thrust::plus<std::conditional_t<thrust::detail::is_output_iterator<Output>::value, item_of<Input>, item_of<Output>>>;

}  // namespace detail
}  // namespace waveport

#define WP_NARROWING class Output, class Op, class Wrapped = ::waveport::detail::narrowing<Output, Op>

// In rocThrust's own namespace, its qualified calls would find them or not, by the order of the includes.
THRUST_NAMESPACE_BEGIN
namespace detail {

template <class Policy, class Input, WP_NARROWING>
__host__ __device__ Output transform(hip::execution_policy<Policy> &policy, Input first, Input last, Output output, Op op) WP_DETAIL_PREFERRED {
    return transform(policy, first, last, output, Wrapped{op});
}
template <class Policy, class Input, class Second, WP_NARROWING>
__host__ __device__ Output transform(hip::execution_policy<Policy> &policy, Input first, Input last, Second second, Output output,
                                     Op op) WP_DETAIL_PREFERRED {
    return transform(policy, first, last, second, output, Wrapped{op});
}

template <class Policy, class Input, class Test, WP_NARROWING>
__host__ __device__ Output transform_if(hip::execution_policy<Policy> &policy, Input first, Input last, Output output, Op op,
                                        Test test) WP_DETAIL_PREFERRED {
    return transform_if(policy, first, last, output, Wrapped{op}, test);
}
template <class Policy, class Input, class Stencil, class Test, WP_NARROWING>
__host__ __device__ Output transform_if(hip::execution_policy<Policy> &policy, Input first, Input last, Stencil stencil, Output output,
                                        Op op, Test test) WP_DETAIL_PREFERRED {
    return transform_if(policy, first, last, stencil, output, Wrapped{op}, test);
}
template <class Policy, class Input, class Second, class Stencil, class Test, WP_NARROWING>
__host__ __device__ Output transform_if(hip::execution_policy<Policy> &policy, Input first, Input last, Second second, Stencil stencil,
                                        Output output, Op op, Test test) WP_DETAIL_PREFERRED {
    return transform_if(policy, first, last, second, stencil, output, Wrapped{op}, test);
}

template <class Policy, WP_NARROWING>
__host__ __device__ void tabulate(hip::execution_policy<Policy> &policy, Output first, Output last, Op op) WP_DETAIL_PREFERRED {
    tabulate(policy, first, last, Wrapped{op});
}

template <class Policy, class Input, class Output, class Wrapped = ::waveport::detail::narrowing_copy<Input, Output>>
__host__ __device__ Output copy(hip::execution_policy<Policy> &policy, Input first, Input last, Output output) WP_DETAIL_PREFERRED {
    return transform(policy, first, last, output, Wrapped{});
}
template <class Policy, class Input, class Size, class Output, class Wrapped = ::waveport::detail::narrowing_copy<Input, Output>>
__host__ __device__ Output copy_n(hip::execution_policy<Policy> &policy, Input first, Size size, Output output) WP_DETAIL_PREFERRED {
    return transform(policy, first, first + size, output, Wrapped{});
}

#define WP_MAPPED class Places, class Map, class Mapped = ::waveport::detail::mapped_output<Places, Map>
#define WP_OUTPUT thrust::permutation_iterator<Places, Map>

template <class Policy, class Input, class Op, WP_MAPPED>
__host__ __device__ WP_OUTPUT transform(hip::execution_policy<Policy> &policy, Input first, Input last, WP_OUTPUT output,
                                        Op op) WP_DETAIL_PREFERRED {
    return output + transform(policy, first, last, Mapped{{{output}}, 0}, op).index;
}
template <class Policy, class Input, class Second, class Op, WP_MAPPED>
__host__ __device__ WP_OUTPUT transform(hip::execution_policy<Policy> &policy, Input first, Input last, Second second, WP_OUTPUT output,
                                        Op op) WP_DETAIL_PREFERRED {
    return output + transform(policy, first, last, second, Mapped{{{output}}, 0}, op).index;
}
template <class Policy, class Input, class Op, class Test, WP_MAPPED>
__host__ __device__ WP_OUTPUT transform_if(hip::execution_policy<Policy> &policy, Input first, Input last, WP_OUTPUT output, Op op,
                                           Test test) WP_DETAIL_PREFERRED {
    return output + transform_if(policy, first, last, Mapped{{{output}}, 0}, op, test).index;
}
template <class Policy, class Input, class Stencil, class Op, class Test, WP_MAPPED>
__host__ __device__ WP_OUTPUT transform_if(hip::execution_policy<Policy> &policy, Input first, Input last, Stencil stencil,
                                           WP_OUTPUT output, Op op, Test test) WP_DETAIL_PREFERRED {
    return output + transform_if(policy, first, last, stencil, Mapped{{{output}}, 0}, op, test).index;
}
template <class Policy, class Input, class Second, class Stencil, class Op, class Test, WP_MAPPED>
__host__ __device__ WP_OUTPUT transform_if(hip::execution_policy<Policy> &policy, Input first, Input last, Second second, Stencil stencil,
                                           WP_OUTPUT output, Op op, Test test) WP_DETAIL_PREFERRED {
    return output + transform_if(policy, first, last, second, stencil, Mapped{{{output}}, 0}, op, test).index;
}
template <class Policy, class Input, WP_MAPPED>
__host__ __device__ WP_OUTPUT copy(hip::execution_policy<Policy> &policy, Input first, Input last, WP_OUTPUT output) WP_DETAIL_PREFERRED {
    return transform(policy, first, last, output, wp_cuda::std::identity());
}
template <class Policy, class Input, class Size, WP_MAPPED>
__host__ __device__ WP_OUTPUT copy_n(hip::execution_policy<Policy> &policy, Input first, Size size, WP_OUTPUT output) WP_DETAIL_PREFERRED {
    return transform(policy, first, first + size, output, wp_cuda::std::identity());
}
template <class Policy, class Input, WP_MAPPED>
__host__ __device__ void scatter(hip::execution_policy<Policy> &policy, Input first, Input last, Map map, Places places) WP_DETAIL_PREFERRED {
    transform(policy, first, last, WP_OUTPUT(places, map), wp_cuda::std::identity());
}
template <class Policy, class Input, class Stencil, class Test = wp_cuda::std::identity, WP_MAPPED>
__host__ __device__ void scatter_if(hip::execution_policy<Policy> &policy, Input first, Input last, Map map, Stencil stencil, Places places,
                                    Test test = Test()) WP_DETAIL_PREFERRED {
    transform_if(policy, first, last, stencil, WP_OUTPUT(places, map), wp_cuda::std::identity(), test);
}
#undef WP_OUTPUT
#undef WP_MAPPED

template <class Policy, class Input, class Init, class Op,
          class Total = ::waveport::detail::accumulator<::waveport::detail::if_mixed<Input, Init, Op>, Init, Input>>
__host__ __device__ Init reduce(hip::execution_policy<Policy> &policy, Input first, Input last, Init init, Op op) WP_DETAIL_PREFERRED {
    return reduce(policy, first, last, init, ::waveport::detail::accumulating<Total, Op>{op});
}

template <class Policy, class Input, class Function, class Init, class Op,
          class Total = ::waveport::detail::other_total<Input, Function, Init, Op>>
__host__ __device__ Init transform_reduce(hip::execution_policy<Policy> &policy, Input first, Input last, Function function, Init init,
                                          Op op) WP_DETAIL_PREFERRED {
    return transform_reduce(policy, first, last, function, Total(init), op);
}

template <class Policy, class Keys, class Input, class Unique, class Output, class Equality = thrust::equal_to<::waveport::detail::item_of<Keys>>,
          class Op = thrust::plus<::waveport::detail::item_of<Output>>, class Wrapped = ::waveport::detail::by_key<Input, Output, Op>,
          class = ::waveport::detail::only_if<::waveport::detail::has_plain_runs<Keys, Equality>>>
__host__ __device__ thrust::pair<Unique, Output> reduce_by_key(hip::execution_policy<Policy> &policy, Keys first, Keys last, Input input,
                                                               Unique unique, Output output, Equality equality = Equality(),
                                                               Op op = Op()) WP_DETAIL_PREFERRED {
    return reduce_by_key(policy, first, last, input, unique, output, equality, Wrapped{op});
}

template <class Policy, class Keys, class Input, class Unique, class Output, class Equality = thrust::equal_to<::waveport::detail::item_of<Keys>>,
          class Op = ::waveport::detail::default_sum<Input, Output>,
          ::waveport::detail::only_if<!::waveport::detail::has_plain_runs<Keys, Equality> && !::waveport::detail::is_carried<Input>::value, int> = 0>
__host__ __device__ thrust::pair<Unique, Output> reduce_by_key(hip::execution_policy<Policy> &policy, Keys first, Keys last, Input input,
                                                               Unique unique, Output output, Equality equality = Equality(),
                                                               Op op = Op()) WP_DETAIL_PREFERRED {
    using namespace ::waveport::detail;
    using Carrying = carrying_keys<Keys, Input, Unique, Output, accumulating<item_of<Input>, Op>>;
    // Called in a kernel, Thrust runs in one thread, and then puts out the first key.
#ifdef __HIP_DEVICE_COMPILE__
    const typename Carrying::combine combine = {{op}, false};
#else
    const typename Carrying::combine combine = {{op}, true};
#endif
    const ptrdiff_t runs = reduce_by_key(policy, first, last, Carrying::items(first, input), Carrying::first_keys(),
                                         Carrying::results(unique, output), equality, combine).second.index;
    return {unique + runs, output + runs};
}

}  // namespace detail
THRUST_NAMESPACE_END

#undef WP_NARROWING
#endif  // __HIPCC__
