// Spares a reading of device code the instances of the standard library that only the host has a use for.
#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Sema/Sema.h>
#include <clang/Sema/SemaConsumer.h>

// clang instantiates the host's functions for the device too, since they may instantiate a kernel. One that is made of
// the standard library's types alone, such as `std::vector<int>::resize`, leads to none.
class SkipHostInstances : public clang::SemaConsumer {
  public:
    void InitializeSema(clang::Sema &current) override { sema = &current; }

    // clang has just put it last in its queue.
    void HandleCXXImplicitFunctionInstantiation(clang::FunctionDecl *function) override {
        auto &queue = sema->PendingInstantiations;
        const bool is_for_host = !function->hasAttr<clang::CUDADeviceAttr>() && !function->isConstexpr();
        if (is_for_host && !queue.empty() && queue.back().first == function && is_standard(function)) queue.pop_back();
    }

  private:
    bool is_standard(const clang::Decl *declaration) {
        if (const auto known = verdicts.find(declaration); known != verdicts.end()) return known->second;
        const bool verdict = judge(declaration);
        verdicts[declaration] = verdict;
        return verdict;
    }

    bool judge(const clang::Decl *declaration) {
        const clang::DeclContext *scope = declaration->getDeclContext()->getRedeclContext();
        if (const auto *space = llvm::dyn_cast<clang::NamespaceDecl>(declaration); space && scope->isTranslationUnit())
            return space->getName() == "std" || space->getName() == "__gnu_cxx";
        llvm::ArrayRef<clang::TemplateArgument> arguments;
        if (const auto *record = llvm::dyn_cast<clang::ClassTemplateSpecializationDecl>(declaration))
            arguments = record->getTemplateArgs().asArray();
        if (const auto *function = llvm::dyn_cast<clang::FunctionDecl>(declaration))
            if (const auto *list = function->getTemplateSpecializationArgs()) arguments = list->asArray();
        return !scope->isTranslationUnit() && sema->getSourceManager().isInSystemHeader(declaration->getLocation()) &&
               is_standard(llvm::cast<clang::Decl>(scope)) && are_standard(arguments);
    }

    bool are_standard(llvm::ArrayRef<clang::TemplateArgument> arguments) {
        return llvm::all_of(arguments, [this](const clang::TemplateArgument &argument) {
            switch (argument.getKind()) {
            case clang::TemplateArgument::Type:
                return is_standard(argument.getAsType());
            case clang::TemplateArgument::Integral:
                return is_standard(argument.getIntegralType());
            case clang::TemplateArgument::Pack:
                return are_standard(argument.pack_elements());
            default:
                return false;
            }
        });
    }

    bool is_standard(clang::QualType written) {
        const clang::Type *type = written.getCanonicalType()->getBaseElementTypeUnsafe();
        if (type->isPointerType() || type->isReferenceType()) return is_standard(type->getPointeeType());
        const clang::TagDecl *declaration = type->getAsTagDecl();
        return type->isBuiltinType() || (declaration != nullptr && is_standard(declaration));
    }

    clang::Sema *sema = nullptr;
    llvm::DenseMap<const clang::Decl *, bool> verdicts;
};
