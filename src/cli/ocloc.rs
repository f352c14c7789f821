//! `xegen ocloc`: the common command line of Intel's offline compiler.

use std::path::PathBuf;

use clap::Parser;

use super::{Failure, failure, output};
use crate::binary::{self, ip_version};
use crate::driver::{self, Options, Registers};
use crate::llvm::Input;
use crate::tables::Platform;

/// `ocloc`'s flags that take values, and how many. Its long names have one dash.
const WITH_VALUES: &[(&str, usize)] = &[
    ("-file", 1),
    ("-device", 1),
    ("-options", 1),
    ("-internal_options", 1),
    ("-device_options", 2),
    ("-output", 1),
    ("-out_dir", 1),
    ("-o", 1),
];

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// As for ocloc: compile -file F -device D[,D] [-options "..."] [-output NAME] [-out_dir DIR] [-o FILE] and more
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    words: Vec<String>,
}

#[derive(Parser)]
#[command(name = "xegen ocloc", no_binary_name = true, rename_all = "snake_case", args_override_self = true)]
struct Ocloc {
    #[arg(value_parser = ["compile"])]
    _command: Option<String>,
    #[arg(long)]
    file: PathBuf,
    #[arg(long)]
    device: String,
    #[arg(long, allow_hyphen_values = true, default_value = "")]
    options: String,
    #[arg(long, allow_hyphen_values = true, default_value = "")]
    internal_options: String,
    #[arg(long, allow_hyphen_values = true, num_args = 2)]
    device_options: Vec<String>,
    #[arg(long)]
    output: Option<String>,
    #[arg(long, default_value = ".")]
    out_dir: PathBuf,
    #[arg(long)]
    output_no_suffix: bool,
    #[arg(short, conflicts_with_all = ["output", "output_no_suffix", "gen_file", "cpp_file"])]
    o: Option<PathBuf>,
    #[arg(long)]
    options_name: bool,
    #[arg(long)]
    gen_file: bool,
    #[arg(long)]
    cpp_file: bool,
    #[arg(long)]
    spirv_input: bool,
    #[arg(long, conflicts_with = "spirv_input")]
    llvm_input: bool,
    #[arg(short, alias = "qq", long = "quiet")]
    q: bool,
    /// What xegen does anyway.
    #[arg(long = "64", aliases = ["exclude_ir", "allow_caching"], short = 'v')]
    _usual: bool,
    #[arg(long = "format", value_parser = ["zebin"])]
    _format: Option<String>,
}

fn respell(words: Vec<String>) -> impl Iterator<Item = String> {
    let mut values = 0;
    words.into_iter().map(move |word| {
        if values > 0 {
            values -= 1;
            return word;
        }
        values = WITH_VALUES.iter().find(|(flag, _)| *flag == word).map_or(0, |(_, count)| *count);
        if word.len() > 2 && word.starts_with('-') && !word.starts_with("--") { format!("-{word}") } else { word }
    })
}

/// Each is a name or an IP version.
fn platforms(list: &str) -> Result<Vec<Platform>, Failure> {
    let by_version = |name: &str| Platform::all().find(|&platform| ip_version(platform) == name);
    list.split(',').map(|name| by_version(name).map_or_else(|| name.parse().map_err(Failure::Usage), Ok)).collect()
}

pub(super) fn run(Arguments { words }: Arguments) -> Result<(), Failure> {
    let line = Ocloc::parse_from(respell(words));
    let platforms = platforms(&line.device)?;
    let language = [(line.spirv_input, "spv"), (line.llvm_input, "bc")].into_iter().find(|flag| flag.0);
    // Without a flag `ocloc` reads OpenCL C, whatever the name.
    let input = Input::file(&line.file).or_language(language.map(|flag| flag.1));
    let mut files = output::Files::default();
    let mut said = String::new();
    if let [platform] = platforms[..] {
        let wants_spirv = input.is_opencl() && line.o.is_none();
        let (binary, spirv) =
            rayon::join(|| line.compile(&input, platform), || wants_spirv.then(|| line.spirv(platform)).transpose());
        let binary = binary?;
        if let Some(spirv) = spirv? {
            files.add(&line.path(platform, ".spv"), spirv);
        }
        if line.gen_file {
            files.add(&line.path(platform, ".gen"), binary.clone());
        }
        if line.cpp_file {
            files.add(&line.path(platform, ".cpp"), c_array(&line.stem(), platform, &binary));
        }
        files.add(&line.path(platform, ".bin"), binary);
        said += "Build succeeded.\n";
    } else {
        let compile = |&platform| Ok((platform, line.compile(&input, platform)?));
        let binaries = platforms.iter().map(compile).collect::<Result<Vec<_>, Failure>>()?;
        let named = line.o.clone().or(line.output.as_ref().map(PathBuf::from));
        let name = named.unwrap_or_else(|| format!("{}.ar", line.stem()).into());
        files.add(&line.out_dir.join(name), binary::archive(&binaries));
        said.extend(line.device.split(',').map(|name| format!("Build succeeded for : {name}.\n")));
    }
    files.commit()?;
    output::print(if line.q { "" } else { &said })
}

impl Ocloc {
    fn stem(&self) -> String {
        self.file.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    fn path(&self, platform: Platform, mut extension: &str) -> PathBuf {
        if let Some(path) = &self.o {
            return self.out_dir.join(path);
        }
        let name = self.output.clone().unwrap_or_else(|| self.stem());
        let suffix = if self.output_no_suffix { String::new() } else { format!("_{platform}") };
        let mut options = String::new();
        if self.options_name && extension != ".cpp" && !(self.output_no_suffix && extension == ".bin") {
            options = self.options.replace(' ', "_");
        }
        if self.output_no_suffix && extension == ".bin" && (name.ends_with(".out") || name.ends_with(".exe")) {
            extension = "";
        }
        self.out_dir.join(format!("{name}{suffix}{extension}{options}"))
    }

    fn options_for(&self, platform: Platform) -> Result<String, Failure> {
        let mut options = self.options.clone();
        for [devices, more] in self.device_options.as_chunks().0 {
            if platforms(devices)?.contains(&platform) {
                options.extend([" ", more]);
            }
        }
        Ok(options)
    }

    fn compile(&self, input: &Input, platform: Platform) -> Result<Vec<u8>, Failure> {
        let mut options = Options::new(platform);
        let words = shlex::split(&format!("{} {}", self.options_for(platform)?, self.internal_options));
        let mut words = words.ok_or(Failure::Usage("-options has an open quote".into()))?;
        words.retain(|word| {
            let registers = match word.as_str() {
                "-cl-intel-128-GRF-per-thread" => Registers::Usual,
                "-cl-intel-256-GRF-per-thread" | "-ze-opt-large-register-file" => {
                    Registers::Exactly(platform.max_grf_count())
                }
                "-cl-intel-enable-auto-large-GRF-mode" | "-ze-intel-enable-auto-large-GRF-mode" => Registers::Auto,
                _ => return true,
            };
            options.registers = registers;
            false
        });
        options.add_build_options(words)?;
        let mut program = driver::compile(input, &options)?;
        let binary = program.zebin();
        failure::warn(program.warnings());
        Ok(binary?)
    }

    /// xegen makes no SPIR-V, so this is the work of the front end that comes with the finalizer.
    fn spirv(&self, platform: Platform) -> Result<Vec<u8>, Failure> {
        let failed = |why: String| Failure::Message(format!("Intel's front end wrote no .spv file: {why}"));
        let folder = tempfile::tempdir().map_err(|error| failed(error.to_string()))?;
        let path = folder.path().join("program.spv");
        let mut command = binary::ocloc_compile(&self.file, &self.options_for(platform)?, platform, folder.path());
        let output = command.arg("-spv_only").output();
        let output = output.map_err(|error| failed(error.to_string()))?;
        std::fs::read(path)
            .map_err(|_| failed(format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stdout))))
    }
}

/// The binary as C++, under the names that `ocloc` gives it: `my_kernel.cl` is `MyKernelBinary_bmg`.
fn c_array(stem: &str, platform: Platform, binary: &[u8]) -> String {
    let capitalized = |word: &str| {
        let (first, rest) = word.split_at(word.ceil_char_boundary(1));
        first.to_ascii_uppercase() + rest
    };
    let name: String = stem.split(|c: char| !c.is_ascii_alphanumeric()).map(capitalized).collect();
    let words: Vec<_> =
        binary.as_chunks().0.iter().map(|&word| format!("{:#010x}", u32::from_le_bytes(word))).collect();
    let rows: Vec<_> = words.chunks(8).map(|row| row.join(", ")).collect();
    format!(
        "#include <cstddef>\n#include <cstdint>\n\nsize_t {name}BinarySize_{platform} = {};\n\
         uint32_t {name}Binary_{platform}[{}] = {{\n    {}}};\n",
        binary.len(),
        words.len(),
        rows.join(",\n    "),
    )
}
