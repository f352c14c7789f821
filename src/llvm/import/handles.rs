//! Whether a kernel names its images and samplers by their places in tables, or by bindless offsets.
//!
//! Intel's OpenCL driver keeps only a binary with tables. A handle that is not the kernel's own argument or constant
//! has no place in them, so a kernel that uses one is bindless.

use rustc_hash::FxHashSet;

use crate::ir::Intrinsic;
use crate::llvm::api::{Kind, Module, Opcode, Shape, Val};
use crate::llvm::igc::{self, Resource, SAMPLER_SPACE, SURFACE_SPACE};
use crate::tables::IgcParameter;
use crate::tables::behaviour::Role;

#[derive(Default)]
pub(super) struct Handles {
    /// The functions that need a bindless offset.
    bindless: FxHashSet<Val>,
    /// The functions that name a table's entry by its number.
    numbered: FxHashSet<Val>,
    /// Where IGC's IR sets the bit of a sampler's offset that chooses the bindless heap.
    heap_marks: FxHashSet<Val>,
}

impl Handles {
    pub fn of(module: &Module) -> Self {
        let mut handles = Self::default();
        for declaration in module.functions().into_iter().filter(|function| function.is_declaration()) {
            let spaces = declaration.parameters().enumerate().filter_map(|(at, it)| Some((at, it.ty().space()?)));
            for (at, space) in spaces {
                let callers = || declaration.calls().into_iter().map(|call| call.block().function());
                if Resource::of_space(space).is_some() {
                    let names = |call: &Val| call.operand(at as u32).kind() == Kind::LLVMConstantPointerNullValueKind;
                    handles
                        .numbered
                        .extend(declaration.calls().into_iter().filter(names).map(|it| it.block().function()));
                } else if let (Some(intrinsic), SURFACE_SPACE | SAMPLER_SPACE) = (igc::intrinsic_of(declaration), space)
                {
                    // These two exist only for bindless surfaces.
                    let records_feedback = intrinsic.signature().operand_for(Role::Paired) == Some(at);
                    if intrinsic == Intrinsic::Readsurfacetypeandformat {
                        handles.bindless.extend(callers());
                    }
                    for call in declaration.calls() {
                        let handle = call.operand(at as u32);
                        if !is_nothing(handle) && (records_feedback || !handles.is_own(handle)) {
                            handles.bindless.insert(call.block().function());
                        }
                    }
                }
            }
        }
        handles
    }

    /// Whether a handle is made only of its kernel's images and samplers.
    fn is_own(&mut self, handle: Val) -> bool {
        let (mut seen, mut work, mut has_own) = (FxHashSet::from_iter([handle]), vec![handle], false);
        let is_sampler = handle.ty().space() == Some(SAMPLER_SPACE);
        while let Some(value) = work.pop() {
            let mut follow =
                |operands: &mut dyn Iterator<Item = Val>| work.extend(operands.filter(|&it| seen.insert(it)));
            match value.opcode() {
                Some(Opcode::LLVMLoad) => match stored_values(value) {
                    Some(stored) => follow(&mut stored.into_iter()),
                    None => return false,
                },
                Some(Opcode::LLVMCall) if value.ty().shape() == Shape::Handle => has_own = true,
                Some(Opcode::LLVMCall) => follow(&mut value.arguments()),
                Some(Opcode::LLVMSelect) => follow(&mut value.operands().skip(1)),
                Some(opcode) => {
                    if is_sampler && opcode == Opcode::LLVMOr && value.operand(1).as_int() == Some(1) {
                        self.heap_marks.insert(value);
                    }
                    follow(&mut value.operands());
                }
                None if value.is_constant() => {}
                None if matches!(value.ty().shape(), Shape::Handle | Shape::Pointer(_)) || is_implicit(value) => {
                    has_own = true
                }
                None => return false,
            }
        }
        has_own
    }

    /// Whether the tables serve a kernel, given whether it takes an image or a sampler.
    pub fn fit_tables(&self, kernel: Val, has_own: bool) -> bool {
        let concerns = |functions: &FxHashSet<Val>| functions.iter().any(|&it| it == kernel || !it.is_kernel());
        (has_own || concerns(&self.numbered)) && !concerns(&self.bindless)
    }

    pub fn marks_heap(&self, instruction: Val) -> bool {
        self.heap_marks.contains(&instruction)
    }
}

fn is_nothing(handle: Val) -> bool {
    match handle.kind() {
        Kind::LLVMConstantExprValueKind => handle.operands().all(is_nothing),
        Kind::LLVMConstantPointerNullValueKind | Kind::LLVMUndefValueValueKind | Kind::LLVMPoisonValueKind => true,
        _ => handle.as_int() == Some(0),
    }
}

/// Whether a parameter is one in which IGC passes the offset of an argument's state or of a constant sampler.
fn is_implicit(parameter: Val) -> bool {
    matches!(igc::named_row(parameter), Some((.., IgcParameter::BindlessOffset | IgcParameter::InlineSampler)))
}

/// All that a load may give, if it reads a private array that only holds values of its type.
pub(super) fn stored_values(load: Val) -> Option<Vec<Val>> {
    let mut array = load.operand(0);
    while array.opcode() == Some(Opcode::LLVMGetElementPtr) {
        array = array.operand(0);
    }
    let (mut pointers, mut values) =
        (vec![Some(array).filter(|array| array.opcode() == Some(Opcode::LLVMAlloca))?], Vec::new());
    while let Some(pointer) = pointers.pop() {
        for user in pointer.users() {
            match user.opcode()? {
                Opcode::LLVMGetElementPtr => pointers.push(user),
                Opcode::LLVMStore if user.operand(0).ty() == load.ty() && user.operand(0) != pointer => {
                    values.push(user.operand(0))
                }
                Opcode::LLVMLoad => {}
                Opcode::LLVMCall if user.callee().name().starts_with("llvm.lifetime.") => {}
                _ => return None,
            }
        }
    }
    Some(values)
}
