// Runs clang on one program, on the calling thread.

#include "clang.h"
#include "declarations.h"
#include "memory.h"

#include <clang/AST/ASTContext.h>
#include <clang/Basic/Stack.h>
#include <clang/CodeGen/BackendUtil.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/PPCallbacks.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <clang/Parse/Parser.h>
#include <clang/Sema/EnterExpressionEvaluationContext.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

#include <csetjmp>

namespace xegen {

namespace {

// Clang searches a last line that has no line break from its start, for the column of each token.
std::unique_ptr<llvm::MemoryBuffer> withLineBreak(llvm::StringRef contents, llvm::StringRef path) {
  const size_t added = contents.ends_with("\n") ? 0 : 1;
  auto copy = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(contents.size() + added, path);
  std::fill_n(llvm::copy(contents, copy->getBufferStart()), added, '\n');
  return copy;
}

// It falls as calls nest. Inlined, it would miss what its caller has taken with `alloca`.
[[gnu::noinline]] uintptr_t stackPosition() { return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)); }

class Includes final : public clang::PPCallbacks {
public:
  Includes(const Request &request, clang::SourceManager &sources, size_t &sourceBytes)
      : request(request), sources(sources), sourceBytes(sourceBytes) {}

  void InclusionDirective(clang::SourceLocation, const clang::Token &, llvm::StringRef, bool, clang::CharSourceRange,
                          clang::OptionalFileEntryRef file, llvm::StringRef, llvm::StringRef, const clang::Module *,
                          bool, clang::SrcMgr::CharacteristicKind kind) override {
    if (!file || sources.isFileOverridden(*file) || !seen.insert(file->getUID()).second)
      return;
    sourceBytes += file->getSize();
    if (!clang::SrcMgr::isSystem(kind))
      request.onInclude(request.listener, Text::of(file->getName()));
    const auto buffer = sources.getMemoryBufferForFileOrNone(*file);
    if (buffer && !buffer->getBuffer().ends_with("\n"))
      sources.overrideFileContents(*file, withLineBreak(buffer->getBuffer(), file->getName()));
  }

private:
  const Request &request;
  clang::SourceManager &sources;
  size_t &sourceBytes;
  llvm::DenseSet<unsigned> seen;
};

// One run of clang, with all that it owns.
class Job final : public clang::ASTFrontendAction {
public:
  // `onTooDeep` must not return.
  Job(const Request &request, std::function<void(size_t most)> onTooDeep)
      : request(request), onTooDeep(std::move(onTooDeep)), sourceBytes(request.files[0].contents.length) {}

  llvm::Module *run() {
    configure();
    if (!compiler.getDiagnostics().hasErrorOccurred())
      compiler.ExecuteAction(*this);
    request.onMessages(request.listener, Text::of(messages));
    if (!module || compiler.getDiagnostics().hasErrorOccurred())
      return nullptr;
    std::ignore = context.release(); // NOLINT(bugprone-unused-return-value): it goes with the module
    return module.release();
  }

  size_t mostBytes() const { return request.memoryBytes + request.memoryPerSourceByte * sourceBytes; }

  size_t usedBytes() const {
    if (!compiler.hasASTContext())
      return 0;
    const clang::SourceManager &sources = compiler.getSourceManager();
    const clang::ASTContext &tree = compiler.getASTContext();
    return sources.getDataStructureSizes() + sources.getMemoryBufferSizes().malloc_bytes +
           compiler.getPreprocessor().getTotalMemory() + tree.Idents.getAllocator().getTotalMemory() +
           tree.getASTAllocatedMemory() + tree.getSideTableAllocatedMemory() + messages.size();
  }

private:
  void configure() {
    compiler.setVerboseOutputStream(llvm::nulls());
    compiler.createVirtualFileSystem();
    // Only the options can tell how messages look, so their own faults have a printer of their own.
    compiler.createDiagnostics(new clang::TextDiagnosticPrinter(messageStream, compiler.getDiagnosticOpts()));
    clang::CompilerInvocation::CreateFromArgs(compiler.getInvocation(), {request.arguments, request.argumentCount},
                                              compiler.getDiagnostics());
    if (compiler.getDiagnostics().hasErrorOccurred())
      return;
    compiler.createDiagnostics(new clang::TextDiagnosticPrinter(messageStream, compiler.getDiagnosticOpts()));
    auto &inputs = compiler.getFrontendOpts().Inputs;
    inputs = {clang::FrontendInputFile(request.files[0].path.view(), inputs[0].getKind())};
    for (const File &file : llvm::ArrayRef(request.files, request.fileCount)) {
      buffers.push_back(withLineBreak(file.contents.view(), file.path.view()));
      compiler.getPreprocessorOpts().addRemappedFile(file.path.view(), buffers.back().get());
    }
    compiler.getPreprocessorOpts().RetainRemappedFileBuffers = true;
  }

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance &, llvm::StringRef name) override {
    compiler.getPreprocessor().addPPCallbacks(
        std::make_unique<Includes>(request, compiler.getSourceManager(), sourceBytes));
    declarations.attach();
    auto created = clang::CreateLLVMCodeGen(compiler, name, *context);
    generator = created.get();
    return created;
  }

  // Near the end of a stack of the usual size, clang moves to a new thread, where nothing would catch a crash or watch
  // the memory. Past that end it stays. The caller's stack is far deeper, and the gap is never touched.
  void ExecuteAction() override {
    void *volatile gap = __builtin_alloca(clang::DesiredStackSize);
    std::ignore = gap;
    parse();
  }

  // Unlike `ParseAST`, this keeps the parser where a job that is stopped can free it.
  void parse() {
    compiler.createSema(clang::TU_Complete, nullptr);
    clang::Sema &sema = compiler.getSema();
    parser = std::make_unique<clang::Parser>(compiler.getPreprocessor(), sema, false);
    compiler.getPreprocessor().setTokenWatcher([this, start = stackPosition()](const clang::Token &token) {
      using namespace clang::tok;
      const bool branches = token.isOneOf(question, kw_if, kw_for, kw_while, kw_do, kw_switch);
      const size_t most = branches ? request.branchStackBytes : request.stackBytes;
      if (start - stackPosition() > most)
        onTooDeep(most);
    });
    compiler.getPreprocessor().EnterMainSourceFile();
    parser->Initialize();
    clang::Parser::DeclGroupPtrTy group;
    clang::Sema::ModuleImportState imports{};
    const clang::EnterExpressionEvaluationContext evaluated(
        sema, clang::Sema::ExpressionEvaluationContext::PotentiallyEvaluated);
    for (bool ended = parser->ParseFirstTopLevelDecl(group, imports); !ended;
         ended = parser->ParseTopLevelDecl(group, imports)) {
      if (group)
        generator->HandleTopLevelDecl(group.get());
    }
    for (clang::Decl *weak : sema.WeakTopLevelDecls())
      generator->HandleTopLevelDecl(clang::DeclGroupRef(weak));
    generator->HandleTranslationUnit(sema.Context);
    parser.reset();
  }

  void EndSourceFileAction() override {
    if (generator != nullptr)
      module = generator->ReleaseModule();
  }

  const Request &request;
  std::function<void(size_t most)> onTooDeep;
  size_t sourceBytes;
  std::string messages;
  llvm::raw_string_ostream messageStream{messages};
  std::vector<std::unique_ptr<llvm::MemoryBuffer>> buffers;
  std::unique_ptr<llvm::LLVMContext> context = std::make_unique<llvm::LLVMContext>();
  std::unique_ptr<llvm::Module> module;
  clang::CompilerInstance compiler;
  Declarations declarations{compiler, {request.functions, request.functionCount}};
  clang::CodeGenerator *generator = nullptr;
  std::unique_ptr<clang::Parser> parser;
};

// Clang cannot be told to stop. So, as in its own recovery from a crash, its frames are abandoned and its heap is
// freed.
class Guard final : public MemoryWatcher {
public:
  explicit Guard(const Request &request)
      : job(std::make_unique<Job>(request, [this](size_t most) {
          outcome->exceededStackBytes = most;
          stop();
        })) {}

  void run(Outcome &outcome) {
    this->outcome = &outcome;
    if (setjmp(start) == 0) {
      watchMemory(this);
      outcome.module = job->run();
      watchMemory(nullptr);
      job.reset();
    }
  }

  void check(size_t requested) override {
    const size_t most = job->mostBytes();
    if (requested <= most && job->usedBytes() <= most - requested)
      return;
    outcome->exceededBytes = most;
    stop();
  }

private:
  [[noreturn]] void stop() {
    watchMemory(nullptr);
    // The heap still points into the frames.
    job.reset();
    std::longjmp(start, 1);
  }

  std::unique_ptr<Job> job;
  Outcome *outcome = nullptr;
  std::jmp_buf start;
};

} // namespace

extern "C" void xegen_compile(const Request *request, Outcome *outcome) { Guard(*request).run(*outcome); }

} // namespace xegen

// For offloading, which no option here turns on. Clang's own is in a file that would link all of LLVM's passes.
void clang::EmbedObject(llvm::Module *, const CodeGenOptions &, llvm::vfs::FileSystem &, DiagnosticsEngine &) {}
