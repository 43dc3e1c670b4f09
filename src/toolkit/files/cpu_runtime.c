// HIP's runtime and libraries for an executable that runs on the CPU device.
//
// Each function jumps through a slot, which is filled with the device's entry point before the program starts. The
// toolkit defines WP_PROGRAM and WP_TARGET, and appends an ENTRY for each function.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

struct slot {
    void *address;
    const char *name;
};

struct hooks {
    void *(*find)(const char *name);
    void (*missing)(const char *name);
};

extern struct slot __start_waveport_slots[] __attribute__((visibility("hidden")));
extern struct slot __stop_waveport_slots[] __attribute__((visibility("hidden")));
static const struct hooks *device;

// An empty slot leads here.
__attribute__((used)) static int call_missing(const char *name) {
    const int not_supported = 801;
    device->missing(name);
    return not_supported;
}

__attribute__((constructor)) static void start_device(void) {
    void *program = dlopen(WP_PROGRAM, RTLD_NOW | RTLD_NODELETE);
    const struct hooks *(*serve)(const char *) = program ? dlsym(program, "waveport_serve_executable") : NULL;
    device = serve ? serve(WP_TARGET) : NULL;
    if (!device) {
        fprintf(stderr, "waveport: error: cannot start the CPU device: %s\n", dlerror() ?: "run `waveport toolkit` again");
        _Exit(127);
    }
    // The program that NVRTC's stand-in runs.
    setenv("WAVEPORT_PROGRAM", WP_PROGRAM, 0);
    for (struct slot *slot = __start_waveport_slots; slot != __stop_waveport_slots; ++slot)
        slot->address = device->find(slot->name) ?: slot->address;
}

// The program shares its heap with LLVM, whose leavings would break the many that count on a young process's zeros.
void *malloc(size_t bytes) { return calloc(1, bytes); }

#define ENTRY(name)                                                         \
    __asm__(".pushsection .text\n"                                          \
            ".globl " #name "\n.type " #name ", @function\n" #name ":\n"    \
            "   jmp *1f(%rip)\n"                                            \
            "2: lea 3f(%rip), %rdi\n"                                       \
            "   jmp call_missing\n"                                         \
            ".section .rodata\n3: .asciz \"" #name "\"\n"                   \
            ".section waveport_slots, \"awR\"\n.p2align 3\n1: .quad 2b, 3b\n" \
            ".popsection");
