// Runs clang's front end in the caller's process.

#include "interface.h"

#include <clang/CodeGen/CodeGenAction.h>
#include <clang/Driver/Compilation.h>
#include <clang/Driver/Driver.h>
#include <clang/Frontend/ASTUnit.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/FrontendTool/Utils.h>
#include <clang/Sema/Sema.h>
#include <clang/Sema/TemplateInstCallback.h>
#include <clang/Serialization/ASTWriter.h>
#include <llvm/TargetParser/Host.h>

using namespace clang;

namespace {

// What the driver would start the compiler with. Null after an error.
std::shared_ptr<CompilerInvocation> invocation_of(const Command &command, llvm::raw_ostream &messages) {
    DiagnosticOptions options;
    TextDiagnosticPrinter printer(messages, options);
    DiagnosticsEngine diagnostics(DiagnosticIDs::create(), options, &printer, false);
    const IntrusiveRefCntPtr<llvm::vfs::FileSystem> files = llvm::vfs::createPhysicalFileSystem();
    driver::Driver driver(CLANG_PROGRAM, llvm::sys::getDefaultTargetTriple(), diagnostics, "clang", files);

    std::vector<const char *> arguments{CLANG_PROGRAM, "--driver-mode=g++", "-working-directory", command.folder};
    arguments.insert(arguments.end(), command.arguments, command.arguments + command.count);
    const std::unique_ptr<driver::Compilation> compilation(driver.BuildCompilation(arguments));
    if (!compilation || diagnostics.hasErrorOccurred()) return nullptr;
    if (compilation->getJobs().size() != 1) {
        messages << "error: these options need more than one run of the compiler\n";
        return nullptr;
    }
    auto invocation = std::make_shared<CompilerInvocation>();
    const llvm::ArrayRef<const char *> after_cc1 =
        llvm::ArrayRef(compilation->getJobs().begin()->getArguments()).drop_front();
    if (!CompilerInvocation::CreateFromArgs(*invocation, after_cc1, diagnostics, CLANG_PROGRAM)) return nullptr;
    // The driver expects a process that ends after one file.
    invocation->getFrontendOpts().DisableFree = false;
    invocation->getCodeGenOpts().DisableFree = false;
    invocation->getCodeGenOpts().ClearASTBeforeBackend = false;
    return invocation;
}

// In HIP, clang lists every function whose body it has read, to report errors that only count if the function is
// used. Whoever loads a precompiled header loads all that it lists, which is most of it. The errors themselves are not
// in the header, so the list is of no use there. Text whose meaning the header would lose gets none at all.
class HeaderWriter : public MultiplexConsumer {
  public:
    using MultiplexConsumer::MultiplexConsumer;

    void InitializeSema(Sema &current) override {
        sema = &current;
        MultiplexConsumer::InitializeSema(current);
    }

    void HandleTranslationUnit(ASTContext &context) override {
        // clang exports a static device variable once the host uses it, but a precompiled header forgets that use.
        if (!context.CUDADeviceVarODRUsedByHost.empty()) return;
        sema->DeclsToCheckForDeferredDiags.clear();
        MultiplexConsumer::HandleTranslationUnit(context);
    }

  private:
    Sema *sema = nullptr;
};

// Unlike clang's own action, this leaves the header in memory: LLVM ends the process if it cannot write a file.
class Precompile : public ASTFrontendAction {
  public:
    const std::shared_ptr<PCHBuffer> buffer = std::make_shared<PCHBuffer>();

  private:
    TranslationUnitKind getTranslationUnitKind() override { return TU_Prefix; }

    bool BeginSourceFileAction(CompilerInstance &compiler) override {
        compiler.getLangOpts().CompilingPCH = true;
        return ASTFrontendAction::BeginSourceFileAction(compiler);
    }

    std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef /*file*/) override {
        const FrontendOptions &options = compiler.getFrontendOpts();
        return std::make_unique<HeaderWriter>(std::make_unique<PCHGenerator>(
            compiler.getPreprocessor(), compiler.getModuleCache(), options.OutputFile, "", buffer,
            compiler.getCodeGenOpts(), options.ModuleFileExtensions, false, options.IncludeTimestamps));
    }
};

// clang generates most of a unit's code at its end. This holds that back until someone asks for it.
class Postpone : public MultiplexConsumer {
  public:
    using MultiplexConsumer::MultiplexConsumer;

    void HandleTranslationUnit(ASTContext & /*context*/) override {}

    void finish(ASTContext &context) { MultiplexConsumer::HandleTranslationUnit(context); }
};

// Notes when a macro or a template is being expanded. Each statement and each instance that comes of it is a step,
// until one place in a file has given rise to more of them than real code does.
class ProgressReporter : public TemplateInstantiationCallback {
  public:
    explicit ProgressReporter(Progress &progress) : progress(progress) {}

    void see(const Token &token) {
        if (files > most_files) return;
        if (token.getLocation().isFileID()) {
            is_in_macro = false;
            start_afresh();
        } else if (++tokens < most_tokens && token.isOneOf(tok::semi, tok::r_brace, tok::comma)) {
            progress.step();
        }
    }

    void enter_macro() {
        is_in_macro = true;
        progress.set_expanding(true);
    }

    // Headers that include each other without end are like one macro.
    void enter_file() {
        if (++files > most_files) enter_macro();
    }

    void initialize(const Sema & /*sema*/) override {}
    void finalize(const Sema & /*sema*/) override {}

    void atTemplateBegin(const Sema & /*sema*/, const Sema::CodeSynthesisContext & /*context*/) override {
        ++depth;
        progress.set_expanding(true);
    }

    void atTemplateEnd(const Sema & /*sema*/, const Sema::CodeSynthesisContext &context) override {
        if (context.Kind == Sema::CodeSynthesisContext::TemplateInstantiation) {
            instances += isa_and_present<FunctionDecl>(context.Entity) ? classes_in_a_function : 1;
            if (instances < most_instances) progress.step();
        }
        if (--depth == 0 && !is_in_macro) start_afresh();
    }

  private:
    static constexpr unsigned most_files = 50000;
    static constexpr unsigned most_tokens = 1000000;
    static constexpr unsigned most_instances = 250000;
    // What an instance of a function costs, beside one of a class.
    static constexpr unsigned classes_in_a_function = 5;

    void start_afresh() {
        tokens = 0;
        instances = 0;
        progress.step();
        progress.set_expanding(false);
    }

    Progress &progress;
    bool is_in_macro = false;
    unsigned depth = 0;
    unsigned files = 0;
    unsigned tokens = 0;
    unsigned instances = 0;
};

class MacroReporter : public PPCallbacks {
  public:
    explicit MacroReporter(ProgressReporter &reporter) : reporter(reporter) {}

    void MacroExpands(const Token & /*name*/, const MacroDefinition & /*definition*/, SourceRange /*range*/,
                      const MacroArgs * /*arguments*/) override {
        reporter.enter_macro();
    }

    void FileChanged(SourceLocation /*place*/, FileChangeReason reason, SrcMgr::CharacteristicKind /*kind*/,
                     FileID /*previous*/) override {
        if (reason == EnterFile) reporter.enter_file();
    }

  private:
    ProgressReporter &reporter;
};

struct EmitBitcode : EmitBCAction {
    using EmitBCAction::CreateASTConsumer;
};

// The first fields of what libclang's CXTranslationUnit points to, and room for the others. libclang has no function
// that makes one from a tree, and its queries need nothing else to be set.
struct LibclangUnit {
    void *index = nullptr;
    ASTUnit *tree = nullptr;
    std::array<void *, 16> others{};
};

} // namespace

// A unit that has been read. Each member may refer to those above it.
struct Reading : ASTFrontendAction {
    llvm::SmallString<0> bitcode;
    EmitBitcode emit;
    // The code generator keeps its compiler, and the one that reads the unit is gone before it has finished.
    std::unique_ptr<CompilerInstance> generating;
    std::unique_ptr<ASTUnit> tree;
    Postpone *generator = nullptr;
    Progress *progress = nullptr;

    void ExecuteAction() override {
        CompilerInstance &compiler = getCompilerInstance();
        compiler.createSema(TU_Complete, nullptr);
        auto reporter = std::make_unique<ProgressReporter>(*progress);
        compiler.getPreprocessor().addPPCallbacks(std::make_unique<MacroReporter>(*reporter));
        compiler.getPreprocessor().setTokenWatcher([&watcher = *reporter](const Token &token) { watcher.see(token); });
        compiler.getSema().TemplateInstCallbacks.push_back(std::move(reporter));
        ASTFrontendAction::ExecuteAction();
    }

    std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef file) override {
        if (!generating) return std::make_unique<ASTConsumer>();
        generating->setDiagnostics(compiler.getDiagnosticsPtr());
        generating->setVirtualFileSystem(compiler.getVirtualFileSystemPtr());
        generating->setFileManager(compiler.getFileManagerPtr());
        generating->setSourceManager(compiler.getSourceManagerPtr());
        generating->setPreprocessor(compiler.getPreprocessorPtr());
        generating->setOutputStream(std::make_unique<llvm::raw_svector_ostream>(bitcode));
        std::unique_ptr<ASTConsumer> consumer = emit.CreateASTConsumer(*generating, file);
        if (!consumer) return nullptr;
        auto postponed = std::make_unique<Postpone>(std::move(consumer));
        generator = postponed.get();
        return postponed;
    }
};

// Does what the clang program would, but a precompiled header, LLVM IR or an object goes to `output`.
FOR_RUST bool waveport_compile(Command command, Sink output, Sink messages) {
    std::string said;
    llvm::raw_string_ostream stream(said);
    llvm::SmallString<0> bytes;
    bool has_succeeded = false;
    if (const std::shared_ptr<CompilerInvocation> invocation = invocation_of(command, stream)) {
        TextDiagnosticPrinter printer(stream, invocation->getDiagnosticOpts());
        CompilerInstance compiler(invocation);
        compiler.createVirtualFileSystem(llvm::vfs::getRealFileSystem(), &printer);
        compiler.createDiagnostics(&printer, false);
        compiler.setVerboseOutputStream(stream);
        compiler.setOutputStream(std::make_unique<llvm::raw_svector_ostream>(bytes));
        if (invocation->getFrontendOpts().ProgramAction == frontend::GeneratePCH) {
            Precompile action;
            has_succeeded = compiler.ExecuteAction(action) && action.buffer->IsComplete;
            bytes.swap(action.buffer->Data);
        } else if (const std::unique_ptr<FrontendAction> action = CreateFrontendAction(compiler)) {
            has_succeeded = compiler.ExecuteAction(*action);
        }
    }
    output(bytes);
    messages(said);
    return has_succeeded;
}

// Sets `unit` to a CXTranslationUnit, which holds the errors in the text. The result is null if there is no tree at
// all.
FOR_RUST Reading *waveport_read(Command command, bool generates_code, Progress *progress, void **unit, Sink messages) {
    std::string said;
    llvm::raw_string_ostream stream(said);
    const std::shared_ptr<CompilerInvocation> invocation = invocation_of(command, stream);
    if (!invocation) {
        messages(said);
        return nullptr;
    }
    auto reading = std::make_unique<Reading>();
    reading->progress = progress;
    if (generates_code) reading->generating = std::make_unique<CompilerInstance>(invocation);
    const auto options = std::make_shared<DiagnosticOptions>(invocation->getDiagnosticOpts());
    const auto diagnostics = llvm::makeIntrusiveRefCnt<DiagnosticsEngine>(DiagnosticIDs::create(), *options);
    reading->tree = ASTUnit::create(invocation, options, diagnostics, CaptureDiagsKind::All, false);
    const bool keeps_declarations = true;
    const bool leaves_out_precompiled = true;
    if (ASTUnit::LoadFromCompilerInvocationAction(invocation, std::make_shared<PCHContainerOperations>(), options,
                                                  diagnostics, reading.get(), reading->tree.get(), keeps_declarations,
                                                  "", leaves_out_precompiled, CaptureDiagsKind::All) == nullptr) {
        for (const StoredDiagnostic &diagnostic : reading->tree->storedDiagnostics()) {
            if (diagnostic.getLevel() >= DiagnosticsEngine::Error)
                stream << "error: " << diagnostic.getMessage() << '\n';
        }
        messages(said);
        return nullptr;
    }
    *unit = new LibclangUnit{nullptr, reading->tree.get()};
    return reading.release();
}

// Generates the rest of the code, once. False if that was not prepared for, or gives an error.
FOR_RUST bool waveport_finish(Reading *reading, Sink output) {
    Postpone *generator = std::exchange(reading->generator, nullptr);
    if (generator == nullptr) return false;
    generator->finish(reading->tree->getASTContext());
    output(reading->bitcode);
    return !reading->tree->getDiagnostics().hasErrorOccurred();
}

// Leaves `unit` empty, for libclang to dispose of.
FOR_RUST void waveport_dispose(Reading *reading, void *unit) {
    static_cast<LibclangUnit *>(unit)->tree = nullptr;
    delete reading;
}
