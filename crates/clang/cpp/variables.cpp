// What LLVM's C interface cannot do with a module's variables.

#include "interface.h"

#include <llvm/IR/Module.h>

// clang emits the device variables that the host uses in the order of their addresses in its own memory.
FOR_RUST void waveport_sort_variables(llvm::Module *module) {
    std::vector<llvm::GlobalVariable *> variables;
    for (llvm::GlobalVariable &variable : module->globals()) {
        if (variable.isExternallyInitialized()) variables.push_back(&variable);
    }
    llvm::sort(variables, [](const auto *one, const auto *other) { return one->getName() < other->getName(); });
    for (llvm::GlobalVariable *variable : variables) {
        module->removeGlobalVariable(variable);
        module->insertGlobalVariable(variable);
    }
}
