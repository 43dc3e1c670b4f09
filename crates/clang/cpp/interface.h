// What src/lib.rs passes to the functions of this library.
#pragma once

#include <atomic>
#include <llvm/ADT/StringRef.h>

#define FOR_RUST extern "C" __attribute__((visibility("default")))

// A command line without the program's name, and the folder that its relative paths start from.
struct Command {
    const char *const *arguments;
    size_t count;
    const char *folder;
};

// Takes bytes for the caller.
struct Sink {
    void (*append)(void *list, const char *bytes, size_t count);
    void *list;

    void operator()(llvm::StringRef bytes) const { append(list, bytes.data(), bytes.size()); }
};

// One thread writes it, and another looks at it now and then.
struct Progress {
    std::atomic<uint32_t> steps;
    std::atomic<bool> is_expanding;

    void step() { steps.store(steps.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed); }
    void set_expanding(bool value) { is_expanding.store(value, std::memory_order_relaxed); }
};
