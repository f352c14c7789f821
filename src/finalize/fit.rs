//! Orders a routine's instructions for its registers, and gives it those.

use std::cmp::Reverse;
use std::ops::Range;

use super::allocate::{Census, Scratch, allocate, flag_bytes, highest, spill_ahead};
use super::build::Builder;
use super::schedule::{Budget, SPARE_FLAG_BYTES, hide_latency, relieve};
use super::tidy::{hoist_headers, tidy};
use crate::tables::RegisterSize;

/// The share of the registers, in hundredths, up to which a kernel has room. Gaps between variables take the rest.
const ROOMY_SHARE: u32 = 85;
/// The scheduler may fill that, or this of the largest file if the kernel has room in it.
const LAST_SHARE: u32 = 89;
/// It has this of the largest if the gaps then leave a variable out.
const CAUTIOUS_SHARE: u32 = 75;
/// Where more than `MANY` variables are large, the gaps are as large as so many of them.
const GAP_BLOCKS: u32 = 3;
const MANY: usize = 16;
/// Variables seldom fill the registers without gaps, so a kernel that leaves fewer than these would spill.
const CROWDED_MARGIN: u32 = 4;

pub(super) struct Fitted {
    /// The byte of its register file at which each variable starts.
    pub addresses: Vec<u32>,
    pub file: RegisterSize,
    /// The scheduler's estimate.
    pub cycles: u32,
}

/// `files` are those that it may have, from the least. The payload ends before the register `first`.
///
/// With `may_yield`, it gives nothing if the pressure says that the routine would spill.
pub(super) fn fit(
    builder: &mut Builder,
    scratch: &mut Scratch,
    files: &[RegisterSize],
    first: u32,
    may_yield: bool,
) -> Result<Option<Fitted>, String> {
    let largest = files[files.len() - 1].registers;
    let room = [share(builder, largest, ROOMY_SHARE), flag_bytes(builder) as i32];
    tidy(builder);
    let mut census = relieved(builder, room);
    if may_yield && census.peak > ((largest - CROWDED_MARGIN) * builder.grf()) as i32 {
        return Ok(None);
    }
    let grf = builder.grf();
    let spare = |body: Range<usize>| ((room[0] - highest(&census.pressure[body])[0]).max(0) as u32 / grf) as usize;
    if hoist_headers(&mut builder.routine, grf, spare) {
        census = Census::of(builder);
    }
    let files = roomy_files(builder, &census, files);
    let mut is_bold = census.peak <= room[0];
    let mut last_room = match spill_ahead(builder, &mut census, scratch, largest)? {
        Some(room) => room,
        None if is_bold => bold_room(builder, &census, largest),
        None => room[0],
    };
    loop {
        let (budgets, needed) = (budgets(builder, files, last_room), census.peak);
        let (least, scheduled, cycles) = hide_latency(builder, census, &budgets);
        // The scheduler gives back what it has taken before anything is spilled.
        let may_spill = !is_bold || scheduled.peak <= needed;
        if let Some((addresses, file)) = allocate(builder, scheduled, scratch, &files[least..], first, may_spill)? {
            return Ok(Some(Fitted { addresses, file, cycles }));
        }
        (last_room, is_bold) = (share(builder, largest, CAUTIOUS_SHARE), false);
        census = relieved(builder, [last_room, room[1]]);
    }
}

/// The bytes that the scheduler may fill of a file in which the kernel has room.
fn bold_room(builder: &Builder, census: &Census, registers: u32) -> i32 {
    let mut large: Vec<_> = census.demand.0.iter().copied().filter(|&it| it > 2 * builder.grf()).collect();
    let common = if large.len() > MANY { *large.select_nth_unstable_by_key(MANY, |&it| Reverse(it)).1 } else { 0 };
    let ungapped = (registers * builder.grf()).saturating_sub(GAP_BLOCKS * common) as i32;
    ungapped.clamp(share(builder, registers, CAUTIOUS_SHARE), share(builder, registers, LAST_SHARE))
}

/// The bytes of so many hundredths of the registers.
fn share(builder: &Builder, registers: u32, hundredths: u32) -> i32 {
    (registers * builder.grf() * hundredths / 100) as i32
}

/// Its census, once it needs no more than `room` if another order can do that.
fn relieved(builder: &mut Builder, room: [i32; 2]) -> Census {
    let census = Census::of(builder);
    if census.peak <= room[0] && census.flag_peak <= room[1] {
        return census;
    }
    relieve(builder, census, room)
}

/// The first of `files` that has room and those after it.
fn roomy_files<'a>(builder: &Builder, census: &Census, files: &'a [RegisterSize]) -> &'a [RegisterSize] {
    let roomy =
        files.iter().position(|it| census.peak <= share(builder, it.registers, ROOMY_SHARE)).unwrap_or(files.len() - 1);
    // Where fewer registers bring no more threads, the scheduler can as well have more.
    &files[files.iter().rposition(|it| it.threads == files[roomy].threads).unwrap_or(roomy)..]
}

fn budgets(builder: &Builder, files: &[RegisterSize], last_room: i32) -> Vec<Budget> {
    let budget = |(index, it): (usize, &RegisterSize)| {
        let general = if index + 1 == files.len() { last_room } else { share(builder, it.registers, ROOMY_SHARE) };
        Budget { limits: [general, flag_bytes(builder) as i32 - SPARE_FLAG_BYTES], threads: it.threads }
    };
    files.iter().enumerate().map(budget).collect()
}
