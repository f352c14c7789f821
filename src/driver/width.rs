//! The choice of a kernel's SIMD width and of its number of registers.

use rustc_hash::FxHashMap;

use super::backend::BackendOptions;
use super::options::Registers;
use crate::emit::{Plan, Routine};
use crate::ir::{FunctionId, Id, Kernel, Op};
use crate::tables::{Feature, Mark, Platform};

/// For the thread header, and for what the finalizer adds while it makes instructions legal.
const RESERVED_REGISTERS: u32 = 6;

#[derive(Clone)]
pub(crate) struct Width {
    pub lanes: u32,
    pub registers: u32,
    pub reason: String,
    /// The next width to try, should this one spill. There is none if the width was demanded.
    pub narrower: Option<u32>,
}

/// A free choice is at most `widest`.
pub(super) fn choose(
    routines: &[Routine],
    kernel: &Kernel,
    options: &BackendOptions,
    widest: u32,
) -> Result<Width, String> {
    let platform = options.platform;
    let budget = if let Registers::Exactly(count) = options.registers { count } else { platform.grf_count() };
    let with_room = |lanes, reason: String, narrower| {
        let grows = options.registers == Registers::Auto && registers(routines, platform, lanes) > budget;
        Width { lanes, registers: if grows { platform.max_grf_count() } else { budget }, reason, narrower }
    };
    if let Some((lanes, reason)) = demanded(routines, kernel, options)? {
        return Ok(with_room(lanes, reason.to_owned(), None));
    }

    let group = kernel.required_work_group_size.map_or(u32::MAX, |size| size.into_iter().fold(1, u32::saturating_mul));
    let widths = platform.simd_widths();
    let mut wider = String::new();
    for (&lanes, &narrower) in widths.iter().skip(1).zip(widths).rev() {
        let needed = registers(routines, platform, lanes);
        wider = if lanes > widest {
            format!("; SIMD{lanes} spilled")
        } else if must_run_unfused(routines, platform, lanes) {
            format!("; fused threads cannot nest calls at SIMD{lanes}")
        } else if group <= lanes / 2 {
            format!("; a work-group of {group} would leave SIMD{lanes} half empty")
        } else if needed > budget {
            format!("; SIMD{lanes} needs {needed}")
        } else {
            return Ok(with_room(
                lanes,
                format!("widest that fits: {needed} of {budget} registers{wider}"),
                Some(narrower),
            ));
        };
    }
    let lanes = widths.first().copied().ok_or("the platform has no SIMD width")?;
    let mut width = with_room(lanes, String::new(), None);
    width.reason =
        format!("narrowest: {} of {} registers{wider}", registers(routines, platform, lanes), width.registers);
    Ok(width)
}

/// Whether the finalizer cannot make a kernel's nested stack calls safe for fused threads.
pub(super) fn must_run_unfused(routines: &[Routine], platform: Platform, lanes: u32) -> bool {
    // A function is on the stack only where there is recursion.
    lanes > platform.send_lanes() && platform.has(Feature::WaWideFusedCalls) && routines.iter().any(|it| it.is_on_stack)
}

/// Whether a function would take most of the registers at the widest SIMD that it may get.
pub(super) fn is_crowded(plan: &Plan, kernel: &Kernel, options: &BackendOptions) -> bool {
    let platform = options.platform;
    let lanes = kernel.required_sub_group_size.or(options.simd).or(platform.simd_widths().last().copied()).unwrap_or(1);
    registers_for(plan.pressure.peak(lanes).0, platform) > platform.grf_count() * 3 / 4
}

/// Whether it would take more than there are at the narrowest.
pub(super) fn overflows(plan: &Plan, kernel: &Kernel, options: &BackendOptions) -> bool {
    let platform = options.platform;
    let lanes =
        kernel.required_sub_group_size.or(options.simd).or(platform.simd_widths().first().copied()).unwrap_or(1);
    let available = if let Registers::Exactly(count) = options.registers { count } else { platform.grf_count() };
    registers_for(plan.pressure.peak(lanes).0, platform) > available
}

/// The width that the kernel or the user asks for, and which of them it is.
fn demanded(
    routines: &[Routine],
    kernel: &Kernel,
    options: &BackendOptions,
) -> Result<Option<(u32, &'static str)>, String> {
    let mut required = kernel.required_sub_group_size.map(|lanes| (lanes, "required by the kernel"));
    let is_systolic =
        |Routine { function, .. }: &Routine| function.instructions().any(|it| function[it].op.is(Mark::Systolic));
    if routines.iter().any(is_systolic) {
        let lanes = options.platform.dpas_lanes();
        if let Some((other, _)) = required.filter(|(other, _)| *other != lanes) {
            return Err(format!("it requires SIMD{other}, and a matrix product needs SIMD{lanes}"));
        }
        required = required.or(Some((lanes, "required by its matrix products")));
    }
    let widths = options.platform.simd_widths();
    match required.or(options.simd.map(|lanes| (lanes, "set by --simd"))) {
        Some((lanes, reason)) if !widths.contains(&lanes) => {
            Err(format!("SIMD{lanes} is {reason}, and the platform's widths are {widths:?}"))
        }
        demanded => Ok(demanded),
    }
}

/// An estimate of the registers that the kernel needs at a width. Callers come before their callees.
pub(super) fn registers(routines: &[Routine], platform: Platform, lanes: u32) -> u32 {
    let mut peaks: FxHashMap<FunctionId, u64> = FxHashMap::default();
    let mut peak = 0;
    for Routine { id, function, plan, .. } in routines.iter().rev() {
        peak = plan.pressure.peak(lanes).0;
        for call in function.instructions().filter(|&value| routines.len() > 1 && function[value].op == Op::Call) {
            let callee = peaks.get(&FunctionId::new(function[call].immediate as usize)).copied().unwrap_or(0);
            peak = peak.max(plan.pressure.at(plan.timeline.written[call]).bytes(lanes) + callee);
        }
        peaks.insert(*id, peak);
    }
    registers_for(peak, platform)
}

pub(super) fn registers_for(live_bytes: u64, platform: Platform) -> u32 {
    live_bytes.div_ceil(platform.grf_bytes().into()) as u32 + RESERVED_REGISTERS
}
