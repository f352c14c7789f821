//! Programs.

use std::ffi::{c_char, c_void};
use std::sync::{Arc, Mutex};

use itertools::Itertools;
use opencl_sys::*;
use xegen::simulator::Executable;

use crate::building::{Binary, Build, Form, Origin, check_notify, headers, notify};
use crate::ffi::{Answer, Callback, Handle, Host, In, IntoRaw, Object, Out, Raw, Result, ensure, find, lock, register};
use crate::platform::context::Context;
use crate::platform::device::Device;

pub(crate) struct Program {
    handle: Handle,
    pub context: Arc<Context>,
    state: Mutex<State>,
}

struct State {
    origin: Origin,
    build: Build,
    loaded: Option<Arc<Loaded>>,
    /// Each kernel has a clone.
    attachment: Arc<()>,
}

pub(super) struct Loaded {
    pub executable: Executable,
    pub binary: Binary,
}

impl Object for Program {
    const INVALID: cl_int = CL_INVALID_PROGRAM;

    fn handle(&self) -> &Handle {
        &self.handle
    }
}

impl Program {
    fn new(context: Arc<Context>, origin: Origin, binary: Option<Binary>) -> Arc<Self> {
        let state = State { origin, build: Build::new(binary), loaded: None, attachment: Arc::default() };
        register(|handle| Self { handle, context, state: Mutex::new(state) })
    }

    /// For a new kernel. The program cannot be built again while that has the second.
    pub(super) fn attach(&self) -> Result<(Arc<Loaded>, Arc<()>)> {
        let state = lock(&self.state);
        Ok((state.loaded.clone().ok_or(CL_INVALID_PROGRAM_EXECUTABLE)?, state.attachment.clone()))
    }

    fn rebuild(&self, work: impl FnOnce(&mut Build, &Origin) -> Result<Option<Loaded>>) -> Result {
        let State { origin, build, loaded, attachment } = &mut *lock(&self.state);
        ensure(Arc::strong_count(attachment) == 1, CL_INVALID_OPERATION)?;
        let result = work(build, origin).map(|new| *loaded = new.map(Arc::new));
        loaded.take_if(|_| build.status == CL_BUILD_ERROR);
        result
    }

    fn load(&self, binary: &Binary, log: &mut String) -> std::result::Result<Loaded, crate::building::Refusal> {
        Ok(Loaded { executable: self.context.device.builder.load(binary, log)?, binary: binary.clone() })
    }
}

fn check_devices(count: u32, devices: In<Raw>) -> Result {
    devices.counted(count).ok_or(CL_INVALID_VALUE)?.into_iter().try_for_each(|it| find::<Device>(it).map(drop))
}

pub(crate) fn with_source(
    context: Arc<Context>,
    count: u32,
    strings: In<*const c_char>,
    lengths: In<usize>,
) -> Result<Arc<Program>> {
    Ok(Program::new(context, Origin::of_strings(count, strings, lengths)?, None))
}

pub(crate) fn with_spirv(context: Arc<Context>, bytes: In<c_void>, length: usize) -> Result<Arc<Program>> {
    Ok(Program::new(context, Origin::of_spirv(bytes, length)?, None))
}

pub(crate) fn with_binary(
    context: Arc<Context>,
    count: u32,
    devices: In<Raw>,
    lengths: In<usize>,
    binaries: In<*const u8>,
    statuses: Out<cl_int>,
) -> Result<Arc<Program>> {
    ensure(count > 0, CL_INVALID_VALUE).and(check_devices(count, devices))?;
    let builder = &context.device.builder;
    let given =
        binaries.pointers(1).zip(lengths.read().filter(|&it| it > 0)).and_then(|(all, length)| all[0].list(length));
    let can_load = |it: &Binary| !matches!(it.form, Form::Zebin(_)) || builder.load(it, &mut String::new()).is_ok();
    let read =
        |bytes: Vec<u8>| Binary::from_bytes(&bytes, &builder.plain_options()).filter(can_load).ok_or(CL_INVALID_BINARY);
    let binary = given.ok_or(CL_INVALID_VALUE).and_then(read);
    statuses.set_all(&vec![binary.as_ref().err().copied().unwrap_or(CL_SUCCESS); count as usize]);
    Ok(Program::new(context, Origin::Binary, Some(binary?)))
}

/// The device has none.
pub(crate) fn with_built_in_kernels(_: Arc<Context>, count: u32, devices: In<Raw>, _: In<c_char>) -> Result<Host> {
    check_devices(count, devices).and(Err(CL_INVALID_VALUE))
}

pub(crate) fn specialize(program: Arc<Program>, id: u32, size: usize, value: In<c_void>) -> Result {
    lock(&program.state).origin.specialize(id, size, value)
}

pub(crate) fn build(
    program: Arc<Program>,
    count: u32,
    devices: In<Raw>,
    options: In<c_char>,
    callback: Option<Callback>,
    data: Host,
) -> Result {
    check_devices(count, devices).and(check_notify(callback, data))?;
    let (builder, options) = (&program.context.device.builder, options.text().unwrap_or_default());
    let result = program
        .rebuild(|build, origin| build.build(builder, origin, &options, &|it, log| program.load(it, log)).map(Some));
    notify(program.handle.raw(), callback, data);
    result
}

pub(crate) fn compile(
    program: Arc<Program>,
    count: u32,
    devices: In<Raw>,
    options: In<c_char>,
    header_count: u32,
    header_programs: In<Raw>,
    names: In<*const c_char>,
    callback: Option<Callback>,
    data: Host,
) -> Result {
    check_devices(count, devices).and(check_notify(callback, data))?;
    let headers =
        headers(header_count, header_programs, names, |it| Ok(lock(&find::<Program>(it)?.state).origin.clone()))?;
    let (builder, options) = (&program.context.device.builder, options.text().unwrap_or_default());
    let result = program.rebuild(|build, origin| build.compile(builder, origin, &options, &headers).map(|()| None));
    notify(program.handle.raw(), callback, data);
    result
}

pub(crate) fn link(
    context: Arc<Context>,
    count: u32,
    devices: In<Raw>,
    options: In<c_char>,
    part_count: u32,
    parts: In<Raw>,
    callback: Option<Callback>,
    data: Host,
) -> Result<(Host, Result)> {
    check_devices(count, devices).and(check_notify(callback, data))?;
    let parts = parts.counted(part_count).filter(|it| !it.is_empty()).ok_or(CL_INVALID_VALUE)?;
    let parts: Vec<_> = parts.into_iter().map(|it| lock(&find::<Program>(it)?.state).build.part()).try_collect()?;
    let (program, options) = (Program::new(context, Origin::Link, None), options.text().unwrap_or_default());
    let builder = &program.context.device.builder;
    let result = program.rebuild(|build, _| build.link(builder, &parts, &options, &|it, log| program.load(it, log)));
    ensure(result != Err(CL_INVALID_LINKER_OPTIONS), CL_INVALID_LINKER_OPTIONS)?;
    // The callback may release it.
    let (raw, _) = program.into_raw();
    notify(raw, callback, data);
    Ok((Host::of(raw), result))
}

pub(crate) fn info(program: Arc<Program>, name: cl_program_info) -> Result<Answer> {
    let (state, device) = (lock(&program.state), &program.context.device);
    let kernels = || state.loaded.as_ref().map(|it| it.executable.kernel_names()).ok_or(CL_INVALID_PROGRAM_EXECUTABLE);
    let bytes = || state.build.binary.as_ref().map(|it| it.to_bytes(device.builder.platform)).unwrap_or_default();
    Ok(match name {
        CL_PROGRAM_REFERENCE_COUNT => Answer::uint(program.handle.references()),
        CL_PROGRAM_CONTEXT => Answer::size(program.context.handle().address()),
        CL_PROGRAM_NUM_DEVICES => Answer::uint(1),
        CL_PROGRAM_DEVICES => Answer::size(device.handle().address()),
        CL_PROGRAM_SOURCE => Answer::text(if let Origin::Source(text) = &state.origin { &text[..] } else { &[] }),
        CL_PROGRAM_IL => Answer::of(if let Origin::Spirv(bytes, _) = &state.origin { &bytes[..] } else { &[] }),
        CL_PROGRAM_BINARY_SIZES => Answer::size(bytes().len()),
        CL_PROGRAM_BINARIES => Answer::Scattered(vec![bytes()]),
        CL_PROGRAM_NUM_KERNELS => Answer::size(kernels()?.count()),
        CL_PROGRAM_KERNEL_NAMES => Answer::text(kernels()?.join(";")),
        CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => Answer::truth(false),
        _ => return Err(CL_INVALID_VALUE),
    })
}

pub(crate) fn build_info(program: Arc<Program>, _: Arc<Device>, name: cl_program_build_info) -> Result<Answer> {
    let state = lock(&program.state);
    match name {
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
            Ok(Answer::size(state.loaded.as_ref().map_or(0, |it| it.executable.variable_bytes())))
        }
        _ => state.build.info(name),
    }
}
