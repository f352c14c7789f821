//! The choice of a kernel's SIMD width and of its number of registers.

use rustc_hash::FxHashMap;

use crate::emit::{Plan, Routine};
use crate::ir::{FunctionId, Id, Kernel, Op};
use crate::options::{Options, Registers};
use crate::passes::Loads;
use crate::tables::{Feature, Mark, Platform};

/// For the thread header, and for what the finalizer adds while it makes instructions legal.
const RESERVED_REGISTERS: u32 = 6;

#[derive(Clone)]
pub(crate) struct Width {
    pub lanes: u32,
    pub registers: u32,
    /// More registers would leave no room for the kernel's work-group, so the finalizer may not choose them.
    pub is_capped: bool,
    pub reason: String,
    /// The next width to try, should this one spill. There is none if the width was demanded.
    pub narrower: Option<u32>,
}

/// A free choice is at most `widest`. `loads` is how late any routine's have had to be.
pub(super) fn choose(
    routines: &[Routine],
    loads: Loads,
    kernel: &Kernel,
    options: &Options,
    widest: u32,
) -> Result<Width, String> {
    let platform = options.platform;
    let budget = budget(options);
    let with_room = |lanes, reason: String, narrower: Option<u32>| {
        let may_grow = holds_group(kernel, platform, lanes, platform.most_registers());
        let grows = may_grow && options.registers == Registers::Auto && registers(routines, platform, lanes) > budget;
        let registers = if grows { platform.most_registers() } else { budget };
        Width { lanes, registers, is_capped: !may_grow, reason, narrower }
    };
    let group = group_size(kernel).unwrap_or(u32::MAX);
    if let Some((lanes, reason)) = demanded(routines, kernel, options)? {
        if !holds_group(kernel, platform, lanes, budget) {
            let most = platform.largest_group(lanes, budget);
            return Err(format!(
                "it requires work-groups of {group} work-items, and SIMD{lanes} with {budget} registers allows {most}"
            ));
        }
        return Ok(with_room(lanes, reason.to_owned(), None));
    }

    let widths = free_widths(kernel, options);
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
        } else if loads == Loads::Late
            && Some(&lanes) == widths.last()
            && cramps_loads(routines, platform, lanes, budget - needed)
        {
            format!("; SIMD{lanes} would leave {} for its many loads", budget - needed)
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
    let holding = if widths == platform.simd_widths() { "" } else { " that holds the work-group" };
    width.reason =
        format!("narrowest{holding}: {} of {} registers{wider}", registers(routines, platform, lanes), width.registers);
    Ok(width)
}

/// Whether so many registers hold hardly two of the largest loads, with their addresses. Narrower threads then wait less.
fn cramps_loads(routines: &[Routine], platform: Platform, lanes: u32, free: u32) -> bool {
    let lane_bytes = |Routine { function, plan, .. }: &Routine| {
        let loads =
            function.instructions().filter(|&it| function[it].is_plain_load() && !plan.uniformity.is_uniform(it));
        loads.map(|it| function[it].ty.bytes() + function[function.operand(it, 0)].ty.bytes()).max()
    };
    2 * free * platform.grf_bytes() < 5 * lanes * routines.iter().filter_map(lane_bytes).max().unwrap_or(0)
}

fn budget(options: &Options) -> u32 {
    if let Registers::Exactly(count) = options.registers { count } else { options.platform.grf_count() }
}

fn group_size(kernel: &Kernel) -> Option<u32> {
    kernel.required_work_group_size.map(|size| size.into_iter().fold(1, u32::saturating_mul))
}

/// Whether the driver can launch the kernel's required work-group, if any kernel could have one so large.
fn holds_group(kernel: &Kernel, platform: Platform, lanes: u32, registers: u32) -> bool {
    let items = group_size(kernel).filter(|&items| items <= platform.max_work_group_size());
    items.is_none_or(|items| items <= platform.largest_group(lanes, registers))
}

/// The widths to choose from, from the narrowest.
fn free_widths(kernel: &Kernel, options: &Options) -> &'static [u32] {
    let widths = options.platform.simd_widths();
    let narrowest = widths.iter().position(|&lanes| holds_group(kernel, options.platform, lanes, budget(options)));
    &widths[narrowest.unwrap_or(0)..]
}

fn narrowest(kernel: &Kernel, options: &Options) -> u32 {
    kernel
        .required_sub_group_size
        .or(options.simd)
        .or(free_widths(kernel, options).first().copied())
        .unwrap_or(1)
        .max(1)
}

/// One lane's share of the registers, at the narrowest width that the kernel may get.
pub(super) fn lane_bytes(kernel: &Kernel, options: &Options) -> u64 {
    // An indexed variable may get half, and Intel's finalizer takes none as large as the usual register file.
    let registers = budget(options).min(2 * (options.platform.grf_count() - 1));
    (registers * options.platform.grf_bytes() / narrowest(kernel, options)).into()
}

/// Whether the finalizer cannot make a kernel's nested stack calls safe for fused threads.
pub(super) fn must_run_unfused(routines: &[Routine], platform: Platform, lanes: u32) -> bool {
    // A function is on the stack only where there is recursion.
    lanes > platform.send_lanes() && platform.has(Feature::WaWideFusedCalls) && routines.iter().any(|it| it.is_on_stack)
}

/// Whether a function would take most of the registers at the widest SIMD that it may get.
pub(super) fn is_crowded(plan: &Plan, kernel: &Kernel, options: &Options) -> bool {
    let platform = options.platform;
    let lanes = kernel.required_sub_group_size.or(options.simd).or(platform.simd_widths().last().copied()).unwrap_or(1);
    registers_for(plan.pressure.peak(lanes).0, platform) > platform.grf_count() * 3 / 4
}

/// Whether it would take more than there are at the narrowest, or a few more at another width short of the widest.
pub(super) fn overflows(plan: &Plan, kernel: &Kernel, options: &Options) -> bool {
    let (needed, budget) = (|lanes| registers_for(plan.pressure.peak(lanes).0, options.platform), budget(options));
    let is_free = kernel.required_sub_group_size.or(options.simd).is_none();
    let mut middling = free_widths(kernel, options).iter().rev().skip(1);
    needed(narrowest(kernel, options)) > budget
        || is_free && middling.any(|&lanes| (budget + 1..=budget * 5 / 4).contains(&needed(lanes)))
}

/// Whether another order takes clearly more registers. A few more may be the price of fewer flags.
pub(super) fn is_worse(other: &Plan, plan: &Plan, kernel: &Kernel, options: &Options) -> bool {
    let [other, known] = [other, plan].map(|it| it.pressure.peak(narrowest(kernel, options)).0);
    other > known + known / 16
}

/// The width that the kernel or the user asks for, and which of them it is.
fn demanded(routines: &[Routine], kernel: &Kernel, options: &Options) -> Result<Option<(u32, &'static str)>, String> {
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
