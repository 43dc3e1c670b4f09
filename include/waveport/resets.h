// For a file with device variables, in a program that may reset the device. CUDA then gives the variables their initial values
// again, and HIP keeps them as they are. So the port lists each variable, and the reset writes to those in the list.
#pragma once

#ifdef __HIP__
#include <waveport/launch_api.h>

namespace waveport {
namespace detail {

// Tells apart the functions that list variables. __COUNTER__ is the program's.
template <class Type, Type &variable>
struct listing;

#ifdef __HIP_DEVICE_COMPILE__
inline void list_variable(const void *, bool) {}
#else
struct listed_variable {
    const void *symbol;  // Null stands for those that have no name outside their function or template.
    bool starts_as_zeros;
    listed_variable *next;
};

// One device's copy of a variable. `initial` is null for zeros.
struct saved_variable {
    void *address, *initial;
    size_t bytes;
    saved_variable *next;
};

struct device_variables {
    listed_variable *last_saved;
    saved_variable *saved;
    bool is_used, lacks_some, is_stale;
};

// These are weak so that all of a program's files share them.
__attribute__((weak, visibility("default"))) listed_variable *listed_variables;
__attribute__((weak, visibility("default"))) device_variables variables_of[WP_DETAIL_MOST_DEVICES];
__attribute__((weak, visibility("default"))) bool variables_are_locked;

// The program may be capturing a stream, and may not yet have asked for an error. Neither must notice these calls.
inline void save_variables(device_variables &device, listed_variable *first) {
    const hipError_t pending = wp_getLastError();
    hipStreamCaptureMode mode = hipStreamCaptureModeRelaxed;
    hipStream_t stream = nullptr;
    (void)hipThreadExchangeStreamCaptureMode(&mode);
    for (listed_variable *it = first; it != device.last_saved; it = it->next) {
        saved_variable copy = {nullptr, nullptr, 0, device.saved};
        bool is_saved = it->symbol && wp_detail_real_hipGetSymbolAddress(&copy.address, it->symbol) == hipSuccess &&
                        hipGetSymbolSize(&copy.bytes, it->symbol) == hipSuccess;
        if (is_saved && !it->starts_as_zeros)
            is_saved = (copy.initial = malloc(copy.bytes)) && (stream || hipStreamCreateWithFlags(&stream, hipStreamNonBlocking) == hipSuccess) &&
                       hipMemcpyAsync(copy.initial, copy.address, copy.bytes, hipMemcpyDeviceToHost, stream) == hipSuccess;
        if (is_saved) device.saved = new saved_variable(copy);
        else device.lacks_some = true;
    }
    if (stream) device.lacks_some |= hipStreamSynchronize(stream) != hipSuccess, (void)hipStreamDestroy(stream);
    device.last_saved = first;
    (void)hipThreadExchangeStreamCaptureMode(&mode);
    (void)hipGetLastError();
    wp_detail_launch_error = pending;
}

inline bool restore_variables(const device_variables &device) {
    hipError_t status = hipDeviceSynchronize();
    for (const saved_variable *it = device.saved; it && status == hipSuccess; it = it->next)
        status = it->initial ? hipMemcpy(it->address, it->initial, it->bytes, hipMemcpyHostToDevice) : hipMemset(it->address, 0, it->bytes);
    return status == hipSuccess && hipDeviceSynchronize() == hipSuccess;
}

inline void watch_variables(wp_detail_event event) {
    int number = 0;
    (void)hipGetDevice(&number);
    device_variables &device = variables_of[number % WP_DETAIL_MOST_DEVICES];
    while (__atomic_test_and_set(&variables_are_locked, __ATOMIC_ACQUIRE)) {
    }
    if (event == WP_DETAIL_USES && device.last_saved != listed_variables) save_variables(device, listed_variables);
    if (event == WP_DETAIL_RESETS && device.is_used) device.is_stale = !restore_variables(device) || device.lacks_some;
    device.is_used = event == WP_DETAIL_USES;
    const bool uses_stale = device.is_used && device.is_stale;
    __atomic_clear(&variables_are_locked, __ATOMIC_RELEASE);
    if (!uses_stale) return;
    fputs("error: a reset of the device gives its variables their initial values again, but the port cannot do so for a static\n"
          "  local or a variable template: declare a plain variable outside any function, or reset only at the program's end\n", stderr);
    exit(EXIT_FAILURE);
}

inline void list_variable(const void *symbol, bool starts_as_zeros) {
    listed_variables = new listed_variable{symbol, starts_as_zeros, listed_variables};
    wp_detail_watcher = watch_variables;
}
#endif

}  // namespace detail
}  // namespace waveport

#ifdef WP_DETAIL_NO_HOST_CODE
// A module that is compiled at run time does not outlast a reset.
#define WP_DETAIL_ENLIST(...) static_assert(true, "")
#else
// These run before the program's globals are initialised, which may launch kernels. The device's side of the build reads them
// too, since it exports a static variable only if the host uses it.
#define WP_DETAIL_ENLIST(parameter, ...)                                                                                        \
    __attribute__((constructor(101))) static void wp_detail_list(parameter) { ::waveport::detail::list_variable(__VA_ARGS__); } \
    static_assert(true, "")
#endif
#define WP_DETAIL_LISTING(name) ::waveport::detail::listing<__typeof__(name), name> *
#define WP_RESET_RESTORES(name) WP_DETAIL_ENLIST(WP_DETAIL_LISTING(name), (const void *)__builtin_addressof(name), false)
#define WP_RESET_CLEARS(name) WP_DETAIL_ENLIST(WP_DETAIL_LISTING(name), (const void *)__builtin_addressof(name), __is_trivially_constructible(__typeof__(name)))
#define WP_RESET_STOPS() WP_DETAIL_ENLIST(void, nullptr, false)
#else
// The host's compiler may read a header that has such a variable.
#define WP_RESET_RESTORES(name) struct wp_detail_unlisted
#define WP_RESET_CLEARS(name) struct wp_detail_unlisted
#endif
