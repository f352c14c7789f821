//! A kernel of the IR around one operation, for each way to type it.

use itertools::Itertools;
use strum::VariantArray;

use crate::ir::{self, Access, AddressSpace, ArgumentKind, Function, Input, Op, Scalar, Terminator, Type};
use crate::tables::{ImplicitArg, Shape};

/// Each operand and the result have a slot of so many bytes in a row of the buffer, and each lane has a row.
const SLOT_BYTES: u64 = 8;
const ROW_BYTES: u64 = 64;

/// The scalar types of its result and then of its operands.
pub(super) fn typings(op: Op) -> Vec<Vec<Type>> {
    let signature = op.signature();
    let types = |shape: Shape| Scalar::VARIANTS.iter().map(|&it| Type::from(it)).filter(move |&it| shape.admits(it));
    let shapes = [signature.result].into_iter().chain(signature.parameters.iter().map(|it| it.shape));
    let fits = |types: &Vec<Type>| {
        let operands: Vec<_> = types[1..].iter().map(|&ty| (ty, false)).collect();
        let is_sized = |wanted| types[0].scalar.bits().cmp(&types[1].scalar.bits()) == wanted;
        signature.check(&operands, types[0]).is_ok() && signature.sizing.is_none_or(is_sized)
    };
    shapes.map(types).multi_cartesian_product().filter(fits).collect()
}

pub(super) fn example(name: &str, op: Op, types: &[Type]) -> ir::Module {
    let mut function = Function::new(name);
    let kind = ArgumentKind::Pointer { space: AddressSpace::Global, align: 8, access: Access::ReadWrite };
    let buffer = ir::Argument { name: "rows".into(), type_name: "ulong*".into(), type_qualifiers: String::new(), kind };
    function.kernel = Some(ir::Kernel { arguments: vec![buffer], ..Default::default() });
    let (block, lane) = (function.entry(), function.implicit(ImplicitArg::LocalId, 0));
    let with_constant = |function: &mut Function, op, ty, value: ir::Value, bits| {
        let constant = function.constant(function[value].ty, bits);
        function.append(block, op, ty, &[value, constant])
    };
    let (start, lane) = (
        function.input(Input::Argument { index: 0, offset: 0 }, Type::I64),
        function.append(block, Op::Zext, Type::I64, &[lane]),
    );
    let offset = with_constant(&mut function, Op::Mul, Type::I64, lane, ROW_BYTES);
    let row = function.append(block, Op::Add, Type::I64, &[start, offset]);

    let mut operands = Vec::new();
    for (&ty, slot) in types[1..].iter().zip(1..) {
        let address = with_constant(&mut function, Op::Add, Type::I64, row, slot * SLOT_BYTES);
        let loaded = function.append(block, Op::Load, if ty == Type::I1 { Type::I32 } else { ty }, &[address]);
        function[loaded].align_log2 = SLOT_BYTES.ilog2() as u8;
        operands.push(if ty == Type::I1 { with_constant(&mut function, Op::Ine, ty, loaded, 0) } else { loaded });
    }
    let mut result = function.append(block, op, types[0], &operands);
    function[result].align_log2 = SLOT_BYTES.ilog2() as u8;
    if types[0] == Type::I1 {
        result = function.append(block, Op::Zext, Type::I32, &[result]);
    }
    if types[0] != Type::VOID {
        let store = function.append(block, Op::Store, Type::VOID, &[row, result]);
        function[store].align_log2 = SLOT_BYTES.ilog2() as u8;
    }
    function[block].terminator = Terminator::ret(&[]);
    ir::Module { functions: [function].into_iter().collect(), ..Default::default() }
}
