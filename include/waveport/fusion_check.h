// The check before a fused launch: which indices the threads use, and whether the bytes behind them overlap.
#pragma once

#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#define WP_DETAIL_API(name) hip##name
#else
#include <cuda_runtime.h>
#define WP_DETAIL_API(name) cuda##name
#endif

#include <string.h>

#include <initializer_list>

// Whether a macro has the value under which the kernels were analysed.
#define WP_EXPANDS_TO(name, value) (strcmp(WP_DETAIL_SPELLING(name), WP_DETAIL_SPELLING(value)) == 0)
#define WP_DETAIL_SPELLING(...) #__VA_ARGS__

enum wp_axis { wp_x = 1, wp_y = 2, wp_z = 4 };

// The integers from `first` to `last`. Arithmetic on ranges is exact: a result that is too large for that is unknown,
// stays unknown, and passes no test.
class wp_range {
public:
    long long first, last;

    template <typename Integer>
    wp_range(Integer value) : wp_range(static_cast<long long>(value), static_cast<long long>(value)) {
        if (value > 0 && first < 0) *this = unknown();
    }
    wp_range(long long first, long long last) : first(first), last(last) {
        if (!is_known()) *this = unknown();
    }

    static wp_range unknown() { return wp_range(); }

    static wp_range naturals() { return wp_range(0, huge - 1); }

    bool is_known() const { return -huge < first && first < huge && -huge < last && last < huge; }
    bool is_empty() const { return first > last; }

    // Those whose product with `factor` is below `limit`.
    wp_range below(wp_range limit, long long factor = 1) const {
        if (!is_known() || !limit.is_known()) return unknown();
        const long long most = rounded_down(limit.last - 1, factor);
        return wp_range(first, most < last ? most : last);
    }

    // Those whose product with `factor` is at least `limit`.
    wp_range from(wp_range limit, long long factor = 1) const {
        if (!is_known() || !limit.is_known()) return unknown();
        const long long least = -rounded_down(-limit.first, factor);
        return wp_range(least > first ? least : first, last);
    }

    // The smallest range that holds both.
    friend wp_range operator|(wp_range one, wp_range other) {
        if (one.is_empty() || other.is_empty()) return one.is_empty() ? other : one;
        return wp_range(one.first < other.first ? one.first : other.first,
                        one.last > other.last ? one.last : other.last);
    }

    friend wp_range operator+(wp_range one, wp_range other) {
        if (!one.is_known() || !other.is_known()) return unknown();
        if (one.is_empty() || other.is_empty()) return wp_range(0, -1);
        return wp_range(one.first + other.first, one.last + other.last);
    }

    friend wp_range operator-(wp_range one, wp_range other) { return one + wp_range(-other.last, -other.first); }

    friend wp_range operator*(wp_range one, wp_range other) {
        if (!one.is_known() || !other.is_known()) return unknown();
        if (one.is_empty() || other.is_empty()) return wp_range(0, -1);
        return product(one.first, other.first) | product(one.first, other.last) | product(one.last, other.first) |
               product(one.last, other.last);
    }

    friend wp_range operator/(wp_range one, wp_range other) {
        if (!one.is_known() || other.first != other.last || other.first <= 0) return unknown();
        return one.is_empty() ? one : wp_range(one.first / other.first, one.last / other.first);
    }

private:
    static constexpr long long huge = 1ll << 60;

    wp_range() : first(-huge), last(huge) {}

    static long long rounded_down(long long value, long long divisor) {
        return divisor == 1 ? value : value / divisor - (value % divisor < 0);
    }

    static wp_range product(long long one, long long other) {
        const double size = double(one) * double(other);
        return -double(huge) < size && size < double(huge) ? wp_range(one * other) : unknown();
    }
};

// Whether a kernel that computes these values in this type gets them, and not what they wrap round to.
template <typename Integer> bool wp_fits(wp_range values) {
    const bool is_signed = Integer(-1) < Integer(1);
    const long long end = 1ll << (sizeof(Integer) < 8 ? 8 * sizeof(Integer) - is_signed : 62);
    return values.is_empty() || (values.is_known() && values.first >= (is_signed ? -end : 0) && values.last < end);
}

// One term of an address: an index, and the bytes from one of its values to the next.
struct wp_term {
    wp_range stride, index;
};

// Whether no two choices of the indices give the same sum. It is enough that each stride spans all the smaller terms.
inline bool wp_distinct(std::initializer_list<wp_term> terms) {
    const auto size = [](const wp_term &term) { return (term.stride | (0 - term.stride)).last; };
    for (const wp_term &term : terms) {
        if (!term.index.is_known() || term.stride.first != term.stride.last) return false;
        if (term.index.first >= term.index.last) continue;
        wp_range span = 0;
        for (const wp_term &other : terms) {
            if (&other == &term || size(other) > size(term) || other.index.is_empty()) continue;
            span = span + (wp_range(other.index.last) - other.index.first) * size(other);
        }
        if (!span.is_known() || span.last >= size(term)) return false;
    }
    return true;
}

// The addresses that the kernels use through one pointer.
struct wp_footprint {
    wp_range addresses;
    bool is_written;
    const volatile void *owned_from;

    wp_footprint(wp_range addresses, bool is_written)
        : addresses(addresses), is_written(is_written), owned_from(nullptr) {}

    // Each thread keeps to the same elements in all footprints with this mark, so equal pointers do no harm.
    wp_footprint by_thread(const volatile void *pointer) const {
        wp_footprint marked = *this;
        marked.owned_from = pointer;
        return marked;
    }
};

namespace waveport {
namespace detail {

inline wp_range address_of(const volatile void *pointer) {
    return static_cast<long long>(reinterpret_cast<size_t>(pointer));
}

#ifdef __HIPCC__
inline bool find_allocation(void *inside, void **start, size_t *bytes) {
    // A failure would replace the program's own last error.
    if (hipPeekAtLastError() != hipSuccess) return false;
    if (hipMemGetAddressRange(start, bytes, inside) == hipSuccess) return true;
    (void)hipGetLastError();
    return false;
}
#else
inline bool find_allocation(void *inside, void **start, size_t *bytes) {
    // Only the driver can tell, and the program need not be linked with it.
    static void *const entry = [] {
        void *found = nullptr;
#if CUDART_VERSION >= 12050
        (void)cudaGetDriverEntryPointByVersion("cuMemGetAddressRange", &found, 12000, cudaEnableDefault);
#elif CUDART_VERSION >= 11030
        (void)cudaGetDriverEntryPoint("cuMemGetAddressRange", &found, cudaEnableDefault);
#endif
        return found;
    }();
    return entry && reinterpret_cast<int (*)(void **, size_t *, void *)>(entry)(start, bytes, inside) == 0;
}
#endif

inline wp_range allocation_at(const volatile void *pointer) {
    void *start;
    size_t bytes;
    if (!pointer) return wp_range(0, -1);
    if (!find_allocation(const_cast<void *>(pointer), &start, &bytes)) return wp_range::unknown();
    return address_of(start) + wp_range(0, static_cast<long long>(bytes) - 1);
}

}  // namespace detail
}  // namespace waveport

// These elements, of this size.
inline wp_footprint wp_reads(const volatile void *pointer, wp_range elements, int bytes) {
    const long long start = waveport::detail::address_of(pointer).first, most = 1ll << 40;
    // The launch is delayed by every nanosecond here, and nothing can overflow in the usual case.
    if (0 <= elements.first && elements.first <= elements.last && elements.last < most && bytes <= 1 << 16) {
        return {wp_range(start + elements.first * bytes, start + elements.last * bytes + bytes - 1), false};
    }
    return {waveport::detail::address_of(pointer) + elements * bytes + wp_range(0, bytes - 1), false};
}
inline wp_footprint wp_writes(const volatile void *pointer, wp_range elements, int bytes) {
    return {wp_reads(pointer, elements, bytes).addresses, true};
}

// Any part of the allocation that is known to start at the pointer.
struct wp_from_start {};
inline wp_footprint wp_reads(const volatile void *pointer, wp_from_start) {
    return {waveport::detail::allocation_at(pointer), false};
}
inline wp_footprint wp_writes(const volatile void *pointer, wp_from_start start) {
    return {wp_reads(pointer, start).addresses, true};
}

// Where a __device__ variable is, or null.
template <typename Variable> const void *wp_address_of(Variable &variable) {
    void *address = nullptr;
    (void)WP_DETAIL_API(GetSymbolAddress)(&address, (const void *)&variable);
    return address;
}

// Whether nothing that is written through one pointer is used through another.
inline bool wp_apart(std::initializer_list<wp_footprint> footprints) {
    for (const wp_footprint &written : footprints) {
        if (!written.is_written || written.addresses.is_empty()) continue;
        for (const wp_footprint &other : footprints) {
            if (&other == &written || other.addresses.is_empty()) continue;
            if (other.addresses.first <= written.addresses.last && written.addresses.first <= other.addresses.last) {
                if (!written.owned_from || written.owned_from != other.owned_from) return false;
            }
        }
    }
    return true;
}
