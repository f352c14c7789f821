//! Kernels.

use std::ffi::c_char;
use std::sync::{Arc, Mutex, Weak};

use opencl_sys::*;
use xegen::simulator::Argument;
use xegen::zeinfo;

use super::object::{Loaded, Program};
use super::parameter::Parameter;
use crate::ffi::{Handle, In, IntoRaw, Object, Out, Raw, Result, ensure, lock, register};
use crate::memory::object::Memory;

pub(crate) struct Kernel {
    pub(super) handle: Handle,
    pub(super) program: Arc<Program>,
    pub(super) loaded: Arc<Loaded>,
    _attachment: Arc<()>,
    pub(super) info: zeinfo::Kernel,
    pub(super) parameters: Vec<Parameter>,
    pub(super) values: Mutex<Vec<Option<Value>>>,
}

/// What an argument is set to.
#[derive(Clone)]
pub(super) enum Value {
    Plain(Argument),
    /// A kernel keeps no object alive.
    Memory(Weak<Memory>),
}

impl Object for Kernel {
    const INVALID: cl_int = CL_INVALID_KERNEL;

    fn handle(&self) -> &Handle {
        &self.handle
    }
}

impl Kernel {
    fn new(program: Arc<Program>, name: &str) -> Result<Arc<Self>> {
        let (loaded, _attachment) = program.attach()?;
        let (all, is_kernel) = (loaded.executable.info(), loaded.executable.kernel_names().any(|it| it == name));
        let info = all.kernel(name).filter(|_| is_kernel).ok_or(CL_INVALID_KERNEL_NAME)?.clone();
        let parameters: Vec<_> = all.args_info(name).iter().map(|it| Parameter::new(it, &info)).collect();
        let values = Mutex::new(vec![None; parameters.len()]);
        Ok(register(|handle| Self { handle, program, loaded, _attachment, info, parameters, values }))
    }

    pub(super) fn largest_group(&self) -> usize {
        self.loaded.executable.largest_group(&self.info) as usize
    }

    pub(super) fn required_group(&self) -> Option<[usize; 3]> {
        let required =
            self.info.user_attributes.reqd_work_group_size.or(self.info.execution_env.required_work_group_size);
        required.filter(|size| !size.contains(&0)).map(|size| size.map(|it| it as usize))
    }

    /// With the arguments that are set.
    pub(super) fn local_bytes(&self) -> usize {
        let size = |value: &Option<Value>| if let Some(Value::Plain(Argument::Null(size))) = value { *size } else { 0 };
        lock(&self.values).iter().map(size).fold(self.info.execution_env.slm_size as usize, usize::saturating_add)
    }
}

pub(crate) fn create(program: Arc<Program>, name: In<c_char>) -> Result<Arc<Kernel>> {
    program.attach()?;
    Kernel::new(program, &name.text().ok_or(CL_INVALID_VALUE)?)
}

pub(crate) fn create_all(program: Arc<Program>, room: u32, kernels: Out<Raw>, count: Out<u32>) -> Result {
    let (loaded, _attachment) = program.attach()?;
    let names: Vec<_> = loaded.executable.kernel_names().collect();
    if !kernels.is_null() {
        ensure(room as usize >= names.len(), CL_INVALID_VALUE)?;
        let made = names.iter().map(|name| Kernel::new(program.clone(), name)).collect::<Result<Vec<_>>>()?;
        kernels.set_all(&Vec::from_iter(made.into_iter().map(|it| it.into_raw().0)));
    }
    count.set(names.len() as u32);
    Ok(())
}

pub(crate) fn duplicate(kernel: Arc<Kernel>) -> Result<Arc<Kernel>> {
    let twin = Kernel::new(kernel.program.clone(), &kernel.info.name)?;
    lock(&twin.values).clone_from(&lock(&kernel.values));
    Ok(twin)
}
