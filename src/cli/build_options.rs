//! OpenCL's build options, which have one dash and long names.

use std::ffi::{OsStr, OsString};

use super::Failure;
use crate::options::{Options, takes_value};
use crate::tables::Platform;

#[derive(Clone, clap::Args)]
pub(super) struct BuildArguments {
    /// Look for included files in DIR.
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<String>,
    /// Define a macro.
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// Undefine a macro.
    #[arg(short = 'U', value_name = "NAME")]
    undefine: Vec<String>,
    /// Add debug information: lines in vISA, and DWARF in a binary.
    #[arg(short = 'g', overrides_with = "debug")]
    debug: bool,
    /// Print no warnings.
    #[arg(short = 'w', overrides_with = "quiet")]
    quiet: bool,
    /// Another option of clBuildProgram. Those that start with -cl-, -ze- or -W can also be given directly.
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    build_option: Vec<String>,
    /// Build options in one string, as for clBuildProgram.
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true, value_parser = split)]
    options: Vec<Words>,
    /// Set MadEnable where a multiply-add is split, as IGC does for some drivers.
    #[arg(long)]
    needs_breakdown_mul_add: bool,
}

#[derive(Clone)]
struct Words(Vec<String>);

fn split(text: &str) -> Result<Words, &'static str> {
    shlex::split(text).map(Words).ok_or("a quotation is not closed")
}

impl BuildArguments {
    pub fn words(&self) -> Vec<String> {
        let mut words = Vec::new();
        for (flag, values) in [("-I", &self.include), ("-D", &self.define), ("-U", &self.undefine)] {
            words.extend(values.iter().flat_map(|value| [flag, value]));
        }
        words.extend([(self.debug, "-g"), (self.quiet, "-w")].into_iter().filter(|flag| flag.0).map(|flag| flag.1));
        words.extend(self.build_option.iter().chain(self.options.iter().flat_map(|it| &it.0)).map(String::as_str));
        words.into_iter().map(str::to_owned).collect()
    }

    /// All but the build options.
    pub fn settings(&self, platform: Platform) -> Options {
        let mut options = Options::new(platform);
        options.needs_breakdown_mul_add = self.needs_breakdown_mul_add;
        options
    }

    pub fn options(&self, platform: Platform) -> Result<Options, Failure> {
        let mut options = self.settings(platform);
        options.add_build_options(self.words())?;
        Ok(options)
    }
}

/// Respells the options with one dash and a long name, which clap would read as runs of short ones.
pub(super) fn respell(arguments: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let (mut arguments, mut respelled) = (arguments.into_iter(), Vec::new());
    let wrap = |word: &OsStr| [OsStr::new("--build-option="), word].into_iter().collect();
    while let Some(argument) = arguments.next() {
        match argument.to_str().unwrap_or_default() {
            // `xegen ocloc` has a spelling of its own, and so has the program of `xegen exec`.
            word if word == "--" || ["ocloc", "exec"].contains(&word) && respelled.len() == 1 => {
                respelled.extend([argument].into_iter().chain(arguments.by_ref()));
            }
            "--build-option" | "--options" => respelled.extend([argument].into_iter().chain(arguments.next())),
            "-MD" => respelled.push("--depfile".into()),
            word if ["-cl-", "-ze-", "-W", "-gline-"].iter().any(|start| word.starts_with(start)) => {
                let value = takes_value(word).then(|| arguments.next()).flatten();
                respelled.extend([argument].iter().chain(&value).map(|word| wrap(word)));
            }
            _ => respelled.push(argument),
        }
    }
    respelled
}
