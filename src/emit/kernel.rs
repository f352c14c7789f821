//! A whole kernel: its payload's variables, its body and its subroutines.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::builder::{Arg, Builder, natural_type};
use super::emitter::Emitter;
use super::{Fault, Plan};
use crate::ir::{Function, FunctionId, ImplicitArg, Input, Op};
use crate::tables::{FiredRules, Platform, Type, build};
use crate::visa::{self, AttributeValue, Exec, LabelId, Operand, Program, VarId};
use crate::zeinfo::Payload;

/// A function that is ready to be emitted.
pub(crate) struct Routine {
    pub id: FunctionId,
    pub function: Function,
    pub plan: Plan,
}

/// How a subroutine is called: through variables that it shares with its callers.
pub(super) struct Interface {
    pub label: LabelId,
    pub parameters: Vec<Arg>,
    pub results: Vec<Arg>,
}

/// What the functions of one kernel share.
pub(super) struct Context {
    /// The variable that holds each input, and the byte where it starts.
    inputs: FxHashMap<Input, (VarId, u32)>,
    pub interfaces: FxHashMap<FunctionId, Interface>,
}

impl Context {
    pub fn input(&self, builder: &Builder, input: Input, ty: Type) -> Arg {
        let (var, offset) = self.inputs[&input];
        let is_varying = matches!(input, Input::Implicit { kind: ImplicitArg::LocalId, .. });
        if is_varying { builder.varying(var, ty, 1) } else { Arg::uniform(var, offset, ty, 1) }
    }
}

/// The inputs that the emitted code will read.
pub(crate) fn inputs_read(routines: &[Routine]) -> BTreeSet<Input> {
    let mut inputs = BTreeSet::new();
    for Routine { function, plan, .. } in routines {
        let reads = function.instructions().flat_map(|value| plan.reads(function, value).iter().copied());
        let all = reads.chain(function.blocks.values().flat_map(|block| block.terminator.uses()));
        inputs.extend(
            all.filter(|&it| function[it].op == Op::Input).map(|it| function.inputs[function[it].immediate as usize]),
        );
    }
    inputs
}

/// The first routine is the kernel. `files` are the names that locations refer to.
pub(crate) fn emit(
    routines: &[Routine],
    payload: &Payload,
    platform: Platform,
    simd: u32,
    files: &[String],
    fired: &mut FiredRules,
) -> Result<Program, Fault> {
    let mut builder = Builder::new(&routines[0].function.name, platform, simd as u8);
    builder.code.symbols = files.to_vec();
    let size: usize = routines.iter().map(|routine| routine.plan.timeline.reads.len()).sum();
    builder.code.instructions.reserve(size * usize::from(builder.simd / builder.chunk));
    let inputs = declare_inputs(&mut builder, payload);
    let interfaces =
        routines[1..].iter().map(|routine| (routine.id, interface(&mut builder, &routine.function))).collect();
    let context = Context { inputs, interfaces };

    for (index, routine) in routines.iter().enumerate() {
        let interface = context.interfaces.get(&routine.id).filter(|_| index > 0);
        if let Some(interface) = interface {
            builder.push(build::subroutine(Exec::SCALAR, Operand::Label(interface.label)));
        }
        Emitter::new(&mut builder, &context, &routine.function, &routine.plan).body(interface, fired)?;
    }

    let mut kernel = builder.code;
    if builder.uses_floats {
        let (control, bits) = (Operand::scalar(VarId::CR0, 0, Type::Ud), platform.float_control().into());
        kernel.instructions.insert(0, build::or(Exec::SCALAR, control, control, Operand::immediate(bits, Type::Ud)));
    }
    kernel.add_attribute("Target", AttributeValue::Text("3d".into()));
    kernel.add_attribute("SimdSize", AttributeValue::Number(simd.into()));
    if platform.has(crate::tables::Feature::PayloadProlog) {
        kernel.add_attribute("PerThreadInputSize", AttributeValue::Number(payload.per_thread_bytes.into()));
    }
    Ok(Program { platform, kernel, functions: Vec::new(), build_options: platform.finalizer_options().to_owned() })
}

fn interface(builder: &mut Builder, function: &Function) -> Interface {
    let mut variable = |ty: crate::ir::Type| builder.temporary(natural_type(ty.scalar), ty.count, false);
    let parameters = function[function.entry()].parameters.iter().map(|&it| variable(function[it].ty)).collect();
    let results = function.results.iter().map(|&ty| variable(ty)).collect();
    Interface { label: builder.code.new_label(), parameters, results }
}

fn declare_inputs(builder: &mut Builder, payload: &Payload) -> FxHashMap<Input, (VarId, u32)> {
    let (grf, chunk) = (builder.platform.grf_bytes(), u32::from(builder.chunk));
    let mut inputs = FxHashMap::default();
    let implicit = |kind, component| Input::Implicit { kind, index: 0, component };
    inputs.extend(
        (0..ImplicitArg::R0.ty().count.into()).map(|word| (implicit(ImplicitArg::R0, word), (VarId::R0, 4 * word))),
    );
    let lanes: Vec<_> = builder.chunks().collect();
    let mut declare = |ty: Type, offset: u32, size: u32| {
        let var = builder.code.new_general(ty, size / ty.bytes(), 1 << offset.trailing_zeros().min(grf.ilog2()));
        builder.code.inputs.push(visa::Input { var, offset, size });
        var
    };
    for (component, &row) in payload.local_id_rows.iter().enumerate() {
        let vars: Vec<_> = lanes.iter().map(|&lane| declare(Type::W, row + 2 * u32::from(lane), 2 * chunk)).collect();
        inputs.insert(implicit(ImplicitArg::LocalId, component as u32), (vars[0], 0));
    }
    for field in &payload.fields {
        let ty = [Type::D, Type::W].into_iter().find(|ty| field.bytes.is_multiple_of(ty.bytes())).unwrap_or(Type::B);
        let var = declare(ty, field.offset, field.bytes);
        inputs.extend(field.inputs.iter().map(|&(input, offset)| (input, (var, offset))));
    }
    inputs
}
