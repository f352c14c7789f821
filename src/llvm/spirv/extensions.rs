//! The extensions that are refused, and the operations of others that become Intel's builtins.

use spirv::{Capability, Op};

use super::builtins::Call;
use super::types::Kind;
use super::words::{Id, string};
use super::{Result, Translator};

/// Those that IGC has and xegen lacks. Some only add decorations, which must not pass unnoticed.
const REFUSED: &str = "SPV_EXT_float8 SPV_EXT_ocp_microscaling_types SPV_INTEL_16bit_atomics \
    SPV_INTEL_bfloat16_arithmetic SPV_INTEL_bindless_images SPV_INTEL_device_barrier SPV_INTEL_float4 \
    SPV_INTEL_fp_conversions SPV_INTEL_fp_max_error SPV_INTEL_int4 SPV_INTEL_joint_matrix SPV_INTEL_predicated_io \
    SPV_INTEL_rounded_divide_sqrt SPV_INTEL_sigmoid SPV_INTEL_subgroup_matrix_multiply_accumulate_float4 \
    SPV_INTEL_subgroup_matrix_multiply_accumulate_float8 SPV_INTEL_subgroup_scaled_matrix_multiply_accumulate \
    SPV_KHR_bfloat16 SPV_KHR_cooperative_matrix";

/// Refuses a declaration of what xegen lacks.
pub(super) fn check(op: Op, operands: &[u32]) -> Result {
    let name = match op {
        Op::Extension => Some(string(operands).0).filter(|name| REFUSED.split(' ').any(|refused| refused == name)),
        // Plain modules declare this extension too, for vectors of unusual lengths.
        Op::Capability if operands == [Capability::VectorComputeINTEL as u32] => {
            Some("SPV_INTEL_vector_compute".into())
        }
        _ => None,
    };
    name.map_or(Ok(()), |name| Err(format!("the extension {name} is not supported")))
}

impl Translator<'_> {
    /// The instruction for an operation of an extension that has no result.
    pub(super) fn extension_effect(&mut self, op: Op, words: &[u32]) -> Result<Option<String>> {
        use Op::*;
        let (action, shape, matrix, data) = match (op, words) {
            (SubgroupImageMediaBlockWriteINTEL, &[image, corner, width, height, data]) => {
                let operands = [corner, width, height, data, image];
                return self.builtin(Call::of("sub_group_media_block_write", &operands), "void").map(Some);
            }
            (Subgroup2DBlockLoadINTEL, &[.., data]) if words.len() == 10 => {
                ("read", &words[..4], &words[4..9], Some(data))
            }
            (Subgroup2DBlockLoadTransformINTEL, &[.., data]) if words.len() == 10 => {
                ("read_transform", &words[..4], &words[4..9], Some(data))
            }
            (Subgroup2DBlockLoadTransposeINTEL, &[.., data]) if words.len() == 10 => {
                ("read_transpose", &words[..4], &words[4..9], Some(data))
            }
            (Subgroup2DBlockPrefetchINTEL, _) if words.len() == 9 => ("prefetch", &words[..4], &words[4..], None),
            (Subgroup2DBlockStoreINTEL, _) if words.len() == 10 => ("write", &words[..4], &words[5..], Some(words[4])),
            _ => return Ok(None),
        };
        let [bytes, columns, rows, blocks] = [0, 1, 2, 3].map(|n| self.integer(shape[n]).map(|number| number.min(255)));
        let (bits, columns) = (bytes? * 8, columns?);
        // A lane takes a dword of a packed column, and otherwise its share of a row.
        let held = match action {
            "read_transform" | "read_transpose" => bits.max(32),
            _ => bits * columns.div_ceil(16).next_power_of_two(),
        };
        let letter = ["h", "t", "j", "m"][(held.clamp(8, 64) / 8).ilog2() as usize];
        let mut arguments = vec![self.argument(matrix[0], true)?];
        for &size in &matrix[1..4] {
            arguments.push(("i".into(), self.resized(&self.typed(size)?, 32)));
        }
        arguments.push(self.argument(matrix[4], true)?);
        if let Some(data) = data {
            arguments.push((format!("PU3AS{}{letter}", self.type_of(data)?.pointer()?.0), self.typed(data)?));
        }
        let name = format!("sub_group_2d_block_{action}_{bits}b_{}r{columns}x{}c", rows?, blocks?);
        self.builtin(Call::of(&name, &[]).with(arguments), "void").map(Some)
    }

    /// The instruction for an operation of an extension that has a result.
    pub(super) fn extension_operation(&mut self, op: Op, ty: Id, operands: &[u32]) -> Result<Option<String>> {
        use Op::*;
        let result = self.spelling(ty)?;
        Ok(Some(match (op, operands) {
            (RoundFToTF32INTEL, [_]) => self.builtin(Call::of("convert_tfloat32_as_float", operands), &result)?,
            (SubgroupImageMediaBlockReadINTEL, &[image, corner, width, height]) => {
                self.builtin(Call::of("sub_group_media_block_read", &[corner, width, height, image]), &result)?
            }
            (ReadClockKHR, [_]) => {
                let cycles = self.builtin(Call::of("__genisa_cycleCounter", &[]), "i64")?;
                format!("bitcast i64 {} to {result}", self.temporary(cycles))
            }
            (SDot | UDot | SUDot, &[a, b, ..]) => self.integer_dot(op, ty, [a, b], None)?,
            (SDotAccSat | UDotAccSat | SUDotAccSat, &[a, b, sum, ..]) => self.integer_dot(op, ty, [a, b], Some(sum))?,
            (SubgroupMatrixMultiplyAccumulateINTEL, &[depth, a, b, sum, ref mask @ ..]) => {
                let kind = |side: u32| {
                    let has = |bit: u32| mask.first().is_some_and(|mask| mask >> (bit + side) & 1 == 1);
                    let sign = if has(0) { "i" } else { "u" };
                    let names = [format!("{sign}8"), format!("{sign}4"), "tf32".into(), "f16".into(), "bf16".into()];
                    let mut packings = (4..).step_by(2).zip(names);
                    packings.find(|&(bit, _)| has(bit)).map(|(_, name)| name).ok_or("its matrices must be packed")
                };
                let name = format!("sub_group_{}_{}_matrix_mad_k{}", kind(0)?, kind(1)?, self.integer(depth)?);
                self.builtin(Call::of(&name, &[a, b, sum]), &result)?
            }
            _ => return Ok(None),
        }))
    }

    /// A scalar operand holds four bytes.
    fn integer_dot(&mut self, op: Op, ty: Id, operands: [Id; 2], sum: Option<Id>) -> Result<String> {
        let (result, signs) =
            (self.spelling(ty)?, [!matches!(op, Op::UDot | Op::UDotAccSat), matches!(op, Op::SDot | Op::SDotAccSat)]);
        let mut factors = Vec::new();
        for (operand, signed) in operands.into_iter().zip(signs) {
            let (count, bits) = match self.type_of(operand)?.kind {
                Kind::Vector(element, count) => (count, self.bits(element)?),
                _ => (4, 8),
            };
            let vector = format!("<{count} x i{bits}>");
            let elements = self.temporary(format!("bitcast {} to {vector}", self.typed(operand)?));
            let cast = if bits == self.bits(ty)? {
                "bitcast"
            } else if signed {
                "sext"
            } else {
                "zext"
            };
            factors.push((count, self.temporary(format!("{cast} {vector} {elements} to <{count} x {result}>"))));
        }
        let count = factors[0].0;
        let products = self.temporary(format!("mul <{count} x {result}> {}, {}", factors[0].1, factors[1].1));
        let total = format!("call {result} @llvm.vector.reduce.add.v{count}{result}(<{count} x {result}> {products})");
        let Some(sum) = sum else { return Ok(total) };
        let (total, sign) = (self.temporary(total), if signs[0] { 's' } else { 'u' });
        Ok(format!("call {result} @llvm.{sign}add.sat.{result}({result} {total}, {})", self.typed(sum)?))
    }
}
