//! What the simulator sets up for a launch, in the driver's terms, for the tests that compare the two.

use super::dispatch::Dispatch;
use super::request::{Argument, Kernel, Launch};
use super::walk::Walk;
use crate::sim::machine::thread::Thread;
use crate::zeinfo::ProgramData;

/// Of the first work-group.
pub struct Setup {
    pub cross_thread: Vec<u8>,
    /// The part of the cross-thread data that lies in memory, before the local ids.
    pub indirect_bytes: usize,
    /// Where the simulator takes the finalizer's prolog to look for the local ids.
    pub prolog_offset: usize,
    /// The axes that the hardware counts along, if it makes the local ids.
    pub hardware_order: Option<[usize; 3]>,
    /// Each thread's rows of ids.
    pub local_ids: Vec<Vec<u8>>,
    pub has_lost_ids: bool,
    pub local_bytes: usize,
    pub private_bytes: usize,
}

impl Kernel {
    pub fn set_up(&self, launch: &Launch, arguments: &[Argument], data: &mut ProgramData) -> Result<Setup, String> {
        let dispatch = Dispatch::new(self, launch, arguments, data)?;
        let (mut payload, grf) = (dispatch.group_payload([0; 3]), self.program.grf_bytes as usize);
        let rows = |index| {
            dispatch.start_thread(&mut Thread::default(), &mut payload, index);
            payload.bytes[grf..][..dispatch.per_thread_bytes()].to_vec()
        };
        let local_ids = (0..dispatch.group_payload([0; 3]).threads).map(rows).collect();
        let end = self.info.payload_arguments.iter().map(|entry| entry.offset + entry.size).max().unwrap_or(0);
        Ok(Setup {
            cross_thread: (0..end as usize).map(|offset| payload.bytes[dispatch.position(offset)]).collect(),
            indirect_bytes: dispatch.indirect_bytes(),
            prolog_offset: dispatch.prolog_offset(),
            hardware_order: if let Walk::Hardware(order) = payload.walk { Some(order) } else { None },
            local_ids,
            has_lost_ids: payload.has_lost_ids,
            local_bytes: dispatch.local_bytes,
            private_bytes: dispatch.private_bytes,
        })
    }
}
