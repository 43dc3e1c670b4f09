// The queue in which a kernel leaves its launches, and the host's side of it.
//
// The host waits for each kernel that may launch, and then makes the kernel's launches one after another, each with all
// that it launches in turn. Tail launches come last. That order keeps those of all streams and events on the device.
#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <vector>
#include <waveport/launch.h>

#ifndef WP_MOST_SECONDS_BEFORE_PARENT
#define WP_MOST_SECONDS_BEFORE_PARENT 600
#endif

namespace waveport {
namespace detail {
// Each file has a code object, and so a queue, of its own.
namespace {

// A launch in the queue. Its arguments follow it.
struct alignas(64) QueuedLaunch {
    // CUDA takes 4 KiB of arguments.
    static constexpr size_t most_bytes = 4096 + 64;

    unsigned long long site;
    wp_detail_launch shape;
    // With the arguments, in multiples of this struct.
    unsigned length;
    bool is_tail;
};

struct LaunchQueue {
    static constexpr unsigned most_failures = 1 << 16, most_length = (16 << 20) / sizeof(QueuedLaunch);

    struct State {
        // Counts the kernels that the host has waited for. It is 0 for one whose launches nobody would make.
        unsigned kernel_number;
        unsigned length, failures;
    } state;
    // The threads whose last error is a launch that CUDA refuses.
    unsigned long long failed[most_failures];
    alignas(QueuedLaunch) char launches[most_length][sizeof(QueuedLaunch)];
};

__device__ LaunchQueue launch_queue;

// The device's side of the build has to see this too, or it gives the variable no symbol that the host can find.
inline hipError_t find_launch_queue(LaunchQueue **queue) {
    return hipGetSymbolAddress((void **)queue, HIP_SYMBOL(launch_queue));
}

// Makes a queued launch in a stream of the host's.
using LaunchSite = void (*)(QueuedLaunch &, hipStream_t);

#ifdef __HIP_DEVICE_COMPILE__
inline bool add_launch_site(unsigned long long, LaunchSite) { return true; }
#else
inline std::map<unsigned long long, LaunchSite> &launch_sites() {
    static auto &sites = *new std::map<unsigned long long, LaunchSite>;
    return sites;
}

// The kernels that may launch others, if the file defines WP_PARENTS_ARE_LISTED.
inline std::set<const void *> &parents() {
    static auto &kernels = *new std::set<const void *>;
    return kernels;
}

// To name this class is to have the kernel entered when the program starts.
template <typename Kernel, Kernel Address>
struct Parent {
    static bool is_entered;
    using Use = std::integral_constant<bool *, &is_entered>;
};
template <typename Kernel, Kernel Address>
bool Parent<Kernel, Address>::is_entered = parents().insert((const void *)Address).second;

// One launch by the host, and all that follow from it.
class LaunchTree {
public:
    static hipError_t start(const void *kernel, wp_detail_launch launch, void **arguments, hipStream_t stream) {
#ifdef WP_PARENTS_ARE_LISTED
        if (parents().count(kernel) == 0) return wp_detail_start(kernel, launch, arguments, stream);
#endif
        static thread_local bool is_growing;
        hipStreamCaptureStatus capture = hipStreamCaptureStatusNone;
        if (is_growing || hipStreamIsCapturing(stream, &capture) != hipSuccess || capture != hipStreamCaptureStatusNone)
            return wp_detail_start(kernel, launch, arguments, stream);
        wait_for_earlier_work(launch, stream);
        static std::mutex queue_in_use;
        const std::lock_guard<std::mutex> lock(queue_in_use);
        LaunchTree tree(stream);
        is_growing = true;
        tree.run([&] { return wp_detail_start(kernel, launch, arguments, stream); });
        while (tree.status_ == hipSuccess && !tree.pending_.empty()) tree.run_next();
        is_growing = false;
        tree.set_state({});
        return tree.status_;
    }

private:
    // The bytes of a launch and its arguments.
    using Bytes = std::vector<char>;

    // That work may itself wait for what the host does after this launch, which under CUDA returns at once.
    static void wait_for_earlier_work(wp_detail_launch launch, hipStream_t stream) {
        const auto start = std::chrono::steady_clock::now();
        while (hipStreamQuery(stream) == hipErrorNotReady) {
            const auto waited = std::chrono::steady_clock::now() - start;
            if (waited > std::chrono::seconds(WP_MOST_SECONDS_BEFORE_PARENT))
                wp_detail_stop(launch, "the host has to wait for a kernel that launches others, but the work before it does not end: "
                                       "if that is only slow, raise WP_MOST_SECONDS_BEFORE_PARENT");
            if (waited > std::chrono::milliseconds(10)) std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
    }

    explicit LaunchTree(hipStream_t stream) : stream_(stream) { note(find_launch_queue(&queue_)); }

    bool note(hipError_t status) {
        if (status_ == hipSuccess) status_ = status;
        return status_ == hipSuccess;
    }

    bool copy(void *to, const void *from, size_t bytes, hipMemcpyKind kind) {
        note(hipMemcpyAsync(to, from, bytes, kind, stream_));
        return note(hipStreamSynchronize(stream_));
    }

    bool set_state(LaunchQueue::State state) { return queue_ && copy(queue_, &state, sizeof state, hipMemcpyHostToDevice); }

    template <typename Launch>
    void run(Launch launch) {
        static unsigned kernels;
        LaunchQueue::State state = {++kernels | 1u << 31, 0, 0};
        if (!set_state(state) || !note(launch())) return;
        if (!copy(&state, queue_, sizeof state, hipMemcpyDeviceToHost) || state.length == 0) return;
        Bytes queued(state.length * sizeof(QueuedLaunch));
        if (copy(queued.data(), queue_->launches, queued.size(), hipMemcpyDeviceToHost)) add_pending(queued);
    }

    static QueuedLaunch header_of(const char *bytes) {
        QueuedLaunch header;
        __builtin_memcpy(&header, bytes, sizeof header);
        return header;
    }

    void add_pending(const Bytes &queued) {
        std::vector<Bytes> launches;
        for (const char *at = queued.data(); at != queued.data() + queued.size(); at += launches.back().size())
            launches.emplace_back(at, at + header_of(at).length * sizeof(QueuedLaunch));
        std::stable_partition(launches.begin(), launches.end(), [](const Bytes &it) { return !header_of(it.data()).is_tail; });
        pending_.insert(pending_.end(), launches.rbegin(), launches.rend());
    }

    void run_next() {
        QueuedLaunch aligned[QueuedLaunch::most_bytes / sizeof(QueuedLaunch)];
        __builtin_memcpy(aligned, pending_.back().data(), pending_.back().size());
        pending_.pop_back();
        const auto site = launch_sites().find(aligned->site);
        if (site == launch_sites().end())
            wp_detail_stop(aligned->shape, "a kernel makes it under an #if that the host's side of the build skips");
        run([&] {
            const hipError_t earlier = wp_detail_launch_error;
            wp_detail_launch_error = hipSuccess;
            site->second(*aligned, stream_);
            if (wp_detail_launch_error != hipSuccess)
                wp_detail_stop(aligned->shape, "a kernel made it, and has ended without being told that it fails");
            wp_detail_launch_error = earlier;
            return hipSuccess;
        });
    }

    hipStream_t stream_;
    LaunchQueue *queue_ = nullptr;
    hipError_t status_ = hipSuccess;
    // The next to be made is the last.
    std::vector<Bytes> pending_;
};

inline bool add_launch_site(unsigned long long number, LaunchSite site) {
    if (!launch_sites().emplace(number, site).second)
        wp_detail_stop({}, "two instances of a template launch from the device, and only a lambda tells them apart");
    wp_detail_starter = LaunchTree::start;
    return true;
}
#endif

}  // namespace
}  // namespace detail
}  // namespace waveport
