// Fused launches. The host holds neighbouring launches back, and then makes either one launch of the fused kernel
// or, if the arguments do not allow that, the launches as they were written. It builds with hipcc and with nvcc.
#pragma once

#include <waveport/fusion_body.h>
#include <waveport/fusion_check.h>

#include <string.h>

#include <type_traits>

// What stands between the chevrons.
struct wp_shape {
    dim3 grid, block;
    size_t shared_bytes;
    WP_DETAIL_API(Stream_t) stream;

    // The values of threadIdx, of blockIdx, and of blockIdx * blockDim + threadIdx.
    wp_range thread_indices(wp_axis axis) const { return wp_range(0, along(block, axis) - 1); }
    wp_range block_indices(wp_axis axis) const { return wp_range(0, along(grid, axis) - 1); }
    wp_range global_indices(wp_axis axis) const { return wp_range(0, along(grid, axis) * along(block, axis) - 1); }

    bool has_grid(dim3 other) const { return grid.x == other.x && grid.y == other.y && grid.z == other.z; }
    bool has_block(dim3 other) const { return block.x == other.x && block.y == other.y && block.z == other.z; }
    bool has_shape_of(const wp_shape &other) const { return has_grid(other.grid) && has_block(other.block); }

    // Whether it is one thread wide along every other axis.
    bool extends_only_along(int axes) const {
        return (axes & wp_x || (grid.x == 1 && block.x == 1)) && (axes & wp_y || (grid.y == 1 && block.y == 1)) &&
               (axes & wp_z || (grid.z == 1 && block.z == 1));
    }

    double threads() const { return double(grid.x) * grid.y * grid.z * block.x * block.y * block.z; }

    // Whether the runtime will accept a launch of the kernel in this shape.
    template <typename... Parameters> bool suits(void (*kernel)(Parameters...)) const {
        const unsigned long long most_along_an_axis = 0xffffffff;
        if (!grid.x || !grid.y || !grid.z || !block.x || !block.y || !block.z) return false;
        if (block.x > 1024 || block.y > 1024 || block.z > 64 || grid.y > 65535 || grid.z > 65535) return false;
        if (grid.x > 0x7fffffff || 1ull * grid.x * block.x > most_along_an_axis) return false;
        return is_within_limits_of(reinterpret_cast<const void *>(kernel));
    }

private:
    static long long along(dim3 size, wp_axis axis) { return axis == wp_x ? size.x : axis == wp_y ? size.y : size.z; }

    struct limits {
        const void *kernel;
        unsigned most_threads;
    };

    // The limit on threads never changes, and is remembered. The one on shared memory can be set.
    bool is_within_limits_of(const void *kernel) const {
        const int places = 128, tries = 8;
        static thread_local limits remembered[places + tries];
        limits *known = remembered + (reinterpret_cast<size_t>(kernel) * 0x9e3779b97f4a7c15ull >> 57) % places;
        for (int tried = 1; known->kernel != kernel && known->kernel && tried < tries; ++tried) ++known;
        if ((known->kernel != kernel || shared_bytes > 0) && !has_shared_memory_for(kernel, *known)) return false;
        return block.x * block.y * block.z <= known->most_threads;
    }

    bool has_shared_memory_for(const void *kernel, limits &learnt) const {
        WP_DETAIL_API(FuncAttributes) attributes;
        if (WP_DETAIL_API(FuncGetAttributes)(&attributes, kernel) != WP_DETAIL_API(Success)) return false;
        learnt = {kernel, unsigned(attributes.maxThreadsPerBlock)};
        return shared_bytes <= size_t(attributes.maxDynamicSharedSizeBytes);
    }
};

// A launch that is held back, with a copy of its arguments.
class wp_launch : public wp_shape {
public:
    template <typename... Parameters> bool runs(void (*other)(Parameters...)) const {
        return kernel == reinterpret_cast<const void *>(other);
    }

    // An argument, or the field at some bytes into it.
    template <typename Value> Value argument(int index, size_t offset = 0) const {
        alignas(Value) unsigned char copy[sizeof(Value)];
        memcpy(copy, static_cast<const char *>(arguments[index]) + offset, sizeof(Value));
        return *reinterpret_cast<Value *>(copy);
    }

    // Whether an argument has the bytes of `value`, or those among them that the kernel reads.
    template <typename Value>
    bool passes(int index, const Value &value, size_t start = 0, size_t end = sizeof(Value)) const {
        const char *own = static_cast<const char *>(arguments[index]);
        return memcmp(own + start, &reinterpret_cast<const char &>(value) + start, end - start) == 0;
    }

private:
    friend class wp_held_launches;

    const void *kernel;
    void *arguments[64];
    alignas(64) unsigned char storage[1024];

    // Whether there is room for them, and their bytes are all there is to them.
    bool copy(int, size_t) { return true; }
    template <typename First, typename... Rest> bool copy(int index, size_t used, First &first, Rest &...rest) {
        const size_t start = (used + alignof(First) - 1) / alignof(First) * alignof(First);
        if (index == 64 || alignof(First) > 64 || start + sizeof(First) > sizeof storage) return false;
        if (!std::is_trivially_copy_constructible<First>::value) return false;
        arguments[index] = memcpy(storage + start, &reinterpret_cast<char &>(first), sizeof(First));
        return copy(index + 1, start + sizeof(First), rest...);
    }
};

namespace waveport {
namespace detail {

inline dim3 larger_along_each_axis(dim3 one, dim3 other) {
    return dim3(one.x > other.x ? one.x : other.x, one.y > other.y ? one.y : other.y,
                one.z > other.z ? one.z : other.z);
}

// A shape that would mostly start idle threads is left empty, and so suits no kernel.
inline wp_shape joined_shape(const wp_launch *launches, int count, bool is_side_by_side) {
    wp_shape joined = launches[0];
    bool is_same = !is_side_by_side;
    for (const wp_launch *next = launches + 1; is_same && next != launches + count; ++next) {
        is_same = next->has_shape_of(joined) && next->shared_bytes == joined.shared_bytes;
    }
    if (is_same) return joined;
    double wanted_threads = joined.threads(), blocks_in_a_row = joined.grid.x;
    for (const wp_launch *next = launches + 1; next != launches + count; ++next) {
        joined.grid = larger_along_each_axis(joined.grid, next->grid);
        joined.block = larger_along_each_axis(joined.block, next->block);
        if (next->shared_bytes > joined.shared_bytes) joined.shared_bytes = next->shared_bytes;
        wanted_threads += next->threads();
        blocks_in_a_row += next->grid.x;
    }
    if (is_side_by_side) joined.grid.x = blocks_in_a_row > 0x7fffffff ? 0 : unsigned(blocks_in_a_row);
    if (joined.threads() > 2 * wanted_threads + 65536) joined.grid.x = 0;
    return joined;
}

}  // namespace detail
}  // namespace waveport

// A shape in which each block does the work of that block of every launch.
inline wp_shape wp_overlaid(const wp_launch *launches, int count) {
    return waveport::detail::joined_shape(launches, count, false);
}

// A shape in which the launches' blocks follow one another along x.
inline wp_shape wp_side_by_side(const wp_launch *launches, int count) {
    return waveport::detail::joined_shape(launches, count, true);
}

// Launches a fused kernel and returns true, or does nothing and returns false. It is null in a build that must not
// even hold the launches back.
typedef bool (*wp_launcher)(const wp_launch *);

// For a host function template, each instance of which has a fused kernel of its own.
template <wp_launcher... Launchers> wp_launcher wp_any_of() {
    static const wp_launcher all[] = {Launchers...};
    for (wp_launcher launcher : all) {
        if (!launcher) return nullptr;
    }
    return [](const wp_launch *launches) -> bool {
        for (wp_launcher launcher : all) {
            if (launcher(launches)) return true;
        }
        return false;
    };
}

// What the host does between the launches.
enum {
    // It looks at the last error. So nothing is held back while there is one.
    wp_checks_errors = 1,
    // It waits for the stream. So it has to wait for the launches that were held back, once they are made.
    wp_waits = 2
};

class wp_held_launches {
public:
    // Takes a launch's arguments, and converts them as the launch would.
    template <typename... Parameters> struct call {
        wp_held_launches *held;
        void (*kernel)(Parameters...);
        wp_shape shape;

        void operator()(Parameters... arguments) const { held->add(kernel, shape, arguments...); }
    };

    template <typename... Parameters>
    call<Parameters...> hold(void (*kernel)(Parameters...), dim3 grid, dim3 block, size_t shared_bytes = 0,
                             WP_DETAIL_API(Stream_t) stream = 0) {
        return {this, kernel, {grid, block, shared_bytes, stream}};
    }

    // The same in two steps, for a kernel that is not known until its arguments are.
    void configure(dim3 grid, dim3 block, size_t shared_bytes = 0, WP_DETAIL_API(Stream_t) stream = 0) {
        configured = {grid, block, shared_bytes, stream};
    }
    template <typename... Parameters> call<Parameters...> hold(void (*kernel)(Parameters...)) {
        return {this, kernel, configured};
    }

    // Makes the launches that are held: as one, if they are all there and pass the check.
    void launch() {
        if (count == 0) return;
        bool is_whole = count == capacity;
        for (int index = 1; index < count; ++index) is_whole &= launches[index].stream == launches[0].stream;
        const bool is_fused = is_whole && launch_fused(launches);
        for (wp_launch *next = launches, *end = launches + count; next != end; ++next) {
            if (!is_fused) launch_alone(next->kernel, *next, next->arguments);
            // Only the wait orders a launch with one on another stream.
            const bool ends_stream = next + 1 == end || next[1].stream != next->stream;
            if (between & wp_waits && ends_stream) (void)WP_DETAIL_API(StreamSynchronize)(next->stream);
        }
        count = 0;
    }

    wp_held_launches(const wp_held_launches &) = delete;

protected:
    wp_held_launches(wp_launch *launches, int capacity, wp_launcher launch_fused, int between)
        : launches(launches), capacity(capacity), count(0), launch_fused(launch_fused), between(between) {}

private:
    wp_launch *launches;
    int capacity, count;
    wp_launcher launch_fused;
    int between;
    wp_shape configured;

    // A failure is left as the last error, as the chevrons leave it.
    static void launch_alone(const void *kernel, const wp_shape &shape, void **arguments) {
        (void)WP_DETAIL_API(LaunchKernel)(kernel, shape.grid, shape.block, arguments, shape.shared_bytes,
                                          shape.stream);
    }

    // A launch that may fail is made at once, so that the same check sees its error.
    template <typename... Parameters>
    void add(void (*kernel)(Parameters...), const wp_shape &shape, Parameters &...arguments) {
        const bool shows_error =
            between & wp_checks_errors && WP_DETAIL_API(PeekAtLastError)() != WP_DETAIL_API(Success);
        const bool may_hold = launch_fused && count < capacity && !shows_error;
        if (may_hold && shape.suits(kernel) && launches[count].copy(0, 0, arguments...)) {
            static_cast<wp_shape &>(launches[count]) = shape;
            launches[count++].kernel = reinterpret_cast<const void *>(kernel);
            return;
        }
        launch();
        void *addresses[] = {&reinterpret_cast<char &>(arguments)..., nullptr};
        launch_alone(reinterpret_cast<const void *>(kernel), shape, addresses);
    }
};

// Holds back a group of launches. Those that it still holds when its scope is left are made then.
template <int Launches> class wp_fusion : public wp_held_launches {
public:
#ifdef WP_NO_FUSION
    explicit wp_fusion(wp_launcher, int between = 0) : wp_held_launches(storage, Launches, nullptr, between) {}
#else
    explicit wp_fusion(wp_launcher launch_fused, int between = 0)
        : wp_held_launches(storage, Launches, launch_fused, between) {}
#endif
    ~wp_fusion() { launch(); }

private:
    wp_launch storage[Launches];
};
