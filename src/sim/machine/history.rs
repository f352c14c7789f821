//! The last accesses to each place of a buffer, from which races on global memory are found.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Mutex, OnceLock};

use super::order::{Event, Observer, Publications};
use super::storage::Storage;

const PAGE_BYTES: usize = 1024;
/// The memory that the histories of a launch may take. Places that are first used after that have none.
const MOST_BYTES: usize = 1 << 28;

/// The widths of a stamp's fields. One bit is left, for [`Stamp::KEEPS_VALUE`].
const GROUP_BITS: u32 = 22;
const THREAD_BITS: u32 = 7;
const TIME_BITS: u32 = 16;
const STEP_BITS: u32 = 18;

/// An access in one word, so that work-groups need no lock to read it. Zero is none.
#[derive(Clone, Copy, PartialEq)]
struct Stamp(u64);

impl Stamp {
    const KEEPS_VALUE: u64 = 1 << 63;

    /// A time that does not fit is taken for an earlier one, which hides races and adds none.
    #[inline]
    fn of(Event { group, thread, time }: Event, step: usize) -> Option<Self> {
        let (thread, step, time) = (thread as u64, step as u64, u64::from(time).min((1 << TIME_BITS) - 1));
        let fits = group >> GROUP_BITS | thread >> THREAD_BITS | step >> STEP_BITS == 0;
        fits.then_some(Self(((group << THREAD_BITS | thread) << TIME_BITS | time) << STEP_BITS | step))
    }

    #[inline]
    fn field(self, start: u32, bits: u32) -> u64 {
        self.0 >> start & ((1 << bits) - 1)
    }

    #[inline]
    fn event(self) -> Option<Event> {
        (self.0 != 0).then(|| Event {
            group: self.field(STEP_BITS + TIME_BITS + THREAD_BITS, GROUP_BITS),
            thread: self.field(STEP_BITS + TIME_BITS, THREAD_BITS) as usize,
            time: self.field(STEP_BITS, TIME_BITS) as u32,
        })
    }

    fn keeps_value(self) -> bool {
        self.0 & Self::KEEPS_VALUE != 0
    }
}

/// Of a word or of a byte.
#[derive(Default)]
struct Cell {
    write: AtomicU64,
    /// Those of two threads: whichever writes next, one of them is another's.
    reads: [AtomicU64; 2],
}

struct Page {
    words: Box<[Cell]>,
    /// For the accesses that are not of whole words.
    bytes: OnceLock<Option<Box<[Cell]>>>,
    /// Held while a value and its stamp change.
    writing: Mutex<()>,
}

/// What the buffers of a launch share.
#[derive(Default)]
pub(crate) struct Races {
    pub publications: Publications,
    /// The work-groups along each axis.
    pub groups: [u32; 3],
    pub forgives_fences: bool,
    taken_bytes: AtomicUsize,
}

impl Races {
    pub fn over(groups: [u32; 3], forgives_fences: bool) -> Self {
        Self { groups, forgives_fences, ..Self::default() }
    }

    fn cells(&self, count: usize) -> Option<Box<[Cell]>> {
        let has_room = self.taken_bytes.fetch_add(count * size_of::<Cell>(), Relaxed) < MOST_BYTES;
        has_room.then(|| std::iter::repeat_with(Cell::default).take(count).collect())
    }
}

/// The earlier access that one races with.
pub(crate) struct Conflict {
    pub byte: usize,
    pub event: Event,
    pub step: usize,
    pub is_write: bool,
}

/// A thread at one of its steps.
pub(crate) struct Visitor<'a> {
    pub observer: Observer<'a>,
    pub step: usize,
    pub races: &'a Races,
}

impl Visitor<'_> {
    #[inline]
    fn check(&self, stamp: Stamp, is_write: bool, byte: usize) -> Result<(), Conflict> {
        match stamp.event().filter(|&event| !self.observer.follows(event, is_write, &self.races.publications)) {
            Some(event) => Err(Conflict { byte, event, step: stamp.field(0, STEP_BITS) as usize, is_write }),
            None => Ok(()),
        }
    }
}

#[derive(Default)]
pub(crate) struct History {
    pages: OnceLock<Box<[OnceLock<Option<Page>>]>>,
    is_written: AtomicBool,
}

/// The start and the size of each word of an access, or else of each byte.
#[inline]
fn units(at: usize, size: u32) -> impl Iterator<Item = (usize, usize)> {
    let unit = if (at | size as usize).is_multiple_of(4) { 4 } else { 1 };
    (at..at + size as usize).step_by(unit).map(move |at| (at, unit))
}

impl Page {
    /// The cell that records a unit, and all that overlap it.
    #[inline]
    fn cells(&self, at: usize, unit: usize, races: &Races) -> (Option<&Cell>, impl Iterator<Item = &Cell>) {
        let (at, word) = (at % PAGE_BYTES, &self.words[at % PAGE_BYTES / 4]);
        let bytes = if unit == 1 { Some(self.bytes.get_or_init(|| races.cells(PAGE_BYTES))) } else { self.bytes.get() };
        let bytes = bytes.and_then(Option::as_ref).map_or(&[][..], |all| &all[at..at + unit]);
        (if unit == 1 { bytes.first() } else { Some(word) }, std::iter::once(word).chain(bytes))
    }
}

impl History {
    #[inline]
    fn page(&self, storage: &Storage, at: usize, races: &Races) -> Option<&Page> {
        let count = storage.size().div_ceil(PAGE_BYTES);
        let pages = self.pages.get_or_init(|| std::iter::repeat_with(OnceLock::new).take(count).collect());
        let new =
            || Some(Page { words: races.cells(PAGE_BYTES / 4)?, bytes: OnceLock::new(), writing: Mutex::new(()) });
        pages[at / PAGE_BYTES].get_or_init(new).as_ref()
    }

    /// Most buffers are never written, so until one is, only the first work-group's reads of it are kept.
    #[inline]
    pub fn keeps_reads_of(&self, group: u64) -> bool {
        group == 0 || self.is_written.load(Relaxed)
    }

    /// An atomic operation counts as one too, since it races only with a plain write.
    pub fn read(&self, storage: &Storage, at: usize, size: u32, who: &Visitor) -> Result<(), Conflict> {
        let Some(stamp) = Stamp::of(who.observer.now(), who.step) else { return Ok(()) };
        for (at, unit) in units(at, size) {
            let Some(page) = self.page(storage, at, who.races) else { continue };
            let (own, overlapping) = page.cells(at, unit, who.races);
            for write in overlapping.map(|cell| Stamp(cell.write.load(Relaxed))).filter(|it| !it.keeps_value()) {
                who.check(write, true, at)?;
            }
            let Some(Cell { reads, .. }) = own else { continue };
            let [first, second] = reads.each_ref().map(|read| Stamp(read.load(Relaxed)).event());
            let is_covered = |read: Option<Event>| read.is_none_or(|it| who.observer.follows_in_group(it, false));
            let are_of_one_other =
                first.zip(second).is_some_and(|(a, b)| a.group == b.group && a.group != who.observer.group);
            if is_covered(first) {
                reads[0].store(stamp.0, Relaxed);
            } else if is_covered(second) || are_of_one_other {
                reads[1].store(stamp.0, Relaxed);
            }
        }
        Ok(())
    }

    /// Also stores the value. Writing what is there already harms no reader, and no writer of the same.
    pub fn write(&self, storage: &Storage, at: usize, size: u32, value: u64, who: &Visitor) -> Result<(), Conflict> {
        if !self.is_written.load(Relaxed) {
            self.is_written.store(true, Relaxed);
        }
        let (start, stamp, mut result) = (at, Stamp::of(who.observer.now(), who.step), Ok(()));
        for (at, unit) in units(at, size) {
            let value = value >> (8 * (at - start)) & u64::MAX >> (64 - 8 * unit);
            let page = self.page(storage, at, who.races);
            let _exclusive = page.map(|page| page.writing.lock());
            let keeps_value = storage.get(at, unit as u32) == value;
            storage.set(at, unit as u32, value);
            let Some((page, stamp)) = page.zip(stamp) else { continue };
            let (own, overlapping) = page.cells(at, unit, who.races);
            for cell in overlapping.filter(|_| !keeps_value) {
                result = result.and_then(|()| who.check(Stamp(cell.write.load(Relaxed)), true, at));
                for read in &cell.reads {
                    result = result.and_then(|()| who.check(Stamp(read.load(Relaxed)), false, at));
                }
            }
            let Some(Cell { write, .. }) = own else { continue };
            let last = Stamp(write.load(Relaxed));
            if !keeps_value {
                write.store(stamp.0, Relaxed);
            } else if last.0 == 0 || last.keeps_value() || who.check(last, true, at).is_err() {
                write.store(stamp.0 | Stamp::KEEPS_VALUE, Relaxed);
            }
        }
        result
    }
}
