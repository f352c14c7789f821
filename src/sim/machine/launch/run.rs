//! Runs the work-groups of a launch, and collects what they leave.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use itertools::Itertools;
use rayon::prelude::*;
use zerocopy::FromBytes;

use super::dispatch::{Dispatch, segment_address};
use super::error::{Error, Fault};
use super::group::Worker;
use super::layout::{AssertHeader, PrintfHeader};
use super::range::{Grid, Range};
use super::request::{Argument, GlobalRaces, Kernel, Launch};
use super::walk::{Driver, Walk};
use crate::sim::machine::cost::{Cost, Costs, Kind};
use crate::sim::machine::execute::{EXCEPTION, Work};
use crate::sim::machine::history::Races;
use crate::sim::machine::memory::Allocation;
use crate::sim::machine::thread::Incident;
use crate::zeinfo::{ProgramData, Segment};

const MOST_COMPLAINTS: usize = 16;

/// What a launch leaves beside its buffers.
#[derive(Default)]
pub struct Outcome {
    pub printed: Vec<u8>,
    pub work: Work,
    pub(crate) profile: Profile,
    /// Of a launch that keeps going: the first at each line.
    pub(crate) faults: Vec<Fault>,
}

/// Empty unless the launch asks for it.
#[derive(Default)]
pub(crate) struct Profile {
    /// By the file and the line, where a step has them.
    pub lines: BTreeMap<(Option<(String, u32)>, Kind), Cost>,
    /// Those in which the systolic pipe is busy.
    pub systolic_cycles: u64,
}

impl Kernel {
    fn profile(&self, costs: Costs) -> Profile {
        let mut profile = Profile::default();
        for ((step, kind), cost) in costs {
            *profile.lines.entry((self.program.source(step), kind)).or_default() += cost;
            let product = self.program.timings.get(step).filter(|_| kind == Kind::Matrix);
            profile.systolic_cycles += product.map_or(0, |it| cost.instructions * u64::from(it.occupancy));
        }
        profile
    }

    /// Whether Level Zero gives the work-items of a launch to other lanes than OpenCL does.
    pub fn drivers_differ(&self, range: Range) -> bool {
        let differs = |size| {
            let [first, second] =
                [Driver::OpenCl, Driver::LevelZero].map(|it| Walk::of(&self.info, self.platform, size, it));
            first != second
        };
        Grid::new(range, &self.info, self.platform).is_ok_and(|grid| grid.sizes().any(differs))
    }

    /// Runs the kernel. Buffers, images and program-scope variables are updated in place.
    pub fn run(&self, launch: &Launch, arguments: &mut [Argument], data: &mut ProgramData) -> Result<Outcome, Error> {
        let mut dispatch = Dispatch::new(self, launch, arguments, data).map_err(Error::Launch)?;
        let groups = dispatch.grid.group_total();
        let races = || Races::over(dispatch.grid.groups, launch.global_races == GlobalRaces::ForgivingFences);
        dispatch.device.races = (launch.global_races != GlobalRaces::Ignored).then(races);
        // The fault of the first work-group wins, so the report does not depend on the schedule.
        let first_fault = AtomicU64::new(u64::MAX);
        let total = Mutex::new((Work::default(), Costs::default(), BTreeMap::<usize, (u64, Incident)>::new()));
        let run = |worker: &mut Worker, index: u64| {
            let result = worker.run(&dispatch, index, &|| first_fault.load(Relaxed) < index);
            if let Ok(work) = result {
                let (total, costs, complaints) = &mut *total.lock().expect("no thread panics while it adds");
                *total += work;
                worker.costs.iter().for_each(|(&step, &cost)| *costs.entry(step).or_default() += cost);
                while let Some((step, incident)) = worker.complaints.pop_first() {
                    if complaints.get(&step).is_none_or(|known| index < known.0) {
                        complaints.insert(step, (index, incident));
                    }
                }
            }
            (launch.progress)(groups);
            result.inspect_err(|_| _ = first_fault.fetch_min(index, Relaxed)).err().map(|incident| (index, incident))
        };
        let stop = (0..groups).into_par_iter().map_init(Worker::default, run).find_map_first(|stop| stop);
        if let Some((index, incident)) = stop {
            let mut fault = dispatch.diagnose(index, &incident);
            if let Some((reason, messages)) = dispatch.complaint(data).filter(|_| fault.reason == EXCEPTION) {
                (fault.reason, fault.messages) = (reason.to_owned(), messages);
            }
            return Err(Error::Fault(fault.into()));
        }
        dispatch.copy_back(arguments, data);
        let ((work, costs, complaints), printed) =
            (total.into_inner().expect("no thread panics while it adds"), dispatch.printed(data));
        // An unrolled loop has many steps for a line.
        let place = |&(&step, _): &(&usize, _)| self.program.source(step).ok_or(step);
        let firsts = complaints.iter().unique_by(place).map(|(_, first)| first).take(MOST_COMPLAINTS);
        let faults = firsts.map(|(index, incident)| dispatch.diagnose(*index, incident)).collect();
        Ok(Outcome { printed, work, profile: self.profile(costs), faults })
    }
}

impl Dispatch<'_> {
    fn printed(&self, data: &ProgramData) -> Vec<u8> {
        let buffer = self.printf_buffer.and_then(|address| self.device.memory.near(address)).map(Allocation::contents);
        let buffer = buffer.unwrap_or_default();
        let Ok((header, _)) = PrintfHeader::read_from_prefix(&buffer) else { return Vec::new() };
        render(&buffer, size_of::<PrintfHeader>()..header.next_record.get() as usize, data)
    }

    /// Why the kernel raised an exception, if the assert buffer says, and the messages there.
    fn complaint(&self, data: &ProgramData) -> Option<(&'static str, String)> {
        let buffer = self.device.memory.near(self.assert_buffer?)?.contents();
        let (header, _) = AssertHeader::read_from_prefix(&buffer).ok()?;
        let reason = match header.reason.get() {
            AssertHeader::ASSERTION => "an assertion failed",
            AssertHeader::STACK_OVERFLOW => {
                "a work-item's stack overflowed; `-cl-xegen-stack-size=BYTES` sets its size"
            }
            _ => return None,
        };
        let messages = render(&buffer, size_of::<AssertHeader>()..header.next_record.get() as usize, data);
        Some((reason, String::from_utf8_lossy(&messages).into_owned()))
    }

    fn copy_back(&self, arguments: &mut [Argument], data: &mut ProgramData) {
        let contents = |address| self.device.memory.near(address).map(Allocation::contents).unwrap_or_default();
        for (argument, &address) in arguments.iter_mut().zip(&self.addresses) {
            if let Argument::Buffer(bytes) | Argument::Image(_, bytes) = argument {
                *bytes = contents(address);
            }
        }
        data.globals = contents(segment_address(data, Segment::Global));
    }
}

/// A kernel counts the records that did not fit, so `used` may end past the buffer.
fn render(buffer: &[u8], used: std::ops::Range<usize>, data: &ProgramData) -> Vec<u8> {
    let records = buffer.get(used.start..used.end.min(buffer.len())).unwrap_or_default();
    let start = segment_address(data, Segment::Strings);
    super::printf::render(records, |address| data.constants.get(address.checked_sub(start)? as usize..))
}
