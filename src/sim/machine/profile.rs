//! Books what each step of a thread costs.

use super::code::{Action, Lanes, Operation, TexelAction};
use super::cost::{Cost, Costs, Kind};
use super::execute::Work;
use super::running::Running;
use super::trouble::Trouble;
use crate::tables::Pipe;

impl Running<'_> {
    /// As [`Self::run`].
    pub fn run_profiled(&mut self, limit: u64, costs: &mut Costs) -> Result<Work, Trouble> {
        let (program, mut work) = (self.device.program, Work::default());
        while work.instructions < limit {
            // A meeting with the partner can choose the next step, so the step is known only afterwards.
            let (before, tokens) = (self.thread.clock.now, self.thread.clock.token_times());
            self.thread.sent = None;
            let done = self.run(1)?;
            work += done;
            let (step, mut cycles) = (self.thread.current, done.cycles);
            let timing = program.timings.get(step).filter(|_| done.instructions > 0);
            let pipe = timing.map(|it| it.pipe);
            let (kind, bytes) = self.thread.sent.unwrap_or_else(|| (kind_of(&program.steps[step].operation, pipe), 0));
            if let Some(timing) = timing {
                if let Some((token, until)) = tokens.last_awaited(timing).filter(|it| it.1 > before)
                    && let Some(&setter) = self.thread.token_setters.get(&token)
                {
                    costs.entry(setter).or_default().cycles += until - before;
                    cycles -= until - before;
                }
                let set = super::code::each_lane(timing.tokens.set);
                self.thread.token_setters.extend(set.map(|token| (token, (step, kind))));
            }
            if done != Work::default() {
                *costs.entry((step, kind)).or_default() += Cost { instructions: done.instructions, cycles, bytes };
            }
            if done.instructions == 0 {
                break;
            }
        }
        Ok(work)
    }

    /// The kind of a message that is about to be delivered, and the bytes that it moves.
    #[cold]
    pub fn traffic(&mut self, operation: &Operation, lanes: Lanes, active: u32) -> Result<(Kind, u64), Trouble> {
        let count = u64::from(active.count_ones());
        let block = |is_store| if is_store { Kind::GlobalStore } else { Kind::GlobalLoad };
        Ok(match operation {
            Operation::Access(it) => {
                (self.kind_of_access(it, lanes, active)?, count * it.components.len() as u64 * u64::from(it.datum))
            }
            Operation::Block2d(it) => (block(it.store), (it.blocks * it.width * it.height * it.datum).into()),
            Operation::MediaBlock(it) => (Kind::Image, (it.width * it.height).into()),
            Operation::Texel(it) => {
                let slot = match &it.action {
                    TexelAction::Access(Action::Load(data) | Action::Store(data)) => data.slot,
                    TexelAction::Sample(sample) => sample.result.slot,
                    _ => 4,
                };
                (Kind::Image, count * it.channels.len() as u64 * u64::from(slot))
            }
            other => (kind_of(other, None), 0),
        })
    }
}

fn kind_of(operation: &Operation, pipe: Option<u8>) -> Kind {
    match operation {
        Operation::Dpas(_) => Kind::Matrix,
        Operation::Branch(_) | Operation::Control(_) => Kind::Branch,
        Operation::Barrier(_) | Operation::Fence { .. } => Kind::Barrier,
        Operation::Counter(_) => Kind::Atomic,
        _ if pipe == Some(Pipe::Math as u8) => Kind::Math,
        Operation::Arithmetic(_)
        | Operation::Sequence(_)
        | Operation::Exact(_)
        | Operation::Lookup(_)
        | Operation::SetPredicate { .. } => Kind::Arithmetic,
        _ => Kind::Other,
    }
}
