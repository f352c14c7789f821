//! Matrix products and block transfers, whose names spell their parameters.

use super::call::Call;
use crate::llvm::api::{Opcode, Val};
use crate::llvm::igc;
use crate::tables::{Feature, IgcPrecision, Intrinsic};

const SYSTOLIC_DEPTH: u32 = 8;
/// 2D blocks exist for this sub-group size only.
const BLOCK_LANES: u32 = 16;

impl Call<'_> {
    /// `sub_group_A_B_[split_]matrix_mad_kN(a, b, sum)`
    pub(super) fn matrix_product(&self) -> Option<Val> {
        let (build, &[a, b, sum]) = (&self.build, &self.arguments[..]) else { return None };
        let mut words = self.signature.name.strip_prefix("sub_group_")?.split('_');
        let (a_kind, b_kind) = (words.next()?, words.next()?);
        let precision = |word| IgcPrecision::of(word).map(|IgcPrecision::Code(code)| build.i32(code));
        let number = |word: &str| word.trim_start_matches(char::is_alphabetic).parse::<u8>().ok().map(u32::from);
        let (rows, is_split) = (sum.ty().lanes().unwrap_or(1), self.signature.name.contains("_split_"));
        // The type of `a` tells the sub-group size that this form is for. One row of `tf32` fills only half the lanes.
        let held = (a.ty().element_bits() * a.ty().lanes().unwrap_or(1)) << u32::from(is_split);
        let lanes = (rows.max(1 + u32::from(a_kind == "tf32")) * number(words.next_back()?)? * number(a_kind)?)
            .checked_div(held)?;
        let is_foreign = self.options.platform.has(Feature::Dpas) && lanes != self.options.platform.dpas_lanes();
        let a = if is_foreign { build.intrinsic("xegen.with.lanes", &[a, build.i32(lanes)]) } else { a };
        let (b, [depth, rows]) =
            (build.bitcast(b, b.ty().as_int()), [SYSTOLIC_DEPTH, rows].map(|count| build.i32(count)));
        let operands = [sum, a, b, precision(a_kind)?, precision(b_kind)?, depth, rows, build.bool(is_split)];
        Some(igc::call_intrinsic(build, Intrinsic::SubGroupDpas, self.result, &operands))
    }

    /// `sub_group_block_read(image, corner)` or `sub_group_block_write(image, corner, rows)`.
    pub(super) fn image_block(&self) -> Option<Val> {
        let (build, &[image, corner, ref rows @ ..]) = (&self.build, &self.arguments[..]) else { return None };
        let mut operands =
            vec![self.as_resource(image, "image"), build.lane(corner, 0), build.lane(corner, 1), build.i32(0)];
        operands.extend(rows);
        let intrinsic = if rows.is_empty() { Intrinsic::SimdMediaBlockRead } else { Intrinsic::SimdMediaBlockWrite };
        Some(igc::call_intrinsic(build, intrinsic, self.result, &operands))
    }

    /// `sub_group_media_block_read(corner, width, height, image)`, or `_write` with the data before the image.
    pub(super) fn media_block(&self) -> Option<Val> {
        let (build, &[corner, width, height, ref data @ .., image]) = (&self.build, &self.arguments[..]) else {
            return None;
        };
        let mut operands = vec![
            self.as_resource(image, "image"),
            build.lane(corner, 0),
            build.lane(corner, 1),
            build.i32(0),
            width,
            height,
        ];
        operands.extend(data);
        let intrinsic = if data.is_empty() { Intrinsic::MediaBlockRead } else { Intrinsic::MediaBlockWrite };
        Some(igc::call_intrinsic(build, intrinsic, self.result, &operands))
    }

    /// `sub_group_2d_block_ACTION_BITSb_ROWSrCOLUMNSxBLOCKSc(base, width, height, pitch, corner[, data])`
    pub(super) fn block_2d(&self) -> Option<Val> {
        let (build, module) = (&self.build, self.build.module);
        let &[base, width, height, pitch, corner, ref data @ ..] = &self.arguments[..] else { return None };
        let name = self.signature.name.strip_prefix("sub_group_2d_block_")?;
        let numbers = name.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse::<u8>().ok());
        let [bits, rows, columns, blocks] = numbers.map(u32::from).collect::<Vec<_>>()[..] else { return None };
        let can_transpose = bits == 32 && columns <= 8 || bits == 64 && columns <= 4 && rows == 8;
        if name.contains("transpose") && !can_transpose {
            return None;
        }
        let less_one = |size: Val| build.binary(Opcode::LLVMSub, size, size.ty().int(1));
        let base = build.cast(Opcode::LLVMPtrToInt, base, module.int(64));
        let mut operands = vec![build.intrinsic("xegen.with.lanes", &[base, build.i32(BLOCK_LANES)])];
        operands.extend([width, height, pitch].map(less_one));
        operands.extend([build.lane(corner, 0), build.lane(corner, 1)]);
        operands.extend([bits, columns, rows, blocks].map(|number| build.i32(number)));
        operands.extend([build.bool(name.contains("transpose")), build.bool(name.contains("transform")), build.i32(0)]);
        let &[data] = data else {
            return Some(igc::call_intrinsic(build, Intrinsic::Lsc2dBlockPrefetch, self.result, &operands));
        };

        let element = self.llvm_type(self.signature.parameters[5].pointee());
        let count = (bits * rows * columns).div_ceil(BLOCK_LANES * element.element_bits().max(8)) * blocks;
        let (ty, align) = (if count > 1 { element.vector(count) } else { element }, element.element_bits() / 8);
        Some(if name.starts_with("write") {
            operands.push(build.load(ty, data, align));
            igc::call_intrinsic(build, Intrinsic::Lsc2dBlockWrite, self.result, &operands)
        } else {
            build.store(igc::call_intrinsic(build, Intrinsic::Lsc2dBlockRead, ty, &operands), data, align)
        })
    }
}
