// The structures that `clang.rs` passes, where each field is described.

#pragma once

#include <llvm/ADT/StringRef.h>

namespace llvm {
class Module;
}

namespace xegen {

struct Text {
  const char *start;
  size_t length;

  static Text of(llvm::StringRef view) { return {view.data(), view.size()}; }
  llvm::StringRef view() const { return {start, length}; }
};

struct File {
  Text path, contents;
};

struct Function {
  Text name, prototypes;
};

struct Request {
  const char *const *arguments;
  size_t argumentCount;
  const File *files;
  size_t fileCount;
  const Function *functions;
  size_t functionCount;
  size_t memoryBytes, memoryPerSourceByte, stackBytes, branchStackBytes;
  void *listener;
  void (*onInclude)(void *listener, Text path);
  void (*onMessages)(void *listener, Text messages);
};

struct Outcome {
  llvm::Module *module;
  size_t exceededBytes, exceededStackBytes;
};

} // namespace xegen
