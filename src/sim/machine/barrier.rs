//! The barriers of a work-group. The plain and the split barrier are a named barrier that all threads take part in.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::order::join;
use super::registers::Shadowed;
use super::thread::Way;

/// The named barriers, then the one for the whole group.
pub(crate) const WHOLE_GROUP: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Signal {
    pub produces: bool,
    pub consumes: bool,
    pub producers: usize,
    pub consumers: usize,
    /// The place of a plain barrier, which all threads must share: a unit and a number.
    pub line: Option<(&'static str, u32)>,
}

#[derive(Default)]
struct Phase {
    first: Option<Signal>,
    producers: usize,
    consumers: Vec<usize>,
    /// The join of the producers' clocks.
    clock: Vec<u32>,
}

#[derive(Clone, Default)]
enum Ticket {
    #[default]
    None,
    Signalled,
    Released(Vec<u32>),
}

#[derive(Default)]
pub(crate) struct Barriers {
    phases: Vec<Phase>,
    /// By barrier, then by thread. A barrier gets its row when it is first signalled.
    tickets: Vec<Vec<Ticket>>,
    /// By address in local memory, the join of the clocks of the atomic operations there.
    atomics: FxHashMap<usize, Vec<u32>>,
    /// By thread, the matrices of `dpasw` that its partner has put its share in, oldest first.
    pub shares: FxHashMap<usize, VecDeque<Shadowed>>,
    /// By thread, the way of its partner at the branches that it has not yet taken itself.
    pub ways: Vec<VecDeque<Way>>,
    /// Each thread's vector clock.
    pub clocks: Vec<Vec<u32>>,
}

impl Barriers {
    pub fn reset(&mut self, threads: usize) {
        self.phases.clear();
        self.tickets.clear();
        self.atomics.clear();
        self.shares.clear();
        self.ways.clear();
        self.ways.resize(threads, VecDeque::new());
        self.clocks.resize(threads, Vec::new());
        for (thread, clock) in self.clocks.iter_mut().enumerate() {
            clock.clear();
            clock.resize(threads, 0);
            clock[thread] = 1;
        }
    }

    pub fn signal(&mut self, id: usize, thread: usize, signal: Signal) -> Result<(), String> {
        let threads = self.clocks.len();
        self.phases.resize_with(WHOLE_GROUP + 1, Phase::default);
        self.tickets.resize(WHOLE_GROUP + 1, Vec::new());
        let (phase, tickets) = (&mut self.phases[id], &mut self.tickets[id]);
        tickets.resize(threads, Ticket::None);
        let first = *phase.first.get_or_insert(signal);
        if (first.producers, first.consumers) != (signal.producers, signal.consumers) {
            return Err(format!("threads disagree on how many take part in named barrier {id}"));
        }
        if let (Some((unit, other)), Some((_, own))) = (first.line, signal.line)
            && other != own
        {
            return Err(format!("not all threads reach this barrier: another waits at the one on {unit} {other}"));
        }
        if signal.consumes {
            if !matches!(tickets[thread], Ticket::None) {
                return Err("a barrier is signalled twice with no wait between".into());
            }
            tickets[thread] = Ticket::Signalled;
            phase.consumers.push(thread);
        }
        if signal.produces {
            phase.producers += 1;
            join(&mut phase.clock, &self.clocks[thread]);
            self.clocks[thread][thread] += 1;
        }
        if phase.producers >= signal.producers && phase.consumers.len() >= signal.consumers {
            let done = std::mem::take(phase);
            for consumer in done.consumers {
                tickets[consumer] = Ticket::Released(done.clock.clone());
            }
        }
        Ok(())
    }

    /// An atomic operation acquires and releases, which is what locks and barriers in software are built from.
    pub fn pass_through(&mut self, address: usize, thread: usize) {
        let own = &mut self.clocks[thread];
        let shared = self.atomics.entry(address).or_insert_with(|| own.clone());
        join(own, shared);
        shared.clone_from(own);
        own[thread] += 1;
    }

    /// Whether the thread may go on.
    pub fn try_wait(&mut self, id: usize, thread: usize) -> Result<bool, String> {
        match self.tickets.get_mut(id).and_then(|tickets| tickets.get_mut(thread)) {
            None | Some(Ticket::None) => Err("a thread waits at a barrier that it has not signalled".into()),
            Some(Ticket::Signalled) => Ok(false),
            Some(ticket) => {
                if let Ticket::Released(clock) = std::mem::take(ticket) {
                    join(&mut self.clocks[thread], &clock);
                }
                Ok(true)
            }
        }
    }
}
