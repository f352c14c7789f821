//! Compiles, links and loads programs for one platform.

use std::path::{Component, Path};

use opencl_sys::*;
use sha2::{Digest, Sha256};
use xegen::simulator::{Compiler, Executable, Settings};
use xegen::{Error, ErrorKind, Input, Object, Options, Platform, SpecConstant};

use super::binary::{Binary, Form, Source};
use super::origin::Origin;

const LINKERS_OPTIONS: [&str; 2] = ["-create-library", "-enable-link-options"];

/// Each function adds its warnings and its error to `log`.
pub(crate) struct Builder {
    pub platform: Platform,
    pub settings: Settings,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Refusal {
    Options,
    Program,
}

type Result<T> = std::result::Result<T, Refusal>;

fn refuse(log: &mut String, refusal: Refusal, message: impl std::fmt::Display) -> Refusal {
    *log += &format!("error: {message}\n");
    refusal
}

/// In the form of clang's, which applications and editors know.
fn note(log: &mut String, severity: &str, error: &Error) {
    let place = error.place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default();
    *log += &format!("{place}{severity}: {}\n", error.message);
}

fn failed(log: &mut String, error: &Error) -> Refusal {
    note(log, "error", error);
    if error.kind == ErrorKind::Usage { Refusal::Options } else { Refusal::Program }
}

fn words(options: &str, log: &mut String) -> Result<Vec<String>> {
    shlex::split(options).ok_or_else(|| refuse(log, Refusal::Options, "a quotation in the options is not closed"))
}

/// Writes the headers to a new folder.
fn unpack(headers: &[Source]) -> std::io::Result<tempfile::TempDir> {
    let folder = tempfile::tempdir()?;
    // Of two with one name, the first counts.
    for Source { name, text } in headers.iter().rev() {
        if !Path::new(name).components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir)) {
            return Err(std::io::Error::other(format!("the name `{name}` leads out of its folder")));
        }
        let path = folder.path().join(name);
        path.parent().map(std::fs::create_dir_all).transpose()?;
        std::fs::write(path, format!("#line 1 {name:?}\n{}", text.trim_start_matches('\u{feff}')))?;
    }
    Ok(folder)
}

impl Builder {
    pub fn plain_options(&self) -> Options {
        self.settings.options(self.platform)
    }

    fn options(&self, words: impl IntoIterator<Item = String>, log: &mut String) -> Result<Options> {
        let mut options = self.plain_options();
        options.add_build_options(words).map(|()| options).map_err(|error| failed(log, &error))
    }

    /// The same program with the same options has the same name in every run.
    fn name_and_save(&self, code: &[u8], extension: &str, options: &str, log: &mut String) -> Result<String> {
        let hash = Sha256::new().chain_update(code).chain_update(options).finalize();
        let name = format!("program-{}.{extension}", hex::encode(&hash[..4]));
        if let Some(path) = self.settings.save_programs.as_ref().map(|folder| folder.join(&name)) {
            let saved =
                std::fs::write(&path, code).and_then(|()| std::fs::write(path.with_extension("options"), options));
            saved.map_err(|why| refuse(log, Refusal::Program, format!("cannot write {}: {why}", path.display())))?;
        }
        Ok(name)
    }

    pub fn compile(&self, origin: &Origin, text: &str, headers: &[Source], log: &mut String) -> Result<Binary> {
        let (code, extension) = match origin {
            Origin::Source(code) => (code, "cl"),
            Origin::Spirv(code, _) => (code, "spv"),
            Origin::Binary | Origin::Link => return Err(refuse(log, Refusal::Program, "the program has no source")),
        };
        let (name, words) = (self.name_and_save(code, extension, text, log)?, words(text, log)?);
        let standard = words.iter().rev().find_map(|word| word.strip_prefix("-cl-std="));
        let is_recent = extension == "spv" || standard.is_some_and(|it| !it.to_uppercase().starts_with("CL1"));
        let allows_remainders = is_recent && !words.iter().any(|word| word == "-cl-uniform-work-group-size");
        let constants = if let Origin::Spirv(_, constants) = origin { Some(constants) } else { None };
        let form = if self.settings.compiler == Compiler::Igc {
            if !headers.is_empty() || constants.is_some_and(|it| !it.is_empty()) {
                return Err(refuse(
                    log,
                    Refusal::Program,
                    "--compiler igc takes no headers and no specialization constants",
                ));
            }
            Form::ForIgc(code.clone())
        } else {
            let folder = (!headers.is_empty()).then(|| unpack(headers)).transpose();
            let folder =
                folder.map_err(|why| refuse(log, Refusal::Program, format!("cannot write a header: {why}")))?;
            let include = folder.iter().map(|it| format!("-I{}", it.path().display()));
            let mut options = self.options(include.chain(words), log)?;
            constants
                .into_iter()
                .flatten()
                .for_each(|(&id, &bits)| options.set_spec_constant(id, SpecConstant::Bits(bits)));
            let object =
                Object::new(&Input::memory(&name, &code[..]), &options).map_err(|error| failed(log, &error))?;
            object.warnings().iter().for_each(|warning| note(log, "warning", warning));
            Form::Object(object)
        };
        let own = (extension == "cl").then(|| Source { name, text: String::from_utf8_lossy(code).into_owned() });
        let sources = own.into_iter().chain(headers.iter().cloned()).collect();
        Ok(Binary {
            kind: CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            form,
            options: text.into(),
            allows_remainders,
            sources,
        })
    }

    /// There is at least one part. The linker's options only allow other results, so they are checked and not used.
    pub fn link(&self, parts: &[Binary], text: &str, log: &mut String) -> Result<Binary> {
        let (own, others): (Vec<_>, _) =
            words(text, log)?.into_iter().partition(|it| LINKERS_OPTIONS.contains(&it.as_str()));
        let is_library = own.iter().any(|word| word == LINKERS_OPTIONS[0]);
        if !own.is_empty() && !is_library {
            return Err(refuse(log, Refusal::Options, "only a library takes -enable-link-options"));
        }
        let options = self.options(others, log)?;
        let object = |it: &Binary| if let Form::Object(object) = &it.form { Some(object.clone()) } else { None };
        let form = match (parts, parts.iter().map(object).collect::<Option<Vec<_>>>()) {
            ([only], _) => only.form.clone(),
            (_, Some(objects)) => Form::Object(Object::link(&objects, &options).map_err(|error| failed(log, &error))?),
            _ => return Err(refuse(log, Refusal::Program, "--compiler igc links only one object")),
        };
        Ok(Binary {
            kind: if is_library { CL_PROGRAM_BINARY_TYPE_LIBRARY } else { CL_PROGRAM_BINARY_TYPE_EXECUTABLE },
            form,
            options: parts[0].options.clone(),
            allows_remainders: parts.iter().all(|it| it.allows_remainders),
            sources: parts.iter().flat_map(|it| it.sources.clone()).collect(),
        })
    }

    /// An object carries its own options, but for the number of registers and those on warnings.
    fn backend_options(&self, binary: &Binary, log: &mut String) -> Result<Options> {
        let words = words(&binary.options, log)?;
        let mut options = self.options(words.iter().filter(|&word| word == "-w").cloned(), log)?;
        options.registers = self.options(words, log)?.registers;
        Ok(options)
    }

    /// For the simulator.
    pub fn load(&self, binary: &Binary, log: &mut String) -> Result<Executable> {
        let Self { platform, settings } = self;
        let loaded = match &binary.form {
            Form::Object(object) => {
                Executable::compile(&object.to_input(), &self.backend_options(binary, log)?, settings)
            }
            Form::ForIgc(code) => Executable::compile_with_igc(code, &binary.options, *platform, settings),
            Form::Zebin(bytes) => Executable::load(bytes, *platform, settings),
        };
        let executable = loaded.map_err(|error| failed(log, &error))?;
        executable.warnings().iter().for_each(|warning| note(log, "warning", warning));
        Ok(executable)
    }

    /// For a driver.
    pub fn zebin(&self, binary: &Binary, log: &mut String) -> Result<Vec<u8>> {
        let Form::Object(object) = &binary.form else { return Err(refuse(log, Refusal::Program, "it is no object")) };
        let compiled = xegen::compile(&object.to_input(), &self.backend_options(binary, log)?);
        let mut program = compiled.map_err(|error| failed(log, &error))?;
        let zebin = program.zebin();
        program.warnings().iter().for_each(|warning| note(log, "warning", warning));
        zebin.map_err(|error| failed(log, &error))
    }
}
