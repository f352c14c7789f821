//! Intel's side of the comparison.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Program;
use crate::measure::{self, Cost, Kernel, Timers, listing};
use crate::shared::{Result, output};

fn ocloc(program: &Program, folder: &Path) -> Command {
    let mut command = Command::new(program.ocloc);
    command.current_dir(program.root).args(["compile", "-q", "-file", program.path]);
    command.args(program.path.ends_with(".spv").then_some("-spirv_input"));
    command.args(["-device", &program.options.platform, "-options", program.build_options]);
    command.args(["-output_no_suffix", "-output", "module", "-out_dir"]).arg(folder);
    command
}

pub fn cost(program: &Program) -> Result<Cost> {
    let folder = tempfile::tempdir()?;
    measure::quickest(program, |cost| cost.seconds, || measure::cost(&mut ocloc(program, folder.path())))
}

pub fn accepts(program: &Program) -> Result<bool> {
    let folder = tempfile::tempdir()?;
    Ok(ocloc(program, folder.path()).output()?.status.success())
}

/// From runs of their own, so that keeping them slows no timed run.
pub fn timers(program: &Program) -> Result<Timers> {
    let run = || {
        let folder = tempfile::tempdir()?;
        let mut command = ocloc(program, folder.path());
        output(command.env("IGC_DumpTimeStats", "1").env("IGC_DumpToCustomDir", folder.path()))?;
        let table = fs::read_to_string(folder.path().join("TimeStat_Shaders.csv"))?;
        let seconds = |timer| crate::shared::igc_seconds(&table, timer);
        let finalizer = seconds("vISACompile (by IGC)")?;
        Ok(Timers { finalizer, emitter: seconds("CodeGen Unaccounted")?, backend: seconds("CodeGen")? - finalizer })
    };
    measure::quickest(program, |timers| timers.emitter, run)
}

/// The module that IGC's emitter was given, which [`kernels`] keeps.
pub fn dump(program: &Program) -> PathBuf {
    program.folder.join("igc/codegen.ll")
}

pub fn kernels(program: &Program) -> Result<Vec<Kernel>> {
    let folder = program.folder.join("igc");
    let saved = folder.join("kernels.json");
    if program.options.reuse && saved.exists() {
        return Ok(serde_json::from_slice(&fs::read(saved)?)?);
    }
    let dumps = tempfile::tempdir()?;
    let mut command = ocloc(program, dumps.path());
    command.env("IGC_ShaderDumpEnable", "1").env("IGC_DumpToCustomDir", dumps.path());
    command
        .env("IGC_ShaderDumpRegexFilter", r"isaasm|\.dat|codegen")
        .env("IGC_ForceDisableShaderDebugHashCodeInKernel", "1");
    output(&mut command)?;

    // IGC dumps every attempt. The one that it kept is the one whose code is in the binary.
    let binary = fs::read(dumps.path().join("module.bin"))?;
    let mut kept = std::collections::BTreeMap::new();
    fs::create_dir_all(&folder)?;
    let paths = fs::read_dir(dumps.path())?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    // A dump with a longer name holds only the kernels that IGC compiled again.
    let modules = paths.iter().filter(|path| path.to_string_lossy().ends_with("_codegen.ll"));
    fs::copy(modules.min_by_key(|path| path.as_os_str().len()).ok_or("IGC wrote no _codegen.ll")?, dump(program))?;
    for path in paths {
        let is_kept = |code: Vec<u8>| memchr::memmem::find(&binary, &code).is_some();
        if path.extension().is_some_and(|ending| ending == "isaasm")
            && fs::read(path.with_extension("dat")).is_ok_and(is_kept)
        {
            let text = fs::read_to_string(&path)?;
            let after = |start| text.lines().find_map(|line| line.strip_prefix(start)).ok_or("a dump is incomplete");
            let name = after(".kernel ")?.trim().trim_matches('"').to_owned();
            let file = listing(&folder, &name);
            fs::write(&file, &text)?;
            kept.insert(name, (after(".kernel_attr SimdSize=")?.trim().parse()?, file));
        }
    }
    kept.remove("Intel_Symbol_Table_Void_Program");
    let files: Vec<_> = kept.values().map(|(_, file)| file.clone()).collect();
    let natives = measure::finalize(program, &files)?;
    let kernels = kept.into_iter().zip(natives).map(|((name, (simd, _)), native)| Kernel { name, simd, native });
    let kernels: Vec<_> = kernels.collect();
    fs::write(saved, serde_json::to_vec(&kernels)?)?;
    Ok(kernels)
}
