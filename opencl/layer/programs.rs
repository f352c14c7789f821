//! The functions on programs. Those of a program without a shadow go on to the driver.

use std::ffi::{c_char, c_void};

use opencl_sys::*;

use super::driver::{ask, binaries, call, check, create};
use super::shadow::{self, Shadow, Target};
use crate::building::{Binary, Origin, check_notify, headers, notify};
use crate::ffi::{Answer, Callback, Host, In, Out, Raw, Result, ensure, lock};

/// Gives the driver's program a shadow, if it can have one.
fn shadowed(context: Raw, origin: Origin, make: impl FnOnce() -> Result<Host>) -> Result<Host> {
    let (shadow, program) = (Shadow::new(context, origin)?, make()?);
    Ok(shadow.map_or(program, |it| it.attach(program)))
}

pub(super) fn with_source(context: Raw, count: u32, strings: In<*const c_char>, lengths: In<usize>) -> Result<Host> {
    shadowed(context, Origin::of_strings(count, strings, lengths)?, || {
        create!(clCreateProgramWithSource(context, count, strings.raw().cast_mut(), lengths.raw()))
    })
}

pub(super) fn with_spirv(context: Raw, bytes: In<c_void>, length: usize) -> Result<Host> {
    let make = || create!(clCreateProgramWithIL(context, bytes.raw(), length));
    Origin::of_spirv(bytes, length).map_or_else(|_| make(), |origin| shadowed(context, origin, make))
}

/// The driver loads an executable itself. An object or a library is in our own form.
pub(super) fn with_binary(
    context: Raw,
    count: u32,
    devices: In<Raw>,
    lengths: In<usize>,
    given: In<*const u8>,
    statuses: Out<cl_int>,
) -> Result<Host> {
    let each =
        given.pointers(count as usize).into_iter().flatten().zip(lengths.list(count as usize).unwrap_or_default());
    let each: Vec<_> = each.map(|(start, length)| start.list(length).unwrap_or_default()).collect();
    let shadow = each.iter().any(|it| Binary::is_own(it)).then(|| Shadow::new(context, Origin::Binary)).transpose()?;
    let Some(mut shadow) = shadow.flatten() else {
        return create!(clCreateProgramWithBinary(
            context,
            count,
            devices.raw(),
            lengths.raw(),
            given.raw().cast_mut(),
            statuses.raw()
        ));
    };
    let mut codes = Vec::new();
    for (device, bytes) in devices.counted(count).ok_or(CL_INVALID_VALUE)?.into_iter().zip(each) {
        let index = shadow.target(device)?;
        let Target { builder, build, .. } = &mut shadow.targets[index];
        build.binary = Binary::from_bytes(&bytes, &builder.plain_options());
        codes.push(if build.binary.is_some() { CL_SUCCESS } else { CL_INVALID_BINARY });
    }
    statuses.set_all(&codes);
    codes.into_iter().try_for_each(check).and_then(|()| shadow.attach_to_blank())
}

pub(super) fn specialize(program: Raw, id: u32, size: usize, value: In<c_void>) -> Result {
    match shadow::of(program) {
        Some(shadow) => lock(&shadow).origin.specialize(id, size, value),
        None => check(call!(clSetProgramSpecializationConstant(program, id, size, value.raw()))),
    }
}

pub(super) fn build(
    program: Raw,
    count: u32,
    devices: In<Raw>,
    options: In<c_char>,
    callback: Option<Callback>,
    data: Host,
) -> Result {
    let Some(shadow) = shadow::of(program) else {
        return check(call!(clBuildProgram(program, count, devices.raw(), options.raw(), callback, data.raw())));
    };
    check_notify(callback, data)?;
    let options = options.text().unwrap_or_default();
    let result = lock(&shadow).rebuild(
        count,
        devices,
        |builder, build, origin, _| build.build(builder, origin, &options, &|it, log| builder.zebin(it, log)).map(Some),
        CL_BUILD_PROGRAM_FAILURE,
    );
    notify(program, callback, data);
    result
}

pub(super) fn compile(
    program: Raw,
    count: u32,
    devices: In<Raw>,
    options: In<c_char>,
    header_count: u32,
    programs: In<Raw>,
    names: In<*const c_char>,
    callback: Option<Callback>,
    data: Host,
) -> Result {
    let Some(shadow) = shadow::of(program) else {
        let (devices, options, programs, names) =
            (devices.raw(), options.raw(), programs.raw(), names.raw().cast_mut());
        return check(call!(clCompileProgram(
            program,
            count,
            devices,
            options,
            header_count,
            programs,
            names,
            callback,
            data.raw()
        )));
    };
    check_notify(callback, data)?;
    let origin = |it| shadow::of(it).map(|it| lock(&it).origin.clone()).ok_or(CL_INVALID_PROGRAM);
    let (headers, options) = (headers(header_count, programs, names, origin)?, options.text().unwrap_or_default());
    let result = lock(&shadow).rebuild(
        count,
        devices,
        |builder, build, origin, _| build.compile(builder, origin, &options, &headers).map(|()| None),
        CL_COMPILE_PROGRAM_FAILURE,
    );
    notify(program, callback, data);
    result
}

pub(super) fn link(
    context: Raw,
    count: u32,
    devices: In<Raw>,
    options: In<c_char>,
    part_count: u32,
    parts: In<Raw>,
    callback: Option<Callback>,
    data: Host,
) -> Result<(Host, Result)> {
    let shadows: Vec<_> = parts.counted(part_count).into_iter().flatten().filter_map(shadow::of).collect();
    let own = (!shadows.is_empty()).then(|| Shadow::new(context, Origin::Link)).transpose()?;
    let Some(mut shadow) = own.flatten() else {
        let (mut code, devices, options, parts) = (CL_SUCCESS, devices.raw(), options.raw(), parts.raw());
        let made =
            call!(clLinkProgram(context, count, devices, options, part_count, parts, callback, data.raw(), &mut code));
        return Ok((Host::of(made), check(code)));
    };
    // The driver's objects and ours do not link.
    check_notify(callback, data).and(ensure(shadows.len() == part_count as usize, CL_INVALID_OPERATION))?;
    let options = options.text().unwrap_or_default();
    let result = shadow.rebuild(
        count,
        devices,
        |builder, build, _, device| {
            let part = |it: &shadow::Shared| {
                let other = lock(it);
                other.targets[other.target(device)?].build.part()
            };
            let parts = shadows.iter().map(part).collect::<Result<Vec<_>>>()?;
            build.link(builder, &parts, &options, &|it, log| builder.zebin(it, log))
        },
        CL_LINK_PROGRAM_FAILURE,
    );
    result.or_else(|code| ensure(code == CL_LINK_PROGRAM_FAILURE, code))?;
    let program = shadow.attach_to_blank()?;
    notify(program.raw(), callback, data);
    Ok((program, result))
}

pub(super) fn info(program: Raw, name: cl_program_info) -> Result<Answer> {
    let forward = |program| ask!(clGetProgramInfo(program, name)).map(Answer::Bytes);
    let Some(shadow) = shadow::of(program) else {
        return if name == CL_PROGRAM_BINARIES { binaries(program).map(Answer::Scattered) } else { forward(program) };
    };
    let shadow = lock(&shadow);
    let own = |it: &Target| it.zebin.clone().or_else(|| Some(it.build.binary.as_ref()?.to_bytes(it.builder.platform)));
    let each = shadow.targets.iter().map(|it| own(it).unwrap_or_default());
    match name {
        CL_PROGRAM_BINARY_SIZES => Ok(Answer::of(&Vec::from_iter(each.map(|it| it.len()))[..])),
        CL_PROGRAM_BINARIES => Ok(Answer::Scattered(each.collect())),
        CL_PROGRAM_SOURCE if matches!(shadow.origin, Origin::Binary | Origin::Link) => Ok(Answer::text("")),
        CL_PROGRAM_NUM_KERNELS | CL_PROGRAM_KERNEL_NAMES => {
            forward(shadow.built.as_ref().ok_or(CL_INVALID_PROGRAM_EXECUTABLE)?.0.raw())
        }
        _ => forward(program),
    }
}

pub(super) fn build_info(program: Raw, device: Raw, name: cl_program_build_info) -> Result<Answer> {
    let forward = |program| ask!(clGetProgramBuildInfo(program, device, name)).map(Answer::Bytes);
    let Some(shadow) = shadow::of(program) else { return forward(program) };
    let shadow = lock(&shadow);
    match name {
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => forward(shadow.built.as_ref().map_or(program, |it| it.0.raw())),
        _ => shadow.targets[shadow.target(device)?].build.info(name),
    }
}
