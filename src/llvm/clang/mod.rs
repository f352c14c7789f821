//! OpenCL C to LLVM IR, by clang.

mod assertions;
mod headers;

use std::ffi::CString;
use std::num::NonZeroUsize;
use std::path::Path;

use itertools::Itertools;
use xegen_llvm_glue::clang::{File, Job, MemoryLimit};

use super::api::Module;
use super::input::{Input, diagnostic};
use crate::error::{Error, ErrorKind, Result};
use crate::options::{Options, Switch};
use crate::tables::{Feature, OpenclExtension, OpenclMacro, Platform};

/// As `clang -cc1` takes them. `-O2` keeps functions from being marked `optnone`, and runs no pass here.
const FIXED_OPTIONS: &str = "-triple spir64 -x cl -O2 -cl-kernel-arg-info -fdeclare-opencl-builtins -Wspir-compat \
    -mrelocation-model static -mframe-pointer=all -ffp-contract=on -mconstructor-aliases -disable-lifetime-markers \
    -dwarf-version=5 -debugger-tuning=gdb -fdebug-compilation-dir=. -fgnuc-version=4.2.1 -fno-threadsafe-statics -Qn \
    -fbracket-depth 256 -ferror-limit 19 -fno-caret-diagnostics -disable-pragma-debug-crash -discard-value-names \
    -D__OPENCL_VERSION__=300 -D__ENDIAN_LITTLE__=1";

/// Macros can double a program again and again. Clang and LLVM take quadratic time for what nests, and most for branches.
const MEMORY_LIMIT: MemoryLimit =
    MemoryLimit { bytes: 192 << 20, per_source_byte: 256, stack_bytes: 64 << 20, branch_stack_bytes: 4 << 20 };

/// Where clang sees a program that is in memory. Its `#include` lines look there first, and must find nothing.
const OWN_FOLDER: &str = "/<program>";

/// Errors of this clang that are warnings to Intel's compiler.
const LENIENCE: &str = "-Wno-error=incompatible-pointer-types -Wno-error=int-conversion -Wno-error=implicit-int \
    -Wno-error=return-mismatch -Wno-error=incompatible-function-pointer-types -Wno-pragma-once-outside-header";
/// For `a < b < c`. Its group has plain warnings too, which `-Werror` must still reach.
const CHAINED_COMPARISONS: &str = "-Wno-error=parentheses";

fn platform_options(options: &Options) -> Vec<String> {
    let offered = OpenclExtension::offered(options.platform, options.emulates_doubles());
    let except = |kind| offered.clone().filter(move |row| row.1 != kind).map(|(name, _)| name);
    let mut words = vec![except(OpenclExtension::Host).fold("-cl-ext=-all".into(), |all: String, it| all + ",+" + it)];
    // Clang defines macros only for the extensions that it knows, and some only from OpenCL C 2.0 on.
    words.extend(except(OpenclExtension::Feature).map(|name| format!("-D{name}=1")));
    words.extend(OpenclMacro::ROWS.iter().map(|(name, (), OpenclMacro::Value(value))| format!("-D{name}={value}")));
    // It defines this one for any SPIR target.
    words.push(
        if options.platform.has(Feature::Images) { "-D__IMAGE_SUPPORT__=1" } else { "-U__IMAGE_SUPPORT__" }.into(),
    );
    words
}

fn arguments(options: &Options) -> Vec<Vec<u8>> {
    let mut words: Vec<String> =
        [FIXED_OPTIONS, LENIENCE].iter().flat_map(|it| it.split_whitespace()).map_into().collect();
    words.extend((!options.has(Switch::WarningsAreErrors)).then(|| CHAINED_COMPARISONS.into()));
    words.extend(["-resource-dir".into(), xegen_llvm_glue::clang::RESOURCES.into()]);
    words.extend(headers::FILES.iter().flat_map(|&(path, _)| ["-include".into(), path.into()]));
    // The checks name variables.
    let has_variables = options.adds_checks || options.has(Switch::DebugInfo);
    words.push(format!("-debug-info-kind={}", if has_variables { "constructor" } else { "line-tables-only" }));
    // Reproducible builds fix `__DATE__` with it.
    words.extend(std::env::var("SOURCE_DATE_EPOCH").into_iter().flat_map(|time| ["-source-date-epoch".into(), time]));
    words.extend(platform_options(options));
    words.extend(options.for_clang().map_into());
    if options.has(Switch::FiniteMath) {
        words.extend(["-menable-no-infs".into(), "-menable-no-nans".into()]);
    }
    words.into_iter().map_into().collect()
}

pub(super) fn compile(input: &Input, source: &[u8], options: &Options) -> Result<Loaded> {
    let (mut arguments, copy_path) = (arguments(options), format!("{OWN_FOLDER}/<source>"));
    let named;
    let program = match &input.contents {
        None => File { path: input.path.as_os_str().as_encoded_bytes(), contents: source },
        // Under its own name, it would hide a file of that name from its `#include` lines.
        Some(_) => {
            let name = input.name().replace('\\', "\\\\").replace('"', "\\\"").replace('\n', " ");
            let text = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
            named = [format!("#line 1 \"{name}\"\n").as_bytes(), text].concat();
            let folder = Path::new(".").join(input.path.parent().unwrap_or(Path::new("")));
            let prefix = format!("-fdebug-prefix-map={OWN_FOLDER}=.");
            arguments.extend(["-iquote".into(), folder.into_os_string().into_encoded_bytes(), prefix.into()]);
            File { path: copy_path.as_bytes(), contents: &named }
        }
    };
    let file_name = program.path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    arguments.extend(["-main-file-name".into(), file_name.into()]);
    let arguments = arguments.into_iter().map(CString::new).try_collect::<_, Vec<_>, _>();
    let arguments = arguments.map_err(|_| Error::new(ErrorKind::Usage, "an option or a name has a zero byte"))?;

    let job = Job {
        arguments: &arguments,
        program,
        headers: &headers::FILES.map(|(path, text)| File { path: path.as_bytes(), contents: text.as_bytes() }),
        functions: &headers::functions(options),
        limit: MEMORY_LIMIT,
    };
    let (module, compiled) = Module::from_clang(&job);
    let in_mebibytes = |bytes: NonZeroUsize| bytes.get() >> 20;
    if let Some(mebibytes) = compiled.outcome.exceeded_bytes.map(in_mebibytes) {
        return Err(input.fault(&format!("with its macros expanded, it takes more than {mebibytes} MiB of memory")));
    } else if let Some(mebibytes) = compiled.outcome.exceeded_stack_bytes.map(in_mebibytes) {
        return Err(input.fault(&format!("it nests so deeply that parsing takes more than {mebibytes} MiB of stack")));
    }
    let (errors, warnings) = sort_messages(&compiled.messages);
    let module =
        module.ok_or_else(|| merge(errors, options.platform).unwrap_or_else(|| input.fault(&compiled.messages)))?;
    module.set_name(&input.file_name());
    let dependencies: Vec<_> = [input.name()].into_iter().chain(compiled.included.into_iter().sorted()).collect();
    assertions::describe(&module, source, &dependencies);
    Ok(Loaded { module, warnings, dependencies })
}

/// The errors and the warnings, each with its notes.
fn sort_messages(messages: &str) -> (Vec<Error>, Vec<Error>) {
    let mut all: Vec<(&str, Error)> = Vec::new();
    for (severity, message) in messages.lines().filter_map(diagnostic) {
        match all.last_mut().filter(|_| severity == "note") {
            Some((_, last)) => last.message += &format!("\n{message}"),
            None => all.push((severity, message)),
        }
    }
    let of =
        |wanted| all.iter().filter(|(severity, _)| *severity == wanted).map(|(_, message)| message.clone()).collect();
    (of("error"), of("warning"))
}

/// The first error, with the others as further lines.
fn merge(errors: Vec<Error>, platform: Platform) -> Option<Error> {
    let mut errors = errors.into_iter().unique_by(Error::to_string).map(|mut error| {
        if error.message.contains(" requires ") && error.message.contains(" support") {
            error.message = error.message.replacen(" support", &format!(" support, which {platform} lacks"), 1);
            if error.message.contains("fp64") {
                error.message += &format!("; `{}` emulates it", Switch::EmulateDoubles);
            }
        }
        error
    });
    let mut first = errors.next()?;
    errors.for_each(|error| first.message += &format!("\n{error}"));
    Some(first)
}

pub(super) struct Loaded {
    pub module: Module,
    pub warnings: Vec<Error>,
    pub dependencies: Vec<String>,
}
