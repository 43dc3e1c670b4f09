// nvcc's questions about the types of extended lambdas, which are those with __device__ in a function of the host's.
//
// clang's closure types do not show that attribute. So in a unit that asks, a mark before each such lambda wraps it in
// a class that does, as nvcc's own translation does: WP_LAMBDA(__device__) [=] __device__ (int i) { ... }
#pragma once

#include <hip/hip_runtime.h>
#include <type_traits>

namespace waveport {
namespace lambda {

enum class side { not_extended, device, both };
// Whether the lambda names its return type. A macro may hide that, and the type may depend on the parameters.
enum class result { deduced, named, unread };

constexpr bool starts_with(const char *text, const char *word) {
    return !*word || (*text == *word && starts_with(text + 1, word + 1));
}
constexpr bool contains(const char *text, const char *word) {
    return *text && (starts_with(text, word) || contains(text + 1, word));
}
constexpr side side_of(const char *attributes, bool is_in_host_code) {
    return !is_in_host_code || !contains(attributes, "(device)") ? side::not_extended
           : contains(attributes, "(host)")                      ? side::both
                                                                 : side::device;
}

// Only a function that cannot run on the host fails to see the first.
__host__ std::true_type in_host_code(int);
__host__ __device__ std::false_type in_host_code(long);

template <typename Closure, side Side, result Result>
struct extended : Closure {
    __host__ __device__ constexpr explicit extended(Closure &&closure) : Closure(static_cast<Closure &&>(closure)) {}
};

template <side Side, result Result>
struct mark {
    template <typename Closure>
    __host__ __device__ constexpr extended<Closure, Side, Result> operator->*(Closure &&closure) const {
        return extended<Closure, Side, Result>(static_cast<Closure &&>(closure));
    }
};
template <result Result>
struct mark<side::not_extended, Result> {
    template <typename Closure>
    __host__ __device__ constexpr Closure operator->*(Closure &&closure) const {
        return static_cast<Closure &&>(closure);
    }
};

template <typename T, side Wanted>
struct is_for : std::false_type {};
template <typename Closure, side Side, result Result>
struct is_for<extended<Closure, Side, Result>, Side> : std::true_type {};

template <typename T>
struct keeps_result : std::false_type {};
template <typename Closure, result Result>
struct keeps_result<extended<Closure, side::device, Result>> : std::integral_constant<bool, Result == result::named> {
    static_assert(Result != result::unread, "write this lambda outside any macro, and name its return type without decltype");
};

}  // namespace lambda
}  // namespace waveport

#define WP_DETAIL_LAMBDA(kind, ...)                                                                                       \
    ::waveport::lambda::mark<::waveport::lambda::side_of(#__VA_ARGS__, decltype(::waveport::lambda::in_host_code(0))::value), \
                             ::waveport::lambda::result::kind>()->*
#define WP_LAMBDA(...) WP_DETAIL_LAMBDA(deduced, __VA_ARGS__)
#define WP_TYPED_LAMBDA(...) WP_DETAIL_LAMBDA(named, __VA_ARGS__)
#define WP_UNREAD_LAMBDA(...) WP_DETAIL_LAMBDA(unread, __VA_ARGS__)

#define WP_IS_DEVICE_LAMBDA(...) \
    (::waveport::lambda::is_for<typename ::std::remove_cv<__VA_ARGS__>::type, ::waveport::lambda::side::device>::value)
#define WP_IS_HOST_DEVICE_LAMBDA(...) \
    (::waveport::lambda::is_for<typename ::std::remove_cv<__VA_ARGS__>::type, ::waveport::lambda::side::both>::value)
#define WP_IS_TYPED_DEVICE_LAMBDA(...) (::waveport::lambda::keeps_result<typename ::std::remove_cv<__VA_ARGS__>::type>::value)
