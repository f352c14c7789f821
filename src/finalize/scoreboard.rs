//! Makes each instruction wait for the unfinished ones that it depends on.

use std::collections::VecDeque;
use std::ops::Range;
use std::slice::from_ref;

use rustc_hash::FxHashMap;

use super::code::{Control, Label};
use super::place::{ARCHITECTURE, Bytes, FLAGS, Step};
use crate::native::{Instruction, fits};
use crate::tables::native::{Encoding, NativeOpcode, Operand};
use crate::tables::{DistancePipe, NativeFunction, NativeType, OperandPlace, Pipe, Platform, TokenUse};

const LONGEST_DISTANCE: usize = 7;
/// How many of a payload's last registers a message may read late.
const LATE_REGISTERS: u32 = 2;

/// What an instruction has yet to read and write.
#[derive(Clone, Default)]
struct Pending {
    reads: Bytes,
    writes: Bytes,
    /// Of one that is in order: all that follows depends on it.
    is_state: bool,
    /// Of a message: the registers to probe once it says that it has read its sources.
    late: Vec<u32>,
    can_be_overtaken: bool,
}

/// What the holders of each token have yet to do, on any path here.
type Tokens = Vec<Pending>;

struct Scoreboard {
    platform: Platform,
    encoding: &'static Encoding,
    /// The last instructions of each pipe that is in order, the latest first.
    pipes: [VecDeque<Pending>; Pipe::ALL.len()],
    tokens: Tokens,
    /// When each token was last set.
    set_at: Vec<usize>,
    /// By label: at one that is still to come what jumps bring, and at one that is past what was assumed there.
    arrivals: FxHashMap<u32, (Tokens, bool)>,
    encodable: FxHashMap<(u32, u8, u8), bool>,
    steps: Vec<Step>,
}

fn meet(a: &[Range<u32>], b: &[Range<u32>]) -> bool {
    a.iter().any(|a| b.iter().any(|b| a.start < b.end && b.start < a.end))
}

impl Pending {
    /// Whether a step needs its results, and whether it needs it to have read its sources.
    fn hazards(&self, step: &Step) -> (bool, bool) {
        // The hardware itself makes a read of an architecture register wait.
        let is_read = step.reads.iter().any(|it| it.start < ARCHITECTURE && meet(from_ref(it), &self.writes));
        (is_read, meet(&step.writes, &self.reads))
    }

    fn has_all_of(&self, other: &Self) -> bool {
        other.reads.iter().all(|it| self.reads.contains(it)) && other.writes.iter().all(|it| self.writes.contains(it))
    }

    fn add(&mut self, other: &Self) {
        for (own, theirs) in [(&mut self.reads, &other.reads), (&mut self.writes, &other.writes)] {
            theirs.iter().for_each(|it| own.extend((!own.contains(it)).then(|| it.clone())));
        }
        self.can_be_overtaken |= other.can_be_overtaken;
        other.late.iter().for_each(|it| self.late.extend((!self.late.contains(it)).then_some(*it)));
    }
}

pub(super) fn annotate(steps: Vec<Step>, platform: Platform, encoding: &'static Encoding, tokens: usize) -> Vec<Step> {
    let mut scoreboard = Scoreboard {
        platform,
        encoding,
        pipes: Default::default(),
        tokens: vec![Pending::default(); tokens],
        set_at: vec![0; tokens],
        arrivals: FxHashMap::default(),
        encodable: FxHashMap::default(),
        steps: Vec::with_capacity(steps.len() * 9 / 8),
    };
    steps.into_iter().for_each(|step| scoreboard.add(step));
    scoreboard.steps
}

fn sync(function: NativeFunction) -> Instruction {
    Instruction { lanes: 1, function, ..Instruction::blank(NativeOpcode::Sync) }
}

impl Scoreboard {
    fn add(&mut self, mut step: Step) {
        let target = match step.control {
            Control::Label(label) => return self.arrive(label, step),
            Control::Jump(target) | Control::Goto(target) | Control::Loop { start: target, .. } => Some(target),
            _ => None,
        };
        // Code that is called, or returned to, starts with nothing pending.
        let leaves =
            matches!(step.control, Control::Call(_) | Control::StackCall(_) | Control::Leave) && !step.it.ends_thread;
        let assumed = target.and_then(|it| self.arrivals.get(&it.0)).filter(|it| it.1).map(|it| &it.0);
        let (mut results, mut sources) = (0u32, 0u32);
        let can_overtake = (self.encoding.can_overtake)(&step.it, self.platform) != 0;
        for (token, pending) in
            self.tokens.iter().enumerate().filter(|it| !it.1.reads.is_empty() || !it.1.writes.is_empty())
        {
            let is_unwelcome = leaves || assumed.is_some_and(|it| !it[token].has_all_of(pending));
            let (is_read, is_overwritten) = pending.hazards(&step);
            // The hardware does not wait for a flag that is written out of order.
            let reads_flag = step.reads.iter().any(|it| it.start >= FLAGS && meet(from_ref(it), &pending.writes));
            if is_read
                || reads_flag
                || can_overtake && pending.can_be_overtaken
                || meet(&step.writes, &pending.writes)
                || is_unwelcome && !pending.writes.is_empty()
            {
                results |= 1 << token;
            } else if is_overwritten || is_unwelcome {
                sources |= 1 << token;
            }
        }
        step.drains |= leaves;
        let pipe = self.encoding.pipe_of(&step.it, self.platform);
        let is_out_of_order = pipe != Pipe::None && self.encoding.depth(pipe).is_none();
        let last_wait = self.wait_for_tokens(results, sources);
        match last_wait {
            Some(wait) if is_out_of_order => self.wait_alone(wait),
            Some(wait) => (step.it.token, step.it.token_use) = wait,
            None => {}
        }
        if is_out_of_order && !(step.it.ends_thread && (self.encoding.keeps_restrictions)(&step.it, self.platform)) {
            self.set_token(&mut step, pipe);
        }
        let (skip, ends) = (step.skip, step.control == Control::Leave || matches!(step.control, Control::Jump(_)));
        let ends = ends && step.it.predicate == crate::tables::NativePredicate::None;
        let jump = if let Control::Jump(target) = step.control { Some(target) } else { skip };
        self.issue(step, pipe);
        if let Some(label) = jump {
            let (known, is_past) = self.arrivals.entry(label.0).or_insert_with(|| (self.tokens.clone(), false));
            known.iter_mut().zip(&self.tokens).filter(|_| !*is_past).for_each(|(known, own)| known.add(own));
        }
        if ends {
            self.tokens.fill(Pending::default());
        }
    }

    fn arrive(&mut self, label: Label, step: Step) {
        if let Some((brought, _)) = self.arrivals.get(&label.0) {
            self.tokens.iter_mut().zip(brought).for_each(|(own, brought)| own.add(brought));
        }
        self.arrivals.insert(label.0, (self.tokens.clone(), true));
        self.steps.push(step);
    }

    /// Adds waits for these sets of tokens, but for one, which an instruction may be able to carry.
    fn wait_for_tokens(&mut self, results: u32, mut sources: u32) -> Option<(u32, TokenUse)> {
        let members = |set: u32| (0..u32::BITS).filter(move |token| set >> token & 1 == 1);
        let mut late = Vec::new();
        for token in members(sources) {
            let pending = &mut self.tokens[token as usize];
            late.append(&mut pending.late);
            pending.reads.clear();
        }
        members(results).for_each(|token| self.tokens[token as usize] = Pending::default());
        if !late.is_empty() {
            self.wait_for_all(std::mem::take(&mut sources), NativeFunction::AllReads, TokenUse::Sources);
            self.probe(&late);
        }
        let (set, usage) =
            if results.count_ones() == 1 { (results, TokenUse::Result) } else { (sources, TokenUse::Sources) };
        let carried = set.is_power_of_two().then_some((set.trailing_zeros(), usage));
        let kept = carried.map_or(0, |_| set);
        self.wait_for_all(results & !kept, NativeFunction::AllWrites, TokenUse::Result);
        self.wait_for_all(sources & !kept, NativeFunction::AllReads, TokenUse::Sources);
        carried
    }

    fn wait_for_all(&mut self, tokens: u32, function: NativeFunction, usage: TokenUse) {
        match tokens.count_ones() {
            0 => {}
            1 => self.wait_alone((tokens.trailing_zeros(), usage)),
            _ => {
                let mut it = sync(function);
                (it.operands[1].place, it.operands[1].bits) = (OperandPlace::Immediate, tokens.into());
                self.issue(Step::new(it, Control::None), Pipe::None);
            }
        }
    }

    fn wait_alone(&mut self, (token, token_use): (u32, TokenUse)) {
        self.issue(Step::new(Instruction { token, token_use, ..sync(NativeFunction::Nop) }, Control::None), Pipe::None);
    }

    /// Reads an element of each register for no result, and waits for that.
    fn probe(&mut self, registers: &[u32]) {
        for &number in registers {
            let mut it = Instruction { lanes: 1, no_mask: true, ..Instruction::blank(NativeOpcode::Mov) };
            let blank = Operand { r#type: NativeType::Ud, ..it.operands[0] };
            it.operands[0] = Operand { place: OperandPlace::Architecture, stride: 1, ..blank };
            it.operands[1] = Operand { place: OperandPlace::General, number, width: 1, ..blank };
            let pipe = self.encoding.pipe_of(&it, self.platform);
            self.issue(Step::new(it, Control::None), pipe);
        }
        let it = Instruction { distance: 1, distance_pipe: DistancePipe::Integer, ..sync(NativeFunction::Nop) };
        self.pipes[Pipe::Integer as usize].clear();
        self.issue(Step::new(it, Control::None), Pipe::None);
    }

    /// Takes the token that has been free the longest, or else the oldest. That waits for its last holder.
    fn set_token(&mut self, step: &mut Step, pipe: Pipe) {
        let token =
            (0..self.tokens.len()).min_by_key(|&it| (!self.tokens[it].writes.is_empty(), self.set_at[it])).unwrap_or(0);
        (step.it.token, step.it.token_use, self.set_at[token]) = (token as u32, TokenUse::Set, self.steps.len() + 1);
        let (grf, mut late) = (self.platform.grf_bytes(), Vec::new());
        if (self.encoding.late_reads)(&step.it, self.platform) != 0 {
            // The second payload comes first in the list, and its last register must be the last to be probed.
            let registers = step
                .reads
                .iter()
                .filter(|it| it.start < ARCHITECTURE)
                .flat_map(|it| (it.start / grf..it.end / grf).rev());
            late.extend(registers.take(LATE_REGISTERS as usize));
            late.reverse();
        }
        // A message has read its predicate once it is issued. Intel's finalizer mostly does not assume that of `math`.
        let reads = step.reads.iter().filter(|it| it.start < FLAGS || pipe == Pipe::Math).cloned().collect();
        let can_be_overtaken = (self.encoding.can_be_overtaken)(&step.it, self.platform) != 0;
        self.tokens[token] = Pending { reads, writes: step.writes.clone(), is_state: false, late, can_be_overtaken };
    }

    /// Adds the step with the distance that it needs.
    fn issue(&mut self, mut step: Step, pipe: Pipe) {
        let mut needed: Option<(Option<Pipe>, usize)> = None;
        for (&other, queue) in Pipe::ALL.iter().zip(&self.pipes) {
            let is_needed = |pending: &Pending| {
                let (is_read, is_overwritten) = pending.hazards(&step);
                step.drains
                    || pending.is_state
                    || is_read
                    || other != pipe && (is_overwritten || meet(&step.writes, &pending.writes))
            };
            if let Some(distance) = queue.iter().position(is_needed).map(|it| (it + 1).min(LONGEST_DISTANCE)) {
                needed = Some(needed.map_or((Some(other), distance), |(_, known)| (None, known.min(distance))));
            }
        }
        if let Some((awaited, distance)) = needed {
            let awaited = self.set_distance(&mut step.it, awaited, distance as u32);
            let queues = Pipe::ALL.iter().zip(&mut self.pipes).filter(|it| awaited.is_none_or(|pipe| pipe == *it.0));
            queues.for_each(|(_, queue)| queue.truncate(distance - 1));
        }
        if let Some(depth) = self.encoding.depth(pipe) {
            let (reads, writes) = (std::mem::take(&mut step.reads), std::mem::take(&mut step.writes));
            let queue = &mut self.pipes[pipe as usize];
            queue.truncate(depth as usize - 1);
            queue.push_front(Pending { reads, writes, is_state: step.is_state, ..Pending::default() });
        }
        self.steps.push(step);
    }

    /// Gives the pipe that is then waited for, unless that is each.
    fn set_distance(&mut self, it: &mut Instruction, awaited: Option<Pipe>, distance: u32) -> Option<Pipe> {
        it.distance = distance;
        // An exact wait comes first, and then one for all pipes.
        for wanted in [awaited, None] {
            for &name in DistancePipe::ALL.iter().rev() {
                it.distance_pipe = name;
                let key = (it.opcode as u32, name as u8, it.token_use as u8);
                if self.encoding.awaited_pipe(it, self.platform) == wanted
                    && *self.encodable.entry(key).or_insert_with(|| fits(it, self.platform))
                {
                    return wanted;
                }
            }
        }
        (it.distance, it.distance_pipe) = (0, DistancePipe::Inferred);
        let mut alone = sync(NativeFunction::Nop);
        let awaited = self.set_distance(&mut alone, awaited, distance);
        self.steps.push(Step::new(alone, Control::None));
        awaited
    }
}
