// The types that a texel may have: numbers of up to 32 bits, and vectors of one, two or four, whether HIP's or plain.
#pragma once

#include <type_traits>

namespace waveport {
namespace detail {

template <typename T, typename = void>
struct channel_of {
    using type = T;
};
template <typename T>
struct channel_of<T, decltype(void(T::x))> {
    using type = decltype(T::x);
};

template <typename T>
struct texel_type {
    using channel = typename std::remove_cv<typename channel_of<T>::type>::type;
    static constexpr int channels = sizeof(T) / sizeof(channel);
    static constexpr bool is_valid =
        std::is_arithmetic<channel>::value && sizeof(channel) <= 4 && (channels == 1 || channels == 2 || channels == 4);
};

}  // namespace detail
}  // namespace waveport
