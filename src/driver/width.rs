//! The choice of a kernel's SIMD width.

use rustc_hash::FxHashMap;

use crate::emit::Routine;
use crate::ir::{FunctionId, Id, Kernel, Op};
use crate::tables::{Mark, Platform};

/// For the thread header, and for what the finalizer adds while it makes instructions legal.
const RESERVED_REGISTERS: u32 = 8;

#[derive(Clone)]
pub(crate) struct Width {
    pub lanes: u32,
    pub reason: String,
}

pub(super) fn choose(
    routines: &[Routine],
    kernel: &Kernel,
    platform: Platform,
    asked: Option<u32>,
) -> Result<Width, String> {
    let widths = platform.simd_widths();
    let mut required = kernel.required_sub_group_size.map(|lanes| (lanes, "required by the kernel"));
    let is_systolic =
        |Routine { function, .. }: &Routine| function.instructions().any(|it| function[it].op.is(Mark::Systolic));
    if routines.iter().any(is_systolic) {
        let lanes = platform.dpas_lanes();
        if let Some((other, _)) = required.filter(|(other, _)| *other != lanes) {
            return Err(format!("it requires SIMD{other}, and a matrix product needs SIMD{lanes}"));
        }
        required = required.or(Some((lanes, "required by its matrix products")));
    }
    if let Some((lanes, reason)) = required.or(asked.map(|lanes| (lanes, "set by --simd"))) {
        if !widths.contains(&lanes) {
            return Err(format!("SIMD{lanes} is {reason}, and the platform's widths are {widths:?}"));
        }
        return Ok(Width { lanes, reason: reason.to_owned() });
    }

    let available = platform.grf_count();
    let group = kernel.required_work_group_size.map_or(u32::MAX, |size| size.into_iter().fold(1, u32::saturating_mul));
    let narrowest = widths.iter().copied().min().unwrap_or(1);
    let mut wider = String::new();
    for &lanes in widths.iter().rev().filter(|&&lanes| lanes > narrowest) {
        let needed = registers(routines, platform, lanes);
        if group <= lanes / 2 {
            wider = format!("; a work-group of {group} would leave SIMD{lanes} half empty");
        } else if needed <= available {
            return Ok(Width { lanes, reason: format!("widest that fits: {needed} of {available} registers{wider}") });
        } else {
            wider = format!("; SIMD{lanes} needs {needed}");
        }
    }
    let needed = registers(routines, platform, narrowest);
    Ok(Width { lanes: narrowest, reason: format!("narrowest: {needed} of {available} registers{wider}") })
}

/// An estimate of the registers that the kernel needs at a width. Callers come before their callees.
pub(crate) fn registers(routines: &[Routine], platform: Platform, lanes: u32) -> u32 {
    let mut peaks: FxHashMap<FunctionId, u64> = FxHashMap::default();
    let mut peak = 0;
    for Routine { id, function, plan, .. } in routines.iter().rev() {
        peak = plan.pressure.peak(lanes).0;
        for call in function.instructions().filter(|&value| function[value].op == Op::Call) {
            let callee = peaks.get(&FunctionId::new(function[call].immediate as usize)).copied().unwrap_or(0);
            peak = peak.max(plan.pressure.at(plan.timeline.written[call]).bytes(lanes) + callee);
        }
        peaks.insert(*id, peak);
    }
    peak.div_ceil(platform.grf_bytes().into()) as u32 + RESERVED_REGISTERS
}
