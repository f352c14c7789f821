//! Picks out the builtins that are built in Rust, and holds the small ones.

use super::call::Call;
use crate::llvm::api::{IntTest, Opcode, Val};
use crate::llvm::igc;
use crate::llvm::names::space;
use crate::llvm::signature::{Number, Parameter};
use crate::tables::{Feature, OpenclFamily};

const INT: Parameter = Parameter::scalar(Number::Signed, 32);
const UINT: Parameter = Parameter::scalar(Number::Unsigned, 32);
const SIZE: Parameter = Parameter::scalar(Number::Unsigned, 64);

impl Call<'_> {
    pub(super) fn family(&mut self) -> Option<Val> {
        use OpenclFamily::*;
        let name = self.signature.name.clone();
        let (build, module) = (&self.build, self.build.module);
        // What follows the first word of a name that starts with two underscores.
        let subject = || Some(name.trim_start_matches('_').split_once('_')?.1);
        match (OpenclFamily::of(&name)?, &self.arguments[..]) {
            (Intrinsic, _) => {
                let is_named = |(&argument, parameter): (&Val, &Parameter)| match parameter {
                    Parameter::Named(name) => self.as_resource(argument, name),
                    _ => argument,
                };
                let operands: Vec<Val> = self.arguments.iter().zip(&self.signature.parameters).map(is_named).collect();
                Some(igc::call_by_name(build, subject()?, self.result, &operands))
            }
            (Marker, operands) => {
                Some(build.call_named(&format!("llvm.xegen.{}", subject()?.replace("__", ".")), self.result, operands))
            }
            (HasFeature, _) => Some(build.bool(self.options.platform.has(subject()?.parse::<Feature>().ok()?))),
            (ImageQuery, _) => self.image_query(name.splitn(3, '_').nth(2)?),
            (Select, &[a, b, condition]) => {
                let test = if condition.ty().lanes().is_some() { IntTest::LLVMIntSLT } else { IntTest::LLVMIntNE };
                Some(build.select(build.compare(test, condition, condition.ty().zero()), b, a))
            }
            (Signs(needs_all), &[x]) => {
                let op = if needs_all { Opcode::LLVMAnd } else { Opcode::LLVMOr };
                let all =
                    (0..x.ty().lanes().unwrap_or(1)).map(|n| build.lane(x, n)).reduce(|a, b| build.binary(op, a, b))?;
                Some(build.resize_int(build.compare(IntTest::LLVMIntSLT, all, all.ty().zero()), self.result, false))
            }
            (Shuffle, &[x, ref y @ .., mask]) if y.len() < 2 => self.shuffle(x, y.first().copied(), mask),
            (GroupCopy, &[_, _, _, ref stride @ .., event]) => self.group_copy(stride.first().copied()).map(|_| event),
            (WaitForCopies, _) => self.forward("barrier", &[UINT], &[build.i32(3)], self.result),
            (GroupScratch, _) => {
                let platform = self.options.platform;
                let threads = platform.max_work_group_size() / platform.simd_widths().iter().min()?;
                Some(module.variable("xegen.group_scratch", module.int(64).array(threads.into()), space::LOCAL, 8))
            }
            (Hint, _) => Some(self.original),
            (Convert, _) => self.convert(),
            (VectorLoad, _) => self.vector_load(),
            (VectorStore, _) => self.vector_store(),
            (OrderedAtomic, _) => self.ordered_atomic(),
            (ImageBlock, _) if matches!(self.signature.parameters[..], [Parameter::Named(_), _, ..]) => {
                self.image_block()
            }
            (MediaBlock, _) => self.media_block(),
            (MatrixProduct, _) => self.matrix_product(),
            (Block2d, _) => self.block_2d(),
            (WriteImage, _) => {
                // Writing is the same for an image that can also be read.
                let Parameter::Named(image) = self.signature.parameters.first_mut()? else { return None };
                *image = image.replace("_rw", "_wo");
                self.spread()
            }
            (ReadImage, _) => {
                // So is sampling for an image that can also be written.
                let [Parameter::Named(image), Parameter::Named(_), ..] = &mut self.signature.parameters[..] else {
                    return None;
                };
                *image = image.replace("_rw", "_ro");
                None
            }
            _ => None,
        }
    }

    fn shuffle(&self, x: Val, y: Option<Val>, mask: Val) -> Option<Val> {
        let (build, count) = (&self.build, x.ty().lanes()?);
        Some(build.assemble(self.result, |lane| {
            let choice = build.resize_int(build.lane(mask, lane), build.module.int(32), false);
            let index = build.binary(Opcode::LLVMAnd, choice, build.i32(count - 1));
            let first = build.extract(x, index);
            y.map_or(first, |y| {
                let upper = build.binary(Opcode::LLVMAnd, choice, build.i32(count));
                build.select(build.compare(IntTest::LLVMIntEQ, upper, build.i32(0)), first, build.extract(y, index))
            })
        }))
    }

    /// The stride applies to the side that is in global memory.
    fn group_copy(&mut self, stride: Option<Val>) -> Option<Val> {
        let (&[to, from, count, ..], [destination, ..]) = (&self.arguments[..], &self.signature.parameters[..]) else {
            return None;
        };
        let module = self.build.module;
        let bytes = module.layout().stride(self.llvm_type(destination.pointee())) as u32;
        let unit = bytes.min(16);
        let element = Parameter::Number { kind: Number::Unsigned, bits: unit.min(4) * 8, lanes: unit.div_ceil(4) };
        let pointer = Parameter::pointer(space::GENERIC, element);
        let size = |value: u32| module.int(64).int(value.into());
        let stride_of = |pointer: Val| stride.filter(|_| pointer.ty().space() != Some(space::LOCAL)).unwrap_or(size(1));
        let [to_generic, from_generic] = [to, from].map(|pointer| self.build.to_space(pointer, space::GENERIC));
        let arguments = [to_generic, from_generic, count, size(bytes / unit), stride_of(to), stride_of(from)];
        self.forward("__group_copy", &[pointer.clone(), pointer, SIZE, SIZE, SIZE, SIZE], &arguments, module.void())
    }

    /// `to_global`, `to_local` and `to_private`, which clang does not mangle.
    pub(super) fn space_query(&mut self) -> Option<Val> {
        let pointer = Parameter::pointer(space::GENERIC, Parameter::Void);
        let argument = self.arguments.first().copied().filter(|argument| argument.ty().space().is_some())?;
        self.forward(&self.signature.name.replace("__to_", "__as_"), &[pointer], &[argument], self.result)
    }

    /// Supplies the orders and the scope that a call leaves out.
    fn ordered_atomic(&mut self) -> Option<Val> {
        const SEQUENTIALLY_CONSISTENT: u32 = 5;
        const DEVICE: u32 = 2;
        if let Some(value) = self.spread() {
            return Some(value);
        }
        let name = self.signature.name.replace("_weak", "_strong");
        let (mut parameters, mut arguments) = (self.signature.parameters.clone(), self.arguments.clone());
        if !name.ends_with("_explicit") {
            let orders = if name.contains("compare_exchange") { 2 } else { 1 };
            arguments.extend(std::iter::repeat_n(self.build.i32(SEQUENTIALLY_CONSISTENT), orders));
        }
        let name = format!("{}_explicit", name.trim_end_matches("_explicit"));
        [None, Some(self.build.i32(DEVICE))].into_iter().find_map(|scope| {
            arguments.extend(scope);
            parameters.resize(arguments.len(), INT);
            self.forward(&name, &parameters, &arguments, self.result)
        })
    }

    fn image_query(&self, property: &str) -> Option<Val> {
        let (build, image) = (&self.build, self.as_resource(*self.arguments.first()?, ""));
        let query = |property: &str| {
            build.call_named(&format!("llvm.xegen.property.image_{property}"), build.module.int(32), &[image])
        };
        Some(match property {
            "dim" => build.assemble(self.result, |axis| {
                ["width", "height", "depth"].get(axis as usize).map_or(build.i32(0), |name| query(name))
            }),
            _ => build.resize_int(query(property), self.result, false),
        })
    }
}
