// The calls that clang makes for OpenMP's directives, on GCC's runtime.
//
// clang compiles the host code of CUDA files, and GCC the project's other files. With a runtime for each, one file's
// omp_get_thread_num() would know nothing of the other's threads. A directive that is not served here fails to link.
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int omp_get_thread_num(void), omp_get_num_threads(void);
void GOMP_parallel(void (*)(void *), void *, unsigned threads, unsigned flags);
void GOMP_parallel_start(void (*)(void *), void *, unsigned threads), GOMP_parallel_end(void), GOMP_barrier(void);
void GOMP_critical_name_start(void **), GOMP_critical_name_end(void **), GOMP_loop_end_nowait(void);
void GOMP_ordered_start(void), GOMP_ordered_end(void), GOMP_taskwait(void), GOMP_taskgroup_start(void), GOMP_taskgroup_end(void);
void GOMP_task(void (*)(void *), void *, void (*copy)(void *, void *), long bytes, long alignment, bool may_wait, unsigned flags,
               void **dependences, int priority, void *event);
bool GOMP_single_start(void), GOMP_loop_runtime_next(long *, long *), GOMP_loop_ordered_runtime_next(long *, long *);
typedef bool chunked_loop(long first, long end, long step, long chunk, long *, long *);
typedef bool run_time_loop(long first, long end, long step, long *, long *);
chunked_loop GOMP_loop_dynamic_start, GOMP_loop_guided_start;
chunked_loop GOMP_loop_ordered_static_start, GOMP_loop_ordered_dynamic_start, GOMP_loop_ordered_guided_start;
run_time_loop GOMP_loop_runtime_start, GOMP_loop_ordered_runtime_start;

// Each function starts with these, and none needs them.
#define CALLER void *place, int thread

enum { MOST_SHARED_VARIABLES = 64 };
#define EIGHT(a, at) a[at], a[at + 1], a[at + 2], a[at + 3], a[at + 4], a[at + 5], a[at + 6], a[at + 7]

struct region {
    void (*body)(int *, int *, ...);
    void *variables[MOST_SHARED_VARIABLES];
};

static __thread unsigned requested_threads;

static void run_region(void *argument) {
    const struct region *region = argument;
    void *const *all = region->variables;
    int thread = omp_get_thread_num();
    region->body(&thread, &thread, EIGHT(all, 0), EIGHT(all, 8), EIGHT(all, 16), EIGHT(all, 24), EIGHT(all, 32),
                 EIGHT(all, 40), EIGHT(all, 48), EIGHT(all, 56));
}

void __kmpc_fork_call(void *place, int count, void (*body)(int *, int *, ...), ...) {
    if (count > MOST_SHARED_VARIABLES) {
        fprintf(stderr, "waveport: error: an OpenMP region shares more than %d variables\n", MOST_SHARED_VARIABLES);
        abort();
    }
    struct region region = {body};
    va_list variables;
    va_start(variables, body);
    for (int index = 0; index < count; ++index) region.variables[index] = va_arg(variables, void *);
    va_end(variables);
    const unsigned threads = requested_threads;
    requested_threads = 0;
    GOMP_parallel(run_region, &region, threads, 0);
}

int __kmpc_global_thread_num(void *place) { return 0; }
void __kmpc_push_num_threads(CALLER, int count) { requested_threads = count; }
void __kmpc_push_proc_bind(CALLER, int policy) {}
void __kmpc_serialized_parallel(CALLER) { requested_threads = 0, GOMP_parallel_start(NULL, NULL, 1); }
void __kmpc_end_serialized_parallel(CALLER) { GOMP_parallel_end(); }
void __kmpc_barrier(CALLER) { GOMP_barrier(); }
void __kmpc_flush(void *place) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
int __kmpc_master(CALLER) { return omp_get_thread_num() == 0; }
void __kmpc_end_master(CALLER) {}
int __kmpc_single(CALLER) { return GOMP_single_start(); }
void __kmpc_end_single(CALLER) {}
void __kmpc_critical(CALLER, void **lock) { GOMP_critical_name_start(lock); }
void __kmpc_end_critical(CALLER, void **lock) { GOMP_critical_name_end(lock); }

// The result 1 has each thread add its own part, which it does under the lock.
int __kmpc_reduce_nowait(CALLER, int count, size_t bytes, void *parts, void *combine, void **lock) {
    return GOMP_critical_name_start(lock), 1;
}
__typeof__(__kmpc_reduce_nowait) __kmpc_reduce __attribute__((alias("__kmpc_reduce_nowait")));
void __kmpc_end_reduce_nowait(CALLER, void **lock) { GOMP_critical_name_end(lock); }
void __kmpc_end_reduce(CALLER, void **lock) { GOMP_critical_name_end(lock), GOMP_barrier(); }

// clang numbers the trips of every loop from 0, so a loop is the number of its last trip.
enum { SCHEDULE_MASK = 0xff, STATIC_IN_CHUNKS = 33, STATIC_IN_EQUAL_PARTS, GUIDED = 36, AT_RUN_TIME, ORDERED = 32 };

struct share {
    uint64_t first, count, stride;
    bool has_last_trip;
};

static struct share static_share(int schedule, uint64_t last_trip, uint64_t chunk) {
    const uint64_t thread = omp_get_thread_num(), threads = omp_get_num_threads(), trips = last_trip + 1;
    if ((schedule & SCHEDULE_MASK) != STATIC_IN_EQUAL_PARTS)
        return (struct share){thread * chunk, chunk, threads * chunk, last_trip / chunk % threads == thread};
    const uint64_t least = trips / threads, longer = trips % threads, count = least + (thread < longer);
    const uint64_t first = thread * least + (thread < longer ? thread : longer);
    return (struct share){first, count, trips, count != 0 && first + count == trips};
}

// clang asks for the first chunk right after it has described the loop, and GCC's runtime takes both at once.
static __thread struct {
    bool is_new;
    int schedule;
    long trips, chunk;
} announced;

static bool first_chunk(long *first, long *end) {
    const long trips = announced.trips, chunk = announced.chunk;
    switch (announced.schedule) {
    case GUIDED: return GOMP_loop_guided_start(0, trips, 1, chunk, first, end);
    case AT_RUN_TIME: return GOMP_loop_runtime_start(0, trips, 1, first, end);
    case ORDERED + STATIC_IN_CHUNKS: return GOMP_loop_ordered_static_start(0, trips, 1, chunk, first, end);
    case ORDERED + STATIC_IN_EQUAL_PARTS: return GOMP_loop_ordered_static_start(0, trips, 1, 0, first, end);
    case ORDERED + GUIDED: return GOMP_loop_ordered_guided_start(0, trips, 1, chunk, first, end);
    case ORDERED + AT_RUN_TIME: return GOMP_loop_ordered_runtime_start(0, trips, 1, first, end);
    }
    const bool is_ordered = announced.schedule > ORDERED + STATIC_IN_CHUNKS;
    return (is_ordered ? GOMP_loop_ordered_dynamic_start : GOMP_loop_dynamic_start)(0, trips, 1, chunk, first, end);
}

// The call that finds no more trips ends the loop. A loop may hold another, so the number of its trips and whether it
// is ordered, as the sign, are kept in the stride, which clang does not read.
static bool next_chunk(long *first, long *end, long *trips) {
    const bool is_new = announced.is_new;
    announced.is_new = false;
    if (is_new) *trips = announced.schedule >= ORDERED + STATIC_IN_CHUNKS ? -announced.trips : announced.trips;
    // These two follow the schedule with which the loop has started.
    const bool has_trips = is_new       ? first_chunk(first, end)
                           : *trips < 0 ? GOMP_loop_ordered_runtime_next(first, end)
                                        : GOMP_loop_runtime_next(first, end);
    if (!has_trips) GOMP_loop_end_nowait();
    return has_trips;
}

#define LOOPS(suffix, Index, Signed)                                                                               \
    void __kmpc_for_static_init_##suffix(CALLER, int schedule, int *has_last_trip, Index *first, Index *last,      \
                                         Index *stride, Index step, Index chunk) {                                 \
        const struct share share = static_share(schedule, *last, chunk > 0 ? chunk : 1);                           \
        *first = share.first, *last = share.first + share.count - 1, *stride = share.stride;                       \
        *has_last_trip = share.has_last_trip;                                                                      \
    }                                                                                                              \
    void __kmpc_dispatch_init_##suffix(CALLER, int schedule, Index first, Index last, Index step, Index chunk) {   \
        announced.is_new = true, announced.trips = (long)last + 1, announced.chunk = chunk > 0 ? chunk : 1;        \
        announced.schedule = schedule & SCHEDULE_MASK;                                                             \
    }                                                                                                              \
    void __kmpc_dispatch_fini_##suffix(CALLER) {}                                                                  \
    int __kmpc_dispatch_next_##suffix(CALLER, int *has_last_trip, Index *first, Index *last, Index *stride) {      \
        long start, end, trips = (Signed)*stride;                                                                  \
        if (!next_chunk(&start, &end, &trips)) return 0;                                                           \
        *first = start, *last = end - 1, *stride = trips, *has_last_trip = end == labs(trips);                     \
        return 1;                                                                                                  \
    }
LOOPS(4, int32_t, int32_t)
LOOPS(4u, uint32_t, int32_t)
LOOPS(8, int64_t, int64_t)
LOOPS(8u, uint64_t, int64_t)
void __kmpc_for_static_fini(CALLER) {}
void __kmpc_dispatch_deinit(CALLER) {}
void __kmpc_ordered(CALLER) { GOMP_ordered_start(); }
void __kmpc_end_ordered(CALLER) { GOMP_ordered_end(); }

// clang's part of a task. Its private variables follow, then its shared ones, and its flags come before it.
struct task {
    void *shared;
    int (*body)(int thread, struct task *);
    int part;
    int (*destroy)(int thread, struct task *);
};

struct dependence {
    void *address;
    size_t bytes;
    uint8_t kind;
};

// Both runtimes have the same flag for a final task.
enum { TASK_ALIGNMENT = 64, FINAL = 2, HAS_DEPENDENCES = 8, READS = 1, ALL_MEMORY = 0x80 };

static int *flags_of(struct task *task) { return (int *)((char *)task - TASK_ALIGNMENT); }

struct task *__kmpc_omp_task_alloc(CALLER, int flags, size_t bytes, size_t shared_bytes, int (*body)(int, struct task *)) {
    bytes = (bytes + TASK_ALIGNMENT - 1) / TASK_ALIGNMENT * TASK_ALIGNMENT;
    char *const memory = aligned_alloc(TASK_ALIGNMENT, bytes + (shared_bytes / TASK_ALIGNMENT + 2) * TASK_ALIGNMENT);
    if (!memory) abort();
    struct task *const task = (struct task *)(memory + TASK_ALIGNMENT);
    *task = (struct task){(char *)task + bytes, body};
    *flags_of(task) = flags;
    return task;
}

void __kmpc_omp_task_begin_if0(CALLER, struct task *task) {}
void __kmpc_omp_task_complete_if0(CALLER, struct task *task) {
    if (task->destroy) task->destroy(thread, task);
    free(flags_of(task));
}

static void run_task(void *argument) {
    struct task *const task = *(struct task **)argument;
    if (!task) return;
    task->body(0, task);
    __kmpc_omp_task_complete_if0(NULL, 0, task);
}

// Without a task, this only waits for the dependences. GCC's list has two counts, and then the addresses that are written first.
static void submit(struct task *task, int count, const struct dependence *dependences) {
    void *list[2 + count], **written = list + 2, **read = list + 2 + count;
    bool may_wait = task;
    for (const struct dependence *it = dependences; it != dependences + count; ++it) {
        if (it->kind & ALL_MEMORY) GOMP_taskwait(), may_wait = false;
        *(it->kind == READS ? --read : written++) = it->address;
    }
    list[0] = (void *)(intptr_t)count, list[1] = (void *)(written - (list + 2));
    const unsigned flags = (task ? *flags_of(task) & FINAL : 0) | (count ? HAS_DEPENDENCES : 0);
    GOMP_task(run_task, &task, NULL, sizeof task, _Alignof(struct task *), may_wait, flags, list, 0, NULL);
}

// An untied task hands itself in again for each of its later parts.
int __kmpc_omp_task(CALLER, struct task *task) { return task->part ? task->body(thread, task) : (submit(task, 0, NULL), 0); }
int __kmpc_omp_task_with_deps(CALLER, struct task *task, int count, struct dependence *all) { return submit(task, count, all), 0; }
void __kmpc_omp_taskwait_deps_51(CALLER, int count, struct dependence *all) { submit(NULL, count, all); }
int __kmpc_omp_taskwait(CALLER) { return GOMP_taskwait(), 0; }
int __kmpc_omp_taskyield(CALLER) { return 0; }
void __kmpc_taskgroup(CALLER) { GOMP_taskgroup_start(); }
void __kmpc_end_taskgroup(CALLER) { GOMP_taskgroup_end(); }
