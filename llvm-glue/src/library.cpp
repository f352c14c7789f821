// Moves functions from a library into a module. LLVM's linker would copy them, after a walk over the whole module.

#include <llvm/ADT/SetVector.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace {

// The module's own function that a global of the library stands for.
Function *counterpart(const Module &module, const GlobalValue &global) {
  Function *own = isa<Function>(global) && !global.hasLocalLinkage() ? module.getFunction(global.getName()) : nullptr;
  return own != nullptr && !own->hasLocalLinkage() && own->getType() == global.getType() ? own : nullptr;
}

bool isSuperseded(const Module &module, const GlobalValue &global) {
  const Function *own = counterpart(module, global);
  return own != nullptr && (global.isDeclaration() || !own->isDeclaration());
}

// What the module declares of the library, and all that leads to. Reads the bodies among them.
SetVector<Constant *> neededConstants(const Module &module, Module &library) {
  SetVector<Constant *> needed;
  const auto addOperands = [&](User &user) {
    for (Value *operand : user.operand_values()) {
      if (isa<Constant>(operand) && !isa<ConstantData>(operand))
        needed.insert(cast<Constant>(operand));
    }
  };
  for (const Function &declared : module) {
    Function *defined = declared.isDeclaration() ? library.getFunction(declared.getName()) : nullptr;
    if (defined != nullptr && !defined->isDeclaration() && !defined->hasLocalLinkage())
      needed.insert(defined);
  }
  for (size_t next = 0; next < needed.size(); ++next) {
    auto *function = dyn_cast<Function>(needed[next]);
    if (function == nullptr) {
      addOperands(*needed[next]);
    } else if (!isSuperseded(module, *function)) {
      cantFail(function->materialize());
      for_each(instructions(*function), addOperands);
    }
  }
  return needed;
}

void moveFunction(Function &function, Module &module) {
  Function *own = counterpart(module, function);
  if (isSuperseded(module, function))
    return function.replaceAllUsesWith(own);
  if (own != nullptr) {
    own->replaceAllUsesWith(&function);
    own->eraseFromParent();
  } else if (GlobalValue *other = module.getNamedValue(function.getName()); other && !function.hasLocalLinkage()) {
    other->setName(other->getName() + ".own");
  }
  if (!function.isDeclaration() && function.hasExternalLinkage())
    function.setLinkage(GlobalValue::LinkOnceODRLinkage);
  function.removeFromParent();
  module.getFunctionList().push_back(&function);
}

// Several modules of the library may have one table.
void moveVariable(GlobalVariable &variable, Module &module) {
  GlobalVariable *own = module.getGlobalVariable(variable.getName(), /*AllowInternal=*/true);
  const auto isTable = [](const GlobalVariable &it) { return it.isConstant() && it.hasLocalLinkage(); };
  if (own != nullptr && isTable(*own) && isTable(variable) && own->getType() == variable.getType() &&
      own->getAlign() == variable.getAlign() && own->getInitializer() == variable.getInitializer())
    return variable.replaceAllUsesWith(own);
  variable.removeFromParent();
  module.insertGlobalVariable(&variable);
}

} // namespace

extern "C" void xegen_link_library(Module *module, const char *bitcode, size_t length) {
  const auto library = cantFail(getLazyBitcodeModule({{bitcode, length}, "runtime"}, module->getContext()));
  for (Constant *constant : neededConstants(*module, *library)) {
    if (auto *function = dyn_cast<Function>(constant)) {
      moveFunction(*function, *module);
    } else if (auto *variable = dyn_cast<GlobalVariable>(constant)) {
      moveVariable(*variable, *module);
    }
  }
}
