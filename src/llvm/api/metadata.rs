//! Metadata.

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::{LLVMMetadataRef, LLVMNamedMDNodeRef};

use super::value::optional;
use super::{Kind, Module, Val, borrowed, c_string};

/// A metadata node, a string, or a value that a node holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Meta(pub(super) Val);

impl From<Val> for Meta {
    fn from(constant: Val) -> Self {
        Self(constant)
    }
}

impl Meta {
    fn is_node(self) -> bool {
        unsafe { !LLVMIsAMDNode(self.0.0).is_null() }
    }

    /// As a value, a node of one constant is only that constant, so this makes the node again.
    pub(super) fn raw(self) -> LLVMMetadataRef {
        unsafe {
            let mut raw = LLVMValueAsMetadata(self.0.0);
            let is_collapsed = !LLVMIsAValueAsMetadata(self.0.0).is_null();
            if is_collapsed { LLVMMDNodeInContext2(LLVMGetTypeContext(self.0.ty().0), &mut raw, 1) } else { raw }
        }
    }

    /// A node's first operand, without fetching the others.
    pub fn first(self) -> Option<Self> {
        let has_one = self.is_node() && unsafe { LLVMGetMDNodeNumOperands(self.0.0) } > 0;
        optional(has_one.then(|| unsafe { LLVMGetOperand(self.0.0, 0) })?).map(Self)
    }

    /// A node's operands, where `None` is null. Other metadata has none.
    pub fn slots(self) -> Vec<Option<Self>> {
        if !self.is_node() {
            return Vec::new();
        }
        let mut operands = vec![std::ptr::null_mut(); unsafe { LLVMGetMDNodeNumOperands(self.0.0) } as usize];
        unsafe { LLVMGetMDNodeOperands(self.0.0, operands.as_mut_ptr()) };
        operands.into_iter().map(|operand| optional(operand).map(Self)).collect()
    }

    /// As `items`, fetched one at a time. Each fetch is a lookup in LLVM's tables.
    pub fn each_item(self) -> impl Iterator<Item = Self> {
        let count = if self.is_node() { unsafe { LLVMGetMDNodeNumOperands(self.0.0) } } else { 0 };
        (0..count).filter_map(move |index| optional(unsafe { LLVMGetOperand(self.0.0, index) }).map(Self))
    }

    /// A node's operands that are not null.
    pub fn items(self) -> Vec<Self> {
        let slots = self.slots();
        let mut items = Vec::with_capacity(slots.len());
        items.extend(slots.into_iter().flatten());
        items
    }

    pub fn text<'a>(self) -> Option<&'a str> {
        let mut length = 0;
        let start = unsafe { LLVMGetMDString(self.0.0, &mut length) };
        str::from_utf8(unsafe { borrowed(start, length as usize) }).ok().filter(|_| !start.is_null())
    }

    pub fn value(self) -> Option<Val> {
        (self.0.kind() != Kind::LLVMMetadataAsValueValueKind).then_some(self.0)
    }

    pub fn int(self) -> Option<u64> {
        self.0.as_int()
    }
}

impl Module {
    pub fn metadata_kind(&self, name: &str) -> u32 {
        unsafe { LLVMGetMDKindIDInContext(self.context, name.as_ptr().cast(), name.len() as u32) }
    }

    pub fn string(&self, text: &str) -> Meta {
        Meta(Val(unsafe {
            LLVMMetadataAsValue(self.context, LLVMMDStringInContext2(self.context, text.as_ptr().cast(), text.len()))
        }))
    }

    pub fn node<T: Into<Option<Meta>>>(&self, items: impl IntoIterator<Item = T>) -> Meta {
        let raw = |item: T| item.into().map_or(std::ptr::null_mut(), Meta::raw);
        let mut items: Vec<_> = items.into_iter().map(raw).collect();
        Meta(Val(unsafe {
            LLVMMetadataAsValue(self.context, LLVMMDNodeInContext2(self.context, items.as_mut_ptr(), items.len()))
        }))
    }

    pub fn named_metadata(&self, name: &str) -> Vec<Meta> {
        let name = c_string(name);
        let mut nodes =
            vec![std::ptr::null_mut(); unsafe { LLVMGetNamedMetadataNumOperands(self.raw, name.as_ptr()) } as usize];
        unsafe { LLVMGetNamedMetadataOperands(self.raw, name.as_ptr(), nodes.as_mut_ptr()) };
        nodes.into_iter().map(|node| Meta(Val(node))).collect()
    }

    pub fn add_named_metadata(&self, name: &str, node: Meta) {
        unsafe { LLVMAddNamedMetadataOperand(self.raw, c_string(name).as_ptr(), node.0.0) }
    }

    /// Replaces a list of named metadata. The C interface lacks this, so it calls the C++ method that empties one.
    pub fn set_named_metadata(&self, name: &str, nodes: &[Meta]) {
        unsafe extern "C" {
            #[link_name = "_ZN4llvm11NamedMDNode13clearOperandsEv"]
            fn clear_operands(list: LLVMNamedMDNodeRef);
        }
        unsafe { clear_operands(LLVMGetOrInsertNamedMetadata(self.raw, name.as_ptr().cast(), name.len())) };
        nodes.iter().for_each(|&node| self.add_named_metadata(name, node));
    }

    /// What a function carries under `name`.
    pub fn function_metadata(&self, function: Val, name: &str) -> Option<Meta> {
        let wanted = self.metadata_kind(name);
        let (_, found) = function.attachments().into_iter().find(|&(kind, _)| kind == wanted)?;
        Some(Meta(Val(unsafe { LLVMMetadataAsValue(self.context, found) })))
    }

    pub fn function_numbers(&self, function: Val, name: &str) -> Vec<u32> {
        let items = self.function_metadata(function, name).map(Meta::items).unwrap_or_default();
        items.into_iter().filter_map(|item| item.int()?.try_into().ok()).collect()
    }
}

impl Val {
    /// What an instruction carries under a kind.
    pub fn metadata(self, kind: u32) -> Option<Meta> {
        optional(unsafe { LLVMGetMetadata(self.0, kind) }).map(Meta)
    }

    pub fn set_metadata(self, kind: u32, node: Meta) {
        unsafe { LLVMSetMetadata(self.0, kind, node.0.0) }
    }

    fn attachments(self) -> Vec<(u32, LLVMMetadataRef)> {
        let mut count = 0;
        unsafe {
            let entries = LLVMGlobalCopyAllMetadata(self.0, &mut count);
            let entry =
                |n| (LLVMValueMetadataEntriesGetKind(entries, n), LLVMValueMetadataEntriesGetMetadata(entries, n));
            let all = (0..count as u32).map(entry).collect();
            LLVMDisposeValueMetadataEntries(entries);
            all
        }
    }

    pub(super) fn move_metadata_to(self, other: Self) {
        for (kind, node) in self.attachments() {
            unsafe { LLVMGlobalSetMetadata(other.0, kind, node) };
        }
        unsafe { LLVMGlobalClearMetadata(self.0) };
    }
}
