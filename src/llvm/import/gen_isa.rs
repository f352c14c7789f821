//! Calls of GenISA intrinsics. Most become themselves, and `genisa_import` says which become something else.

use smallvec::{SmallVec, smallvec};

use super::dialect::is_dead;
use super::memory::Target;
use super::refusal::{Step, refuse};
use super::state::Importer;
use super::types::{Parts, part_count};
use crate::ir::{Intrinsic, Op, Type, Value};
use crate::llvm::api::{Kind, Val};
use crate::llvm::names::space;
use crate::tables::{Effect, Feature, GenisaImport, Mark, Platform};

fn alignment(operand: Val) -> u32 {
    operand.as_int().filter(|align| align.is_power_of_two()).map_or(1, |align| align.min(64) as u32)
}

fn is_guard(pointer: Val, condition: Val) -> bool {
    pointer.ty().space().is_some() && condition.ty().element_bits() == 1 && part_count(condition.ty()) == 1
}

fn bound(address: Value, align: Val, volatile: Val) -> Target {
    Target::memory(address, space::GLOBAL, alignment(align)).volatile(volatile.as_int() == Some(1))
}

impl Importer<'_, '_> {
    pub(super) fn gen_isa(&mut self, source: Val, intrinsic: Intrinsic) -> Step {
        use GenisaImport::*;
        let operands: SmallVec<[Val; 16]> = source.arguments().collect();
        let is_local = |buffer: Val| buffer.ty().space() == Some(space::LOCAL);
        let typing = self.typing;
        let ty = || typing.whole(source.ty());
        let result = match (GenisaImport::of(intrinsic), &operands[..]) {
            (Some(PatchedConstant), _) => return self.patched_constant(source),
            (Some(NewStack), _) => {
                return self.plain_intrinsic(source, intrinsic, &operands).map(|()| self.keep_stack_end());
            }
            (Some(LevelThird), &[u, v, level, r, ref rest @ ..]) => {
                return self.plain_intrinsic(source, intrinsic, &[&[u, v, r, level], rest].concat());
            }
            (Some(Zero), _) => return self.define_zeros(source),
            (Some(Repack), &[from]) => {
                let pieces: Vec<_> = self.parts(from)?.into_iter().map(|it| (it, self.ty(it).scalar.bits())).collect();
                return self.define_from_pieces(source, &pieces);
            }
            (Some(SystemValue), [_]) => return self.system_value(source),
            (Some(FastClear), &[load]) => return self.fast_clear(load),
            (Some(ShaderRecord), [_, ..]) => return self.shader_record(source),
            // Newer versions of IGC add an operand that only later hardware uses.
            (Some(TraceRay), &[globals, payload, later]) if self.is_zero(later)? => {
                let operands = [self.scalar(globals)?, self.scalar(payload)?];
                return self.checked_intrinsic(source, intrinsic, &operands);
            }
            // They also add a predicate. A vector's elements are reductions of their own.
            (Some(Reduction), &[values, op, ref predicate @ .., helpers])
                if source.ty() == values.ty()
                    && (predicate.is_empty() && values.ty().lanes().is_some()
                        || matches!(predicate, [holds] if holds.as_int() == Some(1))) =>
            {
                let (op, helpers, mut parts) = (self.scalar(op)?, self.scalar(helpers)?, self.parts(values)?);
                for part in &mut parts {
                    self.check_call(intrinsic, &[*part, op, helpers], self.ty(*part))?;
                    *part = self.emit(Op::Intrinsic(intrinsic), self.ty(*part), &[*part, op, helpers]);
                }
                self.define(source, &parts);
                return Ok(());
            }
            (Some(BufferLoad), &[buffer, offset, align, volatile]) => match self.bound_address(buffer, offset)? {
                Some(address) => self.access(bound(address, align, volatile), Op::Load, ty()?, &[]),
                None => self.on_surface(Op::LoadBuffer, ty()?, &[buffer, offset], align)?,
            },
            (Some(BufferStore), &[buffer, offset, data, align, volatile]) => {
                match self.bound_address(buffer, offset)? {
                    Some(address) => {
                        let data = self.whole(data)?;
                        self.access(bound(address, align, volatile), Op::Store, Type::VOID, &[data])
                    }
                    None => self.on_surface(Op::StoreBuffer, ty()?, &[buffer, offset, data], align)?,
                }
            }
            (Some(InOneLane(each)), &[buffer, ..]) if is_local(buffer) => {
                let values = self.wholes(&operands)?;
                self.in_one_lane(each, ty()?, &values)?
            }
            (Some(BufferAtomic(flat)), &[buffer, offset, a, b])
                if let Some(address) = self.bound_address(buffer, offset)? =>
            {
                let operands = [address, address, self.scalar(a)?, self.scalar(b)?];
                return self.checked_intrinsic(source, flat, &operands);
            }
            // The rules take an atomic's offset for a local address.
            (Some(BufferAtomic(_) | InOneLane(_)), &[buffer, ..]) if !is_local(buffer) => {
                let name = intrinsic.signature().name;
                return refuse(format!("`{name}` on a buffer that is not the kernel's argument"));
            }
            (Some(PredicatedLoad), &[pointer, align, condition, otherwise])
                if is_guard(pointer, condition) && otherwise.ty() == source.ty() =>
            {
                let (target, ty) = (self.target(pointer, alignment(align))?, ty()?);
                let (condition, otherwise) = (self.scalar(condition)?, self.whole(otherwise)?);
                self.either(condition, |this, holds| {
                    smallvec![if holds { this.access(target, Op::Load, ty, &[]) } else { otherwise }]
                })[0]
            }
            (Some(PredicatedStore), &[pointer, data, align, condition]) if is_guard(pointer, condition) => {
                let target = self.target(pointer, alignment(align))?;
                let (condition, data) = (self.scalar(condition)?, self.whole(data)?);
                self.either(condition, |this, holds| {
                    holds.then(|| this.access(target, Op::Store, Type::VOID, &[data]));
                    smallvec![]
                });
                return Ok(());
            }
            _ => return self.plain_intrinsic(source, intrinsic, &operands),
        };
        if ty()? != Type::VOID {
            self.define_whole(source, result);
        }
        Ok(())
    }

    fn plain_intrinsic(&mut self, source: Val, intrinsic: Intrinsic, operands: &[Val]) -> Step {
        let (op, ty) = (Op::Intrinsic(intrinsic), self.typing.whole(source.ty())?);
        match intrinsic.implicit_argument() {
            _ if op.is(Mark::Pixel) => self.pixel_intrinsic(source, intrinsic, operands),
            Some((kind, _)) if op.is(Mark::Indexed) => self.indexed_input(source, intrinsic, kind),
            Some(_) if ty.scalar.is_float() || ty == Type::VOID => {
                refuse(format!("a malformed call of `{}` (its result cannot be {ty})", op.name()))
            }
            Some((kind, first)) => {
                let parts = self.implicit_parts(kind, first, ty);
                self.define(source, &parts);
                Ok(())
            }
            None => self.wholes(operands).and_then(|operands| self.checked_intrinsic(source, intrinsic, &operands)),
        }
    }

    pub(super) fn wholes(&mut self, operands: &[Val]) -> Step<Parts> {
        operands.iter().map(|&operand| self.whole(operand)).collect()
    }

    fn is_zero(&mut self, value: Val) -> Step<bool> {
        Ok(value.is_constant() && self.parts(value)?.iter().all(|&part| self.function.constant_bits(part) == Some(0)))
    }

    /// Defines a value by its bits.
    pub(super) fn define_from_pieces(&mut self, source: Val, pieces: &[(Value, u32)]) -> Step {
        let parts = self.repack(pieces, self.typing.parts(source.ty())?.into_iter().map(|ty| (ty, ty.scalar.bits())));
        self.define(source, &parts);
        Ok(())
    }

    pub(super) fn check_call(&self, intrinsic: Intrinsic, operands: &[Value], result: Type) -> Step {
        let describe = |&operand: &Value| (self.ty(operand), self.function[operand].op == Op::Constant);
        let (signature, types) = (intrinsic.signature(), operands.iter().map(describe).collect::<SmallVec<[_; 16]>>());
        signature
            .check(&types, result)
            .or_else(|why| refuse(format!("a malformed call of `{}` ({why})", signature.name)))
    }

    fn checked_intrinsic(&mut self, source: Val, intrinsic: Intrinsic, operands: &[Value]) -> Step {
        let (signature, ty, platform) = (intrinsic.signature(), self.typing.whole(source.ty())?, self.context.platform);
        if let Some(feature) = signature.missing_feature(platform).filter(|_| !self.context.is_survey) {
            if signature.effect == Effect::Pure && is_dead(source) {
                return self.define_zeros(source);
            }
            let able: Vec<_> = Platform::all().filter(|platform| platform.has(feature)).map(Platform::name).collect();
            let (name, able) = (signature.name, able.join(", "));
            return refuse(format!("`{name}`, which needs the feature `{feature}` of {able},"));
        }
        self.check_call(intrinsic, operands, ty)?;
        if intrinsic == Intrinsic::ThreadgroupnamedbarriersSignal {
            let last = platform.named_barrier_counts().last().map_or(0, |count| count - 1);
            let id = self.function.constant_bits(operands[0]).map_or(last, |id| id as u32);
            if id > last {
                return refuse(format!("named barrier {id}"));
            }
            self.highest_barrier = self.highest_barrier.max(id);
        }
        self.function.has_unmasked_region |= intrinsic == Intrinsic::UnmaskedRegionBegin;
        let result = self.emit(Op::Intrinsic(intrinsic), ty, operands);
        if ty != Type::VOID {
            self.define_whole(source, result);
        }
        Ok(())
    }

    /// The first live lane makes the call, and all lanes get its result.
    fn in_one_lane(&mut self, intrinsic: Intrinsic, ty: Type, operands: &[Value]) -> Step<Value> {
        self.check_call(intrinsic, operands, ty)?;
        let [yes, zero, nothing] = [(Type::I1, 1), (Type::I32, 0), (ty, 0)].map(|(ty, bits)| self.constant(ty, bits));
        let live = self.emit(Op::Intrinsic(Intrinsic::WaveBallot), Type::I32, &[yes, zero]);
        let (first, lane) = (self.emit(Op::Cttz, Type::I32, &[live]), self.lane());
        let is_first = self.emit(Op::Ieq, Type::I1, &[lane, first]);
        let call = |this: &mut Self, holds| {
            smallvec![if holds { this.emit(Op::Intrinsic(intrinsic), ty, operands) } else { nothing }]
        };
        let result = self.either(is_first, call)[0];
        Ok(self.emit(Op::Intrinsic(Intrinsic::WaveBroadcast), ty, &[result, first, zero]))
    }

    fn on_surface(&mut self, op: Op, ty: Type, operands: &[Val], align: Val) -> Step<Value> {
        let is_resource = operands[0].ty().space().is_some_and(|number| number > space::GENERIC);
        if !is_resource || !self.context.platform.has(Feature::BindlessImages) && !self.context.is_survey {
            return refuse("an access to a buffer that is neither the kernel's argument nor bindless");
        }
        let mut values = self.wholes(operands)?;
        values[0] = self.resize(values[0], self.typing.handle, false);
        let types: Vec<_> = values.iter().map(|&value| (self.ty(value), false)).collect();
        let data = types.get(2).map_or(ty, |(data, _)| *data);
        if op.signature().check(&types, ty).is_err()
            || data.is_vector() && data.scalar.bytes().min(alignment(align)) < 4
        {
            return refuse(format!("an access of {data} to a bindless buffer at this alignment"));
        }
        let value = self.emit(op, ty, &values);
        self.function[value].align_log2 = alignment(align).ilog2() as u8;
        Ok(value)
    }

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

    fn patched_constant(&mut self, source: Val) -> Step {
        let is_text = |it: &Val| {
            matches!(it.kind(), Kind::LLVMConstantDataArrayValueKind | Kind::LLVMConstantDataVectorValueKind)
        };
        let (Some(text), ty) = (source.arguments().next().filter(is_text), self.typing.scalar(source.ty())?) else {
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
