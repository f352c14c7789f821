//! `xegen ocloc query` and `xegen ocloc ids`.

use std::path::Path;

use crate::cli::{Failure, output};
use crate::tables::{OpenclExtension, Platform, devices};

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
        Some(list) => devices::select(list).map_err(Failure::Usage)?.iter().map(|device| device.platform).collect(),
        None => Platform::all().collect(),
    };
    let of_language = |platform| OpenclExtension::offered(platform, false).filter(|row| row.1 != OpenclExtension::Host);
    let each: Vec<Vec<_>> = platforms.into_iter().map(|it| of_language(it).map(|(name, _)| name).collect()).collect();
    let shared = |prefix: &'static str| {
        let names =
            each[0].iter().copied().filter(move |name| name.starts_with(prefix) && !name.starts_with("cl_clang"));
        names.filter(|name| each.iter().all(|names| names.contains(name)))
    };
    let plain = |text: String| (text.trim_end_matches('\0').to_owned(), text.into_bytes());
    let (text, file) = match question {
        Question::OclDriverVersion | Question::NeoRevision | Question::IgcRevision => plain(ask_intel(question)?),
        Question::ClDeviceProfile => plain("FULL_PROFILE\n".into()),
        Question::ClDeviceExtensions => plain(shared("cl_").collect::<Vec<_>>().join(" ")),
        Question::ClDeviceExtensionsWithVersion => {
            versioned(shared("cl_").map(|name| (name, if name == "cl_khr_integer_dot_product" { 2 } else { 1 }, 0)))
        }
        Question::ClDeviceOpenclCAllVersions => {
            versioned([(1, 0), (1, 1), (1, 2), (3, 0)].map(|(major, minor)| ("OpenCL C", major, minor)))
        }
        Question::ClDeviceOpenclCFeatures => versioned(shared("__opencl_c_").map(|name| (name, 3, 0))),
    };
    output::write_file(Path::new(&question.to_string()), file, &[])?;
    output::print(text + "\n")
}

/// As text, and as an array of OpenCL's `cl_name_version`.
fn versioned<'a>(names: impl IntoIterator<Item = (&'a str, u32, u32)>) -> (String, Vec<u8>) {
    const NAME_BYTES: usize = 64;
    let (mut words, mut records) = (Vec::new(), Vec::new());
    for (name, major, minor) in names {
        let quote = if name.contains(' ') { "\"" } else { "" };
        words.push(format!("{quote}{name}{quote}:{major}.{minor}.0"));
        records.extend((major << 22 | minor << 12).to_le_bytes());
        records.extend(name.bytes().chain(std::iter::repeat(0)).take(NAME_BYTES));
    }
    (words.join(" "), records)
}

/// The machine code is the work of Intel's finalizer, so its versions are those of the binaries.
fn ask_intel(question: Question) -> Result<String, Failure> {
    let ask = || {
        let folder = tempfile::tempdir()?;
        crate::finalize::intel::ocloc().args(["query", &question.to_string()]).current_dir(&folder).output()?;
        std::fs::read_to_string(folder.path().join(question.to_string()))
    };
    ask().map_err(|error| {
        Failure::Message(format!("Intel's ocloc gives no {question}: {error}; `xegen doctor` says how to install it"))
    })
}

pub(super) fn ids(name: &str) -> Result<(), Failure> {
    let mut members = devices::family(name);
    if members.is_empty() {
        members.extend(devices::select(name).map_err(Failure::Usage)?.iter().map(|it| it.platform));
    }
    let versions: String = members.iter().map(|device| format!("{}\n", device.version())).collect();
    output::print(format!("Matched ids:\n{versions}"))
}
