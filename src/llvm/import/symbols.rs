//! Constants that the loader patches into the code.

use super::values::scalar_type;
use super::{Importer, Step, refuse};
use crate::ir::{Op, Type, Value};
use crate::llvm::api::{Kind, Val};

impl Importer<'_, '_> {
    /// The 64 bits that the loader has under a name.
    pub(super) fn symbol_value(&mut self, name: &str) -> Step<Value> {
        // The finalizer's listing, from which relocations are read, does not quote names.
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '.') {
            return refuse(format!("the symbol {name:?}, whose name is not made of letters, digits, `_` and `.`,"));
        }
        let index = self.constant(Type::I32, self.function.symbols.len() as u64);
        self.function.symbols.push(name.to_owned());
        Ok(self.emit(Op::SymbolValue, Type::I64, &[index]))
    }

    pub(super) fn patched_constant(&mut self, source: Val) -> Step {
        let is_text = |it: &Val| {
            matches!(it.kind(), Kind::LLVMConstantDataArrayValueKind | Kind::LLVMConstantDataVectorValueKind)
        };
        let (Some(text), ty) = (source.arguments().next().filter(is_text), scalar_type(source.ty())?) else {
            return refuse("a patched constant whose name is no constant string");
        };
        if ty.scalar.is_float() {
            return refuse(format!("a patched constant of type {ty}"));
        }
        let value = self.symbol_value(String::from_utf8_lossy(text.raw_data()).trim_end_matches('\0'))?;
        let value = self.resize(value, ty, false);
        self.define(source, &[value]);
        Ok(())
    }
}
