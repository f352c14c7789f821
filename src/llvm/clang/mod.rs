//! OpenCL C to LLVM IR, by running clang.

mod assertions;
mod process;

use std::ffi::OsString;
use std::path::Path;

use itertools::Itertools;
use process::cannot_write;

use super::api::Module;
use super::input::{Input, diagnostic, parse};
use super::limits::CLANG;
use crate::error::{Error, ErrorKind, Result};
use crate::options::{Options, Switch};
use crate::tables::{Feature, OpenclExtension, OpenclMacro, Platform};

/// `-O2` keeps functions from being marked `optnone`; the passes that it would run are ours to choose.
const FIXED_OPTIONS: &str = "-target spir64 -x cl -emit-llvm -O2 -Xclang -disable-llvm-passes -cl-kernel-arg-info \
    -gline-tables-only -fdebug-compilation-dir=. -fno-caret-diagnostics -fno-color-diagnostics -fno-ident \
    -fno-crash-diagnostics -fbracket-depth=256 -fno-math-errno -Xclang -no-emit-llvm-uselists \
    -Xclang -disable-lifetime-markers -D__OPENCL_VERSION__=300 -D__ENDIAN_LITTLE__=1";

/// Errors of this clang that are warnings to Intel's compiler.
const LENIENCE: &str = "-Wno-error=incompatible-pointer-types -Wno-error=int-conversion -Wno-error=implicit-int \
    -Wno-error=return-mismatch -Wno-error=incompatible-function-pointer-types -Wno-pragma-once-outside-header";
/// For `a < b < c`. Its group has plain warnings too, which `-Werror` must still reach.
const CHAINED_COMPARISONS: &str = "-Wno-error=parentheses";

fn platform_options(options: &Options) -> Vec<String> {
    let offered = OpenclExtension::offered(options.platform, options.emulates_doubles());
    let except = |kind| offered.clone().filter(move |row| row.1 != kind).map(|(name, _)| name);
    let mut words = vec![
        "-Xclang".into(),
        except(OpenclExtension::Host).fold("-cl-ext=-all".into(), |all: String, it| all + ",+" + it),
    ];
    // Clang defines macros only for the extensions that it knows, and some only from OpenCL C 2.0 on.
    words.extend(except(OpenclExtension::Feature).map(|name| format!("-D{name}=1")));
    words.extend(OpenclMacro::ROWS.iter().map(|(name, (), OpenclMacro::Value(value))| format!("-D{name}={value}")));
    // It defines this one for any SPIR target.
    words.push(
        if options.platform.has(Feature::Images) { "-D__IMAGE_SUPPORT__=1" } else { "-U__IMAGE_SUPPORT__" }.into(),
    );
    words
}

pub(super) fn compile(input: &Input, source: &[u8], options: &Options) -> Result<Loaded> {
    let scratch = tempfile::tempdir().map_err(cannot_write)?;
    let fixed = [FIXED_OPTIONS, LENIENCE].into_iter().flat_map(str::split_whitespace);
    let mut arguments: Vec<OsString> =
        fixed.chain((!options.has(Switch::WarningsAreErrors)).then_some(CHAINED_COMPARISONS)).map(Into::into).collect();
    arguments.extend(platform_options(options).into_iter().map(Into::into));
    arguments.extend(options.for_clang().map(Into::into));
    // The checks name variables.
    arguments.extend((options.adds_checks || options.has(Switch::DebugInfo)).then(|| "-g".into()));
    let copy;
    let (file, text) = match &input.contents {
        // To clang, a leading dash starts an option and a leading at-sign names a file of options.
        None if input.name().starts_with(['-', '@']) => (Path::new(".").join(&input.path), source),
        None => (input.path.clone(), source),
        Some(contents) => {
            let file = scratch.path().join("source.cl");
            let name = input.name().replace('\\', "\\\\").replace('"', "\\\"").replace('\n', " ");
            let text = contents.strip_prefix("\u{feff}".as_bytes()).unwrap_or(contents);
            copy = [format!("#line 1 \"{name}\"\n").as_bytes(), text].concat();
            std::fs::write(&file, &copy).map_err(cannot_write)?;
            let folder = Path::new(".").join(input.path.parent().unwrap_or(Path::new("")));
            let prefix = format!("-fdebug-prefix-map={}=.", scratch.path().display());
            arguments.extend(["-iquote".into(), folder.into(), prefix.into()]);
            (file, &copy[..])
        }
    };
    arguments.push(file.clone().into());

    let (output, included) = process::run(input, arguments, scratch.path(), &file, text)?;
    let messages = String::from_utf8_lossy(&output.stderr);
    let (errors, warnings) = sort_messages(&messages);
    if !output.status.success() {
        let crashed = || {
            Error::new(ErrorKind::Tool, format!("{CLANG} failed on {} ({})\n{messages}", input.name(), output.status))
        };
        return Err(merge(errors, options.platform)
            .filter(|_| output.status.code() == Some(1))
            .unwrap_or_else(crashed));
    }
    let dependencies: Vec<_> =
        [input.name()].into_iter().chain(included.into_iter().filter(|file| *file != input.name())).collect();
    let module = parse(input, &output.stdout)?;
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
