// The type that CUB and Thrust reduce in, which is that of the initial value combined with an item.
#pragma once

#include <waveport/numeric.h>
#include <iterator>

namespace waveport {
namespace detail {

template <class Iterator>
using item_of = typename std::iterator_traits<Iterator>::value_type;

template <class Op, class Init, class Input>
using accumulator = std::decay_t<decltype(std::declval<Op &>()(std::declval<Init &>(), std::declval<item_of<Input> &>()))>;

// rocPRIM reduces in the type that the operation gives for two items.
template <class Total, class Op>
struct accumulating {
    mutable Op op;

    template <class A, class B>
    WP_DETAIL_ANYWHERE Total operator()(const A &a, const B &b) const {
        return op(a, b);
    }
};

}  // namespace detail
}  // namespace waveport
