//! Makes each instruction wait for the unfinished ones that it depends on.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::code::{Control, Label};
use super::step::{ARCHITECTURE, Additions, Bytes, FLAGS, Step, sync};
use crate::native::{Instruction, fits};
use crate::tables::native::{Encoding, NativeOpcode, Operand};
use crate::tables::{
    DistancePipe, NativeFunction, NativePredicate, NativeType, OperandPlace, Pipe, Platform, TokenUse,
};

const LONGEST_DISTANCE: usize = 7;
/// How many of a payload's last registers a message may read late.
const LATE_REGISTERS: u32 = 2;
/// With more of those to probe, a branch does it. Each block that can be skipped might otherwise probe them all again.
const MOST_UNPROBED: usize = 6;

/// What the holders of a token have yet to read and write, on any path here.
#[derive(Clone, Default)]
struct Pending {
    reads: Bytes,
    writes: Bytes,
    /// The registers to probe once a message says that it has read its sources.
    late: Vec<u32>,
    can_be_overtaken: bool,
}

/// Each with its token.
type Tokens = Vec<(u8, Pending)>;

/// An instruction in a pipe that is in order.
#[derive(Clone, Copy, Default)]
struct Entered {
    /// None if all that follows depends on it.
    position: Option<u32>,
    /// Those of its reads and of its writes.
    outlines: [u64; 2],
}

#[derive(Clone, Default)]
struct State {
    /// All that has entered each pipe since it was last empty.
    pipes: [Vec<Entered>; Pipe::ALL.len()],
    tokens: Tokens,
    /// When each token was last set.
    set_at: [u32; 32],
}

/// The start of a loop.
struct Head {
    position: usize,
    /// What is assumed there.
    state: State,
    waits: usize,
}

struct Scoreboard {
    platform: Platform,
    encoding: &'static Encoding,
    token_count: u8,
    state: State,
    /// By label, what the jumps forward bring.
    arrivals: FxHashMap<u32, Tokens>,
    waits: Additions,
    /// That of the step that is being added.
    position: usize,
}

thread_local! {
    static ENCODABLE: RefCell<FxHashMap<(Platform, [u8; 3]), bool>> = RefCell::default();
}

impl Pending {
    fn add(&mut self, other: &Self) {
        self.reads.add(&other.reads);
        self.writes.add(&other.writes);
        self.can_be_overtaken |= other.can_be_overtaken;
        other.late.iter().for_each(|it| self.late.extend((!self.late.contains(it)).then_some(*it)));
    }
}

fn join(own: &mut Tokens, theirs: &Tokens) {
    for (token, pending) in theirs {
        match own.iter_mut().find(|it| it.0 == *token) {
            Some((_, known)) => known.add(pending),
            None => own.push((*token, pending.clone())),
        }
    }
}

fn is_among((token, pending): &(u8, Pending), assumed: &Tokens) -> bool {
    assumed
        .iter()
        .any(|it| it.0 == *token && it.1.reads.has_all_of(&pending.reads) && it.1.writes.has_all_of(&pending.writes))
}

fn target(step: &Step) -> Option<Label> {
    if let Control::Jump(it) | Control::Goto(it) | Control::Loop { start: it, .. } = step.control {
        Some(it)
    } else {
        None
    }
}

/// Sets the steps' distances and tokens, and gives the waits that none of them can carry.
///
/// A jump back waits for what its loop's start did not assume. An innermost loop is first gone through again, with
/// that assumed, so that its messages can outlast a trip.
pub(super) fn annotate(
    steps: &mut [&mut Step],
    platform: Platform,
    encoding: &'static Encoding,
    tokens: u32,
) -> Additions {
    let (mut seen, mut heads) = (FxHashSet::default(), FxHashMap::<u32, Option<Head>>::default());
    for step in steps.iter().filter(|it| it.control != Control::None) {
        if let Control::Label(label) = step.control {
            seen.insert(label.0);
        }
        heads.extend(target(step).filter(|it| seen.contains(&it.0)).map(|it| (it.0, None)));
    }
    let (state, arrivals, waits) = Default::default();
    let mut board =
        Scoreboard { platform, encoding, token_count: tokens.min(32) as u8, state, arrivals, waits, position: 0 };
    // Nothing before this position is gone through again.
    let mut settled = 0;
    while let Some(step) = steps.get(board.position) {
        if let Control::Label(label) = step.control {
            board.arrivals.get(&label.0).into_iter().for_each(|brought| join(&mut board.state.tokens, brought));
            if let Some(head) = heads.get_mut(&label.0) {
                board.forget_finished();
                *head = Some(Head { position: board.position, state: board.state.clone(), waits: board.waits.len() });
            }
        } else if let Some(head) = target(step).and_then(|it| heads.get_mut(&it.0)?.as_mut()) {
            let may_repeat = std::mem::replace(&mut settled, board.position + 1) <= head.position;
            if may_repeat && !board.state.tokens.iter().all(|it| is_among(it, &head.state.tokens)) {
                join(&mut head.state.tokens, &board.state.tokens);
                board.waits.truncate(head.waits);
                (board.state, board.position) = (head.state.clone(), head.position);
            } else {
                board.add(steps, Some(&head.state.tokens));
            }
        } else {
            board.add(steps, None);
        }
        board.position += 1;
    }
    board.waits
}

impl Scoreboard {
    /// Keeps of each pipe only what may still be in it.
    fn forget_finished(&mut self) {
        for (&pipe, queue) in Pipe::ALL.iter().zip(&mut self.state.pipes) {
            queue.drain(..queue.len().saturating_sub(self.encoding.depth(pipe).unwrap_or(0) as usize));
        }
    }

    /// Only what is `assumed` may stay pending.
    fn add(&mut self, steps: &mut [&mut Step], assumed: Option<&Tokens>) {
        let (earlier, [step, ..]) = steps.split_at_mut(self.position) else { return };
        // A loop's messages keep their tokens when it is gone through again.
        (step.it.distance, step.it.distance_pipe) = (0, DistancePipe::Inferred);
        if step.it.token_use != TokenUse::Set {
            (step.it.token, step.it.token_use) = (0, TokenUse::None);
        }
        // Code that is called, or returned to, starts with nothing pending.
        let leaves =
            matches!(step.control, Control::Call(_) | Control::StackCall(_) | Control::Leave) && !step.it.ends_thread;
        let (mut results, mut sources) = (0u32, 0u32);
        let probes = matches!(step.control, Control::Goto(_) | Control::Jump(_))
            && self.state.tokens.iter().map(|it| it.1.late.len()).sum::<usize>() > MOST_UNPROBED;
        for entry @ (token, pending) in &self.state.tokens {
            let is_unwelcome = leaves || assumed.is_some_and(|it| !is_among(entry, it));
            // The hardware makes a read of an architecture register wait, but not for a flag that is written out of order.
            if step.reads.meets_within(&pending.writes, |it| !(ARCHITECTURE..FLAGS).contains(&it))
                || step.writes.meets(&pending.writes)
                || pending.can_be_overtaken && (self.encoding.can_overtake)(&step.it, self.platform) != 0
                || is_unwelcome && !pending.writes.is_empty()
            {
                results |= 1 << token;
            } else if is_unwelcome || step.writes.meets(&pending.reads) || probes && !pending.late.is_empty() {
                sources |= 1 << token;
            }
        }
        step.drains |= leaves;
        let pipe = self.encoding.pipe_of(&step.it, self.platform);
        let is_out_of_order = pipe != Pipe::None && self.encoding.depth(pipe).is_none();
        match self.wait_for_tokens(results, sources) {
            Some(wait) if is_out_of_order => self.wait_alone(wait),
            Some(wait) => (step.it.token, step.it.token_use) = wait,
            None => {}
        }
        let may_lack_token = step.it.ends_thread && (self.encoding.keeps_restrictions)(&step.it, self.platform);
        if is_out_of_order && !step.it.atomic && !may_lack_token {
            // The first step of a chain has the bytes of all.
            let first = earlier.iter().rev().take_while(|it| it.it.atomic).last();
            self.set_token(step, first.map(|it| &**it), pipe);
        }
        self.issue(earlier, step, pipe);
        let jump = if let Control::Jump(target) = step.control { Some(target) } else { step.skip };
        if let Some(label) = jump.filter(|_| !self.state.tokens.is_empty()) {
            join(self.arrivals.entry(label.0).or_default(), &self.state.tokens);
        }
        if matches!(step.control, Control::Leave | Control::Jump(_)) && step.it.predicate == NativePredicate::None {
            self.state.tokens.clear();
        }
    }

    /// Adds waits for these sets of tokens, but for one, which an instruction may be able to carry.
    fn wait_for_tokens(&mut self, results: u32, mut sources: u32) -> Option<(u8, TokenUse)> {
        if results | sources == 0 {
            return None;
        }
        let mut late = Vec::new();
        self.state.tokens.retain_mut(|(token, pending)| {
            if sources >> *token & 1 == 1 {
                late.append(&mut pending.late);
                pending.reads = Bytes::default();
            }
            results >> *token & 1 == 0 && !(pending.reads.is_empty() && pending.writes.is_empty())
        });
        if !late.is_empty() {
            self.wait_for_all(std::mem::take(&mut sources), NativeFunction::AllReads, TokenUse::Sources);
            self.probe(&late);
        }
        let (set, usage) =
            if results.count_ones() == 1 { (results, TokenUse::Result) } else { (sources, TokenUse::Sources) };
        let carried = set.is_power_of_two().then_some((set.trailing_zeros() as u8, usage));
        let kept = carried.map_or(0, |_| set);
        self.wait_for_all(results & !kept, NativeFunction::AllWrites, TokenUse::Result);
        self.wait_for_all(sources & !kept, NativeFunction::AllReads, TokenUse::Sources);
        carried
    }

    fn insert(&mut self, it: Instruction) {
        self.waits.push((self.position, Step::new(it, Control::None)));
    }

    fn wait_for_all(&mut self, tokens: u32, function: NativeFunction, usage: TokenUse) {
        match tokens.count_ones() {
            0 => {}
            1 => self.wait_alone((tokens.trailing_zeros() as u8, usage)),
            _ => {
                let mut it = sync(function);
                (it.operands[1].place, it.operands[1].bits) = (OperandPlace::Immediate, tokens.into());
                self.wait(it);
            }
        }
    }

    fn wait_alone(&mut self, (token, token_use): (u8, TokenUse)) {
        self.wait(Instruction { token, token_use, ..sync(NativeFunction::Nop) });
    }

    fn wait(&mut self, it: Instruction) {
        let mut step = Step::new(it, Control::None);
        self.issue(&[], &mut step, Pipe::None);
        self.waits.push((self.position, step));
    }

    /// Reads an element of each register for no result, and waits for that.
    fn probe(&mut self, registers: &[u32]) {
        for &number in registers {
            let mut it = Instruction { lanes: 1, no_mask: true, ..Instruction::blank(NativeOpcode::Mov) };
            let blank = Operand { r#type: NativeType::Ud, ..it.operands[0] };
            it.operands[0] = Operand { place: OperandPlace::Architecture, stride: 1, ..blank };
            it.operands[1] = Operand { place: OperandPlace::General, number, width: 1, ..blank };
            self.wait(it);
        }
        self.state.pipes[Pipe::Integer as usize].clear();
        self.insert(Instruction { distance: 1, distance_pipe: DistancePipe::Integer, ..sync(NativeFunction::Nop) });
    }

    /// Takes the token that has been free the longest, or else the oldest. That waits for its last holder.
    fn set_token(&mut self, step: &mut Step, first: Option<&Step>, pipe: Pipe) {
        let State { tokens, set_at, .. } = &mut self.state;
        let writing = tokens.iter().filter(|it| !it.1.writes.is_empty()).fold(0u32, |all, it| all | 1 << it.0);
        if step.it.token_use != TokenUse::Set {
            let oldest = (0..self.token_count).min_by_key(|&it| (writing >> it & 1, set_at[it as usize]));
            (step.it.token, step.it.token_use) = (oldest.unwrap_or(0), TokenUse::Set);
        }
        set_at[step.it.token as usize] = self.position as u32 + 1;
        let (Step { reads, writes, .. }, grf) = (first.unwrap_or(step), self.platform.grf_bytes());
        let can_be_overtaken = (self.encoding.can_be_overtaken)(&step.it, self.platform) != 0;
        let mut pending = Pending { writes: writes.clone(), can_be_overtaken, ..Pending::default() };
        if (self.encoding.late_reads)(&step.it, self.platform) != 0 {
            // The second payload comes first in the list, and its last register must be the last to be probed.
            let general = reads.ranges.iter().filter(|it| it.start < ARCHITECTURE);
            pending
                .late
                .extend(general.flat_map(|it| (it.start / grf..it.end / grf).rev()).take(LATE_REGISTERS as usize));
            pending.late.reverse();
        }
        // A message has read its predicate once it is issued. Intel's finalizer mostly does not assume that of `math`.
        let read = reads.ranges.iter().filter(|it| it.start < FLAGS || pipe == Pipe::Math);
        read.for_each(|it| pending.reads.push(it.clone()));
        tokens.retain(|it| it.0 != step.it.token);
        tokens.push((step.it.token, pending));
    }

    /// Gives the step the distance that it needs. `earlier` has those before it, if it uses any bytes.
    fn issue(&mut self, earlier: &[&mut Step], step: &mut Step, pipe: Pipe) {
        let mut needed: Option<(Option<Pipe>, usize)> = None;
        for (&other, queue) in Pipe::ALL.iter().zip(&self.state.pipes).filter(|it| !it.1.is_empty()) {
            let overwritten = if other == pipe { 0 } else { step.writes.outline };
            let is_needed = |&Entered { position, outlines: [reads, writes] }: &Entered| {
                let may_meet = writes & step.reads.outline | (reads | writes) & overwritten != 0;
                let meets = |it: &&mut Step| {
                    // The hardware itself makes a read of an architecture register wait.
                    step.reads.meets_within(&it.writes, |start| start < ARCHITECTURE)
                        || other != pipe && (step.writes.meets(&it.reads) || step.writes.meets(&it.writes))
                };
                step.drains || position.is_none_or(|it| may_meet && meets(&earlier[it as usize]))
            };
            let depth = self.encoding.depth(other).unwrap_or(0) as usize;
            if let Some(distance) = queue.iter().rev().take(depth).position(is_needed) {
                let distance = (distance + 1).min(LONGEST_DISTANCE);
                needed = Some(needed.map_or((Some(other), distance), |(_, known)| (None, known.min(distance))));
            }
        }
        if let Some((awaited, distance)) = needed {
            let awaited = self.set_distance(&mut step.it, awaited, distance as u8);
            let queues =
                Pipe::ALL.iter().zip(&mut self.state.pipes).filter(|it| awaited.is_none_or(|pipe| pipe == *it.0));
            queues.for_each(|(_, queue)| _ = queue.drain(..queue.len().saturating_sub(distance - 1)));
        }
        if self.encoding.depth(pipe).is_some() {
            let (position, outlines) =
                ((!step.is_state).then_some(self.position as u32), [step.reads.outline, step.writes.outline]);
            self.state.pipes[pipe as usize].push(Entered { position, outlines });
        }
    }

    /// Whether there are bits for this kind of wait beside the opcode.
    fn can_carry(&self, it: &Instruction) -> bool {
        let key = (self.platform, [it.opcode as u8, it.distance_pipe as u8, it.token_use as u8]);
        let bare = || Instruction { distance: 0, distance_pipe: DistancePipe::Inferred, ..it.clone() };
        ENCODABLE.with_borrow_mut(|known| match known.get(&key) {
            Some(&can) => can,
            None if fits(it, self.platform) => *known.entry(key).or_insert(true),
            // What has no bits for another reason says nothing of the next one.
            None => fits(&bare(), self.platform) && *known.entry(key).or_insert(false),
        })
    }

    /// Gives the pipe that is then waited for, unless that is each.
    fn set_distance(&mut self, it: &mut Instruction, awaited: Option<Pipe>, distance: u8) -> Option<Pipe> {
        it.distance = distance;
        // An exact wait comes first, and then one for all pipes.
        for wanted in [awaited, None] {
            for &name in DistancePipe::ALL.iter().rev() {
                it.distance_pipe = name;
                if self.encoding.awaited_pipe(it, self.platform) == wanted && self.can_carry(it) {
                    return wanted;
                }
            }
        }
        (it.distance, it.distance_pipe) = (0, DistancePipe::Inferred);
        let mut alone = sync(NativeFunction::Nop);
        let awaited = self.set_distance(&mut alone, awaited, distance);
        self.insert(alone);
        awaited
    }
}
