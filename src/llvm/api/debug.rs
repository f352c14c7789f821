//! What debug information says of the source's variables.

use inkwell::llvm_sys::LLVMDbgRecordKind;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::{LLVMDIFileGetFilename, LLVMDIVariableGetFile, LLVMDIVariableGetLine};

use super::value::optional;
use super::{Meta, Module, Val, borrowed, linked};

/// The operand of a `DIVariable` that has its name.
const NAME: usize = 1;

pub(crate) struct Declaration {
    pub address: Val,
    pub name: String,
    pub file: String,
    pub line: u32,
}

impl Module {
    /// The variables that are declared just before an instruction.
    pub fn declarations(&self, instruction: Val) -> Vec<Declaration> {
        let records = linked(unsafe { LLVMGetFirstDbgRecord(instruction.0) }, LLVMGetNextDbgRecord, |it| it);
        let declaration = |record| unsafe {
            matches!(LLVMDbgRecordGetKind(record), LLVMDbgRecordKind::LLVMDbgRecordDeclare).then_some(())?;
            let (variable, mut length) = (LLVMDbgVariableRecordGetVariable(record), 0);
            let file = Some(LLVMDIVariableGetFile(variable)).filter(|it| !it.is_null())?;
            let file = borrowed(LLVMDIFileGetFilename(file, &mut length), length as usize);
            let operands = Meta::from(Val(LLVMMetadataAsValue(self.context, variable))).slots();
            Some(Declaration {
                address: optional(LLVMDbgVariableRecordGetValue(record, 0))?,
                name: (*operands.get(NAME)?)?.text()?.to_owned(),
                file: String::from_utf8_lossy(file).into_owned(),
                line: LLVMDIVariableGetLine(variable),
            })
        };
        records.filter_map(declaration).collect()
    }
}
