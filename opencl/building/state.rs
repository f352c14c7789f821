//! What has come of building a program for one device.

use std::ffi::c_char;

use opencl_sys::*;

use super::binary::{Binary, Source};
use super::builder::{Builder, Refusal};
use super::origin::Origin;
use crate::ffi::{Answer, Callback, Host, In, Raw, Result, ensure};

#[derive(Clone)]
pub(crate) struct Build {
    pub status: cl_build_status,
    pub options: String,
    pub log: String,
    pub binary: Option<Binary>,
}

/// Makes an executable of a binary. It adds to the log.
type Finish<'a, T> = &'a dyn Fn(&Binary, &mut String) -> std::result::Result<T, Refusal>;

impl Build {
    pub fn new(binary: Option<Binary>) -> Self {
        Self { status: CL_BUILD_NONE, options: String::new(), log: String::new(), binary }
    }

    /// `errors` are the codes for bad options and for a bad program.
    fn attempt<T>(
        &mut self,
        options: &str,
        errors: [cl_int; 2],
        work: impl FnOnce(&mut String) -> std::result::Result<(Binary, T), Refusal>,
    ) -> Result<T> {
        (self.options, self.log, self.status) = (options.into(), String::new(), CL_BUILD_ERROR);
        let (binary, made) = work(&mut self.log).map_err(|it| errors[usize::from(it == Refusal::Program)])?;
        (self.binary, self.status) = (Some(binary), CL_BUILD_SUCCESS);
        Ok(made)
    }

    pub fn build<T>(&mut self, builder: &Builder, origin: &Origin, options: &str, finish: Finish<T>) -> Result<T> {
        let given = match origin {
            Origin::Link => return Err(CL_INVALID_OPERATION),
            Origin::Binary => Some(self.binary.clone().ok_or(CL_INVALID_BINARY)?),
            _ => self.binary.take().and(None),
        };
        self.attempt(options, [CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE], |log| {
            let binary = given.map_or_else(|| builder.compile(origin, options, &[], log), Ok)?;
            finish(&binary, log).map(|made| (Binary { kind: CL_PROGRAM_BINARY_TYPE_EXECUTABLE, ..binary }, made))
        })
    }

    pub fn compile(&mut self, builder: &Builder, origin: &Origin, options: &str, headers: &[Source]) -> Result {
        ensure(matches!(origin, Origin::Source(_) | Origin::Spirv(..)), CL_INVALID_OPERATION)?;
        self.binary = None;
        self.attempt(options, [CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE], |log| {
            Ok((builder.compile(origin, options, headers, log)?, ()))
        })
    }

    /// A library is not finished.
    pub fn link<T>(
        &mut self,
        builder: &Builder,
        parts: &[Binary],
        options: &str,
        finish: Finish<T>,
    ) -> Result<Option<T>> {
        self.attempt(options, [CL_INVALID_LINKER_OPTIONS, CL_LINK_PROGRAM_FAILURE], |log| {
            let binary = builder.link(parts, options, log)?;
            let made = (binary.kind == CL_PROGRAM_BINARY_TYPE_EXECUTABLE).then(|| finish(&binary, log)).transpose()?;
            Ok((binary, made))
        })
    }

    /// Its binary, for the linker.
    pub fn part(&self) -> Result<Binary> {
        self.binary.clone().filter(|it| it.kind != CL_PROGRAM_BINARY_TYPE_EXECUTABLE).ok_or(CL_INVALID_OPERATION)
    }

    pub fn info(&self, name: cl_program_build_info) -> Result<Answer> {
        Ok(match name {
            CL_PROGRAM_BUILD_STATUS => Answer::of(&self.status),
            CL_PROGRAM_BUILD_OPTIONS => Answer::text(&self.options),
            CL_PROGRAM_BUILD_LOG => Answer::text(&self.log),
            CL_PROGRAM_BINARY_TYPE => {
                Answer::uint(self.binary.as_ref().map_or(CL_PROGRAM_BINARY_TYPE_NONE, |it| it.kind))
            }
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}

/// The headers of `clCompileProgram`. `origin` is that of a program.
pub(crate) fn headers(
    count: u32,
    programs: In<Raw>,
    names: In<*const c_char>,
    origin: impl Fn(Raw) -> Result<Origin>,
) -> Result<Vec<Source>> {
    let programs = programs.counted(count).filter(|_| names.is_null() == (count == 0)).ok_or(CL_INVALID_VALUE)?;
    let header = |(program, name): (Raw, In<c_char>)| match origin(program)? {
        Origin::Source(text) => {
            Ok(Source { name: name.text().ok_or(CL_INVALID_VALUE)?, text: String::from_utf8_lossy(&text).into_owned() })
        }
        _ => Err(CL_INVALID_OPERATION),
    };
    programs.into_iter().zip(names.pointers(count as usize).unwrap_or_default()).map(header).collect()
}

pub(crate) fn check_notify(callback: Option<Callback>, data: Host) -> Result {
    ensure(callback.is_some() || data.is_null(), CL_INVALID_VALUE)
}

/// A build has ended.
pub(crate) fn notify(program: Raw, callback: Option<Callback>, data: Host) {
    // SAFETY: the application gave the function for these parameters.
    callback.into_iter().for_each(|callback| unsafe { callback(program, data.raw()) });
}
