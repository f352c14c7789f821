#include "declarations.h"

#include <clang/AST/Attr.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>

using clang::ASTContext;
using clang::QualType;
using llvm::StringRef;

namespace {

// A scalar, a vector or a handle. An image's name starts with its access.
QualType namedType(ASTContext &tree, StringRef name) {
  const StringRef element = name.rtrim("0123456789");
  const QualType type = llvm::StringSwitch<QualType>(element)
                            .Case("void", tree.VoidTy)
                            .Case("char", tree.CharTy)
                            .Case("uchar", tree.UnsignedCharTy)
                            .Case("short", tree.ShortTy)
                            .Case("ushort", tree.UnsignedShortTy)
                            .Case("int", tree.IntTy)
                            .Case("uint", tree.UnsignedIntTy)
                            .Case("long", tree.LongTy)
                            .Case("ulong", tree.UnsignedLongTy)
                            .Case("half", tree.HalfTy)
                            .Case("float", tree.FloatTy)
                            .Case("double", tree.DoubleTy)
                            .Case("sampler_t", tree.OCLSamplerTy)
#define IMAGE_TYPE(Name, Id, Singleton, Access, Suffix) .Case("__" #Access " " #Name "_t", tree.Singleton)
#include <clang/Basic/OpenCLImageTypes.def>
                            .Default({});
  if (type.isNull())
    llvm::report_fatal_error("a prototype has the unknown type " + name);
  unsigned lanes = 0;
  return llvm::to_integer(name.substr(element.size()), lanes) ? tree.getExtVectorType(type, lanes) : type;
}

QualType parseType(ASTContext &tree, StringRef text) {
  if (!text.consume_back(" *"))
    return namedType(tree, text);
  const bool isConst = text.consume_front("const ");
  const auto [space, name] = text.split(' ');
  const QualType target =
      tree.getAddrSpaceQualType(namedType(tree, name), llvm::StringSwitch<clang::LangAS>(space)
                                                           .Case("__global", clang::LangAS::opencl_global)
                                                           .Case("__local", clang::LangAS::opencl_local)
                                                           .Case("__constant", clang::LangAS::opencl_constant)
                                                           .Default(clang::LangAS::opencl_private));
  return tree.getPointerType(isConst ? target.withConst() : target);
}

clang::FunctionDecl *declare(ASTContext &tree, const clang::IdentifierInfo &name, StringRef prototype) {
  const auto [attributes, typeNames] = prototype.split(':');
  llvm::SmallVector<QualType> types;
  for (const StringRef text : llvm::split(typeNames, ','))
    types.push_back(parseType(tree, text));
  const auto parameterTypes = llvm::ArrayRef(types).drop_front();
  const clang::FunctionProtoType::ExtProtoInfo convention(tree.getDefaultCallingConvention(false, false));
  auto *function =
      clang::FunctionDecl::Create(tree, tree.getTranslationUnitDecl(), {}, {}, &name,
                                  tree.getFunctionType(types[0], parameterTypes, convention), nullptr, clang::SC_None);
  llvm::SmallVector<clang::ParmVarDecl *> parameters;
  for (const QualType type : parameterTypes) {
    parameters.push_back(
        clang::ParmVarDecl::Create(tree, function, {}, {}, nullptr, type, nullptr, clang::SC_None, nullptr));
    parameters.back()->setScopeInfo(0, parameters.size() - 1);
  }
  function->setParams(parameters);
  if (attributes.contains("overloadable"))
    function->addAttr(clang::OverloadableAttr::CreateImplicit(tree));
  if (attributes.contains("convergent"))
    function->addAttr(clang::ConvergentAttr::CreateImplicit(tree));
  if (attributes.contains("const"))
    function->addAttr(clang::ConstAttr::CreateImplicit(tree));
  if (attributes.contains("pure"))
    function->addAttr(clang::PureAttr::CreateImplicit(tree));
  return function;
}

} // namespace

void xegen::Declarations::attach() {
  clang::Preprocessor &preprocessor = compiler.getPreprocessor();
  preprocessor.setExternalSource(this);
  for (const Function &function : functions)
    preprocessor.getIdentifierInfo(function.name.view())->setOutOfDate(true);
}

// The parser may be anywhere, as when it reads a declaration from a precompiled header.
void xegen::Declarations::updateOutOfDateIdentifier(const clang::IdentifierInfo &name) {
  compiler.getPreprocessor().getIdentifierInfo(name.getName())->setOutOfDate(false);
  clang::Sema &sema = compiler.getSema();
  for (const Function &function : functions) {
    if (function.name.view() != name.getName())
      continue;
    for (const StringRef prototype : llvm::split(function.prototypes.view(), ';')) {
      clang::FunctionDecl *declared = declare(sema.Context, name, prototype);
      sema.Context.getTranslationUnitDecl()->addDecl(declared);
      sema.IdResolver.tryAddTopLevelDecl(declared, &name);
      if (sema.TUScope != nullptr)
        sema.TUScope->AddDecl(declared);
    }
  }
}
