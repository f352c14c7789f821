// The passes of LLVM that xegen runs. LLVM's own `PassBuilder` would link and initialize hundreds more.

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/BasicAliasAnalysis.h>
#include <llvm/Analysis/BlockFrequencyInfo.h>
#include <llvm/Analysis/BranchProbabilityInfo.h>
#include <llvm/Analysis/LastRunTrackingAnalysis.h>
#include <llvm/Analysis/MemorySSA.h>
#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ProfileSummaryInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ScopedNoAliasAA.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfoImpl.h>
#include <llvm/Analysis/TypeBasedAliasAnalysis.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Transforms/IPO/AlwaysInliner.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar/ADCE.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/IndVarSimplify.h>
#include <llvm/Transforms/Scalar/InferAddressSpaces.h>
#include <llvm/Transforms/Scalar/InstSimplifyPass.h>
#include <llvm/Transforms/Scalar/LICM.h>
#include <llvm/Transforms/Scalar/LoopDeletion.h>
#include <llvm/Transforms/Scalar/LoopPassManager.h>
#include <llvm/Transforms/Scalar/LoopRotation.h>
#include <llvm/Transforms/Scalar/LoopUnrollPass.h>
#include <llvm/Transforms/Scalar/LowerConstantIntrinsics.h>
#include <llvm/Transforms/Scalar/LowerExpectIntrinsic.h>
#include <llvm/Transforms/Scalar/SCCP.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimpleLoopUnswitch.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Mem2Reg.h>
#include <llvm/Transforms/Utils/StripNonLineTableDebugInfo.h>

using namespace llvm;

namespace {

// What the passes ask about the target.
class Target final : public TargetTransformInfoImplCRTPBase<Target> {
public:
  explicit Target(const DataLayout &layout) : TargetTransformInfoImplCRTPBase(layout) {}

  // The generic one, as SPIR numbers it.
  unsigned getFlatAddressSpace() const override { return 4; }
  bool allowVectorElementIndexingUsingGEP() const override { return false; }
  TTI::PopcntSupportKind getPopcntSupport(unsigned) const override { return TTI::PSK_FastHardware; }

  // Unrolling far enough turns a private array into registers.
  void getUnrollingPreferences(Loop *, ScalarEvolution &, TTI::UnrollingPreferences &preferences,
                               OptimizationRemarkEmitter *) const override {
    preferences.Threshold = 2000;
  }
};

struct RemoveUnreachableBlocks : PassInfoMixin<RemoveUnreachableBlocks> {
  static PreservedAnalyses run(Function &function, FunctionAnalysisManager &) {
    return EliminateUnreachableBlocks(function) ? PreservedAnalyses::none() : PreservedAnalyses::all();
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
  return is("adce", ADCEPass()) || is("early-cse", EarlyCSEPass()) || is("early-cse<memssa>", EarlyCSEPass(true)) ||
         is("infer-address-spaces", InferAddressSpacesPass()) || is("instcombine", InstCombinePass()) ||
         is("instsimplify", InstSimplifyPass()) || is("lower-constant-intrinsics", LowerConstantIntrinsicsPass()) ||
         is("lower-expect", LowerExpectIntrinsicPass()) || is("mem2reg", PromotePass()) || is("sccp", SCCPPass()) ||
         is("simplifycfg", SimplifyCFGPass()) || is("sroa", SROAPass(SROAOptions::ModifyCFG)) ||
         is("unreachableblockelim", RemoveUnreachableBlocks()) ||
         is("loop-rotate,licm", onEachLoop(true, LoopRotatePass(), LICMPass(LICMOptions()))) ||
         is("indvars,loop-deletion,loop-unroll-full",
            onEachLoop(false, IndVarSimplifyPass(), LoopDeletionPass(), LoopFullUnrollPass())) ||
         is("loop-unroll", LoopUnrollPass(LoopUnrollOptions().setPartial(false).setPeeling(false)));
}

template <typename Add> bool withModulePass(StringRef name, Add add) {
  const auto is = [&](StringRef known, auto pass) { return name == known && (add(std::move(pass)), true); };
  return is("always-inline", AlwaysInlinerPass()) || is("globaldce", GlobalDCEPass()) ||
         is("strip-nonlinetable-debuginfo", StripNonLineTableDebugInfoPass()) || is("verify", VerifierPass());
}

// Neighbouring passes on functions all run on one function before the next.
ModulePassManager pipeline(StringRef names) {
  ModulePassManager all;
  FunctionPassManager group;
  const auto endGroup = [&] {
    if (!group.isEmpty())
      all.addPass(createModuleToFunctionPassAdaptor(std::exchange(group, FunctionPassManager()), /*EagerlyInvalidate=*/true));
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
  offer<PassInstrumentationAnalysis, ShouldRunExtraSimpleLoopUnswitch>(loops);
  offer<PassInstrumentationAnalysis, ProfileSummaryAnalysis, VerifierAnalysis>(modules);
  offer<AssumptionAnalysis, BasicAA, BlockFrequencyAnalysis, BranchProbabilityAnalysis, DominatorTreeAnalysis,
        LastRunTrackingAnalysis, LoopAnalysis, MemorySSAAnalysis, OptimizationRemarkEmitterAnalysis,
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
    return TargetIRAnalysis(
        [](const Function &function) { return TargetTransformInfo(std::make_unique<Target>(function.getDataLayout())); });
  });
  modules.registerPass([&] { return FunctionAnalysisManagerModuleProxy(functions); });
  functions.registerPass([&] { return ModuleAnalysisManagerFunctionProxy(modules); });
  functions.registerPass([&] { return LoopAnalysisManagerFunctionProxy(loops); });
  loops.registerPass([&] { return FunctionAnalysisManagerLoopProxy(functions); });
  pipeline(names).run(*module, modules);
}
