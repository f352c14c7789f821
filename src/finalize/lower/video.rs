//! Lowers the messages of motion estimation and of the scaler, whose payloads are records.

use super::lowerer::Lowerer;
use crate::finalize::build::Send;
use crate::finalize::code::{Arg, Op, Order};
use crate::tables::descriptor::RawMessage;
use crate::tables::native::{NativeOpcode, raw};
use crate::tables::{AvsBlock, NativeType};
use crate::visa::op;

/// The records' lengths are in rows of so many bytes.
const ROW: u32 = 32;
/// Every message of motion estimation starts with a record of so many rows, and answers with at least so many.
const COMMON_ROWS: u32 = 4;
const ANSWER_ROWS: u32 = 7;
/// The bytes of that record which say how to search, where costs count from, and how the macroblock is divided.
const SEARCH_CONTROL: u32 = 13;
const COST_CENTRE: u32 = 3 * ROW;
const PARTITION: u32 = 2 * ROW + 20;
/// The control of a search in two references, which streams two records.
const DUAL_RECORDS: u8 = 7;
/// The dwords of the scaler's second register, for `u`, `v`, `du` and `dv`, and for what only `avs` has.
const GRID: [u32; 4] = [2, 3, 4, 5];
const CURVES: [u32; 3] = [6, 1, 0];
const GROUP: u32 = 7;
/// The bits of that dword with the block, and with whether to bypass the filter.
const BLOCK_SHIFT: u32 = 25;
const BYPASS_SHIFT: u64 = 27;
/// Those of a descriptor with the sampler.
const SAMPLER_SHIFT: u64 = 8;

impl Lowerer<'_> {
    fn record(&mut self, common: Arg, own: Arg, rows: u32) -> Result<Arg, String> {
        let payload = self.builder.registers(((COMMON_ROWS + rows) * ROW).div_ceil(self.builder.grf()));
        self.builder.copy_bytes(payload, common, COMMON_ROWS * ROW)?;
        self.builder.copy_bytes(payload.run(NativeType::Ud, COMMON_ROWS * ROW), own, rows * ROW).map(|()| payload)
    }

    fn exchange(
        &mut self,
        message: RawMessage,
        lanes: u32,
        index: Arg,
        payload: Arg,
        answer: Arg,
    ) -> Result<(), String> {
        let ((descriptor, index), blocks) =
            (Self::with_index(message.descriptor, index), [answer, payload, Arg::null(NativeType::Ud)]);
        let send = Send {
            registers: [index, None],
            ..Send::new(self.builder.unit(message.function)?, blocks, [descriptor.into(), 0])
        };
        self.builder.send(Op { order: Order::Load, ..Op::unmasked(NativeOpcode::Send, lanes, &[]) }, send)
    }

    pub fn search_motion(&mut self, it: &op::VmeIme, args: &[Arg]) -> Result<(), String> {
        let (records, word) =
            (if it.search_control == DUAL_RECORDS { 4 } else { 2 }, |it| Arg::immediate(it, NativeType::Uw));
        let [sent, taken] = [it.stream_mode & 1, it.stream_mode >> 1].map(|it| u32::from(it) * records);
        let payload = self.record(args[1], args[2], 2 + taken)?;
        let control = payload.element(NativeType::Ub, SEARCH_CONTROL);
        self.builder.scalar(NativeOpcode::And, &[control, control, word(!u64::from(DUAL_RECORDS))])?;
        self.builder.scalar(NativeOpcode::Or, &[control, control, word(it.search_control.into())])?;
        for (source, byte, bytes) in [(args[3], 0, 4), (args[4], 4, 4), (args[5], COST_CENTRE, ROW)] {
            self.builder.copy_bytes(payload.run(NativeType::Ud, byte), source, bytes)?;
        }
        self.exchange(
            raw::vme_search(0, it.stream_mode.into()),
            8,
            args[0],
            payload,
            args[6].block((ANSWER_ROWS + sent) * ROW),
        )
    }

    pub fn check_motion(&mut self, args: &[Arg]) -> Result<(), String> {
        let payload = self.record(args[1], args[2], COMMON_ROWS)?;
        self.exchange(raw::vme_check(0), 8, args[0], payload, args[3].block(ANSWER_ROWS * ROW))
    }

    pub fn refine_motion(&mut self, args: &[Arg]) -> Result<(), String> {
        let payload = self.record(args[4], args[5], COMMON_ROWS)?;
        for (byte, &choice) in (PARTITION..).zip(&args[..3]) {
            let choice = choice.if_constant(NativeType::Uw);
            self.builder.scalar(NativeOpcode::Mov, &[payload.element(NativeType::Ub, byte), choice])?;
        }
        self.exchange(raw::vme_refine(0), 8, args[3], payload, args[6].block(ANSWER_ROWS * ROW))
    }

    /// The two registers of a message to the scaler, and the bits of its descriptor for the surface and the sampler.
    fn grid(
        &mut self,
        [surface, sampler]: [Arg; 2],
        grid: &[Arg],
        channels: u32,
        format: u32,
    ) -> Result<[Arg; 2], String> {
        let (payload, options) = (self.builder.registers(2), raw::grid_options(!channels, format).descriptor);
        self.builder.copy_bytes(payload, self.builder.header, ROW)?;
        self.builder.scalar(NativeOpcode::Mov, &[payload.element(NativeType::Ud, 8), Arg::dword(options)])?;
        for (dword, &value) in GRID.into_iter().zip(grid) {
            self.builder
                .scalar(NativeOpcode::Mov, &[payload.element(NativeType::F, self.builder.grf() + 4 * dword), value])?;
        }
        let index = match surface.constant().zip(sampler.constant()) {
            Some((surface, sampler)) => Arg::dword((sampler << SAMPLER_SHIFT | surface) as u32),
            None => {
                let shifted = self
                    .builder
                    .computed(NativeOpcode::Shl, &[sampler, Arg::immediate(SAMPLER_SHIFT, NativeType::Uw)])?;
                self.builder.computed(NativeOpcode::Or, &[shifted, surface])?
            }
        };
        Ok([payload, index])
    }

    pub fn filter_grid(&mut self, it: &op::SampleUnorm, args: &[Arg]) -> Result<(), String> {
        let channels = it.channels.mask();
        let [payload, index] = self.grid([args[1], args[0]], &args[2..6], channels, 0)?;
        self.exchange(raw::filter_grid(), 32, index, payload, args[6].block(2 * ROW * u32::count_ones(channels)))
    }

    pub fn scale_video(&mut self, it: &op::Avs, args: &[Arg]) -> Result<(), String> {
        let (channels, format, second) = (it.channels.mask(), it.format as u32, self.builder.grf());
        let [payload, index] = self.grid([args[0], args[1]], &args[2..6], channels, format)?;
        for (dword, (value, ty)) in
            CURVES.into_iter().zip([(6, NativeType::F), (8, NativeType::Ud), (9, NativeType::F)])
        {
            self.builder.scalar(NativeOpcode::Mov, &[payload.element(ty, second + 4 * dword), args[value]])?;
        }
        let word = |it: Arg| it.if_constant(NativeType::Ud);
        let bypass = self.builder.computed(NativeOpcode::And, &[word(args[10]), Arg::dword(1)])?;
        let bypass =
            self.builder.computed(NativeOpcode::Shl, &[bypass, Arg::immediate(BYPASS_SHIFT, NativeType::Uw)])?;
        let options = self.builder.with_bits(bypass, (it.block as u32) << BLOCK_SHIFT)?;
        self.builder.scalar(
            NativeOpcode::Add,
            &[payload.element(NativeType::Ud, second + 4 * GROUP), options, word(args[7])],
        )?;
        let points = match it.block {
            AvsBlock::B16x4 => 64,
            AvsBlock::B8x4 => 32,
            AvsBlock::B16x8 => 256,
            AvsBlock::B4x4 => 16,
        };
        let bytes = points * u32::count_ones(channels) * if format > 1 { 1 } else { 2 };
        self.exchange(raw::scale_video(), 16, index, payload, args[11].block(bytes))
    }
}
