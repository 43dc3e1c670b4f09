// libcu++'s pipeline. Its copies are done at once, so what is left is to hand each stage to and fro between threads.
#pragma once

#include <waveport/barriers.h>

#ifdef __HIPCC__
namespace wp_cuda {

enum class pipeline_role { producer, consumer };

template <thread_scope Scope>
class pipeline;

}  // namespace wp_cuda

namespace waveport {
namespace detail {

template <wp_cuda::thread_scope Scope>
struct Stage {
    wp_cuda::barrier<Scope> filled, emptied;
};

// Where one end of a pipeline is in its ring of stages.
struct StageCursor {
    unsigned char index;
    bool parity;

    __device__ __forceinline__ void advance(unsigned char stages) {
        if (++index == stages) index = 0, parity = !parity;
    }
};

}  // namespace detail
}  // namespace waveport

namespace wp_cuda {

template <thread_scope Scope, unsigned char Stages>
struct pipeline_shared_state {
    waveport::detail::Stage<Scope> stages[Stages];
    // The threads that have not quit. While a pipeline is being made, it counts the producers.
    unsigned members;
};

template <thread_scope Scope>
class pipeline {
public:
    template <typename Group, unsigned char Stages>
    __device__ __forceinline__ pipeline(const Group &group, pipeline_shared_state<Scope, Stages> *state,
                                        unsigned producers, unsigned consumers)
        : stages_(state->stages), members_(&state->members), stage_count_(Stages) {
        if (group.thread_rank() == 0) {
            for (auto &stage : state->stages) init(&stage.filled, producers), init(&stage.emptied, consumers);
            state->members = group.size();
        }
        group.sync();
    }
    pipeline(const pipeline &) = delete;
    pipeline(pipeline &&) = default;

    __device__ __forceinline__ void producer_acquire() { stages_[head_.index].emptied.wait_parity(head_.parity); }
    __device__ __forceinline__ void producer_commit() {
        stages_[head_.index].filled.arrive();
        head_.advance(stage_count_);
    }
    __device__ __forceinline__ void consumer_wait() { stages_[tail_.index].filled.wait_parity(tail_.parity); }
    __device__ __forceinline__ void consumer_release() {
        stages_[tail_.index].emptied.arrive();
        tail_.advance(stage_count_);
    }

    // Returns whether the caller was the last to quit.
    __device__ __forceinline__ bool quit() { return atomic_ref<unsigned, Scope>(*members_).fetch_sub(1) == 1; }

private:
    waveport::detail::Stage<Scope> *stages_;
    unsigned *members_;
    unsigned char stage_count_;
    // A fresh barrier counts as having ended a phase of odd parity, so every stage starts empty.
    waveport::detail::StageCursor head_ = {0, true}, tail_ = {0, false};
};

// One thread has nobody to wait for.
template <>
class pipeline<thread_scope_thread> {
public:
    __device__ void producer_acquire() {}
    __device__ void producer_commit() {}
    __device__ void consumer_wait() {}
    __device__ void consumer_release() {}
    __device__ bool quit() { return true; }
};

__device__ inline pipeline<thread_scope_thread> make_pipeline() { return {}; }

template <typename Group, thread_scope Scope, unsigned char Stages>
__device__ __forceinline__ pipeline<Scope> make_pipeline(const Group &group,
                                                         pipeline_shared_state<Scope, Stages> *state) {
    return {group, state, unsigned(group.size()), unsigned(group.size())};
}

template <typename Group, thread_scope Scope, unsigned char Stages>
__device__ __forceinline__ pipeline<Scope> make_pipeline(const Group &group,
                                                         pipeline_shared_state<Scope, Stages> *state,
                                                         size_t producers) {
    return {group, state, unsigned(producers), unsigned(group.size() - producers)};
}

template <typename Group, thread_scope Scope, unsigned char Stages>
__device__ __forceinline__ pipeline<Scope> make_pipeline(const Group &group,
                                                         pipeline_shared_state<Scope, Stages> *state,
                                                         pipeline_role role) {
    if (group.thread_rank() == 0) state->members = 0;
    group.sync();
    if (role == pipeline_role::producer) atomic_ref<unsigned, Scope>(state->members).fetch_add(1, memory_order_relaxed);
    group.sync();
    // Only the thread that goes on to set the pipeline up needs the count.
    return wp_cuda::make_pipeline(group, state, size_t(group.thread_rank() == 0 ? state->members : 0));
}

template <unsigned char Prior>
__device__ void pipeline_consumer_wait_prior(pipeline<thread_scope_thread> &) {}

template <thread_scope Scope>
__device__ void pipeline_producer_commit(pipeline<thread_scope_thread> &, barrier<Scope> &) {}

}  // namespace wp_cuda
#endif
