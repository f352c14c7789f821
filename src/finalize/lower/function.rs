//! Lowers a kernel or a function, one instruction after another.

use strum::VariantArray;

use super::control::Branches;
use super::fusion::{self, Fused};
use super::guard::guard_unmasked;
use super::lowerer::{Layout, Lowerer};
use super::prolog::per_thread_bytes;
use crate::finalize::build::Builder;
use crate::finalize::code::{Arg, Control, Home, Op, Var, Variable, lowered_number};
use crate::tables::behaviour::Kind;
use crate::tables::native::{Encoding, NativeOpcode};
use crate::tables::{Feature, NativeType, Opcode, Property};
use crate::visa::{Exec, Function, Instruction, Program};

/// Why a function cannot be lowered, and the instruction at fault.
pub(in crate::finalize) struct Fault<'a>(pub String, pub Option<&'a Instruction>);

pub(in crate::finalize) struct Lowered {
    pub builder: Builder,
    /// The frame register, which is reserved once it has a size.
    pub frame: Arg,
    /// For each variable of vISA that has been used.
    pub variables: Vec<Option<Var>>,
}

pub(in crate::finalize) fn lower<'a>(
    program: &'a Program,
    function: &'a Function,
    encoding: &'static Encoding,
    layout: &mut Layout,
) -> Result<Lowered, Fault<'a>> {
    let (mut builder, count) = (Builder::new(program.platform, encoding), function.variables.len());
    let mut reserved = |first, registers: u32| {
        let bytes = 0..registers * program.platform.grf_bytes();
        builder.routine.declare(Variable { bytes, home: Home::Reserved(first), ..Variable::default() })
    };
    let frame = Arg::scalar(reserved(layout.frame_register, 0), 0, NativeType::Ud);
    let passed = reserved(layout.passed.start, layout.passed.len() as u32);
    builder.routine.symbols.clone_from(&function.symbols);
    builder.routine.ops.reserve(function.instructions.len() * 2 + 32);
    builder.routine.variables.reserve(count + function.instructions.len() / 2 + 16);
    let (variables, constants, is_uniform) = (vec![None; count], vec![None; count], vec![false; count]);
    let mut input_offsets = vec![None; count];
    function.inputs.iter().for_each(|it| _ = input_offsets[it.var.index()].get_or_insert(it.offset));
    let mut lowerer = Lowerer {
        builder,
        program,
        function,
        layout,
        variables,
        input_offsets,
        id_registers: per_thread_bytes(function, program.platform) / program.platform.grf_bytes(),
        lowerings: vec![None; Opcode::VARIANTS.len()],
        frame,
        passed,
        constants,
        writes: Vec::new(),
        is_uniform,
    };
    let whole = |why| Fault(why, None);
    lowerer.survey().map_err(whole)?;
    let plan = lowerer.plan_branches().map_err(whole)?;
    let fusions = fusion::find(function);
    let is_kernel = std::ptr::eq(function, &program.kernel);
    let link = (!is_kernel).then(|| lowerer.save_link()).transpose().map_err(whole)?;
    let mut stops = plan.stops().into_iter().peekable();
    for (at, it) in function.instructions.iter().enumerate() {
        if stops.next_if_eq(&at).is_some() {
            let first = lowerer.builder.routine.ops.len();
            lowerer.arrive(&plan, at, link).map_err(whole)?;
            lowerer.builder.routine.ops[first..].iter_mut().for_each(|op| op.number = lowered_number(at, true));
        }
        let first = lowerer.builder.routine.ops.len();
        let lowered = match fusions.get(&at) {
            None => lowerer.instruction(&plan, at, it),
            Some(Fused::Moved) => Ok(()),
            Some(&Fused::Logic { comparison, other, is_spent }) => {
                lowerer.fused(it, &function.instructions[comparison], other, is_spent)
            }
            Some(Fused::Widened) => lowerer
                .arithmetic(&Instruction { exec: Exec { size: 2 * it.exec.size, ..it.exec }, ..it.clone() }, None),
        };
        lowered.map_err(|why| Fault(why, Some(it)))?;
        lowerer
            .builder
            .routine
            .ops
            .iter_mut()
            .skip(first)
            .for_each(|op| (op.location, op.number) = (it.location, lowered_number(at, false)));
    }
    let (first, end) = (lowerer.builder.routine.ops.len(), function.instructions.len());
    lowerer.arrive(&plan, end, link).map_err(whole)?;
    lowerer.builder.routine.ops[first..].iter_mut().for_each(|op| op.number = lowered_number(end, true));
    if lowerer.layout.is_fused && program.platform.has(Feature::WaNoMask) {
        guard_unmasked(&mut lowerer.builder, lowerer.layout.simd).map_err(whole)?;
    }
    Ok(Lowered { builder: lowerer.builder, frame, variables: lowerer.variables })
}

impl Lowerer<'_> {
    fn instruction(&mut self, plan: &Branches, at: usize, it: &Instruction) -> Result<(), String> {
        match it.opcode {
            Opcode::Label | Opcode::Subroutine | Opcode::LifetimeEnd | Opcode::Yield => Ok(()),
            Opcode::LifetimeStart => {
                let own = it.operand(0).variable().filter(|id| id.predefined_name().is_none());
                let mark = own.map(|id| Op::mark(Control::Forget(self.variable(id))));
                self.builder.routine.ops.extend(mark);
                Ok(())
            }
            Opcode::Breakpoint => {
                let mut op = Op::new(NativeOpcode::Nop, 0, &[]);
                op.it.breakpoint = true;
                self.builder.push(op);
                Ok(())
            }
            Opcode::Faddr => self.function_address(it),
            opcode if opcode.is(Property::Branch) => self.branch(plan, at, it),
            Opcode::Wait => self.await_threads(plan, at, it),
            Opcode::Line | Opcode::Plane => self.equation(it),
            opcode if opcode.info().is_message => {
                self.message(it, opcode == Opcode::RtWrite3d && self.is_final(plan, at))
            }
            opcode if let Some(product) = opcode.behaviour().filter(|it| it.kind == Kind::MatrixProduct) => {
                self.matrix_product(it, product)
            }
            _ => self.arithmetic(it, None),
        }
    }
}
