//! Debug information: the records of variables, and the nodes that describe the source.

use gimli::DwTag;
use inkwell::llvm_sys::LLVMDbgRecordKind;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::{LLVMContextRef, LLVMDbgRecordRef, LLVMMetadataRef};

use super::value::optional;
use super::{Meta, Module, Val, borrowed, linked};

unsafe extern "C" {
    // The C interface cannot remove a record.
    #[link_name = "_ZN4llvm9DbgRecord15eraseFromParentEv"]
    fn erase_record(record: LLVMDbgRecordRef);
}

/// The operand that holds a field, in the nodes that have it.
#[derive(Clone, Copy)]
pub(crate) struct Field(usize);

impl Field {
    /// Of a type, a function or a block.
    pub const FILE: Self = Self(0);
    pub const SCOPE: Self = Self(1);
    pub const NAME: Self = Self(2);
    /// Of a function.
    pub const LINKAGE_NAME: Self = Self(3);
    pub const SIGNATURE: Self = Self(4);
    pub const RETAINED: Self = Self(7);
    /// Of a type. A signature has its types here.
    pub const BASE: Self = Self(5);
    pub const ELEMENTS: Self = Self(6);
    pub const VARIABLE_SCOPE: Self = Self(0);
    pub const VARIABLE_NAME: Self = Self(1);
    pub const VARIABLE_FILE: Self = Self(2);
    pub const VARIABLE_TYPE: Self = Self(3);
    /// A file's name, an enumerator's, a dimension's length, or what a global's expression is about.
    pub const FIRST: Self = Self(0);
    pub const DIRECTORY: Self = Self(1);
}

/// Says what a variable holds, or where it lies, from the next instruction on.
#[derive(Clone, Copy)]
pub(crate) struct Record(LLVMDbgRecordRef, LLVMContextRef);

/// A line in a scope, which may be inlined at another site.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Site(LLVMMetadataRef, LLVMContextRef);

fn node(context: LLVMContextRef, raw: LLVMMetadataRef) -> Meta {
    Val(unsafe { LLVMMetadataAsValue(context, raw) }).into()
}

impl Module {
    /// Those that come just before an instruction.
    pub fn records(&self, instruction: Val) -> impl Iterator<Item = Record> + use<> {
        let (all, context) =
            (linked(unsafe { LLVMGetFirstDbgRecord(instruction.0) }, LLVMGetNextDbgRecord, |it| it), self.context);
        let is_label = |it| matches!(unsafe { LLVMDbgRecordGetKind(it) }, LLVMDbgRecordKind::LLVMDbgRecordLabel);
        all.filter(move |&it| !is_label(it)).map(move |it| Record(it, context))
    }

    pub fn site(&self, instruction: Val) -> Option<Site> {
        let raw = unsafe { LLVMInstructionGetDebugLoc(instruction.0) };
        (!raw.is_null()).then_some(Site(raw, self.context))
    }

    /// Replaces a declaration with one that has an empty expression.
    pub fn redeclare(&self, record: Record, address: Val, before: Val) {
        unsafe {
            let builder = LLVMCreateDIBuilder(self.raw);
            let (variable, site) = (LLVMDbgVariableRecordGetVariable(record.0), LLVMDbgRecordGetDebugLoc(record.0));
            let empty = LLVMDIBuilderCreateExpression(builder, std::ptr::null_mut(), 0);
            LLVMDIBuilderInsertDeclareRecordBefore(builder, address.0, variable, empty, site, before.0);
            LLVMDisposeDIBuilder(builder);
            erase_record(record.0);
        }
    }
}

impl Record {
    /// Whether its value is the variable's address.
    pub fn is_declaration(self) -> bool {
        matches!(unsafe { LLVMDbgRecordGetKind(self.0) }, LLVMDbgRecordKind::LLVMDbgRecordDeclare)
    }

    pub fn variable(self) -> Meta {
        node(self.1, unsafe { LLVMDbgVariableRecordGetVariable(self.0) })
    }

    /// `index` is 0, or one that the expression names.
    pub fn value(self, index: u32) -> Option<Val> {
        optional(unsafe { LLVMDbgVariableRecordGetValue(self.0, index) })
    }

    /// The operations and their operands, as LLVM prints them. The C interface gives them in no other way.
    pub fn expression(self) -> Vec<String> {
        let text = node(self.1, unsafe { LLVMDbgVariableRecordGetExpression(self.0) }).printed();
        let words = text.split(['(', ')']).nth(1).unwrap_or_default().split(", ");
        words.filter(|it| !it.is_empty()).map(str::to_owned).collect()
    }

    pub fn site(self) -> Option<Site> {
        let raw = unsafe { LLVMDbgRecordGetDebugLoc(self.0) };
        (!raw.is_null()).then_some(Site(raw, self.1))
    }
}

impl Site {
    pub fn line(self) -> u32 {
        unsafe { LLVMDILocationGetLine(self.0) }
    }

    pub fn scope(self) -> Meta {
        node(self.1, unsafe { LLVMDILocationGetScope(self.0) })
    }

    pub fn inlined_at(self) -> Option<Self> {
        let raw = unsafe { LLVMDILocationGetInlinedAt(self.0) };
        (!raw.is_null()).then_some(Self(raw, self.1))
    }
}

/// Nodes of debug information.
impl Meta {
    pub fn tag(self) -> DwTag {
        DwTag(unsafe { LLVMGetDINodeTag(self.raw()) })
    }

    pub fn field(self, Field(index): Field) -> Option<Self> {
        *self.slots().get(index)?
    }

    /// Empty if the field is.
    pub fn string_field(self, field: Field) -> String {
        let mut length = 0;
        let start = self.field(field).map(|it| unsafe { LLVMGetMDString(it.0.0, &mut length) });
        String::from_utf8_lossy(start.map_or(&[], |start| unsafe { borrowed(start, length as usize) })).into_owned()
    }

    /// A field that is no operand and comes after every string, as LLVM prints it.
    pub fn printed_field(self, name: &str) -> Option<String> {
        let text = self.printed();
        let mut fields = text.rsplit('"').next()?.split([',', '(', ')']);
        fields.find_map(|it| Some(it.trim().strip_prefix(name)?.strip_prefix(": ")?.to_owned()))
    }

    pub fn printed(self) -> String {
        self.0.to_string()
    }

    /// Of a type or a member: its size and its offset in bits, and its flags.
    pub fn layout(self) -> (u64, u64, i32) {
        let raw = self.raw();
        unsafe { (LLVMDITypeGetSizeInBits(raw), LLVMDITypeGetOffsetInBits(raw), LLVMDITypeGetFlags(raw)) }
    }

    pub fn variable_line(self) -> u32 {
        unsafe { LLVMDIVariableGetLine(self.raw()) }
    }

    pub fn function_line(self) -> u32 {
        unsafe { LLVMDISubprogramGetLine(self.raw()) }
    }
}
