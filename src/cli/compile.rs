//! `xegen compile`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::target::Target;
use super::{Failure, failure, output};
use crate::driver::{self, Goal, Program};
use crate::llvm::Input;
use crate::tables::devices::Named;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Emit {
    /// PATH/KERNEL.visaasm and PATH/module.zeinfo
    Visa,
    /// The optimized LLVM module, in the file PATH
    Llvm,
    /// Native assembly, in PATH/KERNEL.asm
    Asm,
    /// The binary that Intel's driver loads, in the file PATH. For several devices, an archive
    Zebin,
    #[value(hide = true)]
    Ir,
}

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// OpenCL C (.cl), SPIR-V (.spv) or LLVM IR (.ll, .bc); - is standard input. With several, PATH is a folder.
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The language of standard input.
    #[arg(short = 'x', long, value_parser = ["cl", "spv", "ll", "bc"], default_value = "cl")]
    language: String,
    #[command(flatten)]
    target: Target,
    /// Where to write. Without it, text goes to standard output.
    #[arg(short, long, value_name = "PATH", required_if_eq("emit", "zebin"))]
    output: Option<PathBuf>,
    /// What to write.
    #[arg(long, value_enum, default_value_t = Emit::Visa)]
    emit: Emit,
    /// Write timings and each kernel's figures as JSON.
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Write the files that were read as a Make rule, to PATH with the extension .d. Also spelled -MD.
    #[arg(long, requires = "output")]
    depfile: bool,
}

/// An output: its name within the output folder, or none if it is the output itself; and its contents.
type Output = (Option<String>, Vec<u8>);

pub(super) fn run(arguments: Arguments) -> Result<(), Failure> {
    let is_stdin = |input: &PathBuf| input == Path::new("-");
    let mut files = output::Files::made_from(
        arguments.inputs.iter().map(|it| if is_stdin(it) { Path::new("/dev/stdin") } else { it }),
    );
    if let [input] = &arguments.inputs[..] {
        compile(&arguments, input, arguments.output.as_deref(), &mut files)?;
        return files.commit();
    }
    let (Some(folder), None) = (&arguments.output, &arguments.report) else {
        return Err(Failure::Usage("several inputs need -o FOLDER, and cannot share a --report".into()));
    };
    let mut names = BTreeMap::new();
    for input in &arguments.inputs {
        let mut name = input.file_stem().unwrap_or_default().to_owned();
        name.push(match arguments.emit {
            Emit::Visa | Emit::Asm => "",
            Emit::Llvm | Emit::Ir => ".ll",
            Emit::Zebin => ".bin",
        });
        if let Some(other) = names.insert(name, input) {
            return Err(Failure::Usage(format!(
                "{} and {} would have the same output",
                other.display(),
                input.display()
            )));
        }
    }
    for (name, input) in names {
        compile(&arguments, input, Some(&folder.join(name)), &mut files)?;
    }
    files.commit()
}

fn read(input: &Path, language: &str) -> Result<Input, Failure> {
    if input != Path::new("-") {
        return Ok(Input::file(input));
    }
    let mut bytes = Vec::new();
    // One byte more than the library takes, so that it refuses.
    let reading = std::io::stdin().take(crate::source::LARGEST_INPUT + 1).read_to_end(&mut bytes);
    reading.map_err(|error| Failure::Message(format!("cannot read standard input: {error}")))?;
    let name = format!("stdin.{language}");
    if matches!(language, "cl" | "ll") && bytes.len() as u64 <= crate::source::LARGEST_INPUT {
        failure::remember_source(&name, &bytes);
    }
    Ok(Input::memory(name, bytes))
}

fn compile(
    arguments: &Arguments,
    input: &Path,
    output: Option<&Path>,
    files: &mut output::Files,
) -> Result<(), Failure> {
    if let (Some(devices), Emit::Zebin, Some(path)) = (arguments.target.several(), arguments.emit, output) {
        return compile_archive(arguments, &devices, input, path, files);
    }
    let options = arguments.target.options()?;
    let goal = match arguments.emit {
        Emit::Llvm => Goal::Llvm,
        Emit::Ir => Goal::Ir,
        Emit::Visa => Goal::Visa,
        Emit::Asm | Emit::Zebin => Goal::Binary,
    };
    let mut program = driver::compile_to(goal, &read(input, &arguments.language)?, &options)?;
    let outputs = outputs(&mut program, arguments.emit, output.is_some());
    failure::warn(program.warnings());
    let outputs = outputs?;
    // Standard input has a name among them, but no file.
    files.protect(program.dependencies().iter().skip(1));

    if let Some(report) = &arguments.report {
        files.add(report, program.report_json());
    }
    let Some(path) = output else {
        return output::print(outputs.into_iter().flat_map(|(_, bytes)| bytes).collect::<Vec<u8>>());
    };
    let mut written = Vec::new();
    for (name, bytes) in outputs {
        written.push(name.map_or_else(|| path.to_owned(), |name| path.join(name)));
        files.add(&written[written.len() - 1], bytes);
    }
    if arguments.depfile {
        files.add(&path.with_extension("d"), make_rule(&written, program.dependencies()));
    }
    Ok(())
}

fn compile_archive(
    arguments: &Arguments,
    devices: &[Named],
    input: &Path,
    path: &Path,
    files: &mut output::Files,
) -> Result<(), Failure> {
    if arguments.report.is_some() {
        return Err(Failure::Usage("several devices cannot share a --report".into()));
    }
    let (input, mut target) = (read(input, &arguments.language)?, arguments.target.clone());
    let (mut binaries, mut sources) = (Vec::new(), BTreeSet::new());
    for device in devices {
        target.choose(device.platform);
        let mut program = driver::compile_to(Goal::Binary, &input, &target.options()?)?;
        let binary = program.zebin();
        failure::warn(program.warnings());
        binaries.push((device.member(), binary?));
        files.protect(program.dependencies().iter().skip(1));
        sources.extend(program.dependencies().iter().cloned());
    }
    files.add(path, crate::binary::archive(&binaries));
    if arguments.depfile {
        files.add(&path.with_extension("d"), make_rule(&[path.to_owned()], &Vec::from_iter(sources)));
    }
    Ok(())
}

fn outputs(program: &mut Program, emit: Emit, to_files: bool) -> Result<Vec<Output>, Failure> {
    let stems: Vec<String> = program.kernel_names().map(file_stem).collect();
    let named = |stem: &String, extension: &str, text: &str| (Some(format!("{stem}.{extension}")), text.into());
    Ok(match emit {
        Emit::Llvm | Emit::Ir => vec![(None, std::mem::take(&mut program.listing).into())],
        Emit::Zebin => vec![(None, program.zebin()?)],
        Emit::Asm => {
            let platform = program.platform;
            let listed =
                |(stem, native): (_, &crate::native::Native)| Ok(named(stem, "asm", &native.listing(platform)?));
            stems
                .iter()
                .zip(program.finalize()?)
                .map(listed)
                .collect::<Result<_, String>>()
                .map_err(Failure::Message)?
        }
        Emit::Visa => {
            let kernels =
                stems.iter().zip(&program.kernels).map(|(stem, kernel)| named(stem, "visaasm", kernel.visa()));
            kernels.chain(to_files.then(|| named(&"module".into(), "zeinfo", &program.ze_info()))).collect()
        }
    })
}

/// A kernel's name as a file's: without separators, not hidden, not too long, and still its own.
fn file_stem(kernel: &str) -> String {
    const LONGEST: usize = 200;
    let mut stem = String::new();
    for c in kernel.chars() {
        if c.is_alphanumeric() || c == '_' || c == '$' || !stem.is_empty() && (c == '.' || c == '-') {
            stem.push(c);
        } else {
            c.to_string().bytes().for_each(|byte| stem += &format!("%{byte:02X}"));
        }
    }
    if stem.len() > LONGEST {
        let hash = std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, kernel);
        stem = format!("{}-{hash:016x}", &stem[..stem.floor_char_boundary(LONGEST)]);
    }
    stem
}

fn make_rule(targets: &[PathBuf], sources: &[String]) -> String {
    let word = |path: &Path| path.to_string_lossy().replace(' ', "\\ ").replace('#', "\\#").replace('$', "$$");
    let targets: Vec<_> = targets.iter().map(|path| word(path)).collect();
    let sources: Vec<_> = sources.iter().map(|path| word(Path::new(path))).collect();
    format!("{}: {}\n", targets.join(" "), sources.join(" \\\n  "))
}
