// The sizes, data and timing that the kernels and the plain C loops share.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { LARGE = 1 << 24, SMALL = 1 << 18, SIDE = 512, TILE = 16, REPEATS = 7 };

static double seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

// Small whole numbers, so that every order of addition gives the same sum.
static float *numbers(int count, int seed) {
    float *values = (float *)malloc(count * sizeof(float));
    for (int i = 0; i < count; i++) values[i] = (i + seed) % 7;
    return values;
}

// Prints a name, the least CPU time and the least elapsed time of `work`, and a checksum of its result.
#define MEASURE(name, work, result, count)                                                \
    do {                                                                                  \
        double least_cpu = 1e9, least_elapsed = 1e9, sum = 0;                             \
        for (int repeat = 0; repeat < REPEATS; repeat++) {                                \
            double cpu = -seconds(CLOCK_PROCESS_CPUTIME_ID);                              \
            double elapsed = -seconds(CLOCK_MONOTONIC);                                   \
            work;                                                                         \
            elapsed += seconds(CLOCK_MONOTONIC);                                          \
            cpu += seconds(CLOCK_PROCESS_CPUTIME_ID);                                     \
            if (cpu < least_cpu) least_cpu = cpu;                                         \
            if (elapsed < least_elapsed) least_elapsed = elapsed;                         \
        }                                                                                 \
        const float *values = result;                                                     \
        for (int i = 0; i < count; i++) sum += (double)values[i] * (i % 5 + 1);           \
        printf("%s\t%.9f\t%.9f\t%.0f\n", name, least_cpu, least_elapsed, sum);            \
    } while (0)
