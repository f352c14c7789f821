//! The variable that a pointer comes from, and its distance from that variable's start.

use rustc_hash::FxHashMap;

use crate::llvm::api::{Builder, Kind, Module, Opcode, Shape, Val};

pub(super) struct Origins<'m> {
    module: &'m Module,
    variables: FxHashMap<Val, Val>,
    offsets: FxHashMap<Val, Val>,
}

/// The pointers that one is made from, if it is made in a way that can be followed.
fn sources(pointer: Val) -> Option<Vec<Val>> {
    pointer.ty().space().filter(|_| pointer.ty().lanes().is_none())?;
    Some(match pointer.opcode()? {
        Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast | Opcode::LLVMBitCast => vec![pointer.operand(0)],
        Opcode::LLVMSelect => vec![pointer.operand(1), pointer.operand(2)],
        Opcode::LLVMPHI => pointer.operands().collect(),
        _ => return None,
    })
}

impl<'m> Origins<'m> {
    pub fn of(module: &'m Module, roots: impl Iterator<Item = Val>) -> Self {
        let mut variables: FxHashMap<_, _> = roots.map(|root| (root, root)).collect();
        let (mut pending, mut derived) = (Vec::from_iter(variables.keys().copied()), Vec::new());
        while let Some(pointer) = pending.pop() {
            for user in pointer.users() {
                if !variables.contains_key(&user) && sources(user).is_some() {
                    variables.insert(user, variables[&pointer]);
                    pending.push(user);
                    derived.push(user);
                }
            }
        }
        // A pointer that may also come from elsewhere has no variable, nor has what is made from it.
        while let Some(pointer) = derived.pop() {
            let Some(own) = variables.get(&pointer) else { continue };
            if sources(pointer).into_iter().flatten().any(|source| variables.get(&source) != Some(own)) {
                variables.remove(&pointer);
                derived.extend(pointer.users());
            }
        }
        Self { module, variables, offsets: FxHashMap::default() }
    }

    pub fn variable(&self, pointer: Val) -> Option<Val> {
        self.variables.get(&pointer).copied()
    }

    /// The bytes from its variable to a pointer that has one. `access` is an instruction that uses it.
    pub fn offset(&mut self, pointer: Val, access: Val) -> Val {
        let long = self.module.int(64);
        if self.variable(pointer) == Some(pointer) {
            return long.zero();
        } else if let Some(&known) = self.offsets.get(&pointer) {
            return known;
        }
        // A constant's offset folds, and adds no instruction.
        let is_instruction = pointer.kind() == Kind::LLVMInstructionValueKind;
        let build = Builder::before(self.module, if is_instruction { pointer } else { access });
        let offset = match pointer.opcode() {
            Some(Opcode::LLVMPHI) => {
                let phi = build.phi(long);
                self.offsets.insert(pointer, phi);
                pointer.incoming().for_each(|(block, source)| phi.add_incoming(block, self.offset(source, access)));
                phi
            }
            Some(Opcode::LLVMSelect) => {
                let [first, second] = [1, 2].map(|index| self.offset(pointer.operand(index), access));
                build.select(pointer.operand(0), first, second)
            }
            Some(Opcode::LLVMGetElementPtr) => {
                let start = self.offset(pointer.operand(0), access);
                add_indices(&build, pointer, start)
            }
            _ => self.offset(pointer.operand(0), access),
        };
        *self.offsets.entry(pointer).or_insert(offset)
    }
}

fn add_indices(build: &Builder, address: Val, mut offset: Val) -> Val {
    let (layout, long) = (build.module.layout(), build.module.int(64));
    let mut ty = address.indexed_type().array(0);
    for index in address.operands().skip(1) {
        let distance;
        (ty, distance) = match ty.shape() {
            Shape::Array(element, _) | Shape::Vector(element, _) => {
                let index = build.resize_int(index, long, true);
                (element, build.binary(Opcode::LLVMMul, index, long.int(layout.stride(element))))
            }
            _ => {
                let field = index.as_int().unwrap_or(0) as u32;
                (ty.field(field), long.int(layout.field_offset(ty, field)))
            }
        };
        offset = build.binary(Opcode::LLVMAdd, offset, distance);
    }
    offset
}
