// Notes which of the driver's functions are kernels with a wavefront for each warp, so that their launch can be stopped.
// The kernel itself would take a block that is even along z for one that has been doubled. This header is also C.
#pragma once

#include <string.h>
#include <waveport/last_error.h>

// HIP may give a handle out again after its module has been unloaded.
static inline void wp_detail_note_function(hipFunction_t function, int is_apart) {
    wp_detail_apart_kernel *entry = __atomic_load_n(&wp_detail_apart_kernels, __ATOMIC_ACQUIRE);
    while (entry && entry->kernel != function) entry = entry->next;
    if (entry && !is_apart) entry->kernel = NULL;
    if (entry || !is_apart) return;
    if (!(entry = (wp_detail_apart_kernel *)calloc(1, sizeof *entry))) abort();
    entry->kernel = function;
    while (!__atomic_compare_exchange_n(&wp_detail_apart_kernels, &entry->next, entry, 0, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
    }
}

static inline hipError_t wp_getFuncBySymbol(hipFunction_t *function, const void *kernel) {
    const hipError_t status = hipGetFuncBySymbol(function, kernel);
    if (status == hipSuccess) wp_detail_note_function(*function, wp_detail_is_apart(kernel));
    return status;
}

// The name in a function's symbol, without its namespaces.
static inline const char *wp_detail_plain_name(const char *symbol, int *length) {
    const char *name = symbol;
    *length = (int)strlen(symbol);
    if (strncmp(symbol, "_Z", 2) != 0) return name;
    const int is_nested = symbol[2] == 'N';
    for (const char *next = symbol + 2 + is_nested;; next = name + *length) {
        char *start;
        const size_t letters = strtoul(next + (*next == 'L'), &start, 10);
        if (letters == 0 || letters > strlen(start)) return name;
        name = start, *length = (int)letters;
        if (!is_nested) return name;
    }
}

// A module has the variable wp_is_apart_NAME for each such kernel.
static inline hipError_t wp_moduleGetFunction(hipFunction_t *function, hipModule_t module, const char *symbol) {
    const hipError_t earlier = wp_peekAtLastError(), status = hipModuleGetFunction(function, module, symbol);
    if (status != hipSuccess || !wp_detail_has_64_lanes()) return status;
    char mark[1024];
    int length;
    void *address;
    size_t bytes;
    const char *name = wp_detail_plain_name(symbol, &length);
    snprintf(mark, sizeof mark, "wp_is_apart_%.*s", length, name);
    wp_detail_note_function(*function, hipModuleGetGlobal(&address, &bytes, module, mark) == hipSuccess);
    (void)wp_getLastError();
    wp_detail_launch_error = earlier;
    return status;
}
