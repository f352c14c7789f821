//! Chooses the operation that an instruction becomes.

use super::operand::{Decoder, is_null, visa_type};
use crate::meaning::{Class, Format};
use crate::native;
use crate::sim::machine::code::{
    Barrier, Branch, Destination, Dpas, Exact, ExactKind, Extended, Link, Operand, Operation, Precision, predefined,
};
use crate::sim::visa::scalar_type;
use crate::tables::native::{LINK_MASK_BYTES, Mark, NativeOpcode};
use crate::tables::{ExtraBits, NativeFunction, NativeType, OperandPlace, Pipe};

/// In the control register's second dword.
const SOFTWARE_EXCEPTION: u64 = 1 << 29;

impl Decoder<'_> {
    /// The targets of `branch` count from the step `first`.
    pub fn operation(
        &self,
        branch: Option<native::Branch>,
        first: usize,
        waits_next: bool,
    ) -> Result<Operation, String> {
        let it = self.it;
        if it.lanes + it.first_lane > 32 {
            return Err("the execution size and the mask offset pass lane 31".into());
        }
        if let Some(branch) = branch {
            return self.branch(branch, first).map(|branch| Operation::Branch(Box::new(branch)));
        }
        match self.encoding.pipe_of(it, self.registers.platform) {
            Pipe::Sent => self.message(waits_next),
            Pipe::Systolic => self.matrix_product(),
            Pipe::None if it.opcode == NativeOpcode::Illegal => Err("the thread runs into `illegal`".into()),
            Pipe::None if it.function == NativeFunction::Barrier => {
                let id = &it.operands[1];
                let id = match id.place {
                    OperandPlace::Absent => Operand::constant(0),
                    OperandPlace::Immediate => Operand::constant(id.bits),
                    _ => self.operand(id, 1)?,
                };
                Ok(Operation::Barrier(Box::new(Barrier::NamedWait(id))))
            }
            Pipe::None => Ok(Operation::Nothing),
            _ if it.operands[0].extra_bits != ExtraBits::None => self.exact(),
            _ if self.form.is(Mark::LooksUp) => {
                let [result, table, indices, _] = it.operands.each_ref().map(|operand| self.operand(operand, it.lanes));
                Ok(Operation::Lookup(Box::new([result?, table?, indices?])))
            }
            _ if self.raises_exception() => Ok(Operation::Exception),
            _ => self.arithmetic(),
        }
    }

    fn raises_exception(&self) -> bool {
        let [target, _, bits, _] = &self.it.operands;
        self.it.opcode == NativeOpcode::Or
            && bits.bits & SOFTWARE_EXCEPTION != 0
            && self.start(target, 4) == Ok(predefined::CR0 + 4)
    }

    fn branch(&self, branch: native::Branch, first: usize) -> Result<Branch, String> {
        let [link, source, ..] = &self.it.operands;
        if self.form.is(Mark::Votes) {
            return Err(format!("the simulator does not model `{}`", self.it.opcode));
        }
        let link_at = |operand| {
            let bytes = (self.encoding.link_bytes)(self.it, self.registers.platform).clamp(8, 12) as u32;
            self.start(operand, bytes)
                .map(|start| Link { start: start as usize, address_bytes: bytes - LINK_MASK_BYTES })
        };
        let destination = |known: Option<usize>| {
            let origin = if self.form.is(Mark::Absolute) { 0 } else { self.address };
            let distance = match (known, source.place) {
                (Some(step), _) => return Ok(Destination::Step(first + step)),
                (None, OperandPlace::Absent) => Operand::constant(self.it.jump as u64),
                (None, _) => self.operand(source, 1)?,
            };
            Ok::<_, String>(Destination::Computed { origin, distance })
        };
        Ok(match branch {
            native::Branch::Jump(target) => Branch::Jump(destination(target)?),
            native::Branch::Park { until, skip, inverted } => {
                Branch::Park { until: first + until, skip: first + skip, inverted }
            }
            native::Branch::Loop(start) => Branch::Loop(first + start),
            native::Branch::Rejoin { skip } => Branch::Rejoin { skip: first + skip },
            native::Branch::Call(entry) => Branch::Call { entry: destination(entry)?, link: link_at(link)? },
            native::Branch::Return => Branch::Return { link: link_at(source)? },
        })
    }

    fn exact(&self) -> Result<Operation, String> {
        let extended = |operand: &crate::tables::native::Operand| {
            let scales = self.registers.scales((operand.extra_bits as u32).wrapping_sub(ExtraBits::Mme0 as u32));
            Ok::<_, String>(Extended { operand: self.operand(operand, self.it.lanes)?, scales })
        };
        let kind = match self.it.function {
            NativeFunction::Invm => ExactKind::Reciprocal,
            NativeFunction::Rsqtm => ExactKind::ReciprocalRoot,
            _ => ExactKind::MultiplyAdd,
        };
        let (result, sources) =
            (extended(&self.it.operands[0])?, self.it.sources().map(extended).collect::<Result<_, _>>()?);
        let Class::Float(format @ (Format::Single | Format::Double)) = result.operand.ty.class else {
            return Err("an exact step takes singles or doubles".into());
        };
        Ok(Operation::Exact(Box::new(Exact { kind, format, result, sources, flag: self.flag() })))
    }

    fn matrix_product(&self) -> Result<Operation, String> {
        let (it, [result, sum, b, a]) = (self.it, &self.it.operands);
        let precision = |ty: NativeType| match ty {
            NativeType::Hf => Precision::Float(Format::Half),
            NativeType::Bf => Precision::Float(Format::BFloat),
            NativeType::Tf32 => Precision::Tf32,
            NativeType::Bf8 => Precision::Bf8,
            NativeType::Hf8 => Precision::Hf8,
            NativeType::E2m1 => Precision::E2m1,
            _ => Precision::Integer {
                bits: ty.bits().min(16),
                signed: matches!(ty, NativeType::B | NativeType::S4 | NativeType::S2),
            },
        };
        let matrix = |operand: &crate::tables::native::Operand| {
            let ty = visa_type(operand.r#type)?;
            self.start(operand, it.rows * it.lanes * ty.bytes()).map(|start| (start, scalar_type(ty)))
        };
        let mut dpas = Dpas {
            result: matrix(result)?,
            accumulator: (!is_null(sum)).then(|| matrix(sum)).transpose()?,
            a: (0, precision(a.r#type)),
            b: (0, precision(b.r#type)),
            scales: [None; 2],
            depth: it.depth,
            rows: it.rows,
            shares: None,
        };
        let [a_bytes, b_bytes] = dpas.share_out(it.lanes, self.form.is(Mark::Shares));
        (dpas.a.0, dpas.b.0) = (self.start(a, a_bytes)?, self.start(b, b_bytes)?);
        let ([right, left], bytes) = (it.scales(), [it.rows, it.lanes].map(|count| dpas.scale_bytes(count)));
        for (index, place) in [left, right].into_iter().enumerate() {
            dpas.scales[index] =
                place.map(|(number, byte)| self.registers.general(number, byte, bytes[index])).transpose()?;
        }
        Ok(Operation::Dpas(Box::new(dpas)))
    }
}
