// Runs lld in the caller's process.

#include "interface.h"

#include <lld/Common/Driver.h>

LLD_HAS_DRIVER(elf)

// The command's folder is not used, so its paths must be absolute.
FOR_RUST bool waveport_link(Command command, Sink messages) {
    std::vector<const char *> arguments{"ld.lld"};
    arguments.insert(arguments.end(), command.arguments, command.arguments + command.count);
    std::string said;
    llvm::raw_string_ostream stream(said);
    const lld::Result result = lld::lldMain(arguments, stream, stream, {{lld::Gnu, &lld::elf::link}});
    messages(said);
    return result.retCode == 0;
}
