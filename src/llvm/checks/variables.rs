//! Finds the program's own variables, and starts those without a value as never written.

use rustc_hash::{FxHashMap, FxHashSet};

use super::marker;
use crate::clues::{Cell, Checks, Extent, MOST_CELLS};
use crate::llvm::api::{Builder, Field, Kind, Module, Opcode, Shape, Ty, Val};
use crate::llvm::names::space;

/// The metadata that names a private variable. Inlining copies it.
const NAME: &str = "xegen.variable";
/// A struct with more fields is not watched.
const MOST_FIELDS: usize = 64;

/// What the program had before the builtins joined it.
pub(in crate::llvm) struct Variables {
    globals: FxHashSet<String>,
}

/// Clang puts the function's name and a dot before that of a variable in it, and LLVM a number after a second one.
pub(in crate::llvm) fn name_of_global(variable: Val) -> String {
    let kind = match variable.ty().space() {
        Some(space::LOCAL) => "local variable",
        Some(space::CONSTANT) => "constant",
        _ => "variable",
    };
    match variable.name().rsplit('.').find(|part| part.starts_with(|c: char| !c.is_ascii_digit())) {
        Some(name) => format!("the {kind} `{name}`"),
        None => format!("a {kind}"),
    }
}

impl Variables {
    pub fn watch(module: &Module, checks: &mut Checks) -> Self {
        module.definitions().into_iter().for_each(|function| watch_function(module, function, checks));
        let defined = module.variables().into_iter().filter(|it| !it.is_declaration());
        Self { globals: defined.map(|it| it.name().to_owned()).collect() }
    }

    /// Each that is left, with its name and its size. A kernel's arguments in local memory are among them.
    pub(super) fn all(&self, module: &Module) -> FxHashMap<Val, (String, Extent)> {
        let (layout, kind, mut all) = (module.layout(), module.metadata_kind(NAME), FxHashMap::default());
        for variable in module.variables().into_iter().filter(|it| self.globals.contains(it.name())) {
            all.insert(variable, (name_of_global(variable), Extent::Bytes(layout.stride(variable.value_type()))));
        }
        for function in module.definitions() {
            for variable in function.instructions().filter(|it| it.opcode() == Some(Opcode::LLVMAlloca)) {
                let name = variable.metadata(kind).and_then(|it| it.first()?.text());
                let extent = Extent::Bytes(layout.stride(variable.allocated_type()));
                all.extend(name.map(|name| (variable, (name.to_owned(), extent))));
            }
            if !function.is_kernel() || function.is_used() {
                continue;
            }
            let names = module.function_metadata(function, "kernel_arg_name").map(|it| it.items()).unwrap_or_default();
            let locals = function.parameters().enumerate().filter(|(_, it)| it.ty().space() == Some(space::LOCAL));
            for (index, parameter) in locals {
                let name = names.get(index).and_then(|it| it.text()).map(|it| format!(" (`{it}`)"));
                let name = format!("argument {index}{}", name.unwrap_or_default());
                all.insert(parameter, (name, Extent::OfArgument(index)));
            }
        }
        all
    }
}

fn watch_function(module: &Module, function: Val, checks: &mut Checks) {
    let (kind, mut untouched) = (module.metadata_kind(NAME), FxHashSet::default());
    let call = |variable: Val, name: &str| variable.set_metadata(kind, module.node([module.string(name)]));
    let is_single = |it: Val| it.opcode() == Some(Opcode::LLVMAlloca) && it.operand(0).as_int() == Some(1);
    for instruction in function.instructions().collect::<Vec<_>>() {
        for record in module.records(instruction).filter(|it| it.is_declaration()).collect::<Vec<_>>() {
            let (Some(variable), node) = (record.value(0).filter(|&it| is_single(it)), record.variable()) else {
                continue;
            };
            let (Some(_), Some(file)) = (node.field(Field::VARIABLE_NAME), node.field(Field::VARIABLE_FILE)) else {
                continue;
            };
            let name = format!("the private variable `{}`", node.string_field(Field::VARIABLE_NAME));
            call(variable, &name);
            // A parameter gets its value before it is declared.
            if untouched.remove(&variable) && checks.variables.len() < MOST_CELLS {
                unset(&Builder::before(module, instruction), variable, Cell::Unset(checks.variables.len()));
                checks.variables.push(format!(
                    "{name} of {}:{}",
                    file.string_field(Field::FIRST),
                    node.variable_line()
                ));
            }
        }
        if is_single(instruction) {
            call(instruction, "a private variable");
            untouched.insert(instruction);
        }
        instruction.operands().for_each(|operand| _ = untouched.remove(&operand));
    }
}

fn unset(build: &Builder, variable: Val, cell: Cell) {
    let (module, ty) = (build.module, variable.allocated_type());
    let mut fields = Vec::new();
    // C lets a struct be copied with fields that were never set.
    if find_fields(module, ty, 0, &mut fields).is_none() || has_struct(ty) && is_copied(variable) {
        return;
    }
    let garbage = marker::read(build, cell);
    for (offset, field) in fields {
        let at = build.offset(module.int(8), variable, module.int(64).int(offset));
        if let Shape::Array(..) = field.shape() {
            build.fill(at, build.resize_int(garbage, module.int(8), true), module.layout().stride(field));
            continue;
        }
        let element = match field.element().shape() {
            Shape::Pointer(_) => {
                build.cast(Opcode::LLVMIntToPtr, build.resize_int(garbage, module.int(64), true), field.element())
            }
            _ => build.bitcast(build.resize_int(garbage, field.element().as_int(), true), field.element()),
        };
        build.store(build.assemble(field, |_| element), at, 1);
    }
}

fn has_struct(ty: Ty) -> bool {
    match ty.shape() {
        Shape::Array(element, _) => has_struct(element),
        shape => shape == Shape::Struct,
    }
}

/// Whether it, or a part of it, is the source of a copy or leaves the function.
fn is_copied(pointer: Val) -> bool {
    pointer.users().any(|user| match user.opcode() {
        Some(Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast) => is_copied(user),
        Some(Opcode::LLVMLoad) => has_struct(user.ty()),
        Some(Opcode::LLVMStore) => user.operand(0) == pointer,
        _ => {
            let fills =
                |callee: Val| callee.kind() == Kind::LLVMFunctionValueKind && callee.name().starts_with("llvm.mem");
            !(user.called_function().is_some_and(fills) && user.operand(0) == pointer)
        }
    })
}

/// The numbers, pointers and arrays of them in a type, with their offsets. Nothing if there are too many.
fn find_fields(module: &Module, ty: Ty, offset: u64, fields: &mut Vec<(u64, Ty)>) -> Option<()> {
    let layout = module.layout();
    match ty.shape() {
        Shape::Struct => (0..ty.field_count()).try_for_each(|index| {
            find_fields(module, ty.field(index), offset + layout.field_offset(ty, index), fields)
        })?,
        Shape::Array(element, count) if has_struct(element) => (count <= MOST_FIELDS as u64)
            .then_some(0..count)?
            .try_for_each(|index| find_fields(module, element, offset + index * layout.stride(element), fields))?,
        Shape::Array(element, _) if element.shape() == Shape::Handle => {}
        Shape::Void | Shape::Handle | Shape::Other | Shape::BFloat => {}
        _ => fields.push((offset, ty)),
    }
    (fields.len() <= MOST_FIELDS).then_some(())
}
