//! Where variables lie: program-scope data in two segments, and local memory.

use super::memory::Target;
use super::placement::{LARGEST_SEGMENT, segment_of};
use super::refusal::{Step, refuse};
use super::state::{Context, Importer};
use super::types::constant_offset;
use crate::ir::{AddressSpace, Id, ImplicitArg, Op, Relocation, Segment, Symbol, Type, Value};
use crate::llvm::api::{Kind, Meta, Opcode, Shape, Val};
use crate::llvm::inline::is_exported;
use crate::llvm::names::{HOST_NAMES, space};

/// Whether a variable is a string that SYCL keeps in global memory. The driver prints only those of the constant segment.
fn is_global_string(variable: Val) -> bool {
    let is_text = matches!(variable.value_type().shape(), Shape::Array(element, _) if element.shape() == Shape::Int(8));
    is_text && variable.is_read_only() && !is_exported(variable)
}

impl Context<'_> {
    fn place_variable(&mut self, variable: Val) -> Step<(AddressSpace, u64)> {
        if variable.initializer().is_none() {
            return refuse(format!("the undefined variable `{}`", variable.name()));
        }
        let segment =
            if !self.from_igc && is_global_string(variable) { AddressSpace::Constant } else { segment_of(variable) };
        let memory = if segment == AddressSpace::Constant { &mut self.data.constant } else { &mut self.data.global };
        if !memory.offsets.contains_key(&variable) {
            self.data.unwritten.push(variable);
        }
        let offset = memory.place(self.layout, variable);
        if memory.end > LARGEST_SEGMENT {
            return refuse(format!("more than {LARGEST_SEGMENT} bytes of program-scope data"));
        }
        Ok((segment, offset))
    }

    /// A program is closed, so a function's address is just a number that indirect calls switch on.
    pub(super) fn function_address(&self, function: Val) -> Step<u64> {
        match self.function_ids.get(&function) {
            Some(id) => Ok(id.index() as u64 + 1),
            None => refuse(format!("the address of the undefined function `{}`", function.name())),
        }
    }

    /// The constant segment and the global one.
    pub(super) fn fill_segments(&mut self) -> Step<(Segment, Segment)> {
        let (mut constant, mut global) = (Segment::default(), Segment::default());
        // The host may use a variable that no kernel does.
        for variable in self.source.variables().into_iter().filter(|&variable| is_exported(variable)) {
            self.place_variable(variable)?;
        }
        while let Some(variable) = self.data.unwritten.pop() {
            let (kind, offset) = self.place_variable(variable)?;
            let (segment, end) = match kind {
                AddressSpace::Constant => (&mut constant, self.data.constant.end),
                _ => (&mut global, self.data.global.end),
            };
            // Loads may be widened to whole words.
            segment.bytes.resize(end.next_multiple_of(4) as usize, 0);
            let names = self.source.function_metadata(variable, HOST_NAMES).map(Meta::items).unwrap_or_default();
            let mut names = names.into_iter().filter_map(Meta::text).map(str::to_owned);
            let (name, host_name) = (names.next().unwrap_or_else(|| variable.name().to_owned()), names.next());
            if !name.is_empty() && !name.starts_with('.') {
                let bytes = self.layout.stride(variable.value_type());
                segment.symbols.push(Symbol { name, offset, bytes, host_name });
            }
            variable.initializer().map_or(Ok(()), |contents| self.write_constant(segment, offset, contents))?;
        }
        constant.bytes.resize(self.data.constant.end.next_multiple_of(4) as usize, 0);
        Ok((constant, global))
    }

    fn write_constant(&mut self, segment: &mut Segment, offset: u64, constant: Val) -> Step {
        let (ty, layout) = (constant.ty(), self.layout);
        let mut put = |bytes: &[u8]| {
            let length = bytes.len().min(layout.stride(ty) as usize);
            segment.bytes[offset as usize..][..length].copy_from_slice(&bytes[..length]);
        };
        match (constant.kind(), ty.shape()) {
            (
                Kind::LLVMConstantAggregateZeroValueKind | Kind::LLVMUndefValueValueKind | Kind::LLVMPoisonValueKind,
                _,
            ) => {}
            (Kind::LLVMConstantDataArrayValueKind | Kind::LLVMConstantDataVectorValueKind, _) => {
                put(constant.raw_data())
            }
            (_, Shape::Vector(..)) if !ty.element_bits().is_multiple_of(8) => {
                return refuse(format!("a variable of `{ty}`"));
            }
            (_, Shape::Vector(element, _) | Shape::Array(element, _)) => {
                for (n, member) in (0..).map_while(|n| constant.member(n)).enumerate() {
                    self.write_constant(segment, offset + n as u64 * layout.stride(element), member)?;
                }
            }
            (_, Shape::Struct) => {
                for (n, member) in (0..).map_while(|n| Some((n, constant.member(n)?))) {
                    self.write_constant(segment, offset + layout.field_offset(ty, n), member)?;
                }
            }
            (Kind::LLVMConstantIntValueKind, _) => match constant.as_int() {
                Some(bits) => put(&bits.to_le_bytes()),
                None => put(&constant.limbs().flat_map(u64::to_le_bytes).collect::<Vec<u8>>()),
            },
            (Kind::LLVMConstantFPValueKind, _) if ty.element_bits() > 0 => put(&constant.float_bits().to_le_bytes()),
            _ => {
                let (target, addend) = self.constant_address(constant)?;
                if target.is_some() && layout.stride(ty) != 8 {
                    return refuse(format!("the initializer `{constant}`"));
                }
                put(&addend.to_le_bytes());
                segment.relocations.extend(target.map(|target| Relocation { offset, target }));
            }
        }
        Ok(())
    }

    /// The segment that an address counts from, if any, and its offset.
    fn constant_address(&mut self, constant: Val) -> Step<(Option<AddressSpace>, u64)> {
        use Opcode::*;
        match (constant.kind(), constant.opcode()) {
            (Kind::LLVMConstantPointerNullValueKind, _) => Ok((None, 0)),
            (Kind::LLVMConstantIntValueKind, _) => Ok((None, constant.limbs().next().unwrap_or(0))),
            (Kind::LLVMFunctionValueKind, _) => Ok((None, self.function_address(constant)?)),
            (Kind::LLVMGlobalVariableValueKind, _) if constant.ty().space() != Some(space::LOCAL) => {
                self.place_variable(constant).map(|(segment, offset)| (Some(segment), offset))
            }
            (_, Some(LLVMAddrSpaceCast | LLVMBitCast | LLVMPtrToInt | LLVMIntToPtr)) => {
                self.constant_address(constant.operand(0))
            }
            (_, Some(LLVMGetElementPtr)) if constant.operands().skip(1).all(|index| index.as_int().is_some()) => {
                let (segment, base) = self.constant_address(constant.operand(0))?;
                Ok((segment, base.wrapping_add(constant_offset(self.layout, constant, |_, _| ()))))
            }
            _ => refuse(format!("the initializer `{constant}`")),
        }
    }
}

impl Importer<'_, '_> {
    /// Where the host finds what a constant pointer points to.
    pub(super) fn host_address(&mut self, pointer: Value) -> Value {
        let data = &mut self.context.data;
        let slot = *data.host_copy_pointer.get_or_insert_with(|| {
            data.constant.end = data.constant.end.next_multiple_of(8) + 8;
            data.constant.end - 8
        });
        let base = self.function.implicit(ImplicitArg::ConstBase, 0);
        let target = self.advance(Target::memory(base, space::CONSTANT, 8), slot);
        let (copy, offset) = (self.access(target, Op::Load, Type::I64, &[]), self.apply(Op::Sub, pointer, base));
        self.apply(Op::Add, copy, offset)
    }

    /// Refuses a string that is known to lie where the driver cannot read it.
    pub(super) fn check_printable(&mut self, mut string: Val) -> Step {
        while matches!(string.opcode(), Some(Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast)) {
            string = string.operand(0);
        }
        let is_constant = match string.kind() {
            Kind::LLVMGlobalVariableValueKind => self.context.place_variable(string)?.0 == AddressSpace::Constant,
            _ => string.is_constant() || matches!(string.ty().space(), Some(space::CONSTANT | space::GENERIC)),
        };
        if is_constant { Ok(()) } else { refuse("the printing of a string that is not a constant") }
    }

    pub(super) fn variable_address(&mut self, variable: Val) -> Step<Value> {
        match variable.ty().space() {
            Some(space::LOCAL) => {
                let offset = self.locals.place(self.context.layout, variable);
                Ok(self.constant(Type::I32, offset))
            }
            Some(..=space::GENERIC) => {
                let (segment, offset) = self.context.place_variable(variable)?;
                let kind =
                    if segment == AddressSpace::Constant { ImplicitArg::ConstBase } else { ImplicitArg::GlobalBase };
                let base = self.function.implicit(kind, 0);
                Ok(if offset == 0 { base } else { self.apply_constant(Op::Add, base, offset) })
            }
            _ => refuse(format!("a variable that `{}` points to", variable.ty())),
        }
    }
}
