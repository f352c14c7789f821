//! Tells a thread's trouble in the terms of the source: its line, its work-item, and the variable behind it.

use super::dispatch::Dispatch;
use super::error::Fault;
use super::group::Worker;
use super::walk::Walk;
use crate::sim::machine::thread::Incident;
use crate::sim::machine::trouble::Lane;

impl Dispatch<'_> {
    /// The launch must have ended: this freezes its memory.
    pub(super) fn diagnose(&mut self, index: u64, incident: &Incident) -> Fault {
        let group = self.grid.group(index);
        let (program, mut reason) = (self.device.program, incident.trouble.reason.clone());
        let variable = self.unset_variable(index, incident).and_then(|it| self.device.checks?.variables.get(it));
        match variable {
            Some(name) => reason += &format!("; it comes from {name}, which was not set"),
            None if incident.trouble.is_never_written() => reason += &self.origins_of_garbage(group, incident),
            None => {}
        }
        Fault {
            is_checked: incident.trouble.is_checked || variable.is_some(),
            messages: String::new(),
            reason,
            position: program.steps[incident.step].origin.position,
            unit: program.unit(),
            step: incident.step,
            source: program.source(incident.step),
            group,
            thread: incident.thread,
            global_id: self.global_id(group, incident),
        }
    }

    fn global_id(&self, group: [u32; 3], incident: &Incident) -> [u32; 3] {
        let lanes = self.device.program.steps[incident.step].lanes;
        let lane = match incident.trouble.lane {
            Lane::OfThread(lane) => lane,
            Lane::OfInstruction(lane) if !lanes.no_mask => u32::from(lanes.offset) + lane,
            // What a thread does as a whole, it does for each lane that is on.
            _ => incident.lanes.trailing_zeros(),
        };
        let size = self.grid.size_of(group);
        let walk = Walk::of(self.info, self.platform, size, self.driver);
        let local = walk.item(size, (incident.thread * self.simd()) as u32 + lane);
        [0, 1, 2].map(|axis| self.grid.offset[axis] + group[axis] * self.grid.local[axis] + local[axis])
    }

    /// The end of a message about never-written bits.
    fn origins_of_garbage(&self, group: [u32; 3], incident: &Incident) -> String {
        let (program, mut text) = (self.device.program, String::new());
        if let Some((step, over_read)) = &incident.over_read {
            text += &format!("; it may hold what {} read in an {over_read}", program.place(*step));
        }
        if let Some((step, at)) = incident.unwritten_read {
            let (place, byte) = (program.place(step), self.device.local_byte(at));
            text +=
                &format!("; it may hold what {place} read from local memory, where no work-item had written {byte}");
        }
        if self.loses_local_ids(group) {
            text +=
                "; for this size of work-group, the OpenCL driver's tiles of local ids do not fit the kernel's payload";
        }
        text
    }

    /// Shadow bits do not say where they come from. So the work-group runs again with fewer and fewer variables unset.
    fn unset_variable(&mut self, group: u64, incident: &Incident) -> Option<usize> {
        let all = Vec::from_iter(incident.unset.iter().copied());
        let mut suspects = &all[..];
        if !incident.trouble.is_never_written() || suspects.is_empty() || self.recurs(group, incident.step, &[]) {
            return None;
        }
        while suspects.len() > 1 {
            let (first, second) = suspects.split_at(suspects.len() / 2);
            suspects = if self.recurs(group, incident.step, first) { first } else { second };
        }
        // What the launch has stored may lead the work-group another way.
        (all.len() == 1 || self.recurs(group, incident.step, suspects)).then_some(suspects[0])
    }

    fn recurs(&mut self, group: u64, step: usize, unset: &[usize]) -> bool {
        self.device.memory.freeze();
        (self.device.unset, self.device.keeps_going, self.device.races) = (Some(unset.to_vec()), true, None);
        let mut worker = Worker::default();
        let stop = worker.run(self, group, &|| false).err();
        let mut incidents = worker.complaints.values().chain(stop.as_deref());
        incidents.any(|it| it.step == step && it.trouble.is_never_written())
    }
}
