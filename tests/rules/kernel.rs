//! The kernel that computes an expression, and the comparison of its results with the oracle's.

use fastrand::Rng;
use xegen::internals::harness::Module;
use xegen::internals::ir::{
    self, Access, AddressSpace, ArgumentKind, Block, Function, Input, Op, Scalar, Terminator, Type, Value,
};
use xegen::internals::sim::{Argument, Launch, Range};
use xegen::internals::tables::ImplicitArg;

use super::demand::Demand;
use super::oracle::Oracle;
use super::sample::{Expression, Term};
use super::values;

pub(super) const NAME: &str = "sample";

/// No SIMD width divides it, and the work-items that `is_skipped` picks branch around the expression.
const GROUP_SIZE: usize = 23;

/// A bit for each input that is uniform, which it is by coming from the first row of its work-group.
const UNIFORMITIES: [u32; 4] = [0, u32::MAX, 0x5555_5555, 0xaaaa_aaaa];

fn is_skipped(local_id: usize) -> bool {
    local_id & 7 == 0
}

fn uniformities(expression: &Expression) -> &'static [u32] {
    &UNIFORMITIES[..if expression.inputs.len() > 1 { 4 } else { 2 }]
}

/// Both buffers have a row for each work-item, of one quadword for each input or result.
struct Builder {
    function: Function,
    block: Block,
}

impl Builder {
    fn with_constant(&mut self, op: Op, ty: Type, value: Value, bits: usize) -> Value {
        let constant = self.function.constant(self.function[value].ty, bits as u64);
        self.function.append(self.block, op, ty, &[value, constant])
    }

    fn row(&mut self, argument: u32, row: Value, columns: usize) -> Value {
        let offset = self.with_constant(Op::Mul, Type::I32, row, 8 * columns);
        let offset = self.function.append(self.block, Op::Zext, Type::I64, &[offset]);
        let base = self.function.input(Input::Argument { index: argument, offset: 0 }, Type::I64);
        self.function.append(self.block, Op::Add, Type::I64, &[base, offset])
    }

    fn access(&mut self, row: Value, column: usize, ty: Type, data: Option<Value>) -> Value {
        let address = self.with_constant(Op::Add, Type::I64, row, 8 * column);
        let access = match data {
            Some(data) => self.function.append(self.block, Op::Store, Type::VOID, &[address, data]),
            None => self.function.append(self.block, Op::Load, ty, &[address]),
        };
        self.function[access].align_log2 = 3;
        access
    }

    fn compute(&mut self, expression: &Expression, row_of: impl Fn(usize) -> Value) -> Value {
        let mut values: Vec<Value> = Vec::new();
        for (ty, term) in &expression.terms {
            values.push(match term {
                Term::Constant(bits) => self.function.constant((*ty).into(), *bits),
                &Term::Input(index) if *ty == Scalar::I1 => {
                    let word = self.access(row_of(index), index, Type::I32, None);
                    // Rules fold into a plain comparison before the rule under test can match.
                    let sides = [0, 1].map(|bound| self.with_constant(Op::Ugt, Type::I1, word, bound));
                    self.function.append(self.block, Op::Xor, Type::I1, &sides)
                }
                &Term::Input(index) => self.access(row_of(index), index, (*ty).into(), None),
                Term::Operation(op, flags, operands) => {
                    let operands: Vec<_> = operands.iter().map(|&operand| values[operand]).collect();
                    let value = self.function.append(self.block, *op, (*ty).into(), &operands);
                    self.function[value].flags = *flags;
                    value
                }
            });
        }
        let result = *values.last().unwrap();
        if expression.result() != Scalar::I1 {
            return result;
        }
        let [yes, no] = [3, 2].map(|bits| self.function.constant(Type::I32, bits));
        self.function.append(self.block, Op::Select, Type::I32, &[result, yes, no])
    }
}

pub(super) fn module(expression: &Expression) -> ir::Module {
    let mut function = Function::new(NAME);
    let kind = ArgumentKind::Pointer { space: AddressSpace::Global, align: 8, access: Access::ReadWrite };
    let argument = |name: &str| ir::Argument {
        name: name.into(),
        type_name: "ulong*".into(),
        type_qualifiers: String::new(),
        kind: kind.clone(),
    };
    function.kernel =
        Some(ir::Kernel { arguments: vec![argument("inputs"), argument("results")], ..Default::default() });
    let (entry, body, exit) = (function.entry(), function.add_block(), function.add_block());
    let (group, local) = (function.implicit(ImplicitArg::R0, 1), function.implicit(ImplicitArg::LocalId, 0));
    let local = function.append(entry, Op::Zext, Type::I32, &[local]);
    let mut builder = Builder { function, block: entry };
    let first = builder.with_constant(Op::Mul, Type::I32, group, GROUP_SIZE);
    let own = builder.function.append(entry, Op::Add, Type::I32, &[first, local]);
    let low_bits = builder.with_constant(Op::And, Type::I32, local, 7);
    let skipped = builder.with_constant(Op::Ieq, Type::I1, low_bits, 0);
    builder.block = body;
    let rows = [own, first].map(|row| builder.row(0, row, expression.inputs.len()));
    let results = builder.row(1, own, UNIFORMITIES.len());
    for (column, uniform) in uniformities(expression).iter().enumerate() {
        let result = builder.compute(expression, |input| rows[(uniform >> input & 1) as usize]);
        builder.access(results, column, Type::VOID, Some(result));
    }
    let mut function = builder.function;
    function[entry].terminator = Terminator::branch(skipped, exit, body);
    function[body].terminator = Terminator::jump(exit);
    function[exit].terminator = Terminator::ret(&[]);
    let mut module = ir::Module::default();
    module.functions.push(function);
    module
}

/// Runs the kernel of `expression`, and returns how many results were compared.
pub(super) fn check(
    compiled: &mut Module,
    expression: &Expression,
    oracle: &Oracle,
    groups: usize,
    random: &mut Rng,
) -> Result<usize, String> {
    let (demand, items, width) = (Demand::of(expression), groups * GROUP_SIZE, expression.inputs.len());
    let types = expression.inputs.iter().cycle().take(items * width);
    let inputs: Vec<u64> = types.map(|&ty| values::operand(ty, demand.floats, random)).collect();
    let bytes = inputs.iter().flat_map(|input| input.to_le_bytes()).collect();
    let mut arguments = [Argument::Buffer(bytes), Argument::Buffer(vec![0; 8 * items * UNIFORMITIES.len()])];
    let range = Range { dimensions: 1, global: [items as u64; 3], local: Some([GROUP_SIZE as u64; 3]), offset: [0; 3] };
    compiled.run(NAME, &Launch::over(range), &mut arguments)?;

    let results = arguments[1].contents().unwrap().as_chunks().0;
    let (mut evaluate, mut operands, mut compared) = (oracle.evaluator(expression), vec![0; width], 0);
    for item in 0..items {
        for (column, uniform) in uniformities(expression).iter().enumerate() {
            let actual = u64::from_le_bytes(results[item * UNIFORMITIES.len() + column]);
            if is_skipped(item % GROUP_SIZE) {
                if actual != 0 {
                    return Err(format!("work-item {item} is off, and it stored {actual:#x}"));
                }
                continue;
            }
            for (input, operand) in operands.iter_mut().enumerate() {
                let row = if uniform >> input & 1 == 1 { item - item % GROUP_SIZE } else { item };
                *operand = inputs[row * width + input];
            }
            let Some(expected) = evaluate(&operands) else { continue };
            // A truth value is stored as 2 or 3, to tell it from a buffer's zeros.
            let actual = if expression.result() == Scalar::I1 { actual.wrapping_sub(2) } else { actual };
            if !demand.accepts(expression.result(), expected, actual) {
                let uniform = uniform & ((1 << width) - 1);
                return Err(format!(
                    "inputs {operands:x?} (uniform: {uniform:#b}) give {actual:#x}, and LLVM gives {expected:#x}"
                ));
            }
            compared += 1;
        }
    }
    Ok(compared)
}
