//! Stages, and the inputs that do not come from the compute driver.

use rustc_hash::FxHashMap;
use strum::VariantArray;

use super::refusal::{Step, refuse};
use super::state::Importer;
use crate::ir::{
    self, Argument, ArgumentKind, ImplicitArg, Input, Intrinsic, Op, Scalar, Stage, THREAD_WORD, Type, Value,
};
use crate::llvm::api::{Kind, Meta, Module, Opcode, Val};
use crate::llvm::igc::{self, FunctionInfo};
use crate::llvm::names::STAGE;
use crate::tables::{Feature, IgcParameter, Mark, Supplier};

const RAY_LANES: u32 = 16;
/// The words of the thread header that hold the group's ids.
const GROUP_WORDS: [u32; 3] = [1, 6, 7];

/// IGC's numbers for system values.
mod usage {
    pub const POSITION_X: u64 = 0;
    pub const POSITION_Y: u64 = 1;
    pub const POSITION_Z: u64 = 2;
    pub const POSITION_W: u64 = 3;
    pub const FACE: u64 = 4;
    pub const COVERAGE: u64 = 8;
    pub const SAMPLE: u64 = 9;
    pub const GROUP_X: u64 = 14;
    pub const GROUP_Z: u64 = 16;
    pub const LOCAL_X: u64 = 17;
    pub const LOCAL_Z: u64 = 19;
    pub const SAMPLE_X: u64 = 37;
    pub const SAMPLE_Y: u64 = 38;
}

/// The stage of each function that calls an intrinsic which only that stage has.
pub(super) fn implied_stages(module: &Module) -> FxHashMap<Val, Stage> {
    let stage_of = |function: Val| {
        let intrinsic = igc::intrinsic_of(function)?;
        let stage = match intrinsic.implicit_argument().map(|(kind, _)| kind.supplier()) {
            Some(Supplier::Ray) => Stage::RayGeneration,
            Some(Supplier::Pixel) => Stage::Pixel,
            _ => Op::Intrinsic(intrinsic).is(Mark::Pixel).then_some(Stage::Pixel)?,
        };
        Some(function.calls().into_iter().map(move |call| (call.block().function(), stage)))
    };
    module.functions().into_iter().filter_map(stage_of).flatten().collect()
}

/// Gives a kernel an argument for each input that the application passes. `helpers` are all that it may call.
pub(super) fn append_arguments<'a>(
    function: &mut ir::Function,
    helpers: impl Iterator<Item = &'a ir::Function> + Clone,
) {
    let Some(kernel) = &mut function.kernel else { return };
    for &wanted in ImplicitArg::VARIANTS.iter().filter(|kind| kind.supplier() == Supplier::Application) {
        let count = |input: &Input| match *input {
            Input::Implicit { kind, component, .. } if kind == wanted => Some(component + 1),
            _ => None,
        };
        let theirs = helpers.clone().flat_map(|helper| &helper.inputs).filter_map(count).max();
        let Some(count) = function.inputs.iter().filter_map(count).max().max(theirs) else { continue };
        let (name, align) = (wanted.name().to_owned(), wanted.ty().scalar.bytes());
        let kind = ArgumentKind::Value { bytes: count * align, align };
        kernel.arguments.push(Argument { type_name: name.clone(), name, type_qualifiers: String::new(), kind });
    }
}

/// Nothing without a declaration. The inner option is empty if the declaration names no stage.
pub(super) fn declared_stage(module: &Module, kernel: Val) -> Option<Option<Stage>> {
    module.function_metadata(kernel, STAGE).map(|node| node.first().and_then(Meta::text)?.parse().ok())
}

impl Importer<'_, '_> {
    /// The stage that a kernel declares, or else the one that its code needs.
    pub(super) fn declare_stage(&mut self, source: Val, info: FunctionInfo, kernel: &mut ir::Kernel) -> Step {
        let reads_ray_input = || {
            let is_from_ray = |kind| matches!(kind, IgcParameter::Ray(kind, _) if kind.supplier() == Supplier::Ray);
            info.implicit_parameters(source).iter().any(|it| is_from_ray(it.kind) && it.value.is_used())
        };
        kernel.stage = match declared_stage(self.context.source, source) {
            Some(Some(stage)) => stage,
            Some(None) => return refuse("a stage other than compute, pixel, ray_generation and callable"),
            None if info.is_callable_shader() => Stage::Callable,
            None if reads_ray_input() => Stage::RayGeneration,
            None => self.context.implied_stages.get(&source).copied().unwrap_or_default(),
        };
        match kernel.stage {
            Stage::Compute => {}
            Stage::Pixel => self.begin_pixels()?,
            Stage::RayGeneration | Stage::Callable => {
                self.expect_feature(Feature::RayTracing, "a ray tracing shader")?;
                if *kernel.required_sub_group_size.get_or_insert(RAY_LANES) > RAY_LANES {
                    return refuse(format!("a ray tracing shader of more than {RAY_LANES} lanes"));
                }
            }
        }
        Ok(())
    }

    /// A ray generation shader's payload has no local ids, so they are counted out from the thread's number.
    pub(super) fn count_local_ids(&mut self, sizes: [u32; 3]) {
        let header = self.function.implicit(ImplicitArg::R0, THREAD_WORD);
        let (thread, width) = (self.apply_constant(Op::And, header, 0xff), self.emit(Op::SimdWidth, Type::I32, &[]));
        let (first, lane) = (self.apply(Op::Mul, thread, width), self.lane());
        let mut rest = self.apply(Op::Add, first, lane);
        for (axis, size) in sizes.into_iter().map(|size| u64::from(size.max(1))).enumerate() {
            let id = self.apply_constant(Op::Urem, rest, size);
            self.local_ids[axis] = Some(self.resize(id, Type::I16, false));
            rest = self.apply_constant(Op::Udiv, rest, size);
        }
    }

    /// An intrinsic whose operand says at which component of an implicit argument its result starts.
    pub(super) fn indexed_input(&mut self, source: Val, intrinsic: Intrinsic, kind: ImplicitArg) -> Step {
        let (name, wanted) = (intrinsic.signature().name, self.typing.parts(source.ty())?);
        let (bits, length) = (kind.ty().scalar.bits(), u32::from(kind.ty().count));
        let count = wanted.iter().map(|ty| ty.scalar.bits()).sum::<u32>().div_ceil(bits);
        let first = source.arguments().next().and_then(Val::as_int);
        let Some(first) = first.filter(|first| first.saturating_add(count.into()) <= length.into()) else {
            return refuse(format!("`{name}` at an index that is no constant within the {length} there are"));
        };
        let pieces: Vec<_> = (0..count).map(|n| (self.function.implicit(kind, first as u32 + n), bits)).collect();
        self.define_from_pieces(source, &pieces)
    }

    pub(super) fn shader_record(&mut self, source: Val) -> Step {
        self.expect_feature(Feature::RayTracing, "`GetShaderRecordPtr`")?;
        let mut function = source.operand(0);
        while matches!(function.opcode(), Some(Opcode::LLVMBitCast | Opcode::LLVMAddrSpaceCast)) {
            function = function.operand(0);
        }
        if function.kind() != Kind::LLVMFunctionValueKind || self.typing.whole(source.ty())? != Type::I64 {
            return refuse("`GetShaderRecordPtr` other than of a function, as a 64-bit address");
        }
        let address = self.symbol_value(function.name())?;
        self.define(source, &[address]);
        Ok(())
    }

    /// The operand only names the load at whose address the block lies.
    pub(super) fn fast_clear(&mut self, load: Val) -> Step {
        let is_global =
            load.opcode() == Some(Opcode::LLVMLoad) && self.typing.whole(load.operand(0).ty())? == Type::I64;
        if !is_global {
            return refuse("`HDCCCSFastClear` of a value that is not loaded from global memory");
        }
        self.expect_feature(Feature::FastClear, "`HDCCCSFastClear`")?;
        let address = self.scalar(load.operand(0))?;
        self.emit(Op::FastClear, Type::VOID, &[address]);
        Ok(())
    }

    /// A whole number that is asked for as a float keeps its bits, as in IGC.
    pub(super) fn system_value(&mut self, source: Val) -> Step {
        let ty = self.typing.whole(source.ty())?;
        let code = source.operand(0).as_int().filter(|_| !ty.is_vector() && ty != Type::VOID);
        let value = match code {
            Some(axis @ (usage::POSITION_X | usage::POSITION_Y)) => {
                let corner = self.function.implicit(ImplicitArg::PixelPosition, axis as u32);
                let corner = self.resize(corner, Type::I32, false);
                let (corner, half) = (self.emit(Op::Uitofp, Type::F32, &[corner]), self.single(0.5));
                self.apply(Op::Fadd, corner, half)
            }
            Some(usage::POSITION_Z) => self.function.implicit(ImplicitArg::PixelDepth, 0),
            Some(usage::POSITION_W) => self.function.implicit(ImplicitArg::PixelW, 0),
            Some(usage::FACE) => {
                let facing = self.function.implicit(ImplicitArg::BackFacing, 0);
                let (is_back, back, front) =
                    (self.test_constant(Op::Ine, facing, 0), self.single(-1.0), self.single(1.0));
                self.select(is_back, back, front)
            }
            Some(usage::COVERAGE) => self.function.implicit(ImplicitArg::SampleCoverage, 0),
            Some(usage::SAMPLE) => self.function.implicit(ImplicitArg::SampleIndex, 0),
            Some(axis @ (usage::SAMPLE_X | usage::SAMPLE_Y)) if self.pixels.is_some() => {
                let sample = self.function.implicit(ImplicitArg::SampleIndex, 0);
                let (offset, unit) =
                    (self.sample_offset((axis - usage::SAMPLE_X) as u32, sample), self.single(1.0 / 16.0));
                self.apply(Op::Fmul, offset, unit)
            }
            Some(code @ usage::GROUP_X..=usage::GROUP_Z) => {
                self.function.implicit(ImplicitArg::R0, GROUP_WORDS[(code - usage::GROUP_X) as usize])
            }
            Some(code @ usage::LOCAL_X..=usage::LOCAL_Z) => {
                self.implicit_parts(ImplicitArg::LocalId, (code - usage::LOCAL_X) as u32, Type::I32)[0]
            }
            _ => return refuse(format!("the system value `{}`", source.operand(0))),
        };
        let value = match self.ty(value) {
            own if own == ty => value,
            Type::F32 if ty == Type::F16 => self.emit(Op::Fptrunc, ty, &[value]),
            Type::F32 => return refuse(format!("this system value as {ty}")),
            _ => {
                let sized = self.resize(value, Scalar::int(ty.scalar.bits()).into(), false);
                self.reinterpret(sized, ty)
            }
        };
        self.define(source, &[value]);
        Ok(())
    }

    pub(super) fn single(&mut self, number: f32) -> Value {
        self.constant(Type::F32, number.to_bits().into())
    }

    pub(super) fn expect_feature(&self, feature: Feature, what: &str) -> Step {
        if self.context.platform.has(feature) || self.context.is_survey {
            return Ok(());
        }
        refuse(format!("{what}, which needs the feature `{feature}`,"))
    }
}
