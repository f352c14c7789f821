//! What an application makes a program from.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_void};

use opencl_sys::*;
use rspirv::dr::{Module, Operand};
use rspirv::spirv::{Decoration, MAGIC_NUMBER, Op};

use crate::ffi::{In, Result, ensure};

#[derive(Clone)]
pub(crate) enum Origin {
    Source(Vec<u8>),
    /// With the bits of the specialization constants that are set.
    Spirv(Vec<u8>, BTreeMap<u32, u64>),
    Binary,
    Link,
}

impl Origin {
    pub fn of_strings(count: u32, strings: In<*const c_char>, lengths: In<usize>) -> Result<Self> {
        let strings = strings.pointers(count as usize).filter(|_| count > 0).ok_or(CL_INVALID_VALUE)?;
        let (lengths, mut source) = (lengths.list(strings.len()).unwrap_or_default(), Vec::new());
        for (index, string) in strings.into_iter().enumerate() {
            let bytes =
                lengths.get(index).filter(|&&it| it > 0).map_or_else(|| string.bytes(), |&it| string.cast().list(it));
            // Many applications count the zero that ends a string.
            source.extend(bytes.ok_or(CL_INVALID_VALUE)?.into_iter().take_while(|&byte| byte != 0));
        }
        Ok(Self::Source(source))
    }

    pub fn of_spirv(bytes: In<c_void>, length: usize) -> Result<Self> {
        let bytes: Vec<u8> = bytes.cast().list(length).ok_or(CL_INVALID_VALUE)?;
        let has_magic = [MAGIC_NUMBER.to_le_bytes(), MAGIC_NUMBER.to_be_bytes()].iter().any(|it| bytes.starts_with(it));
        ensure(has_magic && length.is_multiple_of(4), CL_INVALID_VALUE).map(|()| Self::Spirv(bytes, BTreeMap::new()))
    }

    pub fn specialize(&mut self, id: u32, size: usize, value: In<c_void>) -> Result {
        let Self::Spirv(bytes, constants) = self else { return Err(CL_INVALID_PROGRAM) };
        // What cannot be read here is left to the build.
        let expected = rspirv::dr::load_bytes(bytes).ok().map(|it| constant_bytes(&it, id).ok_or(CL_INVALID_SPEC_ID));
        ensure(expected.transpose()?.map_or(size <= 8, |it| it == size), CL_INVALID_VALUE)?;
        let value: Vec<u8> = value.cast().list(size).ok_or(CL_INVALID_VALUE)?;
        constants.insert(id, value.iter().rev().fold(0, |high, &low| high << 8 | u64::from(low)));
        Ok(())
    }
}

/// The size of the specialization constant with an id.
fn constant_bytes(module: &Module, id: u32) -> Option<usize> {
    let target = module.annotations.iter().find_map(|it| match it.operands[..] {
        [Operand::IdRef(target), Operand::Decoration(Decoration::SpecId), Operand::LiteralBit32(own)] if own == id => {
            Some(target)
        }
        _ => None,
    })?;
    let definition = |id| module.types_global_values.iter().find(|it| it.result_id == Some(id));
    let ty = definition(definition(target)?.result_type?)?;
    match ty.operands.first() {
        Some(&Operand::LiteralBit32(bits)) => Some(bits as usize / 8),
        _ => (ty.class.opcode == Op::TypeBool).then_some(1),
    }
}
