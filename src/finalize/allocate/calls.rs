//! What calls of subroutines add to the pressure.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::census::Demand;
use crate::finalize::code::{Routine, Var};
use crate::finalize::liveness::{Call, Liveness};

/// A subroutine bears the most that any call keeps across it, and a call the most that its subroutine takes.
pub(super) fn add_calls(
    routine: &Routine,
    liveness: &Liveness,
    demand: &Demand,
    pressure: &mut [[i32; 2]],
    file: usize,
) {
    let is_counted = |it: &&Var| usize::from(routine.variables[it.index()].is_flag) == file;
    let load = |call: &Call| call.kept.iter().filter(is_counted).map(|it| demand.0[it.index()] as i32).sum::<i32>();
    let calls: Vec<_> = liveness.calls.iter().map(|it| (it, it.callees[0].start, load(it))).collect();
    let spans: FxHashMap<_, _> = liveness
        .calls
        .iter()
        .map(|it| &it.callees[0])
        .map(|it| (it.start, it.start as usize / 2..it.end as usize / 2))
        .collect();
    // By its first point, what a subroutine bears, and what it takes.
    let own_peak = |span: &Range<usize>| pressure[span.clone()].iter().map(|it| it[file]).max().unwrap_or(0);
    let mut subroutines: FxHashMap<_, _> = spans.iter().map(|(&start, span)| (start, [0, own_peak(span)])).collect();
    for _ in 0..=spans.len() {
        let before = subroutines.clone();
        for &(call, callee, load) in &calls {
            let takes = subroutines[&callee][1];
            let caller = subroutines.entry(call.caller).or_default();
            let bears = caller[0] + load;
            caller[1] = caller[1].max(load + takes);
            subroutines.entry(callee).and_modify(|it| it[0] = it[0].max(bears));
        }
        if subroutines == before {
            break;
        }
    }
    for (call, callee, load) in calls {
        let own = &mut pressure[call.point as usize / 2][file];
        *own = (load + subroutines[&callee][1]).max(*own);
    }
    for (start, span) in spans {
        pressure[span].iter_mut().for_each(|it| it[file] += subroutines[&start][0]);
    }
}
