//! The operations of extensions: 2D blocks, matrix products and dot products of integers.

use super::translator::Translator;
use super::types::{Ty, Value};
use super::words::Result;

impl<'a> Translator<'a> {
    pub(super) fn block_2d(&mut self, action: &str, operands: &[Value<'a>]) -> Result<String> {
        let (shape, matrix, data) = match (action, operands.split_at_checked(4).unwrap_or_default()) {
            ("write", (shape, [data, matrix @ ..])) => (shape, matrix, Some(*data)),
            ("prefetch", (shape, matrix)) => (shape, matrix, None),
            (_, (shape, rest)) => (shape, &rest[..rest.len().saturating_sub(1)], rest.last().copied()),
        };
        let &[base, width, height, pitch, corner] = matrix else { return Err("an operand is missing".into()) };
        let [bytes, columns, rows, blocks] = [0, 1, 2, 3].map(|n| shape[n].integer().map(|number| number.min(255)));
        let (bits, columns) = (bytes? * 8, columns?);
        // A lane takes a dword of a packed column, and otherwise its share of a row.
        let held =
            if action.starts_with("read_") { bits.max(32) } else { bits * columns.div_ceil(16).next_power_of_two() };
        let [width, height, pitch] = [width, height, pitch].map(|size| self.resized(size, 32));
        let mut arguments = vec![base, width, height, pitch, corner];
        if let Some(data) = data {
            arguments.push(self.pointing_to(data, Some(self.int(1 << held.clamp(8, 64).ilog2())))?.unsigned());
        }
        let name = format!("sub_group_2d_block_{action}_{bits}b_{}r{columns}x{}c", rows?, blocks?);
        self.builtin(&name, self.void(), &arguments)
    }

    /// `mask` says how each matrix is packed.
    pub(super) fn matrix_product(&mut self, depth: Value, matrices: &[Value<'a>], mask: u32, ty: Ty) -> Result<String> {
        let kind = |side: u32| {
            let has = |bit: u32| mask >> (bit + side) & 1 == 1;
            let names = if has(0) { ["i8", "i4"] } else { ["u8", "u4"] }.into_iter().chain(["tf32", "f16", "bf16"]);
            (4..)
                .step_by(2)
                .zip(names)
                .find(|&(bit, _)| has(bit))
                .map(|(_, name)| name)
                .ok_or("its matrices must be packed")
        };
        self.builtin(&format!("sub_group_{}_{}_matrix_mad_k{}", kind(0)?, kind(1)?, depth.integer()?), ty, matrices)
    }

    /// A scalar factor holds four bytes. A third operand is added with saturation.
    pub(super) fn integer_dot(&mut self, signs: [bool; 2], operands: &[Value<'a>], ty: Ty<'a>) -> Result<String> {
        let &[a, b, ref sum @ ..] = operands else { return Err("an operand is missing".into()) };
        let [a, b] = [(a, signs[0]), (b, signs[1])].map(|(factor, is_signed)| {
            let (count, bits) = factor.ty.lanes().map_or((4, 8), |count| (count, factor.ty.bits()));
            let elements = self.cast("bitcast", factor, self.vector(self.int(bits), count));
            let extension = if is_signed { "sext" } else { "zext" };
            self.cast(if bits == ty.bits() { "bitcast" } else { extension }, elements, self.vector(ty, count))
        });
        let (products, count) = (self.binary("mul", a, b.text), a.ty.lanes().unwrap_or(1));
        let total = format!("call {ty} @llvm.vector.reduce.add.v{count}{ty}({products})");
        let Some(sum) = sum.first() else { return Ok(total) };
        Ok(format!("call {ty} @llvm.{}add.sat.{ty}({}, {sum})", if signs[0] { 's' } else { 'u' }, self.emit(ty, total)))
    }
}
