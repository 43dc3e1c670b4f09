// Launches from the device, and the part of CUDA's runtime that kernels may call. The host does the work after the
// kernel has ended, which CUDA allows since no thread can wait for it.
#pragma once

#define WP_STREAM_TAIL_LAUNCH ((hipStream_t)3)
#define WP_STREAM_FIRE_AND_FORGET ((hipStream_t)4)

#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#include <utility>
#include <waveport/last_error.h>
#include <waveport/launch_queue.h>
#include <waveport/runtime.h>

#define WP_DETAIL_STOP(cause) __assert_fail(cause, __FILE__, __LINE__, "device-side-launch")

namespace waveport {
namespace detail {
namespace {

// The two sides of the build have to agree on a number for each place that launches, in each instance of a template.
constexpr unsigned long long site_number(const char *function, unsigned place) {
    unsigned long long hash = 0xcbf29ce484222325 + place;
    while (*function) hash = (hash * 0x100000001b3) ^ *function++;
    return hash;
}

template <unsigned long long Number, typename Start, typename... Arguments>
struct Site {
    // Where an argument starts, from the start of the queued launch. The one after the last gives the end.
    static constexpr size_t offset(size_t index) {
        const size_t sizes[] = {sizeof(Arguments)..., 0}, alignments[] = {alignof(Arguments)..., sizeof(QueuedLaunch)};
        size_t at = sizeof(QueuedLaunch);
        for (size_t next = 0;; at += sizes[next++]) {
            at = (at + alignments[next] - 1) / alignments[next] * alignments[next];
            if (next == index) return at;
        }
    }
    static constexpr size_t bytes = offset(sizeof...(Arguments));
    static_assert(bytes <= QueuedLaunch::most_bytes, "a launch from the device takes at most 4 KiB of arguments");

    template <size_t... Indices>
    static __device__ __forceinline__ void write(char *queued, std::index_sequence<Indices...>, Arguments &...arguments) {
        const void *written[] = {queued, __builtin_memcpy(queued + offset(Indices), &arguments, sizeof arguments)...};
        (void)written;
    }

    // `Start` captures nothing, so any memory is an object of it.
    template <size_t... Indices>
    static void read(QueuedLaunch &queued, hipStream_t stream, std::index_sequence<Indices...>) {
        char *const start = reinterpret_cast<char *>(&queued);
        (*reinterpret_cast<Start *>(start))(queued.shape, stream, *reinterpret_cast<Arguments *>(start + offset(Indices))...);
    }
    static void launch(QueuedLaunch &queued, hipStream_t stream) {
        read(queued, stream, std::index_sequence_for<Arguments...>());
    }

    // To name this class is to have the site added when the program starts.
    static bool is_added;
    using Use = std::integral_constant<bool *, &is_added>;
};
template <unsigned long long Number, typename Start, typename... Arguments>
bool Site<Number, Start, Arguments...>::is_added = add_launch_site(Number, launch);

// It differs from that of any thread of a recent kernel, so the list of failures need not be cleared.
__device__ inline unsigned long long own_failure() {
    const unsigned long long block = (1ull * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    return (block * WP_MOST_THREADS + thread) ^ (1ull * launch_queue.state.kernel_number << 32);
}

__device__ inline void note_failed_launch() {
    const unsigned index = atomicAdd(&launch_queue.state.failures, 1);
    if (index < LaunchQueue::most_failures) launch_queue.failed[index] = own_failure();
}

__device__ inline hipError_t last_launch_error(bool clears) {
    const unsigned failures = __hip_atomic_load(&launch_queue.state.failures, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    if (failures > LaunchQueue::most_failures) WP_DETAIL_STOP("too many launches have failed to tell which");
    hipError_t error = hipSuccess;
    for (unsigned index = 0; index < failures; ++index) {
        if (launch_queue.failed[index] != own_failure()) continue;
        error = hipErrorInvalidConfiguration;
        if (clears) launch_queue.failed[index] = 0;
    }
    return error;
}

// A launch that has its configuration, and is called with its arguments.
template <unsigned long long Number, typename Start>
struct ConfiguredLaunch {
    template <typename... Arguments>
    __device__ __forceinline__ void operator()(Arguments... arguments) const {
        using Here = Site<Number, Start, Arguments...>;
        constexpr unsigned length = Here::bytes / sizeof(QueuedLaunch);
        if (launch_queue.state.kernel_number == 0)
            WP_DETAIL_STOP("a kernel that launches others has to be launched with <<<...>>>, and outside a graph");
        if (!wp_detail_has_cuda_shape(shape)) return note_failed_launch();
        const unsigned start = atomicAdd(&launch_queue.state.length, length);
        if (start + length > LaunchQueue::most_length) WP_DETAIL_STOP("one kernel's launches take more than 16 MiB");
        char *const queued = launch_queue.launches[start];
        *reinterpret_cast<QueuedLaunch *>(queued) = {Number, shape, length, is_tail};
        Here::write(queued, std::index_sequence_for<Arguments...>(), arguments...);
    }

    wp_detail_launch shape;
    bool is_tail;
};

// It takes any number as it is, so that a kernel's own code has no conversion to an integer.
struct LaunchSize {
    template <typename Size>
    __device__ LaunchSize(const Size &size) : value(size) {}
    __device__ LaunchSize(unsigned x, unsigned y, unsigned z = 1) : value(x, y, z) {}

    dim3 value;
};

// A launch that is called with what stood between its brackets.
template <unsigned long long Number, typename Start>
struct DeviceLaunch {
    __device__ ConfiguredLaunch<Number, Start> operator()(LaunchSize grid, LaunchSize block, size_t shared_bytes = 0,
                                                          hipStream_t stream = nullptr) const {
        return {{grid.value, block.value, shared_bytes}, stream == WP_STREAM_TAIL_LAUNCH};
    }
};

template <unsigned long long Number, typename Start>
__device__ __forceinline__ DeviceLaunch<Number, Start> device_launch(Start) {
    return {};
}

}  // namespace
}  // namespace detail
}  // namespace waveport

// Stands for a kernel in the file's launch with this number. The host's own launch then chooses among overloads, deduces
// a template's arguments and converts.
#define WP_DEVICE_LAUNCH(number, kernel)                                                                 \
    waveport::detail::device_launch<waveport::detail::site_number(__PRETTY_FUNCTION__, number)>(         \
        [] __host__(wp_detail_launch wp_at, hipStream_t wp_stream, auto &...wp_arguments) {              \
            kernel<<<wp_at.grid, wp_at.block, wp_at.dynamic_shared_bytes, wp_stream>>>(wp_arguments...); \
        })

// Starts a kernel that may launch others. It takes the kernel's own name.
#ifdef __HIP_DEVICE_COMPILE__
#define WP_START_PARENT(...) ((void)0)
#else
#define WP_START_PARENT(...) (void)sizeof(waveport::detail::Parent<decltype(&__VA_ARGS__), &__VA_ARGS__>)
#endif

// These are templates so that only a file which calls them has its kernels waited for.
template <typename Size>
static __device__ inline hipError_t hipMemcpyAsync(void *to, const void *from, Size bytes, hipMemcpyKind,
                                                   hipStream_t stream = nullptr) {
    const auto start = [] __host__(wp_detail_launch, hipStream_t stream, void *to, const void *from, size_t bytes) {
        (void)hipMemcpyAsync(to, from, bytes, hipMemcpyDeviceToDevice, stream);
    };
    constexpr auto number = waveport::detail::site_number(__PRETTY_FUNCTION__, 0);
    waveport::detail::device_launch<number>(start)(1, 1, 0, stream)(to, from, size_t(bytes));
    return hipSuccess;
}

template <typename Size>
static __device__ inline hipError_t hipMemsetAsync(void *to, int byte, Size bytes, hipStream_t stream = nullptr) {
    const auto start = [] __host__(wp_detail_launch, hipStream_t stream, void *to, int byte, size_t bytes) {
        (void)hipMemsetAsync(to, byte, bytes, stream);
    };
    constexpr auto number = waveport::detail::site_number(__PRETTY_FUNCTION__, 0);
    waveport::detail::device_launch<number>(start)(1, 1, 0, stream)(to, byte, size_t(bytes));
    return hipSuccess;
}

// All work is done in the order in which it was queued, so streams and events have nothing to say.
static __device__ inline hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned) {
    *stream = WP_STREAM_FIRE_AND_FORGET;
    return hipSuccess;
}
static __device__ inline hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned) {
    *event = (hipEvent_t)1;
    return hipSuccess;
}
static __device__ inline hipError_t hipStreamDestroy(hipStream_t) { return hipSuccess; }
static __device__ inline hipError_t hipEventDestroy(hipEvent_t) { return hipSuccess; }
static __device__ inline hipError_t hipEventRecord(hipEvent_t, hipStream_t = nullptr) { return hipSuccess; }
static __device__ inline hipError_t hipStreamWaitEvent(hipStream_t, hipEvent_t, unsigned = 0) { return hipSuccess; }

template <typename T>
static __device__ inline hipError_t hipMalloc(T **pointer, size_t bytes) {
    *pointer = static_cast<T *>(malloc(bytes));
    return *pointer ? hipSuccess : hipErrorOutOfMemory;
}
static __device__ inline hipError_t hipFree(void *pointer) {
    free(pointer);
    return hipSuccess;
}

static __device__ inline hipError_t wp_getLastError() { return waveport::detail::last_launch_error(true); }
static __device__ inline hipError_t wp_peekAtLastError() { return waveport::detail::last_launch_error(false); }
#undef WP_DETAIL_STOP
#endif
