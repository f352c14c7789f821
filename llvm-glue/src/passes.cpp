// The passes of LLVM that xegen runs. LLVM's own `PassBuilder` would link and initialize hundreds more.

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/BasicAliasAnalysis.h>
#include <llvm/Analysis/BlockFrequencyInfo.h>
#include <llvm/Analysis/BranchProbabilityInfo.h>
#include <llvm/Analysis/LastRunTrackingAnalysis.h>
#include <llvm/Analysis/LazyValueInfo.h>
#include <llvm/Analysis/MemorySSA.h>
#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ProfileSummaryInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ScopedNoAliasAA.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfoImpl.h>
#include <llvm/Analysis/TypeBasedAliasAnalysis.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Transforms/IPO/AlwaysInliner.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/InferAddressSpaces.h>
#include <llvm/Transforms/Scalar/InstSimplifyPass.h>
#include <llvm/Transforms/Scalar/JumpThreading.h>
#include <llvm/Transforms/Scalar/LICM.h>
#include <llvm/Transforms/Scalar/LoopDeletion.h>
#include <llvm/Transforms/Scalar/LoopPassManager.h>
#include <llvm/Transforms/Scalar/LoopRotation.h>
#include <llvm/Transforms/Scalar/LoopUnrollPass.h>
#include <llvm/Transforms/Scalar/LowerConstantIntrinsics.h>
#include <llvm/Transforms/Scalar/LowerExpectIntrinsic.h>
#include <llvm/Transforms/Scalar/SCCP.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/BypassSlowDivision.h>
#include <llvm/Transforms/Utils/Mem2Reg.h>
#include <llvm/Transforms/Utils/StripNonLineTableDebugInfo.h>

using namespace llvm;

namespace {

// As SPIR numbers them.
constexpr unsigned privateSpace = 0, genericSpace = 4;

bool readsSharedMemory(const Instruction &instruction) {
  const auto *load = dyn_cast<LoadInst>(&instruction);
  return load != nullptr && load->isSimple() && load->getPointerAddressSpace() != privateSpace;
}

// Whether it plainly comes from the kernel's arguments alone, and so is the same for all lanes.
bool isUniform(const Value *value, unsigned depth = 6) {
  if (const auto *argument = dyn_cast<Argument>(value))
    return argument->getParent()->getCallingConv() == CallingConv::SPIR_KERNEL;
  const auto *it = dyn_cast<Instruction>(value);
  if (it == nullptr)
    return true;
  const bool isPlain = readsSharedMemory(*it) || isa<BinaryOperator, CastInst, CmpInst, GetElementPtrInst,
                                                     MinMaxIntrinsic, SelectInst, ExtractElementInst, FreezeInst>(it);
  return isPlain && depth > 0 && all_of(it->operands(), [&](const Value *of) { return isUniform(of, depth - 1); });
}

// Otherwise, lanes with different remainders would each make the others wait.
bool hasUniformTrips(const Loop &loop, ScalarEvolution &evolution) {
  const SCEV *trips = evolution.getBackedgeTakenCount(&loop);
  return !isa<SCEVCouldNotCompute>(trips) && !SCEVExprContains(trips, [](const SCEV *part) {
    const auto *unknown = dyn_cast<SCEVUnknown>(part);
    return unknown != nullptr && !isUniform(unknown->getValue());
  });
}

// What the passes ask about the target.
class Target final : public TargetTransformInfoImplCRTPBase<Target> {
public:
  explicit Target(const DataLayout &layout) : TargetTransformInfoImplCRTPBase(layout) {}

  unsigned getFlatAddressSpace() const override { return genericSpace; }
  bool allowVectorElementIndexingUsingGEP() const override { return false; }
  TTI::PopcntSupportKind getPopcntSupport(unsigned) const override { return TTI::PSK_FastHardware; }

  // Unrolling far enough turns a private array into registers.
  void getUnrollingPreferences(Loop *loop, ScalarEvolution &evolution, TTI::UnrollingPreferences &preferences,
                               OptimizationRemarkEmitter *) const override {
    preferences.Threshold = 2000;
    // A few trips in one body let their loads overlap.
    if (loop->getNumBlocks() == 1 && any_of(*loop->getHeader(), readsSharedMemory) &&
        hasUniformTrips(*loop, evolution)) {
      preferences.Partial = preferences.Runtime = true;
      // A load seldom gets past a store, so such a loop gains less for the same registers.
      const bool stores = any_of(*loop->getHeader(), [](const Instruction &it) { return it.mayWriteToMemory(); });
      preferences.PartialThreshold = stores ? 60 : 150;
      preferences.MaxCount = preferences.DefaultUnrollRuntimeCount = stores ? 2 : 4;
    }
  }
};

struct RemoveUnreachableBlocks : PassInfoMixin<RemoveUnreachableBlocks> {
  static PreservedAnalyses run(Function &function, FunctionAnalysisManager &) {
    return EliminateUnreachableBlocks(function) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

// Most numbers of 64 bits are small, and those take a fraction of the instructions to divide.
struct DivideSmallNumbers : PassInfoMixin<DivideSmallNumbers> {
  static PreservedAnalyses run(Function &function, FunctionAnalysisManager &) {
    const DenseMap<unsigned, unsigned> widths{{64, 32}};
    bool hasChanged = false;
    for (BasicBlock *block : to_vector(make_pointer_range(function)))
      hasChanged |= bypassSlowDivision(block, widths);
    return hasChanged ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

// Where all lanes test one condition again and again, each of its ways becomes one stretch, whose loads can overlap.
struct ThreadRepeatedBranches : PassInfoMixin<ThreadRepeatedBranches> {
  static bool repeatsTest(const BasicBlock &block) {
    const auto *branch = dyn_cast<BranchInst>(block.getTerminator());
    const auto *test =
        branch != nullptr && branch->isConditional() ? dyn_cast<Instruction>(branch->getCondition()) : nullptr;
    return test != nullptr && hasNItemsOrMore(test->user_begin(), test->user_end(), 4, IsaPred<BranchInst>) &&
           isUniform(test);
  }

  static PreservedAnalyses run(Function &function, FunctionAnalysisManager &analyses) {
    return any_of(function, repeatsTest) ? JumpThreadingPass().run(function, analyses) : PreservedAnalyses::all();
  }
};

// Clang and the reader of SPIR-V make a kernel a call of its body. The kernel takes that, which inlining would copy.
struct UnwrapKernels : PassInfoMixin<UnwrapKernels> {
  static Function *bodyOf(Function &kernel) {
    auto *call = dyn_cast<CallInst>(&kernel.front().front());
    Function *body = call != nullptr && isa<ReturnInst>(call->getNextNode()) ? call->getCalledFunction() : nullptr;
    if (body == nullptr || body->isDeclaration() || !body->hasOneUse() ||
        !body->hasFnAttribute(Attribute::AlwaysInline))
      return nullptr;
    const DISubprogram *scope = body->getSubprogram();
    const bool hasVariables = scope != nullptr && scope->getUnit()->getEmissionKind() == DICompileUnit::FullDebug;
    const bool isAlike = body->getFunctionType() == kernel.getFunctionType() && kernel.size() == 1;
    return isAlike && !hasVariables && equal(call->args(), make_pointer_range(kernel.args())) ? body : nullptr;
  }

  static void unwrap(Function &kernel, Function &body) {
    kernel.front().eraseFromParent();
    kernel.splice(kernel.end(), &body);
    kernel.setSubprogram(body.getSubprogram());
    IRBuilder<> builder(&kernel.front(), kernel.front().begin());
    for (auto [own, inner] : zip(kernel.args(), body.args())) {
      Type *copied = inner.getParamByValType();
      Value *value = &own;
      if (copied != nullptr) {
        AllocaInst *copy = builder.CreateAlloca(copied, own.getType()->getPointerAddressSpace(), nullptr);
        copy->setAlignment(std::max(copy->getAlign(), inner.getParamAlign().valueOrOne()));
        builder.CreateMemCpy(copy, copy->getAlign(), &own, own.getParamAlign(),
                             kernel.getDataLayout().getTypeStoreSize(copied));
        value = copy;
      }
      inner.replaceAllUsesWith(value);
    }
    body.deleteBody();
  }

  static PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    for (Function &kernel : module) {
      const bool isKernel = kernel.getCallingConv() == CallingConv::SPIR_KERNEL && !kernel.isDeclaration();
      if (Function *body = isKernel ? bodyOf(kernel) : nullptr)
        unwrap(kernel, *body);
    }
    return PreservedAnalyses::none();
  }
};

template <typename... Passes> auto onEachLoop(bool usesMemorySSA, Passes... passes) {
  LoopPassManager all;
  (all.addPass(std::move(passes)), ...);
  return createFunctionToLoopPassAdaptor(std::move(all), usesMemorySSA);
}

// Calls `add` with the pass of this name, if there is one.
template <typename Add> bool withFunctionPass(StringRef name, Add add) {
  const auto is = [&](StringRef known, auto pass) { return name == known && (add(std::move(pass)), true); };
  return is("divide-small-numbers", DivideSmallNumbers()) || is("early-cse", EarlyCSEPass()) ||
         is("early-cse<memssa>", EarlyCSEPass(true)) || is("infer-address-spaces", InferAddressSpacesPass()) ||
         is("instcombine", InstCombinePass()) || is("instsimplify", InstSimplifyPass()) ||
         is("lower-constant-intrinsics", LowerConstantIntrinsicsPass()) ||
         is("lower-expect", LowerExpectIntrinsicPass()) || is("mem2reg", PromotePass()) || is("sccp", SCCPPass()) ||
         is("simplifycfg", SimplifyCFGPass()) || is("sroa", SROAPass(SROAOptions::ModifyCFG)) ||
         is("thread-repeated-branches", ThreadRepeatedBranches()) ||
         is("unreachableblockelim", RemoveUnreachableBlocks()) ||
         is("loop-rotate,licm", onEachLoop(true, LoopRotatePass(), LICMPass(LICMOptions()))) ||
         is("loop-deletion,loop-unroll-full", onEachLoop(false, LoopDeletionPass(), LoopFullUnrollPass())) ||
         is("loop-unroll", LoopUnrollPass(LoopUnrollOptions().setPeeling(false)));
}

template <typename Add> bool withModulePass(StringRef name, Add add) {
  const auto is = [&](StringRef known, auto pass) { return name == known && (add(std::move(pass)), true); };
  return is("always-inline", AlwaysInlinerPass()) || is("globaldce", GlobalDCEPass()) ||
         is("strip-nonlinetable-debuginfo", StripNonLineTableDebugInfoPass()) ||
         is("unwrap-kernels", UnwrapKernels()) || is("verify", VerifierPass());
}

// Neighbouring passes on functions all run on one function before the next.
ModulePassManager pipeline(StringRef names) {
  ModulePassManager all;
  FunctionPassManager group;
  const auto endGroup = [&] {
    if (!group.isEmpty())
      all.addPass(
          createModuleToFunctionPassAdaptor(std::exchange(group, FunctionPassManager()), /*EagerlyInvalidate=*/true));
  };
  for (const StringRef name : split(names, ' ')) {
    if (withFunctionPass(name, [&](auto pass) { group.addPass(std::move(pass)); }))
      continue;
    endGroup();
    if (!withModulePass(name, [&](auto pass) { all.addPass(std::move(pass)); }))
      report_fatal_error("unknown pass " + name);
  }
  endGroup();
  return all;
}

// A pass crashes on an analysis that is not offered. `llvm-nm -C xegen | grep ::Key` lists those that any may ask for.
template <typename... Analyses, typename Manager> void offer(Manager &manager) {
  (manager.registerPass([] { return Analyses(); }), ...);
}

} // namespace

extern "C" void xegen_run_passes(Module *module, const char *names) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  ModuleAnalysisManager modules;
  offer<PassInstrumentationAnalysis>(loops);
  offer<PassInstrumentationAnalysis, ProfileSummaryAnalysis, VerifierAnalysis>(modules);
  offer<AssumptionAnalysis, BasicAA, BlockFrequencyAnalysis, BranchProbabilityAnalysis, DominatorTreeAnalysis,
        LastRunTrackingAnalysis, LazyValueAnalysis, LoopAnalysis, MemorySSAAnalysis, OptimizationRemarkEmitterAnalysis,
        PassInstrumentationAnalysis, PostDominatorTreeAnalysis, ScalarEvolutionAnalysis, ScopedNoAliasAA,
        TargetLibraryAnalysis, TypeBasedAA>(functions);
  functions.registerPass([] {
    AAManager aliases;
    aliases.registerFunctionAnalysis<BasicAA>();
    aliases.registerFunctionAnalysis<ScopedNoAliasAA>();
    aliases.registerFunctionAnalysis<TypeBasedAA>();
    return aliases;
  });
  functions.registerPass([] {
    return TargetIRAnalysis([](const Function &function) {
      return TargetTransformInfo(std::make_unique<Target>(function.getDataLayout()));
    });
  });
  modules.registerPass([&] { return FunctionAnalysisManagerModuleProxy(functions); });
  functions.registerPass([&] { return ModuleAnalysisManagerFunctionProxy(modules); });
  functions.registerPass([&] { return LoopAnalysisManagerFunctionProxy(loops); });
  loops.registerPass([&] { return FunctionAnalysisManagerLoopProxy(functions); });
  pipeline(names).run(*module, modules);
}
