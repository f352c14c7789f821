//! Finds a launch in the memory of Intel's driver: the command that starts it, and the payload that it points to.

use std::collections::BTreeMap;

const PAGE: usize = 4096;
/// The first dword of `GPGPU_WALKER`, and of `COMPUTE_WALKER` without its flags and its length.
const OLDER_WALKER: u32 = 0x7105_000d;
const WALKER: u32 = 0x7208_0000;
/// The hardware's numbers for the orders that it counts in.
const ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [2, 0, 1], [1, 2, 0], [2, 1, 0]];

/// Pages by their addresses.
pub(super) struct Capture<'a>(BTreeMap<usize, &'a [u8]>);

pub(super) struct Walker {
    /// Where the payload starts in the driver's heap, whose pages are the host's.
    heap_offset: usize,
    pub inline_data: Vec<u8>,
    /// The axes that the hardware counts along, if it makes the local ids.
    pub hardware_order: Option<[usize; 3]>,
    pub simd: u32,
    pub threads: usize,
    pub last_mask: u32,
}

impl<'a> Capture<'a> {
    pub fn new(file: &'a [u8]) -> Self {
        let page = |record: &'a [u8]| (usize::from_le_bytes(*record.first_chunk().unwrap()), &record[8..]);
        Self(file.chunks(8 + PAGE).map(page).collect())
    }

    pub fn read(&self, start: usize, length: usize) -> Vec<u8> {
        (start..start + length).map(|at| self.0.get(&(at / PAGE * PAGE)).map_or(0, |page| page[at % PAGE])).collect()
    }

    fn find(&self, bytes: &[u8]) -> Vec<usize> {
        let finder = memchr::memmem::Finder::new(bytes);
        self.0.iter().flat_map(|(start, page)| finder.find_iter(page).map(move |at| start + at)).collect()
    }

    /// The command that launches this many work-groups along each axis.
    pub fn walker(&self, groups: [u32; 3]) -> Walker {
        let decode = |at: usize| {
            let words: Vec<_> = self.read(at - 2, 160).as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
            let (heap_offset, simd) = (words[3] as usize, 8 << (words[4] >> 30));
            if words[0] == OLDER_WALKER && [7, 10, 12].map(|word| words[word]) == groups {
                let (threads, last_mask) = ((words[4] & 0x3f) as usize + 1, words[13]);
                return Some(Walker {
                    heap_offset,
                    inline_data: Vec::new(),
                    hardware_order: None,
                    simd,
                    threads,
                    last_mask,
                });
            }
            // The command ends with 8 dwords of descriptor, 5 about its completion, and 8 of inline data.
            let end = (words[0] & 0xff) as usize + 2;
            (words[0] & 0xffff_0000 == WALKER && (39..=40).contains(&end) && words[7..10] == groups).then(|| Walker {
                heap_offset,
                inline_data: self.read(at - 2 + 4 * (end - 8), if words[4] >> 25 & 1 == 1 { 32 } else { 0 }),
                hardware_order: (words[4] >> 29 & 1 == 1).then(|| ORDERS[(words[4] >> 22 & 7) as usize]),
                simd,
                threads: (words[end - 21 + 5] & 0x3ff) as usize,
                last_mask: words[5],
            })
        };
        let starts = [OLDER_WALKER, WALKER].into_iter().flat_map(|word| self.find(&word.to_le_bytes()[2..]));
        starts.filter(|at| at % 4 == 2).find_map(decode).expect("the driver has written a command for the launch")
    }

    /// Where the walker's payload may start, given some bytes of it and their offset. The driver has other copies of
    /// the arguments, and one may lie at the same place in its page.
    pub fn payloads(&self, walker: &Walker, marker: &[u8], offset: usize) -> Vec<usize> {
        let starts = self.find(marker).into_iter().map(|at| at + walker.inline_data.len() - offset);
        starts.filter(|start| start % PAGE == walker.heap_offset % PAGE).collect()
    }
}
