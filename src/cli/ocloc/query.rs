//! `xegen ocloc query` and `xegen ocloc ids`.

use std::path::Path;

use super::devices;
use crate::binary;
use crate::cli::{Failure, output};
use crate::llvm::extensions;
use crate::tables::Platform;

#[derive(Clone, Copy, clap::ValueEnum, strum::Display)]
#[value(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub(super) enum Question {
    OclDriverVersion,
    NeoRevision,
    IgcRevision,
    ClDeviceExtensions,
    ClDeviceExtensionsWithVersion,
    ClDeviceProfile,
    ClDeviceOpenclCAllVersions,
    ClDeviceOpenclCFeatures,
}

/// Prints the answer, and writes it to a file of the question's name.
pub(super) fn answer(question: Question, devices: Option<&str>) -> Result<(), Failure> {
    let platforms: Vec<_> = match devices.filter(|&list| list != "*") {
        Some(list) => devices::parse(list)?.iter().map(|device| device.platform).collect(),
        None => Platform::all().collect(),
    };
    let each: Vec<_> = platforms.into_iter().map(|platform| extensions(platform, false)).collect();
    let shared = |prefix: &str, version: fn(&str) -> &str| {
        let is_wanted = |name: &&&str| name.starts_with(prefix) && !name.starts_with("cl_clang");
        let names = each[0].iter().filter(is_wanted).filter(|name| each.iter().all(|names| names.contains(name)));
        names.map(|name| format!("{name}{}", version(name))).collect::<Vec<_>>().join(" ")
    };
    let text = match question {
        Question::OclDriverVersion | Question::NeoRevision | Question::IgcRevision => ask_intel(question)?,
        Question::ClDeviceExtensions => shared("cl_", |_| ""),
        Question::ClDeviceExtensionsWithVersion => {
            shared("cl_", |name| if name == "cl_khr_integer_dot_product" { ":2.0.0" } else { ":1.0.0" })
        }
        Question::ClDeviceProfile => "FULL_PROFILE\n".into(),
        Question::ClDeviceOpenclCAllVersions => {
            ["1.0", "1.1", "1.2", "3.0"].map(|version| format!("\"OpenCL C\":{version}.0")).join(" ")
        }
        Question::ClDeviceOpenclCFeatures => shared("__opencl_c_", |_| ":3.0.0"),
    };
    output::write_file(Path::new(&question.to_string()), text.as_str(), &[])?;
    output::print(format!("{}\n", text.trim_end_matches('\0')))
}

/// The machine code is the work of Intel's finalizer, so its versions are those of the binaries.
fn ask_intel(question: Question) -> Result<String, Failure> {
    let ask = || {
        let folder = tempfile::tempdir()?;
        binary::ocloc().args(["query", &question.to_string()]).current_dir(&folder).output()?;
        std::fs::read_to_string(folder.path().join(question.to_string()))
    };
    ask().map_err(|error| {
        Failure::Message(format!("Intel's ocloc gives no {question}: {error}; `xegen doctor` says how to install it"))
    })
}

pub(super) fn ids(name: &str) -> Result<(), Failure> {
    let versions: String = devices::parse(name)?.iter().map(|device| format!("{}\n", device.version)).collect();
    output::print(format!("Matched ids:\n{versions}"))
}
