// Declares a function when the program first names it, which spares clang thousands of prototypes.

#pragma once

#include "clang.h"

#include <clang/Lex/ExternalPreprocessorSource.h>
#include <llvm/ADT/ArrayRef.h>

namespace clang {
class CompilerInstance;
}

namespace xegen {

class Declarations final : public clang::ExternalPreprocessorSource {
public:
  Declarations(clang::CompilerInstance &compiler, llvm::ArrayRef<Function> functions)
      : compiler(compiler), functions(functions) {}

  // Once the preprocessor exists, and before it reads anything.
  void attach();

  void updateOutOfDateIdentifier(const clang::IdentifierInfo &name) override;
  void ReadDefinedMacros() override {}
  clang::IdentifierInfo *GetIdentifier(uint64_t) override { return nullptr; }
  clang::Module *getModule(unsigned) override { return nullptr; }

private:
  clang::CompilerInstance &compiler;
  llvm::ArrayRef<Function> functions;
};

} // namespace xegen
