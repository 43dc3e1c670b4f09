// Of a run of equal keys, CUB and Thrust put out the last and rocPRIM the first. Where equal keys can be told apart, each
// key therefore goes through the reduction beside its value.
#pragma once

#include <waveport/accumulators.h>

namespace waveport {
namespace detail {

// An iterator whose item at an index is what `At` gives for that index.
template <class Item, class At>
struct computed_iterator {
    using value_type = Item;
    using reference = decltype(std::declval<At &>()(0));
    using pointer = Item *;
    using difference_type = ptrdiff_t;
    using iterator_category = std::random_access_iterator_tag;

    mutable At at;
    ptrdiff_t index;

    WP_DETAIL_ANYWHERE reference operator[](ptrdiff_t offset) const { return at(index + offset); }
    WP_DETAIL_ANYWHERE reference operator*() const { return at(index); }
    WP_DETAIL_ANYWHERE computed_iterator operator+(ptrdiff_t offset) const { return {at, index + offset}; }
    WP_DETAIL_ANYWHERE computed_iterator operator-(ptrdiff_t offset) const { return {at, index - offset}; }
    WP_DETAIL_ANYWHERE computed_iterator &operator+=(ptrdiff_t offset) { return index += offset, *this; }
    WP_DETAIL_ANYWHERE computed_iterator &operator++() { return *this += 1; }
};

// Gives the places of an output, which pass what they are assigned to `Store`, with their index.
template <class Store>
struct storing {
    struct place {
        Store store;
        ptrdiff_t index;

        template <class Item>
        WP_DETAIL_ANYWHERE void operator=(const Item &item) {
            store(index, item);
        }
    };
    Store store;

    WP_DETAIL_ANYWHERE place operator()(ptrdiff_t index) const { return {store, index}; }
};
template <class Item, class Store>
using stored_by = computed_iterator<Item, storing<Store>>;

struct store_nowhere {
    template <class Item>
    WP_DETAIL_ANYWHERE void operator()(ptrdiff_t, const Item &) const {}
};

template <class Key, class Value>
struct keyed {
    Key key;
    Value value;
};

// The arguments of a reduction by key that carries the keys along.
template <class Keys, class Input, class Unique, class Output, class Op>
struct carrying_keys {
    using Key = item_of<Keys>;
    using Item = keyed<Key, accumulator<Op, item_of<Input>, Input>>;

    struct load {
        Keys keys;
        Input input;

        WP_DETAIL_ANYWHERE Item operator()(ptrdiff_t index) {
            return {Key(keys[index]), decltype(Item::value)(item_of<Input>(input[index]))};
        }
    };
    struct store {
        Unique unique;
        Output output;

        WP_DETAIL_ANYWHERE void operator()(ptrdiff_t run, const Item &item) { unique[run] = item.key, output[run] = item.value; }
    };
    struct combine {
        mutable Op op;
        bool keeps_last;

        WP_DETAIL_ANYWHERE Item operator()(const Item &a, const Item &b) const {
            return {keeps_last ? b.key : a.key, decltype(Item::value)(op(a.value, b.value))};
        }
    };

    WP_DETAIL_ANYWHERE static computed_iterator<Item, load> items(Keys keys, Input input) { return {{keys, input}, 0}; }
    WP_DETAIL_ANYWHERE static stored_by<Key, store_nowhere> first_keys() { return {}; }
    WP_DETAIL_ANYWHERE static stored_by<Item, store> results(Unique unique, Output output) { return {{{unique, output}}, 0}; }
};

// Whether keys that `==` finds equal are the same. Floats are not, since they have two zeros.
template <class Key>
struct is_plain_key : std::integral_constant<bool, std::is_integral<Key>::value || std::is_pointer<Key>::value || std::is_empty<Key>::value> {};

}  // namespace detail
}  // namespace waveport
