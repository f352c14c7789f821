//! What the definitions say of an instruction's cycles, and what it waits for.

use super::operand::Decoder;
use crate::native::{Footprint, Tokens};
use crate::sim::machine::code::Timing;
use crate::tables::native::Kind;
use crate::tables::{NativePredicate, Pipe};

impl Decoder<'_> {
    pub fn timing(&self) -> Timing {
        let (it, encoding, platform) = (self.it, self.encoding, self.registers.platform);
        let (pipe, awaited) = (encoding.pipe_of(it, platform), encoding.awaited_pipe(it, platform));
        let awaited =
            Pipe::ALL.iter().filter(|&&pipe| encoding.depth(pipe).is_some() && awaited.is_none_or(|it| it == pipe));
        let Footprint { reads, writes, .. } = Footprint::of(it, self.form, encoding, platform);
        let bit = |kind: Kind, number: u32| match kind {
            Kind::Flag => 1 << (number % 4),
            Kind::Address | Kind::Drained => 1 << 4,
            Kind::Accumulator => 1 << (8 + number % 8),
            _ => 0,
        };
        let [reads, writes] =
            [reads, writes].map(|bytes| bytes.0.iter().fold(0, |all, (it, _)| all | bit(it.kind, it.number)));
        let [occupancy, reading_cycles, latency] =
            [encoding.occupancy, encoding.reading_cycles, encoding.latency].map(|term| term(it, platform) as u16);
        Timing {
            pipe: pipe as u8 % u16::BITS as u8,
            occupancy,
            reading_cycles,
            latency,
            distance: it.distance.min(7),
            awaited_pipes: awaited
                .filter(|_| it.distance > 0)
                .fold(0, |all, &pipe| all | 1 << (pipe as u32 % u16::BITS)),
            tokens: Tokens::of(it, pipe, encoding),
            reads: reads | if it.predicate == NativePredicate::None { 0 } else { bit(Kind::Flag, it.flag.into()) },
            writes,
        }
    }
}
