//! Takes OpenCL C through another compiler's front end, to test xegen on what that one writes.

use std::error::Error;
use std::fs;
use std::process::Command;

use super::target::{Compiler, Source, Target};
use crate::Input;
use crate::finalize::intel::ocloc_compile;
use crate::llvm::CLANG;

pub(super) fn translate(source: &Source, options: &[String], target: Target) -> Result<Input, Box<dyn Error>> {
    let work = tempfile::tempdir()?;
    let (copy, spirv) = (work.path().join("program.cl"), work.path().join("program.spv"));
    let (Source::Text { path, .. } | Source::File(path)) = source;
    fs::write(&copy, if let Source::Text { text, .. } = source { text.clone().into_bytes() } else { fs::read(path)? })?;
    let folder = std::path::absolute(path)?.with_file_name("");
    let mut command = if target.compiler == Compiler::ClangSpirv {
        let mut clang = Command::new(CLANG);
        clang.args(["-c", "-target", "spirv64", "-Wno-incompatible-pointer-types"]).args(options);
        clang.arg("-I").arg(folder).arg(&copy).arg("-o").arg(&spirv);
        clang
    } else {
        ocloc_compile(
            &copy,
            &format!("{} -I \"{}\"", options.join(" "), folder.display()),
            target.platform,
            work.path(),
        )
    };
    match target.compiler {
        Compiler::IgcSpirv => command.arg("-spv_only"),
        _ => command
            .envs([("IGC_ShaderDumpEnable", "1"), ("IGC_ShaderDumpRegexFilter", "codegen")])
            .env("IGC_DumpToCustomDir", work.path()),
    };
    let output = command.output()?;
    if !output.status.success() {
        let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        return Err(format!("{} failed: {}", command.get_program().display(), log.trim()).into());
    }
    if target.compiler != Compiler::IgcIr {
        return Ok(Input::memory(path.with_extension("spv"), fs::read(spirv)?));
    }
    // A dump with a number in its name holds only the kernels that IGC compiled again.
    let files = fs::read_dir(work.path())?.filter_map(|entry| Some(entry.ok()?.path()));
    let dump = files
        .filter(|file| file.to_string_lossy().ends_with("_codegen.ll"))
        .min_by_key(|file| file.as_os_str().len())
        .ok_or("IGC wrote no _codegen.ll")?;
    Ok(Input::memory(path.with_extension("ll"), fs::read(dump)?))
}
