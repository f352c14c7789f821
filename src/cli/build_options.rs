//! OpenCL's build options, which have one dash and long names.

use std::ffi::OsString;

use super::Failure;
use crate::driver::Options;
use crate::tables::Platform;

#[derive(clap::Args)]
pub(super) struct BuildArguments {
    /// Look for included files in DIR.
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<String>,
    /// Define a macro.
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// Keep source lines in the output.
    #[arg(short = 'g', overrides_with = "debug")]
    debug: bool,
    /// Print no warnings.
    #[arg(short = 'w', overrides_with = "quiet")]
    quiet: bool,
    /// Another option of clBuildProgram. Those such as -cl-std=CL3.0 and -Werror can also be given directly.
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    build_option: Vec<String>,
    /// Set MadEnable where a multiply-add is split, as IGC does for some drivers.
    #[arg(long)]
    needs_breakdown_mul_add: bool,
}

impl BuildArguments {
    pub fn words(&self) -> Vec<String> {
        let with =
            |flag: &str, values: &[String]| values.iter().flat_map(|value| [flag.to_owned(), value.clone()]).collect();
        let flags =
            [(self.debug, "-g"), (self.quiet, "-w")].into_iter().filter(|flag| flag.0).map(|flag| flag.1.to_owned());
        [with("-I", &self.include), with("-D", &self.define), flags.collect(), self.build_option.clone()].concat()
    }

    pub fn options(&self, platform: Platform) -> Result<Options, Failure> {
        let mut options = Options::new(platform);
        options.needs_breakdown_mul_add = self.needs_breakdown_mul_add;
        options.add_build_options(self.words())?;
        Ok(options)
    }
}

/// Respells the options with one dash and a long name, which clap would read as runs of short ones.
pub(super) fn respell(arguments: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let mut respelled: Vec<OsString> = Vec::new();
    let mut options_ended = false;
    for argument in arguments {
        options_ended |= argument == "--";
        let is_value = respelled.last().is_some_and(|last| last == "--build-option" || last == "-options");
        respelled.push(match argument.to_str().filter(|_| !options_ended && !is_value) {
            Some("-MD") => "--depfile".into(),
            Some(word) if word.starts_with("-cl-") || word == "-Werror" => format!("--build-option={word}").into(),
            _ => argument,
        });
    }
    respelled
}
