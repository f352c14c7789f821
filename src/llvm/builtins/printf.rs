//! `printf`: appends a record to the driver's buffer.
//!
//! A record is the format's address, then for each argument a word that names its type, for a vector a word with its
//! length, and its value. Elements narrower than a word are packed, and then padded to a word for each.

use super::call::Call;
use crate::llvm::api::{IntTest, Kind, Opcode, Shape, Val};
use crate::llvm::names::space;
use crate::llvm::signature::{Number, Parameter};

/// The driver's numbers for the types of arguments.
mod code {
    pub const BYTE: u32 = 1;
    pub const FLOAT: u32 = 4;
    pub const STRING: u32 = 5;
    pub const LONG: u32 = 6;
    pub const POINTER: u32 = 7;
    pub const DOUBLE: u32 = 8;
    pub const BYTE_VECTOR: u32 = 9;
    pub const FLOAT_VECTOR: u32 = 13;
    pub const DOUBLE_VECTOR: u32 = 14;
}

/// The letter of each conversion of a format.
fn conversions(format: &[u8]) -> Vec<u8> {
    let mut bytes = format.iter().copied();
    let mut letters = Vec::new();
    while bytes.any(|byte| byte == b'%') {
        letters.extend(bytes.find(|byte| b"%diouxXfFeEgGaAcsp".contains(byte)).filter(|&letter| letter != b'%'));
    }
    letters
}

/// The text of the variable that a constant pointer leads to.
fn literal<'a>(mut pointer: Val) -> Option<&'a [u8]> {
    let is_start = |pointer: Val| pointer.operands().skip(1).all(|index| index.as_int() == Some(0));
    while matches!(pointer.opcode(), Some(Opcode::LLVMGetElementPtr | Opcode::LLVMBitCast | Opcode::LLVMAddrSpaceCast))
        && is_start(pointer)
    {
        pointer = pointer.operand(0);
    }
    let contents = (pointer.kind() == Kind::LLVMGlobalVariableValueKind).then(|| pointer.initializer())??;
    (contents.kind() == Kind::LLVMConstantDataArrayValueKind).then(|| contents.raw_data())
}

impl Call<'_> {
    pub(super) fn printf(&mut self) -> Option<Val> {
        let module = self.build.module;
        let (&format, arguments) = self.arguments.split_first().filter(|(format, _)| format.ty().space().is_some())?;
        let letters = literal(format).map(conversions);
        let mut fields = vec![self.host_address(format)];
        for (position, &argument) in arguments.iter().enumerate() {
            let is_string = match &letters {
                Some(letters) => letters.get(position) == Some(&b's'),
                None => argument.ty().space() == Some(space::CONSTANT),
            };
            fields.extend(self.printed(argument, is_string)?);
        }

        let bytes = fields.iter().map(|field| field.ty().element_bits() / 8).sum();
        let size = [self.build.i32(bytes)];
        let record = self.forward(
            "__printf_reserve",
            &[Parameter::scalar(Number::Unsigned, 32)],
            &size,
            module.pointer(space::GLOBAL),
        )?;
        let build = &self.build;
        let (staged, mut offset) = (build.temporary(module.int(32).array((bytes / 4).into())), 0);
        for field in fields {
            build.store(field, build.offset(module.int(8), staged, build.i32(offset)), 4);
            offset += field.ty().element_bits() / 8;
        }
        let is_full = build.compare(IntTest::LLVMIntEQ, record, record.ty().zero());
        let status = build.resize_int(is_full, self.result, true);
        let words = |space| Parameter::pointer(space, Parameter::scalar(Number::Unsigned, 32));
        let parameters = [words(space::GLOBAL), words(space::PRIVATE), Parameter::scalar(Number::Unsigned, 32)];
        self.forward("__printf_write", &parameters, &[record, staged, size[0]], module.void())?;
        Some(status)
    }

    /// `__devicelib_assert_fail(condition, file, line, function, three global ids, three local ids)`
    pub(super) fn failed_assertion(&mut self) -> Option<Val> {
        let text = Parameter::pointer(space::CONSTANT, Parameter::scalar(Number::Signed, 8));
        let mut parameters = vec![text.clone(), text.clone(), Parameter::scalar(Number::Signed, 32), text];
        parameters.resize(10, Parameter::scalar(Number::Unsigned, 64));
        let fit = |(&argument, parameter): (&Val, &Parameter)| match parameter.space() {
            Some(space) => argument.ty().space().map(|_| self.build.to_space(argument, space)),
            None => (argument.ty() == self.llvm_type(parameter)).then_some(argument),
        };
        let arguments: Vec<Val> = self.arguments.iter().zip(&parameters).map(fit).collect::<Option<_>>()?;
        (arguments.len() == parameters.len())
            .then(|| self.forward("__assertion_failed", &parameters, &arguments, self.result))?
    }

    /// The driver reads strings on the host.
    fn host_address(&self, string: Val) -> Val {
        self.build.call_named(
            "llvm.xegen.host.address",
            self.build.module.int(64),
            &[self.build.to_space(string, space::CONSTANT)],
        )
    }

    /// An argument's fields, each of 32 or 64 bits.
    fn printed(&self, argument: Val, is_string: bool) -> Option<Vec<Val>> {
        let (build, module, ty) = (&self.build, self.build.module, argument.ty());
        let pick = |scalar: u32, vector: u32| if ty.lanes().is_some() { vector } else { scalar };
        let (code, value) = match ty.element().shape() {
            Shape::Pointer(_) if is_string => (code::STRING, self.host_address(argument)),
            Shape::Pointer(_) => (code::POINTER, build.cast(Opcode::LLVMPtrToInt, argument, module.int(64))),
            Shape::Float(64) => (pick(code::DOUBLE, code::DOUBLE_VECTOR), argument),
            Shape::Float(_) => {
                (pick(code::FLOAT, code::FLOAT_VECTOR), build.resize_float(argument, ty.with_element(module.float(32))))
            }
            Shape::Int(64) => (pick(code::LONG, code::BYTE_VECTOR + 3), argument),
            Shape::Int(bits @ (8 | 16 | 32)) => {
                let (code, lanes) = (pick(code::BYTE, code::BYTE_VECTOR) + (bits / 8).ilog2(), ty.lanes().unwrap_or(1));
                let element = |lane| if lane < lanes { build.lane(argument, lane) } else { ty.element().zero() };
                let padded = build.assemble(ty.element().vector(lanes * 32 / bits), element);
                (code, build.bitcast(padded, ty.with_element(module.int(32))))
            }
            _ => return None,
        };
        let header = [code].into_iter().chain(ty.lanes()).map(|word| build.i32(word));
        Some(header.chain((0..ty.lanes().unwrap_or(1)).map(|lane| build.lane(value, lane))).collect())
    }
}
