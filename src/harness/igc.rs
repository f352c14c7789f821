//! Gets vISA from Intel's compiler. Its output is cached by the compiler's version, the options and the source.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use sha2::{Digest, Sha256};

use super::module::Module;
use super::target::{BuildError, Compiler, Source, Target};
use crate::binary::zebin;
use crate::finalize::finalize_texts;
use crate::finalize::intel::{ocloc, ocloc_compile};
use crate::options::{Finalizer, Options, Switch};
use crate::tables::Platform;
use crate::zebin::Zebin;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The exit status of `ocloc` for `CL_BUILD_PROGRAM_FAILURE` and `CL_INVALID_BUILD_OPTIONS`, as bytes.
const REJECTED: [i32; 2] = [-11 & 0xff, -43 & 0xff];

/// IGC reads LLVM IR only as bitcode, and none that is newer than its own LLVM.
const ASSEMBLER: &str = "llvm-as-16";

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Rejection(String);

fn version() -> Result<&'static [u8]> {
    static VERSION: OnceLock<std::io::Result<Vec<u8>>> = OnceLock::new();
    let version = VERSION.get_or_init(|| ocloc().arg("--version").output().map(|output| output.stdout));
    Ok(version.as_ref().map_err(|error| format!("cannot run ocloc: {error}; `xegen doctor` says how to install it"))?)
}

pub(super) fn build(source: &Source, options: &[String], target: Target) -> std::result::Result<Module, BuildError> {
    compile(source, options, target).map_err(|error| match error.downcast::<Rejection>() {
        Ok(rejection) => BuildError::Rejected(rejection.0),
        Err(other) => BuildError::Other(other.to_string()),
    })
}

/// Builds a file for tests, which run its vISA.
///
/// # Errors
/// What IGC has said, or that it has crashed.
pub fn build_file(path: &Path, words: &str, options: &Options) -> std::result::Result<Module, String> {
    let target = Target {
        platform: options.platform,
        simd: options.simd,
        options,
        compiler: Compiler::Igc,
        on_gpu: false,
        is_native: false,
        checks: false,
        counts: false,
        step_limit: 0,
        math_error: Default::default(),
    };
    build(&Source::File(path.into()), &[words.into()], target).map_err(BuildError::message)
}

fn compile(source: &Source, options: &[String], target: Target) -> Result<Module> {
    let is =
        |path: &Path, wanted: &str| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted));
    if !target.options.spec_constants.is_empty() {
        return Err("--compiler igc takes no specialization constants".into());
    }
    let [is_spirv, is_ir] = ["spv", "ll"].map(|wanted| matches!(source, Source::File(path) if is(path, wanted)));
    let (path, source) = match source {
        Source::Text { path, text, .. } => (path, text.clone().into_bytes()),
        Source::File(path) if is_spirv || is_ir || is(path, "cl") => {
            (path, fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?)
        }
        Source::File(path) => {
            return Err(
                format!("--compiler igc takes only OpenCL C, SPIR-V and `.ll` files, not {}", path.display()).into()
            );
        }
    };
    let (mut options, simd) = (options.join(" "), target.simd.map(|simd| simd.to_string()));
    let parts = [version()?, target.platform.name().as_bytes(), options.as_bytes(), &source];
    let key = Sha256::digest(parts.into_iter().chain(simd.as_deref().map(str::as_bytes)).collect::<Vec<_>>().join(&0));
    // The key does not cover the files that a source includes.
    let includes = String::from_utf8_lossy(&source)
        .lines()
        .any(|line| line.trim_start().starts_with('#') && line.contains("include"));
    let cache = dirs::cache_dir()
        .map(|cache| cache.join("xegen/igc"))
        .filter(|cache| !includes && fs::create_dir_all(cache).is_ok());
    let entry = cache.as_ref().map(|cache| cache.join(hex::encode(key)));
    if let Some(entry) = entry.as_ref().filter(|entry| entry.is_dir()) {
        return load_for(entry, target);
    }

    let work = cache.map_or_else(tempfile::tempdir, tempfile::tempdir_in)?;
    let copy = work.path().join("program.cl");
    fs::write(&copy, source)?;
    if is_ir {
        assemble(path, &copy)?;
    }
    if let Some(folder) = std::path::absolute(path)?.parent().filter(|_| includes) {
        options += &format!(" -I \"{}\"", folder.display());
    }
    let mut command = ocloc_compile(&copy, &options, target.platform, work.path());
    command.args(is_spirv.then_some("-spirv_input")).args(is_ir.then_some("-llvm_input"));
    // The driver passes this one among the internal options, with the extension that it brings.
    let emulation = Switch::EmulateDoubles.to_string();
    if options.contains(&emulation) {
        command.arg("-internal_options").arg(format!("{emulation} -cl-ext=+cl_khr_fp64,+__opencl_c_fp64"));
    }
    dump_visa(&mut command, work.path());
    let output = command.envs(simd.map(|simd| ("IGC_ForceOCLSIMDWidth", simd))).output()?;
    if !output.status.success() {
        let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim().to_owned();
        let rejected = output.status.code().is_some_and(|code| REJECTED.contains(&code));
        return Err(if rejected {
            Rejection(log).into()
        } else {
            format!("ocloc failed ({}): {log}", output.status).into()
        });
    }
    let module = load_for(work.path(), target)?;
    // Another process may have filled the entry first, with the same files.
    entry.map(|entry| fs::rename(work.path(), entry));
    Ok(module)
}

fn assemble(text: &Path, bitcode: &Path) -> Result<()> {
    let output = Command::new(ASSEMBLER).arg(std::path::absolute(text)?).arg("-o").arg(bitcode).output();
    let output = output.map_err(|error| format!("cannot run {ASSEMBLER}: {error}; Debian's `llvm-16` has it"))?;
    let complaint = || Rejection(String::from_utf8_lossy(&output.stderr).trim().to_owned()).into();
    output.status.success().then_some(()).ok_or_else(complaint)
}

pub fn dump_visa(ocloc: &mut Command, folder: &Path) {
    ocloc
        .env("IGC_ShaderDumpEnable", "1")
        .env("IGC_ShaderDumpRegexFilter", "isaasm")
        .env("IGC_DumpToCustomDir", folder);
}

fn load_for(folder: &Path, target: Target) -> Result<Module> {
    match target.is_native {
        true if target.options.finalizer == Finalizer::Xegen => {
            let Module { mut info, data, texts, .. } = load(folder, target.platform)?;
            info.kernels.retain(|kernel| texts.contains_key(&kernel.name));
            let texts = info.kernels.iter().map(|kernel| texts[&kernel.name].clone()).collect();
            let natives = finalize_texts(texts, target.options)?;
            Ok(Module::of_binary(zebin(target.platform, &info, &natives, &data, None)?, target.platform)?)
        }
        true => Ok(Module::of_binary(fs::read(folder.join("program.bin"))?, target.platform)?),
        false => load(folder, target.platform),
    }
}

/// Reads `program.bin` and the vISA beside it.
pub fn load(folder: &Path, platform: Platform) -> Result<Module> {
    let binary = fs::read(folder.join("program.bin"))?;
    let binary = Zebin::read(&binary)?;
    let info = binary.info()?;
    let mut dumps = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<PathBuf>>>()?;
    dumps.retain(|path| path.extension().is_some_and(|extension| extension == "isaasm"));
    // A later attempt has its number in its name.
    dumps.sort_by_key(|path| (path.as_os_str().len(), path.clone()));
    // IGC dumps every attempt. The binary holds the last one at the width that ze_info states.
    let mut texts = BTreeMap::new();
    for dump in dumps {
        let text = fs::read_to_string(dump)?;
        let value = |prefix| {
            text.lines().find_map(|line| line.strip_prefix(prefix)).map(|value: &str| value.trim().trim_matches('"'))
        };
        let kernel = value(".kernel ").and_then(|name| info.kernel(name));
        if let Some(kernel) =
            kernel.filter(|kernel| value(".kernel_attr SimdSize=") == Some(&kernel.execution_env.simd_size.to_string()))
        {
            texts.insert(kernel.name.clone(), text);
        }
    }
    Ok(Module::new(platform, info, binary.data()?, texts))
}
