//! A whole kernel: its payload's variables, its body and its subroutines.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::Plan;
use super::builder::{Builder, Handles};
use super::context::Context;
use super::emitter::Emitter;
use super::fault::Fault;
use super::interface::{Interface, Target};
use crate::debug::{Registers, Term, Terms};
use crate::ir::{Function, FunctionId, Id, IdMap, ImplicitArg, Input, Op, Value};
use crate::options::{Options, Switch};
use crate::tables::{Feature, FiredRules, Type};
use crate::visa::{self, AttributeValue, Exec, FinalizerOption, Operand, Program, VarId, build};
use crate::zeinfo::Payload;

/// A bit of the control register.
const KEEPS_SINGLE_DENORMALS: u32 = 0x80;

/// A function that is ready to be emitted.
pub(crate) struct Routine {
    pub id: FunctionId,
    pub function: Function,
    pub plan: Plan,
    pub is_on_stack: bool,
}

/// The inputs that the emitted code will read.
pub(crate) fn inputs_read(routines: &[Routine]) -> BTreeSet<Input> {
    let read_by = |Routine { function, plan, .. }: &'_ Routine| {
        function.input_values().filter(|&(_, value)| plan.is_read(value)).map(|(input, _)| input).collect::<Vec<_>>()
    };
    routines.iter().flat_map(read_by).collect()
}

/// A kernel's inputs, in the order in which its branches and its messages come to need them.
pub(crate) fn inputs_by_need(function: &Function) -> Vec<Input> {
    let (mut is_seen, mut pending, mut inputs) = (IdMap::filled(function.nodes.len(), false), Vec::new(), Vec::new());
    for block in function.blocks.values() {
        let is_message = |&it: &Value| !function[it].op.is_movable() || matches!(function[it].op, Op::Intrinsic(_));
        for root in block.body.iter().copied().filter(is_message).chain(block.terminator.uses()) {
            pending.push(root);
            while let Some(value) = pending.pop() {
                if !std::mem::replace(&mut is_seen[value], true) {
                    inputs.extend(function.input_of(value));
                    pending.extend(function.operands(value).iter().rev());
                }
            }
        }
    }
    inputs
}

/// The first routine is the kernel. `files` are the names that locations refer to.
pub(crate) fn emit(
    routines: &[Routine],
    payload: &Payload,
    simd: u32,
    files: &[String],
    options: &Options,
    fired: &mut FiredRules,
) -> Result<Program, Fault> {
    let (platform, is_described) = (options.platform, routines[0].function.location.point != 0);
    let handles = routines[0].function.kernel.as_ref().map(Handles::of).unwrap_or_default();
    let mut builder = Builder::new(&routines[0].function.name, platform, simd as u8, handles);
    builder.code.symbols = files.to_vec();
    let size: usize = routines.iter().map(|routine| routine.function.nodes.len() * 3 / 2).sum();
    builder.code.instructions.reserve(size * usize::from(builder.simd / builder.chunk));
    builder.code.variables.reserve(size * usize::from(builder.simd / builder.chunk));
    let mut inputs = declare_inputs(&mut builder, payload);
    let squares = payload.shader.as_ref().map(|shader| super::shader::unpack_inputs(&mut builder, shader, &mut inputs));
    let keeps = routines.iter().any(|it| it.is_on_stack) && routines[0].function.keeps_numbers();
    let mut interface = |it: &Routine| match it.is_on_stack {
        true => Interface::stack(&builder, &it.function, keeps),
        false => Interface::subroutine(&mut builder, &it.function),
    };
    let context = Context {
        inputs,
        squares: squares.unwrap_or_default(),
        trusts_addresses: options.has(Switch::TrustAddresses),
        interfaces: routines[1..].iter().map(|it| (it.id, interface(it))).collect(),
    };

    let (mut functions, mut terms) = (Vec::new(), Vec::new());
    for Routine { id, function, plan, .. } in routines {
        let interface = context.interfaces.get(id);
        let mut emit = |builder: &mut Builder| {
            let mut emitter = Emitter::new(builder, &context, function, plan);
            emitter.body(interface, fired).map(|()| terms.extend(is_described.then(|| emitter.watch_terms())))
        };
        match interface.map(|it| &it.target) {
            None => emit(&mut builder)?,
            Some(&Target::Subroutine(label)) => {
                builder.push(build::subroutine(Exec::SCALAR, Operand::Label(label)));
                emit(&mut builder)?;
            }
            Some(&Target::Stack { argument_registers, result_registers, .. }) => {
                let mut own = Builder::new(&function.name, platform, simd as u8, handles);
                own.code.symbols = files.to_vec();
                emit(&mut own)?;
                own.code.add_attribute("ArgSize", AttributeValue::Number(argument_registers.into()));
                own.code.add_attribute("RetValSize", AttributeValue::Number(result_registers.into()));
                builder.uses_floats |= own.uses_floats;
                functions.push(own.code);
            }
        }
    }

    let mut kernel = builder.code;
    if builder.uses_floats || builder.platform.has(Feature::WaFloatDummies) {
        let flushed = if options.has(Switch::FlushDenormals) { KEEPS_SINGLE_DENORMALS } else { 0 };
        let (control, bits) = (Operand::scalar(VarId::CR0, 0, Type::Ud), (platform.float_control() & !flushed).into());
        kernel.instructions.insert(0, build::or(Exec::SCALAR, control, control, Operand::immediate(bits, Type::Ud)));
        kernel.watches.iter_mut().for_each(|it| it.position += 1);
    }
    for function in functions.iter_mut().chain([&mut kernel]) {
        function.is_stepped = options.keeps_variables();
        function.add_attribute("Target", AttributeValue::Text("3d".into()));
        function.add_attribute("SimdSize", AttributeValue::Number(simd.into()));
    }
    if platform.has(crate::tables::Feature::PayloadProlog) && payload.shader.is_none() {
        kernel.add_attribute("PerThreadInputSize", AttributeValue::Number(payload.per_thread_bytes.into()));
    }
    let terms = is_described.then(|| count_through(routines, terms, &kernel, &functions));
    let mut options = super::workarounds::finalizer_options(options, &kernel, &functions);
    // The last write of a pixel shader must end its thread.
    options.extend((!context.squares.is_empty()).then_some(FinalizerOption::FoldEot));
    Ok(Program { platform, kernel, functions, options, terms })
}

/// Makes the terms of each routine count the watches of the whole program.
fn count_through(
    routines: &[Routine],
    terms: Vec<Vec<Option<Term<Registers>>>>,
    kernel: &visa::Function,
    functions: &[visa::Function],
) -> Terms {
    let (mut counts, mut next) = (functions.iter().map(|it| it.watches.len()), kernel.watches.len());
    let count = |(routine, own): (&Routine, Vec<Option<Term<Registers>>>)| {
        let first = if routine.is_on_stack { next } else { 0 };
        next += routine.is_on_stack.then(|| counts.next()).flatten().unwrap_or(0);
        let mut shifted = |it: &Registers| {
            Some(Term::Leaf(Registers { watches: first + it.watches.start..first + it.watches.end, ..*it }))
        };
        (routine.id.index(), own.into_iter().map(|it| it?.expand(&mut shifted)).collect())
    };
    routines.iter().zip(terms).map(count).collect()
}

fn declare_inputs(builder: &mut Builder, payload: &Payload) -> FxHashMap<Input, (VarId, u32)> {
    let (grf, chunk) = (builder.platform.grf_bytes(), u32::from(builder.chunk));
    let mut inputs = FxHashMap::with_capacity_and_hasher(16 + payload.fields.len(), Default::default());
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
