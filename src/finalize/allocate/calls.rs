//! What calls of subroutines add to the pressure.

use rustc_hash::FxHashMap;

use crate::finalize::code::{Routine, Var};
use crate::finalize::liveness::{Call, Liveness};

/// A subroutine bears the most that any call keeps across it, with what that call's own subroutine bears.
pub(super) fn add_calls(
    routine: &Routine,
    liveness: &Liveness,
    demand: &[u32],
    pressure: &mut [[i32; 2]],
    file: usize,
) {
    let is_counted = |it: &&Var| usize::from(routine.variables[it.index()].is_flag) == file;
    let load = |call: &Call| call.kept.iter().filter(is_counted).map(|it| demand[it.index()] as i32).sum::<i32>();
    let calls: Vec<_> = liveness.calls.iter().map(|it| (it.caller, &it.callees[0], load(it))).collect();
    // By a subroutine's first point, its end and what it bears.
    let mut borne: FxHashMap<_, _> = calls.iter().map(|it| (it.1.start, (it.1.end, 0))).collect();
    for _ in 0..borne.len() {
        let before = borne.clone();
        for (caller, callee, load) in &calls {
            let bytes = borne.get(caller).map_or(0, |it| it.1) + load;
            borne.entry(callee.start).and_modify(|it| it.1 = bytes.max(it.1));
        }
        if borne == before {
            break;
        }
    }
    for (start, (end, bytes)) in borne {
        pressure[start as usize / 2..end as usize / 2].iter_mut().for_each(|it| it[file] += bytes);
    }
}
