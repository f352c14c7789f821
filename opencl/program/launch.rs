//! Launching a kernel.

use std::io::Write;
use std::sync::{Arc, Mutex};

use opencl_sys::*;
use xegen::simulator::{Argument, Range};

use super::kernel::{Kernel, Value};
use crate::ffi::{In, Out, Raw, Result, ensure, lock};
use crate::memory::object::Memory;
use crate::platform::queue::{Command, Queue};

/// The kernels and the lines at which a launch has gone on after a fault. Each is told once.
static TOLD: Mutex<std::collections::BTreeSet<(String, String)>> = Mutex::new(std::collections::BTreeSet::new());

fn padded(values: &[usize], rest: u64) -> [u64; 3] {
    std::array::from_fn(|axis| values.get(axis).map_or(rest, |&it| it as u64))
}

/// With its work-group chosen.
fn range(kernel: &Kernel, dimensions: u32, offset: In<usize>, global: In<usize>, local: In<usize>) -> Result<Range> {
    ensure((1..=3).contains(&dimensions), CL_INVALID_WORK_DIMENSION)?;
    let dimensions = dimensions as usize;
    // Null stands for no work-item.
    let global = padded(&global.list(dimensions).unwrap_or(vec![0]), 1);
    let (offset, limit) = (padded(&offset.list(dimensions).unwrap_or_default(), 0), u64::from(u32::MAX));
    ensure(global.iter().all(|&it| it <= limit), CL_INVALID_GLOBAL_WORK_SIZE)?;
    ensure((0..3).all(|axis| offset[axis] <= limit - global[axis]), CL_INVALID_GLOBAL_OFFSET)?;
    let (range, required) =
        (Range { dimensions, global, local: None, offset }, kernel.required_group().map(|it| padded(&it, 1)));
    let local = local.list(dimensions).map(|it| padded(&it, 1)).or(required).unwrap_or_else(|| range.usual_group());
    if !global.contains(&0) {
        let most = kernel.program.context.device.description.work_group_size.into();
        ensure(local.iter().all(|&it| it <= most), CL_INVALID_WORK_ITEM_SIZE)?;
        let divides =
            kernel.loaded.binary.allows_remainders || (0..3).all(|axis| global[axis].is_multiple_of(local[axis]));
        let fits = (1..=kernel.largest_group() as u64).contains(&local.iter().product());
        ensure(divides && fits && required.is_none_or(|it| it == local), CL_INVALID_WORK_GROUP_SIZE)?;
    }
    Ok(Range { local: Some(local), ..range })
}

/// Also the objects, which must live until the launch has ended.
fn arguments(kernel: &Kernel) -> Result<(Vec<Argument>, Vec<Arc<Memory>>)> {
    let (values, mut objects) = (lock(&kernel.values).clone(), Vec::new());
    let argument = |value: Option<Value>| match value.ok_or(CL_INVALID_KERNEL_ARGS)? {
        Value::Plain(argument) => Ok(argument),
        Value::Memory(memory) => {
            let parts = &objects.push_mut(memory.upgrade().ok_or(CL_INVALID_MEM_OBJECT)?).parts;
            Ok(match parts.image {
                Some(image) => Argument::StoredImage(image.layout, image.pitches[0], parts.storage.clone()),
                None => Argument::Stored(parts.storage.clone()),
            })
        }
    };
    Ok((values.into_iter().map(argument).collect::<Result<_>>()?, objects))
}

fn print(text: &[u8]) {
    // SAFETY: null stands for all of C's streams, where the application's earlier output may wait.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    let mut output = std::io::stdout().lock();
    _ = output.write_all(text).and_then(|()| output.flush());
}

fn launch(command: Command, kind: cl_command_type, kernel: &Kernel, range: Range) -> Result {
    let (mut arguments, objects) = arguments(kernel)?;
    let (context, loaded, name) = (kernel.program.context.clone(), kernel.loaded.clone(), kernel.info.name.clone());
    ensure(kernel.local_bytes() <= context.device.description.local_bytes as usize, CL_OUT_OF_RESOURCES)?;
    let shared = Vec::from_iter(lock(&context.shared).values().cloned());
    command.try_to(kind, move || {
        let _objects = objects;
        if range.global.contains(&0) {
            return Ok(());
        }
        let report =
            |severity, fault| context.report(&format!("{severity}: kernel `{name}`: {}", loaded.binary.explain(fault)));
        let result = loaded.executable.run(&name, range, &mut arguments, &shared);
        let outcome = result.as_ref().map_err(|fault| report("error", fault)).map_err(|()| CL_OUT_OF_RESOURCES)?;
        for fault in &outcome.faults {
            let place = fault.place.as_ref().map(ToString::to_string).unwrap_or_default();
            if lock(&TOLD).insert((name.clone(), place)) {
                report("warning", fault);
            }
        }
        if !outcome.printed.is_empty() {
            print(&outcome.printed);
        }
        Ok(())
    })
}

pub(crate) fn over_range(
    queue: Arc<Queue>,
    kernel: Arc<Kernel>,
    dimensions: u32,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    count: u32,
    list: In<Raw>,
    event: Out<Raw>,
) -> Result {
    queue.context.expect(&kernel.program.context)?;
    let range = range(&kernel, dimensions, offset, global, local)?;
    launch(queue.command(count, list, event)?, CL_COMMAND_NDRANGE_KERNEL, &kernel, range)
}

pub(crate) fn task(queue: Arc<Queue>, kernel: Arc<Kernel>, count: u32, list: In<Raw>, event: Out<Raw>) -> Result {
    queue.context.expect(&kernel.program.context)?;
    ensure(kernel.required_group().is_none_or(|it| it == [1; 3]), CL_INVALID_WORK_GROUP_SIZE)?;
    let range = Range { dimensions: 1, global: [1; 3], local: Some([1; 3]), offset: [0; 3] };
    launch(queue.command(count, list, event)?, CL_COMMAND_TASK, &kernel, range)
}

pub(crate) fn suggest_group(
    queue: Arc<Queue>,
    kernel: Arc<Kernel>,
    dimensions: u32,
    offset: In<usize>,
    global: In<usize>,
    local: Out<usize>,
) -> Result {
    queue.context.expect(&kernel.program.context)?;
    let range = range(&kernel, dimensions, offset, global, In::NULL)?;
    ensure(!range.global.contains(&0), CL_INVALID_GLOBAL_WORK_SIZE).and(ensure(!local.is_null(), CL_INVALID_VALUE))?;
    local.set_all(&range.local.unwrap_or_default().map(|it| it as usize)[..range.dimensions]);
    Ok(())
}
