// Stops a program with a message when it touches some memory that it cannot read. Any other fault takes its usual way.
//
// signal.h would take names that programs have for their own, such as `signal`, so Linux's types are declared here.
#pragma once

#include <stdio.h>
#include <stdlib.h>

namespace waveport {
namespace detail {

struct Fault {
    int signal, error, code;
    const void *address;
};

struct SignalAction {
    void (*handler)(int, Fault *, void *);
    unsigned char blocked[128];
    int flags;
    void (*restorer)();
};

int exchange_signal_action(int, const SignalAction *, SignalAction *) __asm__("sigaction");

// Each `Tag` guards one range.
template <class Tag>
class FaultMessage {
public:
    static void install(const void *start, const void *end, const char *message) {
        guard() = {start, end, message, {}};
        const SignalAction action = {on_fault, {}, takes_details | on_signal_stack, nullptr};
        exchange_signal_action(segmentation_fault, &action, &guard().earlier);
    }

private:
    enum { segmentation_fault = 11, takes_details = 4, on_signal_stack = 0x08000000 };

    struct Guard {
        const void *start, *end;
        const char *message;
        SignalAction earlier;
    };

    static Guard &guard() {
        static Guard shared;
        return shared;
    }

    static void on_fault(int signal, Fault *fault, void *context) {
        const Guard &guarded = guard();
        if (fault->address >= guarded.start && fault->address < guarded.end) fputs(guarded.message, stderr), _Exit(EXIT_FAILURE);
        if (guarded.earlier.flags & takes_details) return guarded.earlier.handler(signal, fault, context);
        // The instruction then faults again, for the earlier handler.
        exchange_signal_action(signal, &guarded.earlier, nullptr);
    }
};

}  // namespace detail
}  // namespace waveport
