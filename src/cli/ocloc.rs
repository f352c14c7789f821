//! `xegen ocloc`: the common command line of Intel's offline compiler.

mod query;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::Parser;

use super::{Failure, failure, output};
use crate::llvm::Input;
use crate::options::{Finalizer, Options, SpecConstant, Switch};
use crate::tables::Platform;
use crate::tables::devices::{self, Named};
use crate::{binary, driver};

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
    ("-cache_dir", 1),
    ("-spec_const", 1),
    ("-finalizer", 1),
];

/// What `ocloc` has and xegen lacks, and why.
const REFUSED: &[(&[&str], &str)] = &[
    (&["link", "disasm", "asm", "multi", "validate", "concat", "cache"], "its commands are compile, query and ids"),
    (&["--32", "--m32"], "pointers have 64 bits"),
    (&["--llvm_text", "--llvm_bc"], "`xegen compile --emit llvm` writes LLVM IR"),
];

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// As for ocloc: compile -file F -device D[,D] [-options "..."] [-output NAME] [-out_dir DIR] [-o FILE] and more
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    words: Vec<String>,
}

#[derive(Parser)]
#[command(name = "xegen ocloc", no_binary_name = true)]
enum Command {
    /// Compile a program. This is the default.
    Compile(Box<Ocloc>),
    /// Print a fact about the compiler, and write it to a file of the question's name.
    Query {
        question: query::Question,
        #[arg(long)]
        device: Option<String>,
    },
    /// Print the IP versions that a device's name stands for.
    Ids { name: String },
}

#[derive(clap::Args)]
#[command(rename_all = "snake_case", args_override_self = true)]
struct Ocloc {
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
    #[arg(long)]
    spec_const: Option<PathBuf>,
    #[arg(long, conflicts_with = "spirv_input")]
    llvm_input: bool,
    #[arg(short, alias = "qq", long = "quiet")]
    q: bool,
    #[arg(long, conflicts_with_all = ["spirv_input", "llvm_input"])]
    spv_only: bool,
    #[arg(long, value_parser = ["bindful", "bindless", "default"], default_value = "default")]
    stateful_address_mode: String,
    #[arg(long, value_parser = revision)]
    revision_id: Option<u32>,
    #[arg(long = "cl-intel-greater-than-4GB-buffer-required")]
    large_buffers: bool,
    #[arg(long)]
    force_stos_opt: bool,
    #[arg(long, value_enum)]
    finalizer: Option<Finalizer>,
    /// Hints, and what xegen does anyway.
    #[arg(long = "64", aliases = ["m64", "exclude_ir", "allow_caching"], short = 'v')]
    _usual: bool,
    #[arg(long = "cache_dir", alias = "config")]
    _hint: Option<String>,
    #[arg(long = "format", value_parser = ["zebin"])]
    _format: Option<String>,
    #[arg(long = "heapless_mode", value_parser = ["disable", "default"])]
    _heapless_mode: Option<String>,
}

fn revision(text: &str) -> Result<u32, std::num::ParseIntError> {
    text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u32::from_str_radix(digits, 16))
}

/// Reads lines of the form `ID: BITS`, both in decimal.
fn specialization(path: &Path) -> Result<BTreeMap<u32, SpecConstant>, Failure> {
    let text = std::fs::read_to_string(path)
        .map_err(|error| Failure::Message(format!("cannot read {}: {error}", path.display())))?;
    let mut specialization = BTreeMap::new();
    for (number, line) in
        (1..).zip(text.trim_start_matches('\u{feff}').lines()).filter(|(_, line)| !line.trim().is_empty())
    {
        let fault = |what: &str| Failure::Usage(format!("{}:{number}: {what}", path.display()));
        let pair = line.split_once(':').and_then(|(id, bits)| id.trim().parse().ok().zip(bits.trim().parse().ok()));
        let (id, bits) =
            pair.ok_or_else(|| fault("expected an id and the bits of its value, as in `0: 1065353216`"))?;
        if specialization.insert(id, SpecConstant::Bits(bits)).is_some() {
            return Err(fault(&format!("constant {id} is given twice")));
        }
    }
    Ok(specialization)
}

/// As clap takes them: with two dashes before long names, and with a command.
fn respell(words: Vec<String>) -> Result<Vec<String>, Failure> {
    let (mut words, mut respelled) = (words.into_iter(), Vec::new());
    while let Some(word) = words.next() {
        let values = WITH_VALUES.iter().find(|(flag, _)| *flag == word).map_or(0, |(_, count)| *count);
        let is_long = word.len() > 2 && word.starts_with('-') && !word.starts_with("--");
        let spelled = if is_long { format!("-{word}") } else { word.clone() };
        if let Some((_, why)) = REFUSED.iter().find(|(names, _)| names.contains(&&*spelled)) {
            return Err(Failure::Usage(format!("xegen ocloc does not support `{word}`: {why}")));
        }
        respelled.extend([spelled].into_iter().chain(words.by_ref().take(values)));
    }
    if respelled.first().is_some_and(|first| first.starts_with('-') && first != "--help") {
        respelled.insert(0, "compile".into());
    }
    Ok(respelled)
}

pub(super) fn run(Arguments { words }: Arguments) -> Result<(), Failure> {
    match Command::parse_from(respell(words)?) {
        Command::Compile(line) => compile(&line),
        Command::Query { question, device } => query::answer(question, device.as_deref()),
        Command::Ids { name } => query::ids(&name),
    }
}

fn compile(line: &Ocloc) -> Result<(), Failure> {
    let mut devices = devices::select(&line.device).map_err(Failure::Usage)?;
    for (device, revision) in devices.iter_mut().filter_map(|device| Some((device, line.revision_id?))) {
        let none = || Failure::Usage(format!("-revision_id: {} has no stepping as early as {revision}", device.name));
        device.platform = device.platform.at_revision(revision).ok_or_else(none)?;
    }
    let language = [(line.spirv_input, "spv"), (line.llvm_input, "bc")].into_iter().find(|flag| flag.0);
    // Without a flag `ocloc` reads OpenCL C, whatever the name.
    let input = Input::file(&line.file).or_language(language.map(|flag| flag.1));
    let mut files = output::Files::made_from([&line.file].into_iter().chain(&line.spec_const));
    let mut said = String::from("Build succeeded.\n");
    let (device, platform) = (&devices[0], devices[0].platform);
    if line.spv_only {
        files.add(&line.path(platform, ".spv"), line.spirv(device)?);
    } else if devices::is_plural(&line.device) {
        let compile = |device: &Named| Ok((device.member(), line.compile(&input, device, &mut files)?));
        let binaries = devices.iter().map(compile).collect::<Result<Vec<_>, Failure>>()?;
        let named = line.o.clone().or(line.output.as_ref().map(PathBuf::from));
        let name = named.unwrap_or_else(|| format!("{}.ar", line.stem()).into());
        files.add(&line.out_dir.join(name), binary::archive(&binaries));
        said = devices.iter().map(|device| format!("Build succeeded for : {}.\n", device.name)).collect();
    } else {
        let wants_spirv = input.is_opencl() && line.o.is_none();
        let (binary, spirv) = rayon::join(
            || line.compile(&input, device, &mut files),
            || wants_spirv.then(|| line.spirv(device)).transpose(),
        );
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
        let suffix = if self.output_no_suffix { String::new() } else { format!("_{}", product(platform)) };
        let mut options = String::new();
        if self.options_name && extension != ".cpp" && !(self.output_no_suffix && extension == ".bin") {
            options = self.options.replace(' ', "_");
        }
        if self.output_no_suffix && extension == ".bin" && (name.ends_with(".out") || name.ends_with(".exe")) {
            extension = "";
        }
        self.out_dir.join(format!("{name}{suffix}{extension}{options}"))
    }

    fn options_for(&self, device: &Named) -> Result<Options, Failure> {
        let mut words = self.options.clone();
        for [list, more] in self.device_options.as_chunks().0 {
            if devices::select(list).map_err(Failure::Usage)?.iter().any(|named| named.covers(device)) {
                words.extend([" ", more]);
            }
        }
        words.extend([" ", &self.internal_options]);
        let mut options = Options::new(device.platform);
        options.finalizer = self.finalizer.unwrap_or(options.finalizer);
        options.add_build_options(shlex::split(&words).ok_or(Failure::Usage("-options has an open quote".into()))?)?;
        Ok(options)
    }

    fn compile(&self, input: &Input, device: &Named, files: &mut output::Files) -> Result<Vec<u8>, Failure> {
        let mut options = self.options_for(device)?;
        options.spec_constants = self.spec_const.as_deref().map(specialization).transpose()?.unwrap_or_default();
        options.allows_unknown_spec_ids = true;
        if self.stateful_address_mode == "bindful" && options.has(Switch::Bindless) {
            return Err(Failure::Usage(format!("-stateful_address_mode bindful contradicts `{}`", Switch::Bindless)));
        }
        options.turn_on_if(Switch::Bindless, self.stateful_address_mode == "bindless");
        options.turn_on_if(Switch::SmallBuffers, self.force_stos_opt);
        options.turn_on_if(Switch::LargeBuffers, self.large_buffers);
        let mut program = driver::compile_to(driver::Goal::Binary, input, &options)?;
        files.protect(program.dependencies());
        let binary = program.zebin();
        failure::warn(program.warnings());
        Ok(binary?)
    }

    /// xegen makes no SPIR-V, so this is the work of the front end that comes with the finalizer.
    fn spirv(&self, device: &Named) -> Result<Vec<u8>, Failure> {
        let failed = |why: String| Failure::Message(format!("Intel's front end wrote no .spv file: {why}"));
        let folder = tempfile::tempdir().map_err(|error| failed(error.to_string()))?;
        let path = folder.path().join("program.spv");
        let options = self.options_for(device)?;
        let mut command = crate::finalize::intel::ocloc_compile(
            &self.file,
            &options.for_intels_front_end(),
            device.platform,
            folder.path(),
        );
        if options.emulates_doubles() {
            command.args(["-internal_options", "-cl-ext=+cl_khr_fp64,+__opencl_c_fp64"]);
        }
        let output = command.arg("-spv_only").output();
        let output = output.map_err(|error| failed(error.to_string()))?;
        std::fs::read(path)
            .map_err(|_| failed(format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stdout))))
    }
}

/// Its name in those of files.
fn product(platform: Platform) -> &'static str {
    if platform.device_names().is_empty() { platform.name() } else { platform.device() }
}

/// The binary as C++, under the names that `ocloc` gives it: `my_kernel.cl` is `MyKernelBinary_bmg`.
fn c_array(stem: &str, platform: Platform, binary: &[u8]) -> String {
    let capitalized = |word: &str| {
        let (first, rest) = word.split_at(word.ceil_char_boundary(1));
        first.to_ascii_uppercase() + rest
    };
    let platform = product(platform);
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
