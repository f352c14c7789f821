//! What the layer keeps beside a program. The application's handle is one of the driver's, which is never built.

use std::collections::BTreeMap;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, Once};

use opencl_sys::*;

use super::driver::{Held, ask, call, check, create, handles, next, platform_of};
use crate::building::{Build, Builder, Origin};
use crate::ffi::{Host, In, Raw, Result, ensure, lock, tell};

pub(super) struct Target {
    pub device: Host,
    pub builder: Builder,
    pub build: Build,
    pub zebin: Option<Vec<u8>>,
}

pub(super) struct Shadow {
    pub context: Host,
    pub origin: Origin,
    pub targets: Vec<Target>,
    /// The driver's program of the zebins.
    pub built: Option<Held>,
    pub kernels: usize,
}

pub(super) type Shared = Arc<Mutex<Shadow>>;

/// By the application's handle, with its references. A kernel has one too.
static SHADOWS: Mutex<BTreeMap<usize, (Shared, u32)>> = Mutex::new(BTreeMap::new());

pub(super) fn of(program: Raw) -> Option<Shared> {
    lock(&SHADOWS).get(&program.addr()).map(|it| it.0.clone())
}

pub(super) fn retain(program: Raw) -> Result {
    check(call!(clRetainProgram(program)))?;
    lock(&SHADOWS).entry(program.addr()).and_modify(|it| it.1 += 1);
    Ok(())
}

/// The shadow goes first, since the driver may use the handle again at once.
pub(super) fn release(program: Raw) -> Result {
    let mut all = lock(&SHADOWS);
    let is_last = all.get_mut(&program.addr()).is_some_and(|it| {
        it.1 -= 1;
        it.1 == 0
    });
    let gone = is_last.then(|| all.remove(&program.addr()));
    drop((all, gone));
    check(call!(clReleaseProgram(program)))
}

impl Shadow {
    /// Nothing if xegen does not compile for each of the context's devices.
    pub fn new(context: Raw, origin: Origin) -> Result<Option<Self>> {
        static NOTICE: Once = Once::new();
        let target = |device: Host| {
            let builder = Builder { platform: platform_of(device.raw())?, settings: next().settings.clone() };
            Some(Target { device, builder, build: Build::new(None), zebin: None })
        };
        let targets: Option<_> =
            handles(&ask!(clGetContextInfo(context, CL_CONTEXT_DEVICES))?).into_iter().map(target).collect();
        if targets.is_none() {
            NOTICE.call_once(|| {
                tell("warning: a device is no Intel GPU that xegen knows, so its driver compiles for it")
            });
        }
        Ok(targets.map(|targets| Self { context: Host::of(context), origin, targets, built: None, kernels: 0 }))
    }

    pub fn attach(self, program: Host) -> Host {
        lock(&SHADOWS).insert(program.address(), (Arc::new(Mutex::new(self)), 1));
        program
    }

    /// For a program that the driver can make nothing of.
    pub fn attach_to_blank(self) -> Result<Host> {
        let mut text = c"\n".as_ptr();
        create!(clCreateProgramWithSource(self.context.raw(), 1, &mut text, std::ptr::null())).map(|it| self.attach(it))
    }

    pub fn target(&self, device: Raw) -> Result<usize> {
        self.targets.iter().position(|it| it.device.raw() == device).ok_or(CL_INVALID_DEVICE)
    }

    /// Does the work for each device of a list, where none stands for all. The driver then gets the zebins.
    pub fn rebuild(
        &mut self,
        count: u32,
        devices: In<Raw>,
        work: impl Fn(&Builder, &mut Build, &Origin, Raw) -> Result<Option<Vec<u8>>>,
        failure: cl_int,
    ) -> Result {
        let listed = devices.counted(count).ok_or(CL_INVALID_VALUE)?.into_iter().map(|it| self.target(it));
        let listed = if count == 0 { (0..self.targets.len()).collect() } else { listed.collect::<Result<Vec<_>>>()? };
        ensure(self.kernels == 0, CL_INVALID_OPERATION)?;
        let mut result = Ok(());
        for index in listed {
            let Target { device, builder, build, zebin } = &mut self.targets[index];
            let made = work(builder, build, &self.origin, device.raw());
            result = result.and(made.as_ref().map(drop).map_err(|&code| code));
            *zebin = made.ok().flatten();
        }
        self.built = None;
        self.built = self.hand_over().map_err(|code| {
            for Target { build, .. } in self.targets.iter_mut().filter(|it| it.zebin.is_some()) {
                build.status = CL_BUILD_ERROR;
                build.log += &format!("error: the driver refuses xegen's binary, with the code {code}\n");
            }
            failure
        })?;
        result
    }

    fn hand_over(&self) -> Result<Option<Held>> {
        let ready = || self.targets.iter().filter_map(|it| Some((it, it.zebin.as_ref()?)));
        let Some(binary) = ready().find_map(|it| it.0.build.binary.as_ref()) else { return Ok(None) };
        let devices: Vec<_> = ready().map(|it| it.0.device.raw()).collect();
        let (lengths, mut starts): (Vec<_>, Vec<_>) = ready().map(|it| (it.1.len(), it.1.as_ptr())).unzip();
        let (count, devices) = (devices.len() as u32, devices.as_ptr());
        let program = create!(clCreateProgramWithBinary(
            self.context.raw(),
            count,
            devices,
            lengths.as_ptr(),
            starts.as_mut_ptr(),
            null_mut()
        ));
        let program = Held(program?);
        // The driver learns from these whether a work-group may be smaller than the others.
        let options = if binary.allows_remainders { c"-cl-std=CL3.0" } else { c"" };
        check(call!(clBuildProgram(program.0.raw(), count, devices, options.as_ptr(), None, null_mut())))?;
        Ok(Some(program))
    }
}
